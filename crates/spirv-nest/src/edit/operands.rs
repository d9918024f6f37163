//! Checks that an instruction's operands are available where it is placed.

use super::CodeEditor;
use super::code::Event;
use super::encoding::{Words, encode, is_straight_line};
use super::error::{EditError, Mistake, Result, require};
use crate::binary::{Forwarding, Id, Instruction, Layout, Opcode, PointerStep, StorageClass};
use crate::live::Inst;
use crate::module::Type;
use crate::op;

impl CodeEditor {
    /// The type of `value`, which must be defined on every path to the node `at`.
    pub(super) fn type_at(&mut self, at: Inst, value: Id) -> Result<Id> {
        let (definition, ty) = self.value(value)?;
        let is_near = || self.is_linked(at) && self.is_before_in_block(definition, at);
        if !self.is_global(definition) && !is_near() {
            let is_own = self.function_of(definition) == self.function_of(at);
            require(
                is_own,
                Mistake::IsNot(value, "a value of this function, or a global one"),
            )?;
            require(self.reaches(definition, at), Mistake::OutOfReach(value))?;
        }
        Ok(ty)
    }

    /// The definition and the type of a value, wherever it is defined.
    #[inline]
    pub(super) fn value(&self, value: Id) -> Result<(Inst, Id)> {
        let definition = self
            .defining(value)
            .filter(|&it| self.opcode(it) != Opcode::Function);
        let typed = definition.and_then(|it| Some((it, self.get(it).result_type()?)));
        Ok(typed.ok_or_else(|| match self.is_lost(value) {
            true => Mistake::IsNot(value, "defined any more"),
            false => Mistake::IsNot(value, "a value of this function, or a global one"),
        })?)
    }

    pub(super) fn require_type(&mut self, at: Inst, value: Id, expected: Id) -> Result<()> {
        let found = self.type_at(at, value)?;
        self.note_use(value);
        require(found == expected, Mistake::WrongType { value, expected })
    }

    pub(super) fn require_condition(&mut self, at: Inst, value: Id) -> Result<()> {
        let ty = self.type_at(at, value)?;
        require(
            self.ty(ty) == Some(Type::Bool),
            Mistake::IsNot(value, "a scalar bool"),
        )
    }

    /// The words of a straight-line instruction, checked for insertion before the node `at`.
    /// `result` is its type and its id.
    pub(super) fn checked_words(
        &mut self,
        at: Inst,
        opcode: Opcode,
        result: Option<(Id, Id)>,
        operands: &[u32],
    ) -> Result<Words> {
        require(
            is_straight_line(opcode),
            Mistake::Unfit(opcode, "is not a straight-line instruction"),
        )?;
        let (ty, id) = result.unzip();
        let words = encode(opcode, ty, id, operands)?;
        self.require_operands(
            at,
            Instruction::at(&words, 0).expect("it was encoded whole"),
        )?;
        Ok(words)
    }

    pub(super) fn require_operands(
        &mut self,
        at: Inst,
        instruction: Instruction<'_>,
    ) -> Result<()> {
        let opcode = instruction.opcode();
        require(
            !instruction.lacks_mask_parameters(),
            Mistake::Unfit(opcode, "lacks a parameter of its mask"),
        )?;
        if let Some(ty) = instruction.result_type() {
            self.require_result_type(opcode, ty)?;
        }
        for &(index, id) in &self.id_operands(instruction)? {
            self.require_operand(at, instruction, index, id)
                .map_err(|it| it.in_operand(opcode, index))?;
            self.note_use(id);
        }
        self.require_classes(instruction)?;
        self.require_matching_classes(instruction)
    }

    pub(super) fn require_result_type(&self, opcode: Opcode, ty: Id) -> Result<()> {
        let definition = self.type_definition(ty);
        definition.map(drop).map_err(|it| it.in_operand(opcode, 1))
    }

    /// Fails unless `id` is a value that reaches the node `at`, or a function, a string or a type where
    /// `instruction` may name one.
    fn require_operand(
        &mut self,
        at: Inst,
        instruction: Instruction<'_>,
        index: usize,
        id: Id,
    ) -> Result<()> {
        let (opcode, definition) = (instruction.opcode(), self.defining(id));
        let kind = definition.map(|it| self.opcode(it));
        if (opcode, index) == (Opcode::FunctionCall, 3) {
            return require(
                kind == Some(Opcode::Function),
                Mistake::IsNot(id, "a function"),
            );
        }
        match kind {
            Some(Opcode::Function) => require(
                takes_callback(opcode)
                    || self.is_non_semantic(instruction)
                    || self.debug_op(instruction).is_some(),
                Mistake::IsNot(id, "a value, but a function"),
            ),
            Some(Opcode::String) if opcode == Opcode::Line => Ok(()),
            _ if (opcode.is_extended() || opcode.is_from_extension())
                && definition.is_some_and(|it| self.is_global(it)) =>
            {
                Ok(())
            }
            _ => self.type_at(at, id).map(drop),
        }
    }

    /// Records a new use of `id`, so that the end of the pass updates interfaces and checks calls.
    pub(super) fn note_use(&mut self, id: Id) {
        if self.is_function_or_global_variable(id) {
            self.record(Event::NewlyUsed(id));
        }
    }

    /// Whether `id` is a function or a global variable, and so can matter to an interface.
    #[inline]
    pub(super) fn is_function_or_global_variable(&self, id: Id) -> bool {
        self.defining(id).is_some_and(|it| match self.opcode(it) {
            Opcode::Function => true,
            opcode => opcode.is_variable() && self.is_global(it),
        })
    }

    /// Checks that a pointer which is selected, compared, loaded or stored has the storage class
    /// that its context requires.
    fn require_matching_classes(&self, instruction: Instruction<'_>) -> Result<()> {
        let opcode = instruction.opcode();
        let ty = |index| self.type_of(instruction.id(index)?);
        let pointee = |index| self.pointee(instruction.id(index)?);
        let (expected, indexes): (_, &[usize]) = match opcode {
            Opcode::CopyObject => (instruction.result_type(), &[3]),
            Opcode::Select => (instruction.result_type(), &[4, 5]),
            Opcode::PtrEqual | Opcode::PtrNotEqual | Opcode::PtrDiff => (ty(3), &[4]),
            Opcode::Store => (pointee(1), &[2]),
            Opcode::Load => (pointee(3), &[1]),
            _ => return Ok(()),
        };
        let Some(expected) = expected else {
            return Ok(());
        };
        let class = self.class_of_type(expected);
        for &index in indexes {
            let Some(id) = instruction.id(index) else {
                continue;
            };
            // The word at 1 is the result type, and the others are values.
            if self.class_of_type(ty(index).unwrap_or(id)) != class {
                let mistake = match class {
                    Some(class) => Mistake::NotOfClass(id, class),
                    None => Mistake::WrongType {
                        value: id,
                        expected,
                    },
                };
                return Err(EditError::from(mistake).in_operand(opcode, index));
            }
        }
        Ok(())
    }

    /// Checks that a pointer which is derived from another keeps its storage class, and that a
    /// variable in a function has the class Function.
    fn require_classes(&self, instruction: Instruction<'_>) -> Result<()> {
        let opcode = instruction.opcode();
        let result = instruction
            .result_type()
            .and_then(|ty| self.class_of_type(ty));
        if opcode.is_variable() {
            let local = Some(StorageClass::Function);
            return require(
                (instruction.word(3).map(StorageClass), result) == (local, local),
                Mistake::Unfit(
                    opcode,
                    "in a function must be of the class Function, like its type; `add_variable` makes a global one",
                ),
            );
        }
        let keeps_class = |it: Forwarding| match it.step {
            PointerStep::Copy => result.is_some(),
            step => matches!(step, PointerStep::Index | PointerStep::Offset),
        };
        let base = (instruction.forwarded_pointer())
            .filter(|_| opcode.forwarding().is_some_and(keeps_class));
        let (pointer, is_derived) = if let Some(base) = base {
            (base, true)
        } else if let Some(op::Load { pointer, .. }) = instruction.decode() {
            (pointer, false)
        } else if let Some(op::Store { pointer, .. }) = instruction.decode() {
            (pointer, false)
        } else {
            return Ok(());
        };
        let mistake = match self.class_of(pointer) {
            None => Mistake::IsNot(pointer, "a pointer"),
            Some(class) if is_derived && result != Some(class) => {
                Mistake::WrongClass(pointer, class)
            }
            Some(_) => return Ok(()),
        };
        let first = usize::from(Layout::of(opcode).first_operand);
        let position = instruction
            .words_from(first)
            .iter()
            .position(|&it| it == pointer.0);
        Err(EditError::from(mistake).in_operand(opcode, first + position.unwrap_or(0)))
    }
}

/// Whether an instruction other than a call can have a function as an operand.
fn takes_callback(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::EnqueueKernel
            | Opcode::GetKernelNDrangeSubGroupCount
            | Opcode::GetKernelNDrangeMaxSubGroupSize
            | Opcode::GetKernelWorkGroupSize
            | Opcode::GetKernelPreferredWorkGroupSizeMultiple
            | Opcode::GetKernelLocalSizeForSubgroupCount
            | Opcode::GetKernelMaxNumSubgroups
            | Opcode::CooperativeMatrixReduceNV
            | Opcode::CooperativeMatrixPerElementOpNV
            | Opcode::CooperativeMatrixLoadTensorNV
            | Opcode::TaskSequenceCreateALTERA
    )
}
