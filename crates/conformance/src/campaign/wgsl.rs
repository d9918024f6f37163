//! Tests `to_wgsl`: Tint and naga must accept its output, and that must compute what the original does on
//! lavapipe.

use std::cell::RefCell;

use anyhow::{Context, Result, bail, ensure};
use conformance::routes::{Outcome, Route, Runners, Translation};
use conformance::stage::{self, Answer, Api, Inputs, Scene, Server};
use conformance::validator::{Flags, Validator};
use conformance::{layouts, naga};
use spirv_nest::{ExecutionModel, Module};
use spirv_nest_passes::{Assumption, HostChange};
use testkit::generate::{self, Config};
use testkit::programs::{BUFFER_WORDS, Program, Stage};

use super::legalize::is_for_wgpu;
use super::{Options, Round, Subject, Tally, programs};

/// The files of the corpus whose runs are not compared, each with the reason.
const NOT_COMPARED: &str = include_str!("wgsl-not-compared.txt");

const TARGETS: [(Route, &str); 2] = [(Route::Dawn, "webgpu"), (Route::Wgpu, "wgpu")];

/// Checks that every translation loads. On a corpus, `--at-least` counts the shaders that are translated for
/// each target without an assumption.
pub(crate) fn load(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    let mut tint = Server::new(Api::DawnWithoutGpu, &std::env::current_exe()?);
    let mut judge = |subject: &Subject, tally: &mut Tally| {
        let module = Module::from_words(&subject.words)?;
        if !is_for_wgpu(&module) {
            tally.count("of another stage");
            return Ok(());
        }
        tally.count("vertex, fragment or compute");
        // Slang writes some modules that are not valid to begin with.
        let flags = validator.strictest_flags(&subject.words).ok();
        for (route, target) in TARGETS {
            let translate = |assumptions| route.translate(&module, &Inputs::default(), assumptions);
            let (assumptions, label) = match translate(&[]).context(target)? {
                Translation::Refused(_) => (Assumption::ALL, "only with assumptions"),
                _ => (&[][..], "without an assumption"),
            };
            let wgsl = match [translate(assumptions)?, translate(assumptions)?] {
                [Translation::Wgsl(one), Translation::Wgsl(other)]
                    if one.source == other.source =>
                {
                    one
                }
                [Translation::Refused(cause), _] => {
                    tally.count(format!("{target}: refused: {cause:.70}"));
                    continue;
                }
                _ => bail!("{target}: a second translation differs"),
            };
            if let Some(flags) = flags {
                (validator.validate(&wgsl.module.to_words(), flags))
                    .with_context(|| format!("{target}: the lowered module"))?;
            }
            if route == Route::Wgpu {
                naga::write_natively(&wgsl.source, &wgsl.features).context(target)?;
                if wgsl.features.contains(&"shader-f64") {
                    tally.count(format!(
                        "{target}: not written as MSL, which has no 64-bit floats"
                    ));
                }
            } else {
                if let Answer::Lacks(limit) = tint.load(&[&wgsl]).context("Tint")? {
                    tally.count(format!(
                        "{target}: compiled, but a pipeline needs more {limit}"
                    ));
                }
                // naga refuses the directive that Tint requires for subgroups.
                if !wgsl.features.contains(&"subgroups") {
                    naga::validate_wgsl(&wgsl.source, &wgsl.features).context(target)?;
                }
            }
            tally.count(format!("{target}: loads {label}"));
        }
        Ok(())
    };
    let floors = |percent| TARGETS.map(|it| (format!("{}: loads without", it.1), percent));
    let require = |tally: Tally, percent| {
        tally.require(&floors(percent).each_ref().map(|it| (it.0.as_str(), it.1)))
    };
    if !options.takes_real_modules() {
        let graphs = Round {
            name: "wgsl-graphs",
            short: 60,
            generate: &|seed| generate::valid(seed, &Config::default()),
        };
        require(graphs.run(options, &mut judge)?, 50)?;
    }
    require(programs::round("wgsl", options, judge)?, 50)
}

/// Runs the original shader, and then its translation by each of `routes`. Fails if a result is wrong, and
/// otherwise returns how many routes have run.
pub(super) fn compare_routes(
    (runners, routes): (&mut Runners, &[Route]),
    module: &Module<'_>,
    inputs: &Inputs,
    agree: fn(u32, u32) -> bool,
    tally: &mut Tally,
) -> Result<usize> {
    let mut translations = Vec::new();
    for &route in routes {
        match (route.translate(module, inputs, Assumption::ALL)).context(route)? {
            Translation::Refused(cause) => tally.count(format!("{route}: refused: {cause:.70}")),
            translation => translations.push((route, translation)),
        }
    }
    if translations.is_empty() {
        return Ok(0);
    }
    // Slang emits some invalid control flow, which must not reach the driver. `restructure` repairs it, and
    // leaves a valid module unchanged.
    let original = spirv_nest::restructure(module)?.into_module();
    let scene = match Scene::new(&original, inputs, &runners.compilers) {
        Ok(scene) => scene,
        Err(lack) => {
            tally.count(format!("not run: {lack}"));
            return Ok(0);
        }
    };
    let expected = runners.run_original(&scene).context("the original")?;
    // A NaN in the output proves little, since most wrong arithmetic would give a NaN too.
    let mut written =
        (expected.iter().zip(scene.unwritten())).filter(|(after, before)| *after != before);
    let has_output = written.any(|it| !stage::is_default_nan(*it.0));
    let (mut same, mut faults) = (0, Vec::new());
    for (route, translation) in translations {
        let changes = match &translation {
            Translation::Wgsl(it) => &it.changes[..],
            Translation::Legalized(it) => &it.changes,
            Translation::Refused(_) => &[],
        };
        if changes.contains(&HostChange::Assumed(Assumption::NoPoints)) {
            tally.count(format!("{route}: not run: it must not draw points"));
            continue;
        }
        let outcome = runners
            .run(route, &translation, &scene, inputs)
            .and_then(|outcome| {
                if let Outcome::Ran(found) = &outcome
                    && !expected.is_empty()
                {
                    stage::compare_by(&expected, found, agree, |index| scene.describe(index))?;
                }
                Ok(outcome)
            });
        match outcome {
            Ok(Outcome::Ran(_)) if has_output => {
                same += 1;
                tally.count(format!("{route}: the same"));
            }
            Ok(Outcome::Ran(_)) => tally.count(format!(
                "{route}: it runs, and writes nothing but NaNs, if anything"
            )),
            Ok(Outcome::Lacks(what) | Outcome::Refused(what)) => {
                tally.count(format!("{route}: not run: the device lacks {what}"));
            }
            Err(error) => faults.push(format!("{route}: {:.600}", format!("{error:#}"))),
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n    "));
    Ok(same)
}

pub(super) fn runners() -> Result<Runners> {
    Runners::new(&std::env::current_exe()?)
}

pub(super) fn reason_not_to_compare(subject: &Subject) -> Option<&'static str> {
    let path = subject.path.as_ref()?;
    let lines = NOT_COMPARED.lines().filter(|it| !it.starts_with('#'));
    let mut entries = lines.filter_map(|it| it.split_once(' '));
    entries.find(|it| path.ends_with(it.0)).map(|it| it.1)
}

/// Checks that each translation writes what its original does. A corpus takes the two routes of `to_wgsl`,
/// and `--at-least` counts the shaders that are right on both. Generated shaders also go through `legalize`.
pub(crate) fn run(options: &Options) -> Result<()> {
    const SAME: &str = "the same on every route";

    let mut runners = runners()?;
    let routes = match options.corpus {
        Some(_) => &Route::ALL[..2],
        None => &Route::ALL[..3],
    };
    let mut judge = |subject: &Subject, tally: &mut Tally| {
        let (mut words, mut inputs) = (subject.words.clone(), Inputs::default());
        let mut agree: fn(u32, u32) -> bool = |one, other| one == other;
        match (subject.seed, subject.program) {
            (Some(seed), _) => {
                let mut buffers = super::input_buffers();
                let buffer = buffers.swap_remove(seed as usize % buffers.len());
                inputs.buffers.insert((0, 0), buffer);
            }
            (_, Some(seed)) if Program::new(seed).stage == Stage::Compute => {
                let mut buffers = programs::input_buffers();
                let buffer = buffers.swap_remove(seed as usize % buffers.len());
                debug_assert_eq!(buffer.len(), BUFFER_WORDS);
                inputs.buffers = [((0, 1), buffer[..4].to_vec()), ((0, 0), buffer)].into();
                words = programs::alone_in_its_workgroup(&words);
            }
            (_, Some(_)) => {}
            (None, None) => agree = stage::agree,
        }
        let module = Module::from_words(&words)?;
        let model = module.entry_points().next().map(|it| it.model());
        if !is_for_wgpu(&module) {
            tally.count("of another stage");
        } else if let Some(reason) = reason_not_to_compare(subject) {
            tally.count(format!("not run: {reason}"));
        } else if compare_routes((&mut runners, routes), &module, &inputs, agree, tally)?
            == routes.len()
        {
            tally.count(format!(
                "{SAME}: {}",
                model.unwrap_or(ExecutionModel::GLCompute)
            ));
        }
        Ok(())
    };
    if !options.takes_real_modules() {
        let config = Config {
            wide_selectors: false,
            ..Config::default().for_lavapipe()
        };
        let graphs = Round {
            name: "wgsl-run-graphs",
            short: 60,
            generate: &|seed| generate::valid(seed, &config),
        };
        graphs.run(options, &mut judge)?.require(&[(SAME, 50)])?;
    }
    programs::round("wgsl-run", options, judge)?.require(&[(SAME, 40)])
}

/// Checks that blocks with random layouts hold the same bytes after each route. `to_wgsl` must not refuse any
/// of them.
pub(crate) fn run_layouts(options: &Options) -> Result<()> {
    ensure!(
        !options.takes_real_modules(),
        "it generates its own modules"
    );
    let (validator, mut runners) = (Validator::load()?, runners()?);
    let current = RefCell::new(None);
    let round = Round {
        name: "wgsl-layouts",
        short: 63,
        generate: &|seed| {
            let layout = layouts::generate(seed);
            let words = validator.assemble(&layout.text).expect("it assembles");
            current.replace(Some(layout));
            words
        },
    };
    let tally = round.run(options, |subject, tally| {
        let layout = current.take().context("no layout has been generated")?;
        (validator.validate(&subject.words, Flags::SCALAR_LAYOUT)).context("the generator")?;
        tally.count(layout.description);
        let (module, exact) = (Module::from_words(&subject.words)?, |one, other| {
            one == other
        });
        for (route, _) in TARGETS {
            if let Translation::Refused(cause) = route.translate(&module, &layout.inputs, &[])? {
                bail!("{route}: refused: {cause}");
            }
        }
        compare_routes(
            (&mut runners, &Route::ALL),
            &module,
            &layout.inputs,
            exact,
            tally,
        )
        .map(drop)
    })?;
    tally.require(&[
        ("in Dawn: the same", 100),
        ("in wgpu: the same", 100),
        ("through legalize: the same", 90),
        ("through legalize and naga's WGSL: the same", 90),
    ])
}
