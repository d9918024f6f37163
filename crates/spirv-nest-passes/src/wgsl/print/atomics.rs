//! Atomics. WGSL has them only on integers, with the signedness of their memory and with a compare-exchange
//! that may fail spuriously. Floats are kept as their bits, and whatever else is missing becomes a loop.

use spirv_nest::{ExecutionModel, Id, Instruction, Opcode, StorageClass, Type};

use super::lines::Line;
use super::text::{Expr, Precedence, join};
use super::types::Spelled;
use super::values::Usage;
use super::{Printer, Result};
use crate::lower::ill_typed;

/// How many spurious failures in a row a fragment shader takes for the sign of a helper invocation.
const MAX_TRIES: u32 = 1024;

impl<'m> Printer<'m, '_> {
    /// Notes that `pointer` points to an atomic. The lowering has given its parent a type of its own.
    pub(super) fn mark_atomic(&mut self, pointer: Id) -> Option<()> {
        let chain = self
            .module
            .definition(pointer)
            .filter(|it| any_of!(it.opcode(), Opcode: AccessChain InBoundsAccessChain));
        let Some(&[base, ref indexes @ ..]) = chain
            .map(Instruction::operand_words)
            .filter(|it| it.len() > 1)
        else {
            self.values.root(pointer).usage |= Usage::ATOMIC;
            return None;
        };
        let Type::Pointer { pointee, .. } = self.module.value_type(Id(base))? else {
            return None;
        };
        let (mut ty, mut last) = (pointee?, None);
        for &index in indexes {
            let outer = self.module.ty(ty)?;
            let is_struct = matches!(outer, Type::Struct { .. });
            let part = if is_struct {
                self.module.scalar(Id(index))?.bits() as u32
            } else {
                0
            };
            (last, ty) = (Some((ty, part)), outer.part(part as usize)?);
        }
        self.atomic_parts.extend(last);
        Some(())
    }

    /// Whether WGSL has no atomic that does what `instruction` does to its memory.
    pub(super) fn needs_exchange_loop(&self, instruction: Instruction<'m>) -> bool {
        let ty = instruction.result_type().and_then(|it| self.module.ty(it));
        let is_signed = matches!(
            ty,
            Some(Type::Int {
                is_signed: true,
                ..
            })
        );
        match instruction.opcode() {
            Opcode::AtomicSMin | Opcode::AtomicSMax => !is_signed,
            Opcode::AtomicUMin | Opcode::AtomicUMax => is_signed,
            opcode => any_of!(opcode, Opcode: AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT),
        }
    }

    pub(super) fn atomic_type(&mut self, scalar: Spelled) -> Expr {
        match scalar.scalar {
            "i64" | "u64" => self.require("shader-int64-atomic-all-ops", None),
            "f16" | "f64" => {
                _ = self.refuse(crate::wgsl::subset::lacks(
                    "atomics on floats that are not 32 bits wide",
                ))
            }
            _ => {}
        }
        join!(self.text; "atomic<", if scalar.scalar == "f32" { "u32" } else { scalar.scalar }, ">")
    }

    /// Reinterprets between a 32-bit float and the integer that holds it. Any other value stays as it is.
    fn cast_float(&mut self, value: Expr, scalar: &str, to: &str) -> Expr {
        let value = if scalar == "f32" {
            self.text.concrete(value)
        } else {
            return value;
        };
        join!(self.text; "bitcast<", to, ">(", value, ")")
    }

    pub(super) fn atomic(&mut self, instruction: Instruction<'m>) -> Result {
        let (opcode, words) = (instruction.opcode(), instruction.operand_words());
        // The scope and the semantics follow the pointer.
        let &[pointer, _, _, ref operands @ ..] = words else {
            return Err(ill_typed(self.subject.unwrap_or(Id(0))));
        };
        let Some(Type::Pointer {
            class,
            pointee: Some(held),
        }) = self.module.value_type(Id(pointer))
        else {
            return Err(ill_typed(Id(pointer)));
        };
        if class == StorageClass::Image {
            return self.image_atomic(instruction, Id(pointer), operands.first().map(|&it| Id(it)));
        }
        let (scalar, place) = (self.spell(held)?.scalar, self.value(Id(pointer))?);
        let pointer = self.text.address_of(place);
        let operand = match (opcode, operands) {
            (Opcode::AtomicCompareExchange, &[_, value, expected]) => {
                return self.compare_exchange(pointer, Id(expected), Id(value));
            }
            (Opcode::AtomicLoad, []) => None,
            (Opcode::AtomicIIncrement | Opcode::AtomicIDecrement, []) => {
                Some(join!(self.text; "1"))
            }
            (_, &[value]) => Some(self.value(Id(value))?),
            _ => return Err(ill_typed(held)),
        };
        let name = match opcode {
            Opcode::AtomicLoad => "atomicLoad",
            Opcode::AtomicStore => "atomicStore",
            Opcode::AtomicExchange => "atomicExchange",
            Opcode::AtomicIAdd | Opcode::AtomicIIncrement | Opcode::AtomicFAddEXT => "atomicAdd",
            Opcode::AtomicISub | Opcode::AtomicIDecrement => "atomicSub",
            Opcode::AtomicSMin | Opcode::AtomicUMin | Opcode::AtomicFMinEXT => "atomicMin",
            Opcode::AtomicSMax | Opcode::AtomicUMax | Opcode::AtomicFMaxEXT => "atomicMax",
            Opcode::AtomicAnd => "atomicAnd",
            Opcode::AtomicOr => "atomicOr",
            _ => "atomicXor",
        };
        let old = match operand {
            Some(operand) if self.needs_exchange_loop(instruction) => {
                self.exchange_loop(name, pointer, operand, scalar)
            }
            Some(operand) => {
                let bits = self.cast_float(operand, scalar, "u32");
                self.text.call(name, &[pointer, bits])
            }
            None => self.text.call(name, &[pointer]),
        };
        Ok(if opcode == Opcode::AtomicStore {
            old
        } else {
            self.cast_float(old, scalar, "f32")
        })
    }

    /// Adds a loop that tries to exchange `expected` for `new`, and leaves the value that it found in `old`. It
    /// also ends if `gives_up` holds, and as its `head` says.
    fn retry(
        &mut self,
        head: Option<Expr>,
        old: Expr,
        [pointer, expected, new]: [Expr; 3],
        gives_up: Option<Expr>,
    ) {
        self.lines.open(head.map_or(Line::Loop, Line::Counted));
        let (attempt, call) = (
            self.local(None),
            self.text
                .call("atomicCompareExchangeWeak", &[pointer, expected, new]),
        );
        self.lines.declare("let", attempt, None, Some(call));
        self.lines
            .assign(old, join!(self.text; attempt, ".old_value"), false);
        let mut is_done = join!(self.text; attempt, ".exchanged");
        if let Some(gives_up) = gives_up {
            is_done = self
                .text
                .binary(is_done, (" || ", Precedence::Or), gives_up);
        }
        self.lines.open_if(is_done);
        self.lines.push(Line::Break);
        self.lines.close(&mut self.text, |_| false);
        self.lines.close(&mut self.text, |_| false);
    }

    /// A value that a loop may evaluate again and again, although the loop changes memory.
    fn fixed(&mut self, value: Expr) -> Expr {
        let name = self.local(None);
        self.lines.declare("let", name, None, Some(value));
        name
    }

    fn compare_exchange(&mut self, pointer: Expr, expected: Id, new: Id) -> Result {
        let operands = [pointer, self.value(expected)?, self.value(new)?].map(|it| self.fixed(it));
        let old = self.local(None);
        self.lines.declare("var", old, None, Some(operands[1]));
        let differs = self
            .text
            .binary(old, (" != ", Precedence::Comparison), operands[1]);
        // The exchange of a helper invocation has no effect, and so may seem to fail for ever.
        let has_helpers = self
            .module
            .entry_points()
            .any(|it| it.model() == ExecutionModel::Fragment);
        let head = has_helpers.then(|| {
            let tries = self.local(Some("tries".into()));
            join!(self.text; "for (var ", tries, " = 0; ", tries, " < ", MAX_TRIES, "; ", tries, "++)")
        });
        self.retry(head, old, operands, Some(differs));
        Ok(old)
    }

    /// Does what the atomic called `name` would do to a float, or to an integer of the other signedness.
    fn exchange_loop(&mut self, name: &str, pointer: Expr, operand: Expr, scalar: &str) -> Expr {
        let (pointer, operand, old) = (self.fixed(pointer), self.fixed(operand), self.local(None));
        self.lines.declare(
            "var",
            old,
            None,
            Some(self.text.call("atomicLoad", &[pointer])),
        );
        let (text, function) = (
            &mut self.text,
            if name == "atomicMin" { "min" } else { "max" },
        );
        let new = match scalar {
            "f32" if name == "atomicAdd" => {
                join!(text; "bitcast<u32>(bitcast<f32>(", old, ") + ", operand, ")")
            }
            "f32" => {
                join!(text; "bitcast<u32>(", function, "(bitcast<f32>(", old, "), ", operand, "))")
            }
            _ => {
                let (sign, width) = (
                    if scalar.starts_with('i') { "u" } else { "i" },
                    &scalar[1..],
                );
                join!(text; scalar, "(", function, "(", sign, width, "(", old, "), ", sign, width, "(", operand, ")))")
            }
        };
        self.retry(None, old, [pointer, old, new], None);
        old
    }
}
