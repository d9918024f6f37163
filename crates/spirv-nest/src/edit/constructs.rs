//! Adding constructs, and setting the controls of any construct.

use super::error::{EditError, Mistake, Result, require};
use super::function::Cut;
use super::{FunctionEditor, Place};
use crate::binary::{Id, Opcode};
use crate::live::Inst;
use crate::module::{LoopControl, SelectionControl};

/// The labels of a new construct. Its three blocks start empty, and can be edited like any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wrapper {
    /// The header, which identifies the construct. It runs before the test of an `if`, and first in
    /// each iteration of a loop.
    pub header: Id,
    /// The block that runs after the wrapped code: the end of the arm of an `if`, or a loop's
    /// continue target.
    pub tail: Id,
    /// The merge block, which runs after the construct. Its parameters are the construct's results.
    pub merge: Id,
}

impl FunctionEditor<'_> {
    /// Runs the nodes and instructions between two places only if `condition` holds.
    ///
    /// Code that was inserted at `from` stays before the `if`, and code that was inserted at `to`
    /// is inside it. A value that is defined inside is undefined if the `if` is skipped. To choose
    /// its value for that case, give the merge block a [parameter](super::CodeEditor::add_param),
    /// and [set its argument](super::CodeEditor::set_argument) from the tail.
    ///
    /// # Errors
    ///
    /// If the places are not in order in one region, or `condition` is not a bool that is defined
    /// at `from`.
    pub fn wrap_in_if(
        &mut self,
        from: Place<'_>,
        to: Place<'_>,
        condition: Id,
    ) -> Result<Wrapper, EditError> {
        let range = self.range(from, to)?;
        self.require_condition(range[0], condition)?;
        let (wrapper, header, _) = self.wrap(range)?;
        let operands = [condition.0, header.tail.0, wrapper.merge.0];
        self.code
            .module
            .rewrite(header.branch, Opcode::BranchConditional, &operands);
        let merge =
            self.code
                .module
                .insert(header.branch, Opcode::SelectionMerge, &[wrapper.merge.0, 0]);
        self.name_block(wrapper.header, Some(merge), header.branch);
        self.add_region(header.tail, wrapper.merge)?;
        Ok(wrapper)
    }

    /// Repeats the nodes and instructions between two places, which mean the same as for
    /// [`wrap_in_if`](Self::wrap_in_if). The loop is endless until it is given a
    /// [break](Self::break_if). Jumps out of the wrapped code keep their targets.
    ///
    /// # Errors
    ///
    /// If the places are not in order in one region.
    pub fn wrap_in_loop(&mut self, from: Place<'_>, to: Place<'_>) -> Result<Wrapper, EditError> {
        let range = self.range(from, to)?;
        let (wrapper, header, tail) = self.wrap(range)?;
        self.code.module.set_id(tail.branch, 1, wrapper.header);
        let operands = [wrapper.merge.0, wrapper.tail.0, 0];
        let merge = self
            .code
            .module
            .insert(header.branch, Opcode::LoopMerge, &operands);
        self.name_block(wrapper.header, Some(merge), header.branch);
        self.add_region(wrapper.header, wrapper.tail)?;
        self.add_region(wrapper.tail, wrapper.merge)?;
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
        let merge = self.selection_merge(header, "the header of an if or a switch")?;
        require(
            control.bits() <= SelectionControl::DONT_FLATTEN.bits(),
            Mistake::Control("must be Flatten, DontFlatten or none"),
        )?;
        self.set_control(merge, 1, &[control.bits()]);
        Ok(())
    }

    /// Sets the hints of the loop at `header`, with their literal parameters in the order of the bits.
    ///
    /// # Errors
    ///
    /// If `header` is not a loop's header, the hints are too new for the module, or `parameters` do
    /// not match them. Hints that contradict each other fail in
    /// [`Editor::finish`](super::Editor::finish).
    pub fn set_loop_control(
        &mut self,
        header: Id,
        control: LoopControl,
        parameters: &[u32],
    ) -> Result<(), EditError> {
        let merge = self.loop_merge(header)?;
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
        let is_old_enough = version <= self.version();
        require(
            is_old_enough,
            Mistake::Control("needs a later SPIR-V version"),
        )?;
        let allowed = count..=if is_exact { count } else { u8::MAX.into() };
        let fits = allowed.contains(&parameters.len());
        require(fits, Mistake::Control("takes another number of parameters"))?;
        self.set_control(merge, 2, &[&[control.bits()], parameters].concat());
        Ok(())
    }

    /// Replaces what follows the labels of a merge instruction.
    fn set_control(&mut self, merge: Inst, labels: usize, control: &[u32]) {
        let operands = [&self.get(merge).words()[1..=labels], control].concat();
        self.code
            .module
            .rewrite(merge, self.code.opcode(merge), &operands);
        self.touch(merge);
    }

    /// The nodes of two places, which must be in order in one region.
    fn range(&mut self, from: Place<'_>, to: Place<'_>) -> Result<[Inst; 2]> {
        let (start, end) = (self.place_in_tree(from)?, self.place_in_tree(to)?);
        let (from, to) = (self.key(start)?, self.key(end)?);
        let (nesting, module) = self.nesting_and_module();
        require(
            from <= to && nesting.are_level(module, from, to),
            Mistake::NoRange,
        )?;
        Ok([start, end])
    }

    /// Splits off a header, a tail and a merge block, each of which still jumps to the block after
    /// it. Also returns the cuts that end the header and the tail.
    fn wrap(&mut self, [start, end]: [Inst; 2]) -> Result<(Wrapper, Cut, Cut)> {
        self.change_graph()?;
        let [_, header, _, tail] = [start, start, end, end].map(|at| self.cut(at));
        self.name_block(tail.head, None, tail.branch);
        let merge = self.label(tail.tail)?;
        self.set_end(merge, end);
        let wrapper = Wrapper {
            header: header.head,
            tail: tail.head,
            merge: tail.tail,
        };
        Ok((wrapper, header, tail))
    }

    /// Records a new region, which runs from the label `first` up to the label `end`.
    fn add_region(&mut self, first: Id, end: Id) -> Result<()> {
        for (label, step) in [(first, 1), (end, -1)] {
            let (label, key) = (self.label(label)?, self.key_of_label(label)?);
            let (nesting, module) = self.nesting_and_module();
            nesting.add_border(module, label, key, step);
        }
        Ok(())
    }
}
