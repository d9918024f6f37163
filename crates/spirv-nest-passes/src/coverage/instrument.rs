//! Adds the counters that a [`Plan`] asks for.

use std::collections::BTreeSet;

use spirv_nest::{
    Capability, ControlFlowStructurizer, Editor, ExecutionModel, FunctionEditor, Id, Module,
    Opcode, Place, Scalar,
};

use super::counting::{Counting, VULKAN_1_1};
use super::lanes::LaneTracker;
use super::map::{self, CoverageMap, Map};
use super::plan::{Plan, Probe};
use crate::PassError;
use crate::cursor::Cursor;
use crate::legalize::slot_of;

/// How to [`instrument`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstrumentOptions {
    /// The descriptor set of the new storage buffer.
    pub set: u32,
    /// Its binding, which must be free.
    pub binding: u32,
    /// Whether to count subgroups too. That makes an older module one of SPIR-V 1.3.
    pub lanes: bool,
}

impl InstrumentOptions {
    /// Options that count no lanes.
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
    /// The size of its buffer, and how to read that.
    pub map: CoverageMap,
    /// What the device must support for it, by Vulkan's names.
    pub features: Vec<&'static str>,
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
    let module = raised.as_ref().unwrap_or(input);
    let (mut plan, mut structurizer, mut trees) = (
        Plan::new(module, options.lanes),
        ControlFlowStructurizer::new(),
        Vec::new(),
    );
    for function in module.functions() {
        let (tree, first) = (structurizer.structurize(function)?, plan.probes.len());
        plan.add_function(&tree);
        trees.push((tree, first..plan.probes.len()));
    }

    let stride = map::words_per_counter(options.lanes);
    // Vulkan has no empty buffer.
    let words = stride * (plan.probes.len() as u32).max(1);
    let mut editor = Editor::new(module);
    let counting = Counting::new(&mut editor, module, options, words)?;
    let mut lanes = counting.lanes.map(|it| LaneTracker::new(module, it));
    for (tree, counters) in trees {
        editor.try_edit(&tree, |edit| {
            if let Some(lanes) = &mut lanes {
                lanes.track(edit, &tree)?;
            }
            counters.into_iter().try_for_each(|it| {
                raise(
                    edit,
                    module,
                    &counting,
                    &plan.probes[it],
                    stride * it as u32,
                )
            })
        })?;
    }
    let result = editor.finish()?;
    let map = Map {
        format: if plan.stretches.is_empty() {
            map::PLAIN_FORMAT
        } else {
            map::LATEST_FORMAT
        },
        words: words as usize,
        set: options.set,
        binding: options.binding,
        lanes: options.lanes,
        module: map::fingerprint(input),
        instrumented: map::fingerprint(&result),
        blocks: plan.blocks,
        branches: plan.branches,
        stretches: plan.stretches,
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
    match module
        .variables()
        .find(|it| slot_of(module, it.id) == Some((set, binding)))
    {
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

fn with_subgroups(module: &Module<'_>) -> Module<'static> {
    let mut words = module.to_words();
    words[1] = u32::from_be_bytes([0, VULKAN_1_1.0, VULKAN_1_1.1, 0]);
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

fn raise(
    edit: &mut FunctionEditor<'_>,
    module: &Module<'_>,
    counting: &Counting,
    probe: &Probe<'_>,
    word: u32,
) -> Result<(), PassError> {
    let place = match *probe {
        Probe::Start(label) => Place::Start(label),
        Probe::After(instruction) => Place::After(instruction),
        Probe::Truth(label, _) | Probe::Cases(label, _) => Place::End(label),
    };
    let mut cursor = Cursor::new(edit, module, place);
    let (uint, word, one) = (cursor.uint_type()?, cursor.uint(word)?, cursor.uint(1)?);
    let condition = |label: Id| {
        module
            .definition(label)
            .and_then(|it| module.block_of(it)?.condition())
            .expect("the block branches")
    };
    let amount = match probe {
        Probe::Start(_) | Probe::After(_) => one,
        Probe::Truth(label, truth) => {
            let operands = [
                condition(*label),
                cursor.uint(u32::from(*truth))?,
                cursor.uint(u32::from(!truth))?,
            ];
            cursor.compute(Opcode::Select, uint, &operands)?
        }
        Probe::Cases(label, literals) => {
            let (selector, mut amount) = (condition(*label), cursor.uint(0)?);
            for &literal in literals {
                let is_it = equals(&mut cursor, selector, literal)?;
                amount = cursor.compute(Opcode::Select, uint, &[is_it, one, amount])?;
            }
            amount
        }
    };
    let operands = [counting.function, word, amount];
    cursor.compute(Opcode::FunctionCall, counting.void, &operands)?;
    Ok(())
}

fn equals(cursor: &mut Cursor<'_, '_>, selector: Id, literal: u64) -> Result<Id, PassError> {
    let ty = cursor.module.type_of(selector).ok_or_else(|| {
        PassError::Unfit(format!(
            "no known instruction defines the selector {selector}, so its cases cannot be counted"
        ))
    })?;
    let words = cursor
        .module
        .ty(ty)
        .and_then(|it| Scalar::new(it, literal))
        .map(Scalar::literal)
        .unwrap_or_default();
    let (boolean, constant) = (
        cursor.bool_type()?,
        cursor.edit.declare_constant(Opcode::Constant, ty, &words)?,
    );
    Ok(cursor.compute(Opcode::IEqual, boolean, &[selector, constant])?)
}
