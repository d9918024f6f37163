//! Types, constants and variables.

use super::error::{EditError, Mistake, Result, require};
use super::shorthands::constant_form;
use super::{CodeEditor, GlobalsEditor};
use crate::binary::{Capability, Decoration, Id, Opcode, Role, StorageClass};
use crate::module::{Constant, Scalar};

impl GlobalsEditor<'_> {
    /// Gets or makes a type. `operands` are the words after the result id. A struct or an array of the
    /// input is never reused, since it may be decorated.
    ///
    /// # Errors
    ///
    /// If `opcode` does not declare a type, the operands do not fit it, or the module's version and
    /// capabilities do not allow a new width or storage class.
    pub fn declare_type(&mut self, opcode: Opcode, operands: &[u32]) -> Result<Id, EditError> {
        require(
            opcode.declares_type(),
            Mistake::Unfit(opcode, "is not a type"),
        )?;
        if let Some(found) = self.0.module.find_declared(opcode, None, operands) {
            return Ok(found);
        }
        self.require_operands(opcode, None, operands)?;
        if let Some(needed) = capability_for(opcode, operands)? {
            require(self.has_capability(needed), Mistake::Capability(needed))?;
        }
        if matches!(opcode, Opcode::TypePointer | Opcode::TypeUntypedPointerKHR) {
            self.0.require_class(StorageClass(operands[0]))?;
        }
        self.require_sound_bound()?;
        Ok(self.0.module.declare(opcode, None, operands))
    }

    /// Makes a struct or an array that is distinct from every other, and so can be decorated.
    ///
    /// # Errors
    ///
    /// If `opcode` declares neither a struct nor an array, or the operands do not fit it.
    pub fn add_type(&mut self, opcode: Opcode, operands: &[u32]) -> Result<Id, EditError> {
        let is_aggregate = matches!(
            opcode,
            Opcode::TypeStruct | Opcode::TypeArray | Opcode::TypeRuntimeArray
        );
        require(
            is_aggregate,
            Mistake::Unfit(opcode, "is not a struct or an array"),
        )?;
        self.require_operands(opcode, None, operands)?;
        self.0.require_sound_bound()?;
        Ok(self.0.module.add(opcode, None, operands))
    }

    /// Gets or makes a constant or an `OpUndef`. `operands` are the words after the result id.
    ///
    /// # Errors
    ///
    /// If `opcode` is neither a constant nor `OpUndef`, or the type or the operands do not fit it.
    pub fn declare_constant(
        &mut self,
        opcode: Opcode,
        ty: Id,
        operands: &[u32],
    ) -> Result<Id, EditError> {
        self.require_constant(opcode, ty, operands)?;
        self.0.require_sound_bound()?;
        Ok(self.0.module.declare(opcode, Some(ty), operands))
    }

    /// Changes the value of a constant or a specialization constant wherever it is used, even as
    /// the length of an array or the index of a member.
    ///
    /// # Errors
    ///
    /// As for [`declare_constant`](Self::declare_constant). Also if that method has returned
    /// `constant`, or an edit has used it for a selector, since the old value is then relied on. So
    /// replace constants before other edits.
    pub fn replace_constant(
        &mut self,
        constant: Id,
        opcode: Opcode,
        operands: &[u32],
    ) -> Result<(), EditError> {
        let old = self
            .0
            .definition(constant)
            .filter(|it| matches!(it.opcode().role(), Role::Constant | Role::SpecConstant));
        let ty = old
            .and_then(|it| it.result_type())
            .ok_or(Mistake::IsNot(constant, "a constant"))?;
        require(
            opcode != Opcode::Undef,
            Mistake::Unfit(opcode, "is not a constant"),
        )?;
        self.require_constant(opcode, ty, operands)?;
        let ids = self
            .0
            .ids_among(opcode, Some(ty), Some(constant), operands)?;
        let ids: Vec<Id> = ids.iter().map(|it| it.1).collect();
        let circular = self.circular_users(&ids, self.defining(constant).into_iter());
        require(circular.is_empty(), Mistake::Circular(constant))?;
        let is_free = !self.0.is_handed_out(constant);
        require(
            is_free,
            Mistake::IsNot(
                constant,
                "free to change, since an edit relies on its value",
            ),
        )?;
        self.0.redefine_constant(constant, ty, opcode, operands);
        Ok(())
    }

    /// Adds a global variable that holds a `pointee`. Each entry point that later uses it will list
    /// it in its interface, where SPIR-V requires that.
    ///
    /// # Errors
    ///
    /// If `class` is Function, or `pointee` is not a type or differs from the type of
    /// `initializer`.
    pub fn add_variable(
        &mut self,
        class: StorageClass,
        pointee: Id,
        initializer: Option<Id>,
    ) -> Result<Id, EditError> {
        self.0.type_definition(pointee)?;
        require(
            class != StorageClass::Function,
            Mistake::Unfit(
                Opcode::Variable,
                "of the class Function belongs in a function",
            ),
        )?;
        if let Some(value) = initializer {
            require(
                self.0.global_type(value)? == pointee,
                Mistake::WrongType {
                    value,
                    expected: pointee,
                },
            )?;
        }
        let pointer = self.declare_type(Opcode::TypePointer, &[class.0, pointee.0])?;
        let operands: Vec<u32> = [class.0]
            .into_iter()
            .chain(initializer.map(|id| id.0))
            .collect();
        Ok(self
            .0
            .module
            .add(Opcode::Variable, Some(pointer), &operands))
    }

    /// Removes a global variable, with its name, its decorations and its place in interfaces. By
    /// the end of the pass, only debug information may still use it.
    ///
    /// # Errors
    ///
    /// If `variable` is not a global variable.
    pub fn remove_variable(&mut self, variable: Id) -> Result<(), EditError> {
        let inst = self
            .defining(variable)
            .filter(|&it| self.is_global(it) && self.opcode(it).is_variable());
        self.0
            .drop_instruction(inst.ok_or(Mistake::IsNot(variable, "a global variable"))?);
        Ok(())
    }

    /// Removes a type, a constant or a global variable, as [`remove_variable`](Self::remove_variable) does.
    /// By the end of the pass it must not be [used](crate::LiveModule::is_used), which a constant is if it
    /// holds a size or flags of debug information.
    ///
    /// # Errors
    ///
    /// If `id` is not a type, a constant or a global variable.
    pub fn remove_declaration(&mut self, id: Id) -> Result<(), EditError> {
        let is_declaration = |&it: &_| {
            self.is_global(it)
                && (self.opcode(it).declares_type() || self.get(it).result_type().is_some())
        };
        let inst = self.defining(id).filter(is_declaration);
        self.0.drop_instruction(inst.ok_or(Mistake::IsNot(
            id,
            "a type, a constant or a global variable",
        ))?);
        Ok(())
    }

    fn require_constant(&self, opcode: Opcode, ty: Id, operands: &[u32]) -> Result<()> {
        let definition = self.0.type_definition(ty)?;
        let fits = match (opcode, definition.opcode()) {
            (_, Opcode::TypeVoid) => false,
            (Opcode::ConstantTrue | Opcode::ConstantFalse, kind) => kind == Opcode::TypeBool,
            (Opcode::Constant, kind) => {
                let words = definition.word(2).map(|width| width.div_ceil(32) as usize);
                matches!(kind, Opcode::TypeInt | Opcode::TypeFloat) && words == Some(operands.len())
            }
            (Opcode::Undef, _) => true,
            _ if opcode.role() == Role::Constant => true,
            _ => return Err(Mistake::Unfit(opcode, "is not a constant").into()),
        };
        require(fits, Mistake::Unfit(opcode, "does not fit its type"))?;
        if opcode != Opcode::Constant {
            self.require_operands(opcode, Some(ty), operands)?;
        }
        Ok(())
    }

    fn require_operands(&self, opcode: Opcode, ty: Option<Id>, operands: &[u32]) -> Result<()> {
        for (index, id) in self.0.ids_among(opcode, ty, Some(Id(0)), operands)? {
            let is_declared = self.defining(id).is_some_and(|it| self.is_global(it));
            require(is_declared, Mistake::IsNot(id, "a type or a constant"))
                .map_err(|it| it.in_operand(opcode, index))?;
        }
        Ok(())
    }
}

impl CodeEditor {
    /// Turns a scalar specialization constant into an ordinary one with these bits, and drops its
    /// `SpecId`. Bits beyond its width are ignored, and a bool is true unless all are zero.
    ///
    /// # Errors
    ///
    /// If `constant` is not a scalar specialization constant, as when it has been specialized
    /// already.
    pub fn specialize(&mut self, constant: Id, bits: u64) -> Result<(), EditError> {
        let mistake = || Mistake::IsNot(constant, "a scalar specialization constant");
        let Some((ty, Constant::Scalar(_))) =
            self.spec_constant(constant).map(|it| (it.ty, it.default))
        else {
            return Err(mistake().into());
        };
        let value = self.ty(ty).and_then(|ty| Scalar::new(ty, bits));
        let (opcode, literal) = constant_form(value.ok_or_else(mistake)?);
        self.redefine_constant(constant, ty, opcode, &literal);
        Ok(())
    }

    fn redefine_constant(&mut self, constant: Id, ty: Id, opcode: Opcode, operands: &[u32]) {
        let inst = self.defining(constant).expect("it is a constant");
        self.module
            .rewrite(inst, opcode, &[&[ty.0, constant.0], operands].concat());
        self.module.hoist_operands(inst);
        self.module.undecorate((constant, None), Decoration::SpecId);
    }
}

fn capability_for(opcode: Opcode, operands: &[u32]) -> Result<Option<Capability>> {
    Ok(Some(match (opcode, operands) {
        (Opcode::TypeInt, [8, 0 | 1]) => Capability::Int8,
        (Opcode::TypeInt, [16, 0 | 1]) => Capability::Int16,
        (Opcode::TypeInt, [64, 0 | 1]) => Capability::Int64,
        (Opcode::TypeFloat, [16]) => Capability::Float16,
        (Opcode::TypeFloat, [64]) => Capability::Float64,
        (Opcode::TypeInt, [32, 0 | 1]) | (Opcode::TypeFloat, [32] | [_, _]) => return Ok(None),
        (Opcode::TypeInt | Opcode::TypeFloat, _) => {
            return Err(Mistake::Unfit(opcode, "has no such width or sign").into());
        }
        _ => return Ok(None),
    }))
}
