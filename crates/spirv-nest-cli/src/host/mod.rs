//! What `wgsl` and `legalize` share: their options, their messages, and the report for the host.

mod writer;

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirv_nest_passes::{Assumption, HostChange, LegalizeOptions, PassError};

pub(crate) use writer::ShaderWriter;

use crate::batch::Job;
use crate::failure::Failure;
use crate::report::{Report, counted};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// What the host promises, with commas
    ///
    /// no-points: no points are drawn. zero-base: every draw starts at vertex 0 and instance 0.
    /// imprecise: nothing relies on `precise`, on float controls, or on invariant outputs other than the
    /// position. separate-passes: each subpass is a render pass of its own, and input attachments are bound as
    /// textures.
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = named(Assumption::ALL, Assumption::name))]
    pub(crate) assume: Vec<Assumption>,
    /// A sampler that must move goes to its binding plus N
    #[arg(long, value_name = "N", default_value_t = LegalizeOptions::default().sampler_offset)]
    pub(crate) sampler_offset: u32,
    /// Write the reflection of each result as JSON, with every binding and change
    #[arg(long, value_name = "FILE")]
    pub(crate) report: Option<PathBuf>,
}

impl Options {
    /// The report, as one more output of a conversion.
    pub(crate) fn companion(&self) -> Option<(&'static str, &Path)> {
        self.report.as_deref().map(|path| ("--report", path))
    }
}

/// Parses one of `all` by its name.
pub(crate) fn named<T: Copy + Send + Sync>(
    all: &'static [T],
    name_of: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |name: String| {
        *(all.iter().find(|&&it| name_of(it) == name)).expect("clap has checked it")
    };
    PossibleValuesParser::new(all.iter().map(|&it| name_of(it))).map(find)
}

/// Gives each obstacle of `error` a message of its own, and sums them up. `advice` ends that summary.
pub(crate) fn refusal(error: PassError, advice: &str, report: &mut Report) -> Failure {
    let PassError::Obstacles(obstacles) = error else {
        return Failure::refused(error);
    };
    for obstacle in &obstacles {
        report.fail(&Failure::refused(obstacle));
    }
    let count = counted(obstacles.len(), "obstacle");
    Failure::refused(format!("not written, because of {count}{advice}"))
}

/// Adds a line for each change to the text of `report`.
pub(crate) fn describe(job: &Job<'_>, changes: &[HostChange], report: &mut Report) {
    for change in changes {
        report.text += &format!("{}: {change}\n", job.input.name());
    }
}
