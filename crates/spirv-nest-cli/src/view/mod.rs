//! The formats of `show`.

mod dot;
mod html;
mod json;
mod text;

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};

use spirv_nest::analysis::{Divergence, Target, TripCounts};
use spirv_nest::text::{Printer, Sink};
use spirv_nest::{
    Block, ControlFlowStructurizer, Finding, Function, Id, Module, RegionTree, StructureError,
};

pub(crate) use text::write_source;

use crate::coverage::Profile;
use crate::escape::Visible;
use crate::failure;
use crate::failure::Failure;
use crate::report::Report;

/// The depth at which indentation stops growing, so that output stays linear in size.
const MAX_INDENT: usize = 40;

/// How deep pictures nest their boxes. Browsers and Graphviz both have a limit.
const MAX_BOX_DEPTH: usize = 64;

/// A form in which region trees are written.
#[derive(Clone, Copy)]
pub(crate) enum Format {
    Text,
    Json,
    Dot,
    Html,
}

/// A function with its tree, or why it has none.
pub(crate) struct Shown<'m> {
    function: Function<'m>,
    pub(crate) tree: Result<RegionTree<'m>, StructureError>,
}

impl<'m> Shown<'m> {
    /// Builds the tree of each function, and warns of each that has none. It fails if one exceeds a limit.
    pub(crate) fn structurize(
        functions: impl IntoIterator<Item = Function<'m>>,
        report: &mut Report,
    ) -> failure::Result<Vec<Self>> {
        let mut structurizer = ControlFlowStructurizer::new();
        let shown = functions.into_iter().map(|function| {
            let tree = structurizer.structurize(function);
            match &tree {
                Err(error) if error.is_over_limit() => return Err(Failure::refused(error)),
                Err(error) => report.warn(explain(function.module(), error)),
                Ok(_) => {}
            }
            Ok(Self { function, tree })
        });
        shown.collect()
    }
}

/// What is to be shown of a module.
pub(crate) struct View<'m> {
    pub(crate) title: &'m str,
    pub(crate) module: &'m Module<'m>,
    pub(crate) functions: Vec<Shown<'m>>,
    divergence: Divergence<'m>,
    trip_counts: TripCounts,
    /// How often each block ran. With it, the HTML page is a heat map.
    pub(crate) profile: Option<&'m Profile<'m>>,
    pub(crate) is_outline: bool,
}

impl<'m> View<'m> {
    pub(crate) fn new(title: &'m str, module: &'m Module<'m>, functions: Vec<Shown<'m>>) -> Self {
        Self {
            title,
            module,
            functions,
            divergence: Divergence::new(module),
            trip_counts: TripCounts::new(module),
            profile: None,
            is_outline: false,
        }
    }

    pub(crate) fn write(
        &self,
        format: Format,
        has_colour: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        match format {
            Format::Text => write_text(out, |out| text::write(self, has_colour, out)),
            Format::Json => json::write(self, out),
            Format::Dot => dot::write(self, out),
            Format::Html => write_text(out, |out| html::write(self, out)),
        }
    }

    fn printer<'p>(&'p self, sink: &'p mut dyn Sink) -> Printer<'p> {
        Printer::new(self.module, sink)
            .outline(self.is_outline)
            .divergence(&self.divergence)
            .trip_counts(&self.trip_counts)
    }

    fn print_globals(&self, sink: &mut dyn Sink) -> fmt::Result {
        self.printer(sink)
            .globals(self.functions.iter().map(|shown| shown.function))
    }

    fn print_function(&self, shown: &Shown<'_>, sink: &mut dyn Sink) -> fmt::Result {
        match &shown.tree {
            Ok(tree) => self.printer(sink).tree(tree),
            Err(_) => self.printer(sink).flat(shown.function),
        }
    }

    fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.functions
            .iter()
            .flat_map(|shown| shown.function.blocks())
    }

    /// What `check` finds in what is shown.
    fn findings(&self) -> Vec<Finding> {
        self.shown(spirv_nest::check(self.module))
    }

    /// What `lint` finds in the part of the module that is shown.
    fn lints(&self) -> Vec<Finding> {
        self.shown(spirv_nest::lint(self.module, Target::Vulkan).into_findings())
    }

    fn shown(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        let shown: BTreeSet<_> = self.functions.iter().map(|it| it.function.id()).collect();
        findings.retain(|finding| finding.function().is_none_or(|id| shown.contains(&id)));
        findings
    }
}

/// Lets a function that writes to a [`fmt::Write`] write to a stream. It may fail only when the stream does.
fn write_text(
    out: &mut dyn Write,
    write: impl Fn(&mut dyn fmt::Write) -> fmt::Result,
) -> io::Result<()> {
    struct Text<F>(F);

    impl<F: Fn(&mut dyn fmt::Write) -> fmt::Result> fmt::Display for Text<F> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0(f)
        }
    }

    write!(out, "{}", Text(write))
}

/// The error's message, followed by the names that the text form uses for the ids in it.
fn explain(module: &Module<'_>, error: &StructureError) -> String {
    let mut ids = [&[error.function()], error.blocks()].concat();
    ids.dedup();
    ids.retain(|&id| module.name(id).is_some());
    let names: Vec<_> = ids
        .iter()
        .map(|&id| format!("{id} is {}", spell(module, id)))
        .collect();
    if names.is_empty() {
        error.to_string()
    } else {
        format!("{error} ({})", names.join(", "))
    }
}

/// An id as the text form spells it.
pub(crate) fn spell(module: &Module<'_>, id: Id) -> String {
    printed(module, |printer| printer.operand(id))
}

/// Where a block is, as in `in %main, at sky.frag:12`.
pub(crate) fn place_of(block: Block<'_>) -> String {
    let line = block
        .source_line()
        .or_else(|| block.edges().next()?.target()?.source_line());
    let line = line.map(|it| format!(", at {}:{}", Visible(it.file()), it.line()));
    format!(
        "in {}{}",
        spell(block.function().module(), block.function().id()),
        line.unwrap_or_default()
    )
}

fn printed(module: &Module<'_>, print: impl FnOnce(&mut Printer<'_>) -> fmt::Result) -> String {
    let mut text = String::new();
    print(&mut Printer::new(module, &mut text)).expect("a string takes any text");
    text
}

/// Starts a line at `depth`.
fn new_line(out: &mut dyn Write, depth: usize) -> io::Result<()> {
    out.write_all(b"\n")?;
    out.write_all(&[b' '; MAX_INDENT][..depth.min(MAX_INDENT)])
}
