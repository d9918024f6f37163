//! Lowers a Vulkan shader to the part of SPIR-V that WGSL can spell. Both [`to_wgsl`](crate::to_wgsl) and
//! [`legalize`](crate::legalize) stand on it.
//!
//! Each pass goes from one valid module to the next, and does nothing unless it is needed. A pass that
//! meets something without an exact equivalent notes an [obstacle](obstacles) and goes on, so that a
//! refusal names every cause.

pub(crate) mod bindings;
pub(crate) mod broadcasts;
pub(crate) mod built_ins;
pub(crate) mod initializers;
pub(crate) mod obstacles;
pub(crate) mod report;
pub(crate) mod sampling;
pub(crate) mod spec_constants;

mod arrays;
mod attachments;
mod barriers;
mod bits;
mod calls;
mod code;
mod composites;
mod constants;
mod debug_info;
mod depth;
mod dots;
mod floats;
mod geometry;
mod integers;
mod kills;
mod memory;
mod narrow;
mod pointers;
mod precision;
mod push_constants;
mod recipes;
mod samplers;
mod signedness;
mod subgroups;
mod tables;
mod uniform_inputs;

use std::collections::{BTreeMap, BTreeSet};

use spirv_nest::{Id, LiveModule, Module};

pub(crate) use barriers::{ATOMICS, AddedBarrier, refuse_divergent};
pub(crate) use code::ill_typed;
pub(crate) use kills::kill_function;
pub(crate) use precision::is_float_control;
use report::{Assumption, HostChange};
pub(crate) use tables::MAX_LISTED_ELEMENTS;

use crate::{Map, Pass, PassError};

/// The order matters:
///
/// - Constants are resolved first, since later passes count the elements of arrays. Debug information goes
///   next, so that it keeps nothing alive.
/// - After `calls::specialize`, each pointer into a buffer comes straight from its variable.
/// - Arrays of resources are split before memory is reshaped, which works on one buffer at a time.
/// - Push constants are flattened twice, since reshaping their memory can bring arrays back.
/// - Narrow integers are widened last, so that any other pass can compute with them.
pub(crate) const PASSES: &[Pass<Session>] = &[
    spec_constants::resolve,
    debug_info::drop,
    narrow::allow_arithmetic,
    attachments::fetch,
    calls::specialize,
    samplers::move_shared,
    samplers::split,
    built_ins::simplify_blocks,
    built_ins::drop_needless,
    subgroups::expand,
    uniform_inputs::pass_as_values,
    precision::require_assumption,
    barriers::strengthen,
    kills::end_invocations,
    composites::take_apart,
    floats::expand,
    geometry::expand,
    integers::expand,
    dots::expand,
    bits::regroup,
    tables::fold_long,
    push_constants::move_to_buffer,
    depth::separate,
    arrays::split,
    push_constants::flatten,
    memory::reshape,
    push_constants::flatten,
    narrow::widen,
];

/// These come last, since they also apply to the code that any other pass adds.
pub(crate) const LAST_PASSES: &[Pass<Session>] = &[signedness::match_types, constants::defer];

/// The consumer that the module is lowered for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// naga's reader of SPIR-V.
    #[default]
    Naga,
    /// The printer of WGSL with naga's extensions.
    Wgpu,
    /// The printer of standard WGSL.
    WebGpu,
}

/// A descriptor set and a binding.
pub(crate) type Slot = (u32, u32);

pub(crate) const DEFAULT_SAMPLER_OFFSET: u32 = 500;
pub(crate) const DEFAULT_ARRAY_STRIDE: u32 = 20;

/// The resource of the input that the host binds to a new variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Provenance {
    /// Its binding in the input.
    pub(crate) binding: u32,
    /// Its index, if it is an element of an array.
    pub(crate) element: Option<u32>,
}

/// What the passes share: first their options, and then what they report.
pub(crate) struct Session {
    pub(crate) dialect: Dialect,
    pub(crate) sampler_offset: u32,
    /// How far apart the bindings of the elements of a split array are.
    pub(crate) array_stride: u32,
    /// The format that the host names for each storage image without one.
    pub(crate) image_formats: Vec<(Slot, &'static str)>,
    pub(crate) assumptions: Vec<Assumption>,
    /// Where push constants go, if they become a uniform buffer.
    pub(crate) push_constants: Option<Slot>,
    /// The slots that hold a resource other than a sampler in some stage of the pipeline.
    pub(crate) taken_slots: BTreeSet<Slot>,
    /// The slots whose textures another stage of the pipeline compares depths with.
    pub(crate) depth_slots: BTreeSet<Slot>,
    /// The slots in the input whose samplers another stage of the pipeline compares depths with.
    pub(crate) comparison_slots: BTreeSet<Slot>,
    /// The sets in which another stage of the pipeline has a uniform buffer.
    pub(crate) uniform_sets: BTreeSet<u32>,
    /// The `SpecId`s that another stage of the pipeline has to fix.
    pub(crate) fixed_constants: BTreeSet<u32>,
    /// The length of the input, from which the limits on the result follow.
    pub(crate) input_words: usize,
    /// The id bound at which the module counts as too large.
    pub(crate) max_bound: u32,

    pub(crate) changes: Vec<HostChange>,
    /// The original binding of each sampler that has moved, by its new slot.
    pub(crate) moves: BTreeMap<Slot, u32>,
    /// What each copy of a resource, and each element of a split array, stands for. The key is its variable.
    pub(crate) provenances: Map<Id, Provenance>,
    pub(crate) found: Vec<obstacles::Found>,
    /// The functions that passes have added, by their name and the type of their first parameter.
    pub(crate) helpers: BTreeMap<(&'static str, Id), Id>,
    /// The variable of the input that each new variable replaces.
    pub(crate) origins: BTreeMap<Id, Id>,
    pub(crate) added_barriers: Vec<AddedBarrier>,
    /// The functions that [`broadcasts`] has added.
    pub(crate) broadcasts: Vec<Id>,
    pub(crate) has_new_branches: bool,
    pub(crate) has_reshaped_memory: bool,
}

impl Default for Session {
    fn default() -> Self {
        Self {
            dialect: Dialect::default(),
            sampler_offset: DEFAULT_SAMPLER_OFFSET,
            array_stride: DEFAULT_ARRAY_STRIDE,
            image_formats: Vec::new(),
            assumptions: Vec::new(),
            push_constants: None,
            taken_slots: BTreeSet::new(),
            depth_slots: BTreeSet::new(),
            comparison_slots: BTreeSet::new(),
            uniform_sets: BTreeSet::new(),
            fixed_constants: BTreeSet::new(),
            input_words: 0,
            max_bound: u32::MAX,
            changes: Vec::new(),
            moves: BTreeMap::new(),
            provenances: Map::default(),
            found: Vec::new(),
            helpers: BTreeMap::new(),
            origins: BTreeMap::new(),
            added_barriers: Vec::new(),
            broadcasts: Vec::new(),
            has_new_branches: false,
            has_reshaped_memory: false,
        }
    }
}

/// How many ids the lowering may add to any module, and how many more for each of its words.
const MAX_NEW_IDS: u32 = 100_000;
const MAX_NEW_IDS_PER_WORD: u32 = 8;

impl Session {
    pub(crate) fn new(dialect: Dialect, input: &Module<'_>) -> Self {
        let input_words = words_in(input);
        let growth = MAX_NEW_IDS + MAX_NEW_IDS_PER_WORD * input_words as u32;
        Self {
            dialect,
            input_words,
            max_bound: input.id_bound().saturating_add(growth),
            ..Self::default()
        }
    }

    /// Notes an obstacle. `subject` is a value, a variable or a block that shows where it is.
    pub(crate) fn refuse(&mut self, cause: impl Into<String>, subject: Option<Id>) {
        self.found.push((cause.into(), None, subject));
    }

    /// Whether the host has made `assumption`. If so, the result is reported to rely on it.
    fn relies_on(&mut self, assumption: Assumption) -> bool {
        let is_made = self.assumptions.contains(&assumption);
        if is_made {
            self.report(HostChange::Assumed(assumption));
        }
        is_made
    }

    /// Tells the host of a change, once.
    pub(crate) fn report(&mut self, change: HostChange) {
        if !self.changes.contains(&change) {
            self.changes.push(change);
        }
    }

    /// The resource of the input that the host binds to `variable`, which is at `slot`.
    pub(crate) fn provenance(&self, variable: Id, slot: Slot, is_sampler: bool) -> Provenance {
        let moved_from = self.moves.get(&slot).filter(|_| is_sampler);
        (self.provenances.get(&variable).copied()).unwrap_or(Provenance {
            binding: *moved_from.unwrap_or(&slot.1),
            element: None,
        })
    }

    /// Fails once the passes have added too much. `cause` says what is being added.
    fn require_room(&self, module: &LiveModule, cause: &str) -> Result<(), PassError> {
        match module.id_bound() <= self.max_bound {
            true => Ok(()),
            false => Err(PassError::Unfit(format!(
                "the result would be too large, because of {cause}: the limit is {MAX_NEW_IDS} new values, and {MAX_NEW_IDS_PER_WORD} more for each word of the input"
            ))),
        }
    }
}

/// Whether any block has a successor. If none has, the control flow needs no rewrite.
pub(crate) fn has_branches(module: &Module<'_>) -> bool {
    let mut blocks = module.functions().flat_map(|it| it.blocks());
    blocks.any(|it| it.edges().len() > 0)
}

/// The length of a module, to within its last function.
pub(crate) fn words_in(module: &Module<'_>) -> usize {
    let last_block = module.functions().last().and_then(|it| it.blocks().last());
    (last_block.and_then(|it| it.terminator())).map_or(0, |it| it.offset())
}
