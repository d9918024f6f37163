//! Finds tangled instructions: those whose result depends on which invocations run them together.

use std::cell::OnceCell;

use crate::analysis::CallGraph;
use crate::binary::{Id, Instruction};
use crate::collections::Set;
use crate::draft::DraftBlock;
use crate::module::{Module, callee};

pub(crate) struct Tangled<'m> {
    module: &'m Module<'m>,
    /// The functions that contain a tangled instruction, or that call one which does.
    functions: OnceCell<Set<Id>>,
}

impl<'m> Tangled<'m> {
    pub(crate) fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            functions: OnceCell::new(),
        }
    }

    pub(super) fn includes(&self, instruction: Instruction<'_>) -> bool {
        match callee(instruction) {
            // Nothing is known about a function that an editor has added, so a call of it counts as
            // tangled.
            Some(callee) if self.module.definition(callee).is_none() => true,
            Some(callee) => self
                .functions
                .get_or_init(|| self.find_functions())
                .contains(&callee),
            None => self.module.facts(instruction).is_tangled(),
        }
    }

    pub(super) fn is_in(&self, block: &DraftBlock) -> bool {
        block
            .instructions()
            .any(|instruction| self.includes(instruction))
    }

    fn find_functions(&self) -> Set<Id> {
        let module = self.module;
        let holders = (module.functions())
            .filter(|function| {
                function
                    .instructions()
                    .any(|it| module.facts(it).is_tangled())
            })
            .map(|function| function.id());
        CallGraph::new(module)
            .leading_to(holders)
            .into_iter()
            .collect()
    }
}
