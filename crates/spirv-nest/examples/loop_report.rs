//! Lists each loop with its depth, its source line and the texture samples inside it.
//!
//!     cargo run --example loop_report -- IN

use std::error::Error;
use std::fmt::Write;

use spirv_nest::{
    ConstructKind, ControlFlowStructurizer, Event, Instruction, Module, SourceLine, Type,
};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: loop_report IN".into());
    };
    let bytes = std::fs::read(input)?;
    print!("{}", loop_report(&Module::from_bytes(&bytes)?)?);
    Ok(())
}

pub(crate) fn loop_report(module: &Module) -> Result<String, Box<dyn Error>> {
    // A kernel need not declare its loops. A valid shader comes back as it is.
    let module = spirv_nest::restructure(module)?.into_module();
    let mut structurizer = ControlFlowStructurizer::new();
    let mut report = String::new();
    for function in module.functions() {
        let id = function.id().to_string();
        let name = module.name(function.id()).unwrap_or(&id).escape_debug();
        let mut depth = 0;
        for event in structurizer.structurize(function)?.walk() {
            match event {
                Event::EnterConstruct(it) if it.kind() == ConstructKind::Loop => {
                    depth += 1;
                    let (label, line) = (it.header().label(), at(it.header().source_line()));
                    writeln!(report, "{name}: loop {label}{line}, depth {depth}")?;
                    // Samples in nested constructs count too, but not samples in called functions.
                    let instructions = it.blocks().flat_map(|block| block.instructions());
                    for sample in instructions.filter(|&it| is_sample(&module, it)) {
                        let line = at(module.source_line(sample.offset()));
                        writeln!(report, "  {}{line}", sample.opcode())?;
                    }
                }
                Event::LeaveConstruct(it) if it.kind() == ConstructKind::Loop => depth -= 1,
                _ => {}
            }
        }
    }
    Ok(report)
}

/// Whether it reads memory through a sampled image.
fn is_sample(module: &Module, instruction: Instruction) -> bool {
    let first = module.operands(instruction).flatten().next();
    let ty = first.and_then(|it| module.value_type(it.id()?));
    matches!(ty, Some(Type::SampledImage { .. })) && module.facts(instruction).reads_memory()
}

fn at(line: Option<SourceLine>) -> String {
    let spell = |it: SourceLine| format!(" at {}:{}", it.file().escape_debug(), it.line());
    line.map(spell).unwrap_or_default()
}
