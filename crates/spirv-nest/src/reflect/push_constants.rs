//! Push constants, and which of their bytes the code uses.

use std::ops::Range;

use smallvec::SmallVec;

use super::bindings::variable_name;
use super::budget::{Budget, record_cost};
use super::types::Types;
use super::usage::Used;
use super::{ReflectError, Result, Survey, TypeIndex, TypeKind};
use crate::binary::{Id, PointerStep, StorageClass};
use crate::module::{self, Module};

/// The block of push constants of an entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PushConstants {
    /// The block's variable.
    pub variable: Id,
    /// The debug name of its variable, or else of its block.
    pub name: Option<String>,
    /// The block's struct.
    pub ty: TypeIndex,
    /// The lowest offset of a member.
    pub offset: u32,
    /// The bytes from offset 0 to the end of the last member. `None` if that overflows or cannot be evaluated.
    pub size: Option<u64>,
    /// Whether the block is statically used.
    pub is_used: bool,
    /// The bytes from the first to the last that the code can read. An index that is not constant counts
    /// as its whole array, and a part of a matrix as the whole matrix. `None` if the code reads nothing, or
    /// if the end is unknown.
    pub used_range: Option<Range<u64>>,
}

/// A range of bytes. It ends at `u64::MAX` if its end is unknown.
pub(super) type Bytes = Range<u64>;

pub(super) fn hull(one: Bytes, other: &Bytes) -> Bytes {
    one.start.min(other.start)..one.end.max(other.end)
}

/// The bytes that `pointer` can reach in the block of push constants that has the type `block`.
pub(super) fn bytes_behind(
    module: &Module<'_>,
    types: &Types,
    block: TypeIndex,
    mut pointer: Id,
    budget: &Budget,
) -> Result<Bytes> {
    // The indexes from the block to the pointee, the last one first.
    let mut indexes = SmallVec::<[u32; 8]>::new();
    while let Some(link) = module.definition(pointer)
        && let Some((forwarding, base)) = link.opcode().forwarding().zip(link.forwarded_pointer())
    {
        budget.spend(link.words().len())?;
        match forwarding.step {
            PointerStep::Copy => {}
            PointerStep::Index => indexes.extend(link.words_from(4).iter().rev().copied()),
            _ => return Ok(0..types[block].size.unwrap_or(u64::MAX)),
        }
        pointer = base;
    }
    let (mut ty, mut start, mut size) = (block, 0_u64, types[block].size);
    for &index in indexes.iter().rev() {
        let index = module.scalar(Id(index)).map(|it| it.bits());
        let part = index.and_then(|index| part_at(types, ty, index));
        let Some((part, offset, part_size)) = part else {
            break;
        };
        (ty, start, size) = (part, start.saturating_add(offset), part_size);
    }
    Ok(start..size.map_or(u64::MAX, |size| start.saturating_add(size)))
}

/// The type, the offset and the size of one part of an aggregate, if it has that part as a run of bytes.
fn part_at(types: &Types, ty: TypeIndex, index: u64) -> Option<(TypeIndex, u64, Option<u64>)> {
    let (element, length, stride) = match types[ty].kind {
        TypeKind::Struct { ref members } => {
            let member = members.get(usize::try_from(index).ok()?)?;
            return Some((member.ty, member.offset?.into(), member.size));
        }
        TypeKind::Array {
            element,
            length,
            stride,
        } => (element, length.fixed()?, stride?.into()),
        TypeKind::Vector { element, count } => (element, count.into(), types[element].size?),
        _ => return None,
    };
    let offset = index.checked_mul(stride).filter(|_| index < length)?;
    // A matrix has no size of its own, but it fits into the stride of its array.
    Some((element, offset, types[element].size.or(Some(stride))))
}

impl Survey<'_> {
    /// The block that an entry point uses. If it uses none, the block that it lists, or else the module's
    /// only block.
    pub(super) fn push_constants(
        &self,
        entry_point: module::EntryPoint<'_>,
        used: &Used<'_>,
    ) -> Result<Option<PushConstants>> {
        let (module, types) = (self.module, self.types);
        let is_block = |it: &module::Variable| it.class == StorageClass::PushConstant;
        let mut declared = module.variables().filter(is_block);
        let mut in_use = declared.clone().filter(|it| used.contains(it.id));
        let variable = match (in_use.next(), in_use.next()) {
            (Some(first), Some(second)) => {
                let (first, second) = (first.id, second.id);
                return Err(ReflectError::TwoPushConstantBlocks { first, second });
            }
            (Some(only), None) => Some(only),
            (None, _) => match (declared.next(), declared.next()) {
                (only, None) => only,
                _ => (entry_point.interface().iter())
                    .find_map(|id| module.variable(id).filter(is_block)),
            },
        };
        let Some(variable) = variable else {
            return Ok(None);
        };
        let ty = self.type_in(variable)?;
        let name = variable_name(module, types, variable);
        self.budget.spend(record_cost(&name) + types.cost(ty))?;
        let offsets = types[ty].members().iter().map(|it| it.offset.unwrap_or(0));
        let offset = offsets.min().unwrap_or(0);
        let known = used.push_constants.clone().filter(|it| it.end != u64::MAX);
        Ok(Some(PushConstants {
            variable: variable.id,
            name,
            ty,
            offset,
            size: types[ty].size,
            is_used: used.contains(variable.id),
            used_range: known.map(|it| it.start.max(offset.into())..it.end),
        }))
    }
}
