//! Computes where the bytes of an access lie in a block, from the block's offsets and strides.

use spirv_nest::{Id, LiveModule, Member, Opcode, Type};

use super::is_small;
use crate::PassError;
use crate::lower::code::{Numbers, Result, ill_typed};
use crate::lower::pointers::Access;

pub(super) fn lacks_layout(ty: Id) -> PassError {
    PassError::Unfit(format!(
        "the type {ty} of a buffer lacks an offset or a stride, or exceeds 4 GiB"
    ))
}

/// A part of a block, at a number of bytes from its start.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) ty: Id,
    pub(super) offset: u32,
    /// The member that it is in, which says how matrices are laid out.
    member: Option<Member>,
    /// Whether it is a column of a matrix.
    is_column: bool,
}

impl Place {
    /// The part at `number`, and the bytes from each part to the next, unless this is a struct.
    fn enter(self, module: &LiveModule, number: u32) -> Result<(Self, u32)> {
        let (types, lacks) = (module.type_table(), || lacks_layout(self.ty));
        if let Some(member) = types.member(self.ty, number) {
            let offset = member
                .offset
                .and_then(|it| it.checked_add(self.offset))
                .ok_or_else(lacks)?;
            return Ok((
                Self {
                    ty: member.ty,
                    offset,
                    member: Some(member),
                    is_column: false,
                },
                0,
            ));
        }
        let outer = module.ty(self.ty).ok_or_else(lacks)?;
        let is_row_major = self.member.is_some_and(|it| it.is_row_major);
        let matrix_stride = || {
            self.member
                .and_then(|it| it.matrix_stride)
                .ok_or_else(lacks)
        };
        let stride = match outer {
            Type::Matrix { .. } if !is_row_major => matrix_stride()?,
            Type::Vector { .. } if is_row_major && self.is_column => matrix_stride()?,
            Type::Matrix { .. } | Type::Vector { .. } => module.width(self.ty)? / 8,
            _ => types.array_stride(self.ty).ok_or_else(lacks)?,
        };
        let part = Self {
            ty: outer.part(0).ok_or_else(|| ill_typed(self.ty))?,
            offset: self.offset.wrapping_add(stride.wrapping_mul(number)),
            is_column: matches!(outer, Type::Matrix { .. }),
            ..self
        };
        Ok((part, stride))
    }

    /// Adds the place of each scalar in it, in the order of the parts. It recurses on the depth of the type, which is limited.
    fn add_scalars(self, module: &LiveModule, scalars: &mut Vec<Self>) -> Result<()> {
        let Some(parts) = module.parts_of(self.ty) else {
            scalars.push(self);
            return Ok(());
        };
        (0..parts.len() as u32)
            .try_for_each(|number| self.enter(module, number)?.0.add_scalars(module, scalars))
    }
}

/// The address of an access: the offset of `place`, plus each index in `terms` times its stride.
pub(super) struct Address {
    pub(super) place: Place,
    /// The indexes that are only known at run time, each with its stride in bytes.
    pub(super) terms: Vec<(Id, u32)>,
}

impl Address {
    pub(super) fn of(module: &LiveModule, block: Id, indexes: &[Id]) -> Result<Self> {
        let mut place = Place {
            ty: block,
            offset: 0,
            member: None,
            is_column: false,
        };
        let mut terms = Vec::new();
        for &index in indexes {
            let number = module.scalar(index).map(|it| it.bits() as u32);
            let (part, stride) = place.enter(module, number.unwrap_or(0))?;
            terms.extend(number.is_none().then_some((index, stride)));
            place = part;
        }
        Ok(Self { place, terms })
    }

    /// The largest power of two, up to `largest`, that divides all strides.
    pub(super) fn unit(&self, largest: u32) -> u32 {
        1 << self
            .terms
            .iter()
            .fold(largest, |all, it| all | it.1)
            .trailing_zeros()
    }

    /// Whether the offset of a scalar says where in its word it lies.
    pub(super) fn is_word_aligned(&self) -> bool {
        self.unit(4) == 4
    }

    pub(super) fn scalars(&self, module: &LiveModule) -> Result<Vec<Place>> {
        let mut scalars = Vec::new();
        self.place.add_scalars(module, &mut scalars)?;
        Ok(scalars)
    }

    /// Groups the 8- and 16-bit scalars that are known to lie in one word. Each comes with a value of the caller's.
    pub(super) fn by_word<'s, T>(
        &self,
        narrow: &'s mut [(Place, T)],
    ) -> impl Iterator<Item = &'s [(Place, T)]> + use<'s, T> {
        let is_aligned = self.is_word_aligned();
        narrow.sort_by_key(|it| it.0.offset);
        narrow.chunk_by(move |one, next| is_aligned && one.0.offset / 4 == next.0.offset / 4)
    }
}

/// Whether an access to `block` is a store that must leave some bytes of a word as they are.
pub(super) fn stores_part_of_a_word(
    module: &LiveModule,
    block: Id,
    access: &Access,
) -> Result<bool> {
    if module.opcode(access.user) != Opcode::Store {
        return Ok(false);
    }
    let address = Address::of(module, block, &access.indexes)?;
    let mut narrow: Vec<(Place, u32)> = Vec::new();
    if is_small(module, address.place.ty) {
        let widths = address
            .scalars(module)?
            .into_iter()
            .map(|it| (it, module.width(it.ty).unwrap_or(32)));
        narrow.extend(widths.filter(|it| it.1 < 32));
    }
    let mut words = address.by_word(&mut narrow);
    Ok(words.any(|word| word.iter().map(|it| it.1).sum::<u32>() != 32))
}
