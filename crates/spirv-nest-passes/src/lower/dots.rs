//! Dot products of integers, and those of 16-bit floats that accumulate. Of these, WGSL has only the product of four
//! bytes in a word, with one signedness and without saturation. naga's reader of SPIR-V has none.

use spirv_nest::{Cursor, Editor, Id, Opcode, Signedness, Type};

use super::code::{Formula, Numbers, Result, ill_typed, replace, with_operands};
use super::{Dialect, Session};

/// `PackedVectorFormat4x8Bit`, the only format of a packed operand.
const FOUR_BYTES: u32 = 0;

pub(super) fn expand(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    for (inst, _, ty, [one, other, accumulator]) in
        with_operands(editor, opcodes![FDot2MixAcc32VALVE FDot2MixAcc16VALVE])
    {
        replace(editor, inst, |code| {
            let (one, other) = (code.resize_floats(one, 32)?, code.resize_floats(other, 32)?);
            let (float, accumulator) = (code.float_type()?, code.resize_floats(accumulator, 32)?);
            let product = code.ins().dot(float, one, other)?;
            let sum = code.apply(Opcode::FAdd, &[product, accumulator])?;
            code.resize_floats(sum, code.width(ty)?)
        })?;
    }
    for inst in editor.find(opcodes![SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat]) {
        let (instruction, opcode) = (editor.get(inst), editor.opcode(inst));
        let saturates = any_of!(opcode, Opcode: SDotAccSat UDotAccSat SUDotAccSat);
        let (Some(ty), &[one, other, ref rest @ ..]) =
            (instruction.result_type(), instruction.operand_words())
        else {
            continue;
        };
        let accumulator = rest.first().filter(|_| saturates).map(|&it| Id(it));
        let signs =
            [0, 1].map(|it| opcode.facts().operand_signedness(it) == Some(Signedness::Signed));
        let operands = [(Id(one), signs[0]), (Id(other), signs[1])];
        let has_built_in = session.dialect != Dialect::Naga && signs[0] == signs[1];
        replace(editor, inst, |code| {
            let is_packed = matches!(code.value_type(Id(one)), Some(Type::Int { .. }));
            let sum = match is_packed && has_built_in {
                true => of_packed_bytes(code, operands)?,
                false => of_components(code, operands, code.width(ty)?)?,
            };
            let own_sign = code.integers_like(ty, code.width(ty)?, signs[0])?;
            let sum = code.convert_integers(own_sign, sum)?;
            let sum = code.reinterpret(ty, sum)?;
            accumulator.map_or(Ok(sum), |it| add_saturating(code, [sum, it], signs[0]))
        })?;
    }
    Ok(())
}

/// An operand, and whether its components are signed.
type Operand = (Id, bool);

/// The instruction in the form that the printer spells: of two unsigned words, with a 32-bit result.
fn of_packed_bytes(code: &mut Cursor<'_>, [(one, is_signed), (other, _)]: [Operand; 2]) -> Result {
    let (uint, ty) = (
        code.uint_type()?,
        code.type_id(Type::Int {
            width: 32,
            is_signed,
        })?,
    );
    let [one, other] = [
        code.convert_integers(uint, one)?,
        code.convert_integers(uint, other)?,
    ];
    let opcode = if is_signed {
        Opcode::SDot
    } else {
        Opcode::UDot
    };
    let sum = code
        .ins()
        .raw(opcode, Some(ty), &[one.0, other.0, FOUR_BYTES])?;
    Ok(sum.expect("it was given a type"))
}

/// The sum of the products, with `width` bits or with 32, whichever is more.
fn of_components(code: &mut Cursor<'_>, operands: [Operand; 2], width: u32) -> Result {
    let mut vectors = Vec::new();
    for (mut operand, is_signed) in operands {
        if matches!(code.value_type(operand), Some(Type::Int { .. })) {
            operand = bytes_of(code, operand, is_signed)?;
        }
        let wide = code.integers_like(code.type_id_of(operand)?, width.max(32), is_signed)?;
        vectors.push(code.convert_integers(wide, operand)?);
    }
    let products = code.apply(Opcode::IMul, &vectors)?;
    let mut sum = code.part(products, 0)?;
    for index in 1..code.components(code.type_id_of(products)?)?.1 {
        let product = code.part(products, index)?;
        sum = code.apply(Opcode::IAdd, &[sum, product])?;
    }
    Ok(sum)
}

/// The four bytes of a word, each extended to 32 bits.
fn bytes_of(code: &mut Cursor<'_>, word: Id, is_signed: bool) -> Result {
    if code.width(code.type_id_of(word)?)? != 32 {
        return Err(ill_typed(word));
    }
    let to_top = code.uints(&[24, 16, 8, 0])?;
    let words = code.splat(code.type_id_of(to_top)?, word)?;
    let at_top = code.apply(Opcode::ShiftLeftLogical, &[words, to_top])?;
    let shift = if is_signed {
        Opcode::ShiftRightArithmetic
    } else {
        Opcode::ShiftRightLogical
    };
    code.apply_to(shift, at_top, 24)
}

fn add_saturating(code: &mut Cursor<'_>, [a, b]: [Id; 2], is_signed: bool) -> Result {
    let sum = code.apply(Opcode::IAdd, &[a, b])?;
    if !is_signed {
        let (wraps, largest) = (
            code.test(Opcode::ULessThan, &[sum, a])?,
            code.bits_like(a, u64::MAX)?,
        );
        return code.choose(wraps, largest, sum);
    }
    // A signed sum has overflowed if it is below `a` although `b` is not negative, or the other way round.
    let is_negative = code.test_against(Opcode::SLessThan, b, 0)?;
    let has_fallen = code.test(Opcode::SLessThan, &[sum, a])?;
    let wraps = code.apply(Opcode::LogicalNotEqual, &[is_negative, has_fallen])?;
    let sign_bit = 1 << (code.width(code.type_id_of(a)?)? - 1);
    let (least, largest) = (
        code.bits_like(a, sign_bit)?,
        code.bits_like(a, sign_bit - 1)?,
    );
    let limit = code.choose(is_negative, least, largest)?;
    code.choose(wraps, limit, sum)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_saturating_product_of_packed_bytes_is_written_out() {
        let source = "; version 1.6
            OpCapability DotProduct
            OpCapability DotProductInput4x8BitPacked
            %entry = OpLabel
            %sum = OpSUDotAccSat %uint %n %n %n !0
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
