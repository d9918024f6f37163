//! What the tests of `restructure` and `normalize` share.

use spirv_nest::{Event, Module, RewriteError, Rewritten, Severity};
use testkit::{damage, equivalence};

use crate::support::{read, tree};

/// The result is valid as a shader, means what `input` meant, and is left alone by a second run.
#[track_caller]
pub(crate) fn assert_sound(
    input: &[u32],
    result: &Rewritten,
    rewrite: impl Fn(&Module<'_>) -> Result<Rewritten, RewriteError>,
) {
    let output = result.module().to_words();
    let findings = spirv_nest::check(&read(&damage::with_shader_capability(&output)));
    assert_eq!(
        findings.iter().find(|it| it.severity() == Severity::Error),
        None
    );
    equivalence::compare(input, &output).unwrap_or_else(|mismatch| panic!("{mismatch}"));
    let again = rewrite(result.module()).unwrap();
    assert!(again.changes().is_empty() && again.module().to_words() == output);
}

#[track_caller]
/// How deeply the constructs of a module nest.
pub(crate) fn depth(module: &Module<'_>) -> usize {
    let (mut depth, mut deepest) = (0, 0);
    for function in module.functions() {
        for event in tree(function).walk() {
            depth += usize::from(matches!(event, Event::EnterConstruct(_)));
            depth -= usize::from(matches!(event, Event::LeaveConstruct(_)));
            deepest = deepest.max(depth);
        }
    }
    deepest
}
