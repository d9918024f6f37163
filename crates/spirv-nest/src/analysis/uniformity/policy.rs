//! The rules of uniformity that differ from one target to another.

use super::sources::{Sources, Vulkan, Wgsl};

/// Whose rules of uniformity hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// Vulkan's, which ask what can really differ.
    #[default]
    Vulkan,
    /// WGSL's, as Chrome applies them to what naga writes. They are stricter: every input differs, and
    /// so does all global memory that a shader may write.
    WebGpu,
    /// WGSL's, as Chrome applies them to what `to_wgsl` of `spirv-nest-passes` writes. Unlike with
    /// [`WebGpu`](Self::WebGpu), the built-ins that WGSL calls uniform are so, such as the workgroup's id.
    Wgsl,
}

impl Target {
    pub(super) fn policy(self) -> &'static Policy {
        match self {
            Self::Vulkan => &VULKAN,
            Self::WebGpu => &WGSL_FROM_NAGA,
            Self::Wgsl => &WGSL_FROM_TRANSLATOR,
        }
    }
}

/// What a target says about each of the three parts of the analysis.
pub(super) struct Policy {
    pub(super) sources: &'static dyn Sources,
    pub(super) sync: SyncRules,
    pub(super) memory: MemoryRules,
}

/// Where invocations that have diverged reconverge.
#[derive(Clone, Copy)]
pub(super) struct SyncRules {
    /// Whether invocations can reconverge after a construct that also has a `break`, a `continue` or
    /// a return in it: at the continue target, or at the merge block if that exit is uniform.
    pub(super) reconverges_despite_exits: bool,
    /// Whether a `discard` leaves the invocation running as a helper, and so causes no divergence.
    pub(super) discard_only_demotes: bool,
}

/// How closely values are tracked through variables.
#[derive(Clone, Copy)]
pub(super) struct MemoryRules {
    /// Whether each component of a vector, a small array or a struct has its own uniformity.
    pub(super) splits_composites: bool,
    /// Whether the contents of Private variables are tracked. Otherwise the sources judge each load.
    pub(super) tracks_private: bool,
    /// Whether a variable without an initializer starts as zero, and not undefined.
    pub(super) zeroes_variables: bool,
    /// Whether an assignment in divergent control flow makes a variable divergent, whatever the value.
    pub(super) assignments_depend_on_control: bool,
    /// Whether each value that a loop computes counts as an assignment. A translator must put such a
    /// value in a variable to use it after the loop.
    pub(super) loop_values_are_assignments: bool,
}

const VULKAN: Policy = Policy {
    sources: &Vulkan,
    sync: SyncRules {
        reconverges_despite_exits: true,
        discard_only_demotes: false,
    },
    memory: MemoryRules {
        splits_composites: true,
        tracks_private: true,
        zeroes_variables: false,
        assignments_depend_on_control: false,
        loop_values_are_assignments: false,
    },
};

const WGSL_FROM_NAGA: Policy = Policy {
    sources: &Wgsl {
        has_uniform_built_ins: false,
    },
    sync: SyncRules {
        reconverges_despite_exits: false,
        discard_only_demotes: true,
    },
    memory: MemoryRules {
        splits_composites: false,
        tracks_private: false,
        zeroes_variables: true,
        assignments_depend_on_control: true,
        loop_values_are_assignments: false,
    },
};

const WGSL_FROM_TRANSLATOR: Policy = Policy {
    sources: &Wgsl {
        has_uniform_built_ins: true,
    },
    memory: MemoryRules {
        loop_values_are_assignments: true,
        ..WGSL_FROM_NAGA.memory
    },
    ..WGSL_FROM_NAGA
};
