//! Encodes a draft as words, after its SSA form has been repaired.

use super::ssa::{Phi, Repair};
use super::{Additions, Draft, DraftBlock, Exit, Finished, Nest};
use crate::binary::{Opcode, push_instruction};

impl Draft<'_> {
    pub(super) fn emit(&self, nest: &Nest, repair: &Repair) -> Finished {
        let old_length = self.function.end() - self.function.offset();
        let mut words = Vec::with_capacity(old_length + old_length / 4);
        words.extend_from_slice(&self.body.prologue);
        for block in nest.order() {
            self.emit_block(&mut words, &self[block], &repair.phis[block]);
        }
        words.extend_from_slice(&self.body.epilogue);
        Finished {
            words,
            additions: self.additions(nest, repair),
        }
    }

    fn additions(&self, nest: &Nest, repair: &Repair) -> Additions {
        let bound = self.function.module().id_bound();
        Additions {
            blocks: nest
                .order()
                .filter(|&block| self[block].label.0 >= bound)
                .count(),
            selectors: self.body.selectors,
            phis: repair
                .phis
                .iter()
                .flatten()
                .filter(|phi| phi.id.0 >= bound)
                .count(),
            variables: repair.variables,
        }
    }

    fn emit_block(&self, words: &mut Vec<u32>, block: &DraftBlock, phis: &[Phi]) {
        words.extend_from_slice(&block.lead);
        push_instruction(words, Opcode::Label, [block.label.0]);

        // The phis of parameters come first, in order. A parameter that was spilled to a variable
        // has no phi.
        let mut phis = phis.iter().peekable();
        for param in &block.params {
            words.extend_from_slice(&param.lead);
            if let Some(phi) = phis.next_if(|phi| phi.id == param.id) {
                self.emit_phi(words, phi);
            }
        }
        for phi in phis {
            self.emit_phi(words, phi);
        }
        words.extend_from_slice(&block.body);

        let labels = block.declared_targets().map(|target| self[target].label.0);
        if block.heads_loop() {
            push_instruction(
                words,
                Opcode::LoopMerge,
                labels.chain(block.loop_control.iter().copied()),
            );
        } else if block.heads_selection() {
            push_instruction(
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
        push_instruction(
            words,
            Opcode::Phi,
            [phi.ty.0, phi.id.0].into_iter().chain(pairs),
        );
    }

    fn emit_exit(&self, words: &mut Vec<u32>, block: &DraftBlock) {
        let label = |edge: usize| self[block.edges[edge].target].label.0;
        match &block.exit {
            Exit::Jump => push_instruction(words, Opcode::Branch, [label(0)]),
            Exit::Branch { condition, weights } => {
                let operands = [condition.0, label(0), label(block.edges.len() - 1)];
                push_instruction(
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
                push_instruction(
                    words,
                    Opcode::Switch,
                    [selector.0, label(0)].into_iter().chain(cases.flatten()),
                );
            }
            Exit::End(terminator) => words.extend_from_slice(terminator),
        }
    }
}
