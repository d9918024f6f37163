//! Changing what is used: every use of a value, a condition, or what a function returns.

use super::FunctionEditor;
use super::encoding::global_type;
use super::error::{EditError, Mistake, Result, require};
use super::layout::Key;
use crate::binary::{Id, Instruction, Opcode, first_word};
use crate::collections::{Map, Set};
use crate::draft::{Exit, Words};
use crate::module::BlockId;

impl FunctionEditor<'_> {
    /// Makes this function use `new` wherever it uses `old`, which may be a global.
    ///
    /// It takes effect when the function's edits end. Then `new` must be defined at each use that the
    /// input has. A use that an edit has added stays where `new` is not defined, so `new` can be computed
    /// from `old`.
    ///
    /// # Errors
    ///
    /// If the two are not values of one type, or `old` has been replaced already.
    pub fn replace_uses(&mut self, old: Id, new: Id) -> Result<(), EditError> {
        let expected = self.type_of(old)?;
        require(
            self.type_of(new)? == expected,
            Mistake::WrongType {
                value: new,
                expected,
            },
        )?;
        require(
            !self.edits.replacements.contains_key(&old),
            Mistake::ChangedTwice(old),
        )?;
        self.require_known_operands()?;
        if old != new {
            self.edits.replacements.insert(old, new);
            self.is_changed = true;
        }
        Ok(())
    }

    /// Changes the condition of the branch, or the selector of the switch, that ends the block `label`.
    ///
    /// # Errors
    ///
    /// If the block ends otherwise, or `value` is of another type or not defined there.
    pub fn set_condition(&mut self, label: Id, value: Id) -> Result<(), EditError> {
        let (block, end) = self.edits.layout.last_block(label)?;
        let old = *self.draft[block]
            .exit
            .condition_mut()
            .ok_or(Mistake::IsNot(label, "a block with a condition"))?;
        self.require_type(&end, value, self.type_of(old)?)?;
        if let Some(condition) = self.draft[block].exit.condition_mut() {
            *condition = value;
        }
        self.is_changed = true;
        Ok(())
    }

    /// Changes what the block `label` returns.
    ///
    /// # Errors
    ///
    /// If it returns no value, or `value` is of another type or not defined there.
    pub fn set_return_value(&mut self, label: Id, value: Id) -> Result<(), EditError> {
        let (block, end) = self.edits.layout.last_block(label)?;
        let returns_value = self.draft[block].returned().flatten().is_some();
        require(
            returns_value,
            Mistake::IsNot(label, "a block that returns a value"),
        )?;
        self.draft[block].exit = self.returning(&end, Some(value))?;
        self.is_changed = true;
        Ok(())
    }

    /// Changes how the block `label`, which has no successor, ends: to `OpKill`, `OpTerminateInvocation`
    /// or `OpUnreachable`.
    ///
    /// # Errors
    ///
    /// For another opcode, or a block that has a successor.
    pub fn set_ending(&mut self, label: Id, opcode: Opcode) -> Result<(), EditError> {
        let (block, _) = self.edits.layout.last_block(label)?;
        require(
            self.draft[block].edges.is_empty(),
            Mistake::IsNot(label, "a block without successors"),
        )?;
        require(
            matches!(
                opcode,
                Opcode::Kill | Opcode::TerminateInvocation | Opcode::Unreachable
            ),
            Mistake::Unfit(opcode, "does not end an invocation"),
        )?;
        self.draft[block].exit = Exit::End(Words::from_slice(&[first_word(opcode, 1)]));
        self.is_changed = true;
        Ok(())
    }

    /// A return at `key`, which must have a value just if the function has one.
    pub(super) fn returning(&self, key: &Key, value: Option<Id>) -> Result<Exit> {
        let function = self.draft.function;
        match (
            function
                .return_type()
                .filter(|&ty| !self.draft.globals.is_void(ty)),
            value,
        ) {
            (Some(ty), Some(value)) => self.require_type(key, value, ty)?,
            (Some(_), None) => return Err(Mistake::IsNot(function.id(), "a void function").into()),
            (None, Some(_)) => {
                return Err(Mistake::IsNot(function.id(), "a function with a value").into());
            }
            (None, None) => {}
        }
        Ok(Exit::returning(value))
    }

    /// The type of a value, wherever it is defined.
    fn type_of(&self, value: Id) -> Result<Id> {
        let param = self
            .edits
            .params
            .iter()
            .find(|it| it.0 == value)
            .map(|it| it.1);
        let of_input = || {
            self.draft
                .function
                .module()
                .type_of(value)
                .filter(|_| self.draft.globals.is_removed(value))
        };
        let known = self.local(value).map(|it| it.1).or(param).or_else(of_input);
        known.map_or_else(|| global_type(&self.draft.globals, value), Ok)
    }

    /// Carries out [`replace_uses`](Self::replace_uses), and checks the uses of moved instructions.
    pub(super) fn settle_uses(&mut self) -> Result<()> {
        let (layout, module) = (&self.edits.layout, self.draft.function.module());
        if self.edits.replacements.is_empty() && layout.moved.is_empty() {
            return Ok(());
        }
        let moved = layout
            .moved
            .keys()
            .filter_map(|&offset| module.instruction_at(offset as u32).result_id());
        let mut last: Map<Id, Id> = moved.map(|id| (id, id)).collect();
        last.extend(last_replacements(&self.edits.replacements)?);
        let moved_to: Set<&Key> = layout.moved.values().collect();

        let mut changes = Vec::new();
        for entry in layout.instructions(self.draft.function) {
            let is_added = entry.key.is_new() && !moved_to.contains(&entry.key);
            let instruction = Instruction::at(entry.words, 0).expect("it is whole");
            // Debug information that cannot follow goes on describing the old value.
            let may_stay = is_added || self.draft.globals.debug_op(instruction).is_some();
            let (mut words, mut outcome) = (Words::from_slice(entry.words), Ok(()));
            let renamed = self.draft.globals.rename(&mut words, |id| {
                self.settled(&last, id, &entry.key, may_stay)
                    .unwrap_or_else(|error| {
                        outcome = Err(error);
                        id
                    })
            });
            renamed.map_err(Mistake::UnknownOperands)?;
            outcome?;
            if *words != *entry.words {
                changes.push((entry.key, Some(words)));
            }
        }
        self.edits.layout.changes.extend(changes);
        for (block, end) in self.edits.layout.block_ends() {
            self.settle_exit(&last, block, &end)?;
        }
        Ok(())
    }

    fn settle_exit(&mut self, last: &Map<Id, Id>, block: BlockId, end: &Key) -> Result<()> {
        let (mut exit, mut edges) = (
            self.draft[block].exit.clone(),
            self.draft[block].edges.clone(),
        );
        let is_added = !end.is_terminator_of_input();
        for (variable, value) in edges.iter_mut().flat_map(|edge| &mut edge.assignments) {
            *value = self.settled(
                last,
                *value,
                end,
                is_added || variable.index() >= self.edits.input_variables,
            )?;
        }
        if let Some(condition) = exit.condition_mut() {
            *condition = self.settled(last, *condition, end, is_added)?;
        }
        // Every operand of a terminator without successors is an id.
        if let Exit::End(words) = &mut exit {
            for word in &mut words[1..] {
                *word = self.settled(last, Id(*word), end, is_added)?.0;
            }
        }
        self.draft[block].set_exit(exit, edges);
        Ok(())
    }

    /// What the use of `value` at `key` becomes. `last` has the end of each chain of replacements.
    fn settled(&self, last: &Map<Id, Id>, value: Id, key: &Key, may_stay: bool) -> Result<Id> {
        let is_there = |id: &Id| {
            self.local(*id)
                .is_none_or(|it| self.edits.dominates(&it.0, key))
        };
        let Some(&wanted) = last.get(&value) else {
            return Ok(value);
        };
        let chain =
            std::iter::successors(Some(value), |id| self.edits.replacements.get(id).copied());
        let found = Some(wanted)
            .filter(is_there)
            .or_else(|| chain.take_while(|_| may_stay).filter(is_there).last());
        let label = self.draft[self.edits.layout.block_at(key)].label;
        Ok(found.ok_or(Mistake::OutOfReachIn(wanted, label))?)
    }
}

/// Where each chain of replacements ends.
fn last_replacements(replacements: &Map<Id, Id>) -> Result<Map<Id, Id>> {
    let mut last: Map<Id, Id> = Map::default();
    for &first in replacements.keys() {
        let (mut chain, mut value) = (Vec::new(), first);
        while let Some(&next) = last.get(&value).or(replacements.get(&value)) {
            require(
                chain.len() <= replacements.len(),
                Mistake::IsNot(value, "replaced by another value in the end"),
            )?;
            chain.push(std::mem::replace(&mut value, next));
        }
        last.extend(chain.into_iter().map(|id| (id, value)));
    }
    Ok(last)
}
