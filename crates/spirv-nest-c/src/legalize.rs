//! `legalize`, and the assumptions and bindings that it shares with the translation to WGSL.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use spirv_nest_passes::{Assumption, Binding, Count, LegalizeOptions, Resource, SampleType};

use crate::answers::Question;
use crate::arena::Arena;
use crate::module::{SpirvNestModule, answer};
use crate::status::{Failure, SpirvNestStatus, cleared, guard, required};

/// The assumptions that the host guarantees: any combination of `SPIRV_NEST_ASSUME_*`.
pub type SpirvNestAssumptions = u32;
/// No points are drawn.
pub const SPIRV_NEST_ASSUME_NO_POINTS: SpirvNestAssumptions = 1;
/// Every draw starts at vertex 0 and instance 0.
pub const SPIRV_NEST_ASSUME_ZERO_BASE: SpirvNestAssumptions = 2;
/// Nothing relies on `precise`, on float controls, or on invariant outputs other than the position.
pub const SPIRV_NEST_ASSUME_IMPRECISE: SpirvNestAssumptions = 4;
/// Each subpass is a render pass of its own, and input attachments are bound as textures.
pub const SPIRV_NEST_ASSUME_SEPARATE_PASSES: SpirvNestAssumptions = 8;

const ASSUMPTIONS: [(SpirvNestAssumptions, Assumption); 4] = [
    (SPIRV_NEST_ASSUME_NO_POINTS, Assumption::NoPoints),
    (SPIRV_NEST_ASSUME_ZERO_BASE, Assumption::ZeroBase),
    (SPIRV_NEST_ASSUME_IMPRECISE, Assumption::Imprecise),
    (
        SPIRV_NEST_ASSUME_SEPARATE_PASSES,
        Assumption::SeparatePasses,
    ),
];

pub(crate) fn known_assumptions(flags: SpirvNestAssumptions) -> Result<Vec<Assumption>, Failure> {
    if ASSUMPTIONS.iter().fold(flags, |rest, it| rest & !it.0) != 0 {
        return Err(SpirvNestStatus::InvalidArgument
            .because(format_args!("{flags:#x} has an unknown assumption")));
    }
    let made = ASSUMPTIONS.iter().filter(|it| flags & it.0 != 0);
    Ok(made.map(|it| it.1).collect())
}

pub(crate) fn flag_of(assumption: Assumption) -> SpirvNestAssumptions {
    (ASSUMPTIONS.iter().find(|it| it.1 == assumption)).map_or(0, |it| it.0)
}

/// One resource of a legalized or translated shader.
#[repr(C)]
pub struct SpirvNestBinding {
    /// The next resource in order of set and binding, or null.
    pub next: *const SpirvNestBinding,
    /// The resource's descriptor set.
    pub set: u32,
    /// The resource's binding now.
    pub binding: u32,
    /// Its binding in the input. It differs from `binding` only where a change says so.
    pub original_binding: u32,
    /// The id of the resource's variable, whose type tells the rest.
    pub variable: u32,
    /// `uniform-buffer`, `storage-buffer`, `sampler`, `texture` or `storage-texture`.
    pub kind: *const c_char,
    /// The length of its array, 1 if it is not an array, and 0 if the layout decides the length.
    pub count: u32,
    /// Whether it is a comparison sampler or a depth texture.
    pub compares: bool,
    /// The debug name of the resource's variable or block, or null.
    pub name: *const c_char,
    /// For a buffer in WGSL, the fewest bytes that may be bound: WebGPU's `minBindingSize`. Otherwise 0.
    pub min_size: u64,
    /// Whether the resource's declaration allows reads.
    pub is_readable: bool,
    /// Whether the resource's declaration allows writes.
    pub is_writable: bool,
    /// The `Dim` of a texture: 0 to 2 for 1D to 3D, and 3 for a cube.
    pub dim: u32,
    /// Whether it is a texture with layers.
    pub is_arrayed: bool,
    /// Whether it is a multisampled texture.
    pub is_multisampled: bool,
    /// For a `texture`: `float`, `sint`, `uint` or `depth`. Otherwise null.
    pub sample_type: *const c_char,
    /// The `ImageFormat` of a storage texture, and otherwise 0.
    pub format: u32,
    /// For a storage texture in WGSL, WebGPU's name of its format. Otherwise null.
    pub texel_format: *const c_char,
    /// Whether it is a storage texture that atomics use.
    pub has_atomics: bool,
    /// Its index in the input's array, if that has been split. Otherwise 0.
    pub element: u32,
}

/// Makes a copy that wgpu accepts. A sampler that must move goes to its binding plus
/// `sampler_offset`, for which 500 is usual. The copy has a warning for each change that the host
/// must know of. If the call fails, the message has a line for each obstacle, and
/// `spirv_nest_obstacles` gives them as records.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_legalize(
    module: Option<&SpirvNestModule>,
    sampler_offset: u32,
    assumptions: SpirvNestAssumptions,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let result = required(cleared(result), "result")?;
        let mut options = LegalizeOptions::default();
        options.sampler_offset = sampler_offset;
        options.assumptions = known_assumptions(assumptions)?;
        let legalized = spirv_nest_passes::legalize(&required(module, "module")?.module, &options)
            .map_err(|error| Failure::of_pass(error, None))?;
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
        |arena, handle| Ok(bindings(arena, &handle.bindings)),
    )
}

pub(crate) fn bindings(arena: &mut Arena, all: &[Binding]) -> *const SpirvNestBinding {
    let records = all.iter().map(|it| record(arena, it)).collect();
    arena.list(records, |binding| &mut binding.next)
}

fn record(arena: &mut Arena, binding: &Binding) -> SpirvNestBinding {
    let mut it = SpirvNestBinding {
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
        compares: false,
        name: arena.optional_text(binding.name.as_deref()),
        min_size: binding.min_size.unwrap_or(0),
        is_readable: true,
        is_writable: false,
        dim: 0,
        is_arrayed: false,
        is_multisampled: false,
        sample_type: ptr::null(),
        format: 0,
        texel_format: arena.optional_text(binding.texel_format),
        has_atomics: binding.has_atomics,
        element: binding.element.unwrap_or(0),
    };
    match binding.resource {
        Resource::StorageBuffer { is_read_only } => it.is_writable = !is_read_only,
        Resource::Sampler { is_comparison } => it.compares = is_comparison,
        Resource::Texture {
            dim,
            is_arrayed,
            is_multisampled,
            sample_type,
        } => {
            (it.dim, it.is_arrayed, it.is_multisampled) = (dim.0, is_arrayed, is_multisampled);
            it.compares = sample_type == SampleType::Depth;
            it.sample_type = arena.text(sample_type.name());
        }
        Resource::StorageTexture {
            dim,
            is_arrayed,
            format,
            is_readable,
            is_writable,
        } => {
            (it.dim, it.is_arrayed, it.format) = (dim.0, is_arrayed, format.0);
            (it.is_readable, it.is_writable) = (is_readable, is_writable);
        }
        _ => {}
    }
    it
}
