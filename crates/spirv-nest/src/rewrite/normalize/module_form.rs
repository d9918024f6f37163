//! Fixes what naga refuses outside functions: line markers, padding and big-endian words.

use crate::binary::{Instruction, Instructions, Opcode};
use crate::live::LiveModule;
use crate::module::Function;
use crate::rewrite::rewriter::Rewriter;

pub(super) fn fix(rewriter: &mut Rewriter<'_>) {
    let input = rewriter.input();
    let module = rewriter.module();
    module.make_canonical();
    let is_marker = |&it: &_| module.opcode(it).is_line_marker();
    for marker in module
        .globals_in_order()
        .filter(is_marker)
        .collect::<Vec<_>>()
    {
        module.remove(marker);
    }
    let mut markers = input
        .outside_bodies()
        .filter(|it| it.opcode().is_line_marker())
        .peekable();
    for function in input.functions() {
        let before = std::iter::from_fn(|| markers.next_if(|it| it.offset() < function.offset()));
        if let Some(line) = before.last().filter(|it| it.opcode() == Opcode::Line) {
            repeat_inside(module, function, line);
        }
    }
}

/// Repeats `line`, an `OpLine` from before `function`, in front of the function's first block,
/// unless another marker overrides it first.
fn repeat_inside(module: &mut LiveModule, function: Function<'_>, line: Instruction<'_>) {
    let words = module.body(function);
    let ends_line =
        |it: &Instruction<'_>| it.opcode() == Opcode::Label || it.opcode().is_line_marker();
    if let Some(label) = Instructions::new(words, 0).find(ends_line)
        && label.opcode() == Opcode::Label
    {
        let (prologue, blocks) = words.split_at(label.offset());
        module.set_body(function, [prologue, line.words(), blocks].concat());
    }
}
