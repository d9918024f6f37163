//! Instructions that naga lacks, in terms of those that it has.

use spirv_nest::analysis::Target;
use spirv_nest::{
    Capability, Dim, EditError, Editor, Id, Instruction, Module, Opcode, Place, Rule, Type,
};

use super::support::LOD;
use super::{LegalizeError, Outcome, Session};
use crate::cursor::{Cursor, edit_each, functions_with, instructions};
use crate::types::{leaves, parts, scalar_of};

/// The bits of a 32-bit float without its sign, and those of infinity.
const MAGNITUDE: u32 = 0x7fff_ffff;
const INFINITY: u32 = 0x7f80_0000;

pub(super) fn substitute(module: &Module<'_>, _: &mut Session<'_>) -> Outcome {
    let functions = functions_with(module, |it| has_equivalent(module, it));
    if functions.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    edit_each::<LegalizeError>(&mut editor, functions, |edit, tree| {
        for old in instructions(tree).filter(|&it| has_equivalent(module, it)) {
            replace(&mut Cursor::new(edit, module, Place::Before(old)), old)?;
        }
        for block in tree.body().blocks() {
            if block
                .terminator()
                .is_some_and(|it| it.opcode() == Opcode::TerminateInvocation)
            {
                edit.set_ending(block.label(), Opcode::Kill)?;
            }
        }
        Ok(())
    })?;
    Ok(Some(editor.finish()?))
}

fn replace(cursor: &mut Cursor<'_, '_>, old: Instruction<'_>) -> Result<(), EditError> {
    let (ty, operand) = (Id(old.words()[1]), Id(old.words()[3]));
    let typed = (
        operand,
        cursor
            .module
            .type_of(operand)
            .expect("it has an equivalent"),
    );
    let value = match old.opcode() {
        Opcode::CopyObject => {
            cursor.edit.replace_uses(Id(old.words()[2]), operand)?;
            return cursor.edit.remove(old);
        }
        Opcode::ImageFetch => {
            let int = cursor.edit.declare_type(Opcode::TypeInt, &[32, 1])?;
            let zero = cursor.edit.declare_constant(Opcode::Constant, int, &[0])?;
            return cursor.edit.replace(
                old,
                Opcode::ImageFetch,
                &[old.words_from(3), &[LOD, zero.0]].concat(),
            );
        }
        Opcode::LogicalAnd => {
            cursor.compute(Opcode::Select, ty, &[operand, Id(old.words()[4]), operand])?
        }
        Opcode::LogicalOr => {
            cursor.compute(Opcode::Select, ty, &[operand, operand, Id(old.words()[4])])?
        }
        Opcode::IsNan => compare_with_infinity(cursor, Opcode::UGreaterThan, ty, typed)?,
        Opcode::IsInf => compare_with_infinity(cursor, Opcode::IEqual, ty, typed)?,
        _ => copy_by_parts(cursor, ty, typed)?,
    };
    cursor.edit.replace(old, Opcode::CopyObject, &[value.0])
}

fn has_equivalent(module: &Module<'_>, instruction: Instruction<'_>) -> bool {
    let operand_type = || module.type_of(instruction.id(3)?);
    match instruction.opcode() {
        Opcode::TerminateInvocation => true,
        Opcode::IsNan | Opcode::IsInf => {
            matches!(
                operand_type().and_then(|ty| scalar_of(module, ty)),
                Some(Type::Float { width: ..=32, .. })
            )
        }
        // glslang makes such a copy to carry `NonUniform`.
        Opcode::CopyObject => matches!(
            operand_type().and_then(|ty| module.ty(ty)),
            Some(Type::SampledImage { .. })
        ),
        Opcode::LogicalAnd | Opcode::LogicalOr => {
            instruction.words().len() == 5
                && matches!(
                    operand_type().and_then(|ty| module.ty(ty)),
                    Some(Type::Vector { .. })
                )
        }
        // Without operands, it reads level 0.
        Opcode::ImageFetch => {
            instruction.words().len() == 5
                && matches!(operand_type().and_then(|ty| module.ty(ty)), Some(Type::Image(image)) if image.dim != Dim::Buffer)
        }
        Opcode::CopyLogical => operand_type()
            .and_then(|ty| leaves(module, ty, false))
            .is_some(),
        _ => false,
    }
}

/// Comparing bits is safe from a compiler that takes no float for a NaN.
fn compare_with_infinity(
    cursor: &mut Cursor<'_, '_>,
    comparison: Opcode,
    result: Id,
    (mut value, ty): (Id, Id),
) -> Result<Id, EditError> {
    if !matches!(
        scalar_of(cursor.module, ty),
        Some(Type::Float { width: 32, .. })
    ) {
        let float = cursor.edit.declare_type(Opcode::TypeFloat, &[32])?;
        let floats = cursor.shaped(float, ty)?;
        value = cursor.compute(Opcode::FConvert, floats, &[value])?;
    }
    let (uint, mask, infinity) = (
        cursor.uint_type()?,
        cursor.uint(MAGNITUDE)?,
        cursor.uint(INFINITY)?,
    );
    let (uints, mask, infinity) = (
        cursor.shaped(uint, ty)?,
        cursor.splat(mask, uint, ty)?,
        cursor.splat(infinity, uint, ty)?,
    );
    let bits = cursor.compute(Opcode::Bitcast, uints, &[value])?;
    let magnitude = cursor.compute(Opcode::BitwiseAnd, uints, &[bits, mask])?;
    cursor.compute(comparison, result, &[magnitude, infinity])
}

fn copy_by_parts(
    cursor: &mut Cursor<'_, '_>,
    to: Id,
    (value, from): (Id, Id),
) -> Result<Id, EditError> {
    let Some((old, new)) = parts(cursor.module, from)
        .zip(parts(cursor.module, to))
        .filter(|_| from != to)
    else {
        return Ok(value);
    };
    let mut copies = Vec::new();
    for ((old, new), index) in old.into_iter().zip(new).zip(0..) {
        let part = cursor.extract(old, value, index)?;
        copies.push(copy_by_parts(cursor, new, (part, old))?);
    }
    cursor.compute(Opcode::CompositeConstruct, to, &copies)
}

/// A demoted invocation only helps others. Where nobody needs its help, it may as well end.
pub(super) fn kill_for_demotion(module: &Module<'_>, _: &mut Session<'_>) -> Outcome {
    let has = |capability: Capability| module.capabilities().any(|it| it == capability);
    if !has(Capability::DemoteToHelperInvocation) {
        return Ok(None);
    }
    let demotes = |it: Instruction<'_>| it.opcode() == Opcode::DemoteToHelperInvocation;
    let functions = functions_with(module, demotes);
    let joins_subgroup = |it: Instruction<'_>| {
        module.facts(it).is_tangled() && !module.facts(it).takes_derivative() && !demotes(it)
    };
    if functions.is_empty() || module.instructions().any(joins_subgroup) {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    let void = editor.globals().declare_type(Opcode::TypeVoid, &[])?;
    let kill = editor.add_function(void, &[], |it| it.end(it.entry(), Opcode::Kill, &[]))?;
    editor.globals().set_name(kill, "kill")?;
    edit_each::<LegalizeError>(&mut editor, functions, |edit, tree| {
        for demotion in instructions(tree).filter(|&it| demotes(it)) {
            edit.compute(
                Place::Before(demotion),
                Opcode::FunctionCall,
                void,
                &[kill.0],
            )?;
            edit.remove(demotion)?;
        }
        Ok(())
    })?;
    let result = editor.finish()?;
    let lints = spirv_nest::lint(&result, Target::Vulkan);
    Ok(lints
        .findings()
        .iter()
        .all(|it| it.rule() != Rule::DivergentDerivative)
        .then_some(result))
}
