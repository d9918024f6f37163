//! The uses of values in a draft's blocks.

use super::{Cause, Draft, Exit, RewriteError};
use crate::binary::{Id, Instructions, UnknownOperands};
use crate::collections::Map;
use crate::module::BlockId;

impl Draft<'_> {
    /// Visits each id that `block` uses. Returns whether the operands of all its instructions are
    /// known.
    pub(crate) fn visit_uses(&self, block: BlockId, mut visit: impl FnMut(Id)) -> bool {
        let mut is_known = self.visit_exit_uses(block, &mut visit);
        for instruction in self[block].instructions() {
            is_known &= self
                .globals
                .visit_ids(instruction, |id, _| visit(id))
                .is_ok();
        }
        is_known
    }

    /// Visits only the ids that are used by the terminator of `block` and by the assignments on its
    /// edges.
    pub(crate) fn visit_exit_uses(&self, block: BlockId, mut visit: impl FnMut(Id)) -> bool {
        let block = &self[block];
        for &(_, value) in block.edges.iter().flat_map(|edge| &edge.assignments) {
            visit(value);
        }
        match &block.exit {
            Exit::Jump => {}
            Exit::Branch {
                condition: value, ..
            }
            | Exit::Switch {
                selector: value, ..
            } => visit(*value),
            Exit::End(words) => {
                return Instructions::new(words, 0)
                    .all(|end| self.globals.visit_ids(end, |id, _| visit(id)).is_ok());
            }
        }
        true
    }

    /// Replaces each id that `block` uses.
    pub(crate) fn rename_uses(
        &mut self,
        block: BlockId,
        mut rename: impl FnMut(Id) -> Id,
    ) -> Result<(), UnknownOperands> {
        let block = &mut self.body.blocks[block];
        self.globals.rename(&mut block.body, &mut rename)?;
        match &mut block.exit {
            Exit::End(words) => self.globals.rename(words, &mut rename)?,
            Exit::Branch {
                condition: value, ..
            }
            | Exit::Switch {
                selector: value, ..
            } => {
                *value = rename(*value);
            }
            Exit::Jump => {}
        }
        for (_, value) in block
            .edges
            .iter_mut()
            .flat_map(|edge| &mut edge.assignments)
        {
            *value = rename(*value);
        }
        Ok(())
    }

    /// For each `((block, old), new)` of `renames`, replaces the uses of `old` in `block` by `new`.
    pub(super) fn rename(&mut self, renames: &Map<(BlockId, Id), Id>) -> Result<(), RewriteError> {
        let mut users: Vec<BlockId> = renames.keys().map(|&(user, _)| user).collect();
        users.sort_unstable();
        users.dedup();
        for user in users {
            let rename = |value: Id| renames.get(&(user, value)).copied().unwrap_or(value);
            self.rename_uses(user, rename)
                .map_err(|_| self.unknown_operands())?;
        }
        Ok(())
    }

    /// The error for a draft whose uses cannot all be found. It names an instruction of the input.
    pub(crate) fn unknown_operands(&self) -> RewriteError {
        let (function, module) = (self.function, self.function.module());
        let blocks = function.blocks().skip(1).chain(function.blocks().take(1));
        let mut instructions = blocks.flat_map(|block| block.instructions());
        match instructions.find_map(|it| module.visit_ids(it, |_, _| {}).err()) {
            Some(unknown) => {
                let cause = Cause::UnknownOperands(unknown);
                RewriteError::new(Some(function.id()), unknown.offset(), cause)
            }
            None => self.error(Cause::Invalid(
                "the operands of an instruction cannot be decoded".to_owned(),
            )),
        }
    }
}
