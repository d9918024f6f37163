//! Atomics on the texels of storage images. Only naga's WGSL has them, and they give no result.

use spirv_nest::{Id, ImageFormat, Instruction, Opcode, Type};

use super::text::join;
use super::values::Plan;
use super::{Printer, Result};
use crate::lower::ill_typed;
use crate::wgsl::subset::lacks;

impl<'m> Printer<'m, '_> {
    /// The arguments that name a texel: the texture, the place in it, and any layer.
    pub(super) fn texel_pointer(&mut self, image: Id, coordinate: Id) -> Result {
        let Some(Type::Pointer {
            pointee: Some(held),
            ..
        }) = self.module.value_type(image)
        else {
            return Err(ill_typed(image));
        };
        let Some(Type::Image(ty)) = self.module.ty(held) else {
            return Err(ill_typed(image));
        };
        let (texture, image) = (
            self.texture(ty, self.values[image].root)?,
            self.value(image)?,
        );
        let (count, coordinate) = (self.shape_of(coordinate)?.count, self.concrete(coordinate)?);
        let coordinate = self.named(coordinate);
        let place = self.swizzle(coordinate, count, 0, texture.dimensions().min(count))?;
        let place = self.widened(place, texture, "0");
        if !ty.is_arrayed {
            return Ok(join!(self.text; image, ", ", place));
        }
        let layer = self.swizzle(coordinate, count, count - 1, 1)?;
        Ok(join!(self.text; image, ", ", place, ", ", layer))
    }

    pub(super) fn image_atomic(
        &mut self,
        instruction: Instruction<'m>,
        pointer: Id,
        operand: Option<Id>,
    ) -> Result {
        let (opcode, is_used) = (
            instruction.opcode(),
            instruction
                .result_id()
                .is_some_and(|it| self.values[it].plan != Plan::Dead),
        );
        let name = match opcode {
            _ if is_used => {
                return Ok(self.refuse(lacks("an atomic on an image whose result is used")));
            }
            _ if self.needs_exchange_loop(instruction) => {
                return Ok(self.refuse(lacks(
                    "an atomic on an image of floats, or of the other signedness",
                )));
            }
            Opcode::AtomicIAdd
            | Opcode::AtomicISub
            | Opcode::AtomicIIncrement
            | Opcode::AtomicIDecrement => "Add",
            Opcode::AtomicSMin | Opcode::AtomicUMin => "Min",
            Opcode::AtomicSMax | Opcode::AtomicUMax => "Max",
            Opcode::AtomicAnd => "And",
            Opcode::AtomicOr => "Or",
            Opcode::AtomicXor => "Xor",
            _ => return Ok(self.refuse(lacks(format_args!("{opcode} on an image")))),
        };
        self.require_wgpu("atomics on images", "texture-atomic", None);
        let scalar = self
            .spell(
                instruction
                    .result_type()
                    .ok_or_else(|| ill_typed(pointer))?,
            )?
            .scalar;
        let variable = self.values[pointer]
            .root
            .and_then(|it| self.module.variable(it));
        let held = variable.and_then(|it| it.pointee);
        match (held.and_then(|it| self.module.ty(it)), scalar) {
            (Some(Type::Image(image)), "u32") if image.format == ImageFormat::R32ui => {}
            (Some(Type::Image(image)), "i32") if image.format == ImageFormat::R32i => {}
            (Some(Type::Array { .. } | Type::RuntimeArray { .. }), _) => {
                return Ok(self.refuse("an atomic on an array of images that cannot be split, which naga would apply to its first element"));
            }
            _ => {
                return Ok(self.refuse(lacks(
                    "an atomic on an image that does not declare the 32-bit format of its type",
                )));
            }
        }
        let mut value = match operand {
            Some(operand) => self.concrete(operand)?,
            None => join!(self.text; scalar, "(1)"),
        };
        if any_of!(opcode, Opcode: AtomicISub AtomicIDecrement) {
            // WGSL has no negation of unsigned numbers. A variable keeps a constant from overflowing ahead of time.
            let negated = self.local(None);
            let complement = self.text.unary("~", value);
            self.lines.declare("var", negated, None, Some(complement));
            value = join!(self.text; negated, " + 1");
        }
        let texel = self.value(pointer)?;
        Ok(join!(self.text; "textureAtomic", name, "(", texel, ", ", value, ")"))
    }
}
