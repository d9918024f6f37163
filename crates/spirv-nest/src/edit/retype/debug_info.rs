//! Keeps debug information from describing a value by a type that it no longer has.

use std::collections::BTreeMap;

use super::plan::NewType;
use crate::binary::{DebugOp, Id, Opcode};
use crate::edit::CodeEditor;
use crate::live::{Inst, Use};
use crate::module::Type;

/// The index of the word that holds the type of a `DebugGlobalVariable`.
const DEBUG_TYPE: usize = 6;
/// The index of the word that holds the variable of a `DebugGlobalVariable`.
const DEBUG_VARIABLE: usize = 12;

impl CodeEditor {
    /// Updates debug information about a value whose type is about to change, or drops its
    /// reference to the value.
    pub(super) fn update_debug_info(
        &mut self,
        Use { user, index }: Use,
        types: &BTreeMap<Id, NewType>,
    ) {
        let (true, &[_, void, _, set, ..]) = (self.contains(user), self.get(user).words()) else {
            return;
        };
        if !self.is_global(user) {
            return self.drop_instruction(user);
        }
        let new = self.get(user).id(index).and_then(|it| types.get(&it));
        let (index, operand) = match new.and_then(|&it| self.resized_debug_array(user, it)) {
            Some(operands) => (
                DEBUG_TYPE,
                self.module.add(Opcode::ExtInst, Some(Id(void)), &operands),
            ),
            None => {
                let none = [set, DebugOp::DebugInfoNone.0];
                (
                    index,
                    self.module.declare(Opcode::ExtInst, Some(Id(void)), &none),
                )
            }
        };
        self.module.set_id(user, index, operand);
        self.module.hoist_operands(user);
    }

    /// The operands of a new `DebugTypeArray` for the `DebugGlobalVariable` `user`, if the type `new`
    /// only gives its variable another constant length.
    fn resized_debug_array(&self, user: Inst, new: NewType) -> Option<[u32; 4]> {
        let description = self.get(user);
        let array = self.definition(description.id(DEBUG_TYPE)?)?;
        let (NewType::Declared(pointer), &[set, number, base, _]) = (new, array.words_from(3))
        else {
            return None;
        };
        let Type::Pointer { pointee, .. } = self.ty(pointer)? else {
            return None;
        };
        let old = self.ty(self.pointee(description.id(DEBUG_VARIABLE)?)?)?;
        let (Type::Array { element: old, .. }, Type::Array { element, length }) =
            (old, self.ty(pointee?)?)
        else {
            return None;
        };
        let is_resized = self.debug_op(description) == Some(DebugOp::DebugGlobalVariable)
            && self.debug_op(array) == Some(DebugOp::DebugTypeArray)
            && old == element
            && self.scalar(length).is_some()
            && self.value_type(length)
                == Some(Type::Int {
                    width: 32,
                    is_signed: false,
                });
        is_resized.then_some([set, number, base, length.0])
    }
}
