//! What each instruction's result depends on.

use smallvec::{SmallVec, smallvec};

use super::Scopes;
use super::builder::Builder;
use super::cause::Reason;
use super::dependences::{LoopId, Node};
use super::memory::Place;
use super::shapes::Selection;
use crate::binary::{
    Agreement, Facts, GroupOperation, Id, Instruction, Opcode, OperandKind, PointerStep, Role,
};
use crate::module::Block;

/// A node for each part of a value, or one for them all.
pub(super) type Parts = SmallVec<[Node; 4]>;

#[derive(Clone)]
pub(super) struct Value {
    pub(super) parts: Parts,
    /// What the value refers to, if it is a pointer or a handle.
    pub(super) place: Option<Place>,
}

/// The node of the part at `index`, or the single node that stands for all parts.
pub(super) fn part(parts: &[Node], index: usize) -> Node {
    *parts.get(index).unwrap_or(&parts[0])
}

impl<'m> Builder<'_, 'm> {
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
            Some(PointerStep::Index) => self.chain(instruction),
            Some(PointerStep::Offset) => self.offset_pointer(instruction),
            _ if facts.works_by_component() => self.by_component(instruction),
            _ => self.compute(instruction, facts),
        }
    }

    pub(super) fn define(&mut self, id: Id, parts: Parts) {
        self.define_at(id, parts, None);
    }

    pub(super) fn define_at(&mut self, id: Id, mut parts: Parts, place: Option<Place>) {
        // A value that is used after its loop becomes a variable, which in WGSL is only as uniform as the
        // control flow in which it is assigned.
        if self.program.is_translated && self.loops.current != LoopId::NONE {
            for part in parts.iter_mut().filter(|it| **it != Node::UNDEFINED) {
                let assigned = self.fresh(None);
                self.link(std::mem::replace(part, assigned), assigned);
                self.link(self.control.here, assigned);
            }
        }
        (self.program.answers.values).insert(id, Value { parts, place });
    }

    pub(super) fn fresh_parts(&mut self, ty: Id, reason: Option<Reason>) -> Parts {
        (0..self.program.shapes.width(ty))
            .map(|_| self.fresh(reason))
            .collect()
    }

    /// The value `id`, as the instruction at hand sees it.
    pub(super) fn value(&mut self, id: Id) -> Value {
        let mut value = self.defined(id);
        for node in &mut value.parts {
            let graph = &mut self.program.graph;
            *node = (self.loops).seen_from(graph, *node, self.loops.current, self.offset);
        }
        value
    }

    /// The parts of the value `id`. If it points to a tracked variable, that variable escapes.
    pub(super) fn parts(&mut self, id: Id) -> Parts {
        let value = self.value(id);
        self.escape(value.place);
        value.parts
    }

    /// One node for all parts of the value `id`, at a real use: an undefined value counts as
    /// divergent.
    pub(super) fn whole(&mut self, id: Id) -> Node {
        let parts = self.parts(id);
        self.used(&parts)
    }

    pub(super) fn used(&mut self, parts: &[Node]) -> Node {
        match self.merge(parts) {
            Node::UNDEFINED => self.source(Reason::Undefined),
            node => node,
        }
    }

    pub(super) fn merge(&mut self, parts: &[Node]) -> Node {
        let (first, rest) = (parts[0], &parts[1..]);
        if rest.iter().all(|&node| node == first) {
            return first;
        }
        let all = self.fresh(None);
        for &node in parts {
            self.link(node, all);
        }
        all
    }

    fn defined(&mut self, id: Id) -> Value {
        let definition = self.module.definition(id);
        let node = match definition.map(|it| (it.opcode().role(), it.opcode())) {
            Some((Role::Constant | Role::SpecConstant | Role::Type | Role::Preamble, _)) => {
                Node::UNIFORM
            }
            Some((_, Opcode::Undef)) => Node::UNDEFINED,
            _ => match self.own_or_global(id) {
                Some(value) => return value,
                None => self.source(Reason::Unfollowed),
            },
        };
        Value {
            parts: smallvec![node],
            place: None,
        }
    }

    fn own_or_global(&mut self, id: Id) -> Option<Value> {
        let function = self.tree.function();
        let offset = self.module.definition_offset(id)?;
        if (function.offset()..function.end()).contains(&offset) {
            return self.program.answers.values.get(&id).cloned();
        }
        Some(Value {
            parts: smallvec![Node::UNIFORM],
            place: Some(self.global_place(self.module.variable(id)?)),
        })
    }

    /// A block parameter is divergent if an argument is. If the arguments are not all the same
    /// value, it is also divergent if invocations arrive by different edges.
    pub(super) fn link_params(&mut self, block: Block<'m>) {
        let function = block.function();
        for (param, offset, pairs) in block.phis() {
            self.offset = offset as u32;
            let nodes = self.defined(param.id()).parts;
            let (mut common, mut is_mixed) = (None, false);
            for (argument, label) in pairs {
                let source = function.block_with_label(label).map(Block::id);
                let Some(source) = source.filter(|&it| self.cfg.is_reachable(it)) else {
                    continue;
                };
                let value = self.defined(argument);
                self.escape(value.place);
                let assignment = self.strict_control(self.block_ends[source]);
                for (index, &node) in nodes.iter().enumerate() {
                    self.link_across_loops(part(&value.parts, index), node);
                    self.link(assignment, node);
                }
                if value.parts[..] != [Node::UNDEFINED]
                    && !self.cfg.is_retreating(source, block.id())
                {
                    is_mixed |= *common.get_or_insert(argument) != argument;
                }
            }
            if is_mixed {
                let arrivals = self.explain(self.control.arrivals[block.id()], Reason::Join);
                for &node in &nodes {
                    self.link(arrivals, node);
                }
            }
        }
    }

    /// In WGSL, a variable is divergent once it is assigned under divergent control, whatever the value.
    pub(super) fn strict_control(&mut self, control: Node) -> Node {
        if self.program.is_strict {
            self.explain(control, Reason::Assignment)
        } else {
            Node::UNIFORM
        }
    }

    fn copy(&mut self, copy: Instruction<'_>) -> Option<()> {
        let value = self.value(copy.id(3)?);
        self.define_at(copy.id(2)?, value.parts, value.place);
        Some(())
    }

    fn select_by_literals(&self, ty: Id, literals: &[u32]) -> Selection {
        let shapes = &self.program.shapes;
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
                parts = smallvec![self.merge(&parts)];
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
        let width = self.program.shapes.width(ty) as usize;
        let mut parts: Parts = (0..width).map(|index| part(&old, index)).collect();
        let selection = self.select_by_literals(ty, insert.words_from(5));
        let all = (!selection.is_exact).then(|| self.merge(&object));
        for (index, target) in selection.parts.enumerate() {
            parts[target as usize] = match all {
                Some(all) => self.union(parts[target as usize], all),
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
            let width = self.program.shapes.width(self.module.type_of(Id(operand))?);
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
        if is_alike || parts.len() != self.program.shapes.width(construct.id(1)?) as usize {
            parts = smallvec![self.merge(&parts)];
        }
        self.define(construct.id(2)?, parts);
        Some(())
    }

    fn shuffle(&mut self, shuffle: Instruction<'m>) -> Option<()> {
        let width = |id: Option<Id>| Some(self.program.shapes.width(id?));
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
                || self.program.shapes.width(Id(instruction.words()[1])) as usize == parts.len();
            if (parts.len() == 1 && !is_passed_on) || (parts.len() > 1 && !is_aligned()) {
                parts = smallvec![self.used(&parts)];
            }
            result = (0..result.len().max(parts.len()))
                .map(|index| self.union(part(&result, index), part(&parts, index)))
                .collect();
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
                self.escape(place);
            }
            return None;
        }
        let (mut node, mut places) = (Node::UNIFORM, SmallVec::<[Place; 2]>::new());
        for &operand in &operands {
            let value = self.value(operand);
            let used = self.used(&value.parts);
            node = self.union(node, used);
            places.extend(value.place);
            if facts.role == Role::Call {
                self.program.call_blindly(operand, self.offset);
            }
        }
        node = match facts.agreement {
            Agreement::Operands | Agreement::Memory
                if self.program.is_strict && facts.is_tangled() =>
            {
                self.source(Reason::Instruction)
            }
            Agreement::Operands => node,
            Agreement::Memory => {
                let read = self.read_resource(instruction, places.first());
                self.union(node, read)
            }
            Agreement::Participants => self.group_result(instruction),
            Agreement::Flow | Agreement::Never => self.lane_result(instruction),
        };
        // Where part of a quad is missing, a derivative is undefined.
        if facts.takes_derivative() {
            node = self.union(node, self.control.here);
        }
        self.note_atomic(instruction, places.first());
        for place in &places {
            node = self.touch(instruction, place, node);
        }
        // A handle that is made from another stands for the same resource.
        let place = places
            .into_iter()
            .next()
            .filter(|it| facts.can_rematerialize && !it.is_own());
        self.define_at(instruction.result_id()?, smallvec![node], place);
        Some(())
    }

    /// The result of a group operation, which is uniform across its participants unless it is a scan.
    fn group_result(&mut self, instruction: Instruction<'_>) -> Node {
        if self.is_scan(instruction) {
            return self.source(Reason::Instruction);
        }
        let uniform = match self.module.scope_of(instruction) {
            Scopes::QUAD => Scopes::QUAD,
            Scopes::WORKGROUP => Scopes::WITHIN_WORKGROUP,
            _ => Scopes::WITHIN_SUBGROUP,
        };
        self.source_within(uniform, Reason::Group)
    }

    fn is_scan(&self, instruction: Instruction<'_>) -> bool {
        (self.module.operands(instruction).flatten()).any(|it| {
            it.kind() == OperandKind::GroupOperation && it.words() != [GroupOperation::Reduce.0]
        })
    }

    /// A result that differs between invocations, unless they all read the same lane.
    fn lane_result(&mut self, instruction: Instruction<'_>) -> Node {
        let (uniform, choice) = match (instruction.opcode(), instruction.id(5)) {
            (Opcode::GroupNonUniformShuffle, Some(lane)) => (Scopes::WITHIN_SUBGROUP, lane),
            (Opcode::GroupNonUniformQuadBroadcast, Some(lane)) => (Scopes::QUAD, lane),
            (Opcode::GroupNonUniformBallotBitCount, Some(ballot)) if !self.is_scan(instruction) => {
                (Scopes::WITHIN_SUBGROUP, ballot)
            }
            _ => return self.source(Reason::Instruction),
        };
        let (group, choice) = (
            self.source_within(uniform, Reason::Group),
            self.whole(choice),
        );
        self.union(group, choice)
    }
}
