//! The blocks that rewrites add, and the edges that they lead through them.

use super::{Draft, DraftBlock, DraftEdge, Exit};
use crate::binary::{Instructions, Opcode};
use crate::collections::Set;

use crate::module::BlockId;

/// One of a block's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EdgeRef {
    pub(crate) source: BlockId,
    pub(crate) index: usize,
}

impl<'d> Draft<'d> {
    /// A new block that ends in `OpUnreachable`.
    pub(crate) fn add_block(&mut self) -> BlockId {
        self.blocks.push(DraftBlock::new(self.patch.fresh_id()));
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// A new block that only jumps to `target`.
    pub(crate) fn add_forwarder(&mut self, target: BlockId) -> BlockId {
        let block = self.add_block();
        self[block].jump_to(target);
        block
    }

    pub(crate) fn edges(
        &self,
        source: BlockId,
    ) -> impl DoubleEndedIterator<Item = EdgeRef> + use<> {
        (0..self[source].edges.len()).map(move |index| EdgeRef { source, index })
    }

    pub(crate) fn target(&self, edge: EdgeRef) -> BlockId {
        self[edge.source].edges[edge.index].target
    }

    pub(crate) fn redirect(&mut self, edge: EdgeRef, target: BlockId) {
        self[edge.source].edges[edge.index].target = target;
    }

    /// Puts a forwarding block on an edge, and returns it. The assignments move on with the edge.
    pub(crate) fn split_edge(&mut self, edge: EdgeRef) -> BlockId {
        let block = self.add_block();
        let onward = std::mem::replace(
            &mut self[edge.source].edges[edge.index],
            DraftEdge::to(block),
        );
        self[block].set_exit(Exit::Jump, [onward]);
        block
    }

    /// Splits edges of `block` until no two have the same target.
    pub(crate) fn separate_edges(&mut self, block: BlockId) {
        if self[block].edges.len() > 1 {
            let mut seen = Set::default();
            for edge in self.edges(block) {
                if !seen.insert(self.target(edge)) {
                    self.split_edge(edge);
                }
            }
        }
    }

    /// Moves the terminator of `block` to a new block, to which it then jumps. A selection's merge
    /// instruction goes with it; a loop's stays.
    pub(crate) fn split_off_exit(&mut self, block: BlockId) -> BlockId {
        let tail = self.add_block();
        let old = &mut self[block];
        let leads = [old.lead]
            .into_iter()
            .chain(old.params.iter().map(|param| param.lead));
        let instructions = leads
            .chain([&*old.body])
            .flat_map(|words| Instructions::new(words, 0));
        let marker = instructions
            .filter(|it| it.opcode().is_line_marker())
            .last();
        let line = marker
            .filter(|it| it.opcode() == Opcode::Line)
            .map(|it| it.words().to_vec());

        let merge = old.merge.take_if(|merge| merge.continue_target.is_none());
        let control = std::mem::take(&mut old.selection_control);
        let exit = std::mem::replace(&mut old.exit, Exit::Jump);
        let edges = std::mem::replace(&mut old.edges, vec![DraftEdge::to(tail)]);
        self[tail].set_exit(exit, edges);
        self[tail].merge = merge;
        self[tail].selection_control = control;
        self[tail].body = line.unwrap_or_default().into();
        tail
    }

    /// Makes the jump that ends `block` a switch with only a default, so that `merge` can be reached
    /// by a break from any selection inside.
    pub(crate) fn make_breakable(&mut self, block: BlockId, merge: BlockId) {
        let selector = self.u32_constant(0);
        self[block].exit = Exit::Switch {
            selector,
            is_wide: false,
            cases: Vec::new(),
        };
        self[block].set_merge_block(merge);
    }

    /// A conditional branch that always takes its first edge.
    pub(crate) fn branch_on_true(&mut self) -> Exit<'d> {
        let ty = self.bool_type();
        Exit::Branch {
            condition: self.declare(Opcode::ConstantTrue, Some(ty), &[]),
            weights: &[],
        }
    }
}
