//! Serializes the list as a module. Names, decorations and other mentions of ids that are no longer
//! defined are left out here, so no edit needs to look for them.

use super::annotations::{group_targets, words_of};
use super::preamble::split_interface;
use super::{Inst, LiveModule};
use crate::binary::{
    ByteOrder, HEADER_WORDS, Header, Id, Instruction, Opcode, ReadError, push_instruction,
};
use crate::module::Module;

impl LiveModule {
    /// Writes the module and reads the result. `input` is the module that this one was made from.
    pub(crate) fn to_module(&self, input: &Module<'_>) -> Result<Module<'static>, ReadError> {
        match self.sealed {
            Some(_) => self.write_sealed(input),
            None => self.write(input, Some(|id| self.is_lost(id)), |_| None),
        }
    }

    /// Writes the module's words. `body` gives the words of a whole function whose `OpFunction`
    /// node stands for all of it. Without `is_lost`, nothing is left out.
    pub(super) fn write<'s>(
        &'s self,
        input: &Module<'_>,
        is_lost: Option<impl Fn(Id) -> bool + Copy>,
        body: impl Fn(Instruction<'_>) -> Option<&'s [u32]>,
    ) -> Result<Module<'static>, ReadError> {
        let growth: usize = self
            .sealed
            .iter()
            .flatten()
            .map(|(_, words)| words.len())
            .sum();
        let mut words = Vec::with_capacity(self.pool.len() + growth);
        // Neighbours in the list are mostly neighbours in the pool, and are copied as one run.
        let mut run = 0..HEADER_WORDS;
        for inst in self.all() {
            let instruction = self.get(inst);
            let is_lost = is_lost
                .filter(|&it| self.is_global(inst) && self.mentions_lost_id(instruction, it));
            let body = (instruction.opcode() == Opcode::Function)
                .then(|| body(instruction))
                .flatten();
            if is_lost.is_some() || body.is_some() || instruction.offset() != run.end {
                words.extend_from_slice(&self.pool[run]);
                run = instruction.offset()..instruction.offset();
            }
            run.end = instruction.end();
            if let Some(is_lost) = is_lost {
                self.write_without_lost_ids(inst, input, &is_lost, &mut words);
                run.start = run.end;
            } else if let Some(body) = body {
                words.extend_from_slice(body);
                run.start = run.end;
            }
        }
        words.extend_from_slice(&self.pool[run]);
        words.extend_from_slice(&self.pool[self.input.end..self.input.len]);
        words[Header::BOUND_OFFSET] = self.bound;
        Module::of_written(words, self.input.byte_order)
    }

    /// Makes the result little-endian and without padding, whatever the input was.
    pub(crate) fn make_canonical(&mut self) {
        (self.input.byte_order, self.input.len) = (ByteOrder::LITTLE_ENDIAN, self.input.end);
        self.revision += 1;
    }

    #[inline]
    pub(super) fn mentions_lost_id(
        &self,
        global: Instruction<'_>,
        is_lost: impl Fn(Id) -> bool,
    ) -> bool {
        let names_lost = |&word: &u32| is_lost(Id(word));
        match global.opcode() {
            Opcode::EntryPoint => split_interface(global).1.iter().any(names_lost),
            Opcode::GroupDecorate | Opcode::GroupMemberDecorate => {
                group_targets(global).any(|it| is_lost(it.0))
            }
            opcode if opcode.role().is_annotation() => {
                global.words().get(1).is_some_and(names_lost)
            }
            _ => self.is_non_semantic(global) && global.words_from(5).iter().any(names_lost),
        }
    }

    #[cold]
    fn write_without_lost_ids(
        &self,
        inst: Inst,
        input: &Module<'_>,
        is_lost: &dyn Fn(Id) -> bool,
        words: &mut Vec<u32>,
    ) {
        let global = self.get(inst);
        let operands: Vec<u32> = match global.opcode() {
            Opcode::EntryPoint => {
                let (head, interface) = split_interface(global);
                head.iter()
                    .chain(interface.iter().filter(|&&it| !is_lost(Id(it))))
                    .copied()
                    .collect()
            }
            Opcode::GroupDecorate | Opcode::GroupMemberDecorate => {
                let targets = group_targets(global).filter(|it| !is_lost(it.0));
                global
                    .word(1)
                    .into_iter()
                    .chain(targets.flat_map(words_of))
                    .collect()
            }
            opcode if opcode.role().is_annotation() => return,
            // A non-semantic instruction does not affect what the shader computes, so its reference
            // to a removed block or value is replaced by the function that had it.
            _ => {
                let owner = |id: Id| Some(input.function_at(input.definition_offset(id)?)?.id());
                let kept = |&word: &u32| {
                    Some(Id(word))
                        .filter(|&it| is_lost(it))
                        .and_then(owner)
                        .map_or(word, |it| it.0)
                };
                global.words()[1..5]
                    .iter()
                    .copied()
                    .chain(global.words_from(5).iter().map(kept))
                    .collect()
            }
        };
        push_instruction(words, global.opcode(), operands);
    }
}
