//! `restructure` and `normalize`. `docs/rewrites.md` says what they promise.

mod normalize;
mod report;
mod restructure;
mod tangled;

pub use normalize::normalize;
pub use report::{Change, Placement, Rewritten};
pub use restructure::restructure;
pub(crate) use restructure::structure;
pub(crate) use tangled::Tangled;

use crate::analysis::Context;
use crate::check::stray_use;
use crate::draft::{Cause, Draft, Patch, RewriteError};
use crate::module::{Function, Module};

/// No rewrite splits a switch, so one that is over the limit would stay in the result.
fn refuse_long_switches(module: &Module<'_>) -> Result<(), RewriteError> {
    for block in module.functions().flat_map(Function::blocks) {
        if let Some(count) = block.excess_cases() {
            let (function, offset) = (block.function().id(), block.terminator_offset());
            return Err(RewriteError::new(
                Some(function),
                offset,
                Cause::TooManyCases(count),
            ));
        }
    }
    Ok(())
}

/// A draft of a function whose values mean something. The repair would give any other use an undef,
/// and hide its producer's mistake.
fn open<'d>(
    context: &'d Context<'d>,
    function: Function<'d>,
    patch: &'d mut Patch,
) -> Result<Draft<'d>, RewriteError> {
    let draft = Draft::new(context, function, patch)?;
    match stray_use(context, function) {
        Some(stray) => Err(RewriteError::new(
            Some(function.id()),
            stray.offset(),
            Cause::StrayUse(stray.message().to_owned()),
        )),
        None => Ok(draft),
    }
}
