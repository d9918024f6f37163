//! Rewrites the instructions that WGSL has, and that naga reads wrongly or not at all.

use spirv_nest::op::{self, Mask};
use spirv_nest::{Dim, EditError, Editor, ImageOperand, Inst, Opcode, Type};

use crate::PassError;
use crate::lower::Session;

pub(super) fn substitute(editor: &mut Editor<'_>, _: &mut Session) -> Result<(), PassError> {
    for (inst, fetch) in editor.find_all() {
        fetch_at_level(editor, inst, fetch)?;
    }
    // naga increments and decrements by a 32-bit constant, whatever the width of the memory.
    for (old, new) in [
        (Opcode::AtomicIIncrement, Opcode::AtomicIAdd),
        (Opcode::AtomicIDecrement, Opcode::AtomicISub),
    ] {
        for inst in editor.find(&[old]) {
            let (ty, mut words) = (
                editor.get(inst).result_type(),
                editor.get(inst).operand_words().to_vec(),
            );
            if let Some(ty) =
                ty.filter(|&it| matches!(editor.ty(it), Some(Type::Int { width: 64, .. })))
            {
                words.push(editor.constant_with_bits(ty, 1)?.0);
                editor.replace(inst, new, &words)?;
            }
        }
    }
    for inst in editor.find(&[Opcode::LogicalAnd, Opcode::LogicalOr]) {
        let logic = editor.get(inst);
        if let Some((ty, [left, right])) = logic.result_type().zip(logic.operand_ids())
            && matches!(editor.ty(ty), Some(Type::Vector { .. }))
        {
            let [if_true, if_false] = match logic.opcode() {
                Opcode::LogicalAnd => [right, left],
                _ => [left, right],
            };
            editor.rewrite(inst)?.select(ty, left, if_true, if_false)?;
        }
    }
    Ok(())
}

/// Gives each image fetch a form that naga reads correctly. naga needs a level, so 0 is added where there is
/// none. It silently ignores an offset, so that is added to the coordinate.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn each_instruction_gets_its_equivalent() {
        let source = "%float = OpTypeFloat 32
            %int = OpTypeInt 32 1
            %vec4 = OpTypeVector %float 4
            %ivec2 = OpTypeVector %int 2
            %bvec2 = OpTypeVector %bool 2
            %image = OpTypeImage %float 2D 0 0 0 1 Unknown
            %unit = OpConstant %int 1
            %step = OpConstantComposite %ivec2 %unit %unit
            %texture = OpUndef %image
            %place = OpUndef %ivec2
            %left = OpUndef %bvec2
            %right = OpUndef %bvec2
            %entry = OpLabel
            %plain = OpImageFetch %vec4 %texture %place
            %shifted = OpImageFetch %vec4 %texture %place Lod|ConstOffset %n %step
            %both = OpLogicalAnd %bvec2 %left %right
            %either = OpLogicalOr %bvec2 %left %right
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
