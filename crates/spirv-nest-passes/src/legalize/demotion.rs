//! Turns demotions into kills. A demoted invocation only helps its neighbours, so it may end if no
//! derivative or subgroup operation needs it.
//!
//! naga reads no demotion, so the edit never has to be undone: if a kill would take a needed invocation
//! from its quad, the shader is refused.

use spirv_nest::analysis::Target;
use spirv_nest::{Editor, Opcode, Rule, Type};

use super::support::objection_to_opcode;
use crate::PassError;
use crate::lower::{Session, kill_function};

pub(super) fn kill(editor: &mut Editor<'_>, session: &mut Session) -> Result<(), PassError> {
    let demotions = editor.find(&[Opcode::DemoteToHelperInvocation]);
    if demotions.is_empty() {
        return Ok(());
    }
    let code = editor
        .functions()
        .into_iter()
        .flat_map(|it| editor.instructions(it));
    let mut has_derivative = false;
    for inst in code.filter(|&it| editor.opcode(it) != Opcode::DemoteToHelperInvocation) {
        let facts = editor.facts(inst);
        if facts.is_tangled() && !facts.takes_derivative() {
            return Ok(());
        }
        has_derivative |= facts.takes_derivative();
    }

    let (void, kill) = (editor.type_id(Type::Void)?, kill_function(editor)?);
    let blocks: Vec<_> = demotions.iter().map(|&it| editor.label_of(it)).collect();
    for demotion in demotions {
        editor
            .before(demotion)?
            .ins()
            .function_call(void, kill, &[])?;
        editor.remove(demotion)?;
    }
    if has_derivative {
        let lints = spirv_nest::lint_uniformity(&*editor.snapshot()?, Target::Vulkan);
        if lints
            .findings()
            .iter()
            .any(|it| it.rule() == Rule::DivergentDerivative)
        {
            let cause = objection_to_opcode(Opcode::DemoteToHelperInvocation);
            session
                .found
                .extend(blocks.into_iter().map(|it| (cause.clone(), None, it)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::FIRST_PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_demotion_after_the_last_derivative_becomes_a_kill() {
        let source = "; version 1.6
            OpCapability DemoteToHelperInvocation
            ; own entry points
            OpEntryPoint Fragment %main \"main\"
            OpExecutionMode %main OriginUpperLeft
            %float = OpTypeFloat 32
            %x = OpUndef %float
            %entry = OpLabel
            %slope = OpDPdx %float %x
            OpDemoteToHelperInvocation
            OpReturn";
        let mut session = Session::default();
        assert_effect!(source, &mut session, FIRST_PASSES);
        assert_eq!(session.found, []);
    }
}
