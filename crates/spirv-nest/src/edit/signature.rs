//! The parameters of a function, and the arguments of its calls.

use super::code::Event;
use super::error::{EditError, Mistake, Result, require};
use super::{CodeEditor, FunctionEditor, Handle};
use crate::binary::{Decoration, Id, Opcode};
use crate::live::Inst;
use crate::op;

impl FunctionEditor<'_> {
    /// [`CodeEditor::add_param_to_function`], for this function.
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`CodeEditor::add_param_to_function`].
    pub fn add_function_param(&mut self, ty: Id) -> Result<Id, EditError> {
        self.code.add_param_to_function(self.function, ty)
    }
}

impl CodeEditor {
    /// Gives a function one more parameter, and returns it. Each call needs
    /// [an argument](Self::add_call_argument) for it by the end of the pass.
    ///
    /// # Errors
    ///
    /// If `ty` is void or not a type, or the function is an entry point or has no body.
    pub fn add_param_to_function(&mut self, function: Id, ty: Id) -> Result<Id, EditError> {
        let is_void = self.type_definition(ty)?.opcode() == Opcode::TypeVoid;
        require(!is_void, Mistake::IsNot(ty, "the type of a value"))?;
        self.require_free_signature(function)?;
        self.require_sound_bound()?;
        let last = self.frame(function).pop().expect("it is a function");
        let id = self.module.fresh_id();
        (self.module).insert(
            self.module.next_node(last),
            Opcode::FunctionParameter,
            &[ty.0, id.0],
        );
        self.record(Event::SignatureChanged(function));
        Ok(id)
    }

    /// Removes a parameter of a function, which nothing may use when the edit or the pass ends. Calls
    /// keep their argument for it until the end of the pass.
    ///
    /// # Errors
    ///
    /// If `param` is not a parameter, or its function is an entry point or has no body.
    pub fn remove_function_param(&mut self, param: Id) -> Result<(), EditError> {
        let inst = self
            .defining(param)
            .filter(|&it| self.opcode(it) == Opcode::FunctionParameter);
        let found = inst.and_then(|it| Some((it, self.function_in_scope(it)?)));
        let (inst, function) = found.ok_or(Mistake::IsNot(
            param,
            "a parameter of a function under edit",
        ))?;
        self.require_free_signature(function)?;
        self.require_known_operands(Some(function))?;
        self.drop_instruction(inst);
        self.record(Event::SignatureChanged(function));
        Ok(())
    }

    /// Gives a call one more argument.
    ///
    /// # Errors
    ///
    /// If `call` is not a call, or `argument` is not defined there.
    pub fn add_call_argument(&mut self, call: impl Handle, argument: Id) -> Result<(), EditError> {
        let inst = self.subject(call, &[])?;
        let (opcode, mut operands) = (self.opcode(inst), self.operand_words(inst));
        require(
            opcode == Opcode::FunctionCall,
            Mistake::Unfit(opcode, "is not a call"),
        )?;
        operands.push(argument.0);
        self.replace(inst, opcode, &operands)
    }

    fn require_free_signature(&self, function: Id) -> Result<()> {
        self.require_function(function)?;
        let is_entry_point = self
            .uses(function)
            .any(|it| self.opcode(it.user) == Opcode::EntryPoint);
        require(
            !is_entry_point,
            Mistake::IsNot(
                function,
                "free to change its parameters, since it is an entry point",
            ),
        )
    }

    /// Fails if anything but the calls in this module relies on the parameters of `function`.
    pub(super) fn require_only_calls(&self, function: Id) -> Result<()> {
        self.require_free_signature(function)?;
        require(
            !self.is_decorated(function, Decoration::LinkageAttributes),
            Mistake::IsNot(
                function,
                "free to change its parameters, since it is exported",
            ),
        )?;
        let is_harmless =
            |user| self.opcode(user) == Opcode::FunctionCall || self.facts(user).is_debug_info();
        require(
            self.uses(function).all(|it| is_harmless(it.user)),
            Mistake::IsNot(
                function,
                "free to change its parameters, since it is used as a callback",
            ),
        )
    }

    pub(super) fn require_function(&self, id: Id) -> Result<()> {
        require(
            self.entry_label(id).is_some(),
            Mistake::IsNot(id, "a function with a body"),
        )
    }

    /// The `OpFunction` and each `OpFunctionParameter`, also those that this pass has removed.
    fn frame(&self, function: Id) -> Vec<Inst> {
        let head = self
            .nodes_of(function)
            .take_while(|&it| self.opcode(it) != Opcode::Label);
        head.filter(|&it| {
            matches!(
                self.opcode(it),
                Opcode::Function | Opcode::FunctionParameter
            )
        })
        .collect()
    }

    /// Gives each function with new parameters its new type, and drops the arguments of those that were
    /// removed. Then checks every call of such a function, or of one that has a new call.
    pub(super) fn settle_signatures(&mut self) -> Result<()> {
        let with_new_signature = self.subjects(0, |it| match it {
            Event::SignatureChanged(id) => Some(id),
            _ => None,
        });
        let callees = self.subjects(0, |it| match it {
            Event::SignatureChanged(id) => Some(id),
            Event::NewlyUsed(id)
                if self
                    .defining(id)
                    .is_some_and(|it| self.opcode(it) == Opcode::Function) =>
            {
                Some(id)
            }
            _ => None,
        });
        for function in callees {
            let frame = self.frame(function);
            let Some((&head, params)) = frame.split_first() else {
                continue;
            };
            let type_of = |&it: &Inst| self.get(it).result_type().filter(|_| self.contains(it));
            let types: Vec<Option<Id>> = params.iter().map(type_of).collect();
            for call in self.users(function) {
                self.settle_call(call, function, &types)?;
            }
            if with_new_signature.binary_search(&function).is_ok() {
                let signature = self
                    .type_of(function)
                    .into_iter()
                    .chain(types.iter().flatten().copied());
                let signature: Vec<u32> = signature.map(|it| it.0).collect();
                let ty = self.module.declare(Opcode::TypeFunction, None, &signature);
                self.module.set_id(head, 4, ty);
                self.touch(head);
                for (&param, _) in params.iter().zip(&types).filter(|it| it.1.is_none()) {
                    self.module.discard(param);
                }
            }
        }
        Ok(())
    }

    /// Drops the arguments of removed parameters from `call`, and checks the rest. `params` has the
    /// type of each parameter of `callee`, or `None` for one that has been removed.
    fn settle_call(&mut self, call: Inst, callee: Id, params: &[Option<Id>]) -> Result<()> {
        let Some(op::FunctionCall {
            ty,
            id,
            function,
            arguments,
            ..
        }) = self.decode(call)
        else {
            return Ok(());
        };
        if function != callee {
            return Ok(());
        }
        if let Err(cause) = self.require_fit(id, callee, &arguments, params) {
            let will_be_removed = (self.function_of(call))
                .is_some_and(|it| self.events.contains(&Event::RemoveAfterInlining(it)));
            require(will_be_removed, Mistake::Call(id, callee, cause))?;
        }
        if params.contains(&None) {
            let kept = arguments.iter().zip(params).filter(|it| it.1.is_some());
            let operands: Vec<u32> = [ty, id, function]
                .iter()
                .chain(kept.map(|it| it.0))
                .map(|it| it.0)
                .collect();
            self.module.rewrite(call, Opcode::FunctionCall, &operands);
            self.touch(call);
        }
        Ok(())
    }

    /// Fails unless the `result` and the `arguments` of a call have the types that `callee` declares.
    fn require_fit(
        &self,
        result: Id,
        callee: Id,
        arguments: &[Id],
        params: &[Option<Id>],
    ) -> Result<()> {
        let (expected, found) = (params.len(), arguments.len());
        require(
            expected == found,
            Mistake::CallArgumentCount { expected, found },
        )?;
        let arguments = (4..).zip(arguments.iter().copied().zip(params.iter().copied()));
        for (index, (value, ty)) in arguments.chain([(1, (result, self.type_of(callee)))]) {
            if let Some(expected) = ty.filter(|_| self.last_type_of(value) != ty) {
                let error = EditError::from(Mistake::WrongType { value, expected });
                return Err(error.in_operand(Opcode::FunctionCall, index));
            }
        }
        Ok(())
    }
}
