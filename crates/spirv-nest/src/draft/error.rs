use std::fmt;

use crate::binary::{Id, ReadError, UnknownOperands};
use crate::limits::{MAX_ID_BOUND, MAX_NESTING, MAX_SWITCH_CASES};
use crate::module::{Fault, Module};

/// Why a module cannot be rewritten. The input is left unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct RewriteError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    function: Option<Id>,
    offset: usize,
    cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{0}")]
    Fault(Fault),
    #[error("{}, so its values cannot be followed", .0.description())]
    UnknownOperands(UnknownOperands),
    #[error(
        "{name} would have to be carried across a join, but its type is allowed neither in an OpPhi \
         there nor in a variable, and it cannot be recomputed where it is used"
    )]
    Uncarriable { value: Id, name: String },
    #[error("its constructs would be nested deeper than SPIR-V's limit of {MAX_NESTING}")]
    TooDeep,
    #[error(
        "the id bound would exceed SPIR-V's limit of {MAX_ID_BOUND}; `spirv-opt --compact-ids` lowers it"
    )]
    OutOfIds,
    #[error("its switch has {0} cases, but SPIR-V allows {MAX_SWITCH_CASES}")]
    TooManyCases(usize),
    #[error("the header's id bound is {bound}, but {id} is defined")]
    BoundTooLow { bound: u32, id: Id },
    #[error("the parameter {0} is Volatile, Coherent or ByVal, which inlining would lose")]
    DecoratedParam(Id),
    #[error("{0}")]
    StrayUse(String),
    #[error("the result cannot be read: {}", .0.kind())]
    Unreadable(ReadError),
    #[error("the result would be invalid: {0}")]
    Invalid(String),
    #[error("internal error: {0}; please report this with the module")]
    Internal(String),
}

/// What kind of thing stopped a rewrite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RewriteErrorKind {
    /// The input is malformed, or uses a value where it is not defined.
    InvalidInput,
    /// The rewrite needs the operands of an instruction that this release cannot decode.
    UnknownOperands,
    /// A [value](RewriteError::value) cannot legally be carried to its use, or would lose a
    /// decoration on the way.
    Uncarriable,
    /// The result would exceed one of SPIR-V's [limits](crate::limits).
    Limit,
    /// A bug in this library.
    Internal,
}

impl RewriteError {
    #[cold]
    pub(crate) fn new(function: Option<Id>, offset: usize, cause: Cause) -> Self {
        Self(Box::new(Details {
            function,
            offset,
            cause,
        }))
    }

    /// Takes an error about a module that was derived from `input`, and changes its offset to the
    /// matching one in `input`.
    pub(crate) fn traced_to(mut self, input: &Module<'_>) -> Self {
        let place = |id: Option<Id>| input.definition_offset(id?);
        self.0.offset = place(self.value()).or(place(self.function())).unwrap_or(0);
        self
    }

    /// The kind of the error's cause.
    pub fn kind(&self) -> RewriteErrorKind {
        match self.0.cause {
            Cause::Fault(_)
            | Cause::BoundTooLow { .. }
            | Cause::StrayUse(_)
            | Cause::Invalid(_) => RewriteErrorKind::InvalidInput,
            Cause::UnknownOperands(_) => RewriteErrorKind::UnknownOperands,
            Cause::Uncarriable { .. } | Cause::DecoratedParam(_) => RewriteErrorKind::Uncarriable,
            Cause::TooDeep | Cause::OutOfIds | Cause::TooManyCases(_) => RewriteErrorKind::Limit,
            Cause::Unreadable(_) | Cause::Internal(_) => RewriteErrorKind::Internal,
        }
    }

    /// The function that cannot be rewritten. `None` if the cause concerns the whole module.
    pub fn function(&self) -> Option<Id> {
        self.0.function
    }

    /// The offset of the instruction at fault, or else of the function, in words from the start of
    /// the input.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    /// For an error of the kind [`Uncarriable`](RewriteErrorKind::Uncarriable), the value that
    /// cannot be carried to its use.
    pub fn value(&self) -> Option<Id> {
        match self.0.cause {
            Cause::Uncarriable { value, .. } | Cause::DecoratedParam(value) => Some(value),
            _ => None,
        }
    }
}

impl fmt::Display for RewriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at word {}: ", self.offset())?;
        match self.function() {
            Some(function) => write!(
                f,
                "function {function} cannot be rewritten: {}",
                self.0.cause
            ),
            None => self.0.cause.fmt(f),
        }
    }
}
