//! Types, constants and undefs that are made once and then shared.

use smallvec::SmallVec;

use super::Globals;
use super::journal::Journal;
use crate::binary::{Id, Instruction, Opcode, Role};
use crate::collections::hash;
use crate::module::Module;

/// An opcode, a result type or zero, and the operands.
type Key<'k> = (Opcode, u32, &'k [u32]);

#[derive(Default)]
pub(super) struct Table {
    /// The hash and the offset of each that the input has, ascending. Made on first use.
    input: Option<Vec<(u32, u32)>>,
    /// Each answer so far, by the words of its key.
    pub(super) handed_out: Journal<SmallVec<[u32; 4]>, Id>,
}

impl Globals<'_> {
    /// Gets or makes a type, a constant or an undef.
    pub(crate) fn declare(&mut self, opcode: Opcode, ty: Option<Id>, operands: &[u32]) -> Id {
        let key = (opcode, ty.map_or(0, |ty| ty.0), operands);
        if let Some(id) = self.handed_out(key) {
            return id;
        }
        let id = (self.find_in_input(key)).unwrap_or_else(|| self.add(opcode, ty, operands));
        self.overlay.interned.handed_out.insert(words_of(key), id);
        id
    }

    /// Whether [`declare`](Self::declare) would add nothing for this type.
    pub(crate) fn has_type(&mut self, opcode: Opcode, operands: &[u32]) -> bool {
        let key = (opcode, 0, operands);
        self.handed_out(key)
            .or_else(|| self.find_in_input(key))
            .is_some()
    }

    /// Whether [`declare`](Self::declare) has given out `id`, so that someone relies on its value.
    pub(crate) fn is_handed_out(&self, id: Id) -> bool {
        let key = self.definition(id).and_then(key_of);
        key.is_some_and(|key| self.handed_out(key) == Some(id))
    }

    pub(crate) fn bool_type(&mut self) -> Id {
        self.declare(Opcode::TypeBool, None, &[])
    }

    pub(crate) fn u32_type(&mut self) -> Id {
        self.declare(Opcode::TypeInt, None, &[32, 0])
    }

    pub(crate) fn u32_constant(&mut self, value: u32) -> Id {
        let ty = self.u32_type();
        self.declare(Opcode::Constant, Some(ty), &[value])
    }

    pub(crate) fn undef(&mut self, ty: Id) -> Id {
        self.declare(Opcode::Undef, Some(ty), &[])
    }

    fn handed_out(&self, key: Key<'_>) -> Option<Id> {
        let id = *self.overlay.interned.handed_out.get(&words_of(key))?;
        (!self.is_removed(id)).then_some(id)
    }

    fn find_in_input(&mut self, key: Key<'_>) -> Option<Id> {
        let (input, wanted) = (self.input, hash(key));
        let index = (self.overlay.interned.input).get_or_insert_with(|| index(input));
        index[index.partition_point(|entry| entry.0 < wanted)..]
            .iter()
            .take_while(|entry| entry.0 == wanted)
            .map(|&(_, offset)| input.instruction_at(offset))
            .filter(|&candidate| key_of(candidate) == Some(key))
            .filter_map(Instruction::result_id)
            .find(|id| !self.overlay.definitions.contains_key(id))
    }
}

fn words_of((opcode, ty, operands): Key<'_>) -> SmallVec<[u32; 4]> {
    let mut words = SmallVec::from_slice(&[opcode.0.into(), ty]);
    words.extend_from_slice(operands);
    words
}

/// Structs and arrays have none, since decorations tell equal ones apart. Nor have specialization
/// constants.
#[inline]
fn key_of(global: Instruction<'_>) -> Option<Key<'_>> {
    let opcode = global.opcode();
    match (opcode.role(), global.words()) {
        (Role::Type, [_, _, operands @ ..]) => {
            let is_distinct = matches!(
                opcode,
                Opcode::TypeStruct | Opcode::TypeArray | Opcode::TypeRuntimeArray
            );
            (!is_distinct).then_some((opcode, 0, operands))
        }
        (role, [_, ty, _, operands @ ..]) if role == Role::Constant || opcode == Opcode::Undef => {
            Some((opcode, *ty, operands))
        }
        _ => None,
    }
}

fn index(input: &Module<'_>) -> Vec<(u32, u32)> {
    let mut index = Vec::with_capacity(input.globals_end() / 8);
    for global in input.globals() {
        if let Some(key) = key_of(global) {
            index.push((hash(key), global.offset() as u32));
        }
    }
    index.sort_unstable_by_key(|&(hash, offset)| u64::from(hash) << 32 | u64::from(offset));
    index
}
