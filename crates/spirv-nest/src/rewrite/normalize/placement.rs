//! Moves undefs and line markers to the places where naga accepts them.
//!
//! ```text
//! NoLine                      u = Undef       // among the constants
//! A: x = Undef          =>    A: return u
//!    return x
//! ```

use crate::binary::{Id, Instructions, Opcode};
use crate::collections::Map;
use crate::draft::{Draft, RewriteError};
use crate::module::BlockId;

pub(super) fn hoist_undefs(draft: &mut Draft<'_>) -> Result<(), RewriteError> {
    let mut globals: Map<Id, Id> = Map::default();
    // An undef in a dead block may be an argument of a dead edge.
    for undef in draft
        .function
        .instructions()
        .filter(|it| it.opcode() == Opcode::Undef)
    {
        if let Some((id, ty)) = undef.result_id().zip(undef.result_type()) {
            globals.insert(id, draft.globals.undef(ty));
        }
    }
    for block in draft.block_ids() {
        draft[block].body = without(&draft[block].body, |it| it == Opcode::Undef);
        let renamed = draft.rename_uses(block, |id| globals.get(&id).copied().unwrap_or(id));
        renamed.map_err(|_| draft.unknown_operands())?;
    }
    Ok(())
}

/// Keeps only the last line marker before each label. An `OpNoLine` there is dropped, since no line
/// is in force between blocks. Before the first block it may end a line from outside the function,
/// so it moves into that block.
pub(super) fn tidy_markers(draft: &mut Draft<'_>) {
    for block in draft.block_ids().skip(1) {
        draft[block].lead = tidied(&draft[block].lead).0.into();
    }
    let (prologue, ending) = tidied(&draft.body.prologue);
    draft.body.prologue = prologue;
    draft[BlockId::ENTRY].prepend(&ending);
    draft.body.epilogue = without(&draft.body.epilogue, Opcode::is_line_marker).into();
}

/// Drops all line markers from `words` but the last. If that is an `OpLine`, it ends the first
/// result. If it is an `OpNoLine`, it is the second result.
fn tidied(words: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let (mut kept, mut apart) = (without(words, Opcode::is_line_marker), Vec::new());
    if let Some(last) = Instructions::new(words, 0)
        .filter(|it| it.opcode().is_line_marker())
        .last()
    {
        if last.opcode() == Opcode::Line {
            &mut kept
        } else {
            &mut apart
        }
        .extend(last.words());
    }
    (kept, apart)
}

fn without(words: &[u32], is_unwanted: fn(Opcode) -> bool) -> Vec<u32> {
    let kept = Instructions::new(words, 0).filter(|it| !is_unwanted(it.opcode()));
    let mut result = Vec::with_capacity(words.len());
    kept.for_each(|it| result.extend_from_slice(it.words()));
    result
}
