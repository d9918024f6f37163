//! Tests of the whole pipeline. Each pass has its snapshots in its own file.

use spirv_nest::{Opcode, Profile};

use super::*;
use crate::Resource;

fn module(source: &str) -> Module<'static> {
    Module::from_words(&testkit::assemble::example(source))
        .unwrap()
        .into_owned()
}

/// The opcodes of the result, which must be valid and in naga's form.
fn legalized_opcodes(source: &str) -> Vec<Opcode> {
    let result = legalize(&module(source), &LegalizeOptions::default())
        .unwrap()
        .module;
    assert_eq!(spirv_nest::check_for(&result, Profile::Naga), []);
    result.instructions().map(|it| it.opcode()).collect()
}

fn causes(source: &str) -> Vec<String> {
    match legalize(&module(source), &LegalizeOptions::default()) {
        Err(PassError::Obstacles(all)) => all.into_iter().map(|it| it.cause).collect(),
        other => panic!("{other:?}"),
    }
}

const FRAGMENT: &str = "; own entry points
    OpEntryPoint Fragment %main \"main\" %x
    OpExecutionMode %main OriginUpperLeft
    OpDecorate %x Location 0
    %float = OpTypeFloat 32
    %to_float = OpTypePointer Input %float
    %x = OpVariable %to_float Input";

const SHADOW_MAPS: &str = "OpDecorate %map DescriptorSet 0
    OpDecorate %map Binding 0
    %vec2 = OpTypeVector %float 2
    %image = OpTypeImage %float 2D 1 0 0 1 Unknown
    %combined = OpTypeSampledImage %image
    %to_combined = OpTypePointer UniformConstant %combined
    %uv = OpUndef %vec2
    %depth = OpUndef %float";

#[test]
fn a_comparison_is_seen_through_either_access_chain() {
    for chain in ["OpAccessChain", "OpInBoundsAccessChain"] {
        let source = format!(
            "{FRAGMENT}\n{SHADOW_MAPS}
            %two = OpConstant %uint 2
            %array = OpTypeArray %combined %two
            %to_array = OpTypePointer UniformConstant %array
            %map = OpVariable %to_array UniformConstant
            %entry = OpLabel
            %element = {chain} %to_combined %map %n
            %loaded = OpLoad %combined %element
            %lit = OpImageSampleDrefImplicitLod %float %loaded %uv %depth
            OpReturn"
        );
        let input = module(&source);
        let (mut editor, mut session) = (Editor::new(&input), Session::default());
        run_passes(&mut editor, &mut session, lower::PASSES).unwrap();
        let lowered = editor.checked_snapshot().unwrap();
        let sampler = &bindings::list(&lowered, &editor, &session.moves).unwrap()[1];
        assert_eq!(
            sampler.resource,
            Resource::Sampler {
                is_comparison: true
            }
        );
        assert!(
            causes(&source)
                .iter()
                .any(|it| it.contains("`map_sampler` from binding 0 is an array"))
        );
    }
}

#[test]
fn a_module_without_merge_instructions_is_legalized() {
    let opcodes = legalized_opcodes(
        "%entry = OpLabel
        OpBranchConditional %c %then %end
        %then = OpLabel
        %remainder = OpSMod %uint %n %n
        OpBranch %end
        %end = OpLabel
        OpReturn",
    );
    assert!(opcodes.contains(&Opcode::SelectionMerge) && !opcodes.contains(&Opcode::SMod));
}

#[test]
fn dead_code_may_use_what_is_removed() {
    let opcodes = legalized_opcodes(&format!(
        "{FRAGMENT}\n{SHADOW_MAPS}
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %pair ArrayStride 4
        %two = OpConstant %uint 2
        %pair = OpTypeArray %uint %two
        %block = OpTypeStruct %pair
        %to_block = OpTypePointer PushConstant %block
        %push = OpVariable %to_block PushConstant
        %map = OpVariable %to_combined UniformConstant
        %entry = OpLabel
        %loaded = OpLoad %combined %map
        OpReturn
        %dead = OpLabel
        %again = OpLoad %combined %map
        %lit = OpImageSampleDrefImplicitLod %float %again %uv %depth
        %whole = OpLoad %block %push
        OpReturn"
    ));
    assert!(opcodes.contains(&Opcode::TypeSampler));
}

#[test]
fn a_demotion_before_a_derivative_is_an_obstacle() {
    let found = causes(&format!(
        "; version 1.6\nOpCapability DemoteToHelperInvocation\n{FRAGMENT}
        %entry = OpLabel
        %value = OpLoad %float %x
        %is_odd = OpIsNan %bool %value
        OpSelectionMerge %end None
        OpBranchConditional %is_odd %then %end
        %then = OpLabel
        OpDemoteToHelperInvocation
        OpBranch %end
        %end = OpLabel
        %slope = OpDPdx %float %value
        OpReturn"
    ));
    assert!(
        matches!(&found[..], [cause] if cause.starts_with("a demotion")),
        "{found:?}"
    );
}

#[test]
fn push_constants_without_a_layout_are_refused() {
    let input = module(
        "%two = OpConstant %uint 2
        %pair = OpTypeArray %uint %two
        %block = OpTypeStruct %pair
        %to_block = OpTypePointer PushConstant %block
        %push = OpVariable %to_block PushConstant
        %entry = OpLabel
        %whole = OpLoad %block %push
        OpReturn",
    );
    let error = legalize(&input, &LegalizeOptions::default()).unwrap_err();
    assert!(error.to_string().contains("lack an offset"), "{error}");
}

#[test]
fn two_blocks_of_push_constants_are_refused() {
    let input = module(
        "OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        %block = OpTypeStruct %uint
        %to_block = OpTypePointer PushConstant %block
        %first = OpVariable %to_block PushConstant
        %second = OpVariable %to_block PushConstant
        %to_shared = OpTypePointer Workgroup %block
        %shared = OpVariable %to_shared Workgroup
        %entry = OpLabel
        %one = OpLoad %block %first
        OpStore %shared %one
        %other = OpLoad %block %second
        OpStore %shared %other
        OpReturn",
    );
    let error = legalize(&input, &LegalizeOptions::default()).unwrap_err();
    assert!(error.to_string().contains("uses both"), "{error}");
}

#[test]
fn a_huge_vector_is_refused_before_it_is_built() {
    for code in [
        "%element = OpAccessChain %to_huge %push %zero %n\n%value = OpLoad %huge %element",
        "%value = OpUndef %huge\n%nan = OpIsNan %bool %value",
    ] {
        let input = module(&format!(
            "OpMemberDecorate %block 0 Offset 0
            OpDecorate %pair ArrayStride 16
            %zero = OpConstant %uint 0
            %two = OpConstant %uint 2
            %float = OpTypeFloat 32
            %huge = OpTypeVector %float 4000000000
            %pair = OpTypeArray %huge %two
            %block = OpTypeStruct %pair
            %to_block = OpTypePointer PushConstant %block
            %to_huge = OpTypePointer PushConstant %huge
            %push = OpVariable %to_block PushConstant
            %entry = OpLabel
            {code}
            OpReturn"
        ));
        let error = legalize(&input, &LegalizeOptions::default()).unwrap_err();
        assert!(error.to_string().contains("2 to 4 numbers"), "{error}");
    }
}
