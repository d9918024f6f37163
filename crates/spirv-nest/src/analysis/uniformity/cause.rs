//! Why something is not uniform, in words.

use std::fmt;

use super::reason::Reason;
use crate::module::{Module, OwnedSourceLine, SourceLine};

/// One step from something that is not uniform back to the input that differs.
///
/// `Display` says what happens there. Debug names in it are escaped, and its wording may change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    offset: usize,
    source_line: Option<OwnedSourceLine>,
    message: String,
    is_effect: bool,
}

impl Cause {
    pub(super) fn new(module: &Module<'_>, offset: u32, reason: Reason) -> Self {
        let instruction = module.instruction_at(offset);
        let offset = instruction.offset();
        let line = (module.function_at(offset)).and_then(|it| it.source_line_near(offset));
        Self {
            offset,
            source_line: line.map(OwnedSourceLine::from),
            message: reason.describe(module, instruction),
            is_effect: false,
        }
    }

    pub(crate) fn described(module: &Module<'_>, offset: usize, message: String) -> Self {
        let line = (module.function_at(offset)).and_then(|it| it.source_line_near(offset));
        Self {
            offset,
            source_line: line.map(OwnedSourceLine::from),
            message,
            is_effect: false,
        }
    }

    pub(crate) fn at_line(self, line: SourceLine<'_>) -> Self {
        Self {
            source_line: Some(line.into()),
            ..self
        }
    }

    pub(crate) fn into_effect(self) -> Self {
        Self {
            is_effect: true,
            ..self
        }
    }

    /// Its instruction, in words from the start of the module.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The source line of that instruction, or else the nearest in its function.
    pub fn source_line(&self) -> Option<SourceLine<'_>> {
        self.source_line.as_ref().map(OwnedSourceLine::borrow)
    }

    /// Whether it happens after its finding, and shows why that matters. All other causes come before.
    pub fn is_effect(&self) -> bool {
        self.is_effect
    }

    /// What `Display` prints.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
