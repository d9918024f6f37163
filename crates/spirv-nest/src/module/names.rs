//! Debug names by id.

use super::{Function, Module};
use crate::binary::{Decoration, Id, Opcode};
use crate::collections::{Map, Set};
use crate::limits::MAX_QUOTED_NAME;

#[derive(Clone, Default)]
pub(super) struct Names {
    pub(super) by_id: Map<Id, String>,
    by_member: Map<(Id, u32), String>,
}

impl Names {
    fn index(module: &Module<'_>) -> Box<Self> {
        const LINKAGE: u32 = Decoration::LinkageAttributes.0;

        let mut names = Self::default();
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
                    (names.by_member).insert((Id(ty), member), instruction.string(3).into());
                    continue;
                }
                _ => continue,
            };
            if !name.is_empty() {
                names.by_id.insert(id, name.into());
            }
        }
        Box::new(names)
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
        self.names().by_id.get(&id).map(String::as_str)
    }

    /// The name as its author wrote it, if it is short enough for a message.
    pub(crate) fn plain_name(&self, id: Id) -> Option<&str> {
        Some(short(self.name(id)?)).filter(|name| name.len() <= MAX_QUOTED_NAME)
    }

    /// The debug name of a member of the struct `ty`. Escape it, like any [name](Self::name).
    pub fn member_name(&self, ty: Id, member: u32) -> Option<&str> {
        let name = self.names().by_member.get(&(ty, member))?;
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
