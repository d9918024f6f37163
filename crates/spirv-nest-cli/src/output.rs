//! Standard output, and files that are replaced whole or not at all.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use atomic_write_file::AtomicWriteFile;

use crate::escape::Visible;
use crate::failure::{Failure, Result};
use crate::identity::{Identifier, resolve};
use crate::interrupt;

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

    /// The file to replace, which need not exist. `None` for a stream: standard output, a device or a
    /// pipe, which is written in place and can block.
    pub(crate) fn file(self) -> Option<&'p Path> {
        let is_stream = |path: &Path| {
            path.metadata()
                .is_ok_and(|it| !it.is_file() && !it.is_dir())
        };
        match self {
            Self::Path(path) if !is_stream(path) => Some(path),
            _ => None,
        }
    }

    /// Whether this output is the file that `input` was read from, under any name.
    pub(crate) fn is_file_of(self, input: &Path) -> bool {
        let mut identifier = Identifier::default();
        self.file().is_some_and(Path::is_file)
            && identifier.of_output(self) == identifier.of_input(input)
    }

    /// Fails if this output is a device that refuses writes, without writing any bytes to it. A
    /// pipe is not probed, since its reader would mistake the probe for the whole output.
    pub(crate) fn probe_device(self) -> Result<()> {
        match self {
            Self::Path(path) if Identifier::default().of_output(self).is_none() => {
                let device = File::options().write(true).open(path);
                let written = device.and_then(|mut device| device.write(&[]));
                written.map(drop).map_err(|error| self.failure(error))
            }
            _ => Ok(()),
        }
    }

    /// Whether this output takes colour: it is standard output, and the terminal and the
    /// environment allow it.
    pub(crate) fn has_colour(self) -> bool {
        self == Self::Stdout && anstream::stdout().current_choice() != ColorChoice::Never
    }

    /// Like [`write`](Self::write), but faster for a file that does not exist yet.
    pub(crate) fn write_bytes(self, bytes: &[u8]) -> Result<()> {
        #[cfg(target_os = "linux")]
        if matches!(self, Self::Path(path) if path.symlink_metadata().is_err() && create_whole(path, bytes).is_ok())
        {
            return Ok(());
        }
        self.write(|out| out.write_all(bytes))
    }

    /// Writes what `fill` produces, unchanged. It is not a failure if the reader of a pipe has
    /// closed it.
    pub(crate) fn write(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self.try_write(fill) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(self.failure(error)),
            _ => Ok(()),
        }
    }

    fn try_write(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        match (self.file(), self) {
            (Some(path), _) => {
                let draft = stage(path, fill)?;
                interrupt::deferred(|| draft.commit())
            }
            (None, Self::Path(path)) => buffered(File::options().write(true).open(path)?, fill),
            (None, Self::Stdout) => buffered(io::stdout().lock(), fill),
        }
    }

    fn failure(self, error: io::Error) -> Failure {
        match self {
            Self::Stdout => Failure::cannot_write(Path::new("to standard output"), error),
            Self::Path(path) => Failure::cannot_write(path, error),
        }
    }
}

impl fmt::Display for Output<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdout => f.write_str("standard output"),
            Self::Path(path) => write!(f, "{}", Visible::path(path)),
        }
    }
}

/// Writes two outputs that are only useful together. Neither file is replaced unless both are
/// written.
///
/// Files are staged first, then streams are written, since that cannot be undone, and the renames come
/// last. Here a closed pipe is a failure.
pub(crate) fn write_pair(pair: [(Output<'_>, &[u8]); 2]) -> Result<()> {
    let mut drafts = Vec::new();
    for (output, bytes) in pair {
        if let Some(path) = output.file() {
            let draft = stage(path, |out| out.write_all(bytes));
            drafts.push((path, draft.map_err(|error| output.failure(error))?));
        }
    }
    for (stream, bytes) in pair.into_iter().filter(|it| it.0.file().is_none()) {
        let written = stream.try_write(|out| out.write_all(bytes));
        written.map_err(|error| stream.failure(error))?;
    }
    interrupt::deferred(|| commit_pair(drafts))
}

/// Renames up to two drafts. If the second rename fails, the first file gets its old contents back.
fn commit_pair(drafts: Vec<(&Path, AtomicWriteFile)>) -> Result<()> {
    let mut drafts = drafts.into_iter();
    let Some((first, draft)) = drafts.next() else {
        return Ok(());
    };
    let cannot_write = |error| Failure::cannot_write(first, error);
    let old = first.exists().then(|| fs::read(first));
    let old = old.transpose().map_err(cannot_write)?;
    draft.commit().map_err(cannot_write)?;
    let Some((second, Err(error))) = drafts.next().map(|(path, draft)| (path, draft.commit()))
    else {
        return Ok(());
    };
    let failure = Failure::cannot_write(second, error);
    let restored = match old {
        Some(bytes) => Output::Path(first).try_write(|out| out.write_all(&bytes)),
        None => fs::remove_file(resolve(first)),
    };
    Err(match restored {
        Ok(()) => failure,
        Err(error) => Failure::trouble(format!(
            "{}; {} was already replaced, and cannot be restored: {error}",
            failure.message(),
            Visible::path(first)
        )),
    })
}

/// Makes a new file that has no name until it is complete. It replaces nothing that a crash could
/// lose, so it need not be synced to disk, which takes longer than any pass.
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

/// Writes the new contents of a file beside it, ready to be renamed.
fn stage(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<AtomicWriteFile> {
    // A rename would replace even a file that the user has no permission to write.
    match File::options().write(true).open(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    // On Linux the draft has no name until it is whole, so an interrupt leaves nothing behind.
    let mut draft = match path.is_symlink() {
        true => AtomicWriteFile::open(resolve(path))?,
        false => AtomicWriteFile::open(path)?,
    };
    buffered(&mut draft, fill)?;
    Ok(draft)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_second_rename_restores_the_first_file() {
        for old in [Some(b"old".to_vec()), None] {
            let folder = tempfile::tempdir().unwrap();
            let [map, shader] = ["map", "shader"].map(|name| folder.path().join(name));
            if let Some(old) = &old {
                fs::write(&map, old).unwrap();
            }
            let drafts = [map.as_path(), shader.as_path()]
                .map(|path| (path, stage(path, |out| out.write_all(b"new")).unwrap()));
            // No file can be renamed over a folder.
            fs::create_dir(&shader).unwrap();
            let failure = commit_pair(drafts.into()).unwrap_err();
            assert!(failure.message().contains("shader: "), "{failure:?}");
            assert_eq!(fs::read(&map).ok(), old);
        }
    }
}
