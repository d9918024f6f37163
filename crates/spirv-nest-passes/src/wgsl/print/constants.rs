//! Literals and constant composites.

use smallvec::SmallVec;
use spirv_nest::{Constant, Id, Ids, Opcode, Scalar, Type};

use super::text::{Expr, Kind, Precedence, join};
use super::{Printer, Result};
use crate::PassError;
use crate::lower::{MAX_LISTED_ELEMENTS, ill_typed};

/// A constant composite that is longer than this gets a name.
const MAX_UNNAMED: usize = 60;

impl<'m> Printer<'m, '_> {
    /// Spells a value that no step has defined.
    pub(super) fn constant(&mut self, id: Id) -> Result {
        let undefined = || {
            PassError::Unfit(format!(
                "the module is invalid: {id} is used where it is not defined"
            ))
        };
        let definition = self.module.definition(id).ok_or_else(undefined)?;
        let ty = definition.result_type().ok_or_else(|| ill_typed(id))?;
        let expr = match (self.module.constant(id), definition.opcode()) {
            (Some(Constant::Scalar(scalar)), _) => self.literal(scalar, ty)?,
            (Some(Constant::Composite(parts)), _) => self.constant_composite(id, ty, parts)?,
            (Some(Constant::Null), _) | (None, Opcode::Undef) => self.zero(ty)?,
            (Some(_), opcode) => self.refuse(crate::wgsl::subset::lacks(opcode)),
            (None, _) => match self.module.spec_constant(id).ok_or_else(undefined)?.default {
                Constant::Composite(parts) => self.constant_composite(id, ty, parts)?,
                _ => self.override_name(id)?,
            },
        };
        self.values[id].expr = expr;
        Ok(expr)
    }

    pub(super) fn zero(&mut self, ty: Id) -> Result {
        if let Some(zero) = self.module.ty(ty).and_then(|it| Scalar::new(it, 0)) {
            return self.literal(zero, ty);
        }
        let name = self.type_name(ty)?;
        Ok(self.text.call(name, &[]).with_kind(Kind::Stable))
    }

    /// Whether `id` is a constant of which every component is zero.
    pub(super) fn is_zero(&self, id: Id) -> bool {
        let is_zero = |it: Scalar| it.bits() == 0 || it.float() == Some(0.0);
        match self.module.constant(id) {
            Some(Constant::Scalar(scalar)) => is_zero(scalar),
            Some(Constant::Composite(parts)) => parts
                .iter()
                .all(|it| self.module.scalar(it).is_some_and(is_zero)),
            other => other == Some(Constant::Null),
        }
    }

    pub(super) fn literal(&mut self, value: Scalar, ty: Id) -> Result {
        let scalar = self.spell(ty)?.scalar;
        let (text, signed) = (&mut self.text, value.signed());
        let (literal, kind) = match (scalar, value.float()) {
            (_, Some(real)) if !real.is_finite() => {
                return Ok(self.refuse("an infinity or a NaN where a constant must stand"));
            }
            ("f32", Some(real)) => (float(text, real), Kind::Abstract),
            ("f16", Some(real)) => (text.display(format_args!("{real:?}h")), Kind::Stable),
            (_, Some(real)) => (text.display(format_args!("{real:?}lf")), Kind::Stable),
            ("bool", _) => (
                join!(text; if value.bits() == 0 { "false" } else { "true" }),
                Kind::Stable,
            ),
            // The most negative number is the negation of one that does not fit.
            ("i32", _) if signed == i64::from(i32::MIN) => {
                (join!(text; "i32(-2147483648)"), Kind::Stable)
            }
            ("i64", _) if signed == i64::MIN => {
                (join!(text; "i64(-9223372036854775807 - 1)"), Kind::Stable)
            }
            ("i32", _) => (
                join!(text; if signed < 0 { "-" } else { "" }, signed.unsigned_abs() as u32),
                Kind::Abstract,
            ),
            ("i64", _) => (text.display(format_args!("{signed}li")), Kind::Stable),
            ("u64", _) => (
                text.display(format_args!("{}lu", value.bits())),
                Kind::Stable,
            ),
            // Large numbers are mostly masks.
            _ if value.bits() >= 0xffff && !value.bits().is_multiple_of(100) => (
                text.display(format_args!("{:#x}u", value.bits())),
                Kind::Stable,
            ),
            _ => (join!(text; value.bits() as u32, "u"), Kind::Stable),
        };
        let precedence = if self.text[literal].starts_with('-') {
            Precedence::Unary
        } else {
            Precedence::Primary
        };
        Ok(Expr {
            precedence,
            kind,
            ..literal
        })
    }

    /// It recurses on the depth of `ty`, since each part must have the type of its place.
    fn constant_composite(&mut self, id: Id, ty: Id, parts: Ids<'m>) -> Result {
        let outer = self.module.ty(ty).ok_or_else(|| ill_typed(id))?;
        let mut values = SmallVec::<[Expr; 4]>::with_capacity(parts.len());
        for (index, part) in parts.iter().enumerate() {
            if self.module.type_of(part) != outer.part(index) {
                return Err(ill_typed(part));
            }
            values.push(self.value(part)?);
        }
        if matches!(outer, Type::Vector { .. })
            && values
                .iter()
                .all(|&it| self.text[it] == self.text[values[0]])
        {
            values.truncate(1);
        }
        let value = self.construct(ty, &values)?;
        let is_short = value.len() <= MAX_UNNAMED && self.values[id].name == 0;
        // A `const` cannot use an override.
        if is_short || self.module.spec_constant(id).is_some() {
            return Ok(value.with_kind(if value.len() <= MAX_UNNAMED {
                Kind::Stable
            } else {
                Kind::Other
            }));
        }
        let name = self.global_name(id, "constant");
        (self.printed.constants).extend([
            "const ",
            &self.text[name],
            " = ",
            &self.text[value],
            ";\n",
        ]);
        Ok(name.with_kind(Kind::Stable))
    }

    pub(super) fn construct(&mut self, ty: Id, parts: &[Expr]) -> Result {
        if parts.len() > MAX_LISTED_ELEMENTS {
            return Ok(self.refuse(format!(
                "an array with more than {MAX_LISTED_ELEMENTS} listed elements, which is WGSL's limit"
            )));
        }
        let name = self.type_name(ty)?;
        Ok(self.text.call(name, parts))
    }
}

/// The shortest literal that stands for a finite 32-bit float.
fn float(text: &mut super::text::Text, real: f64) -> Expr {
    if real.fract() == 0.0 && real.abs() < 1e6 {
        return join!(text; if real.is_sign_negative() { "-" } else { "" }, real.abs() as u32, ".0");
    }
    // A compiler reads a literal as a 64-bit float, which must be in range, and then rounds it once more.
    let short = text.display(format_args!("{:?}", real as f32));
    let read = text[short]
        .parse::<f64>()
        .ok()
        .filter(|it| it.abs() <= f32::MAX.into());
    match read.is_some_and(|it| it as f32 == real as f32) {
        true => short,
        false => text.display(format_args!("{real:?}")),
    }
}
