//! Keeps selections from nesting deeply.
//!
//! A block that immediately dominates *k* joins needs *k* nested constructs. If that would make a
//! loop body, a continuing region or a function's body too deep, its joins are laid out as siblings
//! instead, each guarded by a test of one selector. Shallow constructs that are left only through
//! their merge block are kept as they are.
//!
//! ```text
//! A: if a { goto C }          s = if a { C } else { B }
//! B: if b { goto D }    =>    switch s { B: s = if b { D } else { C } }
//! C: c                        switch s { C: c }
//! D: d                        d
//! ```

use super::shape::Shape;
use crate::draft::{Draft, EdgeRef, Guard};
use crate::graph::PerBlock;
use crate::limits::MAX_NESTING;
use crate::module::BlockId;

/// How much nesting is kept in one level: a function's body, a loop's body or a continuing region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tolerance {
    /// Up to 64 new selections or 16 one-case switches, and any number of declared selections. Some
    /// drivers fail from a depth of 80, and every enclosing switch makes a far jump slower.
    Usual,
    /// Almost no nesting, for a function that is near SPIR-V's limit or WGSL's.
    Low,
}

impl Tolerance {
    fn limit(self) -> usize {
        if self == Self::Usual { 64 } else { 4 }
    }

    fn cost(self, is_declared: bool) -> usize {
        usize::from(self == Self::Low || !is_declared)
    }
}

const COST_OF_A_SWITCH_AROUND: usize = 4;

/// The weighted nesting depth inside the constructs that a block heads, and in its whole subtree.
#[derive(Clone, Copy, Default)]
struct Height {
    inside: usize,
    total: usize,
}

/// Flattens each level that is deeper than `tolerance` allows. Returns whether anything changed.
pub(super) fn run(draft: &mut Draft<'_>, shape: &Shape, tolerance: Tolerance) -> bool {
    let heights = heights(draft, shape, tolerance);
    let starts_level = |&block: &BlockId| {
        shape
            .parent(block)
            .is_none_or(|it| draft[it].heads_loop() && draft[it].merge_block() != Some(block))
    };
    let roots: Vec<BlockId> = shape
        .order()
        .filter(starts_level)
        .filter(|&it| heights[it].total > tolerance.limit())
        .collect();
    for &root in &roots {
        flatten_level(draft, shape, &heights, tolerance, root);
    }
    !roots.is_empty()
}

fn heights(draft: &Draft<'_>, shape: &Shape, tolerance: Tolerance) -> PerBlock<Height> {
    let mut heights = draft.table(Height::default());
    for block in shape.order().rev() {
        if draft[block].heads_loop() {
            heights[block].total = draft[block]
                .merge_block()
                .map_or(0, |merge| heights[merge].total);
            continue;
        }
        let last = shape.merges(block).next_back();
        let mut inside = 0;
        if last.is_some() || draft[block].is_switch() {
            let arms = shape
                .children(block)
                .filter(|&child| !shape.is_join(child) || shape.arms.is_arm(child));
            inside = arms.map(|arm| heights[arm].total).max().unwrap_or(0)
                + tolerance.cost(draft[block].heads_selection());
            for merge in shape.merges(block).filter(|&merge| Some(merge) != last) {
                inside = inside.max(heights[merge].total) + COST_OF_A_SWITCH_AROUND;
            }
        }
        let total = shape
            .children(block)
            .map(|child| heights[child].total)
            .fold(inside, usize::max);
        heights[block] = Height { inside, total };
    }
    heights
}

fn flatten_level(
    draft: &mut Draft<'_>,
    shape: &Shape,
    heights: &PerBlock<Height>,
    tolerance: Tolerance,
    root: BlockId,
) {
    let (mut items, mut sources) = (Vec::new(), Vec::new());
    // Each block is paired with the number of items up to and including its own, or with `None` if
    // it starts a new item.
    let mut stack = vec![(root, Some(0))];
    while let Some((block, known)) = stack.pop() {
        items.extend(known.is_none().then_some(block));
        let next_item = known.unwrap_or(items.len());
        let stays_whole =
            heights[block].inside <= tolerance.limit() && shape.is_closed(draft, block);
        if draft[block].heads_loop() {
            stack.extend(
                draft[block]
                    .merge_block()
                    .map(|merge| (merge, Some(next_item))),
            );
        } else if stays_whole {
            stack.extend(shape.last_join(block).map(|last| (last, Some(next_item))));
        } else {
            // A merge block that only this merge instruction leads to is dropped along with the
            // instruction.
            let is_live = |child: BlockId| {
                shape.sources(child).nth(1).is_some() || draft[block].merge_block() != Some(child)
            };
            for child in shape.children(block).rev().filter(|&child| is_live(child)) {
                let is_item =
                    shape.is_join(child) || (draft[block].is_switch() && heights[child].total > 0);
                stack.push((child, (!is_item).then_some(next_item)));
            }
            draft[block].merge = None;
            sources.push((block, next_item));
        }
    }
    if items.is_empty() {
        return;
    }

    let is_item = |block: BlockId| {
        items
            .binary_search_by_key(&shape.position(block), |&it| shape.position(it))
            .is_ok()
    };
    let edges = sources
        .iter()
        .flat_map(|&(source, next_item)| draft.edges(source).map(move |edge| (edge, next_item)));
    let is_diverted = |edge: EdgeRef| {
        !shape.is_loop_edge(edge.source, draft.target(edge)) && is_item(draft.target(edge))
    };
    let edges: Vec<(EdgeRef, usize)> = edges.filter(|&(edge, _)| is_diverted(edge)).collect();
    draft.serialize(&items, &edges, Guard::Switch);
    for (source, _) in sources {
        draft.separate_edges(source);
    }
}

/// Whether loops and selections together might nest deeper than SPIR-V allows.
pub(super) fn may_exceed_limit(draft: &Draft<'_>, shape: &Shape) -> bool {
    // The nesting that branches without a join may add later.
    const MARGIN: usize = 64;

    let mut depths = draft.table(0);
    for block in shape.order() {
        let header = &draft[block];
        let mut depth = depths[block];
        for merge in shape.merges(block).rev() {
            depths[merge] = depth;
            depth += 1;
        }
        depth += usize::from(header.heads_loop() || (header.is_switch() && depth == depths[block]));
        for child in shape
            .children(block)
            .filter(|&it| !shape.is_join(it) || shape.arms.is_arm(it))
        {
            depths[child] = if header.merge_block() == Some(child) {
                depths[block]
            } else {
                depth
            };
        }
    }
    depths.iter().any(|&depth| depth + MARGIN > MAX_NESTING)
}
