//! What a host can ask of the translation.

use super::storage_formats;
use crate::lower::{DEFAULT_ARRAY_STRIDE, DEFAULT_SAMPLER_OFFSET, Dialect, Slot};
use crate::{Assumption, PassError, Setting};

/// Where push constants go for WebGPU: the last binding of the one group that every pipeline has.
const DEFAULT_PUSH_CONSTANTS: Slot = (0, 999);

/// The kind of WGSL to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WgslTarget {
    /// Standard WGSL, for browsers. wgpu accepts it too, unless the shader uses subgroups.
    #[default]
    WebGpu,
    /// WGSL with naga's extensions, for wgpu on a native device.
    Wgpu,
}

impl WgslTarget {
    /// Every target.
    pub const ALL: &[Self] = &[Self::WebGpu, Self::Wgpu];

    /// Its name as a value of the command's `--for` option.
    pub fn name(self) -> &'static str {
        match self {
            Self::WebGpu => "webgpu",
            Self::Wgpu => "wgpu",
        }
    }

    pub(super) fn dialect(self) -> Dialect {
        match self {
            Self::WebGpu => Dialect::WebGpu,
            Self::Wgpu => Dialect::Wgpu,
        }
    }
}

/// The options of [`to_wgsl`](crate::to_wgsl).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WgslOptions {
    /// The kind of WGSL to write. The default is standard WGSL.
    pub target: WgslTarget,
    /// What is added to the binding of a sampler that has to move, because it is split off a combined image
    /// sampler or shares its binding with another kind of resource. The default is 500.
    pub sampler_offset: u32,
    /// The distance between the bindings of the elements of a split array of resources: element `i` is at the
    /// array's binding plus `i * array_stride`. The default is 20.
    pub array_stride: u32,
    /// The formats of the storage images that declare none, by set and binding. Each format has its WebGPU
    /// name, such as `rgba8unorm`. An entry for a binding that holds no storage image is ignored.
    pub image_formats: Vec<((u32, u32), String)>,
    /// The promises that the host makes about how it uses the shader. There are none by default.
    pub assumptions: Vec<Assumption>,
    /// The group and binding of the uniform buffer that push constants become. By default that is group 0,
    /// binding 999 for WebGPU, and they stay immediates for wgpu.
    pub push_constants: Option<(u32, u32)>,
    /// The name of the one entry point to translate. The default is all of them.
    pub entry_point: Option<String>,
    /// Fixed values for specialization constants, by `SpecId`. A `SpecId` that the module lacks is ignored.
    pub constants: Vec<(u32, Setting)>,
}

impl Default for WgslOptions {
    fn default() -> Self {
        Self {
            target: WgslTarget::default(),
            sampler_offset: DEFAULT_SAMPLER_OFFSET,
            array_stride: DEFAULT_ARRAY_STRIDE,
            image_formats: Vec::new(),
            assumptions: Vec::new(),
            push_constants: None,
            entry_point: None,
            constants: Vec::new(),
        }
    }
}

impl WgslOptions {
    pub(super) fn push_constant_slot(&self) -> Option<Slot> {
        let default = (self.target == WgslTarget::WebGpu).then_some(DEFAULT_PUSH_CONSTANTS);
        self.push_constants.or(default)
    }

    pub(super) fn checked_array_stride(&self) -> Result<u32, PassError> {
        match self.array_stride {
            0 => Err(PassError::Unfit(
                "the stride of arrays is 0, so their elements would share a binding".into(),
            )),
            stride => Ok(stride),
        }
    }

    pub(super) fn checked_image_formats(&self) -> Result<Vec<(Slot, &'static str)>, PassError> {
        let format_names = || storage_formats().map(|it| it.1);
        let check = |(slot, name): &(Slot, String)| match format_names().find(|it| it == name) {
            Some(known) => Ok((*slot, known)),
            None => Err(PassError::Unfit(format!(
                "`{}` is no format of a storage texture; those are {}",
                name.escape_debug(),
                Vec::from_iter(format_names()).join(", ")
            ))),
        };
        self.image_formats.iter().map(check).collect()
    }
}
