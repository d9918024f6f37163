//! Specialization constants by their debug names.

use std::collections::BTreeSet;

use spirv_nest::{Module, SpecConstant};

use crate::PassError;

/// The `SpecId` of the specialization constant whose debug name is `name`, if the module has one.
///
/// # Errors
///
/// If constants with different `SpecId`s have that name, or the constant has no `SpecId`.
pub fn spec_id_named(module: &Module<'_>, name: &str) -> Result<Option<u32>, PassError> {
    let mut named = module
        .spec_constants()
        .filter(|it| module.name(it.id) == Some(name));
    let spec_ids: BTreeSet<u32> = named.clone().filter_map(|it| it.spec_id).collect();
    let name = name.escape_debug();
    match Vec::from_iter(spec_ids)[..] {
        [spec_id] => Ok(Some(spec_id)),
        [] if named.next().is_none() => Ok(None),
        [] => Err(PassError::Unfit(format!(
            "`{name}` has no SpecId: set the constants that it is computed from"
        ))),
        ref several => Err(PassError::Unfit(format!(
            "`{name}` is the name of the specialization constants {several:?}: give one by its number"
        ))),
    }
}

/// Describes a constant that has a `SpecId` for a message, as in `3 (LIGHTS)`.
pub(super) fn describe(module: &Module<'_>, constant: SpecConstant<'_>) -> Option<String> {
    let spec_id = constant.spec_id?;
    Some(match module.name(constant.id) {
        Some(name) => format!("{spec_id} ({})", name.escape_debug()),
        None => spec_id.to_string(),
    })
}
