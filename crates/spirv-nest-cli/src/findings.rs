//! What `check` and `lint` share: they search many modules, and print findings as text or JSON.

use std::path::PathBuf;

use serde::Serialize;
use spirv_nest::analysis::Cause;
use spirv_nest::{Finding, ReadWarning, Severity};

use crate::batch::{self, Job, Outcome};
use crate::failure::{Result, Status};
use crate::input::{self, Input};
use crate::output::Output;
use crate::report::{Report, counted};
use crate::{diagnostic, json};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    /// As a compiler would, with an excerpt and a fix
    #[default]
    Text,
    /// For CI and editors
    Json,
}

/// Prints what `search` finds in each module. An error among the findings refuses the module.
pub(crate) fn run(
    paths: &[PathBuf],
    format: Format,
    search: impl Fn(&Job<'_>, &mut Report) -> Vec<Finding> + Sync,
) -> Result<Status> {
    let inputs = input::find(paths);
    let outcome = batch::run(&inputs, |job, report| {
        for warning in job.module.warnings() {
            match warning {
                // `check` has rules for these.
                ReadWarning::LineAfterMerge { .. } | ReadWarning::Incomplete { .. } => {}
                _ => report.warn(warning),
            }
        }
        let findings = search(job, report);
        if findings.iter().any(|it| it.severity() == Severity::Error) {
            report.status = Status::Refused;
        }
        if format == Format::Text && !findings.is_empty() {
            report.text = diagnostic::render(&job.input.name(), job.module, &findings);
        }
        Ok(findings)
    })?;
    Output::Stdout.write(|out| match format {
        Format::Text => writeln!(out, "{}", summary(&outcome)),
        Format::Json => {
            json::write(out, &Document::new(&inputs, &outcome))?;
            writeln!(out)
        }
    })?;
    Ok(outcome.status)
}

fn summary(outcome: &Outcome<Vec<Finding>>) -> String {
    let count = |severity| {
        let findings = outcome.results.iter().flatten();
        findings.filter(|it| it.severity() == severity).count()
    };
    let unread = match outcome.failures.len() {
        0 => String::new(),
        count => format!("; {} could not be read", counted(count, "file")),
    };
    format!(
        "{} checked: {}, {}{unread}",
        counted(outcome.results.len(), "module"),
        counted(count(Severity::Error), "error"),
        counted(count(Severity::Warning), "warning"),
    )
}

#[derive(Serialize)]
struct Document<'d> {
    format: u32,
    files: Vec<File<'d>>,
}

#[derive(Serialize)]
struct File<'d> {
    path: String,
    /// Why the module could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'d str>,
    findings: Vec<Record<'d>>,
}

#[derive(Serialize)]
struct Record<'d> {
    rule: &'static str,
    severity: String,
    message: &'d str,
    help: &'d str,
    function: Option<u32>,
    blocks: Vec<u32>,
    offset: usize,
    source: Option<json::Source<'d>>,
    causes: Vec<CauseRecord<'d>>,
}

#[derive(Serialize)]
struct CauseRecord<'d> {
    message: &'d str,
    offset: usize,
    source: Option<json::Source<'d>>,
}

impl<'d> Document<'d> {
    fn new(inputs: &[Input], outcome: &'d Outcome<Vec<Finding>>) -> Self {
        let mut results = outcome.results.iter();
        let files = inputs.iter().enumerate().map(|(index, input)| {
            let error = outcome.failures.get(&index).map(|it| it.message());
            let findings = error.is_none().then(|| results.next()).flatten();
            File {
                path: input.path.to_string_lossy().into_owned(),
                error,
                findings: findings.into_iter().flatten().map(Record::new).collect(),
            }
        });
        Self {
            format: 1,
            files: files.collect(),
        }
    }
}

impl<'d> Record<'d> {
    fn new(finding: &'d Finding) -> Self {
        Self {
            rule: finding.rule().name(),
            severity: finding.severity().to_string(),
            message: finding.message(),
            help: finding.help(),
            function: finding.function().map(|id| id.0),
            blocks: finding.blocks().iter().map(|id| id.0).collect(),
            offset: finding.offset(),
            source: finding.source_line().map(json::Source::new),
            causes: finding.causes().iter().map(CauseRecord::new).collect(),
        }
    }
}

impl<'d> CauseRecord<'d> {
    fn new(cause: &'d Cause) -> Self {
        Self {
            message: cause.message(),
            offset: cause.offset(),
            source: cause.source_line().map(json::Source::new),
        }
    }
}
