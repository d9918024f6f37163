//! The symbolic values that the proof compares.

use smallvec::SmallVec;

use crate::binary::{Id, Instruction};
use crate::module::{Module, Scalar};

/// A value, in terms of the state at the start of a run of glue. Equal terms stand for equal values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// The value of an id. For an original instruction of the run's block, this is its new result.
    Value(Id),
    /// The contents of a new Function variable.
    Content(Id),
    Constant(Scalar),
    /// The result of a [`Repetition`], by its index.
    Repeated(u32),
}

impl Term {
    pub(super) fn of(module: &Module<'_>, id: Id) -> Self {
        module.scalar(id).map_or(Self::Value(id), Self::Constant)
    }
}

/// The result of evaluating glue.
///
/// This type must not implement `PartialEq`: two unknown values need not be equal, and without that
/// trait no step of the proof can take them to be.
#[derive(Clone, Copy)]
pub(super) enum Found {
    Term(Term),
    Unknown,
}

impl From<Option<Scalar>> for Found {
    fn from(constant: Option<Scalar>) -> Self {
        constant.map_or(Self::Unknown, |it| Self::Term(Term::Constant(it)))
    }
}

/// One execution of a new copy of a pure instruction.
#[derive(Clone)]
pub(super) struct Repetition<'m> {
    pub(super) instruction: Instruction<'m>,
    /// The index and the value of each id operand.
    pub(super) operands: SmallVec<[(usize, Found); 3]>,
}
