//! Plants one fault in the result of a rewrite, of a kind that a wrong rewrite would make. The fault may
//! be harmless, and the result invalid.

mod insert;
mod mutate;

pub use insert::{Insertion, insert, with_subgroup_operations};
pub use mutate::mutate;
