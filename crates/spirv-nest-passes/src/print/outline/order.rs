//! The order in which pseudocode lists the cases of a switch.
//!
//! A tree lists the default first, wherever it stood in the source. The text can only say `fallthrough` if a case
//! comes right before the one that it leads to, and its reader expects the default last.

use spirv_nest::{Construct, ConstructKind, EdgeKind, Event, Node, Region, RegionTree};

use crate::Map;

/// The other cases that a case leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Successors {
    None,
    /// The index of the only one.
    One(usize),
    Several,
}

/// The events of [`RegionTree::walk`], but with the regions of each construct in the order of [`regions_of`].
pub(super) fn walk<'t>(tree: &'t RegionTree<'t>) -> impl Iterator<Item = Event<'t>> {
    let mut upcoming = vec![Event::EnterRegion(tree.body())];
    std::iter::from_fn(move || {
        let event = upcoming.pop()?;
        let inner = upcoming.len();
        match event {
            Event::EnterRegion(region) => {
                upcoming.extend(region.nodes().filter_map(|node| match node {
                    Node::Block(block) => Some(Event::Block(block)),
                    Node::Construct(construct) => Some(Event::EnterConstruct(construct)),
                    _ => None,
                }));
                upcoming.push(Event::LeaveRegion(region));
            }
            Event::EnterConstruct(construct) => {
                if construct.kind() != ConstructKind::Loop {
                    upcoming.push(Event::Block(construct.header()));
                }
                upcoming.extend(
                    regions_of(tree, construct)
                        .into_iter()
                        .map(Event::EnterRegion),
                );
                upcoming.push(Event::LeaveConstruct(construct));
            }
            _ => {}
        }
        upcoming[inner..].reverse();
        Some(event)
    })
}

/// The regions of a construct, in the order of the text. As in the tree, each comes after all that lead to it.
pub(super) fn regions_of<'t>(tree: &RegionTree<'t>, construct: Construct<'t>) -> Vec<Region<'t>> {
    let regions: Vec<Region<'t>> = construct.regions().collect();
    if construct.kind() != ConstructKind::Switch {
        return regions;
    }
    let Some(successors) = successors_of(tree, construct, &regions) else {
        return regions;
    };
    // A case that leads to only one other waits for that one, and is placed right before it.
    let (mut waiting, mut stack) = (vec![Vec::new(); regions.len()], Vec::new());
    for (index, &successors) in successors.iter().enumerate() {
        match successors {
            Successors::One(next) => waiting[next].push(index),
            _ => stack.push(index),
        }
    }
    stack.sort_by_key(|&it| regions[it].is_default() && successors[it] == Successors::None);
    let mut order = Vec::new();
    while let Some(last) = stack.pop() {
        order.push(regions[last]);
        stack.append(&mut waiting[last]);
    }
    order.reverse();
    order
}

/// Where each case leads. `None` if one is entered from a construct that is nested in another, which is invalid, and
/// whose case could not be found in linear time.
fn successors_of(
    tree: &RegionTree<'_>,
    switch: Construct<'_>,
    cases: &[Region<'_>],
) -> Option<Vec<Successors>> {
    let mut case_of = Map::default();
    for (index, case) in cases.iter().enumerate() {
        for node in case.nodes() {
            if let Node::Block(block) = node {
                case_of.insert(block.id(), index);
            }
        }
    }
    let mut all = vec![Successors::None; cases.len()];
    for (index, case) in cases.iter().enumerate() {
        for edge in case.first_block()?.incoming() {
            if edge.source().id() != switch.header().id()
                && tree.edge_kind(edge) == Some(EdgeKind::Arm)
            {
                let successors = &mut all[*case_of.get(&edge.source().id())?];
                *successors = match *successors {
                    Successors::None => Successors::One(index),
                    Successors::One(known) if known == index => Successors::One(index),
                    _ => Successors::Several,
                };
            }
        }
    }
    Some(all)
}
