//! The layers of array textures.

use std::collections::BTreeSet;

use spirv_nest::{Constant, Dim, Editor, Id, Instruction, Module, Opcode, Place, Type};

use super::bindings::{compares, filters};
use super::{LegalizeError, Outcome, Session};
use crate::cursor::{Cursor, edit_each, functions_with, instructions};

const GLSL: &str = "GLSL.std.450";
/// Its numbers for Round, RoundEven and Trunc, and for Floor and Ceil.
const ROUNDINGS: [u32; 5] = [1, ROUND_EVEN, 3, 8, 9];
const ROUND_EVEN: u32 = 2;

/// Vulkan rounds the layer at which an array texture is sampled, and naga cuts it off. So it is rounded
/// beforehand, unless it is plainly whole.
pub(super) fn round(module: &Module<'_>, _: &mut Session<'_>) -> Outcome {
    if !has_array_textures(module) {
        return Ok(None);
    }
    let functions = functions_with(module, |it| unrounded_layer(module, it).is_some());
    if functions.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    let glsl = editor.globals().import(GLSL)?;
    edit_each::<LegalizeError>(&mut editor, functions, |edit, tree| {
        for sample in instructions(tree) {
            if let Some((coordinate, index)) = unrounded_layer(module, sample)
                && let Some(vector) = module.type_of(coordinate)
                && let Some(Type::Vector { element, .. }) = module.ty(vector)
            {
                let place = Place::Before(sample);
                let layer = Cursor::new(edit, module, place).extract(element, coordinate, index)?;
                let layer = edit.compute(
                    place,
                    Opcode::ExtInst,
                    element,
                    &[glsl.0, ROUND_EVEN, layer.0],
                )?;
                let rounded = edit.compute(
                    place,
                    Opcode::CompositeInsert,
                    vector,
                    &[layer.0, coordinate.0, index],
                )?;
                edit.set_operand(sample, 4, rounded.0)?;
            }
        }
        Ok(())
    })?;
    Ok(Some(editor.finish()?))
}

/// The coordinate of a sample, and which of its components is such a layer.
fn unrounded_layer(module: &Module<'_>, sample: Instruction<'_>) -> Option<(Id, u32)> {
    let coordinate = sample
        .id(4)
        .filter(|_| compares(sample.opcode()) || filters(sample.opcode()))?;
    let Type::SampledImage { image } = module.value_type(sample.id(3)?)? else {
        return None;
    };
    let Type::Image(image) = module.ty(image)? else {
        return None;
    };
    let index = match image.dim {
        _ if !image.is_arrayed => return None,
        Dim::Dim1D => 1,
        Dim::Dim2D => 2,
        _ => 3,
    };
    let is_whole = component(module, coordinate, index).is_some_and(|it| is_whole(module, it));
    (!is_whole).then_some((coordinate, index))
}

/// The scalar that the definition of `vector` puts at `index`.
fn component(module: &Module<'_>, vector: Id, index: u32) -> Option<Id> {
    if let Some(Constant::Composite(parts)) = module.constant(vector) {
        return parts.iter().nth(index as usize);
    }
    let definition = module.definition(vector)?;
    let is_last =
        matches!(module.value_type(vector)?, Type::Vector { count, .. } if count == index + 1);
    match (definition.opcode(), definition.words_from(3)) {
        (Opcode::CompositeInsert, &[part, _, place]) if place == index => Some(Id(part)),
        (Opcode::CompositeConstruct, &[.., part]) if is_last => Some(Id(part)),
        _ => None,
    }
}

fn is_whole(module: &Module<'_>, value: Id) -> bool {
    module
        .definition(value)
        .is_some_and(|it| match (it.opcode(), it.words_from(3)) {
            (Opcode::ConvertSToF | Opcode::ConvertUToF, _) => true,
            (Opcode::ExtInst, [_, function, _]) => ROUNDINGS.contains(function),
            _ => module
                .scalar(value)
                .and_then(|it| it.float())
                .is_some_and(|it| it.fract() == 0.0),
        })
}

/// naga splits the layer off the integer coordinate of a texel, and panics if the module lacks the type
/// of what is left.
pub(super) fn declare_coordinates(module: &Module<'_>, _: &mut Session<'_>) -> Outcome {
    if !has_array_textures(module) {
        return Ok(None);
    }
    let element_of_layered = |access: Instruction<'_>| {
        let index = match access.opcode() {
            Opcode::ImageFetch | Opcode::ImageRead => 3,
            Opcode::ImageWrite => 1,
            _ => return None,
        };
        match (
            module.value_type(access.id(index)?)?,
            module.value_type(access.id(index + 1)?)?,
        ) {
            (Type::Image(image), Type::Vector { element, .. })
                if image.is_arrayed && image.dim == Dim::Dim2D =>
            {
                Some(element)
            }
            _ => None,
        }
    };
    let mut lacking: BTreeSet<Id> = module
        .instructions()
        .filter_map(element_of_layered)
        .collect();
    for (_, ty) in module.types() {
        if let Type::Vector { element, count: 2 } = ty {
            lacking.remove(&element);
        }
    }
    if lacking.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    for element in lacking {
        editor
            .globals()
            .declare_type(Opcode::TypeVector, &[element.0, 2])?;
    }
    Ok(Some(editor.finish()?))
}

fn has_array_textures(module: &Module<'_>) -> bool {
    module
        .types()
        .any(|it| matches!(it.1, Type::Image(image) if image.is_arrayed))
}
