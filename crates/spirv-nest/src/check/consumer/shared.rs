//! Searches for the hazards that several profiles share.

use super::{HazardKind, Hazards};
use crate::binary::{Id, Opcode};
use crate::module::{Block, BlockId, Type};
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

pub(super) fn find_far_exits(tree: &RegionTree<'_>, hazards: &mut Hazards) {
    for source in tree.function().blocks() {
        for target in source.successors() {
            if let Some(innermost) = tree.constructs_left(source.id(), target).next() {
                hazards.at_branch(HazardKind::FarExit, source, innermost.header());
            }
        }
    }
}

/// Finds the edges from one arm into another, where `is_hazard` accepts the arm that is entered.
pub(super) fn find_edges_between_arms(
    tree: &RegionTree<'_>,
    hazards: &mut Hazards,
    is_hazard: impl Fn(BlockId) -> bool,
) {
    for source in (tree.function().blocks()).filter(|it| it.merge_info().is_none()) {
        for target in source.successors() {
            if tree.kind_of_edges(source.id(), target) == Some(EdgeKind::Arm)
                && is_hazard(target)
                && let Some((_, selection)) = tree.entered_as(target)
            {
                let kind = match selection.kind() {
                    ConstructKind::Switch => HazardKind::Fallthrough,
                    _ => HazardKind::EarlyJoin,
                };
                hazards.at_branch(kind, source, selection.header());
            }
        }
    }
}

/// Finds the values that leave a region of `construct` without being a block argument, and that
/// `is_hazard` accepts.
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
