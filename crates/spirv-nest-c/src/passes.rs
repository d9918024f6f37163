//! The passes of `spirv-nest-passes`.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use spirv_nest_passes::Setting;

use crate::answers::Question;
use crate::module::{SpirvNestModule, answer};
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// Makes a copy with `NonUniform` on each operand that lacks it, and with the capabilities for that.
/// `spirv_nest_module_features` says what the copy needs of a device.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_mark_nonuniform(
    module: Option<&SpirvNestModule>,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let result = required(cleared(result), "result")?;
        let marked = spirv_nest_passes::mark_nonuniform(&required(module, "module")?.module)
            .map_err(|error| SpirvNestStatus::CannotRewrite.because(error))?;
        result
            .insert(Box::new(SpirvNestModule::new(marked.module)))
            .features = marked.features;
        Ok(())
    })
}

/// Makes a copy in which each loop ends after `limit` iterations, unless it is proved to by itself. The
/// copy has a warning for each loop that has changed.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_bound_loops(
    module: Option<&SpirvNestModule>,
    limit: u32,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let result = required(cleared(result), "result")?;
        let bounded = spirv_nest_passes::bound_loops(&required(module, "module")?.module, limit)
            .map_err(|error| SpirvNestStatus::CannotRewrite.because(error))?;
        let offset = |label| bounded.module.definition(label).map_or(0, |it| it.offset());
        let notes = bounded
            .headers
            .iter()
            .map(|&it| (offset(it), format!("the loop at {it} has been bounded")))
            .collect();
        result
            .insert(Box::new(SpirvNestModule::new(bounded.module)))
            .notes = notes;
        Ok(())
    })
}

/// The value of one specialization constant.
#[repr(C)]
pub struct SpirvNestSetting {
    /// Its `SpecId`.
    pub spec_id: u32,
    /// Those beyond the width of its type are ignored. A bool is true unless all are zero.
    pub bits: u64,
}

/// Makes a copy with these specialization constants fixed, and without the code that becomes dead. The
/// copy has a warning for each `SpecId` that the module lacks.
///
/// # Safety
///
/// `settings` must be null or point to `count` of them.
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

/// Gives the names of the Vulkan features that the pass which made `module` has made necessary. A null
/// pointer ends the array.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_features(
    module: Option<&SpirvNestModule>,
    names: Option<&mut MaybeUninit<*const *const c_char>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Features,
        names,
        "names",
        |arena, handle| {
            let names = handle
                .features
                .iter()
                .map(|it| arena.text(it))
                .chain([ptr::null()])
                .collect();
            Ok(arena.array(names).0)
        },
    )
}
