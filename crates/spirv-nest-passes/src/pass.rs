//! The signature that every pass has, and pipelines of passes.

use spirv_nest::Editor;

use crate::PassError;

/// One step of a pipeline. `State` is what the steps share: their options, and what they report.
///
/// A pass starts with a valid module, and may leave repairs to the [end of the pass](Editor::run).
/// A pass that has nothing to do costs only a few lookups.
pub type Pass<State> = fn(&mut Editor<'_>, &mut State) -> Result<(), PassError>;

/// Runs `passes` in order on one live module. Nothing is written until [`Editor::finish`].
///
/// ```
/// use spirv_nest::{Editor, Module, Opcode};
/// use spirv_nest_passes::{PassError, run_passes};
///
/// fn drop_lines(editor: &mut Editor<'_>, dropped: &mut usize) -> Result<(), PassError> {
///     for line in editor.find(&[Opcode::Line]) {
///         if editor.label_of(line).is_some() {
///             editor.remove(line)?;
///             *dropped += 1;
///         }
///     }
///     Ok(())
/// }
///
/// # let bytes = testkit::fixture("shaders/raymarch.spv");
/// let module = Module::from_bytes(&bytes)?;
/// let (mut editor, mut dropped) = (Editor::new(&module), 0);
/// run_passes(&mut editor, &mut dropped, &[drop_lines])?;
/// assert!(dropped > 0 && editor.finish()?.to_bytes().len() < bytes.len());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// The error of the first pass that fails.
pub fn run_passes<State>(
    editor: &mut Editor<'_>,
    state: &mut State,
    passes: &[Pass<State>],
) -> Result<(), PassError> {
    passes
        .iter()
        .try_for_each(|pass| editor.run(|editor| pass(editor, state)))
}
