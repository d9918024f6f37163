//! Which instruction defines each id.

use super::Module;
use crate::binary::{HEADER_WORDS, Header, Id, Instruction, Instructions, Role};
use crate::collections::IdTable;

#[derive(Clone)]
pub(super) struct Definitions {
    offsets: IdTable,
    highest: Id,
    /// The offsets of the instructions that run a function.
    calls: Vec<u32>,
    pub(super) has_unknown_opcodes: bool,
}

/// A table for the ids of these words. No module defines more ids than half its words.
pub(super) fn id_table(words: &[u32]) -> IdTable {
    IdTable::with_dense_ids((Header::of(words).bound as usize).min(words.len() / 2))
}

impl Definitions {
    pub(super) fn index(words: &[u32]) -> Box<Self> {
        let mut index = Self {
            offsets: id_table(words),
            highest: Id(0),
            calls: Vec::new(),
            has_unknown_opcodes: false,
        };
        for instruction in Instructions::new(words, HEADER_WORDS) {
            let (role, offset) = (instruction.opcode().role(), instruction.offset() as u32);
            if let Some(id) = instruction.result_id() {
                index.offsets.insert(id.0, offset);
                index.highest = index.highest.max(id);
            }
            if role == Role::Call {
                index.calls.push(offset);
            }
            index.has_unknown_opcodes |= role == Role::Unknown;
        }
        Box::new(index)
    }

    #[inline]
    pub(super) fn get<'m>(&self, words: &'m [u32], id: Id) -> Option<Instruction<'m>> {
        Instruction::at(words, self.offsets.get(id.0)? as usize)
    }
}

impl Module<'_> {
    /// The instruction that defines `id`. `None` also where its opcode is unknown.
    #[inline]
    pub fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        self.definitions().get(&self.words, id)
    }

    /// The highest id that a known instruction defines.
    pub(crate) fn highest_id(&self) -> Id {
        self.definitions().highest
    }

    #[inline]
    pub(crate) fn definition_offset(&self, id: Id) -> Option<usize> {
        self.definitions()
            .offsets
            .get(id.0)
            .map(|offset| offset as usize)
    }

    /// [`Self::definition_offset`] as a table, for a loop that asks it of every operand.
    pub(crate) fn definition_offsets(&self) -> &IdTable {
        &self.definitions().offsets
    }

    /// The type of the value `id`.
    pub fn type_of(&self, id: Id) -> Option<Id> {
        self.definition(id)?.result_type()
    }

    /// If so, an id without a known definition may still have one.
    pub(crate) fn has_unknown_opcodes(&self) -> bool {
        self.definitions().has_unknown_opcodes
    }

    /// Each `OpFunctionCall`, and each other instruction that takes a function to run.
    pub(crate) fn calls(&self) -> impl Iterator<Item = Instruction<'_>> {
        let offsets = self.definitions().calls.iter();
        offsets.map(|&offset| self.instruction_at(offset))
    }

    #[inline]
    fn definitions(&self) -> &Definitions {
        self.indexes
            .definitions
            .get_or_init(|| Definitions::index(&self.words))
    }
}
