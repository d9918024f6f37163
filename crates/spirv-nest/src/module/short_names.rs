//! The name that the text form prints for each id.

use super::Module;
use super::names::short;
use crate::binary::{BuiltIn, DebugOp, Decoration, Id, Instruction, Opcode};
use crate::collections::{Map, Set};
use crate::limits::MAX_IMPLIED_NAME_WORDS;

#[derive(Clone)]
pub(super) struct ShortNames {
    /// Names derived from decorations or debug information, for ids that have no name of their own.
    implied: Map<Id, String>,
    /// The ids whose short name is also that of another id in the same scope.
    ambiguous: Set<Id>,
}

impl ShortNames {
    fn index(module: &Module<'_>) -> Box<Self> {
        let mut implied = Map::default();
        for (id, name) in (module.instructions()).filter_map(|it| implied_name(module, it)) {
            if !name.is_empty() && module.name(id).is_none() {
                implied.entry(id).or_insert(name);
            }
        }
        let ambiguous = ambiguous_ids(
            module,
            module
                .names()
                .of_ids()
                .chain(implied.iter().map(|(&id, name)| (id, &**name))),
        );
        Box::new(Self { implied, ambiguous })
    }
}

/// The name that a decoration, or debug information about a source variable, suggests for an id.
fn implied_name(module: &Module<'_>, instruction: Instruction<'_>) -> Option<(Id, String)> {
    if let (Opcode::Decorate, &[_, id, decoration, value]) =
        (instruction.opcode(), instruction.words())
    {
        return match Decoration(decoration) {
            Decoration::BuiltIn => Some((Id(id), BuiltIn(value).name()?.to_owned())),
            Decoration::SpecId => Some((Id(id), format!("spec{value}"))),
            _ => None,
        };
    }
    let (_, number) = module
        .extended(instruction)
        .filter(|(set, _)| set.is_debug_info())?;
    // Further operands would say that the value is only a part of the variable.
    let (DebugOp::DebugDeclare | DebugOp::DebugValue, &[variable, value, _]) =
        (DebugOp(number), instruction.words_from(5))
    else {
        return None;
    };
    module.function_at(module.definition(Id(value))?.offset())?;
    let name = module.definition(module.definition(Id(variable))?.id(5)?)?;
    (name.opcode() == Opcode::String && name.words().len() <= MAX_IMPLIED_NAME_WORDS)
        .then(|| (Id(value), name.string(2).into()))
}

/// Where a name must be unique. Types are printed without a sigil, so they have a scope of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    Types,
    Globals,
    Function(Id),
}

fn ambiguous_ids<'n>(module: &Module<'_>, names: impl Iterator<Item = (Id, &'n str)>) -> Set<Id> {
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
        .map(|(id, name)| (id, scope_of(id), short(name)))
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

impl Module<'_> {
    /// The best name for `id` that the module offers. That is its [name](Self::name) without the parameter types
    /// that glslang appends, or else the name of its built-in, `spec3` for specialization constant 3, or the name of
    /// the source variable that debug information ties it to. It need not be unique, and must be escaped.
    pub fn display_name(&self, id: Id) -> Option<&str> {
        self.short_name(id).map(|(name, _)| name)
    }

    /// The name to print for `id`, and whether another id in its scope has the same name.
    pub(crate) fn short_name(&self, id: Id) -> Option<(&str, bool)> {
        let names = (self.indexes.short_names).get_or_init(|| ShortNames::index(self));
        let name = self.name(id).or_else(|| Some(names.implied.get(&id)?))?;
        Some((short(name), names.ambiguous.contains(&id)))
    }
}
