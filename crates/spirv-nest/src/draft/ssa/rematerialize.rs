//! Rematerialization: a value whose type is not allowed in a phi is recomputed where it is used,
//! from operands that are allowed.
//!
//! ```text
//! if c { p = &a[i] }          if c { p = &a[i] }
//! if c { load p }       =>    if c { q = &a[i]; load q }
//! ```
//!
//! The copy has the same value. Each operand dominates the original definition, which dominated the
//! use, so the operand cannot have changed between the two.

use std::collections::BTreeMap;

use super::Visibility;
use super::values::{UndominatedUse, Values};
use crate::analysis::{Declarations, PhiSupport};
use crate::binary::{Id, Instruction, PointerStep};
use crate::collections::Map;
use crate::draft::{Draft, Markers, RewriteError};
use crate::module::BlockId;

/// Rematerializes the values that need it. Returns whether anything changed.
pub(super) fn run(
    draft: &mut Draft<'_>,
    values: &Values,
    visibility: &Visibility<'_>,
    uses: &[UndominatedUse],
) -> Result<bool, RewriteError> {
    let is_restricted =
        |it: &&UndominatedUse| draft.globals.phi_support(it.site.ty) != PhiSupport::Full;
    let mut uses: Vec<UndominatedUse> = uses.iter().filter(is_restricted).copied().collect();
    // If blocks are visited in a preorder of the dominator tree, only the latest copy of a value
    // can dominate the current block.
    uses.sort_by_key(|it| visibility.flow().dominated(it.user).start);

    let mut rematerializer = Rematerializer {
        values,
        visibility,
        originals: Map::default(),
        latest_copies: Map::default(),
        preludes: BTreeMap::new(),
        marker_changes: Map::default(),
    };
    let mut renames = Map::default();
    for UndominatedUse { value, user, .. } in uses {
        let replacement = rematerializer.make_available(draft, value, user)?;
        if replacement != value {
            renames.insert((user, value), replacement);
        }
    }
    draft.rename(&renames)?;
    for (block, (mut prelude, markers)) in rematerializer.preludes {
        prelude.extend(
            draft
                .markers_at_start(block)
                .after(&markers, &mut draft.globals),
        );
        draft[block].prepend(&prelude);
    }
    Ok(!renames.is_empty())
}

struct Rematerializer<'r> {
    values: &'r Values,
    visibility: &'r Visibility<'r>,
    /// For each pointer that is only a copy of another: the pointer at the start of that chain of
    /// copies.
    originals: Map<Id, Id>,
    /// The last copy that was made of each value, and its block.
    latest_copies: Map<Id, (BlockId, Id)>,
    /// For each block: the copied instructions to insert at its start, and the markers that they
    /// leave in force.
    preludes: BTreeMap<BlockId, (Vec<u32>, Markers)>,
    marker_changes: Map<BlockId, Vec<(usize, Markers)>>,
}

impl Rematerializer<'_> {
    /// Makes `root` available in `user`, by copying its instruction there if needed, after the
    /// copies of its operands. Returns the id to use for `root` in that block.
    fn make_available(
        &mut self,
        draft: &mut Draft<'_>,
        root: Id,
        user: BlockId,
    ) -> Result<Id, RewriteError> {
        let mut stack = vec![(root, None)];
        while let Some((value, words)) = stack.pop() {
            if let Some(words) = words {
                self.emit_copy(draft, value, user, words)?;
                continue;
            }
            let value = self.original(draft, value);
            if self.stand_in(draft, value, user) != value {
                continue;
            }
            let Some(words) = self.words_to_repeat(draft, value, user)? else {
                continue;
            };
            let copy = draft.globals.fresh_id();
            draft
                .globals
                .inherit_decorations((value, None), (copy, None));
            self.latest_copies.insert(value, (user, copy));

            stack.push((value, Some(words.clone())));
            let instruction = Instruction::at(&words, 0).expect("it was copied whole");
            let visited = draft
                .globals
                .visit_ids(instruction, |id, _| stack.push((id, None)));
            visited.map_err(|_| draft.uncarriable(value))?;
        }
        Ok(self.stand_in(draft, root, user))
    }

    fn emit_copy(
        &mut self,
        draft: &mut Draft<'_>,
        value: Id,
        user: BlockId,
        mut words: Vec<u32>,
    ) -> Result<(), RewriteError> {
        words[2] = self.stand_in(draft, value, user).0;
        let renamed = draft
            .globals
            .rename(&mut words, |id| self.stand_in(draft, id, user));
        renamed.map_err(|_| draft.uncarriable(value))?;
        let own = self.markers_of(draft, value);
        let (prelude, markers) = self
            .preludes
            .entry(user)
            .or_insert_with(|| (Vec::new(), draft.markers_at_start(user)));
        prelude.extend(own.after(markers, &mut draft.globals));
        prelude.extend(words);
        *markers = own;
        Ok(())
    }

    fn markers_of(&mut self, draft: &Draft<'_>, value: Id) -> Markers {
        let site = self.values.site(value).expect("it is being copied");
        let offset = site.instruction(draft).map_or(0, Instruction::offset);
        let changes = self
            .marker_changes
            .entry(site.block)
            .or_insert_with(|| draft.marker_changes(site.block));
        changes[changes.partition_point(|it| it.0 <= offset) - 1]
            .1
            .clone()
    }

    /// A copy of `value` that `user` may use, or else the original value. A copy of a handle is
    /// used only in its own block, as SPIR-V requires of `OpSampledImage`.
    fn stand_in(&self, draft: &Draft<'_>, value: Id, user: BlockId) -> Id {
        let value = self.originals.get(&value).copied().unwrap_or(value);
        let is_usable = |&&(block, _): &&(BlockId, Id)| {
            block == user
                || (self.is_pointer(draft, value) && self.visibility.flow().dominates(block, user))
        };
        self.latest_copies
            .get(&value)
            .filter(is_usable)
            .map_or(value, |&(_, copy)| copy)
    }

    fn is_pointer(&self, draft: &Draft<'_>, value: Id) -> bool {
        (self.values.site(value)).is_some_and(|site| draft.globals.class_of_type(site.ty).is_some())
    }

    /// The pointer that `value` is a copy of, through any number of copies, so that the copies need
    /// not be repeated.
    fn original(&mut self, draft: &Draft<'_>, mut value: Id) -> Id {
        let mut chain = Vec::new();
        while let Some(source) =
            (self.originals.get(&value).copied()).or_else(|| self.copied_pointer(draft, value))
        {
            chain.push(std::mem::replace(&mut value, source));
        }
        self.originals
            .extend(chain.into_iter().map(|copy| (copy, value)));
        value
    }

    fn copied_pointer(&self, draft: &Draft<'_>, value: Id) -> Option<Id> {
        let instruction = self.values.site(value)?.instruction(draft)?;
        let step = instruction.opcode().forwarding()?.step;
        // An access chain without indices copies its base.
        let copies = matches!(step, PointerStep::Copy | PointerStep::Index);
        let is_plain = || draft.globals.decorations((value, None)).next().is_none();
        match *instruction.words() {
            [_, _, _, source] if copies && self.is_pointer(draft, value) && is_plain() => {
                Some(Id(source))
            }
            _ => None,
        }
    }

    /// The words of the instruction that must be repeated in `user`. `None` if `user` can use the
    /// value as it is, or if phis can carry it there.
    fn words_to_repeat(
        &self,
        draft: &Draft<'_>,
        value: Id,
        user: BlockId,
    ) -> Result<Option<Vec<u32>>, RewriteError> {
        let Some(UndominatedUse { site, .. }) =
            self.values.undominated(draft, self.visibility, value, user)
        else {
            return Ok(None);
        };
        // A parameter was already a phi in the input, so its type is allowed in one.
        let Some(instruction) = site.instruction(draft) else {
            return Ok(None);
        };
        match draft.globals.phi_support(site.ty) {
            PhiSupport::Full => Ok(None),
            _ if self.values.can_rematerialize(draft, instruction) => {
                Ok(Some(instruction.words().to_vec()))
            }
            PhiSupport::Discouraged => Ok(None),
            PhiSupport::Forbidden(_) => Err(draft.uncarriable(value)),
        }
    }
}
