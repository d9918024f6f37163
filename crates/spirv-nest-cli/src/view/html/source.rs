//! The source that a module embeds, numbered as its compiler numbered it.

use std::collections::HashMap;
use std::fmt::{self, Write};

use spirv_nest::{SourceFile, SourceLine};

use super::Escaped;

pub(super) struct Sources<'s> {
    files: &'s [SourceFile],
    /// For a file's name and a line's number, the place of that line among those of all files.
    rows: HashMap<&'s str, HashMap<u32, usize>>,
}

impl<'s> Sources<'s> {
    pub(super) fn new(files: &'s [SourceFile]) -> Self {
        let mut rows: HashMap<_, HashMap<_, _>> = HashMap::new();
        for (row, (name, number, _)) in files.iter().flat_map(numbered_lines).enumerate() {
            rows.entry(name).or_default().insert(number, row);
        }
        Self { files, rows }
    }

    pub(super) fn row(&self, line: SourceLine<'_>) -> Option<usize> {
        self.rows.get(line.file())?.get(&line.line()).copied()
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let mut rows = 0..;
        for file in self.files {
            writeln!(out, "<h2>{}</h2><ol>", Escaped(file.name()))?;
            for ((_, number, text), row) in numbered_lines(file).zip(&mut rows) {
                writeln!(
                    out,
                    "<li value={number} data-row={row}>{}</li>",
                    Escaped(text)
                )?;
            }
            out.write_str("</ol>")?;
        }
        Ok(())
    }
}

/// Each line with the file name and number that it goes by. Both glslang and DXC put `#line`
/// directives into the text that they embed.
fn numbered_lines(file: &SourceFile) -> impl Iterator<Item = (&str, u32, &str)> {
    let mut place = (file.name(), 1);
    file.text().lines().map(move |text| {
        let (name, number) = place;
        place = line_directive(text)
            .map_or((name, u32::saturating_add(number, 1)), |(other, number)| {
                (other.unwrap_or(name), number)
            });
        (name, number, text)
    })
}

fn line_directive(text: &str) -> Option<(Option<&str>, u32)> {
    let operands = text
        .trim_start()
        .strip_prefix('#')?
        .trim_start()
        .strip_prefix("line")?;
    let number = operands.split_whitespace().next()?.parse().ok()?;
    Some((operands.split('"').nth(1), number))
}
