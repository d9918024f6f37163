//! The parts of a module other than its control flow.

mod constants;
mod instructions;
mod interface;
mod text;
mod types;

pub use constants::*;
pub use instructions::*;
pub use interface::*;
pub use text::*;
pub use types::*;
