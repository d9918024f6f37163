//! No pass panics on a damaged module. The fuzz target `passes` runs the same property.

use spirv_nest::Module;
use spirv_nest::analysis::{Divergence, Target, TripCounts};
use spirv_nest_passes::{
    self as passes, Assumption, InstrumentOptions, LegalizeOptions, Setting, WgslOptions,
    WgslTarget,
};

/// The source view takes any module, and no character of its text can control a terminal. The fuzz target `print`
/// runs this too.
pub(crate) fn print_source(bytes: &[u8]) {
    if let Ok(module) = Module::from_bytes(bytes) {
        let text = passes::to_source(&module, &passes::SourceOptions::default()).unwrap();
        assert!(
            !text.contains(|it: char| it.is_control() && it != '\n'),
            "{text:?}"
        );
    }
}

/// Returns how many passes had a result.
pub(crate) fn run_all(bytes: &[u8]) -> usize {
    let Ok(module) = Module::from_bytes(bytes) else {
        return 0;
    };
    let (mut for_wgpu, mut counting) = (LegalizeOptions::default(), InstrumentOptions::new(9, 9));
    (for_wgpu.assumptions, counting.lanes) = (Assumption::ALL.to_vec(), true);
    drop((
        Divergence::new(&module),
        TripCounts::new(&module),
        spirv_nest::lint(&module, Target::WebGpu),
    ));
    let translate = |target: WgslTarget| {
        let mut options = WgslOptions::default();
        (options.target, options.assumptions) = (target, Assumption::ALL.to_vec());
        passes::to_wgsl(&module, &options).is_ok()
    };
    let outcomes = [
        translate(WgslTarget::WebGpu),
        translate(WgslTarget::Wgpu),
        passes::mark_nonuniform(&module).is_ok(),
        passes::legalize(&module, &for_wgpu).is_ok(),
        passes::bound_loops(&module, 5).is_ok(),
        passes::bound_loops_with_budget(&module, 5, 4).is_ok(),
        passes::specialize(&module, &[0, 1, 7].map(|id| (id, Setting::Bits(1)))).is_ok(),
        passes::instrument(&module, &counting).is_ok(),
    ];
    outcomes.into_iter().filter(|&it| it).count()
}

#[test]
fn corrupted_words() {
    let (mut rng, mut results) = (fastrand::Rng::with_seed(1), 0);
    for name in [
        "wgpu/textured",
        "wgpu/triangle",
        "divergent/bindless",
        "cases/counted-loops",
        "cases/constant-through-variables",
    ] {
        let original = testkit::fixture_words(&format!("{name}.spv"));
        for _ in 0..300 {
            let mut words = original.clone();
            words[rng.usize(5..original.len())] = rng.u32(..original[3]);
            results += run_all(&testkit::to_bytes(&words));
        }
    }
    assert!(results > 1000, "{results}");
}

#[test]
fn corrupted_shaders_are_translated_or_refused() {
    let (mut rng, mut results) = (fastrand::Rng::with_seed(2), 0);
    let folders = ["wgsl", "shaders"].map(testkit::fixture_path);
    for path in folders.iter().flat_map(testkit::spv_files) {
        let original = testkit::to_words(&std::fs::read(path).unwrap());
        for _ in 0..40 {
            let mut words = original.clone();
            words[rng.usize(5..original.len())] = rng.u32(..original[3]);
            let module = Module::from_words(&words);
            results += usize::from(
                module.is_ok_and(|it| passes::to_wgsl(&it, &WgslOptions::default()).is_ok()),
            );
        }
    }
    assert!(results > 500, "{results}");
}

#[test]
fn corrupted_modules_have_a_source_view() {
    let mut rng = fastrand::Rng::with_seed(3);
    print_source(&testkit::hostile::module());
    for path in testkit::spv_files(testkit::fixture_path("")) {
        let original = testkit::to_words(&std::fs::read(path).unwrap());
        for damages in 0..6 {
            let mut words = original.clone();
            for _ in 0..damages {
                words[rng.usize(5..original.len())] = rng.u32(..original[3]);
            }
            print_source(&testkit::to_bytes(&words));
        }
    }
}

#[test]
fn a_wrong_id_bound_is_named() {
    for name in ["wgpu/textured", "divergent/bindless", "cases/counted-loops"] {
        let mut words = testkit::fixture_words(&format!("{name}.spv"));
        for bound in (1..20).chain(u32::MAX - 20..=u32::MAX) {
            words[3] = bound;
            let bytes = testkit::to_bytes(&words);
            run_all(&bytes);
            let module = Module::from_bytes(&bytes).unwrap();
            let error = passes::instrument(&module, &InstrumentOptions::new(9, 9)).unwrap_err();
            assert!(error.to_string().contains("id bound"), "{bound}: {error}");
        }
    }
}

#[test]
fn a_selector_of_an_unknown_instruction_cannot_be_counted() {
    let bytes = testkit::fixture("damaged/unknown-selector.bin");
    let module = Module::from_bytes(&bytes).unwrap();
    let error = passes::instrument(&module, &InstrumentOptions::new(9, 9)).unwrap_err();
    assert!(error.to_string().contains("the selector %20"), "{error}");
}

#[test]
fn a_huge_vector_is_refused() {
    let bytes = testkit::fixture("damaged/huge-vector.bin");
    let module = Module::from_bytes(&bytes).unwrap();
    let error = passes::legalize(&module, &LegalizeOptions::default()).unwrap_err();
    assert!(error.to_string().contains("2 to 4 numbers"), "{error}");
}
