//! Spells each instruction. After the lowering, most are one operator or one built-in function.

use smallvec::SmallVec;
use spirv_nest::{Glsl, Id, Instruction, MemorySemantics, Opcode, StorageClass, Type};

use super::lines::Line;
use super::text::{Expr, Kind, Precedence, join};
use super::values::Usage;
use super::{Printer, Result};
use crate::lower::{ATOMICS, ill_typed};
use crate::wgsl::subset::has_opcode;

pub(super) fn operator_of(opcode: Opcode) -> Option<(&'static str, Precedence)> {
    let compare = |operator: &'static str| (operator, Precedence::Comparison);
    Some(match opcode {
        Opcode::IAdd | Opcode::FAdd => (" + ", Precedence::Sum),
        Opcode::ISub | Opcode::FSub => (" - ", Precedence::Sum),
        Opcode::IMul
        | Opcode::FMul
        | Opcode::VectorTimesScalar
        | Opcode::MatrixTimesScalar
        | Opcode::VectorTimesMatrix
        | Opcode::MatrixTimesVector
        | Opcode::MatrixTimesMatrix => (" * ", Precedence::Product),
        Opcode::UDiv | Opcode::SDiv | Opcode::FDiv => (" / ", Precedence::Product),
        Opcode::UMod | Opcode::SRem | Opcode::FRem => (" % ", Precedence::Product),
        Opcode::ShiftLeftLogical => (" << ", Precedence::Shift),
        Opcode::ShiftRightLogical | Opcode::ShiftRightArithmetic => (" >> ", Precedence::Shift),
        Opcode::BitwiseAnd | Opcode::LogicalAnd => (" & ", Precedence::BitAnd),
        Opcode::BitwiseOr | Opcode::LogicalOr => (" | ", Precedence::BitOr),
        Opcode::BitwiseXor => (" ^ ", Precedence::BitXor),
        Opcode::IEqual | Opcode::FOrdEqual | Opcode::LogicalEqual => compare(" == "),
        Opcode::INotEqual | Opcode::LogicalNotEqual => compare(" != "),
        Opcode::ULessThan | Opcode::SLessThan | Opcode::FOrdLessThan => compare(" < "),
        Opcode::ULessThanEqual | Opcode::SLessThanEqual | Opcode::FOrdLessThanEqual => {
            compare(" <= ")
        }
        Opcode::UGreaterThan | Opcode::SGreaterThan | Opcode::FOrdGreaterThan => compare(" > "),
        Opcode::UGreaterThanEqual | Opcode::SGreaterThanEqual | Opcode::FOrdGreaterThanEqual => {
            compare(" >= ")
        }
        _ => return None,
    })
}

fn function_of(opcode: Opcode) -> Option<&'static str> {
    Some(match opcode {
        Opcode::Dot => "dot",
        Opcode::Transpose => "transpose",
        Opcode::Any => "any",
        Opcode::All => "all",
        Opcode::BitCount => "countOneBits",
        Opcode::BitReverse => "reverseBits",
        Opcode::BitFieldInsert => "insertBits",
        Opcode::BitFieldSExtract | Opcode::BitFieldUExtract => "extractBits",
        Opcode::DPdx => "dpdx",
        Opcode::DPdy => "dpdy",
        Opcode::Fwidth => "fwidth",
        Opcode::DPdxFine => "dpdxFine",
        Opcode::DPdyFine => "dpdyFine",
        Opcode::FwidthFine => "fwidthFine",
        Opcode::DPdxCoarse => "dpdxCoarse",
        Opcode::DPdyCoarse => "dpdyCoarse",
        Opcode::FwidthCoarse => "fwidthCoarse",
        _ => return None,
    })
}

fn name_of_glsl(function: Glsl) -> Option<&'static str> {
    macro_rules! names {
        ($($($function:ident)|+ $name:literal)+) => {
            match function {
                $($(Glsl::$function)|+ => Some($name),)+
                _ => None,
            }
        };
    }
    names! {
        Round | RoundEven "round" Trunc "trunc" Floor "floor" Ceil "ceil" Fract "fract"
        FAbs | SAbs "abs" FSign | SSign "sign" Radians "radians" Degrees "degrees"
        Sin "sin" Cos "cos" Tan "tan" Asin "asin" Acos "acos" Atan "atan" Atan2 "atan2"
        Sinh "sinh" Cosh "cosh" Tanh "tanh" Asinh "asinh" Acosh "acosh" Atanh "atanh"
        Pow "pow" Exp "exp" Log "log" Exp2 "exp2" Log2 "log2" Sqrt "sqrt" InverseSqrt "inverseSqrt" Ldexp "ldexp"
        FMin | UMin | SMin "min" FMax | UMax | SMax "max" FClamp | UClamp | SClamp "clamp"
        FMix "mix" Step "step" SmoothStep "smoothstep" Fma "fma"
        PackSnorm4x8 "pack4x8snorm" PackUnorm4x8 "pack4x8unorm" PackHalf2x16 "pack2x16float"
        PackSnorm2x16 "pack2x16snorm" PackUnorm2x16 "pack2x16unorm"
        UnpackSnorm4x8 "unpack4x8snorm" UnpackUnorm4x8 "unpack4x8unorm" UnpackHalf2x16 "unpack2x16float"
        UnpackSnorm2x16 "unpack2x16snorm" UnpackUnorm2x16 "unpack2x16unorm"
        Determinant "determinant" Length "length" Distance "distance" Cross "cross" Normalize "normalize"
        FaceForward "faceForward" Reflect "reflect" Refract "refract"
        FindILsb "firstTrailingBit" FindSMsb | FindUMsb "firstLeadingBit"
    }
}

impl<'m> Printer<'m, '_> {
    /// The expression of an instruction that has a result. It may add lines before it.
    pub(super) fn expression(&mut self, instruction: Instruction<'m>) -> Result {
        let (opcode, words) = (instruction.opcode(), instruction.operand_words());
        let (id, ty) = (
            instruction.result_id().unwrap_or(Id(0)),
            instruction.result_type().unwrap_or(Id(0)),
        );
        match (opcode, words) {
            (Opcode::Load, &[cell, ..])
                if self.is_in_broadcast(instruction)
                    && self
                        .module
                        .variable(Id(cell))
                        .is_some_and(|it| it.class == StorageClass::Workgroup) =>
            {
                let cell = self.value(Id(cell))?;
                Ok(join!(self.text; "workgroupUniformLoad(&", cell, ")"))
            }
            (
                Opcode::Load | Opcode::CopyObject | Opcode::Image | Opcode::SampledImage,
                &[source, ..],
            ) => self.value(Id(source)),
            (Opcode::AccessChain | Opcode::InBoundsAccessChain, &[base, ref indexes @ ..]) => {
                self.access_chain(Id(base), indexes)
            }
            (Opcode::CompositeExtract, &[whole, ref indexes @ ..]) => {
                let (value, ty) = (self.value(Id(whole))?, self.type_of(Id(whole))?);
                self.part_at(value, ty, indexes)
            }
            (Opcode::CompositeConstruct | Opcode::VectorShuffle, _) => {
                self.assemble(instruction, ty)
            }
            (Opcode::CompositeInsert, &[part, whole, ref indexes @ ..]) => {
                self.insert(Id(whole), indexes, Id(part))
            }
            (Opcode::VectorExtractDynamic, &[vector, index]) => {
                let (value, ty) = (self.value(Id(vector))?, self.type_of(Id(vector))?);
                Ok(self.element(value, ty, Id(index))?.0)
            }
            (Opcode::ExtInst, &[_, _, ref operands @ ..]) => {
                match self.module.glsl(instruction).and_then(name_of_glsl) {
                    Some(name) => self.built_in_call(name, operands),
                    None => self.left_over(id),
                }
            }
            (Opcode::FunctionCall, &[callee, ref arguments @ ..]) => {
                self.call(Id(callee), arguments)
            }
            (Opcode::Select, &[condition, one, other]) => {
                self.type_name(ty)?;
                self.built_in_call("select", &[other, one, condition])
            }
            (Opcode::FNegate | Opcode::SNegate | Opcode::Not, &[operand]) => {
                let operand = self.concrete(Id(operand))?;
                Ok(self
                    .text
                    .unary(if opcode == Opcode::Not { "~" } else { "-" }, operand))
            }
            (Opcode::LogicalNot, &[operand]) => {
                let operand = self.value(Id(operand))?;
                Ok(self.text.not(operand))
            }
            (
                Opcode::Bitcast
                | Opcode::ConvertFToS
                | Opcode::ConvertFToU
                | Opcode::ConvertSToF
                | Opcode::ConvertUToF
                | Opcode::FConvert
                | Opcode::SConvert
                | Opcode::UConvert,
                &[operand],
            ) => self.convert(opcode, Id(operand), ty),
            (Opcode::ArrayLength, &[block, member]) => self.array_length(Id(block), member),
            (Opcode::SDot, &[one, other, _]) => self.built_in_call("dot4I8Packed", &[one, other]),
            (Opcode::UDot, &[one, other, _]) => self.built_in_call("dot4U8Packed", &[one, other]),
            (Opcode::ImageTexelPointer, &[image, coordinate, _]) => {
                self.texel_pointer(Id(image), Id(coordinate))
            }
            (Opcode::Undef, _) => self.zero(ty),
            (_, &[left, right]) if operator_of(opcode).is_some() => {
                self.binary(opcode, Id(left), Id(right))
            }
            _ if ATOMICS.contains(&opcode) => self.atomic(instruction),
            _ => match function_of(opcode) {
                Some(name) => self.built_in_call(name, words),
                None if !has_opcode(opcode) => self.left_over(id),
                None if opcode.facts().is_tangled() && !opcode.facts().takes_derivative() => {
                    self.subgroup_operation(instruction)
                }
                None => self.image_instruction(instruction),
            },
        }
    }

    /// Stands in for an instruction that has been refused already. Any other that is left over is invalid.
    pub(super) fn left_over(&mut self, id: Id) -> Result {
        match self.session.found.is_empty() {
            true => Err(ill_typed(id)),
            false => Ok(join!(self.text; "refused")),
        }
    }

    /// Prints an instruction that has no result, other than a store.
    pub(super) fn command(&mut self, instruction: Instruction<'m>) -> Result<()> {
        let statement = match (instruction.opcode(), instruction.operand_words()) {
            (Opcode::DemoteToHelperInvocation, _) => join!(self.text; "discard"),
            (Opcode::AtomicStore, _) => self.atomic(instruction)?,
            (Opcode::ImageWrite, _) => self.image_instruction(instruction)?,
            // `workgroupUniformLoad` includes both barriers.
            (Opcode::ControlBarrier, _) if self.is_in_broadcast(instruction) => return Ok(()),
            (Opcode::ControlBarrier, &[_, _, semantics]) => {
                let semantics = self
                    .module
                    .scalar(Id(semantics))
                    .ok_or_else(|| ill_typed(Id(semantics)))?
                    .bits();
                for (class, call) in [
                    (MemorySemantics::WorkgroupMemory, "workgroupBarrier()"),
                    (MemorySemantics::UniformMemory, "storageBarrier()"),
                    (MemorySemantics::ImageMemory, "textureBarrier()"),
                ] {
                    if semantics & u64::from(class.0) != 0 {
                        self.lines.push(Line::Other(join!(self.text; call)));
                    }
                }
                return Ok(());
            }
            _ => self.left_over(self.subject.unwrap_or(Id(0)))?,
        };
        self.lines.push(Line::Other(statement));
        Ok(())
    }

    /// Whether an instruction belongs to the function of a [broadcast](crate::lower::broadcasts).
    #[inline]
    fn is_in_broadcast(&self, instruction: Instruction<'m>) -> bool {
        let (broadcasts, offset) = (&self.session.broadcasts, instruction.offset());
        !broadcasts.is_empty()
            && self
                .module
                .function_at(offset)
                .is_some_and(|it| broadcasts.contains(&it.id()))
    }

    /// The expression of a value, with a type of its own.
    pub(super) fn concrete(&mut self, id: Id) -> Result {
        let value = self.value(id)?;
        Ok(self.text.concrete(value))
    }

    fn is_bool(&self, value: Id) -> bool {
        self.module.value_type(value) == Some(Type::Bool)
    }

    fn binary(&mut self, opcode: Opcode, left: Id, right: Id) -> Result {
        let operator = match opcode {
            Opcode::LogicalAnd if self.is_bool(left) => (" && ", Precedence::And),
            Opcode::LogicalOr if self.is_bool(left) => (" || ", Precedence::Or),
            _ => operator_of(opcode).ok_or_else(|| ill_typed(left))?,
        };
        let (mut left, right) = (self.value(left)?, self.value(right)?);
        if right.kind == Kind::Abstract || operator.1 == Precedence::Shift {
            left = self.text.concrete(left);
        }
        Ok(self.text.binary(left, operator, right))
    }

    pub(super) fn built_in_call(&mut self, name: &str, operands: &[u32]) -> Result {
        let mut arguments = [Expr::default(); 4];
        let arguments = arguments
            .get_mut(..operands.len())
            .ok_or_else(|| ill_typed(Id(operands[0])))?;
        for (argument, &operand) in arguments.iter_mut().zip(operands) {
            *argument = self.value(Id(operand))?;
        }
        // A literal needs a suffix unless another argument has its type.
        let alike = match name {
            "select" | "insertBits" => 2,
            "extractBits" | "ldexp" => 1,
            _ => arguments.len(),
        };
        if arguments
            .iter()
            .take(alike)
            .all(|it| it.kind == Kind::Abstract)
            && !arguments.is_empty()
        {
            arguments[0] = self.text.concrete(arguments[0]);
        }
        Ok(self.text.call(name, arguments))
    }

    fn convert(&mut self, opcode: Opcode, operand: Id, ty: Id) -> Result {
        let (from, to, value) = (
            self.shape_of(operand)?,
            self.spell(ty)?,
            self.concrete(operand)?,
        );
        let is_float = |scalar: &str| scalar.starts_with('f');
        Ok(match opcode {
            _ if from.scalar == to.scalar => value,
            // Between integers, a conversion keeps the bits too.
            Opcode::Bitcast if is_float(from.scalar) || is_float(to.scalar) => {
                join!(self.text; "bitcast<", to.name, ">(", value, ")")
            }
            _ => self.text.call(to.name, &[value]),
        })
    }

    fn array_length(&mut self, block: Id, member: u32) -> Result {
        let Some(Type::Pointer {
            pointee: Some(ty), ..
        }) = self.module.value_type(block)
        else {
            return Err(ill_typed(block));
        };
        let whole = self.value(block)?;
        let array = self.part_at(whole, ty, &[member])?;
        Ok(join!(self.text; "arrayLength(&", array, ")"))
    }

    fn call(&mut self, callee: Id, arguments: &[u32]) -> Result {
        let Some(&index) = self
            .routine_of
            .get(&callee)
            .filter(|_| !self.values[callee].expr.is_empty())
        else {
            return self.left_over(callee);
        };
        let mut values = SmallVec::<[Expr; 8]>::new();
        for (number, &argument) in arguments.iter().enumerate() {
            let param = *self.routines[index]
                .params
                .get(number)
                .ok_or_else(|| ill_typed(callee))?;
            let value = self.value(Id(argument))?;
            let is_pointer =
                self.values[param].usage.contains(Usage::WRITTEN) && !self.holds_handles(param);
            values.push(if is_pointer {
                self.text.address_of(value)
            } else {
                value
            });
        }
        Ok(self.text.call(self.values[callee].expr, &values))
    }
}
