//! Findings as a compiler would show them, each with excerpts and a suggested fix.

mod blocks;

use std::fmt::{self, Write};

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use spirv_nest::text::Printer;
use spirv_nest::{Finding, Module, Severity, SourceLine};

use self::blocks::Excerpts;
use crate::escape::Visible;
use crate::source::SourceText;

/// How many characters of a line it shows. A switch can have thousands of cases.
const MAX_LINE: usize = 120;

const RENDERER: Renderer = Renderer::styled().term_width(2 * MAX_LINE);

/// A finding as text with styles.
#[derive(Default)]
pub(crate) struct Rendered {
    /// With its causes and its help.
    pub(crate) full: String,
    /// As one more place of an earlier finding. It is empty if the finding has no cause to share.
    pub(crate) brief: String,
}

/// A note on a line of its own.
pub(crate) fn note(text: &str) -> String {
    render([Group::with_title(Level::NOTE.primary_title(text))])
}

/// Rendered together, a place would get its excerpt's own line and column.
fn render<'g>(groups: impl IntoIterator<Item = Group<'g>>) -> String {
    (groups.into_iter().map(|it| RENDERER.render(&[it]) + "\n")).collect()
}

/// Renders the findings of one module.
pub(crate) struct Writer<'w> {
    /// What messages call the module.
    name: &'w str,
    module: &'w Module<'w>,
    excerpts: Excerpts<'w>,
    source: &'w SourceText<'w>,
}

impl<'w> Writer<'w> {
    pub(crate) fn new(name: &'w str, module: &'w Module<'w>, source: &'w SourceText<'w>) -> Self {
        Self {
            name,
            module,
            excerpts: Excerpts::new(module),
            source,
        }
    }

    pub(crate) fn render(&mut self, finding: &Finding) -> Rendered {
        let brief = finding.shared_cause().map(|_| {
            let title = format!("with the same cause, {}", Visible(finding.message()));
            let (offset, line) = (finding.offset(), finding.source_line());
            render([
                (Level::NOTE.primary_title(title))
                    .element(Origin::path(self.location(offset, line))),
                Group::with_level(Level::NOTE).element(self.excerpt(offset, line)),
            ])
        });
        Rendered {
            full: render(self.groups(finding)),
            brief: brief.unwrap_or_default(),
        }
    }

    fn groups<'f>(&mut self, finding: &'f Finding) -> Vec<Group<'f>> {
        let level = match finding.severity() {
            Severity::Error => Level::ERROR,
            _ => Level::WARNING,
        };
        let title = level
            .clone()
            .primary_title(Visible(finding.message()).to_string());
        let place = self.location(finding.offset(), finding.source_line());
        let mut groups = vec![title.id(finding.rule().name()).element(Origin::path(place))];
        let mut body = Group::with_level(level).elements(match finding.causes() {
            [] => self.excerpts.of(finding),
            _ => Some(self.excerpt(finding.offset(), finding.source_line())),
        });
        for cause in finding.causes() {
            let title = Level::NOTE.primary_title(Visible(cause.message()).to_string());
            let place = self.location(cause.offset(), cause.source_line());
            groups.extend([body, title.element(Origin::path(place))]);
            body = Group::with_level(Level::NOTE)
                .element(self.excerpt(cause.offset(), cause.source_line()));
        }
        groups.push(body.element(Level::HELP.message(finding.help())));
        groups
    }

    /// The source line if the module embeds it, and else the instruction.
    fn excerpt(
        &mut self,
        offset: usize,
        place: Option<SourceLine<'_>>,
    ) -> Snippet<'static, Annotation<'static>> {
        let Some((place, text)) = place.and_then(|it| Some((it, self.source.text(it)?))) else {
            return self.excerpts.single(offset);
        };
        let text = line(|out| {
            text.trim()
                .split('\t')
                .try_for_each(|part| write!(out, " {part}"))
        });
        let mark = AnnotationKind::Primary.span(1..text.len());
        Snippet::source(text)
            .line_start(place.line() as usize)
            .annotation(mark)
    }

    /// As in `blur.spv, word 312, in %main, from blur.comp:12`.
    fn location(&self, offset: usize, place: Option<SourceLine<'_>>) -> String {
        let mut text = format!("{}, word {offset}", self.name);
        if let Some(function) = self.module.function_at(offset) {
            text += ", in ";
            text += &line(|out| Printer::new(self.module, out).operand(function.id()));
        }
        if let Some(place) = place {
            text += &match line(|out| out.write_str(place.file())) {
                file if file.is_empty() => format!(", from line {}", place.line()),
                file => format!(", from {file}:{}", place.line()),
            };
        }
        text
    }
}

/// What `print` writes, escaped and cut short.
fn line(print: impl FnOnce(&mut Line) -> fmt::Result) -> String {
    let mut line = Line(String::new());
    let ellipsis = if print(&mut line).is_ok() { "" } else { "..." };
    format!("{}{ellipsis}", Visible(line.0))
}

/// Fails when it is full, which stops the printer.
struct Line(String);

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for letter in text.chars() {
            if self.0.len() >= MAX_LINE {
                return Err(fmt::Error);
            }
            self.0.push(letter);
        }
        Ok(())
    }
}
