//! The source that a module embeds, numbered as its compiler numbered it.

use std::collections::HashMap;

use spirv_nest::{SourceFile, SourceLine};

/// The lines of all files, one after another.
pub(crate) struct SourceText<'s> {
    /// For a file's name and a line's number, that line's row and text.
    lines: HashMap<&'s str, HashMap<u32, (usize, &'s str)>>,
}

impl<'s> SourceText<'s> {
    pub(crate) fn new(files: &'s [SourceFile]) -> Self {
        let mut lines: HashMap<_, HashMap<_, _>> = HashMap::new();
        for (row, (name, number, text)) in files.iter().flat_map(numbered_lines).enumerate() {
            lines.entry(name).or_default().insert(number, (row, text));
        }
        Self { lines }
    }

    pub(crate) fn row(&self, line: SourceLine<'_>) -> Option<usize> {
        Some(self.lines.get(line.file())?.get(&line.line())?.0)
    }

    pub(crate) fn text(&self, line: SourceLine<'_>) -> Option<&'s str> {
        Some(self.lines.get(line.file())?.get(&line.line())?.1)
    }
}

/// Each line with the file name and number that it goes by. Both glslang and DXC put `#line`
/// directives into the text that they embed.
pub(crate) fn numbered_lines(file: &SourceFile) -> impl Iterator<Item = (&str, u32, &str)> {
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
