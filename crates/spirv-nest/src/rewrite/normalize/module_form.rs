//! What naga refuses outside functions: line markers, padding and big-endian words.

use crate::binary::{Instruction, Opcode};
use crate::check::naga_module_hazards;
use crate::live::LiveModule;
use crate::module::Function;
use crate::rewrite::rewriter::Rewriter;

pub(super) fn fix(rewriter: &mut Rewriter<'_>) {
    let input = rewriter.input();
    if naga_module_hazards(input).is_empty() {
        return;
    }
    let module = rewriter.module();
    module.make_canonical();
    let markers = || {
        input
            .outside_bodies()
            .filter(|it| it.opcode().is_line_marker())
    };
    for marker in markers() {
        module.remove(module.handle_of(marker).expect("it is the input's"));
    }
    let mut markers = markers().peekable();
    for function in input.functions() {
        let before = std::iter::from_fn(|| markers.next_if(|it| it.offset() < function.offset()));
        if let Some(line) = before.last().filter(|it| it.opcode() == Opcode::Line) {
            repeat_inside(module, function, line);
        }
    }
}

/// Puts `line` before the first block of `function`, unless another marker would have ended it.
fn repeat_inside(module: &mut LiveModule, function: Function<'_>, line: Instruction<'_>) {
    let ends_line = |opcode: Opcode| opcode == Opcode::Label || opcode.is_line_marker();
    let end = module
        .code(function.id())
        .find(|&it| ends_line(module.opcode(it)));
    if let Some(label) = end.filter(|&it| module.opcode(it) == Opcode::Label) {
        module.insert(label, Opcode::Line, line.words_from(1));
    }
}
