//! What the start of a module says about an id: decorations, entry points, execution modes and the
//! names of members.

use super::Module;
use crate::binary::{Id, Instruction, Opcode};
use crate::collections::Map;

#[derive(Clone, Default)]
pub(super) struct Annotations {
    offsets: Map<Id, Vec<u32>>,
    member_names: Map<(Id, u32), String>,
}

impl Annotations {
    fn index(module: &Module<'_>) -> Box<Self> {
        let mut index = Self::default();
        for instruction in module.globals() {
            match (instruction.opcode(), instruction.words()) {
                (Opcode::MemberName, &[_, ty, member, ..]) => {
                    index
                        .member_names
                        .insert((Id(ty), member), instruction.string(3));
                }
                (Opcode::EntryPoint, &[_, _, id, ..])
                | (
                    Opcode::Decorate | Opcode::ExecutionMode | Opcode::ExecutionModeId,
                    &[_, id, _, ..],
                ) => {
                    index
                        .offsets
                        .entry(Id(id))
                        .or_default()
                        .push(instruction.offset() as u32);
                }
                _ => {}
            }
        }
        Box::new(index)
    }
}

impl Module<'_> {
    /// Each `OpEntryPoint`, `OpExecutionMode`, `OpExecutionModeId` and `OpDecorate` of `id`, in the
    /// order of the input. All have at least three words.
    pub(crate) fn annotations_of(&self, id: Id) -> impl Iterator<Item = Instruction<'_>> + Clone {
        let offsets = self.annotations().offsets.get(&id).into_iter().flatten();
        offsets.map(|&offset| self.instruction_at(offset))
    }

    pub(crate) fn member_name(&self, ty: Id, member: u32) -> Option<&str> {
        let name = self.annotations().member_names.get(&(ty, member))?;
        (!name.is_empty()).then_some(name)
    }

    fn annotations(&self) -> &Annotations {
        self.indexes
            .annotations
            .get_or_init(|| Annotations::index(self))
    }
}
