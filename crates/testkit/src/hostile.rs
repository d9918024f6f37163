//! Hostile text, for testing that every output format escapes names and source.

use spirv::Op;

use crate::raw::{Inst, Module};

/// Unescaped, this would end a script, a DOT string and a JSON string, colour a terminal, and
/// reverse the direction of a line.
pub const TEXT: &str = "</script><img> \"] &lt; \\N {{title}} \x1B[31m\u{9B}\x7F\u{202E}\r.";

/// A shader that has [`TEXT`] for each of its names, its file's name and its embedded source.
pub fn module() -> Vec<u8> {
    let mut module = Module::parse(&crate::fixture_words("cases/wide-selector.spv")).unwrap();
    let (file, text) = (module.bound, TEXT.as_bytes());
    module.bound += 1;
    for inst in &mut module.globals {
        match inst.op() {
            Op::Name => *inst = Inst::with_string(Op::Name, &inst.args[..1], text),
            Op::EntryPoint => *inst = Inst::with_string(Op::EntryPoint, &inst.args[..2], text),
            _ => {}
        }
    }
    let (block, _) = module
        .globals
        .iter()
        .map(|it| (it.id, it.op()))
        .find(|it| it.1 == Op::TypeStruct)
        .unwrap();
    let first_name = module
        .globals
        .iter()
        .position(|it| it.op() == Op::Name)
        .unwrap();
    let debug = [
        Inst {
            id: file,
            ..Inst::with_string(Op::String, &[], text)
        },
        Inst::with_string(Op::Source, &[0, 0, file], text),
        Inst::with_string(Op::MemberName, &[block, 0], text),
    ];
    module.globals.splice(first_name..first_name, debug);
    module.functions[0].blocks[0]
        .insts
        .insert(0, Inst::new(Op::Line, &[file, 1, 1]));
    crate::to_bytes(&module.assemble())
}
