//! Compares the uniformity analysis and `lint` with runs in a lockstep interpreter, with a simple taint
//! analysis, and with Tint.

use anyhow::{Context, Result, bail, ensure};
use conformance::compilers::{Compilers, Recipe};
use conformance::naga;
use conformance::spirv_lint::SpirvLint;
use conformance::tint::{Tint, Verdict};
use conformance::validator::Validator;
use spirv_nest::analysis::{Scopes, Subject, Target, Uniformity};
use spirv_nest::{Id, Module, Opcode, Profile, RewriteErrorKind};
use testkit::lockstep::{self, Group, Sight};
use testkit::programs::{Program, Stage, alias_arguments};
use testkit::{raw, to_bytes, to_words};

use super::{Options, Round, Tally, programs, rewritten};

/// How many sets of inputs each module runs on.
const RUNS: u64 = 3;

const RACED: &str = "loads of what atomics change, which raced in a run";
const SETTLED: &str = "loads of what atomics change, which are called uniform";

/// The highest allowed rates of false alarms, in percent of the shaders that have no divergence bug.
const MAX_FALSE_PLAIN: usize = 2;
const MAX_FALSE_OPTIMIZED: usize = 5;
const MAX_FALSE_FOR_WEBGPU: usize = 3;

/// Checks each program in three forms: as its compiler wrote it, after `spirv-opt -O`, and with one variable
/// passed as both parameters of its functions.
pub(crate) fn run(options: &Options) -> Result<()> {
    let (compilers, peer) = (Compilers::find()?, SpirvLint::find()?);
    let compile = |seed: u64| {
        let recipe = Recipe {
            is_optimized: false,
            ..Recipe::of(seed)
        };
        let built = compilers.build(&Program::with_races(seed), recipe);
        to_words(&built.expect("the program is valid"))
    };
    let round = Round {
        name: "lint",
        short: programs::SHORT,
        generate: &compile,
    };
    let tally = round.run(options, |subject, tally| {
        let program = Program::with_races(subject.seed.context("it builds its own programs")?);
        // Slang emits some invalid control flow. `restructure` repairs it, and leaves a valid module
        // unchanged.
        let plain = spirv_nest::restructure(&Module::from_words(&subject.words)?)?
            .module()
            .to_words();
        if let Some(words) = alias_arguments(&plain) {
            compare_with_runs(&Module::from_words(&words)?, &words, tally).context("aliased")?;
            tally.count("with aliased parameters");
        }
        let optimized = to_words(&compilers.optimize_fully(&to_bytes(&plain))?);
        for (build, words) in [("plain", plain), ("optimized", optimized)] {
            let module = Module::from_words(&words)?;
            compare_with_runs(&module, &words, tally).context(build)?;
            let has_finding = !spirv_nest::lint_uniformity(&module, Target::Vulkan)
                .findings()
                .is_empty();
            if !program.is_plainly_uniform() {
                tally.add(
                    format!("{build}: others, with a finding"),
                    has_finding.into(),
                );
                continue;
            }
            tally.count(format!("{build}: plainly uniform"));
            tally.add(
                format!("{build}: plainly uniform, with a finding"),
                has_finding.into(),
            );
            if program.stage == Stage::Fragment {
                tally.count(format!("{build}: plainly uniform fragment shader"));
                let outcome = format!(
                    "{build}: plainly uniform fragment shader, with a finding of spirv-lint"
                );
                tally.add(outcome, peer.objects(&words)?.into());
            }
        }
        Ok(())
    })?;
    tally.require(&[
        ("values, blocks and branches that differed", 1000),
        ("with aliased parameters", 4),
        (RACED, 10),
        (SETTLED, 10),
    ])?;
    require_few(&tally, "plain: plainly uniform", MAX_FALSE_PLAIN)?;
    require_few(&tally, "optimized: plainly uniform", MAX_FALSE_OPTIMIZED)
}

fn require_few(tally: &Tally, outcome: &str, percent: usize) -> Result<()> {
    let (all, found) = (
        tally.get(outcome),
        tally.get(&format!("{outcome}, with a finding")),
    );
    tally.require(&[(outcome, 25)])?;
    ensure!(
        found * 100 <= all * percent,
        "{outcome}: {found} of {all} have a finding, over {percent}%"
    );
    Ok(())
}

fn compare_with_runs(module: &Module<'_>, words: &[u32], tally: &mut Tally) -> Result<()> {
    let uniformity = Uniformity::new(module.entry_points().next().context("no entry point")?);
    let parsed = raw::Module::parse(words)?;
    let block = |label: u32| {
        let mut functions = module.functions();
        functions
            .find_map(|it| it.block_with_label(Id(label)))
            .context("no such block")
    };
    let (contended, lints) = (
        contended_loads(module),
        spirv_nest::lint(module, Target::Vulkan),
    );
    for seed in 0..RUNS {
        for (sight, differing) in lockstep::run(&parsed, seed)? {
            let claimed = uniformity.of(match sight {
                Sight::Value(id) => Subject::Value(Id(id)),
                Sight::Block(label) => Subject::Block(block(label)?),
                Sight::Branch(label) => Subject::Branch(block(label)?),
            });
            if let Some(group) = differing.iter().find(|&&it| claimed.contains(scope(it))) {
                bail!("{sight:?} is called uniform, but differs within a {group:?} in run {seed}");
            }
            match sight {
                Sight::Value(id) if contended.contains(&Id(id)) => {
                    tally.add(RACED, differing.contains(&Group::Workgroup).into());
                    tally.add(SETTLED, claimed.contains(Scopes::WORKGROUP).into());
                }
                // The idioms that `lint` trusts must not hide a barrier that has really diverged.
                Sight::Block(label) if differing.contains(&Group::Workgroup) => {
                    for barrier in (block(label)?.instructions())
                        .filter(|it| it.opcode() == Opcode::ControlBarrier)
                    {
                        ensure!(
                            lints
                                .findings()
                                .iter()
                                .any(|it| it.offset() == barrier.offset()),
                            "a barrier in %{label} diverges in run {seed}, and has no finding"
                        );
                        tally.count("barriers that diverged in a run, each with a finding");
                    }
                }
                _ => {}
            }
            tally.add(
                "values, blocks and branches that differed in a run",
                (!differing.is_empty()).into(),
            );
            tally.count("values, blocks and branches seen in a run");
        }
    }
    Ok(())
}

/// The loads of the variables that atomics add to.
fn contended_loads(module: &Module<'_>) -> Vec<Id> {
    let with = |opcode: Opcode| {
        module
            .instructions()
            .filter(move |it| it.opcode() == opcode)
    };
    let targets: Vec<_> = with(Opcode::AtomicIAdd).map(|it| it.id(3)).collect();
    (with(Opcode::Load).filter(|it| targets.contains(&it.id(3))))
        .filter_map(|it| it.result_id())
        .collect()
}

fn scope(group: Group) -> Scopes {
    match group {
        Group::Quad => Scopes::QUAD,
        Group::Primitive => Scopes::PRIMITIVE,
        Group::Subgroup => Scopes::SUBGROUP,
        Group::Workgroup => Scopes::WORKGROUP,
        Group::Draw => Scopes::DRAW,
    }
}

/// Compares `lint` for WebGPU with Tint's verdict on the WGSL that naga writes. `lint` and naga get the same
/// module.
pub(crate) fn run_against_tint(options: &Options) -> Result<()> {
    let (compilers, mut tint) = (Compilers::find()?, Tint::start()?);
    let tally = programs::round("lint-tint", options, |subject, tally| {
        let module = Module::from_words(&subject.words)?;
        let normalized = match spirv_nest::normalize(&module, Profile::Naga) {
            Err(error) if subject.path.is_some() && error.kind() != RewriteErrorKind::Internal => {
                tally.count("it has no form for naga");
                return Ok(());
            }
            result => result?,
        };
        let mut words = normalized.module().to_words();
        if subject.program.is_some() {
            let passes = ["--strip-nonsemantic", "--eliminate-dead-const"];
            words = to_words(&compilers.optimize(&to_bytes(&words), &passes)?);
        }
        let Ok(wgsl) = naga::to_wgsl(&words) else {
            tally.count("naga refuses it");
            return Ok(());
        };
        let has_finding =
            !spirv_nest::lint_uniformity(&Module::from_words(&words)?, Target::WebGpu)
                .findings()
                .is_empty();
        match tint.judge(&wgsl)? {
            Verdict::Refused(error) => {
                tally.count(format!("Tint refuses it for another cause: {error:.40}"))
            }
            Verdict::NotUniform(error) => {
                ensure!(has_finding, "no finding, but Tint says: {error}");
                tally.count("Tint refuses it for uniformity, and it has a finding");
            }
            Verdict::Accepted => {
                tally.count("Tint accepts it");
                tally.add("Tint accepts it, with a finding", has_finding.into());
            }
        }
        Ok(())
    })?;
    if options.corpus.is_none() {
        tally.require(&[("Tint refuses it for uniformity", 10)])?;
    }
    require_few(&tally, "Tint accepts it", MAX_FALSE_FOR_WEBGPU)
}

/// Counts the findings that a rewrite adds, and fails unless the rewrite's report lists each.
pub(crate) fn run_on_rewrites(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    programs::round("lint-rewrites", options, |subject, tally| {
        // Slang emits some invalid control flow, which has no tree and so cannot be linted. `restructure`
        // repairs it, and leaves a valid module unchanged.
        let input = spirv_nest::restructure(&Module::from_words(&subject.words)?)?.into_module();
        for profile in [Profile::Naga, Profile::Regions, Profile::Mlir] {
            let rewrite = |module: &Module<'_>| spirv_nest::normalize(module, profile);
            let result = rewrite(&input)?;
            rewritten::judge(&input.to_words(), &result, &rewrite)
                .with_context(|| format!("{profile:?}"))?;
            let flags = validator.strictest_flags(&input.to_words())?;
            rewritten::validate(&validator, &result.module().to_words(), flags)?;
            for target in [Target::Vulkan, Target::WebGpu] {
                let count = |module: &Module<'_>| {
                    spirv_nest::lint_uniformity(module, target).findings().len()
                };
                let (added, named) = (
                    count(result.module()).saturating_sub(count(&input)),
                    result.added_findings(&input, target).len(),
                );
                ensure!(
                    added <= named,
                    "{profile:?} adds {added} findings for {target:?}, and names {named}"
                );
                tally.add(
                    format!("{profile:?} adds a finding for {target:?}, and says so"),
                    (named > 0).into(),
                );
            }
        }
        Ok(())
    })?;
    Ok(())
}
