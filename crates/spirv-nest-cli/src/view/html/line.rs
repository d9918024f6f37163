//! The markup inside one line of the listing.

use std::fmt::{self, Write};

use spirv_nest::Id;
use spirv_nest::text::{Sink, Style};

use super::markup::{Attribute, Escaped};

/// The jumps that have a colour of their own. Each word is also its CSS class.
const JUMPS: [&str; 4] = ["break", "continue", "exit", "repeat"];

/// The instructions that end a function or an invocation.
const ENDINGS: [&str; 8] = [
    "Return",
    "ReturnValue",
    "Kill",
    "TerminateInvocation",
    "Unreachable",
    "IgnoreIntersectionKHR",
    "TerminateRayKHR",
    "EmitMeshTasksEXT",
];

/// A sink that collects the pieces of one line.
#[derive(Default)]
pub(super) struct LineMarkup {
    pub(super) html: String,
    /// The first label that the line jumps to.
    pub(super) target: Option<Id>,
    /// The column at which the next piece starts.
    column: usize,
    /// The column after the last piece that was not blank.
    code_end: usize,
}

impl LineMarkup {
    /// Starts a new line, whose text begins at `column`.
    pub(super) fn restart(&mut self, column: usize) {
        self.html.clear();
        (self.target, self.column, self.code_end) = (None, column, column);
    }

    /// Writes a comment such as `// sky.frag:33`. When the pane is too narrow for it, the style sheet
    /// shortens the file name and keeps the number whole, for which it must know where the code ends.
    fn source_comment(&mut self, file: &str, number: &str) -> fmt::Result {
        let (end, file) = (self.code_end, Escaped(file));
        write!(
            self.html,
            "<span class=place style=--end:{end}ch><span>{file}</span>:{number}</span>"
        )
    }

    fn styled(&mut self, style: Style, text: &str) -> fmt::Result {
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
            _ => return write!(self.html, "{text}"),
        };
        let id = Attribute("data-id", id.map(|it| it.0 as usize));
        write!(self.html, "<span class={class}{id}>{text}</span>")
    }
}

impl Sink for LineMarkup {
    fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        let is_number = |text: &str| text.parse::<u32>().is_ok();
        match (style, text.rsplit_once(':')) {
            (Style::Comment, Some((file, number))) if is_number(number) => {
                self.source_comment(file, number)?;
            }
            _ => self.styled(style, text)?,
        }
        if let Style::Target(label) = style {
            self.target.get_or_insert(label);
        }
        self.column += text.chars().count();
        if !text.trim().is_empty() {
            self.code_end = self.column;
        }
        Ok(())
    }
}
