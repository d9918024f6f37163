//! Names and decorations.

use super::GlobalsEditor;
use super::encoding::{Words, encode, require_parameters, require_string};
use super::error::{EditError, Mistake, Result, require};
use crate::binary::{Decoration, Id, Instruction, Opcode, OperandKind, Operands};
use crate::module::{Target, Type};

impl GlobalsEditor<'_> {
    /// Decorates any id, old or new. `operands` are the words after the decoration. They replace those
    /// of a decoration of the same kind.
    ///
    /// # Errors
    ///
    /// If `target` is not defined, or the operands do not fit the decoration.
    pub fn decorate(
        &mut self,
        target: Id,
        kind: Decoration,
        operands: &[u32],
    ) -> Result<(), EditError> {
        self.annotate((target, None), kind, operands)
    }

    /// Decorates a member of the struct `ty`.
    ///
    /// # Errors
    ///
    /// As for [`decorate`](Self::decorate), and if there is no such member.
    pub fn decorate_member(
        &mut self,
        ty: Id,
        member: u32,
        kind: Decoration,
        operands: &[u32],
    ) -> Result<(), EditError> {
        self.annotate((ty, Some(member)), kind, operands)
    }

    /// Removes any decoration of this kind from `target`, including one that it has through a
    /// group.
    pub fn undecorate(&mut self, target: Id, kind: Decoration) {
        self.0.module.undecorate((target, None), kind);
    }

    /// Removes any decoration of this kind from a member of the struct `ty`.
    pub fn undecorate_member(&mut self, ty: Id, member: u32, kind: Decoration) {
        self.0.module.undecorate((ty, Some(member)), kind);
    }

    /// Gives `copy` every decoration that `original` has now.
    ///
    /// # Errors
    ///
    /// If `copy` is not defined.
    pub fn copy_decorations(&mut self, original: Id, copy: Id) -> Result<(), EditError> {
        self.require_target((copy, None))?;
        self.0
            .module
            .inherit_decorations((original, None), (copy, None));
        Ok(())
    }

    /// Gives any id a debug name, replacing the one that it had.
    ///
    /// # Errors
    ///
    /// If `target` is not defined, or the name holds a NUL or is too long for an instruction.
    pub fn set_name(&mut self, target: Id, name: &str) -> Result<(), EditError> {
        self.name((target, None), name)
    }

    /// Names a member of the struct `ty`.
    ///
    /// # Errors
    ///
    /// As for [`set_name`](Self::set_name), and if there is no such member.
    pub fn set_member_name(&mut self, ty: Id, member: u32, name: &str) -> Result<(), EditError> {
        self.name((ty, Some(member)), name)
    }

    fn name(&mut self, target: Target, name: &str) -> Result<()> {
        self.require_target(target)?;
        require_string(Opcode::Name, name)?;
        self.0.module.set_name(target, name);
        Ok(())
    }

    fn annotate(&mut self, target: Target, kind: Decoration, operands: &[u32]) -> Result<()> {
        self.require_target(target)?;
        require_parameters(Opcode::Decorate, OperandKind::Decoration, kind.0, operands)?;
        let mut words = Words::from_slice(&[target.0.0, kind.0]);
        words.extend_from_slice(operands);
        let opcode = opcode_for(kind, &encode(Opcode::Decorate, None, None, &words)?)?;
        if !matches!(kind, Decoration::FuncParamAttr | Decoration::UserSemantic) {
            self.0.module.undecorate(target, kind);
        }
        self.0.module.decorate(target, opcode, &words[1..]);
        Ok(())
    }

    fn require_target(&self, (id, member): Target) -> Result<()> {
        let is_defined = self.defining(id).is_some();
        require(is_defined, Mistake::IsNot(id, "defined"))?;
        let has = |member: u32| matches!(self.0.ty(id), Some(Type::Struct { members }) if (member as usize) < members.len());
        require(
            member.is_none_or(has),
            Mistake::IsNot(id, "a struct with such a member"),
        )
    }
}

/// The opcode that a decoration needs for its kinds of operands. `words` are those of an
/// `OpDecorate`.
fn opcode_for(kind: Decoration, words: &[u32]) -> Result<Opcode> {
    let instruction = Instruction::at(words, 0).expect("it was encoded whole");
    let mut first = None;
    for operand in Operands::new(instruction).starting_at(3) {
        let operand = operand
            .map_err(|_| Mistake::Unfit(Opcode::Decorate, "does not take these operands"))?;
        first = first.or(Some(operand));
    }
    Ok(match first {
        Some(first) if first.id().is_some() => Opcode::DecorateId,
        Some(first)
            if first.kind() == OperandKind::LiteralString
                && kind != Decoration::LinkageAttributes =>
        {
            Opcode::DecorateString
        }
        _ => Opcode::Decorate,
    })
}
