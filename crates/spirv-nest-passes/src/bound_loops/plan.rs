//! Decides which loops need which counters, from an upper bound on how often each header can run.

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv_nest::analysis::{CallGraph, TripCounts};
use spirv_nest::{
    Block, Capability, ConstructKind, ControlFlowStructurizer, Decoration, Event, Function, Id,
    Module, Opcode, op,
};

use crate::PassError;

/// How many calls one unit of a loop's budget pays for. An iteration that makes more calls costs
/// more units. Otherwise a loop could multiply the work of a large call graph that has no loop of
/// its own.
const CALLS_PER_UNIT: u64 = 64;

/// For each function, by its position in the plan: how many chains of calls lead to it from one
/// entry into the module, and how often it can run.
type Totals = BTreeMap<usize, (u64, u64)>;

/// The loops and calls of a module, and the counters that they need.
#[derive(Clone)]
pub(super) struct Plan {
    pub(super) limit: u32,
    /// The functions that have a body, each after those that it calls.
    pub(super) functions: Vec<Outline>,
    /// The position of each function in `functions`.
    positions: HashMap<Id, usize>,
    /// The position of each function in `functions`, in the order of the input.
    input_order: Vec<usize>,
}

/// The loops and calls of one function.
#[derive(Clone)]
pub(super) struct Outline {
    pub(super) id: Id,
    pub(super) callers: Callers,
    /// The loops, each before those that are nested in it.
    pub(super) loops: Vec<Loop>,
    pub(super) calls: Vec<Call>,
}

/// Where the calls of a function come from. A call from outside the module starts with a fresh budget.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Callers {
    /// The function is an entry point, or the module has no call to it.
    Outside,
    /// Only the module itself calls the function.
    Inside,
    /// The function is exported, and the module calls it too.
    Both,
}

#[derive(Clone)]
pub(super) struct Loop {
    pub(super) header: Id,
    /// The index of the enclosing loop.
    parent: Option<usize>,
    /// The loop's proved trip count, if that is within the limit. A loop without one needs a
    /// counter for the limit.
    proof: Option<Trips>,
    /// How often the loop's header may run in an invocation: the budget, divided by the cost of an
    /// iteration.
    pub(super) allowance: u32,
    pub(super) needs_budget: bool,
}

/// Upper bounds on a loop's iterations and header runs, each time that it is entered.
#[derive(Clone, Copy)]
struct Trips {
    iterations: u64,
    header_runs: u64,
}

#[derive(Clone)]
pub(super) struct Call {
    pub(super) result: Id,
    /// The position of the callee in [`Plan::functions`].
    pub(super) callee: usize,
    /// The index of the innermost loop that contains the call.
    parent: Option<usize>,
}

impl Loop {
    pub(super) fn needs_limit(&self) -> bool {
        self.proof.is_none()
    }
}

impl Trips {
    fn of(counts: &TripCounts, header: Block<'_>) -> Option<Self> {
        Some(Self {
            iterations: counts.max_iterations(header)?,
            header_runs: counts.max_header_runs(header)?,
        })
    }
}

impl Outline {
    pub(super) fn cut_loops(&self) -> impl Iterator<Item = &Loop> {
        (self.loops.iter()).filter(|it| it.needs_limit() || it.needs_budget)
    }
}

impl Plan {
    /// Plans the counters of `module`. `trusts` says whether the trip count of the loop with a
    /// given header may be relied on.
    pub(super) fn new(
        module: &Module<'_>,
        counts: &TripCounts,
        trusts: impl Fn(Id) -> bool,
        limit: u32,
        budget: u32,
    ) -> Result<Self, PassError> {
        if (module.capabilities()).any(|it| it == Capability::FunctionPointersINTEL) {
            return Err(PassError::Unfit(
                "calls through function pointers (FunctionPointersINTEL) cannot be bounded".into(),
            ));
        }
        let proof = |header: Block<'_>| {
            Trips::of(counts, header)
                .filter(|it| trusts(header.label()) && it.iterations <= limit.into())
        };
        let graph = CallGraph::new(module);
        let mut plan = Self {
            limit,
            functions: Vec::new(),
            positions: HashMap::new(),
            input_order: Vec::new(),
        };
        let order = graph.reachable_from(module.functions().map(Function::id));
        let entry_points: HashSet<Id> = module.entry_points().map(|it| it.function()).collect();
        for function in order.into_iter().filter_map(|it| module.function(it)) {
            let id = function.id();
            plan.require_bounded_callees(function, graph.callees(id))?;
            let is_exported = (module.decoration(id, Decoration::LinkageAttributes)).is_some();
            let callers = match is_exported {
                _ if entry_points.contains(&id) || graph.callers(id).is_empty() => Callers::Outside,
                true => Callers::Both,
                false => Callers::Inside,
            };
            let outline = plan.outline(function, callers, proof)?;
            plan.positions.insert(id, plan.functions.len());
            plan.functions.push(outline);
        }
        plan.input_order = (module.functions().map(|it| plan.positions[&it.id()])).collect();
        plan.set_allowances(budget);
        // Entry points that make the same calls have the same effect on the functions that they share.
        let mut counted = HashSet::new();
        for root in 0..plan.functions.len() {
            if plan.functions[root].callers == Callers::Inside {
                continue;
            }
            let mut totals = Totals::from([(root, (1, 1))]);
            plan.count_last(module, &mut totals, budget)?;
            if counted.insert(totals.clone()) {
                while !totals.is_empty() {
                    plan.count_last(module, &mut totals, budget)?;
                }
            }
        }
        Ok(plan)
    }

    /// The loops that get a counter, in the order of the input.
    pub(super) fn cut_loops(&self) -> impl Iterator<Item = &Loop> {
        (self.input_order.iter()).flat_map(|&it| self.functions[it].cut_loops())
    }

    /// The headers of the loops whose trip counts this plan relies on, but `result` does not prove.
    pub(super) fn lost_trip_counts(&self, result: &Module<'_>) -> Vec<Id> {
        let counts = TripCounts::new(result);
        let is_lost = |it: &&Loop| {
            let header = (result.definition(it.header)).and_then(|it| result.block_of(it));
            it.proof.zip(header).is_some_and(|(old, header)| {
                Trips::of(&counts, header).is_none_or(|new| new.header_runs > old.header_runs)
            })
        };
        let loops = self.functions.iter().flat_map(|it| &it.loops);
        loops.filter(is_lost).map(|it| it.header).collect()
    }

    /// Refuses recursion, and loops or calls in a function that an instruction runs as a callback.
    fn require_bounded_callees(
        &self,
        function: Function<'_>,
        callees: &[Id],
    ) -> Result<(), PassError> {
        let module = function.module();
        let is_open =
            |&&it: &&Id| module.function(it).is_some() && !self.positions.contains_key(&it);
        if let Some(&callee) = callees.iter().find(is_open) {
            return Err(PassError::Unfit(format!(
                "{} is recursive, so its calls cannot be bounded",
                describe(callee, module.name(callee))
            )));
        }
        if callees.is_empty() {
            return Ok(());
        }
        for instruction in function.instructions() {
            if instruction.opcode() == Opcode::FunctionCall
                || module.facts(instruction).is_debug_info()
            {
                continue;
            }
            for id in module.operands(instruction).filter_map(|it| it.ok()?.id()) {
                if let Some(callee) = self.positions.get(&id).map(|&it| &self.functions[it])
                    && !(callee.loops.is_empty() && callee.calls.is_empty())
                {
                    return Err(PassError::Unfit(format!(
                        "{} runs {} any number of times, so the loops and calls there cannot be bounded",
                        instruction.opcode(),
                        describe(id, module.name(id))
                    )));
                }
            }
        }
        Ok(())
    }

    fn outline(
        &self,
        function: Function<'_>,
        callers: Callers,
        proof: impl Fn(Block<'_>) -> Option<Trips>,
    ) -> Result<Outline, PassError> {
        let (mut loops, mut calls, mut parent) = (Vec::<Loop>::new(), Vec::new(), None);
        let tree = ControlFlowStructurizer::new().structurize(function)?;
        for event in tree.walk() {
            match event {
                Event::EnterConstruct(it) if it.kind() == ConstructKind::Loop => {
                    loops.push(Loop {
                        header: it.header().label(),
                        parent,
                        proof: proof(it.header()),
                        allowance: 0,
                        needs_budget: false,
                    });
                    parent = Some(loops.len() - 1);
                }
                Event::LeaveConstruct(it) if it.kind() == ConstructKind::Loop => {
                    parent = parent.and_then(|it| loops[it].parent);
                }
                Event::Block(block) => calls.extend(
                    (block.instructions())
                        .filter_map(|it| it.decode::<op::FunctionCall>())
                        .filter_map(|it| {
                            Some(Call {
                                result: it.id,
                                callee: *self.positions.get(&it.function)?,
                                parent,
                            })
                        }),
                ),
                _ => {}
            }
        }
        Ok(Outline {
            id: function.id(),
            callers,
            loops,
            calls,
        })
    }

    /// Charges each loop for the calls of one iteration, except those that an inner loop pays for.
    fn set_allowances(&mut self, budget: u32) {
        // For each function so far: how many calls it makes outside loops, directly or not.
        let mut expansions: Vec<u64> = Vec::new();
        for function in &mut self.functions {
            let (mut outside, mut inside) = (0_u64, vec![0; function.loops.len()]);
            for call in &function.calls {
                let total = call.parent.map_or(&mut outside, |it| &mut inside[it]);
                *total = (total.saturating_add(expansions[call.callee])).saturating_add(1);
            }
            for (it, calls) in function.loops.iter_mut().zip(inside) {
                let cost = u32::try_from(calls.div_ceil(CALLS_PER_UNIT)).unwrap_or(u32::MAX);
                it.allowance = (budget / cost.max(1)).max(1);
            }
            expansions.push(outside);
        }
    }

    /// Removes the last function from `totals`; all its callers have been counted by then. Marks
    /// those of its loops that could exceed their allowance, and adds its calls to `totals`.
    fn count_last(
        &mut self,
        module: &Module<'_>,
        totals: &mut Totals,
        budget: u32,
    ) -> Result<(), PassError> {
        let Some((position, (chains, runs))) = totals.pop_last() else {
            return Ok(());
        };
        let function = &mut self.functions[position];
        if chains > budget.into() {
            return Err(PassError::Unfit(format!(
                "calls alone can run {} {chains} times, which is over the budget of {budget}",
                describe(function.id, module.name(function.id))
            )));
        }
        let mut body_runs: Vec<u64> = Vec::with_capacity(function.loops.len());
        for it in &mut function.loops {
            let entries = it.parent.map_or(runs, |parent| body_runs[parent]);
            let trips = it.proof.unwrap_or(Trips {
                iterations: self.limit.into(),
                header_runs: self.limit.into(),
            });
            let allowance = u64::from(it.allowance);
            it.needs_budget |= entries.saturating_mul(trips.header_runs) > allowance;
            // Code on the way out of a loop runs even if the first test fails.
            body_runs.push((entries.saturating_mul(trips.iterations.max(1))).min(allowance));
        }
        for call in &function.calls {
            let total = totals.entry(call.callee).or_default();
            total.0 = total.0.saturating_add(chains);
            total.1 = (total.1).saturating_add(call.parent.map_or(runs, |it| body_runs[it]));
        }
        Ok(())
    }
}

/// Describes a function for a message.
pub(super) fn describe(function: Id, name: Option<&str>) -> String {
    match name {
        Some(name) => format!("the function {function} {name:?}"),
        None => format!("the function {function}"),
    }
}
