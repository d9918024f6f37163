//! Tests `legalize`: naga must accept its results, and they must compute what the originals do on lavapipe.

use anyhow::{Context, Result, ensure};
use conformance::compilers::Compilers;
use conformance::lavapipe::Lavapipe;
use conformance::naga;
use conformance::stage::{self, Scene};
use conformance::validator::Validator;
use spirv_nest::{Capability, ExecutionModel, Module};
use spirv_nest_passes::{Assumption, LegalizeOptions, Legalized, PassError, legalize};

use super::wgsl::reason_not_to_compare;
use super::{Options, Subject, Tally, programs};

/// The files of the corpus on which `legalize` and naga are known to disagree.
const KNOWN_DISAGREEMENTS: &str = include_str!("legalize-disagreements.txt");

const TAKEN: &str = "naga takes the result";
const SAME: &str = "changed, and the same on lavapipe";

/// How the verdict of `legalize` on a shader differs from naga's.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Disagreement {
    /// `legalize` succeeds, and naga refuses the result.
    NagaRefuses,
    /// `legalize` names an obstacle, and naga takes the shader as it is.
    NagaTakes,
}

impl Disagreement {
    fn known_of(subject: &Subject) -> Option<Self> {
        let path = subject.path.as_ref()?;
        let mut lines = KNOWN_DISAGREEMENTS
            .lines()
            .filter_map(|it| it.split_once(' '));
        lines.find_map(|line| match line {
            ("naga-refuses", name) if path.ends_with(name) => Some(Self::NagaRefuses),
            ("naga-takes", name) if path.ends_with(name) => Some(Self::NagaTakes),
            _ => None,
        })
    }
}

/// Returns the result of `legalize`, if naga accepts it. Fails unless `legalize` and naga disagree exactly as
/// [`KNOWN_DISAGREEMENTS`] says, so a disagreement that has been fixed must be removed from that list.
/// `label` is a prefix for the outcomes in the tally.
fn legalized_for_naga(
    subject: &Subject,
    options: &LegalizeOptions,
    label: &str,
    tally: &mut Tally,
    inspect: impl FnOnce(&Legalized) -> Result<()>,
) -> Result<Option<Legalized>> {
    let (result, disagreement, outcome) =
        match legalize(&Module::from_words(&subject.words)?, options) {
            Ok(result) => {
                inspect(&result)?;
                match naga::to_wgsl(&result.module.to_words()) {
                    Ok(_) => (Some(result), None, TAKEN.to_owned()),
                    Err(error) => {
                        let outcome =
                            format!("naga refuses the result: {:.150}", format!("{error:#}"));
                        (None, Some(Disagreement::NagaRefuses), outcome)
                    }
                }
            }
            Err(PassError::Obstacles(obstacles)) => {
                let is_taken = naga::to_wgsl(&subject.words).is_ok();
                let though = if is_taken {
                    ", though naga takes it"
                } else {
                    ""
                };
                let outcome = format!("refused{though}: {:.70}", obstacles[0].cause);
                (None, is_taken.then_some(Disagreement::NagaTakes), outcome)
            }
            Err(error) => return Err(error.into()),
        };
    let known = Disagreement::known_of(subject);
    ensure!(
        disagreement == known,
        "{label}{outcome}; its disagreement is {disagreement:?}, and the known one {known:?}"
    );
    tally.count(format!("{label}{outcome}"));
    Ok(result)
}

fn with_assumptions() -> LegalizeOptions {
    let mut options = LegalizeOptions::default();
    options.assumptions = Assumption::ALL.to_vec();
    options
}

pub(super) fn is_for_wgpu(module: &Module<'_>) -> bool {
    let mut models = module.entry_points().map(|it| it.model());
    models.any(|it| {
        matches!(
            it,
            ExecutionModel::Vertex | ExecutionModel::Fragment | ExecutionModel::GLCompute
        )
    })
}

fn has_kill_flag(module: &Module<'_>) -> bool {
    module.functions_named("kill").next().is_some()
}

/// Checks that each result is valid, that naga accepts it, and that a second run leaves it unchanged.
pub(crate) fn run(options: &Options) -> Result<()> {
    const ASSUMING: &str = "with all assumptions, ";

    let validator = Validator::load()?;
    programs::round("legalize", options, |subject, tally| {
        if !is_for_wgpu(&Module::from_words(&subject.words)?) {
            tally.count("of another stage");
            return Ok(());
        }
        tally.count("vertex, fragment or compute");
        let was_taken = naga::to_wgsl(&subject.words).is_ok();
        tally.add("naga takes it as it is", was_taken.into());
        // Slang writes some modules that are not valid to begin with.
        let flags = validator.strictest_flags(&subject.words).ok();
        for (label, options) in [
            ("", LegalizeOptions::default()),
            (ASSUMING, with_assumptions()),
        ] {
            legalized_for_naga(subject, &options, label, tally, |result| {
                let words = result.module.to_words();
                if let Some(flags) = flags {
                    validator.validate(&words, flags)?;
                }
                let again = legalize(&result.module, &options)?.module.to_words();
                if again != words {
                    // The one allowed change: a second run cannot tell that a kill already sets a flag, and
                    // adds another flag.
                    ensure!(has_kill_flag(&result.module), "a second run changes it");
                    if let Some(flags) = flags {
                        validator.validate(&again, flags).context("a second run")?;
                    }
                    if naga::to_wgsl(&words).is_ok() {
                        naga::to_wgsl(&again).context("a second run")?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    })?
    .require(&[(TAKEN, 100), (&format!("{ASSUMING}{TAKEN}"), 100)])
}

/// Checks that each shader that the pass changes gives the original's results after `legalize` and naga.
pub(crate) fn run_on_lavapipe(options: &Options) -> Result<()> {
    let (compilers, lavapipe) = (Compilers::find()?, Lavapipe::open()?);
    programs::round("legalize-run", options, |subject, tally| {
        let module = Module::from_words(&subject.words)?;
        if !is_for_wgpu(&module) {
            tally.count("of another stage");
            return Ok(());
        }
        let result = legalized_for_naga(subject, &with_assumptions(), "", tally, |_| Ok(()))?;
        let Some(result) = result.filter(|it| it.module.to_words() != subject.words) else {
            return Ok(());
        };
        if let Some(reason) = reason_not_to_compare(subject) {
            tally.count(format!("not run: {reason}"));
            return Ok(());
        }
        if module
            .capabilities()
            .any(|it| it == Capability::StorageInputOutput16)
        {
            tally.count("not run: 16-bit inputs and outputs crash lavapipe");
            return Ok(());
        }
        let translated = naga::for_vulkan(&result.module.to_words())?;
        // Slang emits some invalid control flow, which must not reach the driver. `restructure` repairs it,
        // and leaves a valid module unchanged.
        let original = spirv_nest::restructure(&module)?.into_module();
        let [before, after] = Scene::before_and_after(&original, &result, translated, &compilers)?;
        let (expected, found) = (before.run(&lavapipe)?, after.run(&lavapipe)?);
        if expected.is_empty() && found.is_empty() {
            tally.count("not compared: it has no output");
            return Ok(());
        }
        stage::compare(&expected, &found)?;
        let model = module.entry_points().next().expect("it has run").model();
        tally.count(format!("{SAME}: {model}"));
        Ok(())
    })?
    .require(&[(SAME, 60)])
}
