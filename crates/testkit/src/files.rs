//! Finds and reads the modules that tests run on. A missing file panics with its path.

use std::path::{Path, PathBuf};

/// The path of `name` in the repository's `fixtures` folder, such as `cases/phi-swap.spv`.
pub fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../fixtures")
        .join(name)
}

/// The bytes of the fixture `name`.
pub fn fixture(name: &str) -> Vec<u8> {
    let path = fixture_path(name);
    std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The words of the fixture `name`.
pub fn fixture_words(name: &str) -> Vec<u32> {
    to_words(&fixture(name))
}

/// Every `.spv` file below `dir`, sorted.
pub fn spv_files(dir: impl AsRef<Path>) -> Vec<PathBuf> {
    walkdir::WalkDir::new(dir)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap_or_else(|error| panic!("{error}")).into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "spv"))
        .collect()
}

/// Every fixture that this crate's oracles can judge. Their grammar is rspirv's, which lacks the
/// instructions of those in `newer`.
pub fn judgeable_fixtures() -> Vec<PathBuf> {
    let mut paths = spv_files(fixture_path(""));
    paths.retain(|path| {
        !["newer", "faults"]
            .iter()
            .any(|it| path.starts_with(fixture_path(it)))
    });
    paths
}

/// The words of a module, in whichever byte order its magic number shows.
pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    let decode = if bytes.starts_with(&spirv::MAGIC_NUMBER.to_be_bytes()) {
        u32::from_be_bytes
    } else {
        u32::from_le_bytes
    };
    bytes.as_chunks().0.iter().copied().map(decode).collect()
}

/// The little-endian bytes of a module.
pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
