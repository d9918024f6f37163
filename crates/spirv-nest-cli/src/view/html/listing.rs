//! The text form as markup: a paragraph for each line, and a `details` for each construct.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use spirv_nest::Finding;
use spirv_nest::text::{Line, Sink, Style};

use super::Escaped;
use super::source::Sources;
use crate::view::{MAX_BOX_DEPTH, MAX_INDENT, View};

pub(super) struct Listing<'l> {
    view: &'l View<'l>,
    findings: &'l [Finding],
    sources: &'l Sources<'l>,
    out: &'l mut dyn Write,
    /// The indexes of the findings, by the offset of the line that they follow.
    placed: BTreeMap<Option<usize>, Vec<usize>>,
    /// The indentation of each construct that is open.
    open: Vec<usize>,
    line: Line,
}

impl<'l> Listing<'l> {
    pub(super) fn new(
        view: &'l View<'l>,
        findings: &'l [Finding],
        sources: &'l Sources<'l>,
        out: &'l mut dyn Write,
    ) -> Self {
        let (placed, open, line) = (place(view, findings), Vec::new(), Line::default());
        Self {
            view,
            findings,
            sources,
            out,
            placed,
            open,
            line,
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
            if let Err(error) = &shown.tree {
                writeln!(
                    self.out,
                    "<p class=\"note warning\">{}</p>",
                    Escaped(&error.to_string())
                )?;
            }
            view.print_function(shown, &mut self)?;
            self.out.write_str("</section>\n")?;
        }
        Ok(())
    }

    fn findings_after(&mut self, offset: Option<usize>) -> fmt::Result {
        for index in self.placed.remove(&offset).unwrap_or_default() {
            let finding = &self.findings[index];
            writeln!(
                self.out,
                "<p class=\"note {severity}\" id=\"finding-{index}\"><b>{severity}[{}]</b> {}<br> <small>{}</small></p>",
                finding.rule(),
                Escaped(finding.message()),
                Escaped(finding.help()),
                severity = finding.severity(),
            )?;
        }
        Ok(())
    }

    /// Whether the innermost open construct has a box of its own.
    fn is_boxed(&self) -> bool {
        self.open.len() <= MAX_BOX_DEPTH
    }

    /// The columns from the edge of the innermost box to the start of the line.
    fn indentation(&self) -> usize {
        let boxed = &self.open[..self.open.len().min(MAX_BOX_DEPTH)];
        2 * (self.line.depth().min(MAX_INDENT)
            - boxed.last().map_or(0, |&depth| depth.min(MAX_INDENT)))
    }

    fn element(&self) -> &'static str {
        if self.line.opens().is_some() && self.is_boxed() {
            "summary"
        } else {
            "p"
        }
    }
}

impl Sink for Listing<'_> {
    fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        let text = Escaped(text);
        let (class, id) = match style {
            Style::Keyword => ("keyword", None),
            Style::Opcode => ("opcode", None),
            Style::Type => ("type", None),
            Style::Constant => ("constant", None),
            Style::Comment => ("comment", None),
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
        if let Some(kind) = line.opens() {
            let (kind, margin) = (kind.name(), self.indentation());
            self.open.push(line.depth());
            if self.is_boxed() {
                write!(
                    self.out,
                    "<details open class={kind} style=\"margin-left:{margin}ch\">"
                )?;
            }
        }
        write!(self.out, "<{}", self.element())?;
        let source_line = line
            .offset()
            .and_then(|offset| self.view.module.source_line(offset));
        if let Some(row) = source_line.and_then(|line| self.sources.row(line)) {
            write!(self.out, " data-row={row}")?;
        }
        write!(self.out, ">{:1$}", "", self.indentation())
    }

    fn end_line(&mut self) -> fmt::Result {
        writeln!(self.out, "</{}>", self.element())?;
        if self.line.offset().is_some() {
            self.findings_after(self.line.offset())?;
        }
        if self.line.closes() {
            if self.is_boxed() {
                self.out.write_str("</details>")?;
            }
            self.open.pop();
        }
        Ok(())
    }
}

/// Puts each finding after the line of its instruction, or after the nearest before it that has one.
fn place(view: &View<'_>, findings: &[Finding]) -> BTreeMap<Option<usize>, Vec<usize>> {
    let mut offsets = LineOffsets::default();
    if !findings.is_empty() {
        let mut functions = view.functions.iter();
        functions
            .try_for_each(|shown| view.print_function(shown, &mut offsets))
            .expect("the sink never fails");
    }
    let mut placed: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, finding) in findings.iter().enumerate() {
        let line = finding
            .function()
            .and(offsets.0.range(..=finding.offset()).next_back());
        placed.entry(line.copied()).or_default().push(index);
    }
    placed
}

#[derive(Default)]
struct LineOffsets(BTreeSet<usize>);

impl Sink for LineOffsets {
    fn put(&mut self, _: Style, _: &str) -> fmt::Result {
        Ok(())
    }

    fn start_line(&mut self, line: Line) -> fmt::Result {
        self.0.extend(line.offset());
        Ok(())
    }
}
