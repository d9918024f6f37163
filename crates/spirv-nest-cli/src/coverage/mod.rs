//! The formats of `coverage`, and the counts of blocks, branches and source lines that they share.

pub(crate) mod json;
pub(crate) mod lcov;
mod lines;
pub(crate) mod text;

use std::collections::BTreeMap;

use spirv_nest::{Block, Id, Instruction, Module};
use spirv_nest_passes::{Coverage, Runs};

pub(crate) struct Profile<'p> {
    module: &'p Module<'p>,
    counts: &'p Coverage,
    /// For each block that has several targets, how often it went to each.
    branches: BTreeMap<Id, Vec<(Id, u64)>>,
    /// By offset, the runs of each instruction that differ from those of the one before it in its block.
    changes: BTreeMap<usize, Runs>,
    /// By file and line: the runs of its hottest instruction.
    pub(crate) lines: BTreeMap<(&'p str, u32), Runs>,
    /// The count of the hottest block.
    pub(crate) most: u64,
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
            most: 0,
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
            profile.most = profile.most.max(runs.count);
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

    /// `None` for a block that cannot run.
    pub(crate) fn runs(&self, block: Block<'_>) -> Option<Runs> {
        self.counts.block(block.label())
    }

    /// The blocks that can run.
    fn blocks(&self) -> impl Iterator<Item = (Block<'p>, Runs)> {
        let all = self.module.functions().flat_map(|it| it.blocks());
        all.filter_map(|block| Some((block, self.runs(block)?)))
    }

    /// The instructions of a block that follow one at which every invocation ended.
    fn cut_off<'b>(&self, block: Block<'b>) -> impl Iterator<Item = Instruction<'b>> {
        let has_run = self.runs(block).is_some_and(|it| it.count > 0);
        let all = self.counts.instructions(block);
        all.filter(move |it| has_run && it.1.count == 0)
            .map(|it| it.0)
    }

    /// How often an instruction of a block, or its label, ran.
    pub(crate) fn runs_at(&self, block: Block<'_>, offset: usize) -> Option<Runs> {
        let last_change = self.changes.range(block.offset()..=offset).next_back();
        last_change.map(|it| *it.1).or(self.runs(block))
    }

    fn branches_of(&self, block: Block<'_>) -> &[(Id, u64)] {
        self.branches.get(&block.label()).map_or(&[], Vec::as_slice)
    }
}
