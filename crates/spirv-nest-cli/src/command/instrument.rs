//! `instrument`.

use std::path::PathBuf;

use spirv_nest_passes::InstrumentOptions;

use crate::convert::Conversion;
use crate::failure::{Failure, Result, Status};
use crate::input;
use crate::output::{self, Output};

/// Make a shader count how often its blocks and branches run
///
/// Bind a zeroed storage buffer of the size that this prints, run the shader, save the buffer's bytes,
/// and give them to `spirv-nest coverage`.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  spirv-nest instrument shader.spv --set 3 --binding 0 --map shader.map.json -o counting.spv --lanes")]
pub(crate) struct Instrument {
    /// A SPIR-V binary, or - for standard input
    file: PathBuf,
    /// The descriptor set of the new buffer
    #[arg(long, value_name = "S")]
    set: u32,
    /// The binding of the new buffer, which must be free
    #[arg(long, value_name = "B")]
    binding: u32,
    /// Where to write the map, which says what each counter counts
    #[arg(long, value_name = "MAP")]
    map: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Count subgroups too, which gives each block's share of active lanes
    #[arg(long)]
    lanes: bool,
}

impl Instrument {
    pub(super) fn run(self) -> Result<Status> {
        input::require_file(&self.file, "instrument")?;
        let conversion = Conversion::plan(&self.file, &self.output, Some(("--map", &self.map)))?;
        let mut options = InstrumentOptions::new(self.set, self.binding);
        options.lanes = self.lanes;
        conversion.run(|job, report| {
            report.require_valid(job.module)?;
            let result =
                spirv_nest_passes::instrument(job.module, &options).map_err(Failure::refused)?;
            let (name, words) = (job.input.name(), result.map.words());
            report.text = format!(
                "{name}: bind a zeroed storage buffer of {words} words ({} bytes) at set {}, binding {}\n",
                4 * words,
                self.set,
                self.binding
            );
            for feature in result.features {
                report.text += &format!("{name}: needs the device feature {feature}\n");
            }
            let map = result.map.to_json() + "\n";
            output::write_pair([
                (Output::new(&self.map), map.as_bytes()),
                (Output::new(&self.output), &result.module.to_bytes()),
            ])
        })
    }
}
