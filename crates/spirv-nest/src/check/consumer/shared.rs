//! Hazards of more than one profile.

use std::iter;

use super::{HazardKind, Hazards};
use crate::binary::{Id, Opcode};
use crate::module::{Block, Edge, Type};
use crate::tree::{Construct, ConstructKind, EdgeKind, Escapes, RegionTree};

/// The blocks of the tree, in the order of the input.
pub(super) fn blocks<'t>(tree: &'t RegionTree<'_>) -> impl Iterator<Item = Block<'t>> {
    tree.function()
        .blocks()
        .filter(|block| tree.contains(block.id()))
}

pub(super) fn constructs<'t>(tree: &'t RegionTree<'_>) -> impl Iterator<Item = Construct<'t>> {
    tree.function()
        .blocks()
        .filter_map(|block| tree.construct_headed_by(block.id()))
}

/// Each `exit` and `continue` edge, with the selections that it leaves before its own construct.
pub(super) fn far_exits<'t>(
    tree: &'t RegionTree<'_>,
) -> impl Iterator<Item = (Edge<'t>, impl Iterator<Item = Construct<'t>>)> {
    blocks(tree).flat_map(Block::edges).filter_map(|edge| {
        tree.edge_kind(edge)
            .filter(|kind| matches!(kind, EdgeKind::Exit | EdgeKind::Continue))?;
        let (own, source) = (tree.edge_construct(edge)?.id(), edge.source().id());
        let innermost = tree
            .construct_headed_by(source)
            .or_else(|| tree.construct_around(source));
        Some((
            edge,
            iter::successors(innermost, |it| it.parent()).take_while(move |it| it.id() != own),
        ))
    })
}

pub(super) fn find_far_exits(tree: &RegionTree<'_>, hazards: &mut Hazards) {
    for (edge, mut left) in far_exits(tree) {
        if let Some(innermost) = left.next() {
            hazards.at_branch(HazardKind::FarExit, edge.source(), innermost.header());
        }
    }
}

/// The edges from one arm into another, as far as `is_hazard` picks them.
pub(super) fn find_edges_between_arms(
    tree: &RegionTree<'_>,
    hazards: &mut Hazards,
    is_hazard: impl Fn(Edge<'_>) -> bool,
) {
    let sources = blocks(tree).filter(|block| block.merge_info().is_none());
    for edge in sources.flat_map(Block::edges) {
        if tree.edge_kind(edge) == Some(EdgeKind::Arm)
            && is_hazard(edge)
            && let Some(selection) = tree.edge_construct(edge)
        {
            let kind = match selection.kind() {
                ConstructKind::Switch => HazardKind::Fallthrough,
                _ => HazardKind::EarlyJoin,
            };
            hazards.at_branch(kind, edge.source(), selection.header());
        }
    }
}

/// The values that leave a region of `construct` without being an argument, as far as `is_hazard`
/// picks them.
pub(super) fn find_escaping_values(
    escapes: &Escapes,
    construct: Construct<'_>,
    hazards: &mut Hazards,
    is_hazard: impl Fn(Id) -> bool,
) {
    let values = escapes.escaping(construct).iter();
    for &value in values.chain(escapes.crossing(construct)) {
        if is_hazard(value) {
            hazards.at_value(HazardKind::EscapingValue, value, construct.header());
        }
    }
}

pub(super) fn find_selector(header: Block<'_>, hazards: &mut Hazards, is_refused: fn(u32) -> bool) {
    let module = header.function().module();
    let selector = header
        .condition()
        .filter(|_| header.ends_with(Opcode::Switch));
    if let Some(Type::Int { width, .. }) = selector.and_then(|it| module.value_type(it))
        && is_refused(width)
    {
        hazards.at_branch(HazardKind::WideSelector, header, header);
    }
}
