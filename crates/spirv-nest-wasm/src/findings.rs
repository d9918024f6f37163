//! `check` and `lint`.

use serde::Serialize;
use spirv_nest::analysis::Target;
use spirv_nest::{Finding, Module, Profile, Severity};

use crate::options::{named, value_of};
use crate::refusal::{Kind, Refusal, Result, Source};

const PROFILES: [(Profile, &str); 3] = [
    (Profile::Regions, "regions"),
    (Profile::Naga, "naga"),
    (Profile::Mlir, "mlir"),
];

const TARGETS: [(Target, &str); 2] = [(Target::Vulkan, "vulkan"), (Target::WebGpu, "webgpu")];

#[derive(Serialize)]
pub(crate) struct Record {
    rule: &'static str,
    severity: String,
    message: String,
    help: String,
    function: Option<u32>,
    blocks: Vec<u32>,
    offset: usize,
    source: Option<Source>,
    causes: Vec<CauseRecord>,
    fingerprint: Option<String>,
    shared_cause: Option<usize>,
}

#[derive(Serialize)]
struct CauseRecord {
    message: String,
    offset: usize,
    source: Option<Source>,
}

pub(crate) fn check(bytes: &[u8], options: &[String]) -> Result<Vec<Record>> {
    let profile = value_of(options, "profile");
    let profile = profile
        .map(|it| named("profile", it, PROFILES))
        .transpose()?;
    let module = Module::from_bytes(bytes)?;
    Ok(records(&match profile {
        Some(profile) => spirv_nest::check_for(&module, profile),
        None => spirv_nest::check(&module),
    }))
}

/// The lint findings of a module, or the errors of `check` if it is invalid. A module that cannot be searched
/// in full is refused, so that an empty list always means a clean module.
pub(crate) fn lint(bytes: &[u8], options: &[String]) -> Result<Vec<Record>> {
    let target = value_of(options, "target");
    let target = target.map_or(Ok(Target::Vulkan), |it| named("target", it, TARGETS))?;
    let module = Module::from_bytes(bytes)?;
    let errors = errors(&module);
    if !errors.is_empty() {
        return Ok(records(&errors));
    }
    if module.entry_points().next().is_none() && module.functions().len() > 0 {
        let message = "the module cannot be searched, since it has no entry point; link it first";
        return Err(Refusal::new(Kind::Unfit, message));
    }
    let lints = spirv_nest::lint(&module, target);
    let unsearched = lints.skipped().iter().flat_map(|error| {
        let message =
            format!("a function cannot be searched: {error}; run `spirv-nest restructure` first");
        Refusal::new(Kind::Unfit, message).causes
    });
    match Vec::from_iter(unsearched) {
        causes if causes.is_empty() => Ok(records(lints.findings())),
        causes => Err(Refusal {
            kind: Kind::Unfit,
            causes,
        }),
    }
}

/// What `check` finds, without the warnings.
pub(crate) fn errors(module: &Module<'_>) -> Vec<Finding> {
    let mut findings = spirv_nest::check(module);
    findings.retain(|it| it.severity() == Severity::Error);
    findings
}

fn records(findings: &[Finding]) -> Vec<Record> {
    let record = |finding: &Finding| {
        let causes = finding.causes().iter().map(|it| CauseRecord {
            message: it.message().into(),
            offset: it.offset(),
            source: it.source_line().map(Source::from),
        });
        Record {
            rule: finding.rule().name(),
            severity: finding.severity().to_string(),
            message: finding.message().into(),
            help: finding.help().into(),
            function: finding.function().map(|id| id.0),
            blocks: finding.blocks().iter().map(|id| id.0).collect(),
            offset: finding.offset(),
            source: finding.source_line().map(Source::from),
            causes: causes.collect(),
            fingerprint: finding.fingerprint().map(|it| it.to_string()),
            shared_cause: finding.shared_cause().map(|it| it.offset()),
        }
    };
    findings.iter().map(record).collect()
}
