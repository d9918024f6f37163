//! Proves that a rewrite of control flow has kept a module's meaning. It shares no logic with the
//! rewrites, and needs no record of what they did.
//!
//! # The model
//!
//! **Glue** is what a rewrite may add: blocks, branches, merge instructions, phis and undefs, and under
//! new ids comparisons, selects, narrowed constants, Function variables with their loads and stores, and
//! copies of the pure instructions that make pointers and handles. Every other instruction is **original**,
//! and opaque: the proof knows only that equal operands in an equal state give an equal result.
//!
//! A **path** follows the branches of the first module. Each branch may go any way, unless its
//! condition is a constant. The claim is that on every path, the second module runs the same
//! original instructions in the same order on the same values. After an `OpUnreachable` it may do
//! anything, and an undefined value may become any value.
//!
//! The proof is an induction over pairs of places: the start of a block, and the start of the block
//! with the same label in the second module.
//!
//! | Step | Shows that |
//! |---|---|
//! | [`globals`] | declarations, names and decorations are the same, but for those of glue and of dead code |
//! | [`blocks`] | both blocks hold the same original instructions, on the same source lines |
//! | [`edges`] | for each way out of the first block, the glue leads to the next pair, past the same hints |
//! | [`values`] | each operand that has changed its id has kept its value |
//! | [`loops`] | each declared loop has kept its control, and its place around tangled instructions |
//! | [`convergence`] | invocations that were certain to reconverge before a tangled instruction still are |
//!
//! The first steps evaluate [`glue`] to symbolic terms, and leave **claims** that a term equals a
//! value of the first module. [`values`] propagates each claim backwards along the edges until it
//! is trivially true, as in regalloc2's checker but on demand. Every step is charged to one budget.

mod blocks;
mod convergence;
mod edges;
mod error;
mod globals;
mod glue;
mod loops;
mod proof;
mod side;
mod term;
mod values;

pub use error::{VerifyError, VerifyErrorKind};

use crate::limits::{PROOF_STEPS, PROOF_STEPS_PER_WORD};
use crate::module::Module;
use proof::{Modules, Proof};
use side::Side;

/// Proves that `after` runs the same instructions as `before`, in the same order and on the same
/// values, on every path. It also proves the other promises of [`restructure`](crate::restructure)
/// and [`normalize`](crate::normalize), about decorations, source lines, controls and loops.
///
/// The two modules must give the same ids to their original instructions and blocks, so this cannot
/// check an optimizer. Nor is it a validator: see [`check`](crate::check).
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let bytes = testkit::fixture("cases/irreducible-two-entries.spv");
/// let before = spirv_nest::Module::from_bytes(&bytes)?;
/// let after = spirv_nest::restructure(&before)?.into_module();
/// spirv_nest::verify(&before, &after)?;
/// # Ok(())
/// # }
/// ```
///
/// # Errors
///
/// If the modules differ, or no proof was found. [`VerifyError::kind`] says which.
pub fn verify(before: &Module<'_>, after: &Module<'_>) -> Result<(), VerifyError> {
    if before.words() == after.words() {
        return Ok(());
    }
    globals::compare(before, after)?;
    let modules = Modules::new(before, after);
    let mut budget =
        PROOF_STEPS + PROOF_STEPS_PER_WORD * (before.words().len() + after.words().len());
    for (old, new) in Side::all(before).zip(Side::all(after)) {
        if !old.is_same(new) {
            let mut proof = Proof::new(&modules, old, new, budget)?;
            proof.compare_frames()?;
            proof.compare_paths()?;
            proof.settle_claims()?;
            proof.require_originals_of_loads()?;
            let traffic = proof.traffic.take();
            proof.compare_loops(traffic.as_ref())?;
            if let Some(traffic) = &traffic {
                proof.compare_joins(traffic)?;
            }
            proof.require_dominance()?;
            budget = proof.budget;
        }
    }
    Ok(())
}
