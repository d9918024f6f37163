//! Drops the debug information that WGSL has no place for, and that naga refuses.

use spirv_nest::{Decoration, Editor, Opcode};

use super::{Dialect, HostChange, Session};
use crate::PassError;

const PRINTF: &str = "NonSemantic.DebugPrintf";

/// Drops non-semantic instructions, and a source text that takes more than one instruction.
pub(super) fn drop(editor: &mut Editor<'_>, session: &mut Session) -> Result<(), PassError> {
    // naga supports `debugPrintfEXT`, unless a format string prints a vector.
    let can_print = || {
        let strings = editor.with_opcode(Opcode::String);
        let mut strings = strings.flat_map(|it| editor.operands(it).flatten());
        session.dialect == Dialect::Naga
            && !strings.any(|it| it.string().is_some_and(|it| it.contains("%v")))
    };
    let is_dropped =
        |name: &str| name.starts_with("NonSemantic.") && (name != PRINTF || !can_print());
    let dropped = editor.imports().filter(|it| is_dropped(&it.1));
    for (import, is_printf) in dropped.map(|it| (it.0, it.1 == PRINTF)).collect::<Vec<_>>() {
        editor.globals().remove_import(import)?;
        session
            .changes
            .extend(is_printf.then_some(HostChange::DroppedPrintf));
    }
    // Drop HLSL's decoration that links a buffer to its counter. It serves only reflection, and would keep
    // later passes from replacing either variable.
    if editor.has_opcode(Opcode::DecorateId) {
        let links = editor
            .annotations()
            .filter(|it| it.kind() == Decoration::CounterBuffer);
        for buffer in links.map(|it| it.target()).collect::<Vec<_>>() {
            editor
                .globals()
                .undecorate(buffer, Decoration::CounterBuffer);
        }
    }
    if editor.has_opcode(Opcode::SourceContinued) {
        editor.globals().remove_sources();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn debug_info_is_dropped() {
        let source = "OpExtension \"SPV_KHR_non_semantic_info\"
            %printf = OpExtInstImport \"NonSemantic.DebugPrintf\"
            %format = OpString \"x%v2f\"
            %entry = OpLabel
            %print = OpExtInst %void %printf !1 %format
            OpReturn";
        let mut session = Session::default();
        assert_effect!(source, &mut session, PASSES);
        assert_eq!(session.changes, [HostChange::DroppedPrintf]);
    }
}
