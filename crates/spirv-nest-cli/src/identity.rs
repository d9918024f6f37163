//! Tells whether two paths name the same file, even one that does not exist yet.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::path::{Component, Path, PathBuf};

use crate::input::is_stdin;
use crate::output::Output;

/// How many symbolic links Linux follows in one path. A path with more cannot be opened.
const MAX_LINKS: usize = 40;

/// A value that is equal for all the names of one file.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    #[cfg(unix)]
    Inode { device: u64, number: u64 },
    /// The [resolved](resolve) path of a file that has no inode number.
    Path(PathBuf),
    /// Standard output, when it is neither a file nor a pipe.
    Stdout,
}

impl Identity {
    /// `None` for a device such as `/dev/null`, which any number of outputs can share.
    #[cfg(unix)]
    fn of_existing(_: &Path, metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::{FileTypeExt, MetadataExt};

        (metadata.is_file() || metadata.file_type().is_fifo()).then(|| Self::Inode {
            device: metadata.dev(),
            number: metadata.ino(),
        })
    }

    #[cfg(not(unix))]
    fn of_existing(path: &Path, metadata: &Metadata) -> Option<Self> {
        metadata.is_file().then(|| Self::of_resolved(resolve(path)))
    }

    fn of_resolved(path: PathBuf) -> Self {
        // The usual file systems of Windows and macOS ignore letter case.
        match cfg!(any(windows, target_os = "macos")) {
            true => Self::Path(path.to_string_lossy().to_lowercase().into()),
            false => Self::Path(path),
        }
    }

    /// The folders that lead to a file that is known by its path, innermost first.
    pub(crate) fn folders_above(&self) -> impl Iterator<Item = Self> {
        let parent = match self {
            Self::Path(path) => path.parent(),
            _ => None,
        };
        (parent.into_iter().flat_map(Path::ancestors)).map(|it| Self::Path(it.to_owned()))
    }
}

/// Gives paths their [`Identity`].
#[derive(Default)]
pub(crate) struct Identifier {
    /// The resolved path of each folder seen so far. Most outputs of a run share a few folders.
    folders: HashMap<PathBuf, PathBuf>,
}

impl Identifier {
    /// The file that is read for `path`. The shell may have opened one as standard input.
    pub(crate) fn of_input(&mut self, path: &Path) -> Option<Identity> {
        match is_stdin(path) {
            true => of_standard_stream("/dev/stdin"),
            false => self.of_path(path),
        }
    }

    pub(crate) fn of_output(&mut self, output: Output<'_>) -> Option<Identity> {
        match output {
            Output::Stdout => of_standard_stream("/dev/stdout").or(Some(Identity::Stdout)),
            Output::Path(path) => self.of_path(path),
        }
    }

    fn of_path(&mut self, path: &Path) -> Option<Identity> {
        if let Ok(metadata) = path.metadata() {
            return Identity::of_existing(path, &metadata);
        }
        let resolved = match path.parent().zip(path.file_name()) {
            Some((folder, name)) if !path.is_symlink() => {
                let known = self.folders.entry(folder.to_owned());
                known.or_insert_with(|| resolve(folder)).join(name)
            }
            _ => resolve(path),
        };
        // `new/../a.spv` will name `a.spv` as soon as the folder `new` has been made.
        match resolved.metadata() {
            Ok(metadata) => Identity::of_existing(&resolved, &metadata),
            Err(_) => Some(Identity::of_resolved(resolved)),
        }
    }
}

fn of_standard_stream(path: &str) -> Option<Identity> {
    Identity::of_existing(path.as_ref(), &fs::metadata(path).ok()?)
}

/// The absolute form of `path`, without `.`, `..` or symbolic links. Unlike [`fs::canonicalize`], it
/// accepts missing files and folders, and follows a link whose target is missing.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let mut resolved = std::env::current_dir().unwrap_or_default();
    let (mut rest, mut links) = (path.to_owned(), 0);
    loop {
        let mut components = rest.components();
        let mut target = PathBuf::new();
        match components.next() {
            None => return resolved,
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => _ = resolved.pop(),
            Some(component) => {
                resolved.push(component);
                if links < MAX_LINKS
                    && let Ok(link) = fs::read_link(&resolved)
                {
                    resolved.pop();
                    (target, links) = (link, links + 1);
                }
            }
        }
        rest = target.join(components);
    }
}
