//! Hazards of more than one profile.

use std::iter;

use super::{Hazards, Rule};
use crate::binary::Opcode;
use crate::module::{Block, Edge, Type};
use crate::tree::{Construct, ConstructKind, EdgeKind, RegionTree};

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
        left.next()
            .into_iter()
            .for_each(|it| hazards.at_branch(Rule::FarExit, edge.source(), it.header()));
    }
}

/// Each edge from one arm into another, with their selection.
pub(super) fn edges_between_arms<'t>(
    tree: &'t RegionTree<'_>,
) -> impl Iterator<Item = (Edge<'t>, Construct<'t>)> {
    let edges = blocks(tree)
        .filter(|block| block.merge_info().is_none())
        .flat_map(Block::edges);
    edges
        .filter(|&edge| tree.edge_kind(edge) == Some(EdgeKind::Arm))
        .filter_map(|edge| Some((edge, tree.edge_construct(edge)?)))
}

pub(super) fn add_edge_between_arms(
    hazards: &mut Hazards,
    edge: Edge<'_>,
    selection: Construct<'_>,
) {
    let rule = if selection.kind() == ConstructKind::Switch {
        Rule::Fallthrough
    } else {
        Rule::EarlyJoin
    };
    hazards.at_branch(rule, edge.source(), selection.header());
}

pub(super) fn find_wide_selector(header: Block<'_>, hazards: &mut Hazards) {
    let module = header.function().module();
    let selector = header
        .condition()
        .filter(|_| ends_with(header, Opcode::Switch));
    if let Some(Type::Int { width: 33.., .. }) =
        selector.and_then(|it| module.ty(module.type_of(it)?))
    {
        hazards.at_branch(Rule::WideSelector, header, header);
    }
}

pub(super) fn ends_with(block: Block<'_>, opcode: Opcode) -> bool {
    block
        .terminator()
        .is_some_and(|terminator| terminator.opcode() == opcode)
}
