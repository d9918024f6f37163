//! Each runner gives the expected answer for modules whose result is known.

use std::time::Duration;

use anyhow::Result;
use conformance::cases::Case;
use conformance::guarded::Guarded;
use conformance::lavapipe::Lavapipe;
use conformance::mlir::Mlir;
use conformance::naga::{Naga, Route};
use conformance::validator::{Flags, Validator};

/// A compute shader of eight invocations, with a buffer of words and a specialization constant.
fn shader(body: &str) -> Result<Vec<u32>> {
    Validator::load()?.assemble(&format!(
        r#"OpCapability Shader
        OpCapability GroupNonUniformArithmetic
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 8 1 1
        OpDecorate %words ArrayStride 4
        OpMemberDecorate %Buffer 0 Offset 0
        OpDecorate %Buffer Block
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        OpDecorate %setting SpecId 7
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %words = OpTypeRuntimeArray %uint
        %Buffer = OpTypeStruct %words
        %BufferPtr = OpTypePointer StorageBuffer %Buffer
        %WordPtr = OpTypePointer StorageBuffer %uint
        %zero = OpConstant %uint 0
        %subgroup = OpConstant %uint 3
        %setting = OpSpecConstant %uint 1
        %buffer = OpVariable %BufferPtr StorageBuffer
        %main = OpFunction %void None %fn
        %entry = OpLabel
        %first = OpAccessChain %WordPtr %buffer %zero %zero
        {body}
        OpReturn
        OpFunctionEnd"#
    ))
}

fn message<T: std::fmt::Debug>(refusal: Result<T>) -> String {
    format!("{:#}", refusal.unwrap_err())
}

#[test]
fn the_validator_agrees_with_each_case() -> Result<()> {
    let validator = Validator::load()?;
    for case in Case::all()? {
        let verdict = validator.validate(&case.words, Flags::STRICT);
        assert_eq!(verdict.is_ok(), case.valid, "{}: {verdict:?}", case.name);
    }
    Ok(())
}

#[test]
fn flags_are_granted_only_where_needed() -> Result<()> {
    let validator = Validator::load()?;
    assert_eq!(validator.strictest_flags(&shader("")?)?, Flags::STRICT);
    assert!(
        message(validator.strictest_flags(&shader("OpStore %zero %zero")?)).contains("OpStore")
    );

    let pointer_variable = validator.assemble(
        "OpCapability Shader
        OpCapability Linkage
        OpMemoryModel Logical GLSL450
        %uint = OpTypeInt 32 0
        %Ptr = OpTypePointer Private %uint
        %PtrPtr = OpTypePointer Private %Ptr
        %variable = OpVariable %PtrPtr Private",
    )?;
    assert_eq!(
        validator.strictest_flags(&pointer_variable)?,
        Flags::BEFORE_HLSL
    );
    Ok(())
}

#[test]
fn the_assembler_says_what_it_refuses() {
    assert!(message(shader("OpNonsense")).contains("OpNonsense"));
}

#[test]
fn every_valid_case_gives_its_stated_results() -> Result<()> {
    let mut lavapipe = Lavapipe::open()?;
    let mut cases = Case::all()?;
    cases.retain(|case| case.valid && case.results.is_some());
    assert!(
        cases.len() >= 19,
        "only {} cases state results",
        cases.len()
    );
    for case in cases {
        let results = case.run(&mut lavapipe, &case.words)?;
        assert_eq!(Some(results), case.results, "{}", case.name);
    }
    Ok(())
}

#[test]
fn lavapipe_specializes_and_has_subgroups() -> Result<()> {
    let sum = "%sum = OpGroupNonUniformIAdd %uint %subgroup Reduce %setting\nOpStore %first %sum";
    let words = shader(sum)?;
    let mut lavapipe = Lavapipe::open()?;
    let buffers = [vec![0], vec![0, 9]];
    assert_eq!(lavapipe.run(&words, &buffers)?, [vec![8], vec![8, 9]]);
    assert_eq!(
        lavapipe.run_specialized(&words, &[(1, 2), (7, 5)], &buffers)?[0],
        [40]
    );
    Ok(())
}

#[test]
fn a_guard_outlives_an_endless_shader() -> Result<()> {
    let spins_unless_zero = shader(
        "OpBranch %loop
        %loop = OpLabel
        %word = OpLoad %uint %first Volatile
        %done = OpIEqual %bool %word %zero
        OpLoopMerge %after %loop None
        OpBranchConditional %done %after %loop
        %after = OpLabel
        OpStore %first %setting",
    )?;
    let binary = env!("CARGO_BIN_EXE_conformance").into();
    let mut guarded = Guarded::new(binary, Duration::from_secs(5))?;
    assert!(message(guarded.run(&spins_unless_zero, &[vec![7]])).contains("still running"));
    assert_eq!(guarded.run(&spins_unless_zero, &[vec![0]])?, [[1]]);
    Ok(())
}

#[test]
fn an_invalid_module_never_reaches_the_driver() -> Result<()> {
    let case = Case::named("irreducible-two-entries")?;
    assert!(message(case.run(&mut Lavapipe::open()?, &case.words)).starts_with("not valid"));
    Ok(())
}

#[test]
fn naga_gets_a_plain_break_right_and_one_from_a_switch_wrong() -> Result<()> {
    let (naga, mut lavapipe) = (Naga::find()?, Lavapipe::open()?);
    let plain = Case::named("break-from-selection")?;
    let from_switch = Case::named("loop-break-from-switch")?;
    for route in Route::ALL {
        let mut run = |case: &Case| case.run(&mut lavapipe, &naga.translate(&case.words, route)?);
        assert_eq!(Some(run(&plain)?), plain.results, "{route:?}");
        assert_eq!(run(&from_switch)?, [9; 8], "{route:?}");
    }
    Ok(())
}

#[test]
fn a_panic_in_naga_is_a_refusal() -> Result<()> {
    let words = Case::named("wide-selector")?.words;
    assert!(message(Naga::find()?.translate(&words, Route::Spirv)).starts_with("panic: "));
    Ok(())
}

#[test]
fn mlir_imports_a_plain_selection_and_refuses_a_break() -> Result<()> {
    let mlir = Mlir::find()?;
    let plain = mlir.strip_debug(&Case::named("line-info-everywhere")?.words)?;
    assert!(mlir.import(&plain)?.contains("spirv.mlir.selection"));
    assert!(message(mlir.import(&Case::named("break-from-selection")?.words)).contains("error"));
    Ok(())
}

#[test]
fn the_interpreter_gives_the_stated_results_of_each_unstructured_case() -> Result<()> {
    let mut cases = Case::all()?;
    cases.retain(|case| !case.valid && case.results.is_some());
    assert!(cases.len() >= 6, "only {} cases state results", cases.len());
    for case in cases {
        for (input, &result) in (0..).zip(case.results.iter().flatten()) {
            let mut buffer = conformance::lavapipe::buffer(input, 16);
            testkit::interpret::run(&case.words, &mut buffer)?;
            assert_eq!(buffer[1], result, "{} on {input}", case.name);
        }
    }
    Ok(())
}
