//! Checks that every module has a source view, which stays the same when `spirv-opt --compact-ids` renumbers
//! the module. On a corpus, the view must also be much shorter than the text form.

use anyhow::{Result, ensure};
use conformance::compilers::Compilers;
use spirv_nest::text::Printer;
use spirv_nest::{ControlFlowStructurizer, Module};
use spirv_nest_passes::{SourceOptions, to_source};
use testkit::generate::{self, Config};

use super::{Options, Round};

/// The most lines that the source view may have, in percent of the lines of the text form. Only shaders that
/// branch are counted.
const MAX_PERCENT: usize = 55;

/// The most lines that a diff may remove and add for a one-line edit.
const MAX_CHANGED: usize = 5;

const SOURCE_LINES: &str = "lines of the source view, in modules that branch";
const TEXT_LINES: &str = "lines of the text form, in modules that branch";

pub(crate) fn run(options: &Options) -> Result<()> {
    let compilers = Compilers::find()?;
    require_small_diff(&compilers)?;
    let round = Round {
        name: "source",
        short: 40,
        generate: &|seed| {
            [generate::valid, generate::arbitrary][seed as usize % 2](seed, &Config::default())
        },
    };
    let tally = round.run(options, |subject, tally| {
        let module = Module::from_words(&subject.words)?;
        let source = to_source(&module, &SourceOptions::default())?;
        let mut blocks = module.functions().flat_map(|it| it.blocks());
        if blocks.any(|it| it.condition().is_some()) {
            tally.count("branch");
            tally.add(SOURCE_LINES, source.lines().count());
            tally.add(TEXT_LINES, text_form(&module)?.lines().count());
        }
        let renumbered =
            compilers.optimize(&module.to_bytes(), &["--compact-ids", "--skip-validation"])?;
        let other = to_source(&Module::from_bytes(&renumbered)?, &SourceOptions::default())?;
        let difference = source.lines().zip(other.lines()).find(|it| it.0 != it.1);
        ensure!(source == other, "other ids change the text: {difference:?}");
        tally.count("the same with other ids");
        Ok(())
    })?;
    let (source, text) = (tally.get(SOURCE_LINES), tally.get(TEXT_LINES));
    ensure!(
        !options.takes_real_modules() || source * 100 <= text * MAX_PERCENT,
        "the source view has more than {MAX_PERCENT}% of the lines of the text form"
    );
    tally.require(&[("branch", 50)])
}

/// A one-line edit of a shader must change few lines of the source view, even without names and after optimization.
fn require_small_diff(compilers: &Compilers) -> Result<()> {
    let source_of = |name: &str| {
        let built = compilers.optimize(&testkit::fixture(name), &["-O", "--strip-debug"])?;
        anyhow::Ok(to_source(
            &Module::from_bytes(&built)?,
            &SourceOptions::default(),
        )?)
    };
    let (before, after) = (
        source_of("show/edit-before.spv")?,
        source_of("show/edit-after.spv")?,
    );
    let start = before
        .lines()
        .zip(after.lines())
        .take_while(|it| it.0 == it.1)
        .count();
    let [before, after] = [&before, &after].map(|it| Vec::from_iter(it.lines().skip(start)));
    let end = before
        .iter()
        .rev()
        .zip(after.iter().rev())
        .take_while(|it| it.0 == it.1)
        .count();
    let changed = before.len() + after.len() - 2 * end;
    println!("source: a one-line edit removes and adds {changed} lines in all");
    ensure!(
        (1..=MAX_CHANGED).contains(&changed),
        "that is not from 1 to {MAX_CHANGED}"
    );
    Ok(())
}

/// What `spirv-nest show` prints.
fn text_form(module: &Module<'_>) -> Result<String> {
    let mut text = String::new();
    Printer::new(module, &mut text).globals(module.functions())?;
    for (index, function) in module.functions().enumerate() {
        text += if index > 0 { "\n" } else { "" };
        match ControlFlowStructurizer::new().structurize(function) {
            Ok(tree) => Printer::new(module, &mut text).tree(&tree)?,
            Err(_) => Printer::new(module, &mut text).flat(function)?,
        }
    }
    Ok(text)
}
