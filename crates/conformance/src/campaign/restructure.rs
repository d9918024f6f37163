//! Tests `restructure` on generated graphs, by runs on lavapipe, and on a corpus whose merge instructions are
//! deleted.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use conformance::validator::{Flags, Validator};
use spirv_nest::{Function, Id, Module, RewriteErrorKind, Rewritten, restructure};
use testkit::damage;
use testkit::generate::{self, Config};

use super::{Options, Round, Subject, Tally, compare, input_buffers, interpret, rewritten};

/// spirv-val is the slowest check, so a long round runs it only on the first modules.
const MOST_VALIDATED: usize = 10_000;

/// Generates the input for a seed. Half of the graphs are arbitrary. The others are valid graphs in which
/// merge instructions have been deleted or misplaced.
fn graph(seed: u64, sizes: [usize; 5], config: Config) -> Vec<u32> {
    const SPIRV_1_6: u32 = 0x0001_0600;

    let version = if seed.is_multiple_of(7) {
        SPIRV_1_6
    } else {
        config.version
    };
    let config = Config {
        max_blocks: sizes[seed as usize % sizes.len()],
        version,
        ..config
    };
    match seed % 6 {
        0 => damage::strip_merges(&generate::valid(seed, &config)),
        1 => damage::strip_some_merges(&generate::valid(seed, &config), seed),
        2 => damage::misplace_merges(&generate::valid(seed, &config), seed),
        _ => generate::arbitrary(seed, &config),
    }
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    if options.takes_real_modules() {
        return run_corpus(options, &validator);
    }
    let round = Round {
        name: "restructure",
        short: 600,
        generate: &|seed| {
            graph(
                seed,
                [8, 16, 40, 80, 200],
                Config {
                    handles: true,
                    ..Config::default()
                },
            )
        },
    };
    let mut validated = 0;
    round.run(options, |subject, tally| {
        let result = restructure(&Module::from_words(&subject.words)?)?;
        if validated < MOST_VALIDATED {
            validated += 1;
            validator
                .validate(&result.module().to_words(), Flags::STRICT)
                .context("spirv-val")?;
            tally.count("accepted by spirv-val");
        }
        rewritten::judge(&subject.words, &result, &restructure)?;
        tally.count("accepted by check, and proved");
        Ok(())
    })?;
    Ok(())
}

pub(crate) fn run_on_lavapipe(options: &Options) -> Result<()> {
    let (mut lavapipe, buffers) = (super::lavapipe()?, input_buffers());
    // lavapipe takes many seconds to compile 200 blocks.
    let generate = &|seed| graph(seed, [6, 8, 12, 16, 30], Config::default().for_lavapipe());
    Round {
        name: "restructure-run",
        short: 60,
        generate,
    }
    .run(options, |subject, tally| {
        let output = restructure(&Module::from_words(&subject.words)?)?
            .module()
            .to_words();
        // A misplaced merge can leave a valid shader with early joins, which lavapipe mishandles.
        if has_early_join(&output)? {
            ensure!(
                subject.words != damage::strip_merges(&subject.words),
                "an early join was made"
            );
            tally.count("not run: the input declares an early join");
            return Ok(());
        }
        let expected = interpret(&subject.words, &buffers)?;
        compare(&expected, &lavapipe.run(&output, &buffers)?).context("lavapipe")?;
        tally.count("lavapipe agrees with the interpreter's run of the original");
        Ok(())
    })?
    .require(&[("lavapipe agrees", 80)])
}

fn has_early_join(words: &[u32]) -> Result<bool> {
    let module = Module::from_words(words)?;
    for function in module.functions() {
        let tree = spirv_nest::ControlFlowStructurizer::new().structurize(function)?;
        let edges = function
            .blocks()
            .filter(|it| it.merge_info().is_none())
            .flat_map(|it| it.edges());
        let mut joined =
            edges.filter(|&edge| tree.edge_kind(edge) == Some(spirv_nest::EdgeKind::Arm));
        if joined.any(|edge| {
            tree.edge_construct(edge)
                .is_some_and(|it| it.kind() == spirv_nest::ConstructKind::If)
        }) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Measures what is added when valid shaders lose their merge instructions and are restructured.
#[derive(Default)]
struct Growth {
    blocks_before: usize,
    blocks_after: usize,
    branching_functions: usize,
    with_selectors: usize,
}

impl Growth {
    fn add(&mut self, before: &Module<'_>, result: &Rewritten) {
        let blocks = |module: &Module<'_>| {
            module
                .functions()
                .map(|it| it.blocks().len())
                .sum::<usize>()
        };
        let selectors: BTreeMap<Id, usize> = result
            .changes()
            .iter()
            .map(|it| (it.function(), it.selectors_added()))
            .collect();
        let branches =
            |function: &Function<'_>| function.blocks().any(|block| block.edges().len() > 1);
        self.blocks_before += blocks(before);
        self.blocks_after += blocks(result.module());
        for function in before.functions().filter(branches) {
            self.branching_functions += 1;
            self.with_selectors += usize::from(
                selectors
                    .get(&function.id())
                    .is_some_and(|&count| count > 0),
            );
        }
    }

    fn report(&self) -> Result<()> {
        let Self {
            blocks_before,
            blocks_after,
            branching_functions,
            with_selectors,
        } = *self;
        println!("Of the shaders that had merges, with them deleted:");
        println!("{blocks_before:>9}  blocks before, {blocks_after} after");
        println!("{branching_functions:>9}  functions branch, {with_selectors} need a selector");
        ensure!(
            blocks_after * 10 <= blocks_before * 12,
            "blocks grow by more than 20%"
        );
        ensure!(
            with_selectors * 10 <= branching_functions,
            "more than 10% need a selector"
        );
        Ok(())
    }
}

fn run_corpus(options: &Options, validator: &Validator) -> Result<()> {
    let mut growth = Growth::default();
    let round = Round {
        name: "restructure-corpus",
        short: 0,
        generate: &|_| Vec::new(),
    };
    round
        .run(options, |subject, tally| {
            judge_file(subject, tally, validator, &mut growth)
        })?
        .require(&[("restructured", 90)])?;
    growth.report()
}

fn judge_file(
    subject: &Subject,
    tally: &mut Tally,
    validator: &Validator,
    growth: &mut Growth,
) -> Result<()> {
    let words = &subject.words;
    let Ok(flags) = validator.strictest_flags(words) else {
        return judge_invalid_file(words, tally, validator);
    };
    let is_shader = damage::with_shader_capability(words) == *words;
    if is_shader {
        let result = restructure(&Module::from_words(words)?)?;
        ensure!(
            result.module().to_words() == *words,
            "a valid shader was changed"
        );
        tally.count("valid shaders returned word for word");
    }
    let stripped = damage::strip_merges(words);
    for input in [words, &stripped].into_iter().skip(usize::from(is_shader)) {
        let module = Module::from_words(input)?;
        let result = restructure(&module)?;
        rewritten::validate(validator, &result.module().to_words(), flags)?;
        rewritten::judge(input, &result, &restructure)?;
        if is_shader && stripped != *words {
            growth.add(&module, &result);
        }
    }
    tally.count(if is_shader {
        "restructured: shaders without their merges"
    } else {
        "restructured: kernels"
    });
    Ok(())
}

/// A file whose only fault is its structure must come out valid. For any other file, the only
/// promise is that the result has no fault in its structure.
fn judge_invalid_file(words: &[u32], tally: &mut Tally, validator: &Validator) -> Result<()> {
    let result = match Module::from_words(words).map(|module| restructure(&module)) {
        Ok(Err(error)) if error.kind() == RewriteErrorKind::Internal => return Err(error.into()),
        outcome => outcome.ok().and_then(Result::ok),
    };
    let Some(result) = result.filter(|result| !result.changes().is_empty()) else {
        tally.count("invalid for another reason than structure");
        return Ok(());
    };
    validator
        .strictest_flags(&result.module().to_words())
        .context("spirv-val")?;
    rewritten::judge(words, &result, &restructure)?;
    tally.count("restructured: invalid modules, which are now valid");
    Ok(())
}
