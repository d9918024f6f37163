//! The formats of `show`.

mod json;
mod text;

use std::fmt;
use std::io::{self, Write};

use spirv_nest::text::Printer;
use spirv_nest::{ControlFlowStructurizer, Function, Id, Module, RegionTree, StructureError};

use crate::report::{self, Failure, Report};

/// The depth at which indentation stops growing, so that output stays linear in size.
const MAX_INDENT: usize = 40;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum Format {
    /// For people
    #[default]
    Text,
    /// For tools
    Json,
}

/// A function with its tree, or why it has none.
pub(crate) struct Shown<'m> {
    function: Function<'m>,
    pub(crate) tree: Result<RegionTree<'m>, StructureError>,
}

impl<'m> Shown<'m> {
    /// Warns of each function without a tree. One that is over a limit refuses the module.
    pub(crate) fn structurize(
        functions: impl IntoIterator<Item = Function<'m>>,
        report: &mut Report,
    ) -> report::Result<Vec<Self>> {
        let mut structurizer = ControlFlowStructurizer::new();
        let shown = functions.into_iter().map(|function| {
            let tree = structurizer.structurize(function);
            match &tree {
                Err(error) if error.is_over_limit() => return Err(Failure::refused(error)),
                Err(error) => report.warn(error),
                Ok(_) => {}
            }
            Ok(Self { function, tree })
        });
        shown.collect()
    }
}

/// What is to be shown of a module.
pub(crate) struct View<'m> {
    pub(crate) module: &'m Module<'m>,
    pub(crate) functions: Vec<Shown<'m>>,
    pub(crate) is_outline: bool,
}

impl View<'_> {
    pub(crate) fn write(
        &self,
        format: Format,
        has_colour: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        match format {
            Format::Text => text::write(self, has_colour, out),
            Format::Json => json::write(self, out),
        }
    }
}

/// An id as the text form spells it.
pub(crate) fn spell(module: &Module<'_>, id: Id) -> String {
    printed(module, |printer| printer.operand(id))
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
