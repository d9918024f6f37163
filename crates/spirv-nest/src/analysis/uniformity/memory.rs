//! Pointers, and the variables that an invocation has to itself.

use smallvec::smallvec;

use super::builder::Builder;
use super::calls::Port;
use super::cause::Reason;
use super::dependences::{LoopId, Node};
use super::outside::Origin;
use super::shapes::{DESCRIPTOR, Selection, is_buffer};
use super::values::{Parts, Value, part};
use super::variables::Content;
use crate::binary::{Decoration, Id, Instruction, MemoryAccess, StorageClass};
use crate::module::{Type, Variable};

/// What a pointer points to, or a handle stands for.
#[derive(Clone)]
pub(super) enum Place {
    /// Some parts of a variable or a pointer parameter whose content is followed.
    Own(Id, Selection),
    Outside(Origin),
}

impl Place {
    pub(super) fn is_own(&self) -> bool {
        matches!(self, Self::Own(..))
    }
}

impl Builder<'_, '_> {
    pub(super) fn global_place(&self, variable: Variable) -> Place {
        match variable.pointee {
            Some(ty) if self.program.follows(variable.class) => {
                Place::Own(variable.id, self.program.shapes.all(ty, 0))
            }
            _ => Place::Outside(Origin::of(variable.id)),
        }
    }

    pub(super) fn declare_variable(&mut self, instruction: Instruction<'_>) -> Option<()> {
        let variable = self.module.variable_in(instruction)?;
        // naga initializes every variable.
        let is_set = variable.initializer.is_some() || self.program.is_strict;
        let initial = if is_set {
            Node::UNIFORM
        } else {
            Node::UNDEFINED
        };
        let place = self.follow_content(variable.id, variable.pointee?, |_, _| initial);
        self.define_at(variable.id, smallvec![Node::UNIFORM], Some(place));
        Some(())
    }

    /// Gives a variable its slots. `initial` says what each part holds at first.
    pub(super) fn follow_content(
        &mut self,
        variable: Id,
        ty: Id,
        mut initial: impl FnMut(&mut Self, u32) -> Node,
    ) -> Place {
        let all = self.program.shapes.all(ty, 0);
        self.first_slots
            .insert(variable, self.variables.slot_count());
        for index in all.parts.clone() {
            let node = initial(self, index);
            self.variables.add_slot(node);
        }
        Place::Own(variable, all)
    }

    /// A Private variable gets its slots when the function or a callee first needs it.
    pub(super) fn first_slot(&mut self, variable: Id) -> u32 {
        if let Some(&first) = self.first_slots.get(&variable) {
            return first;
        }
        let first = self.variables.slot_count();
        let ty = self.module.variable(variable).and_then(|it| it.pointee);
        let ty = ty.expect("only a typed variable has a place of its own");
        match self.program.pool_of_private(variable, ty) {
            Some(pool) => {
                self.follow_content(variable, ty, |_, _| Node::UNIFORM);
                for slot in first..self.variables.slot_count() {
                    self.variables.pool(slot, pool);
                }
            }
            None => {
                self.follow_content(variable, ty, |builder, part| {
                    builder.share_slot(Port::Private { variable, part })
                });
            }
        }
        first
    }

    /// Stops tracking a variable, because its address escapes.
    pub(super) fn escape(&mut self, place: Option<Place>) {
        if let Some(Place::Own(variable, selection)) = place {
            let first = self.first_slot(variable);
            let step = Some((self.offset, Reason::Unfollowed));
            let pool = self.program.graph.add(LoopId::NONE, step);
            self.program.graph.make_source(pool, super::Scopes::empty());
            for index in selection.parts {
                self.variables.pool(first + index, pool);
            }
        }
    }

    pub(super) fn chain(&mut self, chain: Instruction<'_>) -> Option<()> {
        let (base, indexes) = (chain.id(3)?, chain.words_from(4));
        let Value { parts, place } = self.value(base);
        let (mut address, mut descriptor) = (parts[0], part(&parts, DESCRIPTOR));
        let Type::Pointer { class, pointee } = self.module.value_type(base)? else {
            return None;
        };
        let choices = if is_buffer(class) {
            self.descriptor_dimensions(pointee?)
        } else {
            0
        };
        for (position, &index) in indexes.iter().enumerate() {
            let index = self.whole(Id(index));
            address = self.union(address, index);
            if position < choices {
                descriptor = self.union(descriptor, index);
            }
        }
        let constants = indexes.iter().map(|&index| self.module.integer(Id(index)));
        let place = match place {
            Some(Place::Own(variable, selection)) => Some(Place::Own(
                variable,
                self.program.shapes.select(selection, constants),
            )),
            Some(Place::Outside(origin)) => Some(Place::Outside(origin.select(
                self.module,
                pointee?,
                constants,
            ))),
            None => None,
        };
        self.define_pointer(chain.id(2)?, class, [address, descriptor], place);
        Some(())
    }

    /// How many indexes into `ty` choose among buffers, and not within one.
    fn descriptor_dimensions(&self, mut ty: Id) -> usize {
        let block = self.module.type_table().innermost_element(ty);
        let is_marked = |kind: Decoration| self.module.decoration(block, kind).is_some();
        let mut dimensions = 0;
        if block != ty && (is_marked(Decoration::Block) || is_marked(Decoration::BufferBlock)) {
            while let Some(element) = self
                .module
                .ty(ty)
                .filter(|_| ty != block)
                .and_then(|it| it.part(0))
            {
                (ty, dimensions) = (element, dimensions + 1);
            }
        }
        dimensions
    }

    /// Handles an access chain that can point anywhere in the memory of its base.
    pub(super) fn offset_pointer(&mut self, chain: Instruction<'_>) -> Option<()> {
        let base = 3 + chain.opcode().forwarding()?.operand();
        let Value { parts, place } = self.value(chain.id(base)?);
        let (mut address, mut descriptor) = (parts[0], part(&parts, DESCRIPTOR));
        let class = self.module.class_of(chain.id(2)?)?;
        let mut indexes = Vec::new();
        let known = self.module.visit_ids(chain, |id, word| {
            indexes.extend((word > base).then_some(id))
        });
        known.ok()?;
        // An untyped chain names the type that it indexes.
        let choices = if base == 4 {
            self.descriptor_dimensions(chain.id(3)?)
        } else {
            0
        };
        for (position, index) in indexes.into_iter().enumerate() {
            let index = self.whole(index);
            address = self.union(address, index);
            if position < choices {
                descriptor = self.union(descriptor, index);
            }
        }
        let place = match place {
            Some(Place::Own(variable, _)) => {
                self.escape_all(variable);
                None
            }
            outside => outside,
        };
        self.define_pointer(chain.id(2)?, class, [address, descriptor], place);
        Some(())
    }

    fn escape_all(&mut self, variable: Id) {
        let place = self.value(variable).place;
        self.escape(place);
    }

    fn define_pointer(
        &mut self,
        id: Id,
        class: StorageClass,
        nodes: [Node; 2],
        place: Option<Place>,
    ) {
        let width = if is_buffer(class) && !self.program.is_strict {
            2
        } else {
            1
        };
        self.define_at(id, Parts::from_slice(&nodes[..width]), place);
    }

    pub(super) fn load(&mut self, load: Instruction<'_>) -> Option<()> {
        let pointer = load.id(3)?;
        let value = self.value(pointer);
        let parts = self.load_through(pointer, &value, is_volatile(load.word(4)))?;
        let is_handle = self.module.class_of(pointer) == Some(StorageClass::UniformConstant);
        self.define_at(load.id(2)?, parts, value.place.filter(|_| is_handle));
        Some(())
    }

    fn load_through(&mut self, pointer: Id, value: &Value, is_volatile: bool) -> Option<Parts> {
        match &value.place {
            Some(Place::Own(variable, selection)) => {
                Some(self.read_own(*variable, selection, value.parts[0], true))
            }
            place => self.load_outside(
                pointer,
                Origin::behind(place.as_ref()),
                value.parts[0],
                is_volatile,
            ),
        }
    }

    pub(super) fn read_own(
        &mut self,
        variable: Id,
        selection: &Selection,
        address: Node,
        is_use: bool,
    ) -> Parts {
        let first = self.first_slot(variable);
        let mut parts = Parts::new();
        for index in selection.parts.clone() {
            if selection.is_exact || parts.is_empty() {
                parts.push(self.fresh(Some(Reason::Variable(variable)).filter(|_| is_use)));
                self.link(address, parts[parts.len() - 1]);
            }
            // An undefined part of a composite is seldom really used, so only the read of a single
            // part counts as a use.
            let is_use = is_use && selection.parts.len() == 1;
            self.read(first + index, parts[parts.len() - 1], is_use);
        }
        parts
    }

    pub(super) fn store(&mut self, store: Instruction<'_>) -> Option<()> {
        let (pointer, stored) = (self.value(store.id(1)?), store.id(2)?);
        let parts = self.parts(stored);
        self.store_through(&pointer, &parts, Some(stored));
        Some(())
    }

    pub(super) fn copy_memory(&mut self, copy: Instruction<'_>) -> Option<()> {
        let (target, source) = (self.value(copy.id(1)?), self.value(copy.id(2)?));
        let parts = self.load_through(copy.id(2)?, &source, is_volatile(copy.word(3)))?;
        self.store_through(&target, &parts, copy.id(2));
        Some(())
    }

    fn store_through(&mut self, pointer: &Value, parts: &[Node], value: Option<Id>) {
        if let Some(Place::Own(variable, selection)) = &pointer.place {
            self.write_own(*variable, selection, pointer.parts[0], parts, value);
        }
    }

    /// Records a write of `parts` to the selected parts of a tracked variable. Without `value`,
    /// `parts` must be nodes that no other value shares.
    pub(super) fn write_own(
        &mut self,
        variable: Id,
        selection: &Selection,
        address: Node,
        parts: &[Node],
        value: Option<Id>,
    ) {
        let first = self.first_slot(variable);
        let assignment = self.strict_control(self.control.here);
        let somewhere = (!selection.is_exact).then(|| {
            let all = self.merge(parts);
            self.union(all, address)
        });
        for (position, index) in selection.parts.clone().enumerate() {
            let content = match somewhere {
                None if assignment.is_inert() => Content::new(part(parts, position), value),
                None => Content::new(self.union(part(parts, position), assignment), value),
                Some(written) => {
                    let mixed = self.fresh(None);
                    self.read(first + index, mixed, false);
                    self.link(written, mixed);
                    self.link(assignment, mixed);
                    Content::new(mixed, None)
                }
            };
            self.write(first + index, content);
        }
    }

    /// Models the effect through a pointer of an instruction that has no rule of its own. `result`
    /// is the node of its result so far. Returns a node that also covers what it reads at `place`.
    pub(super) fn touch(
        &mut self,
        instruction: Instruction<'_>,
        place: &Place,
        result: Node,
    ) -> Node {
        let facts = self.module.facts(instruction);
        match place {
            Place::Outside(_) => result,
            Place::Own(variable, selection) if facts.reads_memory() || facts.writes_memory() => {
                let somewhere = selection.somewhere_in();
                let content = self.read_own(*variable, &somewhere, result, false);
                if facts.writes_memory() {
                    self.write_own(*variable, &somewhere, result, &content, None);
                }
                content[0]
            }
            Place::Own(variable, _) => {
                self.escape_all(*variable);
                result
            }
        }
    }
}

fn is_volatile(access: Option<u32>) -> bool {
    access.unwrap_or(0) & MemoryAccess::Volatile.0 != 0
}
