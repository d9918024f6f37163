//! The rules of structured control flow, which hold under the Shader capability.
//!
//! The specification defines each construct as a set of blocks, and `spirv-val` builds every set.
//! Here no set is built. A header that dominates its merge block and continue target is their
//! immediate dominator, so its construct is a subtree of the dominator tree less their subtrees.
//! Such sets nest, membership is a comparison of intervals, and an edge that suits the innermost
//! construct at each of its ends suits all the others.

mod cases;
mod cycles;
mod depth;
mod edges;
mod headers;
mod nest;
mod selections;

use super::flow::Flow;
use super::report::Report;
use cycles::Cycles;
use nest::Nest;

pub(super) fn check(real: &Flow<'_>, report: &mut Report<'_>) {
    if !real.graph().has_edges() {
        return;
    }
    let structural = real.structural();
    let nest = Nest::new(&structural);
    let mut cycles = Cycles::check(real, &structural, report);
    let mut doubts = headers::check(real, &nest, &mut cycles, report);
    let crossings = edges::check(real, &nest, &cycles, &mut doubts, report);
    cases::check(real, &nest, crossings, report);
    selections::check(real, &structural, &cycles, &doubts, report);
    depth::check(real, &nest, report);
}

/// What the errors so far have put in doubt about one block. More findings there would only be
/// their echo.
#[derive(Clone, Copy, Default)]
struct Doubt {
    /// It is a header, and the extent of its construct is not known.
    extent: bool,
    /// It has a part in a faulty header, so it is not known who may branch to it.
    role: bool,
    /// Its branch is at fault.
    branch: bool,
}
