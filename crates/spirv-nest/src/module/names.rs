//! Debug names by id.

use std::ops::Range;

use super::{Function, Module};
use crate::binary::{Decoration, Id, Opcode};
use crate::collections::{Map, Set};
use crate::limits::MAX_QUOTED_NAME;

#[derive(Clone, Default)]
pub(super) struct Names {
    /// All names, one after the other, so that the index needs few allocations.
    text: String,
    by_id: Map<Id, Range<usize>>,
    by_member: Map<(Id, u32), Range<usize>>,
}

impl Names {
    fn index(module: &Module<'_>) -> Box<Self> {
        const LINKAGE: u32 = Decoration::LinkageAttributes.0;

        let mut names = Self::default();
        names.text.reserve(512);
        names.by_id.reserve(28);
        for instruction in module.globals() {
            let (id, name) = match (instruction.opcode(), instruction.words()) {
                (Opcode::Name, &[_, id, ..]) => (Id(id), instruction.string(2)),
                (Opcode::EntryPoint, &[_, _, id, ..])
                | (Opcode::Decorate, &[_, id, LINKAGE, ..])
                    if !names.by_id.contains_key(&Id(id)) =>
                {
                    (Id(id), instruction.string(3))
                }
                (Opcode::MemberName, &[_, ty, member, ..]) => {
                    let span = names.add(&instruction.string(3));
                    if names.by_member.is_empty() {
                        names.by_member.reserve(14);
                    }
                    names.by_member.insert((Id(ty), member), span);
                    continue;
                }
                _ => continue,
            };
            if !name.is_empty() {
                let span = names.add(&name);
                names.by_id.insert(id, span);
            }
        }
        Box::new(names)
    }

    fn add(&mut self, name: &str) -> Range<usize> {
        self.text.push_str(name);
        self.text.len() - name.len()..self.text.len()
    }

    /// Each id that has a name, in no particular order.
    pub(super) fn of_ids(&self) -> impl Iterator<Item = (Id, &str)> {
        self.by_id
            .iter()
            .map(|(&id, span)| (id, &self.text[span.clone()]))
    }
}

/// A name without the parameter types that glslang appends, as in `shade(vf3;f1;`.
pub(super) fn short(name: &str) -> &str {
    match name.split_once('(') {
        Some((stem, rest)) if !stem.is_empty() && (rest.is_empty() || rest.ends_with(';')) => stem,
        _ => name,
    }
}

impl Module<'_> {
    /// The debug name of `id`, or else its name as an entry point or for linking.
    ///
    /// It comes from the input and may hold any character, so escape it for where it goes. What is
    /// not UTF-8 has become U+FFFD.
    pub fn name(&self, id: Id) -> Option<&str> {
        let names = self.names();
        Some(&names.text[names.by_id.get(&id)?.clone()])
    }

    /// The name as its author wrote it, if it is short enough for a message.
    pub(crate) fn plain_name(&self, id: Id) -> Option<&str> {
        Some(short(self.name(id)?)).filter(|name| name.len() <= MAX_QUOTED_NAME)
    }

    /// The debug name of a member of the struct `ty`. Escape it, like any [name](Self::name).
    pub fn member_name(&self, ty: Id, member: u32) -> Option<&str> {
        let names = self.names();
        let name = &names.text[names.by_member.get(&(ty, member))?.clone()];
        (!name.is_empty()).then_some(name)
    }

    /// The functions that a person may mean by `name`: a debug name, with or without the parameter
    /// types that glslang appends; an entry point's name; or an id, as in `12` or `%12`.
    pub fn functions_named(&self, name: &str) -> impl Iterator<Item = Function<'_>> {
        let bare = name.strip_prefix('%').unwrap_or(name);
        // The text form tells namesakes apart as `%shade#12`.
        let number = bare.rsplit('#').next().and_then(|it| it.parse().ok());
        let entry_points = self.entry_points().filter(|it| it.name() == bare);
        let ids: Set<Id> = entry_points
            .map(|it| it.function())
            .chain(number.map(Id))
            .collect();
        self.functions().filter(move |function| {
            let is_called = |full| full == bare || short(full) == bare;
            ids.contains(&function.id()) || self.name(function.id()).is_some_and(is_called)
        })
    }

    pub(super) fn names(&self) -> &Names {
        self.indexes.names.get_or_init(|| Names::index(self))
    }
}
