//! The queries of a ballot, and the built-in masks of a subgroup. Each is arithmetic on four words.

use spirv_nest::{BuiltIn, Cursor, Editor, Glsl, GroupOperation, Id, Inst, Opcode, Type};

use super::load_before;
use crate::lower::code::{Formula, Result, helper, ill_typed, replace, with_operands};
use crate::lower::pointers::Derived;
use crate::lower::{Session, built_ins};

pub(super) fn expand(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    for (inst, _, ty, [_, ballot]) in with_operands(editor, &[Opcode::GroupNonUniformBallotFindLSB])
    {
        replace(editor, inst, |code| {
            find_bit(code, ty, ballot, Glsl::FindILsb)
        })?;
    }
    // The bits past the size of the subgroup do not count.
    for (inst, _, ty, [_, ballot]) in with_operands(editor, &[Opcode::GroupNonUniformBallotFindMSB])
    {
        let counted = mask_before((editor, session), inst, Bound::Size)?;
        replace(editor, inst, |code| {
            let ballot = code.apply(Opcode::BitwiseAnd, &[ballot, counted])?;
            find_bit(code, ty, ballot, Glsl::FindUMsb)
        })?;
    }
    for (inst, _, ty, [_, operation, ballot]) in
        with_operands(editor, &[Opcode::GroupNonUniformBallotBitCount])
    {
        let bound = match GroupOperation(operation.0) {
            GroupOperation::Reduce => Bound::Size,
            GroupOperation::InclusiveScan => Bound::AfterOwn,
            GroupOperation::ExclusiveScan => Bound::Own,
            _ => return Err(ill_typed(ballot)),
        };
        let counted = mask_before((editor, session), inst, bound)?;
        replace(editor, inst, |code| count_bits(code, ty, [ballot, counted]))?;
    }
    for (inst, _, _, [_, ballot, index]) in
        with_operands(editor, &[Opcode::GroupNonUniformBallotBitExtract])
    {
        replace(editor, inst, |code| has_bit(code, ballot, index))?;
    }
    for (inst, _, _, [_, ballot]) in with_operands(editor, &[Opcode::GroupNonUniformInverseBallot])
    {
        let own = load_before((editor, session), inst, BuiltIn::SubgroupLocalInvocationId)?;
        replace(editor, inst, |code| has_bit(code, ballot, own))?;
    }
    for found in built_ins::all(editor)
        .into_iter()
        .filter(|it| it.member.is_none())
    {
        let (start, end) = match found.kind {
            BuiltIn::SubgroupEqMask => (Some(Bound::Own), Bound::AfterOwn),
            BuiltIn::SubgroupGeMask => (Some(Bound::Own), Bound::Size),
            BuiltIn::SubgroupGtMask => (Some(Bound::AfterOwn), Bound::Size),
            BuiltIn::SubgroupLeMask => (None, Bound::AfterOwn),
            BuiltIn::SubgroupLtMask => (None, Bound::Own),
            _ => continue,
        };
        compute_built_in(editor, session, found.variable, start, end)?;
    }
    Ok(())
}

/// The number of a bit at which a mask starts or ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bound {
    /// The invocation's id in its subgroup.
    Own,
    /// One more than the invocation's id.
    AfterOwn,
    /// The size of the subgroup.
    Size,
}

/// The mask of all bits below `bound`, computed before `inst`.
fn mask_before(
    (editor, session): (&mut Editor<'_>, &mut Session),
    inst: Inst,
    bound: Bound,
) -> Result {
    let kind = match bound {
        Bound::Size => BuiltIn::SubgroupSize,
        _ => BuiltIn::SubgroupLocalInvocationId,
    };
    let mut end = load_before((editor, session), inst, kind)?;
    let (uint, mut code) = (editor.uint_type()?, editor.before(inst)?);
    if bound == Bound::AfterOwn {
        end = code.apply_to(Opcode::IAdd, end, 1)?;
    }
    let uvec4 = code.type_id(Type::Vector {
        element: uint,
        count: 4,
    })?;
    let function = helper(
        (editor, session),
        "ballot_below",
        uvec4,
        &[("end", uint)],
        |code, it| {
            let (starts, ends) = (code.uints(&[0, 32, 64, 96])?, code.splat(uvec4, it[0])?);
            let ends = code.call(Glsl::UMax, &[ends, starts])?;
            let counts = code.apply(Opcode::ISub, &[ends, starts])?;
            let full = code.bits_like(counts, u64::MAX)?;
            let above = code.apply(Opcode::ShiftLeftLogical, &[full, counts])?;
            let below = code.apply(Opcode::Not, &[above])?;
            let is_partial = code.test_against(Opcode::ULessThan, counts, 32)?;
            code.choose(is_partial, below, full)
        },
    )?;
    Ok(editor
        .before(inst)?
        .ins()
        .function_call(uvec4, function, &[end])?)
}

/// Replaces each load of a built-in mask with the bits from `start` up to `end`.
fn compute_built_in(
    editor: &mut Editor<'_>,
    session: &mut Session,
    variable: Id,
    start: Option<Bound>,
    end: Bound,
) -> Result<()> {
    let derived = Derived::from(editor, variable);
    let ty = editor
        .pointee(variable)
        .ok_or_else(|| ill_typed(variable))?;
    if (derived.accesses.iter()).any(|it| editor.opcode(it.user) != Opcode::Load) {
        return Ok(());
    }
    for access in &derived.accesses {
        let mut mask = mask_before((editor, session), access.user, end)?;
        if let Some(start) = start {
            let lower = mask_before((editor, session), access.user, start)?;
            mask = editor
                .before(access.user)?
                .apply(Opcode::BitwiseXor, &[mask, lower])?;
        }
        let mask = editor.before(access.user)?.reinterpret(ty, mask)?;
        access.read_from(editor, mask)?;
    }
    derived.remove_pointers(editor)?;
    Ok(editor.globals().remove_variable(variable)?)
}

/// The number of the lowest or the highest bit that is set in a ballot. `search` finds it in one word.
fn find_bit(code: &mut Cursor<'_>, ty: Id, ballot: Id, search: Glsl) -> Result {
    let (in_words, mut found) = (code.call(search, &[ballot])?, None);
    // The word that takes priority is tested last, so that its result overrides the others.
    for index in if search == Glsl::FindILsb {
        [3, 2, 1, 0]
    } else {
        [0, 1, 2, 3]
    } {
        let in_word = code.part(in_words, index)?;
        let number = code.apply_to(Opcode::IAdd, in_word, 32 * u64::from(index))?;
        found = Some(match found {
            Some(in_other_word) => {
                let word = code.part(ballot, index)?;
                let is_empty = code.test_against(Opcode::IEqual, word, 0)?;
                code.choose(is_empty, in_other_word, number)?
            }
            None => number,
        });
    }
    code.convert_integers(ty, found.expect("a ballot has words"))
}

/// How many bits are set in both masks.
fn count_bits(code: &mut Cursor<'_>, ty: Id, masks: [Id; 2]) -> Result {
    let both = code.apply(Opcode::BitwiseAnd, &masks)?;
    let counts = code.apply(Opcode::BitCount, &[both])?;
    let mut sum = code.part(counts, 0)?;
    for index in 1..4 {
        let count = code.part(counts, index)?;
        sum = code.apply(Opcode::IAdd, &[sum, count])?;
    }
    code.convert_integers(ty, sum)
}

/// The word of a ballot that holds the bit `index`, shifted so that this bit is its lowest.
pub(super) fn bits_from(code: &mut Cursor<'_>, ballot: Id, index: Id) -> Result {
    let uint = code.uint_type()?;
    let (number, position) = (
        code.apply_to(Opcode::UDiv, index, 32)?,
        code.apply_to(Opcode::UMod, index, 32)?,
    );
    let word = code.ins().vector_extract_dynamic(uint, ballot, number)?;
    code.apply(Opcode::ShiftRightLogical, &[word, position])
}

fn has_bit(code: &mut Cursor<'_>, ballot: Id, index: Id) -> Result {
    let uint = code.uint_type()?;
    let index = code.convert_integers(uint, index)?;
    let bits = bits_from(code, ballot, index)?;
    let bit = code.apply_to(Opcode::BitwiseAnd, bits, 1)?;
    code.test_against(Opcode::INotEqual, bit, 0)
}
