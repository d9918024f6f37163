//! A function as a graph whose nodes are the numbers of its blocks.

use crate::binary::Opcode;
use crate::graph::{DepthFirst, Dominators, Graph};
use crate::module::{Block, BlockId, Function};

pub(super) const ENTRY: u32 = BlockId::ENTRY.0;

pub(super) struct Flow<'m> {
    pub(super) function: Function<'m>,
    pub(super) graph: Graph,
    pub(super) predecessors: Graph,
    /// From the entry.
    pub(super) walk: DepthFirst,
    pub(super) dominators: Dominators,
}

/// The operands of a merge instruction.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub(super) merge: u32,
    pub(super) continue_target: Option<u32>,
}

impl Declared {
    #[inline]
    fn by(block: Block<'_>) -> Option<Self> {
        block.merge_info().map(|info| Self {
            merge: info.merge_block().0,
            continue_target: info.continue_target().map(|target| target.0),
        })
    }

    #[inline]
    pub(super) fn blocks(self) -> impl Iterator<Item = u32> {
        std::iter::once(self.merge).chain(self.continue_target)
    }
}

impl<'m> Flow<'m> {
    /// The graph of the branches.
    pub(super) fn real(function: Function<'m>) -> Self {
        Self::new(function, Graph::of_branches(function))
    }

    /// This graph with an edge from each header to its merge block and continue target. They come
    /// first, as in `spirv-val`, whose verdict can depend on the order of its walk.
    pub(super) fn structural(&self) -> Self {
        let lists = self.nodes().map(|block| {
            let declared = self.declared(block).into_iter().flat_map(Declared::blocks);
            declared.chain(self.graph.successors(block).iter().copied())
        });
        Self::new(self.function, Graph::new(lists))
    }

    fn new(function: Function<'m>, graph: Graph) -> Self {
        let (predecessors, walk) = (graph.reversed(), DepthFirst::new(&graph, [ENTRY]));
        Self {
            function,
            dominators: Dominators::new(&walk, &predecessors),
            graph,
            predecessors,
            walk,
        }
    }

    #[inline]
    pub(super) fn nodes(&self) -> std::ops::Range<u32> {
        0..self.function.block_count() as u32
    }

    /// A table with an entry for each block.
    pub(super) fn table<T: Clone>(&self, value: T) -> Vec<T> {
        vec![value; self.function.block_count()]
    }

    #[inline]
    pub(super) fn block(&self, block: u32) -> Block<'m> {
        self.function.block(BlockId(block))
    }

    #[inline]
    pub(super) fn declared(&self, block: u32) -> Option<Declared> {
        Declared::by(self.block(block))
    }

    pub(super) fn distinct_predecessors(&self, block: u32) -> impl Iterator<Item = u32> {
        let sources = self.predecessors.successors(block);
        sources.chunk_by(u32::eq).map(|run| run[0])
    }

    /// Every header, reached or not, in the order of the input.
    pub(super) fn headers(&self) -> impl Iterator<Item = (u32, Declared)> {
        self.nodes()
            .filter_map(|block| Some((block, self.declared(block)?)))
    }

    #[inline]
    pub(super) fn heads_loop(&self, block: u32) -> bool {
        self.declared(block)
            .is_some_and(|it| it.continue_target.is_some())
    }

    #[inline]
    pub(super) fn is_switch(&self, block: u32) -> bool {
        self.block(block).ends_with(Opcode::Switch)
    }

    #[inline]
    pub(super) fn reaches(&self, block: u32) -> bool {
        self.walk.is_reached(block)
    }

    #[inline]
    pub(super) fn dominates(&self, dominator: u32, block: u32) -> bool {
        self.dominators.dominates(dominator, block)
    }
}
