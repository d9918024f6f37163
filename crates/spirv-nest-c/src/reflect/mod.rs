//! Reflection, and the layout of a pipeline.

mod convert;
mod layout;
mod records;

use std::ffi::c_char;
use std::mem::MaybeUninit;

use spirv_nest::reflect::{ConstantKey, ReflectError, Reflection};

pub use layout::*;
pub use records::*;

use crate::arena::Arena;
use crate::arguments::{optional_str, slice};
use crate::module::SpirvNestModule;
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// Everything that a host needs to build a pipeline from a module.
pub struct SpirvNestReflection {
    reflection: Reflection,
    stages: *const SpirvNestStage,
    constants: *const SpirvNestSpecConstant,
    _records: Arena,
}

/// The value of a specialization constant that is chosen by its name or by its `SpecId`.
#[repr(C)]
pub struct SpirvNestNamedSetting {
    /// The constant's debug name in UTF-8, or null to choose it by `spec_id`.
    pub name: *const c_char,
    /// The constant's `SpecId`. One that the module lacks is ignored, as in Vulkan.
    pub spec_id: u32,
    /// The bits of the value, as in a `SpirvNestSetting`.
    pub bits: u64,
}

/// Reflects a module, with `count` of its specialization constants set and the others at their defaults.
///
/// # Safety
///
/// `settings` must point to `count` settings, unless `count` is 0. Each name must be null or a
/// string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_nest_reflect(
    module: Option<&SpirvNestModule>,
    settings: *const SpirvNestNamedSetting,
    count: usize,
    reflection: Option<&mut MaybeUninit<Option<Box<SpirvNestReflection>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let output = required(cleared(reflection), "reflection")?;
        let module = &required(module, "module")?.module;
        let mut keyed = Vec::new();
        // SAFETY: the caller promises these records.
        for setting in unsafe { slice(settings, count, "settings") }? {
            // SAFETY: the caller promises the name.
            let name = unsafe { optional_str(setting.name) }?;
            keyed.push((
                name.map_or(setting.spec_id.into(), ConstantKey::Name),
                setting.bits,
            ));
        }
        let reflection = Reflection::specialized(module, &keyed).map_err(|error| match error {
            ReflectError::UnknownConstant { .. }
            | ReflectError::AmbiguousConstant { .. }
            | ReflectError::SetTwice { .. } => SpirvNestStatus::InvalidArgument.because(error),
            _ => SpirvNestStatus::CannotReflect.because(error),
        })?;
        let mut records = Arena::default();
        let (stages, constants) = convert::all(&mut records, &reflection);
        *output = Some(Box::new(SpirvNestReflection {
            reflection,
            stages,
            constants,
            _records: records,
        }));
        Ok(())
    })
}

/// Gives the first entry point, or null.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_reflection_stages(
    reflection: Option<&SpirvNestReflection>,
    first: Option<&mut MaybeUninit<*const SpirvNestStage>>,
) -> SpirvNestStatus {
    guard(|| {
        let first = required(cleared(first), "first")?;
        *first = required(reflection, "reflection")?.stages;
        Ok(())
    })
}

/// Gives the specialization constant with the lowest `SpecId`, or null.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_reflection_constants(
    reflection: Option<&SpirvNestReflection>,
    first: Option<&mut MaybeUninit<*const SpirvNestSpecConstant>>,
) -> SpirvNestStatus {
    guard(|| {
        let first = required(cleared(first), "first")?;
        *first = required(reflection, "reflection")?.constants;
        Ok(())
    })
}

/// Frees a reflection.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_reflection_free(reflection: Option<Box<SpirvNestReflection>>) {
    drop(reflection);
}
