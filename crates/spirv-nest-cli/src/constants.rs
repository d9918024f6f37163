//! The values of `--constant ID=VALUE`, for every command that takes them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use spirv_nest::{Decoration, Module, Opcode, SpecConstant};
use spirv_nest_passes::{Setting, spec_id_named};

use crate::failure::{Failure, Result, Status};
use crate::report::Report;

/// How a constant is chosen.
#[derive(Clone)]
pub(crate) enum Key {
    SpecId(u32),
    /// A debug name, and whether any module so far has had a constant of that name.
    Name(String, Arc<AtomicBool>),
}

/// Parses one `ID=VALUE`.
pub(crate) fn setting(text: &str) -> std::result::Result<(Key, Setting), String> {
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

/// The settings of one run.
pub(crate) struct Constants<'c> {
    pub(crate) given: &'c [(Key, Setting)],
    /// Whether the run may cover several modules, which need not all have every constant.
    pub(crate) is_batch: bool,
}

impl Constants<'_> {
    /// Turns the status of a finished run into a failure if no module had a constant that was named.
    pub(crate) fn conclude(&self, status: Status) -> Result<Status> {
        let unused = self.given.iter().find_map(|(key, _)| match key {
            Key::Name(name, is_found) if !is_found.load(Ordering::Relaxed) => Some(name),
            _ => None,
        });
        match unused {
            Some(name) if status == Status::Done => Err(Failure::refused(format!(
                "none of the modules has a specialization constant named {name:?}"
            ))),
            _ => Ok(status),
        }
    }

    /// The bits of each setting in the type of its constant, by `SpecId`. A `SpecId` that the module lacks
    /// gets a warning.
    pub(crate) fn bits(&self, module: &Module<'_>, report: &mut Report) -> Result<Vec<(u32, u64)>> {
        let mut all = Vec::new();
        for (spec_id, setting) in self.settings(module, report)? {
            match (module.spec_constants()).find(|it| it.spec_id == Some(spec_id)) {
                Some(constant) => all.push((spec_id, bits_of(module, constant, setting)?)),
                None => report.warn(format!("it has no specialization constant {spec_id}")),
            }
        }
        Ok(all)
    }

    /// The settings by `SpecId`.
    pub(crate) fn settings(
        &self,
        module: &Module<'_>,
        report: &mut Report,
    ) -> Result<Vec<(u32, Setting)>> {
        let mut settings = Vec::new();
        for (key, value) in self.given {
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

    /// Reports a name that the module lacks. That is an error, since the name is probably misspelt.
    /// In a run on several modules it is only a warning, since not every shader has every constant,
    /// unless the module's names are stripped and it might have the constant after all.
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
        } else if self.is_batch {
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

/// Converts a setting exactly as `specialize` does, by running that on a module that holds only the constant.
fn bits_of(module: &Module<'_>, constant: SpecConstant<'_>, setting: Setting) -> Result<u64> {
    const MAGIC: u32 = 0x0723_0203;
    const VERSION: u32 = 0x1_0000;

    let (id, spec_id) = (constant.id, constant.spec_id.unwrap_or(0));
    let mut words = vec![MAGIC, VERSION, 0, module.id_bound(), 0];
    let frame = module.instructions().filter(|it| match it.opcode() {
        Opcode::Name => it.id(1) == Some(id),
        opcode => matches!(opcode, Opcode::Capability | Opcode::MemoryModel),
    });
    words.extend(frame.flat_map(|it| it.words()));
    words.extend([
        4 << 16 | u32::from(Opcode::Decorate.0),
        id.0,
        Decoration::SpecId.0,
        spec_id,
    ]);
    let declarations = [constant.ty, id].map(|it| module.definition(it));
    words.extend(declarations.into_iter().flatten().flat_map(|it| it.words()));
    let alone = Module::from_words(&words).map_err(Failure::refused)?;
    let fixed = spirv_nest_passes::specialize(&alone, &[(spec_id, setting)]);
    let value = fixed.map_err(Failure::refused)?.module.scalar(id);
    let not_scalar =
        || Failure::refused(format!("specialization constant {spec_id} is not a scalar"));
    Ok(value.ok_or_else(not_scalar)?.bits())
}
