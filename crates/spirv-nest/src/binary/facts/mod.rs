//! What each opcode and extended instruction does, beyond the layout of its words.
//!
//! Khronos' grammar does not have this information, so the tables here classify instructions by
//! their specifications: [`opcodes`] and [`extended`] by role and effect, [`operations`] by how a
//! result follows from the operands, [`memory`] by their use of memory, and [`signs`] by
//! signedness. No other code tells instructions apart by ranges of numbers or by name.

/// Defines a function from an instruction's number to its facts, or to another type with a default.
/// An instruction that is listed twice gets the compiler's warning about an unreachable pattern.
macro_rules! classify {
    ($function:ident($op:ident) { $($rows:tt)+ }) => {
        classify! { $function($op) or Facts::UNKNOWN => Facts { $($rows)+ } }
    };
    (
        $function:ident($op:ident) or $default:expr => $ty:ident {
            $($value:expr => [$($name:ident)+],)+
        }
    ) => {
        pub(super) const fn $function(op: $op) -> $ty {
            match op {
                $($($op::$name)|+ => const { $value },)+
                _ => $default,
            }
        }
    };
}

mod extended;
mod memory;
mod opcodes;
mod operations;
mod signs;
#[cfg(test)]
mod tests;

pub(crate) use memory::MemoryUse;
use operations::Operation;
pub use operations::{Comparison, Domain, Forwarding, PointerStep, Relation};
pub use signs::Signedness;
use signs::Signs;

use super::generated::OPCODES;
use super::{ExtSet, Id, Instruction, Opcode};

/// What an instruction does, from [`Module::facts`](crate::Module::facts).
///
/// An instruction that this release does not know gets the most conservative answer to every
/// question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Facts {
    pub(crate) role: Role,
    effect: Effect,
    /// The instruction makes a pointer or a handle, and repeating it on the same operands gives the
    /// same one.
    pub(crate) can_rematerialize: bool,
    pub(crate) tangle: Option<Tangle>,
    takes_derivative: bool,
    pub(crate) agreement: Agreement,
    operation: Operation,
    signs: Signs,
}

/// The facts of each opcode, in the order of the grammar's rows.
static FACTS: [Facts; OPCODES.len()] = {
    let (mut table, mut row) = ([Facts::UNKNOWN; OPCODES.len()], 0);
    while row < OPCODES.len() {
        let opcode = Opcode(OPCODES[row].number);
        table[row] = opcodes::classify(opcode).with(operations::core(opcode), signs::core(opcode));
        row += 1;
    }
    table
};

/// The role of an instruction in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// The instruction starts or ends a function, or declares a parameter.
    Frame,
    Label,
    Phi,
    Merge,
    Terminator,
    /// Straight-line code that runs each function among its operands.
    Call,
    /// A capability, an import, an entry point, source text, or anything else that only appears
    /// outside functions and has none of the roles below.
    Preamble,
    /// The instruction names an id, and does not use it.
    Name,
    /// The instruction decorates ids, or is a group of decorations, and does not use its targets.
    Decoration,
    Type,
    /// A constant. `OpUndef` is not one, since it may appear in a function too.
    Constant,
    SpecConstant,
    Variable,
    /// The instruction sets the source line or the debug scope of what follows it.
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
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn concerns_reader(self) -> bool {
        self.shapes_blocks() || self == Self::Call
    }

    #[inline]
    pub(crate) fn is_annotation(self) -> bool {
        matches!(self, Self::Name | Self::Decoration)
    }

    /// Whether this role is part of a function's structure, as opposed to straight-line code.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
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
    /// The instruction depends on memory, or on other state that its operands only refer to.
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
    /// The invocations in the scope that its first scope operand names.
    OperandScope,
    /// The invocations in the scope of the type of its cooperative matrix.
    MatrixScope,
    /// Any invocations of the draw or dispatch.
    All,
}

/// Across which invocations an instruction's result is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Agreement {
    /// Across invocations that have the same operands.
    Operands,
    /// Across invocations that have the same operands, and see the same memory through them.
    Memory,
    /// Across the invocations that run the instruction together, whatever its operands. A group
    /// operation whose operand makes it a scan or a clustered reduction is an exception.
    Participants,
    /// The instruction is a phi, a parameter or a call, so the answer depends on the values and the
    /// paths that lead to it.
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
        operation: Operation::Other,
        signs: Signs::NONE,
    };

    #[inline]
    pub(crate) fn of_opcode(opcode: Opcode) -> Self {
        Self::of_row(opcode.row())
    }

    /// The facts of the opcode in this row of the grammar. A row past the end gives those of an
    /// unknown opcode.
    #[inline]
    pub(super) const fn of_row(row: usize) -> Self {
        if row < FACTS.len() {
            FACTS[row]
        } else {
            Self::UNKNOWN
        }
    }

    pub(crate) fn of_extended(set: ExtSet, number: u32) -> Self {
        extended::classify(set, number)
    }

    /// Whether the instruction is straight-line code whose result follows from its operands alone,
    /// and which does nothing else. It can then be dropped when it is unused.
    pub fn is_pure(self) -> bool {
        self.role == Role::Code
            && self.effect == Effect::None
            && self.tangle.is_none()
            && self.agreement == Agreement::Operands
    }

    /// Whether the instruction may depend on memory, an image, or other state that can change.
    pub fn reads_memory(self) -> bool {
        matches!(self.effect, Effect::Reads | Effect::ReadsAndWrites)
    }

    /// Whether the instruction may change memory or other state, or order the changes of others, as
    /// a barrier does.
    pub fn writes_memory(self) -> bool {
        matches!(self.effect, Effect::Writes | Effect::ReadsAndWrites)
    }

    /// Whether the result or the effect depends on which invocations run the instruction together,
    /// as for a subgroup operation, a barrier or a derivative. A call is not tangled itself,
    /// whatever its callee contains.
    pub fn is_tangled(self) -> bool {
        self.tangle.is_some()
    }

    /// Whether the instruction takes a derivative, explicitly or to choose a level of detail.
    pub fn takes_derivative(self) -> bool {
        self.takes_derivative
    }

    /// Whether the instruction only gives source lines, scopes or other debug information.
    pub fn is_debug_info(self) -> bool {
        matches!(self.role, Role::Marker | Role::DebugInfo)
    }

    /// Whether the instruction is pure, and each component of its result depends only on the same
    /// component of each vector operand and on the scalar operands. `OpBitcast` can regroup bits,
    /// so it does not count.
    #[inline]
    pub fn works_by_component(self) -> bool {
        match self.operation {
            Operation::ByComponent => true,
            Operation::Compares(comparison) => comparison.domain != Domain::Pointer,
            Operation::Forwards(forwarding) => forwarding.step == PointerStep::Copy,
            Operation::Other => false,
        }
    }

    /// The relation that a comparison tests between its two operands. `None` for any other
    /// instruction.
    #[inline]
    pub fn comparison(self) -> Option<Comparison> {
        match self.operation {
            Operation::Compares(comparison) => Some(comparison),
            _ => None,
        }
    }

    /// How the instruction makes a pointer from one of its operands, if it does. A phi or a select
    /// chooses among several pointers, and does not count.
    #[inline]
    pub fn forwarding(self) -> Option<Forwarding> {
        match self.operation {
            Operation::Forwards(forwarding) => Some(forwarding),
            _ => None,
        }
    }

    /// How the instruction interprets the integer operand at `position`, whatever that operand's
    /// type says. Positions start at 0 after the result id, or after the number of an extended
    /// instruction.
    ///
    /// `None` if the operand is not an integer, or the opcode gives it no signedness, as for `OpIAdd`.
    /// Of the extended sets, only GLSL.std.450 and `SPV_AMD_shader_trinary_minmax` are classified.
    pub fn operand_signedness(self, position: usize) -> Option<Signedness> {
        self.signs.of_operand(position)
    }

    /// Whether the number that the instruction computes is signed or unsigned, whatever its result
    /// type says. `None` in the same cases as [`operand_signedness`](Self::operand_signedness).
    pub fn result_signedness(self) -> Option<Signedness> {
        self.signs.of_result()
    }
}

impl Instruction<'_> {
    /// The operand that the instruction's result is [forwarded](Opcode::forwarding) from. For an
    /// `OpCopyObject` or an `OpBitcast`, that need not be a pointer.
    #[inline]
    pub fn forwarded_pointer(self) -> Option<Id> {
        let position = self.opcode().forwarding()?.operand();
        self.operand_words().get(position).copied().map(Id)
    }
}

impl Opcode {
    /// The facts of an instruction with this opcode. An extended instruction gets the most
    /// conservative answers here; [`Module::facts`](crate::Module::facts) gives its precise ones.
    #[inline]
    pub fn facts(self) -> Facts {
        Facts::of_opcode(self)
    }

    /// How the instruction makes a pointer from one of its operands, if it does. See
    /// [`Facts::forwarding`].
    #[inline]
    pub fn forwarding(self) -> Option<Forwarding> {
        self.facts().forwarding()
    }

    /// Whether the opcode's number is in the range that Khronos gives to extensions.
    pub(crate) fn is_from_extension(self) -> bool {
        self.0 >= 4096
    }
}

/// Shorthands for the rows of the tables.
impl Facts {
    const PURE: Self = Self::role(Role::Code);
    const MAKES_REFERENCE: Self = Self {
        can_rematerialize: true,
        ..Self::PURE
    };
    const READS: Self = Self::code(Effect::Reads, Agreement::Memory);
    /// The instruction reads state that is private to each invocation, such as a ray query or a
    /// clock.
    const READS_OWN: Self = Self::code(Effect::Reads, Agreement::Never);
    const WRITES: Self = Self::code(Effect::Writes, Agreement::Operands);
    const MODIFIES: Self = Self::code(Effect::ReadsAndWrites, Agreement::Never);
    /// The instruction has no effect, but may give another result each time.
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
            operation: Operation::Other,
            signs: Signs::NONE,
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

    const fn with(self, operation: Operation, signs: Signs) -> Self {
        Self {
            operation,
            signs,
            ..self
        }
    }

    const fn with_effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }
}
