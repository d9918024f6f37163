//! The records of a reflection. A name is UTF-8, or null if the module has none.

use std::ffi::c_char;

use crate::reading::{SpirvNestScalar, SpirvNestTypeKind};

/// A 32-bit number that is absent, overflows, or cannot be evaluated.
pub const SPIRV_NEST_UNKNOWN: u32 = 0xFFFF_FFFF;
/// A 64-bit size that is absent, overflows, or cannot be evaluated.
pub const SPIRV_NEST_UNKNOWN_SIZE: u64 = 0xFFFF_FFFF_FFFF_FFFF;

/// What code may do with a resource: any of `SPIRV_NEST_ACCESS_*`.
pub type SpirvNestAccess = u32;
/// The code reads the contents.
pub const SPIRV_NEST_ACCESS_READ: SpirvNestAccess = 1;
/// The code writes the contents.
pub const SPIRV_NEST_ACCESS_WRITE: SpirvNestAccess = 2;
/// The code has an atomic operation on the contents.
pub const SPIRV_NEST_ACCESS_ATOMIC: SpirvNestAccess = 4;
/// The code samples without comparing depths.
pub const SPIRV_NEST_ACCESS_SAMPLE: SpirvNestAccess = 8;
/// The code compares depths.
pub const SPIRV_NEST_ACCESS_COMPARE: SpirvNestAccess = 16;

/// The interface of one entry point.
#[repr(C)]
pub struct SpirvNestStage {
    /// The next entry point in the order of the input, or null.
    pub next: *const SpirvNestStage,
    /// The name by which a pipeline chooses the entry point.
    pub name: *const c_char,
    /// SPIR-V's number for the entry point's execution model.
    pub model: u32,
    /// The entry point's `VkShaderStageFlagBits`, or 0 if Vulkan has no such stage.
    pub stage: u32,
    /// The first of all the module's bindings, by set and binding, or null.
    pub descriptors: *const SpirvNestDescriptor,
    /// The first resource that lacks a binding or a descriptor type, or null.
    pub unbound: *const SpirvNestUnbound,
    /// The first pair of an image and a sampler that the entry point uses together, or null.
    pub samplings: *const SpirvNestSampling,
    /// The entry point's push constants, or null.
    pub push_constants: *const SpirvNestPushConstants,
    /// The struct that the entry point reads from a shader binding table, or null.
    pub shader_record: *const SpirvNestLaidOutType,
    /// The entry point's first input, or null. They are sorted by location, and the built-ins come
    /// last.
    pub inputs: *const SpirvNestVarying,
    /// The entry point's first output, or null.
    pub outputs: *const SpirvNestVarying,
    /// The entry point's workgroup size in x, y and z. Each is 0 if it has none, and may be
    /// `SPIRV_NEST_UNKNOWN`.
    pub workgroup_size: [u32; 3],
    /// The bytes of shared memory that the entry point uses, or `SPIRV_NEST_UNKNOWN_SIZE`.
    pub shared_memory: u64,
}

/// A variable that the host binds through a descriptor set.
#[repr(C)]
pub struct SpirvNestDescriptor {
    /// The next descriptor in order of set and binding, or null.
    pub next: *const SpirvNestDescriptor,
    /// The binding's descriptor set.
    pub set: u32,
    /// The binding's number in the set.
    pub binding: u32,
    /// The id of the binding's variable.
    pub variable: u32,
    /// The debug name of the binding's variable or its block, or null.
    pub name: *const c_char,
    /// The binding's `VkDescriptorType`.
    pub descriptor_type: u32,
    /// That type's name, such as "uniform-buffer".
    pub descriptor_type_name: *const c_char,
    /// How many descriptors the binding holds: 0 if the layout decides that, or
    /// `SPIRV_NEST_UNKNOWN`.
    pub count: u32,
    /// Whether the binding is an array, which may have one element.
    pub is_array: bool,
    /// The type of one descriptor.
    pub ty: *const SpirvNestLaidOutType,
    /// The bytes of a buffer up to the end of its last fixed-size member, or `SPIRV_NEST_UNKNOWN_SIZE`.
    pub size: u64,
    /// Where a buffer's runtime array starts, or 0. With `n` elements, the buffer takes
    /// `runtime_offset + n * runtime_stride` bytes.
    pub runtime_offset: u32,
    /// The bytes from one element of a buffer's runtime array to the next, or 0 if it has none.
    pub runtime_stride: u32,
    /// The shape and the texels of an image or a texel buffer, or null.
    pub image: *const SpirvNestImage,
    /// The index of an input attachment, or `SPIRV_NEST_UNKNOWN`.
    pub input_attachment_index: u32,
    /// The variable that holds the counter of an HLSL append or consume buffer, or 0.
    pub counter: u32,
    /// Whether the binding's declaration allows reads.
    pub is_readable: bool,
    /// Whether the binding's descriptor type and its declaration allow writes.
    pub is_writable: bool,
    /// Whether the entry point statically uses the binding.
    pub is_used: bool,
    /// What the entry point may do with the binding.
    pub access: SpirvNestAccess,
}

/// A resource that no descriptor set can hold.
#[repr(C)]
pub struct SpirvNestUnbound {
    /// The next unbound resource, or null.
    pub next: *const SpirvNestUnbound,
    /// The id of the resource's variable.
    pub variable: u32,
    /// The resource's debug name, or null.
    pub name: *const c_char,
    /// Whether the entry point statically uses the resource.
    pub is_used: bool,
}

/// The shape and the texels of an image.
#[repr(C)]
pub struct SpirvNestImage {
    /// SPIR-V's number for the image's dimensionality.
    pub dim: u32,
    /// SPIR-V's number for the image's format.
    pub format: u32,
    /// "float", "sint" or "uint".
    pub sample_type: *const c_char,
    /// Whether the image has layers.
    pub is_arrayed: bool,
    /// Whether each texel has several samples.
    pub is_multisampled: bool,
    /// Whether the image is declared as a depth image.
    pub is_depth: bool,
    /// Whether the image is declared for use without a sampler.
    pub is_storage: bool,
}

/// An image and a sampler that are used together. For a combined image sampler, both are the same.
#[repr(C)]
pub struct SpirvNestSampling {
    /// The next pair, or null.
    pub next: *const SpirvNestSampling,
    /// The variable of the image.
    pub image: u32,
    /// The variable of the sampler.
    pub sampler: u32,
    /// Whether depths are compared.
    pub is_comparison: bool,
}

/// A block of push constants.
#[repr(C)]
pub struct SpirvNestPushConstants {
    /// The id of the block's variable.
    pub variable: u32,
    /// The debug name of the block's variable or its block, or null.
    pub name: *const c_char,
    /// The block's struct.
    pub ty: *const SpirvNestLaidOutType,
    /// The lowest offset of a member.
    pub offset: u32,
    /// The bytes from offset 0 to the end of the last member, or `SPIRV_NEST_UNKNOWN_SIZE`.
    pub size: u64,
    /// Whether the entry point statically uses the block.
    pub is_used: bool,
    /// The first byte that the entry point can read.
    pub used_offset: u64,
    /// How many bytes from there it can read, or `SPIRV_NEST_UNKNOWN_SIZE`.
    pub used_size: u64,
}

/// An input or an output: a variable, or one member of a block.
#[repr(C)]
pub struct SpirvNestVarying {
    /// The next input or output, or null.
    pub next: *const SpirvNestVarying,
    /// The id of the variable.
    pub variable: u32,
    /// The position of the member in its block, or `SPIRV_NEST_UNKNOWN` for a whole variable.
    pub member: u32,
    /// The debug name of the variable or member, or null.
    pub name: *const c_char,
    /// The HLSL semantic of the variable or member, or null.
    pub semantic: *const c_char,
    /// The type of the value for one vertex or primitive.
    pub ty: *const SpirvNestLaidOutType,
    /// Whether the variable is an array with one value for each vertex or primitive.
    pub is_arrayed: bool,
    /// The length of that array, as in a `SpirvNestLaidOutType`.
    pub length: u64,
    /// SPIR-V's number for its built-in, or `SPIRV_NEST_UNKNOWN` if it is not a built-in.
    pub built_in: u32,
    /// The first location that the value takes, or `SPIRV_NEST_UNKNOWN`.
    pub location: u32,
    /// How many locations the value takes, or `SPIRV_NEST_UNKNOWN`.
    pub location_count: u32,
    /// The first component that the value takes in each location.
    pub component: u32,
    /// For an output, which source of dual-source blending it is.
    pub blend_index: u32,
    /// "smooth", "no-perspective", "flat" or "per-vertex".
    pub interpolation: *const c_char,
    /// "center", "centroid" or "sample".
    pub sample_point: *const c_char,
    /// Whether there is one value for a whole patch.
    pub is_patch: bool,
    /// Whether there is one value for each primitive of a mesh.
    pub is_per_primitive: bool,
    /// Whether the variable or member is declared `Invariant`.
    pub is_invariant: bool,
    /// Whether the entry point statically uses the variable.
    pub is_used: bool,
}

/// A type with its explicit layout. Types are shared, and can form a cycle through a pointer. A
/// field that does not apply to its kind is 0 or null.
#[repr(C)]
#[derive(Default)]
pub struct SpirvNestLaidOutType {
    /// The type's result id.
    pub id: u32,
    /// The kind of the type.
    pub kind: SpirvNestTypeKind,
    /// The type's debug name, or null.
    pub name: *const c_char,
    /// A short spelling, such as `vec3<f32>` or `Light[4]`.
    pub spelling: *const c_char,
    /// The type's size in a buffer in bytes, or `SPIRV_NEST_UNKNOWN_SIZE`. A matrix has a size only
    /// as a member.
    pub size: u64,
    /// The width of an integer or a float, in bits.
    pub width: u32,
    /// Whether an integer has a sign.
    pub is_signed: bool,
    /// The type of a component, a column, an element or a pointee.
    pub element: *const SpirvNestLaidOutType,
    /// How many components, columns or elements the type has: 0 for a runtime array, or
    /// `SPIRV_NEST_UNKNOWN_SIZE`.
    pub length: u64,
    /// The bytes from one element to the next, in an array or behind a pointer, or 0.
    pub array_stride: u32,
    /// The first member of a struct.
    pub members: *const SpirvNestMember,
    /// The shape and the texels of an image or a sampled image.
    pub image: *const SpirvNestImage,
}

/// A member of a struct.
#[repr(C)]
pub struct SpirvNestMember {
    /// The next member of the struct, or null.
    pub next: *const SpirvNestMember,
    /// The member's debug name, or null.
    pub name: *const c_char,
    /// The member's type.
    pub ty: *const SpirvNestLaidOutType,
    /// The member's distance from the start of the struct in bytes, or `SPIRV_NEST_UNKNOWN`.
    pub offset: u32,
    /// The member's size in bytes, or `SPIRV_NEST_UNKNOWN_SIZE`.
    pub size: u64,
    /// For a matrix or an array of matrices, the bytes from one column or row to the next. Otherwise 0.
    pub matrix_stride: u32,
    /// Whether a matrix in the member is stored row by row.
    pub is_row_major: bool,
}

/// A constant that the host can set when it makes a pipeline.
#[repr(C)]
pub struct SpirvNestSpecConstant {
    /// The next constant in order of `SpecId`, or null.
    pub next: *const SpirvNestSpecConstant,
    /// The number by which the host sets the constant.
    pub spec_id: u32,
    /// The constant's result id.
    pub id: u32,
    /// The constant's debug name, or null.
    pub name: *const c_char,
    /// The constant's type.
    pub ty: *const SpirvNestLaidOutType,
    /// The bytes that the constant takes in a `VkSpecializationInfo`, or `SPIRV_NEST_UNKNOWN`.
    pub size: u32,
    /// The constant's value if the host sets nothing. Null unless it is a bool or a number of at
    /// most 64 bits.
    pub default_value: *const SpirvNestScalar,
    /// The constant's value in this reflection, or null.
    pub value: *const SpirvNestScalar,
    /// The first size that is computed from the constant, or null.
    pub dependents: *const SpirvNestDependent,
}

/// The kinds of size that can depend on a specialization constant.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SpirvNestDependentKind {
    /// Any kind that is not listed.
    #[default]
    Other = 1,
    /// The length of the array `ty`.
    ArrayLength = 2,
    /// The number of descriptors at `set` and `binding`.
    DescriptorCount = 3,
    /// The layout of the buffer at `set` and `binding`.
    BufferSize = 4,
    /// The layout of the push constants of `stage`.
    PushConstantSize = 5,
    /// The workgroup size of `stage` in `axis`.
    WorkgroupSize = 6,
    /// The shared memory of `stage`.
    SharedMemory = 7,
}

/// A size that is computed from a specialization constant. A field that does not apply to its kind
/// is 0 or null.
#[repr(C)]
#[derive(Default)]
pub struct SpirvNestDependent {
    /// The next dependent of the constant, or null.
    pub next: *const SpirvNestDependent,
    /// Which size it is.
    pub kind: SpirvNestDependentKind,
    /// An array type.
    pub ty: *const SpirvNestLaidOutType,
    /// A descriptor set.
    pub set: u32,
    /// A binding in that set.
    pub binding: u32,
    /// The position of an entry point in the list of stages.
    pub stage: usize,
    /// 0, 1 or 2, for x, y or z.
    pub axis: usize,
}
