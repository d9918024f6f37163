//! Standard output, and files that are replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use atomic_write_file::AtomicWriteFile;
use same_file::is_same_file;

use crate::failure::{Failure, Result};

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

    /// Whether it is the file that `input` was read from, under whatever name.
    pub(crate) fn is_file_of(self, input: &Path) -> bool {
        // Opening a pipe to compare it could block.
        matches!(self, Self::Path(path) if path.is_file() && input.is_file() && input.as_os_str() != "-" && is_same_file(path, input).unwrap_or(false))
    }

    /// Whether it is a terminal, and the environment does not object to colour.
    pub(crate) fn has_colour(self) -> bool {
        self == Self::Stdout && anstream::stdout().current_choice() != ColorChoice::Never
    }

    /// As [`write`](Self::write), and faster for a file that is new.
    pub(crate) fn write_bytes(self, bytes: &[u8]) -> Result<()> {
        #[cfg(target_os = "linux")]
        if matches!(self, Self::Path(path) if path.symlink_metadata().is_err() && create_whole(path, bytes).is_ok())
        {
            return Ok(());
        }
        self.write(|out| out.write_all(bytes))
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

/// Makes a new file that has no name until it is whole. It replaces nothing that a crash could lose, so it
/// need not wait for the disk, which takes longer than any pass.
#[cfg(target_os = "linux")]
fn create_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
    use std::os::fd::AsRawFd;

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let mut file = File::from(open(path.with_file_name("."), flags, Mode::from(0o666))?);
    file.write_all(bytes)?;
    let name = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(linkat(CWD, name, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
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
    match File::options().write(true).open(path) {
        Ok(file) if !file.metadata()?.is_file() => return buffered(file, fill),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    // On Linux it has no name until it is whole, so an interrupt leaves nothing behind.
    let mut draft = AtomicWriteFile::open(behind_links(path))?;
    buffered(&mut draft, fill)?;
    crate::interrupt::deferred(|| draft.commit())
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
