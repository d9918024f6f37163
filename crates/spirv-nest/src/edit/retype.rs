//! Changing the type of a value or the storage class of a variable, with all that is derived from it.

use std::collections::BTreeMap;

use super::CodeEditor;
use super::code::Event;
use super::error::{EditError, Mistake, Result, require};
use crate::binary::{Id, Opcode, PointerStep, StorageClass};
use crate::live::Use;
use crate::module::Type;
use crate::op::{self, AnyAccessChain};

/// The storage class of a pointer, and its pointee unless it is untyped.
type Pointer = (StorageClass, Option<Id>);

/// The changes that follow from one change of type. They are all found before any is made.
#[derive(Default)]
struct Plan {
    pointers: BTreeMap<Id, Pointer>,
    /// The new type of each loaded value.
    loads: Vec<(Id, Id)>,
}

impl CodeEditor {
    /// Gives a value another type. It keeps its id, so its names, decorations and debug information stay.
    ///
    /// If it is a pointer, the pointers that are derived from it follow: access chains, copies,
    /// phis, selects, and the parameters that it is passed to. So do the results of its loads.
    /// Whether other uses fit the new type is the caller's responsibility.
    ///
    /// # Errors
    ///
    /// If it is a constant, or a pointer would change its storage class. Also if a derived pointer cannot
    /// follow: an index fits the new type no longer, or another pointer flows into the same phi, select
    /// or parameter.
    pub fn set_result_type(&mut self, value: Id, ty: Id) -> Result<(), EditError> {
        let (definition, old) = self.value(value)?;
        self.type_definition(ty)?;
        let is_changeable = !self.is_global(definition) || self.opcode(definition).is_variable();
        require(
            is_changeable,
            Mistake::IsNot(value, "a variable or a value in a function"),
        )?;
        let (old_class, new) = (self.class_of_type(old), self.ty(ty));
        match (old_class, new) {
            (Some(old), Some(Type::Pointer { class, pointee })) if old == class => {
                let plan = self.plan(value, (class, pointee))?;
                self.carry_out(plan)?;
            }
            (Some(class), _) => return Err(Mistake::WrongClass(value, class).into()),
            (None, _) => {}
        }
        self.set_type(value, ty);
        Ok(())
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
    /// For the class Function, a class that the module's version and extensions lack, or a
    /// derived pointer that cannot follow.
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
        self.require_class(class)?;
        let plan = self.plan(variable, (class, self.pointee(variable)))?;
        self.carry_out(plan)?;

        let mut words = self.get(inst).words_from(1).to_vec();
        words[2] = class.0;
        self.module.rewrite(inst, self.module.opcode(inst), &words);
        self.record(Event::Reached(variable));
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

    fn plan(&self, root: Id, pointer: Pointer) -> Result<Plan> {
        self.require_known_operands(self.defining(root).and_then(|it| self.function_of(it)))?;
        let (mut plan, mut pending) = (Plan::default(), vec![(root, pointer)]);
        let mut joins: Vec<(Use, Id)> = Vec::new();
        while let Some((id, pointer)) = pending.pop() {
            if plan.pointers.insert(id, pointer).is_some() {
                continue;
            }
            for found in self.uses(id) {
                let in_operand =
                    |error: EditError| error.in_operand(self.opcode(found.user), found.index);
                let derived = self.follow(found, pointer, &mut plan).map_err(in_operand)?;
                joins.extend(derived.map(|it| (found, it.0)));
                pending.extend(derived);
            }
        }
        joins.sort_by_key(|it| it.1);
        joins.dedup_by_key(|it| it.1);
        for (found, id) in joins {
            let differs = |it: &Id| plan.pointers.get(it) != plan.pointers.get(&id);
            if let Some(other) = self.joined_pointers(id).into_iter().find(differs) {
                let error = EditError::from(Mistake::SharedPointer(id, other));
                return Err(error.in_operand(self.opcode(found.user), found.index));
            }
        }
        Ok(plan)
    }

    /// The pointer that is derived at one use of a pointer which becomes `(class, pointee)`, if any.
    fn follow(
        &self,
        Use { user, index }: Use,
        (class, pointee): Pointer,
        plan: &mut Plan,
    ) -> Result<Option<(Id, Pointer)>> {
        let instruction = self.get(user);
        let operand = Id(instruction.words()[index]);
        if let Some(chain) = self.decode::<AnyAccessChain>(user) {
            let part = match pointee.filter(|_| chain.base_type.is_none()) {
                Some(pointee) => Some(self.indexed_type(pointee, &chain.indexes)?),
                None => self.pointee(chain.id),
            };
            return Ok(Some((chain.id, (class, part))));
        }
        if let (Some(forwarding), Some(id)) =
            (instruction.opcode().forwarding(), instruction.result_id())
        {
            // A cast to an integer or to another class, and a pointer to a texel, stay as they are.
            let pointee = if forwarding.step == PointerStep::Copy {
                pointee
            } else {
                self.pointee(id)
            };
            return Ok(
                (self.class_of(id) == self.class_of(operand)).then_some((id, (class, pointee)))
            );
        }
        if let Some(op::FunctionCall {
            function,
            arguments,
            ..
        }) = self.decode(user)
        {
            self.require_free_signature(function)?;
            let position = arguments.len() - (instruction.words().len() - index);
            return Ok(self
                .params(function)
                .get(position)
                .map(|&it| (it, (class, pointee))));
        }
        Ok(match (instruction.opcode(), instruction.result_id()) {
            (Opcode::Phi | Opcode::Select, Some(id)) => Some((id, (class, pointee))),
            (Opcode::Load, Some(id)) => {
                plan.loads.extend(pointee.map(|ty| (id, ty)));
                None
            }
            (Opcode::Store, _) if index == 1 => None,
            (
                Opcode::Store
                | Opcode::Variable
                | Opcode::ReturnValue
                | Opcode::CompositeConstruct
                | Opcode::CompositeInsert,
                _,
            ) => {
                return Err(Mistake::IsNot(
                    operand,
                    "free to change its type, since it is kept as a value",
                )
                .into());
            }
            _ => None,
        })
    }

    /// The pointers that can flow into a phi, a select or a parameter.
    fn joined_pointers(&self, id: Id) -> Vec<Id> {
        let Some(inst) = self.defining(id) else {
            return Vec::new();
        };
        let mut inputs = match (self.opcode(inst), self.function_of(inst)) {
            (Opcode::Phi | Opcode::Select, _) => self.used_ids(inst),
            (Opcode::FunctionParameter, Some(function)) => {
                let position = self.params(function).iter().position(|&it| it == id);
                let calls = self
                    .users(function)
                    .into_iter()
                    .filter_map(|it| self.decode::<op::FunctionCall>(it));
                calls
                    .filter_map(|it| it.arguments.get(position?).copied())
                    .collect()
            }
            _ => Vec::new(),
        };
        inputs.retain(|&it| self.class_of(it).is_some());
        inputs
    }

    fn carry_out(&mut self, plan: Plan) -> Result<()> {
        self.require_sound_bound()?;
        for (id, (class, pointee)) in plan.pointers {
            let ty = self.type_id(Type::Pointer { class, pointee })?;
            // An `OpPtrAccessChain` takes its stride from the type of its base.
            if let Some(old) = self
                .type_of(id)
                .filter(|_| self.pointee(id) == pointee && self.decorations(ty).next().is_none())
            {
                self.module.inherit_decorations((old, None), (ty, None));
            }
            self.set_type(id, ty);
        }
        plan.loads
            .into_iter()
            .for_each(|(id, ty)| self.set_type(id, ty));
        Ok(())
    }

    fn set_type(&mut self, value: Id, ty: Id) {
        let Some(inst) = self
            .defining(value)
            .filter(|_| self.type_of(value) != Some(ty))
        else {
            return;
        };
        self.module.set_id(inst, 1, ty);
        match (self.function_of(inst), self.opcode(inst)) {
            (Some(function), Opcode::FunctionParameter) => self.record(Event::Resigned(function)),
            (Some(function), _) => self.record(Event::Changed(function)),
            (None, _) => self.module.hoist_operands(inst),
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

    /// Fails unless the module's version or one of its extensions has a storage class.
    pub(super) fn require_class(&self, class: StorageClass) -> Result<()> {
        let Some(needs) = class.requirements() else {
            return Ok(());
        };
        // A class that is in no version and names no extension comes with the extension of its capability.
        let capabilities = match (needs.version, needs.extensions) {
            (None, []) => needs.capabilities,
            _ => &[],
        };
        if needs.version.is_some_and(|it| it <= self.version())
            || self.extensions().any(|it| needs.extensions.contains(&&*it))
            || capabilities.iter().any(|&it| self.has_capability(it))
        {
            return Ok(());
        }
        let ways = (needs
            .version
            .iter()
            .map(|(major, minor)| format!("SPIR-V {major}.{minor}")))
        .chain(
            needs
                .extensions
                .iter()
                .map(|it| format!("the extension {it}")),
        )
        .chain(capabilities.iter().map(|it| format!("the capability {it}")));
        Err(Mistake::ClassNeeds(class, ways.collect::<Vec<String>>().join(" or ")).into())
    }
}
