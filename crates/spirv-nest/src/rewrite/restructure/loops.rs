//! Gives each loop its merge instruction, with one latch and one merge block. Existing blocks are
//! reused where they fit those roles.
//!
//! Every edge that leaves a loop is redirected to the merge block of the innermost loop. If a loop
//! has exits to several blocks, its merge block tests a selector, and breaks again for the
//! destinations that lie further out.
//!
//! ```text
//! H: if a { goto X }          loop {
//!    if b { goto Y }              if a { s = 0; break }
//!    goto H             =>        if b { s = 1; break }
//!                             }
//!                             if s == 0 { goto X } else { goto Y }
//! ```

use super::extents::Extents;
use crate::binary::Opcode;
use crate::collections::{Map, Set};
use crate::draft::{Draft, DraftBlock, EdgeRef, Merge, Selector, Words};
use crate::module::BlockId;
use crate::rewrite::tangled::Tangled;

/// `spirv-val` counts everything after a one-block loop as one level deeper. So in a function with
/// more loops than this, every loop gets a separate latch.
const MAX_ONE_BLOCK_LOOPS: usize = 32;

pub(super) fn declare(draft: &mut Draft<'_>, mut extents: Extents<'_>, tangled: &Tangled<'_>) {
    drop_hints_across_loops(draft, &extents);
    let selections = extents
        .hinted
        .reverse_postorder()
        .filter(|&block| draft[block].heads_selection());
    let selection_merges: Set<BlockId> = selections
        .filter_map(|block| draft[block].merge_block())
        .collect();

    let mut continue_targets = Vec::new();
    for header in extents.headers.clone() {
        let reused = Latches {
            draft,
            extents: &extents,
            selection_merges: &selection_merges,
            header,
        }
        .reuse(tangled);
        if let Some((_, latch)) = reused {
            draft[latch]
                .merge
                .take_if(|merge| merge.continue_target.is_none());
            draft[latch].selection_control = 0;
        }
        continue_targets
            .push(reused.map_or_else(|| add_latch(draft, &mut extents, header), |it| it.0));
    }
    // The header of a one-block loop may still be the merge block of another loop, so it does not
    // count as a continue target here.
    let separate = continue_targets
        .iter()
        .zip(&extents.headers)
        .filter(|(target, header)| target != header);
    let merges = route_exits(
        draft,
        &extents,
        &separate.map(|(&target, _)| target).collect(),
    );

    for (&header, continue_target) in extents.headers.iter().zip(continue_targets) {
        let merge = merges[&header];
        let stays_inside = |target: &BlockId| ![header, merge, continue_target].contains(target);
        adopt_unstructured_control(&mut draft[header]);
        let block = &draft[header];
        if block.heads_selection()
            || block.is_switch()
            || block.targets().filter(stays_inside).count() > 1
        {
            draft.split_off_exit(header);
        }
        draft[header].merge = Some(Merge {
            block: merge,
            continue_target: Some(continue_target),
        });
    }
}

/// Moves an `OpLoopControlINTEL` into the loop's control, since it may not appear together with an
/// `OpLoopMerge`.
fn adopt_unstructured_control(header: &mut DraftBlock) {
    let Some(control) = header
        .instructions()
        .find(|it| it.opcode() == Opcode::LoopControlINTEL)
    else {
        return;
    };
    let (words, operands) = (
        control.offset()..control.end(),
        Words::from_slice(control.words_from(1)),
    );
    if header.loop_control[..] == [0] && !operands.is_empty() {
        header.loop_control = operands;
    }
    header.body.drain(words);
}

fn drop_hints_across_loops(draft: &mut Draft<'_>, extents: &Extents<'_>) {
    for header in extents.hinted.reverse_postorder() {
        let level = extents.loops_around(header).next();
        draft[header]
            .merge
            .take_if(|it| it.continue_target.is_none() && extents.owner[it.block] != level);
    }
}

fn back_edges(draft: &Draft<'_>, extents: &Extents<'_>, header: BlockId) -> Vec<EdgeRef> {
    let flow = &extents.natural.flow;
    let sources = flow
        .predecessors(header)
        .iter()
        .copied()
        .filter(|&source| flow.dominates(header, source));
    sources
        .flat_map(|source| draft.edges(source))
        .filter(|&edge| draft.target(edge) == header)
        .collect()
}

fn add_latch(draft: &mut Draft<'_>, extents: &mut Extents<'_>, header: BlockId) -> BlockId {
    let dead = draft[header]
        .continue_target()
        .filter(|&it| !extents.natural.flow.is_reachable(it));
    let latch = dead.unwrap_or_else(|| {
        extents.is_header.push(false);
        extents.owner.push(Some(header));
        draft.add_block()
    });
    for edge in back_edges(draft, extents, header) {
        draft.redirect(edge, latch);
    }
    draft[latch].jump_to(header);
    latch
}

struct Latches<'l> {
    draft: &'l Draft<'l>,
    extents: &'l Extents<'l>,
    selection_merges: &'l Set<BlockId>,
    header: BlockId,
}

impl Latches<'_> {
    /// The continue target and the latch, if the loop has existing blocks that can have those
    /// roles.
    fn reuse(&self, tangled: &Tangled<'_>) -> Option<(BlockId, BlockId)> {
        let Self {
            draft,
            extents,
            header,
            ..
        } = *self;
        let [EdgeRef { source: latch, .. }] = back_edges(draft, extents, header)[..] else {
            return None;
        };
        let repeats_or_leaves = draft[latch]
            .targets()
            .all(|it| it == header || !extents.holds(header, it));
        if !repeats_or_leaves
            || draft[latch].is_switch()
            || extents.loops_around(latch).next() != Some(header)
        {
            return None;
        }
        if latch == header {
            return (extents.headers.len() <= MAX_ONE_BLOCK_LOOPS).then_some((header, latch));
        }
        let declared = draft[header]
            .continue_target()
            .filter(|&it| it != header && self.is_sound(it, latch));
        // Invocations are certain to reconverge at a merge block, but not at a continue target.
        let must_be_a_merge = || {
            self.selection_merges.contains(&latch)
                || (extents.forward_edges[latch] > 1 && tangled.is_in(&draft[latch]))
        };
        declared
            .or_else(|| (!must_be_a_merge()).then_some(latch))
            .map(|target| (target, latch))
    }

    /// Whether every path from `target` leads to `latch`, and no edge enters those paths from
    /// elsewhere.
    fn is_sound(&self, target: BlockId, latch: BlockId) -> bool {
        let Self {
            draft,
            extents,
            header,
            ..
        } = *self;
        let (mut seen, mut stack) = (Set::default(), vec![target]);
        while let Some(block) = stack.pop() {
            // A new block is the latch of an outer loop.
            let is_new = block.index() >= extents.forward_edges.len();
            if is_new
                || !extents.hinted.dominates(target, block)
                || !extents.natural.holds(header, block)
            {
                return false;
            }
            if block != latch && seen.insert(block) {
                stack.extend(draft[block].targets().chain(draft[block].merge_block()));
            }
        }
        extents.owner[target] == Some(header) && !self.selection_merges.contains(&target)
    }
}

/// The destinations of the edges that leave a loop.
#[derive(Default)]
struct Departures {
    /// The destinations in the enclosing loop, or in the function's body if there is none.
    targets: Vec<BlockId>,
    /// Whether some edge leaves the enclosing loop too.
    goes_further: bool,
}

impl Departures {
    fn count(&self) -> usize {
        self.targets.len() + usize::from(self.goes_further)
    }
}

/// Redirects every edge that leaves a loop through that loop's merge block. Returns the merge block
/// of each loop.
fn route_exits(
    draft: &mut Draft<'_>,
    extents: &Extents<'_>,
    continue_targets: &Set<BlockId>,
) -> Map<BlockId, BlockId> {
    let (mut exits, departures) = find_exits(draft, extents);
    let mut selector = Selector::default();
    let merges = choose_merges(draft, extents, &departures, continue_targets, &mut selector);
    for &(edge, innermost) in &exits {
        let target = draft.target(edge);
        if loops_left(extents, edge.source, target).any(|header| departures[&header].count() > 1) {
            draft.select(edge, &mut selector, target);
        }
        draft.redirect(edge, merges[&innermost]);
    }
    exits.dedup_by_key(|(edge, _)| edge.source);
    for (edge, _) in exits {
        draft.separate_edges(edge.source);
    }
    merges
}

/// The headers of the loops that an edge leaves, from the inside out.
fn loops_left(
    extents: &Extents<'_>,
    source: BlockId,
    target: BlockId,
) -> impl Iterator<Item = BlockId> {
    let is_back_edge = extents.loops_around(source).next() == Some(target);
    extents
        .loops_around(source)
        .take_while(move |&it| !is_back_edge && Some(it) != extents.owner[target])
}

/// Each edge that leaves a loop, with the innermost loop that it leaves; and the destinations of
/// each loop's exits.
fn find_exits(
    draft: &Draft<'_>,
    extents: &Extents<'_>,
) -> (Vec<(EdgeRef, BlockId)>, Map<BlockId, Departures>) {
    let mut departures: Map<BlockId, Departures> = extents
        .headers
        .iter()
        .map(|&it| (it, Departures::default()))
        .collect();
    let mut exits = Vec::new();
    let blocks = extents.natural.flow.reverse_postorder();
    for edge in blocks.flat_map(|block| draft.edges(block)) {
        let target = draft.target(edge);
        let left = || loops_left(extents, edge.source, target);
        exits.extend(left().next().map(|innermost| (edge, innermost)));
        for header in left() {
            let departures = departures.entry(header).or_default();
            if extents.owner[header] == extents.owner[target] {
                departures.targets.push(target);
            } else {
                departures.goes_further = true;
            }
        }
    }
    for Departures { targets, .. } in departures.values_mut() {
        targets.sort_unstable();
        targets.dedup();
    }
    (exits, departures)
}

fn choose_merges(
    draft: &mut Draft<'_>,
    extents: &Extents<'_>,
    departures: &Map<BlockId, Departures>,
    continue_targets: &Set<BlockId>,
    selector: &mut Selector,
) -> Map<BlockId, BlockId> {
    let mut merges: Map<BlockId, BlockId> = Map::default();
    for &header in &extents.headers {
        let Departures {
            targets,
            goes_further,
        } = &departures[&header];
        let outer_merge = extents.owner[header]
            .filter(|_| *goes_further)
            .map(|outer| merges[&outer]);
        let merge = match (&targets[..], outer_merge) {
            (&[only], None)
                if !continue_targets.contains(&only)
                    && is_entered_only_from(extents, header, only) =>
            {
                only
            }
            ([], None) => dead_merge(draft, extents, header),
            ([routed @ .., otherwise], None) => add_dispatch(draft, selector, routed, *otherwise),
            (routed, Some(otherwise)) => add_dispatch(draft, selector, routed, otherwise),
        };
        merges.insert(header, merge);
    }
    merges
}

fn is_entered_only_from(extents: &Extents<'_>, header: BlockId, block: BlockId) -> bool {
    let mut sources = extents.hinted.predecessors(block).iter().copied();
    sources.all(|source| extents.hinted.dominates(block, source) || extents.holds(header, source))
}

fn dead_merge(draft: &mut Draft<'_>, extents: &Extents<'_>, header: BlockId) -> BlockId {
    let declared = draft[header]
        .merge_block()
        .filter(|_| draft[header].heads_loop());
    declared
        .filter(|&it| !extents.natural.flow.is_reachable(it))
        .unwrap_or_else(|| draft.add_block())
}

fn add_dispatch(
    draft: &mut Draft<'_>,
    selector: &mut Selector,
    routed: &[BlockId],
    otherwise: BlockId,
) -> BlockId {
    let (block, routes): (_, Vec<_>) = (
        draft.add_block(),
        routed.iter().map(|&it| (it, it)).collect(),
    );
    draft.dispatch(block, selector, &routes, otherwise);
    block
}
