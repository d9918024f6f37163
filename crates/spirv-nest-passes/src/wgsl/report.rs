//! The result of a translation.

use spirv_nest::{BuiltIn, ExecutionModel, Module, Scalar};

use crate::lower::Slot;
use crate::{Binding, HostChange};

/// A translated shader, with all that a host needs to build its pipeline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wgsl {
    /// The WGSL source code.
    pub source: String,
    /// The entry points of the WGSL, in the order of the input.
    pub entry_points: Vec<WgslEntryPoint>,
    /// The resources that the WGSL declares, by group and binding. Unused resources are left out.
    pub bindings: Vec<Binding>,
    /// Every change that the host must know of.
    pub changes: Vec<HostChange>,
    /// The specialization constants that a pipeline can still set, by id.
    pub overrides: Vec<Override>,
    /// The features that the device needs, such as `shader-f16`. One that only wgpu has is named as its
    /// flag in `wgpu::Features`, in lower case and with hyphens.
    pub features: Vec<&'static str>,
    /// Each limit that must be above WebGPU's default, such as `maxBindGroups`, with the value that the
    /// shader needs. A limit that depends on an override is computed from the override's default.
    pub limits: Vec<(&'static str, u64)>,
    /// The bytes of immediates that the pipeline layout needs.
    pub immediate_size: u32,
    /// The lowered SPIR-V from which the WGSL was printed. Its [reflection](spirv_nest::reflect()) has the
    /// members of each buffer.
    pub module: Module<'static>,
    /// The storage buffers and storage textures that the shader writes.
    pub(super) written_slots: Vec<Slot>,
}

/// An entry point of a translated shader.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WgslEntryPoint {
    /// Its name in the WGSL.
    pub name: String,
    /// Its stage.
    pub model: ExecutionModel,
    /// The group and binding of each resource that it uses, ascending.
    pub bindings: Vec<(u32, u32)>,
    /// The inputs that it reads, by location. Built-ins are not among them.
    pub inputs: Vec<Varying>,
    /// Its outputs, by location. Built-ins are not among them.
    pub outputs: Vec<Varying>,
    /// The built-ins that it reads.
    pub built_in_inputs: Vec<BuiltIn>,
    /// The built-ins that it returns.
    pub built_in_outputs: Vec<BuiltIn>,
    /// How many clip distances it returns.
    pub(super) clip_distances: u32,
}

/// An input or an output at one location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Varying {
    /// Its `@location`.
    pub location: u32,
    /// The type of its components: `f32`, `f16`, `i32` or `u32`.
    pub scalar: &'static str,
    /// How many components it has, from 1 to 4.
    pub components: u32,
    /// The arguments of its `@interpolate`, such as `flat`. It is empty for the default.
    pub interpolation: &'static str,
    /// Its `@blend_src`.
    pub blend_source: Option<u32>,
}

/// A specialization constant that has become an `override` with an `@id`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Override {
    /// Its `@id`, by which a pipeline sets it.
    pub spec_id: u32,
    /// Its name in the WGSL.
    pub name: String,
    /// Its type in WGSL, such as `u32`.
    pub ty: &'static str,
    /// Its value if the pipeline sets none.
    pub default: Scalar,
}
