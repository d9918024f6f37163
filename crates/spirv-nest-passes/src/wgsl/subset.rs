//! The allow-lists of the translator. What is not on them is refused by name.
//!
//! Types, image operands and built-ins are judged where they are spelled, so that only those which the text
//! needs can be an obstacle.

use spirv_nest::{Decoration, ExecutionMode, Glsl, LiveModule, Opcode};

use crate::lower::{Session, is_float_control};

/// Every opcode that [`to_wgsl`](crate::to_wgsl) takes in a function.
pub const WGSL_OPCODES: &[Opcode] = opcodes![
    Nop Function FunctionParameter FunctionEnd FunctionCall Label Phi SelectionMerge LoopMerge Branch
    BranchConditional Switch Return ReturnValue Kill TerminateInvocation DemoteToHelperInvocation Unreachable
    Line NoLine Undef ExtInst
    Variable Load Store CopyMemory AccessChain InBoundsAccessChain ArrayLength CopyObject CopyLogical
    CompositeConstruct CompositeExtract CompositeInsert VectorShuffle VectorExtractDynamic VectorInsertDynamic
    Transpose Select Bitcast
    ConvertFToS ConvertFToU ConvertSToF ConvertUToF FConvert SConvert UConvert QuantizeToF16
    SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SMod SRem FMod FRem
    IAddCarry ISubBorrow UMulExtended SMulExtended
    VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix OuterProduct Dot
    SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat FDot2MixAcc32VALVE FDot2MixAcc16VALVE
    ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic Not BitwiseAnd BitwiseOr BitwiseXor
    BitCount BitReverse BitFieldInsert BitFieldSExtract BitFieldUExtract
    Any All IsNan IsInf LogicalAnd LogicalOr LogicalNot LogicalEqual LogicalNotEqual IEqual INotEqual
    ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual SLessThan SLessThanEqual SGreaterThan
    SGreaterThanEqual FOrdEqual FOrdNotEqual FOrdLessThan FOrdLessThanEqual FOrdGreaterThan FOrdGreaterThanEqual
    FUnordEqual FUnordNotEqual FUnordLessThan FUnordLessThanEqual FUnordGreaterThan FUnordGreaterThanEqual
    DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
    SampledImage Image ImageTexelPointer ImageFetch ImageRead ImageWrite ImageGather ImageDrefGather
    ImageSampleImplicitLod ImageSampleExplicitLod ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod
    ImageSampleProjImplicitLod ImageSampleProjExplicitLod ImageSampleProjDrefImplicitLod
    ImageSampleProjDrefExplicitLod ImageQuerySize ImageQuerySizeLod ImageQueryLevels ImageQuerySamples
    ControlBarrier MemoryBarrier
    AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange AtomicIIncrement AtomicIDecrement AtomicIAdd
    AtomicISub AtomicSMin AtomicSMax AtomicUMin AtomicUMax AtomicAnd AtomicOr AtomicXor AtomicFAddEXT
    AtomicFMinEXT AtomicFMaxEXT
    GroupNonUniformElect GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual GroupNonUniformBallot
    GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB GroupNonUniformBallotBitCount
    GroupNonUniformBallotBitExtract GroupNonUniformInverseBallot GroupNonUniformRotateKHR
    GroupNonUniformBroadcast GroupNonUniformBroadcastFirst
    GroupNonUniformShuffle GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformShuffleXor
    GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul
    GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax GroupNonUniformUMax
    GroupNonUniformFMax GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor
    GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor
    GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap
];

pub(super) fn has_opcode(opcode: Opcode) -> bool {
    /// A bit for each opcode.
    static ALL: [u64; 128] = {
        let (mut bits, mut rest) = ([0; 128], WGSL_OPCODES);
        while let [Opcode(number), later @ ..] = rest {
            bits[*number as usize / 64] |= 1 << (*number % 64);
            rest = later;
        }
        bits
    };
    let bits = ALL.get(usize::from(opcode.0) / 64);
    bits.is_some_and(|it| it >> (opcode.0 % 64) & 1 != 0)
}

macro_rules! functions {
    ($($name:ident)+) => {
        &[$(Glsl::$name),+]
    };
}

/// Every function of GLSL.std.450 that [`to_wgsl`](crate::to_wgsl) takes.
pub const WGSL_FUNCTIONS: &[Glsl] = functions![
    Round RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract Radians Degrees
    Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2 Sqrt InverseSqrt
    Determinant MatrixInverse Modf ModfStruct FMin UMin SMin FMax UMax SMax FClamp UClamp SClamp
    FMix Step SmoothStep Fma Frexp FrexpStruct Ldexp
    PackSnorm4x8 PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16 PackDouble2x32
    UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16 UnpackSnorm4x8 UnpackUnorm4x8 UnpackDouble2x32
    Length Distance Cross Normalize FaceForward Reflect Refract FindILsb FindSMsb FindUMsb NMin NMax NClamp
];

fn has_function(function: Glsl) -> bool {
    /// A bit for each function.
    const ALL: u128 = {
        let (mut bits, mut rest) = (0, WGSL_FUNCTIONS);
        while let [Glsl(number), later @ ..] = rest {
            bits |= 1 << *number;
            rest = later;
        }
        bits
    };
    ALL.checked_shr(function.0).is_some_and(|it| it & 1 != 0)
}

/// Whether the translation heeds a decoration, or may ignore it because it is only a hint.
pub(super) fn has_decoration(kind: Decoration) -> bool {
    any_of!(kind, Decoration:
        SpecId Block BufferBlock RowMajor ColMajor ArrayStride MatrixStride Offset BuiltIn NoPerspective Flat
        Centroid Sample Invariant PerVertexKHR Location Component Index Binding DescriptorSet Volatile Coherent
        NonWritable NonReadable NoContraction FPRoundingMode FPFastMathMode
        RelaxedPrecision Restrict Aliased Uniform UniformId NonUniform NoSignedWrap NoUnsignedWrap
        UserSemantic UserTypeGOOGLE CounterBuffer InputAttachmentIndex)
}

/// Whether the translation heeds an execution mode, or may ignore it because it is only a promise of the
/// shader.
pub(super) fn has_mode(mode: ExecutionMode) -> bool {
    is_float_control(mode)
        || any_of!(mode, ExecutionMode: OriginUpperLeft LocalSize LocalSizeId EarlyFragmentTests DepthReplacing
            DepthUnchanged DepthGreater DepthLess)
}

/// Says that WGSL lacks something.
pub(super) fn lacks(what: impl std::fmt::Display) -> String {
    format!("{what}, which WGSL lacks")
}

/// Says that only naga's WGSL has something.
pub(super) fn needs_wgpu(what: impl std::fmt::Display) -> String {
    format!("{what}, which standard WGSL lacks; `--for wgpu` would help")
}

/// Notes an obstacle for each instruction in a function that is not on the allow-list.
pub(super) fn refuse_instructions(module: &LiveModule, session: &mut Session) {
    let mut opcodes = module.opcodes();
    // Skip declarations, which are many and are never in a function. Apart from decorations, their opcodes
    // are below that of `OpFunction`.
    let is_declaration =
        |it: Opcode| it < Opcode::Function || any_of!(it, Opcode: Decorate MemberDecorate);
    opcodes.retain(|&it| it == Opcode::ExtInst || !(is_declaration(it) || has_opcode(it)));
    for opcode in opcodes {
        for inst in module
            .with_opcode(opcode)
            .filter(|&it| !module.is_global(it))
        {
            let cause = match module.glsl(inst) {
                Some(function) if has_function(function) => continue,
                Some(function) => lacks(format_args!("the function {function:?} of GLSL.std.450")),
                None if any_of!(opcode, Opcode: ExtInst ExtInstWithForwardRefsKHR) => {
                    let set = module.get(inst).operand_words().first().copied();
                    match module.imports().find(|it| Some(it.0.0) == set) {
                        Some((_, name)) if name.starts_with("NonSemantic.") => continue,
                        Some((_, name)) => {
                            lacks(format_args!("the instructions of {}", name.escape_debug()))
                        }
                        None => lacks("an instruction of an unknown set"),
                    }
                }
                None => lacks(crate::lower::obstacles::feature_of(opcode)),
            };
            session.refuse(
                cause,
                module
                    .get(inst)
                    .result_id()
                    .or_else(|| module.label_of(inst)),
            );
        }
    }
}
