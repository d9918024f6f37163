//! The rules of structured control flow, which hold under the Shader capability.
//!
//! The specification defines each construct as a set of blocks, and `spirv-val` builds every such
//! set. This code builds none. A header that dominates its merge block and continue target is their
//! immediate dominator, so its construct is a subtree of the dominator tree, minus their subtrees.
//! Such sets nest, and membership is a comparison of intervals. If an edge is legal for the
//! innermost construct at each of its ends, it is legal for all the others.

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

/// What the errors so far leave uncertain about one block. Further findings about these things
/// would only be consequences of those errors, so they are not reported.
#[derive(Clone, Copy, Default)]
struct Doubt {
    /// The block is a header, and it is not known which blocks belong to its construct.
    extent: bool,
    /// The block is the merge block, continue target or loop header of a faulty construct, so it is
    /// not known which blocks may branch to it.
    role: bool,
    /// The block's terminator has already been reported.
    branch: bool,
}
