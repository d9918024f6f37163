//! The fixtures, rewritten and then run.

use anyhow::{Context, Result};
use conformance::cases::Case;
use conformance::compilers::Compilers;
use conformance::lavapipe::Lavapipe;
use conformance::mlir::Mlir;
use conformance::naga::{Naga, Route};
use conformance::validator::{Flags, Validator};
use spirv_nest::{Module, Profile};
use testkit::damage;

const PROFILES: [Profile; 3] = [Profile::Regions, Profile::Naga, Profile::Mlir];

fn restructured(words: &[u32]) -> Result<Vec<u32>> {
    Ok(spirv_nest::restructure(&Module::from_words(words)?)?
        .module()
        .to_words())
}

fn normalized(words: &[u32], profile: Profile) -> Result<Vec<u32>> {
    Ok(spirv_nest::normalize(&Module::from_words(words)?, profile)?
        .module()
        .to_words())
}

fn runnable_cases() -> Result<Vec<Case>> {
    let cases: Vec<Case> = Case::all()?
        .into_iter()
        .filter(|case| case.results.is_some())
        .collect();
    assert!(cases.len() > 20);
    Ok(cases)
}

#[test]
fn each_case_keeps_its_results_through_every_rewrite() -> Result<()> {
    let mut lavapipe = Lavapipe::open()?;
    for case in runnable_cases()? {
        let native = Module::from_words(&case.words)?.to_words();
        let mut outputs = vec![restructured(&damage::strip_merges(&native))?];
        for profile in PROFILES {
            outputs.push(normalized(&native, profile)?);
        }
        for output in outputs {
            assert_eq!(
                Some(case.run(&mut lavapipe, &output)?),
                case.results,
                "{}",
                case.name
            );
        }
    }
    Ok(())
}

#[test]
fn naga_gets_each_normalized_case_right() -> Result<()> {
    // naga refuses these for their types: 64-bit integers in GLSL, and pointers in phis.
    let is_beyond_naga = |name: &str, route: Route| {
        name == "switch-loops-back" || (name, route) == ("wide-selector", Route::Glsl)
    };
    let (naga, mut lavapipe) = (Naga::find()?, Lavapipe::open()?);
    for case in runnable_cases()? {
        let output = normalized(&case.words, Profile::Naga)?;
        for route in Route::ALL {
            let label = format!("{}, {route:?}", case.name);
            let translated = naga.translate(&output, route).context(label.clone());
            if is_beyond_naga(&case.name, route) {
                assert!(translated.is_err(), "{label} is now accepted");
            } else {
                assert_eq!(
                    Some(case.run(&mut lavapipe, &translated?)?),
                    case.results,
                    "{label}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn mlir_imports_each_normalized_case() -> Result<()> {
    let mlir = Mlir::find()?;
    for case in runnable_cases()? {
        let native = Module::from_words(&case.words)?.to_words();
        mlir.import(&normalized(&native, Profile::Mlir)?)
            .context(case.name)?;
    }
    Ok(())
}

/// Invocation `i` leaves the loop in iteration `i / 2`, and stores a ballot on its way out.
const BALLOT_BEFORE_A_BREAK: &str = r#"
    OpCapability Shader
    OpCapability GroupNonUniformBallot
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %index
    OpExecutionMode %main LocalSize 8 1 1
    OpDecorate %index BuiltIn LocalInvocationIndex
    OpDecorate %words ArrayStride 4
    OpMemberDecorate %Buffer 0 Offset 0
    OpDecorate %Buffer Block
    OpDecorate %buffer DescriptorSet 0
    OpDecorate %buffer Binding 0
    %void = OpTypeVoid
    %action = OpTypeFunction %void
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %uint4 = OpTypeVector %uint 4
    %words = OpTypeRuntimeArray %uint
    %Buffer = OpTypeStruct %words
    %BufferPtr = OpTypePointer StorageBuffer %Buffer
    %WordPtr = OpTypePointer StorageBuffer %uint
    %InputPtr = OpTypePointer Input %uint
    %true = OpConstantTrue %bool
    %u0 = OpConstant %uint 0
    %u1 = OpConstant %uint 1
    %subgroup = OpConstant %uint 3
    %index = OpVariable %InputPtr Input
    %buffer = OpVariable %BufferPtr StorageBuffer
    %main = OpFunction %void None %action
    %entry = OpLabel
    %me = OpLoad %uint %index
    %turn = OpShiftRightLogical %uint %me %u1
    %slot = OpAccessChain %WordPtr %buffer %u0 %me
    OpBranch %head
    %head = OpLabel
    %i = OpPhi %uint %u0 %entry %next %latch
    OpLoopMerge %done %latch None
    OpBranch %pick
    %pick = OpLabel
    %gap = OpISub %uint %turn %i
    OpSelectionMerge %stay None
    OpSwitch %gap %stay 0 %leave
    %leave = OpLabel
    %ballot = OpGroupNonUniformBallot %uint4 %subgroup %true
    %mask = OpCompositeExtract %uint %ballot 0
    OpStore %slot %mask
    OpBranch %done
    %stay = OpLabel
    OpBranch %latch
    %latch = OpLabel
    %next = OpIAdd %uint %i %u1
    OpBranch %head
    %done = OpLabel
    OpReturn
    OpFunctionEnd"#;

#[test]
fn a_ballot_before_a_break_sees_the_same_invocations() -> Result<()> {
    let (validator, mut lavapipe) = (Validator::load()?, Lavapipe::open()?);
    let mut ballots = |words: &[u32]| {
        lavapipe
            .run(words, &[vec![0; 8]])
            .map(|mut buffers| buffers.remove(0))
    };
    let in_pairs = [0x03, 0x03, 0x0C, 0x0C, 0x30, 0x30, 0xC0, 0xC0];
    let original = validator.assemble(BALLOT_BEFORE_A_BREAK)?;
    assert_eq!(ballots(&original)?, in_pairs);

    for damage in [
        "",
        "OpSelectionMerge %done None",
        "OpSelectionMerge %latch None",
    ] {
        let damaged = validator
            .assemble(&BALLOT_BEFORE_A_BREAK.replace("OpSelectionMerge %stay None", damage))?;
        assert_eq!(ballots(&restructured(&damaged)?)?, in_pairs, "{damage}");
    }
    for profile in PROFILES {
        let output = normalized(&original, profile)?;
        assert_ne!(output, original);
        assert_eq!(ballots(&output)?, in_pairs, "{profile:?}");
    }
    // Without the loop's declaration the ballot follows the loop, so this test can tell the two apart.
    assert_eq!(
        ballots(&restructured(&damage::strip_merges(&original))?)?,
        [0xFF; 8]
    );
    Ok(())
}

#[test]
fn each_fault_comes_out_valid_from_every_rewrite() -> Result<()> {
    let validator = Validator::load()?;
    for path in testkit::spv_files(testkit::fixture_path("faults")) {
        let words = testkit::to_words(&std::fs::read(&path)?);
        for output in PROFILES
            .map(|it| normalized(&words, it))
            .into_iter()
            .chain([restructured(&words)])
        {
            validator
                .validate(&output?, Flags::STRICT)
                .with_context(|| path.display().to_string())?;
        }
    }
    Ok(())
}

#[test]
fn consumers_take_each_of_their_faults_only_once_it_is_normalized() -> Result<()> {
    let fault = |name: &str| testkit::fixture_words(&format!("faults/{name}.spv"));
    let chain: String = (0..130)
        .map(|it| format!("if (x == {it}u) y = {it}u; else "))
        .collect();
    let source = format!(
        "#version 450\nlayout(binding = 0) buffer B {{ uint x, y; }};\nvoid main() {{ {chain} y = x; }}"
    );
    let deep = testkit::to_words(&Compilers::find()?.glslang(&source, &["-S", "comp"])?);
    let naga = Naga::find()?;
    // naga recurses on the depth of a nest, further than a test's stack allows.
    let translate = |words: &[u32]| {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(64 << 20);
            let work = thread.spawn_scoped(scope, || naga.translate(words, Route::Wgsl))?;
            work.join().unwrap()
        })
    };
    let names = [
        "undef-in-function",
        "atomic-after-loop.opt",
        "no-line-before-label",
        "signed-16-bit-selector",
    ];
    for (name, words) in names
        .map(|it| (it, fault(it)))
        .into_iter()
        .chain([("130 else if", deep)])
    {
        assert!(translate(&words).is_err(), "{name}");
        translate(&normalized(&words, Profile::Naga)?).context(name)?;
    }
    let (mlir, words) = (Mlir::find()?, fault("first-block-only-branches"));
    assert!(mlir.import(&words).is_err());
    mlir.import(&normalized(&words, Profile::Mlir)?)?;
    Ok(())
}

#[test]
fn inlining_drops_the_debug_declaration_of_a_parameter_that_becomes_an_element() -> Result<()> {
    let source = "#version 450
        layout(binding = 0) uniform sampler2D all[2]; layout(location = 0) out vec4 colour;
        vec4 tap(sampler2D from) { return texture(from, vec2(0)); }
        void main() { colour = tap(all[1]); }";
    let bytes = Compilers::find()?.glslang(source, &["-S", "frag", "-gVS"])?;
    let module = Module::from_bytes(&bytes)?;
    let call = module
        .instructions()
        .find(|it| it.opcode() == spirv_nest::Opcode::FunctionCall);
    let mut editor = spirv_nest::Editor::new(&module);
    editor.inline(call.unwrap().result_id().unwrap())?;
    Validator::load()?.strictest_flags(&editor.finish()?.to_words())?;
    Ok(())
}
