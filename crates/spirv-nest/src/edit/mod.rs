//! The public editor.
//!
//! An edit changes a [`Draft`] as a plain graph: it cuts blocks and adds edges, and declares what it
//! means by merge instructions. The steps of `restructure` then make any jump legal, and the SSA
//! repair makes any use legal. Since those two accept everything, mistakes are caught before them,
//! against the order and the dominators of the input, which [`layout`] keeps through every edit.
//!
//! What concerns several functions waits for [`Editor::finish`]: [`calls`] follow their callees'
//! parameters, [`passes`] inline and promote, and [`removals`] and [`interfaces`] settle the globals.

mod annotations;
mod bodies;
mod builder;
mod calls;
mod constructs;
mod declarations;
mod encoding;
mod error;
mod finish;
mod function;
mod globals;
mod instructions;
mod interfaces;
mod jumps;
mod layout;
mod params;
mod passes;
mod removals;
mod signature;
mod uses;

pub use builder::{FunctionBuilder, Goto};
pub use constructs::Wrapper;
pub use error::{EditError, EditErrorKind};
pub use function::FunctionEditor;
pub use globals::GlobalsEditor;
pub use layout::{Added, Place};

use crate::analysis::Context;
use crate::binary::Id;
use crate::check::{Finding, Severity, check_function, undefined_id};
use crate::collections::{Map, Set};
use crate::draft::{Body, Draft, ModuleDraft, Scoping};
use crate::module::{Function, Module};
use crate::rewrite::{Tangled, structure};
use crate::tree::RegionTree;
use calls::Signatures;
use error::{Mistake, Result, require};
use function::Edits;
use passes::Requests;

/// Makes a changed copy of a module. The caller never writes a phi, a merge instruction or an entry
/// point's interface.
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
    /// Each function that has been edited, before its repair, so that later edits can go on from there.
    edited: Map<Id, (Body, Edits)>,
    signatures: Signatures,
    requests: Requests,
    specialized: Set<Id>,
    /// Whether the input is known to define every id that it uses.
    has_defined_ids: bool,
}

impl<'m> Editor<'m> {
    /// An editor that has changed nothing yet.
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            module: ModuleDraft::new(module),
            tangled: Tangled::new(module),
            edited: Map::default(),
            signatures: Signatures::default(),
            requests: Requests::default(),
            specialized: Set::default(),
            has_defined_ids: false,
        }
    }

    /// The module's globals.
    pub fn globals(&mut self) -> GlobalsEditor<'_> {
        GlobalsEditor(self.module.parts().0)
    }

    /// Runs `edits` on the function of `tree`, and repairs its structure and its SSA form. If they
    /// change nothing it stays word for word; otherwise it also loses the blocks that cannot run.
    ///
    /// A later call with the same tree goes on from there, at a cost that follows the function's size.
    ///
    /// # Errors
    ///
    /// If `edits` fails, a removed value is still used, or a value has no legal way to its use. Also
    /// if the function is invalid, has been removed, or belongs to another module. The function and the
    /// globals then stay as they were, and the editor can go on.
    pub fn edit<T>(
        &mut self,
        tree: &RegionTree<'_>,
        edits: impl FnOnce(&mut FunctionEditor<'_>) -> Result<T, EditError>,
    ) -> Result<T, EditError> {
        self.try_edit(tree, edits)
    }

    /// As [`edit`](Self::edit), for edits that can fail with an error of the caller's own.
    ///
    /// # Errors
    ///
    /// As for `edit`.
    pub fn try_edit<T, E: From<EditError>>(
        &mut self,
        tree: &RegionTree<'_>,
        edits: impl FnOnce(&mut FunctionEditor<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let (function, id) = (tree.function(), tree.function().id());
        self.require_editable(function)?;
        self.module.attempt(|globals, functions| {
            let (draft, earlier) = match self.edited.get(&id).cloned() {
                Some((body, edits)) => (
                    Draft {
                        function,
                        globals,
                        body,
                    },
                    Some(edits),
                ),
                None => (
                    Draft::new(function, globals).map_err(EditError::from)?,
                    None,
                ),
            };
            let mut editor = FunctionEditor {
                edits: earlier.unwrap_or_else(|| Edits::new(&draft, tree)),
                draft,
                is_changed: false,
            };
            let result = edits(&mut editor)?;
            if editor.is_changed {
                let (state, signature) = (
                    (editor.draft.body.clone(), editor.edits.clone()),
                    editor.new_signature(),
                );
                functions.set(id, editor.finish(&self.tangled)?);
                self.edited.insert(id, state);
                self.signatures.extend(signature.map(|it| (id, it)));
            }
            Ok(result)
        })
    }

    fn require_defined_ids(&mut self) -> Result<()> {
        if !self.has_defined_ids
            && let Some(error) = undefined_id(self.module.input())
        {
            return Err(Mistake::InvalidInput(Box::new(error)).into());
        }
        self.has_defined_ids = true;
        Ok(())
    }

    fn require_editable(&mut self, function: Function<'_>) -> Result<()> {
        self.require_defined_ids()?;
        let is_own = function.module().identity() == self.module.input().identity();
        require(is_own, Mistake::OtherModule(function.id()))?;
        require(
            !self.module.parts().0.is_removed(function.id()),
            Mistake::IsNot(function.id(), "defined any more"),
        )?;
        let is_checked = self.edited.contains_key(&function.id());
        match (!is_checked)
            .then(|| first_error(self.module.context(), function))
            .flatten()
        {
            Some(error) => Err(Mistake::InvalidInput(Box::new(error)).into()),
            None => Ok(()),
        }
    }

    /// Adds the function that `build` makes of blocks and gotos, and returns its id. It is given
    /// structured control flow as by [`restructure`](crate::restructure).
    ///
    /// ```
    /// use spirv_nest::{EditError, Editor, ExecutionMode, ExecutionModel, Module, Opcode};
    ///
    /// let empty = Module::empty_shader((1, 3));
    /// let mut editor = Editor::new(&empty);
    /// let void = editor.globals().declare_type(Opcode::TypeVoid, &[])?;
    /// let main = editor.add_function(void, &[], |function| {
    ///     let end = function.add_block();
    ///     function.jump(function.entry(), (end, &[]))?;
    ///     function.end(end, Opcode::Return, &[])
    /// })?;
    /// let mut globals = editor.globals();
    /// globals.add_entry_point(ExecutionModel::GLCompute, main, "main")?;
    /// globals.set_execution_mode(main, ExecutionMode::LocalSize, &[64, 1, 1])?;
    /// assert!(spirv_nest::check(&editor.finish()?).is_empty());
    /// # Ok::<(), EditError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `build` fails, a block has no terminator, or a value is not defined on every path to a use.
    /// The globals then stay as they were.
    pub fn add_function<E: From<EditError>>(
        &mut self,
        return_type: Id,
        param_types: &[Id],
        build: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<(), E>,
    ) -> Result<Id, E> {
        self.module.attempt(|mut globals, functions| {
            let mut builder = FunctionBuilder::new(globals.reborrow(), return_type, param_types)?;
            build(&mut builder)?;
            let (id, words) = builder.finish()?;
            let structured = || {
                let mut draft = Draft::new(functions.preview(&globals, &words)?, globals)?;
                structure(&mut draft, &self.tangled)?;
                draft.finish(Scoping::DominanceWithLocalHandles)
            };
            let words = structured().map_err(EditError::from)?.words;
            functions.set(id, words);
            self.signatures
                .insert(id, param_types.iter().copied().map(Some).collect());
            Ok(id)
        })
    }

    /// Makes a scalar specialization constant an ordinary one with these bits, and drops its
    /// `SpecId`. Bits beyond its width are ignored, and a bool is true unless all are zero.
    ///
    /// # Errors
    ///
    /// If `constant` is no such constant, or has been given a value already.
    pub fn specialize(&mut self, constant: Id, bits: u64) -> Result<(), EditError> {
        if self.specialized.contains(&constant) {
            return Err(Mistake::ChangedTwice(constant).into());
        }
        declarations::specialize(&mut self.module.parts().0, constant, bits)?;
        self.specialized.insert(constant);
        Ok(())
    }

    /// The new module, in the byte order of the old.
    ///
    /// # Errors
    ///
    /// If something that has been removed is still used, a call does not fit its callee's parameters or
    /// cannot be inlined, [`check`](crate::check()) finds an error in a changed function, the ids run
    /// out, or the input uses an id that it does not define.
    pub fn finish(mut self) -> Result<Module<'static>, EditError> {
        self.require_defined_ids()?;
        let (mut globals, functions) = self.module.parts();
        calls::follow(&globals, functions, &self.signatures)?;
        self.requests
            .carry_out(&mut globals, functions, &self.tangled)?;
        removals::settle(&mut globals, functions)?;
        interfaces::update(&mut globals, functions);

        let changed: Set<Id> = functions.changed_ids().collect();
        let module = self.module.finish()?;
        let context = Context::new(&module);
        let error = (module.functions())
            .filter(|function| changed.contains(&function.id()))
            .find_map(|function| first_error(&context, function));
        match error {
            Some(error) => Err(Mistake::InvalidResult(Box::new(error)).into()),
            None => Ok(module),
        }
    }
}

fn first_error(context: &Context<'_>, function: Function<'_>) -> Option<Finding> {
    let mut findings = check_function(context, function).into_iter();
    findings.find(|finding| finding.severity() == Severity::Error)
}
