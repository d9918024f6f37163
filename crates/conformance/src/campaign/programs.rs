//! Builds and caches the compiled programs, and tests them through `normalize` and naga.

use std::cell::LazyCell;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use conformance::compilers::{Compilers, Recipe};
use conformance::guarded::Guarded;
use conformance::naga::{Naga, Route};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op};
use spirv_nest::{Module, Profile};
use testkit::programs::{BUFFER_WORDS, Program, Stage};

use super::{Options, Round, Tally, compare};

/// How many programs a short round takes: one of each recipe.
pub(super) const SHORT: usize = 24;

thread_local! {
    static COMPILERS: LazyCell<Result<Compilers>> = LazyCell::new(Compilers::find);
}

/// The module of a program. It is cached beside its source, since building takes longer than any
/// test of it.
pub(super) fn module(seed: u64) -> Result<Vec<u32>> {
    let (program, recipe) = (Program::new(seed), Recipe::of(seed));
    let source = format!("{}// {recipe:?}\n", program.source(recipe.language));
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/conformance/compiled");
    let [text, binary] = ["txt", "spv"].map(|extension| folder.join(format!("{seed}.{extension}")));
    if !fs::read_to_string(&text).is_ok_and(|kept| kept == source) {
        let bytes = COMPILERS.with(|it| {
            it.as_ref()
                .map_err(|error| anyhow!("{error:#}"))?
                .build(&program, recipe)
        })?;
        fs::create_dir_all(folder)?;
        fs::write(&binary, bytes)?;
        fs::write(text, source)?;
    }
    Ok(testkit::to_words(&fs::read(binary)?))
}

/// A round on compiled programs, unless the options name a corpus.
pub(super) fn round(
    name: &str,
    options: &Options,
    judge: impl FnMut(&super::Subject, &mut Tally) -> Result<()>,
) -> Result<Tally> {
    let options = Options {
        compiled: options.corpus.is_none(),
        ..options.clone()
    };
    Round {
        name,
        short: SHORT,
        generate: &|_| Vec::new(),
    }
    .run(&options, judge)
}

/// The errors that naga may still give after `normalize`, since no rewrite of control flow could fix them.
/// The first is about the import of debug information, and the second about an undefined pointer that
/// `spirv-opt` leaves in that information.
const OTHER_CAUSES: [&str; 2] = ["unsupported extension", "The type is not constructible"];

pub(crate) fn run_through_naga(options: &Options) -> Result<()> {
    let (naga, mut lavapipe) = (Naga::find()?, super::lavapipe()?);
    round("programs", options, |subject, tally| {
        let program = Program::new(subject.program.context("it takes no corpus")?);
        let words = alone_in_its_workgroup(&subject.words);
        let output = spirv_nest::normalize(&Module::from_words(&words)?, Profile::Naga)?
            .module()
            .to_words();
        if let Err(error) = naga.translate(&output, Route::Wgsl) {
            let error = format!("{error:#}");
            let cause = OTHER_CAUSES
                .iter()
                .find(|&it| error.contains(it))
                .context(error)?;
            tally.count(format!("naga refuses it for another cause: {cause}"));
        } else if program.stage == Stage::Compute {
            // Slang emits some invalid control flow, which must not reach the driver. `restructure` repairs
            // it, and leaves a valid module unchanged.
            let valid = spirv_nest::restructure(&Module::from_words(&words)?)?
                .module()
                .to_words();
            run_each_route(&naga, &mut lavapipe, &valid, &output)?;
            tally.count("a compute shader, and right on lavapipe by each route");
        } else {
            tally.count("a fragment shader, which naga takes");
        }
        if output != words
            && naga.translate(&words, Route::Wgsl).is_err()
            && naga.translate(&output, Route::Wgsl).is_ok()
        {
            tally.count("naga takes it only after normalize");
        }
        Ok(())
    })?
    .require(&[
        ("a compute shader, and right", 20),
        ("a fragment shader", 20),
    ])
}

fn run_each_route(
    naga: &Naga,
    lavapipe: &mut Guarded,
    original: &[u32],
    normalized: &[u32],
) -> Result<()> {
    let buffers = input_buffers();
    let expected = lavapipe.run(original, &buffers)?;
    ensure!(expected != buffers, "the shader has written nothing");
    for route in Route::ALL {
        let found = naga
            .translate(normalized, route)
            .and_then(|it| lavapipe.run(&it, &buffers));
        compare(&expected, &found?).with_context(|| format!("{route:?}"))?;
    }
    Ok(())
}

pub(super) fn input_buffers() -> Vec<Vec<u32>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut word = |index: usize| {
        if index < 4 {
            rng.u32(..60)
        } else {
            u32::from(index >= 20) * 0x0123_4567
        }
    };
    (0..12)
        .map(|_| (0..BUFFER_WORDS).map(&mut word).collect())
        .collect()
}

/// Sets the workgroup size to one invocation, so that no barrier or subgroup operation can make the
/// result nondeterministic.
pub(super) fn alone_in_its_workgroup(words: &[u32]) -> Vec<u32> {
    testkit::damage::edit(words, |module| {
        let names_size = [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32];
        module
            .globals
            .retain(|it| it.op() != Op::Decorate || it.args[1..] != names_size);
        for mode in module
            .globals
            .iter_mut()
            .filter(|it| it.op() == Op::ExecutionMode)
        {
            if mode.args[1] == ExecutionMode::LocalSize as u32 {
                mode.args[2] = 1;
            }
        }
    })
}
