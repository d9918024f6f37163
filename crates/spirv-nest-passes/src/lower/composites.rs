//! Takes apart the instructions on composites that WGSL lacks.

use spirv_nest::op::{self, Mask};
use spirv_nest::{Cursor, Editor, Id, Inst, MemoryAccess, Opcode, Type};

use super::Session;
use super::code::{Formula, Numbers, Result, ill_typed, replace, with_operands};

pub(super) fn take_apart(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    // glslang copies a sampled image to carry `NonUniform`.
    for (inst, op::CopyObject { id, operand, .. }) in editor.find_all() {
        if matches!(editor.value_type(operand), Some(Type::SampledImage { .. })) {
            // An earlier replacement may have changed the operand.
            let source = editor.get(inst).forwarded_pointer().unwrap_or(operand);
            editor.replace_all_uses(id, source)?;
            editor.remove(inst)?;
        }
    }
    for (inst, copy) in editor.find_all() {
        load_and_store(editor, inst, copy)?;
    }
    for (inst, _, ty, vectors) in with_operands(editor, &[Opcode::OuterProduct]) {
        replace(editor, inst, |code| outer_product(code, ty, vectors))?;
    }
    for (inst, _, ty, operands) in with_operands(editor, &[Opcode::VectorInsertDynamic]) {
        replace(editor, inst, |code| insert_by_mask(code, ty, operands))?;
    }
    for (inst, _, ty, [vector, index]) in with_operands(editor, &[Opcode::VectorExtractDynamic]) {
        if editor.width(editor.type_id_of(index)?)? != 32 {
            let uint = editor.uint_type()?;
            let index = editor.before(inst)?.convert_integers(uint, index)?;
            editor
                .rewrite(inst)?
                .vector_extract_dynamic(ty, vector, index)?;
        }
    }
    for (inst, _, ty, [value]) in with_operands(editor, &[Opcode::CopyLogical]) {
        if is_small(editor, session, inst, ty)? {
            replace(editor, inst, |code| copy_by_parts(code, ty, value))?;
        }
    }
    for (inst, _, ty, [condition, one, other]) in with_operands(editor, &[Opcode::Select]) {
        let is_aggregate = matches!(
            editor.ty(ty),
            Some(Type::Matrix { .. } | Type::Array { .. } | Type::Struct { .. })
        );
        if is_aggregate && is_small(editor, session, inst, ty)? {
            replace(editor, inst, |code| {
                select(code, ty, condition, [one, other])
            })?;
        }
    }
    Ok(())
}

/// Whether `inst` may be repeated for each part of the type `ty`. If not, that is an obstacle.
fn is_small(editor: &Editor<'_>, session: &mut Session, inst: Inst, ty: Id) -> Result<bool> {
    session.require_room(
        editor,
        "large structs or arrays that are copied part by part",
    )?;
    let is_small = editor.type_table().leaves(ty).is_some();
    if !is_small {
        let opcode = editor.opcode(inst);
        session.refuse(
            format!("{opcode} of a struct or an array that is too large to take apart"),
            editor.get(inst).result_id(),
        );
    }
    Ok(is_small)
}

fn load_and_store(editor: &mut Editor<'_>, inst: Inst, copy: op::CopyMemory) -> Result<()> {
    let ty = (editor.pointee(copy.source)).ok_or_else(|| ill_typed(copy.source))?;
    // A single mask applies to both pointers.
    let reading = copy.memory_access_2.unwrap_or(copy.memory_access.clone());
    let reading: Mask<MemoryAccess> = reading.without(MemoryAccess::MakePointerAvailable);
    let writing = copy.memory_access.without(MemoryAccess::MakePointerVisible);
    let value = editor.before(inst)?.ins().load(ty, copy.source, reading)?;
    editor.rewrite(inst)?.store(copy.target, value, writing)?;
    Ok(())
}

fn outer_product(code: &mut Cursor<'_>, ty: Id, [column, row]: [Id; 2]) -> Result {
    let mut columns = Vec::new();
    for index in 0..code.components(code.type_id_of(row)?)?.1 {
        let factor = code.part(row, index)?;
        columns.push(code.apply(Opcode::VectorTimesScalar, &[column, factor])?);
    }
    code.assemble(ty, &columns)
}

/// Selects the new component where the vector `(0, 1, ...)` equals the index.
fn insert_by_mask(code: &mut Cursor<'_>, ty: Id, [vector, component, index]: [Id; 3]) -> Result {
    let (uint, numbers) = (code.uint_type()?, Vec::from_iter(0..code.components(ty)?.1));
    let numbers = code.uints(&numbers)?;
    let index = code.convert_integers(uint, index)?;
    let (indexes, components) = (code.splat(ty, index)?, code.splat(ty, component)?);
    let is_replaced = code.test(Opcode::IEqual, &[numbers, indexes])?;
    code.choose(is_replaced, components, vector)
}

/// Rebuilds `value` as the logically matching type `ty`.
fn copy_by_parts(code: &mut Cursor<'_>, ty: Id, value: Id) -> Result {
    let parts = code.type_table().parts(ty);
    let Some(parts) = parts.filter(|_| code.type_of(value) != Some(ty)) else {
        return Ok(value);
    };
    let mut copies = Vec::new();
    for (part, index) in parts.into_iter().zip(0..) {
        let old = code.part(value, index)?;
        copies.push(copy_by_parts(code, part, old)?);
    }
    code.assemble(ty, &copies)
}

/// Selects part by part, since WGSL, like SPIR-V before 1.4, selects only scalars and vectors. The type
/// `ty` must have [leaves](spirv_nest::TypeTable::leaves).
pub(super) fn select(
    code: &mut Cursor<'_>,
    ty: Id,
    condition: Id,
    [one, other]: [Id; 2],
) -> Result {
    let Some(parts) = code.type_table().parts(ty) else {
        let conditions = code.splat(ty, condition)?;
        return code.choose(conditions, one, other);
    };
    let mut selected = Vec::new();
    for (part, index) in parts.into_iter().zip(0..) {
        let choices = [code.part(one, index)?, code.part(other, index)?];
        selected.push(select(code, part, condition, choices)?);
    }
    code.assemble(ty, &selected)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn composites_are_taken_apart() {
        let source = "; version 1.6
            %float = OpTypeFloat 32
            %vec2 = OpTypeVector %float 2
            %mat2 = OpTypeMatrix %vec2 2
            %one = OpTypeStruct %vec2
            %other = OpTypeStruct %vec2
            %to_one = OpTypePointer Function %one
            %entry = OpLabel
            %source = OpVariable %to_one Function
            %target = OpVariable %to_one Function
            OpCopyMemory %target %source
            %record = OpLoad %one %target
            %v = OpCompositeExtract %vec2 %record 0
            %x = OpCompositeExtract %float %v 0
            %product = OpOuterProduct %mat2 %v %v
            %changed = OpVectorInsertDynamic %vec2 %v %x %n
            %copy = OpCopyLogical %other %record
            %chosen = OpSelect %one %c %record %record
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
