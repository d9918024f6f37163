//! Gives each sampler a binding of its own.
//!
//! A variable, pointer, parameter or value that holds a combined image sampler becomes a **pair**: one
//! of the image and one of the sampler. The two are joined again just before each use.

use std::collections::{HashMap, HashSet};

use spirv_nest::{
    Decoration, EditError, Editor, Function, FunctionEditor, GlobalsEditor, Id, Instruction,
    Module, Opcode, Place, RegionTree, StorageClass, Type, Variable,
};

use super::bindings::slot_of;
use super::{HostChange, LegalizeError, Outcome, Session};
use crate::cursor::{edit_each, functions_using, instructions};
use crate::types::innermost;

type Pairs = HashMap<Id, [Id; 2]>;

pub(super) fn split(module: &Module<'_>, session: &mut Session<'_>) -> Outcome {
    let holds = |variable: &Variable| module.ty(innermost(module, variable.pointee?));
    let is_sampler = |it: &Variable| holds(it) == Some(Type::Sampler);
    let (samplers, others): (Vec<Variable>, Vec<Variable>) =
        module.variables().partition(is_sampler);
    let is_combined = |it: &&Variable| {
        matches!(holds(it), Some(Type::SampledImage { .. }))
            && it.class == StorageClass::UniformConstant
    };
    let combined: Vec<&Variable> = others.iter().filter(is_combined).collect();
    if samplers.is_empty() && combined.is_empty() {
        return Ok(None);
    }
    let taken: HashSet<(u32, u32)> = others
        .iter()
        .filter_map(|it| slot_of(module, it.id))
        .collect();
    let sharing = samplers
        .iter()
        .filter_map(|it| Some((it.id, slot_of(module, it.id)?)));
    let sharing: Vec<(Id, (u32, u32))> = sharing.filter(|it| taken.contains(&it.1)).collect();
    if sharing.is_empty() && combined.is_empty() {
        return Ok(None);
    }

    let mut editor = Editor::new(module);
    for (sampler, slot) in sharing {
        let to = session.move_sampler(&mut editor.globals(), sampler, slot)?;
        session.changes.push(HostChange::MovedSampler {
            set: slot.0,
            from: slot.1,
            to,
        });
    }
    if !combined.is_empty() {
        let types = pair_types(module, &mut editor.globals())?;
        if !module.instructions().any(|it| loses_track(it, &types)) {
            split_variables(module, &mut editor, &combined, &types, session)?;
        }
    }
    Ok(Some(editor.finish()?))
}

impl Session<'_> {
    fn move_sampler(
        &mut self,
        globals: &mut GlobalsEditor<'_>,
        sampler: Id,
        (set, from): (u32, u32),
    ) -> Result<u32, EditError> {
        let to = from.saturating_add(self.options.sampler_offset);
        globals.decorate(sampler, Decoration::DescriptorSet, &[set])?;
        globals.decorate(sampler, Decoration::Binding, &[to])?;
        self.moves.push(((set, to), from));
        Ok(to)
    }
}

/// The pair of each type that holds a combined image sampler, or points to one.
fn pair_types(module: &Module<'_>, globals: &mut GlobalsEditor<'_>) -> Result<Pairs, EditError> {
    let mut pairs = Pairs::new();
    for (id, ty) in module.types() {
        let (opcode, inner, before, after) = match ty {
            Type::SampledImage { image } => {
                pairs.insert(id, [image, globals.declare_type(Opcode::TypeSampler, &[])?]);
                continue;
            }
            Type::Array { element, length } => (Opcode::TypeArray, element, None, Some(length.0)),
            Type::RuntimeArray { element } => (Opcode::TypeRuntimeArray, element, None, None),
            Type::Pointer {
                class,
                pointee: Some(pointee),
            } => (Opcode::TypePointer, pointee, Some(class.0), None),
            _ => continue,
        };
        if let Some(&pair) = pairs.get(&inner) {
            let [image, sampler] = pair.map(|half| {
                globals.declare_type(
                    opcode,
                    &before
                        .into_iter()
                        .chain([half.0])
                        .chain(after)
                        .collect::<Vec<u32>>(),
                )
            });
            pairs.insert(id, [image?, sampler?]);
        }
    }
    Ok(pairs)
}

/// Whether it makes a combined image sampler of which only the run knows the source.
fn loses_track(instruction: Instruction<'_>, types: &Pairs) -> bool {
    let is_local = instruction.opcode() == Opcode::Variable
        && instruction.word(3) != Some(StorageClass::UniformConstant.0);
    (is_local
        || any_of!(instruction.opcode(), Opcode: Phi Select Function CompositeExtract CompositeConstruct))
        && instruction
            .result_type()
            .is_some_and(|ty| types.contains_key(&ty))
}

fn split_variables<'m>(
    module: &'m Module<'m>,
    editor: &mut Editor<'m>,
    combined: &[&Variable],
    types: &Pairs,
    session: &mut Session<'_>,
) -> Result<(), LegalizeError> {
    let (mut globals, mut values) = (editor.globals(), Pairs::new());
    for variable in combined {
        let halves = variable
            .pointee
            .and_then(|it| types.get(&it))
            .into_iter()
            .flatten();
        let halves = halves.map(|&ty| globals.add_variable(variable.class, ty, None));
        let [image, sampler] = halves.collect::<Result<Vec<Id>, EditError>>()?[..] else {
            continue;
        };
        globals.copy_decorations(variable.id, image)?;
        if let Some(name) = module.name(variable.id) {
            globals.set_name(image, name)?;
            globals.set_name(sampler, &format!("{name}_sampler"))?;
        }
        if let Some((set, from)) = slot_of(module, variable.id) {
            let to = session.move_sampler(&mut globals, sampler, (set, from))?;
            session
                .changes
                .push(HostChange::SplitSampler { set, from, to });
        }
        values.insert(variable.id, [image, sampler]);
    }
    let sources: Vec<Id> = {
        let params = module
            .functions()
            .flat_map(Function::params)
            .filter(|it| types.contains_key(&it.ty()));
        let mut sources: Vec<Id> = params
            .map(|it| it.id())
            .chain(values.keys().copied())
            .collect();
        sources.sort_unstable();
        sources
    };
    let functions = functions_using(module, |id| sources.binary_search(&id).is_ok());
    edit_each::<LegalizeError>(editor, functions, |edit, tree| {
        split_values(edit, tree, types, &mut values)
    })?;
    for variable in combined {
        editor.globals().remove_variable(variable.id)?;
    }
    Ok(())
}

fn split_values(
    edit: &mut FunctionEditor<'_>,
    tree: &RegionTree<'_>,
    types: &Pairs,
    values: &mut Pairs,
) -> Result<(), EditError> {
    let module = tree.function().module();
    for param in tree.function().params() {
        if let Some(&[image, sampler]) = types.get(&param.ty()) {
            values.insert(
                param.id(),
                [
                    edit.add_function_param(image)?,
                    edit.add_function_param(sampler)?,
                ],
            );
            edit.remove_function_param(param.id())?;
        }
    }
    for user in instructions(tree).filter(|it| it.words().len() > 3) {
        let (place, result) = (Place::Before(user), Id(user.words()[2]));
        if user.opcode() == Opcode::FunctionCall {
            pass_pairs(edit, module, user, values)?;
            continue;
        }
        let (Some(ty), operand) = (user.result_type(), Id(user.words()[3])) else {
            continue;
        };
        // Word 3 of these is a literal.
        let Some(&pair) = values
            .get(&operand)
            .filter(|_| user.opcode() != Opcode::Variable)
        else {
            continue;
        };
        if let Some(halves) = types.get(&ty) {
            // A load, an access chain or a copy.
            let [image, sampler] = [0, 1].map(|half| {
                edit.compute(
                    place,
                    user.opcode(),
                    halves[half],
                    &[&[pair[half].0], user.words_from(4)].concat(),
                )
            });
            values.insert(result, [image?, sampler?]);
            edit.remove(user)?;
        } else if let Some(combined) = module.type_of(operand) {
            let joined =
                edit.compute(place, Opcode::SampledImage, combined, &pair.map(|id| id.0))?;
            edit.set_operand(user, 3, joined.0)?;
        }
    }
    Ok(())
}

/// The old argument goes with its parameter once the editor finishes. Until then, it is undefined.
fn pass_pairs(
    edit: &mut FunctionEditor<'_>,
    module: &Module<'_>,
    call: Instruction<'_>,
    values: &Pairs,
) -> Result<(), EditError> {
    let (mut operands, mut pairs) = (call.words_from(3).to_vec(), Vec::new());
    for operand in &mut operands {
        if let Some((pair, ty)) = values.get(&Id(*operand)).zip(module.type_of(Id(*operand))) {
            pairs.extend(pair.map(|id| id.0));
            *operand = edit.declare_constant(Opcode::Undef, ty, &[])?.0;
        }
    }
    if pairs.is_empty() {
        return Ok(());
    }
    edit.replace(call, Opcode::FunctionCall, &[operands, pairs].concat())
}
