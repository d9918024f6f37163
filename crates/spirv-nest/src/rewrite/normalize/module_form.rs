//! What naga refuses outside functions: line markers, padding and big-endian words.

use crate::binary::{ByteOrder, Opcode, ReadWarning};
use crate::check::naga_module_hazards;
use crate::draft::{Patch, RewriteError};
use crate::module::{BlockId, Module};
use crate::rewrite::Rewritten;

pub(super) fn cure(result: Rewritten) -> Result<Rewritten, RewriteError> {
    let module = &result.module;
    if naga_module_hazards(module).is_empty() {
        return Ok(result);
    }
    let mut patch = Patch::new(module);
    move_line_markers(module, &mut patch);
    for warning in module
        .warnings()
        .iter()
        .filter(|it| matches!(it, ReadWarning::Padding { .. }))
    {
        patch.replace(warning.offset()..module.words().len(), Vec::new());
    }
    let module = patch
        .apply(module)?
        .with_byte_order(ByteOrder::LITTLE_ENDIAN);
    Ok(Rewritten { module, ..result })
}

/// Drops them, but repeats before a function's first block the line that would have reached it.
fn move_line_markers(module: &Module<'_>, patch: &mut Patch) {
    let mut markers = module
        .outside_bodies()
        .filter(|it| it.opcode().is_line_marker())
        .peekable();
    for function in module.functions() {
        let mut last = None;
        while let Some(marker) = markers.next_if(|marker| marker.offset() < function.offset()) {
            patch.replace(marker.offset()..marker.end(), Vec::new());
            last = Some(marker);
        }
        let entry = function.block(BlockId::ENTRY).offset();
        let is_overridden = module
            .instructions_in(function.offset()..entry)
            .any(|it| it.opcode().is_line_marker());
        if let Some(line) = last.filter(|it| it.opcode() == Opcode::Line && !is_overridden) {
            patch.replace(entry..entry, line.words().to_vec());
        }
    }
    markers.for_each(|marker| patch.replace(marker.offset()..marker.end(), Vec::new()));
}
