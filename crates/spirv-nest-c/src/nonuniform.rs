//! Adding `NonUniform`, and the device features that it needs.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use crate::answers::Question;
use crate::module::{SpirvNestModule, answer};
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// Makes a copy with `NonUniform` on each operand that needs it, and with the capabilities for
/// that. `spirv_nest_module_features` gives the device features that the copy needs.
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

/// Gives the names of the Vulkan features that `module` needs because of the pass that made it. A
/// null pointer ends the array.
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
