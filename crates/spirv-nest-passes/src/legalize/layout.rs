//! Finds the layouts of buffers that WGSL cannot describe.

use std::collections::BTreeMap;

use spirv_nest::{Id, LiveModule, Opcode, StorageClass, Type, Variable};

use super::bindings::is_storage_buffer;

/// In a uniform buffer, WGSL aligns each array and struct to this many bytes.
const UNIFORM_ALIGNMENT: u64 = 16;

/// Why naga refuses a matrix among the members of `block`, if it does.
pub(super) fn objection_to_matrices(module: &LiveModule, block: Id) -> Option<String> {
    let (types, Type::Struct { members }) = (module.type_table(), module.ty(block)?) else {
        return None;
    };
    members.iter().zip(0..).find_map(|(ty, index)| {
        let Type::Matrix { column, .. } = module.ty(types.innermost_element(ty))? else {
            return None;
        };
        let (stride, wanted) = (types.member(block, index)?.matrix_stride?, Fit::of_vector(module, column)?.alignment);
        (u64::from(stride) != wanted).then(|| format!("a matrix with a stride of {stride}, where WGSL has {wanted}, as for a mat2 in std140"))
    })
}

/// The buffers in which something is not aligned as WGSL demands.
pub(super) fn misaligned(module: &LiveModule) -> Vec<Variable> {
    let mut buffers = module.variables();
    buffers.retain(|it| any_of!(it.class, StorageClass: Uniform StorageBuffer));
    if buffers.is_empty() {
        return buffers;
    }
    let mut fits = Fits {
        module,
        aggregates: BTreeMap::new(),
    };
    for inst in module.find(&[
        Opcode::TypeArray,
        Opcode::TypeRuntimeArray,
        Opcode::TypeStruct,
    ]) {
        let fit = module
            .get(inst)
            .result_id()
            .and_then(|id| Some((id, fits.of_aggregate(id)?)));
        fits.aggregates.extend(fit);
    }
    buffers.retain(|&buffer| match buffer.pointee.and_then(|it| fits.of(it)) {
        Some(fit) if is_storage_buffer(module, buffer) => !fit.suits_storage,
        Some(fit) => !fit.suits_uniform,
        None => false,
    });
    buffers
}

/// How WGSL lays out a type, and in which kinds of buffer the explicit layout obeys its rules.
#[derive(Clone, Copy)]
struct Fit {
    alignment: u64,
    /// Where its last byte ends, without the padding at the end of a struct.
    end: u64,
    suits_storage: bool,
    suits_uniform: bool,
}

impl Fit {
    fn new(alignment: u64, end: u64) -> Self {
        Self {
            alignment,
            end,
            suits_storage: true,
            suits_uniform: true,
        }
    }

    /// WGSL aligns a scalar or a vector to its size, rounded up to a power of two.
    fn of_vector(module: &LiveModule, ty: Id) -> Option<Self> {
        let size = module.type_table().size_of(ty)?;
        Some(Self::new(size.checked_next_power_of_two()?, size))
    }
}

struct Fits<'m> {
    module: &'m LiveModule,
    /// The [`Fit`] of each array and struct seen so far that has an explicit layout.
    aggregates: BTreeMap<Id, Fit>,
}

impl Fits<'_> {
    fn of(&self, ty: Id) -> Option<Fit> {
        match self.module.ty(ty)? {
            Type::Int { .. } | Type::Float { .. } | Type::Vector { .. } => {
                Fit::of_vector(self.module, ty)
            }
            Type::Matrix { column, count } => {
                let alignment = Fit::of_vector(self.module, column)?.alignment;
                Some(Fit::new(alignment, alignment.saturating_mul(count.into())))
            }
            _ => self.aggregates.get(&ty).copied(),
        }
    }

    fn of_aggregate(&self, ty: Id) -> Option<Fit> {
        let types = self.module.type_table();
        if let Type::Array { element, .. } | Type::RuntimeArray { element } = self.module.ty(ty)? {
            let stride = u64::from(types.array_stride(ty)?);
            let end = stride.saturating_mul(types.array_length(ty).unwrap_or(1));
            return Some(Fit {
                end,
                ..self.placed(element, stride, true)?
            });
        }
        types.members(ty).try_fold(Fit::new(1, 0), |all, member| {
            let offset = member.offset?.into();
            let (fit, is_apart) = (self.placed(member.ty, offset, false)?, offset >= all.end);
            Some(Fit {
                alignment: all.alignment.max(fit.alignment),
                end: fit.end,
                suits_storage: all.suits_storage && fit.suits_storage && is_apart,
                suits_uniform: all.suits_uniform && fit.suits_uniform && is_apart,
            })
        })
    }

    /// The fit of a member at `offset`, or of an element at each multiple of `offset`.
    fn placed(&self, ty: Id, offset: u64, is_element: bool) -> Option<Fit> {
        let (fit, ty) = (self.of(ty)?, self.module.ty(ty)?);
        let is_aggregate = is_element || matches!(ty, Type::Struct { .. } | Type::Array { .. });
        let size = match ty {
            Type::Struct { .. } => fit.end.checked_next_multiple_of(fit.alignment)?,
            _ => fit.end,
        };
        let is_aligned = offset.is_multiple_of(fit.alignment);
        Some(Fit {
            alignment: fit.alignment,
            end: offset.saturating_add(size),
            suits_storage: fit.suits_storage && is_aligned,
            suits_uniform: fit.suits_uniform
                && is_aligned
                && (!is_aggregate || offset.is_multiple_of(UNIFORM_ALIGNMENT)),
        })
    }
}
