use spirv_nest::Module;
use spirv_nest_passes::bound_loops;
use testkit::generate::{self, Config};

use super::{fixture, run};

#[test]
fn every_form_of_loop_stops_at_the_limit() {
    for name in ["shaders/counters.spv", "shaders/counters.opt.spv"] {
        let bounded = bound_loops(&fixture(name), 3).unwrap().module;
        for n in [0, 1, 2, 3, 4, u32::MAX] {
            let (first, last) = (n.min(3), n.clamp(1, 3));
            assert_eq!(
                run(&bounded, n).unwrap()[..6],
                [n, first, last, first * first, last, last],
                "{name}"
            );
        }
    }
}

#[test]
fn a_second_run_finds_every_loop_of_every_fixture_bounded() {
    let mut bounded = 0;
    for path in testkit::judgeable_fixtures() {
        let once = bound_loops(&fixture(path.to_str().unwrap()), 100)
            .unwrap_or_else(|it| panic!("{path:?}: {it}"));
        let twice = bound_loops(&once.module, 100).unwrap();
        assert!(
            twice.headers.is_empty() && twice.module.to_words() == once.module.to_words(),
            "{path:?}"
        );
        bounded += once.headers.len();
    }
    assert!(bounded > 20);
}

#[test]
fn a_loop_is_left_alone_just_if_it_ends_within_the_limit() {
    let words = testkit::counted::Loop::up_to(64).assemble();
    let module = Module::from_words(&words).unwrap();
    assert!(bound_loops(&module, 64).unwrap().module.to_words() == words);
    assert_eq!(bound_loops(&module, 63).unwrap().headers.len(), 1);
}

#[test]
fn a_limit_that_is_not_reached_changes_no_result() {
    for seed in 0..40 {
        let words = generate::valid(seed, &Config::default().for_lavapipe());
        let module = Module::from_words(&words).unwrap();
        assert_eq!(
            run(&bound_loops(&module, 1000).unwrap().module, 5),
            run(&module, 5),
            "seed {seed}"
        );
    }
}
