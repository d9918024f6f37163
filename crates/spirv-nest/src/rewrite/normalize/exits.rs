//! Exits that leave one construct at a time.
//!
//! An edge that must stop at a selection sets a selector and goes to a new merge block of that
//! selection. There a test sends it on, and lets all others through to the old merge block.

use std::collections::BTreeMap;

use crate::draft::{Draft, EdgeRef, Nest, Selector};
use crate::module::BlockId;

/// Which edges must stop at the end of which constructs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    AllAtSelections,
    LoopBreaksAtSwitches,
}

/// The new merge block of a selection.
struct Relay {
    block: BlockId,
    /// The destinations of the edges that stop here, each with the header of its next stop.
    hops: Vec<(BlockId, Option<BlockId>)>,
}

struct Departure {
    edge: EdgeRef,
    /// The header whose merge block or continue target it goes to.
    owner: BlockId,
    first_stop: Option<BlockId>,
}

pub(super) fn relay(draft: &mut Draft<'_>, stop: Stop) {
    let nest = Nest::new(draft);
    let mut owner_of = draft.table(None);
    for header in nest.order() {
        let targets = draft[header]
            .declared_targets()
            .filter(|&target| target != header);
        targets.for_each(|target| owner_of[target] = Some(header));
    }

    let (mut relays, mut exits): (BTreeMap<BlockId, Relay>, Vec<Departure>) = Default::default();
    let mut is_entered = draft.table(false);
    for edge in nest
        .order()
        .flat_map(|block| draft.edges(block))
        .collect::<Vec<_>>()
    {
        let target = draft.target(edge);
        let Some(owner) =
            owner_of[target].filter(|_| nest.position(edge.source) < nest.position(target))
        else {
            continue;
        };
        let breaks_loop = draft[owner].heads_loop() && draft[owner].merge_block() == Some(target);
        let stops_at = |header: &BlockId| match stop {
            Stop::AllAtSelections => draft[*header].heads_selection(),
            Stop::LoopBreaksAtSwitches => breaks_loop && draft[*header].is_switch(),
        };
        let stops: Vec<BlockId> = nest
            .ancestry(edge.source)
            .take_while(|&it| it != owner)
            .filter(stops_at)
            .collect();
        for (index, &header) in stops.iter().enumerate() {
            let relay = relays.entry(header).or_insert_with(|| Relay {
                block: draft.add_block(),
                hops: Vec::new(),
            });
            let hop = (target, stops.get(index + 1).copied());
            if relay.hops.contains(&hop) {
                break;
            }
            relay.hops.push(hop);
        }
        is_entered[target] = true;
        exits.push(Departure {
            edge,
            owner,
            first_stop: stops.first().copied(),
        });
    }

    // An edge to a selection's own merge block arrives at its relay too.
    let arrival = |target: BlockId, stop: Option<BlockId>| {
        stop.or(owner_of[target])
            .and_then(|header| relays.get(&header))
            .map_or(target, |relay| relay.block)
    };
    let (mut selector, mut is_tested) = (Selector::default(), false);
    for (&header, relay) in &relays {
        let mut routes: Vec<_> = relay
            .hops
            .iter()
            .map(|&(target, next)| (target, arrival(target, next)))
            .collect();
        routes.dedup_by_key(|route| route.1);
        // Only the last route needs no test, and only the last two can share a branch that goes on.
        let own = draft[header]
            .merge_block()
            .filter(|&merge| is_entered[merge]);
        own.into_iter()
            .for_each(|merge| routes.insert(routes.len() - 1, (merge, merge)));
        is_tested |= routes.len() > 1;
        test_in_turn(draft, relay.block, &mut selector, &routes);
        draft[header].set_merge_block(relay.block);
    }
    exits.retain(|exit| exit.first_stop.is_some() || relays.contains_key(&exit.owner));
    for &Departure {
        edge, first_stop, ..
    } in &exits
    {
        let target = draft.target(edge);
        if is_tested {
            draft.select(edge, &mut selector, target);
        }
        draft.redirect(edge, arrival(target, first_stop));
    }
    exits.dedup_by_key(|exit| exit.edge.source);
    exits
        .iter()
        .for_each(|exit| draft.separate_edges(exit.edge.source));
}

/// A switch would be one more construct to leave, so this takes one conditional branch for each route.
fn test_in_turn(
    draft: &mut Draft<'_>,
    mut block: BlockId,
    selector: &mut Selector,
    routes: &[(BlockId, BlockId)],
) {
    let mut rest = routes;
    while let [route, others @ ..] = rest
        && others.len() > 1
    {
        let next = draft.add_block();
        draft.dispatch(block, selector, &[*route], next);
        (block, rest) = (next, others);
    }
    if let Some((last, tested)) = rest.split_last() {
        draft.dispatch(block, selector, tested, last.1);
    }
}
