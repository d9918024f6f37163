//! Compares `check` with `spirv-val`. It must find an error exactly where the validator does.

use anyhow::{Result, bail, ensure};
use conformance::validator::{Flags, Validator};
use spirv_nest::{ControlFlowStructurizer, Finding, Module, Rule, Severity};
use testkit::dominance::Dominance;
use testkit::generate::{self, Config};
use testkit::{raw, shapes};

use super::{Options, Round, Subject, Tally};

/// A fragment of each of the validator's messages about control flow, and the rule that it
/// corresponds to.
const MESSAGES: &[(&str, Rule)] = &[
    ("is targeted by block", Rule::EntryNotTargeted),
    ("before its dominator", Rule::BlockOrder),
    ("must immediately precede", Rule::MergePosition),
    ("already a merge block", Rule::MergeUnique),
    ("Merge Block", Rule::LoopOperandsDistinct),
    ("must be different labels", Rule::DistinctTargets),
    ("does not dominate its", Rule::DefDominatesUse),
    ("OpPhi's result type", Rule::PhiType),
    ("OpPhi must appear", Rule::PhiPosition),
    ("OpPhi", Rule::PhiParents),
    ("in the first block", Rule::VariablePosition),
    ("Back-edges", Rule::BackEdgeTarget),
    ("back-edge blocks but", Rule::OneLatch),
    ("dominate the merge block", Rule::HeaderDominatesMerge),
    ("dominate the back-edge block", Rule::ContinueDominatesLatch),
    (
        "does not have a back-edge block",
        Rule::ContinueDominatesLatch,
    ),
    ("post dominated", Rule::LatchPostDominates),
    ("exits the selection", Rule::SelectionExit),
    ("exits the loop", Rule::LoopExit),
    ("exits the continue", Rule::ContinueExit),
    ("construct, but not to the", Rule::SingleEntry),
    ("but its merge block", Rule::MergeNested),
    ("the loop continue target", Rule::ContinueFromLoop),
    ("Selection must be structured", Rule::SelectionDeclared),
    ("OpSwitch must be preceded", Rule::SelectionDeclared),
    ("dominate its case construct", Rule::CaseDominated),
    ("has invalid branch", Rule::CaseDominated),
    ("ase construct", Rule::CaseFallthrough),
    ("unique predecessors", Rule::MaximalJoins),
    ("nesting depth exceeded", Rule::NestingDepth),
];

pub(crate) fn run(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    examples(&validator)?;
    nesting(&validator)?;
    let round = Round {
        name: "check",
        short: 2000,
        generate: &|seed| draw(seed, &validator),
    };
    let tally = round.run(options, |subject, tally| judge(&validator, subject, tally))?;
    if options.takes_real_modules() {
        return tally.require(&[("both ", 100)]);
    }
    tally.require(&[
        ("both accept", 30),
        ("both refuse", 40),
        ("spirv-val's rule is among", 35),
    ])
}

/// Checks that the validator's verdict on each example of a rule is the one in the example's first line. The
/// examples also cover the rules that no generator breaks.
fn examples(validator: &Validator) -> Result<()> {
    let mut failures = 0;
    for example in testkit::rules::examples() {
        let flags = if example.verdict == "valid" {
            Flags::STRICT
        } else {
            Flags::LENIENT
        };
        let verdict = validator.validate(&example.words(), flags);
        if verdict.is_err() != ((example.verdict == "error") != example.is_disputed) {
            eprintln!("{}spirv-val says {verdict:?}\n", example.text);
            failures += 1;
        }
    }
    ensure!(failures == 0, "spirv-val disputes {failures} examples");
    println!(
        "check: spirv-val judges {} examples as stated",
        testkit::rules::examples().count()
    );
    Ok(())
}

/// Tests the nesting limit, whose shapes are too large for an example. The deepest valid nest is
/// left out: it takes the validator 26 seconds.
fn nesting(validator: &Validator) -> Result<()> {
    let shapes = [
        shapes::nest(1024),
        shapes::loop_nest(1024),
        shapes::one_block_loops(1023),
        shapes::one_block_loops(1024),
    ];
    shapes.into_iter().try_for_each(|words| {
        judge(
            validator,
            &Subject {
                words,
                ..Subject::default()
            },
            &mut Tally::default(),
        )
    })
}

fn draw(seed: u64, validator: &Validator) -> Vec<u32> {
    let config = Config::default();
    match seed % 10 {
        0 => generate::valid(seed, &config),
        1..=4 => generate::near_miss(seed, &config),
        5 if seed % 20 == 5 => generate::arbitrary(seed, &config),
        5 | 6 => generate::scribble(seed),
        7 => generate::evolve(seed, |words| {
            validator.validate(words, Flags::STRICT).is_ok()
        }),
        _ => generate::evolve(seed, |words| {
            Module::from_words(words).is_ok_and(|module| errors(&module).is_empty())
        }),
    }
}

fn errors(module: &Module<'_>) -> Vec<Finding> {
    let mut findings = spirv_nest::check(module);
    findings.retain(|finding| finding.severity() == Severity::Error);
    findings
}

fn judge(validator: &Validator, subject: &Subject, tally: &mut Tally) -> Result<()> {
    let verdict = validator.validate(&subject.words, Flags::LENIENT);
    let module = match (Module::from_words(&subject.words), &verdict) {
        (Err(_), Err(_)) if subject.seed.is_none() => {
            tally.count("unreadable");
            return Ok(());
        }
        (module, _) => module?,
    };
    let errors = errors(&module);
    match (verdict.map_err(|error| error.to_string()), errors.first()) {
        (Ok(()), None) => {
            has_trees(&module, &subject.words)?;
            tally.count("both accept it");
        }
        (Ok(()), Some(_)) if has_early_continue_target(&subject.words)? => {
            tally.count("disagreement: a continue target does not follow its loop's header");
        }
        (Ok(()), Some(error)) => bail!("spirv-val accepts it, but check says {error}"),
        (Err(message), None) if subject.seed.is_none() && rule_of(&message).is_none() => {
            tally.count("invalid, but not for its control flow");
        }
        (Err(message), None) => bail!("check finds no error, but spirv-val says: {message}"),
        (Err(message), Some(_)) => {
            tally.count("both refuse it");
            // The validator uses the same message for wrong exits from selections and from
            // switches.
            let is_named = |rule| {
                errors
                    .iter()
                    .map(Finding::rule)
                    .any(|it| it == rule || (it, rule) == (Rule::SwitchExit, Rule::SelectionExit))
            };
            match rule_of(&message) {
                Some(rule) if is_named(rule) => {
                    tally.count("spirv-val's rule is among the findings")
                }
                // One change to a generated graph often breaks several rules, and `check` names
                // only the root cause. A real module is expected to have simpler faults.
                Some(rule) if subject.seed.is_none() => bail!("check does not find {rule}"),
                _ => {}
            }
        }
    }
    Ok(())
}

fn rule_of(message: &str) -> Option<Rule> {
    let first_line = message.lines().next()?;
    let known = MESSAGES
        .iter()
        .find(|(piece, _)| first_line.contains(piece));
    known.map(|&(_, rule)| rule)
}

fn has_trees(module: &Module<'_>, words: &[u32]) -> Result<()> {
    let is_shader = words.windows(2).any(|it| it == [0x2_0011, 1]);
    for function in module.functions().filter(|_| is_shader) {
        ControlFlowStructurizer::new().structurize(function)?;
    }
    Ok(())
}

/// Whether the continue target of a loop of several blocks is its header, or dominates its header. This is
/// the known disagreement with `spirv-val` that `docs/rules.md` explains.
fn has_early_continue_target(words: &[u32]) -> Result<bool> {
    Ok(raw::Module::parse(words)?.functions.iter().any(|function| {
        let dominance = Dominance::new(&function.structural_successors(), 0);
        let positions = function.positions();
        function.blocks.iter().enumerate().any(|(header, block)| {
            let target = block.merge().and_then(|merge| merge.labels().nth(1));
            target.is_some_and(|target| dominance.dominates(positions[&target], header))
                && !block.targets().any(|target| target == block.label)
        })
    }))
}
