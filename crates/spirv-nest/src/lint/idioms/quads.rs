//! A test of an invocation's index against a multiple of 4, as in `if (index < 64)`, which keeps each quad
//! whole. Downsampling shaders narrow their quad operations in that way.
//!
//! A quad is four consecutive invocations of a subgroup. Vulkan does not promise that their indexes in the
//! workgroup are consecutive too, but such shaders rely on it.

use super::numbering::{Number, Numbering};
use crate::binary::{BuiltIn, Capability, Decoration, Opcode, Relation};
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
    let is_whole_quads = |&factor: &Number| {
        (numbering.constant(factor)).is_some_and(|it| it.bits().is_multiple_of(QUAD_SIZE))
            || loaded_built_in(numbering, factor) == Some(BuiltIn::SubgroupSize)
    };
    // An index may have a uniform number of whole quads added to it, such as the subgroup's id times its size.
    let is_base = |it: Number| {
        is_uniform(it)
            && numbering.instruction(it).is_some_and(|(product, factors)| {
                product.opcode() == Opcode::IMul && factors.iter().any(is_whole_quads)
            })
    };
    let index = match numbering.instruction(index) {
        Some((add, &[x, y])) if add.opcode() == Opcode::IAdd && is_base(x) => y,
        Some((add, &[x, y])) if add.opcode() == Opcode::IAdd && is_base(y) => x,
        _ => index,
    };
    boundary.is_multiple_of(QUAD_SIZE)
        && (numbering.invocation_axis(index) == Some(0)
            || matches!(
                loaded_built_in(numbering, index),
                Some(BuiltIn::LocalInvocationIndex | BuiltIn::SubgroupLocalInvocationId)
            ))
}

fn loaded_built_in(numbering: &Numbering<'_>, value: Number) -> Option<BuiltIn> {
    let (load, _) = numbering.instruction(value)?;
    let variable = load.id(3).filter(|_| load.opcode() == Opcode::Load)?;
    let decoration = numbering
        .function
        .module()
        .decoration(variable, Decoration::BuiltIn)?;
    decoration.value().map(BuiltIn)
}
