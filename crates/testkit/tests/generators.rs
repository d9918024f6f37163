//! The generators, the damage functions and the interpreter, checked against each other.

use spirv::Op;
use testkit::generate::{self, BUFFER_WORDS, Config};
use testkit::interpret::{self, Error};
use testkit::raw::{Inst, Module};
use testkit::{damage, shapes};

fn run(words: &[u32], input: u32) -> Result<[u32; BUFFER_WORDS], Error> {
    let mut buffer = [0; BUFFER_WORDS];
    buffer[0] = input;
    interpret::run(words, &mut buffer).map(|()| buffer)
}

fn merges(words: &[u32]) -> Vec<Inst> {
    let module = Module::parse(words).unwrap();
    module
        .insts()
        .filter(|inst| inst.is_merge())
        .cloned()
        .collect()
}

#[test]
fn generated_shaders_terminate_and_depend_on_their_input() {
    for seed in 0..100 {
        for generate in [generate::valid, generate::arbitrary] {
            let words = generate(seed, &Config::default());
            assert_ne!(
                run(&words, 0).unwrap()[1..],
                run(&words, 1).unwrap()[1..],
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_seed_gives_the_same_module_and_it_parses_back() {
    for seed in 0..50 {
        for generate in [generate::valid, generate::arbitrary, generate::near_miss] {
            let words = generate(seed, &Config::default());
            assert_eq!(words, generate(seed, &Config::default()));
            assert_eq!(Module::parse(&words).unwrap().assemble(), words);
        }
    }
}

#[test]
fn shapes_compute_what_they_say() {
    for (words, input, result) in [
        (shapes::diamonds(3), 7, 66),
        (shapes::nest(3), 70, 79),
        (shapes::nest(3), 7, 21),
        (shapes::falling_cases(10), 7, 16),
        (shapes::loop_breaks(2), 60, 189),
        (shapes::loop_nest(2), 7, 101),
        (shapes::ladder(4), 1, 3),
        (shapes::else_if_chain(10), 7, 10),
        (shapes::irreducible(4, 0), 100, 500),
    ] {
        assert_eq!(run(&words, input).unwrap()[1], result);
    }
}

#[test]
fn damage_touches_only_merges() {
    let words = shapes::diamonds(40);
    assert_eq!(merges(&damage::strip_merges(&words)), []);
    for seed in 0..10 {
        let thinned = damage::strip_some_merges(&words, seed);
        let misplaced = damage::misplace_merges(&words, seed);
        assert!((1..40).contains(&merges(&thinned).len()));
        assert_ne!(merges(&misplaced), merges(&words));
        assert_eq!(damage::strip_merges(&thinned), damage::strip_merges(&words));
        assert_eq!(
            damage::strip_merges(&misplaced),
            damage::strip_merges(&words)
        );
    }
}

#[test]
fn the_interpreter_refuses_a_branch_on_an_undefined_value() {
    let words = damage::edit(&shapes::diamonds(1), |module| {
        let load = &mut module.functions[0].blocks[0].insts[1];
        *load = Inst::value(Op::Undef, load.ty, load.id, &[]);
    });
    let error = run(&words, 0).unwrap_err();
    assert!(matches!(error, Error::Undefined(inst) if inst.op() == Op::BranchConditional));
}

#[test]
fn the_interpreter_gives_the_results_that_the_cases_state() {
    for (name, results) in [
        ("break-from-selection", [40, 41, 42, 43, 7, 7, 7, 7]),
        ("loop-break-from-switch", [100, 101, 102, 103, 104, 9, 9, 9]),
        ("line-info-everywhere", [0, 103, 2, 109, 4, 115, 6, 121]),
    ] {
        let words = testkit::fixture_words(&format!("cases/{name}.spv"));
        let found = (0..8).map(|input| run(&words, input).unwrap()[1]);
        assert_eq!(found.collect::<Vec<_>>(), results, "{name}");
    }
}
