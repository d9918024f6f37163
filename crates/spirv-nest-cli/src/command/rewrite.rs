//! `restructure` and `normalize`, which differ only in the library call.

use spirv_nest::analysis::Target;
use spirv_nest::{Module, RewriteError, Rewritten, Severity, VerifyErrorKind};

use super::Profile;
use crate::batch::Job;
use crate::convert::{self, Files};
use crate::escape::Visible;
use crate::failure::{Failure, Result, Status};
use crate::report::Report;

/// Give every function valid structured control flow
///
/// The input may have no merge instructions, only some, or wrong ones, and may have irreducible
/// loops. No code is duplicated, and functions that are already structured stay byte for byte.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest restructure kernel.spv -o structured.spv
  spirv-nest restructure shaders/ -o shaders/")]
pub(crate) struct Restructure {
    #[command(flatten)]
    files: Files,
}

/// Rewrite control flow to the form that a consumer needs
///
/// Functions that are not structured are restructured first. `spirv-nest check --for` shows what
/// the consumer would get wrong, and why.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest normalize shader.spv --for naga -o for-wgpu.spv
  spirv-nest normalize shaders/ --for regions -o closed/")]
pub(crate) struct Normalize {
    #[command(flatten)]
    files: Files,
    /// The consumer whose form of control flow to produce
    #[arg(long = "for", value_enum)]
    profile: Profile,
}

impl Restructure {
    pub(super) fn run(self) -> Result<Status> {
        self.files
            .rewrite(&[Target::Vulkan], spirv_nest::restructure)
    }
}

impl Normalize {
    pub(super) fn run(self) -> Result<Status> {
        // Only the output for naga can reach a browser, where WebGPU's stricter uniformity rules apply.
        let targets: &[Target] = match self.profile {
            Profile::Naga => &[Target::Vulkan, Target::WebGpu],
            Profile::Regions | Profile::Mlir => &[Target::Vulkan],
        };
        self.files.rewrite(targets, |module| {
            spirv_nest::normalize(module, self.profile.into())
        })
    }
}

impl Files {
    /// Rewrites each file, and warns of each lint finding that this adds for one of `targets`.
    fn rewrite(
        &self,
        targets: &[Target],
        rewrite: impl Fn(&Module<'_>) -> std::result::Result<Rewritten, RewriteError> + Sync,
    ) -> Result<Status> {
        convert::run(&self.path, &self.output, |job, report| {
            report.require_whole(job.module)?;
            let result = rewrite(job.module).map_err(Failure::refused)?;
            prove(job.module, result.module(), report)?;
            describe(job, &result, targets, report);
            Ok(result.module().to_bytes())
        })
    }
}

fn prove(before: &Module<'_>, after: &Module<'_>, report: &mut Report) -> Result<()> {
    match spirv_nest::verify(before, after) {
        Ok(()) => {}
        Err(error) if error.kind() == VerifyErrorKind::OverBudget => {
            report.warn(format!("the result is written without a proof: {error}"))
        }
        Err(error) => {
            return Err(Failure::refused(format!(
                "internal error: {error}; please report this with the module"
            )));
        }
    }
    Ok(())
}

fn describe(job: &Job<'_>, result: &Rewritten, targets: &[Target], report: &mut Report) {
    for change in result.changes() {
        let id = change.function();
        let name = job
            .module
            .name(id)
            .map(|name| format!(" ({})", Visible(name)))
            .unwrap_or_default();
        report.text += &format!("{}: function {id}{name}: {change}\n", job.input.name());
        for placement in change.placements() {
            report.warn(placement);
        }
    }
    for &target in targets {
        let flag = if target == Target::WebGpu {
            " --for webgpu"
        } else {
            ""
        };
        for finding in result.added_findings(job.module, target) {
            let (rule, offset, message) = (finding.rule(), finding.offset(), finding.message());
            report.warn(format!(
                "the result has a finding that the input lacks ({rule}): at word {offset}: {message}; \
                 see `spirv-nest lint{flag}`"
            ));
        }
    }
    // A rewrite fixes only structure, so warn if the result still has an error about values or
    // types.
    let findings = spirv_nest::check(result.module());
    if let Some(error) = findings.iter().find(|it| it.severity() == Severity::Error) {
        let (rule, message) = (error.rule(), error.message());
        report.warn(format!(
            "the result still has an error that restructuring cannot fix ({rule}): {message}; see `spirv-nest \
             check`"
        ));
    }
}
