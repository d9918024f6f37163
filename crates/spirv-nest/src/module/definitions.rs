//! Which instruction defines each id, and which operands are ids.

use super::Module;
use crate::binary::{
    self, ExtSet, Grammar, HEADER_WORDS, Header, Id, Instruction, Instructions, Opcode,
    UnknownOperands,
};
use crate::collections::{IdTable, Map};

#[derive(Clone)]
pub(super) struct Definitions {
    offsets: IdTable,
    sets: Map<Id, ExtSet>,
    highest: Id,
}

/// A table for the ids of these words. No module defines more ids than half its words.
pub(super) fn id_table(words: &[u32]) -> IdTable {
    IdTable::with_dense_ids((Header::of(words).bound as usize).min(words.len() / 2))
}

impl Definitions {
    pub(super) fn index(words: &[u32]) -> Box<Self> {
        let mut index = Self {
            offsets: id_table(words),
            sets: Map::default(),
            highest: Id(0),
        };
        let grammar = Grammar::get();
        for instruction in Instructions::new(words, HEADER_WORDS) {
            let layout = grammar.layout(instruction.opcode());
            let Some(id) = layout.and_then(|it| it.result_id(instruction)) else {
                continue;
            };
            index.offsets.insert(id.0, instruction.offset() as u32);
            index.highest = index.highest.max(id);
            if instruction.opcode() == Opcode::ExtInstImport {
                index.sets.insert(id, ExtSet::named(&instruction.string(2)));
            }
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

    #[inline]
    pub(crate) fn ext_set(&self, id: Id) -> Option<ExtSet> {
        self.definitions().sets.get(&id).copied()
    }

    /// The set and the number of an extended instruction.
    pub(crate) fn extended(&self, instruction: Instruction<'_>) -> Option<(ExtSet, u32)> {
        if !instruction.opcode().is_extended() {
            return None;
        }
        self.ext_set(instruction.id(3)?).zip(instruction.word(4))
    }

    /// Visits each id that an instruction other than `OpSwitch` uses, with the index of its word.
    /// The result type is not among them.
    #[inline]
    pub(crate) fn visit_ids(
        &self,
        instruction: Instruction<'_>,
        visit: impl FnMut(Id, usize),
    ) -> Result<(), UnknownOperands> {
        binary::visit_id_operands(instruction, |set| self.ext_set(set), visit)
    }

    #[inline]
    fn definitions(&self) -> &Definitions {
        self.indexes
            .definitions
            .get_or_init(|| Definitions::index(&self.words))
    }
}
