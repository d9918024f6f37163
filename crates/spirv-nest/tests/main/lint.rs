//! `lint`, and what the rewrites guarantee about its findings. The crate `conformance` has a shader
//! for each rule of the analysis.

use spirv_nest::analysis::{Scopes, Subject, Target, Uniformity};
use spirv_nest::{Id, Module, Profile, Rule, Severity, lint};
use testkit::{damage, shapes};

use crate::support::{fixture, on_a_small_stack, read};

#[test]
fn causes_lead_through_a_call_to_the_input() {
    let lints = lint(&fixture("divergent/early-return.spv"), Target::Vulkan);
    let [finding] = lints.findings() else {
        panic!("{lints:?}")
    };
    assert_eq!(
        (finding.rule(), finding.severity()),
        (Rule::DivergentBarrier, Severity::Warning)
    );
    assert_eq!(finding.source_line().unwrap().line(), 10);
    let lines = finding
        .causes()
        .iter()
        .map(|it| it.source_line().unwrap().line());
    assert_eq!(lines.collect::<Vec<_>>(), [17, 16, 16, 16, 15]);
    assert!(finding.causes()[4].message().contains("GlobalInvocationId"));
}

#[test]
fn check_says_nothing_of_divergence() {
    assert!(spirv_nest::check(&fixture("divergent/early-return.spv")).is_empty());
}

#[test]
fn an_unknown_result_is_not_uniform() {
    let mut result = 0;
    let words = damage::edit(
        &testkit::fixture_words("divergent/bindless.spv"),
        |module| {
            let mut insts = module.functions[0].blocks[0].insts.iter_mut();
            let chain = insts.find(|it| it.op() == spirv::Op::AccessChain).unwrap();
            (chain.opcode, result) = (0xfff0, chain.id);
        },
    );
    let module = read(&words);
    let uniformity = Uniformity::new(module.entry_points().next().unwrap());
    assert_eq!(uniformity.of(Subject::Value(Id(result))), Scopes::empty());
}

#[test]
fn a_function_without_a_tree_is_named() {
    let words = damage::strip_merges(&testkit::fixture_words("divergent/uniform-fallthrough.spv"));
    assert_eq!(lint(&read(&words), Target::Vulkan).skipped().len(), 1);
}

#[test]
fn a_long_chain_of_calls_needs_no_stack() {
    on_a_small_stack(|| {
        let words = shapes::with_barriers(&shapes::call_chain(10_000));
        let lints = lint(&read(&words), Target::WebGpu);
        assert_eq!(lints.findings().len(), 9_999);
    });
}

#[test]
fn rewrites_keep_uniform_flow_uniform() {
    let is_clean = |module: &Module<'_>| {
        [Target::Vulkan, Target::WebGpu].map(|target| lint(module, target).findings().is_empty())
    };
    for name in [
        "divergent/uniform-fallthrough.spv",
        "divergent/uniform-fallthrough.opt.spv",
    ] {
        let input = fixture(name);
        assert_eq!(is_clean(&input), [true; 2]);
        for profile in [Profile::Naga, Profile::Regions, Profile::Mlir] {
            let result = spirv_nest::normalize(&input, profile).unwrap();
            assert!(!result.changes().is_empty());
            assert_eq!(
                is_clean(result.module()),
                [true; 2],
                "{name} for {profile:?}"
            );
            assert_eq!(result.added_findings(&input, Target::WebGpu).len(), 0);
            spirv_nest::verify(&input, result.module()).unwrap();
        }
    }
}

#[test]
fn a_uniform_component_stays_uniform_through_component_wise_operations() {
    let lines = |name| {
        let lints = lint(&fixture(name), Target::Vulkan);
        let lines = lints
            .findings()
            .iter()
            .map(|it| it.source_line().map(|it| it.line()));
        lines.collect::<Vec<_>>()
    };
    assert_eq!(lines("divergent/xor-by-component.spv"), []);
    assert_eq!(
        lines("divergent/by-component.spv"),
        [15, 16, 17, 18].map(Some)
    );
}

/// Whether `%result` is uniform in the workgroup, when `%main` sets it by `call`. `%callee` stores the
/// invocation's index through `written`, returns what it then loads through `loaded`, and erases its store.
fn is_uniform_after(class: &str, [written, loaded]: [&str; 2], call: &str) -> bool {
    let words = testkit::assemble::example(&format!(
        "OpDecorate %index BuiltIn LocalInvocationIndex
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %pair = OpTypeStruct %uint %uint
        %zeros = OpConstantNull %pair
        %to_input = OpTypePointer Input %uint
        %to_local = OpTypePointer Function %uint
        %to_pair = OpTypePointer Function %pair
        %to_private = OpTypePointer Private %uint
        %signature = OpTypeFunction %uint %to_{class} %to_{class}
        %index = OpVariable %to_input Input
        %global = OpVariable %to_private Private %zero
        %second_global = OpVariable %to_private Private %zero
        %third_global = OpVariable %to_private Private %zero
        %main = OpFunction %void None %action
        %entry = OpLabel
        %both = OpVariable %to_pair Function %zeros
        %x = OpAccessChain %to_local %both %zero
        %x_again = OpAccessChain %to_local %both %zero
        %y = OpAccessChain %to_local %both %one
        %result = OpFunctionCall %uint {call}
        OpReturn
        OpFunctionEnd
        %wrapper = OpFunction %uint None %signature
        %p = OpFunctionParameter %to_{class}
        %q = OpFunctionParameter %to_{class}
        %wrapper_entry = OpLabel
        %passed_on = OpFunctionCall %uint %callee %p %q
        OpReturnValue %passed_on
        OpFunctionEnd
        %callee = OpFunction %uint None %signature
        %a = OpFunctionParameter %to_{class}
        %b = OpFunctionParameter %to_{class}
        %callee_entry = OpLabel
        %lane = OpLoad %uint %index
        OpStore {written} %lane
        %seen = OpLoad %uint {loaded}
        OpStore {written} %zero
        OpReturnValue %seen
        OpFunctionEnd"
    ));
    let module = read(&words);
    let mut results = module.instructions().filter_map(|it| it.result_id());
    let result = results
        .find(|&it| module.name(it) == Some("result"))
        .unwrap();
    let uniformity = Uniformity::new(module.entry_points().next().unwrap());
    uniformity
        .of(Subject::Value(result))
        .contains(Scopes::WORKGROUP)
}

#[test]
fn a_write_is_seen_through_an_alias() {
    for (class, pointers, arguments, is_uniform) in [
        ("local", ["%a", "%b"], "%x %y", true),
        ("local", ["%a", "%b"], "%x %x", false),
        ("local", ["%b", "%a"], "%x %x_again", false),
        ("private", ["%a", "%b"], "%global %global", false),
        (
            "private",
            ["%a", "%global"],
            "%global %second_global",
            false,
        ),
        (
            "private",
            ["%global", "%a"],
            "%global %second_global",
            false,
        ),
        (
            "private",
            ["%a", "%third_global"],
            "%global %second_global",
            true,
        ),
    ] {
        for callee in ["%callee", "%wrapper"] {
            let call = format!("{callee} {arguments}");
            assert_eq!(
                is_uniform_after(class, pointers, &call),
                is_uniform,
                "{pointers:?} in {call}"
            );
        }
    }
}

#[test]
fn only_lint_assumes_that_a_sum_does_not_overflow() {
    let words = testkit::assemble::example(
        "OpDecorate %index BuiltIn LocalInvocationIndex
        %two = OpConstant %uint 2
        %zero = OpConstant %uint 0
        %count = OpSpecConstant %uint 2
        %to_input = OpTypePointer Input %uint
        %index = OpVariable %to_input Input
        %entry = OpLabel
        %lane = OpLoad %uint %index
        %end = OpIAdd %uint %lane %count
        %is_less = OpULessThan %bool %lane %end
        OpSelectionMerge %merge None
        OpBranchConditional %is_less %then %merge
        %then = OpLabel
        OpControlBarrier %two %two %zero
        OpBranch %merge
        %merge = OpLabel
        OpReturn",
    );
    let module = read(&words);
    assert_eq!(lint(&module, Target::Vulkan).findings(), []);
    assert_eq!(
        spirv_nest::lint_uniformity(&module, Target::Vulkan)
            .findings()
            .len(),
        1
    );
}
