//! Finds every change that follows from a new type, before any is made.

use std::collections::BTreeMap;

use crate::binary::{DebugOp, Decoration, Id, Opcode, PointerStep, StorageClass};
use crate::collections::{Map, Set};
use crate::edit::CodeEditor;
use crate::edit::error::{EditError, Mistake, Result, require};
use crate::live::{LiveModule, Use};
use crate::module::Type;
use crate::op::AnyAccessChain;

/// The properties that distinguish one pointer type from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Pointer {
    pub(super) class: StorageClass,
    /// `None` for an untyped pointer.
    pub(super) pointee: Option<Id>,
    /// The `ArrayStride`, by which an `OpPtrAccessChain` steps.
    pub(super) stride: Option<u32>,
}

impl Pointer {
    fn of_type(module: &LiveModule, ty: Id) -> Option<Self> {
        let Type::Pointer { class, pointee } = module.ty(ty)? else {
            return None;
        };
        let stride = module.decoration(ty, Decoration::ArrayStride);
        Some(Self {
            class,
            pointee,
            stride: stride.and_then(|it| it.value()),
        })
    }

    pub(super) fn of_value(module: &LiveModule, value: Id) -> Option<Self> {
        Self::of_type(module, module.type_of(value)?)
    }

    /// The opcode and the operands that declare it.
    pub(super) fn declaration(self) -> (Opcode, Vec<u32>) {
        match self.pointee {
            Some(pointee) => (Opcode::TypePointer, vec![self.class.0, pointee.0]),
            None => (Opcode::TypeUntypedPointerKHR, vec![self.class.0]),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum NewType {
    Declared(Id),
    /// A pointer type that the module does not have yet.
    Missing(Pointer),
}

#[derive(Default)]
pub(super) struct Plan {
    /// The new type of each value whose type changes.
    pub(super) types: BTreeMap<Id, NewType>,
    /// Uses of an `OpConstantNull` or an `OpUndef`, each with the type that it needs from now on.
    pub(super) placeholders: Vec<(Use, NewType)>,
    /// Uses by debug information that describes the old type.
    pub(super) stale_debug_info: Vec<Use>,
}

pub(super) struct Planner<'e> {
    code: &'e mut CodeEditor,
    plan: Plan,
    pending: Vec<(Id, NewType)>,
    /// The first use through which a new type reaches each phi, select, comparison or parameter, whose
    /// inputs must all agree.
    joins: Vec<(Use, Id, NewType)>,
    joined: Set<Id>,
    pointer_types: Map<Pointer, NewType>,
}

impl<'e> Planner<'e> {
    pub(super) fn new(code: &'e mut CodeEditor) -> Self {
        Self {
            code,
            plan: Plan::default(),
            pending: Vec::new(),
            joins: Vec::new(),
            joined: Set::default(),
            pointer_types: Map::default(),
        }
    }

    pub(super) fn plan(mut self, root: Id, new: NewType) -> Result<Plan> {
        let home = self.code.function_of(self.code.value(root)?.0);
        self.code.require_known_operands(home)?;
        self.pending.push((root, new));
        while let Some((id, new)) = self.pending.pop() {
            if self.type_after(id) == Some(new) || self.plan.types.contains_key(&id) {
                continue;
            }
            self.plan.types.insert(id, new);
            for found in self.code.uses(id).collect::<Vec<Use>>() {
                (self.follow(found, id, new)).map_err(|it| self.blame(it, found))?;
            }
        }
        for (found, join, new) in std::mem::take(&mut self.joins) {
            (self.require_agreement(join, new)).map_err(|it| self.blame(it, found))?;
        }
        Ok(self.plan)
    }

    /// The type of the pointer `value` once it has this class and this pointee.
    pub(super) fn moved(&mut self, value: Id, class: StorageClass, pointee: Option<Id>) -> NewType {
        let old = Pointer::of_value(self.code, value);
        if let Some(ty) = self.code.type_of(value)
            && old.is_some_and(|it| (it.class, it.pointee) == (class, pointee))
        {
            return NewType::Declared(ty);
        }
        // A stride holds for one pointee, and Vulkan forbids it on a pointer to Private memory.
        let may_have_stride = class != StorageClass::Private || self.code.can_vary(class);
        let old = old.filter(|it| it.pointee == pointee && may_have_stride);
        let wanted = Pointer {
            class,
            pointee,
            stride: old.and_then(|it| it.stride),
        };
        let module = &mut self.code.module;
        *self.pointer_types.entry(wanted).or_insert_with(|| {
            let (opcode, operands) = wanted.declaration();
            let first = module.find_declared(opcode, None, &operands);
            let all = (module.with_opcode(opcode)).filter_map(|it| module.get(it).result_id());
            let is_wanted = |&it: &Id| Pointer::of_type(module, it) == Some(wanted);
            let found = first.and_then(|first| [first].into_iter().chain(all).find(is_wanted));
            found.map_or(NewType::Missing(wanted), NewType::Declared)
        })
    }

    fn blame(&self, error: EditError, found: Use) -> EditError {
        error.in_operand(self.code.opcode(found.user), found.index)
    }

    fn type_after(&self, value: Id) -> Option<NewType> {
        let planned = self.plan.types.get(&value).copied();
        planned.or_else(|| self.code.type_of(value).map(NewType::Declared))
    }

    fn pointer(&self, ty: NewType) -> Option<Pointer> {
        match ty {
            NewType::Declared(ty) => Pointer::of_type(self.code, ty),
            NewType::Missing(pointer) => Some(pointer),
        }
    }

    /// Plans what follows at one use of `value`, which gets the type `new`.
    fn follow(&mut self, found: Use, value: Id, new: NewType) -> Result<()> {
        let instruction = self.code.get(found.user);
        let (opcode, result) = (instruction.opcode(), instruction.result_id());
        let (old, pointer) = (Pointer::of_value(self.code, value), self.pointer(new));
        if let Some(debug_op) = self.code.debug_op(instruction) {
            // `DebugValue` describes the pointer itself, and the others what it points to.
            let keeps_pointee = old
                .zip(pointer)
                .is_some_and(|it| it.0.pointee == it.1.pointee);
            if !keeps_pointee || debug_op == DebugOp::DebugValue {
                self.plan.stale_debug_info.push(found);
            }
            return Ok(());
        }
        if let Some((old, new)) = old.zip(pointer) {
            self.code.require_usable(found, value, old, new)?;
        }
        let is_base = opcode == Opcode::Load || instruction.forwarded_pointer() == Some(value);
        match (opcode, result) {
            (Opcode::CopyObject, Some(id)) => self.pending.push((id, new)),
            // The condition.
            (Opcode::Select, _) if found.index == 3 => {}
            (Opcode::Phi | Opcode::Select, Some(id)) => {
                self.pending.push((id, new));
                self.join(found, id, new);
            }
            (Opcode::PtrEqual | Opcode::PtrNotEqual | Opcode::PtrDiff, Some(id)) => {
                self.join(found, id, new);
            }
            (Opcode::FunctionCall, _) => {
                let params = instruction.id(3).map(|it| self.code.params(it));
                if let Some(&param) = params.iter().flatten().nth(found.index.wrapping_sub(4)) {
                    self.pending.push((param, new));
                    self.join(found, param, new);
                }
            }
            (_, Some(id)) if old.is_some() && is_base => {
                let base = pointer.ok_or(Mistake::IsNot(value, "a pointer any more"))?;
                let derived = self.derived(found, value, id, new, base)?;
                self.pending.extend(derived.map(|it| (id, it)));
            }
            _ => {}
        }
        Ok(())
    }

    /// The new type of the `result` of a load, an access chain or a cast of `base`. `None` if it
    /// does not change.
    fn derived(
        &mut self,
        found: Use,
        base: Id,
        result: Id,
        new: NewType,
        Pointer { class, pointee, .. }: Pointer,
    ) -> Result<Option<NewType>> {
        let code = &*self.code;
        let Some(forwarding) = code.opcode(found.user).forwarding() else {
            return Ok(pointee.map(NewType::Declared));
        };
        let part = match (code.decode::<AnyAccessChain>(found.user), pointee) {
            (Some(chain), _)
                if chain.indexes.is_empty() && code.type_of(base) == Some(chain.ty) =>
            {
                return Ok(Some(new));
            }
            (Some(chain), Some(pointee)) if chain.base_type.is_none() => {
                Some(code.indexed_type(pointee, &chain.indexes)?)
            }
            // A cast to an integer or to another class, and a pointer to a texel, stay as they are.
            _ if forwarding.step == PointerStep::Resource
                || code.class_of(result) != code.class_of(base) =>
            {
                return Ok(None);
            }
            _ => code.pointee(result),
        };
        Ok(Some(self.moved(result, class, part)))
    }

    fn join(&mut self, found: Use, join: Id, new: NewType) {
        if self.joined.insert(join) {
            self.joins.push((found, join, new));
        }
    }

    /// Fails unless every input of `join` gets the type `new`, or is a null or an undef that can be
    /// replaced by one of that type.
    fn require_agreement(&mut self, join: Id, new: NewType) -> Result<()> {
        let has_null = self
            .pointer(new)
            .is_none_or(|it| self.code.can_vary(it.class));
        for found in self.inputs(join)? {
            let Some(input) = self.code.get(found.user).id(found.index) else {
                continue;
            };
            if self.type_after(input) != Some(new) {
                let opcode = self.code.definition(input).map(|it| it.opcode());
                require(
                    has_null && matches!(opcode, Some(Opcode::ConstantNull | Opcode::Undef)),
                    Mistake::SharedInput(join, input),
                )?;
                self.plan.placeholders.push((found, new));
            }
        }
        Ok(())
    }

    /// The operands that flow into a phi, a select, a comparison or a parameter.
    fn inputs(&self, join: Id) -> Result<Vec<Use>> {
        let code = &*self.code;
        let user = code.value(join)?.0;
        let (first, step) = match (code.opcode(user), code.function_of(user)) {
            (Opcode::FunctionParameter, Some(function)) => {
                code.require_only_calls(function)?;
                code.require_known_operands(Some(function))?;
                let position = code.params(function).iter().position(|&it| it == join);
                let index = 4 + position.unwrap_or(0);
                let calls = code.users(function).into_iter();
                let calls = calls.filter(|&it| code.opcode(it) == Opcode::FunctionCall);
                return Ok(calls.map(|user| Use { user, index }).collect());
            }
            (Opcode::Phi, _) => (3, 2),
            (Opcode::Select, _) => (4, 1),
            _ => (3, 1),
        };
        let indexes = (first..code.get(user).words().len()).step_by(step);
        Ok(indexes.map(|index| Use { user, index }).collect())
    }
}
