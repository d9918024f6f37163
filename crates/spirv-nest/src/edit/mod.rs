//! The public editor.
//!
//! An edit changes a [`Draft`] as a plain graph: it cuts blocks and adds edges, and declares what it
//! means by merge instructions. The steps of `restructure` then make any jump legal, and the SSA
//! repair makes any use legal. Since those two accept everything, mistakes are caught before them,
//! against the order and the dominators of the input, which [`layout`] keeps through every edit.

mod bodies;
mod constructs;
mod declarations;
mod error;
mod finish;
mod function;
mod instructions;
mod jumps;
mod layout;
mod params;

pub use constructs::Wrapper;
pub use error::EditError;
pub use function::FunctionEditor;
pub use layout::Place;

use crate::analysis::Context;
use crate::binary::Id;
use crate::check::{Finding, Severity, check_function};
use crate::collections::Set;
use crate::draft::{Draft, ModuleDraft};
use crate::module::{Function, Module};
use crate::rewrite::Tangled;
use crate::tree::RegionTree;
use error::{Mistake, Result};

/// Makes a changed copy of a module, one function at a time. The caller never writes a phi or a
/// merge instruction.
///
/// The module itself never changes, so its trees can be walked while they are edited.
///
/// ```
/// use spirv_nest::{ControlFlowStructurizer, Editor, Event, LoopControl, Module};
///
/// # let bytes = testkit::fixture("shaders/raymarch.spv");
/// let module = Module::from_bytes(&bytes)?;
/// let mut editor = Editor::new(&module);
/// for function in module.functions() {
///     let tree = ControlFlowStructurizer::new().structurize(function)?;
///     editor.edit(&tree, |edit| {
///         for event in tree.walk() {
///             if let Event::EnterConstruct(it) = event
///                 && it.kind() == spirv_nest::ConstructKind::Loop
///             {
///                 edit.set_loop_control(it.header().label(), LoopControl::DONT_UNROLL, &[])?;
///             }
///         }
///         Ok(())
///     })?;
/// }
/// let edited = editor.finish()?.to_bytes();
/// # assert_ne!(edited, bytes);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Editor<'m> {
    module: ModuleDraft<'m>,
    tangled: Tangled<'m>,
    /// The functions and specialization constants that have been changed.
    changed: Set<Id>,
}

impl<'m> Editor<'m> {
    /// An editor that has changed nothing yet.
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            module: ModuleDraft::new(module),
            tangled: Tangled::new(module),
            changed: Set::default(),
        }
    }

    /// Runs `edits` on the function of `tree`, and repairs its structure and its SSA form. If they
    /// change nothing it stays word for word; otherwise it also loses the blocks that cannot run.
    ///
    /// # Errors
    ///
    /// If `edits` fails, a removed value is still used, or a value has no legal way to its use. Also
    /// if the function is invalid, was changed before, or belongs to another module. It then stays
    /// as it was, and the editor can go on.
    pub fn edit<T>(
        &mut self,
        tree: &RegionTree<'_>,
        edits: impl FnOnce(&mut FunctionEditor<'_>) -> Result<T, EditError>,
    ) -> Result<T, EditError> {
        let function = tree.function();
        if function.module().identity() != self.module.input().identity() {
            return Err(Mistake::OtherModule(function.id()).into());
        }
        if self.changed.contains(&function.id()) {
            return Err(Mistake::ChangedTwice(function.id()).into());
        }
        if let Some(error) = first_error(self.module.context(), function) {
            return Err(Mistake::InvalidInput(error).into());
        }
        self.module.attempt(|globals, functions| {
            let draft = Draft::new(function, globals)?;
            let mut editor = FunctionEditor::new(draft, tree);
            let result = edits(&mut editor)?;
            if editor.is_changed {
                functions.set(function.id(), editor.finish(&self.tangled)?);
                self.changed.insert(function.id());
            }
            Ok(result)
        })
    }

    /// Makes a scalar specialization constant an ordinary one with these bits, and drops its
    /// `SpecId`. Bits beyond its width are ignored, and a bool is true unless all are zero.
    ///
    /// # Errors
    ///
    /// If `constant` is no such constant, or has been given a value already.
    pub fn specialize(&mut self, constant: Id, bits: u64) -> Result<(), EditError> {
        if self.changed.contains(&constant) {
            return Err(Mistake::ChangedTwice(constant).into());
        }
        declarations::specialize(&mut self.module.parts().0, constant, bits)?;
        self.changed.insert(constant);
        Ok(())
    }

    /// The new module, in the byte order of the old.
    ///
    /// # Errors
    ///
    /// If [`check`](crate::check()) finds an error in a changed function, or the ids run out.
    pub fn finish(self) -> Result<Module<'static>, EditError> {
        let module = self.module.finish()?;
        let context = Context::new(&module);
        let error = (module.functions())
            .filter(|function| self.changed.contains(&function.id()))
            .find_map(|function| first_error(&context, function));
        match error {
            Some(error) => Err(Mistake::InvalidResult(error).into()),
            None => Ok(module),
        }
    }
}

fn first_error(context: &Context<'_>, function: Function<'_>) -> Option<Finding> {
    let mut findings = check_function(context, function).into_iter();
    findings.find(|finding| finding.severity() == Severity::Error)
}
