//! `uninitialized-read` on instructions that GLSL does not give, and on large shapes. The crate `conformance`
//! has compiled shaders.

use spirv_nest::analysis::Target;
use spirv_nest::{Lints, Rule, lint, lint_uniformity};
use testkit::assemble::example;
use testkit::shapes;

use crate::support::{fixture, on_a_small_stack, read};

const DECLARATIONS: &str = "%one = OpConstant %uint 1
    %zero = OpConstant %uint 0
    %pair = OpTypeVector %uint 2
    %to_local = OpTypePointer Function %uint
    %to_pair = OpTypePointer Function %pair
    %to_shared = OpTypePointer Workgroup %uint
    %shared = OpVariable %to_shared Workgroup";

fn search(words: &[u32]) -> Lints {
    lint(&read(words), Target::Vulkan)
}

#[test]
fn a_finding_leads_from_the_use_back_to_the_declaration() {
    let module = fixture("unset/fog.spv");
    let lints = lint(&module, Target::Vulkan);
    let [finding] = lints.findings() else {
        panic!("{lints:?}")
    };
    assert_eq!(finding.rule(), Rule::UninitializedRead);
    let causes = finding
        .causes()
        .iter()
        .map(|it| (it.source_line().unwrap().line(), it.is_effect()));
    assert_eq!(
        Vec::from_iter(causes),
        [(12, true), (10, false), (9, false)]
    );
    assert_eq!(finding.shared_cause(), finding.causes().last());

    assert_eq!(lint(&module, Target::WebGpu).findings(), []);
    assert_eq!(lint_uniformity(&module, Target::Vulkan).findings(), []);
}

#[test]
fn each_way_to_access_a_variable_is_followed() {
    for (count, code) in [
        (1, "OpCopyMemory %shared %a"),
        (1, "OpCopyMemory %b %a\nOpCopyMemory %shared %b"),
        (0, "OpCopyMemory %a %shared\nOpCopyMemory %shared %a"),
        (
            1,
            "%p = OpCopyObject %to_local %a\n%x = OpLoad %uint %p\n%y = OpAtomicIAdd %uint %shared %one %zero %x",
        ),
        (
            0,
            "%p = OpCopyObject %to_local %a\nOpStore %p %one\nOpCopyMemory %shared %a",
        ),
        (
            0,
            "OpAtomicStore %a %one %zero %one\nOpCopyMemory %shared %a",
        ),
        // A pointer that cannot be followed may set the variable.
        (
            0,
            "%k = OpIEqual %bool %one %one\n%p = OpSelect %to_local %k %a %b\nOpStore %p %one\nOpCopyMemory %shared %a",
        ),
        (
            1,
            "%u = OpUndef %pair\n%x = OpCompositeInsert %pair %one %u 0\n%y = OpCompositeExtract %uint %x 1\nOpStore %shared %y",
        ),
        (
            0,
            "%u = OpUndef %pair\n%x = OpCompositeInsert %pair %one %u 0\n%y = OpCompositeExtract %uint %x 0\nOpStore %shared %y",
        ),
        (
            1,
            "%k = OpConstantComposite %pair %one %n\n%y = OpCompositeExtract %uint %k 1\nOpStore %shared %y",
        ),
    ] {
        let variables = "%a = OpVariable %to_local Function\n%b = OpVariable %to_local Function";
        let lints = search(&example(&format!(
            "{DECLARATIONS}\n%entry = OpLabel\n{variables}\n{code}\nOpReturn"
        )));
        assert_eq!(lints.findings().len(), count, "{code}");
    }
}

#[test]
fn large_shapes_are_searched_to_their_end() {
    on_a_small_stack(|| {
        for shape in [
            shapes::diamonds,
            shapes::loop_breaks,
            shapes::falling_cases,
            shapes::nest,
            shapes::call_chain,
        ] {
            assert!(!search(&shapes::with_unset_variable(&shape(1000))).is_cut_short());
        }
        assert!(!search(&shapes::crowded_case(4000)).is_cut_short());
        assert_eq!(search(&shapes::guarded_variables(1000)).findings(), []);
    });
}
