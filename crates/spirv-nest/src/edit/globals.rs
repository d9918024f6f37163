//! The editor of globals, and its edits of capabilities, extensions, imports and entry points.

use std::ops::Deref;

use super::CodeEditor;
use super::code::{Event, Scope};
use super::encoding::{require_parameters, string};
use super::error::{EditError, Mistake, Result};
use crate::binary::{
    Capability, ExecutionMode, ExecutionModel, Id, Instruction, Opcode, OperandKind,
};
use crate::live::LiveModule;

const MODES: [Opcode; 2] = [Opcode::ExecutionMode, Opcode::ExecutionModeId];

/// Edits everything outside functions. Every other editor hands one out, and what it declares can
/// be used at once in all of them. It dereferences to the [`LiveModule`].
///
/// Every method that can make an id fails if the module's id bound is too low, or above SPIR-V's
/// limit.
pub struct GlobalsEditor<'e>(pub(super) &'e mut CodeEditor);

impl Deref for GlobalsEditor<'_> {
    type Target = LiveModule;

    fn deref(&self) -> &LiveModule {
        self.0
    }
}

impl GlobalsEditor<'_> {
    /// Declares a capability, unless the module already does.
    pub fn add_capability(&mut self, capability: Capability) {
        self.add_once(Opcode::Capability, &[capability.0]);
    }

    /// Removes a capability. The caller must make sure that nothing needs it.
    pub fn remove_capability(&mut self, capability: Capability) {
        self.drop_all(&[Opcode::Capability], |it| it.word(1) == Some(capability.0));
    }

    /// Declares an extension, unless the module already does.
    ///
    /// # Errors
    ///
    /// If the name holds a NUL or is too long for an instruction.
    pub fn add_extension(&mut self, name: &str) -> Result<(), EditError> {
        self.add_once(Opcode::Extension, &string(Opcode::Extension, name)?);
        Ok(())
    }

    /// Removes an extension. The caller must make sure that nothing needs it.
    pub fn remove_extension(&mut self, name: &str) {
        self.drop_all(&[Opcode::Extension], |it| it.string(1) == name);
    }

    /// Gets or makes the import of a set of extended instructions, such as `GLSL.std.450`.
    ///
    /// # Errors
    ///
    /// As for [`add_extension`](Self::add_extension).
    pub fn import(&mut self, name: &str) -> Result<Id, EditError> {
        let words = string(Opcode::ExtInstImport, name)?;
        if let Some((id, _)) = self.imports().find(|it| it.1 == name) {
            return Ok(id);
        }
        self.require_sound_bound()?;
        Ok(self.0.module.add(Opcode::ExtInstImport, None, &words))
    }

    /// Removes an import. The instructions of a non-semantic set are removed with it; any other set
    /// must be unused by the end of the pass.
    ///
    /// # Errors
    ///
    /// If `import` is not an import.
    pub fn remove_import(&mut self, import: Id) -> Result<(), EditError> {
        let inst = self
            .defining(import)
            .filter(|&it| self.opcode(it) == Opcode::ExtInstImport);
        self.0
            .drop_instruction(inst.ok_or(Mistake::IsNot(import, "an import"))?);
        self.0.release(import);
        Ok(())
    }

    /// Makes `function` an entry point. Its interface is filled in with the variables that it uses.
    ///
    /// # Errors
    ///
    /// If `function` is not a function, or as for [`add_extension`](Self::add_extension).
    pub fn add_entry_point(
        &mut self,
        model: ExecutionModel,
        function: Id,
        name: &str,
    ) -> Result<(), EditError> {
        self.0.require_function(function)?;
        let operands = [&[model.0, function.0], &*string(Opcode::EntryPoint, name)?].concat();
        self.add_once(Opcode::EntryPoint, &operands);
        self.0.record(Event::NewlyUsed(function));
        Ok(())
    }

    /// Gives the entry points of `function` a mode. `operands` replace those of the same mode.
    ///
    /// # Errors
    ///
    /// If `function` is not a function, or the operands do not fit the mode.
    pub fn set_execution_mode(
        &mut self,
        function: Id,
        mode: ExecutionMode,
        operands: &[u32],
    ) -> Result<(), EditError> {
        self.0.require_function(function)?;
        require_parameters(
            Opcode::ExecutionMode,
            OperandKind::ExecutionMode,
            mode.0,
            operands,
        )?;
        let operands = [&[function.0, mode.0], operands].concat();
        let ids = self
            .0
            .ids_among(Opcode::ExecutionMode, None, None, &operands)?;
        // A float control mode can be declared once for each width.
        let is_by_width = matches!(
            mode,
            ExecutionMode::DenormPreserve
                | ExecutionMode::DenormFlushToZero
                | ExecutionMode::SignedZeroInfNanPreserve
                | ExecutionMode::RoundingModeRTE
                | ExecutionMode::RoundingModeRTZ
                | ExecutionMode::FPFastMathDefault
        );
        let subject = &operands[..2 + usize::from(is_by_width)];
        self.drop_all(&MODES, |it| it.words_from(1).starts_with(subject));
        let opcode = if ids.len() > 1 {
            Opcode::ExecutionModeId
        } else {
            Opcode::ExecutionMode
        };
        self.0.module.insert_global(opcode, &operands);
        Ok(())
    }

    /// Removes a mode from the entry points of `function`.
    pub fn remove_execution_mode(&mut self, function: Id, mode: ExecutionMode) {
        self.drop_all(&MODES, |it| {
            it.words_from(1).starts_with(&[function.0, mode.0])
        });
    }

    /// Removes each `OpSource`, with the text that it embeds. Line markers stay.
    pub fn remove_sources(&mut self) {
        self.drop_all(&[Opcode::Source, Opcode::SourceContinued], |_| true);
    }

    /// Removes a function, with its entry points, modes, names and decorations. By the end of the
    /// pass, each call of it must be removed or inlined. If it has calls, its body stays until
    /// then.
    ///
    /// # Errors
    ///
    /// If `function` is not a function with a body.
    pub fn remove_function(&mut self, function: Id) -> Result<(), EditError> {
        self.0.require_function(function)?;
        let (entry_points, others): (Vec<_>, Vec<_>) = (self.users(function).into_iter())
            .partition(|&it| self.opcode(it) == Opcode::EntryPoint);
        if !entry_points.is_empty() {
            entry_points
                .into_iter()
                .for_each(|it| self.0.module.remove(it));
            self.drop_all(&MODES, |it| it.id(1) == Some(function));
        }
        match others.is_empty() && self.0.scope == Scope::Module {
            true => self.0.drop_function(function),
            false => self.0.record(Event::RemoveAfterInlining(function)),
        }
        Ok(())
    }

    fn add_once(&mut self, opcode: Opcode, operands: &[u32]) {
        if !self
            .with_opcode(opcode)
            .any(|it| self.get(it).words_from(1) == operands)
        {
            self.0.module.insert_global(opcode, operands);
        }
    }

    fn drop_all(&mut self, opcodes: &[Opcode], is_dropped: impl Fn(Instruction<'_>) -> bool) {
        for inst in self.find(opcodes) {
            if is_dropped(self.get(inst)) {
                self.0.module.remove(inst);
            }
        }
    }
}

impl CodeEditor {
    pub(super) fn drop_function(&mut self, function: Id) {
        self.module.replace_function(function, &[]);
        self.record(Event::Removed(function));
    }
}
