//! The order in which the blocks of a function are executed.
//!
//! Each pass over a loop includes its **tail**: the blocks of its construct that do not lead back to its header,
//! such as those that end in a `break`. If they ran after the loop, each would join the path conditions of all
//! passes, which takes quadratic time in a loop with many exits.

use crate::analysis::Cfg;
use crate::graph::{LoopForest, PerBlock};
use crate::module::{BlockId, Function};

#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) block: BlockId,
    /// For the header of a loop, the position after the loop's last block.
    pub(super) loop_end: Option<u32>,
    /// If the block is in the tail of a loop, the position of that loop's header.
    pub(super) tail_of: Option<u32>,
}

/// The reachable blocks, each after the sources of its forward edges, and each loop in one piece.
pub(super) struct Schedule {
    pub(super) turns: Vec<Turn>,
    pub(super) positions: PerBlock<u32>,
}

impl Schedule {
    pub(super) fn new(function: Function<'_>) -> Self {
        let turn = |block| Turn {
            block,
            loop_end: None,
            tail_of: None,
        };
        // Without an edge that goes back, the order of the input will do. No path reaches an unreachable block.
        if (function.blocks()).all(|block| block.successors().all(|it| it > block.id())) {
            return Self {
                turns: function.blocks().map(|it| turn(it.id())).collect(),
                positions: (0..function.block_count() as u32).collect(),
            };
        }
        let cfg = Cfg::new(function);
        let (loops, order) = (cfg.loops(), topological_order(&cfg));
        let owners = owners(function, &cfg, &loops, &order);
        // One for each block, and for a header the size of its loop.
        let mut sizes = cfg.table(1);
        for &block in order.iter().rev() {
            if let Some(header) = owners[block] {
                sizes[header] += sizes[block];
            }
        }
        let mut schedule = Self {
            turns: vec![turn(BlockId::ENTRY); order.len()],
            positions: cfg.table(0),
        };
        // The first free position outside all loops, and that within each loop.
        let (mut outside, mut within) = (0, cfg.table(0));
        for block in order {
            let free = owners[block].map_or(&mut outside, |it| &mut within[it]);
            let position = std::mem::replace(free, *free + sizes[block]);
            within[block] = position + 1;
            schedule.positions[block] = position;
            let tail_of = owners[block].filter(|&it| Some(it) != loops.parent(block));
            schedule.turns[position as usize] = Turn {
                block,
                loop_end: loops.is_header(block).then_some(position + sizes[block]),
                tail_of: tail_of.map(|it| schedule.positions[it]),
            };
        }
        schedule
    }
}

/// For each block, the header of the innermost loop that holds it, not counting one that the block itself heads.
///
/// A loop holds its natural loop, and each other block to which all forward edges come from blocks that it holds,
/// except its merge block. A loop without a merge instruction has no tail.
fn owners(
    function: Function<'_>,
    cfg: &Cfg,
    loops: &LoopForest,
    order: &[BlockId],
) -> PerBlock<Option<BlockId>> {
    let mut owners: PerBlock<Option<BlockId>> = cfg.table(None);
    let merge_of = |header| Some(function.block(header).merge_info()?.merge_block());
    for &block in order {
        let mut origins = (cfg.predecessors(block).iter())
            .filter(|&&source| cfg.is_reachable(source) && !cfg.dominates(block, source))
            .map(|&source| {
                let header = Some(source).filter(|&it| loops.is_header(it));
                let header = header.or(owners[source])?;
                match merge_of(header)? == block {
                    true => owners[header].filter(|&it| merge_of(it).is_some()),
                    false => Some(header),
                }
            });
        let first = origins.next().flatten();
        let common = first.filter(|_| origins.all(|it| it == first));
        owners[block] = common.or(loops.parent(block));
    }
    owners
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
