//! The library's text form, in colour at a terminal.

use std::fmt::{self, Write};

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

/// From the terminal's own palette, which suits its background.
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
