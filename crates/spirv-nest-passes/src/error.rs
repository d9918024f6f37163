use spirv_nest::{EditError, RewriteError, StructureError};

use crate::Obstacle;

/// Why a pass failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PassError {
    /// The request cannot be applied to this module. The text says why.
    #[error("{0}")]
    Unfit(String),
    /// Everything that keeps a shader from being translated or legalized. `Display` gives each
    /// obstacle a line.
    #[error("this shader has no exact translation:{}", .0.iter().map(|it| format!("\n  {it}")).collect::<String>())]
    Obstacles(Vec<Obstacle>),
    /// A function has no region tree, because its control flow is not structured or is malformed.
    #[error(transparent)]
    Structure(#[from] StructureError),
    /// The module is invalid, or the result would exceed a limit.
    #[error(transparent)]
    Edit(#[from] EditError),
    /// The module's control flow cannot be restructured.
    #[error(transparent)]
    Rewrite(#[from] RewriteError),
}
