//! What keeps regions from being closed.

use super::{Hazards, Rule, shared};
use crate::binary::UnknownOperands;
use crate::tree::RegionTree;

pub(super) fn find(tree: &RegionTree<'_>, hazards: &mut Hazards) -> Result<(), UnknownOperands> {
    shared::find_far_exits(tree, hazards);
    for (edge, selection) in shared::edges_between_arms(tree) {
        shared::add_edge_between_arms(hazards, edge, selection);
    }
    let escapes = tree.escapes()?;
    for construct in shared::constructs(tree) {
        for &value in escapes
            .escaping(construct)
            .iter()
            .chain(escapes.crossing(construct))
        {
            hazards.at_value(Rule::EscapingValue, value, construct.header());
        }
    }
    Ok(())
}
