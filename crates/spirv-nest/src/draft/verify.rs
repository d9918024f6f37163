//! The invariants of a draft, which debug builds check after each step.

use super::{Draft, DraftBlock, Exit, SsaVariable};
use crate::collections::Set;
use crate::module::BlockId;

impl Draft<'_> {
    /// In a debug build, panics if `step` has broken an invariant.
    pub(crate) fn verify(&self, step: impl std::fmt::Debug) {
        if cfg!(debug_assertions)
            && let Some((block, fault)) = self.first_fault()
        {
            panic!("after {step:?}, the block {} {fault}", self[block].label);
        }
    }

    fn first_fault(&self) -> Option<(BlockId, &'static str)> {
        let mut labels = Set::default();
        self.block_ids().find_map(|id| {
            let block = &self[id];
            let fault = if labels.insert(block.label) {
                self.fault_of_edges(block)
                    .or_else(|| self.fault_of_variables(block))
            } else {
                Some("shares its label")
            };
            Some((id, fault?))
        })
    }

    fn fault_of_edges(&self, block: &DraftBlock) -> Option<&'static str> {
        let count = block.edges.len();
        let fits_exit = match &block.exit {
            Exit::Jump => count == 1,
            Exit::Branch { .. } => count == 1 || count == 2,
            Exit::Switch { cases, .. } => count > 0 && cases.iter().all(|case| case.1 < count),
            Exit::End(_) => count == 0,
        };
        let mut named = block.targets().chain(block.declared_targets());
        if !fits_exit {
            Some("has edges that do not fit its terminator")
        } else if named.any(|target| target.index() >= self.block_count()) {
            Some("names a block that does not exist")
        } else if block.targets().any(|target| target == BlockId::ENTRY) {
            Some("has an edge to the entry")
        } else if block.targets().collect::<Set<_>>().len() < count {
            Some("has two edges to one block")
        } else {
            None
        }
    }

    /// Checks the SSA variables of a block's edges. Which paths can be taken depends on selectors,
    /// so only the reads directly after an edge are checked.
    fn fault_of_variables(&self, block: &DraftBlock) -> Option<&'static str> {
        let assignments = block.edges.iter().flat_map(|edge| &edge.assignments);
        let assigned_by_any: Set<SsaVariable> = assignments.map(|it| it.0).collect();
        for edge in block.edges.iter().filter(|_| !assigned_by_any.is_empty()) {
            let assigned: Set<SsaVariable> = edge.assignments.iter().map(|it| it.0).collect();
            if assigned.len() < edge.assignments.len() {
                return Some("assigns a variable twice on one edge");
            }
            let mut read = self[edge.target].params.iter().map(|param| param.variable);
            if read.any(|it| assigned_by_any.contains(&it) && !assigned.contains(&it)) {
                return Some("assigns a variable that is live on another edge");
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Context;
    use crate::draft::Globals;
    use crate::live::LiveModule;
    use crate::module::Module;

    /// The fault that is found after `spoil` has damaged a draft. `spoil` also gets a block that
    /// branches.
    fn fault_after(spoil: impl FnOnce(&mut Draft<'_>, BlockId)) -> Option<&'static str> {
        let bytes = testkit::fixture("shaders/raymarch.opt.spv");
        let module = Module::from_bytes(&bytes).unwrap();
        let globals = Globals {
            input: &module,
            context: &Context::new(&module),
            live: &mut LiveModule::new(&module),
        };
        let mut draft = Draft::new(module.functions().next().unwrap(), globals).unwrap();
        let block = draft
            .block_ids()
            .find(|&it| draft[it].edges.len() == 2)
            .unwrap();
        spoil(&mut draft, block);
        draft.first_fault().map(|it| it.1)
    }

    #[test]
    fn each_broken_invariant_is_found() {
        let assignment = (SsaVariable(u32::MAX), crate::Id(1));
        assert_eq!(fault_after(|_, _| {}), None);
        assert_eq!(
            fault_after(|draft, block| draft[block].exit = Exit::Jump),
            Some("has edges that do not fit its terminator")
        );
        assert_eq!(
            fault_after(|draft, block| draft[block].edges[0].target = BlockId::ENTRY),
            Some("has an edge to the entry")
        );
        assert_eq!(
            fault_after(|draft, block| draft[block].edges[0] = draft[block].edges[1].clone()),
            Some("has two edges to one block")
        );
        assert_eq!(
            fault_after(|draft, block| draft[block].edges[0].assignments.extend([assignment; 2])),
            Some("assigns a variable twice on one edge")
        );
        assert_eq!(
            fault_after(|draft, block| {
                draft[block].edges[0].assignments.push(assignment);
                let other = draft[block].edges[1].target;
                draft[other]
                    .params
                    .push(crate::draft::BlockParam::new(assignment.1, assignment.0));
            }),
            Some("assigns a variable that is live on another edge")
        );
    }
}
