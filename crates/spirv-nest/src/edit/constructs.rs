//! New constructs, and the controls of all.

use std::ops::Range;

use super::error::{EditError, Mistake, Result, require};
use super::layout::{Key, slot};
use super::{FunctionEditor, Place};
use crate::binary::Id;
use crate::draft::{DraftEdge, Merge};
use crate::module::{BlockId, LoopControl, SelectionControl};

/// The labels of a new construct. Its three blocks start empty, and can be edited like any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wrapper {
    /// Names the construct. It runs before the test of an `if`, and first in each pass of a loop.
    pub header: Id,
    /// Runs after what was wrapped: the end of the arm of an `if`, or a loop's continue target.
    pub tail: Id,
    /// Runs after the construct. Its parameters are the construct's results.
    pub merge: Id,
}

/// The order of a wrapper's blocks below the keys of its two places.
const HEADER: u32 = 0;
const CONTENTS: u32 = 1;
const TAIL: u32 = 0;
const MERGE: u32 = 1;

impl FunctionEditor<'_> {
    /// Runs the nodes and instructions between two places only if `condition` holds.
    ///
    /// What has been put at `from` stays before the `if`, and what has been put at `to` is inside.
    /// A value that is made inside is undefined after a skip; to choose its value, give the merge
    /// block a [parameter](Self::add_param), and [set its argument](Self::set_argument) from the tail.
    ///
    /// # Errors
    ///
    /// If the places are not in order in one region, or `condition` is no bool defined at `from`.
    pub fn wrap_in_if(
        &mut self,
        from: Place<'_>,
        to: Place<'_>,
        condition: Id,
    ) -> Result<Wrapper, EditError> {
        let range = self.range(from, to)?;
        self.require_condition(&range.start, condition)?;
        self.require_known_operands()?;
        let (wrapper, [header, _, merge]) = self.wrap(&range);
        let arm = self.draft[header].edges[0].target;
        self.branch(header, condition, [arm, merge].map(DraftEdge::to));
        self.draft[header].set_merge_block(merge);
        let arm = range.start.child(CONTENTS)..range.end.child(MERGE);
        self.edits.layout.regions.push(arm);
        Ok(wrapper)
    }

    /// Repeats the nodes and instructions between two places, which are read as for
    /// [`wrap_in_if`](Self::wrap_in_if). The loop is endless until it is given a
    /// [break](Self::break_if). Jumps out of what it wraps keep their targets.
    ///
    /// # Errors
    ///
    /// If the places are not in order in one region.
    pub fn wrap_in_loop(&mut self, from: Place<'_>, to: Place<'_>) -> Result<Wrapper, EditError> {
        let range = self.range(from, to)?;
        self.require_known_operands()?;
        let (wrapper, [header, tail, merge]) = self.wrap(&range);
        self.draft[tail].jump_to(header);
        self.draft[header].merge = Some(Merge {
            block: merge,
            continue_target: Some(tail),
        });
        let body = self.key_of(header).child(slot::LABEL)..range.end.child(TAIL);
        let continuing = range.end.child(TAIL)..range.end.child(MERGE);
        self.edits.layout.regions.extend([body, continuing]);
        Ok(wrapper)
    }

    /// Sets the hints of the `if` or `switch` at `header`.
    ///
    /// # Errors
    ///
    /// If `header` heads neither, or the hints are unknown or contradict each other.
    pub fn set_selection_control(
        &mut self,
        header: Id,
        control: SelectionControl,
    ) -> Result<(), EditError> {
        let (block, _) = self.selection_header(header, "the header of an if or a switch")?;
        require(
            control.bits() <= SelectionControl::DONT_FLATTEN.bits(),
            Mistake::Control("must be Flatten, DontFlatten or none"),
        )?;
        self.draft[block].selection_control = control.bits();
        self.is_changed = true;
        Ok(())
    }

    /// Sets the hints of the loop at `header`, with their literal parameters in the order of the bits.
    ///
    /// # Errors
    ///
    /// If `header` heads no loop, or the hints are too new for the module or have other parameters.
    /// Hints that contradict each other fail in [`Editor::finish`](super::Editor::finish).
    pub fn set_loop_control(
        &mut self,
        header: Id,
        control: LoopControl,
        parameters: &[u32],
    ) -> Result<(), EditError> {
        let block = self.loop_header(header)?;
        let (mut version, mut count, mut is_exact) = ((1, 0), 0, true);
        for hint in control {
            match hint {
                LoopControl::UNROLL | LoopControl::DONT_UNROLL => {}
                LoopControl::DEPENDENCY_INFINITE => version = (1, 1),
                LoopControl::DEPENDENCY_LENGTH => (version, count) = ((1, 1), count + 1),
                _ if hint.bits() <= LoopControl::PARTIAL_COUNT.bits() => {
                    (version, count) = ((1, 4), count + 1);
                }
                // A vendor's hint, whose parameters come last.
                _ => is_exact = false,
            }
        }
        let is_old_enough = version <= self.draft.function.module().version();
        require(
            is_old_enough,
            Mistake::Control("needs a later SPIR-V version"),
        )?;
        let allowed = count..=if is_exact { count } else { u8::MAX.into() };
        let fits = allowed.contains(&parameters.len());
        require(fits, Mistake::Control("takes another number of parameters"))?;
        self.draft[block].loop_control = [&[control.bits()], parameters].concat().into();
        self.is_changed = true;
        Ok(())
    }

    fn range(&mut self, from: Place<'_>, to: Place<'_>) -> Result<Range<Key>> {
        let (start, end) = (self.fresh_key(from)?, self.fresh_key(to)?);
        let mut regions = self.edits.layout.regions.iter();
        let is_level = regions.all(|region| region.contains(&start) == region.contains(&end));
        require(start < end && is_level, Mistake::NoRange)?;
        Ok(start..end)
    }

    /// Cuts out a header, a tail and a merge block, each of which still jumps to what follows it.
    fn wrap(&mut self, range: &Range<Key>) -> (Wrapper, [BlockId; 3]) {
        let keys = [
            (range.start.child(HEADER), true),
            (range.end.child(TAIL), true),
            (range.end.child(MERGE), false),
        ];
        let blocks = keys.map(|(key, has_terminator)| {
            let (_, block) = self.cut(&key.child(slot::LABEL));
            let label = self.draft[block].label;
            self.edits
                .layout
                .add_label(label, key, block, has_terminator);
            block
        });
        self.cut(&range.start.child(CONTENTS));
        let [header, tail, merge] = blocks.map(|block| self.draft[block].label);
        let wrapper = Wrapper {
            header,
            tail,
            merge,
        };
        (wrapper, blocks)
    }
}
