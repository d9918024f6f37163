//! The end of a pass, which makes the module valid again.

use super::code::Event;
use super::error::{EditError, Mistake, Result};
use super::outline::Outline;
use super::{Editor, repair};
use crate::analysis::Context;
use crate::binary::Id;
use crate::check::{Finding, Severity, check_function, undefined_id};
use crate::collections::Map;
use crate::draft::{Draft, Globals};
use crate::module::{Function, Module};
use crate::rewrite::Tangled;

impl Editor<'_> {
    /// Acts on every event of the pass. The time depends only on what has changed.
    pub(super) fn settle(&mut self) -> Result<()> {
        if !self.events.is_empty() {
            self.settle_signatures()?;
            self.settle_locals(0)?;
            self.drop_dead_uses_of_globals();
            self.repair_functions()?;
            self.inline_calls()?;
            let inlined = self.subjects(0, |it| match it {
                Event::RemoveAfterInlining(function) => Some(function),
                _ => None,
            });
            inlined.into_iter().for_each(|it| self.drop_function(it));
            self.promote()?;
            self.settle_globals()?;
            self.update_interfaces();
            let changed = self.subjects(0, Event::changed_function);
            self.changed.extend(changed);
        }
        self.start_pass();
        Ok(())
    }

    /// Installs the repair of each function that needs one. Most were already computed at the end
    /// of an edit, and are used unless the function has changed since.
    fn repair_functions(&mut self) -> Result<()> {
        if !self
            .events
            .iter()
            .any(|it| matches!(it, Event::NeedsRepair(_)))
        {
            self.repaired.clear();
            return Ok(());
        }
        let events = self.events.iter().zip(1..);
        let last_changes: Map<Id, usize> = events
            .filter_map(|(it, end)| Some((it.changed_function()?, end)))
            .collect();
        let functions = self.subjects(0, |it| match it {
            Event::NeedsRepair(function) if self.defining(function).is_some() => Some(function),
            _ => None,
        });
        let mut repaired = std::mem::take(&mut self.repaired);
        for id in functions {
            let words = match repaired.remove(&id) {
                Some((words, events)) if last_changes[&id] <= events => words,
                _ => self.repair(id)?,
            };
            self.install(id, &words);
        }
        Ok(())
    }

    /// The words that a function would have after its repair.
    pub(super) fn repair(&mut self, id: Id) -> Result<Vec<u32>> {
        self.require_valid_function(id)?;
        self.with_draft(id, repair::repair)
    }

    /// Gives a function the words of a finished draft.
    pub(super) fn install(&mut self, id: Id, words: &[u32]) {
        self.module.replace_function(id, words);
        self.outlines.remove(&id);
        self.rebuilt.insert(id);
        self.record(Event::Changed(id));
    }

    /// Runs `work` on a draft of the function's current state, and on its outline if it has one.
    pub(super) fn with_draft<T>(
        &mut self,
        id: Id,
        work: impl FnOnce(Draft<'_>, Option<&Outline>, &Tangled<'_>) -> Result<T>,
    ) -> Result<T> {
        let (code, source) = (&mut self.code, &mut self.source);
        let (input, context) = (source.input, &source.context);
        let function = source
            .reader
            .read(input, &code.module, &code.module.function_words(id))?;
        let globals = Globals {
            input,
            context,
            live: &mut code.module,
        };
        let draft = Draft::new(function, globals).map_err(EditError::from);
        let outcome = draft.and_then(|it| work(it, code.outlines.get(&id), &self.tangled));
        outcome.map_err(|it| it.traced_to(input))
    }

    /// Fails unless `id` is a function with a body that was valid in the input, or is new.
    pub(super) fn require_valid_function(&mut self, id: Id) -> Result<()> {
        self.require_defined_ids()?;
        self.require_function(id)?;
        if !self.checked.contains(&id) {
            self.blame_input(id)?;
            self.checked.insert(id);
        }
        Ok(())
    }

    fn blame_input(&self, id: Id) -> Result<()> {
        let error =
            (self.source.input.function(id)).and_then(|it| first_error(&self.source.context, it));
        error.map_or(Ok(()), |it| Err(Mistake::InvalidInput(Box::new(it)).into()))
    }

    pub(super) fn require_defined_ids(&mut self) -> Result<()> {
        if !self.has_defined_ids
            && let Some(error) = undefined_id(self.source.input)
        {
            return Err(Mistake::InvalidInput(Box::new(error)).into());
        }
        self.has_defined_ids = true;
        Ok(())
    }

    /// Checks the functions of `result` that have changed.
    pub(super) fn check_result(&self, result: &Module<'_>) -> Result<()> {
        if self.changed.is_empty() {
            return Ok(());
        }
        let context = Context::new(result);
        for function in result
            .functions()
            .filter(|it| self.changed.contains(&it.id()))
        {
            if let Some(error) = first_error(&context, function) {
                self.blame_input(function.id())?;
                return Err(Mistake::InvalidResult(Box::new(error)).into());
            }
        }
        Ok(())
    }
}

fn first_error(context: &Context<'_>, function: Function<'_>) -> Option<Finding> {
    let mut findings = check_function(context, function).into_iter();
    findings.find(|finding| finding.severity() == Severity::Error)
}
