//! The subgroup operations that WGSL lacks, and those on bools, in terms of those that it has.

mod ballots;
mod clusters;

use spirv_nest::{
    BuiltIn, Capability, Cursor, Editor, ExecutionModel, GroupOperation, Id, Inst, Opcode, Type,
};

use super::code::{Formula, Numbers, Result, ill_typed, replace, stages, with_operands};
use super::{Dialect, Session, built_ins};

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

pub(super) fn expand(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    if !editor.has_capability(Capability::GroupNonUniform) {
        return Ok(());
    }
    for (inst, _, _, [scope]) in with_operands(editor, &[Opcode::GroupNonUniformElect]) {
        replace(editor, inst, |code| is_first(code, scope))?;
    }
    for (inst, _, _, operands) in with_operands(editor, &[Opcode::GroupNonUniformAllEqual]) {
        replace(editor, inst, |code| all_equal(code, operands))?;
    }
    ballots::expand(editor, session)?;
    for inst in editor.find(&[Opcode::GroupNonUniformRotateKHR]) {
        rotate(editor, session, inst)?;
    }
    for (inst, _, ty, operands) in with_operands(editor, &[Opcode::GroupNonUniformQuadBroadcast]) {
        if editor.scalar(operands[2]).is_none_or(|it| it.bits() > 3) {
            replace(editor, inst, |code| select_in_quad(code, ty, operands))?;
        }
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
    clusters::expand(editor, session)
}

/// The value of a built-in that holds one integer, as an unsigned word. It is loaded before `inst`.
fn load_before(
    (editor, session): (&mut Editor<'_>, &mut Session),
    inst: Inst,
    kind: BuiltIn,
) -> Result {
    let uint = editor.uint_type()?;
    let variable = built_ins::input((editor, session), kind, uint)?;
    if session.dialect == Dialect::Naga && stages(editor).all(|it| it == ExecutionModel::Vertex) {
        let cause =
            format!("a subgroup operation that needs {kind}, which naga lacks in a vertex shader");
        session.refuse(cause, editor.get(inst).result_id());
    }
    let mut code = editor.before(inst)?;
    let value = code.read(variable)?;
    code.convert_integers(uint, value)
}

/// A rotation within the subgroup, or within clusters, is a shuffle.
fn rotate(editor: &mut Editor<'_>, session: &mut Session, inst: Inst) -> Result<()> {
    let ty = editor
        .get(inst)
        .result_type()
        .expect("the opcode has a result");
    let ids = Vec::from_iter(editor.get(inst).operand_words().iter().map(|&it| Id(it)));
    let &[scope, value, delta, ref cluster @ ..] = &ids[..] else {
        return Err(ill_typed(ty));
    };
    let own = load_before((editor, session), inst, BuiltIn::SubgroupLocalInvocationId)?;
    let size = match cluster.first() {
        Some(&size) => size,
        None => load_before((editor, session), inst, BuiltIn::SubgroupSize)?,
    };
    let (uint, mut code) = (editor.uint_type()?, editor.before(inst)?);
    let (size, delta) = (
        code.convert_integers(uint, size)?,
        code.convert_integers(uint, delta)?,
    );
    // The size is a power of two, so the rotation changes only the low bits of the id.
    let (low_bits, moved) = (
        code.apply_to(Opcode::ISub, size, 1)?,
        code.apply(Opcode::IAdd, &[own, delta])?,
    );
    let difference = code.apply(Opcode::BitwiseXor, &[own, moved])?;
    let difference = code.apply(Opcode::BitwiseAnd, &[difference, low_bits])?;
    let source = code.apply(Opcode::BitwiseXor, &[own, difference])?;
    (editor.globals()).add_capability(Capability::GroupNonUniformShuffle);
    (editor.rewrite(inst)?).group_non_uniform_shuffle(ty, scope, value, source)?;
    Ok(())
}

/// Implements a quad broadcast whose index is not constant, which WGSL lacks. A shuffle would be wrong, since
/// helper invocations need not take part in one.
fn select_in_quad(code: &mut Cursor<'_>, ty: Id, [scope, value, index]: [Id; 3]) -> Result {
    let mut chosen = None;
    for place in 0..4 {
        let source = code.uint(place)?;
        let candidate = code
            .ins()
            .group_non_uniform_quad_broadcast(ty, scope, value, source)?;
        chosen = Some(match chosen {
            Some(earlier) => {
                let is_chosen = code.test_against(Opcode::IEqual, index, place.into())?;
                super::composites::select(code, ty, is_chosen, [candidate, earlier])?
            }
            None => candidate,
        });
    }
    Ok(chosen.expect("a quad has four places"))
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
