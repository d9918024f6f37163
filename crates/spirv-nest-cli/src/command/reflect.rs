//! `reflect`.

use std::path::PathBuf;

use serde_json::json;
use spirv_nest::reflect::Reflection;
use spirv_nest_passes::Setting;

use crate::batch::{self, Outcome};
use crate::constants::{Constants, Key, setting};
use crate::failure::{Failure, Result, Status};
use crate::input::{self, Input};
use crate::output::Output;
use crate::{json, reflection};

/// List what a host needs to build a pipeline: bindings, layouts, inputs, outputs and constants
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest reflect shader.spv
  spirv-nest reflect shaders/ --format json
  spirv-nest reflect shader.spv --constant LIGHTS=8 --constant 0=64")]
pub(crate) struct Reflect {
    /// SPIR-V binaries, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Compute sizes with this value of a specialization constant. ID is its SpecId or its name
    #[arg(long = "constant", value_name = "ID=VALUE", num_args = 1.., value_parser = setting)]
    constants: Vec<(Key, Setting)>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// For people
    #[default]
    Text,
    /// For build tools
    Json,
}

impl Reflect {
    pub(super) fn run(self) -> Result<Status> {
        let inputs = input::find(&self.paths);
        let constants = Constants {
            given: &self.constants,
            is_batch: input::is_batch(&self.paths),
        };
        let outcome = batch::run(&inputs, |job, report| {
            report.require_complete(job.module)?;
            let settings = constants.bits(job.module, report)?.into_iter();
            let settings: Vec<_> = settings.map(|(id, bits)| (id.into(), bits)).collect();
            let shader =
                Reflection::specialized(job.module, &settings).map_err(Failure::refused)?;
            if self.format == Format::Text {
                report.text = reflection::text(&job.input.name(), &shader);
            }
            Ok((self.format == Format::Json).then_some(shader))
        })?;
        if self.format == Format::Json {
            print_json(&inputs, &outcome)?;
        }
        constants.conclude(outcome.status)
    }
}

/// Prints one file at a time, since a record takes far more memory than its reflection does.
fn print_json(inputs: &[Input], outcome: &Outcome<Option<Reflection>>) -> Result<()> {
    Output::Stdout.write(|out| {
        let mut shaders = outcome.results.iter().flatten();
        write!(out, r#"{{"format":1,"files":["#)?;
        for (index, input) in inputs.iter().enumerate() {
            let mut record = match outcome.failures.get(&index) {
                Some(failure) => json!({
                    "error": failure.message(), "entry_points": [], "spec_constants": [], "types": [],
                }),
                None => spirv_nest_json::reflection(shaders.next().expect("each success has a result")),
            };
            record["path"] = input.path.to_string_lossy().into();
            write!(out, "{}", if index == 0 { "" } else { "," })?;
            json::write(out, &record)?;
        }
        writeln!(out, "]}}")
    })
}
