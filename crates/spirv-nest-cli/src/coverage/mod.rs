//! The output formats of `coverage`, and the counts of blocks, branches and source lines that they share.

pub(crate) mod json;
pub(crate) mod lcov;
mod lines;
mod places;
pub(crate) mod text;

use std::collections::BTreeMap;

use spirv_nest::{Block, Id, Instruction, Module, Opcode};
use spirv_nest_passes::{Coverage, Runs};

pub(crate) use self::lines::LineRuns;
pub(crate) use self::places::{Extent, Place, line_of_block};

/// A module together with how often each part of it ran.
pub(crate) struct Profile<'p> {
    module: &'p Module<'p>,
    counts: &'p Coverage,
    /// For each block that has several targets: the label of each target, and how often the block
    /// branched to it.
    branches: BTreeMap<Id, Vec<(Id, u64)>>,
    /// The points inside blocks where the count changes, as it does after a call that can discard. Each
    /// is the offset of an instruction, with the runs from there on.
    changes: BTreeMap<usize, Runs>,
    /// The runs of each source line that has code, by file name and line number.
    pub(crate) lines: BTreeMap<(&'p str, u32), LineRuns<'p>>,
    /// The highest count of any block.
    pub(crate) highest_count: u64,
    /// Whether the shader was instrumented with `--lanes`.
    pub(crate) has_lanes: bool,
}

impl<'p> Profile<'p> {
    pub(crate) fn new(module: &'p Module<'p>, counts: &'p Coverage) -> Self {
        let mut profile = Self {
            module,
            counts,
            branches: BTreeMap::new(),
            lines: lines::count(module, counts),
            changes: BTreeMap::new(),
            highest_count: 0,
            has_lanes: false,
        };
        for (block, target, count) in counts.branches() {
            profile
                .branches
                .entry(block)
                .or_default()
                .push((target, count));
        }
        for (block, runs) in profile.blocks().collect::<Vec<_>>() {
            profile.highest_count = profile.highest_count.max(runs.count);
            profile.has_lanes |= runs.lanes.is_some();
            let mut before = runs;
            for (instruction, runs) in counts.instructions(block) {
                if std::mem::replace(&mut before, runs) != runs {
                    profile.changes.insert(instruction.offset(), runs);
                }
            }
        }
        profile
    }

    /// How much ran, as in `23 of 24 blocks, 11 of 12 branches and 26 of 28 lines ran`.
    pub(crate) fn summary(&self) -> String {
        let share = |noun: &str, counts: Vec<u64>| {
            let ran = counts.iter().filter(|&&it| it > 0).count();
            format!("{ran} of {} {noun}", counts.len())
        };
        let blocks = share("blocks", self.blocks().map(|it| it.1.count).collect());
        let branches = self.branches.values().flatten().map(|it| it.1);
        let branches = share("branches", branches.collect());
        if self.lines.is_empty() {
            return format!("{blocks} and {branches} ran");
        }
        let lines = self.lines.values().map(|it| it.runs.count);
        let lines = share("lines", lines.collect());
        format!("{blocks}, {branches} and {lines} ran")
    }

    /// How often a block was entered. `None` if it is unreachable, and so has no counter.
    pub(crate) fn runs(&self, block: Block<'_>) -> Option<Runs> {
        self.counts.block(block.label())
    }

    /// How often the label or the instruction at `offset` in `block` ran.
    pub(crate) fn runs_at(&self, block: Block<'_>, offset: usize) -> Option<Runs> {
        let last_change = self.changes.range(block.offset()..=offset).next_back();
        last_change.map(|it| *it.1).or(self.runs(block))
    }

    /// The label of each target of a block, and how often the block branched to it. Empty unless the
    /// block has several targets.
    pub(crate) fn branches_of(&self, block: Block<'_>) -> &[(Id, u64)] {
        self.branches.get(&block.label()).map_or(&[], Vec::as_slice)
    }

    /// The reachable blocks, in the order of the module.
    fn blocks(&self) -> impl Iterator<Item = (Block<'p>, Runs)> {
        let all = self.module.functions().flat_map(|it| it.blocks());
        all.filter_map(|block| Some((block, self.runs(block)?)))
    }
}

/// Whether an instruction does anything when it runs. Debug information does not. Nor does a variable's
/// declaration, which SPIR-V puts in the function's first block wherever it is in the source.
fn is_code(module: &Module<'_>, instruction: Instruction<'_>) -> bool {
    !module.facts(instruction).is_debug_info() && instruction.opcode() != Opcode::Variable
}

/// A share from 0 to 1 as a whole percentage. It is rounded to 0 or 100 only if it is exactly that.
pub(crate) fn percent(share: f64) -> u8 {
    let rounded = (100.0 * share).round() as u8;
    rounded.clamp(u8::from(share > 0.0), if share < 1.0 { 99 } else { 100 })
}
