//! Tells the [folding](crate::print::folding) how far each instruction may move, and which operands its text has.

use spirv_nest::{Id, Instruction, Opcode, StorageClass};

use super::Printer;
use super::effects::Class;
use crate::print::folding::{Ahead, Bounds, CallEffects, FREE, Use};
use crate::print::values::{Memory, Values};

impl<'m> Printer<'m> {
    pub(super) fn plan_instruction(&mut self, instruction: Instruction<'m>, ahead: &mut Ahead) {
        let class = self.class_of(instruction);
        let (id, operands) = (
            instruction.result_id().unwrap_or(Id(0)),
            self.ids_in(instruction, class),
        );
        // A result that the module never uses still gets a line, so that no code seems to be missing.
        let has_line = matches!(
            class,
            Class::Variable | Class::Load | Class::Pure | Class::Read
        ) && instruction.opcode() != Opcode::Undef;
        if has_line && !self.used.contains(&id) && !ahead.is_in_short_circuit() {
            self.values[id].name = 1;
            self.values.note_use(id, ahead.here(), ahead);
        }
        let at = match (class, &operands[..]) {
            (Class::Variable, _) => self.values.plan_variable(id, ahead),
            (Class::Load, &[pointer, ..]) => {
                // Two reads of memory that other invocations can write need not give the same value.
                let may_repeat = self.values[pointer].memory == Memory::Constant
                    || self
                        .storage_class_of(pointer)
                        .is_some_and(|it| any_of!(it, StorageClass: Function Private Input Output));
                self.values.plan_load(id, pointer, may_repeat, ahead)
            }
            (Class::Store, &[pointer, ..]) => {
                let name = self.module.display_name(pointer);
                let is_nameless = |_: &Values| name.is_none_or(|it| it.starts_with("param"));
                Some(self.values.plan_store(pointer, is_nameless, ahead))
            }
            (Class::Chain, _) => self.values.forward(id),
            (Class::Call, [callee, ..]) if self.routine_of.contains_key(callee) => {
                self.plan_call(instruction, self.routine_of[callee], ahead)
            }
            (Class::Pure, _) => self.values.place(id, FREE, ahead),
            (Class::Read, _) => {
                let mut deadline = ahead.note_shared_read();
                for &operand in &operands {
                    deadline = deadline.min(self.values.deadline_of(operand, ahead));
                }
                let is_unconditional = self.module.facts(instruction).is_tangled();
                self.values.place(
                    id,
                    Bounds {
                        deadline,
                        is_unconditional,
                        ..FREE
                    },
                    ahead,
                )
            }
            _ => {
                let bounds = Bounds {
                    deadline: ahead.next_access(),
                    is_unconditional: true,
                    ..FREE
                };
                let at = self
                    .values
                    .place_effect(instruction.result_id(), bounds, ahead);
                operands
                    .iter()
                    .for_each(|&it| self.values.note_write_through(it, ahead));
                ahead.note_write(true);
                Some(at)
            }
        };
        if let Some(at) = at {
            self.note_operands(instruction, class, &operands, at, ahead);
        }
    }

    fn plan_call(
        &mut self,
        call: Instruction<'m>,
        callee: usize,
        ahead: &mut Ahead,
    ) -> Option<Use> {
        let (id, arguments) = (call.result_id()?, call.operand_words().get(1..)?);
        let mut effects = self.routines[callee].effects;
        // A call whose result is unused is still shown, as a statement.
        if self.values[id].uses == 0 {
            effects |= CallEffects::WRITES;
        }
        let is_untracked = |&it: &u32| {
            self.values[Id(it)].root.is_none() && self.storage_class_of(Id(it)).is_some()
        };
        if arguments.iter().any(is_untracked) {
            effects |= CallEffects::READS;
        }
        self.values.plan_call(
            id,
            (effects, &self.routines[callee].params),
            arguments,
            ahead,
        )
    }

    fn note_operands(
        &mut self,
        instruction: Instruction<'m>,
        class: Class,
        operands: &[Id],
        at: Use,
        ahead: &mut Ahead,
    ) {
        if let Some(runs) = self.runs_of(instruction) {
            return runs
                .iter()
                .for_each(|it| self.values.note_use(it.source, at, ahead));
        }
        // `&&`, `||` and `?:` suggest that their later operands may be skipped, but SPIR-V computes them all.
        let is_lazy = any_of!(instruction.opcode(), Opcode: LogicalAnd LogicalOr Select);
        for (index, &operand) in operands.iter().enumerate() {
            self.values.note_use(
                operand,
                if is_lazy && index > 0 {
                    at.guarded()
                } else {
                    at
                },
                ahead,
            );
            // What is only perhaps an operand is shown in a comment, so it needs a line of its own.
            if class == Class::Unknown {
                self.values.note_use(operand, at, ahead);
            }
        }
    }
}
