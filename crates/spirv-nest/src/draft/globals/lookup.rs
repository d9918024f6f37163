//! What an id is, and what an instruction does.

use super::Globals;
use crate::analysis::{Contents, Declarations, declare_capability};
use crate::binary::{
    AddressingModel, Capability, DebugOp, ExtSet, Facts, Id, Instruction, Opcode, Operands,
    StorageClass, UnknownOperands,
};
use crate::collections::Set;
use crate::module::Type;

impl Globals<'_> {
    /// The definition of a function, or of something outside all functions.
    #[inline]
    pub(crate) fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        if let Some(changed) = self.overlay.definitions.get(&id) {
            return changed.map(|offset| self.overlay.logged(offset));
        }
        self.input.definition(id).filter(|it| match it.opcode() {
            Opcode::Function => true,
            Opcode::FunctionParameter => false,
            _ => it.offset() < self.input.globals_end(),
        })
    }

    pub(crate) fn is_removed(&self, id: Id) -> bool {
        self.overlay.definitions.get(&id) == Some(&None)
    }

    pub(crate) fn has_removals(&self) -> bool {
        self.overlay.definitions.values().any(Option::is_none)
    }

    pub(crate) fn is_void(&self, ty: Id) -> bool {
        self.ty(ty) == Some(Type::Void)
    }

    /// The storage class of the pointer type `ty`.
    pub(crate) fn class_of_type(&self, ty: Id) -> Option<StorageClass> {
        match self.ty(ty)? {
            Type::Pointer { class, .. } => Some(class),
            _ => None,
        }
    }

    /// The set and the number of an extended instruction.
    pub(crate) fn extended(&self, instruction: Instruction<'_>) -> Option<(ExtSet, u32)> {
        let (import, number) = instruction.extended()?;
        let set = self.input.ext_set(import).or_else(|| {
            let new = self.definition(import)?;
            (new.opcode() == Opcode::ExtInstImport).then(|| ExtSet::named(&new.string(2)))
        });
        Some((set?, number))
    }

    /// Which instruction of a set of debug information this is. The sets agree on the numbers of
    /// those that they share.
    pub(crate) fn debug_op(&self, instruction: Instruction<'_>) -> Option<DebugOp> {
        let (set, number) = self.extended(instruction)?;
        set.is_debug_info().then_some(DebugOp(number))
    }

    pub(crate) fn facts(&self, instruction: Instruction<'_>) -> Facts {
        match self.extended(instruction) {
            Some((set, number)) => Facts::of_extended(set, number),
            None => Facts::of_opcode(instruction.opcode()),
        }
    }

    /// See [`Instruction::visit_ids`]. It cannot decode the cases of an `OpSwitch`.
    #[inline(always)]
    pub(crate) fn visit_ids(
        &self,
        instruction: Instruction<'_>,
        visit: impl FnMut(Id, usize),
    ) -> Result<(), UnknownOperands> {
        let extended = || self.extended(instruction);
        let operands = || Operands::new(instruction).in_set(extended().unwrap_or_default().0);
        instruction.visit_ids(extended, operands, visit)
    }

    /// Replaces each id operand of some instructions.
    pub(crate) fn rename(
        &self,
        words: &mut [u32],
        mut rename: impl FnMut(Id) -> Id,
    ) -> Result<(), UnknownOperands> {
        let (mut offset, mut changes) = (0, Vec::new());
        while let Some(instruction) = Instruction::at(words, offset) {
            self.visit_ids(instruction, |old, index| {
                let new = rename(old);
                if new != old {
                    changes.push((offset + index, new));
                }
            })?;
            offset = instruction.end();
        }
        for (index, Id(new)) in changes {
            words[index] = new;
        }
        Ok(())
    }
}

impl Declarations for Globals<'_> {
    #[inline]
    fn ty(&self, id: Id) -> Option<Type<'_>> {
        Type::declared_by(self.definition(id)?)
    }

    fn has(&self, capability: Capability) -> bool {
        if self.overlay.preamble.is_empty() && self.overlay.amended.is_empty() {
            return self.context.has(capability);
        }
        let mut declared = Vec::new();
        for (_, instruction) in self.preamble() {
            if let (Opcode::Capability, Some(number)) = (instruction.opcode(), instruction.word(1))
            {
                declare_capability(Capability(number), &mut declared);
            }
        }
        declared.contains(&capability)
    }

    fn addressing(&self) -> Option<AddressingModel> {
        self.context.addressing()
    }

    fn version(&self) -> (u8, u8) {
        self.input.version()
    }

    /// New types are walked each time, since a decoration can still be added to one of their parts.
    fn contents(&self, ty: Id) -> Contents {
        let (mut contents, mut seen, mut stack) = (Contents::empty(), Set::default(), vec![ty]);
        while let Some(id) = stack.pop() {
            let Some(ty) = self.ty(id).filter(|_| id.0 >= self.input.id_bound()) else {
                contents |= self.context.contents(id);
                continue;
            };
            contents |= Contents::of(ty);
            // If one member has an offset, all have.
            for annotation in self
                .decorations((id, None))
                .chain(self.decorations((id, Some(0))))
            {
                contents |= Contents::of_decoration(annotation.kind());
            }
            stack.extend(ty.parts().filter(|&part| seen.insert(part)));
        }
        contents
    }
}
