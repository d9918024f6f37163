//! Gives each block of the draft the instructions between its key and the next block's.

use super::function::Edits;
use super::layout::Key;
use crate::binary::{DebugOp, Id, Instruction};
use crate::collections::Map;
use crate::draft::{Draft, DraftBlock, Markers};
use crate::module::BlockId;

pub(super) fn fill(draft: &mut Draft<'_>, edits: &Edits) {
    let (function, layout) = (draft.function, &edits.layout);
    let at_entry = draft.opening_markers();
    let of_moved = markers_of_moved(draft, &layout.moved, &at_entry);
    let mut instructions = layout.instructions(function).peekable();
    let mut blocks = layout.blocks.iter().peekable();
    let (mut rank, mut markers) = (0, at_entry);
    while let Some((start, &block)) = blocks.next() {
        if std::mem::replace(&mut rank, start.rank()) != rank {
            markers = Markers::default();
        }
        draft[block].body = match block {
            BlockId::ENTRY => Vec::new(),
            _ => markers.repeat(&mut draft.globals),
        };
        markers.note(&draft.globals, &draft[block].lead);
        let end = blocks.peek().map(|&(key, _)| key);
        while let Some(entry) = instructions.next_if(|it| end.is_none_or(|end| it.key < *end)) {
            let instruction = Instruction::at(entry.words, 0).expect("it is whole");
            let own = of_moved.get(&entry.key);
            let body = match draft.globals.debug_op(instruction) {
                Some(DebugOp::DebugFunctionDefinition) => {
                    &mut draft.body.blocks[BlockId::ENTRY].body
                }
                Some(DebugOp::DebugDeclare | DebugOp::DebugValue)
                    if describes_removed(edits, instruction) =>
                {
                    continue;
                }
                _ => &mut draft.body.blocks[block].body,
            };
            if let Some(own) = own {
                body.extend(own.after(&markers, &mut draft.globals));
                body.extend_from_slice(entry.words);
                body.extend(markers.after(own, &mut draft.globals));
            } else {
                body.extend_from_slice(entry.words);
                markers.note(&draft.globals, entry.words);
            }
        }
        unshare_line_markers(&mut draft[block]);
    }
}

fn describes_removed(edits: &Edits, description: Instruction<'_>) -> bool {
    description
        .words_from(5)
        .iter()
        .any(|&word| edits.removed.contains(&Id(word)))
}

/// The markers between a block's phis are in its body now too. They go back unless edited.
fn unshare_line_markers(block: &mut DraftBlock) {
    let markers: Vec<u32> = block.leads().skip(1).flatten().copied().collect();
    if block.body.starts_with(&markers) {
        block.body.drain(..markers.len());
    } else {
        for param in &mut block.params {
            param.lead.clear();
        }
    }
}

/// Those that were in force where each moved instruction stood, by its new key.
fn markers_of_moved(
    draft: &Draft<'_>,
    moved: &Map<usize, Key>,
    at_entry: &Markers,
) -> Map<Key, Markers> {
    let mut found = Map::default();
    for block in draft.function.blocks().filter(|_| !moved.is_empty()) {
        let mut markers = if block.id() == BlockId::ENTRY {
            at_entry.clone()
        } else {
            Markers::default()
        };
        markers.note(&draft.globals, &draft[block.id()].lead);
        for instruction in block.instructions() {
            markers.note(&draft.globals, instruction.words());
            if let Some(key) = moved.get(&instruction.offset()) {
                found.insert(key.clone(), markers.clone());
            }
        }
    }
    found
}
