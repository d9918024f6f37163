use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use spirv_nest::analysis::Target;
use spirv_nest::{Finding, Module, Rule, Severity};

use crate::batch::Job;
use crate::failure::{Failure, Result, Status};
use crate::findings::{self, Format};
use crate::report::{Report, counted};
use crate::{convert, diagnostic};

/// Find derivatives, barriers and descriptor indexes that diverge, and say why
///
/// These faults pass every validator, work on one GPU, and flicker or hang on the next.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest lint shader.spv
  spirv-nest lint shaders/ --deny all --allow divergent-derivative
  spirv-nest lint shaders/ --for webgpu --format json
  spirv-nest lint bindless.spv --fix -o marked.spv")]
pub(crate) struct Lint {
    /// SPIR-V binaries, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Whose rules hold
    #[arg(long = "for", value_enum, default_value_t)]
    target: Rules,
    /// Do not report this rule, even if it is denied
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_names())]
    allow: Vec<String>,
    /// Make this rule's findings errors, and exit with 1
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_names())]
    deny: Vec<String>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t, conflicts_with = "fix")]
    format: Format,
    /// Put NonUniform where it is missing, and report what remains
    #[arg(long, requires = "output")]
    fix: bool,
    /// The file or folder that --fix writes, or - for standard output; it may be PATH itself
    #[arg(short, long, value_name = "OUT", requires = "fix")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Rules {
    /// What can really go wrong
    #[default]
    Vulkan,
    /// What Chrome refuses in the WGSL that naga writes
    Webgpu,
}

const ALL: &str = "all";

fn rule_names() -> PossibleValuesParser {
    let rules = [
        Rule::DivergentDerivative,
        Rule::DivergentBarrier,
        Rule::MissingNonUniform,
    ];
    PossibleValuesParser::new(rules.map(Rule::name).into_iter().chain([ALL]))
}

impl Lint {
    pub(super) fn run(self) -> Result<Status> {
        match (&self.output, &self.paths[..]) {
            (None, paths) => findings::run(paths, self.format, |job, report| {
                self.search(job.module, report)
            }),
            (Some(output), [path]) => self.fix(path, output),
            _ => Err(Failure::trouble("--fix takes one file or one folder")),
        }
    }

    /// The errors of `check` if it has any, since the analysis of such a module means little.
    fn search(&self, module: &Module<'_>, report: &mut Report) -> Vec<Finding> {
        let errors = errors_of_check(module);
        if !errors.is_empty() {
            return errors;
        }
        let target = match self.target {
            Rules::Vulkan => Target::Vulkan,
            Rules::Webgpu => Target::WebGpu,
        };
        let lints = spirv_nest::lint(module, target);
        for error in lints.skipped() {
            report.warn(format!(
                "a function was not searched: {error}; run `spirv-nest restructure` first"
            ));
        }
        let is_among =
            |names: &[String], rule: Rule| names.iter().any(|it| it == ALL || it == rule.name());
        (lints.into_findings().into_iter())
            .filter(|it| !is_among(&self.allow, it.rule()))
            .map(|it| {
                if is_among(&self.deny, it.rule()) {
                    it.into_error()
                } else {
                    it
                }
            })
            .collect()
    }

    fn fix(&self, path: &Path, output: &Path) -> Result<Status> {
        convert::run(path, output, |job: &Job<'_>, report| {
            report.require_valid(job.module)?;
            let name = job.input.name();
            let marked =
                spirv_nest_passes::mark_nonuniform(job.module).map_err(Failure::refused)?;
            report.text = format!(
                "{name}: put NonUniform on {}\n",
                counted(marked.operands.len(), "operand")
            );
            for feature in &marked.features {
                report.text += &format!("{name}: needs the device feature {feature}\n");
            }
            let remaining = self.search(&marked.module, report);
            if remaining.iter().any(|it| it.severity() == Severity::Error) {
                report.status = Status::Refused;
            }
            report.text +=
                &diagnostic::render(&format!("{name} as fixed"), &marked.module, &remaining);
            Ok(marked.module.to_bytes())
        })
    }
}

fn errors_of_check(module: &Module<'_>) -> Vec<Finding> {
    let mut findings = spirv_nest::check(module);
    findings.retain(|it| it.severity() == Severity::Error);
    findings
}
