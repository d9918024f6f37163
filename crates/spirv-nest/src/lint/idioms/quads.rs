//! A test of an invocation's index against a multiple of 4, as in `if (index < 64)`, which keeps each quad
//! whole. Downsampling shaders narrow their quad operations in that way.
//!
//! A quad is four consecutive invocations of a subgroup. Vulkan does not promise that their indexes in the
//! workgroup are consecutive too, but such shaders rely on it.

use super::numbering::{Number, Numbering};
use crate::binary::{BuiltIn, Capability, Decoration, Instruction, Opcode, Relation};
use crate::module::Module;

const QUAD_SIZE: u64 = 4;

/// Whether a quad may be taken to have consecutive indexes in its workgroup. With this capability it can
/// be a square of 2 by 2 instead.
pub(super) fn are_linear(module: &Module<'_>) -> bool {
    !(module.capabilities()).any(|it| it == Capability::ComputeDerivativeGroupQuadsKHR)
}

/// Whether the integer comparison `x relation y` is such a test. `is_uniform` says whether a value is uniform
/// across the quad.
pub(super) fn keeps_quads_whole(
    numbering: &Numbering<'_>,
    (x, relation, y): (Number, Relation, Number),
    is_uniform: impl Fn(Number) -> bool,
) -> bool {
    let (index, constant, is_index_first) = match (numbering.constant(x), numbering.constant(y)) {
        (None, Some(constant)) => (x, constant.bits(), true),
        (Some(constant), None) => (y, constant.bits(), false),
        _ => return false,
    };
    // The first index on the upper side of the test.
    let boundary = match (relation, is_index_first) {
        (Relation::Less | Relation::GreaterOrEqual, true)
        | (Relation::Greater | Relation::LessOrEqual, false) => constant,
        (Relation::Equal | Relation::NotEqual, _) => return false,
        _ => constant.wrapping_add(1),
    };
    // An index may have a uniform product added to it, such as the subgroup's id times its size.
    let is_base = |it: Number| {
        is_uniform(it)
            && numbering
                .instruction(it)
                .is_some_and(|it| it.0.opcode() == Opcode::IMul)
    };
    let index = match numbering.instruction(index) {
        Some((add, &[x, y])) if add.opcode() == Opcode::IAdd && is_base(x) => y,
        Some((add, &[x, y])) if add.opcode() == Opcode::IAdd && is_base(y) => x,
        _ => index,
    };
    let module = numbering.function.module();
    boundary.is_multiple_of(QUAD_SIZE)
        && (numbering.invocation_axis(index) == Some(0)
            || numbering
                .instruction(index)
                .is_some_and(|it| loads_index(module, it.0)))
}

fn loads_index(module: &Module<'_>, load: Instruction<'_>) -> bool {
    let variable = load.id(3).filter(|_| load.opcode() == Opcode::Load);
    let built_in = variable.and_then(|it| module.decoration(it, Decoration::BuiltIn)?.value());
    matches!(
        built_in.map(BuiltIn),
        Some(BuiltIn::LocalInvocationIndex | BuiltIn::SubgroupLocalInvocationId)
    )
}
