//! The list of instructions, and the primitives through which every change goes. They keep the derived
//! tables current, and record how to undo themselves.

use super::{END, IdMap, Inst, LiveModule, Tables};
use crate::binary::{Id, Instruction, Opcode, Role, Section, first_word};

#[derive(Clone, Copy)]
pub(super) struct Node {
    /// Where the node's words start in the pool.
    pub(super) start: u32,
    pub(super) prev: u32,
    pub(super) next: u32,
    pub(super) state: State,
    /// A copy of the opcode in its first word, for the searches that need nothing else.
    pub(super) opcode: Opcode,
}

impl Node {
    /// A node without an instruction. Its words are an `OpNop`'s.
    pub(super) fn placeholder() -> Self {
        Self {
            start: 0,
            prev: END,
            next: END,
            state: State::Removed { was_global: false },
            opcode: Opcode::Nop,
        }
    }

    /// Whether the node is an instruction of the module.
    #[inline]
    pub(super) fn is_present(&self) -> bool {
        matches!(self.state, State::Global | State::Local)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// Outside all functions.
    Global,
    /// From an `OpFunction` to its `OpFunctionEnd`.
    Local,
    /// Removed from the module, but still in the list, where it keeps marking a place.
    Removed { was_global: bool },
    /// Neither in the module nor in the list.
    Unlinked,
}

pub(super) enum Undo {
    Node(usize, Node),
    Word(usize, u32),
}

/// What [`LiveModule::roll_back`] needs besides the journal.
pub(crate) struct Checkpoint {
    pool: usize,
    nodes: usize,
    declared: usize,
    bound: u32,
    revision: u64,
}

const NOP: [u32; 1] = [first_word(Opcode::Nop, 1)];

impl LiveModule {
    /// The instruction that a handle refers to. A removed instruction keeps the words that it last had. The
    /// [offset](Instruction::offset) of the result has no meaning.
    #[inline]
    pub fn get(&self, inst: Inst) -> Instruction<'_> {
        let instruction = match self.node(inst).start {
            0 => Instruction::at(&NOP, 0),
            start => Instruction::at(&self.pool, start as usize),
        };
        instruction.expect("the pool holds whole instructions")
    }

    /// The opcode of an instruction.
    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.node(inst).opcode
    }

    /// Whether an instruction is part of the module, and has not been removed.
    #[inline]
    pub fn contains(&self, inst: Inst) -> bool {
        self.owns(inst) && self.node(inst).is_present()
    }

    /// Whether an instruction of the module is outside all functions.
    #[inline]
    pub fn is_global(&self, inst: Inst) -> bool {
        self.node(inst).state == State::Global
    }

    /// Whether an instruction that has been removed was outside all functions.
    pub(crate) fn was_global(&self, inst: Inst) -> bool {
        self.node(inst).state == State::Removed { was_global: true }
    }

    /// Whether `inst` still marks a place, even if it has been removed.
    pub(crate) fn is_linked(&self, inst: Inst) -> bool {
        self.node(inst).state != State::Unlinked
    }

    /// Whether a rollback has undone the addition of `inst`.
    pub(crate) fn is_undone(&self, inst: Inst) -> bool {
        !self.is_linked(inst) && self.node(inst).start == 0
    }

    #[inline]
    pub(crate) fn next_node(&self, inst: Inst) -> Inst {
        self.handle(self.node(inst).next)
    }

    #[inline]
    pub(super) fn prev_node(&self, inst: Inst) -> Inst {
        self.handle(self.node(inst).prev)
    }

    /// `first` and every node after it, those that are removed included.
    #[inline]
    pub(crate) fn nodes_from(&self, first: Inst) -> impl Iterator<Item = Inst> + Clone {
        let mut next = first;
        std::iter::from_fn(move || {
            let inst = Some(next).filter(|&it| it != self.end())?;
            next = self.next_node(inst);
            Some(inst)
        })
    }

    /// The instructions after `inst`, to the end of the module.
    #[inline]
    pub(crate) fn following(&self, inst: Inst) -> impl Iterator<Item = Inst> + Clone {
        let mut next = self.node(inst).next;
        std::iter::from_fn(move || {
            while next != END {
                let (index, node) = (next, &self.nodes[next as usize]);
                next = node.next;
                if node.is_present() {
                    return Some(self.handle(index));
                }
            }
            None
        })
    }

    /// The instructions before `inst`, from the nearest on.
    pub(crate) fn preceding(&self, inst: Inst) -> impl Iterator<Item = Inst> + Clone {
        let nodes = std::iter::successors(Some(inst), |&it| Some(self.prev_node(it)));
        (nodes.skip(1).take_while(|&it| it != self.end())).filter(|&it| self.contains(it))
    }

    /// Every instruction, in the order of the module.
    #[inline]
    pub(crate) fn all(&self) -> impl Iterator<Item = Inst> + Clone {
        self.following(self.end())
    }

    /// Every node with its handle, in the order of the handles. This is faster than following the list.
    #[inline]
    pub(super) fn nodes_by_handle(&self) -> impl Iterator<Item = (Inst, &Node)> {
        let nodes = self.nodes.iter().enumerate();
        nodes.map(|(index, node)| (self.handle(index as u32), node))
    }

    /// The words of a node that has an instruction.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(super) fn instruction_of(&self, node: &Node) -> Instruction<'_> {
        Instruction::at(&self.pool, node.start as usize).expect("the pool holds whole instructions")
    }

    /// Adds an instruction of a function before the node `at`. `operands` are all its words but the first.
    pub(crate) fn insert(&mut self, at: Inst, opcode: Opcode, operands: &[u32]) -> Inst {
        let (inst, start) = (self.new_node(), self.push_words(opcode, operands));
        self.revive(inst, start, State::Local, at);
        inst
    }

    /// Adds an instruction at the end of its section.
    pub(crate) fn insert_global(&mut self, opcode: Opcode, operands: &[u32]) -> Inst {
        let at = self.section_end(Section::of(opcode).unwrap_or(Section::Declarations));
        let (inst, start) = (self.new_node(), self.push_words(opcode, operands));
        self.revive(inst, start, State::Global, at);
        inst
    }

    /// Adds a node before `at` that only marks a place.
    pub(crate) fn insert_placeholder(&mut self, at: Inst) -> Inst {
        let inst = self.new_node();
        self.link(inst, at);
        inst
    }

    pub(super) fn new_node(&mut self) -> Inst {
        self.nodes.push(Node::placeholder());
        self.handle(self.nodes.len() as u32 - 1)
    }

    /// Makes the unlinked node `inst` the instruction at `start` in the pool, and puts it before `at`.
    pub(super) fn revive(&mut self, inst: Inst, start: u32, state: State, at: Inst) {
        let opcode = Opcode(self.pool[start as usize] as u16);
        let node = self.node_mut(inst);
        (node.start, node.state, node.opcode) = (start, state, opcode);
        self.link(inst, at);
        self.index(inst);
    }

    /// Gives an instruction another opcode and other operands.
    pub(crate) fn rewrite(&mut self, inst: Inst, opcode: Opcode, operands: &[u32]) {
        self.unindex(inst);
        let start = self.push_words(opcode, operands);
        let node = self.node_mut(inst);
        (node.start, node.opcode) = (start, opcode);
        self.index(inst);
    }

    /// Changes an operand that is an id, or the result type, in constant time.
    pub(crate) fn set_id(&mut self, inst: Inst, index: usize, id: Id) {
        let position = self.node(inst).start as usize + index;
        self.forget_roots_through(inst);
        self.unlink_use(position);
        self.set_word(position, id.0);
        self.link_use(inst, position);
        self.note_declaration(inst);
    }

    /// Appends operands that are ids, in amortized constant time for each.
    pub(crate) fn push_ids(&mut self, inst: Inst, ids: &[Id]) {
        let len = self.get(inst).words().len();
        let start = self.make_room(inst, len + ids.len());
        self.set_word(start, first_word(self.opcode(inst), len + ids.len()));
        for (position, id) in (start + len..).zip(ids) {
            self.set_word(position, id.0);
            self.link_use(inst, position);
        }
    }

    /// Drops the last `count` operands, which are ids, in amortized constant time for each.
    pub(crate) fn pop_ids(&mut self, inst: Inst, count: usize) {
        let len = self.get(inst).words().len();
        let start = self.make_room(inst, len);
        (start + len - count..start + len).for_each(|it| self.unlink_use(it));
        self.set_word(start, first_word(self.opcode(inst), len - count));
    }

    /// Moves the words of `inst` to a place in the pool where they can shrink, or grow to `len`
    /// words. Returns their start.
    fn make_room(&mut self, inst: Inst, len: usize) -> usize {
        let old = self.get(inst);
        let (start, end) = (old.offset(), old.end());
        if self
            .tables
            .room
            .get(&inst)
            .is_some_and(|&it| start + len <= it)
        {
            return start;
        }
        self.unindex(inst);
        let start_of_copy = self.pool.len();
        self.pool.extend_from_within(start..end);
        self.pool.resize(start_of_copy + 2 * len, 0);
        self.node_mut(inst).start = start_of_copy as u32;
        self.index(inst);
        self.tables.room.insert(inst, self.pool.len());
        start_of_copy
    }

    /// Takes an instruction out of the module. Its names and decorations are left out when the module
    /// is written.
    pub(crate) fn remove(&mut self, inst: Inst) {
        self.unindex(inst);
        let was_global = self.is_global(inst);
        self.node_mut(inst).state = State::Removed { was_global };
    }

    /// Takes a node out of the module and of the list.
    pub(crate) fn discard(&mut self, inst: Inst) {
        if self.contains(inst) {
            self.unindex(inst);
        }
        self.unlink(inst);
        self.node_mut(inst).state = State::Unlinked;
    }

    /// Moves an instruction before another node of the same function, or from global to global.
    pub(crate) fn relocate(&mut self, inst: Inst, at: Inst) {
        if inst != at {
            self.forget_markers(inst);
            self.unlink(inst);
            self.link(inst, at);
            self.revision += 1;
        }
    }

    fn link(&mut self, inst: Inst, next: Inst) {
        let prev = self.prev_node(next);
        self.node_mut(next).prev = inst.index;
        self.node_mut(prev).next = inst.index;
        let node = self.node_mut(inst);
        (node.prev, node.next) = (prev.index, next.index);
        self.place_in_order(inst);
    }

    fn unlink(&mut self, inst: Inst) {
        let (prev, next) = (self.prev_node(inst), self.next_node(inst));
        self.node_mut(prev).next = next.index;
        self.node_mut(next).prev = prev.index;
    }

    fn push_words(&mut self, opcode: Opcode, operands: &[u32]) -> u32 {
        let start = self.pool.len();
        self.pool.push(first_word(opcode, 1 + operands.len()));
        self.pool.extend_from_slice(operands);
        start as u32
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(super) fn node(&self, inst: Inst) -> &Node {
        &self.nodes[self.index_of(inst)]
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn node_mut(&mut self, inst: Inst) -> &mut Node {
        let index = self.index_of(inst);
        if let Some(journal) = &mut self.journal {
            journal.push(Undo::Node(index, self.nodes[index]));
        }
        &mut self.nodes[index]
    }

    fn set_word(&mut self, position: usize, word: u32) {
        let old = std::mem::replace(&mut self.pool[position], word);
        if let Some(journal) = &mut self.journal {
            journal.push(Undo::Word(position, old));
        }
        self.revision += 1;
    }

    /// Enters an instruction in every table that has been built.
    fn index(&mut self, inst: Inst) {
        self.revision += 1;
        if let Some(id) = self.get(inst).result_id() {
            *self.definitions.slot(id, self.pool.len()) = inst.index;
            self.note_declaration(inst);
        }
        self.forget_markers(inst);
        self.index_opcode(inst);
        self.index_uses(inst);
        if self.is_global(inst) {
            self.index_annotation(inst);
        }
    }

    fn unindex(&mut self, inst: Inst) {
        self.revision += 1;
        self.forget_roots_through(inst);
        self.forget_markers(inst);
        self.unindex_opcode(inst);
        self.unindex_uses(inst);
        if self.is_global(inst) {
            self.unindex_annotation(inst);
            self.forget_variables(inst);
        }
        if !self.tables.room.is_empty() {
            self.tables.room.remove(&inst);
        }
    }

    fn note_declaration(&mut self, inst: Inst) {
        if self.is_global(inst) && self.get(inst).result_id().is_some() {
            self.declared.push(inst);
            self.forget_variables(inst);
            match self.opcode(inst) {
                Opcode::ExtInstImport => drop(self.tables.ext_sets.take()),
                opcode if opcode.role() == Role::Type => self.tables.contents.get_mut().clear(),
                _ => {}
            }
        }
    }

    /// Call this when the global `inst` is added, changed or removed.
    fn forget_variables(&mut self, inst: Inst) {
        if matches!(self.opcode(inst).role(), Role::Variable | Role::Type) {
            *self.tables.variables.get_mut() = None;
        }
    }

    /// The types, constants, variables and imports that were added or rewritten, in order.
    pub(crate) fn declared(&self) -> &[Inst] {
        &self.declared
    }

    /// Starts to record changes, until [`Self::commit`] or [`Self::roll_back`]. These do not nest.
    pub(crate) fn checkpoint(&mut self) -> Checkpoint {
        self.journal = Some(Vec::with_capacity(32));
        Checkpoint {
            pool: self.pool.len(),
            nodes: self.nodes.len(),
            declared: self.declared.len(),
            bound: self.bound,
            revision: self.revision,
        }
    }

    pub(crate) fn commit(&mut self) {
        self.journal = None;
    }

    /// Undoes every change since the checkpoint, in time linear in the size of the module.
    pub(crate) fn roll_back(&mut self, checkpoint: Checkpoint) {
        for undo in self.journal.take().into_iter().flatten().rev() {
            match undo {
                Undo::Node(index, node) => self.nodes[index] = node,
                Undo::Word(position, word) => self.pool[position] = word,
            }
        }
        self.pool.truncate(checkpoint.pool);
        // The new nodes stay, since the caller may have kept their handles.
        self.nodes[checkpoint.nodes..].fill(Node {
            state: State::Unlinked,
            ..Node::placeholder()
        });
        self.declared.truncate(checkpoint.declared);
        (self.bound, self.revision) = (checkpoint.bound, checkpoint.revision);
        self.handed_out.retain(|id| id.0 < checkpoint.bound);
        self.section_ends
            .take_if(|ends| ends[0].index as usize >= checkpoint.nodes);

        self.tables = Tables::default();
        let mut definitions = IdMap::new(self.bound, self.pool.len());
        for inst in (1..self.nodes.len() as u32).map(|it| self.handle(it)) {
            if let Some(id) = self.get(inst).result_id() {
                *definitions.slot(id, self.pool.len()) = inst.index;
            }
        }
        self.definitions = definitions;
    }
}
