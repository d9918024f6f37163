//! The programs in `examples` that only read, as functions.

#[allow(dead_code, reason = "its `main`")]
#[path = "../../examples/lower.rs"]
mod lower;
#[allow(dead_code, reason = "its `main`")]
#[path = "../../examples/reflect.rs"]
mod reflect;

use testkit::assemble::example;
use testkit::generate::{self, Config};
use testkit::lowered::check_scopes;

use crate::support::{fixture, read};

#[test]
fn reflect_lists_what_an_entry_point_uses() {
    let words = example(
        "OpDecorate %maps DescriptorSet 1
        OpDecorate %maps Binding 2
        OpDecorate %unused DescriptorSet 1
        OpDecorate %unused Binding 3
        OpMemberDecorate %Push 0 Offset 16
        OpMemberName %Push 0 \"time\"
        %two = OpSpecConstant %uint 2
        %four = OpSpecConstantOp %uint IMul %two %two
        %sampler = OpTypeSampler
        %Maps = OpTypeArray %sampler %four
        %MapsPtr = OpTypePointer UniformConstant %Maps
        %maps = OpVariable %MapsPtr UniformConstant
        %unused = OpVariable %MapsPtr UniformConstant
        %Push = OpTypeStruct %uint
        %PushPtr = OpTypePointer PushConstant %Push
        %push = OpVariable %PushPtr PushConstant
        %main = OpFunction %void None %action
        %entry = OpLabel
        %pushed = OpLoad %Push %push
        %call = OpFunctionCall %void %helper
        OpReturn
        OpFunctionEnd
        %helper = OpFunction %void None %action
        %start = OpLabel
        %loaded = OpLoad %Maps %maps
        OpReturn
        OpFunctionEnd",
    );
    let expected = "GLCompute \"main\"
  \"maps\": set 1, binding 2, sampler[4]
  \"push\": push constants, \"time\" at 16
";
    assert_eq!(reflect::reflect(&read(&words)).unwrap(), expected);

    let report = reflect::reflect(&fixture("shaders/material.spv")).unwrap();
    assert!(report.contains("\"albedoMap\": set 0, binding 0, combined image sampler\n"));
    assert!(report.contains("\"colour\": Output, location 0\n"));
}

#[test]
fn lower_keeps_fallthrough_and_the_arguments_of_an_edge_without_an_arm() {
    let words = example(
        "%one = OpConstant %uint 1
        %entry = OpLabel
        OpSelectionMerge %merge None
        OpSwitch %n %merge 1 %first 2 %second
        %first = OpLabel
        %sum = OpIAdd %uint %n %one
        OpBranch %second
        %second = OpLabel
        %x = OpPhi %uint %n %entry %sum %first
        OpBranch %merge
        %merge = OpLabel
        %y = OpPhi %uint %one %entry %x %second
        OpReturn",
    );
    let text = lower::lower(&read(&words)).unwrap();
    let expected = "fn main_1() -> () {
    let mut x_14: u32;
    let mut y_15: u32;
    'b10: {
        match n_7 {
            1 => {
                let sum_13: u32 = OpIAdd(n_7, 1);
                (x_14) = (sum_13);
            }
            2 => {
                (x_14) = (n_7);
            }
            _ => {
                (y_15) = (1);
                break 'b10;
            }
        }
        (y_15) = (x_14);
    }
    return OpReturn();
}
";
    assert_eq!(text, expected);
}

#[test]
fn every_name_in_lowered_text_is_in_scope() {
    for seed in 0..300 {
        let generate = [generate::valid, generate::arbitrary][seed as usize % 2];
        let words = generate(seed, &Config::default());
        let module = read(&words);
        let text = lower::lower(&module).unwrap();
        assert_eq!(
            check_scopes(&text),
            Ok(module.functions().len()),
            "seed {seed}"
        );
    }
}
