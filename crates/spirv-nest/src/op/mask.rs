//! Masks whose bits take parameters.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use smallvec::SmallVec;

use super::codec::{Field, Reader, Writer};
use crate::binary::{
    Id, ImageOperand, MemoryAccess, TensorAddressingOperand, TensorOperand, Word, bits,
};

/// The image operands of an instruction, such as a level of detail or an offset.
pub type ImageOperands = Mask<ImageOperand>;
/// The memory operands of a load, a store or a copy.
pub type MemoryOperands = Mask<MemoryAccess>;
/// The operands of a tensor read or write.
pub type TensorOperands = Mask<TensorOperand>;
/// The addressing operands of a cooperative matrix's tensor load or store.
pub type TensorAddressingOperands = Mask<TensorAddressingOperand>;

/// A mask of the bits `B` together with their parameters. It keeps the parameters in the order that
/// SPIR-V requires, whatever the order in which the bits were set.
///
/// ```
/// use spirv_nest::{Id, ImageOperand, op::ImageOperands};
///
/// let operands = ImageOperands::NONE
///     .with(ImageOperand::ConstOffset, &[Id(8)])
///     .with(ImageOperand::Lod, &[Id(7)]);
/// assert_eq!(operands.get(ImageOperand::Lod), Some(&[Id(7)][..]));
/// assert!(!operands.without(ImageOperand::Lod).contains(ImageOperand::Lod));
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Mask<B> {
    bits: u32,
    /// The parameters of all bits, those of the lowest bit first. The only literal among them is the
    /// alignment of a memory access.
    parameters: SmallVec<[Id; 4]>,
    /// For each parameter, the position of the bit that it belongs to.
    owners: SmallVec<[u8; 8]>,
    kind: PhantomData<B>,
}

impl<B: Word> Mask<B> {
    /// The empty mask.
    pub const NONE: Self = Self {
        bits: 0,
        parameters: SmallVec::new_const(),
        owners: SmallVec::new_const(),
        kind: PhantomData,
    };

    /// All bits that are set.
    pub fn bits(&self) -> B {
        B::from_word(self.bits)
    }

    /// Whether no bit is set.
    pub fn is_empty(&self) -> bool {
        self.bits == 0
    }

    /// Whether all of `bits` are set.
    pub fn contains(&self, bits: B) -> bool {
        self.bits & bits.to_word() == bits.to_word()
    }

    /// The parameters of one bit, or `None` if it is not set. For the literal of `Aligned`, use
    /// [`MemoryOperands::alignment`].
    pub fn get(&self, bit: B) -> Option<&[Id]> {
        (self.contains(bit)).then(|| &self.parameters[self.range(bit.to_word())])
    }

    /// Sets one bit with its parameters, which replace any that it had. For the literal of `Aligned`,
    /// use [`MemoryOperands::aligned`].
    #[must_use]
    pub fn with(self, bit: B, parameters: &[Id]) -> Self {
        let (mut mask, bit) = (self.without(bit), bit.to_word());
        let start = mask.range(bit).start;
        let owners = parameters.iter().map(|_| bit.trailing_zeros() as u8);
        mask.bits |= bit;
        mask.parameters.insert_from_slice(start, parameters);
        mask.owners.insert_many(start, owners);
        mask
    }

    /// Clears one or more bits, and drops their parameters.
    #[must_use]
    pub fn without(mut self, cleared: B) -> Self {
        for bit in bits(self.bits & cleared.to_word()) {
            let range = self.range(bit);
            self.bits ^= bit;
            self.parameters.drain(range.clone());
            self.owners.drain(range);
        }
        self
    }

    /// Each bit that is set with its parameters, the lowest bit first.
    pub fn iter(&self) -> impl Iterator<Item = (B, &[Id])> {
        bits(self.bits).map(|bit| (B::from_word(bit), &self.parameters[self.range(bit)]))
    }

    /// Where the parameters of `bit` are, or would be inserted.
    fn range(&self, bit: u32) -> Range<usize> {
        let position = bit.trailing_zeros() as u8;
        let start = self.owners.partition_point(|&it| it < position);
        start..self.owners.partition_point(|&it| it <= position)
    }
}

impl MemoryOperands {
    /// Sets `Aligned` with an alignment in bytes.
    #[must_use]
    pub fn aligned(self, bytes: u32) -> Self {
        self.with(MemoryAccess::Aligned, &[Id(bytes)])
    }

    /// The alignment in bytes, if `Aligned` is set.
    pub fn alignment(&self) -> Option<u32> {
        Some(self.get(MemoryAccess::Aligned)?.first()?.0)
    }
}

impl<B: Word> Default for Mask<B> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<B: Word + fmt::Debug> fmt::Debug for Mask<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<B: Word> Field for Mask<B> {
    fn read(reader: &mut Reader<'_>) -> Option<Self> {
        let mut mask = Self::NONE;
        mask.bits = reader.one()?;
        for bit in bits(mask.bits) {
            let count = match B::KIND.enumerant(bit) {
                Some(enumerant) => enumerant.parameters.len(),
                // An unknown bit cannot have parameters if no words are left.
                None if reader.is_empty() => 0,
                None => return None,
            };
            for _ in 0..count {
                mask.parameters.push(reader.one()?);
                mask.owners.push(bit.trailing_zeros() as u8);
            }
        }
        Some(mask)
    }

    fn write(&self, writer: &mut Writer) {
        writer.one(&self.bits);
        writer.many(&self.parameters);
    }
}
