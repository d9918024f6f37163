//! Decorations, and the index of what the start of a module says about each id.

use std::fmt;

use super::Module;
use crate::binary::{Decoration, Id, Instruction, Opcode, Operands};

/// One decoration of an id or of a struct's member.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Annotation<'m> {
    target: Id,
    member: Option<u32>,
    instruction: Instruction<'m>,
}

impl<'m> Annotation<'m> {
    /// The id that it decorates, or the struct whose member it decorates. It is never a group.
    pub fn target(self) -> Id {
        self.target
    }

    /// The index of that member.
    pub fn member(self) -> Option<u32> {
        self.member
    }

    /// Which decoration it is.
    #[inline]
    pub fn kind(self) -> Decoration {
        Decoration(self.instruction.words()[self.kind_index()])
    }

    /// The words that follow the decoration.
    #[inline]
    pub fn words(self) -> &'m [u32] {
        self.instruction.words_from(self.kind_index() + 1)
    }

    /// The first of them, such as the number of a `Binding` or the enumerant of a `BuiltIn`.
    #[inline]
    pub fn value(self) -> Option<u32> {
        self.words().first().copied()
    }

    /// Those words as operands, which tell ids, strings and enumerants apart.
    pub fn operands(self) -> Operands<'m> {
        Operands::new(self.instruction).starting_at(self.kind_index() + 1)
    }

    /// The instruction that holds it. Its target is a group, if the decoration came through one.
    pub fn instruction(self) -> Instruction<'m> {
        self.instruction
    }

    #[inline]
    fn kind_index(self) -> usize {
        2 + usize::from(decorates_member(self.instruction.opcode()))
    }
}

impl fmt::Debug for Annotation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Annotation({}", self.target)?;
        if let Some(member) = self.member {
            write!(f, ".{member}")?;
        }
        write!(f, " {} {:?})", self.kind(), self.words())
    }
}

fn decorates_member(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::MemberDecorate | Opcode::MemberDecorateString | Opcode::MemberDecorateIdEXT
    )
}

fn applies_group(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::GroupDecorate | Opcode::GroupMemberDecorate)
}

/// What an instruction says about an id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Decoration,
    MemberDecoration(u32),
    EntryPoint,
    Mode,
    /// The id is a decoration group.
    Group,
}

/// An id, a subject, and the offset of the instruction. The index is a sorted list of these.
///
/// A group is resolved on each query, since its decorations times its targets can be huge.
pub(super) type Statement = (Id, Subject, u32);

/// Visits each id that `instruction` says something about, if it has the words to say it.
#[inline]
fn visit_subjects(instruction: Instruction<'_>, mut visit: impl FnMut(u32, Subject)) {
    match (instruction.opcode(), instruction.words_from(1)) {
        (Opcode::Decorate | Opcode::DecorateId | Opcode::DecorateString, &[id, _, ..]) => {
            visit(id, Subject::Decoration);
        }
        (opcode, &[id, member, _, ..]) if decorates_member(opcode) => {
            visit(id, Subject::MemberDecoration(member));
        }
        (Opcode::GroupDecorate, [_, targets @ ..]) => {
            for &id in targets {
                visit(id, Subject::Decoration);
            }
        }
        (Opcode::GroupMemberDecorate, [_, pairs @ ..]) => {
            for &[id, member] in pairs.as_chunks().0 {
                visit(id, Subject::MemberDecoration(member));
            }
        }
        (Opcode::DecorationGroup, &[id]) => visit(id, Subject::Group),
        (Opcode::EntryPoint, &[_, id, ..]) => visit(id, Subject::EntryPoint),
        (Opcode::ExecutionMode | Opcode::ExecutionModeId, &[id, _, ..]) => visit(id, Subject::Mode),
        _ => {}
    }
}

impl Module<'_> {
    /// Every decoration of an id or a member, in the order of the input. Those of a group come where
    /// the group is applied, once for each target.
    pub fn annotations(&self) -> impl Iterator<Item = Annotation<'_>> {
        let mut statements: Vec<Statement> = self.statement_index().to_vec();
        statements.sort_by_key(|&(.., offset)| offset);
        statements.retain(|&(id, ..)| self.statements(id, Subject::Group).next().is_none());
        statements
            .into_iter()
            .flat_map(move |(id, subject, offset)| {
                let member = match subject {
                    Subject::Decoration => Some(None),
                    Subject::MemberDecoration(member) => Some(Some(member)),
                    _ => None,
                };
                let resolve = move |member| self.resolve(id, member, self.instruction_at(offset));
                member.into_iter().flat_map(resolve)
            })
    }

    /// The decorations of `id`, those that it has through a group included.
    pub fn decorations(&self, id: Id) -> impl Iterator<Item = Annotation<'_>> + Clone {
        (self.statements(id, Subject::Decoration)).flat_map(move |it| self.resolve(id, None, it))
    }

    /// The first decoration of this kind that `id` has.
    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<Annotation<'_>> {
        self.decorations(id).find(|it| it.kind() == kind)
    }

    /// The decorations of one member of the struct `ty`.
    pub fn member_decorations(
        &self,
        ty: Id,
        member: u32,
    ) -> impl Iterator<Item = Annotation<'_>> + Clone {
        (self.statements(ty, Subject::MemberDecoration(member)))
            .flat_map(move |it| self.resolve(ty, Some(member), it))
    }

    /// The first decoration of this kind that the member has.
    pub fn member_decoration(
        &self,
        ty: Id,
        member: u32,
        kind: Decoration,
    ) -> Option<Annotation<'_>> {
        self.member_decorations(ty, member)
            .find(|it| it.kind() == kind)
    }

    /// The decoration in `instruction`, or those of the group that it applies.
    fn resolve<'m>(
        &'m self,
        target: Id,
        member: Option<u32>,
        instruction: Instruction<'m>,
    ) -> impl Iterator<Item = Annotation<'m>> + Clone {
        let group = (instruction.id(1)).filter(|_| applies_group(instruction.opcode()));
        let of_group = group.map(|group| self.statements(group, Subject::Decoration));
        std::iter::once(instruction)
            .chain(of_group.into_iter().flatten())
            .filter(|it| !applies_group(it.opcode()))
            .map(move |instruction| Annotation {
                target,
                member,
                instruction,
            })
    }

    /// The instructions that say this about `id`, in the order of the input.
    pub(super) fn statements(
        &self,
        id: Id,
        subject: Subject,
    ) -> impl Iterator<Item = Instruction<'_>> + Clone {
        let index = self.statement_index();
        index[index.partition_point(|it| (it.0, it.1) < (id, subject))..]
            .iter()
            .take_while(move |it| (it.0, it.1) == (id, subject))
            .map(|&(.., offset)| self.instruction_at(offset))
    }

    fn statement_index(&self) -> &[Statement] {
        self.indexes.statements.get_or_init(|| {
            let mut index = Vec::new();
            for global in self.globals() {
                let offset = global.offset() as u32;
                visit_subjects(global, |id, subject| index.push((Id(id), subject, offset)));
            }
            index.sort_unstable();
            index
        })
    }
}
