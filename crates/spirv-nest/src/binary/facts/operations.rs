//! Which instructions work by component, compare, or forward a pointer.

use std::cmp::Ordering;

use crate::binary::generated::AmdMinMaxOp;
use crate::binary::{Glsl, Opcode};

/// How the result of an instruction follows from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Other,
    ByComponent,
    Compares(Comparison),
    Forwards(Forwarding),
}

/// What a comparison tests, from [`Facts::comparison`](super::Facts::comparison).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Comparison {
    /// The relation of the first operand to the second.
    pub relation: Relation,
    /// What the operands are compared as.
    pub domain: Domain,
}

/// The relation that a [`Comparison`] tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Relation {
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

/// The kind of values that a [`Comparison`] treats its operands as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Domain {
    /// Booleans.
    Bool,
    /// Integers in a test for equality, where signedness does not matter.
    Integer,
    /// Signed integers, whatever their types say.
    Signed,
    /// Unsigned integers, whatever their types say.
    Unsigned,
    /// Floats. The result is false if either is a NaN.
    Ordered,
    /// Floats. The result is true if either is a NaN.
    Unordered,
    /// Pointers.
    Pointer,
}

impl Comparison {
    /// The result for operands that compare as `order`, which is `None` if either is a NaN.
    pub fn holds(self, order: Option<Ordering>) -> bool {
        let Some(order) = order else {
            return self.domain == Domain::Unordered;
        };
        match self.relation {
            Relation::Equal => order.is_eq(),
            Relation::NotEqual => order.is_ne(),
            Relation::Less => order.is_lt(),
            Relation::LessOrEqual => order.is_le(),
            Relation::Greater => order.is_gt(),
            Relation::GreaterOrEqual => order.is_ge(),
        }
    }
}

/// How an instruction makes a pointer from another, from [`Opcode::forwarding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Forwarding {
    /// How the new pointer relates to the old one.
    pub step: PointerStep,
    operand: u8,
}

impl Forwarding {
    /// The position of the old pointer among the
    /// [operand words](crate::Instruction::operand_words). It is 1 where an untyped instruction names
    /// a type first, and 0 otherwise.
    pub fn operand(self) -> usize {
        self.operand.into()
    }
}

/// How a forwarded pointer relates to the one that it is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PointerStep {
    /// The result is the same pointer. `OpCopyObject` copies other values too.
    Copy,
    /// The result points to a part of the pointee, chosen by one index for each level of its type.
    Index,
    /// The result may point anywhere in the same memory: the access chain is untyped or raw, or has
    /// an element index.
    Offset,
    /// The result has the same address, but another type or storage class. Either side of an
    /// `OpBitcast` may also be a number.
    Cast,
    /// The old pointer points to a descriptor, and the result points to a texel of that image or
    /// into that buffer.
    Resource,
}

const fn compares(relation: Relation, domain: Domain) -> Operation {
    Operation::Compares(Comparison { relation, domain })
}

const fn forwards(step: PointerStep, operand: u8) -> Operation {
    Operation::Forwards(Forwarding { step, operand })
}

classify! {
    core(Opcode) or Operation::Other => Operation {
        forwards(PointerStep::Copy, 0) => [CopyObject],
        forwards(PointerStep::Index, 0) => [AccessChain InBoundsAccessChain],
        forwards(PointerStep::Offset, 0) => [PtrAccessChain InBoundsPtrAccessChain RawAccessChainNV],
        forwards(PointerStep::Offset, 1) => [
            UntypedAccessChainKHR UntypedInBoundsAccessChainKHR UntypedPtrAccessChainKHR
            UntypedInBoundsPtrAccessChainKHR
        ],
        forwards(PointerStep::Cast, 0) => [
            Bitcast PtrCastToGeneric GenericCastToPtr GenericCastToPtrExplicit
            PtrCastToCrossWorkgroupALTERA CrossWorkgroupCastToPtrALTERA
        ],
        forwards(PointerStep::Resource, 0) => [ImageTexelPointer BufferPointerEXT],
        forwards(PointerStep::Resource, 1) => [UntypedImageTexelPointerEXT],

        compares(Relation::Equal, Domain::Bool) => [LogicalEqual],
        compares(Relation::NotEqual, Domain::Bool) => [LogicalNotEqual],
        compares(Relation::Equal, Domain::Pointer) => [PtrEqual],
        compares(Relation::NotEqual, Domain::Pointer) => [PtrNotEqual],
        compares(Relation::Equal, Domain::Integer) => [IEqual],
        compares(Relation::NotEqual, Domain::Integer) => [INotEqual],
        compares(Relation::Less, Domain::Signed) => [SLessThan],
        compares(Relation::LessOrEqual, Domain::Signed) => [SLessThanEqual],
        compares(Relation::Greater, Domain::Signed) => [SGreaterThan],
        compares(Relation::GreaterOrEqual, Domain::Signed) => [SGreaterThanEqual],
        compares(Relation::Less, Domain::Unsigned) => [ULessThan],
        compares(Relation::LessOrEqual, Domain::Unsigned) => [ULessThanEqual],
        compares(Relation::Greater, Domain::Unsigned) => [UGreaterThan],
        compares(Relation::GreaterOrEqual, Domain::Unsigned) => [UGreaterThanEqual],
        compares(Relation::Equal, Domain::Ordered) => [FOrdEqual],
        compares(Relation::NotEqual, Domain::Ordered) => [FOrdNotEqual LessOrGreater],
        compares(Relation::Less, Domain::Ordered) => [FOrdLessThan],
        compares(Relation::LessOrEqual, Domain::Ordered) => [FOrdLessThanEqual],
        compares(Relation::Greater, Domain::Ordered) => [FOrdGreaterThan],
        compares(Relation::GreaterOrEqual, Domain::Ordered) => [FOrdGreaterThanEqual],
        compares(Relation::Equal, Domain::Unordered) => [FUnordEqual],
        compares(Relation::NotEqual, Domain::Unordered) => [FUnordNotEqual],
        compares(Relation::Less, Domain::Unordered) => [FUnordLessThan],
        compares(Relation::LessOrEqual, Domain::Unordered) => [FUnordLessThanEqual],
        compares(Relation::Greater, Domain::Unordered) => [FUnordGreaterThan],
        compares(Relation::GreaterOrEqual, Domain::Unordered) => [FUnordGreaterThanEqual],

        Operation::ByComponent => [
            // Conversions.
            ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16
            SatConvertSToU SatConvertUToS ConvertFToBF16INTEL ConvertBF16ToFINTEL RoundFToTF32INTEL
            // Arithmetic.
            SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod FRem FMod
            VectorTimesScalar MatrixTimesScalar FmaKHR UCountLeadingZerosINTEL
            UCountTrailingZerosINTEL AbsISubINTEL AbsUSubINTEL IAddSatINTEL UAddSatINTEL
            IAverageINTEL UAverageINTEL IAverageRoundedINTEL UAverageRoundedINTEL ISubSatINTEL
            USubSatINTEL IMul32x16INTEL UMul32x16INTEL
            // Bits.
            ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd
            Not BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse BitCount
            BitwiseFunctionINTEL
            // Logic, and the tests of floats that are not relations.
            LogicalOr LogicalAnd LogicalNot Select IsNan IsInf IsFinite IsNormal SignBitSet Ordered
            Unordered
            // Hints that return their first operand.
            ExpectKHR ArithmeticFenceEXT
        ],
    }
}

classify! {
    glsl(Glsl) or Operation::Other => Operation {
        Operation::ByComponent => [
            Round RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract Radians Degrees Sin Cos Tan
            Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2 Sqrt
            InverseSqrt FMin UMin SMin FMax UMax SMax FClamp UClamp SClamp FMix IMix Step SmoothStep
            Fma Ldexp FindILsb FindSMsb FindUMsb NMin NMax NClamp
        ],
    }
}

classify! {
    amd_min_max(AmdMinMaxOp) or Operation::Other => Operation {
        Operation::ByComponent => [
            FMin3AMD UMin3AMD SMin3AMD FMax3AMD UMax3AMD SMax3AMD FMid3AMD UMid3AMD SMid3AMD
        ],
    }
}
