//! A reflection as text, and as the JSON that `reflect` and the reports of other commands share.

mod json;
mod text;
mod translated;

use spirv_nest::Dim;
use spirv_nest::reflect::Access;

pub(crate) use json::{binding, merged, record};
pub(crate) use text::text;
pub(crate) use translated::Translated;

/// `2d`, `cube` and so on.
pub(crate) fn dimension(dim: Dim) -> String {
    dim.to_string().to_lowercase()
}

/// `read`, `write` and so on.
fn access_names(access: Access) -> Vec<String> {
    access.iter_names().map(|it| it.0.to_lowercase()).collect()
}
