//! From a repaired draft to words.

use super::block::push_instruction;
use super::ssa::{Phi, Repair};
use super::{Additions, Draft, DraftBlock, Exit, Nest};
use crate::binary::{Opcode, first_word};
use crate::module::BlockId;

impl Draft<'_> {
    /// Replaces the function's blocks in the patch. Its first and last instructions stay.
    pub(super) fn emit(&mut self, nest: &Nest, repair: &Repair) -> Additions {
        let first = self.function.block(BlockId::ENTRY).offset();
        let last = self
            .function
            .blocks()
            .next_back()
            .and_then(|block| block.terminator());
        let range = first..last.map_or(first, |terminator| terminator.end());

        let mut words = Vec::with_capacity(range.len() + range.len() / 4);
        for block in nest.order() {
            self.emit_block(&mut words, &self[block], &repair.phis[block]);
        }
        self.patch.replace(range, words);

        let bound = self.function.module().header().bound;
        for block in self.block_ids().filter(|&block| !nest.contains(block)) {
            if self[block].label.0 < bound {
                self.patch.forget(self.blocks[block].label);
            }
        }
        Additions {
            blocks: nest
                .order()
                .filter(|&block| self[block].label.0 >= bound)
                .count(),
            selectors: self.selectors,
            phis: repair
                .phis
                .iter()
                .flatten()
                .filter(|phi| phi.id.0 >= bound)
                .count(),
            variables: repair.variables,
        }
    }

    fn emit_block(&self, words: &mut Vec<u32>, block: &DraftBlock<'_>, phis: &[Phi]) {
        words.extend_from_slice(block.lead);
        push_instruction(words, Opcode::Label, &[block.label.0]);

        // The phis of parameters come first, in order, though a variable may have replaced some.
        let mut phis = phis.iter().peekable();
        for param in &block.params {
            words.extend_from_slice(param.lead);
            phis.next_if(|phi| phi.id == param.id)
                .into_iter()
                .for_each(|phi| self.emit_phi(words, phi));
        }
        phis.for_each(|phi| self.emit_phi(words, phi));
        words.extend_from_slice(&block.body);

        let labels = block.declared_targets().map(|target| self[target].label.0);
        if block.heads_loop() {
            push_with(
                words,
                Opcode::LoopMerge,
                labels.chain(block.loop_control.iter().copied()),
            );
        } else if block.heads_selection() {
            push_with(
                words,
                Opcode::SelectionMerge,
                labels.chain([block.selection_control]),
            );
        }
        self.emit_exit(words, block);
    }

    fn emit_phi(&self, words: &mut Vec<u32>, phi: &Phi) {
        let pairs = phi
            .pairs
            .iter()
            .flat_map(|&(value, parent)| [value.0, self[parent].label.0]);
        push_with(
            words,
            Opcode::Phi,
            [phi.ty.0, phi.id.0].into_iter().chain(pairs),
        );
    }

    fn emit_exit(&self, words: &mut Vec<u32>, block: &DraftBlock<'_>) {
        let label = |edge: usize| self[block.edges[edge].target].label.0;
        match &block.exit {
            Exit::Jump => push_instruction(words, Opcode::Branch, &[label(0)]),
            Exit::Branch { condition, weights } => {
                let operands = [condition.0, label(0), label(block.edges.len() - 1)];
                push_with(
                    words,
                    Opcode::BranchConditional,
                    operands.into_iter().chain(weights.iter().copied()),
                );
            }
            Exit::Switch {
                selector,
                is_wide,
                cases,
            } => {
                let cases = cases.iter().flat_map(|&(literal, edge)| {
                    [
                        Some(literal as u32),
                        is_wide.then_some((literal >> 32) as u32),
                        Some(label(edge)),
                    ]
                });
                push_with(
                    words,
                    Opcode::Switch,
                    [selector.0, label(0)].into_iter().chain(cases.flatten()),
                );
            }
            Exit::End(terminator) => words.extend_from_slice(terminator),
        }
    }
}

fn push_with(words: &mut Vec<u32>, opcode: Opcode, operands: impl Iterator<Item = u32>) {
    let start = words.len();
    words.push(0);
    words.extend(operands);
    words[start] = first_word(opcode, words.len() - start);
}
