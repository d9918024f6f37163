//! Finds what is missing from a module that was truncated between two instructions.

use super::{Annotation, Module, callee};
use crate::binary::{Capability, Decoration, Instruction, Omission, Opcode};
use crate::collections::Set;

impl Module<'_> {
    /// Each part that the module lacks, with the offset of what needs that part or else of the last
    /// instruction.
    pub(crate) fn omissions(&self) -> Vec<(usize, Omission)> {
        if self.in_preamble(Opcode::MemoryModel).next().is_none() {
            return vec![(self.last_offset(), Omission::MemoryModel)];
        }
        let mut omissions = self.missing_functions();
        if omissions.is_empty() && self.functions().len() == 0 {
            omissions.extend(self.lack_of_code());
        } else if omissions.is_empty() && self.is_library() {
            let linked = self
                .annotations()
                .filter(|it| it.kind() == Decoration::LinkageAttributes);
            omissions.extend(self.missing_target(linked.map(Annotation::instruction)));
        }
        omissions
    }

    /// The offset of the last instruction, or of the header if nothing follows it.
    fn last_offset(&self) -> usize {
        self.instructions().last().map_or(0, Instruction::offset)
    }

    fn missing_functions(&self) -> Vec<(usize, Omission)> {
        let entries = (self.entry_points()).map(|entry| (entry.instruction(), entry.function()));
        let calls = self.calls().filter_map(|call| Some((call, callee(call)?)));
        let mut reported = Set::default();
        (entries.chain(calls))
            .filter(|&(_, function)| !self.is_function(function) && reported.insert(function))
            .map(|(user, function)| (user.offset(), Omission::Function(function)))
            .collect()
    }

    /// Reports a module without code. A library may have none, but must then define every id that
    /// it names or decorates.
    fn lack_of_code(&self) -> Option<(usize, Omission)> {
        let is_code =
            |it: Instruction<'_>| matches!(it.opcode(), Opcode::Function | Opcode::GraphARM);
        if !self.is_library() && !self.globals().any(is_code) {
            return Some((self.last_offset(), Omission::Code));
        }
        self.missing_target((self.globals()).filter(|it| it.opcode().role().is_annotation()))
    }

    fn is_library(&self) -> bool {
        let mut leading = self
            .globals()
            .take_while(|it| it.opcode() == Opcode::Capability);
        leading.any(|it| it.word(1) == Some(Capability::Linkage.0))
    }

    fn missing_target<'m>(
        &self,
        mut annotations: impl Iterator<Item = Instruction<'m>>,
    ) -> Option<(usize, Omission)> {
        annotations.find_map(|annotation| {
            let target = annotation.id(1)?;
            let is_missing = self.definition(target).is_none() && !self.has_unknown_opcodes();
            is_missing.then(|| (annotation.offset(), Omission::Target(target)))
        })
    }
}
