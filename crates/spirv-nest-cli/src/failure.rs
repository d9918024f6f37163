//! Why work stops, and the exit status that follows.

use std::fmt::Display;
use std::io;
use std::path::Path;

use crate::escape::Visible;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// The exit status. The status of a run is the worst among its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    /// Warnings at most.
    Done = 0,
    /// An input was refused, a check found an error, or a round trip differed.
    Refused = 1,
    /// Wrong usage, or a file could not be opened or written.
    Trouble = 2,
}

/// Why the work on a file, or a whole command, has stopped.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    status: Status,
    message: String,
}

impl Failure {
    pub(crate) fn refused(message: impl Display) -> Self {
        Self {
            status: Status::Refused,
            message: message.to_string(),
        }
    }

    pub(crate) fn trouble(message: impl Display) -> Self {
        Self {
            status: Status::Trouble,
            message: message.to_string(),
        }
    }

    pub(crate) fn cannot_write(path: &Path, error: io::Error) -> Self {
        Self::trouble(format!("cannot write {}: {error}", Visible::path(path)))
    }

    /// This failure, with the name of its file.
    pub(crate) fn about(self, name: &str) -> Self {
        Self {
            message: format!("{name}: {}", self.message),
            ..self
        }
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn status(&self) -> Status {
        self.status
    }
}
