use spirv_nest::analysis::Target;
use spirv_nest::{BuiltIn, Decoration, Id, Module, Opcode};
use spirv_nest_passes::{Coverage, CoverageMap, InstrumentOptions, Instrumented, instrument};
use testkit::assemble::example;

use super::{count, fixture};

/// A dump of 64-bit counts.
fn dump(counts: &[u64]) -> Vec<u8> {
    counts.iter().flat_map(|it| it.to_le_bytes()).collect()
}

/// A stored module, and its stored map with nothing counted. The samples must never change.
fn stored(format: u32) -> (Module<'static>, Coverage) {
    let text = testkit::fixture(&format!("stored/format-{format}.map.json"));
    let map = CoverageMap::from_json(&text).unwrap();
    assert_eq!(map.to_json().as_bytes(), text.trim_ascii_end());
    let module = fixture(&format!("stored/format-{format}.module"));
    let coverage = Coverage::new(&module, map).unwrap();
    (module, coverage)
}

#[test]
fn the_samples_of_format_1_are_read_whole() {
    let (_, mut coverage) = stored(1);
    coverage
        .add(&testkit::fixture("stored/format-1.dump"))
        .unwrap();
    let runs = [6, 51, 52, 12].map(|it| {
        coverage
            .block(Id(it))
            .map(|it| (it.count, it.lanes.unwrap()))
            .unwrap()
    });
    assert_eq!(runs, [(64, 64), (63, 64), (1, 8), (1, 8)]);
    assert!(
        coverage
            .branches()
            .eq([(Id(6), Id(51), 63), (Id(6), Id(52), 1)])
    );
    assert!(coverage.block(Id(1)).is_none());
}

#[test]
fn the_samples_of_format_2_are_read_whole() {
    let (module, mut coverage) = stored(2);
    coverage
        .add(&testkit::fixture("stored/format-2.dump"))
        .unwrap();
    let main = module.functions().next().unwrap().blocks().next().unwrap();
    let mut counts: Vec<u64> = coverage.instructions(main).map(|it| it.1.count).collect();
    counts.dedup();
    assert_eq!(counts, [128, 64]);
}

#[test]
fn a_map_of_format_1_is_read_although_it_lacks_stretches() {
    let text = String::from_utf8(testkit::fixture("stored/format-2.map.json")).unwrap();
    let (head, _) = text.split_once(",\"stretches\"").unwrap();
    let old = format!("{head}}}").replace("\"format\":2", "\"format\":1");
    let map = CoverageMap::from_json(old.as_bytes()).unwrap();
    let mut coverage = Coverage::new(&fixture("stored/format-2.module"), map).unwrap();
    coverage
        .add(&testkit::fixture("stored/format-2.dump"))
        .unwrap();
    assert!(coverage.lacks_stretches() && !stored(1).1.lacks_stretches());
}

#[test]
fn only_zeros_may_follow_the_buffer() {
    let (_, mut coverage) = stored(1);
    let mut padded = testkit::fixture("stored/format-1.dump");
    padded.resize(256, 0);
    coverage.add(&padded).unwrap();
    padded[255] = 1;
    let error = coverage.add(&padded).unwrap_err().to_string();
    assert!(error.contains("the rest is not all zeros"), "{error}");
}

#[test]
fn counts_that_no_run_can_give_are_refused() {
    // Each pair is a count and its lanes. Format 1 has the entry, its two arms, and a callee of the second.
    // Format 2 has the entry, the stretch after its call, and the callee's entry, discard and return.
    for (format, counts, cause) in [
        (
            1,
            &[9, 16, 4, 8, 4, 8, 4, 8][..],
            "ended 9 times, but its branches were taken 8",
        ),
        (
            1,
            &[8, 16, 4, 8, 4, 8, 5, 8],
            "ran 5 times, but its function was called 4",
        ),
        (
            1,
            &[8, 7, 4, 8, 4, 8, 4, 8],
            "ran 8 times, in subgroups of 7 lanes",
        ),
        (
            1,
            &[4, 8, 0, 8, 4, 8, 4, 8],
            "ran 0 times, in subgroups of 8 lanes",
        ),
        (1, &[0xCDCD_CDCD_CDCD_CDCD; 8], "contradict"),
        (2, &[4, 8, 5, 8, 4, 8, 0, 0, 4, 8], "but 5 went on"),
    ] {
        let (module, mut coverage) = stored(format);
        let error = coverage.add(&dump(counts)).unwrap_err().to_string();
        assert!(
            error.contains(cause) && error.contains("not cleared"),
            "{error}"
        );
        let entry = module.functions().next().unwrap().blocks().next().unwrap();
        assert_eq!(coverage.block(entry.label()).unwrap().count, 0);
    }

    let (module, result) = around("OpNop", false);
    let error = Coverage::new(&module, result.map)
        .unwrap()
        .add(&dump(&[1, 2]));
    assert!(error.unwrap_err().to_string().contains("-1 times"));
}

#[test]
fn the_encoding_of_a_map_is_named() {
    let text = String::from_utf8(testkit::fixture("stored/format-1.map.json")).unwrap();
    let marked = format!("\u{FEFF}{text}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for (bytes, cause) in [
        (utf16(&marked, u16::to_le_bytes), "UTF-16"),
        (utf16(&marked, u16::to_be_bytes), "UTF-16"),
        (utf16(&text, u16::to_le_bytes), "UTF-16"),
        (utf16(&text, u16::to_be_bytes), "UTF-16"),
        (marked.into_bytes(), "starts with a byte order mark"),
    ] {
        let error = CoverageMap::from_json(&bytes).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

fn instrumented(module: &Module<'_>, lanes: bool) -> Instrumented {
    let mut options = InstrumentOptions::new(3, 0);
    options.lanes = lanes;
    instrument(module, &options).unwrap()
}

/// A module that runs `instruction` in an `if`, and its instrumented form.
fn around(instruction: &str, lanes: bool) -> (Module<'static>, Instrumented) {
    let words = example(&format!(
        "%main = OpFunction %void None %action
        %entry = OpLabel
        OpSelectionMerge %merge None
        OpBranchConditional %c %then %merge
        %then = OpLabel
        {instruction}
        OpBranch %merge
        %merge = OpLabel
        OpReturn
        OpFunctionEnd
        {}",
        if instruction.contains("%outer") {
            CALLEES
        } else {
            ""
        }
    ));
    let module = Module::from_words(&words).unwrap().into_owned();
    let result = instrumented(&module, lanes);
    (module, result)
}

const CALLEES: &str = "%outer = OpFunction %void None %action
    %first = OpLabel
    %call = OpFunctionCall %void %inner
    OpReturn
    OpFunctionEnd
    %inner = OpFunction %void None %action
    %second = OpLabel
    OpTerminateInvocation
    OpFunctionEnd";

#[test]
fn code_after_an_invocation_may_end_has_its_own_count() {
    for (instruction, callees) in [
        ("OpIgnoreIntersectionNV", &[][..]),
        ("OpTerminateRayNV", &[]),
        ("OpDemoteToHelperInvocation", &[]),
        ("%hit = OpReportIntersectionKHR %bool %n %n", &[]),
        ("%it = OpFunctionCall %void %outer", &[4, 0, 4]),
    ] {
        // Of 10 invocations, 4 take the arm and end there.
        let (before, result) = around(instruction, false);
        for module in [&before, &result.module] {
            let mut coverage = Coverage::new(module, result.map.clone()).unwrap();
            coverage
                .add(&dump(&[&[10, 4, 0, 6], callees].concat()))
                .unwrap();
            let blocks = module.functions().next().unwrap().blocks();
            let counts = blocks.map(|block| {
                let end = coverage.instructions(block).last().unwrap().1;
                (coverage.block(block.label()).unwrap().count, end.count)
            });
            assert_eq!(
                Vec::from_iter(counts),
                [(10, 10), (4, 0), (6, 6)],
                "{instruction}"
            );
        }
    }
    let rays = instrumented(&fixture("counts/ignore-intersection-nv.spv"), false);
    assert_eq!(rays.map.words() / 2, 4);
}

#[test]
fn a_change_of_subgroup_matters_only_to_lanes() {
    let words = |lanes: bool| around("OpExecuteCallableKHR %n %n", lanes).1.map.words();
    assert_eq!((words(false) / 2, words(true) / 4), (2, 4));
}

#[test]
fn the_subgroup_size_is_volatile_in_ray_tracing() {
    // Whether the one variable is decorated, and whether each load that was added is volatile.
    let volatility = |before: Module<'_>| {
        let module = instrumented(&before, true).module;
        let sizes = module.annotations().filter(|it| {
            it.kind() == Decoration::BuiltIn && it.value() == Some(BuiltIn::SubgroupSize.0)
        });
        let [size] = Vec::from_iter(sizes.map(|it| it.target()))[..] else {
            panic!("there must be one SubgroupSize");
        };
        let loads = module.instructions().filter(|it| {
            it.opcode() == Opcode::Load
                && it.id(3) == Some(size)
                && it.word(2) >= Some(before.id_bound())
        });
        (
            module.decoration(size, Decoration::Volatile).is_some(),
            Vec::from_iter(loads.map(|it| it.word(4) == Some(1))),
        )
    };
    assert_eq!(
        volatility(fixture("counts/lanes-raygen.spv")),
        (true, vec![false])
    );
    assert_eq!(
        volatility(fixture("counts/lanes-trace.spv")),
        (false, vec![true, true])
    );
    let lacking = example(
        "OpEntryPoint MissKHR %main \"miss\" %size
        OpDecorate %size BuiltIn !36 ; SubgroupSize
        %pointer = OpTypePointer Input %uint
        %size = OpVariable %pointer Input
        %entry = OpLabel
        OpReturn",
    );
    assert_eq!(
        volatility(Module::from_words(&lacking).unwrap()),
        (true, vec![false])
    );
    assert_eq!(
        volatility(fixture("counts/lcov-a.spv")),
        (false, vec![false])
    );
}

#[test]
fn blocks_share_counters_and_no_branch_is_added() {
    let module = fixture("shaders/raymarch.spv");
    let result = instrument(&module, &InstrumentOptions::new(3, 0)).unwrap();
    let branches = [Opcode::BranchConditional, Opcode::Switch];
    assert_eq!(count(&result.module, &branches), count(&module, &branches));
    assert!(result.map.words() / 2 < count(&module, &[Opcode::Label]));
    assert_eq!(result.features, ["fragmentStoresAndAtomics"]);
    let findings = |module| {
        spirv_nest::lint_uniformity(module, Target::Vulkan)
            .findings()
            .len()
    };
    assert_eq!(findings(&result.module), findings(&module));
}

#[test]
fn what_does_not_fit_is_refused() {
    let module = fixture("shaders/counters.spv");
    let map = instrument(&module, &InstrumentOptions::new(0, 1))
        .unwrap()
        .map;
    let (simple, counting) = around("OpNop", false);
    let mut coverage = Coverage::new(&simple, counting.map).unwrap();
    let full = dump(&[u64::MAX; 2]);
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
        (coverage.add(&full).unwrap_err(), "exceeds 64 bits"),
        (changed("\"format\":1", "\"format\":3"), "format 3"),
        (changed("\"counter\":1}", "\"counter\":999}"), "damaged"),
        (changed("}]", ""), "not a coverage map"),
    ];
    for (error, cause) in errors {
        assert!(error.to_string().contains(cause), "{error}");
    }
}
