//! Bounds the loops of an invocation, so that a user's shader cannot hang the GPU.
//!
//! 1. The [`plan`] says which loops need a counter for the limit, and which one for the budget.
//! 2. [`closing`] makes each value that outlives such a loop a parameter of its merge block.
//! 3. [`counters`] declares the budget counters, and [`cut`] makes each loop exit when a counter
//!    runs out.
//! 4. [`zeros`] gives a zero to each value that a cut could leave undefined.
//!
//! Two things are then checked on the result, and the steps are repeated if either fails. First, a
//! cut can skip the increment of another loop's counter, so each trip count that the plan relied on
//! must still be provable. Second, a counter can make a uniform loop divergent, so `lint` must have
//! no new finding.

mod closing;
mod counters;
mod cut;
mod plan;
mod zeros;

use std::collections::{HashMap, HashSet};

use spirv_nest::analysis::{Target, TripCounts};
use spirv_nest::{Capability, Editor, Finding, Id, Module, Rule};

use self::counters::Storage;
use self::plan::Plan;
use crate::{Pass, PassError, mark_nonuniform, run_passes};

/// The budget of [`bound_loops`], unless the limit is larger.
pub const DEFAULT_LOOP_BUDGET: u32 = 1 << 20;

/// After this many rounds in which a trip count was lost, the plan stops relying on trip counts.
/// That keeps the time linear.
const MAX_ROUNDS_WITH_TRIP_COUNTS: usize = 4;

/// The result of [`bound_loops`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bounded {
    /// The new module. It equals the input byte for byte if that is structured and no loop needed a
    /// bound.
    pub module: Module<'static>,
    /// The label of the header of each loop that was given a bound, in order.
    pub headers: Vec<Id>,
    /// The `headers` whose loops could exceed the budget, and so count against it.
    pub budgeted: Vec<Id>,
}

/// [`bound_loops_with_budget`], with a budget of [`DEFAULT_LOOP_BUDGET`] or `limit`, whichever is larger.
///
/// # Errors
///
/// Fails in the same cases as [`bound_loops_with_budget`].
pub fn bound_loops(module: &Module<'_>, limit: u32) -> Result<Bounded, PassError> {
    bound_loops_with_budget(module, limit, limit.max(DEFAULT_LOOP_BUDGET))
}

/// Makes each loop exit when its header has run `limit` times since the loop was entered, or
/// `budget` times in the whole invocation. A loop that is [proved](TripCounts) to stay within both
/// is left alone.
///
/// A loop that is cut short looks as if its own test had failed, and never takes the values of a `break`.
///
/// # Errors
///
/// If the module is invalid or recursive, if its calls alone would run a function more than
/// `budget` times, or if a bound would give it a new [`lint`](spirv_nest::lint()) finding. Also if
/// the result would exceed a limit of SPIR-V.
pub fn bound_loops_with_budget(
    module: &Module<'_>,
    limit: u32,
    budget: u32,
) -> Result<Bounded, PassError> {
    // The loops of a kernel may lack merge instructions. A valid shader comes back unchanged.
    let module = spirv_nest::restructure(module)?.into_module();
    let counts = TripCounts::new(&module);
    let mut distrusted = HashSet::new();
    let mut rounds = 0;
    loop {
        let trusts = |header| rounds < MAX_ROUNDS_WITH_TRIP_COUNTS && !distrusted.contains(&header);
        let plan = Plan::new(&module, &counts, trusts, limit, budget)?;
        let headers: Vec<Id> = plan.cut_loops().map(|it| it.header).collect();
        let budgeted = plan.cut_loops().filter(|it| it.needs_budget);
        let budgeted = budgeted.map(|it| it.header).collect();
        let result = match headers.is_empty() {
            true => module,
            false => {
                let result = carry_out(&module, &plan)?;
                let lost = plan.lost_trip_counts(&result);
                if !lost.is_empty() {
                    distrusted.extend(lost);
                    rounds += 1;
                    continue;
                }
                result
            }
        };
        return Ok(Bounded {
            module: result,
            headers,
            budgeted,
        });
    }
}

const PASSES: &[Pass<Bounding>] = &[
    closing::close_loops,
    counters::declare,
    cut::cut_loops,
    zeros::define_skipped,
];

/// What the [`PASSES`] of one attempt share.
struct Bounding {
    plan: Plan,
    storage: Storage,
    /// For each loop that has a budget counter, by its header: a pointer to that counter.
    budgets: HashMap<Id, Id>,
}

impl Bounding {
    fn new(plan: &Plan, storage: Storage) -> Self {
        Self {
            plan: plan.clone(),
            storage,
            budgets: HashMap::new(),
        }
    }
}

/// Cuts the loops of `plan`, with the first kind of budget counter that adds no lint finding.
fn carry_out(module: &Module<'_>, plan: &Plan) -> Result<Module<'static>, PassError> {
    let attempt = |storage| {
        let mut editor = Editor::new(module);
        run_passes(&mut editor, &mut Bounding::new(plan, storage), PASSES)?;
        Ok::<_, PassError>(editor.finish()?)
    };
    let is_shader = !module.capabilities().any(|it| it == Capability::Kernel);
    let known = findings(module);
    let mut result = attempt(match is_shader {
        true => Storage::Private,
        false => Storage::Passed,
    })?;
    if plan.cut_loops().any(|it| it.needs_budget) {
        for storage in [Storage::Passed, Storage::PassedPerCall] {
            if added_finding(&known, &result).is_none() {
                return Ok(result);
            }
            result = attempt(storage)?;
        }
    }
    // An index that a cut makes divergent is legal once it is decorated `NonUniform`.
    let mut added = added_finding(&known, &result);
    if (added.as_ref()).is_some_and(|it| {
        matches!(
            it.1.rule(),
            Rule::MissingNonUniform | Rule::MissingCapability
        )
    }) {
        result = mark_nonuniform(&result)?.module;
        added = added_finding(&known, &result);
    }
    match added {
        None => Ok(result),
        Some((target, finding)) => Err(PassError::Unfit(format!(
            "a loop could be cut short for only some invocations, which is not safe for {target:?}{}: \
             {}. Give the loop a test that ends it, against a constant within the limit and the budget",
            (finding.function()).map_or(String::new(), |it| format!(" in the function {it}")),
            finding.message()
        ))),
    }
}

/// The lint findings for both targets.
fn findings(module: &Module<'_>) -> Vec<(Target, Finding)> {
    let of = |target| {
        let findings = spirv_nest::lint_uniformity(module, target).into_findings();
        findings.into_iter().map(move |it| (target, it))
    };
    of(Target::Vulkan).chain(of(Target::WebGpu)).collect()
}

/// A finding of `module` beyond the `known` ones. Edits move instructions, so findings are matched by
/// their function and rule.
fn added_finding(known: &[(Target, Finding)], module: &Module<'_>) -> Option<(Target, Finding)> {
    let key = |(target, it): &(Target, Finding)| (*target, it.function(), it.rule());
    let mut unmatched: HashMap<_, isize> = HashMap::new();
    for finding in known {
        *unmatched.entry(key(finding)).or_default() += 1;
    }
    findings(module).into_iter().find(|finding| {
        let count = unmatched.entry(key(finding)).or_default();
        *count -= 1;
        *count < 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The plan for an example.
    pub(super) fn plan(source: &str, limit: u32, budget: u32) -> Plan {
        let words = testkit::assemble::example(source);
        let module = Module::from_words(&words).unwrap();
        Plan::new(&module, &TripCounts::new(&module), |_| true, limit, budget).unwrap()
    }
}
