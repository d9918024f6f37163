//! From the edits of a function to its new body.

use super::error::{Mistake, Result};
use super::{FunctionEditor, bodies};
use crate::analysis::Declarations;
use crate::binary::{Id, Opcode, push_instruction};
use crate::collections::Set;
use crate::draft::Scoping;
use crate::graph::PerBlock;
use crate::module::BlockId;
use crate::rewrite::{Tangled, structure};

impl FunctionEditor<'_> {
    pub(super) fn finish(mut self, tangled: &Tangled<'_>) -> Result<Vec<u32>> {
        self.pass_default_arguments();
        self.settle_uses()?;
        self.write_signature();
        bodies::fill(&mut self.draft, &self.edits);
        let is_live = self.draft.live_blocks();
        self.return_from_revived_blocks(&is_live);
        self.refuse_skipped_values(&is_live)?;
        self.settle_lost_values(&is_live)?;

        if !self.edits.is_structured {
            structure(&mut self.draft, tangled)?;
        }
        Ok(self.draft.finish(Scoping::DominanceWithLocalHandles)?.words)
    }

    /// An edit that could leave a use without its definition must be able to find every use.
    pub(super) fn require_known_operands(&self) -> Result<()> {
        let unknown = self.edits.unknown_operands.get_or_init(|| {
            let mut blocks = self.draft.function.blocks();
            blocks.find_map(|block| block.visit_uses(|_| true, |_| {}).err())
        });
        unknown.map_or(Ok(()), |it| Err(Mistake::UnknownOperands(it).into()))
    }

    /// Compilers end the merge block of an endless loop with `OpUnreachable`, which a new break must
    /// not run into.
    fn return_from_revived_blocks(&mut self, is_live: &PerBlock<bool>) {
        for (key, &block) in &self.edits.layout.blocks {
            let is_revived = is_live[block]
                && !self
                    .edits
                    .input_flow
                    .is_reachable(self.edits.layout.order[key.rank()]);
            if is_revived && self.draft[block].is_unreachable() {
                self.draft[block].exit = self.draft.undefined_return();
                self.edits.is_structured = false;
            }
        }
    }

    /// A loop whose counter went undefined would be valid, and never what was meant.
    fn refuse_skipped_values(&self, is_live: &PerBlock<bool>) -> Result<()> {
        for (jump, continuing) in &self.edits.continues {
            let is_skipped = |value: Id| {
                (self.local(value)).is_some_and(|(key, _)| *jump < key && key < continuing.start)
            };
            let blocks = self.edits.layout.blocks.range(continuing.clone());
            for (_, &block) in blocks.filter(|it| is_live[*it.1]) {
                self.refuse_uses(block, is_skipped, "is skipped by a new continue")?;
            }
        }
        Ok(())
    }

    /// A block that could not run may use any value. If it runs now, those whose own blocks still
    /// cannot are undefined.
    fn settle_lost_values(&mut self, is_live: &PerBlock<bool>) -> Result<()> {
        let blocks = self.draft.block_ids();
        let mut used = Set::default();
        for block in blocks.clone().filter(|&block| is_live[block]) {
            self.refuse_uses(
                block,
                |it| self.edits.removed.contains(&it),
                "has been removed",
            )?;
            self.draft.visit_uses(block, |value| used.extend([value]));
        }
        let mut undefs = Vec::new();
        for block in blocks.clone().filter(|&block| !is_live[block]) {
            let block = &self.draft[block];
            let params =
                (block.params.iter()).map(|it| (self.draft.variable_type(it.variable), it.id));
            let results =
                (block.instructions()).filter_map(|it| it.result_type().zip(it.result_id()));
            for (ty, value) in params.chain(results).filter(|it| used.contains(&it.1)) {
                if !self.draft.globals.can_pass_phi(ty) {
                    for user in blocks.clone().filter(|&block| is_live[block]) {
                        self.refuse_uses(user, |it| it == value, "can never run")?;
                    }
                }
                push_instruction(&mut undefs, Opcode::Undef, [ty.0, value.0]);
            }
        }
        self.draft[BlockId::ENTRY].body.extend(undefs);
        Ok(())
    }

    fn refuse_uses(
        &self,
        block: BlockId,
        is_lost: impl Fn(Id) -> bool,
        reason: &'static str,
    ) -> Result<()> {
        let mut lost = None;
        self.draft.visit_uses(block, |value| {
            lost = lost.or(is_lost(value).then_some(value));
        });
        let label = self.draft[block].label;
        lost.map_or(Ok(()), |it| {
            Err(Mistake::StillUsed(it, label, reason).into())
        })
    }
}
