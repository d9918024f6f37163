//! Fixing specialization constants.

use std::mem::MaybeUninit;

use spirv_nest_passes::Setting;

use crate::module::SpirvNestModule;
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// The value of one specialization constant.
#[repr(C)]
pub struct SpirvNestSetting {
    /// The constant's `SpecId`.
    pub spec_id: u32,
    /// The bits of the value. Bits beyond the width of the constant's type are ignored. A bool is
    /// true unless all bits are zero.
    pub bits: u64,
}

/// Makes a copy with these specialization constants fixed, and without the code that becomes dead. The
/// copy has a warning for each `SpecId` that the module lacks.
///
/// # Safety
///
/// `settings` must be null or point to `count` settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_nest_specialize(
    module: Option<&SpirvNestModule>,
    settings: *const SpirvNestSetting,
    count: usize,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let result = required(cleared(result), "result")?;
        let first = required(
            Some(settings).filter(|it| !it.is_null() || count == 0),
            "settings",
        )?;
        // SAFETY: the caller promises these records.
        let settings = (0..count).map(|index| unsafe { first.add(index).read() });
        let settings: Vec<(u32, Setting)> = settings
            .map(|it| (it.spec_id, Setting::Bits(it.bits)))
            .collect();
        let specialized =
            spirv_nest_passes::specialize(&required(module, "module")?.module, &settings)
                .map_err(|error| SpirvNestStatus::CannotRewrite.because(error))?;
        let notes = specialized
            .unknown
            .iter()
            .map(|it| (0, format!("the module has no specialization constant {it}")));
        result
            .insert(Box::new(SpirvNestModule::new(specialized.module)))
            .notes = notes.collect();
        Ok(())
    })
}
