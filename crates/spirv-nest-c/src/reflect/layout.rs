//! One layout for all the stages of a pipeline.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use spirv_nest::reflect::{LayoutBinding, PipelineLayout};

use super::{SpirvNestAccess, SpirvNestImage, SpirvNestReflection, convert};
use crate::arena::Arena;
use crate::arguments::{optional_str, slice};
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// The descriptor sets and the push constant ranges that suit all stages of a pipeline.
pub struct SpirvNestLayout {
    bindings: *const SpirvNestLayoutBinding,
    ranges: *const SpirvNestPushRange,
    _records: Arena,
}

/// Entry points that a pipeline uses.
#[repr(C)]
pub struct SpirvNestStageChoice {
    /// The reflection of their module.
    pub reflection: *const SpirvNestReflection,
    /// Their name in UTF-8, or null for all entry points of the module.
    pub name: *const c_char,
}

/// A `VkDescriptorSetLayoutBinding` with its set, and with what WebGPU needs besides.
#[repr(C)]
pub struct SpirvNestLayoutBinding {
    /// The next binding in order of set and binding, or null.
    pub next: *const SpirvNestLayoutBinding,
    /// The binding's descriptor set.
    pub set: u32,
    /// The binding's number in the set.
    pub binding: u32,
    /// The first name that a stage has for the binding, or null.
    pub name: *const c_char,
    /// The binding's `VkDescriptorType`.
    pub descriptor_type: u32,
    /// The largest count of any stage, or 0 if one has a runtime array, whose count the host chooses.
    pub count: u32,
    /// The `VkShaderStageFlags` of the stages that need the binding.
    pub stages: u32,
    /// What any stage may do with the binding.
    pub access: SpirvNestAccess,
    /// Whether any declaration allows reads.
    pub is_readable: bool,
    /// Whether any declaration allows writes.
    pub is_writable: bool,
    /// The largest size of a buffer, or `SPIRV_NEST_UNKNOWN_SIZE`.
    pub size: u64,
    /// The shape and the texels of an image. Null also if declarations differ in those.
    pub image: *const SpirvNestImage,
}

/// A `VkPushConstantRange`. No stage is in two of them.
#[repr(C)]
pub struct SpirvNestPushRange {
    /// The next range in order of offset, or null.
    pub next: *const SpirvNestPushRange,
    /// The `VkShaderStageFlags` of the stages that read the range.
    pub stages: u32,
    /// The range's start, in bytes.
    pub offset: u32,
    /// The range's length, in bytes.
    pub size: u32,
}

/// Merges the resources that the chosen entry points use. If `keeps_unused` is true, the layout
/// also has those that they only declare.
///
/// # Safety
///
/// `choices` must point to `count` choices, unless `count` is 0. Each pointer in them must be null
/// or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_nest_merge_stages(
    choices: *const SpirvNestStageChoice,
    count: usize,
    keeps_unused: bool,
    layout: Option<&mut MaybeUninit<Option<Box<SpirvNestLayout>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let output = required(cleared(layout), "layout")?;
        let mut stages = Vec::new();
        // SAFETY: the caller promises these records.
        for choice in unsafe { slice(choices, count, "choices") }? {
            // SAFETY: the caller promises that both pointers are null or valid.
            let (handle, name) =
                unsafe { (choice.reflection.as_ref(), optional_str(choice.name)?) };
            let (all, before) = (
                &required(handle, "reflection")?.reflection.entry_points,
                stages.len(),
            );
            stages.extend(
                all.iter()
                    .filter(|it| name.is_none_or(|name| name == it.name)),
            );
            if stages.len() == before {
                let named = name.map(|it| format!(" named {it:?}")).unwrap_or_default();
                return Err(SpirvNestStatus::InvalidArgument
                    .because(format_args!("a module has no entry point{named}")));
            }
        }
        let merged = match keeps_unused {
            true => PipelineLayout::with_unused(stages),
            false => PipelineLayout::new(stages),
        };
        let merged = merged.map_err(|error| SpirvNestStatus::NoLayout.because(error))?;
        let mut records = Arena::default();
        let bindings = merged
            .bindings
            .iter()
            .map(|it| binding(&mut records, it))
            .collect();
        let ranges = merged.push_constants.iter().map(|it| SpirvNestPushRange {
            next: ptr::null(),
            stages: it.stages.bits(),
            offset: it.offset,
            size: it.size,
        });
        *output = Some(Box::new(SpirvNestLayout {
            bindings: records.list(bindings, |it| &mut it.next),
            ranges: records.list(ranges.collect(), |it| &mut it.next),
            _records: records,
        }));
        Ok(())
    })
}

fn binding(arena: &mut Arena, binding: &LayoutBinding) -> SpirvNestLayoutBinding {
    SpirvNestLayoutBinding {
        next: ptr::null(),
        set: binding.set,
        binding: binding.binding,
        name: arena.optional_text(binding.name.as_deref()),
        descriptor_type: binding.descriptor_type as u32,
        count: convert::count(binding.count),
        stages: binding.stages.bits(),
        access: binding.access.bits(),
        is_readable: binding.is_readable,
        is_writable: binding.is_writable,
        size: convert::size(binding.size),
        image: convert::image(arena, binding.image),
    }
}

/// Gives the first binding, or null.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_layout_bindings(
    layout: Option<&SpirvNestLayout>,
    first: Option<&mut MaybeUninit<*const SpirvNestLayoutBinding>>,
) -> SpirvNestStatus {
    guard(|| {
        let first = required(cleared(first), "first")?;
        *first = required(layout, "layout")?.bindings;
        Ok(())
    })
}

/// Gives the first range of push constants, or null.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_layout_push_ranges(
    layout: Option<&SpirvNestLayout>,
    first: Option<&mut MaybeUninit<*const SpirvNestPushRange>>,
) -> SpirvNestStatus {
    guard(|| {
        let first = required(cleared(first), "first")?;
        *first = required(layout, "layout")?.ranges;
        Ok(())
    })
}

/// Frees a layout.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_layout_free(layout: Option<Box<SpirvNestLayout>>) {
    drop(layout);
}
