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
