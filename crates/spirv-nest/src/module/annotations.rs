//! Decorations, and the index of the decorations, entry points and execution modes of each id.

use std::fmt;
use std::ops::Range;
use std::slice;

use super::Module;
use crate::binary::{Decoration, Id, Instruction, Opcode, Operands};

/// One decoration of an id or of a struct's member.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Annotation<'m> {
    target: Id,
    member: Option<u32>,
    instruction: Instruction<'m>,
}

/// The target of a name or a decoration: an id, and perhaps one of its members.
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

    /// The decorated id, or the struct whose member is decorated. It is never a group.
    pub fn target(self) -> Id {
        self.target
    }

    /// The index of the decorated member, if any.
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

    /// The instruction that holds the decoration. Its target is a group, if the decoration came
    /// through one.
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
    /// The target of this name or decoration. For an instruction that applies a group, this is the
    /// group.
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

/// The kind of statement that an instruction makes about an id, such as a decoration or an
/// execution mode.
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

/// One entry of the index: a key made of an id and a subject, and the offset of the instruction.
/// The index is a sorted list of these.
///
/// Groups are resolved on each query and not in the index, since the product of a group's
/// decorations and its targets can be huge.
pub(super) type Statement = (u64, u32);

/// Visits each id that `instruction` makes a statement about, unless the instruction is too short.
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

/// The decorations of one target. Those of a group come where the group is applied.
#[derive(Clone)]
struct Decorations<'m> {
    module: &'m Module<'m>,
    target: Target,
    own: slice::Iter<'m, Statement>,
    /// The remaining decorations of the group that was applied last.
    of_group: slice::Iter<'m, Statement>,
}

impl<'m> Iterator for Decorations<'m> {
    type Item = Annotation<'m>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let from_group = self.of_group.next();
            let &(.., offset) = from_group.or_else(|| self.own.next())?;
            let instruction = self.module.instruction_at(offset);
            if !applies_group(instruction.opcode()) {
                return Some(Annotation::new(self.target, instruction));
            }
            // A group that is applied to a group has no effect.
            if let (None, Some(group)) = (from_group, instruction.id(1)) {
                self.of_group = self.module.stated(group, Subject::DECORATION).iter();
            }
        }
    }
}

impl Module<'_> {
    /// Every decoration of an id or a member, in the order of the input. Those of a group come where
    /// the group is applied, once for each target.
    pub fn annotations(&self) -> impl Iterator<Item = Annotation<'_>> {
        let index = self.statement_index();
        let mut positions = Vec::from_iter(0..index.len());
        positions.sort_by_key(|&it| index[it].1);
        positions.into_iter().flat_map(move |position| {
            let key = index[position].0;
            let (id, subject) = (Id((key >> 32) as u32), Subject(key as u32));
            let member = subject.0.checked_sub(Subject::FIRST_MEMBER);
            let is_listed = (subject == Subject::DECORATION || member.is_some())
                && self.statements(id, Subject::GROUP).next().is_none();
            let own = slice::from_ref(&index[position]);
            self.resolve((id, member), if is_listed { own } else { &[] })
        })
    }

    /// The decorations of `id`, those that it has through a group included.
    pub fn decorations(&self, id: Id) -> impl Iterator<Item = Annotation<'_>> + Clone {
        self.decorations_of((id, None))
    }

    /// The first decoration of this kind that `id` has.
    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<Annotation<'_>> {
        self.first_decoration((id, None), kind)
    }

    /// The decorations of one member of the struct `ty`.
    pub fn member_decorations(
        &self,
        ty: Id,
        member: u32,
    ) -> impl Iterator<Item = Annotation<'_>> + Clone {
        self.decorations_of((ty, Some(member)))
    }

    /// The first decoration of this kind that the member has.
    pub fn member_decoration(
        &self,
        ty: Id,
        member: u32,
        kind: Decoration,
    ) -> Option<Annotation<'_>> {
        self.first_decoration((ty, Some(member)), kind)
    }

    pub(super) fn first_decoration(
        &self,
        target: Target,
        kind: Decoration,
    ) -> Option<Annotation<'_>> {
        self.decorations_of(target).find(|it| it.kind() == kind)
    }

    /// The first decoration of each of these kinds that `target` has, in one search.
    #[inline]
    pub(crate) fn first_decorations<const N: usize>(
        &self,
        target: Target,
        kinds: [Decoration; N],
    ) -> [Option<Annotation<'_>>; N] {
        let mut firsts = [None; N];
        for decoration in self.decorations_of(target) {
            if let Some(position) = kinds.iter().position(|&it| it == decoration.kind()) {
                firsts[position].get_or_insert(decoration);
            }
        }
        firsts
    }

    #[inline]
    fn decorations_of(&self, (id, member): Target) -> Decorations<'_> {
        let subject = member.map_or(Subject::DECORATION, Subject::member_decoration);
        self.resolve((id, member), self.stated(id, subject))
    }

    /// The decorations that `statements` give to `target`.
    #[inline]
    fn resolve<'m>(&'m self, target: Target, statements: &'m [Statement]) -> Decorations<'m> {
        Decorations {
            module: self,
            target,
            own: statements.iter(),
            of_group: [].iter(),
        }
    }

    /// The instructions that state `subject` about `id`, in the order of the input.
    pub(super) fn statements(
        &self,
        id: Id,
        subject: Subject,
    ) -> impl Iterator<Item = Instruction<'_>> + Clone {
        (self.stated(id, subject).iter()).map(|&(.., offset)| self.instruction_at(offset))
    }

    /// The part of the index that is about `subject` of `id`.
    fn stated(&self, id: Id, subject: Subject) -> &[Statement] {
        /// Counting this many statements is faster than a second binary search.
        const FEW: usize = 8;

        let (index, key) = (self.statement_index(), subject.of(id));
        let rest = &index[index.partition_point(|it| it.0 < key)..];
        match rest.iter().take(FEW).position(|it| it.0 != key) {
            Some(count) => &rest[..count],
            None => &rest[..rest.partition_point(|it| it.0 == key)],
        }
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
