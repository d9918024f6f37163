//! The facts of each extended instruction.

use super::Tangle::Subgroup;
use super::{Facts, Role, operations, signs};
use crate::binary::generated::{
    AmdBallotOp, AmdGcnOp, AmdMinMaxOp, AmdVertexOp, ArmMotionOp, Glsl, KnownSet, OpenClOp, TosaOp,
};
use crate::binary::{DebugOp, ExtSet};

pub(super) fn classify(set: ExtSet, number: u32) -> Facts {
    match set.known {
        Some(KnownSet::Glsl) => {
            let op = Glsl(number);
            glsl(op).with(operations::glsl(op), signs::glsl(op))
        }
        Some(KnownSet::OpenCl) => opencl(OpenClOp(number)),
        Some(KnownSet::AmdGcn) => amd_gcn(AmdGcnOp(number)),
        Some(KnownSet::AmdBallot) => amd_ballot(AmdBallotOp(number)),
        Some(KnownSet::AmdVertex) => amd_vertex(AmdVertexOp(number)),
        Some(KnownSet::AmdMinMax) => {
            let op = AmdMinMaxOp(number);
            amd_min_max(op).with(operations::amd_min_max(op), signs::amd_min_max(op))
        }
        Some(KnownSet::Tosa) => tosa(TosaOp(number)),
        Some(KnownSet::ArmMotion) => arm_motion(ArmMotionOp(number)),
        Some(KnownSet::ShaderDebug | KnownSet::OpenClDebug | KnownSet::OldDebug) => {
            debug_info(DebugOp(number))
        }
        Some(KnownSet::Clspv | KnownSet::Vksp) => Facts::role(Role::DebugInfo),
        Some(KnownSet::Printf | KnownSet::Break) => NON_SEMANTIC,
        None if set.is_non_semantic => NON_SEMANTIC,
        None => Facts::UNKNOWN,
    }
}

/// A non-semantic instruction cannot change what a shader computes, but a debugger may show that it
/// ran.
const NON_SEMANTIC: Facts = Facts::ARBITRARY;

/// The facts of a debug instruction. The debug sets agree on the numbers of the instructions that
/// they share.
fn debug_info(op: DebugOp) -> Facts {
    Facts::role(match op {
        DebugOp::DebugScope | DebugOp::DebugNoScope | DebugOp::DebugLine | DebugOp::DebugNoLine => {
            Role::Marker
        }
        _ => Role::DebugInfo,
    })
}

classify! {
    glsl(Glsl) {
        Facts::WRITES => [Modf Frexp],
        Facts::READS_OWN => [InterpolateAtCentroid InterpolateAtSample InterpolateAtOffset],
        Facts::PURE => [
            Round RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract Radians Degrees Sin Cos Tan
            Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2 Sqrt
            InverseSqrt Determinant MatrixInverse ModfStruct FMin UMin SMin FMax UMax SMax FClamp
            UClamp SClamp FMix IMix Step SmoothStep Fma FrexpStruct Ldexp PackSnorm4x8 PackUnorm4x8
            PackSnorm2x16 PackUnorm2x16 PackHalf2x16 PackDouble2x32 UnpackSnorm2x16 UnpackUnorm2x16
            UnpackHalf2x16 UnpackSnorm4x8 UnpackUnorm4x8 UnpackDouble2x32 Length Distance Cross
            Normalize FaceForward Reflect Refract FindILsb FindSMsb FindUMsb NMin NMax NClamp
        ],
    }
}

classify! {
    opencl(OpenClOp) {
        Facts::WRITES => [
            fract frexp lgamma_r modf remquo sincos vstoren vstore_half vstore_half_r vstore_halfn
            vstore_halfn_r vstorea_halfn vstorea_halfn_r
        ],
        Facts::READS => [vloadn vload_half vload_halfn vloada_halfn],
        Facts::MODIFIES => [printf],
        Facts::ARBITRARY => [prefetch],
        Facts::PURE => [
            acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign
            cos cosh cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot
            ilogb ldexp lgamma log log2 log10 log1p logb mad maxmag minmag nan nextafter pow pown
            powr remainder rint rootn round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc
            half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10
            half_powr half_recip half_rsqrt half_sin half_sqrt half_tan native_cos native_divide
            native_exp native_exp2 native_exp10 native_log native_log2 native_log10 native_powr
            native_recip native_rsqrt native_sin native_sqrt native_tan fclamp degrees fmax_common
            fmin_common mix radians step smoothstep sign cross distance length normalize
            fast_distance fast_length fast_normalize s_abs s_abs_diff s_add_sat u_add_sat s_hadd
            u_hadd s_rhadd u_rhadd s_clamp u_clamp clz ctz s_mad_hi u_mad_sat s_mad_sat s_max u_max
            s_min u_min s_mul_hi rotate s_sub_sat u_sub_sat u_upsample s_upsample popcount s_mad24
            u_mad24 s_mul24 u_mul24 shuffle shuffle2 bitselect select u_abs u_abs_diff u_mul_hi
            u_mad_hi
        ],
    }
}

classify! {
    amd_gcn(AmdGcnOp) {
        Facts::READS_OWN => [TimeAMD],
        Facts::PURE => [CubeFaceIndexAMD CubeFaceCoordAMD],
    }
}

classify! {
    amd_ballot(AmdBallotOp) {
        Facts::ARBITRARY.tangled(Subgroup) => [
            SwizzleInvocationsAMD SwizzleInvocationsMaskedAMD WriteInvocationAMD
        ],
        Facts::ARBITRARY => [MbcntAMD],
    }
}

classify! {
    amd_vertex(AmdVertexOp) {
        Facts::READS_OWN => [InterpolateAtVertexAMD],
    }
}

classify! {
    amd_min_max(AmdMinMaxOp) {
        Facts::PURE => [
            FMin3AMD UMin3AMD SMin3AMD FMax3AMD UMax3AMD SMax3AMD FMid3AMD UMid3AMD SMid3AMD
        ],
    }
}

classify! {
    tosa(TosaOp) {
        Facts::PURE => [
            ARGMAX AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FFT2D MATMUL MAX_POOL2D RFFT2D
            TRANSPOSE_CONV2D CLAMP ERF SIGMOID TANH ADD ARITHMETIC_RIGHT_SHIFT BITWISE_AND
            BITWISE_OR BITWISE_XOR INTDIV LOGICAL_AND LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT
            LOGICAL_OR LOGICAL_XOR MAXIMUM MINIMUM MUL POW SUB TABLE ABS BITWISE_NOT CEIL CLZ COS
            EXP FLOOR LOG LOGICAL_NOT NEGATE RECIPROCAL RSQRT SIN SELECT EQUAL GREATER GREATER_EQUAL
            REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM CONCAT PAD RESHAPE
            REVERSE SLICE TILE TRANSPOSE GATHER SCATTER RESIZE CAST RESCALE
        ],
    }
}

classify! {
    arm_motion(ArmMotionOp) {
        Facts::PURE => [MIN_SAD MIN_SAD_COST RAW_SAD],
    }
}
