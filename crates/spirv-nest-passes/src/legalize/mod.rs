//! Makes a Vulkan shader one that naga, the shader translator of wgpu, takes.
//!
//! Each cure is a step from one valid module to the next, which does nothing unless it is needed. What
//! no step has cured, [`obstacles`] names.

mod bindings;
mod calls;
mod declarations;
mod demotion;
mod equivalents;
mod instructions;
mod layers;
mod layout;
mod obstacles;
mod push_constants;
mod report;
mod row_major;
mod samplers;
mod spec_constants;
mod support;
mod varyings;

use std::borrow::Cow;

use spirv_nest::analysis::Target;
use spirv_nest::{EditError, Finding, Module, Profile, RewriteError, StructureError};

pub(crate) use bindings::slot_of;
pub use bindings::{Binding, Count, Resource, SampleType};
pub use report::{Assumption, HostChange, Obstacle};

/// How to [`legalize`].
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
    /// What to give to wgpu. It is the input, byte for byte, if that needed nothing.
    pub module: Module<'static>,
    /// Every resource of the new module, by set and binding.
    pub bindings: Vec<Binding>,
    /// All that the host must know to have changed.
    pub changes: Vec<HostChange>,
    /// What a browser would refuse for want of uniformity. Native wgpu does not mind.
    pub findings: Vec<Finding>,
}

/// Why [`legalize`] has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LegalizeError {
    /// All that cannot be cured. `Display` gives each a line.
    #[error("wgpu cannot take this shader:{}", .0.iter().map(|it| format!("\n  {it}")).collect::<String>())]
    Obstacles(Vec<Obstacle>),
    /// A function has no tree.
    #[error(transparent)]
    Structure(#[from] StructureError),
    /// The module is invalid, or the result would pass a limit.
    #[error(transparent)]
    Edit(#[from] EditError),
    /// Its control flow cannot be normalized.
    #[error(transparent)]
    Rewrite(#[from] RewriteError),
}

/// What the steps share.
struct Session<'s> {
    options: &'s LegalizeOptions,
    changes: Vec<HostChange>,
    /// Where each sampler that has moved comes from, by its set and binding.
    moves: Vec<((u32, u32), u32)>,
}

/// `None` from a step that changes nothing.
type Outcome = Result<Option<Module<'static>>, LegalizeError>;

type Step = fn(&Module<'_>, &mut Session<'_>) -> Outcome;

/// Debug information goes first, so that it holds on to nothing. Constants are fixed before the steps that
/// count the elements of arrays.
const STEPS: [Step; 12] = [
    declarations::drop_non_semantic,
    spec_constants::resolve,
    calls::inline,
    samplers::split,
    layers::round,
    layers::declare_coordinates,
    row_major::transpose,
    push_constants::flatten,
    varyings::split,
    equivalents::substitute,
    demotion::kill,
    declarations::tidy,
];

/// Rewrites a vertex, fragment or compute shader so that naga 31 takes it, with the same meaning.
///
/// Every resource keeps its set and binding, but for the samplers that [`Legalized::changes`] names.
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
/// If the shader uses what naga lacks and no exact cure is known, or is invalid.
pub fn legalize(
    module: &Module<'_>,
    options: &LegalizeOptions,
) -> Result<Legalized, LegalizeError> {
    spirv_nest::require_defined_ids(module)?;
    obstacles::require_stages(module)?;
    // The steps need structure, and no dead code that uses what they remove. Few shaders lack either.
    let (cured, session) = cure(module, options).or_else(|_| {
        let normalized = spirv_nest::normalize(module, Profile::Naga)?.into_module();
        let (cured, session) = cure(&normalized, options)?;
        Ok::<_, LegalizeError>((Cow::Owned(cured.into_owned().into_owned()), session))
    })?;
    let bindings = bindings::list(&cured, &session.moves);
    obstacles::require_none(module, &cured, &bindings)?;

    let normalized = spirv_nest::normalize(&cured, Profile::Naga)?;
    let mut findings = spirv_nest::lint(module, Target::WebGpu).into_findings();
    findings.extend(normalized.added_findings(&cured, Target::WebGpu));
    Ok(Legalized {
        module: normalized.into_module(),
        bindings,
        changes: session.changes,
        findings,
    })
}

fn cure<'m, 's>(
    input: &'m Module<'m>,
    options: &'s LegalizeOptions,
) -> Result<(Cow<'m, Module<'m>>, Session<'s>), LegalizeError> {
    let mut session = Session {
        options,
        changes: Vec::new(),
        moves: Vec::new(),
    };
    let mut module = Cow::Borrowed(input);
    for step in STEPS {
        if let Some(next) = step(&module, &mut session)? {
            module = Cow::Owned(next);
        }
    }
    Ok((module, session))
}
