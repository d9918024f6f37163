//! Fixes specialization constants, folds the branches that they decide, and removes what becomes dead.

mod branches;
mod dead_code;
mod derived;
mod lengths;
mod names;
mod real;
mod setting;
mod sizes;

use std::collections::{HashMap, HashSet};

use spirv_nest::{Editor, Id, Module};

pub(crate) use derived::constant_of;
pub use names::spec_id_named;
pub use real::Real;
pub use setting::Setting;

use crate::{Pass, PassError, run_passes};

const PASSES: &[Pass<Specializing>] = &[
    branches::survey,
    dead_code::survey,
    fix_constants,
    derived::fold,
    branches::fold,
    dead_code::remove,
    lengths::require_room,
];

/// What the [`PASSES`] share.
#[derive(Default)]
struct Specializing {
    /// The requested settings, by `SpecId`.
    settings: HashMap<u32, Setting>,
    /// The labels of the blocks whose branch is constant even without the settings.
    decided_before: HashSet<Id>,
    /// The ids that nothing needs even without the settings.
    dead_before: Vec<Id>,
    /// Each array type whose length the settings change, with a description of the constants that
    /// change it.
    resized: HashMap<Id, String>,
    folded: usize,
}

/// The result of [`specialize`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Specialized {
    /// The new module. It equals the input byte for byte if the input has none of the given
    /// `SpecId`s.
    pub module: Module<'static>,
    /// Each `SpecId` that was set, and that the module lacks. As in Vulkan, that is not an error.
    pub unknown: Vec<u32>,
    /// How many branches have been folded.
    pub folded: usize,
}

/// Fixes the specialization constant of each `SpecId` to its setting, and folds the branches that
/// become constant. Other constants can still be overridden.
///
/// Values are followed through Function variables, composites and calls. Functions, variables and
/// instructions that only dead arms needed are removed too. Inputs and outputs stay.
///
/// # Errors
///
/// If a setting does not fit its constant's type or is given twice, if an array length or a workgroup
/// size would not be positive, if an array would no longer fit its layout or its uses, or if the module
/// is invalid.
pub fn specialize(
    module: &Module<'_>,
    settings: &[(u32, Setting)],
) -> Result<Specialized, PassError> {
    spirv_nest::require_defined_ids(module)?;
    let mut job = Specializing::default();
    if let Some((spec_id, _)) = settings
        .iter()
        .find(|it| job.settings.insert(it.0, it.1).is_some())
    {
        return Err(PassError::Unfit(format!(
            "specialization constant {spec_id} is set twice"
        )));
    }
    let known: HashSet<u32> = module
        .spec_constants()
        .filter_map(|it| it.spec_id)
        .collect();
    let unknown: Vec<u32> = settings
        .iter()
        .map(|it| it.0)
        .filter(|it| !known.contains(it))
        .collect();
    if unknown.len() == settings.len() {
        return Ok(Specialized {
            module: module.clone().into_owned(),
            unknown,
            folded: 0,
        });
    }

    let input = spirv_nest::restructure(module)?.into_module();
    let mut editor = Editor::new(&input);
    run_passes(&mut editor, &mut job, PASSES)?;
    Ok(Specialized {
        module: editor.finish()?,
        unknown,
        folded: job.folded,
    })
}

/// Replaces each constant that has a setting by a plain constant, and checks the sizes that follow.
fn fix_constants(editor: &mut Editor<'_>, job: &mut Specializing) -> Result<(), PassError> {
    let (module, settings) = (&*editor.snapshot()?, &job.settings);
    for constant in module.spec_constants() {
        let Some(setting) = constant.spec_id.and_then(|it| settings.get(&it)) else {
            continue;
        };
        let ty = module.ty(constant.ty).ok_or("it has no type".into());
        let bits = ty.and_then(|ty| setting.bits(ty)).map_err(|why| {
            let name = names::describe(module, constant).unwrap_or_default();
            PassError::Unfit(format!(
                "specialization constant {name} cannot be {setting}: {why}"
            ))
        })?;
        editor.specialize(constant.id, bits)?;
    }
    job.resized = sizes::require_positive(module, editor, settings)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::assert_effect;

    /// The state that sets the constant 0 to false.
    pub(super) fn switched_off() -> Specializing {
        Specializing {
            settings: HashMap::from([(0, Setting::Bool(false))]),
            ..Specializing::default()
        }
    }

    #[test]
    fn only_a_constant_with_a_setting_is_fixed() {
        let source = "OpDecorate %on SpecId 0
            OpDecorate %open SpecId 1
            %on = OpSpecConstantTrue %bool
            %open = OpSpecConstantTrue %bool
            %entry = OpLabel
            OpReturn";
        assert_effect!(source, &mut switched_off(), &[fix_constants]);
    }
}
