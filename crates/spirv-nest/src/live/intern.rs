//! Types, constants and undefs that are declared once and then shared.

use smallvec::SmallVec;

use super::{Inst, LiveModule, State};
use crate::binary::{DebugOp, Id, Instruction, Opcode, Role};
use crate::collections::{Map, hash};

/// An opcode, a result type or zero, and the operands.
type Key<'k> = (Opcode, u32, &'k [u32]);

/// Declarations by the hash of their key. Where that slot is taken, an entry is in the next free one. A
/// declaration may have been changed or removed since it was entered, so a lookup compares its words.
pub(super) type Interned = Map<u32, Inst>;

/// The key of a declaration. A specialization constant has none, since it is never equal to
/// another.
#[inline]
fn key_of(global: Instruction<'_>) -> Option<Key<'_>> {
    let opcode = global.opcode();
    let is_debug_info_none =
        opcode == Opcode::ExtInst && global.words_from(4) == [DebugOp::DebugInfoNone.0];
    match (opcode.role(), global.words()) {
        (Role::Type, [_, _, operands @ ..]) => Some((opcode, 0, operands)),
        (role, [_, ty, _, operands @ ..])
            if role == Role::Constant || opcode == Opcode::Undef || is_debug_info_none =>
        {
            Some((opcode, *ty, operands))
        }
        _ => None,
    }
}

/// Whether two such types can have equal operands, and still differ by their decorations.
fn is_aggregate(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::TypeStruct | Opcode::TypeArray | Opcode::TypeRuntimeArray
    )
}

impl LiveModule {
    /// Gets or makes a type, a constant or an undef. A struct or an array is only found if this method
    /// made it.
    pub(crate) fn declare(&mut self, opcode: Opcode, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.find_declared(opcode, ty, operands).unwrap_or_else(|| {
            let (id, key) = (
                self.add(opcode, ty, operands),
                (opcode, ty.map_or(0, |ty| ty.0), operands),
            );
            // If the table is built later, it will find this declaration by itself, unless it is an
            // aggregate.
            if self.tables.interned.is_some() || is_aggregate(opcode) {
                let inst = self.handle(self.definitions.get(id));
                let mut table = self.take_interned();
                self.enter(&mut table, key, inst);
                self.tables.interned = Some(table);
            }
            id
        });
        if ty.is_some() {
            self.handed_out.insert(id);
        }
        id
    }

    /// What [`Self::declare`] would return without adding anything.
    pub(crate) fn find_declared(
        &mut self,
        opcode: Opcode,
        ty: Option<Id>,
        operands: &[u32],
    ) -> Option<Id> {
        let key = (opcode, ty.map_or(0, |ty| ty.0), operands);
        let found = self.search(key).unwrap_or_else(|| {
            let table = self.take_interned();
            let found = self.probe(&table, key).ok();
            self.tables.interned = Some(table);
            found
        });
        self.get(found?).result_id()
    }

    /// Searches the instructions of one opcode, which is cheaper than building the table if there
    /// are few. `None` if the table must be used.
    fn search(&self, key: Key<'_>) -> Option<Option<Inst>> {
        const MAX_SEARCHED: usize = 48;
        if self.tables.interned.is_some() || self.tables.opcodes.get().is_none() {
            return None;
        }
        if is_aggregate(key.0) {
            return Some(None);
        }
        let mut first: Option<Inst> = None;
        for (count, inst) in self.with_opcode(key.0).enumerate() {
            if count == MAX_SEARCHED {
                return None;
            }
            // Comparing the last word rules out most candidates.
            let declaration = self.get(inst);
            if key
                .2
                .last()
                .is_none_or(|it| declaration.words().last() == Some(it))
                && key_of(declaration) == Some(key)
                && self.is_global(inst)
            {
                first = Some(first.map_or(inst, |it| it.min(inst)));
            }
        }
        Some(first)
    }

    /// Declares a new id outside all functions, even if an equal one exists.
    pub(crate) fn add(&mut self, opcode: Opcode, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.fresh_id();
        let mut words = SmallVec::<[u32; 8]>::new();
        if let Some(ty) = ty {
            words.push(ty.0);
        }
        words.push(id.0);
        words.extend_from_slice(operands);
        self.insert_global(opcode, &words);
        id
    }

    /// Whether [`Self::declare`] has returned the constant `id`, so that someone relies on its value.
    pub(crate) fn is_handed_out(&self, id: Id) -> bool {
        self.handed_out.contains(&id)
    }

    /// The declaration that has `key`, or else the free slot for it.
    #[inline]
    fn probe(&self, table: &Interned, key: Key<'_>) -> Result<Inst, u32> {
        let mut slot = hash(key);
        while let Some(&inst) = table.get(&slot) {
            if self.contains(inst) && key_of(self.get(inst)) == Some(key) {
                return Ok(inst);
            }
            slot = slot.wrapping_add(1);
        }
        Err(slot)
    }

    #[inline]
    fn enter(&self, table: &mut Interned, key: Key<'_>, inst: Inst) {
        if let Err(slot) = self.probe(table, key) {
            table.insert(slot, inst);
        }
    }

    fn take_interned(&mut self) -> Interned {
        self.tables.interned.take().unwrap_or_else(|| {
            let mut table = Interned::with_capacity_and_hasher(112, Default::default());
            for (inst, node) in self.nodes_by_handle() {
                if node.state == State::Global
                    && !node.opcode.role().is_annotation()
                    && let Some(key) =
                        key_of(self.instruction_of(node)).filter(|key| !is_aggregate(key.0))
                {
                    self.enter(&mut table, key, inst);
                }
            }
            table
        })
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
}
