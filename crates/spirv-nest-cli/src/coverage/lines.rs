//! Turns the counts of instructions into the counts of source lines.

use std::collections::{BTreeMap, HashSet};

use spirv_nest::{Block, Id, Instruction, Module, Opcode, SourceLine};
use spirv_nest_passes::{Coverage, Runs};

use super::is_code;

/// How often a source line ran.
#[derive(Clone, Copy)]
pub(crate) struct LineRuns<'m> {
    pub(crate) line: SourceLine<'m>,
    /// The runs of the line's most frequently executed instruction.
    pub(crate) runs: Runs,
    /// Whether some instruction of the line never ran, as in `if (failed) return;` when nothing failed.
    pub(crate) has_unexecuted_code: bool,
}

type Lines<'m> = BTreeMap<(&'m str, u32), LineRuns<'m>>;

/// The runs of each source line that has code, by file name and line number.
///
/// A compiler often gives the `OpBranch` at the end of a construct the line of whatever came before it.
/// So an `OpBranch` counts only in two cases: it is all the code of its line, as in `break;`, or it is
/// an arm of a condition on the same line, as in `if (done) break;`.
pub(super) fn count<'m>(module: &'m Module<'m>, counts: &Coverage) -> Lines<'m> {
    let blocks = || module.functions().flat_map(|it| it.blocks());
    let ends_of_constructs: HashSet<Id> = blocks().flat_map(ends_of_construct).collect();
    let is_arm_on = |line, block: Block<'_>| {
        let branches_on_line = |it: Block<'_>| {
            it.condition().is_some() && it.terminator().and_then(|it| line_of(module, it)) == line
        };
        !ends_of_constructs.contains(&block.label()) && block.predecessors().any(branches_on_line)
    };

    let (mut code, mut jumps, mut previous) = (Lines::new(), Lines::new(), None);
    for block in blocks() {
        for (instruction, runs) in counts.instructions(block) {
            let Some(line) = line_of(module, instruction) else {
                continue;
            };
            let starts_line = previous.replace(line) != Some(line);
            let lines = match instruction.opcode() {
                Opcode::Branch if is_arm_on(Some(line), block) => &mut code,
                Opcode::Branch if starts_line => &mut jumps,
                Opcode::Branch => continue,
                _ => &mut code,
            };
            let total = lines.entry((line.file(), line.line())).or_insert(LineRuns {
                line,
                runs,
                has_unexecuted_code: false,
            });
            total.runs = std::cmp::max_by_key(runs, total.runs, |it| it.count);
            total.has_unexecuted_code |= runs.count == 0;
        }
    }
    jumps.extend(code);
    jumps
}

/// The labels of the merge block and the continue target that a block declares.
fn ends_of_construct(header: Block<'_>) -> impl Iterator<Item = Id> {
    let merge = header.merge_info().into_iter();
    let ends = merge.flat_map(|it| [Some(it.merge_block()), it.continue_target()]);
    (ends.flatten()).map(move |it| header.function().block(it).label())
}

/// The source lines of a block's instructions, in order and with repeats.
pub(super) fn lines_of<'m>(
    block: Block<'m>,
    counts: &Coverage,
) -> impl Iterator<Item = SourceLine<'m>> {
    (counts.instructions(block)).filter_map(move |it| line_of(block.function().module(), it.0))
}

/// The source line of an instruction, if it has one and [is code](is_code).
pub(super) fn line_of<'m>(
    module: &'m Module<'_>,
    instruction: Instruction<'_>,
) -> Option<SourceLine<'m>> {
    module
        .source_line(instruction.offset())
        .filter(|it| it.line() > 0 && is_code(module, instruction))
}
