//! Tests of the text and the report. The crate `conformance` loads and runs what is written.

use spirv_nest::{Module, Opcode};

use super::*;
use crate::{Assumption, HostChange, Resource, Setting};

fn fixture(name: &str) -> Module<'static> {
    Module::from_bytes(&testkit::fixture(&format!("{name}.spv")))
        .unwrap()
        .into_owned()
}

fn example(source: &str) -> Module<'static> {
    Module::from_words(&testkit::assemble::example(source))
        .unwrap()
        .into_owned()
}

fn for_target(target: WgslTarget) -> WgslOptions {
    WgslOptions {
        target,
        ..WgslOptions::default()
    }
}

fn translated(name: &str) -> Wgsl {
    to_wgsl(&fixture(name), &WgslOptions::default()).unwrap()
}

fn text(source: &str) -> String {
    to_wgsl(&example(source), &WgslOptions::default())
        .unwrap()
        .source
}

/// The text for each target, or the obstacles. That for wgpu is left out if it is the same.
fn outcomes(module: &Module<'_>) -> String {
    let [standard, native] = [WgslTarget::WebGpu, WgslTarget::Wgpu].map(|target| {
        match to_wgsl(module, &for_target(target)) {
            Ok(wgsl) => wgsl.source,
            Err(PassError::Obstacles(all)) => all
                .iter()
                .map(|it| format!("// Refused: {}\n", it.cause))
                .collect(),
            Err(error) => panic!("{error}"),
        }
    });
    match standard.starts_with("// Refused") && native != standard {
        true => format!("{standard}// For wgpu:\n{native}"),
        false => standard,
    }
}

fn listing(folder: &str) -> String {
    let entry = |path: std::path::PathBuf| {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        format!(
            "// ---- {name}\n{}\n",
            outcomes(&fixture(&format!("{folder}/{name}")))
        )
    };
    testkit::spv_files(testkit::fixture_path(folder))
        .into_iter()
        .map(entry)
        .collect()
}

#[test]
fn whole_shaders() {
    insta::assert_snapshot!(listing("shaders"));
}

#[test]
fn shaders_that_are_easy_to_get_wrong() {
    insta::assert_snapshot!(listing("wgsl"));
}

/// A private `%cell` to store to, and the numbers from `%zero` to `%two`.
const CELL: &str = "%zero = OpConstant %uint 0
    %one = OpConstant %uint 1
    %two = OpConstant %uint 2
    %to_uint = OpTypePointer Private %uint
    %cell = OpVariable %to_uint Private";

#[test]
fn a_load_keeps_its_value_across_a_store() {
    let text = text(&format!(
        "{CELL}
        %entry = OpLabel
        %old = OpLoad %uint %cell
        OpStore %cell %one
        %new = OpLoad %uint %cell
        %sum = OpIAdd %uint %old %new
        OpStore %cell %sum
        OpReturn"
    ));
    assert!(
        text.find("let old = cell;").unwrap() < text.find("cell = 1u;").unwrap(),
        "{text}"
    );
}

#[test]
fn parameters_that_swap_are_read_before_they_are_assigned() {
    insta::assert_snapshot!(text(&format!(
        "{CELL}
        %entry = OpLabel
        OpBranch %header
        %header = OpLabel
        %a = OpPhi %uint %zero %entry %b %latch
        %b = OpPhi %uint %one %entry %a %latch
        %limit = OpLoad %uint %cell
        %is_odd = OpIEqual %bool %limit %a
        OpLoopMerge %end %latch None
        OpBranchConditional %is_odd %latch %body
        %body = OpLabel
        OpStore %cell %b
        OpBranch %latch
        %latch = OpLabel
        %goes_on = OpULessThan %bool %a %two
        OpBranchConditional %goes_on %header %end
        %end = OpLabel
        OpStore %cell %a
        OpReturn"
    )));
}

#[test]
fn a_loop_that_starts_at_a_merge_block_takes_the_value_of_either_arm() {
    insta::assert_snapshot!(text(&format!(
        "{CELL}
        %entry = OpLabel
        %first = OpLoad %uint %cell
        %is_zero = OpIEqual %bool %first %zero
        OpSelectionMerge %header None
        OpBranchConditional %is_zero %then %else
        %then = OpLabel
        OpBranch %header
        %else = OpLabel
        OpBranch %header
        %header = OpLabel
        %i = OpPhi %uint %one %then %two %else %next %header
        %next = OpIAdd %uint %i %one
        OpStore %cell %i
        %goes_on = OpULessThan %bool %i %first
        OpLoopMerge %end %header None
        OpBranchConditional %goes_on %header %end
        %end = OpLabel
        OpReturn"
    )));
}

#[test]
fn a_loop_without_an_exit_is_one_that_wgsl_takes() {
    let text = text(&format!(
        "{CELL}
        %entry = OpLabel
        OpBranch %header
        %header = OpLabel
        OpStore %cell %one
        OpLoopMerge %end %header None
        OpBranch %header
        %end = OpLabel
        OpUnreachable"
    ));
    assert!(text.contains("while true {"), "{text}");
}

#[test]
fn floats_are_read_back_exactly() {
    for (bits, literal) in [
        (0.1_f32.to_bits(), "0.1"),
        (f32::MAX.to_bits(), "3.4028234663852886e38"),
        ((-2.0_f32).to_bits(), "-2.0"),
        (1, "1e-45"),
        // Its shortest form rounds to its neighbour by way of a 64-bit float.
        (0x15ae_43fd, "7.038530691851209e-26"),
    ] {
        let text = text(&format!(
            "%float = OpTypeFloat 32
            %x = OpConstant %float !{bits}
            %to_float = OpTypePointer Private %float
            %cell = OpVariable %to_float Private
            %entry = OpLabel
            OpStore %cell %x
            OpReturn"
        ));
        assert!(text.contains(&format!("cell = {literal};")), "{text}");
    }
}

#[test]
fn the_report_has_what_a_pipeline_needs() {
    let wgsl = translated("shaders/material");
    let entry_point = &wgsl.entry_points[0];
    let slots = [(0, 0), (0, 1), (0, 2), (0, 500), (0, 501), (0, 502)];
    assert_eq!(entry_point.bindings, slots);
    assert_eq!(
        wgsl.bindings[3].resource,
        Resource::Sampler {
            is_comparison: false
        }
    );
    assert_eq!(
        Vec::from_iter(
            entry_point
                .inputs
                .iter()
                .map(|it| (it.location, it.components))
        ),
        [(0, 2), (1, 3), (2, 3)]
    );
    assert_eq!(
        Vec::from_iter(wgsl.overrides.iter().map(|it| (it.spec_id, it.ty))),
        [(0, "i32"), (1, "bool"), (2, "bool"), (3, "i32")]
    );
    assert!(wgsl.changes.contains(&HostChange::SplitSampler {
        set: 0,
        from: 1,
        to: 501
    }));
    assert!(wgsl.features.is_empty() && wgsl.limits.is_empty());
}

#[test]
fn push_constants_go_where_the_target_and_the_options_say() {
    let module = fixture("shaders/raymarch");
    let slots = |options: &WgslOptions| {
        let wgsl = to_wgsl(&module, options).unwrap();
        (
            Vec::from_iter(
                wgsl.bindings
                    .iter()
                    .map(|it| (it.set, it.binding, it.min_size)),
            ),
            wgsl.immediate_size,
        )
    };
    assert_eq!(
        slots(&WgslOptions::default()),
        (vec![(0, 999, Some(32))], 0)
    );
    let mut options = for_target(WgslTarget::Wgpu);
    assert_eq!(slots(&options), (vec![], 32));
    options.push_constants = Some((5, 1));
    assert_eq!(slots(&options), (vec![(5, 1, Some(32))], 0));
    assert_eq!(
        to_wgsl(&module, &options).unwrap().limits,
        [("maxBindGroups", 6)]
    );
}

#[test]
fn a_constant_that_is_set_is_no_override() {
    let options = WgslOptions {
        constants: vec![(3, Setting::Bits(7))],
        ..WgslOptions::default()
    };
    let wgsl = to_wgsl(&fixture("shaders/material"), &options).unwrap();
    assert_eq!(
        Vec::from_iter(wgsl.overrides.iter().map(|it| it.spec_id)),
        [0, 1, 2]
    );
    assert!(wgsl.source.contains("< 7;"), "{}", wgsl.source);
}

#[test]
fn one_entry_point_can_be_chosen() {
    let module = fixture("wgsl/two-entry-points");
    let second = module.entry_points().nth(1).unwrap().name().into_owned();
    let choose = |name: &str| {
        to_wgsl(
            &module,
            &WgslOptions {
                entry_point: Some(name.into()),
                ..WgslOptions::default()
            },
        )
    };
    assert_eq!(
        Vec::from_iter(
            choose(&second)
                .unwrap()
                .entry_points
                .into_iter()
                .map(|it| it.name)
        ),
        [&*second]
    );
    let error = choose("absent").unwrap_err().to_string();
    assert!(
        error.contains("no entry point `absent`") && error.contains(&second),
        "{error}"
    );
}

#[test]
fn an_obstacle_names_its_assumption() {
    let module = fixture("wgsl/precise-kahan");
    let error = to_wgsl(&module, &WgslOptions::default()).unwrap_err();
    assert!(
        error.to_string().contains("`--assume imprecise`"),
        "{error}"
    );
    let options = WgslOptions {
        assumptions: Assumption::ALL.to_vec(),
        ..WgslOptions::default()
    };
    assert_eq!(
        to_wgsl(&module, &options).unwrap().changes,
        [HostChange::Assumed(Assumption::Imprecise)]
    );
}

#[test]
fn linked_stages_have_the_same_varyings() {
    for fragment in ["wgsl/link-flat", "wgsl/link-narrow"] {
        let stages = [fixture("wgsl/link"), fixture(fragment)];
        let agree = |stages: &[Wgsl]| {
            stages[1].entry_points[0]
                .inputs
                .iter()
                .all(|it| stages[0].entry_points[0].outputs.contains(it))
        };
        assert!(!agree(&[translated("wgsl/link"), translated(fragment)]));
        assert!(agree(
            &link_to_wgsl(&stages.each_ref(), &WgslOptions::default()).unwrap()
        ));
    }
    let vertex = fixture("wgsl/link");
    assert_eq!(
        link_to_wgsl(&[&vertex, &vertex], &WgslOptions::default())
            .unwrap_err()
            .stage,
        1
    );
}

#[test]
fn a_sampler_moves_in_every_linked_stage() {
    let stages = [fixture("wgsl/stages-v"), fixture("wgsl/stages-f")];
    let linked = link_to_wgsl(&stages.each_ref(), &WgslOptions::default()).unwrap();
    let samplers = |it: &Wgsl| {
        let samplers = it
            .bindings
            .iter()
            .filter(|it| matches!(it.resource, Resource::Sampler { .. }));
        Vec::from_iter(samplers.map(|it| it.binding))
    };
    let others = Vec::from_iter(
        linked
            .iter()
            .flat_map(|it| &it.bindings)
            .filter(|it| !matches!(it.resource, Resource::Sampler { .. })),
    );
    assert!(linked.iter().any(|it| !samplers(it).is_empty()));
    assert!(
        linked
            .iter()
            .flat_map(samplers)
            .all(|sampler| others.iter().all(|it| it.binding != sampler))
    );
}

#[test]
fn large_inputs_need_little_stack() {
    let translate_all = || {
        for words in [
            testkit::shapes::diamonds(2000),
            testkit::shapes::loop_breaks(2000),
            testkit::shapes::call_chain(2000),
        ] {
            to_wgsl(
                &Module::from_words(&words).unwrap(),
                &WgslOptions::default(),
            )
            .unwrap();
        }
        let words = testkit::shapes::loop_nest(200);
        let error = to_wgsl(
            &Module::from_words(&words).unwrap(),
            &WgslOptions::default(),
        )
        .unwrap_err();
        assert!(error.to_string().contains("nested"), "{error}");
    };
    std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(translate_all)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn a_chain_of_constants_is_written_once() {
    const LENGTH: usize = 300;
    let mut source = format!("{CELL}\nOpDecorate %k0 SpecId 0\n%k0 = OpSpecConstant %uint 1\n");
    source.extend(
        (1..=LENGTH).map(|it| format!("%k{it} = OpSpecConstantOp %uint IAdd %k{} %one\n", it - 1)),
    );
    source += &format!(
        "%main = OpFunction %void None %action\n%entry = OpLabel\nOpStore %cell %k{LENGTH}\n"
    );
    source.extend((0..LENGTH).map(|it| format!("%call{it} = OpFunctionCall %void %f{it}\n")));
    source += "OpReturn\nOpFunctionEnd\n";
    source.extend((0..LENGTH).map(|it| {
        format!("%f{it} = OpFunction %void None %action\n%b{it} = OpLabel\nOpStore %cell %k{LENGTH}\nOpReturn\nOpFunctionEnd\n")
    }));
    assert_eq!(text(&source).matches(" + ").count(), LENGTH);
    let legalized = crate::legalize(&example(&source), &crate::LegalizeOptions::default())
        .unwrap()
        .module;
    let opcodes = Vec::from_iter(legalized.instructions().map(|it| it.opcode()));
    assert_eq!(
        opcodes.iter().filter(|&&it| it == Opcode::IAdd).count(),
        LENGTH
    );
    let main = legalized
        .function(legalized.entry_points().next().unwrap().function())
        .unwrap();
    let first = |opcode| {
        main.instructions()
            .position(|it| it.opcode() == opcode)
            .unwrap()
    };
    assert!(
        first(Opcode::FunctionCall) < first(Opcode::Load),
        "the constants are computed before they are read"
    );
}

#[test]
fn text_that_would_explode_is_refused() {
    // Each constant holds the last one twice, and none can have a name, since all depend on an override.
    let mut source = "OpDecorate %k0 SpecId 0\n%t0 = OpTypeInt 32 1\n%k0 = OpSpecConstant %t0 1\n%length = OpConstant %uint 16\n".to_owned();
    for level in 1..=8 {
        let parts = format!(" %k{}", level - 1).repeat(16);
        source += &format!(
            "%t{level} = OpTypeArray %t{} %length\n%k{level} = OpSpecConstantComposite %t{level}{parts}\n",
            level - 1
        );
    }
    source += "%pointer = OpTypePointer Private %t6\n%cell = OpVariable %pointer Private\n%entry = OpLabel\nOpStore %cell %k6\nOpReturn";
    let error = to_wgsl(&example(&source), &for_target(WgslTarget::Wgpu)).unwrap_err();
    assert!(
        error.to_string().contains("the text would be too long"),
        "{error}"
    );
}
