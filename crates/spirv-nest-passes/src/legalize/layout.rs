//! The layouts of buffers that WGSL cannot describe.

use std::collections::HashMap;

use spirv_nest::{Decoration, Id, Module, StorageClass, Type, Variable};

use super::bindings::is_storage_buffer;
use crate::types::innermost;

/// In a uniform buffer, WGSL aligns each array and struct to this.
const UNIFORM_ALIGNMENT: u32 = 16;

pub(super) fn objection_to_matrices(module: &Module<'_>, block: Id) -> Option<String> {
    let Type::Struct { members } = module.ty(block)? else {
        return None;
    };
    members.iter().zip(0..).find_map(|(ty, member)| {
        let Type::Matrix { column, .. } = module.ty(innermost(module, ty))? else { return None };
        let stride = module.member_decoration(block, member, Decoration::MatrixStride)?.value()?;
        let wanted = vector_alignment(module, column)?;
        (stride != wanted).then(|| format!("a matrix with a stride of {stride}, where WGSL has {wanted}, as for a mat2 in std140"))
    })
}

/// That of a scalar too.
fn vector_alignment(module: &Module<'_>, ty: Id) -> Option<u32> {
    let (scalar, count) = match module.ty(ty)? {
        Type::Vector { element, count } => (module.ty(element)?, count.min(4).next_power_of_two()),
        scalar => (scalar, 1),
    };
    match scalar {
        Type::Int { width, .. } | Type::Float { width, .. } => {
            Some((width / 8).clamp(1, 8) * count)
        }
        _ => None,
    }
}

/// What WGSL makes of a type in memory.
#[derive(Clone, Copy)]
struct Fit {
    alignment: u32,
    /// Where it ends, without the padding of a struct.
    end: u32,
    in_storage: bool,
    in_uniform: bool,
}

/// The buffers in which something is not aligned as WGSL demands.
pub(super) fn misaligned(module: &Module<'_>) -> Vec<Variable> {
    let mut fits: HashMap<Id, Fit> = HashMap::new();
    for (id, ty) in module.types() {
        fits.extend(fit_of(module, id, ty, &fits).map(|it| (id, it)));
    }
    let is_misaligned = |&variable: &Variable| match (
        variable.pointee.and_then(|it| fits.get(&it)),
        variable.class,
    ) {
        (Some(fit), _) if is_storage_buffer(module, variable) => !fit.in_storage,
        (Some(fit), StorageClass::Uniform) => !fit.in_uniform,
        _ => false,
    };
    module.variables().filter(is_misaligned).collect()
}

fn fit_of(module: &Module<'_>, id: Id, ty: Type<'_>, fits: &HashMap<Id, Fit>) -> Option<Fit> {
    // A part at `offset`, or at each multiple of it.
    let placed = |part: Id, offset: u32, is_element: bool| {
        let (fit, part) = (*fits.get(&part)?, module.ty(part)?);
        let is_aggregate = is_element || matches!(part, Type::Struct { .. } | Type::Array { .. });
        let size = if matches!(part, Type::Struct { .. }) {
            fit.end.checked_next_multiple_of(fit.alignment)?
        } else {
            fit.end
        };
        let is_aligned = offset.is_multiple_of(fit.alignment);
        Some(Fit {
            alignment: fit.alignment,
            end: offset.saturating_add(size),
            in_storage: fit.in_storage && is_aligned,
            in_uniform: fit.in_uniform
                && is_aligned
                && (!is_aggregate || offset.is_multiple_of(UNIFORM_ALIGNMENT)),
        })
    };
    let plain = |alignment: u32, end: u32| Fit {
        alignment,
        end,
        in_storage: true,
        in_uniform: true,
    };
    match ty {
        Type::Vector { element, count } => Some(plain(
            vector_alignment(module, id)?,
            fits.get(&element)?.end.saturating_mul(count),
        )),
        Type::Matrix { column, count } => {
            vector_alignment(module, column).map(|it| plain(it, it.saturating_mul(count)))
        }
        Type::Array { element, .. } | Type::RuntimeArray { element } => {
            let stride = module.decoration(id, Decoration::ArrayStride)?.value()?;
            let length = module
                .definition(id)?
                .id(3)
                .and_then(|it| module.scalar(it))
                .map_or(1, |it| it.bits() as u32);
            Some(Fit {
                end: stride.saturating_mul(length),
                ..placed(element, stride, true)?
            })
        }
        Type::Struct { members } => {
            members
                .iter()
                .zip(0..)
                .try_fold(plain(1, 0), |all, (part, member)| {
                    let offset = module
                        .member_decoration(id, member, Decoration::Offset)?
                        .value()?;
                    let (fit, is_apart) = (placed(part, offset, false)?, offset >= all.end);
                    Some(Fit {
                        alignment: all.alignment.max(fit.alignment),
                        end: fit.end,
                        in_storage: all.in_storage && fit.in_storage && is_apart,
                        in_uniform: all.in_uniform && fit.in_uniform && is_apart,
                    })
                })
        }
        _ => vector_alignment(module, id).map(|it| plain(it, it)),
    }
}
