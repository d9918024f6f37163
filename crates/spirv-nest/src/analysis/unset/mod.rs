//! Finds the reads of variables whose value can matter before it is set.
//!
//! ```text
//! float t;                      t is unset
//! if (a > 0) t = 1;             t is unset if !(a > 0)
//! float u = t * 2;              and so is u, which is harmless so far
//! if (a > 1) colour = u;        a > 1 && !(a > 0) is impossible, so this is fine
//! if (b) colour = u;            b && !(a > 0) is possible: the read of t is reported
//! ```
//!
//! A cheap pass first finds the [`suspects`]: variables that are not plainly assigned before each use.
//! Most modules have none, and are done.
//!
//! The others are executed symbolically, with all paths at once, as after if-conversion. Each block runs
//! under its **path condition**, a boolean [formula](formulas) over the comparisons that the shader makes.
//! Each scalar of a variable or of an SSA value is a **cell**, which holds a symbolic [value](values) and
//! [marks](marks) that say under which condition it comes from an unset variable. Copies and arithmetic
//! pass marks on. A branch, an address, or a write to memory that others can see is a **use**, and reports
//! each mark whose condition can hold there. An instruction is left out if it passes no mark on, and is outside
//! the [`slice`](mod@slice) of values that conditions depend on.
//!
//! Calls are expanded, and a loop runs for its first iteration and for a few that stand for all later ones;
//! see [`passes`]. That can take exponential time, so the search has a budget that is linear in the module.

mod cells;
mod flow;
mod formulas;
mod layout;
mod marks;
mod memory;
mod operations;
mod passes;
mod ranges;
mod schedule;
mod settings;
mod slice;
mod suspects;
mod uses;
mod values;

use self::cells::Machine;
use self::formulas::{Formulas, Order};
pub(crate) use self::marks::Origin;
use self::slice::Slice;
use self::suspects::Suspects;
pub(crate) use self::uses::{Step, UnsetRead};
use crate::limits::{UNSET_STEPS, UNSET_STEPS_PER_WORD};
use crate::module::Module;

/// The result of [`unset_reads`].
#[derive(Default)]
pub(crate) struct UnsetReads {
    /// Each pair of an origin and a read comes once.
    pub(crate) reads: Vec<UnsetRead>,
    /// Whether the budget ran out, so that there may be more.
    pub(crate) is_cut_short: bool,
}

/// Searches all that the module's entry points run.
pub(crate) fn unset_reads(module: &Module<'_>) -> UnsetReads {
    let suspects = Suspects::find(module);
    if suspects.is_empty() {
        return UnsetReads::default();
    }
    let slice = Slice::of_conditions(module);
    // Each order of atoms is exponential on some shaders, and seldom on the same ones.
    let mut found = UnsetReads::default();
    for (order, steps) in [
        (Order::NewestFirst, UNSET_STEPS / 16),
        (Order::OldestFirst, UNSET_STEPS),
        (Order::NewestFirst, UNSET_STEPS),
    ] {
        let budget = steps + UNSET_STEPS_PER_WORD * module.words().len();
        let mut machine = Machine::new(module, &suspects, &slice, Formulas::new(order, budget));
        machine.run_entry_points();
        let (is_cut_short, reads) = (machine.formulas.is_exhausted(), machine.uses.into_reads());
        if !is_cut_short || reads.len() >= found.reads.len() {
            found = UnsetReads {
                reads,
                is_cut_short,
            };
        }
        if !is_cut_short {
            break;
        }
    }
    found
}
