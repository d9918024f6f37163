//! The editor of globals, and what a module says about itself: capabilities, extensions, imports and
//! entry points.

use super::encoding::{encode, id_operands, require_parameters, string};
use super::error::{EditError, Mistake, Result, require};
use crate::binary::{
    Capability, ExecutionMode, ExecutionModel, Id, Instruction, Opcode, OperandKind,
};
use crate::draft::{Globals, Origin};

/// Edits what stands outside functions. [`Editor`](super::Editor),
/// [`FunctionEditor`](super::FunctionEditor) and [`FunctionBuilder`](super::FunctionBuilder) each hand
/// one out, and what it makes can be used at once in all of them.
///
/// Whatever can make an id fails if the module's id bound is too low, or above SPIR-V's limit.
pub struct GlobalsEditor<'e>(pub(super) Globals<'e>);

impl GlobalsEditor<'_> {
    /// Declares a capability, unless the module does.
    pub fn add_capability(&mut self, capability: Capability) {
        self.add_once(Opcode::Capability, &[capability.0]);
    }

    /// Removes a capability. That nothing needs it is the caller's care.
    pub fn remove_capability(&mut self, capability: Capability) {
        self.drop_all(|it| it.opcode() == Opcode::Capability && it.word(1) == Some(capability.0));
    }

    /// Declares an extension, unless the module does.
    ///
    /// # Errors
    ///
    /// If the name holds a NUL or is too long for an instruction.
    pub fn add_extension(&mut self, name: &str) -> Result<(), EditError> {
        self.add_once(Opcode::Extension, &string(Opcode::Extension, name)?);
        Ok(())
    }

    /// Removes an extension. That nothing needs it is the caller's care.
    pub fn remove_extension(&mut self, name: &str) {
        self.drop_all(|it| it.opcode() == Opcode::Extension && it.string(1) == name);
    }

    /// Gets or makes the import of a set of extended instructions, such as `GLSL.std.450`.
    ///
    /// # Errors
    ///
    /// As for [`add_extension`](Self::add_extension).
    pub fn import(&mut self, name: &str) -> Result<Id, EditError> {
        let words = string(Opcode::ExtInstImport, name)?;
        let mut old = self
            .0
            .input
            .imports()
            .filter(|it| it.1 == name)
            .map(|it| it.0);
        let found = old.find(|&id| !self.0.is_removed(id));
        self.0.require_sound_bound()?;
        Ok(found.unwrap_or_else(|| self.0.declare(Opcode::ExtInstImport, None, &words)))
    }

    /// Removes an import. The instructions of a non-semantic set go with it; any other set must be
    /// unused by [`Editor::finish`](super::Editor::finish).
    ///
    /// # Errors
    ///
    /// If `import` is none.
    pub fn remove_import(&mut self, import: Id) -> Result<(), EditError> {
        let is_import = self
            .0
            .definition(import)
            .is_some_and(|it| it.opcode() == Opcode::ExtInstImport);
        require(is_import, Mistake::IsNot(import, "an import"))?;
        self.0.remove(import);
        Ok(())
    }

    /// Makes `function` an entry point. Its interface is filled in with the variables that it uses.
    ///
    /// # Errors
    ///
    /// If `function` is none, or as for [`add_extension`](Self::add_extension).
    pub fn add_entry_point(
        &mut self,
        model: ExecutionModel,
        function: Id,
        name: &str,
    ) -> Result<(), EditError> {
        self.require_function(function)?;
        let operands = [&[model.0, function.0], &*string(Opcode::EntryPoint, name)?].concat();
        self.add_once(Opcode::EntryPoint, &operands);
        Ok(())
    }

    /// Gives the entry points of `function` a mode. `operands` replace those of the same mode.
    ///
    /// # Errors
    ///
    /// If `function` is none, or the operands do not fit the mode.
    pub fn set_execution_mode(
        &mut self,
        function: Id,
        mode: ExecutionMode,
        operands: &[u32],
    ) -> Result<(), EditError> {
        self.require_function(function)?;
        require_parameters(
            Opcode::ExecutionMode,
            OperandKind::ExecutionMode,
            mode.0,
            operands,
        )?;
        let operands = [&[function.0, mode.0], operands].concat();
        let ids = id_operands(
            &self.0,
            &encode(Opcode::ExecutionMode, None, None, &operands)?,
        )?;
        // The modes of floats are given once for each width.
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
        self.drop_all(|it| is_mode(it) && it.words_from(1).starts_with(subject));
        let opcode = if ids.len() > 1 {
            Opcode::ExecutionModeId
        } else {
            Opcode::ExecutionMode
        };
        self.0.add_to_preamble(opcode, &operands);
        Ok(())
    }

    /// Takes a mode from the entry points of `function`.
    pub fn remove_execution_mode(&mut self, function: Id, mode: ExecutionMode) {
        self.drop_all(|it| is_mode(it) && it.words_from(1).starts_with(&[function.0, mode.0]));
    }

    /// Removes each `OpSource`, with the text that it embeds. Line markers stay.
    pub fn remove_sources(&mut self) {
        let texts = self.0.input.outside_bodies();
        for text in
            texts.filter(|it| matches!(it.opcode(), Opcode::Source | Opcode::SourceContinued))
        {
            self.0.drop_instruction(Origin::Input(text.offset()));
        }
    }

    /// Removes a function, with its entry points, modes, names and decorations. By
    /// [`Editor::finish`](super::Editor::finish), each call of it must be removed or inlined.
    ///
    /// # Errors
    ///
    /// If `function` is none that has a body.
    pub fn remove_function(&mut self, function: Id) -> Result<(), EditError> {
        self.require_function(function)?;
        self.drop_all(|it| match it.opcode() {
            Opcode::EntryPoint => it.id(2) == Some(function),
            _ => is_mode(it) && it.id(1) == Some(function),
        });
        self.0.remove(function);
        Ok(())
    }

    pub(super) fn require_function(&self, id: Id) -> Result<()> {
        let is_function = self
            .0
            .definition(id)
            .is_some_and(|it| it.opcode() == Opcode::Function);
        let has_body = id.0 >= self.0.input.id_bound() || self.0.input.function(id).is_some();
        require(
            is_function && has_body,
            Mistake::IsNot(id, "a function with a body"),
        )
    }

    fn add_once(&mut self, opcode: Opcode, operands: &[u32]) {
        if !self
            .0
            .preamble()
            .any(|(_, it)| it.opcode() == opcode && it.words_from(1) == operands)
        {
            self.0.add_to_preamble(opcode, operands);
        }
    }

    fn drop_all(&mut self, is_dropped: impl Fn(Instruction<'_>) -> bool) {
        let dropped: Vec<Origin> = self
            .0
            .preamble()
            .filter(|it| is_dropped(it.1))
            .map(|it| it.0)
            .collect();
        for origin in dropped {
            self.0.drop_instruction(origin);
        }
    }
}

fn is_mode(instruction: Instruction<'_>) -> bool {
    matches!(
        instruction.opcode(),
        Opcode::ExecutionMode | Opcode::ExecutionModeId
    )
}
