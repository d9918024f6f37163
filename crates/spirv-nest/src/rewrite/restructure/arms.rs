//! Finds the joins that can stay inside a construct, as arms: a case that another falls into, and
//! the early joins of a declared `if`. Any other join must become the merge block of a construct of
//! its own.

use super::shape::{Arms, MAX_NESTED_FALLS, Shape};
use crate::collections::{Map, Set};
use crate::draft::{Draft, Exit};
use crate::graph::PerBlock;
use crate::module::BlockId;

/// The shape of `draft`, with its arms.
pub(super) fn shape_with_arms(draft: &mut Draft<'_>) -> Shape {
    let mut shape = Shape::new(draft);
    shape.arms = find(draft, &shape);
    shape
}

fn find(draft: &Draft<'_>, shape: &Shape) -> Arms {
    let has_early_join = |block: BlockId| {
        shape
            .children(block)
            .filter(|&it| shape.is_join(it))
            .nth(1)
            .is_some()
    };
    let keeps_early_joins = !draft.globals.context.reconverges_maximally(draft.function);
    let mut candidates = shape
        .order()
        .filter(|&block| {
            draft[block].is_switch()
                || (keeps_early_joins && draft[block].heads_selection() && has_early_join(block))
        })
        .peekable();
    if candidates.peek().is_none() {
        return Arms::default();
    }
    let mut finder = Finder {
        draft,
        shape,
        starts: chain_starts(draft, shape),
        found: Arms::default(),
    };
    let nesting = finder.starts_of_nesting_chains();
    for header in candidates {
        if draft[header].is_switch() {
            finder.cases(header)
        } else {
            finder.early_joins(header, &nesting)
        }
    }
    finder.found
}

/// For each block, the start of its chain: the outermost dominator from which the block is reached
/// without entering a construct whose merge block is still to come.
fn chain_starts(draft: &Draft<'_>, shape: &Shape) -> PerBlock<BlockId> {
    let mut starts: PerBlock<BlockId> = draft.block_ids().collect();
    for block in shape.order() {
        let (start, header) = (starts[block], &draft[block]);
        match shape.last_join(block) {
            _ if header.heads_loop() => {
                if let Some(merge) = header.merge_block() {
                    starts[merge] = start;
                }
            }
            Some(last)
                if !header.is_switch()
                    || header.merge_block() == Some(last)
                    || shape.is_closed(draft, block) =>
            {
                starts[last] = start;
            }
            None if !header.is_switch() => {
                for child in shape.children(block) {
                    starts[child] = start;
                }
            }
            _ => {}
        }
    }
    starts
}

struct Finder<'f> {
    draft: &'f Draft<'f>,
    shape: &'f Shape,
    starts: PerBlock<BlockId>,
    found: Arms,
}

impl Finder<'_> {
    /// The arm of `header` that `source` ends: the child of `header` that starts the chain of
    /// `source`. `None` if `source` heads a construct itself.
    fn arm_ended_by(&self, header: BlockId, source: BlockId) -> Option<BlockId> {
        let heads_nothing =
            self.shape.last_join(source).is_none() && !self.draft[source].is_switch();
        Some(self.starts[source])
            .filter(|&start| heads_nothing && self.shape.parent(start) == Some(header))
    }

    fn cases(&mut self, header: BlockId) {
        let (shape, block) = (self.shape, &self.draft[header]);
        let merge = block.merge_block().or(shape
            .last_join(header)
            .filter(|_| shape.is_closed(self.draft, header)));
        let mut order = CaseOrder::new(self.draft, header);
        for join in shape
            .children(header)
            .filter(|&child| shape.is_join(child) && Some(child) != merge)
        {
            let mut falling = shape
                .sources(join)
                .filter(|&it| it != header)
                .map(|it| self.arm_ended_by(header, it));
            let Some(Some(case)) = falling.next() else {
                continue;
            };
            let is_case = !shape.is_join(case) || self.found.is_arm(case);
            // Each edge that falls into the case may cost a level of nesting, since only a merge
            // block can be reached by a break.
            let is_few = shape.sources(join).nth(MAX_NESTED_FALLS).is_none();
            if is_case
                && is_few
                && falling.all(|other| other == Some(case))
                && shape.sources(join).any(|it| it == header)
                && self.found.fallthrough(case).is_none()
                && order.admit(case, join)
            {
                self.found.blocks.insert(join);
                self.found.fallthroughs.insert(case, join);
            }
        }
    }

    /// The starts of the chains in which some branch has to become a selection.
    fn starts_of_nesting_chains(&self) -> Set<BlockId> {
        let nests = |&block: &BlockId| {
            let is_plain = !self.draft[block].heads_loop() && self.shape.last_join(block).is_none();
            is_plain
                && (self.shape.children(block).len() > 1
                    || self.draft[block].selection_control != 0)
        };
        self.shape
            .order()
            .filter(nests)
            .map(|block| self.starts[block])
            .collect()
    }

    /// Keeps the early joins of a declared `if`, if all its arms are already valid.
    fn early_joins(&mut self, header: BlockId, nesting: &Set<BlockId>) {
        let (draft, shape) = (self.draft, self.shape);
        let merge = draft[header].merge_block();
        let is_named = |target: BlockId| {
            Some(target) == merge || draft[header].targets().any(|it| it == target)
        };
        // A branch without a merge instruction may have one target that nothing named before it.
        let is_valid_source = |source: BlockId| {
            let is_inner = |it: &BlockId| [Some(header), Some(source)].contains(&shape.parent(*it));
            let mut unnamed = shape
                .forward_targets(draft, source)
                .filter(is_inner)
                .filter(|&it| !is_named(it));
            self.arm_ended_by(header, source)
                .is_some_and(|arm| !nesting.contains(&arm))
                && unnamed.nth(1).is_none()
        };
        let joins = shape.children(header).filter(|&child| shape.is_join(child));
        let mut sources = joins
            .clone()
            .flat_map(|join| shape.sources(join))
            .filter(|&it| it != header);
        if shape.last_join(header) == merge && sources.all(is_valid_source) {
            self.found
                .blocks
                .extend(joins.filter(|&join| Some(join) != merge));
        }
    }
}

/// Enforces the rule that a case falls only into the one listed right after it.
struct CaseOrder {
    /// For each target that has literals: the target listed after each run of those literals, if
    /// that is always the same block.
    followers: Map<BlockId, Option<BlockId>>,
    /// The default, if it has no literal. It then has no position in the list, and links the case
    /// that falls into it with the case that it falls into.
    unlisted: Option<BlockId>,
    before_unlisted: Option<BlockId>,
}

impl CaseOrder {
    fn new(draft: &Draft<'_>, header: BlockId) -> Self {
        let block = &draft[header];
        let cases: &[(u64, usize)] = if let Exit::Switch { cases, .. } = &block.exit {
            cases
        } else {
            &[]
        };
        let mut runs: Vec<BlockId> = cases
            .iter()
            .map(|&(_, edge)| block.edges[edge].target)
            .collect();
        runs.dedup();
        let mut followers = Map::default();
        for (index, &target) in runs.iter().enumerate() {
            let next = runs.get(index + 1).copied();
            followers
                .entry(target)
                .and_modify(|known: &mut Option<BlockId>| *known = known.filter(|_| *known == next))
                .or_insert(next);
        }
        let unlisted = block
            .targets()
            .next()
            .filter(|default| !followers.contains_key(default));
        Self {
            followers,
            unlisted,
            before_unlisted: None,
        }
    }

    /// Whether `case` may fall into `next`. Fallthroughs must be offered in topological order.
    fn admit(&mut self, case: BlockId, next: BlockId) -> bool {
        if Some(next) == self.unlisted {
            self.before_unlisted = Some(case);
            return true;
        }
        let listed = if Some(case) == self.unlisted {
            self.before_unlisted
        } else {
            Some(case)
        };
        listed.is_none_or(|listed| self.followers.get(&listed) == Some(&Some(next)))
    }
}
