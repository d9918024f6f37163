//! SSA repair: makes each definition of a draft dominate its uses again.
//!
//! 1. A value whose type is not allowed in a phi is [rematerialized](rematerialize) wherever it no
//!    longer dominates a use.
//! 2. Any other value that no longer dominates its uses becomes a [`Problem`], with one definition,
//!    and a read in each block that has such a use.
//! 3. Each SSA variable becomes a problem too, with its assignments and the parameters that read
//!    it.
//!
//! The [solver] solves a problem by placing phis. If that would take too many phis, or one where
//! none is allowed, the problem is [spilled](spill) to a Function variable instead.

mod accesses;
mod promote;
mod rematerialize;
mod solver;
mod spill;
mod values;
mod visibility;

use smallvec::{SmallVec, smallvec};

use super::{Draft, EdgeRef, Nest, RewriteError};
use crate::analysis::Declarations;
use crate::binary::{Decoration, Id, Opcode};
use crate::collections::{Map, Set};
use crate::graph::PerBlock;
use crate::module::BlockId;
use solver::Solver;
use spill::Spills;
use values::Values;
use visibility::Visibility;

/// A short list, stored inline when it fits.
type Few<T> = SmallVec<[T; 4]>;

/// Where a value may be used without being passed as an argument.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scoping<'s> {
    /// Wherever its definition dominates, as SPIR-V allows.
    Dominance,
    /// Like `Dominance`, but the merge block of a loop may not have a phi.
    DominanceWithoutLoopResults,
    /// Like `Dominance`, but an image or a sampler that can be rematerialized is used only in its
    /// own block.
    DominanceWithLocalHandles,
    /// Like `Closed` for these values and for all that are not allowed in a phi, and like
    /// `Dominance` for the rest.
    ClosedFor(&'s Set<Id>),
    /// Only in the value's own region, and in the regions nested inside it.
    Closed,
}

pub(super) struct Phi {
    pub(super) id: Id,
    pub(super) ty: Id,
    pub(super) pairs: Few<(Id, BlockId)>,
}

pub(super) struct Repair {
    /// The phis of each block, starting with those of its parameters, in order.
    pub(super) phis: PerBlock<Vec<Phi>>,
    pub(super) variables: usize,
}

/// One variable or value to put into SSA form: where it is defined, and where it is read.
struct Problem {
    ty: Id,
    /// Each block that defines the variable, with the value that it has at the end of that block.
    definitions: Few<(BlockId, Id)>,
    assignments: Few<(EdgeRef, Id)>,
    /// The blocks that read the variable at their start, each with the id that the value read must
    /// have, if any.
    reads: Few<(BlockId, Option<Id>)>,
}

impl Problem {
    /// The id to name in an error: the first value that is defined, or else the first parameter.
    fn subject(&self) -> Id {
        let defined = self.definitions.first().map(|&(_, value)| value);
        defined
            .or(self.reads[0].1)
            .expect("a read of a variable is a parameter")
    }
    fn new(ty: Id) -> Self {
        Self {
            ty,
            definitions: Few::new(),
            assignments: Few::new(),
            reads: Few::new(),
        }
    }

    /// Whether every value that the variable can hold is either undefined or `RelaxedPrecision`.
    fn is_relaxed(&self, draft: &Draft<'_>) -> bool {
        let defined = self.definitions.iter().map(|it| it.1);
        let assigned = self.assignments.iter().map(|it| it.1);
        let mut values = defined
            .chain(assigned)
            .chain(self.reads.iter().filter_map(|it| it.1));
        values.all(|value| {
            draft
                .globals
                .is_decorated(value, Decoration::RelaxedPrecision)
                || draft
                    .globals
                    .definition(value)
                    .is_some_and(|it| it.opcode() == Opcode::Undef)
        })
    }

    /// Decorates `copy`, a new phi or load, with `NonUniform` if the value that it replaces has
    /// that decoration.
    fn decorate(&self, draft: &mut Draft<'_>, copy: Id) {
        let defined = self.definitions.first().map(|&(_, value)| value);
        if let Some(original) = self.reads.first().and_then(|read| defined.or(read.1))
            && draft.globals.is_decorated(original, Decoration::NonUniform)
        {
            draft.globals.mark(copy, Decoration::NonUniform);
        }
    }
}

pub(super) fn repair(
    draft: &mut Draft<'_>,
    nest: &Nest,
    scoping: Scoping<'_>,
) -> Result<Repair, RewriteError> {
    let visibility = Visibility::new(draft, nest, scoping);
    let mut values = Values::new(draft, nest);
    let mut undominated = values.undominated_uses(draft, &visibility)?;
    if rematerialize::run(draft, &values, &visibility, &undominated)? {
        values = Values::new(draft, nest);
        undominated = values.undominated_uses(draft, &visibility)?;
    }

    let mut solver = Solver::new(draft, &visibility, values);
    let mut spills = Spills::default();
    let mut solve = |draft: &mut Draft<'_>, problem: &Problem| {
        if !draft.body.uses_flags
            && let Some(id) = solver.keep_untouched_phi(draft, problem)
        {
            return Ok(smallvec![id]);
        }
        let may_spill = draft.globals.fits_a_variable(problem.ty);
        if may_spill && draft.body.uses_flags {
            return spills.spill(draft, problem);
        }
        solver
            .solve(draft, problem, may_spill)
            .map_or_else(|| spills.spill(draft, problem), Ok)
    };

    let mut renames: Map<(BlockId, Id), Id> = Map::default();
    for uses in undominated.chunk_by(|one, other| one.value == other.value) {
        let problem = Problem {
            definitions: smallvec![(uses[0].site.block, uses[0].value)],
            reads: uses.iter().map(|it| (it.user, None)).collect(),
            ..Problem::new(uses[0].site.ty)
        };
        renames.extend(
            uses.iter()
                .map(|it| (it.user, it.value))
                .zip(solve(draft, &problem)?),
        );
    }
    draft.rename(&renames)?;

    for problem in problems_of_variables(draft, nest)
        .iter()
        .filter(|it| !it.reads.is_empty())
    {
        solve(draft, problem)?;
    }
    let variables = spills.insert(draft);
    Ok(Repair {
        phis: solver.into_phis(draft),
        variables,
    })
}

fn problems_of_variables(draft: &Draft<'_>, nest: &Nest) -> Vec<Problem> {
    let mut problems: Vec<Problem> = draft
        .body
        .variables
        .iter()
        .map(|&ty| Problem::new(ty))
        .collect();
    for block in nest.order() {
        for param in &draft[block].params {
            problems[param.variable.0 as usize]
                .reads
                .push((block, Some(param.id)));
        }
        for edge in draft.edges(block) {
            for &(variable, value) in &draft[block].edges[edge.index].assignments {
                problems[variable.0 as usize]
                    .assignments
                    .push((edge, value));
            }
        }
    }
    problems
}
