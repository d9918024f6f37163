//! Bitcasts that change the width of the components, which naga lacks in SPIR-V and in WGSL, and those between
//! 16-bit floats and integers. They go by way of 32-bit words.

use spirv_nest::{Capability, Cursor, Editor, Glsl, Id, Opcode, Type};

use super::Session;
use super::code::{Formula, Numbers, Result, glsl_calls, ill_typed, replace, with_operands};

pub(super) fn regroup(editor: &mut Editor<'_>, _: &mut Session) -> Result<()> {
    let mut casts = with_operands::<1>(editor, &[Opcode::Bitcast]);
    let is_packing = |it| any_of!(it, Glsl: PackDouble2x32 UnpackDouble2x32);
    for call in glsl_calls(editor, is_packing) {
        let operands = call.operands[..]
            .try_into()
            .map_err(|_| ill_typed(call.ty))?;
        casts.push((call.inst, Opcode::Bitcast, call.ty, operands));
    }
    for (inst, _, ty, [value]) in casts {
        // A bitcast of a pointer is left alone. Its type is refused elsewhere.
        let kind = |ty: Id| match editor.type_table().scalar_of(ty)? {
            Type::Float { width, .. } => Some((width, width == 16)),
            Type::Int { width, .. } => Some((width, false)),
            _ => None,
        };
        if let Some((to, from)) = kind(ty).zip(editor.type_of(value).and_then(kind))
            && to != from
        {
            replace(editor, inst, |code| {
                let words = to_words(code, value)?;
                from_words(code, ty, &words)
            })?;
        }
    }
    Ok(())
}

fn pair_of(code: &mut Cursor<'_>, width: u32) -> Result {
    let encoding = None;
    let element = code.type_id(Type::Float { width, encoding })?;
    Ok(code.type_id(Type::Vector { element, count: 2 })?)
}

fn ulong_type(code: &mut Cursor<'_>) -> Result {
    code.globals().add_capability(Capability::Int64);
    Ok(code.type_id(Type::Int {
        width: 64,
        is_signed: false,
    })?)
}

fn is_float(code: &Cursor<'_>, ty: Id) -> bool {
    matches!(code.type_table().scalar_of(ty), Some(Type::Float { .. }))
}

/// One word that holds 8- and 16-bit scalars, each with the number of its lowest bit. Its other bits are zero.
pub(super) fn pack(code: &mut Cursor<'_>, scalars: &[(u32, Id)]) -> Result {
    let (uint, pair) = (code.uint_type()?, pair_of(code, 32)?);
    let (mut fields, mut halves) = (Vec::new(), [None; 2]);
    for &(position, scalar) in scalars {
        if is_float(code, code.type_id_of(scalar)?) {
            halves[usize::from(position >= 16)] = Some(code.resize_floats(scalar, 32)?);
        } else {
            let bits = code.convert_integers(uint, scalar)?;
            fields.push(match position {
                0 => bits,
                _ => code.apply_to(Opcode::ShiftLeftLogical, bits, position.into())?,
            });
        }
    }
    if let Some(half) = halves[0].or(halves[1]) {
        let zero = code.bits_like(half, 0)?;
        let both = code.assemble(pair, &halves.map(|it| it.unwrap_or(zero)))?;
        fields.push(code.ins().glsl_pack_half2x16(uint, both)?);
    }
    let (&first, others) = fields.split_first().expect("a word holds a scalar");
    (others.iter()).try_fold(first, |word, &it| {
        code.apply(Opcode::BitwiseOr, &[word, it])
    })
}

/// The words of a scalar or a vector, lowest first. The last is filled up with zeroes.
pub(super) fn to_words(code: &mut Cursor<'_>, value: Id) -> Result<Vec<Id>> {
    let (ty, uint) = (code.type_id_of(value)?, code.uint_type()?);
    let (width, mut words, mut narrow) = (code.width(ty)?, Vec::new(), Vec::new());
    for index in 0..code.components(ty)?.1 {
        let component = code.part(value, index)?;
        match width {
            8 | 16 => narrow.push((index * width % 32, component)),
            32 => words.push(code.reinterpret(uint, component)?),
            _ => {
                let ulong = ulong_type(code)?;
                let low = code.reinterpret(ulong, component)?;
                let high = code.apply_to(Opcode::ShiftRightLogical, low, 32)?;
                words.extend([
                    code.convert_integers(uint, low)?,
                    code.convert_integers(uint, high)?,
                ]);
            }
        }
    }
    for scalars in narrow.chunk_by(|one, next| one.0 < next.0) {
        words.push(pack(code, scalars)?);
    }
    Ok(words)
}

/// The 8- or 16-bit scalar of the type `ty` in `word`. `position` is the number of its lowest bit.
pub(super) fn unpack(code: &mut Cursor<'_>, ty: Id, word: Id, position: Id) -> Result {
    let known = code.scalar(position).map(|it| it.bits() as u32);
    let is_half = is_float(code, ty);
    let shifted = match known {
        Some(0) => word,
        Some(_) if is_half => word,
        _ => code.apply(Opcode::ShiftRightLogical, &[word, position])?,
    };
    if !is_half {
        return code.convert_integers(ty, shifted);
    }
    let pair = pair_of(code, 32)?;
    let floats = code.ins().glsl_unpack_half2x16(pair, shifted)?;
    let float = code.part(floats, known.unwrap_or(0) / 16)?;
    code.resize_floats(float, 16)
}

/// The inverse of [`to_words`].
pub(super) fn from_words(code: &mut Cursor<'_>, ty: Id, words: &[Id]) -> Result {
    let ((element, count), width) = (code.components(ty)?, code.width(ty)?);
    if (count * width).div_ceil(32) as usize != words.len() {
        return Err(ill_typed(ty));
    }
    let word_of = |index: u32| words[(index * width / 32) as usize];
    if width < 32 && count > 1 && !is_float(code, ty) {
        let positions = code.uints(&Vec::from_iter((0..count).map(|it| it * width % 32)))?;
        let uints = code.type_id_of(positions)?;
        let spread = code.assemble(uints, &Vec::from_iter((0..count).map(word_of)))?;
        let shifted = code.apply(Opcode::ShiftRightLogical, &[spread, positions])?;
        return code.convert_integers(ty, shifted);
    }
    let mut parts = Vec::new();
    for index in 0..count {
        parts.push(match width {
            8 | 16 => {
                let position = code.uint(index * width % 32)?;
                unpack(code, element, word_of(index), position)?
            }
            32 => code.reinterpret(element, word_of(index))?,
            _ => {
                let (ulong, high) = (ulong_type(code)?, words[2 * index as usize + 1]);
                let (low, high) = (
                    code.convert_integers(ulong, word_of(index))?,
                    code.convert_integers(ulong, high)?,
                );
                let high = code.apply_to(Opcode::ShiftLeftLogical, high, 32)?;
                let whole = code.apply(Opcode::BitwiseOr, &[low, high])?;
                code.reinterpret(element, whole)?
            }
        });
    }
    code.assemble(ty, &parts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_bitcast_between_widths_goes_by_words() {
        let source = "OpCapability Int64
            OpCapability Float16
            %ulong = OpTypeInt 64 0
            %half = OpTypeFloat 16
            %hvec4 = OpTypeVector %half 4
            %to_ulong = OpTypePointer Function %ulong
            %entry = OpLabel
            %cell = OpVariable %to_ulong Function
            %wide = OpLoad %ulong %cell
            %halves = OpBitcast %hvec4 %wide
            %again = OpBitcast %ulong %halves
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
