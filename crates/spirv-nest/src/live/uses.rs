//! The list of uses of each id. A use is a position in the pool, so linking or unlinking one takes
//! constant time.
//!
//! Result types and id operands are uses, labels included. Naming or decorating an id is not, and neither
//! is listing it in an entry point's interface.

use super::chains::{Chains, SLACK};
use super::{END, IdMap, Inst, LiveModule};
use crate::binary::{
    BuiltIn, DebugOp, Decoration, Id, Instruction, Layout, Opcode, UnknownOperands,
};

/// One word of an instruction that names an id.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    pub(crate) user: Inst,
    pub(crate) index: usize,
}

pub(super) struct Uses {
    firsts: IdMap<u32>,
    chains: Chains,
    /// The instruction that holds each position of the pool, if that position is a use.
    users: Vec<u32>,
    /// The instructions whose operands could not all be decoded, and which may therefore hide a use.
    opaque: Vec<Inst>,
}

impl Uses {
    fn new(module: &LiveModule) -> Box<Self> {
        let words = module.pool.len();
        let mut uses = Box::new(Self {
            firsts: IdMap::new(module.bound, words),
            chains: Chains::new(words),
            users: Vec::with_capacity(words + words / 2 + SLACK),
            opaque: Vec::new(),
        });
        uses.users.resize(words, END);
        for inst in module.all() {
            uses.add_all(module, inst);
        }
        uses
    }

    /// Adds the uses of an instruction. For most, the layout of the opcode tells where they are.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn add_all(&mut self, module: &LiveModule, inst: Inst) {
        let node = module.node(inst);
        let opcode = node.opcode;
        if let Opcode::Name | Opcode::MemberName | Opcode::Decorate | Opcode::MemberDecorate =
            opcode
        {
            return;
        }
        let instruction = module.instruction_of(node);
        let words = instruction.words();
        let layout = Layout::of(opcode);
        let first = usize::from(layout.first_operand);
        if !(first..layout.plain_limit.into()).contains(&words.len())
            || layout.role.is_annotation()
            || matches!(opcode, Opcode::ExecutionMode | Opcode::ExecutionModeId)
        {
            return self.add_decoded(module, inst);
        }
        let end = words.len().min(first + usize::from(layout.leading_ids));
        // The result type is visited in the position of the result id, so that one loop covers all
        // uses.
        for turn in first - usize::from(layout.has_type())..end {
            let index = turn - usize::from(turn < first);
            self.add(Id(words[index]), inst, instruction.offset() + index);
        }
    }

    #[inline(never)]
    fn add_decoded(&mut self, module: &LiveModule, inst: Inst) {
        let instruction = module.get(inst);
        let visited = module.visit_uses(instruction, |id, index| {
            self.add(id, inst, instruction.offset() + index);
        });
        if visited.is_err() {
            self.opaque.push(inst);
        }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn add(&mut self, id: Id, user: Inst, position: usize) {
        match self.users.get_mut(position) {
            Some(slot) => *slot = user.index,
            None => self.grow(position, user),
        }
        (self.chains).push(self.firsts.slot(id, self.users.len()), position as u32);
    }

    /// Makes room beyond `position` too, since the next use will follow it.
    #[cold]
    fn grow(&mut self, position: usize, user: Inst) {
        self.users.resize(position + SLACK, END);
        self.users[position] = user.index;
    }

    fn remove(&mut self, id: Id, position: usize) {
        if self
            .users
            .get_mut(position)
            .is_some_and(|it| std::mem::take(it) != END)
        {
            (self.chains).remove(self.firsts.slot(id, self.users.len()), position as u32);
        }
    }
}

impl LiveModule {
    /// The instructions that have `id` as an operand or as their result type, each once. Those of the
    /// input come first, in its order. Names, decorations and interfaces do not count.
    pub fn users(&self, id: Id) -> Vec<Inst> {
        let mut users: Vec<Inst> = self.uses(id).map(|it| it.user).collect();
        users.sort_unstable();
        users.dedup();
        users
    }

    /// Whether the module needs `id`: it has a [user](Self::users) that does more than describe it, or it
    /// is the built-in `WorkgroupSize`.
    ///
    /// Debug information merely describes variables, functions and the values inside functions. It
    /// does need the constants that hold its sizes, flags and line numbers, and its strings and
    /// types.
    pub fn is_used(&self, id: Id) -> bool {
        let is_workgroup_size = || {
            let built_in = self.decoration(id, Decoration::BuiltIn);
            built_in.and_then(|it| it.value()) == Some(BuiltIn::WorkgroupSize.0)
                && self.variable(id).is_none()
        };
        self.uses(id).any(|it| !self.only_describes(id, it)) || is_workgroup_size()
    }

    /// Whether a use of `id` is debug information that can do without it. `id` may have been removed.
    pub(crate) fn only_describes(&self, id: Id, Use { user, index }: Use) -> bool {
        /// The word of a `DebugGlobalVariable` that names the variable, or a constant in its place.
        const VARIABLE: usize = 12;
        let is_declaration = |it: Inst| {
            (self.is_global(it) || self.was_global(it)) && !self.opcode(it).is_variable()
        };
        self.facts(user).is_debug_info()
            && (!self.last_definition(id).is_some_and(is_declaration)
                || (self.debug_op(self.get(user)), index)
                    == (Some(DebugOp::DebugGlobalVariable), VARIABLE))
    }

    /// The ids that an instruction [uses](Self::users), starting with its result type.
    pub fn used_ids(&self, inst: Inst) -> Vec<Id> {
        let mut ids = Vec::new();
        // If some operands cannot be decoded, only those before them are returned.
        _ = self.visit_uses(self.get(inst), |id, _| ids.push(id));
        ids
    }

    pub(crate) fn uses(&self, id: Id) -> impl Iterator<Item = Use> + Clone {
        let uses = self.use_lists();
        uses.chains.iter(uses.firsts.get(id)).map(|position| {
            let user = self.handle(uses.users[position as usize]);
            let index = (position - self.node(user).start) as usize;
            Use { user, index }
        })
    }

    /// The first instruction that may hide a use, among those that `is_relevant` accepts.
    pub(crate) fn hidden_use(&self, is_relevant: impl Fn(Inst) -> bool) -> Option<UnknownOperands> {
        let opaque = self.use_lists().opaque.iter().copied();
        let mut opaque = opaque.filter(|&it| self.contains(it) && is_relevant(it));
        opaque.find_map(|it| self.visit_uses(self.get(it), |_, _| {}).err())
    }

    #[inline]
    fn use_lists(&self) -> &Uses {
        self.tables.uses.get_or_init(|| Uses::new(self))
    }

    /// Visits each use in `instruction`, with the index of its word.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn visit_uses(
        &self,
        instruction: Instruction<'_>,
        mut visit: impl FnMut(Id, usize),
    ) -> Result<(), UnknownOperands> {
        let opcode = instruction.opcode();
        match opcode {
            Opcode::EntryPoint => instruction.id(2).into_iter().for_each(|id| visit(id, 2)),
            Opcode::DecorateId | Opcode::MemberDecorateIdEXT | Opcode::ExecutionModeId => {
                // The first operand is the target.
                return self.visit_ids(instruction, |id, index| {
                    if index > 1 {
                        visit(id, index);
                    }
                });
            }
            Opcode::TypePointer if instruction.words().len() == 4 => {
                visit(Id(instruction.words()[3]), 3)
            }
            Opcode::ExecutionMode
            | Opcode::Capability
            | Opcode::MemoryModel
            | Opcode::Extension
            | Opcode::ExtInstImport
            | Opcode::SourceExtension
            | Opcode::String => {}
            Opcode::Source if instruction.words().len() == 3 => {}
            _ if opcode.role().is_annotation() => {}
            _ => {
                instruction
                    .result_type()
                    .into_iter()
                    .for_each(|ty| visit(ty, 1));
                instruction
                    .extended()
                    .into_iter()
                    .for_each(|(set, _)| visit(set, 3));
                return self.visit_ids(instruction, visit);
            }
        }
        Ok(())
    }

    pub(super) fn index_uses(&mut self, inst: Inst) {
        if let Some(mut uses) = self.tables.uses.take() {
            uses.add_all(self, inst);
            self.tables.uses = uses.into();
        }
    }

    pub(super) fn unindex_uses(&mut self, inst: Inst) {
        if self.tables.uses.get().is_some() {
            let instruction = self.get(inst);
            (instruction.offset()..instruction.end()).for_each(|it| self.unlink_use(it));
        }
    }

    pub(super) fn link_use(&mut self, user: Inst, position: usize) {
        if let Some(uses) = self.tables.uses.get_mut() {
            uses.add(Id(self.pool[position]), user, position);
        }
    }

    pub(super) fn unlink_use(&mut self, position: usize) {
        if let Some(uses) = self.tables.uses.get_mut() {
            uses.remove(Id(self.pool[position]), position);
        }
    }
}
