//! Tests the editor with random sequences of edits, with inlining, and with the promotion of variables.

#[path = "../../../spirv-nest/tests/main/edit/random.rs"]
mod random;
#[path = "../../../spirv-nest/tests/main/edit/whole.rs"]
mod whole;

use anyhow::{Context, Result, ensure};
use conformance::validator::{Flags, Validator};
use spirv_nest::{EditError, EditErrorKind, Module, RewriteErrorKind};
use testkit::generate::{self, Config};

use super::{Options, Round, Tally, compare, input_buffers, interpret};
use random::{Counts, Temper};

const VALID: &str = "sequences end in a module that spirv-val accepts";
const KEEP_RESULTS: &str = "sequences of harmless edits keep the results";

/// Runs random sequences of edits. Every second sequence has only harmless edits, and so must also leave the
/// shader's results unchanged.
pub(crate) fn run_sequences(options: &Options) -> Result<()> {
    let (validator, buffers) = (Validator::load()?, &input_buffers()[..4]);
    let round = Round {
        name: "edit",
        short: 400,
        generate: &|seed| generate::valid(seed, &Config::default()),
    };
    let mut counts = Counts::default();
    let tally = round.run(options, |subject, tally| {
        let Some(seed) = subject.seed else {
            return edit_file(&validator, &subject.words, tally, &mut counts);
        };
        let temper = [Temper::Harmless, Temper::Reckless][seed as usize % 2];
        let module = Module::from_words(&subject.words)?;
        let output = match random::edit(&module, seed, temper, &mut counts) {
            Ok(edited) => edited.to_words(),
            Err(error) => return count_error(&error, tally),
        };
        (validator.validate(&output, Flags::STRICT)).context("spirv-val")?;
        tally.count(VALID);
        if temper == Temper::Harmless {
            let expected = interpret(&subject.words, buffers)?;
            compare(&expected, &interpret(&output, buffers)?)?;
            tally.count(KEEP_RESULTS);
        }
        Ok(())
    })?;
    let Counts { made, refused } = counts;
    println!("{made:>9}  single edits were made, and {refused} refused");
    if !options.takes_real_modules() {
        tally.require(&[(KEEP_RESULTS, 40)])?;
    }
    tally.require(&[(VALID, 70)])
}

/// Edits a real module. It runs only harmless sequences, since the others assume the types of a
/// generated shader.
fn edit_file(
    validator: &Validator,
    words: &[u32],
    tally: &mut Tally,
    counts: &mut Counts,
) -> Result<()> {
    let Ok(flags) = validator.strictest_flags(words) else {
        tally.count("invalid");
        return Ok(());
    };
    let structured = spirv_nest::restructure(&Module::from_words(words)?)?;
    for seed in (words.len() as u64..).take(4) {
        match random::edit(structured.module(), seed, Temper::Audited, counts) {
            Ok(edited) => {
                let verdict = validator.validate(&edited.to_words(), flags);
                verdict.with_context(|| format!("spirv-val, after sequence {seed}"))?;
                tally.count(VALID);
            }
            Err(error) => count_error(&error, tally)?,
        }
    }
    Ok(())
}

fn count_error(error: &EditError, tally: &mut Tally) -> Result<()> {
    ensure!(error.finding().is_none(), "caught too late: {error}");
    ensure!(
        error.kind() != EditErrorKind::Rewrite(RewriteErrorKind::Internal),
        "{error}"
    );
    tally.count("sequences end in an error");
    Ok(())
}

/// Inlines every call and promotes every variable. In a generated shader, the phis are first turned into
/// variables, so that there are variables to promote.
pub(crate) fn run_inline(options: &Options) -> Result<()> {
    let (validator, mut lavapipe, buffers) =
        (Validator::load()?, super::lavapipe()?, input_buffers());
    let round = Round {
        name: "inline",
        short: 30,
        generate: &|seed| generate::valid(seed, &Config::default().for_lavapipe()),
    };
    round
        .run(options, |subject, tally| {
            let flags = validator.strictest_flags(&subject.words);
            if flags.is_err() && subject.seed.is_none() {
                tally.count("invalid");
                return Ok(());
            }
            let flags = flags?;
            let words = match subject.seed {
                Some(_) => whole::demote_phis(&Module::from_words(&subject.words)?),
                None => subject.words.clone(),
            };
            let input = Module::from_words(&words)?;
            let output = whole::inline_and_promote(&input)?;
            validator
                .validate(&output.to_words(), flags)
                .context("spirv-val")?;
            tally.count("are valid afterwards");
            for (module, when) in [(&input, "before"), (&output, "after")] {
                let [calls, variables] = whole::calls_and_variables(module);
                tally.add(format!("calls {when}"), calls);
                tally.add(format!("variables {when}"), variables);
            }
            if subject.seed.is_some() {
                compare(
                    &interpret(&subject.words, &buffers)?,
                    &lavapipe.run(&output.to_words(), &buffers)?,
                )?;
                tally.count("compute the same on lavapipe");
            }
            Ok(())
        })?
        .require(&[("are valid afterwards", 90)])
}
