//! Bitcasts that change the width of the components, which naga lacks in SPIR-V and in WGSL. They go by way
//! of 32-bit words.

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
        // Pointers and narrow integers are refused for their types.
        let width = |ty: Id| match editor.type_table().scalar_of(ty)? {
            Type::Float { width, .. }
            | Type::Int {
                width: width @ 32..,
                ..
            } => Some(width),
            _ => None,
        };
        if let Some((to, from)) = width(ty).zip(editor.type_of(value).and_then(width))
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

/// The words of a scalar or a vector, lowest first. It must fill them.
pub(super) fn to_words(code: &mut Cursor<'_>, value: Id) -> Result<Vec<Id>> {
    let (ty, uint) = (code.type_id_of(value)?, code.uint_type()?);
    let (count, mut words) = (code.components(ty)?.1, Vec::new());
    match code.width(ty)? {
        16 => {
            let (floats, pair) = (code.resize_floats(value, 32)?, pair_of(code, 32)?);
            for first in (0..count).step_by(2) {
                let two = (code.ins()).vector_shuffle(pair, floats, floats, &[first, first + 1])?;
                words.push(code.ins().glsl_pack_half2x16(uint, two)?);
            }
        }
        32 => {
            for index in 0..count {
                let component = code.part(value, index)?;
                words.push(code.reinterpret(uint, component)?);
            }
        }
        _ => {
            for index in 0..count {
                let (component, ulong) = (code.part(value, index)?, ulong_type(code)?);
                let low = code.reinterpret(ulong, component)?;
                let high = code.apply_to(Opcode::ShiftRightLogical, low, 32)?;
                words.extend([
                    code.convert_integers(uint, low)?,
                    code.convert_integers(uint, high)?,
                ]);
            }
        }
    }
    Ok(words)
}

/// The two 16-bit floats in a word.
pub(super) fn halves_of(code: &mut Cursor<'_>, word: Id) -> Result {
    let pair = pair_of(code, 32)?;
    let floats = code.ins().glsl_unpack_half2x16(pair, word)?;
    code.resize_floats(floats, 16)
}

/// The inverse of [`to_words`].
pub(super) fn from_words(code: &mut Cursor<'_>, ty: Id, words: &[Id]) -> Result {
    let (element, width) = (code.components(ty)?.0, code.width(ty)?);
    let mut parts = Vec::new();
    for chunk in words.chunks(width.div_ceil(32) as usize) {
        parts.push(match *chunk {
            [word] if width == 16 => halves_of(code, word)?,
            [low, high] => {
                let ulong = ulong_type(code)?;
                let (low, high) = (
                    code.convert_integers(ulong, low)?,
                    code.convert_integers(ulong, high)?,
                );
                let high = code.apply_to(Opcode::ShiftLeftLogical, high, 32)?;
                let whole = code.apply(Opcode::BitwiseOr, &[low, high])?;
                code.reinterpret(element, whole)?
            }
            _ => code.reinterpret(element, chunk[0])?,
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
