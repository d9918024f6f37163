use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use spirv_nest::{Module, Opcode};
use spirv_nest_passes::{Setting, spec_id_named};

use crate::convert;
use crate::failure::{Failure, Result, Status};
use crate::report::{Report, counted, require_no_error};

/// Fix specialization constants, and remove the code that becomes dead
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  spirv-nest specialize material.spv --constant 0=2 --constant SHADOWS=false --constant 5=0.25 -o variant.spv")]
pub(crate) struct Specialize {
    #[command(flatten)]
    files: convert::Files,
    /// An ID is a constant's SpecId or its name. A VALUE is true, false or a number
    #[arg(long = "constant", value_name = "ID=VALUE", required = true, num_args = 1.., value_parser = setting)]
    constants: Vec<(Key, Setting)>,
}

/// How a constant is chosen.
#[derive(Clone)]
enum Key {
    SpecId(u32),
    /// A debug name, and whether any module so far has had a constant of that name.
    Name(String, Arc<AtomicBool>),
}

fn setting(text: &str) -> std::result::Result<(Key, Setting), String> {
    let (key, value) = (text.rsplit_once('=').filter(|it| !it.0.trim().is_empty()))
        .ok_or("expected SPEC_ID=VALUE or NAME=VALUE")?;
    let key = key.trim();
    let key = match key.starts_with(|it: char| it.is_ascii_digit() || it == '-') {
        true => Key::SpecId(
            key.parse()
                .map_err(|_| "a SPEC_ID is a number from 0 to 4294967295")?,
        ),
        false => Key::Name(key.into(), Arc::default()),
    };
    Ok((key, value.parse()?))
}

impl Specialize {
    pub(super) fn run(self) -> Result<Status> {
        let status = convert::run(&self.files.path, &self.files.output, |job, report| {
            report.require_whole(job.module)?;
            let settings = self.settings(job.module, report)?;
            let result =
                spirv_nest_passes::specialize(job.module, &settings).map_err(Failure::refused)?;
            for spec_id in &result.unknown {
                report.warn(format!("it has no specialization constant {spec_id}"));
            }
            let fixed = counted(settings.len() - result.unknown.len(), "constant");
            report.text = format!(
                "{}: fixed {fixed}, and folded {}\n",
                job.input.name(),
                counted(result.folded, "condition")
            );
            require_no_error(&result.module).map(|()| result.module.to_bytes())
        })?;
        let unused = self.constants.iter().find_map(|(key, _)| match key {
            Key::Name(name, is_found) if !is_found.load(Ordering::Relaxed) => Some(name),
            _ => None,
        });
        match unused {
            Some(name) if status == Status::Done => Err(Failure::refused(format!(
                "no module in the folder has a specialization constant named {name:?}"
            ))),
            _ => Ok(status),
        }
    }

    /// The settings by `SpecId`.
    fn settings(&self, module: &Module<'_>, report: &mut Report) -> Result<Vec<(u32, Setting)>> {
        let mut settings = Vec::new();
        for (key, value) in &self.constants {
            match key {
                Key::SpecId(spec_id) => settings.push((*spec_id, *value)),
                Key::Name(name, is_found) => {
                    match spec_id_named(module, name).map_err(Failure::refused)? {
                        Some(spec_id) => {
                            is_found.store(true, Ordering::Relaxed);
                            settings.push((spec_id, *value));
                        }
                        None => self.report_unknown(name, module, report)?,
                    }
                }
            }
        }
        Ok(settings)
    }

    /// An unknown name is an error, since it is probably misspelt. In a folder it is a warning for
    /// each module, since not every shader has every constant; but a module without names might have it.
    fn report_unknown(&self, name: &str, module: &Module<'_>, report: &mut Report) -> Result<()> {
        let missing = format!("it has no specialization constant named {name:?}");
        let constants = module.spec_constants().filter(|it| it.spec_id.is_some());
        let names: BTreeSet<&str> = constants
            .clone()
            .filter_map(|it| module.name(it.id))
            .collect();
        let has_names = module.instructions().any(|it| it.opcode() == Opcode::Name);
        let advice = if !has_names && constants.count() > 0 {
            ": its debug names are stripped, so give the SpecId".into()
        } else if self.files.path.is_dir() {
            report.warn(missing);
            return Ok(());
        } else if names.is_empty() {
            String::new()
        } else {
            format!("; it has {:?}", Vec::from_iter(names))
        };
        Err(Failure::refused(missing + &advice))
    }
}
