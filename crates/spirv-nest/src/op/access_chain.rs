//! One view of the eight access chain opcodes.

use super::codec::{Reader, Writer};
use super::{Build, Builder, Decode, List, Sink};
use crate::binary::{Id, Instruction, Opcode};

/// Any access chain: in bounds or not, typed or untyped, with an element index or without.
///
/// When it is written, the fields `in_bounds`, `base_type` and `element` choose its opcode.
/// `OpRawAccessChainNV` has a byte offset and no indexes, so it is not one of these.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AnyAccessChain {
    /// The type of the resulting pointer.
    pub ty: Id,
    /// The result id.
    pub id: Id,
    /// Whether the result is promised to stay within the base object.
    pub in_bounds: bool,
    /// The type that an untyped chain indexes. A typed chain takes it from the type of `base`.
    pub base_type: Option<Id>,
    /// The pointer that it starts from.
    pub base: Id,
    /// The index with which an `OpPtrAccessChain` first steps `base` through an array.
    pub element: Option<Id>,
    /// The index of a member, an element or a component at each level.
    pub indexes: List<Id>,
}

const IN_BOUNDS: usize = 1;
const HAS_ELEMENT: usize = 2;
const UNTYPED: usize = 4;

/// Indexed by the sum of the three flags above.
const OPCODES: [Opcode; 8] = [
    Opcode::AccessChain,
    Opcode::InBoundsAccessChain,
    Opcode::PtrAccessChain,
    Opcode::InBoundsPtrAccessChain,
    Opcode::UntypedAccessChainKHR,
    Opcode::UntypedInBoundsAccessChainKHR,
    Opcode::UntypedPtrAccessChainKHR,
    Opcode::UntypedInBoundsPtrAccessChainKHR,
];

impl AnyAccessChain {
    /// The opcodes of the instructions that decode as this struct.
    pub const OPCODES: &[Opcode] = &OPCODES;

    /// The opcode with which the chain is written, which depends on `in_bounds`, `base_type` and `element`.
    pub fn opcode(&self) -> Opcode {
        OPCODES[IN_BOUNDS * usize::from(self.in_bounds)
            + HAS_ELEMENT * usize::from(self.element.is_some())
            + UNTYPED * usize::from(self.base_type.is_some())]
    }
}

impl Decode for AnyAccessChain {
    #[inline]
    fn decode(instruction: Instruction<'_>) -> Option<Self> {
        let flags = OPCODES.iter().position(|&it| it == instruction.opcode())?;
        let mut reader = Reader::new(instruction);
        Some(Self {
            ty: reader.one()?,
            id: reader.one()?,
            in_bounds: flags & IN_BOUNDS != 0,
            base_type: reader.one_if(flags & UNTYPED != 0)?,
            base: reader.one()?,
            element: reader.one_if(flags & HAS_ELEMENT != 0)?,
            indexes: reader.many()?,
        })
    }
}

impl<S: Sink> Build<S> for AnyAccessChain {
    type Output = Id;

    fn build(&self, builder: Builder<S>) -> Result<Id, S::Error> {
        let mut writer = Writer::default();
        writer.many(self.base_type.as_slice());
        writer.one(&self.base);
        writer.many(self.element.as_slice());
        writer.many(&self.indexes);
        builder.0.value(self.opcode(), self.ty, writer.words())
    }
}
