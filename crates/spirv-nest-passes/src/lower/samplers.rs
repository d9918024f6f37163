//! Gives each sampler a binding of its own.
//!
//! A variable, pointer, parameter or value that holds a combined image sampler becomes a **pair**: one
//! for the image and one for the sampler. The two are joined again just before each use.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use spirv_nest::op::{self, AnyAccessChain};
use spirv_nest::{
    Decoration, EditError, Editor, Id, Inst, LiveModule, Opcode, StorageClass, Type, Variable,
};

use super::bindings::slot_of;
use super::code::variables_in;
use super::{HostChange, Session};
use crate::PassError;

type Pairs = BTreeMap<Id, [Id; 2]>;

/// Moves each sampler that shares its binding with another kind of resource.
pub(super) fn move_shared(editor: &mut Editor<'_>, session: &mut Session) -> Result<(), PassError> {
    if !editor.has_opcode(Opcode::TypeSampler) {
        return Ok(());
    }
    let (samplers, others): (Vec<Variable>, Vec<Variable>) = editor
        .variables()
        .into_iter()
        .partition(|it| held(editor, it) == Some(Type::Sampler));
    let mut taken = session.taken_slots.clone();
    taken.extend(others.iter().filter_map(|it| slot_of(editor, it.id)));
    for sampler in samplers {
        if let Some((set, from)) = slot_of(editor, sampler.id).filter(|it| taken.contains(it)) {
            let to = move_sampler(editor, session, sampler.id, (set, from))?;
            session
                .changes
                .push(HostChange::MovedSampler { set, from, to });
        }
    }
    Ok(())
}

/// Splits each combined image sampler into a texture and a sampler.
pub(super) fn split(editor: &mut Editor<'_>, session: &mut Session) -> Result<(), PassError> {
    if !editor.has_opcode(Opcode::TypeSampledImage) {
        return Ok(());
    }
    let mut combined = variables_in(editor, |it| it == StorageClass::UniformConstant);
    combined.retain(|it| matches!(held(editor, it), Some(Type::SampledImage { .. })));
    if combined.is_empty() {
        return Ok(());
    }
    let types = pair_types(editor)?;
    if types.keys().any(|&ty| {
        editor
            .users(ty)
            .into_iter()
            .any(|it| loses_track(editor, it, ty))
    }) {
        return Ok(());
    }
    let mut values = Pairs::new();
    for variable in &combined {
        if let Some(&halves) = variable.pointee.and_then(|it| types.get(&it)) {
            values.insert(
                variable.id,
                split_variable(editor, session, variable.id, halves)?,
            );
        }
    }
    let mut params = Vec::new();
    for inst in editor.find(&[Opcode::FunctionParameter]) {
        if let Some(id) = editor.get(inst).result_id()
            && let Some(&[image, sampler]) = editor.type_of(id).and_then(|ty| types.get(&ty))
            && let Some(function) = editor.function_of(inst)
        {
            let image = editor.add_param_to_function(function, image)?;
            values.insert(
                id,
                [image, editor.add_param_to_function(function, sampler)?],
            );
            params.push(id);
        }
    }
    split_uses(editor, &types, values)?;
    for param in params {
        editor.remove_function_param(param)?;
    }
    for variable in combined {
        editor.globals().remove_variable(variable.id)?;
    }
    Ok(())
}

/// The type that a variable holds, or holds an array of.
fn held<'m>(module: &'m LiveModule, variable: &Variable) -> Option<Type<'m>> {
    module.ty(module.innermost_element(variable.pointee?))
}

/// Moves a sampler to its binding plus the sampler offset, and returns the new binding.
fn move_sampler(
    editor: &mut Editor<'_>,
    session: &mut Session,
    sampler: Id,
    (set, from): (u32, u32),
) -> Result<u32, EditError> {
    let to = from.saturating_add(session.sampler_offset);
    editor
        .globals()
        .decorate(sampler, Decoration::DescriptorSet, &[set])?;
    editor
        .globals()
        .decorate(sampler, Decoration::Binding, &[to])?;
    session.moves.insert((set, to), from);
    Ok(to)
}

/// The pair of each type that holds a combined image sampler, or points to one.
fn pair_types(editor: &mut Editor<'_>) -> Result<Pairs, EditError> {
    let mut pairs = Pairs::new();
    for inst in editor.find(&[
        Opcode::TypeSampledImage,
        Opcode::TypeArray,
        Opcode::TypeRuntimeArray,
        Opcode::TypePointer,
    ]) {
        let Some(id) = editor.get(inst).result_id() else {
            continue;
        };
        let halves = match editor.ty(id) {
            Some(Type::SampledImage { image }) => {
                pairs.insert(id, [image, editor.type_id(Type::Sampler)?]);
                continue;
            }
            Some(Type::Array { element, length }) => pairs
                .get(&element)
                .map(|it| it.map(|element| Type::Array { element, length })),
            Some(Type::RuntimeArray { element }) => pairs
                .get(&element)
                .map(|it| it.map(|element| Type::RuntimeArray { element })),
            Some(Type::Pointer {
                class,
                pointee: Some(pointee),
            }) => pairs.get(&pointee).map(|it| {
                it.map(|half| Type::Pointer {
                    class,
                    pointee: Some(half),
                })
            }),
            _ => None,
        };
        if let Some([image, sampler]) = halves {
            pairs.insert(id, [editor.type_id(image)?, editor.type_id(sampler)?]);
        }
    }
    Ok(pairs)
}

/// Whether `inst` makes a value of the type `ty` whose source variable is only known at run time.
fn loses_track(module: &LiveModule, inst: Inst, ty: Id) -> bool {
    let is_stored = module
        .decode::<op::Variable>(inst)
        .is_some_and(|it| it.storage_class != StorageClass::UniformConstant);
    module.get(inst).result_type() == Some(ty)
        && (is_stored
            || any_of!(module.opcode(inst), Opcode: Phi Select Function CompositeExtract CompositeConstruct))
}

fn split_variable(
    editor: &mut Editor<'_>,
    session: &mut Session,
    combined: Id,
    [image, sampler]: [Id; 2],
) -> Result<[Id; 2], EditError> {
    let mut globals = editor.globals();
    let image = globals.add_variable(StorageClass::UniformConstant, image, None)?;
    let sampler = globals.add_variable(StorageClass::UniformConstant, sampler, None)?;
    session
        .origins
        .extend([(image, combined), (sampler, combined)]);
    globals.copy_decorations(combined, image)?;
    if let Some(name) = globals.name(combined).map(String::from) {
        globals.set_name(image, &name)?;
        globals.set_name(sampler, &(name + "_sampler"))?;
    }
    if let Some((set, from)) = slot_of(editor, combined) {
        let to = move_sampler(editor, session, sampler, (set, from))?;
        session
            .changes
            .push(HostChange::SplitSampler { set, from, to });
    }
    Ok([image, sampler])
}

/// Splits all that is derived from `values`, and makes every other use take the pair.
fn split_uses(editor: &mut Editor<'_>, types: &Pairs, mut values: Pairs) -> Result<(), EditError> {
    let mut pending: Vec<Id> = values.keys().rev().copied().collect();
    let (mut calls, mut replaced) = (BTreeSet::new(), Vec::new());
    while let Some(old) = pending.pop() {
        let pair = values[&old];
        for user in editor.users(old) {
            let Some((ty, id)) = editor
                .get(user)
                .result_type()
                .zip(editor.get(user).result_id())
            else {
                continue;
            };
            if editor.opcode(user) == Opcode::FunctionCall {
                calls.insert(user);
            } else if let Some(halves) = types.get(&ty) {
                if let Entry::Vacant(entry) = values.entry(id) {
                    let image = repeat(editor, user, halves[0], pair[0])?;
                    entry.insert([image, repeat(editor, user, halves[1], pair[1])?]);
                    pending.push(id);
                    replaced.push(user);
                }
            } else if let Some(combined) = editor
                .type_of(old)
                .filter(|_| !editor.facts(user).is_debug_info())
            {
                let joined = editor
                    .before(user)?
                    .ins()
                    .sampled_image(combined, pair[0], pair[1])?;
                editor.replace_operand(user, old, joined)?;
            }
        }
    }
    // The replaced arguments are dropped with their parameters when the pass ends.
    for inst in calls {
        if let Some(mut call) = editor.decode::<op::FunctionCall>(inst) {
            let halves: Vec<Id> = call
                .arguments
                .iter()
                .filter_map(|it| values.get(it))
                .flatten()
                .copied()
                .collect();
            call.arguments.extend(halves);
            editor.rewrite(inst)?.op(&call)?;
        }
    }
    replaced.into_iter().try_for_each(|it| editor.remove(it))
}

/// Repeats a load or an access chain on one half of a pair. A copy needs no instruction.
fn repeat(editor: &mut Editor<'_>, inst: Inst, ty: Id, half: Id) -> Result<Id, EditError> {
    if let Some(op::Load { memory_access, .. }) = editor.decode(inst) {
        editor.before(inst)?.ins().load(ty, half, memory_access)
    } else if let Some(mut chain) = editor.decode::<AnyAccessChain>(inst) {
        (chain.ty, chain.base) = (ty, half);
        editor.before(inst)?.ins().op(&chain)
    } else {
        Ok(half)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_sampler_leaves_a_shared_binding() {
        let source = "OpDecorate %texture DescriptorSet 1
            OpDecorate %texture Binding 2
            OpDecorate %smooth DescriptorSet 1
            OpDecorate %smooth Binding 2
            %float = OpTypeFloat 32
            %image = OpTypeImage %float 2D 0 0 0 1 Unknown
            %sampler = OpTypeSampler
            %to_image = OpTypePointer UniformConstant %image
            %to_sampler = OpTypePointer UniformConstant %sampler
            %texture = OpVariable %to_image UniformConstant
            %smooth = OpVariable %to_sampler UniformConstant
            %entry = OpLabel
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }

    #[test]
    fn a_combined_sampler_is_split_through_a_call() {
        let source = "OpDecorate %map DescriptorSet 0
            OpDecorate %map Binding 3
            %float = OpTypeFloat 32
            %image = OpTypeImage %float 2D 0 0 0 1 Unknown
            %combined = OpTypeSampledImage %image
            %to_combined = OpTypePointer UniformConstant %combined
            %map = OpVariable %to_combined UniformConstant
            %signature = OpTypeFunction %void %to_combined %uint
            %main = OpFunction %void None %action
            %entry = OpLabel
            %call = OpFunctionCall %void %helper %map %n
            OpReturn
            OpFunctionEnd
            %helper = OpFunction %void None %signature
            %param = OpFunctionParameter %to_combined
            %number = OpFunctionParameter %uint
            %body = OpLabel
            %loaded = OpLoad %combined %param
            %copy = OpCopyObject %combined %loaded
            %texture = OpImage %image %copy
            OpReturn
            OpFunctionEnd";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
