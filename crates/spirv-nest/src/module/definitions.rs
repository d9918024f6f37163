//! Which instruction defines each id.
//!
//! The reader fills this table as it goes. Each step of its loop has to wait for the word count of
//! the previous instruction, so extra branch-free work is nearly free there. A second pass would
//! not be.

use super::Module;
use crate::binary::{HEADER_WORDS, Header, Id, Instruction, Instructions, Layout, Role};
use crate::collections::{Map, sparse_key};

/// The word offset of each id's definition, or zero. A vector holds the low ids that producers use,
/// and a hash map the rest, so that a huge id costs no memory.
#[derive(Clone, Debug, Default)]
pub(super) struct Definitions {
    /// Indexed by the id plus one. Instructions that define nothing write to the first slot.
    pub(super) dense: Vec<u32>,
    pub(super) sparse: Map<u32, u32>,
}

impl Definitions {
    /// An empty table for the module in `words`. No module defines more ids than half its number of
    /// words.
    #[inline]
    pub(super) fn for_module(words: &[u32]) -> Self {
        let ids = (Header::of(words).bound as usize).min(words.len() / 2);
        // Not `vec!`, since glibc's `calloc` bypasses its cache of small blocks.
        let mut dense = Vec::new();
        dense.reserve_exact(ids + 1);
        dense.resize(ids + 1, 0);
        Self {
            dense,
            sparse: Map::default(),
        }
    }

    /// A copy of the table with only the definitions before the offset `end`.
    pub(super) fn before(&self, end: usize) -> Self {
        let keep = |&offset: &u32| if (offset as usize) < end { offset } else { 0 };
        Self {
            dense: self.dense.iter().map(keep).collect(),
            sparse: (self.sparse.iter().map(|(&key, it)| (key, keep(it)))).collect(),
        }
    }

    /// Makes room for the ids below `bound`, as far as `words` more words can define them.
    pub(super) fn grow(&mut self, bound: u32, words: usize) {
        let wanted = (bound as usize).min(self.dense.len() + words) + 1;
        if self.sparse.is_empty() && wanted > self.dense.len() {
            self.dense.resize(wanted, 0);
        }
    }

    /// The complete table of a module, for a reader that must look ahead.
    #[cold]
    pub(super) fn of_all(words: &[u32]) -> Self {
        let mut table = Self::for_module(words);
        for instruction in Instructions::new(words, HEADER_WORDS) {
            record(&mut table.dense, &mut table.sparse, instruction);
        }
        table
    }

    #[inline]
    pub(super) fn get(&self, id: Id) -> u32 {
        match self.dense.get((id.0 as usize).saturating_add(1)) {
            Some(&offset) => offset,
            None => self.get_sparse(id),
        }
    }

    #[cold]
    fn get_sparse(&self, id: Id) -> u32 {
        (self.sparse.get(&sparse_key(id.0))).map_or(0, |&offset| offset)
    }

    /// Sets the entry of `id`, and returns the previous one.
    #[inline]
    pub(super) fn replace(&mut self, id: Id, value: u32) -> u32 {
        match self.dense.get_mut((id.0 as usize).saturating_add(1)) {
            Some(slot) => std::mem::replace(slot, value),
            None => replace_sparse(&mut self.sparse, id, value),
        }
    }

    #[inline]
    pub(super) fn instruction<'m>(&self, words: &'m [u32], id: Id) -> Option<Instruction<'m>> {
        let offset = self.get(id) as usize;
        Instruction::at(words, offset).filter(|_| offset != 0)
    }
}

/// Records the id that `instruction` defines, if any. It takes the table's fields separately, so
/// that a loop can keep them in registers.
#[cfg_attr(not(target_family = "wasm"), inline(always))]
pub(super) fn record(dense: &mut [u32], sparse: &mut Map<u32, u32>, instruction: Instruction<'_>) {
    let index = usize::from(Layout::of(instruction.opcode()).first_operand) - 1;
    if let Some(id) = instruction.id(index) {
        let (slot, offset) = (
            (id.0 as usize).saturating_add(1),
            instruction.offset() as u32,
        );
        match dense.get_mut(std::hint::select_unpredictable(index > 0, slot, 0)) {
            Some(slot) => *slot = offset,
            None => drop(replace_sparse(sparse, id, offset)),
        }
    }
}

#[cold]
fn replace_sparse(sparse: &mut Map<u32, u32>, id: Id, value: u32) -> u32 {
    sparse.insert(sparse_key(id.0), value).unwrap_or(0)
}

impl Module<'_> {
    /// The instruction that defines `id`. `None` if there is none, or if its opcode is unknown.
    #[inline]
    pub fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        self.arenas.definitions.instruction(&self.words, id)
    }

    /// The highest id that a known instruction defines.
    pub(crate) fn highest_id(&self) -> Id {
        let Definitions { dense, sparse } = &self.arenas.definitions;
        let highest_dense = dense[1..].iter().rposition(|&offset| offset != 0);
        let highest_sparse = sparse.keys().map(|&key| sparse_key(key)).max();
        Id(highest_sparse.unwrap_or(highest_dense.unwrap_or(0) as u32))
    }

    #[inline]
    pub(crate) fn definition_offset(&self, id: Id) -> Option<usize> {
        Some(self.definition_offset_or_zero(id)).filter(|&offset| offset != 0)
    }

    /// The offset of the definition of `id`, or zero. This suits a loop that tests every operand
    /// against a range of offsets.
    #[inline]
    pub(crate) fn definition_offset_or_zero(&self, id: Id) -> usize {
        self.arenas.definitions.get(id) as usize
    }

    /// Whether each of `words` is the number of a defined id. Only the dense part of the table is
    /// searched, so the answer is `false` for a huge id.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn plainly_defines(&self, words: &[u32]) -> bool {
        let offsets = &self.arenas.definitions.dense[1..];
        (words.iter()).all(|&word| offsets.get(word as usize).is_some_and(|&it| it != 0))
    }

    /// Whether this module defines each id that `other` does. The answer is `false` if `other` has
    /// a huge id.
    pub(crate) fn plainly_defines_all_of(&self, other: &Module<'_>) -> bool {
        let (ours, theirs) = (&self.arenas.definitions, &other.arenas.definitions);
        let pairs = ours.dense.iter().zip(&theirs.dense);
        // Without an early exit, this compares many ids at once.
        let lacks_one = pairs.fold(false, |lacks, (&a, &b)| lacks | ((a == 0) & (b != 0)));
        !lacks_one && theirs.sparse.is_empty() && theirs.dense.len() <= ours.dense.len()
    }

    /// The type of the value `id`.
    #[inline]
    pub fn type_of(&self, id: Id) -> Option<Id> {
        self.definition(id)?.result_type()
    }

    /// Whether the module has an unknown opcode. If so, an id without a known definition may still
    /// be defined.
    pub(crate) fn has_unknown_opcodes(&self) -> bool {
        *(self.indexes.has_unknown_opcodes).get_or_init(|| has_unknown_opcodes(&self.words))
    }

    /// Each `OpFunctionCall` in a block, and each other instruction that takes a function to run.
    pub(crate) fn calls(&self) -> impl Iterator<Item = Instruction<'_>> {
        (self.arenas.calls.iter()).map(|&offset| self.instruction_at(offset))
    }
}

pub(super) fn has_unknown_opcodes(words: &[u32]) -> bool {
    Instructions::new(words, HEADER_WORDS).any(|it| it.opcode().role() == Role::Unknown)
}
