use std::path::PathBuf;

use spirv_nest::{Function, Module};
use spirv_nest_passes::{SourceOptions, to_source};

use crate::batch::Job;
use crate::escape::Visible;
use crate::failure::{Failure, Result, Status};
use crate::input::Input;
use crate::output::Output;
use crate::report::Report;
use crate::view::{self, Shown, View};
use crate::{batch, input};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// Each block and instruction, in nested regions
    #[default]
    Text,
    /// Pseudocode, to read and to compare builds
    Source,
    /// For tools
    Json,
    /// A graph for Graphviz
    Dot,
    /// One page to explore in a browser
    Html,
}

/// Print a module's functions as nested regions, or as pseudocode
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest show shader.spv
  spirv-nest show shader.spv --format source
  spirv-nest show shader.spv --outline --function main
  spirv-nest show shader.spv --format html -o shader.html
  spirv-nest show shader.spv --format dot | dot -Tsvg -o shader.svg
  spirv-opt -O shader.spv -o - | spirv-nest show - --format json")]
pub(crate) struct Show {
    /// A SPIR-V binary, or - for standard input
    file: PathBuf,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Leave out straight-line instructions
    #[arg(long)]
    outline: bool,
    /// Only the functions with this debug name, entry point name or id
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Write to this file
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
}

impl Show {
    pub(super) fn run(self) -> Result<Status> {
        input::require_file(&self.file, "show")?;
        if Output::new(&self.output).is_file_of(&self.file) {
            let file = Visible::path(&self.file);
            return Err(Failure::trouble(format!(
                "{file} is the input, which the text would replace; give -o another file"
            )));
        }
        let inputs = [Input::new(&self.file)];
        Ok(batch::run(&inputs, |job, report| self.show(job, report))?.status)
    }

    fn show(&self, job: &Job<'_>, report: &mut Report) -> Result<()> {
        report.read_warnings(job.module);
        let functions = self.select(job.module)?;
        if functions.is_empty() {
            report.warn("the module has no function with a body");
        }
        let format = match self.format {
            Format::Source => return self.show_source(job.module, &functions),
            Format::Text => view::Format::Text,
            Format::Json => view::Format::Json,
            Format::Dot => view::Format::Dot,
            Format::Html => view::Format::Html,
        };
        let title = job.input.name();
        let mut view = View::new(&title, job.module, Shown::structurize(functions, report)?);
        view.is_outline = self.outline;
        let output = Output::new(&self.output);
        output.write(|out| view.write(format, output.has_colour(), out))
    }

    fn show_source(&self, module: &Module<'_>, functions: &[Function<'_>]) -> Result<()> {
        let mut options = SourceOptions::default();
        options.functions = self
            .function
            .is_some()
            .then(|| functions.iter().map(|it| it.id()).collect());
        options.is_outline = self.outline;
        let source = to_source(module, &options).map_err(Failure::refused)?;
        let output = Output::new(&self.output);
        output.write(|out| view::write_source(&source, output.has_colour(), out))
    }

    fn select<'m>(&self, module: &'m Module<'_>) -> Result<Vec<Function<'m>>> {
        let Some(name) = &self.function else {
            return Ok(module.functions().collect());
        };
        let functions: Vec<_> = module.functions_named(name).collect();
        if functions.is_empty() {
            return Err(no_such_function(module, name));
        }
        Ok(functions)
    }
}

fn no_such_function(module: &Module<'_>, name: &str) -> Failure {
    const LISTED: usize = 12;

    let listed = module.functions().take(LISTED);
    let mut names: Vec<_> = listed
        .map(|function| crate::view::spell(module, function.id()))
        .collect();
    match module.functions().len() {
        0 => names.push("none".to_owned()),
        count if count > LISTED => names.push(format!("and {} more", count - LISTED)),
        _ => {}
    }
    Failure::trouble(format!(
        "no function is named `{}`; the module has {}",
        Visible(name),
        names.join(", ")
    ))
}
