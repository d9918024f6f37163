//! What each opcode and extended instruction does, beyond the layout of its words.
//!
//! Khronos' grammar does not say, so [`opcodes`] and [`extended`] classify them by their
//! specifications. No other code tells instructions apart by ranges of numbers or by name.

/// Defines a function from an instruction's number to its facts. One that is listed twice gets the
/// compiler's warning about an unreachable pattern.
macro_rules! classify {
    ($function:ident($op:ident) { $($facts:expr => [$($name:ident)+],)+ }) => {
        pub(super) const fn $function(op: $op) -> Facts {
            match op {
                $($($op::$name)|+ => $facts,)+
                _ => Facts::UNKNOWN,
            }
        }
    };
}

mod extended;
mod opcodes;
#[cfg(test)]
mod tests;

use super::{ExtSet, Opcode};

/// What an instruction does, from [`Module::facts`](crate::Module::facts).
///
/// One that this release does not know gets the most careful answer to every question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Facts {
    pub(crate) role: Role,
    effect: Effect,
    /// It makes a pointer or a handle that a copy of it, on the same operands, makes too.
    pub(crate) can_rematerialize: bool,
    pub(crate) tangle: Option<Tangle>,
    takes_derivative: bool,
    pub(crate) agreement: Agreement,
}

/// The part that an instruction plays in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// It starts or ends a function, or declares a parameter.
    Frame,
    Label,
    Phi,
    Merge,
    Terminator,
    /// Straight-line code that runs each function among its operands.
    Call,
    /// A capability, an import, an entry point, source text, or another thing that only stands
    /// outside functions and has no role below.
    Preamble,
    /// It names an id, and does not use it.
    Name,
    /// It decorates ids, or is a group of decorations, and does not use its targets.
    Decoration,
    Type,
    /// `OpUndef` is none, since it may stand in a function too.
    Constant,
    SpecConstant,
    Variable,
    /// It sets the source line or the debug scope of what follows it.
    Marker,
    /// Any other debug information, which says nothing about what a shader computes.
    DebugInfo,
    /// An `OpExtInst`, whose real facts are those of its extended instruction.
    Extended,
    /// All other straight-line code.
    Code,
    Unknown,
}

impl Role {
    #[inline(always)]
    pub(crate) fn concerns_reader(self) -> bool {
        self.shapes_blocks() || self == Self::Call
    }

    #[inline]
    pub(crate) fn is_annotation(self) -> bool {
        matches!(self, Self::Name | Self::Decoration)
    }

    /// Whether it is a part of a function other than straight-line instructions.
    #[inline(always)]
    pub(crate) fn shapes_blocks(self) -> bool {
        matches!(
            self,
            Self::Frame | Self::Label | Self::Phi | Self::Merge | Self::Terminator
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Effect {
    None,
    /// It depends on memory, or on other state that its operands only refer to.
    Reads,
    Writes,
    ReadsAndWrites,
}

/// The invocations that run a tangled instruction together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tangle {
    Quad,
    Subgroup,
    Workgroup,
    /// Those of its first scope operand.
    OperandScope,
    /// Those of the scope in the type of its cooperative matrix.
    MatrixScope,
    /// Any of the draw or dispatch.
    All,
}

/// Across which invocations a result is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Agreement {
    /// Across those that have the same operands.
    Operands,
    /// Across those that have the same operands, and see the same memory through them.
    Memory,
    /// Across those that run it together, whatever its operands. A group operation that scans or
    /// forms clusters is an exception, which its operand tells.
    Participants,
    /// It is a phi, a parameter or a call, and follows from the values and paths that lead to it.
    Flow,
    Never,
}

impl Facts {
    pub(super) const UNKNOWN: Self = Self {
        role: Role::Unknown,
        effect: Effect::ReadsAndWrites,
        can_rematerialize: false,
        tangle: Some(Tangle::All),
        takes_derivative: true,
        agreement: Agreement::Never,
    };

    pub(crate) const fn of_opcode(opcode: Opcode) -> Self {
        opcodes::classify(opcode)
    }

    pub(crate) fn of_extended(set: ExtSet, number: u32) -> Self {
        extended::classify(set, number)
    }

    /// Whether it is straight-line code whose result follows from its operands alone, and which does
    /// nothing else. It can then be dropped when it is unused.
    pub fn is_pure(self) -> bool {
        self.role == Role::Code
            && self.effect == Effect::None
            && self.tangle.is_none()
            && self.agreement == Agreement::Operands
    }

    /// Whether it may depend on memory, an image, or other state that can change.
    pub fn reads_memory(self) -> bool {
        matches!(self.effect, Effect::Reads | Effect::ReadsAndWrites)
    }

    /// Whether it may change such state, or order the changes of others, as a barrier does.
    pub fn writes_memory(self) -> bool {
        matches!(self.effect, Effect::Writes | Effect::ReadsAndWrites)
    }

    /// Whether it matters which invocations reach it together, as for a subgroup operation, a barrier
    /// or a derivative. A call is not tangled itself, whatever its callee holds.
    pub fn is_tangled(self) -> bool {
        self.tangle.is_some()
    }

    /// Whether it takes a derivative, by name or to choose a level of detail.
    pub fn takes_derivative(self) -> bool {
        self.takes_derivative
    }

    /// Whether it only gives source lines, scopes or other debug information.
    pub fn is_debug_info(self) -> bool {
        matches!(self.role, Role::Marker | Role::DebugInfo)
    }
}

impl Opcode {
    /// Whether Khronos numbers it among those that came with an extension.
    pub(crate) fn is_from_extension(self) -> bool {
        self.0 >= 4096
    }
}

/// The words in which the tables speak.
impl Facts {
    const PURE: Self = Self::role(Role::Code);
    const MAKES_REFERENCE: Self = Self {
        can_rematerialize: true,
        ..Self::PURE
    };
    const READS: Self = Self::code(Effect::Reads, Agreement::Memory);
    /// It reads what each invocation has its own of, such as a ray query or a clock.
    const READS_OWN: Self = Self::code(Effect::Reads, Agreement::Never);
    const WRITES: Self = Self::code(Effect::Writes, Agreement::Operands);
    const MODIFIES: Self = Self::code(Effect::ReadsAndWrites, Agreement::Never);
    /// It has no effect, but may give another result each time.
    const ARBITRARY: Self = Self::code(Effect::None, Agreement::Never);
    const CALLS: Self = Self {
        role: Role::Call,
        ..Self::code(Effect::ReadsAndWrites, Agreement::Flow)
    };

    const fn role(role: Role) -> Self {
        Self {
            role,
            ..Self::code(Effect::None, Agreement::Operands)
        }
    }

    const fn code(effect: Effect, agreement: Agreement) -> Self {
        Self {
            role: Role::Code,
            effect,
            can_rematerialize: false,
            tangle: None,
            takes_derivative: false,
            agreement,
        }
    }

    const fn tangled(self, tangle: Tangle) -> Self {
        Self {
            tangle: Some(tangle),
            ..self
        }
    }

    const fn with_derivative(self) -> Self {
        Self {
            takes_derivative: true,
            ..self.tangled(Tangle::Quad)
        }
    }

    const fn uniform_by(self, agreement: Agreement) -> Self {
        Self { agreement, ..self }
    }

    const fn with_effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }
}
