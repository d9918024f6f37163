//! The library's text form, in colour at a terminal.

use std::fmt;
use std::io::{self, Write};

use anstyle::AnsiColor;
use spirv_nest::text::{Printer, Sink, Style};

use super::View;

pub(super) fn write(view: &View<'_>, has_colour: bool, out: &mut dyn Write) -> io::Result<()> {
    let mut terminal = Terminal {
        out,
        has_colour,
        result: Ok(()),
    };
    // The printer fails only if the terminal does, which keeps the cause.
    let _ = print(view, &mut terminal);
    terminal.result
}

fn print(view: &View<'_>, sink: &mut dyn Sink) -> fmt::Result {
    let printer = Printer::new(view.module, sink);
    printer
        .outline(view.is_outline)
        .globals(view.functions.iter().map(|it| it.function))?;
    for (index, shown) in view.functions.iter().enumerate() {
        if index > 0 {
            sink.put(Style::Plain, "\n")?;
        }
        let mut printer = Printer::new(view.module, sink).outline(view.is_outline);
        match &shown.tree {
            Ok(tree) => printer.tree(tree)?,
            Err(_) => printer.flat(shown.function)?,
        }
    }
    Ok(())
}

struct Terminal<'o> {
    out: &'o mut dyn Write,
    has_colour: bool,
    result: io::Result<()>,
}

impl Sink for Terminal<'_> {
    fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        self.result = if self.has_colour {
            let colour = colour(style);
            write!(self.out, "{colour}{text}{colour:#}")
        } else {
            self.out.write_all(text.as_bytes())
        };
        self.result.as_ref().copied().map_err(|_| fmt::Error)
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
        Style::Comment => anstyle::Style::new().dimmed(),
        _ => anstyle::Style::new(),
    }
}
