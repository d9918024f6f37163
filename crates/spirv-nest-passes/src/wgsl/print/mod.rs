//! Prints a lowered module as WGSL.
//!
//! The passes over each function are those of [`crate::print`]. This module finds a function's [effects] for them,
//! and spells instructions, types and declarations. Types and constants are spelled when they are first needed, so
//! unused ones never appear.

mod atomics;
mod built_ins;
mod composites;
mod constants;
mod divergence;
mod effects;
mod entry_points;
mod folding;
mod formats;
mod image_atomics;
mod images;
mod names;
mod operators;
mod overrides;
mod resources;
mod stages;
mod statements;
mod subgroups;
mod textures;
mod types;
mod varyings;

use std::borrow::Cow;
use std::collections::BTreeSet;

use smallvec::SmallVec;
use spirv_nest::analysis::CallGraph;
use spirv_nest::{
    Capability, ControlFlowStructurizer, Decoration, EntryPoint, Extent, Id, Instruction, Module,
    Opcode, Variable,
};

pub(super) use effects::Effects;
use effects::Routine;
pub use formats::storage_formats;

use lines::Lines;
use names::Namer;
use outline::{Outline, Step};
use text::{Expr, Kind, Text, join};
use values::{Usage, Values};

use super::link::Agreement;
use super::subset::{has_decoration, lacks};
use super::{Override, WgslEntryPoint};
use crate::lower::{Dialect, Session, Slot, ill_typed, words_in};
use crate::print::{lines, outline, text, values};
use crate::{Binding, Map, PassError, Set};

type Result<T = Expr> = std::result::Result<T, PassError>;

/// Global variables and functions, ascending.
type Needs = SmallVec<[Id; 32]>;

/// How many bytes of text any module may become, and how many more for each of its bytes.
const MAX_TEXT: usize = 1 << 20;
const MAX_TEXT_PER_BYTE: usize = 64;

/// What a compute entry point needs of a workgroup.
pub(super) struct Workgroup {
    pub(super) size: [Extent; 3],
    /// Each variable, as a size in bytes and a factor.
    pub(super) variables: Vec<(u64, Extent)>,
}

/// The text, and what it needs.
#[derive(Default)]
pub(super) struct Printed {
    structs: String,
    overrides_text: String,
    constants: String,
    variables: String,
    functions: String,
    pub(super) entry_points: Vec<WgslEntryPoint>,
    /// One for each entry point.
    pub(super) workgroups: Vec<Option<Workgroup>>,
    pub(super) bindings: Vec<Binding>,
    pub(super) written_slots: Vec<Slot>,
    pub(super) overrides: Vec<Override>,
    pub(super) features: BTreeSet<&'static str>,
    /// The names after `enable`.
    extensions: BTreeSet<&'static str>,
    pub(super) immediate_size: u32,
    /// The effects of all entry points together.
    pub(super) effects: Effects,
}

impl Printed {
    pub(super) fn source(&self, directives: &[&str]) -> String {
        let enables = self
            .extensions
            .iter()
            .flat_map(|&it| ["enable ", it, ";\n"]);
        let header: String = enables
            .chain(directives.iter().flat_map(|&it| [it, "\n"]))
            .collect();
        let sections = [
            &header,
            &self.structs,
            &self.overrides_text,
            &self.constants,
            &self.variables,
            &self.functions,
        ];
        let mut source = String::with_capacity(sections.iter().map(|it| it.len() + 1).sum());
        for section in sections.into_iter().filter(|it| !it.is_empty()) {
            source.push_str(if source.is_empty() { "" } else { "\n" });
            source.push_str(section.trim_end());
            source.push('\n');
        }
        source
    }
}

struct Printer<'m, 's> {
    module: &'m Module<'m>,
    session: &'s mut Session,
    agreement: &'s Agreement,
    printed: Printed,
    text: Text,
    /// The most bytes of text that the module may become.
    limit: usize,

    values: Values,
    outline: Outline<'m>,
    /// Callees come first.
    routines: Vec<Routine<'m>>,
    routine_of: Map<Id, usize>,

    /// The global variables, in the order of the module.
    variables: Vec<Variable>,
    /// Every `OpName`.
    names: Vec<Instruction<'m>>,
    /// Every `OpMemberName`, sorted by struct and member.
    member_names: Vec<((Id, u32), Instruction<'m>)>,
    namer: Namer<'m>,
    /// Whether the module has a decoration that is not on the allow-list, whatever its target.
    has_odd_decorations: bool,
    types: types::Types,
    /// The arguments of each construction and shuffle that is needed.
    runs: Vec<composites::Runs>,
    /// The members and the array elements that are atomics, by their parent's type. An element is part 0.
    atomic_parts: Set<(Id, u32)>,
    /// The variable of each member of a block of built-ins that is used.
    built_in_members: Map<(Id, u32), Expr>,
    /// The overrides that have a name and still need a declaration.
    pending_overrides: Vec<Id>,

    /// The function that is being printed.
    lines: Lines,
    temporaries: u32,
    /// Where an obstacle that is met now would be.
    subject: Option<Id>,
}

/// Prints the entry points whose names are chosen. An obstacle is noted in `session`, and makes the text useless.
pub(super) fn print(
    module: &Module<'_>,
    is_chosen: &dyn Fn(&str) -> bool,
    agreement: &Agreement,
    session: &mut Session,
) -> Result<Printed> {
    let entry_points: SmallVec<[EntryPoint<'_>; 2]> = module
        .entry_points()
        .filter(|it| is_chosen(&it.name()))
        .collect();
    let mut printer = Printer::new(module, agreement, session);
    printer.read_globals();
    printer.find_variables();
    printer.survey(&entry_points)?;

    let needs =
        SmallVec::<[Needs; 1]>::from_iter(entry_points.iter().map(|&it| printer.needs_of(it)));
    let names = SmallVec::<[Expr; 2]>::from_iter(
        entry_points.iter().map(|it| printer.name_entry_point(*it)),
    );
    let needed = union_of(needs.iter());
    printer.declare_variables(&needed, &entry_points, &needs)?;
    let mut callees: Vec<usize> = needed
        .iter()
        .filter_map(|it| printer.routine_of.get(it).copied())
        .collect();
    callees.sort_unstable();
    for &index in &callees {
        let id = printer.routines[index].function.id();
        printer.values[id].expr = Expr {
            is_dynamic: true,
            ..printer.global_name(id, "function")
        };
    }
    for index in callees {
        printer.function(index)?;
    }
    for ((entry_point, name), needs) in entry_points.into_iter().zip(names).zip(&needs) {
        printer.entry_point(entry_point, name, needs)?;
    }
    printer.declare_overrides()?;
    if printer.has_odd_decorations {
        printer.refuse_decorations();
    }
    printer.require_room()?;
    Ok(printer.printed)
}

/// The ids in any of the lists, ascending and each once.
fn union_of<'l>(lists: impl Iterator<Item = &'l Needs>) -> Needs {
    let mut all = SmallVec::new();
    lists.for_each(|it| all.extend_from_slice(it));
    all.sort_unstable();
    all.dedup();
    all
}

impl<'m, 's> Printer<'m, 's> {
    fn new(module: &'m Module<'m>, agreement: &'s Agreement, session: &'s mut Session) -> Self {
        let words = words_in(module);
        // Spans of the text have 32 bits.
        let limit =
            (MAX_TEXT + MAX_TEXT_PER_BYTE * size_of::<u32>() * session.input_words).min(1 << 30);
        Self {
            module,
            session,
            agreement,
            printed: Printed {
                structs: String::with_capacity(512),
                variables: String::with_capacity(512),
                functions: String::with_capacity(2 * words),
                ..Printed::default()
            },
            text: Text::new(words * 4, limit),
            limit,
            values: Values::new(module),
            outline: Outline {
                steps: Vec::with_capacity(words / 5),
                ..Outline::default()
            },
            routines: Vec::new(),
            routine_of: Map::default(),
            variables: Vec::with_capacity(16),
            names: Vec::with_capacity(32),
            member_names: Vec::with_capacity(24),
            has_odd_decorations: false,
            namer: Namer::default(),
            types: types::Types::new(),
            runs: Vec::with_capacity(16),
            atomic_parts: Set::default(),
            built_in_members: Map::default(),
            pending_overrides: Vec::new(),
            lines: Lines::with_capacity(words / 16),
            temporaries: 0,
            subject: None,
        }
    }

    fn read_globals(&mut self) {
        for instruction in self.module.instructions() {
            match (instruction.opcode(), instruction.words_from(1)) {
                (Opcode::Function, _) => break,
                (Opcode::Variable | Opcode::UntypedVariableKHR, &[_, id, ..]) => {
                    self.variables.extend(self.module.variable(Id(id)))
                }
                (Opcode::Name, &[id, first, ..]) if first != 0 => {
                    self.names.push(instruction);
                    self.values[Id(id)].name = self.names.len() as u32;
                }
                (Opcode::MemberName, &[ty, member, ..]) => {
                    self.member_names.push(((Id(ty), member), instruction))
                }
                (
                    Opcode::Decorate | Opcode::DecorateId | Opcode::DecorateString,
                    &[_, kind, ..],
                )
                | (Opcode::MemberDecorate | Opcode::MemberDecorateString, &[_, _, kind, ..]) => {
                    self.has_odd_decorations |= !has_decoration(Decoration(kind));
                }
                _ => {}
            }
        }
        self.member_names.sort_by_key(|it| it.0);
        self.namer = Namer::with_capacity(self.names.len() + 4);
    }

    /// Outlines and plans each function that the entry points may call.
    fn survey(&mut self, entry_points: &[EntryPoint<'m>]) -> Result<()> {
        let mut roots: SmallVec<[Id; 2]> = entry_points.iter().map(|it| it.function()).collect();
        roots.sort_unstable();
        roots.dedup();
        let order = match self.module.functions().len() {
            1 => roots.clone(),
            _ => CallGraph::new(self.module)
                .reachable_from(roots.iter().copied())
                .into(),
        };
        let mut structurizer = ControlFlowStructurizer::new();
        // Position 0 means "never".
        self.outline.steps.push(Step::Nothing);
        for function in order.into_iter().filter_map(|it| self.module.function(it)) {
            let start = self.outline.steps.len();
            match function
                .blocks()
                .next()
                .filter(|it| it.edges().len() == 0 && it.merge_info().is_none())
            {
                Some(only) => self.outline.add_block(only, self.session),
                None => self.outline.add_tree(
                    function,
                    &structurizer.structurize(function)?,
                    self.session,
                )?,
            }
            let mut routine = Routine {
                function,
                steps: start..self.outline.steps.len(),
                is_entry_point: roots.binary_search(&function.id()).is_ok(),
                effects: Effects::empty(),
                params: function.params().map(|it| it.id()).collect(),
                globals: Vec::new(),
            };
            self.find_effects(&mut routine);
            self.plan_values(&mut routine);
            self.routine_of.insert(function.id(), self.routines.len());
            self.routines.push(routine);
        }
        Ok(())
    }

    /// The global variables and the callees that an entry point needs, directly or not, ascending.
    fn needs_of(&self, entry_point: EntryPoint<'m>) -> Needs {
        let globals_of = |id: Id| {
            self.routine_of
                .get(&id)
                .map_or(&[][..], |&it| &self.routines[it].globals)
        };
        let mut needs = Needs::from_slice(globals_of(entry_point.function()));
        if self
            .module
            .capabilities()
            .any(|it| it == Capability::SampleRateShading)
        {
            needs.extend(
                entry_point
                    .interface()
                    .iter()
                    .filter(|&it| self.sets_sample_rate(it)),
            );
            needs.sort_unstable();
            needs.dedup();
        }
        if self.routines.len() > 1 {
            let mut seen: Set<Id> = needs.iter().copied().collect();
            let mut next = 0;
            while let Some(&id) = needs.get(next) {
                needs.extend(globals_of(id).iter().copied().filter(|&it| seen.insert(it)));
                next += 1;
            }
            needs.sort_unstable();
        }
        needs
    }

    fn refuse_decorations(&mut self) {
        for annotation in self
            .module
            .annotations()
            .filter(|it| !has_decoration(it.kind()))
        {
            let target = annotation.target();
            if !self.values[target].expr.is_empty() || self.spelled(target).is_some() {
                self.session.refuse(
                    lacks(format_args!("the decoration {}", annotation.kind())),
                    Some(target),
                );
            }
        }
    }

    fn require_room(&self) -> Result<()> {
        let Printed {
            structs,
            constants,
            variables,
            functions,
            ..
        } = &self.printed;
        if self.text.is_full()
            || structs.len() + constants.len() + variables.len() + functions.len() > self.limit
        {
            return Err(PassError::Unfit(format!(
                "the text would be too long, because of deep nests or of code and constants that have to be repeated: the limit is {MAX_TEXT} bytes, and {MAX_TEXT_PER_BYTE} more for each byte of the input"
            )));
        }
        Ok(())
    }

    fn is_standard(&self) -> bool {
        self.session.dialect == Dialect::WebGpu
    }

    /// Notes an obstacle at the current subject, and returns an expression that stands in for the real one.
    fn refuse(&mut self, cause: impl Into<String>) -> Expr {
        self.session.refuse(cause, self.subject);
        join!(self.text; "refused")
    }

    /// Notes that the text needs a feature of the device, and perhaps an `enable` directive.
    fn require(&mut self, feature: &'static str, extension: Option<&'static str>) {
        self.printed.features.insert(feature);
        self.printed.extensions.extend(extension);
    }

    /// Like [`require`](Self::require), for something that only naga has.
    fn require_wgpu(
        &mut self,
        what: impl std::fmt::Display,
        feature: &'static str,
        extension: Option<&'static str>,
    ) {
        if self.is_standard() {
            self.refuse(super::subset::needs_wgpu(what));
        }
        self.require(feature, extension);
    }

    #[inline]
    fn type_of(&self, value: Id) -> Result<Id> {
        self.module.type_of(value).ok_or_else(|| ill_typed(value))
    }

    fn name_of(&self, id: Id) -> Option<Cow<'m, str>> {
        let instruction = self
            .names
            .get((self.values[id].name as usize).checked_sub(1)?)?;
        Some(instruction.string(2))
    }

    fn member_name_of(&self, ty: Id, member: u32) -> Option<Cow<'m, str>> {
        let end = self.member_names.partition_point(|it| it.0 <= (ty, member));
        let (key, instruction) = self.member_names[..end].last()?;
        (*key == (ty, member)).then(|| instruction.string(3))
    }

    /// A new name at module scope. It is `fallback` if nothing of `wish` is usable.
    fn global(&mut self, wish: Option<Cow<'m, str>>, fallback: impl FnOnce() -> String) -> Expr {
        let name = wish
            .and_then(|it| self.namer.global(it))
            .or_else(|| self.namer.global(fallback().into()));
        join!(self.text; &*name.expect("a fallback is an identifier"))
    }

    fn global_name(&mut self, id: Id, kind: &str) -> Expr {
        self.global(self.name_of(id), || format!("{kind}_{}", id.0))
    }

    /// A new name in the current scope. It is a number if nothing of `wish` is usable.
    fn local(&mut self, wish: Option<Cow<'m, str>>) -> Expr {
        let name = match wish.and_then(|it| self.namer.local(it)) {
            Some(name) => join!(self.text; &*name),
            None => {
                self.temporaries += 1;
                join!(self.text; "_", self.temporaries)
            }
        };
        Expr {
            is_dynamic: true,
            depth: self.lines.depth(),
            ..name
        }
    }

    /// The expression of a value, or the memory that a pointer points to.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn value(&mut self, id: Id) -> Result {
        let known = &self.values[id];
        match known.expr.is_empty() || known.usage.contains(Usage::SPLIT) {
            false => Ok(known.expr),
            true => self.new_value(id),
        }
    }

    #[inline(never)]
    fn new_value(&mut self, id: Id) -> Result {
        match self.values[id].usage.contains(Usage::SPLIT) {
            true => Ok(self.refuse("a block of built-ins that is used as a whole")),
            false => self.constant(id),
        }
    }

    /// `value` as an expression that may be repeated.
    fn named(&mut self, value: Expr) -> Expr {
        if value.is_stable()
            || self.text[value]
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'_')
        {
            return value;
        }
        let name = self.local(None);
        self.lines.declare("let", name, None, Some(value));
        name.with_kind(Kind::Stable)
    }
}
