//! Translation to WGSL.

mod records;

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use spirv_nest_passes::{Setting, Wgsl, WgslOptions, WgslTarget};

pub use records::*;

use crate::arena::Arena;
use crate::arguments::{optional_str, slice};
use crate::legalize::{SpirvNestAssumptions, known_assumptions};
use crate::module::SpirvNestModule;
use crate::specialize::SpirvNestSetting;
use crate::status::{Failure, SpirvNestStatus, cleared, guard, required};

/// The kind of WGSL to write: one of `SPIRV_NEST_WGSL_FOR_*`.
pub type SpirvNestWgslTarget = u32;
/// Standard WGSL, which every browser takes. So does wgpu, unless the shader uses subgroups.
pub const SPIRV_NEST_WGSL_FOR_WEBGPU: SpirvNestWgslTarget = 1;
/// WGSL with naga's extensions, for wgpu on a native device.
pub const SPIRV_NEST_WGSL_FOR_WGPU: SpirvNestWgslTarget = 2;

/// A group and a binding.
#[repr(C)]
pub struct SpirvNestSlot {
    /// The group, which Vulkan calls a descriptor set.
    pub set: u32,
    /// The binding in that group.
    pub binding: u32,
}

/// The format of a storage image that declares none.
#[repr(C)]
pub struct SpirvNestImageFormat {
    /// Where the image is bound.
    pub slot: SpirvNestSlot,
    /// WebGPU's name of the format, such as `rgba8unorm`.
    pub name: *const c_char,
}

/// What a host can ask of a translation. Start from `spirv_nest_wgsl_default_options`.
#[repr(C)]
pub struct SpirvNestWgslOptions {
    /// The default is standard WGSL.
    pub target: SpirvNestWgslTarget,
    /// A sampler that must move goes to its binding plus this. The default is 500.
    pub sampler_offset: u32,
    /// What the host promises. The default is nothing.
    pub assumptions: SpirvNestAssumptions,
    /// Where the uniform buffer goes that push constants become. If it is null, that is group 0, binding 999
    /// for WebGPU, and they stay immediates for wgpu.
    pub push_constants: *const SpirvNestSlot,
    /// The name of the one entry point to translate in UTF-8, or null for all of them.
    pub entry_point: *const c_char,
    /// The specialization constants to fix. One that a module lacks is ignored.
    pub settings: *const SpirvNestSetting,
    /// How many settings there are.
    pub setting_count: usize,
    /// Element `i` of an array of resources that is split goes to the array's binding plus `i` times this. The
    /// default is 20.
    pub array_stride: u32,
    /// The formats of the storage images that declare none.
    pub image_formats: *const SpirvNestImageFormat,
    /// How many formats there are.
    pub image_format_count: usize,
}

/// One translated shader, or the linked stages of a pipeline.
pub struct SpirvNestWgsl {
    first: *const SpirvNestWgslShader,
    _records: Arena,
}

/// The options of the `wgsl` command without any flag.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_wgsl_default_options() -> SpirvNestWgslOptions {
    SpirvNestWgslOptions {
        target: SPIRV_NEST_WGSL_FOR_WEBGPU,
        sampler_offset: WgslOptions::default().sampler_offset,
        assumptions: 0,
        push_constants: ptr::null(),
        entry_point: ptr::null(),
        settings: ptr::null(),
        setting_count: 0,
        array_stride: WgslOptions::default().array_stride,
        image_formats: ptr::null(),
        image_format_count: 0,
    }
}

/// Translates a vertex, fragment or compute shader to WGSL that computes the same. If there is none, the
/// message has a line for each obstacle, and `spirv_nest_obstacles` gives them as records.
///
/// # Safety
///
/// Each pointer in `options` must be null, or point to what its field describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_nest_to_wgsl(
    module: Option<&SpirvNestModule>,
    options: Option<&SpirvNestWgslOptions>,
    wgsl: Option<&mut MaybeUninit<Option<Box<SpirvNestWgsl>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let output = required(cleared(wgsl), "wgsl")?;
        let module = &required(module, "module")?.module;
        // SAFETY: the caller promises the pointers.
        let options = unsafe { converted(required(options, "options")?) }?;
        let wgsl = spirv_nest_passes::to_wgsl(module, &options);
        *output = Some(handle(vec![
            wgsl.map_err(|error| Failure::of_pass(error, None))?,
        ]));
        Ok(())
    })
}

/// Translates the `count` stages of one pipeline, and makes their interfaces and bindings agree. It fails as
/// `spirv_nest_to_wgsl` does, or because two stages conflict. The message then starts with the index of the
/// stage that is at fault.
///
/// # Safety
///
/// `stages` must point to `count` modules, unless that is 0. For `options`, see `spirv_nest_to_wgsl`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_nest_link_to_wgsl(
    stages: *const Option<&SpirvNestModule>,
    count: usize,
    options: Option<&SpirvNestWgslOptions>,
    wgsl: Option<&mut MaybeUninit<Option<Box<SpirvNestWgsl>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let output = required(cleared(wgsl), "wgsl")?;
        let mut modules = Vec::new();
        // SAFETY: the caller promises the modules.
        for (index, &stage) in unsafe { slice(stages, count, "stages") }?
            .iter()
            .enumerate()
        {
            modules.push(&*required(stage, &format!("stages[{index}]"))?.module);
        }
        // SAFETY: the caller promises the pointers.
        let options = unsafe { converted(required(options, "options")?) }?;
        let linked = spirv_nest_passes::link_to_wgsl(&modules, &options);
        *output = Some(handle(
            linked.map_err(|it| Failure::of_pass(it.error, Some(it.stage)))?,
        ));
        Ok(())
    })
}

/// Gives the shader of a translation. Linked stages follow each other in the order in which they were given.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_wgsl_first(
    wgsl: Option<&SpirvNestWgsl>,
    first: Option<&mut MaybeUninit<*const SpirvNestWgslShader>>,
) -> SpirvNestStatus {
    guard(|| {
        let first = required(cleared(first), "first")?;
        *first = required(wgsl, "wgsl")?.first;
        Ok(())
    })
}

/// Frees a translation.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_wgsl_free(wgsl: Option<Box<SpirvNestWgsl>>) {
    drop(wgsl);
}

/// # Safety
///
/// Each pointer in `given` must be null, or point to what its field describes.
unsafe fn converted(given: &SpirvNestWgslOptions) -> Result<WgslOptions, Failure> {
    let mut options = WgslOptions::default();
    options.target = match given.target {
        SPIRV_NEST_WGSL_FOR_WEBGPU => WgslTarget::WebGpu,
        SPIRV_NEST_WGSL_FOR_WGPU => WgslTarget::Wgpu,
        other => {
            return Err(SpirvNestStatus::InvalidArgument
                .because(format_args!("{other} is no target of WGSL")));
        }
    };
    options.sampler_offset = given.sampler_offset;
    options.assumptions = known_assumptions(given.assumptions)?;
    // SAFETY: the caller promises the slot, the name and the settings.
    let (slot, name, settings) = unsafe {
        (
            given.push_constants.as_ref(),
            optional_str(given.entry_point)?,
            slice(given.settings, given.setting_count, "settings")?,
        )
    };
    options.push_constants = slot.map(|it| (it.set, it.binding));
    options.entry_point = name.map(String::from);
    options.constants = settings
        .iter()
        .map(|it| (it.spec_id, Setting::Bits(it.bits)))
        .collect();
    options.array_stride = given.array_stride;
    // SAFETY: the caller promises the formats.
    for format in unsafe {
        slice(
            given.image_formats,
            given.image_format_count,
            "image_formats",
        )
    }? {
        // SAFETY: the caller promises the name of each format.
        let name = required(
            unsafe { optional_str(format.name) }?,
            "the name of a format",
        )?;
        (options.image_formats).push(((format.slot.set, format.slot.binding), name.into()));
    }
    Ok(options)
}

fn handle(shaders: Vec<Wgsl>) -> Box<SpirvNestWgsl> {
    let mut arena = Arena::default();
    let records = shaders
        .into_iter()
        .map(|it| records::shader(&mut arena, it))
        .collect();
    Box::new(SpirvNestWgsl {
        first: arena.list(records, |shader| &mut shader.next),
        _records: arena,
    })
}
