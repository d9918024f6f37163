//! The values of constants.

use std::collections::HashMap;
use std::mem::MaybeUninit;

use spirv_nest::analysis::Folding;
use spirv_nest::{Constant, Id, Module, Scalar};

use crate::answers::Question;
use crate::module::{SpirvNestModule, answer, invalid_id};
use crate::status::SpirvNestStatus;

/// A bool, or a number of at most 64 bits.
#[repr(C)]
pub struct SpirvNestScalar {
    /// The scalar's bits, with zeroes above its width. That is the value of a bool or an unsigned
    /// integer.
    pub bits: u64,
    /// The value of a signed integer.
    pub as_signed: i64,
    /// The value of one of IEEE 754's floats, and otherwise 0.
    pub as_float: f64,
}

impl From<Scalar> for SpirvNestScalar {
    fn from(value: Scalar) -> Self {
        Self {
            bits: value.bits(),
            as_signed: value.signed(),
            as_float: value.float().unwrap_or(0.0),
        }
    }
}

/// A constant, or the default of a specialization constant.
#[repr(C)]
pub struct SpirvNestConstant {
    /// The constant's type.
    pub ty: u32,
    /// Whether the constant's value can change when a pipeline is made.
    pub is_specializable: bool,
    /// The value of a scalar constant, even one that is computed from other constants. Otherwise
    /// null.
    pub scalar: *const SpirvNestScalar,
    /// Whether the constant is a composite of zeroes or a null pointer.
    pub is_null: bool,
    /// Whether the constant is a composite whose parts are all the one constant in `parts`.
    pub is_replicated: bool,
    /// The id of each part of a composite, or null.
    pub parts: *const u32,
    /// How many ids `parts` holds.
    pub part_count: usize,
}

/// Gives the value of the constant or specialization constant `id`.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_constant(
    module: Option<&SpirvNestModule>,
    id: u32,
    constant: Option<&mut MaybeUninit<*const SpirvNestConstant>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Constant(id),
        constant,
        "constant",
        |arena, handle| {
            let (module, id) = (&handle.module, Id(id));
            let specializable = module.spec_constant(id).map(|it| it.default);
            let (value, ty) = (module
                .constant(id)
                .or(specializable)
                .zip(module.type_of(id)))
            .ok_or_else(|| invalid_id(id.0, "constant"))?;
            let scalar = match value {
                Constant::Scalar(scalar) => Some(scalar),
                Constant::Other(_) => handle
                    .defaults
                    .get_or_init(|| defaults(module))
                    .get(&id)
                    .copied(),
                _ => None,
            };
            let (parts, part_count) = match value {
                Constant::Composite(parts) => arena.ids(parts),
                Constant::Replicated(part) => arena.ids([part]),
                _ => arena.ids([]),
            };
            let record = SpirvNestConstant {
                ty: ty.0,
                is_specializable: specializable.is_some(),
                scalar: arena.optional(scalar.map(SpirvNestScalar::from)),
                is_null: value == Constant::Null,
                is_replicated: matches!(value, Constant::Replicated(_)),
                parts,
                part_count,
            };
            Ok(arena.one(record))
        },
    )
}

/// The value of each scalar specialization constant when the host sets none.
fn defaults(module: &Module<'_>) -> HashMap<Id, Scalar> {
    let folding = Folding::specialized(module, |_| None);
    let values = module
        .spec_constants()
        .map(|it| Some((it.id, folding.value(it.id)?)));
    values.flatten().collect()
}
