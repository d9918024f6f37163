//! Places phis for one problem at a time.
//!
//! The [`PhiPlacer`](crate::graph::PhiPlacer) proposes the blocks. A phi is made only when a read
//! needs it, and is dropped again if all its inputs are the same. The cost is proportional to the
//! dominance frontiers and the phis, never to the length of a live range, and a budget bounds it.

use super::values::Values;
use super::{Few, Phi, Problem, Scoping, Visibility};
use crate::analysis::Reaching;
use crate::binary::{Decoration, Id};
use crate::draft::Draft;
use crate::graph::{Offer, PerBlock};
use crate::limits::MAX_PHI_PAIRS;
use crate::module::BlockId;

/// The budget of a problem for each of its definitions, assignments and reads. A step along a
/// dominance frontier costs one, and so does a phi pair.
const ALLOWANCE: usize = 8;

/// How much one problem may take from the function's shared reserve, beyond its own allowance.
const OVERDRAFT: usize = 2048;
/// The reserve of the smallest function. It is large enough that no ordinary shader needs a spill.
const BASE_RESERVE: usize = 4 * OVERDRAFT;
/// The reserve grows by one for this many words of the function, which keeps the size of the phis
/// linear in the size of the function.
const WORDS_PER_RESERVE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Value {
    Undef,
    Id(Id),
    /// The phi at the site with this index.
    Phi(usize),
}

/// A block that may need a phi.
struct PhiSite {
    block: BlockId,
    /// The id that the phi must have, because it is a block parameter.
    id: Option<Id>,
    /// The phi's value for each predecessor. `None` until some read needs the phi.
    inputs: Option<Few<Value>>,
    /// The value that replaces the phi, if all its inputs are the same.
    replacement: Option<Value>,
}

pub(super) struct Solver<'s> {
    visibility: &'s Visibility<'s>,
    values: Values,
    /// What is left of the reserve that all problems share.
    reserve: usize,
    takes_phis: PerBlock<bool>,
    site_of: PerBlock<Option<usize>>,
    phis: PerBlock<Vec<Phi>>,

    // What is left of the current problem's budget. The next two fields belong to the current
    // problem too.
    budget: usize,
    sites: Vec<PhiSite>,
    reaching: Reaching<Value>,

    // Worklists, kept to reuse their allocations.
    unexplored: Vec<BlockId>,
    wanted: Vec<Value>,
}

impl<'s> Solver<'s> {
    pub(super) fn new(draft: &Draft<'_>, visibility: &'s Visibility<'s>, values: Values) -> Self {
        let fits_a_phi = |block: BlockId| visibility.predecessors(block).len() <= MAX_PHI_PAIRS;
        let mut takes_phis: PerBlock<bool> = draft.block_ids().map(fits_a_phi).collect();
        if matches!(visibility.scoping, Scoping::DominanceWithoutLoopResults) {
            let loops = draft.block_ids().filter(|&block| draft[block].heads_loop());
            for merge in loops.filter_map(|header| draft[header].merge_block()) {
                takes_phis[merge] = false;
            }
        }
        Self {
            visibility,
            values,
            reserve: BASE_RESERVE
                + (draft.function.end() - draft.function.offset()) / WORDS_PER_RESERVE,
            takes_phis,
            site_of: draft.table(None),
            phis: draft.block_ids().map(|_| Vec::new()).collect(),
            budget: 0,
            sites: Vec::new(),
            reaching: Reaching::default(),
            unexplored: Vec::new(),
            wanted: Vec::new(),
        }
    }

    /// Places the phis of `problem`, and returns the value of each read. `None` if the problem must
    /// be spilled instead.
    pub(super) fn solve(
        &mut self,
        draft: &mut Draft<'_>,
        problem: &Problem,
        may_spill: bool,
    ) -> Option<Few<Id>> {
        let overdraft = self.reserve.min(OVERDRAFT);
        let allowance = ALLOWANCE
            * (problem.definitions.len().max(1) + problem.assignments.len() + problem.reads.len());
        self.budget = if may_spill {
            allowance + overdraft
        } else {
            usize::MAX
        };

        let results = self
            .plan(draft, problem)
            .map(|reads| self.commit(draft, problem, &reads));
        self.reserve -= overdraft.saturating_sub(self.budget);
        for site in self.sites.drain(..) {
            self.site_of[site.block] = None;
        }
        results
    }

    /// The fast path, for a parameter whose variable is assigned on exactly the edges into its
    /// block. Most parameters are like that, and their phi needs no search.
    pub(super) fn keep_untouched_phi(
        &mut self,
        draft: &Draft<'_>,
        problem: &Problem,
    ) -> Option<Id> {
        let [(block, Some(id))] = problem.reads[..] else {
            return None;
        };
        let (assignments, sources) = (&problem.assignments, self.visibility.predecessors(block));
        let is_untouched = self.takes_phis[block]
            && assignments.len() == sources.len()
            && assignments.iter().all(|it| draft.target(it.0) == block);
        is_untouched.then(|| {
            let mut pairs: Few<_> = assignments.iter().map(|it| (it.1, it.0.source)).collect();
            pairs.sort_unstable_by_key(|&(_, source)| source);
            let ty = problem.ty;
            self.phis[block].push(Phi { id, ty, pairs });
            id
        })
    }

    /// Each block's phis, those of its parameters first and in their order.
    pub(super) fn into_phis(mut self, draft: &Draft<'_>) -> PerBlock<Vec<Phi>> {
        for block in draft.block_ids() {
            let params = &draft[block].params;
            if self.phis[block].len() > 1 && !params.is_empty() {
                let mut ranks: Few<(Id, usize)> = params.iter().map(|it| it.id).zip(0..).collect();
                ranks.sort_unstable();
                self.phis[block].sort_by_key(|phi| {
                    let found = ranks.binary_search_by_key(&phi.id, |it| it.0);
                    found.map_or(usize::MAX, |index| ranks[index].1)
                });
            }
        }
        self.phis
    }

    fn spend(&mut self, cost: usize) -> Option<()> {
        let left = self.budget.checked_sub(cost);
        self.budget = left.unwrap_or(0);
        left.map(drop)
    }

    fn site(&mut self, block: BlockId) -> usize {
        *self.site_of[block].get_or_insert_with(|| {
            self.sites.push(PhiSite {
                block,
                id: None,
                inputs: None,
                replacement: None,
            });
            self.sites.len() - 1
        })
    }

    /// Decides where phis go, and returns the value of each read. `None` if the budget runs out, or
    /// a phi is needed where none is allowed.
    fn plan(&mut self, draft: &Draft<'_>, problem: &Problem) -> Option<Few<Value>> {
        let mut assigned: Few<(BlockId, BlockId, Id)> = problem
            .assignments
            .iter()
            .map(|&(edge, value)| (draft.target(edge), edge.source, value))
            .collect();
        assigned.sort_unstable();
        for &(target, ..) in &assigned {
            self.site(target);
        }
        self.close_frontier(draft, problem)?;
        for &(block, id) in problem.reads.iter().filter(|read| read.1.is_some()) {
            let site = self.site(block);
            self.sites[site].id = id;
        }
        self.index_reaching(problem);

        let reads: Few<Value> = problem
            .reads
            .iter()
            .map(|&(block, _)| self.at_start(block))
            .collect();
        self.demand(&reads, &assigned)?;
        self.drop_trivial_phis();
        self.sites
            .iter()
            .all(|site| !site.is_kept() || self.takes_phis[site.block])
            .then_some(reads)
    }

    /// Adds a site for each block of the iterated dominance frontier.
    fn close_frontier(&mut self, draft: &Draft<'_>, problem: &Problem) -> Option<()> {
        let (visibility, nest) = (self.visibility, self.visibility.nest);
        let defining = problem.definitions.iter().map(|&(block, _)| block);
        let origins = problem
            .assignments
            .iter()
            .map(|(edge, _)| edge.source)
            .chain(defining.clone());
        let positions = origins.map(|block| nest.position(block));
        let (first, last) = (
            positions.clone().min().unwrap_or(0),
            positions.max().unwrap_or(0),
        );
        // A value that is only set inside a loop is set again before a later iteration reads it, so
        // it needs no phi in the header.
        let dies_at = |header: BlockId| {
            let merge = draft[header]
                .merge_block()
                .filter(|_| draft[header].heads_loop());
            let span = merge
                .filter(|_| !draft[header].is_dispatch)
                .map(|merge| nest.span(header, merge));
            span.is_some_and(|span| span.contains(&first) && span.contains(&last))
        };

        let mut unexplored = std::mem::take(&mut self.unexplored);
        unexplored.clear();
        unexplored.extend(self.sites.iter().map(|site| site.block).chain(defining));
        let is_within_budget = visibility.phi_placer().place(&mut unexplored, |join| {
            if self.spend(1).is_none() {
                Offer::OverBudget
            } else if self.site_of[join].is_some() || dies_at(join) {
                Offer::Declined
            } else {
                self.site(join);
                Offer::Taken
            }
        });
        self.unexplored = unexplored;
        is_within_budget.then_some(())
    }

    fn index_reaching(&mut self, problem: &Problem) {
        let sites = self.sites.iter().zip(0..);
        let phis = sites.map(|(site, index)| (site.block, Value::Phi(index)));
        // A block's definition comes after its phi, and so is the value at the end of the block.
        let definitions = problem
            .definitions
            .iter()
            .map(|&(block, id)| (block, Value::Id(id)));
        (self.reaching).compute(
            self.visibility.flow(),
            Value::Undef,
            phis.chain(definitions),
        );
    }

    fn at_start(&self, block: BlockId) -> Value {
        match (
            self.site_of[block],
            self.visibility.flow().immediate_dominator(block),
        ) {
            (Some(site), _) => Value::Phi(site),
            (None, dominator) => dominator.map_or(Value::Undef, |it| {
                self.reaching.at_end(self.visibility.flow(), it)
            }),
        }
    }

    /// Finds the inputs of every phi that the reads depend on.
    fn demand(&mut self, reads: &[Value], assigned: &[(BlockId, BlockId, Id)]) -> Option<()> {
        let mut wanted = std::mem::take(&mut self.wanted);
        wanted.extend(reads);
        while let Some(value) = wanted.pop() {
            let Value::Phi(site) = value else { continue };
            if self.sites[site].inputs.is_some() {
                continue;
            }
            let block = self.sites[site].block;
            let sources = self.visibility.predecessors(block).iter().copied();
            self.spend(sources.len())?;
            let input = |source: BlockId| match assigned
                .binary_search_by_key(&(block, source), |it| (it.0, it.1))
            {
                Ok(index) => Value::Id(assigned[index].2),
                Err(_) => self.reaching.at_end(self.visibility.flow(), source),
            };
            let inputs: Few<Value> = sources.map(input).collect();
            wanted.extend(&inputs);
            self.sites[site].inputs = Some(inputs);
        }
        self.wanted = wanted;
        Some(())
    }

    fn drop_trivial_phis(&mut self) {
        let mut order: Few<usize> = (0..self.sites.len())
            .filter(|&site| self.sites[site].is_kept())
            .collect();
        order.sort_unstable_by_key(|&site| self.visibility.nest.position(self.sites[site].block));
        for index in order {
            let site = &self.sites[index];
            let inputs = site
                .inputs
                .iter()
                .flatten()
                .map(|&input| self.resolve(input));
            let mut others =
                inputs.filter(|&input| input != Value::Undef && input != Value::Phi(index));
            let only = others.next().unwrap_or(Value::Undef);
            if site.id.is_none()
                && others.all(|other| other == only)
                && self.is_visible(only, site.block)
            {
                self.sites[index].replacement = Some(only);
            }
        }
    }

    /// Whether `value` is available at the start of `block`.
    fn is_visible(&self, value: Value, block: BlockId) -> bool {
        let defining = match value {
            Value::Undef => None,
            Value::Id(id) => self.values.site(id).map(|site| site.block),
            Value::Phi(site) => Some(self.sites[site].block),
        };
        defining.is_none_or(|defining| {
            defining != block && self.visibility.flow().dominates(defining, block)
        })
    }

    /// The replacement of `value` if it is a dropped phi, or else `value` itself. A replacement
    /// dominates its site and was resolved earlier, so one step is enough.
    fn resolve(&self, value: Value) -> Value {
        match value {
            Value::Phi(site) => self.sites[site].replacement.unwrap_or(value),
            _ => value,
        }
    }

    /// Makes the phis that are kept, and returns the id of each read.
    fn commit(&mut self, draft: &mut Draft<'_>, problem: &Problem, reads: &[Value]) -> Few<Id> {
        let (ty, mut is_relaxed) = (problem.ty, None);
        for site in self
            .sites
            .iter_mut()
            .filter(|site| site.is_kept() && site.id.is_none())
        {
            let id = *site.id.insert(draft.globals.fresh_id());
            self.values.insert_phi(id, site.block, ty);
            problem.decorate(draft, id);
            if *is_relaxed.get_or_insert_with(|| problem.is_relaxed(draft)) {
                draft.globals.mark(id, Decoration::RelaxedPrecision);
            }
        }
        let mut id_of = |this: &Self, value: Value| match this.resolve(value) {
            Value::Id(id) => id,
            Value::Phi(site) => this.sites[site]
                .id
                .expect("a demanded phi is kept or replaced"),
            Value::Undef => draft.globals.undef(ty),
        };
        for (index, site) in self
            .sites
            .iter()
            .enumerate()
            .filter(|(_, site)| site.is_kept())
        {
            let inputs = site
                .inputs
                .iter()
                .flatten()
                .map(|&input| id_of(self, input));
            let pairs = inputs
                .zip(self.visibility.predecessors(site.block).iter().copied())
                .collect();
            let phi = Phi {
                id: id_of(self, Value::Phi(index)),
                ty,
                pairs,
            };
            self.phis[site.block].push(phi);
        }
        reads.iter().map(|&read| id_of(self, read)).collect()
    }
}

impl PhiSite {
    fn is_kept(&self) -> bool {
        self.inputs.is_some() && self.replacement.is_none()
    }
}
