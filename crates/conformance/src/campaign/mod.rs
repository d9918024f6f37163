//! The loop that every campaign shares. It checks each module, counts the outcomes, and saves the modules
//! that fail.

pub(crate) mod bound_loops;
pub(crate) mod check;
pub(crate) mod coverage;
pub(crate) mod edit;
pub(crate) mod generators;
pub(crate) mod legalize;
pub(crate) mod lint;
pub(crate) mod normalize;
pub(crate) mod pictures;
pub(crate) mod programs;
pub(crate) mod read;
pub(crate) mod reflect;
pub(crate) mod restructure;
pub(crate) mod source;
pub(crate) mod specialize;
pub(crate) mod trip_counts;
pub(crate) mod uninitialized;
pub(crate) mod wgsl;
pub(crate) mod wgsl_opcodes;

mod rewritten;
mod tally;
pub(crate) mod verify;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use conformance::guarded::Guarded;
use conformance::panics;
use testkit::generate::BUFFER_WORDS;

use tally::Basis;
pub(crate) use tally::Tally;

/// Which modules a campaign takes.
#[derive(Clone, clap::Args)]
pub(crate) struct Options {
    /// The seed of the first generated module; each further one adds 1
    #[arg(long, global = true, default_value_t = 0)]
    seed: u64,
    /// How many modules to take [default: a short round, or the whole corpus]
    #[arg(long, global = true)]
    count: Option<usize>,
    /// Take the .spv files below this folder, and generate none
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "seed")]
    corpus: Option<PathBuf>,
    /// Fail unless this many modules of the corpus get the campaign's full test
    #[arg(
        long,
        global = true,
        value_name = "N",
        default_value_t = 1,
        requires = "corpus"
    )]
    at_least: usize,
    /// Take generated GLSL and HLSL programs, as glslang and Slang build them, in place of a corpus
    #[arg(long, global = true, conflicts_with = "corpus")]
    compiled: bool,
    /// For wgsl-opcodes: take only the rows of these opcodes and functions, such as OpIAdd,FAbs
    #[arg(long, global = true, value_name = "LIST", value_delimiter = ',')]
    only: Vec<String>,
}

impl Options {
    /// Whether the modules come from compilers, so that less can be assumed of them than of
    /// generated graphs.
    pub(crate) fn takes_real_modules(&self) -> bool {
        self.corpus.is_some() || self.compiled
    }

    fn seeds(&self, short: usize) -> impl Iterator<Item = u64> {
        (0..)
            .map(|index| self.seed.wrapping_add(index))
            .take(self.count.unwrap_or(short))
    }
}

/// A module under test.
#[derive(Default)]
pub(crate) struct Subject {
    /// The module's words, in native byte order.
    pub(crate) words: Vec<u32>,
    /// The seed that the module was generated from. `None` for a file of the corpus.
    pub(crate) seed: Option<u64>,
    /// For a compiled program, the seed that its source was generated from.
    pub(crate) program: Option<u64>,
    /// For a file of the corpus, its path.
    pub(crate) path: Option<PathBuf>,
}

/// One pass over the modules that [`Options`] choose.
pub(crate) struct Round<'a> {
    /// The round's name, which heads its report and names the folder for its failures.
    pub(crate) name: &'a str,
    /// How many modules to generate by default, as CI does.
    pub(crate) short: usize,
    /// Generates the module for a seed.
    pub(crate) generate: &'a dyn Fn(u64) -> Vec<u32>,
}

enum Origin {
    Seed(u64),
    File(PathBuf),
    Program(u64),
}

impl Round<'_> {
    /// Runs `judge` on every module, and prints the tally. An error or a panic in `judge` fails that module,
    /// and the round fails once all modules have been judged. If `judge` can skip a module, the caller must
    /// [require](Tally::require) that enough were tested.
    pub(crate) fn run(
        &self,
        options: &Options,
        mut judge: impl FnMut(&Subject, &mut Tally) -> Result<()>,
    ) -> Result<Tally> {
        let origins = self.origins(options)?;
        ensure!(!origins.is_empty(), "{}: no module to judge", self.name);
        let mut tally = Tally::new(match options.corpus {
            Some(_) => Basis::Corpus {
                at_least: options.at_least,
            },
            None => Basis::Generated(origins.len()),
        });
        let mut failures = 0;
        for origin in &origins {
            let (label, subject) = self.subject(origin)?;
            if let Err(error) = panics::catch(|| judge(&subject, &mut tally)) {
                failures += 1;
                let path = self.save(&label, &subject.words)?;
                eprintln!("{}: {error:#}", path.display());
            }
        }
        println!(
            "{}: {} modules, {failures} failed",
            self.name,
            origins.len()
        );
        print!("{tally}");
        ensure!(failures == 0, "{} failed", self.name);
        Ok(tally)
    }

    fn origins(&self, options: &Options) -> Result<Vec<Origin>> {
        if options.compiled {
            return Ok(options
                .seeds(programs::SHORT)
                .map(Origin::Program)
                .collect());
        }
        let Some(corpus) = &options.corpus else {
            return Ok(options.seeds(self.short).map(Origin::Seed).collect());
        };
        ensure!(corpus.exists(), "there is no folder {}", corpus.display());
        let files = testkit::spv_files(corpus).into_iter();
        Ok(files
            .take(options.count.unwrap_or(usize::MAX))
            .map(Origin::File)
            .collect())
    }

    /// The module, and a file name that tells where it came from.
    fn subject(&self, origin: &Origin) -> Result<(String, Subject)> {
        let mut subject = Subject::default();
        let label = match *origin {
            Origin::Seed(seed) => {
                subject.seed = Some(seed);
                subject.words = panics::catch(|| Ok((self.generate)(seed)))
                    .with_context(|| format!("cannot generate seed {seed}"))?;
                format!("seed-{seed}.spv")
            }
            Origin::Program(seed) => {
                subject.program = Some(seed);
                subject.words = programs::module(seed)
                    .with_context(|| format!("cannot build program {seed}"))?;
                format!("program-{seed}.spv")
            }
            Origin::File(ref path) => {
                let bytes = fs::read(path).with_context(|| path.display().to_string())?;
                subject.path = Some(path.canonicalize()?);
                subject.words = testkit::to_words(&bytes);
                let label = path.to_string_lossy().replace(std::path::is_separator, "_");
                label.trim_start_matches(['.', '_']).into()
            }
        };
        Ok((label, subject))
    }

    fn save(&self, label: &str, words: &[u32]) -> Result<PathBuf> {
        save(self.name, label, words)
    }
}

/// Saves a module that has failed in the round `name`, so that the failure can be reproduced.
fn save(name: &str, label: &str, words: &[u32]) -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()?;
    let folder = root.join("target/conformance").join(name);
    fs::create_dir_all(&folder)?;
    let path = folder.join(label);
    fs::write(&path, testkit::to_bytes(words))?;
    Ok(path)
}

/// A runner for lavapipe, whose time limit is far above what any terminating shader needs.
pub(crate) fn lavapipe() -> Result<Guarded> {
    lavapipe_within(Duration::from_secs(60))
}

pub(crate) fn lavapipe_within(limit: Duration) -> Result<Guarded> {
    Guarded::new(std::env::current_exe()?, limit)
}

/// Initial buffers that steer a generated shader down different paths.
pub(crate) fn input_buffers() -> Vec<Vec<u32>> {
    let inputs = (0..12).chain([100, 0x1234_5678, 1 << 31, u32::MAX]);
    inputs
        .map(|input| conformance::lavapipe::buffer(input, BUFFER_WORDS))
        .collect()
}

/// The contents of each buffer after the test kit's interpreter has run the shader on it.
pub(crate) fn interpret(
    words: &[u32],
    buffers: &[Vec<u32>],
) -> Result<Vec<Vec<u32>>, testkit::interpret::Error> {
    let mut buffers = buffers.to_vec();
    for buffer in &mut buffers {
        testkit::interpret::run(words, buffer)?;
    }
    Ok(buffers)
}

/// Compares the buffers of two runs, and fails at the first pair that differs.
pub(crate) fn compare(expected: &[Vec<u32>], found: &[Vec<u32>]) -> Result<()> {
    ensure!(!expected.is_empty(), "nothing was run");
    ensure!(
        expected.len() == found.len(),
        "the runs had different inputs"
    );
    for (expected, found) in expected.iter().zip(found) {
        ensure!(
            expected == found,
            "the buffer is {found:?}, not {expected:?}"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_round_outlasts_its_failures_and_saves_them() {
        let round = Round {
            name: "planted",
            short: 4,
            generate: &|seed| vec![seed as u32],
        };
        let options = Options {
            seed: 10,
            count: None,
            corpus: None,
            at_least: 1,
            compiled: false,
            only: Vec::new(),
        };
        let saved = round.save("seed-11.spv", &[]).unwrap();
        let mut judged = Vec::new();
        let outcome = round.run(&options, |subject, _| {
            judged.extend(subject.seed);
            assert_ne!(subject.words, [11], "a planted panic");
            ensure!(subject.words != [12], "a planted error");
            Ok(())
        });
        assert!(outcome.is_err());
        assert_eq!(judged, [10, 11, 12, 13]);
        assert_eq!(fs::read(&saved).unwrap(), [11, 0, 0, 0]);
        let folder = saved.parent().unwrap();
        assert_eq!(
            testkit::spv_files(folder),
            [saved.clone(), folder.join("seed-12.spv")]
        );
        fs::remove_dir_all(folder).unwrap();
    }
}
