//! Where everything stands in a function that is being edited.
//!
//! Each instruction, place and start of a block has a [`Key`], and keys are in the order of the
//! tree. A block of the draft holds what lies between its key and the next block's. So a block can be
//! cut anywhere without moving an instruction, and no handle of the caller's goes stale.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use super::error::{Mistake, Result};
use crate::binary::{Id, Instruction, Opcode};
use crate::collections::Map;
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
}

/// A path, ordered as in a dictionary. That of a block of the input is its rank in the tree. Then
/// comes a slot in that block, and for something new the number of its edit. A new block goes on
/// from there with slots of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(Vec<u32>);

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
        Self([&self.0[..], &[step]].concat())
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

pub(super) struct Layout<'e> {
    function: Function<'e>,
    /// The blocks of the input, by rank.
    pub(super) order: Vec<BlockId>,
    pub(super) labels: Map<Id, Label>,
    pub(super) blocks: BTreeMap<Key, BlockId>,
    pub(super) instructions: BTreeMap<Key, Cow<'e, [u32]>>,
    pub(super) regions: Vec<Range<Key>>,
    /// The first place after the function's variables.
    pub(super) first_place: Key,
    edits: u32,
}

impl<'e> Layout<'e> {
    pub(super) fn new(function: Function<'e>, tree: &RegionTree<'_>) -> Self {
        let variables = (function.block(BlockId::ENTRY).instructions())
            .filter(|it| matches!(it.opcode(), Opcode::Variable | Opcode::UntypedVariableKHR));
        let first_slot =
            (variables.last()).map_or(slot::START, |it| slot::of_instruction(it.offset()) + 1);
        let mut layout = Self {
            function,
            order: Vec::new(),
            labels: Map::default(),
            blocks: BTreeMap::new(),
            instructions: BTreeMap::new(),
            regions: Vec::new(),
            first_place: Key(vec![0, first_slot]),
            edits: 0,
        };
        let mut open = Vec::new();
        for event in tree.walk() {
            let next = Key(vec![layout.order.len() as u32]);
            match event {
                Event::Block(block) => layout.add_input_block(function.block(block.id()), next),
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

    fn add_input_block(&mut self, block: Block<'e>, key: Key) {
        self.order.push(block.id());
        let instructions = block.instructions().map(|it| {
            let key = key.child(slot::of_instruction(it.offset()));
            (key, it.words().into())
        });
        self.instructions.extend(instructions);
        self.add_label(block.label(), key, block.id(), true);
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
    pub(super) fn instruction(&self, instruction: Instruction<'_>) -> Result<Key> {
        let key = self.slot_near(instruction, 0)?;
        if self.instructions.contains_key(&key) {
            Ok(key)
        } else {
            Err(not_in_function(instruction).into())
        }
    }

    /// The key of the label, phi or straight-line instruction at `offset` in the input.
    pub(super) fn key_of_offset(&self, offset: usize) -> Option<Key> {
        let block = self.function.block_at(offset)?;
        let is_phi = self
            .function
            .module()
            .instruction_at(offset as u32)
            .opcode()
            == Opcode::Phi;
        let slot = if is_phi {
            slot::LABEL
        } else {
            slot::of_instruction(offset)
        };
        Some(self.labels.get(&block.label())?.key.child(slot))
    }

    /// A key that comes after all that has been put at `place`.
    pub(super) fn fresh_key(&mut self, place: Place<'_>) -> Result<Key> {
        let key = match place {
            Place::Start(label) => self.label(label)?.key.child(slot::START),
            Place::End(label) => self.label(label)?.key.child(slot::END),
            Place::Before(instruction) => self.slot_near(instruction, -1)?,
            Place::After(instruction) => self.slot_near(instruction, 1)?,
        };
        self.edits += 1;
        Ok(key.max(self.first_place.clone()).child(self.edits))
    }

    /// A key among the function's variables.
    pub(super) fn fresh_variable_key(&mut self) -> Key {
        self.edits += 1;
        Key(vec![0, slot::LABEL, self.edits])
    }

    fn slot_near(&self, instruction: Instruction<'_>, step: i32) -> Result<Key> {
        let (offset, opcode) = (instruction.offset(), instruction.opcode());
        let is_own = (self.function.module().words().get(offset))
            .is_some_and(|word| std::ptr::eq(word, &instruction.words()[0]));
        let holds = |block: &Block<'_>| {
            (block.offset() + 1..block.terminator_offset()).contains(&offset)
                && is_own
                && opcode != Opcode::Phi
                && !opcode.is_merge()
        };
        let block = self.function.block_at(offset).filter(holds);
        let label = self.label(block.ok_or_else(|| not_in_function(instruction))?.label())?;
        let slot = slot::of_instruction(offset).wrapping_add_signed(step);
        Ok(label.key.child(slot))
    }
}

fn not_in_function(instruction: Instruction<'_>) -> Mistake {
    Mistake::NotInFunction(instruction.opcode(), instruction.offset())
}
