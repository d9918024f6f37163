//! The example `loop_report`, as a function.

#[allow(dead_code, reason = "its `main`")]
#[path = "../../../examples/loop_report.rs"]
mod loop_report;

use crate::support::fixture;

#[test]
fn the_report_lists_loops_with_their_samples() {
    let report = loop_report::loop_report(&fixture("shaders/material.spv")).unwrap();
    let expected = "main: loop %33, depth 1\n  OpImageSampleExplicitLod\n\
        main: loop %142, depth 1\n  OpImageSampleImplicitLod\n";
    assert_eq!(report, expected);

    let report = |name| loop_report::loop_report(&fixture(name)).unwrap();
    assert!(report("shaders/counters.spv").contains(", depth 2\n"));
    assert!(report("shaders/raymarch.spv").contains(" at raymarch.frag:"));
}
