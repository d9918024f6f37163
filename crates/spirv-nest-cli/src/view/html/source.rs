//! The pane of embedded source.

use std::fmt::{self, Write};

use spirv_nest::SourceFile;

use super::Escaped;
use super::heat::Heat;
use crate::coverage::Profile;

pub(super) fn write(
    files: &[SourceFile],
    profile: Option<&Profile<'_>>,
    out: &mut dyn Write,
) -> fmt::Result {
    let mut rows = 0..;
    for file in files {
        writeln!(out, "<h2>{}</h2><ol>", Escaped(file.name()))?;
        for ((name, number, text), row) in file.lines().zip(&mut rows) {
            write!(out, "<li value={number} data-row={row}")?;
            if let Some((&runs, most)) =
                profile.and_then(|it| Some((it.lines.get(&(name, number))?, it.most)))
            {
                write!(
                    out,
                    "{}",
                    Heat {
                        runs,
                        most,
                        is_labelled: true
                    }
                )?;
            }
            writeln!(out, ">{}</li>", Escaped(text))?;
        }
        out.write_str("</ol>")?;
    }
    Ok(())
}
