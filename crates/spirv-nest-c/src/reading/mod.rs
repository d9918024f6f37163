//! All of a module that is not its control flow.

mod instructions;
mod interface;
mod text;
mod types;

pub use instructions::*;
pub use interface::*;
pub use text::*;
pub use types::*;
