//! The hazards of the regions profile: the edges and values that keep a region from being closed.

use super::{Hazards, shared};
use crate::binary::UnknownOperands;
use crate::tree::{Escapes, RegionTree};

pub(super) fn find(
    tree: &RegionTree<'_>,
    hazards: &mut Hazards,
) -> Result<Escapes, UnknownOperands> {
    shared::find_far_exits(tree, hazards);
    shared::find_edges_between_arms(tree, hazards, |_| true);
    let escapes = tree.innermost_escapes()?;
    for construct in shared::constructs(tree) {
        shared::find_escaping_values(&escapes, construct, hazards, |_| true);
    }
    Ok(escapes)
}
