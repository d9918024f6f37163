//! The order in which the blocks of a function are executed.

use crate::analysis::Cfg;
use crate::graph::PerBlock;
use crate::module::{BlockId, Function};

#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) block: BlockId,
    /// For the header of a loop, the position after the loop's last block.
    pub(super) loop_end: Option<u32>,
}

/// The reachable blocks, each after the sources of its forward edges, and each natural loop in one piece.
pub(super) struct Schedule {
    pub(super) turns: Vec<Turn>,
    pub(super) positions: PerBlock<u32>,
}

impl Schedule {
    pub(super) fn new(function: Function<'_>) -> Self {
        let first = Turn {
            block: BlockId::ENTRY,
            loop_end: None,
        };
        if function.block_count() == 1 && function.blocks().all(|it| it.edges().len() == 0) {
            return Self {
                turns: vec![first],
                positions: PerBlock::filled(1, 0),
            };
        }
        let cfg = Cfg::new(function);
        let (loops, order) = (cfg.loops(), topological_order(&cfg));
        // One for each block, and for a header the size of its loop.
        let mut sizes = cfg.table(1);
        for &block in order.iter().rev() {
            if let Some(header) = loops.parent(block) {
                sizes[header] += sizes[block];
            }
        }
        let mut schedule = Self {
            turns: vec![first; order.len()],
            positions: cfg.table(0),
        };
        // The first free position outside all loops, and that within each loop.
        let (mut outside, mut within) = (0, cfg.table(0));
        for block in order {
            let free = loops
                .parent(block)
                .map_or(&mut outside, |it| &mut within[it]);
            let position = std::mem::replace(free, *free + sizes[block]);
            within[block] = position + 1;
            schedule.positions[block] = position;
            schedule.turns[position as usize] = Turn {
                block,
                loop_end: loops.is_header(block).then_some(position + sizes[block]),
            };
        }
        schedule
    }
}

/// The order of the input if it will do, and else a reverse postorder. The latter takes the exits of a long chain of
/// tests from last to first, and joining their path conditions in that order is quadratic.
fn topological_order(cfg: &Cfg) -> Vec<BlockId> {
    let listed = Vec::from_iter(cfg.blocks().filter(|&it| cfg.is_reachable(it)));
    let goes_forward = |&source: &BlockId| {
        (cfg.successors(source).iter()).all(|&it| it > source || cfg.dominates(it, source))
    };
    match listed.iter().all(goes_forward) {
        true => listed,
        false => cfg.reverse_postorder().collect(),
    }
}
