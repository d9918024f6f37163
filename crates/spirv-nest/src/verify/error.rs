use std::fmt;

use crate::binary::Id;
use crate::limits::MAX_LISTED_BLOCKS;

/// Why [`verify`](super::verify) gave no proof.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct VerifyError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: VerifyErrorKind,
    function: Option<Id>,
    path: Vec<Id>,
    message: String,
}

/// Whether the modules differ, or only could not be proved equivalent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VerifyErrorKind {
    /// A declaration, an instruction, a value or a hint differs. The [path](VerifyError::path) to
    /// it may be one that no input takes.
    Differs,
    /// The proof would exceed its budget of [steps](crate::limits::PROOF_STEPS).
    OverBudget,
    /// A module is malformed, or the second is not a rewrite of the first one's control flow.
    Unproved,
}

impl VerifyError {
    #[cold]
    pub(super) fn new(
        kind: VerifyErrorKind,
        function: Option<Id>,
        path: Vec<Id>,
        message: impl fmt::Display,
    ) -> Self {
        let message = message.to_string();
        Self(Box::new(Details {
            kind,
            function,
            path,
            message,
        }))
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> VerifyErrorKind {
        self.0.kind
    }

    /// The function that could not be proved. `None` if the cause lies outside all functions.
    pub fn function(&self) -> Option<Id> {
        self.0.function
    }

    /// The labels of a short path through the first module, from the function's entry to the
    /// difference. It is empty if the difference does not depend on a path.
    pub fn path(&self) -> &[Id] {
        &self.0.path
    }
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind() {
            VerifyErrorKind::Differs => "the modules differ",
            VerifyErrorKind::OverBudget | VerifyErrorKind::Unproved => "no proof was found",
        })?;
        if let Some(function) = self.function() {
            write!(f, " in function {function}")?;
        }
        write!(f, ": {}", self.0.message)?;
        if let [entry, rest @ ..] = self.path() {
            let skipped = rest.len().saturating_sub(2 * MAX_LISTED_BLOCKS);
            write!(
                f,
                ", on the path {entry}{}",
                if skipped > 0 { " -> ..." } else { "" }
            )?;
            for label in &rest[skipped..] {
                write!(f, " -> {label}")?;
            }
        }
        Ok(())
    }
}

/// Displays an instruction for a message: its opcode, and its result id or else its offset.
pub(super) struct Quoted<'q>(pub(super) crate::binary::Instruction<'q>);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.result_id() {
            Some(id) => write!(f, "{} {id}", self.0.opcode()),
            None => write!(f, "{} at word {}", self.0.opcode(), self.0.offset()),
        }
    }
}
