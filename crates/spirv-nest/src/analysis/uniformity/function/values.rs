//! The data dependences of phis and of instructions that compute.

use smallvec::{SmallVec, smallvec};

use super::super::answers::Value;
use super::super::graph::{LoopId, Node};
use super::super::memory::{Parts, Place, Selection, part};
use super::super::reason::Reason;
use super::super::sources::{Dependence, GroupResult};
use super::{FunctionBuilder, call_untracked};
use crate::binary::{Facts, Id, Instruction, MemorySemantics, Opcode, PointerStep, Role};
use crate::module::Block;

impl<'m> FunctionBuilder<'_, 'm> {
    pub(super) fn add_instruction(&mut self, instruction: Instruction<'m>) {
        // Each of these gives up on an instruction that lacks operands, whose result is then
        // divergent.
        let _: Option<()> = match instruction.opcode() {
            Opcode::Load => self.load(instruction),
            Opcode::Store => self.store(instruction),
            Opcode::CopyMemory => self.copy_memory(instruction),
            Opcode::Variable => self.declare_variable(instruction),
            Opcode::FunctionCall => self.call(instruction),
            Opcode::CopyObject | Opcode::CopyLogical => self.copy(instruction),
            Opcode::CompositeExtract => self.extract(instruction),
            Opcode::CompositeInsert => self.insert(instruction),
            Opcode::CompositeConstruct => self.construct(instruction),
            Opcode::VectorShuffle => self.shuffle(instruction),
            Opcode::Undef | Opcode::Line | Opcode::NoLine => None,
            // `by_component` merges the operand if the bitcast changes the number of components.
            Opcode::Bitcast => self.by_component(instruction),
            _ => self.add_by_facts(instruction),
        };
    }

    fn add_by_facts(&mut self, instruction: Instruction<'m>) -> Option<()> {
        let facts = self.module.facts(instruction);
        match facts.forwarding().map(|it| it.step) {
            Some(PointerStep::Index) => self.access_chain(instruction),
            Some(PointerStep::Offset) => self.offset_pointer(instruction),
            _ if facts.works_by_component() => self.by_component(instruction),
            _ => self.compute(instruction, facts),
        }
    }

    pub(super) fn define(&mut self, id: Id, parts: Parts) {
        self.define_at(id, parts, None);
    }

    pub(super) fn define_at(&mut self, id: Id, mut parts: Parts, place: Option<Place>) {
        if self.context.assumptions.values.contains(&id) {
            parts = smallvec![self.cursor.fresh(None)];
        }
        if self.context.policy.memory.loop_values_are_assignments
            && self.cursor.current_loop() != LoopId::NONE
        {
            for part in parts.iter_mut().filter(|it| **it != Node::UNDEFINED) {
                let assigned = self.cursor.fresh(None);
                self.cursor
                    .link(std::mem::replace(part, assigned), assigned);
                self.cursor.link(self.sync.control(), assigned);
            }
        }
        self.answers.define(id, Value { parts, place });
    }

    pub(super) fn fresh_parts(&mut self, ty: Id) -> Parts {
        (0..self.context.shapes.width(ty))
            .map(|_| self.cursor.fresh(None))
            .collect()
    }

    /// The value `id`, as the current instruction sees it.
    pub(super) fn value(&mut self, id: Id) -> Value {
        let mut value = self.defined(id);
        for node in &mut value.parts {
            *node = self.cursor.use_here(*node);
        }
        value
    }

    /// The parts of the value `id`. If it points to a tracked variable, that variable escapes.
    #[inline]
    pub(super) fn parts(&mut self, id: Id) -> Parts {
        let value = self.value(id);
        self.escape(value.place.as_ref());
        value.parts
    }

    /// One node for all parts of the value `id`, at a real use: an undefined value counts as
    /// divergent.
    pub(super) fn use_whole(&mut self, id: Id) -> Node {
        let parts = self.parts(id);
        self.use_parts(&parts)
    }

    /// As [`Self::use_whole`], for the parts of a value.
    fn use_parts(&mut self, parts: &[Node]) -> Node {
        match self.cursor.union_of(parts) {
            Node::UNDEFINED => self.cursor.source(Reason::Undefined),
            node => node,
        }
    }

    /// The value `id` at its definition, without the exits of the loops around that.
    fn defined(&mut self, id: Id) -> Value {
        if let Some(value) = self.local(id) {
            return Value {
                // This is several times faster than `clone`.
                parts: Parts::from_slice(&value.parts),
                place: value.place.clone(),
            };
        }
        let (definition, mut place) = (self.module.definition(id), None);
        let node = match definition.map(|it| (it.opcode().role(), it.opcode())) {
            Some((Role::Constant | Role::SpecConstant | Role::Type | Role::Preamble, _)) => {
                Node::UNIFORM
            }
            Some((_, Opcode::Undef)) => Node::UNDEFINED,
            _ => match self.module.variable(id).filter(|_| !self.is_local(id)) {
                Some(variable) => {
                    place = Some(self.place_of_global(variable));
                    Node::UNIFORM
                }
                None => self.cursor.source(Reason::Untracked),
            },
        };
        Value {
            parts: smallvec![node],
            place,
        }
    }

    /// The value `id`, if the current function has defined it. A damaged module can use that of another.
    #[inline]
    fn local(&self, id: Id) -> Option<&Value> {
        self.answers.value(id).filter(|_| self.is_local(id))
    }

    #[inline]
    fn is_local(&self, id: Id) -> bool {
        let offset = self.module.definition_offset_or_zero(id);
        (self.function.offset()..self.function.end()).contains(&offset)
    }

    /// Adds the edges into the phis of `block`. A phi depends on its arguments. Unless those are all the
    /// same value, it is also sync dependent on the branches that choose among them.
    pub(super) fn link_phis(&mut self, block: Block<'m>) {
        let function = block.function();
        for (param, offset, pairs) in block.phis() {
            if self.context.assumptions.values.contains(&param.id()) {
                continue;
            }
            self.cursor.offset = offset as u32;
            let nodes = self.defined(param.id()).parts;
            let (mut common, mut is_mixed) = (None, false);
            for (argument, label) in pairs {
                let source = function.block_with_label(label).map(Block::id);
                let Some(source) = source.filter(|&it| self.cfg.is_reachable(it)) else {
                    continue;
                };
                let value = self.defined(argument);
                self.escape(value.place.as_ref());
                let assignment = self
                    .variables
                    .assignment(&mut self.cursor, self.block_ends[source]);
                for (index, &node) in nodes.iter().enumerate() {
                    self.cursor
                        .link_across_loops(part(&value.parts, index), node);
                    self.cursor.link(assignment, node);
                }
                if value.parts[..] != [Node::UNDEFINED]
                    && !self.cfg.is_retreating(source, block.id())
                {
                    is_mixed |= *common.get_or_insert(argument) != argument;
                }
            }
            if is_mixed {
                let arrivals = self
                    .cursor
                    .explain(self.sync.join_divergence(block.id()), Reason::Join);
                for &node in &nodes {
                    self.cursor.link(arrivals, node);
                }
            }
        }
    }

    fn copy(&mut self, copy: Instruction<'_>) -> Option<()> {
        let value = self.value(copy.id(3)?);
        self.define_at(copy.id(2)?, value.parts, value.place);
        Some(())
    }

    fn select_by_literals(&self, ty: Id, literals: &[u32]) -> Selection {
        let shapes = &self.context.shapes;
        shapes.select(
            shapes.all(ty, 0),
            literals.iter().map(|&it| Some(it.into())),
        )
    }

    fn extract(&mut self, extract: Instruction<'_>) -> Option<()> {
        let composite = extract.id(3)?;
        let mut parts = self.parts(composite);
        if parts.len() > 1 {
            let selection =
                self.select_by_literals(self.module.type_of(composite)?, extract.words_from(4));
            parts = selection
                .parts
                .map(|index| part(&parts, index as usize))
                .collect();
            if !selection.is_exact {
                parts = smallvec![self.cursor.union_of(&parts)];
            }
        }
        self.define(extract.id(2)?, parts);
        Some(())
    }

    fn insert(&mut self, insert: Instruction<'_>) -> Option<()> {
        let (ty, object, old) = (
            insert.id(1)?,
            self.parts(insert.id(3)?),
            self.parts(insert.id(4)?),
        );
        let width = self.context.shapes.width(ty) as usize;
        let mut parts: Parts = (0..width).map(|index| part(&old, index)).collect();
        let selection = self.select_by_literals(ty, insert.words_from(5));
        let all = (!selection.is_exact).then(|| self.cursor.union_of(&object));
        for (index, target) in selection.parts.enumerate() {
            parts[target as usize] = match all {
                Some(all) => self.cursor.union(parts[target as usize], all),
                None => part(&object, index),
            };
        }
        self.define(insert.id(2)?, parts);
        Some(())
    }

    /// The parts of the operands, one after another.
    fn concatenate(&mut self, operands: &[u32]) -> Option<Parts> {
        let mut all = Parts::new();
        for &operand in operands {
            let width = self.context.shapes.width(self.module.type_of(Id(operand))?);
            let parts = self.parts(Id(operand));
            all.extend((0..width as usize).map(|index| part(&parts, index)));
        }
        Some(all).filter(|all| !all.is_empty())
    }

    fn construct(&mut self, construct: Instruction<'_>) -> Option<()> {
        let mut parts = self
            .concatenate(construct.words_from(3))
            .unwrap_or(smallvec![Node::UNIFORM]);
        let is_alike = parts.iter().all(|&node| node == parts[0]);
        if is_alike || parts.len() != self.context.shapes.width(construct.id(1)?) as usize {
            parts = smallvec![self.cursor.union_of(&parts)];
        }
        self.define(construct.id(2)?, parts);
        Some(())
    }

    fn shuffle(&mut self, shuffle: Instruction<'m>) -> Option<()> {
        let width = |id: Option<Id>| Some(self.context.shapes.width(id?));
        let widths = [3, 4].map(|index| width(self.module.type_of(shuffle.id(index)?)));
        if widths.contains(&Some(1))
            || width(shuffle.id(1))? as usize != shuffle.words_from(5).len()
        {
            return self.compute(shuffle, Opcode::VectorShuffle.facts());
        }
        let both = self.concatenate(shuffle.words().get(3..5)?)?;
        let chosen = |&index: &u32| *both.get(index as usize).unwrap_or(&Node::UNDEFINED);
        self.define(
            shuffle.id(2)?,
            shuffle.words_from(5).iter().map(chosen).collect(),
        );
        Some(())
    }

    /// Each component of the result depends on the same component of each vector, and on the scalars.
    fn by_component(&mut self, instruction: Instruction<'_>) -> Option<()> {
        let mut result: Parts = smallvec![Node::UNIFORM];
        let is_select = instruction.opcode() == Opcode::Select;
        // An extended instruction names its set and its number first.
        let first = if instruction.opcode().is_extended() {
            5
        } else {
            3
        };
        for (position, &operand) in instruction.words_from(first).iter().enumerate() {
            let mut parts = self.parts(Id(operand));
            let is_passed_on = is_select && position > 0;
            let is_aligned =
                || self.context.shapes.width(Id(instruction.words()[1])) as usize == parts.len();
            if (parts.len() == 1 && !is_passed_on) || (parts.len() > 1 && !is_aligned()) {
                parts = smallvec![self.use_parts(&parts)];
            }
            if result.len() < parts.len() {
                result.resize(parts.len(), result[0]);
            }
            let mut last = None;
            for (index, node) in result.iter_mut().enumerate() {
                // Neighbouring components often have the same two nodes, and then share their union.
                let pair = (*node, part(&parts, index));
                *node = match last {
                    Some((same, union)) if same == pair => union,
                    _ => self.cursor.union(pair.0, pair.1),
                };
                last = Some((pair, *node));
            }
        }
        self.define(instruction.id(2)?, result);
        Some(())
    }

    /// Gives the whole result one node, which depends on all operands and on what `facts` say.
    fn compute(&mut self, instruction: Instruction<'m>, facts: Facts) -> Option<()> {
        if facts.is_debug_info() {
            return None;
        }
        let mut operands: SmallVec<[Id; 8]> = SmallVec::new();
        if (self
            .module
            .visit_ids(instruction, |id, _| operands.push(id)))
        .is_err()
        {
            // Any of its words may be a pointer, which it may keep.
            for &word in instruction.words_from(1) {
                let place = self.value(Id(word)).place;
                self.escape(place.as_ref());
            }
            return None;
        }
        let (mut node, mut places) = (Node::UNIFORM, SmallVec::<[Place; 2]>::new());
        for &operand in &operands {
            let value = self.value(operand);
            let used = self.use_parts(&value.parts);
            node = self.cursor.union(node, used);
            places.extend(value.place);
            if facts.role == Role::Call
                && let Some(callee) = self.summaries.get(&operand)
            {
                call_untracked(self.cursor.graph, callee, self.cursor.offset);
            }
        }
        let context = self.context;
        node = match (context.policy.sources).result(&context.stage, instruction, facts) {
            Dependence::Operands => node,
            Dependence::Resource => {
                let read = self.read_resource(instruction, places.first());
                self.cursor.union(node, read)
            }
            Dependence::Divergent => self.cursor.source(Reason::Instruction),
            Dependence::AtomicLoad => self.atomic_load(instruction)?,
            Dependence::Group(group) => self.group_result(&group, node),
        };
        // Where part of a quad is missing, a derivative is undefined.
        if facts.takes_derivative() {
            node = self.cursor.union(node, self.sync.control());
        }
        if facts.writes_memory() {
            (self.races).note_if_atomic(self.module, instruction, Place::origin(places.first()));
        }
        for place in &places {
            node = self.access_opaquely(instruction, place, node);
        }
        // A handle that is made from another stands for the same resource.
        let place = places.into_iter().next();
        let place = place.filter(|it| facts.can_rematerialize && it.tracked().is_none());
        self.define_at(instruction.result_id()?, smallvec![node], place);
        Some(())
    }

    fn atomic_load(&mut self, load: Instruction<'_>) -> Option<Node> {
        let (pointer, semantics) = (load.id(3)?, self.module.integer(load.id(5)?));
        let is_volatile = semantics.is_none_or(|it| it as u32 & MemorySemantics::Volatile.0 != 0);
        let value = self.value(pointer);
        Some(self.load_through(pointer, &value, is_volatile)?[0])
    }

    /// The node of the result of a group operation. `operands` is the node of all its operands.
    fn group_result(&mut self, group: &GroupResult, operands: Node) -> Node {
        let uniform = group.within | group.preserves_across;
        let mut node = self.cursor.source_within(uniform, Reason::Group);
        if !group.preserves_across.is_empty() {
            // An operation that names a lane has no defined result where that lane is inactive.
            let active = match group.names_lane {
                true => self.sync.control(),
                false => Node::UNIFORM,
            };
            let between_groups = self.cursor.union(operands, active);
            let between_groups = self.cursor.explain(between_groups, Reason::Group);
            let between_groups = self.cursor.filter(between_groups, group.within);
            node = self.cursor.union(node, between_groups);
        }
        if group.needs_uniform_operands {
            node = self.cursor.union(node, operands);
        }
        if let Some(selector) = group.selector {
            let selector = self.use_whole(selector);
            node = self.cursor.union(node, selector);
        }
        node
    }
}
