//! The rules about where each instruction may appear.

use super::report::Report;
use super::{Finding, Rule, undefined};
use crate::binary::{DebugOp, Id, Instruction, Opcode, Role, StorageClass};
use crate::module::{Function, Module};

/// Reports labels, terminators and other parts of a block that appear outside all functions: the
/// first one in each gap before, between or after functions. Sets `has_undefined` if an instruction
/// in such a gap uses an undefined id.
pub(super) fn outside_functions(module: &Module<'_>, has_undefined: &mut bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for gap in module.gaps() {
        let mut stray = None;
        for instruction in gap {
            if undefined::is_used_by(module, instruction) {
                *has_undefined = true;
            }
            let role = instruction.opcode().role();
            if role.shapes_blocks() && role != Role::Frame {
                stray.get_or_insert(instruction);
            }
        }
        findings.extend(stray.map(|stray| {
            let message = format!("{} is outside any function", stray.opcode());
            Finding::new(module, Rule::BlockShape, stray.offset(), message)
        }));
    }
    findings
}

/// A finding for each required part that the module lacks, as when its file was truncated.
pub(super) fn omissions(module: &Module<'_>) -> impl Iterator<Item = Finding> {
    module.omissions().into_iter().map(|(offset, omission)| {
        let message = format!("the module is incomplete: {omission}");
        Finding::new(module, Rule::ModuleComplete, offset, message)
    })
}

/// Checks the position of each instruction of `function`. Returns whether the function uses an
/// undefined id in a place that the checks of values do not look at: anywhere but as an operand
/// inside a block.
pub(super) fn check(function: Function<'_>, report: &mut Report<'_>) -> bool {
    let (module, mut has_undefined) = (function.module(), false);
    let mut cursor = Cursor {
        module,
        labels: 0,
        is_in_block: false,
        obstacle: None,
        previous: Opcode::Function,
        code_set: None,
    };
    for instruction in function.instructions() {
        has_undefined |= undefined::is_type_of(module, instruction);
        if !cursor.can_skip(instruction) {
            cursor.step(instruction, report);
            if cursor.labels == 0 {
                has_undefined |= undefined::is_used_by(module, instruction);
            } else if let Some((set, _)) = instruction.extended() {
                has_undefined |= module.definition(set).is_none();
            }
        }
        cursor.previous = instruction.opcode();
    }
    has_undefined
}

struct Cursor<'m> {
    module: &'m Module<'m>,
    labels: usize,
    is_in_block: bool,
    /// The instruction that ended the phis or variables at the top of this block. It is cleared
    /// once it has been reported.
    obstacle: Option<Opcode>,
    previous: Opcode,
    /// The last set of extended instructions that was found not to be debug information.
    code_set: Option<Id>,
}

impl Cursor<'_> {
    /// Whether `instruction` needs no check, because it is ordinary code that follows other code.
    /// Most instructions are.
    #[inline]
    fn can_skip(&self, instruction: Instruction<'_>) -> bool {
        let opcode = instruction.opcode();
        let is_extended_code = || {
            self.is_in_block
                && instruction
                    .extended()
                    .is_some_and(|(set, _)| Some(set) == self.code_set)
        };
        (opcode.role() == Role::Code || opcode.is_line_marker() || is_extended_code())
            && self.obstacle.is_some()
            && self.previous != Opcode::LoopControlINTEL
    }

    fn step(&mut self, instruction: Instruction<'_>, report: &mut Report<'_>) {
        let (opcode, offset) = (instruction.opcode(), instruction.offset());
        let is_branch = matches!(opcode, Opcode::Branch | Opcode::BranchConditional);
        if self.previous == Opcode::LoopControlINTEL && !is_branch {
            report.warning(
                Rule::MergePosition,
                offset,
                format_args!("{opcode} comes between OpLoopControlINTEL and the branch"),
            );
            report.advise("put OpLoopControlINTEL right before the branch of the loop's header");
        }
        match opcode {
            Opcode::Function | Opcode::FunctionParameter | Opcode::Line | Opcode::NoLine => {}
            Opcode::Label => {
                // An extended instruction before the first label already keeps the variables from
                // being first in their block.
                self.obstacle = self
                    .obstacle
                    .filter(|it| self.labels == 0 && it.is_extended());
                (self.labels, self.is_in_block) = (self.labels + 1, true);
            }
            _ if opcode.is_extended() => self.extended(instruction, report),
            _ if !self.is_in_block => {}
            Opcode::Phi => self.opener(Rule::PhiPosition, instruction, self.labels > 1, report),
            Opcode::Variable | Opcode::UntypedVariableKHR
                if instruction.word(3) == Some(StorageClass::Function.0) =>
            {
                self.opener(
                    Rule::VariablePosition,
                    instruction,
                    self.labels == 1,
                    report,
                );
            }
            _ => {
                self.obstacle.get_or_insert(opcode);
                self.is_in_block = !opcode.is_terminator();
            }
        }
    }

    /// Checks the position of a phi or a variable. When several misplaced ones are adjacent, only
    /// the first is reported.
    fn opener(
        &mut self,
        rule: Rule,
        instruction: Instruction<'_>,
        is_right_block: bool,
        report: &mut Report<'_>,
    ) {
        let (opcode, offset) = (instruction.opcode(), instruction.offset());
        if self.previous == opcode {
            return;
        }
        if !is_right_block {
            let place = if self.labels == 1 { "in" } else { "outside" };
            report.error(
                rule,
                offset,
                format_args!("{opcode} is {place} the function's first block"),
            );
        } else if let Some(obstacle) = self.obstacle.take() {
            report.error(
                rule,
                offset,
                format_args!("{opcode} comes after {obstacle}, not at the top of its block"),
            );
        }
    }

    fn extended(&mut self, instruction: Instruction<'_>, report: &mut Report<'_>) {
        let (opcode, offset) = (instruction.opcode(), instruction.offset());
        let extended = self.module.extended(instruction);
        if !extended.is_some_and(|(set, _)| set.is_debug_info() && !set.is_non_semantic) {
            self.obstacle.get_or_insert(opcode);
        }
        if extended.is_some_and(|(set, _)| !set.is_debug_info()) {
            self.code_set = instruction.extended().map(|(set, _)| set);
        }
        // The debug sets agree on the numbers of the instructions that they share.
        let debug_op = extended
            .filter(|(set, _)| set.is_debug_info())
            .map(|(_, number)| DebugOp(number));
        match debug_op {
            Some(DebugOp::DebugFunctionDefinition) if self.labels != 1 || !self.is_in_block => {
                report.error(
                    Rule::DebugDefinitionInEntry,
                    offset,
                    format_args!("DebugFunctionDefinition is outside the function's first block"),
                );
            }
            Some(
                DebugOp::DebugScope
                | DebugOp::DebugNoScope
                | DebugOp::DebugDeclare
                | DebugOp::DebugValue
                | DebugOp::DebugLine
                | DebugOp::DebugNoLine,
            ) => {}
            _ if self.is_in_block => {}
            _ => report.error(
                Rule::BlockShape,
                offset,
                format_args!("{opcode} is outside any block"),
            ),
        }
    }
}
