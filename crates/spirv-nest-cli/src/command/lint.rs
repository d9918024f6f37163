use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use spirv_nest::analysis::Target;
use spirv_nest::{Finding, Module, Rule, Severity};

use crate::batch::Job;
use crate::convert;
use crate::failure::{Failure, Result, Status};
use crate::findings::{self, Baseline, Format, Found};
use crate::report::{Report, counted};

/// Find uninitialized reads, and derivatives, barriers and indexes that diverge, and say why
///
/// These faults pass every validator, work on one GPU, and flicker or hang on the next.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest lint shader.spv
  spirv-nest lint shaders/ --deny all --allow divergent-derivative
  spirv-nest lint shaders/ --for webgpu --format json
  spirv-nest lint shaders/ --format json > baseline.json
  spirv-nest lint shaders/ --baseline baseline.json --format sarif > lint.sarif
  spirv-nest lint bindless.spv --fix -o marked.spv")]
pub(crate) struct Lint {
    /// SPIR-V binaries, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The API whose uniformity rules apply
    #[arg(long = "for", value_enum, default_value_t)]
    target: Rules,
    /// Do not report this rule; a named rule wins over `--deny all`
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_names())]
    allow: Vec<String>,
    /// Make this rule's findings errors, and exit with 1; a named rule wins over `--allow all`
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_names())]
    deny: Vec<String>,
    /// Accept the findings in this earlier JSON report; without --deny, every other finding is an error
    #[arg(long, value_name = "FILE", conflicts_with = "fix")]
    baseline: Option<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t, conflicts_with = "fix")]
    format: Format,
    /// Put NonUniform where it is missing, set uninitialized variables to zero, and report what remains
    #[arg(long, requires = "output")]
    fix: bool,
    /// The file or folder that --fix writes, or - for standard output; it may be PATH itself
    #[arg(short, long, value_name = "OUT", requires = "fix")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Rules {
    /// Vulkan's rules, which predict faults at run time
    #[default]
    Vulkan,
    /// What Chrome refuses in the WGSL that naga writes
    Webgpu,
}

const ALL: &str = "all";

const RULES: [Rule; 7] = [
    Rule::DivergentDerivative,
    Rule::DivergentBarrier,
    Rule::MissingNonUniform,
    Rule::MissingCapability,
    Rule::DivergentPushIndex,
    Rule::DivergentQuadOperation,
    Rule::UninitializedRead,
];

fn rule_names() -> PossibleValuesParser {
    PossibleValuesParser::new(RULES.map(Rule::name).into_iter().chain([ALL]))
}

/// How the findings of a rule are treated.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Allow,
    Warn,
    Deny,
}

impl Lint {
    pub(super) fn run(self) -> Result<Status> {
        if let Some(name) = self.allow.iter().find(|it| self.deny.contains(it)) {
            return Err(Failure::trouble(format!(
                "`{name}` is given to both --allow and --deny; remove one of them"
            )));
        }
        let mut baseline = self.baseline.as_deref().map(Baseline::read).transpose()?;
        if let Some(baseline) = &mut baseline {
            baseline.retain_rules(|name| self.level(name) != Level::Allow);
        }
        match (&self.output, &self.paths[..]) {
            (None, paths) => findings::run(paths, self.format, baseline.as_ref(), |job, report| {
                self.search(job.module, report)
            }),
            (Some(output), [path]) => self.fix(path, output),
            _ => Err(Failure::trouble("--fix takes one file or one folder")),
        }
    }

    /// The lint findings of a module. If `check` finds errors, it returns those instead, since the
    /// analysis of an invalid module means little.
    fn search(&self, module: &Module<'_>, report: &mut Report) -> Found {
        let errors = errors_of_check(module);
        if !errors.is_empty() {
            return Found {
                findings: errors,
                ..Found::default()
            };
        }
        let target = match self.target {
            Rules::Vulkan => Target::Vulkan,
            Rules::Webgpu => Target::WebGpu,
        };
        let lints = spirv_nest::lint(module, target);
        let skipped = lints.skipped().iter();
        let mut unsearched: Vec<_> = skipped
            .map(|error| {
                format!("a function was not searched: {error}; run `spirv-nest restructure` first")
            })
            .collect();
        if module.entry_points().next().is_none() && module.functions().len() > 0 {
            unsearched.push(
                "nothing was searched, since the module has no entry point; link it first".into(),
            );
        }
        // Code that was not searched may break any rule, so it fails a run that denies one.
        let is_strict = RULES.iter().any(|it| self.level(it.name()) == Level::Deny);
        for message in &unsearched {
            match is_strict {
                true => report.fail(&Failure::refused(message)),
                false => report.warn(message),
            }
        }
        let with_level = |finding: &Finding| match self.level(finding.rule().name()) {
            Level::Allow => None,
            Level::Warn => Some(finding.clone()),
            Level::Deny => Some(finding.clone().into_error()),
        };
        Found {
            findings: lints.findings().iter().filter_map(with_level).collect(),
            allowed: lints.allowed().iter().filter_map(with_level).collect(),
            unsearched,
        }
    }

    /// The level of a rule. An option that names the rule wins over one that says `all`.
    fn level(&self, rule: &str) -> Level {
        let given_to = |name: &str| {
            let options = [(&self.allow, Level::Allow), (&self.deny, Level::Deny)];
            let mut options = options.into_iter();
            options.find_map(|(names, level)| names.iter().any(|it| it == name).then_some(level))
        };
        let default = match self.baseline.is_some() && self.deny.is_empty() {
            true => Level::Deny,
            false => Level::Warn,
        };
        (given_to(rule).or(given_to(ALL))).unwrap_or(default)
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
            for capability in &marked.capabilities {
                report.text += &format!("{name}: declared the capability {capability}\n");
            }
            for feature in &marked.features {
                report.text += &format!("{name}: needs the device feature {feature}\n");
            }
            let mut module = marked.module;
            if self.level(Rule::UninitializedRead.name()) != Level::Allow {
                let zeroed =
                    spirv_nest_passes::zero_uninitialized(&module).map_err(Failure::refused)?;
                let counts = [
                    (zeroed.variables.len(), "variable"),
                    (zeroed.undefined_values, "undefined value"),
                ];
                for (count, noun) in counts.into_iter().filter(|it| it.0 > 0) {
                    report.text += &format!("{name}: set {} to zero\n", counted(count, noun));
                }
                module = zeroed.module;
            }
            let remaining = self.search(&module, report).findings;
            if remaining.iter().any(|it| it.severity() == Severity::Error) {
                report.status = Status::Refused;
            }
            report.text += &findings::render(&format!("{name} as fixed"), &module, remaining);
            Ok(module.to_bytes())
        })
    }
}

fn errors_of_check(module: &Module<'_>) -> Vec<Finding> {
    let mut findings = spirv_nest::check(module);
    findings.retain(|it| it.severity() == Severity::Error);
    findings
}
