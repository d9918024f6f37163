//! Puts debug markers wherever they are allowed, including lines before labels, parameters and
//! functions.

use fastrand::Rng;
use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};

use super::Dice;
use crate::builder::{UINT, VOID, literal};
use crate::raw::{Inst, Module};

pub(super) fn scatter(rng: &mut Rng, module: &mut Module) {
    let [set, file, source, unit, one, two] = [0, 1, 2, 3, 4, 5].map(|index| module.bound + index);
    let mut bound = module.bound + 6;
    let debug = |id: u32, op: Debug, operands: &[u32]| {
        Inst::value(
            Op::ExtInst,
            VOID,
            id,
            &[&[set, op as u32], operands].concat(),
        )
    };
    let after = |module: &Module, op: Op| {
        module
            .globals
            .iter()
            .position(|it| it.op() == op)
            .expect("a shader has one")
    };
    let import = [
        Inst::with_string(Op::Extension, &[], b"SPV_KHR_non_semantic_info"),
        Inst::value(
            Op::ExtInstImport,
            0,
            set,
            &literal("NonSemantic.Shader.DebugInfo.100"),
        ),
    ];
    let index = after(module, Op::MemoryModel);
    module.globals.splice(index..index, import);
    module.globals.insert(
        after(module, Op::ExecutionMode) + 1,
        Inst::value(Op::String, 0, file, &literal("markers.comp")),
    );
    module.globals.extend([
        Inst::value(Op::Constant, UINT, one, &[1]),
        Inst::value(Op::Constant, UINT, two, &[2]),
        debug(source, Debug::DebugSource, &[file]),
        debug(unit, Debug::DebugCompilationUnit, &[one, two, source, two]),
    ]);
    let line = |rng: &mut Rng| match rng.below(8) {
        0 | 1 => Some(Inst::new(Op::Line, &[file, rng.u32(1..9), 1])),
        2 => Some(Inst::new(Op::NoLine, &[])),
        _ => None,
    };
    module.globals.extend(line(rng));
    for function in &mut module.functions {
        function.head.splice(1..1, line(rng));
        function.head.extend(line(rng));
        function.tail.splice(..0, line(rng));
        for block in &mut function.blocks[1..] {
            block.before.extend(line(rng));
            let code = block.phis().count()
                + block
                    .insts
                    .iter()
                    .filter(|it| matches!(it.op(), Op::Line | Op::NoLine))
                    .count();
            let end = block.insts.len() - 1 - usize::from(block.merge().is_some());
            while code <= end && rng.percent(40) {
                let number = rng.pick(&[one, two]);
                let marker = match rng.below(6) {
                    0 => debug(bound, Debug::DebugNoLine, &[]),
                    1 => debug(bound, Debug::DebugNoScope, &[]),
                    2 | 3 => debug(bound, Debug::DebugScope, &[unit]),
                    _ => debug(bound, Debug::DebugLine, &[source, number, number, one, one]),
                };
                block.insts.insert(code + rng.below(end - code + 1), marker);
                bound += 1;
            }
        }
    }
    module.bound = bound;
}
