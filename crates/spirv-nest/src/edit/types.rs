//! Replacing one type with another throughout the module.

use super::error::{EditError, Mistake, Result, require};
use super::{CodeEditor, GlobalsEditor};
use crate::binary::{Id, Opcode, StorageClass};
use crate::collections::Map;
use crate::live::{Inst, Use};

impl GlobalsEditor<'_> {
    /// Makes the whole module use the type `new` wherever it uses the type `old`, and removes `old`.
    ///
    /// Structs and arrays that hold `old` keep their ids and their decorations. Any other type that is made of it,
    /// such as a vector or a pointer, is replaced in turn, since SPIR-V forbids declaring most of those twice.
    /// Constants keep their literal words. Whether those, the layouts and the instructions suit the new type is
    /// the caller's responsibility.
    ///
    /// # Errors
    ///
    /// If either id is not a type, or `new` is made of `old`.
    pub fn replace_type(&mut self, old: Id, new: Id) -> Result<(), EditError> {
        let code = &mut *self.0;
        code.type_definition(old)?;
        code.type_definition(new)?;
        code.require_known_operands(None)?;
        code.require_sound_bound()?;
        let declaration = code.defining(old).expect("it is a type");
        let circular = code.circular_users(&[new], [declaration].into_iter());
        require(circular.is_empty(), Mistake::Circular(new))?;

        let (mut replacements, mut pending) = (Map::default(), vec![old]);
        replacements.insert(old, new);
        code.drop_instruction(declaration);
        while let Some(old) = pending.pop() {
            // The replacement of a type with several parts may have been replaced since.
            let chain = std::iter::successors(Some(old), |it| replacements.get(it).copied());
            let new = chain.last().expect("the chain starts with `old`");
            let uses: Vec<Use> = code.uses(old).collect();
            for &Use { user, index } in &uses {
                code.module.set_id(user, index, new);
                match code.is_global(user) {
                    true => code.module.hoist(&[new], user),
                    false => code.touch(user),
                }
            }
            for Use { user, .. } in uses {
                if code.contains(user) && code.is_structural(user) {
                    let (opcode, words) = (code.opcode(user), code.get(user).words().to_vec());
                    code.drop_instruction(user);
                    let (id, operands) = (Id(words[1]), &words[2..]);
                    replacements.insert(id, code.module.declare(opcode, None, operands));
                    pending.push(id);
                }
            }
        }
        Ok(())
    }
}

impl CodeEditor {
    /// Whether `inst` declares a type that its operands alone identify.
    fn is_structural(&self, inst: Inst) -> bool {
        let declaration = self.get(inst);
        match declaration.opcode() {
            Opcode::TypeStruct | Opcode::TypeArray | Opcode::TypeRuntimeArray => false,
            // Such a pointer can have a stride, or be announced by `OpTypeForwardPointer`.
            Opcode::TypePointer => {
                declaration.word(2) != Some(StorageClass::PhysicalStorageBuffer.0)
                    && (declaration.result_id())
                        .is_some_and(|it| self.decorations(it).next().is_none())
            }
            opcode => opcode.declares_type() && declaration.result_id().is_some(),
        }
    }
}
