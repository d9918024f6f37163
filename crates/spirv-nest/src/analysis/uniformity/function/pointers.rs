//! Access chains, loads and stores.

use smallvec::smallvec;

use super::super::answers::Value;
use super::super::graph::Node;
use super::super::memory::{DESCRIPTOR, Parts, Place, Write, is_buffer, part};
use super::super::reason::Reason;
use super::super::sources::{Content, Origin, Read, Source};
use super::FunctionBuilder;
use crate::binary::{Decoration, Dim, Id, Instruction, MemoryAccess, Opcode, StorageClass};
use crate::module::{Type, Variable};

impl FunctionBuilder<'_, '_> {
    pub(super) fn place_of_global(&self, variable: Variable) -> Place {
        match variable.pointee {
            Some(ty) if self.variables.tracks(variable.class) => {
                Place::Tracked(self.variables.whole(variable.id, ty))
            }
            _ => Place::Global(Origin::of(variable.id)),
        }
    }

    pub(super) fn declare_variable(&mut self, instruction: Instruction<'_>) -> Option<()> {
        let variable = self.module.variable_in(instruction)?;
        let local = self.variables.whole(variable.id, variable.pointee?);
        (self.variables).declare_local(&local, variable.initializer.is_some());
        let place = Some(Place::Tracked(local));
        self.define_at(variable.id, smallvec![Node::UNIFORM], place);
        Some(())
    }

    /// Stops tracking the memory at `place`, if it is tracked, because its address escapes.
    #[inline]
    pub(super) fn escape(&mut self, place: Option<&Place>) {
        if let Some(Place::Tracked(place)) = place {
            self.variables.escape(&mut self.cursor, place);
        }
    }

    fn escape_whole_variable(&mut self, variable: Id) {
        let place = self.value(variable).place;
        self.escape(place.as_ref());
    }

    pub(super) fn access_chain(&mut self, chain: Instruction<'_>) -> Option<()> {
        let (base, indexes) = (chain.id(3)?, chain.words_from(4).iter().map(|&it| Id(it)));
        let Value { parts, place } = self.value(base);
        let Type::Pointer { class, pointee } = self.module.value_type(base)? else {
            return None;
        };
        let dimensions = match is_buffer(class) {
            true => self.descriptor_dimensions(pointee?),
            false => 0,
        };
        let parts = self.index_pointer(&parts, class, indexes.clone(), dimensions);
        let constants = indexes.map(|index| self.module.integer(index));
        let place = match place {
            Some(Place::Tracked(mut place)) => {
                place.selection = self.context.shapes.select(place.selection, constants);
                Some(Place::Tracked(place))
            }
            Some(Place::Global(origin)) => Some(Place::Global(origin.select(
                self.module,
                pointee?,
                constants,
            ))),
            None => None,
        };
        self.define_at(chain.id(2)?, parts, place);
        Some(())
    }

    /// Handles an access chain that can point anywhere in the memory of its base.
    pub(super) fn offset_pointer(&mut self, chain: Instruction<'_>) -> Option<()> {
        let base = 3 + chain.opcode().forwarding()?.operand();
        let Value { parts, mut place } = self.value(chain.id(base)?);
        let class = self.module.class_of(chain.id(2)?)?;
        let mut indexes = Vec::new();
        let known = self.module.visit_ids(chain, |id, word| {
            indexes.extend((word > base).then_some(id))
        });
        known.ok()?;
        // An untyped chain names the type that it indexes before its base.
        let dimensions = match base {
            4 => self.descriptor_dimensions(chain.id(3)?),
            _ => 0,
        };
        let parts = self.index_pointer(&parts, class, indexes.into_iter(), dimensions);
        if let Some(Place::Tracked(tracked)) = &place {
            self.escape_whole_variable(tracked.variable);
            place = None;
        }
        self.define_at(chain.id(2)?, parts, place);
        Some(())
    }

    /// The parts of the pointer that `indexes` make from `base`. The first `dimensions` of them choose a
    /// descriptor.
    fn index_pointer(
        &mut self,
        base: &[Node],
        class: StorageClass,
        indexes: impl Iterator<Item = Id>,
        dimensions: usize,
    ) -> Parts {
        let (mut address, mut descriptor) = (base[0], part(base, DESCRIPTOR));
        for (position, index) in indexes.enumerate() {
            let index = self.use_whole(index);
            address = self.cursor.union(address, index);
            if position < dimensions {
                descriptor = self.cursor.union(descriptor, index);
            }
        }
        match is_buffer(class) && self.context.policy.memory.splits_composites {
            true => smallvec![address, descriptor],
            false => smallvec![address],
        }
    }

    /// How many indexes into `ty` choose among buffers, and not within one.
    fn descriptor_dimensions(&self, mut ty: Id) -> usize {
        let block = self.module.type_table().innermost_element(ty);
        let is_marked = |kind: Decoration| self.module.decoration(block, kind).is_some();
        let mut dimensions = 0;
        if block != ty && (is_marked(Decoration::Block) || is_marked(Decoration::BufferBlock)) {
            while let Some(element) = (self.module.ty(ty))
                .filter(|_| ty != block)
                .and_then(|it| it.part(0))
            {
                (ty, dimensions) = (element, dimensions + 1);
            }
        }
        dimensions
    }

    pub(super) fn load(&mut self, load: Instruction<'_>) -> Option<()> {
        let pointer = load.id(3)?;
        let value = self.value(pointer);
        let parts = self.load_through(pointer, &value, is_volatile(load.word(4)))?;
        let is_handle = self.module.class_of(pointer) == Some(StorageClass::UniformConstant);
        self.define_at(load.id(2)?, parts, value.place.filter(|_| is_handle));
        Some(())
    }

    /// The parts that a load through `pointer` gives. `value` is what is known of that pointer.
    pub(super) fn load_through(
        &mut self,
        pointer: Id,
        value: &Value,
        is_volatile: bool,
    ) -> Option<Parts> {
        let address = value.parts[0];
        if let Some(Place::Tracked(place)) = &value.place {
            return Some(self.variables.read(&mut self.cursor, place, address, true));
        }
        let (class, origin) = (
            self.module.class_of(pointer)?,
            Place::origin(value.place.as_ref()),
        );
        let can_split =
            class == StorageClass::Input && self.context.policy.memory.splits_composites;
        let axes = can_split.then(|| origin.axes(self.module)).flatten();
        let origins = axes.as_ref().map_or(std::slice::from_ref(&origin), |it| it);
        let load = |&origin: &Origin| {
            let content = self.read_global(&Read {
                class,
                origin,
                name: origin.variable.unwrap_or(pointer),
                is_volatile,
            });
            self.cursor.union(content, address)
        };
        Some(origins.iter().map(load).collect())
    }

    /// The node of what an instruction other than a load reads from the resource at `place`, such as a
    /// texel or the length of a buffer.
    pub(super) fn read_resource(&mut self, read: Instruction<'_>, place: Option<&Place>) -> Node {
        let (resource, origin) = (read.id(3), Place::origin(place));
        match (resource.and_then(|it| self.module.value_type(it)), resource) {
            (Some(Type::Image(image)), _) if image.dim == Dim::SubpassData => {
                self.cursor.source(Reason::Instruction)
            }
            (_, Some(image))
                if matches!(read.opcode(), Opcode::ImageRead | Opcode::ImageSparseRead) =>
            {
                self.read_global(&Read {
                    class: StorageClass::Image,
                    origin,
                    name: origin.variable.unwrap_or(image),
                    is_volatile: false,
                })
            }
            _ => {
                let sources = self.context.policy.sources;
                self.add_source(sources.constant_resource(&self.context.stage))
            }
        }
    }

    /// A node that is divergent if invocations that read one address can see different values.
    fn read_global(&mut self, read: &Read) -> Node {
        match self.context.policy.sources.read(&self.context.stage, read) {
            Content::Uniform => Node::UNIFORM,
            Content::From(source) => self.add_source(Some(source)),
            Content::UnlessRacing(source) => {
                let content = self.add_source(source);
                let race = self.cursor.fresh(Some(Reason::Atomics(read.name)));
                (self.races).note_read(self.cursor.offset, read.class, read.origin, race);
                self.cursor.union(content, race)
            }
        }
    }

    fn add_source(&mut self, source: Option<Source>) -> Node {
        source.map_or(Node::UNIFORM, |it| {
            self.cursor.source_within(it.uniform, it.reason)
        })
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
        if let Some(Place::Tracked(place)) = &pointer.place {
            let write = Write {
                parts,
                value,
                address: pointer.parts[0],
                control: self.sync.control(),
            };
            self.variables.write(&mut self.cursor, place, &write);
        }
    }

    /// Models what an instruction that has no rule of its own does through a pointer to `place`.
    /// `result` is the node of its result so far. Returns a node that also covers what it reads there.
    pub(super) fn access_opaquely(
        &mut self,
        instruction: Instruction<'_>,
        place: &Place,
        result: Node,
    ) -> Node {
        let Place::Tracked(place) = place else {
            return result;
        };
        let facts = self.module.facts(instruction);
        if !facts.reads_memory() && !facts.writes_memory() {
            self.escape_whole_variable(place.variable);
            return result;
        }
        let somewhere = place.with(place.selection.somewhere_in());
        let content = (self.variables).read(&mut self.cursor, &somewhere, result, false);
        if facts.writes_memory() {
            let write = Write {
                parts: &content,
                value: None,
                address: result,
                control: self.sync.control(),
            };
            self.variables.write(&mut self.cursor, &somewhere, &write);
        }
        content[0]
    }
}

fn is_volatile(access: Option<u32>) -> bool {
    access.unwrap_or(0) & MemoryAccess::Volatile.0 != 0
}
