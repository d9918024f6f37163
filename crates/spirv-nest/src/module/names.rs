//! Debug names by id.

use spirv::{BuiltIn, Decoration, NonsemanticShaderDebuginfo100Op as DebugOp};

use super::{Function, Module};
use crate::binary::{Id, Instruction, Opcode};
use crate::collections::{Map, Set};
use crate::limits::MAX_IMPLIED_NAME_WORDS;

#[derive(Clone)]
pub(super) struct Names {
    by_id: Map<Id, String>,
    /// What the text form calls some of the ids that have no name of their own.
    implied: Map<Id, String>,
    /// The ids whose short name a reader could take for another's.
    ambiguous: Set<Id>,
}

impl Names {
    fn index(module: &Module<'_>) -> Box<Self> {
        const LINKAGE: u32 = Decoration::LinkageAttributes as u32;

        let mut by_id = Map::default();
        for instruction in module.globals() {
            let (id, name) = match (instruction.opcode(), instruction.words()) {
                (Opcode::Name, &[_, id, ..]) => (Id(id), instruction.string(2)),
                (Opcode::EntryPoint, &[_, _, id, ..])
                | (Opcode::Decorate, &[_, id, LINKAGE, ..])
                    if !by_id.contains_key(&Id(id)) =>
                {
                    (Id(id), instruction.string(3))
                }
                _ => continue,
            };
            if !name.is_empty() {
                by_id.insert(id, name);
            }
        }
        let mut implied = Map::default();
        for (id, name) in module
            .instructions()
            .filter_map(|it| implied_name(module, it))
        {
            if !name.is_empty() && !by_id.contains_key(&id) {
                implied.entry(id).or_insert(name);
            }
        }
        let ambiguous = ambiguous_ids(module, by_id.iter().chain(&implied));
        Box::new(Self {
            by_id,
            implied,
            ambiguous,
        })
    }
}

/// The name that a decoration, or debug information about a source variable, suggests for an id.
fn implied_name(module: &Module<'_>, instruction: Instruction<'_>) -> Option<(Id, String)> {
    if let (Opcode::Decorate, &[_, id, decoration, value]) =
        (instruction.opcode(), instruction.words())
    {
        return match Decoration::from_u32(decoration)? {
            Decoration::BuiltIn => Some((Id(id), format!("{:?}", BuiltIn::from_u32(value)?))),
            Decoration::SpecId => Some((Id(id), format!("spec{value}"))),
            _ => None,
        };
    }
    let (_, number) = module
        .extended(instruction)
        .filter(|(set, _)| set.is_debug_info)?;
    // Further operands would say that the value is only a part of the variable.
    let (DebugOp::DebugDeclare | DebugOp::DebugValue, &[variable, value, _]) =
        (DebugOp::from_u32(number)?, instruction.words_from(5))
    else {
        return None;
    };
    module.function_at(module.definition(Id(value))?.offset())?;
    let name = module.definition(module.definition(Id(variable))?.id(5)?)?;
    (name.opcode() == Opcode::String && name.words().len() <= MAX_IMPLIED_NAME_WORDS)
        .then(|| (Id(value), name.string(2)))
}

/// Where a name must be unique. Types are printed without a sigil, so they have a scope of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    Types,
    Globals,
    Function(Id),
}

fn ambiguous_ids<'n>(
    module: &Module<'_>,
    names: impl Iterator<Item = (&'n Id, &'n String)>,
) -> Set<Id> {
    let scope_of = |id: Id| {
        let Some(definition) = module.definition(id) else {
            return Scope::Globals;
        };
        match module.function_at(definition.offset()) {
            Some(function) if function.id() != id => Scope::Function(function.id()),
            _ if definition.result_type().is_none() => Scope::Types,
            _ => Scope::Globals,
        }
    };
    let scoped: Vec<_> = names
        .map(|(&id, name)| (id, scope_of(id), short(name)))
        .collect();
    let mut bearers: Map<(Scope, &str), u32> = Map::default();
    for &(_, scope, name) in &scoped {
        *bearers.entry((scope, name)).or_default() += 1;
    }
    let is_ambiguous = |scope: Scope, name: &str| {
        let shadows = || bearers.contains_key(&(Scope::Globals, name));
        bearers[&(scope, name)] > 1 || (matches!(scope, Scope::Function(_)) && shadows())
    };
    scoped
        .iter()
        .filter(|&&(_, scope, name)| is_ambiguous(scope, name))
        .map(|it| it.0)
        .collect()
}

/// A name without the parameter types that glslang appends, as in `shade(vf3;f1;`.
fn short(name: &str) -> &str {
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

    /// The functions that a person may mean by `name`: a debug name, with or without the parameter
    /// types that glslang appends; an entry point's name; or an id, as in `12` or `%12`.
    pub fn functions_named(&self, name: &str) -> impl Iterator<Item = Function<'_>> {
        let bare = name.strip_prefix('%').unwrap_or(name);
        // The text form tells namesakes apart as `%shade#12`.
        let number = bare.rsplit('#').next().and_then(|it| it.parse().ok());
        let entry_points = self
            .globals()
            .filter(|it| it.opcode() == Opcode::EntryPoint && it.string(3) == bare);
        let ids: Set<Id> = entry_points
            .filter_map(|it| it.id(2))
            .chain(number.map(Id))
            .collect();
        self.functions().filter(move |function| {
            let is_called = |full| full == bare || short(full) == bare;
            ids.contains(&function.id()) || self.name(function.id()).is_some_and(is_called)
        })
    }

    /// The name to print for `id`, and whether another id in view has it too.
    pub(crate) fn short_name(&self, id: Id) -> Option<(&str, bool)> {
        let names = self.names();
        let name = names.by_id.get(&id).or_else(|| names.implied.get(&id))?;
        Some((short(name), names.ambiguous.contains(&id)))
    }

    fn names(&self) -> &Names {
        self.indexes.names.get_or_init(|| Names::index(self))
    }
}
