//! Translation and reflection.

use std::borrow::Cow;
use std::slice;

use serde::Serialize;
use serde_json::Value;
use spirv_nest::{Module, ReadWarning};
use spirv_nest_passes::{self as passes, Assumption, Wgsl, WgslOptions};

use crate::findings::errors;
use crate::options::{Options, has_constant};
use crate::refusal::{Cause, Kind, Refusal, Result};

/// A result, with the warnings about its input and options.
#[derive(Serialize)]
pub(crate) struct Warned<T> {
    result: T,
    warnings: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Reflected {
    reflection: Value,
    translation: Result<Value>,
}

pub(crate) fn one(bytes: &[u8], options: &[String]) -> Result<Warned<Value>> {
    let mut warnings = Vec::new();
    let (module, options) = prepare(bytes, options, &mut warnings)?;
    let result = translate(&module, &options)?;
    Ok(Warned { result, warnings })
}

pub(crate) fn reflected(bytes: &[u8], options: &[String]) -> Result<Warned<Reflected>> {
    let mut warnings = Vec::new();
    let (module, mut options) = prepare(bytes, options, &mut warnings)?;
    let specialized = passes::specialize(&module, &options.constants)?.module;
    let shader = spirv_nest::reflect(&specialized).map_err(|it| Refusal::new(Kind::Invalid, it))?;
    // Turn on all assumptions. They decide whether a shader can be translated, but do not affect its layouts.
    options.assumptions = Assumption::ALL.into();
    let result = Reflected {
        reflection: spirv_nest_json::reflection(&shader),
        translation: translate(&module, &options),
    };
    Ok(Warned { result, warnings })
}

pub(crate) fn linked(stages: &[&[u8]], options: &[String]) -> Result<Warned<Vec<Value>>> {
    let (given, mut warnings) = (Options::parse(options)?, Vec::new());
    let modules = each_stage(stages.len(), |stage| {
        let mut own = Vec::new();
        let module = read(stages[stage], &mut own)?;
        warnings.extend(own.iter().map(|it| format!("stage {stage}: {it}")));
        Ok(module)
    })?;
    let settings = given.settings(&modules, &mut warnings)?;
    let mut options = given.wgsl;
    for setting in settings.iter().flatten() {
        if !options.constants.contains(setting) {
            options.constants.push(*setting);
        }
    }

    // A name's `SpecId` in one stage may belong to another constant in the next. If so, no single list of
    // settings suits all stages, and each stage is specialized separately.
    let misfits = modules.iter().zip(&settings).any(|(module, own)| {
        (options.constants.iter()).any(|it| !own.contains(it) && has_constant(module, it.0))
    });
    if misfits {
        options.constants.clear();
    }
    let modules = each_stage(modules.len(), |stage| match misfits {
        true => Ok(Cow::Owned(
            passes::specialize(&modules[stage], &settings[stage])?.module,
        )),
        false => Ok(Cow::Borrowed(&modules[stage])),
    })?;
    let modules = Vec::from_iter(modules.iter().map(Cow::as_ref));

    let result = match passes::link_to_wgsl(&modules, &options) {
        Ok(all) => each_stage(all.len(), |stage| record(&all[stage]))?,
        Err(first) => {
            // Linking stops at the first stage that fails, and the others may have causes of their own.
            each_stage(modules.len(), |stage| translate(modules[stage], &options))?;
            return Err(Refusal::from(first.error).in_stage(first.stage));
        }
    };
    Ok(Warned { result, warnings })
}

/// Runs `work` on every stage. If any fail, the refusal has the causes of all of them, and the kind of the
/// first.
fn each_stage<T>(count: usize, mut work: impl FnMut(usize) -> Result<T>) -> Result<Vec<T>> {
    let (mut results, mut refusal) = (Vec::new(), None::<Refusal>);
    for stage in 0..count {
        match (work(stage).map_err(|it| it.in_stage(stage)), &mut refusal) {
            (Ok(result), _) => results.push(result),
            (Err(later), Some(first)) => first.causes.extend(later.causes),
            (Err(first), None) => refusal = Some(first),
        }
    }
    refusal.map_or(Ok(results), Err)
}

/// Reads one module, and the options for it.
fn prepare<'m>(
    bytes: &'m [u8],
    options: &[String],
    warnings: &mut Vec<String>,
) -> Result<(Module<'m>, WgslOptions)> {
    let given = Options::parse(options)?;
    let module = read(bytes, warnings)?;
    let constants = given.settings(slice::from_ref(&module), warnings)?.concat();
    let mut options = given.wgsl;
    options.constants = constants;
    Ok((module, options))
}

/// Reads a module, and refuses one that is incomplete, such as a truncated download.
fn read<'m>(bytes: &'m [u8], warnings: &mut Vec<String>) -> Result<Module<'m>> {
    let module = Module::from_bytes(bytes)?;
    for warning in module.warnings() {
        if let ReadWarning::Incomplete { .. } = warning {
            let message = format!("{warning}; it is probably cut short");
            return Err(Refusal::new(Kind::Invalid, message));
        }
        warnings.push(warning.to_string());
    }
    Ok(module)
}

fn translate(module: &Module<'_>, options: &WgslOptions) -> Result<Value> {
    let translated = passes::to_wgsl(module, options).map_err(Refusal::from);
    translated
        .and_then(|it| record(&it))
        .map_err(|mut refusal| {
            // The translator stops at the first fault of an invalid module, so get the full list from
            // `check`.
            if refusal.kind == Kind::Invalid {
                let errors = errors(module);
                if !errors.is_empty() {
                    refusal.causes = errors.iter().map(Cause::from).collect();
                }
            }
            refusal
        })
}

/// The report of a translation, with its text.
fn record(wgsl: &Wgsl) -> Result<Value> {
    if let Some(error) = errors(&wgsl.module).first() {
        return Err(Refusal::new(Kind::Invalid, error.message()));
    }
    let record = spirv_nest_json::wgsl_report(wgsl);
    let mut record = record.map_err(|it| Refusal::new(Kind::Invalid, it))?;
    record["source"] = wgsl.source.as_str().into();
    Ok(record)
}
