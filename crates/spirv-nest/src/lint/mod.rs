//! Faults that pass every validator, and work on some GPUs.

mod allow;
mod declarations;
mod descriptors;
mod fingerprint;
mod idioms;
mod needs;
mod uninitialized;

pub use self::uninitialized::Uninitialized;

use self::allow::Allowances;
use self::idioms::Unmet;
use self::needs::{Need, Needs};
use crate::analysis::{CallGraph, Scopes, Subject, Target, Uniformity, stages};
use crate::binary::{Capability, Id, Instruction, Opcode, Role};
use crate::check::{Finding, Rule};
use crate::collections::Map;
use crate::module::{EntryPoint, Module};
use crate::tree::StructureError;

/// What [`lint`] found.
#[derive(Clone, Debug, Default)]
pub struct Lints {
    findings: Vec<Finding>,
    allowed: Vec<Finding>,
    unmarked: Vec<Id>,
    indexing_capabilities: Vec<Capability>,
    uninitialized: Vec<Uninitialized>,
    skipped: Vec<StructureError>,
    is_cut_short: bool,
    /// How many chains of divergent calls lead to a finding, by its offset and its rule.
    call_chains: Map<(usize, Rule), u64>,
}

impl Lints {
    /// The findings, in the order of the input. Each is a warning, and has its
    /// [causes](Finding::causes).
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Consumes the result and returns its findings.
    pub fn into_findings(self) -> Vec<Finding> {
        self.findings
    }

    /// The findings that a comment `spirv-nest: allow(RULE)` in the embedded source accepts, on their line
    /// or above it. They are not among the [findings](Self::findings).
    pub fn allowed(&self) -> &[Finding] {
        &self.allowed
    }

    /// The pointers, images and sampled images that lack `NonUniform`, by rising id.
    pub fn unmarked(&self) -> &[Id] {
        &self.unmarked
    }

    /// The capabilities that the accesses with a finding of `missing-nonuniform` or `missing-capability`
    /// need, such as `SampledImageArrayNonUniformIndexing`. They ascend, and some may be declared already.
    pub fn indexing_capabilities(&self) -> &[Capability] {
        &self.indexing_capabilities
    }

    /// What the findings of `uninitialized-read` have read, whether or not they are allowed.
    pub fn uninitialized(&self) -> &[Uninitialized] {
        &self.uninitialized
    }

    /// Whether the search for uninitialized reads ran out of [steps](crate::limits::UNSET_STEPS), so that it
    /// may have missed some. A finding then says so too.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// The functions that could not be searched for want of a tree, as in most kernels.
    /// [`restructure`](crate::restructure) gives them one.
    pub fn skipped(&self) -> &[StructureError] {
        &self.skipped
    }
}

/// Finds derivatives and barriers that only some invocations may reach, descriptors that are chosen by an
/// index that differs without `NonUniform`, and, for Vulkan, variables that are read before they are set.
///
/// An instruction gets one finding of a rule, however many calls and entry points reach it. The module
/// should pass [`check`](crate::check).
///
/// ```
/// use spirv_nest::analysis::Target;
///
/// # let bytes = testkit::fixture("shaders/material.spv");
/// let module = spirv_nest::Module::from_bytes(&bytes)?;
/// for finding in spirv_nest::lint(&module, Target::Vulkan).findings() {
///     eprintln!("{finding}");
///     for cause in finding.causes() {
///         eprintln!("  because {cause}");
///     }
/// }
/// # Ok::<(), spirv_nest::ReadError>(())
/// ```
pub fn lint(module: &Module<'_>, target: Target) -> Lints {
    let mut lints = search_stages(module, target, target == Target::Vulkan);
    // WGSL sets every variable to zero.
    if target == Target::Vulkan {
        uninitialized::search(module, &mut lints);
        lints.findings.sort_by_key(|it| (it.offset(), it.rule()));
    }
    if !lints.findings.is_empty() {
        let files = module.source_files();
        let allowances = Allowances::new(&files);
        let findings = std::mem::take(&mut lints.findings).into_iter();
        (lints.allowed, lints.findings) = findings.partition(|it| allowances.accept(it));
        fingerprint::assign(
            module,
            lints.findings.iter_mut().chain(&mut lints.allowed),
            &lints.call_chains,
        );
    }
    lints
}

/// Runs only the rules of [`lint`] that are about uniformity, for a pass that needs to know what diverges.
///
/// It ignores comments that allow a finding, and its findings have no [fingerprint](Finding::fingerprint).
/// It also trusts none of the idioms for which `lint` stays quiet, so it misses nothing.
pub fn lint_uniformity(module: &Module<'_>, target: Target) -> Lints {
    search_stages(module, target, false)
}

fn search_stages(module: &Module<'_>, target: Target, trusts_idioms: bool) -> Lints {
    let needs = Needs::new(module, target);
    let mut lints = Lints::default();
    if !needs.may_be_unmet() {
        return lints;
    }
    let calls = CallGraph::new(module);
    for stage in stages(module) {
        let search = Search {
            needs: &needs,
            calls: &calls,
            stage: &stage,
            target,
            trusts_idioms,
        };
        search.run(&mut lints);
    }
    lints.findings.sort_by_key(|it| (it.offset(), it.rule()));
    lints.findings.dedup_by_key(|it| (it.offset(), it.rule()));
    lints.unmarked.sort_unstable();
    lints.unmarked.dedup();
    lints.indexing_capabilities.sort_unstable_by_key(|it| it.0);
    lints.indexing_capabilities.dedup();
    lints.skipped.sort_by_key(StructureError::offset);
    lints.skipped.dedup_by_key(|error| error.function());
    lints
}

/// The search of the entry points of one execution model.
struct Search<'s, 'm> {
    needs: &'s Needs<'m>,
    calls: &'s CallGraph,
    stage: &'s [EntryPoint<'m>],
    target: Target,
    trusts_idioms: bool,
}

impl<'m> Search<'_, 'm> {
    fn run(&self, lints: &mut Lints) {
        let needs = self.needs();
        if needs.is_empty() {
            return;
        }
        let module = self.stage[0].module();
        let uniformity = Uniformity::of_stage(self.calls, self.stage, self.target);
        lints.skipped.extend_from_slice(uniformity.skipped());
        let mut unmet = Vec::new();
        for (instruction, need) in needs {
            if !(need.scopes.iter()).any(|it| uniformity.is_uniform(need.subject, it)) {
                let causes = uniformity.why_not(need.subject, need.scopes);
                unmet.push(Unmet {
                    instruction,
                    need,
                    causes,
                });
            }
        }
        if self.trusts_idioms {
            idioms::apply(self.calls, self.stage, &uniformity, &mut unmet);
        }
        let mut chains_by_scopes = Map::default();
        for Unmet {
            instruction,
            need,
            causes,
        } in unmet
        {
            // There are no causes if an idiom excuses it, or if its function is among the skipped.
            if causes.is_empty() {
                continue;
            }
            if let Subject::Descriptor(operand) = need.subject {
                lints
                    .unmarked
                    .extend((need.rule == Rule::MissingNonUniform).then_some(operand));
                (lints.indexing_capabilities)
                    .extend(descriptors::indexing_capability(module, operand));
            }
            if let (Subject::Instruction(_), Some(function)) =
                (need.subject, module.function_at(instruction.offset()))
            {
                let chains = (chains_by_scopes.entry(need.scopes))
                    .or_insert_with(|| self.divergent_call_chains(&uniformity, need.scopes));
                let count = lints
                    .call_chains
                    .entry((instruction.offset(), need.rule))
                    .or_default();
                *count = count.wrapping_add(chains.get(&function.id()).copied().unwrap_or(0));
            }
            let (message, help) = (
                need.message(module, instruction),
                need.help(module, instruction),
            );
            let finding = Finding::lint(
                module,
                need.rule,
                instruction.offset(),
                message,
                help,
                causes,
            );
            lints.findings.push(finding);
        }
    }

    /// For each function, how many chains of calls reach it in control flow that is uniform across none of `scopes`.
    fn divergent_call_chains(&self, uniformity: &Uniformity<'m>, scopes: Scopes) -> Map<Id, u64> {
        let module = self.stage[0].module();
        let callees_first = self
            .calls
            .reachable_from(self.stage.iter().map(|it| it.function()));
        let mut chains: Map<Id, u64> = Map::default();
        for caller in callees_first
            .into_iter()
            .rev()
            .filter_map(|it| module.function(it))
        {
            let through_caller = chains.get(&caller.id()).map_or(1, |&it| it.max(1));
            for call in caller
                .instructions()
                .filter(|it| it.opcode() == Opcode::FunctionCall)
            {
                if let Some(callee) = call.id(3)
                    && !(scopes.iter())
                        .any(|it| uniformity.is_uniform(Subject::Instruction(call), it))
                {
                    let count = chains.entry(callee).or_default();
                    *count = count.wrapping_add(through_caller);
                }
            }
        }
        chains
    }

    fn needs(&self) -> Vec<(Instruction<'m>, Need<'m>)> {
        let (module, model) = (self.stage[0].module(), self.stage[0].model());
        let mut needs = Vec::new();
        let roots = self.stage.iter().map(|it| it.function());
        let functions = self.calls.reachable_from(roots).into_iter();
        for function in functions.filter_map(|it| module.function(it)) {
            // All invocations run an entry point up to its first branch or call. Many shaders sample only
            // there, and then need no analysis.
            let mut may_have_diverged = !self.calls.callers(function.id()).is_empty();
            for instruction in function.instructions() {
                self.needs.visit(instruction, model, |need| {
                    if may_have_diverged || !matches!(need.subject, Subject::Instruction(_)) {
                        needs.push((instruction, need));
                    }
                });
                may_have_diverged = may_have_diverged
                    || matches!(
                        instruction.opcode().role(),
                        Role::Terminator | Role::Call | Role::Unknown
                    );
            }
        }
        needs
    }
}
