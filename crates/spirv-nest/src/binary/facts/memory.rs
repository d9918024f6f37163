//! How an instruction uses the memory or the image behind an operand, in more detail than its
//! effect gives.

use crate::binary::Opcode;

/// What an instruction does with the memory or the image behind its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryUse {
    /// The instruction reads and writes as its [`Facts`](super::Facts) say.
    Plain,
    /// The instruction writes through its first operand, and reads through its second.
    Copy,
    /// The instruction only reads, whatever other effects it has.
    Load,
    /// The instruction is an atomic operation.
    Atomic,
    /// The instruction asks for a size or a level of detail, and touches no contents.
    Query,
    /// The instruction samples or gathers with a depth comparison.
    Compare,
}

impl Opcode {
    pub(crate) fn memory_use(self) -> MemoryUse {
        memory_use(self)
    }
}

classify! {
    memory_use(Opcode) or MemoryUse::Plain => MemoryUse {
        MemoryUse::Copy => [CopyMemory CopyMemorySized],
        MemoryUse::Load => [
            CooperativeMatrixLoadTensorNV Subgroup2DBlockLoadINTEL Subgroup2DBlockLoadTransformINTEL
            Subgroup2DBlockLoadTransposeINTEL
        ],
        MemoryUse::Atomic => [
            AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange AtomicCompareExchangeWeak
            AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax
            AtomicUMax AtomicAnd AtomicOr AtomicXor AtomicFlagTestAndSet AtomicFlagClear
            AtomicFMinEXT AtomicFMaxEXT AtomicFAddEXT
        ],
        MemoryUse::Query => [
            ArrayLength UntypedArrayLengthKHR ImageQueryFormat ImageQueryOrder ImageQuerySizeLod
            ImageQuerySize ImageQueryLod ImageQueryLevels ImageQuerySamples ImageSampleFootprintNV
            TensorQuerySizeARM
        ],
        MemoryUse::Compare => [
            ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod ImageSampleProjDrefImplicitLod
            ImageSampleProjDrefExplicitLod ImageDrefGather ImageSparseSampleDrefImplicitLod
            ImageSparseSampleDrefExplicitLod ImageSparseSampleProjDrefImplicitLod
            ImageSparseSampleProjDrefExplicitLod ImageSparseDrefGather
        ],
    }
}
