//! What `check` and `lint` share: they search many modules, and print findings as text, JSON or SARIF.

mod baseline;
mod groups;
mod json;
mod sarif;
mod text;

use std::path::PathBuf;

use spirv_nest::{Finding, Module, ReadWarning, Severity};

pub(crate) use self::baseline::Baseline;
use self::groups::SourceKey;
pub(crate) use self::text::render;
use crate::batch::{self, Job};
use crate::diagnostic::{self, Rendered};
use crate::failure::{Result, Status};
use crate::input::{self, Input};
use crate::output::{self, Output};
use crate::report::Report;
use crate::source::SourceText;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    /// As a compiler would, with an excerpt and a fix
    #[default]
    Text,
    /// For scripts and editors, and as a baseline for `lint`
    Json,
    /// SARIF 2.1.0, which code review sites show on the lines of a pull request
    Sarif,
}

/// What a command has found in one module.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) findings: Vec<Finding>,
    /// The findings that a comment in the source accepts.
    pub(crate) allowed: Vec<Finding>,
    /// Why a part of the module was not searched.
    pub(crate) unsearched: Vec<String>,
}

/// A finding, with all that printing it needs from its module.
struct Item {
    finding: Finding,
    /// The finding as text. It is empty for the other formats.
    text: Rendered,
    source: Option<SourceKey>,
}

impl Item {
    fn all(name: &str, module: &Module<'_>, findings: Vec<Finding>, format: Format) -> Vec<Self> {
        if findings.is_empty() {
            return Vec::new();
        }
        let files = module.source_files();
        let source = SourceText::new(&files);
        let mut writer =
            (format == Format::Text).then(|| diagnostic::Writer::new(name, module, &source));
        let item = |finding| Self {
            text: writer
                .as_mut()
                .map(|it| it.render(&finding))
                .unwrap_or_default(),
            source: SourceKey::of(&finding, &source),
            finding,
        };
        findings.into_iter().map(item).collect()
    }
}

/// The result for one input.
struct File {
    input: Input,
    /// Why the module could not be read.
    error: Option<String>,
    /// The findings to report.
    items: Vec<Item>,
    /// The findings that the baseline accepts.
    accepted: Vec<Finding>,
    allowed: Vec<Finding>,
    unsearched: Vec<String>,
}

impl File {
    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.items.iter().map(|it| &it.finding)
    }
}

/// The result for all inputs.
struct Run {
    files: Vec<File>,
    /// How many findings of the baseline are gone, if there is one.
    gone: Option<usize>,
}

/// Prints what `search` finds in each module, except the findings that `baseline` accepts. A module with an
/// error among the printed findings counts as refused.
pub(crate) fn run(
    paths: &[PathBuf],
    format: Format,
    baseline: Option<&Baseline>,
    search: impl Fn(&Job<'_>, &mut Report) -> Found + Sync,
) -> Result<Status> {
    let inputs = input::find(paths);
    let outcome = batch::run(&inputs, |job, report| {
        for warning in job.module.warnings() {
            match warning {
                // `check` reports these irregularities as findings, so they need no warning here.
                ReadWarning::LineAfterMerge { .. } | ReadWarning::Incomplete { .. } => {}
                _ => report.warn(warning),
            }
        }
        let found = search(job, report);
        let items = Item::all(&job.input.name(), job.module, found.findings, format);
        Ok((items, found.allowed, found.unsearched))
    })?;
    let mut results = outcome.results.into_iter();
    let files = inputs.into_iter().enumerate().map(|(index, input)| {
        let error = outcome
            .failures
            .get(&index)
            .map(|it| it.message().to_owned());
        let result = error.is_none().then(|| results.next()).flatten();
        let (items, allowed, unsearched) = result.unwrap_or_default();
        File {
            input,
            error,
            items,
            accepted: Vec::new(),
            allowed,
            unsearched,
        }
    });
    let mut files: Vec<File> = files.collect();
    let gone = baseline.map(|it| it.accept(&mut files));
    let run = Run { files, gone };
    match format {
        Format::Text => output::print_styled(&text::report(&run))?,
        Format::Json => print_json(&json::Document::new(&run))?,
        Format::Sarif => print_json(&sarif::log(&run))?,
    }
    let mut findings = run.files.iter().flat_map(File::findings);
    Ok(match findings.any(|it| it.severity() == Severity::Error) {
        true => outcome.status.max(Status::Refused),
        false => outcome.status,
    })
}

fn print_json(document: &impl serde::Serialize) -> Result<()> {
    Output::Stdout.write(|out| {
        crate::json::write(out, document)?;
        writeln!(out)
    })
}
