use std::path::PathBuf;

use serde::Serialize;
use spirv_nest::{Finding, ReadWarning, Severity};

use super::Profile;
use crate::batch::{self, Job, Outcome};
use crate::failure::{Result, Status};
use crate::input::{self, Input};
use crate::output::Output;
use crate::report::{Report, counted};
use crate::{diagnostic, json};

/// Report every fault in the control flow of modules
///
/// An error is what spirv-val refuses, and a warning what only the specification forbids. This is
/// no full validator: spirv-val checks much more than control flow.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest check shader.spv
  spirv-nest check shaders/ --for naga
  spirv-nest check shaders/ --format json")]
pub(crate) struct Check {
    /// SPIR-V binaries, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also report what this consumer would miscompile, or refuse for its control flow
    #[arg(long = "for", value_enum)]
    profile: Option<Profile>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// As a compiler would, with an excerpt and a cure
    #[default]
    Text,
    /// For CI and editors
    Json,
}

impl Check {
    pub(super) fn run(self) -> Result<Status> {
        let inputs = input::find(&self.paths);
        let outcome = batch::run(&inputs, |job, report| Ok(self.check(job, report)))?;
        Output::Stdout.write(|out| match self.format {
            Format::Text => writeln!(out, "{}", summary(&outcome)),
            Format::Json => {
                json::write(out, &Document::new(&inputs, &outcome))?;
                writeln!(out)
            }
        })?;
        Ok(outcome.status)
    }

    fn check(&self, job: &Job<'_>, report: &mut Report) -> Vec<Finding> {
        for warning in job.module.warnings() {
            match warning {
                // These are among the findings.
                ReadWarning::LineAfterMerge { .. } | ReadWarning::Incomplete { .. } => {}
                _ => report.warn(warning),
            }
        }

        let findings = match self.profile {
            Some(profile) => spirv_nest::check_for(job.module, profile.into()),
            None => spirv_nest::check(job.module),
        };
        if findings.iter().any(|it| it.severity() == Severity::Error) {
            report.status = Status::Refused;
        }
        if self.format == Format::Text && !findings.is_empty() {
            report.text = diagnostic::render(&job.input.name(), job.module, &findings);
        }
        findings
    }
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
    /// Why it could not be read.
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
        }
    }
}
