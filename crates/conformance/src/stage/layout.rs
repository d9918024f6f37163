//! The entries of bind group layouts. They serialize to the JSON that WebGPU's API takes.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use spirv_nest::Dim;
use spirv_nest_passes::{Binding, Resource, SampleType};

use super::formats::Format;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Entry {
    Buffer {
        r#type: BufferType,
        min_binding_size: u64,
    },
    Sampler {
        r#type: SamplerType,
    },
    Texture {
        sample_type: TexelType,
        view_dimension: View,
        multisampled: bool,
    },
    StorageTexture {
        access: Access,
        format: String,
        view_dimension: View,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum BufferType {
    Uniform,
    Storage,
    ReadOnlyStorage,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum SamplerType {
    Filtering,
    NonFiltering,
    Comparison,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum TexelType {
    Float,
    UnfilterableFloat,
    Sint,
    Uint,
    Depth,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
    /// Atomic access, which only wgpu has.
    Atomic,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum View {
    #[serde(rename = "1d")]
    Line,
    /// An array of 1D images, which only Vulkan has.
    #[serde(rename = "1d-array")]
    Lines,
    #[serde(rename = "2d")]
    Plane,
    #[serde(rename = "2d-array")]
    Planes,
    #[serde(rename = "3d")]
    Volume,
    #[serde(rename = "cube")]
    Cube,
    #[serde(rename = "cube-array")]
    Cubes,
}

impl View {
    pub(super) fn of(dim: Dim, is_arrayed: bool) -> Result<Self> {
        Ok(match (dim, is_arrayed) {
            (Dim::Dim1D, false) => Self::Line,
            (Dim::Dim1D, true) => Self::Lines,
            (Dim::Dim2D | Dim::SubpassData, false) => Self::Plane,
            (Dim::Dim2D, true) => Self::Planes,
            (Dim::Dim3D, false) => Self::Volume,
            (Dim::Cube, false) => Self::Cube,
            (Dim::Cube, true) => Self::Cubes,
            _ => bail!("the runners lack images of the dimension {dim}"),
        })
    }
}

impl Entry {
    /// The entry for a binding of a report. A sampler that does not compare is of the type `sampler`.
    pub(super) fn reported(binding: &Binding, sampler: SamplerType) -> Result<Self> {
        let buffer = |r#type| Self::Buffer {
            r#type,
            min_binding_size: binding.min_size.unwrap_or(0),
        };
        Ok(match binding.resource {
            Resource::UniformBuffer => buffer(BufferType::Uniform),
            Resource::StorageBuffer { is_read_only } => buffer(match is_read_only {
                true => BufferType::ReadOnlyStorage,
                false => BufferType::Storage,
            }),
            Resource::Sampler { is_comparison } => Self::Sampler {
                r#type: match is_comparison {
                    true => SamplerType::Comparison,
                    false => sampler,
                },
            },
            Resource::Texture {
                dim,
                is_arrayed,
                is_multisampled,
                sample_type,
            } => Self::Texture {
                sample_type: match sample_type {
                    SampleType::Float if is_multisampled => TexelType::UnfilterableFloat,
                    SampleType::Float => TexelType::Float,
                    SampleType::Sint => TexelType::Sint,
                    SampleType::Uint => TexelType::Uint,
                    SampleType::Depth => TexelType::Depth,
                },
                view_dimension: View::of(dim, is_arrayed)?,
                multisampled: is_multisampled,
            },
            Resource::StorageTexture {
                dim,
                is_arrayed,
                format,
                is_readable,
                is_writable,
            } => Self::StorageTexture {
                access: match (is_readable, is_writable) {
                    _ if binding.has_atomics => Access::Atomic,
                    (true, true) => Access::ReadWrite,
                    (true, false) => Access::ReadOnly,
                    (false, _) => Access::WriteOnly,
                },
                format: (binding.texel_format)
                    .map_or_else(|| anyhow::Ok(Format::of(format)?.name), Ok)?
                    .into(),
                view_dimension: View::of(dim, is_arrayed)?,
            },
            other => bail!("the runners lack the resource {}", other.name()),
        })
    }

    /// Whether both are buffers, both samplers, both textures or both storage textures.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    pub(super) fn view(&self) -> Option<View> {
        match *self {
            Self::Texture { view_dimension, .. } | Self::StorageTexture { view_dimension, .. } => {
                Some(view_dimension)
            }
            _ => None,
        }
    }

    /// Whether WebGPU forbids a filtering sampler with it.
    pub(super) fn is_unfilterable(&self) -> bool {
        matches!(
            self,
            Self::Texture {
                sample_type: TexelType::Depth | TexelType::Sint | TexelType::Uint,
                ..
            }
        )
    }
}
