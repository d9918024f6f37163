//! The texel formats that the runners know.

use anyhow::{Context, Result};
use ash::vk;
use spirv_nest::ImageFormat;

use super::contents::Number;

/// One format, by each API's name for it.
pub(super) struct Format {
    pub(super) name: &'static str,
    /// `Unknown` for a depth format.
    spirv: ImageFormat,
    pub(super) vulkan: vk::Format,
    pub(super) wgpu: wgpu::TextureFormat,
}

macro_rules! formats {
    ($($name:literal $spirv:ident $vulkan:ident $wgpu:ident,)*) => {
        &[$(Format {
            name: $name,
            spirv: ImageFormat::$spirv,
            vulkan: vk::Format::$vulkan,
            wgpu: wgpu::TextureFormat::$wgpu,
        }),*]
    };
}

const FORMATS: &[Format] = formats! {
    "rgba32float" Rgba32f R32G32B32A32_SFLOAT Rgba32Float,
    "rgba32sint" Rgba32i R32G32B32A32_SINT Rgba32Sint,
    "rgba32uint" Rgba32ui R32G32B32A32_UINT Rgba32Uint,
    "rg32float" Rg32f R32G32_SFLOAT Rg32Float,
    "rg32sint" Rg32i R32G32_SINT Rg32Sint,
    "rg32uint" Rg32ui R32G32_UINT Rg32Uint,
    "r32float" R32f R32_SFLOAT R32Float,
    "r32sint" R32i R32_SINT R32Sint,
    "r32uint" R32ui R32_UINT R32Uint,
    "rgba16float" Rgba16f R16G16B16A16_SFLOAT Rgba16Float,
    "rgba16sint" Rgba16i R16G16B16A16_SINT Rgba16Sint,
    "rgba16uint" Rgba16ui R16G16B16A16_UINT Rgba16Uint,
    "rgba16unorm" Rgba16 R16G16B16A16_UNORM Rgba16Unorm,
    "rgba16snorm" Rgba16Snorm R16G16B16A16_SNORM Rgba16Snorm,
    "rg16float" Rg16f R16G16_SFLOAT Rg16Float,
    "rg16sint" Rg16i R16G16_SINT Rg16Sint,
    "rg16uint" Rg16ui R16G16_UINT Rg16Uint,
    "rg16unorm" Rg16 R16G16_UNORM Rg16Unorm,
    "rg16snorm" Rg16Snorm R16G16_SNORM Rg16Snorm,
    "r16float" R16f R16_SFLOAT R16Float,
    "r16sint" R16i R16_SINT R16Sint,
    "r16uint" R16ui R16_UINT R16Uint,
    "r16unorm" R16 R16_UNORM R16Unorm,
    "r16snorm" R16Snorm R16_SNORM R16Snorm,
    "rgba8unorm" Rgba8 R8G8B8A8_UNORM Rgba8Unorm,
    "rgba8snorm" Rgba8Snorm R8G8B8A8_SNORM Rgba8Snorm,
    "rgba8sint" Rgba8i R8G8B8A8_SINT Rgba8Sint,
    "rgba8uint" Rgba8ui R8G8B8A8_UINT Rgba8Uint,
    "rg8unorm" Rg8 R8G8_UNORM Rg8Unorm,
    "rg8snorm" Rg8Snorm R8G8_SNORM Rg8Snorm,
    "rg8sint" Rg8i R8G8_SINT Rg8Sint,
    "rg8uint" Rg8ui R8G8_UINT Rg8Uint,
    "r8unorm" R8 R8_UNORM R8Unorm,
    "r8snorm" R8Snorm R8_SNORM R8Snorm,
    "r8sint" R8i R8_SINT R8Sint,
    "r8uint" R8ui R8_UINT R8Uint,
    "rgb10a2unorm" Rgb10A2 A2B10G10R10_UNORM_PACK32 Rgb10a2Unorm,
    "rgb10a2uint" Rgb10a2ui A2B10G10R10_UINT_PACK32 Rgb10a2Uint,
    "rg11b10ufloat" R11fG11fB10f B10G11R11_UFLOAT_PACK32 Rg11b10Ufloat,
    "depth16unorm" Unknown D16_UNORM Depth16Unorm,
    "depth32float" Unknown D32_SFLOAT Depth32Float,
};

impl Format {
    /// Panics unless the name is in the table.
    pub(super) fn named(name: &str) -> &'static Self {
        let found = FORMATS.iter().find(|it| it.name == name);
        found.unwrap_or_else(|| panic!("no format is named {name}"))
    }

    pub(super) fn of(format: ImageFormat) -> Result<&'static Self> {
        let found = FORMATS.iter().find(|it| it.spirv == format);
        found
            .filter(|it| !it.is_depth())
            .with_context(|| format!("the runners lack the format {format}"))
    }

    /// The format of one, two or four 32-bit numbers. Three get the format of four.
    pub(super) fn of_numbers(number: Number, count: u32) -> &'static Self {
        let first = match count {
            1 => 6,
            2 => 3,
            _ => 0,
        };
        &FORMATS[first + number as usize]
    }

    pub(super) fn is_depth(&self) -> bool {
        self.wgpu.has_depth_aspect()
    }

    pub(super) fn texel_bytes(&self) -> u32 {
        (self.wgpu.block_copy_size(None)).expect("no format has two aspects")
    }
}
