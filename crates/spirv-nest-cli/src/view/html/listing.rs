//! The text form as markup: a paragraph for each line, and a `details` for each construct.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use std::mem;

use spirv_nest::text::{Line, Sink, Style};
use spirv_nest::{Block, Finding, SourceLine};

use super::heat::Heat;
use super::{Escaped, Prose};
use crate::source::SourceText;
use crate::view::{MAX_BOX_DEPTH, MAX_INDENT, View, explain};

/// A long run of lines is cut into stretches, which a browser lays out only as they come into view.
/// The style sheet guesses their height from this number.
const STRETCH_LINES: usize = 200;

/// The words that have a colour of their own, as the legend shows.
const JUMPS: [&str; 4] = ["break", "continue", "exit", "repeat"];
const ENDINGS: [&str; 5] = [
    "Return",
    "ReturnValue",
    "Kill",
    "TerminateInvocation",
    "Unreachable",
];

/// A function or a construct whose element is open.
struct Frame {
    depth: usize,
    /// How many lines came before its last stretch, or before it if it has none.
    stretch_start: usize,
    has_stretch: bool,
}

pub(super) struct Listing<'l> {
    view: &'l View<'l>,
    findings: &'l [Finding],
    sources: &'l SourceText<'l>,
    out: &'l mut dyn Write,
    /// The indexes of the findings, by the offset of the line that they follow.
    placed: BTreeMap<Option<usize>, Vec<usize>>,
    /// The offsets that have a line.
    offsets: LineOffsets,
    /// The offsets of the lines that a finding's chain of causes links to.
    cause_lines: BTreeSet<usize>,
    /// The blocks, by the offset of their label.
    blocks: BTreeMap<usize, Block<'l>>,
    frames: Vec<Frame>,
    /// How many open constructs are too deep for a frame.
    unboxed: usize,
    /// How many lines have been written.
    lines: usize,
    line: Line,
}

impl<'l> Listing<'l> {
    pub(super) fn new(
        view: &'l View<'l>,
        findings: &'l [Finding],
        sources: &'l SourceText<'l>,
        out: &'l mut dyn Write,
    ) -> Self {
        let offsets = if findings.is_empty() {
            LineOffsets::default()
        } else {
            LineOffsets::of(view)
        };
        Self {
            view,
            findings,
            sources,
            out,
            placed: place(&offsets, findings),
            cause_lines: (findings.iter().flat_map(Finding::causes))
                .filter_map(|it| offsets.line_of(it.offset()))
                .collect(),
            offsets,
            blocks: view.blocks().map(|block| (block.offset(), block)).collect(),
            frames: Vec::new(),
            unboxed: 0,
            lines: 0,
            line: Line::default(),
        }
    }

    pub(super) fn write(mut self) -> fmt::Result {
        let view = self.view;
        self.findings_after(None)?;
        view.print_globals(&mut self)?;
        for shown in &view.functions {
            writeln!(
                self.out,
                "<section id=\"function-{}\">",
                shown.function.offset()
            )?;
            self.open_frame(0);
            if let Err(error) = &shown.tree {
                writeln!(
                    self.out,
                    "<p class=\"note warning\">{}</p>",
                    Escaped(&explain(view.module, error))
                )?;
            }
            view.print_function(shown, &mut self)?;
            self.close_frame("section")?;
        }
        Ok(())
    }

    fn findings_after(&mut self, offset: Option<usize>) -> fmt::Result {
        for index in self.placed.remove(&offset).unwrap_or_default() {
            let finding = &self.findings[index];
            let (severity, rule) = (finding.severity(), finding.rule());
            let message = Prose(finding.message());
            write!(
                self.out,
                "<p class=\"note {severity}\" id=\"finding-{index}\"><b>{severity}[{rule}]</b> {message}<br>"
            )?;
            for cause in finding.causes() {
                let line = self.offsets.line_of(cause.offset()).unwrap_or_default();
                write!(
                    self.out,
                    " <a class=cause href=\"#word-{line}\">{}</a><br>",
                    Prose(cause.message())
                )?;
            }
            writeln!(self.out, " <b>help:</b> {}</p>", Prose(finding.help()))?;
        }
        Ok(())
    }

    fn source_line(&self, offset: usize) -> Option<SourceLine<'l>> {
        match self.blocks.get(&offset) {
            Some(block) => block.source_line(),
            None => self.view.module.source_line(offset),
        }
    }

    /// A line that shows an instruction has the heat of that instruction, and a label shows the count.
    fn heat(&self, line: Line) -> Option<Heat> {
        let (profile, offset) = (self.view.profile?, line.offset()?);
        let (&start, &block) = self.blocks.range(..=offset).next_back()?;
        let runs = profile
            .runs_at(block, offset)
            .filter(|_| offset <= block.terminator().map_or(start, |it| it.offset()))?;
        Some(Heat {
            runs,
            most: profile.most,
            is_labelled: start == offset,
        })
    }

    fn open_frame(&mut self, depth: usize) {
        self.frames.push(Frame {
            depth,
            stretch_start: self.lines,
            has_stretch: false,
        });
    }

    fn close_frame(&mut self, element: &str) -> fmt::Result {
        if self.frames.pop().is_some_and(|frame| frame.has_stretch) {
            self.out.write_str("</div>")?;
        }
        writeln!(self.out, "</{element}>")
    }

    /// Starts another stretch if the innermost frame's is full.
    fn make_room(&mut self) -> fmt::Result {
        let lines = self.lines;
        let Some(frame) = self
            .frames
            .last_mut()
            .filter(|it| lines - it.stretch_start >= STRETCH_LINES)
        else {
            return Ok(());
        };
        frame.stretch_start = lines;
        if mem::replace(&mut frame.has_stretch, true) {
            self.out.write_str("</div>")?;
        }
        self.out.write_str("<div class=stretch>")
    }

    /// The columns from the edge of the innermost frame to the start of the line.
    fn indentation(&self) -> usize {
        let edge = self.frames.last().map_or(0, |frame| frame.depth);
        2 * (self.line.depth().min(MAX_INDENT) - edge.min(MAX_INDENT))
    }

    fn element(&self) -> &'static str {
        if self.line.opens().is_some() && self.unboxed == 0 {
            "summary"
        } else {
            "p"
        }
    }
}

impl Sink for Listing<'_> {
    fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        let (word, text) = (text.split(' ').next().unwrap_or(text), Escaped(text));
        let (class, id) = match style {
            Style::Keyword if JUMPS.contains(&word) => (word, None),
            Style::Opcode if ENDINGS.contains(&word) => ("ending", None),
            Style::Keyword => ("keyword", None),
            Style::Opcode => ("opcode", None),
            Style::Type => ("type", None),
            Style::Constant => ("constant", None),
            Style::Comment => ("comment", None),
            Style::Divergence => ("divergent", None),
            Style::Definition(id) => ("def", Some(id)),
            Style::Use(id) => ("use", Some(id)),
            Style::Label(id) => ("'def label'", Some(id)),
            Style::Target(id) => ("'use label'", Some(id)),
            _ => return write!(self.out, "{text}"),
        };
        match id {
            Some(id) => write!(
                self.out,
                "<span class={class} data-id={}>{text}</span>",
                id.0
            ),
            None => write!(self.out, "<span class={class}>{text}</span>"),
        }
    }

    fn start_line(&mut self, line: Line) -> fmt::Result {
        self.line = line;
        self.make_room()?;
        self.lines += 1;
        if let Some(kind) = line.opens() {
            if self.frames.len() > MAX_BOX_DEPTH {
                self.unboxed += 1;
            } else {
                let (kind, margin) = (kind.name(), self.indentation());
                self.open_frame(line.depth());
                write!(
                    self.out,
                    "<details open class={kind} style=\"margin-left:{margin}ch;--inset:{}ch\">",
                    2 * line.depth().min(MAX_INDENT)
                )?;
            }
        }
        write!(self.out, "<{}", self.element())?;
        if let Some(offset) = line.offset().filter(|it| self.cause_lines.remove(it)) {
            write!(self.out, " id=word-{offset}")?;
        }
        let source_line = line.offset().and_then(|offset| self.source_line(offset));
        if let Some(row) = source_line.and_then(|line| self.sources.row(line)) {
            write!(self.out, " data-row={row}")?;
        }
        if let Some(heat) = self.heat(line) {
            write!(self.out, "{heat}")?;
        }
        write!(self.out, ">{:1$}", "", self.indentation())
    }

    fn end_line(&mut self) -> fmt::Result {
        writeln!(self.out, "</{}>", self.element())?;
        if self.line.offset().is_some() {
            self.findings_after(self.line.offset())?;
        }
        match (self.line.closes(), self.unboxed) {
            (false, _) => {}
            (true, 0) => self.close_frame("details")?,
            (true, _) => self.unboxed -= 1,
        }
        Ok(())
    }
}

fn place(offsets: &LineOffsets, findings: &[Finding]) -> BTreeMap<Option<usize>, Vec<usize>> {
    let mut placed: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, finding) in findings.iter().enumerate() {
        let line = finding.function().and(offsets.line_of(finding.offset()));
        placed.entry(line).or_default().push(index);
    }
    placed
}

#[derive(Default)]
struct LineOffsets(BTreeSet<usize>);

impl LineOffsets {
    fn of(view: &View<'_>) -> Self {
        let mut offsets = Self::default();
        (view.functions.iter())
            .try_for_each(|shown| view.print_function(shown, &mut offsets))
            .expect("the sink never fails");
        offsets
    }

    /// The line of an instruction, or the nearest before it that has one.
    fn line_of(&self, offset: usize) -> Option<usize> {
        self.0.range(..=offset).next_back().copied()
    }
}

impl Sink for LineOffsets {
    fn put(&mut self, _: Style, _: &str) -> fmt::Result {
        Ok(())
    }

    fn start_line(&mut self, line: Line) -> fmt::Result {
        self.0.extend(line.offset());
        Ok(())
    }
}
