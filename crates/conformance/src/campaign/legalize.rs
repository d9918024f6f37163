//! `legalize`, against naga's verdict and against what shaders compute on lavapipe.

use anyhow::{Result, ensure};
use conformance::compilers::Compilers;
use conformance::lavapipe::Lavapipe;
use conformance::naga;
use conformance::stage::{self, Scene};
use conformance::validator::Validator;
use spirv_nest::{Capability, ExecutionModel, Module};
use spirv_nest_passes::{Assumption, LegalizeError, LegalizeOptions, legalize};

use super::{Options, programs};

/// The share of verdicts that naga must confirm, in percent.
const MIN_RIGHT: usize = 98;

fn with_assumptions() -> LegalizeOptions {
    let mut options = LegalizeOptions::default();
    options.assumptions = Assumption::ALL.to_vec();
    options
}

fn is_for_wgpu(module: &Module<'_>) -> bool {
    let mut models = module.entry_points().map(|it| it.model());
    models.any(|it| {
        matches!(
            it,
            ExecutionModel::Vertex | ExecutionModel::Fragment | ExecutionModel::GLCompute
        )
    })
}

/// Each result is valid and is left alone by a second run, and nearly each is taken by naga.
pub(crate) fn run(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    let tally = programs::round("legalize", options, |subject, tally| {
        let module = Module::from_words(&subject.words)?;
        if !is_for_wgpu(&module) {
            return Ok(());
        }
        tally.count("vertex, fragment or compute");
        let was_taken = naga::to_wgsl(&subject.words).is_ok();
        tally.add("naga takes it as it is", was_taken.into());
        for (name, options) in [
            ("", LegalizeOptions::default()),
            (" with both assumptions", with_assumptions()),
        ] {
            let result = match legalize(&module, &options) {
                Ok(result) => result.module,
                Err(LegalizeError::Obstacles(obstacles)) => {
                    tally.add(format!("wrong{name}"), was_taken.into());
                    if !name.is_empty() {
                        let prefix = if was_taken {
                            "refused, though naga takes it"
                        } else {
                            "refused"
                        };
                        tally.count(format!("{prefix}: {:.70}", obstacles[0].cause));
                    }
                    continue;
                }
                Err(error) => return Err(error.into()),
            };
            let words = result.to_words();
            // Slang writes some modules that are not valid to begin with.
            if let Ok(flags) = validator.strictest_flags(&subject.words) {
                validator.validate(&words, flags)?;
            }
            ensure!(
                legalize(&result, &options)?.module.to_words() == words,
                "a second run changes it"
            );
            match naga::to_wgsl(&words) {
                Ok(_) => tally.count(format!("naga takes the result{name}")),
                Err(error) => {
                    tally.count(format!("wrong{name}"));
                    tally.count(format!(
                        "naga refuses the result{name}: {:.150}",
                        format!("{error:#}")
                    ));
                }
            }
        }
        Ok(())
    })?;
    let (all, wrong) = (tally.get("vertex, fragment or compute"), tally.get("wrong"));
    ensure!(
        (all - wrong) * 100 >= all * MIN_RIGHT,
        "{wrong} of {all} verdicts are wrong"
    );
    Ok(())
}

/// A shader that the pass changes computes the same after it and naga.
pub(crate) fn run_on_lavapipe(options: &Options) -> Result<()> {
    let (compilers, lavapipe) = (Compilers::find()?, Lavapipe::open()?);
    ensure!(options.corpus.is_some(), "this campaign needs --corpus");
    programs::round("legalize-run", options, |subject, tally| {
        let module = Module::from_words(&subject.words)?;
        let Ok(result) = legalize(&module, &with_assumptions()) else {
            return Ok(());
        };
        let words = result.module.to_words();
        if words == subject.words || naga::to_wgsl(&words).is_err() {
            return Ok(());
        }
        if module
            .capabilities()
            .any(|it| it == Capability::StorageInputOutput16)
        {
            tally.count("not run: 16-bit inputs and outputs crash lavapipe");
            return Ok(());
        }
        let [before, after] =
            Scene::before_and_after(&module, &result, naga::for_vulkan(&words)?, &compilers)?;
        let expected = before.run(&lavapipe)?;
        stage::compare(&expected, &after.run(&lavapipe)?)?;
        tally.count(format!(
            "changed, and the same on lavapipe: {}",
            module.entry_points().next().expect("it has run").model()
        ));
        Ok(())
    })?;
    Ok(())
}
