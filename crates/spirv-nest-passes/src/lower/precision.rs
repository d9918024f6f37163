//! Refuses the promises about floats that WGSL cannot keep. Its compilers may reassociate and fuse any
//! arithmetic, round in either direction, flush subnormals, and assume that there are no infinities or NaNs.

use spirv_nest::{
    Annotation, BuiltIn, Decoration, Editor, ExecutionMode, LiveModule, Opcode, Type,
};

use super::{Assumption, Session};
use crate::PassError;

pub(crate) fn is_float_control(mode: ExecutionMode) -> bool {
    any_of!(mode, ExecutionMode: DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve RoundingModeRTE
        RoundingModeRTZ FPFastMathDefault)
}

pub(super) fn require_assumption(
    editor: &mut Editor<'_>,
    session: &mut Session,
) -> Result<(), PassError> {
    let mut promises = Vec::new();
    let kinds = [
        Decoration::NoContraction,
        Decoration::FPRoundingMode,
        Decoration::FPFastMathMode,
        Decoration::Invariant,
    ];
    if kinds.iter().any(|&it| editor.may_have_decoration(it)) {
        let all = editor.annotations().filter(|it| kinds.contains(&it.kind()));
        promises.extend(all.filter_map(|it| Some((promise(editor, it)?, Some(it.target())))));
    }
    for opcode in [Opcode::ExecutionMode, Opcode::ExecutionModeId] {
        let modes = editor
            .with_opcode(opcode)
            .filter_map(|it| editor.get(it).word(2));
        let controls = modes.map(ExecutionMode).filter(|&it| is_float_control(it));
        promises.extend(controls.map(|it| (format!("the execution mode {it}"), None)));
    }
    if !promises.is_empty() && !session.relies_on(Assumption::Imprecise) {
        session
            .found
            .extend(promises.into_iter().map(|(what, subject)| {
                let cause = format!("{what}, which WGSL cannot promise");
                (cause, Some(Assumption::Imprecise), subject)
            }));
    }
    Ok(())
}

/// What a decoration asks for, unless WGSL keeps that promise too.
fn promise(module: &LiveModule, annotation: Annotation<'_>) -> Option<String> {
    let target = annotation.target();
    if annotation.kind() == Decoration::Invariant {
        let built_in = match annotation.member() {
            Some(member) => module.member_decoration(target, member, Decoration::BuiltIn),
            None => module.decoration(target, Decoration::BuiltIn),
        };
        let is_input = module.class_of(target) == Some(spirv_nest::StorageClass::Input);
        let is_position = built_in.and_then(Annotation::value) == Some(BuiltIn::Position.0);
        return (!is_position && !is_input)
            .then(|| "an invariant output other than the position".into());
    }
    let scalar = module.type_table().scalar_of(module.type_of(target)?)?;
    match annotation.kind() {
        Decoration::NoContraction => matches!(scalar, Type::Float { .. })
            .then(|| "`precise` arithmetic (NoContraction)".into()),
        kind => Some(format!("arithmetic with {kind}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::{HostChange, PASSES};
    use crate::snapshot::run;

    const PRECISE: &str = "OpDecorate %sum NoContraction
        %float = OpTypeFloat 32
        %x = OpUndef %float
        %entry = OpLabel
        %sum = OpFAdd %float %x %x
        OpReturn";

    #[test]
    fn precise_arithmetic_needs_the_assumption() {
        let mut session = Session::default();
        run(PRECISE, &mut session, PASSES);
        assert!(matches!(
            &session.found[..],
            [(_, Some(Assumption::Imprecise), _)]
        ));

        let mut session = Session::default();
        session.assumptions.push(Assumption::Imprecise);
        run(PRECISE, &mut session, PASSES);
        assert_eq!(session.found, []);
        assert_eq!(
            session.changes,
            [HostChange::Assumed(Assumption::Imprecise)]
        );
    }
}
