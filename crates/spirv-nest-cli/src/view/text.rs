//! The text form and the source view, in colour at a terminal.

use std::fmt::{self, Write};
use std::io;

use anstyle::AnsiColor;
use spirv_nest::text::{Sink, Style};

use super::View;

pub(super) fn write(view: &View<'_>, has_colour: bool, out: &mut dyn Write) -> fmt::Result {
    let terminal = &mut Terminal { out, has_colour };
    view.print_globals(terminal)?;
    for (index, shown) in view.functions.iter().enumerate() {
        if index > 0 {
            terminal.end_line()?;
        }
        view.print_function(shown, terminal)?;
    }
    Ok(())
}

/// Writes the text of the source view, and colours it word by word.
pub(crate) fn write_source(
    source: &str,
    has_colour: bool,
    out: &mut dyn io::Write,
) -> io::Result<()> {
    if !has_colour {
        return out.write_all(source.as_bytes());
    }
    let mut rest = source;
    while !rest.is_empty() {
        let (style, length) = first_token(rest);
        let (token, colour) = (&rest[..length], colour(style));
        write!(out, "{colour}{token}{colour:#}")?;
        rest = &rest[length..];
    }
    Ok(())
}

/// The style and the length of the token that starts `source`, which is not empty.
fn first_token(source: &str) -> (Style, usize) {
    const KEYWORDS: &str = "alias break case const continue continuing default discard else fallthrough fn for goto if \
        let loop once override requires return struct switch unreachable var while";

    let up_to = |is_end: fn(char) -> bool| source.find(is_end).unwrap_or(source.len());
    let word = up_to(|it| !it.is_alphanumeric() && !"_@".contains(it));
    match source.chars().next() {
        _ if source.starts_with("// ") => {
            let length = up_to(|it| it == '\n');
            let is_divergent = source[..length].ends_with("(divergent)");
            (
                if is_divergent {
                    Style::Divergence
                } else {
                    Style::Comment
                },
                length,
            )
        }
        Some('"') => {
            let mut is_escaped = true;
            let is_end = |it: char| {
                !std::mem::replace(&mut is_escaped, false) && {
                    is_escaped = it == '\\';
                    it == '"'
                }
            };
            (
                Style::Constant,
                source.find(is_end).map_or(source.len(), |it| it + 1),
            )
        }
        Some('0'..='9') => (
            Style::Constant,
            up_to(|it| !it.is_alphanumeric() && it != '.'),
        ),
        Some('@') => (Style::Type, word),
        _ if KEYWORDS.split(' ').any(|it| it == &source[..word]) => (Style::Keyword, word),
        first => (Style::Plain, word.max(first.map_or(1, char::len_utf8))),
    }
}

struct Terminal<'o> {
    out: &'o mut dyn Write,
    has_colour: bool,
}

impl Sink for Terminal<'_> {
    fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        if self.has_colour {
            let colour = colour(style);
            write!(self.out, "{colour}{text}{colour:#}")
        } else {
            self.out.write_str(text)
        }
    }
}

/// The colour of a style. It comes from the terminal's own palette, so it suits the background.
fn colour(style: Style) -> anstyle::Style {
    match style {
        Style::Keyword => AnsiColor::Magenta.on_default().bold(),
        Style::Label(_) => AnsiColor::Blue.on_default().bold(),
        Style::Target(_) => AnsiColor::Blue.on_default(),
        Style::Type => AnsiColor::Cyan.on_default(),
        Style::Constant => AnsiColor::Green.on_default(),
        Style::Opcode => anstyle::Style::new().bold(),
        Style::Divergence => AnsiColor::Yellow.on_default(),
        Style::Comment => anstyle::Style::new().dimmed(),
        _ => anstyle::Style::new(),
    }
}
