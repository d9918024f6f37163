//! The programs in `examples`, as functions.

#[allow(dead_code, reason = "its `main`")]
#[path = "../../../examples/bound_loops.rs"]
mod bound_loops;
#[allow(dead_code, reason = "its `main`")]
#[path = "../../../examples/loop_report.rs"]
mod loop_report;
#[allow(dead_code, reason = "its `main`")]
#[path = "../../../examples/specialize.rs"]
mod specialize;

use super::*;
use crate::support::fixture;
use bound_loops::bound_loops;
use specialize::specialize;

fn count(module: &Module<'_>, opcodes: &[Op]) -> usize {
    let is_wanted = |it: &Instruction<'_>| opcodes.iter().any(|&wanted| op(wanted) == it.opcode());
    module.instructions().filter(is_wanted).count()
}

#[test]
fn every_form_of_loop_stops_at_the_limit() {
    for name in ["shaders/counters.spv", "shaders/counters.opt.spv"] {
        let bounded = bound_loops(&fixture(name), 3).unwrap();
        for n in [0, 1, 2, 3, 4, u32::MAX] {
            let (first, last) = (n.min(3), n.clamp(1, 3));
            let expected = [n, first, last, first * first, last, last];
            assert_eq!(run(&bounded, n).unwrap()[..6], expected, "{name}");
        }
    }
}

#[test]
fn the_loops_of_every_fixture_can_be_bounded() {
    for path in testkit::judgeable_fixtures() {
        let module = fixture(path.to_str().unwrap());
        match bound_loops(&module, 100) {
            Ok(bounded) if count(&bounded, &[Op::LoopMerge]) == 0 => {}
            Ok(bounded) => assert!(count(&bounded, &[Op::IEqual]) > count(&module, &[Op::IEqual])),
            Err(error) => panic!("{}: {error}", path.display()),
        }
    }
}

#[test]
fn a_limit_that_is_not_reached_changes_no_result() {
    for seed in 0..40 {
        let words = generate::valid(seed, &Config::default().for_lavapipe());
        let module = read(&words);
        let bounded = bound_loops(&module, 1000).unwrap_or_else(|it| panic!("seed {seed}: {it}"));
        assert_eq!(run(&bounded, 5), run(&module, 5), "seed {seed}");
    }
}

#[test]
fn specialized_shaders_compute_the_same_without_their_branches() {
    let mut compared = 0;
    for seed in 0..30 {
        let words = generate::valid(seed, &Config::default().for_lavapipe());
        let variant = testkit::variant::new(&words, seed);
        let settings = variant
            .settings
            .iter()
            .map(|&(id, value)| (id, value.into()));
        let module = read(&variant.words);
        let result = specialize(&module, &settings.collect()).unwrap();
        assert_eq!(count(&result, &[Op::SpecConstant, Op::SpecConstantTrue]), 0);
        let conditions = |module: &Module<'_>| -> Vec<Id> {
            let blocks = module.functions().flat_map(|function| function.blocks());
            blocks.filter_map(|block| block.condition()).collect()
        };
        let decided = words[3]..variant.words[3];
        let left = conditions(&result);
        assert!(
            !left.iter().any(|it| decided.contains(&it.0)),
            "seed {seed}"
        );
        // Constants may make a loop endless. Where the limit makes no difference, they have not.
        let run_bounded = |module: &Module<'_>, limit| run(&bound_loops(module, limit).unwrap(), 5);
        let expected = read(&variant.expected);
        let buffer = run_bounded(&expected, 6);
        if buffer.is_ok() && buffer == run_bounded(&expected, 7) {
            assert_eq!(run_bounded(&result, 7), buffer, "seed {seed}");
            compared += 1;
        }
    }
    assert!(compared >= 15, "{compared}");
}

#[test]
fn an_unlit_material_loses_its_other_models() {
    let module = fixture("shaders/material.spv");
    let settings = ["0=0", "1=false", "2=false", "9=1.5"].map(|it| specialize::parse(it).unwrap());
    let unlit = specialize(&module, &settings.into()).unwrap();
    assert_eq!(count(&module, &[Op::Switch]), 1);
    assert_eq!(count(&unlit, &[Op::Switch, Op::Kill]), 0);
    assert_eq!(count(&unlit, &[Op::SpecConstant]), 1);
    assert_eq!(
        specialize(&module, &[].into()).unwrap().to_words(),
        module.to_words()
    );
}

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
