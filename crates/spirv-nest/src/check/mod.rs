//! The rules of control flow, as `spirv-val` 2026.4 enforces them. `docs/rules.md` explains each.
//!
//! Every pass takes linear time, or has a logarithmic factor for dominators and for finding a
//! value's block. A pass omits a finding only if it follows from a fault that is already reported.
//! So a function without errors has passed every rule in full.

mod consumer;
mod faults;
mod finding;
mod fingerprint;
mod flow;
mod layout;
mod operands;
mod plain;
mod report;
mod rule;
mod shape;
mod structure;
mod undefined;
mod values;

pub(crate) use consumer::{Hazard, HazardKind, hazards, naga_module_hazards};
pub use consumer::{Profile, check_for};
pub use finding::{Finding, Severity};
pub use fingerprint::Fingerprint;
pub(crate) use plain::is_plain_tree;
pub use rule::Rule;
pub(crate) use undefined::undefined_id;

use std::cell::LazyCell;

use crate::analysis::{Cfg, Context, Declarations};
use crate::binary::Opcode;
use crate::module::{BlockId, Function, Module};
use crate::tree::Escapes;
use flow::Flow;
use report::Report;

/// Finds every fault in a module's control flow, in the order of the input.
///
/// This is not a full validator: it looks at blocks, branches, merge instructions, phis, where
/// values are used, and whether every id is defined. A module with the Shader capability that gets no [error](Severity::Error) has a
/// tree for each function.
///
/// ```
/// # let bytes = testkit::fixture("cases/break-from-selection.spv");
/// let module = spirv_nest::Module::from_bytes(&bytes)?;
/// for finding in spirv_nest::check(&module) {
///     eprintln!("{finding}");
/// }
/// # Ok::<(), spirv_nest::ReadError>(())
/// ```
pub fn check(module: &Module<'_>) -> Vec<Finding> {
    let context = Context::new(module);
    let mut has_undefined = false;
    let mut findings = layout::outside_functions(module, &mut has_undefined);
    let mut of_functions = Vec::new();
    for function in module.functions() {
        of_functions.extend(findings_of(&context, function, &mut has_undefined));
    }
    let omissions: Vec<_> = layout::omissions(module).collect();
    // A truncated module lacks many definitions, and one finding explains them all.
    findings.extend(match has_undefined && omissions.is_empty() {
        true => undefined::outside_operands(module),
        false => omissions,
    });
    findings.extend(of_functions);
    findings.sort_by_key(Finding::offset);
    findings
}

/// The findings of one function, in the order of the input.
pub(crate) fn check_function(context: &Context<'_>, function: Function<'_>) -> Vec<Finding> {
    findings_of(context, function, &mut false)
}

/// The findings of one function. Sets `has_undefined` if the function uses an undefined id that
/// none of these findings reports.
fn findings_of(
    context: &Context<'_>,
    function: Function<'_>,
    has_undefined: &mut bool,
) -> Vec<Finding> {
    let mut report = Report::new(function);
    let has_graph = faults::check(function, &mut report);
    *has_undefined |= layout::check(function, &mut report);
    operands::check(context, function, &mut report);
    let flow = has_graph.then(|| Flow::real(function));
    if let Some(flow) = &flow
        && !plain::is_plain_function(context, function)
    {
        shape::check(context, flow, &mut report);
        if context.is_shader() {
            structure::check(flow, &mut report);
        }
    }
    values::check(context, function, flow.as_ref(), &mut report);
    report.into_findings()
}

/// The first use that is not dominated by its definition. The function's control-flow graph must be
/// readable.
pub(crate) fn stray_use(context: &Context<'_>, function: Function<'_>) -> Option<Finding> {
    if function.faults().is_empty() && !may_have_stray_use(function) {
        return None;
    }
    first_error_of_values(context, function, &[Rule::DefDominatesUse])
}

/// Whether the search that gave `escapes` already shows that [`stray_use`] would find nothing in
/// this structured function.
pub(crate) fn rules_out_stray_use(function: Function<'_>, escapes: &Escapes) -> bool {
    let cfg = LazyCell::new(|| Cfg::new(function));
    let is_dominated = |&(home, user): &(BlockId, BlockId)| cfg.dominates(home, user);
    function.faults().is_empty()
        && (escapes.far_uses.as_ref()).is_some_and(|it| it.iter().all(is_dominated))
}

/// A quick filter for [`stray_use`]. It returns `false` for most functions in which every
/// definition dominates its uses.
fn may_have_stray_use(function: Function<'_>) -> bool {
    let (module, cfg) = (function.module(), LazyCell::new(|| Cfg::new(function)));
    let (globals_end, entry) = (module.globals_end(), function.block(BlockId::ENTRY));
    let opening = function.offset()..entry.terminator_offset();
    function.blocks().any(|user| {
        let (own, mut is_stray) = (user.offset()..user.terminator_offset(), false);
        let mut look_closer = |offset: usize| {
            is_stray |= match function.block_at(offset) {
                Some(home) => !cfg.dominates(home.id(), user.id()),
                None => module.instruction_at(offset as u32).opcode() != Opcode::Function,
            }
        };
        // Instructions with unknown operands are skipped.
        _ = user.visit_uses(
            |_| true,
            |value| {
                let offset = module.definition_offset_or_zero(value);
                if (offset >= globals_end) & !opening.contains(&offset) & !own.contains(&offset) {
                    look_closer(offset);
                }
            },
        );
        is_stray
    })
}

/// The first use of a value that is undefined, is defined later, or whose definition does not
/// dominate the use.
pub(crate) fn undefined_use(context: &Context<'_>, function: Function<'_>) -> Option<Finding> {
    first_error_of_values(
        context,
        function,
        &[Rule::DefDominatesUse, Rule::DefListedFirst],
    )
}

/// Whether an `OpSampledImage` is used outside its block. The function's control-flow graph must be
/// readable.
pub(crate) fn misplaced_sampled_image(context: &Context<'_>, function: Function<'_>) -> bool {
    first_error_of_values(context, function, &[Rule::SampledImageLocal]).is_some()
}

fn first_error_of_values(
    context: &Context<'_>,
    function: Function<'_>,
    rules: &[Rule],
) -> Option<Finding> {
    let mut report = Report::new(function);
    values::check(context, function, Some(&Flow::real(function)), &mut report);
    let mut findings = report.into_findings().into_iter();
    findings.find(|it| rules.contains(&it.rule) && it.severity == Severity::Error)
}

/// Whether the blocks, branches and merge instructions of `function` would be valid in a shader.
/// It looks at no other instruction, and formats no message.
pub(crate) fn is_structured(context: &Context<'_>, function: Function<'_>) -> bool {
    if !function.faults().is_empty() || splits_before_any_header(function) {
        return false;
    }
    if function.block_count() == 1 {
        return function.block(BlockId::ENTRY).edges().len() == 0;
    }
    if plain::is_plain_function(context, function) {
        return true;
    }
    let (flow, mut report) = (Flow::real(function), Report::silent(function));
    shape::check(context, &flow, &mut report);
    if !report.has_errors() {
        structure::check(&flow, &mut report);
    }
    !report.has_errors()
}

/// A quick test for missing merge instructions: whether control flow splits on the way from the
/// entry, before any header.
fn splits_before_any_header(function: Function<'_>) -> bool {
    let mut block = function.block(BlockId::ENTRY);
    for _ in 0..function.block_count() {
        let (Some(next), None) = (block.successors().next(), block.merge_info()) else {
            return false;
        };
        if block.splits() || block.ends_with(Opcode::Switch) {
            return true;
        }
        block = function.block(next);
    }
    false
}

#[cfg(test)]
mod tests {
    use testkit::generate::{self, Config};

    use super::*;

    #[test]
    fn the_manual_has_each_rule() {
        let mut documented: Vec<_> = testkit::rules::documented().collect();
        let mut names: Vec<_> = Rule::OF_SPIRV.iter().map(|rule| rule.name()).collect();
        documented.sort_unstable();
        names.sort_unstable();
        assert_eq!(documented, names);
    }

    /// These generators break no rule but those about the graph.
    #[test]
    fn a_function_is_structured_if_it_would_have_no_error_in_a_shader() {
        let mut verdicts = [0; 2];
        for seed in 0..600 {
            let words = match seed % 3 {
                0 => generate::scribble(seed),
                1 => generate::evolve(seed, |_| seed % 2 == 0),
                _ => testkit::damage::strip_some_merges(
                    &generate::valid(seed, &Config::default()),
                    seed,
                ),
            };
            let shader = testkit::damage::with_shader_capability(&words);
            let [module, shader] =
                [&words, &shader].map(|words| Module::from_words(words).unwrap());
            for (function, as_shader) in module.functions().zip(shader.functions()) {
                let findings = check_function(&Context::new(&shader), as_shader);
                let is_valid = findings.iter().all(|it| it.severity() == Severity::Warning);
                assert_eq!(
                    is_structured(&Context::new(&module), function),
                    is_valid,
                    "seed {seed}"
                );
                verdicts[usize::from(is_valid)] += 1;
            }
        }
        assert!(verdicts.iter().all(|&count| count > 80), "{verdicts:?}");
    }
}
