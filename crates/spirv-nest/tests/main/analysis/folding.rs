use spirv_nest::Opcode;
use spirv_nest::analysis::{Folding, NoValue, eval};
use testkit::assemble::example;

use crate::support::{named, read};

const CONSTANTS: &str = "%char = OpTypeInt 8 1
    %float = OpTypeFloat 32
    %vec = OpTypeVector %uint 2
    %yes = OpConstantTrue %bool
    %no = OpConstantFalse %bool
    %0 = OpConstant %uint 0
    %7 = OpConstant %uint 7
    %32 = OpConstant %uint 32
    %-1 = OpConstant %char 4294967295
    %-128 = OpConstant %char 4294967168
    %0.0 = OpConstant %float 0
    %1.0 = OpConstant %float 1065353216
    %subnormal = OpConstant %float 1
    %nan = OpConstant %float 2143289344
    OpDecorate %setting SpecId 4
    %setting = OpSpecConstant %uint 5
    %pair = OpSpecConstantComposite %vec %7 %setting
    %half = OpTypeFloat 16
    %0.1 = OpConstant %float 1036831949
    %-2.5 = OpConstant %float 3223322624
    %65536.0 = OpConstant %float 1199570944
    %entry = OpLabel";

#[test]
fn only_what_every_device_computes_alike_is_folded() {
    for (instruction, expected) in [
        ("OpISub %uint %0 %7", Some("4294967289")),
        ("OpIAdd %char %-128 %-1", Some("127")),
        ("OpSConvert %uint %-1", Some("4294967295")),
        ("OpUConvert %uint %-1", Some("255")),
        ("OpShiftRightArithmetic %char %-128 %7", Some("-1")),
        ("OpSLessThan %bool %-128 %-1", Some("true")),
        ("OpUMod %uint %32 %7", Some("4")),
        ("OpLogicalAnd %bool %c %no", Some("false")),
        ("OpLogicalOr %bool %no %no", Some("false")),
        ("OpSelect %uint %no %n %7", Some("7")),
        ("OpFOrdLessThan %bool %0.0 %1.0", Some("true")),
        ("OpCompositeExtract %uint %pair 0", Some("7")),
        ("OpCompositeExtract %uint %pair 1", None),
        ("OpFConvert %half %-2.5", Some("-2.5")),
        ("OpFConvert %half %0.0", Some("0.0")),
        ("OpQuantizeToF16 %float %-2.5", Some("-2.5")),
        ("OpQuantizeToF16 %float %65536.0", Some("inf")),
        ("OpFConvert %half %0.1", None),
        ("OpFConvert %half %65536.0", None),
        ("OpQuantizeToF16 %float %0.1", None),
        ("OpBitcast %half %pair", None),
        ("OpLogicalAnd %bool %c %yes", None),
        ("OpUDiv %uint %7 %0", None),
        ("OpSDiv %char %-128 %-1", None),
        ("OpSMod %char %-128 %-1", None),
        ("OpShiftLeftLogical %uint %7 %32", None),
        ("OpFOrdLessThan %bool %0.0 %subnormal", None),
        ("OpFUnordNotEqual %bool %nan %nan", None),
        ("OpFAdd %float %1.0 %1.0", None),
    ] {
        let words = example(&format!("{CONSTANTS}\n%it = {instruction}\nOpReturn"));
        let module = read(&words);
        let value = Folding::new(&module).value(named(&module, "it"));
        assert_eq!(
            value.map(|it| it.to_string()).as_deref(),
            expected,
            "{instruction}"
        );
    }
}

#[test]
fn a_setting_decides_a_switch() {
    let words = example(&format!(
        "{CONSTANTS}
        %part = OpCompositeExtract %uint %pair 1
        %narrow = OpSConvert %char %part
        OpSelectionMerge %merge None
        OpSwitch %narrow %merge 5 %five 4294967295 %minus
        %five = OpLabel
        OpBranch %merge
        %minus = OpLabel
        OpBranch %merge
        %merge = OpLabel
        OpReturn"
    ));
    let module = read(&words);
    let entry = module.functions().next().unwrap().blocks().next().unwrap();
    let target = |folding: Folding<'_>| module.name(folding.taken_edge(entry)?.label());
    let with = |bits| {
        target(Folding::specialized(&module, |id| {
            Option::filter(bits, |_| id == 4)
        }))
    };
    assert_eq!(target(Folding::new(&module)), None);
    assert_eq!(
        [None, Some(255), Some(6)].map(with),
        ["five", "minus", "merge"].map(Some)
    );
}

#[test]
fn eval_says_why_there_is_no_value() {
    let words = example(&format!("{CONSTANTS}\nOpReturn"));
    let module = read(&words);
    let uint = module.ty(named(&module, "uint")).unwrap();
    let [zero, seven] = ["0", "7"].map(|it| Ok(module.scalar(named(&module, it)).unwrap()));
    let (unknown, undefined) = (Err(NoValue::Unknown), Err(NoValue::Undefined));
    for (opcode, operands, expected) in [
        (Opcode::IAdd, [zero, seven], seven),
        (Opcode::IAdd, [unknown, seven], unknown),
        (Opcode::IAdd, [seven, undefined], undefined),
        (Opcode::UDiv, [seven, zero], undefined),
        (
            Opcode::FAdd,
            [unknown, undefined],
            Err(NoValue::Unsupported),
        ),
    ] {
        assert_eq!(eval(opcode, uint, &operands), expected, "{opcode:?}");
    }
}
