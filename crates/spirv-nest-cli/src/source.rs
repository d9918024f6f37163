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
        for (row, (name, number, text)) in files.iter().flat_map(SourceFile::lines).enumerate() {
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
