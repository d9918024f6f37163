//! The operands of an instruction.

use spirv_nest::{Id, Instruction, Module};

/// The id operands of an instruction, each with the index of its word. Its result type is none.
pub(crate) fn id_operands<'i>(
    module: &Module<'_>,
    instruction: Instruction<'i>,
) -> impl Iterator<Item = (usize, Id)> + use<'i> {
    let head = usize::from(instruction.result_type().is_some())
        + usize::from(instruction.result_id().is_some());
    let operands = module.operands(instruction).flatten();
    operands.filter_map(move |it| Some((it.index(), it.id()?)).filter(|it| it.0 > head))
}
