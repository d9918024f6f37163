//! The formats of storage textures, and what a device needs for each.

use spirv_nest::ImageFormat;

/// What a device needs to use a format in some way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Support {
    Core,
    /// WebGPU's feature `texture-formats-tier1`.
    Tier1,
    /// WebGPU's feature `texture-formats-tier2`.
    Tier2,
    /// WebGPU's feature `bgra8unorm-storage`.
    Bgra,
    /// wgpu, on a native device that allows it.
    Native,
}

pub(super) struct Format {
    pub(super) format: ImageFormat,
    pub(super) name: &'static str,
    /// For a texture that is only read or only written.
    pub(super) one_way: Support,
    /// For a texture that is both read and written.
    pub(super) both_ways: Support,
}

impl Format {
    /// The type of the components of a texel.
    pub(super) fn scalar(&self) -> &'static str {
        match self.name {
            name if name.ends_with("sint") => "i32",
            name if name.ends_with("uint") => "u32",
            _ => "f32",
        }
    }
}

/// The format of most canvases. SPIR-V has no name for it, so only a host can ask for it.
const BGRA8: Format = Format {
    format: ImageFormat::Unknown,
    name: "bgra8unorm",
    one_way: Support::Bgra,
    both_ways: Support::Native,
};

pub(super) fn format_named(name: &str) -> Option<&'static Format> {
    FORMATS.iter().chain([&BGRA8]).find(|it| it.name == name)
}

macro_rules! formats {
    ($($format:ident $name:literal $one_way:ident $both_ways:ident,)+) => {
        &[$(Format {
            format: ImageFormat::$format,
            name: $name,
            one_way: Support::$one_way,
            both_ways: Support::$both_ways,
        }),+]
    };
}

pub(super) const FORMATS: &[Format] = formats![
    Rgba32f "rgba32float" Core Tier2,
    Rgba16f "rgba16float" Core Tier2,
    R32f "r32float" Core Core,
    Rgba8 "rgba8unorm" Core Tier2,
    Rgba8Snorm "rgba8snorm" Core Native,
    Rg32f "rg32float" Core Native,
    Rg16f "rg16float" Tier1 Native,
    R11fG11fB10f "rg11b10ufloat" Tier1 Native,
    R16f "r16float" Tier1 Tier2,
    Rgba16 "rgba16unorm" Tier1 Native,
    Rgb10A2 "rgb10a2unorm" Tier1 Native,
    Rg16 "rg16unorm" Tier1 Native,
    Rg8 "rg8unorm" Tier1 Native,
    R16 "r16unorm" Tier1 Native,
    R8 "r8unorm" Tier1 Tier2,
    Rgba16Snorm "rgba16snorm" Tier1 Native,
    Rg16Snorm "rg16snorm" Tier1 Native,
    Rg8Snorm "rg8snorm" Tier1 Native,
    R16Snorm "r16snorm" Tier1 Native,
    R8Snorm "r8snorm" Tier1 Native,
    Rgba32i "rgba32sint" Core Tier2,
    Rgba16i "rgba16sint" Core Tier2,
    Rgba8i "rgba8sint" Core Tier2,
    R32i "r32sint" Core Core,
    Rg32i "rg32sint" Core Native,
    Rg16i "rg16sint" Tier1 Native,
    Rg8i "rg8sint" Tier1 Native,
    R16i "r16sint" Tier1 Tier2,
    R8i "r8sint" Tier1 Tier2,
    Rgba32ui "rgba32uint" Core Tier2,
    Rgba16ui "rgba16uint" Core Tier2,
    Rgba8ui "rgba8uint" Core Tier2,
    R32ui "r32uint" Core Core,
    Rg32ui "rg32uint" Core Native,
    Rg16ui "rg16uint" Tier1 Native,
    Rg8ui "rg8uint" Tier1 Native,
    R16ui "r16uint" Tier1 Tier2,
    R8ui "r8uint" Tier1 Tier2,
    Rgb10a2ui "rgb10a2uint" Tier1 Native,
];

/// Each format of a storage texture, with its name in WebGPU. SPIR-V lacks `bgra8unorm`, which comes as
/// [`ImageFormat::Unknown`].
pub fn storage_formats() -> impl Iterator<Item = (ImageFormat, &'static str)> {
    FORMATS
        .iter()
        .chain([&BGRA8])
        .map(|it| (it.format, it.name))
}
