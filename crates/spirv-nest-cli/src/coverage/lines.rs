//! The counts of source lines.

use std::collections::BTreeMap;

use spirv_nest::{Block, Instruction, Module, Opcode, SourceLine};
use spirv_nest_passes::{Coverage, Runs};

type Lines<'m> = BTreeMap<(&'m str, u32), Runs>;

/// By file and line, the runs of the line's hottest instruction.
///
/// A compiler often gives the jump at the end of a construct the line of whatever came before it. So a
/// plain jump counts only for a line that it starts and that has no other code, such as `break;`.
pub(super) fn count<'m>(module: &'m Module<'m>, counts: &Coverage) -> Lines<'m> {
    let (mut code, mut jumps, mut previous) = (Lines::new(), Lines::new(), None);
    for block in module.functions().flat_map(|it| it.blocks()) {
        for (instruction, runs) in counts.instructions(block) {
            let Some(line) = line_of(module, instruction) else {
                continue;
            };
            let is_new = previous.replace(line) != Some(line);
            let lines = match instruction.opcode() {
                Opcode::Branch if is_new => &mut jumps,
                Opcode::Branch => continue,
                _ => &mut code,
            };
            let hottest = lines.entry((line.file(), line.line())).or_insert(runs);
            *hottest = std::cmp::max_by_key(runs, *hottest, |it| it.count);
        }
    }
    jumps.extend(code);
    jumps
}

/// The line of each instruction of a block that has one.
pub(super) fn lines_of<'m>(
    block: Block<'m>,
    counts: &Coverage,
) -> impl Iterator<Item = SourceLine<'m>> {
    (counts.instructions(block)).filter_map(move |it| line_of(block.function().module(), it.0))
}

/// `None` for an instruction that does nothing. A variable is declared in its function's first block,
/// wherever its line is.
fn line_of<'m>(module: &'m Module<'_>, instruction: Instruction<'_>) -> Option<SourceLine<'m>> {
    let is_code =
        !module.facts(instruction).is_debug_info() && instruction.opcode() != Opcode::Variable;
    module
        .source_line(instruction.offset())
        .filter(|it| is_code && it.line() > 0)
}
