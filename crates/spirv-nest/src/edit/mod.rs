//! The public editor, on a [`LiveModule`](crate::LiveModule).
//!
//! Every edit is checked, and then applied to the live module at once. There are three kinds:
//!
//! | Editor | Changes | Leaves the module |
//! |---|---|---|
//! | [`GlobalsEditor`] | What stands outside functions | Valid |
//! | [`CodeEditor`] | Instructions and their operands | Valid |
//! | [`FunctionEditor`], [`FunctionBuilder`] | The graph of one function | In need of a [`repair`] |
//!
//! The repair accepts any graph and any use, so mistakes must be caught before it, by checks
//! against the function's [`outline`]. Work that concerns several instructions or functions is
//! recorded as an event, and waits for the end of the pass. There [`settle`] does it: repairs,
//! [inlining](whole), the checks of [`removals`], and [`interfaces`].

mod annotations;
mod builder;
mod code;
mod constructs;
mod cursor;
mod declarations;
mod duplicate;
mod encoding;
mod error;
mod function;
mod globals;
mod instructions;
mod interfaces;
mod jumps;
mod nesting;
mod operands;
mod outline;
mod params;
mod place;
mod removals;
mod repair;
mod retype;
mod settle;
mod shorthands;
mod signature;
mod types;
mod uses;
mod whole;

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

pub use builder::{FunctionBuilder, Goto};
pub use code::CodeEditor;
pub use constructs::Wrapper;
pub use cursor::{Cursor, Replacement};
pub use error::{EditError, EditErrorKind};
pub use function::FunctionEditor;
pub use globals::GlobalsEditor;
pub use place::{Handle, Place};

use crate::binary::Id;
use crate::collections::{Map, Set};
use crate::draft::{FunctionReader, Source};
use crate::module::Module;
use crate::rewrite::Tangled;
use crate::tree::{ControlFlowStructurizer, RegionTree};
use code::{Event, Scope};
use error::{Mistake, Result, require};
use nesting::Nesting;

/// Makes a changed copy of a module. The caller never writes a phi, a merge instruction or an entry
/// point's interface.
///
/// It dereferences to a [`CodeEditor`], which edits instructions and hands out the
/// [globals](CodeEditor::globals), and through that to the [`LiveModule`](crate::LiveModule), which shows
/// every edit at once. The input itself never changes, so its trees can be walked while they are edited.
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
    code: CodeEditor,
    source: Source<'m>,
    tangled: Tangled<'m>,
    /// The repaired words of each function, as computed at the end of an edit, with the number of
    /// events at that time. They are installed only at the end of the pass, so that later edits can
    /// continue from the function as it was edited.
    repaired: Map<Id, (Vec<u32>, usize)>,
    /// The functions that are known to be valid in the input.
    checked: Set<Id>,
    /// The functions that earlier passes have changed.
    changed: Set<Id>,
    /// The functions whose graph is no longer that of the input.
    rebuilt: Set<Id>,
    /// Whether the input is known to define every id that it uses.
    has_defined_ids: bool,
}

impl Deref for Editor<'_> {
    type Target = CodeEditor;

    fn deref(&self) -> &CodeEditor {
        &self.code
    }
}

impl DerefMut for Editor<'_> {
    fn deref_mut(&mut self) -> &mut CodeEditor {
        &mut self.code
    }
}

impl<'m> Editor<'m> {
    /// An editor that has changed nothing yet.
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            code: CodeEditor::new(module),
            source: Source::new(module),
            tangled: Tangled::new(module),
            repaired: Map::default(),
            checked: Set::default(),
            changed: Set::default(),
            rebuilt: Set::default(),
            has_defined_ids: false,
        }
    }

    /// Runs one pass of a pipeline, and then ends it: functions whose control flow has changed are
    /// repaired, calls are inlined, and interfaces are brought up to date. The next pass therefore starts
    /// from a valid module. A debug build also checks the module there; a release build does so once, in
    /// [`finish`](Self::finish).
    ///
    /// # Errors
    ///
    /// If the pass fails, or as for `finish`. The edits that the pass has already made are not
    /// undone.
    pub fn run<T, E: From<EditError>>(
        &mut self,
        pass: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        self.require_defined_ids()?;
        let result = pass(self)?;
        let has_changed = !self.events.is_empty();
        self.settle()?;
        if cfg!(debug_assertions) && has_changed {
            let module = self.snapshot()?;
            self.check_result(&module)?;
        }
        Ok(result)
    }

    /// The module in its current state, with the same ids, for an [analysis](crate::analysis) or a
    /// tree. This ends the current pass, as [`run`](Self::run) does, and costs nothing if nothing
    /// has changed.
    ///
    /// # Errors
    ///
    /// As for [`finish`](Self::finish), but without its last check.
    pub fn snapshot(&mut self) -> Result<Cow<'m, Module<'m>>, EditError> {
        self.require_defined_ids()?;
        self.settle()?;
        if !self.is_modified() {
            return Ok(Cow::Borrowed(self.source.input));
        }
        let module = self.module.finish(self.source.input)?;
        // The end of each pass has checked that no removed id is still used.
        if self.source.input.are_all_ids_defined() && !cfg!(debug_assertions) {
            module.note_all_ids_defined();
        }
        Ok(Cow::Owned(module))
    }

    /// Runs `edits` on the function of `tree`, as one step that succeeds or fails as a whole. If
    /// they change its control flow, its structure and its SSA form are repaired, and it loses the
    /// blocks that cannot run. A later call with the same tree continues from that state.
    ///
    /// Each call that changes control flow repairs the whole function, to learn whether it has succeeded.
    /// So make all the edits of a function in one call: a call for each site takes quadratic time.
    ///
    /// # Errors
    ///
    /// If `edits` fails, a removed value is still used, or a value cannot legally be carried to its
    /// use. Also if the function is invalid, has been removed, or belongs to another module. The
    /// function and the globals are then unchanged, and the editor can still be used.
    pub fn edit<T>(
        &mut self,
        tree: &RegionTree<'_>,
        edits: impl FnOnce(&mut FunctionEditor<'_>) -> Result<T, EditError>,
    ) -> Result<T, EditError> {
        self.try_edit(tree, edits)
    }

    /// Like [`edit`](Self::edit), for edits that can fail with the caller's own error type.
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
        let is_own = function.module().identity() == self.source.input.identity();
        require(is_own, Mistake::OtherModule(id))?;
        self.edit_with(id, Some(tree), edits)
    }

    /// Like [`try_edit`](Self::try_edit), for any function of the current module, old or new. Make
    /// all the edits of a function in one call, since each call repairs the whole function.
    ///
    /// # Errors
    ///
    /// As for [`edit`](Self::edit), and if the function has no tree.
    pub fn edit_function<T, E: From<EditError>>(
        &mut self,
        function: Id,
        edits: impl FnOnce(&mut FunctionEditor<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.edit_with(function, None, edits)
    }

    /// Runs edits on one function. `tree` is the function's tree in the input, if the caller has
    /// it.
    fn edit_with<T, E: From<EditError>>(
        &mut self,
        function: Id,
        tree: Option<&RegionTree<'_>>,
        edits: impl FnOnce(&mut FunctionEditor<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.require_valid_function(function)?;
        self.prepare_nesting(function, tree)?;
        self.attempt(|this| {
            let start = this.events.len();
            this.scope = Scope::Function(function);
            let mut editor = FunctionEditor {
                code: &mut this.code,
                function,
                replacements: Map::default(),
            };
            let result = edits(&mut editor)?;
            editor.settle_replacements()?;
            this.settle_locals(start)?;
            if this.events[start..].contains(&Event::NeedsRepair(function)) {
                let repaired = (this.repair(function)?, this.events.len());
                this.repaired.insert(function, repaired);
            }
            Ok(result)
        })
    }

    /// Gives the outline of a function its nesting, unless an earlier edit of this pass has.
    fn prepare_nesting(&mut self, id: Id, tree: Option<&RegionTree<'_>>) -> Result<()> {
        if self.outline(id).nesting.is_some() {
            return Ok(());
        }
        let (code, source) = (&mut self.code, &mut self.source);
        let original = source
            .input
            .function(id)
            .filter(|_| !self.rebuilt.contains(&id));
        let tree = match (original, tree) {
            (Some(_), Some(tree)) => tree,
            (Some(function), None) => &ControlFlowStructurizer::new().structurize(function)?,
            (None, _) => {
                let function = source
                    .reader
                    .read(source.input, code, &code.function_words(id))?;
                &ControlFlowStructurizer::new().structurize(function)?
            }
        };
        let nesting = Nesting::new(code, &code.outlines[&id], tree);
        code.outline(id).nesting = Some(nesting);
        Ok(())
    }

    /// Runs `change`, and undoes all that it did if it fails.
    fn attempt<T, E>(&mut self, change: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let checkpoint = self.checkpoint();
        let result = change(self);
        self.scope = Scope::Module;
        if result.is_ok() {
            self.module.commit();
        } else {
            self.roll_back(checkpoint);
            // The reader may have cached declarations that the rollback has removed.
            self.source.reader = FunctionReader::default();
        }
        result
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
        self.attempt(|this| {
            let mut builder = FunctionBuilder::new(&mut this.code, return_type, param_types)?;
            build(&mut builder)?;
            let (id, has_edges) = builder.finish()?;
            if has_edges {
                let words =
                    this.with_draft(id, |draft, _, tangled| repair::repair(draft, None, tangled))?;
                this.install(id, &words);
            }
            Ok(id)
        })
    }

    /// The edited module, in the byte order of the input.
    ///
    /// # Errors
    ///
    /// If something that has been removed is still used, a call does not fit its callee's parameters or
    /// cannot be inlined, [`check`](crate::check()) finds an error in a changed function, the ids run
    /// out, or the input uses an id that it does not define.
    pub fn finish(mut self) -> Result<Module<'static>, EditError> {
        Ok(self.checked_snapshot()?.into_owned().into_owned())
    }

    /// What [`finish`](Self::finish) would return, for a caller that still needs the editor
    /// afterwards.
    ///
    /// # Errors
    ///
    /// As for `finish`.
    pub fn checked_snapshot(&mut self) -> Result<Cow<'m, Module<'m>>, EditError> {
        let module = self.snapshot()?;
        self.check_result(&module)?;
        Ok(module)
    }
}
