//! Damaged input never causes a panic, and a module that can still be read is written back
//! unchanged.

use spirv_nest::Module;
use testkit::generate::{self, Config};

use crate::properties;

/// Checks every property on `bytes`, and returns whether they can be read as a module.
fn exercise(bytes: &[u8]) -> bool {
    properties::reading(bytes);
    properties::writing(bytes);
    properties::printing(bytes);
    properties::checking(bytes);
    properties::checking_for(bytes);
    properties::restructuring(bytes);
    properties::normalizing(bytes);
    properties::editing(bytes);
    properties::reflecting(bytes);
    Module::from_bytes(bytes).is_ok()
}

#[test]
fn every_fixture_is_written_back() {
    let files = testkit::spv_files(testkit::fixture_path(""));
    assert!(files.len() > 50);
    for path in files {
        assert!(exercise(&std::fs::read(&path).unwrap()), "{path:?}");
    }
}

#[test]
fn a_cut_module_reads_only_if_it_ends_between_global_instructions() {
    let bytes = testkit::fixture("cases/loop-break-from-switch.spv");
    let module = Module::from_bytes(&bytes).unwrap();
    let function = module.functions().next().unwrap().offset();
    let starts = module.instructions().map(|it| it.offset());
    let clean: Vec<_> = starts
        .filter(|&it| it <= function)
        .map(|it| it * 4)
        .collect();
    let readable: Vec<_> = (0..bytes.len())
        .filter(|&end| exercise(&bytes[..end]))
        .collect();
    assert_eq!(readable, clean);
}

#[test]
fn corrupted_words() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut readable = 0;
    for path in testkit::spv_files(testkit::fixture_path("cases")) {
        let original = testkit::to_words(&std::fs::read(path).unwrap());
        for _ in 0..200 {
            let mut words = original.clone();
            for _ in 0..rng.usize(1..4) {
                properties::corrupt(&mut words, &mut rng);
            }
            readable += usize::from(exercise(&testkit::to_bytes(&words)));
        }
    }
    assert!(readable > 1000, "only {readable} got past the framing");
}

#[test]
fn graphs_with_wrong_or_no_structure() {
    for seed in 0..300 {
        for generate in [generate::near_miss, generate::arbitrary] {
            let words = generate(seed, &Config::default());
            assert!(exercise(&testkit::to_bytes(&words)), "seed {seed}");
        }
    }
}

#[test]
fn what_fuzzing_has_found() {
    for entry in std::fs::read_dir(testkit::fixture_path("damaged")).unwrap() {
        assert!(exercise(&std::fs::read(entry.unwrap().path()).unwrap()));
    }
}
