//! Checks that a rewrite of control flow changed nothing else.
//!
//! # The model
//!
//! *Glue* is what a rewrite may add, move and remove: labels, merges, branches, phis and undefs,
//! and, under new ids, comparisons, logical operations, selects and Function variables. Everything
//! else is an *original instruction*, and is opaque: each time one runs, its result is a fresh
//! symbol. The exception is a value that cannot pass a phi, such as an access chain. Its symbol is a
//! hash of its operands, so a faithful copy has the same value.
//!
//! A *walk* first runs the original alone. When a branch meets a symbol, the walk chooses a concrete
//! value for it, once, aiming at an edge that has not run yet. Both functions then run side by side
//! under those choices, evaluating their glue. They must meet the same original instructions, in the
//! same order, on the same values and source lines, past the same controls and weights.
//!
//! # Limits
//!
//! This is a test, not a proof: walks cover edges, not all paths. An edge whose condition was fixed
//! by earlier choices gets a bounded number of tries, and [`Summary`] counts those that never ran.
//! A walk ends where the original's behaviour is undefined. The result's validity is not checked.

mod constructs;
mod declarations;
mod hints;
mod lockstep;
mod loops;
mod machine;
mod program;
mod side;
mod steer;
mod tangled;
mod value;

use std::fmt;

use fxhash::FxHashSet;

use crate::raw::{Function, Module};
use lockstep::Lockstep;
use program::Program;
use side::Side;
use steer::Planner;

/// How much of the original the comparison saw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub walks: usize,
    /// How many times an original instruction was compared.
    pub instructions: usize,
    pub edges_run: usize,
    /// The edges that no walk took, out of blocks that ran. Constant or repeated conditions close them.
    pub edges_closed: usize,
}

/// The first difference found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub fault: Fault,
    /// What differs, with the ids involved.
    pub detail: String,
    pub function: Option<u32>,
    /// The labels that the failing walk passed in the original, and in the result.
    pub paths: [Vec<u32>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A module does not parse, or refers to what is not there.
    Malformed,
    Version,
    /// A capability, name, decoration or anything else outside the blocks was lost or changed.
    Declaration,
    /// An id below the old bound has a new meaning, or a label that runs is gone.
    Id,
    /// Something other than glue was added.
    NotGlue,
    /// Another instruction runs, or none does.
    Instruction,
    /// One original instruction has two copies.
    Duplicate,
    Operand,
    SourceLine,
    /// The result branches on an undefined value.
    UndefinedBranch,
    /// A selection control or branch weights were lost or invented.
    Hint,
    /// A declared loop lost its control, or a tangled instruction entered or left it.
    Loop,
}

/// Compares a module with its rewritten form.
pub fn compare(original: &[u32], result: &[u32]) -> Result<Summary, Mismatch> {
    let parse = |words| Module::parse(words).map_err(|error| Fault::Malformed.with(error));
    let modules = [parse(original)?, parse(result)?];
    let original = Side::original(&modules[0])?;
    let result = Side::result(&modules[1], &original)?;
    declarations::compare_outlines(&original, &result)?;
    let mut comparison = Comparison {
        summary: Summary::default(),
        labels_run: FxHashSet::default(),
    };
    for (before, after) in modules[0].functions.iter().zip(&modules[1].functions) {
        if !before.blocks.is_empty() {
            let compared = comparison.function([(&original, before), (&result, after)]);
            compared.map_err(|mismatch| Mismatch {
                function: Some(before.id()),
                ..mismatch
            })?;
        }
    }
    declarations::compare_globals(&original, &result, &comparison.labels_run)?;
    Ok(comparison.summary)
}

struct Comparison {
    summary: Summary,
    labels_run: FxHashSet<u32>,
}

impl Comparison {
    fn function(&mut self, sides: [(&Side, &Function); 2]) -> Result<(), Mismatch> {
        let [original, result] = sides.map(|(side, function)| Program::new(side, function));
        let (original, result) = (original?, result?);
        hints::none_invented(original.function, result.function)?;
        let constructs = constructs::sound(original.function);
        let mut planner = Planner::new(&original);
        let mut lockstep = Lockstep::new(&original, &result, &constructs);
        while let Some(plan) = planner.next_plan()? {
            self.summary.walks += 1;
            self.summary.instructions += lockstep.walk(&plan)?;
        }
        let coverage = planner.coverage;
        for (block, edges) in coverage.blocks_run() {
            let label = original.label(block);
            if result.side.definition(label).is_none() {
                return Err(Fault::Id.with(format!("the label %{label} is gone")));
            }
            self.labels_run.insert(label);
            self.summary.edges_run += edges.iter().filter(|&&taken| taken).count();
            self.summary.edges_closed += edges.iter().filter(|&&taken| !taken).count();
        }
        loops::compare(
            &original,
            &result,
            &constructs,
            &coverage,
            &lockstep.counterparts,
        )
    }
}

impl Fault {
    fn with(self, detail: impl ToString) -> Mismatch {
        Mismatch {
            fault: self,
            detail: detail.to_string(),
            function: None,
            paths: Default::default(),
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(function) = self.function {
            write!(f, "in function %{function}: ")?;
        }
        f.write_str(&self.detail)?;
        for (side, path) in ["original", "result"].iter().zip(&self.paths) {
            if !path.is_empty() {
                write!(f, "\n  path in the {side}: {path:?}")?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Mismatch {}
