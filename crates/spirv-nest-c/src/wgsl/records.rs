//! The records of a translated shader.

use std::ffi::c_char;
use std::ptr;

use spirv_nest_passes::{HostChange, Override, Varying, Wgsl, WgslEntryPoint};

use super::SpirvNestSlot;
use crate::arena::Arena;
use crate::legalize::{self, SpirvNestAssumptions, SpirvNestBinding, flag_of};
use crate::module::SpirvNestModule;
use crate::reading::SpirvNestScalar;

/// A translated shader, with all that a host needs to build its pipeline. A list that is empty is null.
#[repr(C)]
pub struct SpirvNestWgslShader {
    /// The next of the linked stages, or null.
    pub next: *const SpirvNestWgslShader,
    /// The text, which ends in a zero.
    pub source: *const c_char,
    /// Its bytes, without that zero.
    pub source_length: usize,
    /// The entry points of the text, in the order of the input.
    pub entry_points: *const SpirvNestWgslEntryPoint,
    /// The resources that the text declares, by group and binding.
    pub bindings: *const SpirvNestBinding,
    /// Every change that the host must know of.
    pub changes: *const SpirvNestHostChange,
    /// The specialization constants that a pipeline can still set, by id.
    pub overrides: *const SpirvNestOverride,
    /// The features that the device needs, such as `shader-f16`.
    pub features: *const *const c_char,
    /// How many features there are.
    pub feature_count: usize,
    /// The limits that must be above WebGPU's defaults.
    pub limits: *const SpirvNestLimit,
    /// The bytes of immediates that the pipeline layout needs.
    pub immediate_size: u32,
    /// The SPIR-V from which the text was printed. Its reflection has the members of each buffer.
    pub module: *const SpirvNestModule,
}

/// An entry point of a translated shader.
#[repr(C)]
pub struct SpirvNestWgslEntryPoint {
    /// The next entry point, or null.
    pub next: *const SpirvNestWgslEntryPoint,
    /// Its name in the text.
    pub name: *const c_char,
    /// Its `ExecutionModel`: 0 for a vertex, 4 for a fragment and 5 for a compute shader.
    pub model: u32,
    /// The resources that it uses, ascending.
    pub slots: *const SpirvNestSlot,
    /// How many slots there are.
    pub slot_count: usize,
    /// The inputs that it reads, by location. Built-ins are not among them.
    pub inputs: *const SpirvNestWgslVarying,
    /// Its outputs, by location. Built-ins are not among them.
    pub outputs: *const SpirvNestWgslVarying,
}

/// An input or an output at one location.
#[repr(C)]
pub struct SpirvNestWgslVarying {
    /// The next one, or null.
    pub next: *const SpirvNestWgslVarying,
    /// Its `@location`.
    pub location: u32,
    /// The type of its components: `f32`, `f16`, `i32` or `u32`.
    pub scalar: *const c_char,
    /// How many components it has, from 1 to 4.
    pub components: u32,
    /// The arguments of its `@interpolate`, such as `flat`. It is empty for the default.
    pub interpolation: *const c_char,
    /// Its `@blend_src`, or 0 if it has none.
    pub blend_source: u32,
}

/// A kind of change that the host must know of.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpirvNestHostChangeKind {
    /// A change that only its message describes.
    Other = 0,
    /// The combined image sampler at `original_binding` is a texture now, and its sampler is at `binding`.
    SplitSampler = 1,
    /// The sampler that shared `original_binding` is at `binding`.
    MovedSampler = 2,
    /// The specialization constant `spec_id` can no longer be overridden, and has the value `bits`.
    FixedConstant = 3,
    /// The result is correct only if `assumption` holds.
    Assumed = 4,
    /// `debugPrintfEXT` prints nothing.
    DroppedPrintf = 5,
    /// The push constants are a uniform buffer at `binding` now, with the same offsets.
    MovedPushConstants = 6,
    /// The entry point `original_name` is called `name` now.
    RenamedEntryPoint = 7,
    /// The 1D texture at `binding` is a 2D texture now, one texel high.
    PromotedTexture = 8,
    /// The input attachment with the index `number` is a texture at `binding` now.
    FetchedAttachment = 9,
    /// The array at `binding` is separate bindings now, each `number` after the one before.
    SplitArray = 10,
    /// The resource at `original_binding` is for depth comparisons, and must be bound again at `binding` for other
    /// samples.
    CopiedResource = 11,
    /// Each 8- or 16-bit store to the buffer at `binding` takes two atomic operations.
    AtomicStores = 12,
    /// Each 8- or 16-bit integer in workgroup memory takes 4 bytes.
    WidenedWorkgroupMemory = 13,
    /// `number` branches take two more barriers each, so that WGSL sees that they are uniform.
    AddedBarriers = 14,
}

/// A change that the host must know of. A field that its kind does not mention is null or zero.
#[repr(C)]
pub struct SpirvNestHostChange {
    /// The next change, or null.
    pub next: *const SpirvNestHostChange,
    /// What has changed.
    pub kind: SpirvNestHostChangeKind,
    /// The change in words, in UTF-8. The wording may change.
    pub message: *const c_char,
    /// The group of `binding`.
    pub set: u32,
    /// A binding in the text.
    pub binding: u32,
    /// A binding in the input.
    pub original_binding: u32,
    /// A `SpecId`.
    pub spec_id: u32,
    /// The bits of a value.
    pub bits: u64,
    /// One assumption.
    pub assumption: SpirvNestAssumptions,
    /// A name in the text.
    pub name: *const c_char,
    /// A name in the input.
    pub original_name: *const c_char,
    /// An index, a stride or a count.
    pub number: u32,
}

/// A specialization constant that has become an `override`.
#[repr(C)]
pub struct SpirvNestOverride {
    /// The next override, or null.
    pub next: *const SpirvNestOverride,
    /// Its `@id`, by which a pipeline sets it.
    pub spec_id: u32,
    /// Its name in the text.
    pub name: *const c_char,
    /// Its type in WGSL, such as `u32`.
    pub ty: *const c_char,
    /// Its value if the pipeline sets none.
    pub default_value: *const SpirvNestScalar,
}

/// A limit that the device must be requested with.
#[repr(C)]
pub struct SpirvNestLimit {
    /// The next limit, or null.
    pub next: *const SpirvNestLimit,
    /// Its name in WebGPU, such as `maxBindGroups`.
    pub name: *const c_char,
    /// The value that the shader needs. Overrides count with their defaults.
    pub value: u64,
}

pub(super) fn shader(arena: &mut Arena, wgsl: Wgsl) -> SpirvNestWgslShader {
    let entry_points = wgsl
        .entry_points
        .iter()
        .map(|it| entry_point(arena, it))
        .collect();
    let changes = wgsl.changes.iter().map(|it| change(arena, it)).collect();
    let overrides = wgsl
        .overrides
        .iter()
        .map(|it| constant(arena, it))
        .collect();
    let features = wgsl.features.iter().map(|it| arena.text(it)).collect();
    let (features, feature_count) = arena.array(features);
    let limit = |&(name, value): &(&str, u64)| SpirvNestLimit {
        next: ptr::null(),
        name: arena.text(name),
        value,
    };
    let limits = wgsl.limits.iter().map(limit).collect();
    SpirvNestWgslShader {
        next: ptr::null(),
        source: arena.text(&wgsl.source),
        source_length: wgsl.source.len(),
        entry_points: arena.list(entry_points, |it| &mut it.next),
        bindings: legalize::bindings(arena, &wgsl.bindings),
        changes: arena.list(changes, |it| &mut it.next),
        overrides: arena.list(overrides, |it| &mut it.next),
        features,
        feature_count,
        limits: arena.list(limits, |it| &mut it.next),
        immediate_size: wgsl.immediate_size,
        module: arena.one(SpirvNestModule::new(wgsl.module)),
    }
}

fn entry_point(arena: &mut Arena, entry: &WgslEntryPoint) -> SpirvNestWgslEntryPoint {
    let slots = (entry.bindings.iter()).map(|&(set, binding)| SpirvNestSlot { set, binding });
    let (slots, slot_count) = arena.array(slots.collect());
    SpirvNestWgslEntryPoint {
        next: ptr::null(),
        name: arena.text(&entry.name),
        model: entry.model.0,
        slots,
        slot_count,
        inputs: varyings(arena, &entry.inputs),
        outputs: varyings(arena, &entry.outputs),
    }
}

fn varyings(arena: &mut Arena, all: &[Varying]) -> *const SpirvNestWgslVarying {
    let record = |it: &Varying| SpirvNestWgslVarying {
        next: ptr::null(),
        location: it.location,
        scalar: arena.text(it.scalar),
        components: it.components,
        interpolation: arena.text(it.interpolation),
        blend_source: it.blend_source.unwrap_or(0),
    };
    let records = all.iter().map(record).collect();
    arena.list(records, |it| &mut it.next)
}

fn constant(arena: &mut Arena, constant: &Override) -> SpirvNestOverride {
    SpirvNestOverride {
        next: ptr::null(),
        spec_id: constant.spec_id,
        name: arena.text(&constant.name),
        ty: arena.text(constant.ty),
        default_value: arena.one(constant.default.into()),
    }
}

fn change(arena: &mut Arena, change: &HostChange) -> SpirvNestHostChange {
    use SpirvNestHostChangeKind as Kind;

    let mut it = SpirvNestHostChange {
        next: ptr::null(),
        kind: Kind::Other,
        message: arena.text(&change.to_string()),
        set: 0,
        binding: 0,
        original_binding: 0,
        spec_id: 0,
        bits: 0,
        assumption: 0,
        name: ptr::null(),
        original_name: ptr::null(),
        number: 0,
    };
    match *change {
        HostChange::SplitSampler { set, from, to } => {
            (it.kind, it.set, it.original_binding, it.binding) =
                (Kind::SplitSampler, set, from, to);
        }
        HostChange::MovedSampler { set, from, to } => {
            (it.kind, it.set, it.original_binding, it.binding) =
                (Kind::MovedSampler, set, from, to);
        }
        HostChange::FixedConstant { spec_id, bits } => {
            (it.kind, it.spec_id, it.bits) = (Kind::FixedConstant, spec_id, bits);
        }
        HostChange::Assumed(assumption) => {
            (it.kind, it.assumption) = (Kind::Assumed, flag_of(assumption))
        }
        HostChange::DroppedPrintf => it.kind = Kind::DroppedPrintf,
        HostChange::MovedPushConstants { set, binding } => {
            (it.kind, it.set, it.binding) = (Kind::MovedPushConstants, set, binding);
        }
        HostChange::RenamedEntryPoint { ref from, ref to } => {
            it.kind = Kind::RenamedEntryPoint;
            (it.original_name, it.name) = (arena.text(from), arena.text(to));
        }
        HostChange::PromotedTexture { set, binding } => {
            (it.kind, it.set, it.binding) = (Kind::PromotedTexture, set, binding);
        }
        HostChange::FetchedAttachment {
            set,
            binding,
            index,
        } => {
            (it.kind, it.set, it.binding, it.number) =
                (Kind::FetchedAttachment, set, binding, index);
        }
        HostChange::SplitArray {
            set,
            binding,
            stride,
        } => {
            (it.kind, it.set, it.binding, it.number) = (Kind::SplitArray, set, binding, stride);
        }
        HostChange::CopiedResource { set, from, to } => {
            (it.kind, it.set, it.original_binding, it.binding) =
                (Kind::CopiedResource, set, from, to);
        }
        HostChange::AtomicStores { set, binding } => {
            (it.kind, it.set, it.binding) = (Kind::AtomicStores, set, binding);
        }
        HostChange::WidenedWorkgroupMemory => it.kind = Kind::WidenedWorkgroupMemory,
        HostChange::AddedBarriers { branches } => {
            (it.kind, it.number) = (Kind::AddedBarriers, branches)
        }
        _ => {}
    }
    it
}
