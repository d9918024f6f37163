use std::fmt;

use super::Grammar;

/// An instruction's opcode. It holds any number, also one that this release does not know.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

macro_rules! opcodes {
    ($($name:ident)*) => {
        #[allow(non_upper_case_globals, reason = "spelled as in the specification")]
        impl Opcode {
            $(pub(crate) const $name: Self = Self(spirv::Op::$name as u16);)*

            /// Newer than the `spirv` crate.
            pub(crate) const AbortKHR: Self = Self(5121);
        }
    };
}

opcodes! {
    Name String Line NoLine Decorate EntryPoint
    Capability MemoryModel UntypedVariableKHR LoopControlINTEL
    Load Select SampledImage
    ExtInstImport ExtInst ExtInstWithForwardRefsKHR

    TypeVoid TypeBool TypeInt TypeFloat TypeVector TypeMatrix TypeImage TypeSampler TypeSampledImage
    TypeArray TypeRuntimeArray TypeStruct TypePointer TypeUntypedPointerKHR
    TypeAccelerationStructureKHR MemberDecorate

    Undef ConstantTrue ConstantFalse Constant ConstantComposite ConstantNull

    MemberName Source SourceContinued ExecutionMode ExecutionModeId SpecConstant SpecConstantOp
    AccessChain InBoundsAccessChain CompositeExtract CompositeInsert VectorShuffle FunctionCall

    DecorateId DecorateString GroupDecorate Store IEqual CopyObject Image ImageTexelPointer
    PtrAccessChain UntypedAccessChainKHR UntypedInBoundsAccessChainKHR RawAccessChainNV
    ConvertUToAccelerationStructureKHR ImageSampleImplicitLod ConvertFToU DPdx
    VectorExtractDynamic Transpose

    SpecConstantTrue

    Function FunctionParameter FunctionEnd Variable
    Phi LoopMerge SelectionMerge Label Branch BranchConditional Switch

    Kill Return ReturnValue Unreachable TerminateInvocation IgnoreIntersectionKHR TerminateRayKHR
    EmitMeshTasksEXT
}

impl Opcode {
    /// The name without its `Op`, such as `IAdd`, or `None` for an unknown opcode.
    pub fn name(self) -> Option<&'static str> {
        Grammar::get().layout(self).map(|layout| layout.name)
    }

    /// Whether this is one of the twelve opcodes that end a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        matches!(
            self,
            Self::Branch
                | Self::BranchConditional
                | Self::Switch
                | Self::Kill
                | Self::Return
                | Self::ReturnValue
                | Self::Unreachable
                | Self::TerminateInvocation
                | Self::IgnoreIntersectionKHR
                | Self::TerminateRayKHR
                | Self::AbortKHR
                | Self::EmitMeshTasksEXT
        )
    }

    /// By name, since the vendors' types are scattered over the numbers.
    pub(crate) fn declares_type(self) -> bool {
        self.name().is_some_and(|name| name.starts_with("Type"))
    }

    #[inline]
    pub(crate) fn is_merge(self) -> bool {
        matches!(self, Self::SelectionMerge | Self::LoopMerge)
    }

    #[inline]
    pub(crate) fn is_line_marker(self) -> bool {
        matches!(self, Self::Line | Self::NoLine)
    }

    #[inline]
    pub(crate) fn is_extended(self) -> bool {
        matches!(self, Self::ExtInst | Self::ExtInstWithForwardRefsKHR)
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "Op{name}"),
            None => write!(f, "unknown opcode {}", self.0),
        }
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
