use spirv_nest::analysis::Target;
use spirv_nest::{Id, Opcode};
use spirv_nest_passes::{Coverage, CoverageMap, InstrumentOptions, instrument};

use super::{count, fixture};

/// Written by the first release that had maps. It and its module must never change.
const STORED_MAP: &str = "stored/format-1.map.json";

fn dump(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|it| it.to_le_bytes()).collect()
}

#[test]
fn a_stored_map_is_read_whole() {
    let map = CoverageMap::from_json(&testkit::fixture(STORED_MAP)).unwrap();
    assert_eq!(
        map.to_json().as_bytes(),
        testkit::fixture(STORED_MAP).trim_ascii_end()
    );
    let mut coverage = Coverage::new(&fixture("stored/format-1.module"), map.clone()).unwrap();
    let words: Vec<u32> = (0..map.words() as u32)
        .map(|it| if it % 2 == 0 { 100 - it } else { 0 })
        .collect();
    coverage.add(&dump(&words)).unwrap();
    let module = fixture("stored/format-1.module");
    let entry = module
        .functions()
        .next()
        .unwrap()
        .blocks()
        .next()
        .unwrap()
        .label();
    let runs = coverage.block(entry).unwrap();
    assert_eq!((runs.count, runs.lanes), (100, Some(98)));
    assert!(coverage.branches().count() >= 2 && coverage.block(Id(1)).is_none());
}

#[test]
fn blocks_share_counters_and_no_branch_is_added() {
    let module = fixture("shaders/raymarch.spv");
    let result = instrument(&module, &InstrumentOptions::new(3, 0)).unwrap();
    let branches = [Opcode::BranchConditional, Opcode::Switch];
    assert_eq!(count(&result.module, &branches), count(&module, &branches));
    assert!(result.map.words() / 2 < count(&module, &[Opcode::Label]));
    assert_eq!(result.features, ["fragmentStoresAndAtomics"]);
    let findings = |module| spirv_nest::lint(module, Target::Vulkan).findings().len();
    assert_eq!(findings(&result.module), findings(&module));
}

#[test]
fn what_does_not_fit_is_refused() {
    let module = fixture("shaders/counters.spv");
    let map = instrument(&module, &InstrumentOptions::new(0, 1))
        .unwrap()
        .map;
    let mut coverage = Coverage::new(&module, map.clone()).unwrap();
    let full = vec![0xff; 4 * map.words()];
    coverage.add(&full).unwrap();
    let changed = |from: &str, to: &str| {
        CoverageMap::from_json(map.to_json().replace(from, to).as_bytes()).unwrap_err()
    };
    let errors = [
        (
            instrument(&module, &InstrumentOptions::new(0, 0)).unwrap_err(),
            "set 0, binding 0 is taken",
        ),
        (
            instrument(
                &fixture("kernels/duff.O2.spv"),
                &InstrumentOptions::new(0, 0),
            )
            .unwrap_err(),
            "kernel",
        ),
        (
            Coverage::new(&fixture("shaders/counters.opt.spv"), map.clone()).unwrap_err(),
            "another module",
        ),
        (coverage.add(&[0; 12]).unwrap_err(), "the dump has 12 bytes"),
        (coverage.add(&full).unwrap_err(), "passes 64 bits"),
        (changed("\"format\":1", "\"format\":2"), "format 2"),
        (changed("\"counter\":1}", "\"counter\":999}"), "damaged"),
        (changed("}]", ""), "no coverage map"),
    ];
    for (error, cause) in errors {
        assert!(error.to_string().contains(cause), "{error}");
    }
}
