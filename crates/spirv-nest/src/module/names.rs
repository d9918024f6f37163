//! Debug names by id.

use std::ops::Range;

use super::{Function, IdMap, Module};
use crate::binary::{Decoration, Id, Opcode, decode_string};
use crate::collections::Set;
use crate::limits::MAX_QUOTED_NAME;

#[derive(Clone)]
pub(super) struct Names {
    /// All names, one after the other, so that the index needs few allocations.
    text: String,
    /// Each id that has a name, with the range of that name in `text`.
    of_ids: Vec<(Id, Range<usize>)>,
    /// The position of each id in `of_ids`, plus one.
    positions: IdMap<u32>,
    /// The names of members, sorted by struct and member, and then in the order of the input.
    of_members: Vec<((Id, u32), Range<usize>)>,
}

impl Names {
    fn index(module: &Module<'_>) -> Box<Self> {
        const LINKAGE: u32 = Decoration::LinkageAttributes.0;

        let mut text = Vec::with_capacity(1000);
        let (mut of_ids, mut of_members) = (Vec::with_capacity(40), Vec::with_capacity(40));
        let mut positions = IdMap::<u32>::for_module(module);
        for instruction in module.globals() {
            let (id, name) = match (instruction.opcode(), instruction.words()) {
                (Opcode::Name, &[_, id, ref name @ ..]) => (Id(id), name),
                (Opcode::EntryPoint, &[_, _, id, ref name @ ..])
                | (Opcode::Decorate, &[_, id, LINKAGE, ref name @ ..])
                    if positions.get(Id(id)) == 0 =>
                {
                    (Id(id), name)
                }
                (Opcode::MemberName, &[_, ty, member, ref name @ ..]) => {
                    of_members.push(((Id(ty), member), append(&mut text, name)));
                    continue;
                }
                _ => continue,
            };
            let span = append(&mut text, name);
            match positions.get(id) {
                _ if span.is_empty() => {}
                0 => {
                    of_ids.push((id, span));
                    positions.set(id, of_ids.len() as u32);
                }
                position => of_ids[position as usize - 1].1 = span,
            }
        }
        of_members.sort_unstable_by_key(|(member, span)| (*member, span.start, span.end));
        Box::new(Self {
            text: String::from_utf8(text).expect("each name is ASCII or was decoded"),
            of_ids,
            positions,
            of_members,
        })
    }

    /// Each id that has a name, in no particular order.
    pub(super) fn of_ids(&self) -> impl Iterator<Item = (Id, &str)> {
        (self.of_ids.iter()).map(|(id, span)| (*id, &self.text[span.clone()]))
    }
}

/// Appends the literal string that starts `words` as UTF-8, and returns where it is. ASCII is copied
/// a word at a time, which is much faster than decoding each short name.
#[inline]
fn append(text: &mut Vec<u8>, words: &[u32]) -> Range<usize> {
    const LOW_BITS: u32 = 0x0101_0101;
    const HIGH_BITS: u32 = 0x8080_8080;

    let start = text.len();
    for &word in words {
        if word & HIGH_BITS != 0 {
            text.truncate(start);
            text.extend_from_slice(decode_string(words).as_bytes());
            break;
        }
        text.extend_from_slice(&word.to_le_bytes());
        // The lowest of these bits is in the first byte that is zero.
        let zeroes = word.wrapping_sub(LOW_BITS) & HIGH_BITS;
        if zeroes != 0 {
            text.truncate(text.len() - 4 + zeroes.trailing_zeros() as usize / 8);
            break;
        }
    }
    start..text.len()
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
    /// The name comes from the input and may hold any character, so escape it before you print it.
    /// Bytes that are not UTF-8 become U+FFFD.
    pub fn name(&self, id: Id) -> Option<&str> {
        let names = self.names();
        let position = names.positions.get(id).checked_sub(1)?;
        Some(&names.text[names.of_ids[position as usize].1.clone()])
    }

    /// The name of `id` without glslang's parameter types, if it is short enough for a message.
    pub(crate) fn plain_name(&self, id: Id) -> Option<&str> {
        Some(short(self.name(id)?)).filter(|name| name.len() <= MAX_QUOTED_NAME)
    }

    /// The debug name of a member of the struct `ty`. Escape it, like any [name](Self::name).
    pub fn member_name(&self, ty: Id, member: u32) -> Option<&str> {
        let names = self.names();
        let end = (names.of_members).partition_point(|it| it.0 <= (ty, member));
        let (last, span) = names.of_members[..end].last()?;
        (*last == (ty, member) && !span.is_empty()).then(|| &names.text[span.clone()])
    }

    /// The functions that a person may mean by `name`: a debug name, with or without the parameter
    /// types that glslang appends; an entry point's name; or an id, as in `12` or `%12`.
    pub fn functions_named(&self, name: &str) -> impl Iterator<Item = Function<'_>> {
        let bare = name.strip_prefix('%').unwrap_or(name);
        // The text form tells functions of the same name apart as `%shade#12`.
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
