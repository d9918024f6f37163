//! Makes a function whose graph has been edited valid again.
//!
//! The edits leave an arbitrary graph, whose merge instructions record what was meant. The steps of
//! `restructure` make every jump in it legal, and SSA repair makes every use legal.

use super::error::{Mistake, Result};
use super::nesting::Key;
use super::outline::Outline;
use crate::analysis::Declarations;
use crate::binary::{Id, Opcode, push_instruction};
use crate::collections::{Map, Set};
use crate::draft::{Draft, Scoping};
use crate::graph::PerBlock;
use crate::live::Inst;
use crate::module::BlockId;
use crate::rewrite::{Tangled, structure};

/// The words of the repaired function. `outline` is the one that its edits were checked against, if any.
pub(super) fn repair(
    mut draft: Draft<'_>,
    outline: Option<&Outline>,
    tangled: &Tangled<'_>,
) -> Result<Vec<u32>> {
    let is_live = draft.live_blocks();
    if let Some(outline) = outline {
        mark_loops_with_new_breaks(&mut draft, outline);
        return_from_revived_blocks(&mut draft, outline, &is_live);
        refuse_skipped_values(&draft, outline, &is_live)?;
    }
    undefine_lost_values(&mut draft, &is_live)?;
    structure(&mut draft, tangled)?;
    Ok(draft.finish(Scoping::DominanceWithLocalHandles)?.words)
}

/// Marks each loop that has a new break, since the break may pass a value that was computed in an
/// earlier iteration.
fn mark_loops_with_new_breaks(draft: &mut Draft<'_>, outline: &Outline) {
    let headers: Set<Id> = outline
        .nesting
        .iter()
        .flat_map(|it| &it.breaks)
        .map(|it| it.1)
        .collect();
    for block in draft.block_ids() {
        draft[block].is_dispatch |= headers.contains(&draft[block].label);
    }
}

/// Replaces each `OpUnreachable` that has become reachable by a return. Compilers end the merge
/// block of an endless loop that way, and a new break must not run into it.
fn return_from_revived_blocks(draft: &mut Draft<'_>, outline: &Outline, is_live: &PerBlock<bool>) {
    for block in draft.block_ids().filter(|&it| is_live[it]) {
        if draft[block].is_unreachable() && !outline.is_reachable(draft[block].label) {
            draft[block].exit = draft.undefined_return();
        }
    }
}

/// Fails if a new continue skips a value that the continuing region uses. A loop whose counter
/// became undefined would be valid, but never what was meant.
fn refuse_skipped_values(
    draft: &Draft<'_>,
    outline: &Outline,
    is_live: &PerBlock<bool>,
) -> Result<()> {
    let module = &*draft.globals.live;
    // The first new continue of a loop skips everything that the later ones do.
    let mut first_jumps: Map<Inst, Option<Key>> = Map::default();
    for &(branch, merge) in outline.nesting.iter().flat_map(|it| &it.continues) {
        let key = outline.key(module, branch);
        first_jumps
            .entry(merge)
            .and_modify(|it| *it = key.min(*it))
            .or_insert(key);
    }
    if first_jumps.is_empty() {
        return Ok(());
    }
    let key_of = |id: Id| outline.key_of(module, id);
    let live = draft.block_ids().filter(|&it| is_live[it]);
    let mut blocks: Vec<(Option<Key>, BlockId)> =
        live.map(|it| (key_of(draft[it].label), it)).collect();
    blocks.sort_unstable();
    for (merge, jump) in first_jumps {
        let [end, start] = [1, 2].map(|index| module.get(merge).id(index).and_then(key_of));
        let is_skipped = |value: Id| jump < key_of(value) && key_of(value) < start;
        let continuing = blocks[blocks.partition_point(|it| it.0 < start)..].iter();
        for &(_, block) in continuing.take_while(|it| it.0 < end) {
            refuse_uses(draft, block, is_skipped, "is skipped by a new continue")?;
        }
    }
    Ok(())
}

/// Replaces the values of unreachable blocks by undefs. A block that was unreachable could use any
/// value, and may be reachable now.
fn undefine_lost_values(draft: &mut Draft<'_>, is_live: &PerBlock<bool>) -> Result<()> {
    if !is_live.contains(&false) {
        return Ok(());
    }
    let (live, dead): (Vec<BlockId>, Vec<BlockId>) = draft.block_ids().partition(|&it| is_live[it]);
    let mut used = Set::default();
    for &block in &live {
        draft.visit_uses(block, |value| used.extend([value]));
    }
    let mut undefs = Vec::new();
    for block in dead.into_iter().map(|it| &draft[it]) {
        let params = (block.params.iter()).map(|it| (draft.variable_type(it.variable), it.id));
        let results = (block.instructions()).filter_map(|it| it.result_type().zip(it.result_id()));
        for (ty, value) in params.chain(results).filter(|it| used.contains(&it.1)) {
            if !draft.globals.can_pass_phi(ty) {
                for &user in &live {
                    refuse_uses(draft, user, |it| it == value, "can never run")?;
                }
            }
            push_instruction(&mut undefs, Opcode::Undef, [ty.0, value.0]);
        }
    }
    draft[BlockId::ENTRY].body.extend(undefs);
    Ok(())
}

fn refuse_uses(
    draft: &Draft<'_>,
    block: BlockId,
    is_lost: impl Fn(Id) -> bool,
    reason: &'static str,
) -> Result<()> {
    let mut lost = None;
    draft.visit_uses(block, |value| {
        lost = lost.or(is_lost(value).then_some(value))
    });
    lost.map_or(Ok(()), |it| {
        Err(Mistake::StillUsed(it, draft[block].label, reason).into())
    })
}
