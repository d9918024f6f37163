//! Instructions that naga lacks or gets wrong, in terms of those that it has.

use spirv_nest::{Dim, EditError, Editor, Id, Instruction, Module, Opcode, Place, Type};

use super::support::{CONST_OFFSET, LOD};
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
        Opcode::ImageFetch => return fetch_at_level(cursor, old),
        Opcode::SMod => floored_remainder(cursor, ty, [operand, Id(old.words()[4])])?,
        Opcode::SNegate => {
            let zero = cursor
                .edit
                .declare_constant(Opcode::ConstantNull, ty, &[])?;
            cursor.compute(Opcode::ISub, ty, &[zero, operand])?
        }
        Opcode::OuterProduct => outer_product(cursor, ty, typed, Id(old.words()[4]))?,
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
    let is_signed = || match scalar_of(
        module,
        operand_type().filter(|&it| Some(it) == instruction.result_type())?,
    )? {
        Type::Int { is_signed, .. } => Some(is_signed),
        _ => None,
    };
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
        Opcode::ImageFetch => {
            let lacks_level_or_has_offset = match *instruction.words_from(4) {
                [_] => true,
                [coordinate, mask, _, offset] if mask == LOD | CONST_OFFSET => {
                    let ty = module.type_of(Id(coordinate));
                    ty.is_some() && ty == module.type_of(Id(offset))
                }
                _ => false,
            };
            lacks_level_or_has_offset
                && matches!(operand_type().and_then(|ty| module.ty(ty)), Some(Type::Image(image)) if image.dim != Dim::Buffer)
        }
        Opcode::SMod => instruction.words().len() == 5 && is_signed() == Some(true),
        Opcode::SNegate => is_signed() == Some(false),
        Opcode::OuterProduct => instruction.words().len() == 5 && operand_type().is_some(),
        Opcode::CopyLogical => operand_type()
            .and_then(|ty| leaves(module, ty, false))
            .is_some(),
        _ => false,
    }
}

/// naga needs a level, which is 0 where none is given, and silently ignores an offset.
fn fetch_at_level(cursor: &mut Cursor<'_, '_>, old: Instruction<'_>) -> Result<(), EditError> {
    let (image, coordinate) = (old.words()[3], Id(old.words()[4]));
    let (coordinate, level) = match (old.words_from(5), cursor.module.type_of(coordinate)) {
        (&[_, level, offset], Some(ty)) => (
            cursor.compute(Opcode::IAdd, ty, &[coordinate, Id(offset)])?,
            Id(level),
        ),
        _ => {
            let int = cursor.edit.declare_type(Opcode::TypeInt, &[32, 1])?;
            (
                coordinate,
                cursor.edit.declare_constant(Opcode::Constant, int, &[0])?,
            )
        }
    };
    cursor.edit.replace(
        old,
        Opcode::ImageFetch,
        &[image, coordinate.0, LOD, level.0],
    )
}

/// The remainder with the divisor's sign. naga computes that in floats, which lose the low bits of a
/// large number.
fn floored_remainder(
    cursor: &mut Cursor<'_, '_>,
    ty: Id,
    [dividend, divisor]: [Id; 2],
) -> Result<Id, EditError> {
    let boolean = cursor.bool_type()?;
    let (booleans, zero) = (
        cursor.shaped(boolean, ty)?,
        cursor
            .edit
            .declare_constant(Opcode::ConstantNull, ty, &[])?,
    );
    let truncated = cursor.compute(Opcode::SRem, ty, &[dividend, divisor])?;
    let signs = cursor.compute(Opcode::BitwiseXor, ty, &[truncated, divisor])?;
    let has_other_sign = cursor.compute(Opcode::SLessThan, booleans, &[signs, zero])?;
    let shifted = cursor.compute(Opcode::IAdd, ty, &[truncated, divisor])?;
    let floored = cursor.compute(Opcode::Select, ty, &[has_other_sign, shifted, truncated])?;
    let is_zero = cursor.compute(Opcode::IEqual, booleans, &[truncated, zero])?;
    cursor.compute(Opcode::Select, ty, &[is_zero, zero, floored])
}

fn outer_product(
    cursor: &mut Cursor<'_, '_>,
    matrix: Id,
    (column, ty): (Id, Id),
    row: Id,
) -> Result<Id, EditError> {
    let mut columns = Vec::new();
    if let Some(Type::Vector { element, .. }) = cursor.module.ty(ty) {
        for index in 0..parts(cursor.module, matrix).map_or(0, |it| it.len() as u32) {
            let factor = cursor.extract(element, row, index)?;
            columns.push(cursor.compute(Opcode::VectorTimesScalar, ty, &[column, factor])?);
        }
    }
    cursor.compute(Opcode::CompositeConstruct, matrix, &columns)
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
