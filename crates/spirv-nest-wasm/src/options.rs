//! The options of a call. `package/arguments.js` has checked their names and types, and gives each setting as three
//! strings: the name of its option, a key and a value.

use spirv_nest::Module;
use spirv_nest_passes::{
    Assumption, Setting, WgslOptions, WgslTarget, spec_id_named, storage_formats,
};

use crate::refusal::{Kind, Refusal, Result};

/// The options of a translation.
pub(crate) struct Options {
    /// All options except the constants. Those may be given by name, which each module resolves separately.
    pub(crate) wgsl: WgslOptions,
    constants: Vec<(String, Setting)>,
}

impl Options {
    pub(crate) fn parse(options: &[String]) -> Result<Self> {
        let (mut wgsl, mut constants) = (WgslOptions::default(), Vec::new());
        for [name, key, value] in options.as_chunks().0 {
            match name.as_str() {
                "target" => {
                    let targets = WgslTarget::ALL.iter().map(|&it| (it, it.name()));
                    wgsl.target = named("target", value, targets)?;
                }
                "assume" => {
                    let assumptions = Assumption::ALL.iter().map(|&it| (it, it.name()));
                    (wgsl.assumptions).push(named("assumption", value, assumptions)?);
                }
                "entryPoint" => wgsl.entry_point = Some(value.clone()),
                "samplerOffset" => wgsl.sampler_offset = number(value),
                "pushConstants" => wgsl.push_constants = Some(slot(key)),
                "arrayStride" => wgsl.array_stride = number(value),
                "imageFormats" => {
                    let formats = storage_formats().map(|(_, name)| (name.into(), name));
                    (wgsl.image_formats).push((slot(key), named("format", value, formats)?));
                }
                "constants" => {
                    let usage =
                        |why| Refusal::new(Kind::Usage, format!("the constant {key:?}: {why}"));
                    constants.push((key.clone(), value.parse().map_err(usage)?));
                }
                _ => unreachable!("JavaScript has checked the names of the options"),
            }
        }
        Ok(Self { wgsl, constants })
    }

    /// The settings of the constants that each of `modules` has, by `SpecId`.
    ///
    /// A constant that none of them has is refused if it is given by name, which is probably misspelt. Vulkan
    /// ignores an unknown `SpecId`, so that only adds to `warnings`.
    pub(crate) fn settings(
        &self,
        modules: &[Module<'_>],
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Vec<(u32, Setting)>>> {
        let mut all = vec![Vec::new(); modules.len()];
        for (key, setting) in &self.constants {
            let (number, mut is_found) = (key.parse().ok(), false);
            for (module, settings) in modules.iter().zip(&mut all) {
                let spec_id = match number {
                    Some(spec_id) => has_constant(module, spec_id).then_some(spec_id),
                    None => spec_id_named(module, key)?,
                };
                is_found |= spec_id.is_some();
                settings.extend(spec_id.map(|it| (it, *setting)));
            }
            match number {
                _ if is_found => {}
                Some(spec_id) => warnings.push(format!(
                    "no specialization constant has the SpecId {spec_id}"
                )),
                None => {
                    let message = format!("no specialization constant is named {key:?}");
                    return Err(Refusal::new(Kind::Unfit, message));
                }
            }
        }
        Ok(all)
    }
}

fn number(text: &str) -> u32 {
    text.parse().expect("JavaScript has checked the numbers")
}

/// Reads `SET:BINDING`.
fn slot(text: &str) -> (u32, u32) {
    let (set, binding) = text.split_once(':').expect("JavaScript has joined the two");
    (number(set), number(binding))
}

/// The value of the option `wanted`, if it is given.
pub(crate) fn value_of<'o>(options: &'o [String], wanted: &str) -> Option<&'o str> {
    let mut settings = options.as_chunks().0.iter();
    settings.find_map(|[name, _, value]| (name == wanted).then_some(value.as_str()))
}

pub(crate) fn has_constant(module: &Module<'_>, spec_id: u32) -> bool {
    (module.spec_constants()).any(|it| it.spec_id == Some(spec_id))
}

/// The one of `choices` that has this name. `what` says what they are, for the error.
pub(crate) fn named<T>(
    what: &str,
    name: &str,
    choices: impl IntoIterator<Item = (T, &'static str)>,
) -> Result<T> {
    let mut others = Vec::new();
    for (choice, its_name) in choices {
        if its_name == name {
            return Ok(choice);
        }
        others.push(its_name);
    }
    let message = format!("there is no {what} {name:?}, only {}", others.join(", "));
    Err(Refusal::new(Kind::Usage, message))
}
