//! Gives a second binding to a texture or a sampler that is used both with and without a depth comparison.
//!
//! In WGSL each kind of use needs another type. The comparisons keep the binding. The other samples and gathers get a
//! copy of the variable, at its binding plus half the sampler offset.

use std::collections::HashSet;

use spirv_nest::{Decoration, Editor, Id, LiveModule, StorageClass, Type};

use super::bindings::slot_of;
use super::code::{Numbers, Result, ill_typed, replace, variables_in};
use super::recipes::Recipe;
use super::sampling::{COMPARING, FILTERING, handles_used_by};
use super::{Dialect, HostChange, Session, initializers};
use crate::Map;

pub(super) fn separate(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    let compares = || COMPARING.iter().any(|&it| editor.has_opcode(it));
    let others_compare = !(session.depth_slots.is_empty() && session.comparison_slots.is_empty());
    if session.dialect == Dialect::Naga || !(others_compare || compares()) {
        return Ok(());
    }
    let (compared, mut copies) = (handles_used_by(editor, &COMPARING), Map::default());
    move_plain_aliases(editor, session, &compared)?;
    for inst in editor.find(&FILTERING) {
        let recipe = Recipe::of(editor, inst);
        let mut substitutes = Map::default();
        for &variable in &recipe.variables {
            if compared.contains(&variable) || is_compared_elsewhere(editor, session, variable) {
                let copy = match copies.get(&variable) {
                    Some(&known) => known,
                    None => *copies
                        .entry(variable)
                        .or_insert(copy_of(editor, session, variable)?),
                };
                substitutes.insert(variable, copy);
            }
        }
        if !substitutes.is_empty() {
            replace(editor, inst, |code| {
                Ok(recipe
                    .repeat(code, substitutes)?
                    .expect("a sample has a result"))
            })?;
        }
    }
    Ok(())
}

/// Moves each variable that shares its binding with a compared one, and is not compared itself. For HLSL, glslang
/// declares a texture twice if it has both kinds of use.
fn move_plain_aliases(
    editor: &mut Editor<'_>,
    session: &mut Session,
    compared: &HashSet<Id>,
) -> Result<()> {
    let variables = variables_in(editor, |it| it == StorageClass::UniformConstant)
        .into_iter()
        .map(|it| it.id);
    let (comparing, others): (Vec<Id>, Vec<Id>) = variables.partition(|it| compared.contains(it));
    let place_of = |id: Id| {
        slot_of(editor, id).map(|slot| {
            (
                slot,
                session.provenance(id, slot, is_sampler(editor, id)),
                is_sampler(editor, id),
            )
        })
    };
    let places = Vec::from_iter(comparing.into_iter().filter_map(place_of));
    let is_alias =
        |&id: &Id| place_of(id).is_some_and(|it| places.contains(&it)) && editor.is_used(id);
    for alias in Vec::from_iter(others.into_iter().filter(is_alias)) {
        let copy = copy_of(editor, session, alias)?;
        // A module may declare one pointer type twice.
        let ty = editor.type_id_of(alias)?;
        editor.set_result_type(copy, ty)?;
        editor.replace_all_uses(alias, copy)?;
        editor.globals().remove_variable(alias)?;
    }
    Ok(())
}

fn is_sampler(module: &LiveModule, variable: Id) -> bool {
    (module.pointee(variable))
        .is_some_and(|it| module.ty(module.innermost_element(it)) == Some(Type::Sampler))
}

/// Whether another stage of the pipeline compares depths with the texture or the sampler in `variable`.
fn is_compared_elsewhere(module: &LiveModule, session: &Session, variable: Id) -> bool {
    slot_of(module, variable).is_some_and(|slot| match is_sampler(module, variable) {
        true => (session.comparison_slots)
            .contains(&(slot.0, session.provenance(variable, slot, true).binding)),
        false => session.depth_slots.contains(&slot),
    })
}

fn copy_of(editor: &mut Editor<'_>, session: &mut Session, original: Id) -> Result {
    let held = editor
        .pointee(original)
        .ok_or_else(|| ill_typed(original))?;
    let copy = editor
        .globals()
        .add_variable(StorageClass::UniformConstant, held, None)?;
    initializers::take_over(editor, session, original, copy)?;
    if let Some((set, from)) = slot_of(editor, original) {
        let is_sampler = is_sampler(editor, original);
        let to = from.saturating_add(session.sampler_offset.div_ceil(2));
        editor
            .globals()
            .decorate(copy, Decoration::Binding, &[to])?;
        session
            .provenances
            .insert(copy, session.provenance(original, (set, from), is_sampler));
        session.report(HostChange::CopiedResource { set, from, to });
    }
    Ok(copy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_sample_without_a_comparison_gets_copies() {
        let source = "OpDecorate %map DescriptorSet 0
            OpDecorate %map Binding 3
            %float = OpTypeFloat 32
            %vec2 = OpTypeVector %float 2
            %vec4 = OpTypeVector %float 4
            %zero = OpConstant %float 0.0
            %corner = OpConstantNull %vec2
            %image = OpTypeImage %float 2D 0 0 0 1 Unknown
            %combined = OpTypeSampledImage %image
            %to_combined = OpTypePointer UniformConstant %combined
            %map = OpVariable %to_combined UniformConstant
            %entry = OpLabel
            %both = OpLoad %combined %map
            %lit = OpImageSampleDrefExplicitLod %float %both %corner %zero !2 %zero
            %depth = OpImageSampleExplicitLod %vec4 %both %corner !2 %lit
            OpReturn";
        let mut session = Session {
            dialect: Dialect::WebGpu,
            ..Session::default()
        };
        assert_effect!(source, &mut session, PASSES);
    }
}
