//! The parts of the JSON view that a host program asks about: entry points and decorations.

use std::borrow::Cow;

use serde::Serialize;
use spirv_nest::analysis::Folding;
use spirv_nest::{Annotation, EntryPoint, Extent, Mode, Operands};

use super::record::numbers;

#[derive(Serialize)]
pub(super) struct EntryPointRecord<'m> {
    model: String,
    function: u32,
    name: Cow<'m, str>,
    interface: Vec<u32>,
    modes: Vec<Setting<'m>>,
    /// The workgroup size, with each specialization constant at its default.
    workgroup_size: Option<[Option<u64>; 3]>,
    /// The specialization constant that gives each dimension, if one does.
    workgroup_size_constants: Option<[Option<u32>; 3]>,
}

impl<'m> EntryPointRecord<'m> {
    pub(super) fn new(entry: EntryPoint<'m>, defaults: &Folding<'_>) -> Self {
        let size = entry.workgroup_size();
        let default = |extent: Extent| defaults.extent(extent).ok().map(|it| it.bits());
        let constant = |extent: Extent| match extent {
            Extent::Specializable { constant, .. } => Some(constant.0),
            _ => None,
        };
        let setting = |mode: Mode<'m>| Setting::new(mode.kind(), mode.words(), mode.operands());
        Self {
            model: entry.model().to_string(),
            function: entry.function().0,
            name: entry.name(),
            interface: numbers(entry.interface().iter()),
            modes: entry.modes().map(setting).collect(),
            workgroup_size: size.map(|it| it.map(default)),
            workgroup_size_constants: size.map(|it| it.map(constant)),
        }
    }
}

#[derive(Serialize)]
pub(super) struct DecorationRecord<'m> {
    target: u32,
    member: Option<u32>,
    #[serde(flatten)]
    setting: Setting<'m>,
}

impl<'m> DecorationRecord<'m> {
    pub(super) fn new(annotation: Annotation<'m>) -> Self {
        Self {
            target: annotation.target().0,
            member: annotation.member(),
            setting: Setting::new(annotation.kind(), annotation.words(), annotation.operands()),
        }
    }
}

/// A decoration or an execution mode.
#[derive(Serialize)]
struct Setting<'m> {
    name: String,
    operands: &'m [u32],
    /// The setting as text, with its enumerants and strings spelled out, as in `BuiltIn FragCoord`.
    text: String,
}

impl<'m> Setting<'m> {
    fn new(kind: impl ToString, words: &'m [u32], operands: Operands<'m>) -> Self {
        let name = kind.to_string();
        let spelled = operands.map(|it| it.map_or("...".to_owned(), |it| it.to_string()));
        let parts: Vec<String> = std::iter::once(name.clone()).chain(spelled).collect();
        Self {
            name,
            operands: words,
            text: parts.join(" "),
        }
    }
}
