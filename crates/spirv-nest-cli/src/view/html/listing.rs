//! The listing: the text form as HTML, with one element for each line.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use spirv_nest::text::{Line, Sink, Style};
use spirv_nest::{Block, ConstructKind, Finding, Instruction};

use super::anchors::Anchors;
use super::boxes::{Boxes, columns};
use super::heat::{Heat, ListingHeat};
use super::line::LineMarkup;
use super::markup::{Attribute, Escaped};
use super::notes::{Notes, rows_of_causes};
use crate::coverage::line_of_block;
use crate::source::SourceText;
use crate::view::{View, explain, spell};

/// A sink for the text form that writes HTML.
pub(super) struct Listing<'l> {
    view: &'l View<'l>,
    anchors: &'l Anchors<'l>,
    sources: &'l SourceText<'l>,
    out: &'l mut dyn Write,
    boxes: Boxes,
    notes: Notes<'l>,
    heat: Option<ListingHeat<'l>>,
    /// The lines that links lead to and that are not written yet. Only these need an `id`.
    link_targets: BTreeSet<usize>,
    /// The source row of each line that a cause links to.
    cause_rows: BTreeMap<usize, usize>,
    /// The blocks, by the offset of their label.
    blocks: BTreeMap<usize, Block<'l>>,
    /// The header of each construct that is open, the innermost last.
    headers: Vec<Option<Block<'l>>>,
    /// The line that the printer is on, and its text so far.
    line: Line,
    markup: LineMarkup,
}

impl<'l> Listing<'l> {
    pub(super) fn new(
        view: &'l View<'l>,
        findings: &'l [Finding],
        anchors: &'l Anchors<'l>,
        sources: &'l SourceText<'l>,
        out: &'l mut dyn Write,
    ) -> Self {
        Self {
            view,
            anchors,
            sources,
            out,
            boxes: Boxes::default(),
            notes: Notes::new(findings, anchors, sources),
            heat: ListingHeat::new(view),
            link_targets: anchors.lines(),
            cause_rows: rows_of_causes(findings, anchors, sources),
            blocks: view.blocks().map(|block| (block.offset(), block)).collect(),
            headers: Vec::new(),
            line: Line::default(),
            markup: LineMarkup::default(),
        }
    }

    pub(super) fn write(mut self) -> fmt::Result {
        let view = self.view;
        self.boxes.open("div", "", self.out)?;
        self.notes.write_after(None, self.out)?;
        view.print_globals(&mut self)?;
        for shown in &view.functions {
            let id = format!(" id=function-{}", shown.function.offset());
            self.boxes.open("section", &id, self.out)?;
            if let Err(error) = &shown.tree {
                let message = explain(view.module, error);
                let message = Escaped(&message);
                writeln!(self.out, "<p class=\"note warning\">{message}</p>")?;
            }
            view.print_function(shown, &mut self)?;
            self.boxes.close(self.out)?;
        }
        self.write_excerpts()?;
        self.boxes.close(self.out)
    }

    /// Writes the instructions that findings link to, but that lie outside the functions that are shown.
    fn write_excerpts(&mut self) -> fmt::Result {
        let module = self.view.module;
        let function_of = |it: &Instruction<'_>| Some(module.function_at(it.offset())?.id());
        for excerpt in (self.anchors.elsewhere()).chunk_by(|a, b| function_of(a) == function_of(b))
        {
            let origin = function_of(&excerpt[0]).map(|id| spell(module, id));
            let origin = origin.as_deref().unwrap_or("the module's declarations");
            self.boxes.open("section", "", self.out)?;
            self.markup.restart(0);
            (self.markup).put(
                Style::Comment,
                &format!("// An excerpt of {origin}, for the findings"),
            )?;
            self.write_line(0, None, None)?;
            let follows = |a: &Instruction<'_>, b: &Instruction<'_>| {
                a.offset() + a.words().len() == b.offset()
            };
            for run in excerpt.chunk_by(follows) {
                self.markup.restart(columns(1));
                self.markup.put(Style::Comment, "// ...")?;
                self.write_line(1, None, None)?;
                self.write_instructions(run, 1)?;
            }
            self.boxes.close(self.out)?;
        }
        Ok(())
    }

    /// Writes lines for instructions that the printer has left out.
    fn write_instructions(&mut self, all: &[Instruction<'_>], depth: usize) -> fmt::Result {
        for &instruction in all {
            self.markup.restart(columns(depth));
            (self.view.printer(&mut self.markup)).instruction(instruction)?;
            self.write_line(depth, Some(instruction.offset()), None)?;
        }
        Ok(())
    }

    /// Writes the collected markup as a line, and then the notes that follow it.
    fn write_line(
        &mut self,
        depth: usize,
        offset: Option<usize>,
        opens: Option<ConstructKind>,
    ) -> fmt::Result {
        let element = self.boxes.start_line(depth, opens, self.out)?;
        write!(self.out, "<{element}")?;
        if let Some(offset) = offset.filter(|it| self.link_targets.remove(it)) {
            write!(self.out, " id=word-{offset}")?;
        }
        let row = offset.and_then(|it| self.source_row(it));
        write!(self.out, "{}", Attribute("data-row", row))?;
        if let Some(heat) = self.heat_of(offset, opens.is_some()) {
            write!(self.out, "{heat}")?;
        }
        let (indentation, html) = (self.boxes.indentation(depth), &self.markup.html);
        writeln!(self.out, ">{:indentation$}{html}</{element}>", "")?;
        offset.map_or(Ok(()), |it| self.notes.write_after(Some(it), self.out))
    }

    /// The row of the source pane that belongs to the label or instruction at `offset`.
    fn source_row(&self, offset: usize) -> Option<usize> {
        let line = match self.blocks.get(&offset) {
            Some(&block) => line_of_block(block),
            None => self.view.module.source_line(offset),
        };
        (self.cause_rows.get(&offset).copied()).or_else(|| self.sources.row(line?))
    }

    /// The block that holds the label or instruction at `offset`.
    fn block_at(&self, offset: usize) -> Option<Block<'l>> {
        let (&start, &block) = self.blocks.range(..=offset).next_back()?;
        (offset <= block.terminator().map_or(start, |it| it.offset())).then_some(block)
    }

    fn heat_of(&mut self, offset: Option<usize>, is_heading: bool) -> Option<Heat<'l>> {
        let block = offset.and_then(|it| self.block_at(it));
        let heat = self.heat.as_mut()?;
        match offset {
            Some(offset) if is_heading => heat.of_heading(block?, offset),
            Some(offset) => heat.of_code(block?, offset),
            // A jump without an instruction of its own is an edge from the innermost header.
            None => heat.of_branch((*self.headers.last()?)?, self.markup.target?),
        }
    }
}

impl Sink for Listing<'_> {
    fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        self.markup.put(style, text)
    }

    fn start_line(&mut self, line: Line) -> fmt::Result {
        self.line = line;
        self.markup.restart(columns(line.depth()));
        Ok(())
    }

    fn end_line(&mut self) -> fmt::Result {
        let line = self.line;
        self.write_line(line.depth(), line.offset(), line.opens())?;
        if let Some(offset) = line.offset() {
            let depth = line.depth() + usize::from(self.blocks.contains_key(&offset));
            self.write_instructions(self.anchors.omitted_after(offset), depth)?;
        }
        if line.opens().is_some() {
            let header = line.offset().and_then(|it| self.block_at(it));
            self.headers.push(header);
        }
        if line.closes() {
            self.headers.pop();
            self.boxes.end_construct(self.out)?;
        }
        Ok(())
    }
}
