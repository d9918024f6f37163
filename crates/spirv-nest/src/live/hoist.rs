//! Keeping each declaration before its uses when a global gets a new operand.
//!
//! Only the new operand can be out of order. Any other use that precedes its definition is a legal forward
//! reference, to a pointer type or within debug information, and stays one.

use super::{Inst, LiveModule};
use crate::binary::{Id, Opcode, Section};
use crate::collections::Set;

impl LiveModule {
    /// Moves the declarations that `global` needs before it. Call this when a constant or a global
    /// variable has been rewritten.
    pub(crate) fn hoist_operands(&mut self, global: Inst) {
        self.hoist(&self.used_ids(global), global);
    }

    /// Moves the declarations of the new operands `ids` of the global `user`, and all that they need,
    /// early enough.
    pub(crate) fn hoist(&mut self, ids: &[Id], user: Inst) {
        if let Some(at) = self.dependent(user) {
            let mut needed: Vec<Inst> = self.needed_from(at, ids).into_iter().collect();
            needed.sort_by_key(|&it| self.sequence(it));
            needed.into_iter().for_each(|it| self.relocate(it, at));
        }
    }

    /// The `users` that cannot take one of `ids` as an operand, because that id depends on them.
    pub(crate) fn circular_users(
        &self,
        ids: &[Id],
        users: impl Iterator<Item = Inst> + Clone,
    ) -> Set<Inst> {
        let dependents = users.filter_map(|user| Some((user, self.dependent(user)?)));
        let first = dependents.clone().min_by_key(|it| self.sequence(it.1));
        let needed = first.map_or_else(Set::default, |it| self.needed_from(it.1, ids));
        let circular = dependents.filter(|it| needed.contains(&it.1));
        circular.map(|it| it.0).collect()
    }

    /// The declaration that the operands of `user` must precede: `user` itself, or its target if it
    /// is a decoration.
    fn dependent(&self, user: Inst) -> Option<Inst> {
        let inst = match self.opcode(user) {
            Opcode::DecorateId | Opcode::MemberDecorateIdEXT => {
                self.defining(self.get(user).id(1)?)?
            }
            _ => user,
        };
        let is_declaration = self.is_global(inst)
            && Section::of(self.opcode(inst)).is_none_or(|it| it == Section::Declarations);
        is_declaration.then_some(inst)
    }

    /// The declarations of `ids` and of everything that they depend on, except those that already
    /// precede `at`.
    fn needed_from(&self, at: Inst, ids: &[Id]) -> Set<Inst> {
        let mut pending: Vec<Inst> = ids.iter().filter_map(|&id| self.defining(id)).collect();
        let mut needed = Set::default();
        while let Some(inst) = pending.pop() {
            if !self.is_global(inst) || self.is_before(inst, at) || !needed.insert(inst) {
                continue;
            }
            let operands = self.used_ids(inst);
            let definitions = operands.iter().filter_map(|&id| self.defining(id));
            let own_id = self.get(inst).result_id();
            let forward =
                (operands.iter().chain(&own_id)).filter_map(|&id| self.forward_pointer(id));
            pending.extend(
                definitions
                    .chain(forward)
                    .filter(|&it| self.is_before(it, inst)),
            );
        }
        needed
    }

    /// The `OpTypeForwardPointer` that announces the type `id`.
    fn forward_pointer(&self, id: Id) -> Option<Inst> {
        let is_pointer = matches!(
            self.definition(id)?.opcode(),
            Opcode::TypePointer | Opcode::TypeUntypedPointerKHR
        );
        if !is_pointer || !self.has_opcode(Opcode::TypeForwardPointer) {
            return None;
        }
        let mut users = self.uses(id).map(|it| it.user);
        users.find(|&it| self.opcode(it) == Opcode::TypeForwardPointer)
    }
}
