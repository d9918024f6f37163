//! The parameters of a function, and the arguments of its calls.

use super::FunctionEditor;
use super::encoding::type_definition;
use super::error::{EditError, Mistake, Result, require};
use crate::binary::{Id, Instruction, Instructions, Opcode, push_instruction};

impl FunctionEditor<'_> {
    /// Gives the function one more parameter, and returns it. Each call needs
    /// [an argument](Self::add_call_argument) for it by the time of
    /// [`Editor::finish`](super::Editor::finish).
    ///
    /// # Errors
    ///
    /// If `ty` is void or no type, or the function is an entry point.
    pub fn add_function_param(&mut self, ty: Id) -> Result<Id, EditError> {
        let is_void = type_definition(&self.draft.globals, ty)?.opcode() == Opcode::TypeVoid;
        require(!is_void, Mistake::IsNot(ty, "the type of a value"))?;
        self.require_no_entry_point()?;
        let id = self.draft.globals.fresh_id();
        self.edits.params.push((id, ty));
        self.is_changed = true;
        Ok(id)
    }

    /// Removes a parameter of the function, which nothing may use when its edits end. Calls still have
    /// their argument for it until [`Editor::finish`](super::Editor::finish) drops that.
    ///
    /// # Errors
    ///
    /// If `param` is none of its parameters, or the function is an entry point.
    pub fn remove_function_param(&mut self, param: Id) -> Result<(), EditError> {
        let is_param = self.edits.params.iter().any(|it| it.0 == param)
            && !self.edits.removed.contains(&param);
        require(
            is_param,
            Mistake::IsNot(param, "a parameter of this function"),
        )?;
        self.require_no_entry_point()?;
        self.require_known_operands()?;
        self.edits.removed.insert(param);
        self.is_changed = true;
        Ok(())
    }

    /// Gives a call of the input one more argument.
    ///
    /// # Errors
    ///
    /// If it is no call of this function, or `argument` is not defined there.
    pub fn add_call_argument(
        &mut self,
        call: Instruction<'_>,
        argument: Id,
    ) -> Result<(), EditError> {
        let key = self.edits.layout.instruction(self.draft.function, call)?;
        let (opcode, mut operands) = self.current(&key, call);
        require(
            opcode == Opcode::FunctionCall,
            Mistake::Unfit(opcode, "is no call"),
        )?;
        operands.push(argument.0);
        self.replace(call, opcode, &operands)
    }

    fn require_no_entry_point(&self) -> Result<()> {
        let (function, id) = (self.draft.function, self.draft.function.id());
        let is_entry_point = function.module().entry_points_of(id).next().is_some();
        require(
            !is_entry_point,
            Mistake::IsNot(
                id,
                "free to change its parameters, since it is an entry point",
            ),
        )
    }

    /// For [`Signatures`](super::Signatures), if its parameters have changed.
    pub(super) fn new_signature(&self) -> Option<Vec<Option<Id>>> {
        let kept = |&(id, ty): &(Id, Id)| (!self.edits.removed.contains(&id)).then_some(ty);
        let signature: Vec<Option<Id>> = self.edits.params.iter().map(kept).collect();
        let old = self.draft.function.params().map(|it| Some(it.ty()));
        signature.iter().copied().ne(old).then_some(signature)
    }

    /// Writes the parameters, and the type that they give the function.
    pub(super) fn write_signature(&mut self) {
        let params = || {
            self.edits
                .params
                .iter()
                .copied()
                .filter(|it| !self.edits.removed.contains(&it.0))
        };
        if params().eq(self.draft.function.params().map(|it| (it.id(), it.ty()))) {
            return;
        }
        let old = std::mem::take(&mut self.draft.body.prologue);
        let mut instructions = Instructions::new(&old, 0);
        let Some(&[_, result, id, control, _]) = instructions.next().map(Instruction::words) else {
            unreachable!("the input has been checked");
        };
        let types: Vec<u32> = [result]
            .into_iter()
            .chain(params().map(|it| it.1.0))
            .collect();
        let ty = self
            .draft
            .globals
            .declare(Opcode::TypeFunction, None, &types);
        let prologue = &mut self.draft.body.prologue;
        push_instruction(prologue, Opcode::Function, [result, id, control, ty.0]);
        for (param, ty) in params() {
            push_instruction(prologue, Opcode::FunctionParameter, [ty.0, param.0]);
        }
        let markers = instructions.filter(|it| it.opcode() != Opcode::FunctionParameter);
        prologue.extend(markers.flat_map(Instruction::words));
    }
}
