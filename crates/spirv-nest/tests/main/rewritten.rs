//! What the tests of `restructure` and `normalize` share.

use spirv_nest::{Module, RewriteError, Rewritten, Severity};
use testkit::damage;

use crate::support::read;

/// Asserts that the result is a valid shader, behaves like `input`, and is not changed by a second
/// run.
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
    spirv_nest::verify(&read(input), result.module()).unwrap_or_else(|error| panic!("{error}"));
    let again = rewrite(result.module()).unwrap();
    assert!(again.changes().is_empty() && again.module().to_words() == output);
}

pub(crate) fn depth(module: &Module<'_>) -> usize {
    testkit::nesting(&module.to_words())
}
