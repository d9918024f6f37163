//! Where everything stands in a function that is being edited.
//!
//! Each instruction, place and start of a block has a [`Key`], and keys are in the order of the
//! tree. A block of the draft holds what lies between its key and the next block's. So a block can be
//! cut anywhere without moving an instruction, and no handle of the caller's goes stale.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::error::{Mistake, Result, require};
use crate::binary::{Id, Instruction, Opcode};
use crate::collections::Map;
use crate::draft::Words;
use crate::module::{Block, BlockId, Function};
use crate::tree::{Event, RegionKind, RegionTree};

/// Where an edit acts. Edits at one place follow each other in the order in which they are made.
///
/// A label keeps its meaning when edits cut its block into several: [`Place::End`] is in the last.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Place<'m> {
    /// In the block with this label, after its parameters and variables. In a loop's header that is
    /// inside the loop.
    Start(Id),
    /// In the block with this label, before its terminator. In the header of an `if` or a `switch`
    /// that is before the construct.
    End(Id),
    /// Before a straight-line instruction of the input.
    Before(Instruction<'m>),
    /// After a straight-line instruction of the input.
    After(Instruction<'m>),
    /// Before an instruction that an edit has inserted.
    BeforeAdded(Added),
    /// After an instruction that an edit has inserted.
    AfterAdded(Added),
}

/// An instruction that an edit has inserted, from [`last_added`](super::FunctionEditor::last_added).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Added {
    function: Id,
    opcode: Opcode,
    index: usize,
}

/// A path, ordered as in a dictionary. That of a block of the input is its rank in the tree. Then
/// comes a slot in that block, and for something new the number of its edit. A new block goes on
/// from there with slots of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key(SmallVec<[u32; 4]>);

/// The slots of a block. Each instruction has three between `START` and `END`, by its offset.
pub(super) mod slot {
    pub(in crate::edit) const PREHEADER: u32 = 0;
    pub(in crate::edit) const LABEL: u32 = 1;
    pub(in crate::edit) const START: u32 = 2;
    pub(in crate::edit) const END: u32 = u32::MAX - 2;
    pub(in crate::edit) const LATCH: u32 = u32::MAX - 1;
    pub(in crate::edit) const TERMINATOR: u32 = u32::MAX;

    pub(in crate::edit) fn of_instruction(offset: usize) -> u32 {
        3 * offset as u32
    }
}

impl Key {
    pub(super) fn child(&self, step: u32) -> Self {
        let mut child = self.clone();
        child.0.push(step);
        child
    }

    /// The key of an instruction that is put at this place. It has room on both sides.
    pub(super) fn occupant(&self) -> Self {
        self.child(1)
    }

    /// The place right before or after an instruction.
    fn beside(mut self, step: i32) -> Self {
        let last = self.0.last_mut().expect("an instruction has a slot");
        *last = last.wrapping_add_signed(step);
        self
    }

    /// Whether it lies below a key that an edit has made.
    pub(super) fn is_new(&self) -> bool {
        self.0.len() > 2
    }

    pub(super) fn is_terminator_of_input(&self) -> bool {
        self.0[1..] == [slot::TERMINATOR]
    }

    /// The rank of the block of the input that it lies in.
    pub(super) fn rank(&self) -> usize {
        self.0[0] as usize
    }
}

/// A block that the caller can name.
#[derive(Clone)]
pub(super) struct Label {
    pub(super) key: Key,
    /// The first of the blocks that it has been cut into.
    pub(super) block: BlockId,
    /// Otherwise what followed its place goes on in the same block.
    pub(super) has_terminator: bool,
}

#[derive(Clone)]
pub(super) struct Layout {
    /// The blocks of the input, by rank.
    pub(super) order: Vec<BlockId>,
    pub(super) labels: Map<Id, Label>,
    pub(super) blocks: BTreeMap<Key, BlockId>,
    /// The instructions that are new, replaced or moved, and with `None` where one has been taken out.
    pub(super) changes: BTreeMap<Key, Option<Words>>,
    /// Where each moved instruction stands now, by its offset in the input.
    pub(super) moved: Map<usize, Key>,
    added: Vec<(Opcode, Key)>,
    pub(super) regions: Vec<Range<Key>>,
    /// The first place after the function's variables.
    pub(super) first_place: Key,
    edits: u32,
}

impl Layout {
    pub(super) fn new(function: Function<'_>, tree: &RegionTree<'_>) -> Self {
        let variables = (function.block(BlockId::ENTRY).instructions())
            .filter(|it| matches!(it.opcode(), Opcode::Variable | Opcode::UntypedVariableKHR));
        let first_slot =
            (variables.last()).map_or(slot::START, |it| slot::of_instruction(it.offset()) + 1);
        let mut layout = Self {
            order: Vec::new(),
            labels: Map::default(),
            blocks: BTreeMap::new(),
            changes: BTreeMap::new(),
            moved: Map::default(),
            added: Vec::new(),
            regions: Vec::new(),
            first_place: Key(smallvec![0, first_slot]),
            edits: 0,
        };
        let mut open = Vec::new();
        for event in tree.walk() {
            let next = Key(smallvec![layout.order.len() as u32]);
            match event {
                Event::Block(block) => {
                    layout.order.push(block.id());
                    layout.add_label(block.label(), next, block.id(), true);
                }
                // A loop's preheader stands outside it, but shares the header's rank.
                Event::EnterRegion(region) if region.kind() == RegionKind::Body => {
                    open.push(next.child(slot::LABEL));
                }
                Event::EnterRegion(_) => open.push(next),
                Event::LeaveRegion(_) => layout.regions.extend(open.pop().map(|start| start..next)),
                Event::EnterConstruct(_) | Event::LeaveConstruct(_) => {}
            }
        }
        layout
    }

    pub(super) fn add_label(&mut self, id: Id, key: Key, block: BlockId, has_terminator: bool) {
        self.blocks.insert(key.child(slot::LABEL), block);
        let label = Label {
            key,
            block,
            has_terminator,
        };
        self.labels.insert(id, label);
    }

    pub(super) fn label(&self, id: Id) -> Result<&Label> {
        let mistake = Mistake::IsNot(id, "a block in this function's tree");
        Ok(self.labels.get(&id).ok_or(mistake)?)
    }

    /// The block of the draft that holds `key`.
    pub(super) fn block_at(&self, key: &Key) -> BlockId {
        let last = self.blocks.range(..=key).next_back();
        *last.expect("the entry has the first key").1
    }

    /// Each block of the draft, with a key at which all its instructions have run.
    pub(super) fn block_ends(&self) -> Vec<(BlockId, Key)> {
        let mut starts = self.blocks.keys().skip(1);
        let end = |(start, &block): (&Key, &BlockId)| {
            let next = starts.next().filter(|next| next.rank() == start.rank());
            let terminator = || Key(smallvec![start.0[0], slot::TERMINATOR]);
            // The next block's parameters have its own key, so they are not there yet.
            (block, next.cloned().unwrap_or_else(terminator))
        };
        self.blocks.iter().map(end).collect()
    }

    /// The block that now holds the terminator of the block `label`.
    pub(super) fn last_block(&self, label: Id) -> Result<(BlockId, Key)> {
        let found = self.label(label)?;
        if !found.has_terminator {
            return Err(Mistake::IsNot(label, "a block with a terminator of its own").into());
        }
        let key = found.key.child(slot::TERMINATOR);
        Ok((self.block_at(&key), key))
    }

    /// The key of an instruction of the input, which must not have been removed.
    pub(super) fn instruction(
        &self,
        function: Function<'_>,
        instruction: Instruction<'_>,
    ) -> Result<Key> {
        let key = self.slot_of(function, instruction)?;
        require(
            self.changes.get(&key) != Some(&None),
            not_in_function(instruction),
        )?;
        Ok(key)
    }

    /// The key of the label, phi or straight-line instruction at `offset` in the input.
    pub(super) fn key_of_offset(&self, function: Function<'_>, offset: usize) -> Option<Key> {
        if let Some(key) = self.moved.get(&offset) {
            return Some(key.clone());
        }
        let block = function.block_at(offset)?;
        let is_phi = function.module().instruction_at(offset as u32).opcode() == Opcode::Phi;
        let slot = if is_phi {
            slot::LABEL
        } else {
            slot::of_instruction(offset)
        };
        Some(self.labels.get(&block.label())?.key.child(slot))
    }

    /// A key that comes after all that has been put at `place`.
    pub(super) fn fresh_key(&mut self, function: Function<'_>, place: Place<'_>) -> Result<Key> {
        let added = |added: Added| {
            let known = self
                .added
                .get(added.index)
                .filter(|it| (function.id(), it.0) == (added.function, added.opcode));
            known.map(|it| it.1.clone()).ok_or(Mistake::Unfit(
                added.opcode,
                "was not added to this function",
            ))
        };
        let key = match place {
            Place::Start(label) => self.label(label)?.key.child(slot::START),
            Place::End(label) => self.label(label)?.key.child(slot::END),
            Place::Before(instruction) => self.slot_of(function, instruction)?.beside(-1),
            Place::After(instruction) => self.slot_of(function, instruction)?.beside(1),
            Place::BeforeAdded(it) => added(it)?.beside(-1),
            Place::AfterAdded(it) => added(it)?.beside(1),
        };
        self.edits += 1;
        Ok(key.max(self.first_place.clone()).child(self.edits))
    }

    pub(super) fn note_added(&mut self, opcode: Opcode, key: Key) {
        self.added.push((opcode, key));
    }

    pub(super) fn last_added(&self, function: Id) -> Option<Added> {
        let &(opcode, _) = self.added.last()?;
        Some(Added {
            function,
            opcode,
            index: self.added.len() - 1,
        })
    }

    /// The straight-line instructions as they now stand, in order.
    pub(super) fn instructions<'a>(
        &'a self,
        function: Function<'a>,
    ) -> impl Iterator<Item = Entry<'a>> {
        let input = self.order.iter().zip(0..).flat_map(move |(&block, rank)| {
            function
                .block(block)
                .instructions()
                .map(move |it| (Key(smallvec![rank, slot::of_instruction(it.offset())]), it))
        });
        let (mut input, mut changes) = (input.peekable(), self.changes.iter().peekable());
        std::iter::from_fn(move || {
            loop {
                let Some((key, words)) =
                    changes.next_if(|change| input.peek().is_none_or(|old| *change.0 <= old.0))
                else {
                    return input.next().map(|(key, it)| Entry {
                        key,
                        words: it.words(),
                    });
                };
                input.next_if(|old| old.0 == *key);
                if let Some(words) = words {
                    return Some(Entry {
                        key: key.clone(),
                        words,
                    });
                }
            }
        })
    }

    /// A key among the function's variables.
    pub(super) fn fresh_variable_key(&mut self) -> Key {
        self.edits += 1;
        Key(smallvec![0, slot::LABEL, self.edits])
    }

    fn slot_of(&self, function: Function<'_>, instruction: Instruction<'_>) -> Result<Key> {
        let (offset, opcode) = (instruction.offset(), instruction.opcode());
        let is_own = (function.module().words().get(offset))
            .is_some_and(|word| std::ptr::eq(word, &instruction.words()[0]));
        let holds = |block: &Block<'_>| {
            (block.offset() + 1..block.terminator_offset()).contains(&offset)
                && is_own
                && opcode != Opcode::Phi
                && !opcode.is_merge()
        };
        let block = function.block_at(offset).filter(holds);
        let label = self.label(block.ok_or_else(|| not_in_function(instruction))?.label())?;
        let moved = self.moved.get(&offset).cloned();
        Ok(moved.unwrap_or_else(|| label.key.child(slot::of_instruction(offset))))
    }
}

/// A straight-line instruction where it now stands.
pub(super) struct Entry<'a> {
    pub(super) key: Key,
    pub(super) words: &'a [u32],
}

fn not_in_function(instruction: Instruction<'_>) -> Mistake {
    Mistake::NotInFunction(instruction.opcode(), instruction.offset())
}
