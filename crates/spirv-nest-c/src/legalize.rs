//! `legalize`, and the bindings of its result.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use spirv_nest_passes::{Assumption, Binding, Count, LegalizeOptions, Resource};

use crate::answers::Question;
use crate::arena::Arena;
use crate::module::{SpirvNestModule, answer};
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// What the host promises: any of `SPIRV_NEST_ASSUME_*`.
pub type SpirvNestAssumptions = u32;
/// No points are drawn.
pub const SPIRV_NEST_ASSUME_NO_POINTS: SpirvNestAssumptions = 1;
/// Every draw starts at vertex 0 and instance 0.
pub const SPIRV_NEST_ASSUME_ZERO_BASE: SpirvNestAssumptions = 2;

/// One resource of a legalized module.
#[repr(C)]
pub struct SpirvNestBinding {
    /// The next resource in order of set and binding, or null.
    pub next: *const SpirvNestBinding,
    /// Its descriptor set.
    pub set: u32,
    /// Its binding now.
    pub binding: u32,
    /// Its binding in the input. It differs from `binding` only for a sampler that has moved.
    pub original_binding: u32,
    /// The id of its variable, whose type tells the rest.
    pub variable: u32,
    /// `uniform-buffer`, `storage-buffer`, `sampler`, `texture` or `storage-texture`.
    pub kind: *const c_char,
    /// The length of its array, 1 if it is not an array, and 0 if the layout decides the length.
    pub count: u32,
    /// Whether it is a comparison sampler or a depth texture.
    pub compares: bool,
}

/// Makes a copy that wgpu takes. A sampler that must move goes to its binding plus `sampler_offset`, for
/// which 500 is usual. The copy has a warning for each change that the host must know of. If it fails, the
/// message has a line for each obstacle.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_legalize(
    module: Option<&SpirvNestModule>,
    sampler_offset: u32,
    assumptions: SpirvNestAssumptions,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let result = required(cleared(result), "result")?;
        if assumptions & !(SPIRV_NEST_ASSUME_NO_POINTS | SPIRV_NEST_ASSUME_ZERO_BASE) != 0 {
            return Err(SpirvNestStatus::InvalidArgument
                .because(format_args!("{assumptions:#x} has an unknown assumption")));
        }
        let known = [
            (SPIRV_NEST_ASSUME_NO_POINTS, Assumption::NoPoints),
            (SPIRV_NEST_ASSUME_ZERO_BASE, Assumption::ZeroBase),
        ];
        let mut options = LegalizeOptions::default();
        options.sampler_offset = sampler_offset;
        options.assumptions = known
            .iter()
            .filter(|it| assumptions & it.0 != 0)
            .map(|it| it.1)
            .collect();
        let legalized = spirv_nest_passes::legalize(&required(module, "module")?.module, &options)
            .map_err(|error| SpirvNestStatus::CannotRewrite.because(error))?;
        let changes = legalized.changes.iter().map(|it| (0, it.to_string()));
        let handle = result.insert(Box::new(SpirvNestModule::new(legalized.module)));
        handle.notes = changes.collect();
        handle.bindings = legalized.bindings;
        Ok(())
    })
}

/// Gives the first resource of a module that `spirv_nest_legalize` has made, or null.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_bindings(
    module: Option<&SpirvNestModule>,
    first: Option<&mut MaybeUninit<*const SpirvNestBinding>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Bindings,
        first,
        "first",
        |arena, handle| {
            let records = handle.bindings.iter().map(|it| record(arena, it)).collect();
            Ok(arena.list(records, |binding| &mut binding.next))
        },
    )
}

fn record(arena: &mut Arena, binding: &Binding) -> SpirvNestBinding {
    use spirv_nest_passes::SampleType::Depth;
    SpirvNestBinding {
        next: ptr::null(),
        set: binding.set,
        binding: binding.binding,
        original_binding: binding.original_binding,
        variable: binding.variable.0,
        kind: arena.text(binding.resource.name()),
        count: match binding.count {
            Count::One => 1,
            Count::Array(length) => length,
            Count::Unbounded => 0,
        },
        compares: matches!(
            binding.resource,
            Resource::Sampler {
                is_comparison: true
            } | Resource::Texture {
                sample_type: Depth,
                ..
            }
        ),
    }
}
