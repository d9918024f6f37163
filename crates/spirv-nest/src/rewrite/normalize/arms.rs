//! Removes fallthroughs and early joins.
//!
//! Each arm that another arm enters is moved after its selection, and guarded by a test of a
//! selector. The moved arms become siblings, so even a switch of 16,383 falling cases nests no
//! deeper than before.
//!
//! ```text
//! switch x {              switch x { 0: a; s = 1;  1: s = 1;  default: s = 0 }
//!     0: a; fall    =>    switch s { 1: b }
//!     1: b
//! }
//! ```

use crate::analysis::Cfg;
use crate::collections::Map;
use crate::draft::{Draft, EdgeRef, Guard, Selector};
use crate::module::BlockId;

#[derive(Default)]
struct Plan {
    /// The arms that move, in order.
    arms: Vec<BlockId>,
    /// The edges to those arms and to the merge block.
    edges: Vec<EdgeRef>,
}

pub(super) fn hoist_joined(draft: &mut Draft<'_>, headers: &[BlockId]) {
    let flow = Cfg::of_graph(draft.structural_graph());
    let mut plans: Vec<Plan> = headers.iter().map(|_| Plan::default()).collect();
    let mut plan_of_target: Map<BlockId, usize> = Map::default();
    for block in flow.reverse_postorder() {
        let Some(index) = flow
            .immediate_dominator(block)
            .and_then(|it| headers.binary_search(&it).ok())
        else {
            continue;
        };
        let header = headers[index];
        if draft[header].merge_block() != Some(block) {
            if flow
                .predecessors(block)
                .iter()
                .copied()
                .all(|it| it == header || flow.is_retreating(it, block))
            {
                continue;
            }
            plans[index].arms.push(block);
        }
        plan_of_target.insert(block, index);
    }
    for edge in flow
        .reverse_postorder()
        .flat_map(|block| draft.edges(block))
    {
        let target = draft.target(edge);
        if let Some(&index) = plan_of_target
            .get(&target)
            .filter(|_| !flow.is_retreating(edge.source, target))
        {
            plans[index].edges.push(edge);
        }
    }

    for (&header, plan) in headers
        .iter()
        .zip(&plans)
        .filter(|(_, plan)| !plan.arms.is_empty())
    {
        hoist(draft, &flow, header, plan);
    }
    for plan in &mut plans {
        plan.edges.dedup_by_key(|edge| edge.source);
        for edge in &plan.edges {
            draft.separate_edges(edge.source);
        }
    }
}

fn hoist(draft: &mut Draft<'_>, flow: &Cfg, header: BlockId, plan: &Plan) {
    let mut subtrees: Vec<_> = plan
        .arms
        .iter()
        .map(|&arm| flow.dominated(arm))
        .zip(1..)
        .collect();
    subtrees.sort_unstable_by_key(|(subtree, _)| subtree.start);
    let item_after = |source: BlockId| {
        let number = flow.dominated(source).start;
        let before = &subtrees[..subtrees.partition_point(|(subtree, _)| subtree.start <= number)];
        before
            .last()
            .filter(|(subtree, _)| subtree.contains(&number))
            .map_or(0, |&(_, next)| next)
    };
    let edges: Vec<(EdgeRef, usize)> = plan
        .edges
        .iter()
        .map(|&edge| (edge, item_after(edge.source)))
        .collect();

    // If no edge leads to the merge block, the last arm can take its place.
    let merge = draft[header]
        .merge_block()
        .filter(|&merge| plan.edges.iter().any(|&it| draft.target(it) == merge));
    let items: Vec<BlockId> = plan.arms.iter().copied().chain(merge).collect();
    // The guard is of the same kind as the selection, so that a break inside a moved arm keeps its
    // meaning. It leaves either this switch, or the switch around this `if`.
    let guard = if draft[header].is_switch() {
        Guard::Switch
    } else {
        Guard::If
    };
    let first = match draft.body.uses_flags {
        true => serialize_by_flags(draft, header, &items, &edges, guard),
        false => draft.serialize(&items, &edges, guard),
    };
    draft[header].set_merge_block(first);
}

/// Like [`Draft::serialize`], but with flags. The last item needs no flag, so the edges to it
/// assign nothing.
fn serialize_by_flags(
    draft: &mut Draft<'_>,
    header: BlockId,
    items: &[BlockId],
    edges: &[(EdgeRef, usize)],
    guard: Guard,
) -> BlockId {
    let mut flags = Selector::of_flags();
    let (stops, last) = (draft.add_guards(items, &mut flags, guard), items.len() - 1);
    for &(mut edge, next) in edges.iter().filter(|&&(_, next)| next < last) {
        let target = draft.target(edge);
        if target != items[last] {
            edge = draft.raise(edge, &mut flags, target);
        }
        draft.redirect(edge, stops[next]);
    }
    for &item in &items[..last] {
        draft.lower(header, &mut flags, item);
    }
    stops[0]
}
