//! A demoted invocation only helps others. Where nobody needs its help, it may as well end.

use spirv_nest::analysis::Target;
use spirv_nest::{Capability, Editor, Instruction, Module, Opcode, Place, Rule};

use super::{LegalizeError, Outcome, Session};
use crate::cursor::{edit_each, functions_with, instructions};

pub(super) fn kill(module: &Module<'_>, _: &mut Session<'_>) -> Outcome {
    let has = |capability: Capability| module.capabilities().any(|it| it == capability);
    if !has(Capability::DemoteToHelperInvocation) {
        return Ok(None);
    }
    let demotes = |it: Instruction<'_>| it.opcode() == Opcode::DemoteToHelperInvocation;
    let functions = functions_with(module, demotes);
    let joins_subgroup = |it: Instruction<'_>| {
        module.facts(it).is_tangled() && !module.facts(it).takes_derivative() && !demotes(it)
    };
    if functions.is_empty() || module.instructions().any(joins_subgroup) {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    let void = editor.globals().declare_type(Opcode::TypeVoid, &[])?;
    let kill = editor.add_function(void, &[], |it| it.end(it.entry(), Opcode::Kill, &[]))?;
    editor.globals().set_name(kill, "kill")?;
    edit_each::<LegalizeError>(&mut editor, functions, |edit, tree| {
        for demotion in instructions(tree).filter(|&it| demotes(it)) {
            edit.compute(
                Place::Before(demotion),
                Opcode::FunctionCall,
                void,
                &[kill.0],
            )?;
            edit.remove(demotion)?;
        }
        Ok(())
    })?;
    let result = editor.finish()?;
    let lints = spirv_nest::lint(&result, Target::Vulkan);
    Ok(lints
        .findings()
        .iter()
        .all(|it| it.rule() != Rule::DivergentDerivative)
        .then_some(result))
}
