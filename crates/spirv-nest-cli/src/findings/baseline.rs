//! An earlier JSON report, whose findings are accepted.
//!
//! Users commit these, so every later release must read format 1. `fixtures/stored` has a sample.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Deserializer, de};
use spirv_nest::Fingerprint;

use super::File;
use super::json::FORMAT;
use crate::escape::Visible;
use crate::failure::{Failure, Result};

#[derive(Deserialize)]
pub(crate) struct Baseline {
    files: Vec<OldFile>,
}

#[derive(Deserialize)]
struct OldFile {
    path: String,
    findings: Vec<OldFinding>,
    /// The findings that an earlier baseline had accepted when this report was written.
    #[serde(default)]
    accepted: Vec<OldFinding>,
}

#[derive(Deserialize)]
struct OldFinding {
    rule: String,
    /// Null for an error of `check`, which cannot be accepted.
    #[serde(deserialize_with = "fingerprint")]
    fingerprint: Option<Fingerprint>,
}

fn fingerprint<'d, D: Deserializer<'d>>(
    input: D,
) -> std::result::Result<Option<Fingerprint>, D::Error> {
    let parse = |text: String| {
        Fingerprint::parse(&text)
            .ok_or_else(|| de::Error::invalid_value(de::Unexpected::Str(&text), &"a fingerprint"))
    };
    Option::deserialize(input)?.map(parse).transpose()
}

impl OldFile {
    fn fingerprints(&self) -> impl Iterator<Item = Fingerprint> {
        (self.findings.iter().chain(&self.accepted)).filter_map(|it| it.fingerprint)
    }
}

impl Baseline {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(|error| error.to_string());
        bytes.and_then(|it| Self::parse(&it)).map_err(|cause| {
            Failure::trouble(format!(
                "cannot use the baseline {}: {cause}; `spirv-nest lint --format json` writes one",
                Visible::path(path)
            ))
        })
    }

    fn parse(bytes: &[u8]) -> std::result::Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let explain = |error: serde_json::Error| match text {
            [] => "it is empty, as when a shell's `>` has cleared it for this very run".into(),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
                "it is in UTF-16 or UTF-32, as PowerShell's `>` writes, and must be in UTF-8".into()
            }
            _ if error.is_eof() => format!("it is cut short ({error})"),
            _ if error.is_syntax() => format!("it is not JSON ({error})"),
            _ => format!("it is not a report of `lint` with fingerprints ({error})"),
        };
        match serde_json::from_slice(text).map_err(explain)? {
            Version { format: FORMAT } => serde_json::from_slice(text).map_err(explain),
            Version { format } => Err(format!(
                "it has format {format}, and this release reads format {FORMAT}"
            )),
        }
    }

    /// Drops the findings of rules that this run does not report, so that they do not count as gone.
    pub(crate) fn retain_rules(&mut self, is_reported: impl Fn(&str) -> bool) {
        for file in &mut self.files {
            file.findings.retain(|it| is_reported(&it.rule));
            file.accepted.retain(|it| is_reported(&it.rule));
        }
    }

    /// Moves each finding that the baseline has to [`File::accepted`], and returns how many of the baseline's
    /// findings are gone.
    pub(super) fn accept(&self, files: &mut [File]) -> usize {
        let mut gone: Vec<HashSet<_>> =
            (self.files.iter().map(|it| it.fingerprints().collect())).collect();
        for (old, file) in self.pair(files).into_iter().zip(files) {
            let Some(old) = old else { continue };
            if file.error.is_some() {
                gone[old].clear();
            }
            let known: HashSet<_> = self.files[old].fingerprints().collect();
            let accepted = (file.items).extract_if(.., |it| {
                it.finding
                    .fingerprint()
                    .is_some_and(|it| known.contains(&it))
            });
            file.accepted = accepted.map(|it| it.finding).collect();
            (file.accepted.iter().filter_map(|it| it.fingerprint()))
                .for_each(|it| _ = gone[old].remove(&it));
        }
        gone.iter().map(HashSet::len).sum()
    }

    /// For each file, the index of the old file that it is a new build of. Different shaders can have findings
    /// with the same fingerprint, so an old file is never shared.
    fn pair(&self, files: &[File]) -> Vec<Option<usize>> {
        let paths: Vec<_> = files
            .iter()
            .map(|it| it.input.path.to_string_lossy())
            .collect();
        let new: Vec<_> = paths.iter().map(|it| components(it)).collect();
        let old: Vec<_> = self.files.iter().map(|it| components(&it.path)).collect();
        let mut pairing = Pairing {
            partners: vec![None; new.len()],
            is_taken: vec![false; old.len()],
        };
        pairing.by(|it| [&old[it]], |it| [&new[it]]);
        // The build folder may have moved, so match files by the ends of their paths, from the longest to the
        // shortest.
        for length in (1..=new.iter().map(Vec::len).max().unwrap_or(0)).rev() {
            pairing.by(
                |it| old[it].rchunks_exact(length).next(),
                |it| new[it].rchunks_exact(length).next(),
            );
        }
        // The files that are still unmatched may have been renamed.
        pairing.by(
            |it| self.files[it].fingerprints(),
            |it| files[it].findings().filter_map(|it| it.fingerprint()),
        );
        pairing.partners
    }
}

/// The components of a path, with either `/` or `\` as the separator.
fn components(path: &str) -> Vec<&str> {
    (path
        .split(['/', '\\'])
        .filter(|it| !matches!(*it, "" | ".")))
    .collect()
}

struct Pairing {
    /// For each new file, the index of the old file that it is matched with.
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairing {
    /// Matches the old and new files that are still unmatched and have a key in common.
    fn by<Key, Old, New>(
        &mut self,
        old_keys: impl Fn(usize) -> Old,
        new_keys: impl Fn(usize) -> New,
    ) where
        Key: Eq + std::hash::Hash,
        Old: IntoIterator<Item = Key>,
        New: IntoIterator<Item = Key>,
    {
        let mut candidates: HashMap<Key, Vec<usize>> = HashMap::new();
        for old in (0..self.is_taken.len())
            .rev()
            .filter(|&it| !self.is_taken[it])
        {
            (old_keys(old).into_iter())
                .for_each(|key| candidates.entry(key).or_default().push(old));
        }
        for (new, partner) in (self.partners.iter_mut().enumerate()).filter(|it| it.1.is_none()) {
            *partner = new_keys(new).into_iter().find_map(|key| {
                let list = candidates.get_mut(&key)?;
                std::iter::from_fn(|| list.pop())
                    .find(|&old| !std::mem::replace(&mut self.is_taken[old], true))
            });
        }
    }
}
