//! Rewrites a Vulkan shader so that naga, the shader translator of wgpu, reads it with the same meaning.
//!
//! Most of that is the [lowering](crate::lower) to what WGSL can spell. The passes here work around what is
//! particular to naga's reader of SPIR-V, and [`obstacles`] then names whatever no pass has fixed.

mod bindings;
mod buffers;
mod declarations;
mod demotion;
mod equivalents;
mod instructions;
mod layers;
mod obstacles;
mod support;
mod varyings;

use spirv_nest::{Editor, Module, Profile};

use crate::lower::bindings::Binding;
use crate::lower::obstacles::{conclude, refuse_unwieldy_types};
use crate::lower::report::{Assumption, HostChange};
use crate::lower::{self, DEFAULT_SAMPLER_OFFSET, Dialect, Session};
use crate::{Pass, PassError, run_passes};

/// The options of [`legalize`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LegalizeOptions {
    /// What is added to the binding of a sampler that has to move, because it is split off a combined image
    /// sampler or shares its binding with another kind of resource. The default is 500.
    pub sampler_offset: u32,
    /// The promises that the host makes about how it uses the shader. There are none by default.
    pub assumptions: Vec<Assumption>,
}

impl Default for LegalizeOptions {
    fn default() -> Self {
        Self {
            sampler_offset: DEFAULT_SAMPLER_OFFSET,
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

/// The passes that must run before the lowering. The lowering has to see the kills that replace demotions,
/// and it replaces the variables of buffers.
const FIRST_PASSES: &[Pass<Session>] = &[demotion::kill, buffers::decorate_variables];

/// The passes that add code, which the last passes of the lowering must see.
const PASSES: &[Pass<Session>] = &[
    layers::round,
    layers::declare_coordinates,
    declarations::store_initializers,
    varyings::split,
    equivalents::substitute,
];

/// `drop_unused` is last, since it also reports the refused declarations that have to stay.
const LAST_PASSES: &[Pass<Session>] = &[
    buffers::tell_types_apart,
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
    let restructured = match lower::has_branches(module) {
        true => spirv_nest::restructure_if_needed(module)?,
        false => spirv_nest::require_defined_ids(module).map(|()| None)?,
    };
    let structured = restructured.as_ref().map_or(module, |it| it.module());
    let mut session = Session {
        sampler_offset: options.sampler_offset,
        assumptions: options.assumptions.clone(),
        ..Session::new(Dialect::Naga, module)
    };
    obstacles::refuse_stages(module, &mut session);
    conclude(&mut session, module)?;
    let mut editor = Editor::new(structured);
    refuse_unwieldy_types(&editor, &mut session);
    conclude(&mut session, module)?;
    for passes in [
        FIRST_PASSES,
        lower::PASSES,
        PASSES,
        lower::LAST_PASSES,
        LAST_PASSES,
    ] {
        run_passes(&mut editor, &mut session, passes)?;
    }
    let lowered = editor.checked_snapshot()?;
    let bindings = bindings::list(&lowered, &editor, &session.moves)?;
    obstacles::survey(&editor, &bindings, &mut session);
    lower::refuse_divergent(&lowered, &mut session);
    conclude(&mut session, module)?;
    let normalized = spirv_nest::normalize_if_needed(&lowered, Profile::Naga)?;
    Ok(Legalized {
        module: normalized.map_or_else(|| lowered.into_owned().into_owned(), |it| it.into_module()),
        bindings,
        changes: session.changes,
    })
}

#[cfg(test)]
mod tests;
