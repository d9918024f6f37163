//! Makes each exit leave one construct at a time.
//!
//! An edge that must stop at the end of a selection sets a selector, and goes to a new merge block
//! of that selection, called its **landing**. There, a test of the selector sends control on
//! towards the edge's destination. All other paths go on to the old merge block.
//!
//! ```text
//! loop {                      loop {
//!     if a { break }    =>        if a { s = 1 } else { s = 0 }
//!     rest                        break if s == 1
//! }                               rest
//!                             }
//! ```

use std::collections::BTreeMap;

use crate::draft::{Draft, EdgeRef, Nest, Selector};
use crate::graph::PerBlock;
use crate::module::BlockId;

/// Which edges must stop at the end of which constructs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    AllAtSelections,
    LoopBreaksAtSwitches,
}

/// The new merge block of a selection.
struct Landing {
    block: BlockId,
    /// The destinations of the edges that stop here, each with the header of the selection at which
    /// it stops next.
    onward: Vec<(BlockId, Option<BlockId>)>,
}

/// An edge to a merge block or a continue target.
struct Departure {
    edge: EdgeRef,
    /// The header whose merge instruction names the edge's target.
    owner: BlockId,
    first_stop: Option<BlockId>,
}

struct Plan {
    /// For each merge block and continue target, the header whose merge instruction names it.
    owner_of: PerBlock<Option<BlockId>>,
    /// Whether a departure leads to each block.
    is_entered: PerBlock<bool>,
    /// The landing of each selection, by its header.
    landings: BTreeMap<BlockId, Landing>,
    departures: Vec<Departure>,
}

pub(super) fn stage(draft: &mut Draft<'_>, stop: Stop) {
    let plan = Plan::new(draft, stop);
    if draft.body.uses_flags {
        let mut flags = Selector::of_flags();
        plan.build_landings(draft, &mut flags);
        plan.raise_flags(draft, &mut flags);
    } else {
        let mut selector = Selector::default();
        let is_tested = plan.build_landings(draft, &mut selector);
        plan.redirect_departures(draft, is_tested.then_some(&mut selector));
    }
}

impl Plan {
    fn new(draft: &mut Draft<'_>, stop: Stop) -> Self {
        let nest = Nest::new(draft);
        let mut plan = Self {
            owner_of: draft.table(None),
            is_entered: draft.table(false),
            landings: BTreeMap::new(),
            departures: Vec::new(),
        };
        for header in nest.order() {
            for target in draft[header].declared_targets().filter(|&it| it != header) {
                plan.owner_of[target] = Some(header);
            }
        }
        for source in nest.order() {
            for edge in draft.edges(source) {
                let target = draft.target(edge);
                if let Some(owner) = plan.owner_of[target]
                    && nest.position(source) < nest.position(target)
                {
                    let stops = stops_of(draft, &nest, edge, owner, stop);
                    plan.add_stops(draft, target, &stops);
                    plan.departures.push(Departure {
                        edge,
                        owner,
                        first_stop: stops.first().copied(),
                    });
                }
            }
        }
        plan
    }

    fn add_stops(&mut self, draft: &mut Draft<'_>, target: BlockId, stops: &[BlockId]) {
        self.is_entered[target] = true;
        for (index, &header) in stops.iter().enumerate() {
            let new = || Landing {
                block: draft.add_block(),
                onward: Vec::new(),
            };
            let landing = self.landings.entry(header).or_insert_with(new);
            let onward = (target, stops.get(index + 1).copied());
            if landing.onward.contains(&onward) {
                break;
            }
            landing.onward.push(onward);
        }
    }

    /// The block that an edge to `target` must go to now. An edge to a selection's own merge block
    /// goes to that selection's landing too.
    fn arrival(&self, target: BlockId, next_stop: Option<BlockId>) -> BlockId {
        let header = next_stop.or(self.owner_of[target]);
        header
            .and_then(|it| self.landings.get(&it))
            .map_or(target, |landing| landing.block)
    }

    /// Gives each landing its tests and edges. Returns whether any landing tests the selector.
    fn build_landings(&self, draft: &mut Draft<'_>, selector: &mut Selector) -> bool {
        let mut is_tested = false;
        for (&header, landing) in &self.landings {
            let route = |&(target, next): &_| (target, self.arrival(target, next));
            let mut routes: Vec<(BlockId, BlockId)> = landing.onward.iter().map(route).collect();
            let merge = draft[header]
                .merge_block()
                .filter(|&it| self.is_entered[it]);
            let through = merge.map(|merge| (merge, merge));
            // Only the last route needs no test, and only the last two routes can share one branch.
            if draft.body.uses_flags {
                routes.extend(through);
                while matches!(routes[..], [.., one, other] if one.1 == other.1) {
                    routes.pop();
                }
            } else {
                routes.dedup_by_key(|route| route.1);
                routes.splice(routes.len() - 1..routes.len() - 1, through);
            }
            is_tested |= routes.len() > 1;
            test_in_turn(draft, landing.block, selector, &routes);
            draft[header].set_merge_block(landing.block);
        }
        is_tested
    }

    /// Redirects the departures, and makes them set flags. An edge that passes only the landing of
    /// its own selection sets none.
    fn raise_flags(&self, draft: &mut Draft<'_>, flags: &mut Selector) {
        let mut raised: BTreeMap<BlockId, BlockId> = BTreeMap::new();
        let mut sources = Vec::new();
        for &Departure {
            mut edge,
            owner,
            first_stop,
        } in &self.departures
        {
            let target = draft.target(edge);
            if first_stop.is_some() {
                edge = draft.raise(edge, flags, target);
                raised.insert(target, owner);
            }
            draft.redirect(edge, self.arrival(target, first_stop));
            sources.push(edge.source);
        }
        for (target, owner) in raised {
            draft.lower(owner, flags, target);
        }
        sources.dedup();
        for source in sources {
            draft.separate_edges(source);
        }
    }

    fn redirect_departures(&self, draft: &mut Draft<'_>, mut selector: Option<&mut Selector>) {
        let mut sources = Vec::new();
        for &Departure {
            edge,
            owner,
            first_stop,
        } in &self.departures
        {
            if first_stop.is_some() || self.landings.contains_key(&owner) {
                let target = draft.target(edge);
                if let Some(selector) = &mut selector {
                    draft.select(edge, selector, target);
                }
                draft.redirect(edge, self.arrival(target, first_stop));
                sources.push(edge.source);
            }
        }
        sources.dedup();
        for source in sources {
            draft.separate_edges(source);
        }
    }
}

/// The headers of the selections at whose end `edge` must stop, innermost first.
fn stops_of(
    draft: &Draft<'_>,
    nest: &Nest,
    edge: EdgeRef,
    owner: BlockId,
    stop: Stop,
) -> Vec<BlockId> {
    let breaks_loop =
        draft[owner].heads_loop() && draft[owner].merge_block() == Some(draft.target(edge));
    let stops_at = |&header: &BlockId| match stop {
        Stop::AllAtSelections => draft[header].heads_selection(),
        Stop::LoopBreaksAtSwitches => breaks_loop && draft[header].is_switch(),
    };
    nest.ancestry(edge.source)
        .take_while(|&it| it != owner)
        .filter(stops_at)
        .collect()
}

/// Tests the selector with one conditional branch for each route. A switch is not used, since it
/// would be one more construct to leave.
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
