//! What a host can ask of the translation.

use crate::lower::{DEFAULT_SAMPLER_OFFSET, Dialect, Slot};
use crate::{Assumption, Setting};

/// Where push constants go for WebGPU: the last binding of the one group that every pipeline has.
const DEFAULT_PUSH_CONSTANTS: Slot = (0, 999);

/// The kind of WGSL to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WgslTarget {
    /// Standard WGSL, which every browser takes. So does wgpu, unless the shader uses subgroups.
    #[default]
    WebGpu,
    /// WGSL with naga's extensions, for wgpu on a native device.
    Wgpu,
}

impl WgslTarget {
    /// Every target.
    pub const ALL: &[Self] = &[Self::WebGpu, Self::Wgpu];

    /// Its name after `--for`.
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
    /// The default is standard WGSL.
    pub target: WgslTarget,
    /// A sampler that is split off, or shares a binding, moves to its binding plus this. The default
    /// is 500.
    pub sampler_offset: u32,
    /// What the host promises. The default is nothing.
    pub assumptions: Vec<Assumption>,
    /// The group and binding of the uniform buffer that push constants become. By default that is group 0,
    /// binding 999 for WebGPU, and they stay immediates for wgpu.
    pub push_constants: Option<(u32, u32)>,
    /// The name of the one entry point to translate. The default is all of them.
    pub entry_point: Option<String>,
    /// The specialization constants to fix, by `SpecId`. One that the module lacks is ignored.
    pub constants: Vec<(u32, Setting)>,
}

impl Default for WgslOptions {
    fn default() -> Self {
        Self {
            target: WgslTarget::default(),
            sampler_offset: DEFAULT_SAMPLER_OFFSET,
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
}
