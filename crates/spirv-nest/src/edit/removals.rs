//! Checks that no reachable code uses a value that has been removed, or moved to where it no longer
//! dominates the use. Debug information drops its references instead.

use super::CodeEditor;
use super::code::Event;
use super::error::{EditError, Mistake, Result};
use super::outline::Outline;
use crate::binary::{DebugOp, Id, Opcode};
use crate::collections::Map;
use crate::live::{Inst, Use};

impl CodeEditor {
    /// Checks the uses of what the events from `start` on have moved or removed inside functions.
    pub(super) fn settle_locals(&mut self, start: usize) -> Result<()> {
        // The graphs as they now are, in which a folded branch has left blocks unreachable.
        let mut graphs: Map<Id, Outline> = Map::default();
        let mut next = start;
        while let Some(&event) = self.events.get(next) {
            match event {
                Event::Moved(id) => self.require_reach(id)?,
                Event::Removed(id) if self.is_local(id) => {
                    self.release(id);
                    if let Some(found) = self.reachable_use(id, &mut graphs) {
                        let label = self.block_of_use(found).unwrap_or(id);
                        let error =
                            EditError::from(Mistake::StillUsed(id, label, "has been removed"));
                        return Err(error.in_operand(self.opcode(found.user), found.index));
                    }
                }
                _ => {}
            }
            next += 1;
        }
        Ok(())
    }

    /// Schedules the repair of each function whose unreachable blocks still use a removed global,
    /// which drops those blocks.
    pub(super) fn drop_dead_uses_of_globals(&mut self) {
        let mut graphs: Map<Id, Outline> = Map::default();
        for id in self.removed_globals() {
            self.reachable_use(id, &mut graphs);
        }
    }

    /// Fails if anything but debug information still uses a global or a function that has been removed.
    pub(super) fn settle_globals(&mut self) -> Result<()> {
        let mut next = 0;
        while let Some(&event) = self.events.get(next) {
            if let Event::Removed(id) = event
                && !self.is_local(id)
            {
                self.require_known_operands(None)?;
                self.release(id);
                // A decoration is removed together with its target.
                let stays = |it: &Use| {
                    self.get(it.user).id(1).is_none_or(|target| {
                        !self.opcode(it.user).role().is_annotation() || !self.is_lost(target)
                    })
                };
                if let Some(found) = self.uses(id).find(stays) {
                    return Err(Mistake::RemovedButUsed(id, self.describe(found.user)).into());
                }
            }
            next += 1;
        }
        Ok(())
    }

    fn removed_globals(&self) -> Vec<Id> {
        self.subjects(0, |event| match event {
            Event::Removed(id) if !self.is_local(id) => Some(id),
            _ => None,
        })
    }

    /// Whether the removed `id` was defined inside a function.
    fn is_local(&self, id: Id) -> bool {
        (self.last_definition(id))
            .is_some_and(|it| !self.was_global(it) && self.opcode(it) != Opcode::Function)
    }

    fn describe(&self, user: Inst) -> String {
        match (self.function_of(user), self.get(user).result_id()) {
            (Some(function), _) => format!("the function {function}"),
            (None, Some(id)) => id.to_string(),
            (None, None) => format!("an {}", self.opcode(user)),
        }
    }

    fn require_reach(&mut self, moved: Id) -> Result<()> {
        if self.defining(moved).is_some() {
            for found in self.partition_uses(moved, moved, None).1 {
                if !self.facts(found.user).is_debug_info() {
                    return Err(self.out_of_reach(moved, found));
                }
                if !self.is_global(found.user) && self.contains(found.user) {
                    self.drop_instruction(found.user);
                }
            }
        }
        Ok(())
    }

    /// The first use of `id` that can run, or that is outside all blocks. If a function has only
    /// unreachable uses, its repair will drop them.
    fn reachable_use(&mut self, id: Id, graphs: &mut Map<Id, Outline>) -> Option<Use> {
        self.uses(id).next()?;
        for found in self.uses(id).collect::<Vec<Use>>() {
            let (Some(function), Some(label)) =
                (self.function_of(found.user), self.block_of_use(found))
            else {
                continue;
            };
            if self.facts(found.user).is_debug_info() {
                continue;
            }
            if graphs
                .entry(function)
                .or_insert_with(|| Outline::new(self, function))
                .is_reachable(label)
            {
                return Some(found);
            }
            self.record(Event::NeedsRepair(function));
            // Without its selector's type, the repair could not even read a switch.
            if let (Opcode::Switch, Some(ty)) = (self.opcode(found.user), self.last_type_of(id)) {
                let undef = self.module.undef(ty);
                self.module.set_id(found.user, found.index, undef);
            }
        }
        None
    }

    /// Removes the non-semantic instructions that use the removed `id`. Global debug information gets
    /// `DebugInfoNone` in its place instead, unless `id` is its set. A use that debug information needs,
    /// such as that of a size or a line number, stays and is reported later.
    pub(super) fn release(&mut self, id: Id) {
        if !self.uses(id).any(|it| self.opcode(it.user).is_extended()) {
            return;
        }
        for found @ Use { user, index } in self.uses(id).collect::<Vec<Use>>() {
            let instruction = self.get(user);
            let is_debug_info = self.debug_op(instruction).is_some();
            let (Some(ty), Some((set, _))) = (instruction.result_type(), instruction.extended())
            else {
                continue;
            };
            if !self.contains(user)
                || id == ty
                || !(self.is_non_semantic(instruction) || is_debug_info && id != set)
            {
                continue;
            }
            let set_stays = is_debug_info && id != set;
            if set_stays && !self.only_describes(id, found) {
                continue;
            }
            if set_stays && self.is_global(user) {
                let none = self.module.declare(
                    Opcode::ExtInst,
                    Some(ty),
                    &[set.0, DebugOp::DebugInfoNone.0],
                );
                self.module.set_id(user, index, none);
                self.module.hoist(&[none], user);
            } else {
                self.drop_instruction(user);
            }
        }
    }
}
