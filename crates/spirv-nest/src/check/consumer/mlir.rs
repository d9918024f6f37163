//! The hazards of the MLIR profile: control flow that MLIR 22's importer refuses.
//!
//! The importer moves every block that a header reaches before its merge block into a region, in
//! breadth-first order. So no edge may leave a selection early, and a loop's latch must come last
//! in that order.

use super::{HazardKind, Hazards, shared};
use crate::binary::Opcode;
use crate::collections::Set;
use crate::graph::{DepthFirst, Graph};
use crate::module::{Block, BlockId};
use crate::tree::{Construct, EdgeKind, RegionTree};

pub(super) fn find(tree: &RegionTree<'_>, hazards: &mut Hazards) {
    shared::find_far_exits(tree, hazards);
    find_parallel_edges(tree, hazards);
    let branches = Graph::of_branches(tree.function());
    let (live, predecessors) = (
        DepthFirst::new(&branches, [BlockId::ENTRY]),
        branches.reversed(),
    );

    for construct in shared::constructs(tree) {
        let (header, merge) = (construct.header(), construct.merge_block());
        let merge_instruction = construct.merge_info().instruction().offset();
        shared::find_selector(header, hazards, |width| width > 32);
        if tree
            .construct_headed_by(merge.id())
            .is_some_and(Construct::is_loop)
        {
            hazards.add(HazardKind::HeaderIsMerge, merge.offset(), merge);
        }
        if construct.parent().is_some() && !live.is_reached(merge.id()) {
            hazards.add(HazardKind::DeadMerge, merge_instruction, header);
        }
        if loses_its_arguments(tree, construct) {
            hazards.add(HazardKind::BareHeader, header.offset(), header);
        }
        if construct.is_loop() {
            if merge.params().len() > 0 {
                hazards.add(HazardKind::LoopMergePhi, merge.offset(), header);
            }
            let latch = construct.last_block().id();
            let is_plain = construct.merge_info().continue_target() == Some(latch)
                && latch != header.id()
                && live.is_reached(latch)
                && ends_the_chain(tree, construct, predecessors.successors(latch));
            if !is_plain {
                hazards.add(HazardKind::LoopForm, merge_instruction, header);
            }
        }
    }
}

/// Whether the importer drops the arguments of this construct's header. It normally moves a
/// selection's branch to a new block. If the header holds nothing else and is not a merge block, it
/// skips that step, and loses the arguments.
fn loses_its_arguments(tree: &RegionTree<'_>, construct: Construct<'_>) -> bool {
    let header = construct.header();
    let takes_params = header.id() == BlockId::ENTRY && tree.function().params().next().is_some();
    !construct.is_loop()
        && (header.params().len() > 0 || takes_params)
        && header.instructions().all(|it| it.opcode().is_line_marker())
        && !matches!(tree.entered_as(header.id()), Some((EdgeKind::Exit, _)))
}

/// Whether a latch has only one predecessor, and that predecessor is the last node directly in the
/// loop's body.
fn ends_the_chain(
    tree: &RegionTree<'_>,
    construct: Construct<'_>,
    predecessors: &[BlockId],
) -> bool {
    let Some(&first) = predecessors.first() else {
        return false;
    };
    let source = tree.function().block(first);
    predecessors.iter().all(|&other| other == first)
        && source
            .edges()
            .all(|edge| tree.edge_kind(edge) != Some(EdgeKind::Next))
        && tree
            .construct_around(source.id())
            .is_some_and(|around| around.id() == construct.id())
        && source.merge_info().is_none_or(|merge| merge.is_loop())
}

fn find_parallel_edges(tree: &RegionTree<'_>, hazards: &mut Hazards) {
    let has_phis = |block: &Block<'_>| block.params().len() > 0;
    let mut crowded_cases = Set::default();
    for block in shared::blocks(tree).filter(|block| block.edges().len() > 1) {
        let (mut seen, mut is_reported) = (Set::default(), false);
        let targets = block
            .edges()
            .filter_map(|edge| edge.target())
            .filter(has_phis);
        for target in targets.filter(|target| !seen.insert(target.id())) {
            if !std::mem::replace(&mut is_reported, true) {
                hazards.at_branch(HazardKind::ParallelEdges, block, block);
            }
            crowded_cases.extend(block.ends_with(Opcode::Switch).then(|| target.id()));
        }
    }
    // A case that several labels name is fixed by putting a block in front of it. No other case
    // could then fall into it, so such a fallthrough is a hazard too.
    shared::find_edges_between_arms(tree, hazards, |arm| crowded_cases.contains(&arm));
}
