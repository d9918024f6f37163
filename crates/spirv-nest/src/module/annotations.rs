//! Decorations, and the index of what the start of a module says about each id.

use std::fmt;
use std::ops::Range;

use super::Module;
use crate::binary::{Decoration, Id, Instruction, Opcode, Operands};

/// One decoration of an id or of a struct's member.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Annotation<'m> {
    target: Id,
    member: Option<u32>,
    instruction: Instruction<'m>,
}

/// What a name or a decoration is about: an id, and perhaps one of its members.
pub(crate) type Target = (Id, Option<u32>);

impl<'m> Annotation<'m> {
    /// `instruction` must be long enough to hold a decoration.
    pub(crate) fn new((target, member): Target, instruction: Instruction<'m>) -> Self {
        Self {
            target,
            member,
            instruction,
        }
    }

    /// The id that it decorates, or the struct whose member it decorates. It is never a group.
    pub fn target(self) -> Id {
        self.target
    }

    /// The index of the member that it decorates, if any.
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

    /// The first of the [`words`](Self::words), such as the number of a `Binding` or the enumerant
    /// of a `BuiltIn`.
    #[inline]
    pub fn value(self) -> Option<u32> {
        self.words().first().copied()
    }

    /// The [`words`](Self::words) as operands, which tell ids, strings and enumerants apart.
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

impl Instruction<'_> {
    /// What this name or decoration is about. For one that applies a group, that is the group.
    pub(crate) fn target(self) -> Option<Target> {
        let has_member = decorates_member(self.opcode()) || self.opcode() == Opcode::MemberName;
        Some((self.id(1)?, self.word(2).filter(|_| has_member)))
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
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Subject(u32);

impl Subject {
    const DECORATION: Self = Self(0);
    pub(super) const ENTRY_POINT: Self = Self(1);
    pub(super) const MODE: Self = Self(2);
    /// The id is a decoration group.
    const GROUP: Self = Self(3);
    const FIRST_MEMBER: u32 = 4;

    /// No struct has so many members that this saturates.
    #[inline]
    fn member_decoration(member: u32) -> Self {
        Self(member.saturating_add(Self::FIRST_MEMBER))
    }

    /// The sort key of this subject of `id`.
    #[inline]
    fn of(self, id: Id) -> u64 {
        u64::from(id.0) << 32 | u64::from(self.0)
    }
}

/// A subject of an id, and the offset of the instruction. The index is a sorted list of these.
///
/// A group is resolved on each query, since its decorations times its targets can be huge.
pub(super) type Statement = (u64, u32);

/// Visits each id that `instruction` says something about, if it has the words to say it.
#[inline]
fn visit_subjects(instruction: Instruction<'_>, mut visit: impl FnMut(u32, Subject)) {
    match (instruction.opcode(), instruction.words_from(1)) {
        (Opcode::Decorate | Opcode::DecorateId | Opcode::DecorateString, &[id, _, ..]) => {
            visit(id, Subject::DECORATION);
        }
        (opcode, &[id, member, _, ..]) if decorates_member(opcode) => {
            visit(id, Subject::member_decoration(member));
        }
        (Opcode::GroupDecorate, [_, targets @ ..]) => {
            for &id in targets {
                visit(id, Subject::DECORATION);
            }
        }
        (Opcode::GroupMemberDecorate, [_, pairs @ ..]) => {
            for &[id, member] in pairs.as_chunks().0 {
                visit(id, Subject::member_decoration(member));
            }
        }
        (Opcode::DecorationGroup, &[id]) => visit(id, Subject::GROUP),
        (Opcode::EntryPoint, &[_, id, ..]) => visit(id, Subject::ENTRY_POINT),
        (Opcode::ExecutionMode | Opcode::ExecutionModeId, &[id, _, ..]) => visit(id, Subject::MODE),
        _ => {}
    }
}

impl Module<'_> {
    /// Every decoration of an id or a member, in the order of the input. Those of a group come where
    /// the group is applied, once for each target.
    pub fn annotations(&self) -> impl Iterator<Item = Annotation<'_>> {
        let mut statements: Vec<Statement> = self.statement_index().to_vec();
        statements.sort_by_key(|&(.., offset)| offset);
        statements.into_iter().flat_map(move |(key, offset)| {
            let (id, subject) = (Id((key >> 32) as u32), Subject(key as u32));
            let member = subject.0.checked_sub(Subject::FIRST_MEMBER);
            let is_listed = (subject == Subject::DECORATION || member.is_some())
                && self.statements(id, Subject::GROUP).next().is_none();
            let resolve = || self.resolve(id, member, self.instruction_at(offset));
            is_listed.then(resolve).into_iter().flatten()
        })
    }

    /// The decorations of `id`, those that it has through a group included.
    pub fn decorations(&self, id: Id) -> impl Iterator<Item = Annotation<'_>> + Clone {
        (self.statements(id, Subject::DECORATION)).flat_map(move |it| self.resolve(id, None, it))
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
        (self.statements(ty, Subject::member_decoration(member)))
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
        let of_group = group.map(|group| self.statements(group, Subject::DECORATION));
        std::iter::once(instruction)
            .chain(of_group.into_iter().flatten())
            .filter(|it| !applies_group(it.opcode()))
            .map(move |instruction| Annotation {
                target,
                member,
                instruction,
            })
    }

    /// The instructions that state `subject` about `id`, in the order of the input.
    pub(super) fn statements(
        &self,
        id: Id,
        subject: Subject,
    ) -> impl Iterator<Item = Instruction<'_>> + Clone {
        let (index, key) = (self.statement_index(), subject.of(id));
        index[index.partition_point(|it| it.0 < key)..]
            .iter()
            .take_while(move |it| it.0 == key)
            .map(|&(.., offset)| self.instruction_at(offset))
    }

    fn statement_index(&self) -> &[Statement] {
        self.indexes.statements.get_or_init(|| {
            let Range { start, end } = self.arenas.decorations;
            let mut index = Vec::with_capacity(4 + (end - start) as usize / 4);
            for global in
                (self.preamble()).chain(self.instructions_in(start as usize..end as usize))
            {
                let offset = global.offset() as u32;
                visit_subjects(global, |id, subject| {
                    index.push((subject.of(Id(id)), offset))
                });
            }
            // The offsets keep the statements about one subject in order.
            index.sort_unstable_by_key(|&(key, offset)| u128::from(key) << 32 | u128::from(offset));
            index
        })
    }
}
