//! The index of instructions by opcode, which makes a pass's survey a lookup.

use super::chains::Chains;
use super::{Inst, LiveModule};
use crate::binary::Opcode;
use crate::op::{Decode, Op};

/// Each opcode of the core specification has a list of its own. Those of extensions share them.
const LISTS: usize = 512;

pub(super) struct Opcodes {
    firsts: [u32; LISTS],
    chains: Chains,
}

fn list_of(opcode: Opcode) -> usize {
    usize::from(opcode.0) % LISTS
}

impl Opcodes {
    fn new(module: &LiveModule) -> Box<Self> {
        let mut index = Box::new(Self {
            firsts: [0; LISTS],
            chains: Chains::new(module.nodes.len()),
        });
        module
            .all()
            .for_each(|inst| index.add(inst, module.opcode(inst)));
        index
    }

    #[inline]
    fn add(&mut self, inst: Inst, opcode: Opcode) {
        self.chains
            .push(&mut self.firsts[list_of(opcode)], inst.index);
    }
}

impl LiveModule {
    /// Every instruction that has one of these opcodes, wherever it stands. Those of the input come
    /// first, in its order.
    pub fn find(&self, opcodes: &[Opcode]) -> Vec<Inst> {
        let mut found: Vec<Inst> = opcodes
            .iter()
            .flat_map(|&it| self.with_opcode(it))
            .collect();
        found.sort_unstable();
        found
    }

    /// Every well-formed instruction of one [kind](crate::op), with its operands.
    pub fn find_all<T: Op>(&self) -> Vec<(Inst, T)> {
        let found = self.find(&[T::OPCODE]).into_iter();
        found
            .filter_map(|inst| Some((inst, self.decode(inst)?)))
            .collect()
    }

    /// The operands of an instruction, if it is of this [kind](crate::op) and well-formed.
    pub fn decode<T: Decode>(&self, inst: Inst) -> Option<T> {
        T::decode(self.get(inst))
    }

    /// Whether any instruction has this opcode.
    pub fn has_opcode(&self, opcode: Opcode) -> bool {
        self.with_opcode(opcode).next().is_some()
    }

    /// The instructions with this opcode, in the order in which they were added or last rewritten.
    pub(crate) fn with_opcode(&self, opcode: Opcode) -> impl Iterator<Item = Inst> + Clone {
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
