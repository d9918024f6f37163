//! Rewrites a Vulkan shader so that naga, the shader translator of wgpu, accepts it.
//!
//! Each fix is a pass from one valid module to the next, which does nothing unless it is needed. All run on
//! one editor. [`obstacles`] then names whatever no pass has fixed.

mod bindings;
mod built_ins;
mod calls;
mod declarations;
mod demotion;
mod equivalents;
mod instructions;
mod layers;
mod layout;
mod obstacles;
mod pointers;
mod push_constants;
mod report;
mod row_major;
mod samplers;
mod sampling;
mod spec_constants;
mod support;
mod varyings;

use std::collections::BTreeMap;

use spirv_nest::{Editor, Function, Module, Profile};

use crate::{Pass, PassError, run_passes};
pub use bindings::{Binding, Count, Resource, SampleType};
pub use report::{Assumption, HostChange, Obstacle};

/// The options of [`legalize`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LegalizeOptions {
    /// A sampler that is split off, or shares a binding, moves to its binding plus this. The default
    /// is 500.
    pub sampler_offset: u32,
    /// What the host promises. The default is nothing.
    pub assumptions: Vec<Assumption>,
}

impl Default for LegalizeOptions {
    fn default() -> Self {
        Self {
            sampler_offset: 500,
            assumptions: Vec::new(),
        }
    }
}

/// The result of [`legalize`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Legalized {
    /// The module to give to wgpu. It is the input, byte for byte, if that needed no change.
    pub module: Module<'static>,
    /// Every resource of the new module, by set and binding.
    pub bindings: Vec<Binding>,
    /// Every change that the host must know of.
    pub changes: Vec<HostChange>,
}

/// What the passes share.
#[derive(Default)]
struct Session {
    options: LegalizeOptions,
    changes: Vec<HostChange>,
    /// The original binding of each sampler that has moved, by its new set and binding.
    moves: BTreeMap<(u32, u32), u32>,
    /// The obstacles that passes have found.
    found: Vec<obstacles::Found>,
}

/// Constants are resolved first: they are evaluated on a snapshot, which is free before the first edit, and
/// later passes count the elements of arrays. Debug information goes next, so that it keeps nothing alive.
/// `drop_unused` is last, since it also reports the refused declarations that have to stay.
const PASSES: &[Pass<Session>] = &[
    spec_constants::resolve,
    declarations::drop_debug_info,
    calls::inline,
    samplers::move_shared,
    samplers::split,
    layers::round,
    layers::declare_coordinates,
    row_major::transpose,
    push_constants::flatten,
    built_ins::drop_assumed,
    varyings::split,
    equivalents::substitute,
    demotion::kill,
    declarations::drop_needless,
    declarations::mark_flat,
    declarations::mark_blend_source,
    declarations::drop_unused,
];

/// Rewrites a vertex, fragment or compute shader so that naga 31 takes it, with the same meaning.
///
/// Every resource keeps its set and binding, except for the samplers that [`Legalized::changes`] names.
///
/// ```
/// use spirv_nest_passes::{LegalizeOptions, legalize};
///
/// # let bytes = testkit::fixture("shaders/material.spv");
/// let result = legalize(&spirv_nest::Module::from_bytes(&bytes)?, &LegalizeOptions::default())?;
/// let words = result.module.to_words();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// [`PassError::Obstacles`] if the shader uses what naga lacks and no exact fix is known. Another error if it
/// is invalid.
pub fn legalize(module: &Module<'_>, options: &LegalizeOptions) -> Result<Legalized, PassError> {
    // The editor needs structured control flow, which a function without a branch always has.
    let has_branch = |it: Function<'_>| it.blocks().any(|it| it.edges().len() > 0);
    let restructured = match module.functions().any(has_branch) {
        true => Some(spirv_nest::restructure(module)?),
        false => spirv_nest::require_defined_ids(module).map(|()| None)?,
    };
    let structured = restructured.as_ref().map_or(module, |it| it.module());
    obstacles::require_stages(module)?;
    let mut editor = Editor::new(structured);
    let mut session = Session {
        options: options.clone(),
        ..Session::default()
    };
    run_passes(&mut editor, &mut session, PASSES)?;
    let bindings = bindings::list(&mut editor, &session.moves)?;
    obstacles::require_none(module, &editor, &bindings, session.found)?;
    let normalized = match editor.is_modified() {
        true => spirv_nest::normalize(&editor.finish()?, Profile::Naga)?,
        false => spirv_nest::normalize(structured, Profile::Naga)?,
    };
    Ok(Legalized {
        module: normalized.into_module(),
        bindings,
        changes: session.changes,
    })
}

#[cfg(test)]
mod tests;
