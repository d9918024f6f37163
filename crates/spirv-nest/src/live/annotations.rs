//! Names and decorations.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::chains::Chains;
use super::{IdMap, Inst, LiveModule, State};
use crate::analysis::Contents;
use crate::binary::{Decoration, Id, Instruction, Opcode, Role, encode_string};
use crate::collections::Map;
use crate::module::{Annotation, Target};

/// A decoration without its target: the opcode that would put it on an id, and its words from the
/// kind on.
type Detached = (Opcode, SmallVec<[u32; 4]>);

/// Each opcode that decorates an id, with the one that does the same for a member.
const MEMBER_FORMS: [(Opcode, Opcode); 3] = [
    (Opcode::Decorate, Opcode::MemberDecorate),
    (Opcode::DecorateString, Opcode::MemberDecorateString),
    (Opcode::DecorateId, Opcode::MemberDecorateIdEXT),
];

/// The names and decorations of each target, as one list of instructions.
pub(super) struct Annotations {
    of_ids: IdMap<u32>,
    of_members: Map<(Id, u32), u32>,
    chains: Chains,
    /// The [bit](bit_of) of each kind of decoration that has been added. Most searches are for a kind
    /// that the module lacks.
    kinds: u64,
    /// The instructions that apply a decoration group to each target.
    groups: Map<Target, SmallVec<[Inst; 1]>>,
}

impl Annotations {
    fn new(module: &LiveModule) -> Box<Self> {
        let mut index = Box::new(Self {
            of_ids: IdMap::new(module.bound, module.pool.len()),
            of_members: Map::with_capacity_and_hasher(28, Default::default()),
            chains: Chains::new(module.nodes.len()),
            kinds: 0,
            groups: Map::default(),
        });
        for (inst, node) in module.nodes_by_handle() {
            if node.opcode.role().is_annotation() && node.state == State::Global {
                index.update(module, inst, module.instruction_of(node), true);
            }
        }
        index
    }

    /// Adds or removes a name or a decoration.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn update(
        &mut self,
        module: &LiveModule,
        inst: Inst,
        instruction: Instruction<'_>,
        adds: bool,
    ) {
        let (target, kind) = match (instruction.opcode(), instruction.words()) {
            (Opcode::Name, &[_, id, _, ..]) => ((Id(id), None), None),
            (Opcode::MemberName, &[_, id, member, _, ..]) => ((Id(id), Some(member)), None),
            (Opcode::Decorate, &[_, id, kind, ..]) => ((Id(id), None), Some(Decoration(kind))),
            (Opcode::MemberDecorate, &[_, id, member, kind, ..]) => {
                ((Id(id), Some(member)), Some(Decoration(kind)))
            }
            _ => {
                self.update_groups(inst, instruction, adds);
                let Some(target) = direct_target(instruction) else {
                    return;
                };
                let is_decoration = instruction.opcode().role() == Role::Decoration;
                (
                    target,
                    is_decoration.then(|| Annotation::new(target, instruction).kind()),
                )
            }
        };
        self.kinds |= kind.map_or(0, bit_of);
        let first = match target {
            (id, None) => self.of_ids.slot(id, module.pool.len()),
            (id, Some(member)) => self.of_members.entry((id, member)).or_default(),
        };
        match adds {
            true => self.chains.push(first, inst.index),
            false => self.chains.remove(first, inst.index),
        }
    }

    #[cold]
    fn update_groups(&mut self, inst: Inst, instruction: Instruction<'_>, adds: bool) {
        for target in group_targets(instruction) {
            let applications = self.groups.entry(target).or_default();
            applications.retain(|it| *it != inst);
            applications.extend(adds.then_some(inst));
        }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn of(&self, target: Target) -> impl Iterator<Item = u32> + Clone {
        let first = match target {
            (id, None) => self.of_ids.get(id),
            (id, Some(member)) => self.of_members.get(&(id, member)).copied().unwrap_or(0),
        };
        self.chains.iter(first)
    }

    fn groups_of(&self, target: Target) -> &[Inst] {
        match self.groups.is_empty() {
            true => &[],
            false => self.groups.get(&target).map_or(&[], |it| it),
        }
    }
}

/// Each kind of the core specification has a bit of its own. Those of extensions share them.
fn bit_of(kind: Decoration) -> u64 {
    1 << (kind.0 % u64::BITS)
}

/// The target of a well-formed name or decoration. `None` for one that declares or applies a group.
#[inline]
fn direct_target(instruction: Instruction<'_>) -> Option<Target> {
    let is_about_group = matches!(
        instruction.opcode(),
        Opcode::DecorationGroup | Opcode::GroupDecorate | Opcode::GroupMemberDecorate
    );
    let target = instruction.target().filter(|_| !is_about_group)?;
    (instruction.words().len() > 2 + usize::from(target.1.is_some())).then_some(target)
}

/// The targets of an `OpGroupDecorate` or an `OpGroupMemberDecorate`. Other instructions have none.
pub(super) fn group_targets(instruction: Instruction<'_>) -> impl Iterator<Item = Target> {
    let (words, stride) = match instruction.opcode() {
        Opcode::GroupDecorate => (instruction.words_from(2), 1),
        Opcode::GroupMemberDecorate => (instruction.words_from(2), 2),
        _ => (&[][..], 1),
    };
    (words.chunks_exact(stride)).map(|words| (Id(words[0]), words.get(1).copied()))
}

pub(super) fn words_of((id, member): Target) -> SmallVec<[u32; 8]> {
    let mut words = SmallVec::new();
    words.push(id.0);
    if let Some(member) = member {
        words.push(member);
    }
    words
}

fn detach(annotation: Annotation<'_>) -> Detached {
    let opcode = annotation.instruction().opcode();
    let form = MEMBER_FORMS.iter().find(|form| form.1 == opcode);
    let words = std::iter::once(annotation.kind().0).chain(annotation.words().iter().copied());
    (form.map_or(opcode, |form| form.0), words.collect())
}

impl LiveModule {
    /// The decorations of `id`, those that it has through a group included.
    pub fn decorations(&self, id: Id) -> impl Iterator<Item = Annotation<'_>> + Clone {
        self.decorations_of((id, None))
    }

    /// The first decoration of this kind that `id` has.
    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<Annotation<'_>> {
        self.find_decoration((id, None), kind)
    }

    /// A constant-time filter for decorations. `false` means that nothing in the module has a decoration of
    /// this kind, and `true` that something may have one.
    #[inline]
    pub fn may_have_decoration(&self, kind: Decoration) -> bool {
        self.annotation_index().kinds & bit_of(kind) != 0
    }

    /// Whether `id` has a decoration of this kind.
    pub fn is_decorated(&self, id: Id, kind: Decoration) -> bool {
        self.decoration(id, kind).is_some()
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
        self.find_decoration((ty, Some(member)), kind)
    }

    /// Like a search of [`Self::decorations_of`], but faster for a target that is in no group.
    #[inline]
    pub(super) fn find_decoration(
        &self,
        target: Target,
        kind: Decoration,
    ) -> Option<Annotation<'_>> {
        self.may_have_decoration(kind)
            .then(|| self.search_decorations(target, kind))?
    }

    fn search_decorations(&self, target: Target, kind: Decoration) -> Option<Annotation<'_>> {
        let index = self.annotation_index();
        if !index.groups.is_empty() {
            return self.decorations_of(target).find(|it| it.kind() == kind);
        }
        for node in index.of(target).map(|it| &self.nodes[it as usize]) {
            if node.opcode.role() == Role::Decoration {
                let annotation = Annotation::new(target, self.instruction_of(node));
                if annotation.kind() == kind {
                    return Some(annotation);
                }
            }
        }
        None
    }

    /// Every decoration of an id or a member. Those of a group come once for each target.
    pub fn annotations(&self) -> impl Iterator<Item = Annotation<'_>> {
        let opcodes = MEMBER_FORMS.into_iter().flat_map(<[Opcode; 2]>::from);
        let direct = opcodes
            .flat_map(|it| self.with_opcode(it))
            .filter_map(|inst| {
                let instruction = self.get(inst);
                let target = direct_target(instruction)?;
                let is_group = self.opcode(self.defining(target.0)?) == Opcode::DecorationGroup;
                (!is_group).then(|| Annotation::new(target, instruction))
            });
        let applications = [Opcode::GroupDecorate, Opcode::GroupMemberDecorate];
        let grouped = applications
            .into_iter()
            .flat_map(|it| self.with_opcode(it))
            .flat_map(move |inst| {
                let targets = group_targets(self.get(inst)).filter(|it| !self.is_lost(it.0));
                targets.flat_map(move |it| {
                    self.of_group(inst)
                        .map(move |group| Annotation::new(it, group))
                })
            });
        direct.chain(grouped)
    }

    /// The debug name of `id`. It may hold any character, so escape it before you print it.
    pub fn name(&self, id: Id) -> Option<Cow<'_, str>> {
        self.name_of((id, None))
    }

    /// The debug name of a member of the struct `ty`.
    pub fn member_name(&self, ty: Id, member: u32) -> Option<Cow<'_, str>> {
        self.name_of((ty, Some(member)))
    }

    fn name_of(&self, target: Target) -> Option<Cow<'_, str>> {
        let name = self.get(self.direct_annotations(target, Role::Name).last()?);
        Some(name.string(2 + usize::from(target.1.is_some()))).filter(|it| !it.is_empty())
    }

    pub(crate) fn decorations_of(
        &self,
        target: Target,
    ) -> impl Iterator<Item = Annotation<'_>> + Clone {
        let direct = self
            .direct_annotations(target, Role::Decoration)
            .map(|it| self.get(it));
        let groups = self.annotation_index().groups_of(target).iter();
        (direct.chain(groups.flat_map(|&it| self.of_group(it))))
            .map(move |it| Annotation::new(target, it))
    }

    /// The decorations of the group that `application` applies.
    fn of_group(&self, application: Inst) -> impl Iterator<Item = Instruction<'_>> + Clone {
        let group = Id(self.get(application).words()[1]);
        self.direct_annotations((group, None), Role::Decoration)
            .map(|it| self.get(it))
    }

    /// The names or the decorations that are put on `target` directly.
    fn direct_annotations(&self, target: Target, role: Role) -> impl Iterator<Item = Inst> + Clone {
        let all = self.annotation_index().of(target).map(|it| self.handle(it));
        all.filter(move |&it| self.opcode(it).role() == role)
    }

    /// Adds a decoration that has no operands.
    pub(crate) fn mark(&mut self, id: Id, kind: Decoration) {
        self.decorate((id, None), Opcode::Decorate, &[kind.0]);
    }

    /// Adds a decoration, unless the target has it. `opcode` is the one that puts it on an id, and
    /// `words` start with its kind.
    pub(crate) fn decorate(&mut self, target: Target, opcode: Opcode, words: &[u32]) {
        let is_same = |it: Annotation<'_>| it.kind().0 == words[0] && it.words() == &words[1..];
        let has_kind = self.find_decoration(target, Decoration(words[0])).is_some();
        if !has_kind || !self.decorations_of(target).any(is_same) {
            let form = MEMBER_FORMS
                .iter()
                .find(|form| form.0 == opcode && target.1.is_some());
            let mut operands = words_of(target);
            operands.extend_from_slice(words);
            self.insert_global(form.map_or(opcode, |form| form.1), &operands);
        }
    }

    pub(crate) fn undecorate(&mut self, target: Target, kind: Decoration) {
        if self.find_decoration(target, kind).is_some() {
            self.leave_groups(target);
            let is_of_kind = |&it: &Inst| Annotation::new(target, self.get(it)).kind() == kind;
            let found: SmallVec<[Inst; 2]> = self
                .direct_annotations(target, Role::Decoration)
                .filter(is_of_kind)
                .collect();
            found.into_iter().for_each(|it| self.remove(it));
        }
    }

    /// Removes `target` from its decoration groups and gives it their decorations directly, so that
    /// one can be removed from this target alone.
    fn leave_groups(&mut self, target: Target) {
        for application in self.annotation_index().groups_of(target).to_vec() {
            let inherited = self
                .of_group(application)
                .map(|it| detach(Annotation::new(target, it)));
            let (inherited, old): (Vec<Detached>, _) = (inherited.collect(), self.get(application));
            let others = group_targets(old)
                .filter(|&it| it != target)
                .flat_map(words_of);
            let operands: Vec<u32> = old.word(1).into_iter().chain(others).collect();
            self.rewrite(application, self.opcode(application), &operands);
            for (opcode, words) in inherited {
                self.decorate(target, opcode, &words);
            }
        }
    }

    /// Gives `copy` every decoration of `original`.
    pub(crate) fn inherit_decorations(&mut self, original: Target, copy: Target) {
        for (opcode, words) in self
            .decorations_of(original)
            .map(detach)
            .collect::<SmallVec<[Detached; 4]>>()
        {
            self.decorate(copy, opcode, &words);
        }
    }

    /// Makes `copy` `NonUniform` if `original` is.
    pub(crate) fn inherit_non_uniform(&mut self, original: Id, copy: Id) {
        if self.is_decorated(original, Decoration::NonUniform) {
            self.mark(copy, Decoration::NonUniform);
        }
    }

    /// Replaces any name that the target has.
    pub(crate) fn set_name(&mut self, target: Target, name: &str) {
        let old: SmallVec<[Inst; 1]> = self.direct_annotations(target, Role::Name).collect();
        old.into_iter().for_each(|it| self.remove(it));
        let mut operands = words_of(target);
        operands.extend_from_slice(&encode_string(name));
        self.insert_global(
            target.1.map_or(Opcode::Name, |_| Opcode::MemberName),
            &operands,
        );
    }

    #[inline]
    fn annotation_index(&self) -> &Annotations {
        (self.tables.annotations).get_or_init(|| Annotations::new(self))
    }

    pub(super) fn index_annotation(&mut self, inst: Inst) {
        self.update_annotation(inst, true);
    }

    pub(super) fn unindex_annotation(&mut self, inst: Inst) {
        self.update_annotation(inst, false);
    }

    fn update_annotation(&mut self, inst: Inst, adds: bool) {
        if !self.opcode(inst).role().is_annotation() {
            return;
        }
        let instruction = self.get(inst);
        let is_layout = |it: Target| {
            !Contents::of_decoration(Annotation::new(it, instruction).kind()).is_empty()
        };
        if !self.tables.contents.borrow().is_empty()
            && instruction.opcode().role() == Role::Decoration
            && direct_target(instruction).is_some_and(is_layout)
        {
            self.tables.contents.get_mut().clear();
        }
        if let Some(mut index) = self.tables.annotations.take() {
            index.update(self, inst, self.get(inst), adds);
            self.tables.annotations = index.into();
        }
    }
}
