//! Rewrites the instructions that naga lacks or gets wrong in terms of those that it has.

use spirv_nest::op::{self, Mask};
use spirv_nest::{
    Cursor, Dim, EditError, Editor, Id, ImageOperand, Inst, LiveModule, Opcode, Type,
};

use super::Session;
use crate::PassError;

/// The bits of a 32-bit float without its sign.
const MAGNITUDE: u32 = !(-0.0_f32).to_bits();

pub(super) fn substitute(editor: &mut Editor<'_>, _: &mut Session) -> Result<(), PassError> {
    for inst in editor.find(&[Opcode::TerminateInvocation]) {
        if let Some(label) = editor.label_of(inst) {
            editor.set_ending(label, Opcode::Kill)?;
        }
    }
    // glslang copies a sampled image to carry `NonUniform`.
    for (inst, op::CopyObject { id, operand, .. }) in editor.find_all() {
        if matches!(editor.value_type(operand), Some(Type::SampledImage { .. })) {
            // An earlier replacement may have changed the operand.
            let source = editor.get(inst).forwarded_pointer().unwrap_or(operand);
            editor.replace_all_uses(id, source)?;
            editor.remove(inst)?;
        }
    }
    for (inst, fetch) in editor.find_all() {
        fetch_at_level(editor, inst, fetch)?;
    }
    for (
        inst,
        op::SMod {
            ty,
            operand_1,
            operand_2,
            ..
        },
    ) in editor.find_all()
    {
        if signedness(editor, ty, operand_1) == Some(true) {
            floored_remainder(editor, inst, ty, [operand_1, operand_2])?;
        }
    }
    for (inst, op::SNegate { ty, operand, .. }) in editor.find_all() {
        if signedness(editor, ty, operand) == Some(false) {
            let zero = editor.null(ty)?;
            editor.rewrite(inst)?.i_sub(ty, zero, operand)?;
        }
    }
    for (inst, product) in editor.find_all() {
        outer_product(editor, inst, product)?;
    }
    for (
        inst,
        op::LogicalAnd {
            ty,
            operand_1,
            operand_2,
            ..
        },
    ) in editor.find_all()
    {
        if matches!(editor.ty(ty), Some(Type::Vector { .. })) {
            editor
                .rewrite(inst)?
                .select(ty, operand_1, operand_2, operand_1)?;
        }
    }
    for (
        inst,
        op::LogicalOr {
            ty,
            operand_1,
            operand_2,
            ..
        },
    ) in editor.find_all()
    {
        if matches!(editor.ty(ty), Some(Type::Vector { .. })) {
            editor
                .rewrite(inst)?
                .select(ty, operand_1, operand_1, operand_2)?;
        }
    }
    for (inst, op::IsNan { ty, x, .. }) in editor.find_all() {
        compare_with_infinity(editor, inst, Opcode::UGreaterThan, ty, x)?;
    }
    for (inst, op::IsInf { ty, x, .. }) in editor.find_all() {
        compare_with_infinity(editor, inst, Opcode::IEqual, ty, x)?;
    }
    for (inst, op::CopyLogical { ty, operand, .. }) in editor.find_all() {
        if let Some(from) = editor
            .type_of(operand)
            .filter(|&it| editor.type_table().leaves(it).is_some())
        {
            let copy = copy_by_parts(&mut editor.before(inst)?, ty, (operand, from))?;
            editor.rewrite(inst)?.copy_object(ty, copy)?;
        }
    }
    Ok(())
}

/// Whether the integer type `ty` is signed. `None` unless `operand` has that type too.
fn signedness(module: &LiveModule, ty: Id, operand: Id) -> Option<bool> {
    match module.type_table().scalar_of(ty)? {
        Type::Int { is_signed, .. } if module.type_of(operand) == Some(ty) => Some(is_signed),
        _ => None,
    }
}

/// naga needs a level, which is 0 where none is given. It silently ignores an offset, so that is added to
/// the coordinate.
fn fetch_at_level(
    editor: &mut Editor<'_>,
    inst: Inst,
    mut fetch: op::ImageFetch,
) -> Result<(), EditError> {
    if !matches!(editor.value_type(fetch.image), Some(Type::Image(image)) if image.dim != Dim::Buffer)
    {
        return Ok(());
    }
    let rest = fetch
        .image_operands
        .clone()
        .without(ImageOperand::ConstOffset);
    if fetch.image_operands.is_empty() {
        fetch.image_operands = Mask::NONE.with(ImageOperand::Lod, &[editor.int(0)?]);
    } else if let Some(&[offset]) = fetch.image_operands.get(ImageOperand::ConstOffset)
        && rest.bits() == ImageOperand::Lod
        && let Some(ty) = editor.type_of(offset)
        && editor.type_of(fetch.coordinate) == Some(ty)
    {
        fetch.coordinate = editor
            .before(inst)?
            .ins()
            .i_add(ty, fetch.coordinate, offset)?;
        fetch.image_operands = rest;
    } else {
        return Ok(());
    }
    editor.rewrite(inst)?.op(&fetch).map(drop)
}

/// The remainder with the divisor's sign. naga computes that in floats, which lose the low bits of a
/// large number.
fn floored_remainder(
    editor: &mut Editor<'_>,
    inst: Inst,
    ty: Id,
    [dividend, divisor]: [Id; 2],
) -> Result<(), EditError> {
    let boolean = editor.bool_type()?;
    let (booleans, zero) = (editor.type_shaped_like(boolean, ty)?, editor.null(ty)?);
    let mut cursor = editor.before(inst)?;
    let truncated = cursor.ins().s_rem(ty, dividend, divisor)?;
    let signs = cursor.ins().bitwise_xor(ty, truncated, divisor)?;
    let has_other_sign = cursor.ins().s_less_than(booleans, signs, zero)?;
    let shifted = cursor.ins().i_add(ty, truncated, divisor)?;
    let floored = cursor
        .ins()
        .select(ty, has_other_sign, shifted, truncated)?;
    let is_zero = cursor.ins().i_equal(booleans, truncated, zero)?;
    editor
        .rewrite(inst)?
        .select(ty, is_zero, zero, floored)
        .map(drop)
}

fn outer_product(
    editor: &mut Editor<'_>,
    inst: Inst,
    product: op::OuterProduct,
) -> Result<(), EditError> {
    let (types, mut columns) = (editor.type_table().parts(product.ty), Vec::new());
    let mut cursor = editor.before(inst)?;
    for (ty, index) in types.into_iter().flatten().zip(0..) {
        if let Some(Type::Vector { element, .. }) = cursor.ty(ty) {
            let factor = cursor
                .ins()
                .composite_extract(element, product.vector_2, &[index])?;
            columns.push(
                cursor
                    .ins()
                    .vector_times_scalar(ty, product.vector_1, factor)?,
            );
        }
    }
    editor
        .rewrite(inst)?
        .composite_construct(product.ty, &columns)
        .map(drop)
}

/// Compares the bits of a float's magnitude with those of infinity. Integer operations are safe from a
/// compiler that assumes that there are no NaNs.
fn compare_with_infinity(
    editor: &mut Editor<'_>,
    inst: Inst,
    comparison: Opcode,
    result: Id,
    mut value: Id,
) -> Result<(), EditError> {
    let Some(ty) = editor.type_of(value) else {
        return Ok(());
    };
    let Some(Type::Float {
        width: width @ ..=32,
        ..
    }) = editor.type_table().scalar_of(ty)
    else {
        return Ok(());
    };
    let mut cursor = editor.before(inst)?;
    if width < 32 {
        let float = cursor.float_type()?;
        let floats = cursor.type_shaped_like(float, ty)?;
        value = cursor.ins().f_convert(floats, value)?;
    }
    let uint = cursor.uint_type()?;
    let uints = cursor.type_shaped_like(uint, ty)?;
    let mask = cursor.constant_with_bits(uints, MAGNITUDE.into())?;
    let infinity = cursor.constant_with_bits(uints, f32::INFINITY.to_bits().into())?;
    let bits = cursor.ins().bitcast(uints, value)?;
    let magnitude = cursor.ins().bitwise_and(uints, bits, mask)?;
    editor
        .rewrite(inst)?
        .with_ids(comparison, result, &[magnitude, infinity])
        .map(drop)
}

/// Rebuilds `value`, of the type `from`, as the logically matching type `to`.
fn copy_by_parts(
    cursor: &mut Cursor<'_>,
    to: Id,
    (value, from): (Id, Id),
) -> Result<Id, EditError> {
    let (old, new) = (
        cursor.type_table().parts(from),
        cursor.type_table().parts(to),
    );
    let Some((old, new)) = old.zip(new).filter(|_| from != to) else {
        return Ok(value);
    };
    let mut copies = Vec::new();
    for ((old, new), index) in old.into_iter().zip(new).zip(0..) {
        let part = cursor.ins().composite_extract(old, value, &[index])?;
        copies.push(copy_by_parts(cursor, new, (part, old))?);
    }
    cursor.ins().composite_construct(to, &copies)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn each_instruction_gets_its_equivalent() {
        let source = "; version 1.6
            ; own entry points
            OpEntryPoint Fragment %main \"main\"
            OpExecutionMode %main OriginUpperLeft
            %float = OpTypeFloat 32
            %int = OpTypeInt 32 1
            %vec2 = OpTypeVector %float 2
            %vec4 = OpTypeVector %float 4
            %ivec2 = OpTypeVector %int 2
            %bvec2 = OpTypeVector %bool 2
            %mat2 = OpTypeMatrix %vec2 2
            %image = OpTypeImage %float 2D 0 0 0 1 Unknown
            %one = OpTypeStruct %uint
            %other = OpTypeStruct %uint
            %unit = OpConstant %int 1
            %step = OpConstantComposite %ivec2 %unit %unit
            %texture = OpUndef %image
            %place = OpUndef %ivec2
            %v = OpUndef %vec2
            %record = OpUndef %one
            %entry = OpLabel
            %plain = OpImageFetch %vec4 %texture %place
            %shifted = OpImageFetch %vec4 %texture %place Lod|ConstOffset %n %step
            %remainder = OpSMod %ivec2 %place %step
            %negated = OpSNegate %uint %n
            %product = OpOuterProduct %mat2 %v %v
            %nan = OpIsNan %bvec2 %v
            %infinite = OpIsInf %bvec2 %v
            %both = OpLogicalAnd %bvec2 %nan %infinite
            %either = OpLogicalOr %bvec2 %nan %infinite
            %copy = OpCopyLogical %other %record
            OpTerminateInvocation";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
