//! Adding breaks, continues and returns, and folding branches.

use std::ops::Range;

use super::code::Event;
use super::error::{EditError, Mistake, Result, require};
use super::function::Cut;
use super::nesting::Key;
use super::uses::is_branch;
use super::{FunctionEditor, Place};
use crate::binary::{Id, Opcode};
use crate::live::Inst;

/// A loop or a selection, as its merge instruction now declares it.
struct Construct {
    merge_block: Id,
    is_loop: bool,
    /// The keys of everything inside the construct.
    inside: Range<Key>,
}

impl FunctionEditor<'_> {
    /// Exits the construct at `header` if `condition` holds at `place`, however deeply that place
    /// is nested.
    ///
    /// `arguments` has one value for each parameter of the merge block. A break from a loop may
    /// pass any value of that loop, [as it was last computed](Self#values). If the merge block was
    /// unreachable before, an `OpUnreachable` that it leads to becomes a return of an undefined
    /// value.
    ///
    /// # Errors
    ///
    /// If `place` is outside the construct, or a value is of the wrong type or not defined there.
    pub fn break_if(
        &mut self,
        place: Place<'_>,
        condition: Id,
        header: Id,
        arguments: &[Id],
    ) -> Result<(), EditError> {
        let at = self.place_in_tree(place)?;
        let construct = self.require_break(at, condition, header, arguments)?;
        self.change_graph()?;
        let branch = self
            .jump_if(at, condition, construct.merge_block, arguments)
            .branch;
        if construct.is_loop {
            self.nesting().breaks.push((branch, header));
        }
        Ok(())
    }

    /// Makes the block `latch`, which only branches back to `header`, exit that loop instead if
    /// `condition` holds. Unlike a [break](Self::break_if) there, this does not split the
    /// continuing region.
    ///
    /// `arguments` has one value for each parameter of the merge block.
    ///
    /// # Errors
    ///
    /// If `latch` has another terminator, or a value is of the wrong type or not defined there.
    pub fn repeat_unless(
        &mut self,
        latch: Id,
        condition: Id,
        header: Id,
        arguments: &[Id],
    ) -> Result<(), EditError> {
        self.loop_merge(header)?;
        let terminator = self.terminator(latch)?;
        let targets = self.targets(terminator);
        let only_repeats = !targets.is_empty() && targets.iter().all(|&it| it == header);
        require(
            only_repeats,
            Mistake::IsNot(latch, "a block that only repeats the loop"),
        )?;
        let merge_block = self
            .require_break(terminator, condition, header, arguments)?
            .merge_block;
        self.change_graph()?;
        let operands = [condition.0, merge_block.0, header.0];
        self.code
            .module
            .rewrite(terminator, Opcode::BranchConditional, &operands);
        let parent = self.label_of(terminator).expect("it ends a block");
        self.pass_arguments(parent, merge_block, arguments);
        self.nesting().breaks.push((terminator, header));
        Ok(())
    }

    fn require_break(
        &mut self,
        at: Inst,
        condition: Id,
        header: Id,
        arguments: &[Id],
    ) -> Result<Construct> {
        let construct = self.construct(header)?;
        require(
            construct.inside.contains(&self.key(at)?),
            Mistake::Outside(header, "inside"),
        )?;
        self.require_condition(at, condition)?;
        for (&value, expected) in arguments
            .iter()
            .zip(self.param_types(construct.merge_block, arguments)?)
        {
            let key = self.own_outline().key_of(self, value);
            if construct.is_loop && key.is_some_and(|it| construct.inside.contains(&it)) {
                require(
                    self.value(value)?.1 == expected,
                    Mistake::WrongType { value, expected },
                )?;
            } else {
                self.require_type(at, value, expected)?;
            }
        }
        Ok(construct)
    }

    /// Jumps to the continue target of the loop at `header` if `condition` holds at `place`. In a
    /// one-block loop, it jumps to the terminator.
    ///
    /// `arguments` has one value for each parameter of the continue target, and none in a one-block
    /// loop.
    ///
    /// # Errors
    ///
    /// If `place` is outside the loop's body, or a value is of the wrong type or not defined there.
    pub fn continue_if(
        &mut self,
        place: Place<'_>,
        condition: Id,
        header: Id,
        arguments: &[Id],
    ) -> Result<(), EditError> {
        let (at, merge) = (self.place_in_tree(place)?, self.loop_merge(header)?);
        let continue_target = |this: &Self| Id(this.get(merge).words()[2]);
        let (mut body, mut types) = (self.construct(header)?.inside, Vec::new());
        let is_one_block = continue_target(self) == header;
        if !is_one_block {
            body.end = self.key_of_label(continue_target(self))?;
        }
        require(
            body.contains(&self.key(at)?),
            Mistake::Outside(header, "in the body of"),
        )?;
        self.require_condition(at, condition)?;
        if is_one_block {
            let found = arguments.len();
            require(
                found == 0,
                Mistake::ArgumentCount {
                    block: header,
                    expected: 0,
                    found,
                },
            )?;
        } else {
            types = self.param_types(continue_target(self), arguments)?;
        }
        for (&argument, ty) in arguments.iter().zip(types) {
            self.require_type(at, argument, ty)?;
        }
        self.change_graph()?;

        self.separate_latch(header);
        let branch = self
            .jump_if(at, condition, continue_target(self), arguments)
            .branch;
        self.nesting().continues.push((branch, merge));
        Ok(())
    }

    /// Returns from the function if `condition` holds at `place`, with `value` unless it is void.
    ///
    /// # Errors
    ///
    /// If a value is missing, of the wrong type or not defined there.
    pub fn return_if(
        &mut self,
        place: Place<'_>,
        condition: Id,
        value: Option<Id>,
    ) -> Result<(), EditError> {
        let at = self.place_in_tree(place)?;
        self.require_condition(at, condition)?;
        let opcode = self.require_return(at, value)?;
        self.change_graph()?;
        let label = self.code.module.fresh_id();
        let cut = self.jump_if(at, condition, label, &[]);
        let tail = self.next_node(cut.branch);
        self.add_label(tail, label, cut.head);
        self.code
            .module
            .insert(tail, opcode, value.map(|it| it.0).as_slice());
        Ok(())
    }

    /// Makes the block `label`, which has no successor, end in a return, of `value` unless the function
    /// is void.
    ///
    /// # Errors
    ///
    /// If the block has a successor, or a value is missing, of the wrong type or not defined there.
    pub fn set_return(&mut self, label: Id, value: Option<Id>) -> Result<(), EditError> {
        let terminator = self.ending(label)?;
        let opcode = self.require_return(terminator, value)?;
        self.change_graph()?;
        self.code
            .module
            .rewrite(terminator, opcode, value.map(|it| it.0).as_slice());
        Ok(())
    }

    /// The opcode for a return before the node `at`. Fails unless `value` is given exactly if the
    /// function returns one.
    fn require_return(&mut self, at: Inst, value: Option<Id>) -> Result<Opcode> {
        match (
            self.type_of(self.function).filter(|&ty| !self.is_void(ty)),
            value,
        ) {
            (Some(ty), Some(value)) => self
                .require_type(at, value, ty)
                .map(|()| Opcode::ReturnValue),
            (Some(_), None) => Err(Mistake::IsNot(self.function, "a void function").into()),
            (None, Some(_)) => {
                Err(Mistake::IsNot(self.function, "a function that returns a value").into())
            }
            (None, None) => Ok(Opcode::Return),
        }
    }

    /// Makes the block `label` always branch to `target`. On the header of an `if` or a `switch`,
    /// that replaces the construct by one arm and those that it falls into, or by nothing if `target`
    /// is the merge block.
    ///
    /// # Errors
    ///
    /// If the block has no edge to `target`.
    pub fn fold_branch(&mut self, label: Id, target: Id) -> Result<(), EditError> {
        let terminator = self.terminator(label)?;
        self.key(terminator)?;
        require(
            self.targets(terminator).contains(&target),
            Mistake::NoEdge(label, target),
        )?;
        self.code.record(Event::NeedsRepair(self.function));
        let mut pairs = self.phi_pairs_from(self.label_of(terminator).expect("it ends a block"));
        pairs.retain(|it| self.label_of(it.user) != Some(target));
        pairs.into_iter().for_each(|it| self.drop_pair(it));
        self.code
            .module
            .rewrite(terminator, Opcode::Branch, &[target.0]);
        let merge = self
            .preceding(terminator)
            .find(|&it| !self.opcode(it).is_line_marker());
        if let Some(merge) = merge.filter(|&it| self.opcode(it) == Opcode::SelectionMerge) {
            self.code.module.remove(merge);
        }
        Ok(())
    }

    /// Drops the function's code that cannot run when the edit ends, even if no other edit changes the
    /// control flow.
    pub fn drop_unreachable_code(&mut self) {
        self.code.record(Event::NeedsRepair(self.function));
    }

    /// The labels that a terminator branches to.
    fn targets(&self, terminator: Inst) -> Vec<Id> {
        let mut ids = self.used_ids(terminator);
        ids.retain(|&it| is_branch(self.opcode(terminator)) && self.label(it).is_ok());
        ids
    }

    /// Ends the block at the node `at` with a branch to `target` on true, and to the rest of it on false.
    fn jump_if(&mut self, at: Inst, condition: Id, target: Id, arguments: &[Id]) -> Cut {
        let cut = self.cut(at);
        let operands = [condition.0, target.0, cut.tail.0];
        self.code
            .module
            .rewrite(cut.branch, Opcode::BranchConditional, &operands);
        self.pass_arguments(cut.head, target, arguments);
        cut
    }

    fn construct(&mut self, header: Id) -> Result<Construct> {
        let (merge, start) = match self.merge_of(header, Opcode::LoopMerge) {
            Some(merge) => (merge, self.label(header)?),
            None => (
                self.selection_merge(header, "the header of a construct")?,
                self.terminator(header)?,
            ),
        };
        let merge_block = Id(self.get(merge).words()[1]);
        Ok(Construct {
            merge_block,
            is_loop: self.opcode(merge) == Opcode::LoopMerge,
            inside: self.key(start)?..self.key_of_label(merge_block)?,
        })
    }

    /// The `OpLoopMerge` of the loop at `header`.
    pub(super) fn loop_merge(&self, header: Id) -> Result<Inst> {
        self.key_of_label(header)?;
        let merge = self.merge_of(header, Opcode::LoopMerge);
        Ok(merge.ok_or(Mistake::IsNot(header, "the header of a loop"))?)
    }

    /// The `OpSelectionMerge` of the selection at `header`. The error says that it is not what is `wanted`.
    pub(super) fn selection_merge(&self, header: Id, wanted: &'static str) -> Result<Inst> {
        self.key_of_label(header)?;
        Ok(self
            .merge_of(header, Opcode::SelectionMerge)
            .ok_or(Mistake::IsNot(header, wanted))?)
    }
}
