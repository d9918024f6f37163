//! Names and decorations.

use smallvec::SmallVec;

use super::Globals;
use crate::binary::{Decoration, Id, Opcode, encode_string};
use crate::module::{Annotation, Target};

/// A decoration apart from its target: the opcode that would put it on an id, and its words.
type Detached = (Opcode, Vec<u32>);

impl Globals<'_> {
    pub(crate) fn decorations(&self, target: Target) -> impl Iterator<Item = Annotation<'_>> {
        let changed = self.overlay.decorations.get(&target);
        let old = changed.is_none().then(|| self.input.decorations_of(target));
        let new = changed.into_iter().flatten();
        let new = new.map(move |&offset| Annotation::new(target, self.overlay.logged(offset)));
        old.into_iter().flatten().chain(new)
    }

    pub(crate) fn is_decorated(&self, id: Id, kind: Decoration) -> bool {
        self.decorations((id, None)).any(|it| it.kind() == kind)
    }

    /// Adds a decoration that has no operands.
    pub(crate) fn mark(&mut self, id: Id, kind: Decoration) {
        self.decorate((id, None), Opcode::Decorate, &[kind.0]);
    }

    /// Adds a decoration, unless the target has it. `opcode` is the one that puts it on an id, and
    /// `words` start with its kind.
    pub(crate) fn decorate(&mut self, target: Target, opcode: Opcode, words: &[u32]) {
        self.add_decorations(target, vec![(opcode, words.to_vec())]);
    }

    pub(crate) fn undecorate(&mut self, target: Target, kind: Decoration) {
        if self.decorations(target).any(|it| it.kind() == kind) {
            let others = self.decorations(target).filter(|it| it.kind() != kind);
            self.set_decorations(target, others.map(detach).collect());
        }
    }

    /// Gives `copy` every decoration of `original`.
    pub(crate) fn inherit_decorations(&mut self, original: Target, copy: Target) {
        self.add_decorations(copy, self.decorations(original).map(detach).collect());
    }

    /// Makes `copy` `NonUniform` if `original` is.
    pub(crate) fn inherit_non_uniform(&mut self, original: Id, copy: Id) {
        if self.is_decorated(original, Decoration::NonUniform) {
            self.mark(copy, Decoration::NonUniform);
        }
    }

    /// Replaces any name that the target has.
    pub(crate) fn set_name(&mut self, target: Target, name: &str) {
        let opcode = match target {
            (_, None) => Opcode::Name,
            (_, Some(_)) => Opcode::MemberName,
        };
        let offset = (self.overlay).append(opcode, words_of(target).chain(encode_string(name)));
        self.overlay.names.insert(target, offset);
    }

    pub(crate) fn name(&self, id: Id) -> Option<String> {
        match self.overlay.names.get(&(id, None)) {
            Some(&offset) => Some(self.overlay.logged(offset).string(2).into()),
            None => self.input.name(id).map(str::to_owned),
        }
    }

    fn add_decorations(&mut self, target: Target, mut new: Vec<Detached>) {
        if new.is_empty() {
            return;
        }
        let mut all: Vec<Detached> = self.decorations(target).map(detach).collect();
        new.retain(|decoration| !all.contains(decoration));
        if !new.is_empty() {
            all.append(&mut new);
            self.set_decorations(target, all);
        }
    }

    /// The target leaves its groups too, so that one of their decorations can be removed from it.
    fn set_decorations(&mut self, target: Target, all: Vec<Detached>) {
        let mut offsets = SmallVec::new();
        for (opcode, words) in all {
            let form = MEMBER_FORMS.iter().find(|form| form.0 == opcode);
            let opcode = form
                .filter(|_| target.1.is_some())
                .map_or(opcode, |form| form.1);
            offsets.push(self.overlay.append(opcode, words_of(target).chain(words)));
        }
        self.overlay.decorations.insert(target, offsets);
    }
}

/// Each opcode that decorates an id, with the one that does the same for a member.
const MEMBER_FORMS: [(Opcode, Opcode); 3] = [
    (Opcode::Decorate, Opcode::MemberDecorate),
    (Opcode::DecorateString, Opcode::MemberDecorateString),
    (Opcode::DecorateId, Opcode::MemberDecorateIdEXT),
];

fn detach(annotation: Annotation<'_>) -> Detached {
    let opcode = annotation.instruction().opcode();
    let form = MEMBER_FORMS.iter().find(|form| form.1 == opcode);
    let words = [&[annotation.kind().0], annotation.words()].concat();
    (form.map_or(opcode, |form| form.0), words)
}

fn words_of((id, member): Target) -> impl Iterator<Item = u32> {
    std::iter::once(id.0).chain(member)
}
