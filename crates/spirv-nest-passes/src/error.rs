use spirv_nest::{EditError, RewriteError, StructureError};

/// Why a pass has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PassError {
    /// What was asked for does not fit the module. The text says why.
    #[error("{0}")]
    Unfit(String),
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
