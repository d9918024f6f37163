//! The inverse of a matrix, and the geometric functions of scalars, which WGSL has only for vectors.

use spirv_nest::{Cursor, Editor, Glsl, Id, Opcode, Type};

use super::Session;
use super::code::{Formula, Numbers, Result, glsl_calls, ill_typed, replace, replace_by_helper};

pub(super) fn expand(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    let is_wanted = |it| any_of!(it, Glsl: MatrixInverse Normalize FaceForward Reflect Refract);
    for call in glsl_calls(editor, is_wanted) {
        let (inst, ty) = (call.inst, call.ty);
        let is_scalar = matches!(editor.ty(ty), Some(Type::Float { .. }));
        match (call.function, &call.operands[..]) {
            (Glsl::MatrixInverse, &[matrix]) => {
                replace_by_helper(
                    (editor, session),
                    inst,
                    "inverse",
                    &[("m", matrix)],
                    inverse,
                )?;
            }
            (Glsl::Normalize, &[x]) if is_scalar => {
                editor.rewrite(inst)?.glsl_f_sign(ty, x)?;
            }
            (Glsl::Refract, &[incident, normal, eta]) if !is_scalar => {
                // SPIR-V lets the ratio have a width of its own.
                let width = editor.width(ty)?;
                let resized = editor.before(inst)?.resize_floats(eta, width)?;
                if resized != eta {
                    (editor.rewrite(inst)?).glsl_refract(ty, incident, normal, resized)?;
                }
            }
            (function, operands) if is_scalar => {
                replace(editor, inst, |code| {
                    on_first_axis(code, function, ty, operands)
                })?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Applies a function of vectors to scalars, as if they lay on the x axis of a plane.
fn on_first_axis(code: &mut Cursor<'_>, function: Glsl, ty: Id, operands: &[Id]) -> Result {
    let plane = code.type_id(Type::Vector {
        element: ty,
        count: 2,
    })?;
    let (zero, width, mut vectors) = (code.null(ty)?, code.width(ty)?, Vec::new());
    for (index, &operand) in operands.iter().enumerate() {
        vectors.push(match (function, index) {
            (Glsl::Refract, 2) => code.resize_floats(operand, width)?,
            _ => code.assemble(plane, &[operand, zero])?,
        });
    }
    let result = code.ins().glsl(plane, function, &vectors)?;
    code.part(result, 0)
}

/// The adjugate over the determinant.
fn inverse(code: &mut Cursor<'_>, operands: &[Id]) -> Result {
    let (matrix, ty) = (operands[0], code.type_id_of(operands[0])?);
    let Some(Type::Matrix { column, count }) = code.ty(ty) else {
        return Err(ill_typed(matrix));
    };
    let (scalar, mut columns) = (code.components(column)?.0, Vec::new());
    for index in 0..count {
        let mut cofactors = Vec::new();
        for row in 0..count {
            // The adjugate is the transpose of the cofactors.
            let minor = minor(code, matrix, (scalar, count), [row, index])?;
            cofactors.push(match (index + row) % 2 {
                0 => minor,
                _ => code.apply(Opcode::FNegate, &[minor])?,
            });
        }
        columns.push(code.assemble(column, &cofactors)?);
    }
    let adjugate = code.assemble(ty, &columns)?;
    let determinant = code.ins().glsl_determinant(scalar, matrix)?;
    let one = code.float_like(determinant, 1.0)?;
    let factor = code.apply(Opcode::FDiv, &[one, determinant])?;
    code.apply(Opcode::MatrixTimesScalar, &[adjugate, factor])
}

/// The determinant of a square matrix without one column and one row.
fn minor(
    code: &mut Cursor<'_>,
    matrix: Id,
    (element, size): (Id, u32),
    [without_column, without_row]: [u32; 2],
) -> Result {
    let rows: Vec<u32> = (0..size).filter(|&it| it != without_row).collect();
    let mut columns = (0..size).filter(|&it| it != without_column);
    if let ([row], Some(column)) = (&rows[..], columns.clone().next()) {
        return Ok((code.ins()).composite_extract(element, matrix, &[column, *row])?);
    }
    let count = size - 1;
    let column = code.type_id(Type::Vector { element, count })?;
    let mut shortened = Vec::new();
    for index in &mut columns {
        let whole = code.part(matrix, index)?;
        shortened.push(code.ins().vector_shuffle(column, whole, whole, &rows)?);
    }
    let ty = code.type_id(Type::Matrix { column, count })?;
    let smaller = code.assemble(ty, &shortened)?;
    Ok(code.ins().glsl_determinant(element, smaller)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn an_inverse_is_a_call_and_a_scalar_is_a_vector() {
        let source = "%glsl = OpExtInstImport \"GLSL.std.450\"
            %float = OpTypeFloat 32
            %vec2 = OpTypeVector %float 2
            %mat2 = OpTypeMatrix %vec2 2
            %to_matrix = OpTypePointer Function %mat2
            %entry = OpLabel
            %cell = OpVariable %to_matrix Function
            %matrix = OpLoad %mat2 %cell
            %inverted = OpExtInst %mat2 %glsl !34 %matrix
            %x = OpCompositeExtract %float %inverted 0 0
            %unit = OpExtInst %float %glsl !69 %x
            %mirrored = OpExtInst %float %glsl !71 %x %unit
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
