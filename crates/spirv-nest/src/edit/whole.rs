//! What the end of a pass does to whole functions: inlining, and then the promotion of variables.

use super::code::Event;
use super::error::{EditError, Mistake, Result, require};
use super::{CodeEditor, Editor};
use crate::analysis::CallGraph;
use crate::binary::{Id, Instruction};
use crate::check::is_structured;
use crate::collections::Map;
use crate::draft::{Callee, Draft, RewriteError, Scoping};
use crate::module::callee;
use crate::rewrite::{Tangled, structure};

impl CodeEditor {
    /// Inlines a call, given by its result id, at the end of the pass. The copy includes all edits
    /// of the callee, and the calls that were inlined into it. Early returns become breaks, and
    /// invocations reconverge where the call ended.
    ///
    /// # Errors
    ///
    /// If `call` is not a call. The pass fails if its callee has no body, is invalid or is
    /// recursive.
    pub fn inline(&mut self, call: Id) -> Result<(), EditError> {
        let is_call = self.definition(call).and_then(callee).is_some();
        require(is_call, Mistake::IsNot(call, "a call"))?;
        self.record(Event::Inline(call));
        Ok(())
    }

    /// Promotes the Function variables of `function` to values and block arguments, at the end of
    /// the pass and after inlining. That gives unoptimized code real SSA form.
    ///
    /// A variable stays if it is volatile, holds an image or a logical pointer, is indexed at run
    /// time, or is passed to a call. So does one that would need more phis than its loads and
    /// stores justify.
    ///
    /// # Errors
    ///
    /// If `function` is not a function with a body. The pass fails if it is invalid.
    pub fn promote_variables(&mut self, function: Id) -> Result<(), EditError> {
        self.require_function(function)?;
        self.record(Event::Promote(function));
        Ok(())
    }
}

impl Editor<'_> {
    /// Inlines into callees before their callers, so that each function is opened once.
    pub(super) fn inline_calls(&mut self) -> Result<()> {
        let calls = self.subjects(0, |it| match it {
            Event::Inline(call) => Some(call),
            _ => None,
        });
        let edge = |&call: &Id| {
            Some((
                self.function_of(self.defining(call)?)?,
                callee(self.definition(call)?)?,
            ))
        };
        let edges: Vec<(Id, Id)> = calls.iter().filter_map(edge).collect();
        let mut callers: Vec<Id> = edges.iter().map(|it| it.0).collect();
        callers.sort_unstable();
        let is_inlined = |it: Instruction<'_>| {
            it.result_id()
                .is_some_and(|id| calls.binary_search(&id).is_ok())
        };
        let (graph, mut ready) = (CallGraph::of_calls(edges), Map::<Id, Callee>::default());
        for id in graph.reachable_from(callers) {
            for &callee in graph.callees(id) {
                require(ready.contains_key(&callee), Mistake::Recursive(callee))?;
            }
            if !graph.callees(id).is_empty() {
                self.change(id, |draft, tangled| {
                    draft.inline(|it| ready.get(&callee(it).filter(|_| is_inlined(it))?))?;
                    structure(draft, tangled).map(|_| true)
                })?;
            }
            if !graph.callers(id).is_empty() {
                let callee = self.with_structured_draft(id, |draft, _| Ok(Callee::new(draft)))?;
                ready.insert(id, callee);
            }
        }
        Ok(())
    }

    pub(super) fn promote(&mut self) -> Result<()> {
        let functions = self.subjects(0, |it| match it {
            Event::Promote(function) if self.defining(function).is_some() => Some(function),
            _ => None,
        });
        functions
            .into_iter()
            .try_for_each(|id| self.change(id, |draft, _| draft.promote_variables()))
    }

    /// Runs `work` on a draft of the function `id`. `work` returns whether it has changed anything.
    fn change(
        &mut self,
        id: Id,
        work: impl FnOnce(&mut Draft<'_>, &Tangled<'_>) -> Result<bool, RewriteError>,
    ) -> Result<()> {
        let words = self.with_structured_draft(id, |mut draft, tangled| {
            match work(&mut draft, tangled)? {
                true => Ok(Some(
                    draft.finish(Scoping::DominanceWithLocalHandles)?.words,
                )),
                false => Ok(None),
            }
        })?;
        if let Some(words) = words {
            self.install(id, &words);
        }
        Ok(())
    }

    fn with_structured_draft<T>(
        &mut self,
        id: Id,
        work: impl FnOnce(Draft<'_>, &Tangled<'_>) -> Result<T>,
    ) -> Result<T> {
        self.require_valid_function(id)?;
        self.with_draft(id, |mut draft, _, tangled| {
            if !is_structured(draft.globals.context, draft.function) {
                structure(&mut draft, tangled)?;
            }
            work(draft, tangled)
        })
    }
}
