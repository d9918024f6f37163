//! Translates a Vulkan shader to WGSL.
//!
//! | Step | Where |
//! |---|---|
//! | Control flow gets the shapes that WGSL has | [`spirv_nest::normalize`] |
//! | Each instruction that is not on the allow-list is an obstacle | [`subset`] |
//! | The others become instructions that have one direct spelling | [`lower`] |
//! | The region trees become text | [`print`](mod@print) |
//! | WGSL's rules of uniformity are applied | [`uniformity`] |
//! | If they refuse a barrier, the branches before it are made uniform, and the text is printed again | [`guards`], [`continues`] |

mod continues;
mod guards;
mod limits;
mod link;
mod options;
mod print;
mod report;
mod subset;
mod uniformity;

use std::borrow::Cow;

use spirv_nest::analysis::CallGraph;
use spirv_nest::{Editor, Function, Module, Profile};

use guards::Guards;
use link::Agreement;
pub use link::{LinkError, link_to_wgsl};
pub use options::{WgslOptions, WgslTarget};
pub use print::storage_formats;
pub use report::{Override, Varying, Wgsl, WgslEntryPoint};
pub use subset::{WGSL_FUNCTIONS, WGSL_OPCODES};

use crate::lower::obstacles::{conclude, is_webgpu_stage, refuse_unwieldy_types};
use crate::lower::{self, Session, broadcasts};
use crate::{PassError, Set, run_passes, specialize};

/// Translates a vertex, fragment or compute shader to WGSL that computes the same.
///
/// Every resource keeps its set and binding, except where [`Wgsl::changes`] says otherwise. The same input
/// always gives the same text.
///
/// ```
/// use spirv_nest_passes::{WgslOptions, to_wgsl};
///
/// # let bytes = testkit::fixture("shaders/material.spv");
/// let wgsl = to_wgsl(&spirv_nest::Module::from_bytes(&bytes)?, &WgslOptions::default())?;
/// assert!(wgsl.source.contains("@fragment"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// [`PassError::Obstacles`] if the shader uses what the target lacks. Another error if the module is invalid,
/// if the options do not fit it, or if the result would be too large.
pub fn to_wgsl(module: &Module<'_>, options: &WgslOptions) -> Result<Wgsl, PassError> {
    translate(module, options, &Agreement::default())
}

fn translate(
    input: &Module<'_>,
    options: &WgslOptions,
    agreement: &Agreement,
) -> Result<Wgsl, PassError> {
    let mut session = Session {
        sampler_offset: options.sampler_offset,
        array_stride: options.checked_array_stride()?,
        image_formats: options.checked_image_formats()?,
        uniform_sets: agreement.uniform_sets.clone(),
        assumptions: options.assumptions.clone(),
        push_constants: options.push_constant_slot(),
        taken_slots: agreement.taken_slots.clone(),
        depth_slots: agreement.depth_slots.clone(),
        comparison_slots: agreement.comparison_slots.clone(),
        fixed_constants: agreement.fixed_constants.clone(),
        ..Session::new(options.target.dialect(), input)
    };
    let is_chosen = |name: &str| options.entry_point.as_deref().is_none_or(|it| it == name);
    let chosen = input.entry_points().filter(|it| is_chosen(&it.name()));
    if chosen.clone().next().is_none() {
        return Err(lacks_entry_point(input, options));
    }
    for entry_point in chosen.clone().filter(|it| !is_webgpu_stage(it.model())) {
        let cause = format!("the stage {}, which WebGPU lacks", entry_point.model());
        session.refuse(cause, Some(entry_point.function()));
    }
    conclude(&mut session, input)?;

    let specialized = match options.constants.is_empty() {
        true => Cow::Borrowed(input),
        false => Cow::Owned(specialize(input, &options.constants)?.module),
    };
    let normalized = with_wgsl_flow(&specialized)?;
    let mut editor = Editor::new(&normalized);
    refuse_unwieldy_types(&editor, &mut session);
    conclude(&mut session, input)?;
    if normalized.functions().len() > 1 {
        let roots = chosen.map(|it| it.function());
        let needed: Set<_> = CallGraph::new(&normalized)
            .reachable_from(roots)
            .into_iter()
            .collect();
        let mut needless = normalized
            .functions()
            .map(Function::id)
            .filter(|it| !needed.contains(it));
        editor.run(|editor| needless.try_for_each(|it| editor.globals().remove_function(it)))?;
    }
    subset::refuse_instructions(&editor, &mut session);

    // An obstacle can be the reason why a later step fails, and then it is the better error.
    let result = lower_and_print(editor, &normalized, &is_chosen, agreement, &mut session);
    conclude(&mut session, input)?;
    result
}

fn lower_and_print(
    mut editor: Editor<'_>,
    original: &Module<'_>,
    is_chosen: &dyn Fn(&str) -> bool,
    agreement: &Agreement,
    session: &mut Session,
) -> Result<Wgsl, PassError> {
    run_passes(&mut editor, session, lower::PASSES)?;
    run_passes(&mut editor, session, lower::LAST_PASSES)?;
    // Take a snapshot instead of finishing, to skip the editor's final check. The printer itself detects a
    // value that is used where it is not defined.
    let mut module = editor.snapshot()?.into_owned().into_owned();
    if session.has_new_branches {
        module = spirv_nest::normalize(&module, Profile::Naga)?.into_module();
    }
    let mut printed = print::print(&module, is_chosen, agreement, session)?;
    lower::refuse_divergent(&module, session);
    let mut verdict = uniformity::judge(&module, printed.effects, session.dialect);
    if !verdict.divergent_barriers.is_empty()
        && let Some([fixed, as_judged]) = fix_guards(&module, original, session)?
    {
        module = fixed;
        printed = print::print(&module, is_chosen, agreement, session)?;
        verdict = uniformity::judge(&as_judged, printed.effects, session.dialect);
    }
    verdict.refuse_barriers(session);
    let limits = limits::exceeded(&module, &printed);
    Ok(Wgsl {
        source: printed.source(&verdict.directives),
        entry_points: printed.entry_points,
        bindings: printed.bindings,
        changes: std::mem::take(&mut session.changes),
        overrides: printed.overrides,
        features: printed.features.into_iter().collect(),
        limits,
        immediate_size: printed.immediate_size,
        written_slots: printed.written_slots,
        module,
    })
}

/// The module in which the guards of barriers are made uniform as far as possible, and the same module as WGSL's rules
/// of uniformity see it. `None` if nothing would help.
fn fix_guards(
    module: &Module<'_>,
    original: &Module<'_>,
    session: &mut Session,
) -> Result<Option<[Module<'static>; 2]>, PassError> {
    let (mut guards, mut funnelled) = (Guards::of(module, original)?, None);
    if !guards.funnels.is_empty() {
        let module = funnelled.insert(continues::funnel(module, &guards.funnels)?);
        guards = Guards::of(module, original)?;
    }
    if guards.provable.is_empty() {
        return Ok(funnelled.map(|it| [it.clone(), it]));
    }
    let mut editor = Editor::new(funnelled.as_ref().unwrap_or(module));
    editor.run(|editor| broadcasts::add(editor, session, &guards.provable))?;
    let fixed = editor.snapshot()?.into_owned().into_owned();
    editor.run(|editor| broadcasts::stand_in_constants(editor, session))?;
    Ok(Some([fixed, editor.snapshot()?.into_owned().into_owned()]))
}

/// The module without fallthrough, early joins and breaks of several levels.
fn with_wgsl_flow<'m>(module: &'m Module<'m>) -> Result<Cow<'m, Module<'m>>, PassError> {
    if lower::has_branches(module) {
        let changed = spirv_nest::normalize_if_needed(module, Profile::Naga)?;
        return Ok(changed.map_or(Cow::Borrowed(module), |it| Cow::Owned(it.into_module())));
    }
    spirv_nest::require_defined_ids(module)?;
    Ok(Cow::Borrowed(module))
}

fn lacks_entry_point(module: &Module<'_>, options: &WgslOptions) -> PassError {
    let quoted = |name: &str| format!("`{}`", name.escape_debug());
    let names: Vec<String> = module.entry_points().map(|it| quoted(&it.name())).collect();
    PassError::Unfit(match &options.entry_point {
        Some(wanted) if !names.is_empty() => {
            format!(
                "the module has no entry point {}, only {}",
                quoted(wanted),
                names.join(", ")
            )
        }
        _ => "the module has no entry point".into(),
    })
}

#[cfg(test)]
mod tests;
