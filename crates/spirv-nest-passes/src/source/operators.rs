//! Operators, conversions, and the names of all other instructions.
//!
//! In SPIR-V the opcode decides whether an integer is signed, and not its type. In the text the type decides, so an
//! instruction gets an operator only where the two agree.

use spirv_nest::{
    Comparison, Domain, Facts, Glsl, Id, Instruction, Opcode, Relation, Signedness, Type,
};

use super::Printer;
use super::expressions::operation_of;
use crate::print::text::{Expr, Precedence, join};

fn binary_operator(opcode: Opcode) -> Option<(&'static str, Precedence)> {
    Some(match opcode {
        Opcode::IAdd | Opcode::FAdd => (" + ", Precedence::Sum),
        Opcode::ISub | Opcode::FSub => (" - ", Precedence::Sum),
        _ if any_of!(opcode, Opcode: IMul FMul VectorTimesScalar MatrixTimesScalar VectorTimesMatrix
            MatrixTimesVector MatrixTimesMatrix) =>
        {
            (" * ", Precedence::Product)
        }
        Opcode::UDiv | Opcode::SDiv | Opcode::FDiv => (" / ", Precedence::Product),
        // As in C, the result has the sign of the first operand. That of `OpSMod` and `OpFMod` has the other's.
        Opcode::UMod | Opcode::SRem | Opcode::FRem => (" % ", Precedence::Product),
        Opcode::ShiftLeftLogical => (" << ", Precedence::Shift),
        Opcode::ShiftRightLogical | Opcode::ShiftRightArithmetic => (" >> ", Precedence::Shift),
        Opcode::BitwiseAnd => (" & ", Precedence::BitAnd),
        Opcode::BitwiseOr => (" | ", Precedence::BitOr),
        Opcode::BitwiseXor => (" ^ ", Precedence::BitXor),
        Opcode::LogicalAnd => (" && ", Precedence::And),
        Opcode::LogicalOr => (" || ", Precedence::Or),
        _ => return None,
    })
}

/// `None` for a comparison of floats that treats a NaN otherwise than C's operator does.
fn comparison_operator(comparison: Comparison) -> Option<&'static str> {
    let is_not_equal = comparison.relation == Relation::NotEqual;
    if comparison.domain
        == if is_not_equal {
            Domain::Ordered
        } else {
            Domain::Unordered
        }
    {
        return None;
    }
    Some(match comparison.relation {
        Relation::Equal => " == ",
        Relation::NotEqual => " != ",
        Relation::Less => " < ",
        Relation::LessOrEqual => " <= ",
        Relation::Greater => " > ",
        Relation::GreaterOrEqual => " >= ",
        _ => return None,
    })
}

impl<'m> Printer<'m> {
    /// `None` if the instruction has no operator or conversion that is true for its types.
    pub(super) fn operator(&mut self, instruction: Instruction<'m>) -> Option<Expr> {
        let ((opcode, words), ty) = (operation_of(instruction), instruction.result_type()?);
        if let (Some(comparison), &[left, right]) = (opcode.facts().comparison(), words) {
            let operator = comparison_operator(comparison)?;
            let [left, right] = [left, right].map(|it| self.compared(Id(it), comparison.domain));
            return Some(
                self.text
                    .binary(left, (operator, Precedence::Comparison), right),
            );
        }
        if !self.has_natural_signs(instruction) {
            return None;
        }
        let value = match (opcode, words) {
            (Opcode::Select, &[condition, yes, no]) => {
                let [condition, yes, no] =
                    [condition, yes, no].map(|it| self.value(Id(it)).within(Precedence::Or));
                return Some(
                    join!(self.text, Precedence::Unknown; condition, " ? ", yes, " : ", no),
                );
            }
            (Opcode::Bitcast, &[operand]) => return Some(self.bitcast(Id(operand), ty)),
            // `*` between matrices is their product, but this multiplies cooperative matrices by component.
            (Opcode::FMul | Opcode::IMul, _)
                if matches!(self.module.ty(ty), Some(Type::Other(_))) =>
            {
                return None;
            }
            (_, &[operand]) => self.unary(opcode, Id(operand), ty)?,
            (_, &[left, right]) => {
                let operator = binary_operator(opcode)?;
                let [left, right] =
                    [left, right].map(|it| self.value_as(Id(it), self.signedness_of(ty)));
                self.text.binary(left, operator, right)
            }
            _ => return None,
        };
        // Integers of either signedness can be added, so the type of such a result must be told.
        let typed = match binary_operator(opcode) {
            Some((_, Precedence::Shift)) => &words[..1],
            None if opcode != Opcode::Not => &[],
            _ => words,
        };
        let is_mixed = typed
            .iter()
            .any(|&it| !self.suits(Id(it), self.signedness_of(ty)));
        Some(if is_mixed {
            self.construct(ty, &[value])
        } else {
            value
        })
    }

    fn unary(&mut self, opcode: Opcode, operand: Id, ty: Id) -> Option<Expr> {
        let is_conversion = any_of!(opcode, Opcode: ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert);
        if !is_conversion && !any_of!(opcode, Opcode: SNegate FNegate Not LogicalNot) {
            return None;
        }
        let operand = self.value_as(operand, opcode.facts().operand_signedness(0));
        Some(match opcode {
            Opcode::SNegate | Opcode::FNegate => self.text.unary("-", operand),
            Opcode::Not => self.text.unary("~", operand),
            Opcode::LogicalNot => self.text.not(operand),
            _ => self.construct(ty, &[operand]),
        })
    }

    fn bitcast(&mut self, operand: Id, ty: Id) -> Expr {
        let width_of = |ty: Id| match self.module.type_table().scalar_of(ty)? {
            Type::Int { width, .. } => Some(width),
            _ => None,
        };
        let changes_only_sign = width_of(ty).is_some()
            && width_of(ty) == self.module.type_of(operand).and_then(width_of);
        let (ty, operand) = (self.spelling(ty), self.value(operand));
        match changes_only_sign {
            true => self.text.call(ty, &[operand]),
            false => join!(self.text; "bitcast<", ty, ">(", operand, ")"),
        }
    }

    /// An operand of a comparison, as a value of the signedness that it is compared with.
    fn compared(&mut self, operand: Id, domain: Domain) -> Expr {
        let (wanted, cast) = match domain {
            Domain::Signed => (Signedness::Signed, "signed"),
            Domain::Unsigned => (Signedness::Unsigned, "unsigned"),
            _ => return self.value(operand),
        };
        let value = self.value_as(operand, Some(wanted));
        if self.suits(operand, Some(wanted)) {
            value
        } else {
            self.text.call(cast, &[value])
        }
    }

    /// The expression of an operand. An integer constant is written with the signedness `wanted`, if there is one.
    fn value_as(&mut self, operand: Id, wanted: Option<Signedness>) -> Expr {
        match self.module.scalar(operand).zip(wanted) {
            Some((constant, wanted)) => {
                let ty = Type::Int {
                    width: constant.width(),
                    is_signed: wanted == Signedness::Signed,
                };
                self.literal(constant.bits(), ty)
            }
            None => self.value(operand),
        }
    }

    /// Whether [`value_as`](Self::value_as) gives an expression of the signedness `wanted`.
    fn suits(&self, operand: Id, wanted: Option<Signedness>) -> bool {
        self.signedness_of_value(operand) == wanted || self.module.scalar(operand).is_some()
    }

    fn signedness_of(&self, ty: Id) -> Option<Signedness> {
        match self.module.type_table().scalar_of(ty)? {
            Type::Int {
                is_signed: true, ..
            } => Some(Signedness::Signed),
            Type::Int { .. } => Some(Signedness::Unsigned),
            _ => None,
        }
    }

    fn signedness_of_value(&self, value: Id) -> Option<Signedness> {
        self.signedness_of(self.module.type_of(value)?)
    }

    /// Whether each integer operand and the result have the signedness that the instruction takes them for. That of
    /// the distance of a shift does not matter.
    pub(super) fn has_natural_signs(&self, instruction: Instruction<'m>) -> bool {
        let (opcode, words) = operation_of(instruction);
        let (facts, words): (Facts, _) = match binary_operator(opcode) {
            _ if opcode == Opcode::ExtInst => (self.module.facts(instruction), words.get(2..)),
            Some((_, Precedence::Shift)) => (opcode.facts(), words.get(..1)),
            _ => (opcode.facts(), Some(words)),
        };
        let result = instruction
            .result_type()
            .and_then(|it| self.signedness_of(it));
        let agrees = |(position, &word): (usize, &u32)| {
            // A constant that is not negative is the same number either way.
            let is_neutral = self
                .module
                .scalar(Id(word))
                .is_some_and(|it| it.signed() >= 0);
            is_neutral
                || facts
                    .operand_signedness(position)
                    .is_none_or(|it| Some(it) == self.signedness_of_value(Id(word)))
        };
        facts
            .result_signedness()
            .is_none_or(|it| Some(it) == result)
            && words.unwrap_or_default().iter().enumerate().all(agrees)
    }

    /// What an instruction is called: the name from its specification, with a small first letter. If `is_short`, a
    /// function such as `FMax` loses the letter that only repeats the type of its operands.
    pub(super) fn operation_name(&self, instruction: Instruction<'m>, is_short: bool) -> String {
        let (module, opcode) = (self.module, operation_of(instruction).0);
        let name = match opcode {
            Opcode::ExtInst => module
                .operands(instruction)
                .nth(1)
                .and_then(|it| it.ok()?.names().next()),
            _ => opcode.name(),
        };
        let Some(name) = name else {
            let import = instruction
                .id(3)
                .and_then(|it| module.definition(it))
                .filter(|_| opcode == Opcode::ExtInst);
            return match import.zip(instruction.word(4)) {
                Some((import, number)) => format!("{:?}#{number}", import.string(2)),
                None => format!("Op#{}", opcode.0),
            };
        };
        let has_letter = module.glsl(instruction).is_some_and(|it| {
            any_of!(it, Glsl: FAbs SAbs FSign SSign FMin UMin SMin FMax UMax SMax FClamp UClamp SClamp FMix)
        });
        let mut name = name[usize::from(is_short && has_letter)..].to_owned();
        name[..1].make_ascii_lowercase();
        name
    }
}
