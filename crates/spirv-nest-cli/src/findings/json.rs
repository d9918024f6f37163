//! The JSON report. `lint --baseline` reads it back, so its keys keep their meaning in every later release.

use serde::Serialize;
use spirv_nest::Finding;
use spirv_nest::analysis::Cause;

use super::Run;
use crate::json;

pub(super) const FORMAT: u32 = 1;

#[derive(Serialize)]
pub(super) struct Document<'d> {
    format: u32,
    files: Vec<File<'d>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<Comparison>,
}

/// How many findings of the baseline are still there, and how many are not.
#[derive(Serialize)]
struct Comparison {
    accepted: usize,
    gone: usize,
}

#[derive(Serialize)]
struct File<'d> {
    path: String,
    /// Why the module could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'d str>,
    findings: Vec<Record<'d>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    accepted: Vec<Record<'d>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allowed: Vec<Record<'d>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    unsearched: &'d [String],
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
    /// The offset of the cause that other findings may share.
    shared_cause: Option<usize>,
    fingerprint: Option<String>,
}

#[derive(Serialize)]
struct CauseRecord<'d> {
    message: &'d str,
    offset: usize,
    source: Option<json::Source<'d>>,
}

impl<'d> Document<'d> {
    pub(super) fn new(run: &'d Run) -> Self {
        let files = run.files.iter().map(|file| File {
            path: file.input.path.to_string_lossy().into_owned(),
            error: file.error.as_deref(),
            findings: file.findings().map(Record::new).collect(),
            accepted: file.accepted.iter().map(Record::new).collect(),
            allowed: file.allowed.iter().map(Record::new).collect(),
            unsearched: &file.unsearched,
        });
        let accepted = run.files.iter().map(|it| it.accepted.len()).sum();
        Self {
            format: FORMAT,
            files: files.collect(),
            baseline: run.gone.map(|gone| Comparison { accepted, gone }),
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
            shared_cause: finding.shared_cause().map(Cause::offset),
            fingerprint: finding.fingerprint().map(|it| it.to_string()),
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
