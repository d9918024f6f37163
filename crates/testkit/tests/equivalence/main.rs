//! The equivalence checker accepts a real rewrite, and catches planted faults of each kind.

mod faults;
mod flatten;

use fastrand::Rng;
use spirv::Op;
use testkit::equivalence::compare;
use testkit::generate::{self, BUFFER_WORDS, Config};
use testkit::raw::Module;
use testkit::{damage, interpret, shapes, to_words};

use flatten::flatten;

fn outputs(words: &[u32]) -> Vec<Option<[u32; BUFFER_WORDS]>> {
    let run = |input| {
        let mut buffer = [input; BUFFER_WORDS];
        interpret::run(words, &mut buffer).ok().map(|()| buffer)
    };
    (0..4).map(run).collect()
}

#[test]
fn flattened_shaders_are_equivalent() {
    for seed in 0..40 {
        let valid = generate::valid(seed, &Config::default());
        for words in [
            damage::strip_merges(&valid),
            generate::arbitrary(seed, &Config::default()),
        ] {
            let flat = flatten(&words);
            compare(&words, &flat).unwrap_or_else(|mismatch| panic!("seed {seed}: {mismatch}"));
            assert_eq!(outputs(&words), outputs(&flat), "seed {seed}");
        }
    }
}

#[test]
fn fixtures_are_equivalent_to_themselves_and_to_their_flattened_form() {
    for path in testkit::judgeable_fixtures() {
        let words = to_words(&std::fs::read(&path).unwrap());
        let bare = damage::strip_merges(&words);
        for (original, result) in [(&words, &words), (&bare, &flatten(&bare))] {
            compare(original, result)
                .unwrap_or_else(|mismatch| panic!("{}: {mismatch}", path.display()));
        }
    }
}

#[test]
fn every_open_edge_runs() {
    for words in [
        shapes::else_if_chain(60),
        shapes::falling_cases(30),
        shapes::loop_nest(20),
        shapes::irreducible(60, 1),
    ] {
        let edges = Module::parse(&words).unwrap().functions[0]
            .successors()
            .concat()
            .len();
        let summary = compare(&words, &words).unwrap();
        assert_eq!((summary.edges_run, summary.edges_closed), (edges, 0));
    }
}

#[test]
fn a_second_branch_on_one_condition_agrees_with_the_first() {
    let words = damage::edit(&shapes::nest(2), |module| {
        let blocks = &mut module.functions[0].blocks;
        blocks[1].terminator_mut().args[0] = blocks[0].terminator().args[0];
    });
    assert_eq!(compare(&words, &words).unwrap().edges_closed, 1);
}

/// Makes one phi of `main` take another of its inputs from some predecessor.
fn confuse_a_phi(words: &[u32], rng: &mut Rng) -> Vec<u32> {
    damage::edit(words, |module| {
        let blocks = &mut module.functions.last_mut().unwrap().blocks;
        let insts = blocks.iter_mut().flat_map(|block| &mut block.insts);
        let phis: Vec<_> = insts
            .filter(|inst| inst.op() == Op::Phi && inst.args.len() > 2)
            .collect();
        if let Some(phi) = rng.choice(phis) {
            phi.args[2] = phi.args[0];
        }
    })
}

#[test]
fn a_change_that_the_interpreter_sees_is_caught() {
    let mut seen = 0;
    for seed in 0..100 {
        let words = generate::arbitrary(seed, &Config::default());
        let changed = confuse_a_phi(&words, &mut Rng::with_seed(seed));
        if outputs(&words) != outputs(&changed) {
            assert!(compare(&words, &changed).is_err(), "seed {seed}");
            seen += 1;
        }
    }
    assert!(seen >= 10, "only {seen} changes showed");
}
