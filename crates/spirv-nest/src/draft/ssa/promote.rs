//! Promotes Function variables to SSA values and block arguments, like LLVM's mem2reg.
//!
//! ```text
//! store v, 0                     loop (x = 0) {
//! loop {                             y = x + 1
//!     x = load v           =>        repeat (y)
//!     store v, x + 1             }
//! }
//! ```
//!
//! Each variable is one [`Problem`], whose definitions are the last store in each block. A variable
//! that exceeds the solver's budget is not promoted.

use super::accesses::{Access, Accesses, Candidate, Pointer};
use super::solver::Solver;
use super::values::Values;
use super::{Phi, Problem, Scoping, Visibility};
use crate::binary::{DebugOp, Decoration, Id, Instruction, Instructions, Opcode};
use crate::collections::Map;
use crate::draft::{BlockParam, Draft, Nest, RewriteError};
use crate::graph::PerBlock;
use crate::module::BlockId;

/// The index of a candidate, and a block.
type InBlock = (usize, BlockId);

impl Draft<'_> {
    /// Promotes every variable that can be, and returns whether there was one. The draft must be
    /// structured.
    pub(crate) fn promote_variables(&mut self) -> Result<bool, RewriteError> {
        self.tidy_dead_blocks();
        let nest = Nest::new(self);
        let accesses = Accesses::new(self, &nest)?;
        if !accesses.candidates.iter().any(|it| it.is_promotable) {
            return Ok(false);
        }
        let mut promotion = Promotion {
            accesses,
            current: Map::default(),
            updates: Map::default(),
            loaded: Map::default(),
        };
        let problems = promotion.pose(self, &nest);
        let phis = promotion.solve(self, &nest, &problems);
        for block in nest.order() {
            promotion.rewrite(self, block);
        }
        pass_as_arguments(self, &phis);
        for block in nest.order() {
            let renamed = self.rename_uses(block, |id| promotion.resolve(id));
            renamed.map_err(|_| self.unknown_operands())?;
        }
        self.verify("promoting variables");
        Ok(true)
    }
}

struct Promotion {
    accesses: Accesses,
    /// The value of each variable at the start of each block. It is kept up to date while that
    /// block is rewritten.
    current: Map<InBlock, Id>,
    /// For each store to a part of a variable, by its block and offset: the id of the variable's
    /// whole value after the store.
    updates: Map<(BlockId, usize), Id>,
    /// The value that replaces each load.
    loaded: Map<Id, Id>,
}

impl Promotion {
    fn access(&self, draft: &Draft<'_>, instruction: Instruction<'_>) -> Option<(Pointer, Access)> {
        let (pointer, access) = self.accesses.of(&draft.globals, instruction)?;
        self.accesses.candidates[pointer.candidate]
            .is_promotable
            .then(|| (pointer.clone(), access))
    }

    /// Builds one problem for each candidate.
    fn pose(&mut self, draft: &mut Draft<'_>, nest: &Nest) -> Vec<Problem> {
        let mut problems: Vec<Problem> = self
            .accesses
            .candidates
            .iter()
            .map(|it| Problem::new(it.ty))
            .collect();
        for block in nest.order() {
            for instruction in Instructions::new(&draft.body.blocks[block].body, 0) {
                let Some((pointer, access)) = self.access(draft, instruction) else {
                    continue;
                };
                let (is_whole, candidate) = (
                    pointer.indices.is_empty(),
                    &self.accesses.candidates[pointer.candidate],
                );
                let (reads, value) = match access {
                    Access::Define if instruction.opcode() == Opcode::Variable => {
                        let initial = candidate
                            .initializer
                            .unwrap_or_else(|| draft.globals.undef(candidate.ty));
                        self.current.insert((pointer.candidate, block), initial);
                        (false, Some(initial))
                    }
                    Access::Define | Access::Declare => continue,
                    Access::Load(_) => (true, None),
                    Access::Store(value) if is_whole => (false, Some(value)),
                    Access::Store(_) => {
                        let update = draft.globals.fresh_id();
                        self.updates.insert((block, instruction.offset()), update);
                        (true, Some(update))
                    }
                };
                problems[pointer.candidate].note(block, reads, value);
            }
        }
        problems
    }

    fn solve(
        &mut self,
        draft: &mut Draft<'_>,
        nest: &Nest,
        problems: &[Problem],
    ) -> PerBlock<Vec<Phi>> {
        let visibility = Visibility::new(draft, nest, Scoping::Dominance);
        let mut solver = Solver::new(draft, &visibility, Values::new(draft, nest));
        for (index, problem) in problems
            .iter()
            .enumerate()
            .filter(|it| !it.1.reads.is_empty())
        {
            let first_new = draft.globals.bound();
            let Some(values) = solver.solve(draft, problem, true) else {
                self.accesses.candidates[index].is_promotable = false;
                continue;
            };
            self.current
                .extend(problem.reads.iter().map(|read| (index, read.0)).zip(values));
            if draft.globals.is_decorated(
                self.accesses.candidates[index].id,
                Decoration::RelaxedPrecision,
            ) {
                for phi in (first_new..draft.globals.bound()).map(Id) {
                    if draft.globals.definition(phi).is_none() {
                        draft.globals.mark(phi, Decoration::RelaxedPrecision);
                    }
                }
            }
        }
        solver.into_phis(draft)
    }

    fn rewrite(&mut self, draft: &mut Draft<'_>, block: BlockId) {
        for instruction in Instructions::new(&std::mem::take(&mut draft[block].body), 0) {
            match self.access(draft, instruction) {
                None => draft[block].body.extend(instruction.words()),
                Some((_, Access::Define | Access::Declare)) => {}
                Some((pointer, Access::Load(result))) => {
                    let (whole, ty) = (
                        self.current[&(pointer.candidate, block)],
                        instruction.words()[1],
                    );
                    let operands = [&[ty, result.0, whole.0], &*pointer.indices].concat();
                    if !pointer.indices.is_empty() {
                        draft[block].append(Opcode::CompositeExtract, &operands);
                    } else if draft.globals.is_decorated(result, Decoration::NonUniform) {
                        draft[block].append(Opcode::CopyObject, &operands);
                    } else {
                        // The value that replaces the load dominates it, and so is already
                        // resolved.
                        self.loaded.insert(result, self.resolve(whole));
                    }
                }
                Some((pointer, Access::Store(mut value))) => {
                    let (key, candidate) = (
                        (pointer.candidate, block),
                        &self.accesses.candidates[pointer.candidate],
                    );
                    if let Some(&update) = self.updates.get(&(block, instruction.offset())) {
                        let head = [candidate.ty, update, value, self.current[&key]].map(|id| id.0);
                        draft[block].append(
                            Opcode::CompositeInsert,
                            &[&head, &*pointer.indices].concat(),
                        );
                        value = update;
                    }
                    self.current.insert(key, value);
                    describe(draft, block, candidate, value);
                }
            }
        }
    }

    fn resolve(&self, id: Id) -> Id {
        self.loaded.get(&id).copied().unwrap_or(id)
    }
}

impl Problem {
    /// Records the next access in `block`. An access may read the variable, give it a new value, or
    /// do both in that order.
    fn note(&mut self, block: BlockId, reads: bool, value: Option<Id>) {
        let is_defined = self.definitions.last().is_some_and(|it| it.0 == block);
        if reads && !is_defined && self.reads.last().is_none_or(|it| it.0 != block) {
            self.reads.push((block, None));
        }
        if let Some(value) = value {
            if is_defined {
                self.definitions.pop();
            }
            self.definitions.push((block, value));
        }
    }
}

/// Appends a `DebugValue` with the variable's new value, if the variable had a `DebugDeclare`.
fn describe(draft: &mut Draft<'_>, block: BlockId, candidate: &Candidate, value: Id) {
    if let Some([ty, _, set, _, variable, _, rest @ ..]) = candidate.declaration.as_deref() {
        let head = [
            *ty,
            draft.globals.fresh_id().0,
            *set,
            DebugOp::DebugValue.0,
            *variable,
            value.0,
        ];
        draft[block].append(Opcode::ExtInst, &[&head, rest].concat());
    }
}

fn pass_as_arguments(draft: &mut Draft<'_>, phis: &PerBlock<Vec<Phi>>) {
    let mut assignments: Map<(BlockId, BlockId), Vec<_>> = Map::default();
    for block in draft.block_ids() {
        for phi in &phis[block] {
            let variable = draft.declare_variable(phi.ty);
            draft[block].params.push(BlockParam::new(phi.id, variable));
            for &(value, source) in &phi.pairs {
                assignments
                    .entry((source, block))
                    .or_default()
                    .push((variable, value));
            }
        }
    }
    for source in draft.block_ids() {
        for edge in &mut draft[source].edges {
            edge.assignments.extend(
                assignments
                    .remove(&(source, edge.target))
                    .unwrap_or_default(),
            );
        }
    }
}
