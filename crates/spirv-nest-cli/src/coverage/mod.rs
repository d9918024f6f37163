//! The formats of `coverage`, and the counts of blocks, branches and source lines that they share.

pub(crate) mod json;
pub(crate) mod lcov;
pub(crate) mod text;

use std::collections::BTreeMap;

use spirv_nest::{Block, Id, Module, SourceLine};
use spirv_nest_passes::{Coverage, Runs};

pub(crate) struct Profile<'p> {
    module: &'p Module<'p>,
    counts: &'p Coverage,
    /// For each block that has several targets, how often it went to each.
    branches: BTreeMap<Id, Vec<(Id, u64)>>,
    /// By file and line: the runs of the hottest block that has code of it.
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
            lines: BTreeMap::new(),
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
            for line in lines_of(block) {
                let hottest = profile
                    .lines
                    .entry((line.file(), line.line()))
                    .or_insert(runs);
                *hottest = std::cmp::max_by_key(*hottest, runs, |it| it.count);
            }
        }
        profile
    }

    /// `None` for a block that cannot run.
    pub(crate) fn runs(&self, block: Block<'_>) -> Option<Runs> {
        self.counts.block(block.label())
    }

    /// Those that can run.
    fn blocks(&self) -> impl Iterator<Item = (Block<'p>, Runs)> {
        let all = self.module.functions().flat_map(|it| it.blocks());
        all.filter_map(|block| Some((block, self.runs(block)?)))
    }

    fn branches_of(&self, block: Block<'_>) -> &[(Id, u64)] {
        self.branches.get(&block.label()).map_or(&[], Vec::as_slice)
    }
}

/// The lines of a block's code. A plain jump has none: it often keeps the line of code that ran before it.
fn lines_of(block: Block<'_>) -> impl Iterator<Item = SourceLine<'_>> {
    let module = block.function().module();
    let exit = block.terminator().filter(|_| block.edges().len() != 1);
    let code = block
        .instructions()
        .chain(exit)
        .filter(|&it| !module.facts(it).is_debug_info());
    code.filter_map(|it| module.source_line(it.offset()))
        .filter(|it| it.line() > 0)
}
