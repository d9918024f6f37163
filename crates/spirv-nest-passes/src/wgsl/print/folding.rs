//! Tells the [folding](crate::print::folding) how far each instruction may move, and which operands WGSL's text of it has.

use spirv_nest::op::ImageAccess;
use spirv_nest::{Id, Instruction, Opcode};

use super::Printer;
use super::effects::{Effects, Routine};
use crate::print::folding::{self, Ahead, Bounds, CallEffects, FREE, Use};
use crate::print::swizzles::runs_of;
use crate::print::values::{Usage, Values};

impl<'m> Printer<'m, '_> {
    pub(super) fn plan_values(&mut self, routine: &mut Routine<'m>) {
        routine.globals = folding::plan_values(self, routine.steps.clone());
        if !routine.is_entry_point {
            for &global in &routine.globals {
                self.values[global].usage |= Usage::IN_CALLEE;
            }
        }
    }

    #[inline]
    pub(super) fn plan_instruction(&mut self, instruction: Instruction<'m>, ahead: &mut Ahead) {
        let (opcode, words, result) = (
            instruction.opcode(),
            instruction.operand_words(),
            instruction.result_id(),
        );
        let (id, first) = (
            result.unwrap_or(Id(0)),
            Id(words.first().copied().unwrap_or(0)),
        );
        let at = match opcode {
            Opcode::Variable => self.values.plan_variable(id, ahead),
            Opcode::Store => {
                let is_nameless = |values: &Values| {
                    let index = (values[first].name as usize).checked_sub(1);
                    index.is_none_or(|it| self.names[it].string(2).starts_with("param"))
                };
                Some(self.values.plan_store(first, is_nameless, ahead))
            }
            Opcode::FunctionCall => self.plan_call(id, words, ahead),
            // The text of a handle may be repeated or dropped, so no effect may be folded into its index.
            _ if self.holds_handles(id) => self.values.forward(id).map(Use::guarded),
            _ if self.values[id].root.is_some() => self.values.forward(id),
            Opcode::CopyObject if self.values[id].name == 0 => self.values.forward(id),
            Opcode::Load => self.values.plan_load(id, first, true, ahead),
            _ if opcode.facts().is_pure() || opcode == Opcode::ExtInst => {
                self.values.place(id, FREE, ahead)
            }
            _ if result.is_none() || crate::lower::ATOMICS.contains(&opcode) => {
                let at = self.values.place_effect(
                    result,
                    Bounds {
                        deadline: 0,
                        ..FREE
                    },
                    ahead,
                );
                ahead.note_write(true);
                Some(at)
            }
            _ => {
                let facts = opcode.facts();
                let deadline = match opcode == Opcode::ImageRead
                    || (facts.is_tangled() && !facts.takes_derivative())
                {
                    true => ahead.note_shared_read(),
                    false => u32::MAX,
                };
                self.values.place(
                    id,
                    Bounds {
                        deadline,
                        is_unconditional: facts.is_tangled(),
                        ..FREE
                    },
                    ahead,
                )
            }
        };
        if let Some(at) = at {
            self.note_operands(instruction, at, ahead);
        }
    }

    fn plan_call(&mut self, id: Id, words: &[u32], ahead: &mut Ahead) -> Option<Use> {
        let (&callee, arguments) = words.split_first()?;
        let routine = &self.routines[*self.routine_of.get(&Id(callee))?];
        let mut effects = CallEffects::empty();
        for (effect, causes) in [
            (CallEffects::READS, Effects::READS | Effects::SUBGROUP),
            (CallEffects::WRITES, Effects::WRITES),
            (CallEffects::TANGLED, Effects::TANGLED),
        ] {
            effects.set(effect, routine.effects.intersects(causes));
        }
        let at = self
            .values
            .plan_call(id, (effects, &routine.params), arguments, ahead)?;
        ahead.globals.push(Id(callee));
        Some(at)
    }

    fn note_operands(&mut self, instruction: Instruction<'m>, at: Use, ahead: &mut Ahead) {
        let words = instruction.operand_words();
        let operands = match instruction.opcode() {
            Opcode::Load | Opcode::CompositeExtract | Opcode::ArrayLength => words.get(..1),
            Opcode::Store | Opcode::CompositeInsert => words.get(..2),
            Opcode::FunctionCall | Opcode::Variable => words.get(1..),
            Opcode::ExtInst => words.get(2..),
            Opcode::CompositeConstruct | Opcode::VectorShuffle => {
                let runs = runs_of(self.module, &self.values, instruction);
                for run in &runs {
                    self.values.note_use(run.source, at, ahead);
                }
                self.runs.push(runs);
                self.values[instruction.result_id().unwrap_or(Id(0))].entry =
                    self.runs.len() as u32;
                None
            }
            Opcode::LogicalAnd | Opcode::LogicalOr if words.len() == 2 => {
                self.values.note_use(Id(words[1]), at.guarded(), ahead);
                words.get(..1)
            }
            opcode if opcode.facts().is_pure() => Some(words),
            opcode if super::subgroups::reduction_of(opcode).is_some() => words.get(2..),
            _ => match instruction.decode::<ImageAccess>() {
                Some(access) => {
                    let named = [
                        Some(access.image),
                        Some(access.coordinate),
                        access.dref,
                        access.texel,
                    ];
                    let others = access
                        .image_operands
                        .iter()
                        .flat_map(|it| it.1.iter().copied());
                    named
                        .into_iter()
                        .flatten()
                        .chain(others)
                        .for_each(|it| self.values.note_use(it, at, ahead));
                    None
                }
                None => Some(words),
            },
        };
        for &operand in operands.unwrap_or_default() {
            self.values.note_use(Id(operand), at, ahead);
        }
    }
}
