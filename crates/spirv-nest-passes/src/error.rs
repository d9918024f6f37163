use spirv_nest::{EditError, RewriteError, StructureError};

use crate::Obstacle;

/// Why a pass has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PassError {
    /// What was asked for does not fit the module. The text says why.
    #[error("{0}")]
    Unfit(String),
    /// All that keeps a shader from being legalized. `Display` gives each obstacle a line.
    #[error("wgpu cannot take this shader:{}", .0.iter().map(|it| format!("\n  {it}")).collect::<String>())]
    Obstacles(Vec<Obstacle>),
    /// A function has no tree.
    #[error(transparent)]
    Structure(#[from] StructureError),
    /// The module is invalid, or the result would pass a limit.
    #[error(transparent)]
    Edit(#[from] EditError),
    /// Its control flow cannot be given structure.
    #[error(transparent)]
    Rewrite(#[from] RewriteError),
}
