//! The fixtures of `fixtures/cases` and `fixtures/graphs`, with the results that their comments
//! state.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::lavapipe::{Lavapipe, buffer};

/// The size of the buffer in words, which is more than any fixture accesses.
const BUFFER_WORDS: usize = 16;

/// One small shader.
pub struct Case {
    /// The file's name without its extension.
    pub name: String,
    /// The module, in the byte order of its file.
    pub words: Vec<u32>,
    /// Whether `spirv-val` should accept it.
    pub valid: bool,
    /// The expected results, if the shader can run: the final value of word 1 of a zeroed buffer, when word 0
    /// starts as 0, 1, 2 and so on.
    pub results: Option<Vec<u32>>,
}

impl Case {
    /// Every case, by folder and name.
    pub fn all() -> Result<Vec<Self>> {
        let mut sources = Vec::new();
        for folder in ["cases", "graphs"] {
            for entry in fs::read_dir(testkit::fixture_path(folder))? {
                sources.push(entry?.path());
            }
        }
        sources.retain(|path| {
            path.extension()
                .is_some_and(|it| it == "spvasm" || it == "comp")
        });
        sources.sort();
        sources
            .iter()
            .map(|path| Self::read(path).with_context(|| path.display().to_string()))
            .collect()
    }

    /// The case of this name.
    pub fn named(name: &str) -> Result<Self> {
        let found = Self::all()?.into_iter().find(|case| case.name == name);
        found.with_context(|| format!("no case is named {name}"))
    }

    fn read(source: &Path) -> Result<Self> {
        let text = fs::read_to_string(source)?;
        let promise = text
            .lines()
            .find_map(|line| line.split_once("ith word 0 = 0.."));
        Ok(Self {
            name: source
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            words: bytemuck::pod_collect_to_vec(&fs::read(source.with_extension("spv"))?),
            valid: !text.contains("; Validity:"),
            results: promise.map(|(_, rest)| parse_results(rest)).transpose()?,
        })
    }

    /// Runs `words`, which is this case's module or a rewrite of it, on the case's inputs. The values that it
    /// returns should equal [`results`](Self::results).
    pub fn run(&self, lavapipe: &mut Lavapipe, words: &[u32]) -> Result<Vec<u32>> {
        let count = self
            .results
            .as_ref()
            .context("the case states no results")?
            .len();
        let buffers: Vec<_> = (0..)
            .take(count)
            .map(|input| buffer(input, BUFFER_WORDS))
            .collect();
        Ok(lavapipe
            .run(words, &buffers)?
            .iter()
            .map(|buffer| buffer[1])
            .collect())
    }
}

/// Parses the rest of a `Runs:` comment, such as `3, word 1 becomes 5 1 5 5.`
fn parse_results(text: &str) -> Result<Vec<u32>> {
    let (inputs, results) = text
        .split_once("word 1 becomes")
        .context("no results are given")?;
    let last: usize = inputs
        .split([' ', ','])
        .next()
        .unwrap_or_default()
        .parse()?;
    let results: Vec<u32> = results
        .trim_end_matches('.')
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    ensure!(
        results.len() == last + 1,
        "{} results for inputs 0 to {last}",
        results.len()
    );
    Ok(results)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_input_needs_a_result() {
        assert_eq!(
            parse_results("1 and the rest zero, word 1 becomes 7 12.").unwrap(),
            [7, 12]
        );
        assert_eq!(
            parse_results("2, word 1 becomes 5 1 5.").unwrap(),
            [5, 1, 5]
        );
        assert!(parse_results("3, word 1 becomes 5 1 5.").is_err());
    }
}
