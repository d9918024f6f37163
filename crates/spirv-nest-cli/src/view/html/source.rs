//! The pane with the source code that the module embeds.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::iter;

use spirv_nest::SourceFile;

use super::boxes::CHUNK_LINES;
use super::heat::Heat;
use super::markup::{Escaped, FilePath};
use crate::coverage::Profile;
use crate::source::SourceText;

const TAB_COLUMNS: usize = 4;

/// Writes each file as a series of lists, which the browser lays out only when they come into view.
///
/// A line's `data-row` is its index among the lines of all files. The lines of the listing that were
/// compiled from it have the same `data-row`.
pub(super) fn write(
    files: &[SourceFile],
    sources: &SourceText<'_>,
    profile: Option<&Profile<'_>>,
    out: &mut dyn Write,
) -> fmt::Result {
    let heat = profile.map(|it| heat_by_row(it, sources));
    let mut rows = 0..;
    for file in files {
        writeln!(out, "<h2>{}</h2><ol>", FilePath(file.name()))?;
        for (index, ((_, number, text), row)) in file.lines().zip(&mut rows).enumerate() {
            if index > 0 && index % CHUNK_LINES == 0 {
                out.write_str("</ol><ol>")?;
            }
            write!(out, "<li value={number} data-row={row}")?;
            let text = expand_tabs(text);
            let indent = text.len() - text.trim_start_matches(' ').len();
            match (heat.as_ref().and_then(|it| it.get(&row)), indent) {
                (Some(heat), _) => write!(out, "{heat};--indent:{indent}ch")?,
                (None, 0) => {}
                (None, _) => write!(out, " style=--indent:{indent}ch")?,
            }
            writeln!(out, ">{}</li>", Escaped(&text))?;
        }
        out.write_str("</ol>")?;
    }
    Ok(())
}

/// Replaces tabs with spaces. A browser would put its tab stops in the wrong places, because the style
/// sheet gives each line a hanging indent.
fn expand_tabs(line: &str) -> String {
    let (mut expanded, mut column) = (String::new(), 0);
    for letter in line.chars() {
        let (letter, width) = match letter {
            '\t' => (' ', TAB_COLUMNS - column % TAB_COLUMNS),
            _ => (letter, 1),
        };
        expanded.extend(iter::repeat_n(letter, width));
        column += width;
    }
    expanded
}

/// A line number would not do as the key: compilers put a preamble before `#line 1`, so two rows can have
/// the same number.
fn heat_by_row<'p>(profile: &'p Profile<'p>, sources: &SourceText<'_>) -> HashMap<usize, Heat<'p>> {
    let lines = profile.lines.values().filter_map(|it| {
        let is_partial = it.has_unexecuted_code && it.runs.count > 0;
        let heat = Heat {
            profile,
            runs: it.runs,
            shows_count: true,
            remark: if is_partial { "ran in part" } else { "" }.into(),
        };
        Some((sources.row(it.line)?, heat))
    });
    lines.collect()
}
