//! What is done to whole functions once their edits have ended: inlining, and then promotion.

use std::collections::BTreeSet;

use super::error::{EditError, Mistake, Result, require};
use super::{Editor, first_error};
use crate::analysis::CallGraph;
use crate::binary::{Id, Instruction, Instructions};
use crate::check::is_structured;
use crate::collections::{Map, Set};
use crate::draft::{Callee, Draft, Functions, Globals, RewriteError, Scoping};
use crate::module::callee;
use crate::rewrite::{Tangled, structure};

#[derive(Default)]
pub(super) struct Requests {
    /// The results of the calls to inline, and the functions that hold them.
    calls: Set<Id>,
    callers: BTreeSet<Id>,
    promoted: BTreeSet<Id>,
}

impl Editor<'_> {
    /// Has [`finish`](Self::finish) put a copy of the callee in place of a call, which is given by its
    /// result id. The copy has all the callee's edits, its own inlined calls included. Early returns
    /// become breaks, and invocations meet again where the call ended.
    ///
    /// # Errors
    ///
    /// If `call` is no call. `finish` fails if its callee has no body, is invalid or is recursive.
    pub fn inline(&mut self, call: Id) -> Result<(), EditError> {
        let (globals, functions) = self.module.parts();
        let is_call = |it: Instruction<'_>| it.result_id() == Some(call) && callee(it).is_some();
        let original = globals.input.definition(call).filter(|&it| is_call(it));
        let of_input = original
            .and_then(|it| globals.input.function_at(it.offset()))
            .map(|it| it.id());
        let holds_call =
            |&id: &Id| Instructions::new(functions.words(globals.input, id), 0).any(is_call);
        let caller = of_input.or_else(|| functions.changed_ids().find(holds_call));
        self.requests
            .callers
            .insert(caller.ok_or(Mistake::IsNot(call, "a call"))?);
        self.requests.calls.insert(call);
        Ok(())
    }

    /// Has [`finish`](Self::finish) turn the Function variables of `function` into values and block
    /// arguments, after inlining. That gives unoptimized code real SSA form.
    ///
    /// A variable stays if it is volatile, holds an image or a logical pointer, is indexed by a value, or
    /// is passed to a call. So does one that would need more phis than its loads and stores justify.
    ///
    /// # Errors
    ///
    /// If `function` is none that has a body. `finish` fails if it is invalid.
    pub fn promote_variables(&mut self, function: Id) -> Result<(), EditError> {
        self.globals().require_function(function)?;
        self.requests.promoted.insert(function);
        Ok(())
    }
}

impl Requests {
    pub(super) fn carry_out(
        &self,
        globals: &mut Globals<'_>,
        functions: &mut Functions,
        tangled: &Tangled<'_>,
    ) -> Result<()> {
        let mut passes = Passes {
            globals,
            functions,
            tangled,
        };
        self.inline(&mut passes)?;
        for &id in &self.promoted {
            if !passes.globals.is_removed(id) {
                passes.change(id, |draft| draft.promote_variables())?;
            }
        }
        Ok(())
    }

    fn inline(&self, passes: &mut Passes<'_, '_>) -> Result<()> {
        let target = |it: Instruction<'_>| {
            callee(it).filter(|_| it.result_id().is_some_and(|id| self.calls.contains(&id)))
        };
        let mut calls = Vec::new();
        for &caller in &self.callers {
            let words = passes.functions.words(passes.globals.input, caller);
            calls.extend(
                Instructions::new(words, 0)
                    .filter_map(target)
                    .map(|callee| (caller, callee)),
            );
        }
        let (graph, mut ready) = (CallGraph::of_calls(calls), Map::<Id, Callee>::default());
        for id in graph.reachable_from(self.callers.iter().copied()) {
            for &callee in graph.callees(id) {
                require(ready.contains_key(&callee), Mistake::Recursive(callee))?;
            }
            if !graph.callees(id).is_empty() {
                let tangled = passes.tangled;
                passes.change(id, |draft| {
                    draft.inline(|it| ready.get(&target(it)?))?;
                    structure(draft, tangled).map(|_| true)
                })?;
            }
            if !graph.callers(id).is_empty() {
                ready.insert(id, Callee::new(passes.open(id)?));
            }
        }
        Ok(())
    }
}

struct Passes<'p, 'd> {
    globals: &'p mut Globals<'d>,
    functions: &'p mut Functions,
    tangled: &'p Tangled<'p>,
}

impl Passes<'_, '_> {
    /// A structured draft of a function as it now stands.
    fn open(&mut self, id: Id) -> Result<Draft<'_>> {
        let (input, context) = (self.globals.input, self.globals.context);
        let function = match self.functions.view(self.globals, id)? {
            Some(changed) => changed,
            None => {
                let function = input
                    .function(id)
                    .ok_or(Mistake::IsNot(id, "a function with a body"))?;
                first_error(context, function)
                    .map_or(Ok(function), |it| Err(Mistake::InvalidInput(Box::new(it))))?
            }
        };
        let mut draft = Draft::new(function, self.globals.reborrow())?;
        if !is_structured(context, function) {
            structure(&mut draft, self.tangled)?;
        }
        Ok(draft)
    }

    /// `pass` returns whether it has changed anything.
    fn change(
        &mut self,
        id: Id,
        pass: impl FnOnce(&mut Draft<'_>) -> Result<bool, RewriteError>,
    ) -> Result<()> {
        let input = self.globals.input;
        let mut draft = self.open(id)?;
        if pass(&mut draft).map_err(|it| it.traced_to(input))? {
            let finished = draft.finish(Scoping::DominanceWithLocalHandles);
            self.functions
                .set(id, finished.map_err(|it| it.traced_to(input))?.words);
        }
        Ok(())
    }
}
