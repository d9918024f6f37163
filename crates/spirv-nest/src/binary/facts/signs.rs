//! Which integers an instruction takes as signed or unsigned.
//!
//! In SPIR-V the opcode decides that, and not the type: `OpSDiv` of two `uint`s divides signed numbers.

use crate::binary::generated::AmdMinMaxOp;
use crate::binary::{Glsl, Opcode};

/// How an instruction interprets an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    /// In two's complement.
    Signed,
    /// As a number that is never negative.
    Unsigned,
}

/// The signedness of the result and of the first four operands, in two bits each, starting at the
/// lowest. Later operands are like the fourth, which covers the indexes of an access chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Signs(u16);

const OPERANDS: usize = 4;

/// Signedness does not matter, or the value is not an integer.
const X: u16 = 0;
const S: u16 = 1;
const U: u16 = 2;

impl Signs {
    pub(super) const NONE: Self = Self(X);

    pub(super) fn of_result(self) -> Option<Signedness> {
        self.get(0)
    }

    pub(super) fn of_operand(self, position: usize) -> Option<Signedness> {
        self.get(1 + position.min(OPERANDS - 1))
    }

    fn get(self, slot: usize) -> Option<Signedness> {
        match self.0 >> (2 * slot) & 0b11 {
            S => Some(Signedness::Signed),
            U => Some(Signedness::Unsigned),
            _ => None,
        }
    }
}

const fn signs(mut operands: &[u16], result: u16) -> Signs {
    assert!(operands.len() <= OPERANDS);
    let mut bits = 0;
    while let [earlier @ .., last] = operands {
        (bits, operands) = ((bits | *last) << 2, earlier);
    }
    Signs(bits | result)
}

classify! {
    core(Opcode) or Signs::NONE => Signs {
        // Conversions, and other instructions of one operand.
        signs(&[], S) => [ConvertFToS PtrDiff],
        signs(&[], U) => [
            ConvertFToU ConvertPtrToU BitCount ArrayLength UntypedArrayLengthKHR
            GroupNonUniformBallotBitCount GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB
        ],
        signs(&[S], X) => [ConvertSToF],
        signs(&[U], X) => [ConvertUToF ConvertUToPtr],
        signs(&[S], S) => [SConvert SNegate],
        signs(&[U], U) => [UConvert UCountLeadingZerosINTEL UCountTrailingZerosINTEL],
        signs(&[S], U) => [SatConvertSToU],
        signs(&[U], S) => [SatConvertUToS],

        // Arithmetic. A result that is a struct has this signedness in both of its members.
        signs(&[S, S], S) => [
            SDiv SRem SMod SMulExtended SDot IAddSatINTEL ISubSatINTEL IAverageINTEL
            IAverageRoundedINTEL IMul32x16INTEL
        ],
        signs(&[U, U], U) => [
            UDiv UMod UMulExtended IAddCarry ISubBorrow UDot ShiftRightLogical AbsUSubINTEL
            UAddSatINTEL USubSatINTEL UAverageINTEL UAverageRoundedINTEL UMul32x16INTEL
        ],
        signs(&[S, S], U) => [AbsISubINTEL],
        signs(&[S, U], S) => [SUDot ShiftRightArithmetic],
        signs(&[S, S, S], S) => [SDotAccSat],
        signs(&[S, U, S], S) => [SUDotAccSat],
        signs(&[U, U, U], U) => [UDotAccSat BitFieldUExtract],
        signs(&[S, U, U], S) => [BitFieldSExtract],
        signs(&[X, X, U, U], X) => [BitFieldInsert],
        signs(&[X, U], X) => [ShiftLeftLogical],

        // Comparisons.
        signs(&[S, S], X) => [SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual],
        signs(&[U, U], X) => [ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual],

        // Indexes.
        signs(&[X, S, S, S], X) => [
            AccessChain InBoundsAccessChain PtrAccessChain InBoundsPtrAccessChain
        ],
        signs(&[X, X, S, S], X) => [
            UntypedAccessChainKHR UntypedInBoundsAccessChainKHR UntypedPtrAccessChainKHR
            UntypedInBoundsPtrAccessChainKHR
        ],

        // Atomics take a pointer, a scope and semantics before their value.
        signs(&[X, X, X, S], S) => [AtomicSMin AtomicSMax],
        signs(&[X, X, X, U], U) => [AtomicUMin AtomicUMax],

        // Reductions take a scope and a group operation before their value.
        signs(&[X, X, S], S) => [
            GroupSMin GroupSMax GroupSMinNonUniformAMD GroupSMaxNonUniformAMD
        ],
        signs(&[X, X, U], U) => [
            GroupUMin GroupUMax GroupUMinNonUniformAMD GroupUMaxNonUniformAMD
        ],
        signs(&[X, X, S, U], S) => [GroupNonUniformSMin GroupNonUniformSMax],
        signs(&[X, X, U, U], U) => [GroupNonUniformUMin GroupNonUniformUMax],

        // A cluster size, the number of an invocation, or a size in bytes.
        signs(&[X, X, X, U], X) => [
            GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul
            GroupNonUniformFMin GroupNonUniformFMax GroupNonUniformBitwiseAnd
            GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor GroupNonUniformLogicalAnd
            GroupNonUniformLogicalOr GroupNonUniformLogicalXor
        ],
        signs(&[X, X, U], X) => [
            GroupNonUniformBroadcast GroupNonUniformBallotBitExtract GroupNonUniformShuffle
            GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown
            GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap CopyMemorySized
        ],
        signs(&[X, X, U, U], X) => [GroupNonUniformRotateKHR],
    }
}

classify! {
    glsl(Glsl) or Signs::NONE => Signs {
        // The searches return -1 if they find no bit.
        signs(&[], S) => [FindILsb],
        signs(&[U], S) => [FindUMsb],
        signs(&[S], S) => [SAbs SSign FindSMsb],
        signs(&[S, S], S) => [SMin SMax],
        signs(&[U, U], U) => [UMin UMax],
        signs(&[S, S, S], S) => [SClamp],
        signs(&[U, U, U], U) => [UClamp],
        signs(&[X, S], X) => [Ldexp],
    }
}

classify! {
    amd_min_max(AmdMinMaxOp) or Signs::NONE => Signs {
        signs(&[S, S, S], S) => [SMin3AMD SMax3AMD SMid3AMD],
        signs(&[U, U, U], U) => [UMin3AMD UMax3AMD UMid3AMD],
    }
}
