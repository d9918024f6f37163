//! The typed way to write instructions: a cursor at a place, and the builders that it hands out.

use std::ops::{Deref, DerefMut};

use super::error::{EditError, Result};
use super::{CodeEditor, Handle, Place};
use crate::binary::{Id, Opcode, StorageClass};
use crate::live::Inst;
use crate::op::{Builder, Sink};

const GLSL: &str = "GLSL.std.450";

/// A place in a block, at which instructions are appended one after the other. It dereferences to its
/// [`CodeEditor`], for types, constants and all other edits.
///
/// ```
/// use spirv_nest::{Editor, Module, op};
///
/// # let bytes = testkit::fixture("shaders/raymarch.spv");
/// let module = Module::from_bytes(&bytes)?;
/// let mut editor = Editor::new(&module);
/// // a - b becomes a + (-b).
/// for (inst, op::FSub { ty, operand_1, operand_2, .. }) in editor.find_all() {
///     let negated = editor.before(inst)?.ins().f_negate(ty, operand_2)?;
///     editor.rewrite(inst)?.f_add(ty, operand_1, negated)?;
/// }
/// assert!(!editor.has_opcode(spirv_nest::Opcode::FSub));
/// # assert_ne!(editor.finish()?.to_bytes(), bytes);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Cursor<'c> {
    pub(super) editor: &'c mut CodeEditor,
    /// The node before which it inserts.
    pub(super) at: Inst,
}

impl Deref for Cursor<'_> {
    type Target = CodeEditor;

    fn deref(&self) -> &CodeEditor {
        self.editor
    }
}

impl DerefMut for Cursor<'_> {
    fn deref_mut(&mut self) -> &mut CodeEditor {
        self.editor
    }
}

impl Cursor<'_> {
    /// The builder of the next instruction.
    pub fn ins(&mut self) -> Builder<Cursor<'_>> {
        Builder::new(Cursor {
            editor: self.editor,
            at: self.at,
        })
    }

    /// Adds a Function variable that holds a `pointee`, at the start of the function.
    ///
    /// # Errors
    ///
    /// If `pointee` is not a type, or `initializer` is not a global value.
    pub fn local_variable(
        &mut self,
        pointee: Id,
        initializer: Option<Id>,
    ) -> Result<Id, EditError> {
        let ty = self.pointer_type(StorageClass::Function, pointee)?;
        self.ins().variable(ty, StorageClass::Function, initializer)
    }

    /// A pointer to the part of `base` that `indexes` select. Its type is inferred. Without
    /// indexes, the result is `base` itself.
    ///
    /// # Errors
    ///
    /// If `base` is not a typed pointer, an index selects no part, or an operand is not defined
    /// here.
    pub fn pointer_to(&mut self, base: Id, indexes: &[Id]) -> Result<Id, EditError> {
        let (class, pointee) = self.pointer_parts(base)?;
        if indexes.is_empty() {
            return Ok(base);
        }
        let part = self.indexed_type(pointee, indexes)?;
        let ty = self.pointer_type(class, part)?;
        self.ins().access_chain(ty, base, indexes)
    }
}

impl Sink for Cursor<'_> {
    type Error = EditError;
    type Effect = Inst;

    fn value(self, opcode: Opcode, ty: Id, operands: &[u32]) -> Result<Id> {
        self.editor.add_value(self.at, opcode, ty, operands)
    }

    fn effect(self, opcode: Opcode, operands: &[u32]) -> Result<Inst> {
        self.editor.add(self.at, opcode, None, operands)
    }

    fn glsl(&mut self) -> Result<Id> {
        self.globals().import(GLSL)
    }
}

/// The sink of a builder whose instruction replaces an existing one. See [`CodeEditor::rewrite`].
pub struct Replacement<'r> {
    editor: &'r mut CodeEditor,
    inst: Inst,
}

impl Sink for Replacement<'_> {
    type Error = EditError;
    type Effect = Inst;

    fn value(self, opcode: Opcode, ty: Id, operands: &[u32]) -> Result<Id> {
        self.editor
            .overwrite(self.inst, opcode, Some(ty), operands)?;
        Ok(self
            .editor
            .get(self.inst)
            .result_id()
            .expect("it was given one"))
    }

    fn effect(self, opcode: Opcode, operands: &[u32]) -> Result<Inst> {
        self.editor
            .overwrite(self.inst, opcode, None, operands)
            .map(|()| self.inst)
    }

    fn glsl(&mut self) -> Result<Id> {
        self.editor.globals().import(GLSL)
    }
}

impl CodeEditor {
    /// A cursor at `place`.
    ///
    /// # Errors
    ///
    /// If the place is not inside a block.
    pub fn at(&mut self, place: Place<'_>) -> Result<Cursor<'_>, EditError> {
        let at = self.resolve(place)?;
        Ok(Cursor { editor: self, at })
    }

    /// A cursor before an instruction.
    ///
    /// # Errors
    ///
    /// As for [`at`](Self::at).
    pub fn before(&mut self, inst: Inst) -> Result<Cursor<'_>, EditError> {
        self.at(inst.before())
    }

    /// A cursor after an instruction.
    ///
    /// # Errors
    ///
    /// As for [`at`](Self::at).
    pub fn after(&mut self, inst: Inst) -> Result<Cursor<'_>, EditError> {
        self.at(inst.after())
    }

    /// A builder whose instruction replaces `instruction`, and keeps its handle, result id, name,
    /// decorations and source line. If the result type changes, the caller must make the uses fit.
    ///
    /// # Errors
    ///
    /// If `instruction` is not straight-line. The builder fails as [`replace`](Self::replace) does.
    pub fn rewrite(
        &mut self,
        instruction: impl Handle,
    ) -> Result<Builder<Replacement<'_>>, EditError> {
        let inst = self.subject(instruction, &[])?;
        Ok(Builder::new(Replacement { editor: self, inst }))
    }
}
