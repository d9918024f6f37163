//! The state of the proof for one pair of functions.

use std::cell::OnceCell;
use std::fmt::Display;

use super::convergence::{Tangled, Traffic};
use super::error::{VerifyError, VerifyErrorKind};
use super::glue::Run;
use super::side::Side;
use super::term::{Found, Repetition, Term};
use super::values::Claim;
use crate::analysis::{CallGraph, Cfg, Context};
use crate::binary::{Id, Instruction};
use crate::check::undefined_use;
use crate::collections::{Map, Set};
use crate::graph::PerBlock;
use crate::module::{Block, BlockId, Module, callee};

pub(super) type Result<T> = std::result::Result<T, VerifyError>;

/// What the proofs of all functions share.
pub(super) struct Modules<'m> {
    before: &'m Module<'m>,
    pub(super) contexts: [Context<'m>; 2],
    /// The functions that contain a tangled instruction or have no body, and those that call them.
    tangled_functions: OnceCell<Set<Id>>,
}

impl<'m> Modules<'m> {
    pub(super) fn new(before: &'m Module<'m>, after: &'m Module<'m>) -> Self {
        Self {
            before,
            contexts: [before, after].map(Context::new),
            tangled_functions: OnceCell::new(),
        }
    }

    pub(super) fn is_tangled(&self, instruction: Instruction<'_>) -> bool {
        let is_itself = |it: Instruction<'_>| self.before.facts(it).is_tangled();
        let find = || {
            let holders = self
                .before
                .functions()
                .filter(|it| it.instructions().any(is_itself));
            let imported = self.before.calls().filter_map(callee);
            let imported = imported.filter(|&it| self.before.function(it).is_none());
            let functions = holders.map(|it| it.id()).chain(imported);
            Set::from_iter(CallGraph::new(self.before).leading_to(functions))
        };
        callee(instruction).map_or_else(
            || is_itself(instruction),
            |it| self.tangled_functions.get_or_init(find).contains(&it),
        )
    }
}

/// One edge into a block of the first function, with the run of glue that matches it.
#[derive(Clone, Copy)]
pub(super) struct Arrival<'m> {
    /// The edge's source, or `None` for the start of the function.
    pub(super) source: Option<BlockId>,
    /// The values that the edge passes to the phis of the first function.
    pub(super) args: &'m [Id],
    pub(super) run: Run,
}

/// The proof for one pair of functions. A `BlockId` belongs to the first function, unless a comment
/// says otherwise.
pub(super) struct Proof<'m> {
    pub(super) modules: &'m Modules<'m>,
    pub(super) old: Side<'m>,
    pub(super) new: Side<'m>,
    pub(super) cfg: Cfg,
    /// The block and the index of each phi of the first function that can run.
    pub(super) phis: Map<Id, (BlockId, usize)>,
    /// For each block of the second function, the block of the first with the same label. Glue has none.
    pub(super) originals: PerBlock<Option<BlockId>>,
    /// For each block that a path reaches, the block of the second function with the same label.
    pub(super) counterparts: PerBlock<Option<BlockId>>,
    /// The edges into each block. The first of them lies on a shortest path from the entry.
    pub(super) arrivals: PerBlock<Vec<Arrival<'m>>>,
    /// What each run of glue has written to each value and variable.
    pub(super) written: Map<(Run, Term), Found>,
    /// The value of each instruction that has taken the id of a phi, by its offset.
    pub(super) former_phis: Map<usize, Found>,
    pub(super) runs: u32,
    pub(super) repetitions: Vec<Repetition<'m>>,
    /// The offset of each copy that has been compared with its original.
    pub(super) matched_copies: Set<usize>,
    /// The edges that glue has taken. `None` if the first function has no tangled instruction.
    pub(super) traffic: Option<Traffic>,
    /// The first tangled instruction of each block that a path reaches, and each tangled terminator.
    pub(super) tangled: Vec<Tangled<'m>>,
    /// For each switch of the second function that a run has reached, the index of each literal's edge.
    pub(super) cases: Map<BlockId, Map<u64, u32>>,
    pub(super) claims: Vec<Claim>,
    pub(super) claimed: Set<(BlockId, Term, Term)>,
    /// For each plain copy of a value that has been looked at, the value at the start of its chain of copies.
    pub(super) roots: Map<Id, Id>,
    /// Whether a step has relied on the first function's definitions to dominate their uses.
    pub(super) relies_on_dominance: bool,
    pub(super) budget: usize,
}

impl<'m> Proof<'m> {
    pub(super) fn new(
        modules: &'m Modules<'m>,
        old: Side<'m>,
        new: Side<'m>,
        budget: usize,
    ) -> Result<Self> {
        for (side, name) in [(old, "first"), (new, "second")] {
            if let Some(fault) = side
                .function
                .faults()
                .iter()
                .find(|it| !it.leaves_meaning())
            {
                let message = format!("the {name} module is malformed: {fault}");
                return Err(VerifyError::new(
                    VerifyErrorKind::Unproved,
                    Some(old.function.id()),
                    Vec::new(),
                    message,
                ));
            }
        }
        let (cfg, mut phis) = (Cfg::new(old.function), Map::default());
        for block in cfg.reverse_postorder() {
            let params = old.function.block(block).params().enumerate();
            phis.extend(params.map(|(index, param)| (param.id(), (block, index))));
        }
        let original = |block: Block<'_>| {
            Some(old.function.block_with_label(block.label())?.id())
                .filter(|&it| cfg.is_reachable(it))
        };
        Ok(Self {
            modules,
            old,
            new,
            phis,
            originals: new.function.blocks().map(original).collect(),
            counterparts: cfg.table(None),
            arrivals: cfg.table(Vec::new()),
            cfg,
            written: Map::default(),
            former_phis: Map::default(),
            runs: 0,
            repetitions: Vec::new(),
            matched_copies: Set::default(),
            traffic: (old.function.instructions().any(|it| modules.is_tangled(it)))
                .then(|| Traffic::new(new.function)),
            tangled: Vec::new(),
            cases: Map::default(),
            claims: Vec::new(),
            claimed: Set::default(),
            roots: Map::default(),
            relies_on_dominance: false,
            budget,
        })
    }

    pub(super) fn is_new(&self, id: Id) -> bool {
        id.0 >= self.old.module().id_bound()
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<()> {
        let left = self.budget.checked_sub(steps);
        self.budget = left.ok_or_else(|| {
            self.error(VerifyErrorKind::OverBudget, None, "it is over its budget")
        })?;
        Ok(())
    }

    /// Checks that definitions dominate their uses. The other steps assume that an id holds its
    /// most recent value, which is only true then.
    pub(super) fn require_dominance(&self) -> Result<()> {
        let [old, new] = &self.modules.contexts;
        let in_old = || undefined_use(old, self.old.function).map(|it| ("first", it));
        let in_new = undefined_use(new, self.new.function).map(|it| ("second", it));
        // If both functions have such a use, the second has most likely inherited it.
        let in_old = (self.relies_on_dominance || in_new.is_some())
            .then(in_old)
            .flatten();
        match in_old.or(in_new) {
            Some((name, finding)) => {
                Err(self.unproved(format_args!("in the {name} module, {}", finding.message())))
            }
            None => Ok(()),
        }
    }

    pub(super) fn differs(&self, block: Option<BlockId>, message: impl Display) -> VerifyError {
        self.error(VerifyErrorKind::Differs, block, message)
    }

    pub(super) fn unproved(&self, message: impl Display) -> VerifyError {
        self.error(VerifyErrorKind::Unproved, None, message)
    }

    fn error(
        &self,
        kind: VerifyErrorKind,
        block: Option<BlockId>,
        message: impl Display,
    ) -> VerifyError {
        VerifyError::new(
            kind,
            Some(self.old.function.id()),
            self.path_to(block),
            message,
        )
    }

    pub(super) fn path_to(&self, block: Option<BlockId>) -> Vec<Id> {
        let backwards = std::iter::successors(block, |&it| self.arrivals[it].first()?.source);
        let mut path: Vec<Id> = backwards.map(|it| self.label(it)).collect();
        path.reverse();
        path
    }

    pub(super) fn label(&self, block: BlockId) -> Id {
        self.old.function.block(block).label()
    }
}
