//! Functions and their blocks, as ranges of the instruction list.

use super::preamble::GRAPH_STARTS;
use super::{END, Inst, LiveModule, State};
use crate::binary::{Id, Instructions, Opcode};

impl LiveModule {
    /// The functions that have a body. Those of the input come first, in its order.
    pub fn functions(&self) -> Vec<Id> {
        let ids = self
            .find(&[Opcode::Function])
            .into_iter()
            .filter_map(|it| self.get(it).result_id());
        ids.filter(|&id| self.entry_label(id).is_some()).collect()
    }

    /// The parameters of a function.
    pub fn params(&self, function: Id) -> Vec<Id> {
        let head = self
            .code(function)
            .take_while(|&it| self.opcode(it) != Opcode::Label);
        let params = head.filter(|&it| self.opcode(it) == Opcode::FunctionParameter);
        params.filter_map(|it| self.get(it).result_id()).collect()
    }

    /// The label of a function's first block. `None` unless `function` is a function with a body.
    pub fn entry_label(&self, function: Id) -> Option<Id> {
        let label = self
            .code(function)
            .find(|&it| self.opcode(it) == Opcode::Label)?;
        self.get(label).result_id()
    }

    /// Every instruction of a function in order, from its `OpFunction` to its `OpFunctionEnd`. A
    /// definition comes before its uses, other than those in phis.
    pub fn instructions(&self, function: Id) -> Vec<Inst> {
        let mut all = Vec::with_capacity(64);
        for inst in self.code(function) {
            all.push(inst);
        }
        all
    }

    /// The instructions of the block `label` in order, from its first phi to its terminator.
    pub fn block(&self, label: Id) -> Vec<Inst> {
        let label = self
            .defining(label)
            .filter(|&it| self.opcode(it) == Opcode::Label);
        let rest = label.into_iter().flat_map(|it| self.following(it));
        through_first(rest, |it| {
            self.opcode(it).is_terminator() || self.opcode(it) == Opcode::FunctionEnd
        })
        .collect()
    }

    #[inline]
    pub(crate) fn code(&self, function: Id) -> impl Iterator<Item = Inst> {
        self.nodes_of(function).filter(|&it| self.contains(it))
    }

    /// The nodes of a function, those that are removed included.
    #[inline]
    pub(crate) fn nodes_of(&self, function: Id) -> impl Iterator<Item = Inst> {
        let first = self
            .defining(function)
            .filter(|&it| self.opcode(it) == Opcode::Function);
        let mut next = first.map_or(END, |it| it.index);
        std::iter::from_fn(move || {
            let index = Some(next).filter(|&it| it != END)?;
            let node = &self.nodes[index as usize];
            next = if node.opcode == Opcode::FunctionEnd {
                END
            } else {
                node.next
            };
            Some(self.handle(index))
        })
    }

    pub(crate) fn function_words(&self, function: Id) -> Vec<u32> {
        let mut words = Vec::new();
        self.code(function)
            .for_each(|it| words.extend_from_slice(self.get(it).words()));
        words
    }

    /// The node before which a new function goes.
    pub(crate) fn end_of_functions(&self) -> Inst {
        self.find(&GRAPH_STARTS)
            .first()
            .copied()
            .unwrap_or(self.end())
    }

    /// Replaces the instructions of a function by `words`, which run from its `OpFunction` to its
    /// `OpFunctionEnd`. Empty `words` remove the function. An instruction that keeps its result id
    /// keeps its handle.
    pub(crate) fn replace_function(&mut self, function: Id, words: &[u32]) {
        let Some(mut at) = self.defining(function) else {
            return;
        };
        loop {
            let old = at;
            at = self.next_node(old);
            self.discard(old);
            if at == self.end() || self.opcode(old) == Opcode::FunctionEnd {
                break;
            }
        }
        let base = self.pool.len();
        self.pool.extend_from_slice(words);
        for instruction in Instructions::new(words, 0) {
            let old = instruction
                .result_id()
                .and_then(|id| self.last_definition(id));
            let inst = old
                .filter(|&it| !self.is_linked(it))
                .unwrap_or_else(|| self.new_node());
            self.revive(inst, (base + instruction.offset()) as u32, State::Local, at);
        }
    }
}

/// The items up to and including the first that `is_last` accepts.
fn through_first(
    items: impl Iterator<Item = Inst>,
    is_last: impl Fn(Inst) -> bool,
) -> impl Iterator<Item = Inst> {
    let mut has_ended = false;
    items.take_while(move |&it| !std::mem::replace(&mut has_ended, is_last(it)))
}
