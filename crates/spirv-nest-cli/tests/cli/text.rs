//! Parts of the text form, and of embedded source, that no fixture has.

use spirv::Op;
use testkit::raw::{Inst, Module};

use crate::support::{changed, pipe};

/// The id of the first global with this opcode.
fn first(module: &Module, op: Op) -> u32 {
    module
        .globals
        .iter()
        .find(|inst| inst.op() == op)
        .unwrap()
        .id
}

fn defining(id: u32, inst: Inst) -> Inst {
    Inst { id, ..inst }
}

#[test]
fn unnamed_built_ins_and_specialization_constants_say_what_they_are() {
    let module = changed("phi-swap", |module| {
        let (uint, variable) = (first(module, Op::TypeInt), first(module, Op::Variable));
        module.bound = 200;
        module.globals.extend([
            Inst::new(
                Op::Decorate,
                &[variable, spirv::Decoration::BuiltIn as u32, 15],
            ),
            Inst::new(Op::Decorate, &[100, spirv::Decoration::SpecId as u32, 3]),
            Inst::value(Op::SpecConstant, uint, 100, &[12]),
            Inst::value(Op::SpecConstantOp, uint, 101, &[Op::IMul as u32, 100, 100]),
            Inst::value(Op::SpecConstant, uint, 102, &[777]),
        ]);
        let copy = Inst::value(Op::CopyObject, uint, 103, &[101]);
        module.functions[0].blocks[0].insts.insert(0, copy);
    });
    let run = pipe("show -", &module)
        .prints("%FragCoord = Variable ")
        .prints("%spec3 = SpecConstant u32 12 [SpecId 3]\n%101 = SpecConstantOp IMul u32 %spec3, %spec3\n\n");
    assert!(!run.text().contains("777"), "nothing uses it");
}

#[test]
fn embedded_source_is_joined_from_its_pieces() {
    let module = changed("phi-swap", |module| {
        let void = first(module, Op::TypeVoid);
        let string = |id, text: &[u8]| defining(id, Inst::with_string(Op::String, &[], text));
        module.bound = 200;
        module.globals.extend([
            string(100, b"old.comp"),
            Inst::with_string(Op::Source, &[0, 0, 100], b"caf\xC3"),
            Inst::with_string(Op::SourceContinued, &[], b"\xA9\r\nsecond"),
            defining(
                101,
                Inst::with_string(Op::ExtInstImport, &[], b"NonSemantic.Shader.DebugInfo.100"),
            ),
            string(102, b"new.comp"),
            string(103, b"one half, "),
            string(104, b"the other"),
            Inst::value(Op::ExtInst, void, 105, &[101, 35, 102, 103]),
            Inst::value(Op::ExtInst, void, 106, &[101, 102, 104]),
        ]);
    });
    pipe("show - --format html", &module)
        .prints("<h2>old.comp</h2><ol>\n<li value=1 data-row=0>café</li>\n<li value=2 data-row=1>second</li>")
        .prints("<h2>new.comp</h2><ol>\n<li value=1 data-row=2>one half, the other</li>");
}

#[test]
fn a_line_directive_renumbers_embedded_source() {
    let module = changed("phi-swap", |module| {
        module.bound = 200;
        module.globals.extend([
            defining(100, Inst::with_string(Op::String, &[], b"a.comp")),
            Inst::with_string(Op::Source, &[0, 0, 100], b"// preamble\n#line 1\nfirst"),
        ]);
        module.functions[0].blocks[0]
            .insts
            .insert(0, Inst::new(Op::Line, &[100, 1, 0]));
    });
    pipe("show - --format html", &module)
        .prints("<li value=1 data-row=2>first")
        .prints("<p data-row=2>");
}
