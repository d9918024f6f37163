//! Changing what is used: every use of a value, a condition, or what a function returns.

use super::error::{EditError, Mistake, Result, require};
use super::{CodeEditor, FunctionEditor};
use crate::binary::{Id, Opcode};
use crate::live::{Inst, Use};

impl CodeEditor {
    /// Makes the whole module use `new` wherever it uses `old`, at once.
    ///
    /// A use that this pass has added keeps `old` if `new` is not defined there, so `new` can be
    /// computed from `old`. Debug information keeps it in such places too.
    ///
    /// # Errors
    ///
    /// If the two are not values of one type, or `new` is not defined at some other use. A global
    /// counts as not defined in the declarations that it depends on.
    pub fn replace_all_uses(&mut self, old: Id, new: Id) -> Result<(), EditError> {
        self.require_replacement(old, new)?;
        let home = self
            .last_definition(old)
            .and_then(|it| self.function_of(it));
        self.require_known_operands(home)?;
        let (reached, missed) = self.partition_uses(old, new, None);
        self.require_may_stay(&missed, new)?;
        self.redirect(&reached, new);
        Ok(())
    }

    /// Fails unless `old` and `new` are values of one type. `old` may have been removed.
    fn require_replacement(&self, old: Id, new: Id) -> Result<()> {
        let expected = self.last_type_of(old).filter(|_| self.is_lost(old));
        let expected = expected.map_or_else(|| self.value(old).map(|it| it.1), Ok)?;
        require(
            self.value(new)?.1 == expected,
            Mistake::WrongType {
                value: new,
                expected,
            },
        )
    }

    /// Splits the uses of `old` into those at which `new` is defined, and the others. With a
    /// `function`, only the uses in it count.
    pub(super) fn partition_uses(
        &mut self,
        old: Id,
        new: Id,
        function: Option<Id>,
    ) -> (Vec<Use>, Vec<Use>) {
        let counts = |it: &Use| function.is_none() || self.function_of(it.user) == function;
        let uses: Vec<Use> = self.uses(old).filter(counts).collect();
        let Some(definition) = self.defining(new) else {
            return (Vec::new(), uses);
        };
        if self.is_global(definition) {
            let circular = self.circular_users(&[new], uses.iter().map(|it| it.user));
            return uses
                .into_iter()
                .partition(|it| !circular.contains(&it.user));
        }
        uses.into_iter().partition(|&it| {
            self.function_of(it.user) == self.function_of(definition)
                && self.reaches_use(definition, it)
        })
    }

    /// Fails unless each of these uses, at which `value` is not defined, is new or debug information.
    fn require_may_stay(&self, uses: &[Use], value: Id) -> Result<()> {
        let must_change =
            |it: &&Use| it.user < self.first_added && !self.facts(it.user).is_debug_info();
        uses.iter()
            .find(must_change)
            .map_or(Ok(()), |&it| Err(self.out_of_reach(value, it)))
    }

    pub(super) fn out_of_reach(&self, value: Id, found: Use) -> EditError {
        let is_global = |inst: Inst| self.is_global(inst);
        match self.block_of_use(found) {
            None if self.defining(value).is_some_and(is_global) => Mistake::Circular(value).into(),
            Some(label) => Mistake::OutOfReachIn(value, label).into(),
            None => EditError::from(Mistake::OutOfReach(value))
                .in_operand(self.opcode(found.user), found.index),
        }
    }

    fn redirect(&mut self, uses: &[Use], new: Id) {
        for &Use { user, index } in uses {
            self.module.set_id(user, index, new);
            match self.is_global(user) {
                true => self.module.hoist(&[new], user),
                false => self.touch(user),
            }
        }
        self.note_use(new);
    }

    /// Changes the condition of the branch, or the selector of the switch, that ends the block `label`.
    ///
    /// # Errors
    ///
    /// If the block ends otherwise, or `value` is of another type or not defined there.
    pub fn set_condition(&mut self, label: Id, value: Id) -> Result<(), EditError> {
        let opcodes = [Opcode::BranchConditional, Opcode::Switch];
        self.set_first_operand(label, &opcodes, "a block with a condition", value)
    }

    /// Changes what the block `label` returns.
    ///
    /// # Errors
    ///
    /// If it returns no value, or `value` is of another type or not defined there.
    pub fn set_return_value(&mut self, label: Id, value: Id) -> Result<(), EditError> {
        self.set_first_operand(
            label,
            &[Opcode::ReturnValue],
            "a block that returns a value",
            value,
        )
    }

    fn set_first_operand(
        &mut self,
        label: Id,
        opcodes: &[Opcode],
        wanted: &'static str,
        value: Id,
    ) -> Result<()> {
        let terminator = self.terminator(label)?;
        let old = self
            .get(terminator)
            .id(1)
            .filter(|_| opcodes.contains(&self.opcode(terminator)));
        let ty = old
            .and_then(|it| self.last_type_of(it))
            .ok_or(Mistake::IsNot(label, wanted))?;
        self.require_type(terminator, value, ty)?;
        self.redirect(
            &[Use {
                user: terminator,
                index: 1,
            }],
            value,
        );
        Ok(())
    }

    /// Changes the terminator of the block `label`, which has no successor, to `OpKill`,
    /// `OpTerminateInvocation` or `OpUnreachable`.
    ///
    /// # Errors
    ///
    /// If `opcode` is none of those, or the block has a successor.
    pub fn set_ending(&mut self, label: Id, opcode: Opcode) -> Result<(), EditError> {
        let terminator = self.ending(label)?;
        require(
            matches!(
                opcode,
                Opcode::Kill | Opcode::TerminateInvocation | Opcode::Unreachable
            ),
            Mistake::Unfit(opcode, "does not end an invocation"),
        )?;
        self.module.rewrite(terminator, opcode, &[]);
        self.touch(terminator);
        Ok(())
    }

    /// The terminator of a block that has no successor.
    pub(super) fn ending(&mut self, label: Id) -> Result<Inst> {
        let terminator = self.terminator(label)?;
        require(
            !is_branch(self.opcode(terminator)),
            Mistake::IsNot(label, "a block without successors"),
        )?;
        Ok(terminator)
    }
}

/// Whether `opcode` is that of a terminator with successors.
pub(super) fn is_branch(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::Branch | Opcode::BranchConditional | Opcode::Switch
    )
}

impl FunctionEditor<'_> {
    /// Makes this function use `new` wherever it uses `old`, which may be a global.
    ///
    /// This takes effect at once wherever `new` is defined, and again when the function's edits
    /// end. By then, `new` must be defined at each of the function's original uses. A use that an
    /// edit has added keeps `old` if `new` is not defined there, so `new` can be computed from
    /// `old`.
    ///
    /// # Errors
    ///
    /// If the two are not values of one type, or `old` has been replaced already.
    pub fn replace_uses(&mut self, old: Id, new: Id) -> Result<(), EditError> {
        self.require_replacement(old, new)?;
        require(
            !self.replacements.contains_key(&old),
            Mistake::ChangedTwice(old),
        )?;
        self.require_known_operands(Some(self.function))?;
        if old == new {
            return Ok(());
        }
        require(
            self.last_replacement(new) != old,
            Mistake::IsNot(
                old,
                "replaceable by this value, which is itself replaced by it",
            ),
        )?;
        self.replacements.insert(old, new);
        self.replace_where_defined(old);
        Ok(())
    }

    /// The end of the chain of replacements that starts at `value`.
    fn last_replacement(&self, value: Id) -> Id {
        let chain = std::iter::successors(Some(value), |it| self.replacements.get(it).copied());
        chain.last().unwrap_or(value)
    }

    /// Returns the uses at which the last replacement of `old` is not defined. Those that edits have
    /// added get its first replacement, if that is defined there.
    fn replace_where_defined(&mut self, old: Id) -> Vec<Use> {
        let (function, first, last) = (
            Some(self.function),
            self.replacements[&old],
            self.last_replacement(old),
        );
        let (reached, missed) = self.partition_uses(old, last, function);
        self.redirect(&reached, last);
        if first != last && !missed.is_empty() {
            let (reached, _) = self.partition_uses(old, first, function);
            self.redirect(&reached, first);
        }
        missed
    }

    /// Carries out [`replace_uses`](Self::replace_uses) for the uses that came later.
    pub(super) fn settle_replacements(&mut self) -> Result<()> {
        let mut replaced: Vec<Id> = self.replacements.keys().copied().collect();
        replaced.sort_unstable();
        for old in replaced {
            let missed = self.replace_where_defined(old);
            self.require_may_stay(&missed, self.last_replacement(old))?;
        }
        Ok(())
    }
}
