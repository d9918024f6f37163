//! Tests `normalize`: that each profile's form is reached, and that naga and MLIR then handle the
//! result.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use conformance::guarded::Guarded;
use conformance::mlir::Mlir;
use conformance::naga::{Naga, Route};
use conformance::validator::{Flags, Validator};
use spirv_nest::{Module, Profile, Severity, check_for, normalize};
use testkit::generate::{self, Config};
use testkit::{damage, twin};

use super::{Options, Round, Tally, compare, input_buffers, interpret, rewritten};

const NEEDS_NORMALIZE: &str = "some route is right only after normalize";

const SIZES: [usize; 4] = [8, 16, 40, 80];

/// The sizes of the shaders that are run. They are small, because lavapipe compiles each shader six times.
const RUNNABLE_SIZES: [usize; 4] = [6, 10, 14, 24];

fn valid(seed: u64, sizes: [usize; 4], config: Config) -> Vec<u32> {
    generate::valid(
        seed,
        &Config {
            max_blocks: sizes[seed as usize % sizes.len()],
            ..config
        },
    )
}

fn normalized(words: &[u32], profile: Profile) -> Result<Vec<u32>> {
    Ok(normalize(&Module::from_words(words)?, profile)?
        .module()
        .to_words())
}

fn first_error(words: &[u32], profile: Profile) -> Result<Option<String>> {
    let findings = check_for(&Module::from_words(words)?, profile);
    Ok(findings
        .iter()
        .find(|it| it.severity() == Severity::Error)
        .map(ToString::to_string))
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    let round = Round {
        name: "normalize",
        short: 200,
        generate: &|seed| {
            valid(
                seed,
                SIZES,
                Config {
                    handles: true,
                    ..Config::default()
                },
            )
        },
    };
    round
        .run(options, |subject, tally| {
            let flags = match subject.seed {
                Some(_) => Ok(Flags::STRICT),
                None => validator.strictest_flags(&subject.words),
            };
            let Ok(flags) = flags else {
                tally.count("not tried: invalid");
                return Ok(());
            };
            for profile in [Profile::Regions, Profile::Naga, Profile::Mlir] {
                judge(&validator, flags, &subject.words, profile, tally)
                    .with_context(|| format!("{profile:?}"))?;
            }
            Ok(())
        })?
        .require(&[
            ("Regions: changed", 20),
            ("Naga: changed", 20),
            ("Mlir: changed", 20),
        ])
}

fn judge(
    validator: &Validator,
    flags: Flags,
    words: &[u32],
    profile: Profile,
    tally: &mut Tally,
) -> Result<()> {
    let rewrite = |module: &Module<'_>| normalize(module, profile);
    let result = rewrite(&Module::from_words(words)?)?;
    let output = result.module().to_words();
    if let Some(error) = first_error(&output, profile)? {
        bail!("check --for: {error}");
    }
    if profile == Profile::Regions {
        for tree in twin::trees(&output) {
            twin::closed_form(&tree)
                .map_err(anyhow::Error::msg)
                .context("the closed form")?;
        }
    }
    if output == words {
        tally.count(format!("{profile:?}: needs no change"));
        return Ok(());
    }
    rewritten::validate(validator, &output, flags)?;
    rewritten::judge(words, &result, &rewrite)?;
    tally.count(format!("{profile:?}: changed, and passes every judge"));
    Ok(())
}

/// Translates a module by each of naga's three routes, and runs the results on lavapipe.
struct ThroughNaga {
    naga: Naga,
    lavapipe: Guarded,
    buffers: Vec<Vec<u32>>,
}

impl ThroughNaga {
    fn new(lavapipe: Guarded) -> Result<Self> {
        Ok(Self {
            naga: Naga::find()?,
            lavapipe,
            buffers: input_buffers(),
        })
    }
    /// Translates the module by `route` and runs it. Fails if naga refuses it or the results are
    /// wrong.
    fn judge(&mut self, words: &[u32], route: Route, expected: &[Vec<u32>]) -> Result<()> {
        let translated = self.naga.translate(words, route).context("refused")?;
        let found = self.lavapipe.run(&translated, &self.buffers);
        found
            .and_then(|found| compare(expected, &found))
            .context("wrong")
    }
}

pub(crate) fn run_through_naga(options: &Options) -> Result<()> {
    let mut runner = ThroughNaga::new(super::lavapipe()?)?;
    // Some miscompiled shaders never end.
    let mut impatient = ThroughNaga::new(super::lavapipe_within(Duration::from_secs(2))?)?;
    // naga writes no GLSL for 64-bit integers, whatever they are used for.
    let generate = &|seed| {
        valid(
            seed,
            RUNNABLE_SIZES,
            Config {
                wide_selectors: false,
                ..Config::plain()
            },
        )
    };
    let round = Round {
        name: "normalize-naga",
        short: 20,
        generate,
    };
    round
        .run(options, |subject, tally| {
            let expected = interpret(&subject.words, &runner.buffers)?;
            let output = normalized(&subject.words, Profile::Naga)?;
            let is_flagged = first_error(&subject.words, Profile::Naga)?.is_some();
            let mut is_always_right = true;
            for route in Route::ALL {
                runner
                    .judge(&output, route, &expected)
                    .with_context(|| format!("{route:?}"))?;
                let before = if output == subject.words {
                    Ok(())
                } else {
                    impatient.judge(&subject.words, route, &expected)
                };
                is_always_right &= before.is_ok();
                let verdict =
                    before.map_or_else(|error| error.to_string(), |()| "right".to_owned());
                tally.count(format!(
                    "{route:?}: right after normalize, and {verdict} without it"
                ));
            }
            tally.add(NEEDS_NORMALIZE, (!is_always_right).into());
            if is_flagged && is_always_right {
                tally.count("check --for naga objects, though these inputs show no fault");
            }
            Ok(())
        })?
        .require(&[(NEEDS_NORMALIZE, 20)])
}

pub(crate) fn run_through_mlir(options: &Options) -> Result<()> {
    let mlir = Mlir::find()?;
    let round = Round {
        name: "normalize-mlir",
        short: 40,
        generate: &|seed| valid(seed, SIZES, Config::plain()),
    };
    round
        .run(options, |subject, tally| {
            let words = match subject.seed {
                Some(_) => subject.words.clone(),
                None => mlir
                    .strip_debug(&subject.words)
                    .unwrap_or_else(|_| subject.words.clone()),
            };
            let imports_before = mlir.import(&words).is_ok();
            if subject.seed.is_none()
                && !imports_before
                && mlir.import(&damage::strip_merges(&words)).is_err()
            {
                tally.count("not tried: refused for more than its control flow");
                return Ok(());
            }
            let output = normalized(&words, Profile::Mlir)?;
            ensure!(
                imports_before || output != words,
                "MLIR refuses it, but no hazard is known"
            );
            if output != words {
                mlir.import(&output)?;
            }
            tally.count(if imports_before {
                "imported with or without normalize"
            } else {
                "imported only after normalize"
            });
            Ok(())
        })?
        .require(&[("imported only after normalize", 20)])
}
