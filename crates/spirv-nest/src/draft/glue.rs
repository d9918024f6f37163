//! Glue: the blocks that rewrites add, and the redirection of edges through them.

use smallvec::smallvec;

use super::{Draft, DraftBlock, DraftEdge, Exit};
use crate::binary::{Id, Opcode, push_instruction};
use crate::collections::Set;
use crate::module::BlockId;

/// One of a block's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EdgeRef {
    pub(crate) source: BlockId,
    pub(crate) index: usize,
}

impl Draft<'_> {
    /// Adds a block that ends in `OpUnreachable`.
    pub(crate) fn add_block(&mut self) -> BlockId {
        self.body
            .blocks
            .push(DraftBlock::new(self.globals.fresh_id()));
        BlockId(self.body.blocks.len() as u32 - 1)
    }

    /// Adds a block that only jumps to `target`.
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

    /// Puts a new block in the middle of `edge`, and returns it. The edge's assignments move to the
    /// new block's outgoing edge.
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
        match &self[block].edges[..] {
            [] | [_] => {}
            [one, other] if one.target != other.target => {}
            _ => {
                let mut seen = Set::default();
                for edge in self.edges(block) {
                    if !seen.insert(self.target(edge)) {
                        self.split_edge(edge);
                    }
                }
            }
        }
    }

    /// Moves the terminator of `block` to a new block, and makes `block` jump there. A selection's
    /// merge instruction moves with the terminator; a loop's stays in `block`.
    pub(crate) fn split_off_exit(&mut self, block: BlockId) -> BlockId {
        let tail = self.add_block();
        let mut markers = self.markers_at_start(block);
        markers.note(&self.globals, &self[block].body);
        let old = &mut self[block];
        let merge = old.merge.take_if(|merge| merge.continue_target.is_none());
        let control = std::mem::take(&mut old.selection_control);
        let exit = std::mem::replace(&mut old.exit, Exit::Jump);
        let edges = std::mem::replace(&mut old.edges, smallvec![DraftEdge::to(tail)]);
        self[tail].set_exit(exit, edges);
        self[tail].merge = merge;
        self[tail].selection_control = control;
        self[tail].body = markers.repeat(&mut self.globals);
        tail
    }

    /// Turns the jump that ends `block` into a switch with only a default, so that any selection
    /// inside it can break to `merge`.
    pub(crate) fn make_breakable(&mut self, block: BlockId, merge: BlockId) {
        let selector = self.globals.u32_constant(0);
        self[block].exit = Exit::Switch {
            selector,
            is_wide: false,
            cases: Vec::new(),
        };
        self[block].set_merge_block(merge);
    }

    /// A conditional branch that always takes its first edge.
    pub(crate) fn branch_on_true(&mut self) -> Exit {
        let ty = self.globals.bool_type();
        Exit::on(self.globals.declare(Opcode::ConstantTrue, Some(ty), &[]))
    }

    /// Appends an `OpIEqual` of `left` and `right` to `block`, and returns its result.
    pub(crate) fn equal(&mut self, block: BlockId, left: Id, right: Id) -> Id {
        let ty = self.globals.bool_type();
        self.compute(block, Opcode::IEqual, ty, &[left, right])
    }

    /// Appends an instruction whose operands are all ids to `block`, and returns its result.
    pub(crate) fn compute(
        &mut self,
        block: BlockId,
        opcode: Opcode,
        ty: Id,
        operands: &[Id],
    ) -> Id {
        let result = self.globals.fresh_id();
        let ids = [ty, result].into_iter().chain(operands.iter().copied());
        push_instruction(&mut self[block].body, opcode, ids.map(|id| id.0));
        result
    }
}
