//! Compares `uninitialized-read` and its fix with an interpreter that tracks unset values.

use anyhow::{Context, Result, ensure};
use conformance::compilers::{Compilers, Recipe};
use conformance::validator::Validator;
use spirv_nest::analysis::Target;
use spirv_nest::{Module, Rule};
use testkit::programs::Stage;
use testkit::unset::{self, Outcome};
use testkit::{raw, to_words};

use super::{Options, Round, Tally, programs};

const FOUND: &str = "an unset value matters, and there is a finding";
const QUIET: &str =
    "an unset element matters of an array with a computed index, and there is no finding";
const CLEAN: &str = "no unset value matters, and there is no finding";
const UNCONFIRMED: &str = "no unset value matters in any run, but there is a finding";
const CUT_SHORT: &str = "of all these, the search ran out of its budget";

/// The search may run out of its budget on one of this many programs. Such a program must still pass every
/// other check.
const PROGRAMS_PER_CUT_SHORT: usize = 1000;

/// The highest allowed share, in percent, of the programs with a finding in which no run confirms that
/// finding.
const MAX_UNCONFIRMED: usize = 20;

/// The seeds whose programs Slang never finishes compiling. glslang builds their HLSL instead.
const HANGS_SLANG: [u64; 1] = [1911];

pub(crate) fn run(options: &Options) -> Result<()> {
    ensure!(
        !options.takes_real_modules(),
        "it takes only its own programs"
    );
    let (compilers, validator) = (Compilers::find()?, Validator::load()?);
    let generate = |seed| {
        let mut recipe = Recipe::of(seed);
        recipe.is_for_slang &= !HANGS_SLANG.contains(&seed);
        let text = unset::source(seed, recipe.language);
        let module = compilers.build_text(&text, Stage::Compute, recipe);
        to_words(&module.unwrap_or_else(|error| panic!("{error:#}\n{text}")))
    };
    let round = Round {
        name: "lint-uninitialized",
        short: 2 * programs::SHORT,
        generate: &generate,
    };
    let tally = round.run(options, |subject, tally| {
        judge(&subject.words, &validator, tally)
    })?;
    tally.require(&[(FOUND, 25), (CLEAN, 10)])?;
    let programs: usize = [FOUND, QUIET, CLEAN, UNCONFIRMED]
        .map(|it| tally.get(it))
        .iter()
        .sum();
    ensure!(
        tally.get(CUT_SHORT) <= programs / PROGRAMS_PER_CUT_SHORT,
        "the search runs out of its budget too often"
    );
    let (found, unconfirmed) = (tally.get(FOUND), tally.get(UNCONFIRMED));
    ensure!(
        100 * unconfirmed <= MAX_UNCONFIRMED * (found + unconfirmed),
        "no run confirms {unconfirmed} findings, against {found} that one does"
    );
    Ok(())
}

fn judge(words: &[u32], validator: &Validator, tally: &mut Tally) -> Result<()> {
    // Slang emits some invalid control flow. `restructure` repairs it, and leaves a valid module unchanged.
    let words = &spirv_nest::restructure(&Module::from_words(words)?)?
        .module()
        .to_words();
    let module = Module::from_words(words)?;
    let before = outcomes(words)?;
    let lints = spirv_nest::lint(&module, Target::Vulkan);
    // The finding that reports an exhausted budget names no value, so it does not count here.
    let has_finding = !lints.uninitialized().is_empty();
    if lints.is_cut_short() {
        tally.count(CUT_SHORT);
    }
    let matters = before.iter().any(|it| !matches!(it, Outcome::Clean(_)));
    if let Some(outcome) = before.iter().find(|it| must_be_found(it)) {
        ensure!(has_finding, "there is no finding for {outcome:?}");
    }
    tally.count(match (matters, has_finding) {
        (true, true) => FOUND,
        (true, false) => QUIET,
        (false, true) => UNCONFIRMED,
        (false, false) => CLEAN,
    });

    // A program with one finding could still lack another. The fix exposes that, since it sets only what
    // `lint` has found.
    let fixed = spirv_nest_passes::zero_uninitialized(&module)?.module;
    let left = spirv_nest::lint(&fixed, Target::Vulkan).into_findings();
    ensure!(
        left.iter().all(|it| it.rule() != Rule::UninitializedRead),
        "the fix leaves a finding"
    );
    let fixed = fixed.to_words();
    if has_finding && validator.strictest_flags(words).is_ok() {
        validator
            .strictest_flags(&fixed)
            .context("the fix is invalid")?;
    }
    for (before, after) in before.iter().zip(outcomes(&fixed)?) {
        ensure!(!must_be_found(&after), "the fix leaves {after:?}");
        ensure!(
            !matches!(before, Outcome::Clean(_)) || *before == after,
            "the fix changes a result"
        );
    }
    Ok(())
}

fn outcomes(words: &[u32]) -> Result<Vec<Outcome>> {
    let module = raw::Module::parse(words)?;
    Ok(unset::all_inputs()
        .map(|it| unset::run(&module, it))
        .collect())
}

/// Whether `lint` must report this outcome. It need not for an array with a computed index, which the manual
/// lists as a pattern that `lint` does not report.
fn must_be_found(outcome: &Outcome) -> bool {
    matches!(
        outcome,
        Outcome::Unset {
            is_from_indexed_array: false,
            ..
        }
    )
}
