//! Changing the type of a value or the storage class of a variable, with all that is derived from it.

mod classes;
mod debug_info;
mod plan;

use self::plan::{NewType, Plan, Planner, Pointer};
use super::CodeEditor;
use super::code::Event;
use super::error::{EditError, Mistake, Result, require};
use crate::binary::{Decoration, Id, Opcode, StorageClass};
use crate::collections::Map;
use crate::live::Use;
use crate::module::Type;
use crate::op;

impl CodeEditor {
    /// Gives a value another type. It keeps its id, so its names and decorations stay.
    ///
    /// The values that are derived from it change too: copies, phis, selects and the parameters
    /// that it is passed to, and for a pointer also its access chains and loads. The caller must
    /// make other uses fit the new type, such as arithmetic and stores.
    ///
    /// The debug type of a global array is updated for a new length. Other debug information that
    /// describes the old type stops referring to the value, as it does for a value that is removed.
    ///
    /// # Errors
    ///
    /// If the value is a constant or a variable with an initializer, or a pointer would change its
    /// storage class. Also if a derived value cannot change with it: an index no longer fits the
    /// new type, another value flows into the same phi, select or parameter, or the parameter
    /// belongs to an exported function.
    pub fn set_result_type(&mut self, value: Id, ty: Id) -> Result<(), EditError> {
        let (definition, old) = self.value(value)?;
        let opcode = self.opcode(definition);
        self.require_result_type(opcode, ty)?;
        require(
            !self.is_global(definition) || opcode.is_variable(),
            Mistake::IsNot(value, "a variable or a value in a function"),
        )?;
        if let Some(class) = self.class_of_type(old) {
            let keeps_class = self.class_of_type(ty) == Some(class);
            require(keeps_class, Mistake::WrongClass(value, class))?;
        }
        if let Some((index, initializer)) = self.initializer(value)
            && let Some(Type::Pointer {
                pointee: Some(expected),
                ..
            }) = self.ty(ty)
        {
            let mistake = Mistake::WrongType {
                value: initializer,
                expected,
            };
            require(self.type_of(initializer) == Some(expected), mistake)
                .map_err(|it| it.in_operand(opcode, index))?;
        }
        if let (Opcode::FunctionParameter, Some(function)) = (opcode, self.function_of(definition))
        {
            self.require_only_calls(function)?;
        }
        let plan = Planner::new(self).plan(value, NewType::Declared(ty))?;
        self.carry_out(plan)
    }

    /// Moves a global variable to another storage class. It keeps its id, so its names, decorations and
    /// debug information stay. The pointers that are derived from it follow, as for
    /// [`set_result_type`](Self::set_result_type), and so do the interfaces of entry points.
    ///
    /// Decorations that the new class needs or forbids, such as a binding, are the caller's
    /// responsibility.
    ///
    /// # Errors
    ///
    /// For a class that has no global variables, that the module's version, extensions and capabilities
    /// lack, or that does not allow the variable's initializer. Also if a derived pointer cannot follow,
    /// or the class does not allow one of its uses: a store, an atomic, a call, a phi or a select.
    pub fn set_storage_class(
        &mut self,
        variable: Id,
        class: StorageClass,
    ) -> Result<(), EditError> {
        let inst = self
            .defining(variable)
            .filter(|&it| self.is_global(it) && self.opcode(it).is_variable());
        let inst = inst.ok_or(Mistake::IsNot(variable, "a global variable"))?;
        require(
            class != StorageClass::Function,
            Mistake::Unfit(
                Opcode::Variable,
                "of the class Function belongs in a function",
            ),
        )?;
        require(
            !matches!(
                class,
                StorageClass::Generic | StorageClass::PhysicalStorageBuffer
            ),
            Mistake::Unfit(
                Opcode::Variable,
                "cannot be of a class that only pointers have",
            ),
        )?;
        self.require_class(class)?;
        if let Some((index, initializer)) = self.initializer(variable) {
            require(
                self.may_initialize(class, initializer),
                Mistake::Initializer(initializer, class),
            )
            .map_err(|it| it.in_operand(self.opcode(inst), index))?;
        }
        let pointee = self.pointee(variable);
        let mut planner = Planner::new(self);
        let new = planner.moved(variable, class, pointee);
        let plan = planner.plan(variable, new)?;
        self.carry_out(plan)?;

        let mut words = self.get(inst).words_from(1).to_vec();
        words[2] = class.0;
        self.module.rewrite(inst, self.module.opcode(inst), &words);
        self.record(Event::NewlyUsed(variable));
        if !self.belongs_in_interface(class) {
            for mut entry in self
                .entry_points()
                .into_iter()
                .filter(|it| it.interface.contains(&variable))
            {
                entry.interface.retain(|&it| it != variable);
                self.module.set_interface(entry.inst, &entry.interface);
            }
        }
        Ok(())
    }

    /// The index of the word that holds a variable's initializer, and that initializer.
    fn initializer(&self, variable: Id) -> Option<(usize, Id)> {
        let initializer = self.variable(variable)?.initializer?;
        Some((self.definition(variable)?.words().len() - 1, initializer))
    }

    fn carry_out(&mut self, plan: Plan) -> Result<()> {
        self.require_sound_bound()?;
        let mut added: Map<Pointer, Id> = Map::default();
        let mut declare = |code: &mut Self, new| match new {
            NewType::Declared(ty) => ty,
            NewType::Missing(it) => *added.entry(it).or_insert_with(|| code.add_pointer_type(it)),
        };
        for found in plan.stale_debug_info {
            self.update_debug_info(found, &plan.types);
        }
        for (Use { user, index }, new) in plan.placeholders {
            let ty = declare(self, new);
            let old = self.get(user).id(index).and_then(|it| self.definition(it));
            let opcode = old.map_or(Opcode::Undef, |it| it.opcode());
            let placeholder = self.module.declare(opcode, Some(ty), &[]);
            self.module.set_id(user, index, placeholder);
            self.touch(user);
        }
        for (value, new) in plan.types {
            let ty = declare(self, new);
            self.set_type(value, ty);
        }
        Ok(())
    }

    /// Declares a pointer type, which is distinct from any that differs only by its stride.
    fn add_pointer_type(&mut self, pointer: Pointer) -> Id {
        let (opcode, operands) = pointer.declaration();
        let ty = match self.module.find_declared(opcode, None, &operands) {
            Some(_) => self.module.add(opcode, None, &operands),
            None => self.module.declare(opcode, None, &operands),
        };
        if let Some(stride) = pointer.stride {
            let words = [Decoration::ArrayStride.0, stride];
            self.module.decorate((ty, None), Opcode::Decorate, &words);
        }
        ty
    }

    fn set_type(&mut self, value: Id, ty: Id) {
        let inst = self.defining(value).expect("a plan holds only values");
        self.module.set_id(inst, 1, ty);
        match (self.function_of(inst), self.opcode(inst)) {
            (Some(function), Opcode::FunctionParameter) => {
                self.record(Event::SignatureChanged(function))
            }
            (Some(function), _) => self.record(Event::Changed(function)),
            (None, _) => self.module.hoist_operands(inst),
        }
        if let Some(call) = self.decode::<op::FunctionCall>(inst) {
            self.note_use(call.function);
        }
    }

    /// The storage class and the pointee of a typed pointer.
    pub(super) fn pointer_parts(&self, pointer: Id) -> Result<(StorageClass, Id)> {
        let parts = self.class_of(pointer).zip(self.pointee(pointer));
        Ok(parts.ok_or(Mistake::IsNot(pointer, "a typed pointer"))?)
    }

    /// The type that the indexes of an access chain select in the type `ty`.
    pub(super) fn indexed_type(&self, ty: Id, indexes: &[Id]) -> Result<Id> {
        indexes.iter().try_fold(ty, |ty, &index| {
            let number = self
                .scalar(index)
                .map_or(usize::MAX, |it| it.bits().try_into().unwrap_or(usize::MAX));
            Ok(self
                .ty(ty)
                .and_then(|it| it.part(number))
                .ok_or(Mistake::NoPart(ty, index))?)
        })
    }
}
