//! A function together with a graph of its blocks.

use std::cell::OnceCell;
use std::ops::Deref;

use crate::analysis::Cfg;
use crate::binary::Opcode;
use crate::graph::Graph;
use crate::module::{Block, BlockId, Function};

pub(super) const ENTRY: BlockId = BlockId::ENTRY;

pub(super) struct Flow<'m> {
    pub(super) function: Function<'m>,
    /// The graph, built on first use. A function that passes the quick check and has no phis seldom
    /// needs it.
    cfg: OnceCell<Cfg>,
}

impl Deref for Flow<'_> {
    type Target = Cfg;

    #[inline]
    fn deref(&self) -> &Cfg {
        self.cfg.get_or_init(|| Cfg::new(self.function))
    }
}

/// The operands of a merge instruction.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub(super) merge: BlockId,
    pub(super) continue_target: Option<BlockId>,
}

impl Declared {
    #[inline]
    fn by(block: Block<'_>) -> Option<Self> {
        block.merge_info().map(|info| Self {
            merge: info.merge_block(),
            continue_target: info.continue_target(),
        })
    }

    #[inline]
    pub(super) fn blocks(self) -> impl Iterator<Item = BlockId> {
        std::iter::once(self.merge).chain(self.continue_target)
    }
}

impl<'m> Flow<'m> {
    /// The control-flow graph whose edges are the function's branches.
    pub(super) fn real(function: Function<'m>) -> Self {
        Self {
            function,
            cfg: OnceCell::new(),
        }
    }

    /// The structural graph: this one, plus an edge from each header to its merge block and its
    /// continue target. The added edges come first, as in `spirv-val`, whose verdict can depend on
    /// the order of its walk.
    pub(super) fn structural(&self) -> Self {
        let graph = Graph::build(self.block_count(), |block, targets| {
            if let Some(declared) = self.declared(block) {
                targets.push(declared.merge);
                targets.extend(declared.continue_target);
            }
            for &target in self.successors(block) {
                targets.push(target);
            }
        });
        Self {
            function: self.function,
            cfg: Cfg::of_graph(graph).into(),
        }
    }

    #[inline]
    pub(super) fn block(&self, block: BlockId) -> Block<'m> {
        self.function.block(block)
    }

    #[inline]
    pub(super) fn declared(&self, block: BlockId) -> Option<Declared> {
        Declared::by(self.block(block))
    }

    /// Every header, reached or not, in the order of the input.
    pub(super) fn headers(&self) -> impl Iterator<Item = (BlockId, Declared)> {
        self.blocks()
            .filter_map(|block| Some((block, self.declared(block)?)))
    }

    #[inline]
    pub(super) fn heads_loop(&self, block: BlockId) -> bool {
        self.declared(block)
            .is_some_and(|it| it.continue_target.is_some())
    }

    #[inline]
    pub(super) fn is_switch(&self, block: BlockId) -> bool {
        self.block(block).ends_with(Opcode::Switch)
    }
}
