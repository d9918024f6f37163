//! Tests `bound_loops` by running its results on lavapipe.

use anyhow::{Context, Result, ensure};
use conformance::compilers::Compilers;
use conformance::guarded::Guarded;
use conformance::validator::Validator;
use spirv_nest::analysis::Target;
use spirv_nest::{Instruction, Module, Opcode};
use spirv_nest_passes::{DEFAULT_LOOP_BUDGET, PassError, bound_loops_with_budget};
use testkit::generate::{self, Config};
use testkit::{endless, to_words};

use super::{Options, Round, compare, input_buffers, interpret, rewritten};

/// The most refusals that are allowed for every 100 modules that are bounded.
const MAX_REFUSED: usize = 2;

fn bounded(words: &[u32], limit: u32) -> Result<Vec<u32>> {
    Ok(
        spirv_nest_passes::bound_loops(&Module::from_words(words)?, limit)?
            .module
            .to_words(),
    )
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if options.takes_real_modules() {
        return bound_real_modules(options);
    }
    const DIVERGES: &str = "refused, since a cut would make a subgroup operation divergent";
    let (mut lavapipe, buffers) = (super::lavapipe()?, input_buffers());
    // Some of these inputs would keep the fixture running for billions of iterations.
    for name in ["shaders/counters.spv", "shaders/counters.opt.spv"] {
        let output = bounded(&testkit::fixture_words(name), 5)?;
        for buffer in lavapipe.run(&output, &buffers)? {
            let (first, last) = (buffer[0].min(5), buffer[0].clamp(1, 5));
            let counts = [first, last, first * first, last, last];
            ensure!(buffer[1..6] == counts, "{name} counts {buffer:?}");
        }
    }
    let round = Round {
        name: "bound-loops",
        short: 30,
        generate: &|seed| generate::valid(seed, &Config::default().for_lavapipe()),
    };
    let tally = round.run(options, |subject, tally| {
        // The pass may refuse a shader: cutting an endless loop in divergent control flow can let some
        // invocations reach a subgroup operation.
        let attempt = spirv_nest_passes::bound_loops(&Module::from_words(&subject.words)?, 2);
        if matches!(attempt, Err(PassError::Unfit(why)) if why.contains("only some invocations")) {
            tally.count(DIVERGES);
            return Ok(());
        }
        let expected = interpret(&subject.words, &buffers)?;
        let loose = lavapipe.run(&bounded(&subject.words, 10_000)?, &buffers)?;
        compare(&expected, &loose).context("a limit that is not reached")?;
        let tight = bounded(&subject.words, 2)?;
        let found = lavapipe.run(&tight, &buffers)?;
        let cut = interpret(&tight, &buffers).context("a limit of 2")?;
        compare(&cut, &found).context("a limit of 2")?;
        tally.count(match cut == expected {
            true => "unchanged on lavapipe by either limit",
            false => "changed by a limit of 2 only, on lavapipe as in the interpreter",
        });
        Ok(())
    })?;
    let (refused, all) = (tally.get(DIVERGES), options.count.unwrap_or(round.short));
    ensure!(
        refused * 100 <= all * MAX_REFUSED,
        "{refused} of {all} are {DIVERGES}"
    );
    run_endless(options, &mut lavapipe)
}

/// Bounds and runs programs with endless loops, as glslang wrote them and after `spirv-opt -O`. Each program
/// counts how often each of its loop headers runs.
///
/// lavapipe stops all loops after 65,535 iterations in all. The budgets are far below that, so a loop
/// that only lavapipe has stopped shows as a count over its budget.
fn run_endless(options: &Options, lavapipe: &mut Guarded) -> Result<()> {
    const SPENT: &str = "builds spend the whole budget of a loop";
    let compilers = Compilers::find()?;
    let buffers: Vec<Vec<u32>> = ((0..12).chain([u32::MAX]))
        .map(|input| conformance::lavapipe::buffer(input, endless::BUFFER_WORDS))
        .collect();
    let round = Round {
        name: "bound-loops-endless",
        short: 20,
        generate: &|seed| {
            let built = compilers.glslang(&endless::glsl(seed), &["-S", "comp"]);
            to_words(&built.expect("it is GLSL"))
        },
    };
    let tally = round.run(options, |subject, tally| {
        let seed = subject.seed.context("it takes no corpus")?;
        let (limit, budget) = [(7, 60), (1024, 150), (30, 200)][(seed % 3) as usize];
        let plain = Module::from_words(&subject.words)?;
        let optimized = to_words(&compilers.optimize_fully(&plain.to_bytes())?);
        for (build, module) in [
            ("plain", plain),
            ("optimized", Module::from_words(&optimized)?),
        ] {
            let words = bound_loops_with_budget(&module, limit, budget)?
                .module
                .to_words();
            let found = lavapipe.run(&words, &buffers).context(build)?;
            // The interpreter also fails on an undefined value.
            compare(&interpret(&words, &buffers).context(build)?, &found).context(build)?;
            // Inlining gives each call its own copy of a loop, and each copy has a budget.
            let copies = header_copies(&module, build == "optimized");
            let mut is_spent = false;
            for buffer in &found {
                for (word, &runs) in buffer.iter().enumerate().skip(endless::FIRST_COUNT) {
                    let most = budget * copies(word);
                    ensure!(
                        runs <= most,
                        "{build}: word {word} counts {runs} runs, over {most}"
                    );
                    is_spent |= runs >= budget;
                }
            }
            tally.count("builds end on lavapipe within their budget, as in the interpreter");
            tally.add(SPENT, is_spent.into());
        }
        tally.count("programs");
        Ok(())
    })?;
    ensure!(
        tally.get(SPENT) * 2 >= tally.get("programs"),
        "fewer than a quarter of the {SPENT}"
    );
    Ok(())
}

/// How many loops of `module` add to the same word of the buffer. That is one, unless the function `tick` has
/// been inlined.
fn header_copies(module: &Module<'_>, is_inlined: bool) -> impl Fn(usize) -> u32 {
    let stores = module
        .instructions()
        .filter(|it| it.opcode() == Opcode::Store);
    let word = |store: Instruction<'_>| {
        let index = module.definition(store.id(1)?)?.id(5)?;
        let constant = module
            .definition(index)
            .filter(|it| it.opcode() == Opcode::Constant);
        Some(constant?.word(3)? as usize)
    };
    let words: Vec<usize> = stores.filter_map(word).collect();
    move |word| match is_inlined {
        true => words.iter().filter(|&&it| it == word).count() as u32,
        false => 1,
    }
}

/// Checks that bounded modules are valid, and have no more lint findings than before.
fn bound_real_modules(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    let round = Round {
        name: "bound-loops-corpus",
        short: 0,
        generate: &|_| Vec::new(),
    };
    let tally = round.run(options, |subject, tally| {
        let Ok(flags) = validator.strictest_flags(&subject.words) else {
            tally.count("invalid");
            return Ok(());
        };
        let module = spirv_nest::restructure(&Module::from_words(&subject.words)?)?.into_module();
        // The second budget is below the limit, so that nearly every loop gets a counter for it.
        for (name, budget) in [("default", DEFAULT_LOOP_BUDGET), ("small", 500)] {
            let result = match bound_loops_with_budget(&module, 1024, budget) {
                Err(PassError::Unfit(reason)) => {
                    tally.count(format!("{name} budget: refused, since {reason:.60}"));
                    tally.count("refusals");
                    continue;
                }
                result => result?,
            };
            if result.headers.is_empty() {
                ensure!(
                    result.module.to_words() == module.to_words(),
                    "it has changed"
                );
                tally.count(format!("{name} budget: unchanged"));
                continue;
            }
            rewritten::validate(&validator, &result.module.to_words(), flags)?;
            for target in [Target::Vulkan, Target::WebGpu] {
                let count = |module: &Module<'_>| {
                    spirv_nest::lint_uniformity(module, target).findings().len()
                };
                let (before, after) = (count(&module), count(&result.module));
                ensure!(
                    after <= before,
                    "{target:?}: {before} findings become {after}"
                );
            }
            tally.count("results are valid, and have no new lint finding");
            tally.count(match result.budgeted.is_empty() {
                true => format!("{name} budget: bounded by the limit alone"),
                false => format!("{name} budget: bounded with budget counters"),
            });
        }
        Ok(())
    })?;
    let refusals = tally.get("refusals");
    let results = tally.get("results are valid, and have no new lint finding");
    ensure!(results > 0, "no module has a loop to bound");
    ensure!(
        refusals * 100 <= results * MAX_REFUSED,
        "{refusals} refusals for {results} results"
    );
    Ok(())
}
