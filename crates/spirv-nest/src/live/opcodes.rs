//! The index of instructions by opcode, which makes a pass's survey a lookup.

use std::collections::BTreeSet;

use super::chains::Chains;
use super::{Inst, LiveModule};
use crate::binary::Opcode;
use crate::op::{Decode, Op};

/// Each opcode of the core specification has a list of its own. Those of extensions share them.
const LISTS: usize = 512;

pub(super) struct Opcodes {
    firsts: [u32; LISTS],
    chains: Chains,
    /// A bit for each list that has had an instruction.
    filled: [u64; LISTS / 64],
    /// Each opcode without a list of its own that an instruction has had.
    sharing: BTreeSet<Opcode>,
}

fn list_of(opcode: Opcode) -> usize {
    usize::from(opcode.0) % LISTS
}

impl Opcodes {
    fn new(module: &LiveModule) -> Box<Self> {
        let mut index = Box::new(Self {
            firsts: [0; LISTS],
            chains: Chains::new(module.nodes.len()),
            filled: [0; LISTS / 64],
            sharing: BTreeSet::new(),
        });
        for (inst, node) in module.nodes_by_handle() {
            if node.is_present() {
                index.add(inst, node.opcode);
            }
        }
        index
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn add(&mut self, inst: Inst, opcode: Opcode) {
        let list = list_of(opcode);
        self.chains.push(&mut self.firsts[list], inst.index);
        self.filled[list / 64] |= 1 << (list % 64);
        if usize::from(opcode.0) >= LISTS {
            self.sharing.insert(opcode);
        }
    }
}

impl LiveModule {
    /// Every instruction that has one of these opcodes, anywhere in the module. Those of the input
    /// come first, in its order.
    pub fn find(&self, opcodes: &[Opcode]) -> Vec<Inst> {
        let mut found = Vec::new();
        for &opcode in opcodes {
            for inst in self.with_opcode(opcode) {
                if found.is_empty() {
                    found.reserve(32);
                }
                found.push(inst);
            }
        }
        found.sort_unstable();
        found
    }

    /// Every well-formed instruction of one [kind](crate::op), with its operands.
    pub fn find_all<T: Op>(&self) -> Vec<(Inst, T)> {
        let mut found = Vec::new();
        for inst in self.with_opcode(T::OPCODE) {
            if let Some(decoded) = self.decode(inst) {
                found.push((inst, decoded));
            }
        }
        found.sort_unstable_by_key(|it| it.0);
        found
    }

    /// The operands of an instruction, if it is of this [kind](crate::op) and well-formed.
    pub fn decode<T: Decode>(&self, inst: Inst) -> Option<T> {
        T::decode(self.get(inst))
    }

    /// The opcodes that occur in the module, ascending.
    pub fn opcodes(&self) -> Vec<Opcode> {
        let index = self.tables.opcodes.get_or_init(|| Opcodes::new(self));
        let mut opcodes = Vec::with_capacity(64);
        for (mut bits, first) in index.filled.into_iter().zip((0..).step_by(64)) {
            while bits != 0 {
                let list = first + bits.trailing_zeros() as usize;
                if index.firsts[list] != 0 {
                    opcodes.push(Opcode(list as u16));
                }
                bits &= bits - 1;
            }
        }
        if !index.sharing.is_empty() {
            opcodes.extend(&index.sharing);
            opcodes.retain(|&it| self.has_opcode(it));
        }
        opcodes
    }

    /// Whether any instruction has this opcode.
    #[inline]
    pub fn has_opcode(&self, opcode: Opcode) -> bool {
        self.with_opcode(opcode).next().is_some()
    }

    /// The instructions with this opcode, in the order in which they were added or last rewritten. Unlike
    /// [`find`](Self::find), it allocates nothing and borrows the module.
    #[inline]
    pub fn with_opcode(&self, opcode: Opcode) -> impl Iterator<Item = Inst> + Clone {
        let index = self.tables.opcodes.get_or_init(|| Opcodes::new(self));
        let list = index
            .chains
            .iter(index.firsts[list_of(opcode)])
            .map(|it| self.handle(it));
        list.filter(move |&it| self.opcode(it) == opcode)
    }

    pub(super) fn index_opcode(&mut self, inst: Inst) {
        let opcode = self.opcode(inst);
        if let Some(index) = self.tables.opcodes.get_mut() {
            index.add(inst, opcode);
        }
    }

    pub(super) fn unindex_opcode(&mut self, inst: Inst) {
        let list = list_of(self.opcode(inst));
        if let Some(index) = self.tables.opcodes.get_mut() {
            index.chains.remove(&mut index.firsts[list], inst.index);
        }
    }
}
