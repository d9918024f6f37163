//! One view of the instructions that sample, gather, fetch, read or write texels.

use super::codec::{Reader, Writer};
use super::{Build, Builder, Decode, ImageOperands, Sink};
use crate::binary::{Id, Instruction, Opcode};

/// Any sample, gather, fetch, read or write of an image, sparse or not.
///
/// To turn one kind of access into another, change `opcode` together with the fields that it needs.
/// At most one of `dref`, `component` and `texel` is present.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImageAccess {
    /// The kind of access.
    pub opcode: Opcode,
    /// The result type. A write has none.
    pub ty: Option<Id>,
    /// The result id. A write has none.
    pub id: Option<Id>,
    /// The image, or the sampled image of a sample or a gather.
    pub image: Id,
    /// The coordinate, including any array layer and projective divisor.
    pub coordinate: Id,
    /// The reference value of a depth comparison.
    pub dref: Option<Id>,
    /// The component that a gather without a comparison collects.
    pub component: Option<Id>,
    /// The value that a write stores.
    pub texel: Option<Id>,
    /// The level of detail, offset, sample and other image operands.
    pub image_operands: ImageOperands,
}

/// The operand between the coordinate and the image operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Third {
    Absent,
    Dref,
    Component,
    Texel,
}

macro_rules! accesses {
    ($($third:ident => [$($name:ident)+],)+) => {
        impl ImageAccess {
            /// The opcodes of the instructions that decode as this struct.
            pub const OPCODES: &[Opcode] = &[$($(Opcode::$name,)+)+];
        }

        #[inline]
        fn third_operand(opcode: Opcode) -> Option<Third> {
            match opcode {
                $($(Opcode::$name)|+ => Some(Third::$third),)+
                _ => None,
            }
        }
    };
}

accesses! {
    Absent => [
        ImageSampleImplicitLod ImageSampleExplicitLod ImageSampleProjImplicitLod
        ImageSampleProjExplicitLod ImageFetch ImageRead ImageSparseSampleImplicitLod
        ImageSparseSampleExplicitLod ImageSparseSampleProjImplicitLod
        ImageSparseSampleProjExplicitLod ImageSparseFetch ImageSparseRead
    ],
    Dref => [
        ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod ImageSampleProjDrefImplicitLod
        ImageSampleProjDrefExplicitLod ImageDrefGather ImageSparseSampleDrefImplicitLod
        ImageSparseSampleDrefExplicitLod ImageSparseSampleProjDrefImplicitLod
        ImageSparseSampleProjDrefExplicitLod ImageSparseDrefGather
    ],
    Component => [ImageGather ImageSparseGather],
    Texel => [ImageWrite],
}

impl Decode for ImageAccess {
    #[inline]
    fn decode(instruction: Instruction<'_>) -> Option<Self> {
        let opcode = instruction.opcode();
        let (third, mut reader) = (third_operand(opcode)?, Reader::new(instruction));
        let access = Self {
            opcode,
            ty: reader.one_if(third != Third::Texel)?,
            id: reader.one_if(third != Third::Texel)?,
            image: reader.one()?,
            coordinate: reader.one()?,
            dref: reader.one_if(third == Third::Dref)?,
            component: reader.one_if(third == Third::Component)?,
            texel: reader.one_if(third == Third::Texel)?,
            image_operands: reader.optional_mask()?,
        };
        reader.finish(access)
    }
}

impl<S: Sink> Build<S> for ImageAccess {
    /// The id of the new result. A write has none.
    type Output = Option<Id>;

    fn build(&self, builder: Builder<S>) -> Result<Option<Id>, S::Error> {
        let mut writer = Writer::default();
        writer.many(&[self.image, self.coordinate]);
        for third in [self.dref, self.component, self.texel] {
            writer.many(third.as_slice());
        }
        writer.optional_mask(&self.image_operands);
        builder.raw(self.opcode, self.ty, writer.words())
    }
}
