//! Before-and-after tests of passes. Each snapshot is in a `snapshots` folder beside its pass, as a diff
//! of two listings. `INSTA_UPDATE=always cargo test` rewrites those that differ.

use std::fmt::Write;

use spirv_nest::{Editor, Id, Module, Opcode, Severity};

use crate::{Pass, run_passes};

/// Runs passes on an [example](testkit::assemble::example), and compares their effect with the snapshot
/// that is named for the test.
macro_rules! assert_effect {
    ($source:expr, $state:expr, $passes:expr $(,)?) => {
        insta::assert_snapshot!(
            insta::internals::AutoName,
            crate::snapshot::effect($source, $state, $passes),
            ""
        )
    };
}
pub(crate) use assert_effect;

/// Runs passes on an example, for a test that inspects `state` afterwards.
#[track_caller]
pub(crate) fn run<State>(source: &str, state: &mut State, passes: &[Pass<State>]) {
    let words = testkit::assemble::example(source);
    let module = Module::from_words(&words).expect("the example is a module");
    run_passes(&mut Editor::new(&module), state, passes).unwrap_or_else(|error| panic!("{error}"));
}

/// The whole module, with `-` before each line that the passes remove and `+` before each that they add.
#[track_caller]
pub(crate) fn effect<State>(source: &str, state: &mut State, passes: &[Pass<State>]) -> String {
    let words = testkit::assemble::example(source);
    let before = Module::from_words(&words).expect("the example is a module");
    let mut editor = Editor::new(&before);
    run_passes(&mut editor, state, passes).unwrap_or_else(|error| panic!("{error}"));
    difference(
        &before,
        &editor.finish().unwrap_or_else(|error| panic!("{error}")),
    )
}

/// Panics if `after` is invalid or the same as `before`, so that no snapshot can bless either.
#[track_caller]
pub(crate) fn difference(before: &Module<'_>, after: &Module<'_>) -> String {
    let error = (spirv_nest::check(after).into_iter()).find(|it| it.severity() == Severity::Error);
    assert_eq!(error, None);
    assert!(before.to_words() != after.to_words(), "nothing has changed");
    // An id keeps its name in both listings, even if its `OpName` goes.
    let name = |id: Id| match before.name(id).or(after.name(id)) {
        Some(name) if id.0 < before.id_bound() => format!("%{name}"),
        Some(name) => format!("%{name}#{}", id.0),
        None => id.to_string(),
    };
    let [old, new] = [before, after].map(|it| listing(it, &name));
    let diff = similar::TextDiff::from_lines(&old, &new);
    diff.iter_all_changes()
        .map(|it| format!("{} {it}", it.tag()))
        .collect()
}

fn listing(module: &Module<'_>, name: &dyn Fn(Id) -> String) -> String {
    let mut text = String::new();
    for instruction in module
        .instructions()
        .filter(|it| it.opcode() != Opcode::Name)
    {
        let mut words: Vec<String> = instruction
            .result_id()
            .map(|id| name(id) + " =")
            .into_iter()
            .collect();
        words.push(instruction.opcode().to_string());
        words.extend(instruction.result_type().map(name));
        let operands = module
            .operands(instruction)
            .map(|it| it.expect("its operands are known"));
        words.extend(operands.map(|it| it.id().map_or_else(|| it.to_string(), name)));
        writeln!(text, "{}", words.join(" ")).expect("a string takes any text");
    }
    text
}
