//! The places that a reader of a profile looks for: the hottest loops, the blocks where most lanes sat
//! idle, and the code that never ran. The text output and the heat map list the same ones.

use std::cmp::Reverse;

use spirv_nest::{Block, SourceLine};
use spirv_nest_passes::Runs;

use super::lines::line_of;
use super::{Profile, is_code};

/// How many places a ranking lists.
const RANKED: usize = 10;

/// A block, or an instruction in it.
#[derive(Clone, Copy)]
pub(crate) struct Place<'p> {
    pub(crate) block: Block<'p>,
    /// The word offset of the block's label, or of the instruction.
    pub(crate) offset: usize,
    pub(crate) line: Option<SourceLine<'p>>,
    pub(crate) runs: Runs,
}

impl<'p> Place<'p> {
    fn at_start_of(block: Block<'p>, runs: Runs) -> Self {
        Self {
            block,
            offset: block.offset(),
            line: line_of_block(block),
            runs,
        }
    }
}

/// The first source line of a block. A loop header often has none, and then gets that of its first
/// successor, which holds the loop's test.
pub(crate) fn line_of_block(block: Block<'_>) -> Option<SourceLine<'_>> {
    let test = block.edges().next().filter(|_| is_loop_header(block));
    (block.source_line()).or_else(|| test?.target()?.source_line())
}

fn is_loop_header(block: Block<'_>) -> bool {
    (block.merge_info()).is_some_and(|it| it.continue_target().is_some())
}

/// What kind of code starts at a place that never ran.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    /// A function that was never called.
    Function,
    /// A block that was never entered, and the blocks that only it leads to.
    Blocks,
    /// The rest of a block, after an instruction at which every invocation ended.
    RestOfBlock,
}

impl<'p> Profile<'p> {
    /// The loop headers that ran most often, the hottest first.
    pub(crate) fn hottest_loops(&self) -> Vec<Place<'p>> {
        let mut loops: Vec<_> = (self.blocks())
            .filter(|&(block, runs)| is_loop_header(block) && runs.count > 0)
            .map(|(block, runs)| Place::at_start_of(block, runs))
            .collect();
        loops.sort_by_key(|it| Reverse(it.runs.count));
        loops.truncate(RANKED);
        loops
    }

    /// The blocks that lose most to idle lanes, the worst first, each with its share of the whole loss.
    ///
    /// The loss is one for each lane that sat idle during an instruction. A ranking by the share of
    /// idle lanes would instead be led by short blocks that one invocation ran once.
    pub(crate) fn idlest_blocks(&self) -> Vec<(Place<'p>, f64)> {
        let idle_lanes = |runs: Runs| runs.lanes.unwrap_or(0).saturating_sub(runs.count);
        let loss_of = |block| -> u128 {
            (self.counts.instructions(block))
                .filter(|it| is_code(self.module, it.0))
                .map(|it| u128::from(idle_lanes(it.1)))
                .sum()
        };
        let mut losses: Vec<_> = (self.blocks())
            .map(|(block, runs)| (Place::at_start_of(block, runs), loss_of(block)))
            .filter(|it| it.1 > 0)
            .collect();
        let total: u128 = losses.iter().map(|it| it.1).sum();
        losses.sort_by_key(|it| Reverse(it.1));
        (losses.into_iter().take(RANKED))
            .map(|(place, loss)| (place, loss as f64 / total as f64))
            .collect()
    }

    /// Where each piece of code that never ran begins, in the order of the module.
    pub(crate) fn never_ran(&self) -> Vec<(Place<'p>, Extent)> {
        let has_run = |block: Block<'_>| self.runs(block).is_some_and(|it| it.count > 0);
        let starts = self.blocks().filter_map(|(block, runs)| {
            if runs.count > 0 {
                Some((self.unexecuted_rest(block)?, Extent::RestOfBlock))
            } else if block.function().blocks().next() == Some(block) {
                Some((Place::at_start_of(block, runs), Extent::Function))
            } else {
                let is_start = block.predecessors().any(has_run);
                is_start.then(|| (Place::at_start_of(block, runs), Extent::Blocks))
            }
        });
        starts.collect()
    }

    /// If every invocation ended inside a block that ran, the first code that none of them reached.
    ///
    /// The first source line that never ran at all is preferred, since the line of the instruction that
    /// ends invocations may have more code. A terminator alone is not worth reporting.
    fn unexecuted_rest(&self, block: Block<'p>) -> Option<Place<'p>> {
        let rest = || {
            (self.counts.instructions(block))
                .filter(|&(it, runs)| runs.count == 0 && is_code(self.module, it))
        };
        let on_unexecuted_line = rest().find(|&(it, _)| {
            line_of(self.module, it)
                .and_then(|it| self.lines.get(&(it.file(), it.line())))
                .is_some_and(|it| it.runs.count == 0)
        });
        let end = block.terminator()?.offset();
        let (instruction, runs) =
            on_unexecuted_line.or_else(|| rest().find(|it| it.0.offset() < end))?;
        Some(Place {
            block,
            offset: instruction.offset(),
            line: line_of(self.module, instruction),
            runs,
        })
    }
}
