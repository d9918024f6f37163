//! Standard output, and files that are replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};

use crate::report::{Failure, Result};

/// Where a result goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Output<'p> {
    Stdout,
    Path(&'p Path),
}

impl<'p> Output<'p> {
    pub(crate) fn new(path: &'p Path) -> Self {
        match path.to_str() {
            Some("-" | "/dev/stdout" | "/dev/fd/1") => Self::Stdout,
            _ => Self::Path(path),
        }
    }

    /// Whether it is a terminal, and the environment does not object to colour.
    pub(crate) fn has_colour(self) -> bool {
        self == Self::Stdout && anstream::stdout().current_choice() != ColorChoice::Never
    }

    /// Writes what `fill` gives, unchanged. A reader that has closed its pipe is no failure.
    pub(crate) fn write(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let (path, result) = match self {
            Self::Stdout => (
                Path::new("to standard output"),
                buffered(io::stdout().lock(), fill),
            ),
            Self::Path(path) => (path, write_path(path, fill)),
        };
        match result {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Failure::cannot_write(path, error))
            }
            _ => Ok(()),
        }
    }
}

/// Prints on standard output, with the text's styles if it takes colour.
pub(crate) fn print_styled(text: &str) -> Result<()> {
    let mut adapted = AutoStream::new(Vec::new(), anstream::stdout().current_choice());
    Output::Stdout.write(|out| {
        adapted.write_all(text.as_bytes())?;
        out.write_all(&adapted.into_inner())
    })
}

fn buffered(
    out: impl Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    fill(&mut out)?;
    out.flush()
}

fn write_path(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // Opening it also asks for the leave to write, which a rename would pass over.
    let permissions = match File::options().write(true).open(path) {
        Ok(file) if !file.metadata()?.is_file() => return buffered(file, fill),
        Ok(file) => Some(file.metadata()?.permissions()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = behind_links(path);
    let folder = target.parent().unwrap_or(&target);
    let draft = tempfile::Builder::new()
        .prefix(".spirv-nest-")
        .make_in(folder, |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    buffered(draft.as_file(), fill)?;
    draft.persist(target)?;
    Ok(())
}

/// The file that `path` leads to, which need not exist. The links must not form a cycle.
fn behind_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while let Ok(target) = fs::read_link(&path) {
        path.pop();
        path.push(target);
    }
    path
}
