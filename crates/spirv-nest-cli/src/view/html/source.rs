//! The pane of embedded source.

use std::fmt::{self, Write};

use spirv_nest::SourceFile;

use super::Escaped;
use crate::source::numbered_lines;

pub(super) fn write(files: &[SourceFile], out: &mut dyn Write) -> fmt::Result {
    let mut rows = 0..;
    for file in files {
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
