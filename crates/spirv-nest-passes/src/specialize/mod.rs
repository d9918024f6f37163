//! Fixes specialization constants, folds the branches that they decide, and removes what becomes dead.

mod dead_code;
mod derived;
mod names;
mod real;
mod setting;
mod sizes;

use std::collections::{HashMap, HashSet};

use spirv_nest::analysis::Folding;
use spirv_nest::{Editor, Id, Module};

pub(crate) use derived::constant_of;
pub use names::spec_id_named;
pub use real::Real;
pub use setting::Setting;

use crate::PassError;
use crate::cursor::{edit_each, functions_using};

/// The result of [`specialize`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Specialized {
    /// The new module. It is the old one, byte for byte, if that has none of the constants.
    pub module: Module<'static>,
    /// Each `SpecId` that was set, and that the module lacks. As in Vulkan, that is no error.
    pub unknown: Vec<u32>,
    /// How many branches have been folded.
    pub folded: usize,
}

/// Gives each `SpecId` its setting, as a material system does. Other constants can still be overridden.
///
/// It follows values through Function variables, composites and calls. Functions, variables
/// and instructions that only dead arms needed go too; inputs and outputs stay.
///
/// # Errors
///
/// If a setting does not fit its constant's type or is given twice, if an array length or a workgroup
/// size would not be positive, or if the module is invalid.
pub fn specialize(
    module: &Module<'_>,
    settings: &[(u32, Setting)],
) -> Result<Specialized, PassError> {
    spirv_nest::require_defined_ids(module)?;
    let mut by_id: HashMap<u32, Setting> = HashMap::new();
    if let Some((spec_id, _)) = settings
        .iter()
        .find(|it| by_id.insert(it.0, it.1).is_some())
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
    let fixed = fix(&input, &by_id)?;
    sizes::require_positive(&input, &fixed, &by_id)?;
    let fixed = derived::fold(&fixed)?;
    let targets = newly_decided(&input, &fixed);
    Ok(Specialized {
        module: dead_code::remove(&input, &fold_branches(&fixed, &targets)?)?,
        unknown,
        folded: targets.len(),
    })
}

/// Replaces each constant that has a setting by a plain constant.
fn fix(
    module: &Module<'_>,
    settings: &HashMap<u32, Setting>,
) -> Result<Module<'static>, PassError> {
    let mut editor = Editor::new(module);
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
    Ok(editor.finish()?)
}

/// The target of each block whose branch the settings decide, by label. A branch that was decided
/// without them, as in `while (true)`, is left out.
fn newly_decided(input: &Module<'_>, fixed: &Module<'_>) -> HashMap<Id, Id> {
    fn decisions(module: &Module<'_>) -> HashMap<Id, Id> {
        let (folding, blocks) = (
            Folding::new(module),
            module.functions().flat_map(|it| it.blocks()),
        );
        blocks
            .filter_map(|it| Some((it.label(), folding.taken_edge(it)?.label())))
            .collect()
    }
    let (before, mut after) = (decisions(input), decisions(fixed));
    after.retain(|label, _| !before.contains_key(label));
    after
}

/// Makes each block in `targets` branch to its target alone.
fn fold_branches(
    module: &Module<'_>,
    targets: &HashMap<Id, Id>,
) -> Result<Module<'static>, PassError> {
    let mut editor = Editor::new(module);
    edit_each::<PassError>(
        &mut editor,
        functions_using(module, |id| targets.contains_key(&id)),
        |edit, tree| {
            let mut folds = tree
                .body()
                .blocks()
                .filter_map(|it| targets.get_key_value(&it.label()));
            folds.try_for_each(|(&label, &target)| edit.fold_branch(label, target))
        },
    )?;
    Ok(editor.finish()?)
}
