//! The pipeline that makes a shader count what it runs.

use std::collections::BTreeSet;

use spirv_nest::{Capability, Decoration, Editor, ExecutionModel, Id, Module};

use super::counting::{LaneState, VULKAN_1_1};
use super::map::{self, BlockRecord, BranchRecord, CoverageMap, Map, StretchRecord};
use super::{lanes, probes};
use crate::{Pass, PassError, run_passes};

pub(super) const PASSES: &[Pass<Instrumenting>] = &[probes::place, lanes::track];

/// The position of the version in a module's header.
const VERSION_WORD: usize = 1;

/// The options of [`instrument`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstrumentOptions {
    /// The descriptor set of the new storage buffer.
    pub set: u32,
    /// The binding of the new storage buffer, which must be free.
    pub binding: u32,
    /// Whether to count the lanes of subgroups too. This raises an older module to SPIR-V 1.3.
    pub lanes: bool,
}

impl InstrumentOptions {
    /// Options for a buffer at this set and binding, without counting lanes.
    pub fn new(set: u32, binding: u32) -> Self {
        Self {
            set,
            binding,
            lanes: false,
        }
    }
}

/// The result of [`instrument`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instrumented {
    /// The new module.
    pub module: Module<'static>,
    /// The size of the module's counter buffer, and which of its words count what.
    pub map: CoverageMap,
    /// The device features that the new module needs, by Vulkan's names.
    pub features: Vec<&'static str>,
}

/// The state that the [`PASSES`] share: the options, and the contents of the map.
pub(super) struct Instrumenting {
    pub(super) options: InstrumentOptions,
    /// The variables for counting lanes, once they are declared.
    pub(super) lanes: Option<LaneState>,
    /// The size of the buffer in words.
    pub(super) words: u32,
    pub(super) blocks: Vec<BlockRecord>,
    pub(super) branches: Vec<BranchRecord>,
    pub(super) stretches: Vec<StretchRecord>,
}

impl Instrumenting {
    pub(super) fn new(options: InstrumentOptions) -> Self {
        Self {
            options,
            lanes: None,
            words: 0,
            blocks: Vec::new(),
            branches: Vec::new(),
            stretches: Vec::new(),
        }
    }
}

/// Makes a shader count how often each of its blocks and branches runs, in one storage buffer.
///
/// It adds no branch, and moves no instruction.
///
/// # Errors
///
/// If the binding is taken, or the module is a kernel or is invalid.
pub fn instrument(
    input: &Module<'_>,
    options: &InstrumentOptions,
) -> Result<Instrumented, PassError> {
    spirv_nest::require_defined_ids(input)?;
    require_fit(input, options)?;
    let raised = (options.lanes && input.version() < VULKAN_1_1).then(|| with_subgroups(input));
    let mut editor = Editor::new(raised.as_ref().unwrap_or(input));
    let mut job = Instrumenting::new(options.clone());
    run_passes(&mut editor, &mut job, PASSES)?;
    let result = editor.finish()?;
    let map = Map {
        format: if job.stretches.is_empty() {
            map::PLAIN_FORMAT
        } else {
            map::LATEST_FORMAT
        },
        words: job.words as usize,
        set: options.set,
        binding: options.binding,
        lanes: options.lanes,
        module: map::fingerprint(input),
        instrumented: map::fingerprint(&result),
        blocks: job.blocks,
        branches: job.branches,
        stretches: job.stretches,
    };
    Ok(Instrumented {
        module: result,
        map: CoverageMap(map),
        features: features(input, options),
    })
}

fn require_fit(
    module: &Module<'_>,
    &InstrumentOptions { set, binding, .. }: &InstrumentOptions,
) -> Result<(), PassError> {
    if module.capabilities().any(|it| it == Capability::Kernel) {
        return Err(PassError::Unfit(
            "it is an OpenCL kernel, which has no descriptor sets".into(),
        ));
    }
    match (module.variables()).find(|it| slot_of(module, it.id) == Some((set, binding))) {
        Some(variable) => {
            let name = module
                .name(variable.id)
                .filter(|it| !it.is_empty())
                .map(|it| format!(" ({})", it.escape_debug()));
            Err(PassError::Unfit(format!(
                "set {set}, binding {binding} is taken by {}{}",
                variable.id,
                name.unwrap_or_default()
            )))
        }
        None => Ok(()),
    }
}

/// The set and binding of a variable.
fn slot_of(module: &Module<'_>, variable: Id) -> Option<(u32, u32)> {
    let number = |kind: Decoration| module.decoration(variable, kind)?.value();
    number(Decoration::DescriptorSet).zip(number(Decoration::Binding))
}

/// The module with its version raised to the first that has subgroup operations.
fn with_subgroups(module: &Module<'_>) -> Module<'static> {
    let mut words = module.to_words();
    words[VERSION_WORD] = u32::from_be_bytes([0, VULKAN_1_1.0, VULKAN_1_1.1, 0]);
    Module::from_words(&words)
        .expect("it was read before")
        .into_owned()
}

fn features(module: &Module<'_>, options: &InstrumentOptions) -> Vec<&'static str> {
    let of_stage = |model: ExecutionModel| match model {
        ExecutionModel::Fragment => Some("fragmentStoresAndAtomics"),
        _ if any_of!(model, ExecutionModel: Vertex TessellationControl TessellationEvaluation Geometry) => {
            Some("vertexPipelineStoresAndAtomics")
        }
        _ => None,
    };
    let features: BTreeSet<&str> = module
        .entry_points()
        .filter_map(|it| of_stage(it.model()))
        .collect();
    features
        .into_iter()
        .chain(
            options
                .lanes
                .then_some("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"),
        )
        .collect()
}
