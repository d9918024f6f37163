//! What naga refuses outside functions: line markers, padding and big-endian words.

use crate::binary::{Instruction, Instructions, Opcode};
use crate::check::naga_module_hazards;
use crate::draft::{Functions, ModuleDraft, Origin};
use crate::module::Function;

pub(super) fn cure(module: &mut ModuleDraft<'_>) {
    let input = module.input();
    if naga_module_hazards(input).is_empty() {
        return;
    }
    module.is_canonical = true;
    let (mut globals, functions) = module.parts();
    let markers = || {
        input
            .outside_bodies()
            .filter(|it| it.opcode().is_line_marker())
    };
    for marker in markers() {
        globals.drop_instruction(Origin::Input(marker.offset()));
    }
    let mut markers = markers().peekable();
    for function in input.functions() {
        let before = std::iter::from_fn(|| markers.next_if(|it| it.offset() < function.offset()));
        if let Some(line) = before.last().filter(|it| it.opcode() == Opcode::Line) {
            repeat_inside(functions, function, line);
        }
    }
}

/// Puts `line` before the first block of `function`, unless another marker would have ended it.
fn repeat_inside(functions: &mut Functions, function: Function<'_>, line: Instruction<'_>) {
    let words = functions.words(function.module(), function.id());
    let ends_line =
        |it: &Instruction<'_>| it.opcode() == Opcode::Label || it.opcode().is_line_marker();
    if let Some(label) = Instructions::new(words, 0).find(ends_line)
        && label.opcode() == Opcode::Label
    {
        let (prologue, blocks) = words.split_at(label.offset());
        functions.set(function.id(), [prologue, line.words(), blocks].concat());
    }
}
