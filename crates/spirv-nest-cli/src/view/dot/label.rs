use std::fmt::{self, Display, Write};

use spirv_nest::text::{Sink, Style};

/// Longer lines are cut short, or they would set the width of the picture.
const MAX_COLUMNS: usize = 100;

/// Further lines are counted, since Graphviz cannot lay out a box of any height.
const MAX_LINES: usize = 500;

/// Takes the text form without the space that aligns its comments, which would widen each box.
#[derive(Default)]
pub(super) struct Unpadded(pub(super) String);

impl Sink for Unpadded {
    fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        let is_padding = style == Style::Plain && text.starts_with("  ");
        self.0.write_str(if is_padding { "  " } else { text })
    }
}

/// Lines of the text form as a quoted string, flush left.
pub(super) struct Label<'t>(pub(super) &'t str);

impl Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.0.lines().collect();
        let (head, tail) = lines.split_at(lines.len().min(MAX_LINES));
        f.write_char('"')?;
        head.iter().try_for_each(|line| write_line(f, line))?;
        if let Some((last, hidden)) = tail.split_last() {
            if !hidden.is_empty() {
                write_line(f, &format!("  ... {} more", hidden.len()))?;
            }
            write_line(f, last)?;
        }
        f.write_char('"')
    }
}

fn write_line(f: &mut fmt::Formatter<'_>, line: &str) -> fmt::Result {
    let mut letters = line.chars();
    letters
        .by_ref()
        .take(MAX_COLUMNS)
        .try_for_each(|letter| match letter {
            '"' | '\\' => write!(f, "\\{letter}"),
            // Graphviz expands entities even in plain strings.
            '&' => f.write_str("&amp;"),
            _ => f.write_char(letter),
        })?;
    f.write_str(if letters.next().is_some() {
        "...\\l"
    } else {
        "\\l"
    })
}
