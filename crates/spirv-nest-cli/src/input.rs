//! Finds and reads the modules that the paths on the command line name.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use same_file::is_same_file;
use spirv_nest::ReadErrorKind;
use spirv_nest::limits::MAX_MODULE_BYTES;
use walkdir::{DirEntry, WalkDir};

use crate::escape::Visible;
use crate::failure::{Failure, Result};

/// One file to read, or standard input.
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    /// An error from the search of a folder. It is reported in the order of the inputs, like a bad
    /// file.
    failure: Option<Failure>,
}

impl Input {
    pub(crate) fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            failure: None,
        }
    }

    fn failed(path: &Path, failure: Failure) -> Self {
        Self {
            path: path.to_owned(),
            failure: Some(failure),
        }
    }

    /// Whether the search has already found that this input cannot be read, so that it will have no
    /// result.
    pub(crate) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// The name of this input in messages.
    pub(crate) fn name(&self) -> String {
        if is_stdin(&self.path) {
            "<stdin>".to_owned()
        } else {
            Visible::path(&self.path).to_string()
        }
    }

    pub(crate) fn read(&self) -> Result<Vec<u8>> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if is_stdin(&self.path) {
            return read_up_to_limit(io::stdin(), 0);
        }
        let file = File::open(&self.path).map_err(cannot_read)?;
        let size = file.metadata().map_err(cannot_read)?.len();
        if size > MAX_MODULE_BYTES as u64 {
            return Err(Failure::refused(ReadErrorKind::TooLarge));
        }
        read_up_to_limit(file, size as usize)
    }
}

/// Reads at most one byte more than the size limit, since a pipe does not tell its size. One byte
/// over the limit is enough for the reader to refuse it.
fn read_up_to_limit(source: impl Read, expected_size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected_size);
    let mut limited = source.take(MAX_MODULE_BYTES as u64 + 1);
    limited.read_to_end(&mut bytes).map_err(cannot_read)?;
    Ok(bytes)
}

fn cannot_read(error: io::Error) -> Failure {
    Failure::trouble(format!("cannot read it: {error}"))
}

pub(crate) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(crate) fn is_folder(path: &Path) -> bool {
    !is_stdin(path) && path.is_dir()
}

/// Whether `paths` may stand for more than one module.
pub(crate) fn is_batch(paths: &[PathBuf]) -> bool {
    paths.len() > 1 || paths.iter().any(|it| is_folder(it))
}

/// The inputs that `paths` stand for, in their order. A folder's files are sorted by name.
pub(crate) fn find(paths: &[impl AsRef<Path>]) -> Vec<Input> {
    let inputs_of = |path| {
        if is_folder(path) {
            search(path, None)
        } else {
            vec![Input::new(path)]
        }
    };
    paths
        .iter()
        .map(AsRef::as_ref)
        .flat_map(inputs_of)
        .collect()
}

/// The inputs that `path` stands for, skipping the folder `output`, which may hold the results of
/// an earlier run.
pub(crate) fn find_outside(path: &Path, output: &Path) -> Vec<Input> {
    if is_folder(path) {
        search(path, Some(output))
    } else {
        vec![Input::new(path)]
    }
}

fn search(folder: &Path, skipped: Option<&Path>) -> Vec<Input> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let is_skipped = |entry: &DirEntry| {
        entry.depth() > 0
            && entry.file_type().is_dir()
            && skipped
                .is_some_and(|it| it.is_dir() && is_same_file(it, entry.path()).unwrap_or(false))
    };
    let mut inputs: Vec<_> = entries
        .into_iter()
        .filter_entry(|entry| !is_skipped(entry))
        .filter_map(|entry| match entry {
            Ok(entry) => match is_module(&entry) {
                Ok(is_module) => is_module.then(|| Input::new(entry.path())),
                Err(error) => Some(Input::failed(entry.path(), cannot_read(error))),
            },
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                // The only error that is not an I/O error is a link to a folder that is already
                // being searched, which is ignored.
                let error = error.into_io_error()?;
                let failure = match error.kind() == io::ErrorKind::NotFound && path.is_symlink() {
                    true => Failure::trouble("cannot read it: the link's target does not exist"),
                    false => cannot_read(error),
                };
                Some(Input::failed(&path, failure))
            }
        })
        .collect();
    if inputs.is_empty() {
        let failure = Failure::trouble(
            "the folder has no modules: no file below it is named .spv or starts with SPIR-V's \
             magic number",
        );
        inputs.push(Input::failed(folder, failure));
    }
    inputs
}

/// Whether an entry of a folder is named as a module, or starts like one.
fn is_module(entry: &DirEntry) -> io::Result<bool> {
    const MAGIC: u32 = 0x0723_0203;

    let (kind, path) = (entry.file_type(), entry.path());
    match (kind.is_file(), is_spv(path)) {
        (true, true) => Ok(true),
        (true, false) => {
            let mut start = Vec::new();
            File::open(path)?.take(4).read_to_end(&mut start)?;
            Ok(start == MAGIC.to_le_bytes() || start == MAGIC.to_be_bytes())
        }
        // Reading a pipe or a device could block for ever.
        (false, true) if !kind.is_dir() => Err(io::Error::other("it is not a regular file")),
        (false, _) => Ok(false),
    }
}

pub(crate) fn is_spv(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
}

/// Fails if `path` is a folder, since `command` takes only one file.
pub(crate) fn require_file(path: &Path, command: &str) -> Result<()> {
    match is_folder(path) {
        true => Err(Failure::trouble(format!(
            "{} is a folder; `{command}` takes one file",
            Visible::path(path)
        ))),
        false => Ok(()),
    }
}
