//! The subgroup operations that WGSL lacks, and those on bools, in terms of those that it has.

use spirv_nest::{Capability, Cursor, Editor, Glsl, GroupOperation, Id, Inst, Opcode, Type};

use super::Session;
use super::code::{Formula, Numbers, Result, replace, with_operands};

/// The most invocations in a subgroup of WGSL.
const MAX_SUBGROUP_SIZE: u64 = 128;

/// The operations that move a value between invocations. It is their operand after the scope.
const MOVES: [Opcode; 8] = [
    Opcode::GroupNonUniformBroadcast,
    Opcode::GroupNonUniformBroadcastFirst,
    Opcode::GroupNonUniformShuffle,
    Opcode::GroupNonUniformShuffleXor,
    Opcode::GroupNonUniformShuffleUp,
    Opcode::GroupNonUniformShuffleDown,
    Opcode::GroupNonUniformQuadBroadcast,
    Opcode::GroupNonUniformQuadSwap,
];

pub(super) fn expand(editor: &mut Editor<'_>, _: &mut Session) -> Result<()> {
    if !editor.has_capability(Capability::GroupNonUniform) {
        return Ok(());
    }
    for (inst, _, _, [scope]) in with_operands(editor, &[Opcode::GroupNonUniformElect]) {
        replace(editor, inst, |code| is_first(code, scope))?;
    }
    for (inst, _, _, operands) in with_operands(editor, &[Opcode::GroupNonUniformAllEqual]) {
        replace(editor, inst, |code| all_equal(code, operands))?;
    }
    for (inst, _, ty, [_, mask]) in with_operands(editor, &[Opcode::GroupNonUniformBallotFindLSB]) {
        replace(editor, inst, |code| lowest_bit(code, ty, mask))?;
    }
    // WGSL broadcasts only from an invocation that is given by a constant.
    for (inst, _, ty, [scope, value, id]) in with_operands(editor, &[MOVES[0]]) {
        if (editor.scalar(id)).is_none_or(|it| it.bits() >= MAX_SUBGROUP_SIZE) {
            (editor.globals()).add_capability(Capability::GroupNonUniformShuffle);
            (editor.rewrite(inst)?).group_non_uniform_shuffle(ty, scope, value, id)?;
        }
    }
    for inst in editor.find(&MOVES) {
        on_integers(editor, inst, editor.opcode(inst), 1)?;
    }
    for (logical, bitwise) in [
        (
            Opcode::GroupNonUniformLogicalAnd,
            Opcode::GroupNonUniformBitwiseAnd,
        ),
        (
            Opcode::GroupNonUniformLogicalOr,
            Opcode::GroupNonUniformBitwiseOr,
        ),
        (
            Opcode::GroupNonUniformLogicalXor,
            Opcode::GroupNonUniformBitwiseXor,
        ),
    ] {
        for inst in editor.find(&[logical]) {
            on_integers(editor, inst, bitwise, 2)?;
        }
    }
    Ok(())
}

/// Whether no active invocation has a lower id.
fn is_first(code: &mut Cursor<'_>, scope: Id) -> Result {
    (code.globals()).add_capability(Capability::GroupNonUniformArithmetic);
    let (uint, one, scan) = (
        code.uint_type()?,
        code.uint(1)?,
        GroupOperation::ExclusiveScan,
    );
    let before = (code.ins()).group_non_uniform_i_add(uint, scope, scan, one, None)?;
    code.test_against(Opcode::IEqual, before, 0)
}

fn all_equal(code: &mut Cursor<'_>, [scope, value]: [Id; 2]) -> Result {
    (code.globals()).add_capability(Capability::GroupNonUniformBallot);
    let (ty, boolean) = (code.type_id_of(value)?, code.bool_type()?);
    let first = (code.ins()).group_non_uniform_broadcast_first(ty, scope, value)?;
    let comparison = match code.type_table().scalar_of(ty) {
        Some(Type::Bool) => Opcode::LogicalEqual,
        Some(Type::Int { .. }) => Opcode::IEqual,
        _ => Opcode::FOrdEqual,
    };
    let mut is_equal = code.test(comparison, &[value, first])?;
    if code.components(ty)?.1 > 1 {
        is_equal = code.ins().all(boolean, is_equal)?;
    }
    Ok(code.ins().group_non_uniform_all(boolean, scope, is_equal)?)
}

/// The number of the lowest bit that is set in the four words of a ballot.
fn lowest_bit(code: &mut Cursor<'_>, ty: Id, mask: Id) -> Result {
    let (lowest, mut found) = (code.call(Glsl::FindILsb, &[mask])?, None);
    for index in (0..4).rev() {
        let in_word = code.part(lowest, index)?;
        let number = code.apply_to(Opcode::IAdd, in_word, 32 * u64::from(index))?;
        found = Some(match found {
            Some(in_higher_word) => {
                let word = code.part(mask, index)?;
                let is_empty = code.test_against(Opcode::IEqual, word, 0)?;
                code.choose(is_empty, in_higher_word, number)?
            }
            None => number,
        });
    }
    code.convert_integers(ty, found.expect("a ballot has words"))
}

/// If `inst` works on bools, replaces it with `opcode` on zeroes and ones. `position` is that of its value.
fn on_integers(editor: &mut Editor<'_>, inst: Inst, opcode: Opcode, position: usize) -> Result<()> {
    let mut operands = editor.get(inst).operand_words().to_vec();
    let is_bool = |&ty: &Id| editor.type_table().scalar_of(ty) == Some(Type::Bool);
    let ty = editor.get(inst).result_type().filter(is_bool);
    let Some((ty, &value)) = ty.zip(operands.get(position)) else {
        return Ok(());
    };
    replace(editor, inst, |code| {
        let uints = code.integers_like(ty, 32, false)?;
        let (one, zero) = (code.constant_with_bits(uints, 1)?, code.null(uints)?);
        operands[position] = code.choose(Id(value), one, zero)?.0;
        let result = code.ins().raw(opcode, Some(uints), &operands)?;
        code.test_against(Opcode::INotEqual, result.expect("it was given a type"), 0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn bools_travel_as_integers() {
        let source = "OpCapability GroupNonUniformVote
            %subgroup = OpConstant %uint 3
            %entry = OpLabel
            %first = OpGroupNonUniformElect %bool %subgroup
            %same = OpGroupNonUniformAllEqual %bool %subgroup %first
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
