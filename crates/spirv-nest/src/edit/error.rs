use crate::binary::{Capability, Id, Layout, Opcode, StorageClass, UnknownOperands};
use crate::check::Finding;
use crate::draft::{RewriteError, RewriteErrorKind};
use crate::module::Module;
use crate::tree::StructureError;

pub(super) type Result<T, E = EditError> = std::result::Result<T, E>;

/// Why an edit was refused. A refused edit has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EditError(Box<Mistake>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Mistake {
    #[error("the function {0} belongs to another module")]
    OtherModule(Id),
    #[error("{0} has been changed already")]
    ChangedTwice(Id),
    #[error("the input is invalid before any edit: {0}")]
    InvalidInput(Box<Finding>),
    #[error("the result would be invalid: {0}")]
    InvalidResult(Box<Finding>),
    #[error("{0}")]
    Rewrite(RewriteError),
    #[error("{0}")]
    NoTree(StructureError),
    #[error("{0}, so the uses of values cannot be followed")]
    UnknownOperands(UnknownOperands),

    #[error("{0} is not {1}")]
    IsNot(Id, &'static str),
    #[error("the instruction belongs to another module")]
    ForeignInstruction,
    #[error("the instruction was added by an edit that failed")]
    UndoneInstruction,
    /// An error in one operand. The position counts the words after the result, from 1.
    #[error("operand {position} of {opcode}: {cause}")]
    InOperand {
        opcode: Opcode,
        position: usize,
        cause: EditError,
    },
    #[error("the result type of {0}: {1}")]
    InResultType(Opcode, EditError),
    #[error("{0} {1}")]
    Unfit(Opcode, &'static str),
    #[error("this type needs the capability {0:?}")]
    Capability(Capability),
    #[error("the storage class {0} needs {1}")]
    ClassNeeds(StorageClass, String),
    #[error("the storage class {0} is unknown")]
    UnknownClass(StorageClass),
    #[error("{0} points into {1} memory, and the result type does not")]
    WrongClass(Id, StorageClass),
    #[error("{0} is not a pointer into {1} memory")]
    NotOfClass(Id, StorageClass),
    #[error("{0} would point into {1} memory, which this module does not allow here")]
    ClassNotAllowed(Id, StorageClass),
    #[error("a variable in {1} memory cannot have the initializer {0}")]
    Initializer(Id, StorageClass),
    #[error("{0} cannot follow the new type, since {1} flows into it too")]
    SharedInput(Id, Id),
    #[error("the index {1} selects no part of the type {0}")]
    NoPart(Id, Id),
    #[error("{0} is not defined on every path to this place")]
    OutOfReach(Id),
    #[error("{0} would be defined in terms of itself")]
    Circular(Id),
    #[error("{value} is not of the type {expected}")]
    WrongType { value: Id, expected: Id },
    #[error("the block {block} takes {expected} arguments, not {found}")]
    ArgumentCount {
        block: Id,
        expected: usize,
        found: usize,
    },
    #[error("the block {0} has no edge to {1}")]
    NoEdge(Id, Id),
    #[error("the place is not {1} the construct at {0}")]
    Outside(Id, &'static str),
    #[error("the two places are not in one region, or not in order")]
    NoRange,
    #[error("the control {0}")]
    Control(&'static str),

    #[error("{0} is still used in the block {1}, but its instruction {2}")]
    StillUsed(Id, Id, &'static str),
    #[error("{0} has been removed, but {1} still uses it")]
    RemovedButUsed(Id, String),
    #[error("{0} is not defined on every path to its use in the block {1}")]
    OutOfReachIn(Id, Id),
    #[error("the call {0} does not fit the function {1}: {2}")]
    Call(Id, Id, EditError),
    #[error("OpFunctionCall needs {expected} arguments, not {found}")]
    CallArgumentCount { expected: usize, found: usize },
    #[error("{0} cannot be inlined into itself")]
    Recursive(Id),
}

/// What kind of mistake an edit was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EditErrorKind {
    /// The function was invalid before any edit, or the module uses an undefined id. See [`EditError::finding`].
    InvalidInput,
    /// The result would be invalid. See [`EditError::finding`].
    InvalidResult,
    /// The edit needs the operands of an instruction that this release cannot decode.
    UnknownOperands,
    /// An id, an instruction or a function is not what the edit needs.
    WrongSubject,
    /// An opcode does not fit its operands or its use.
    Malformed,
    /// The module lacks a capability, or the version or extension for a storage class.
    Capability,
    /// A value is not defined on every path to its use.
    OutOfReach,
    /// A value has the wrong type or storage class, or there are too few or too many arguments.
    WrongType,
    /// The edit cannot be made at the place that was given.
    WrongPlace,
    /// Something that has been removed or skipped is still used.
    StillUsed,
    /// Structure or SSA form could not be repaired.
    Rewrite(RewriteErrorKind),
}

impl EditError {
    /// The kind of mistake that caused the error.
    pub fn kind(&self) -> EditErrorKind {
        match &*self.0 {
            Mistake::InOperand { cause, .. } | Mistake::InResultType(_, cause) => cause.kind(),
            Mistake::InvalidInput(_) | Mistake::NoTree(_) => EditErrorKind::InvalidInput,
            Mistake::InvalidResult(_) => EditErrorKind::InvalidResult,
            Mistake::Rewrite(error) => EditErrorKind::Rewrite(error.kind()),
            Mistake::UnknownOperands(_) => EditErrorKind::UnknownOperands,
            Mistake::OtherModule(_)
            | Mistake::ChangedTwice(_)
            | Mistake::IsNot(..)
            | Mistake::ForeignInstruction
            | Mistake::UndoneInstruction
            | Mistake::NoEdge(..)
            | Mistake::Recursive(_) => EditErrorKind::WrongSubject,
            Mistake::Unfit(..) | Mistake::Control(_) | Mistake::UnknownClass(_) => {
                EditErrorKind::Malformed
            }
            Mistake::Capability(_) | Mistake::ClassNeeds(..) => EditErrorKind::Capability,
            Mistake::OutOfReach(_) | Mistake::Circular(_) | Mistake::OutOfReachIn(..) => {
                EditErrorKind::OutOfReach
            }
            Mistake::WrongType { .. }
            | Mistake::ArgumentCount { .. }
            | Mistake::Call(..)
            | Mistake::WrongClass(..)
            | Mistake::CallArgumentCount { .. }
            | Mistake::NotOfClass(..)
            | Mistake::ClassNotAllowed(..)
            | Mistake::Initializer(..)
            | Mistake::SharedInput(..)
            | Mistake::NoPart(..) => EditErrorKind::WrongType,
            Mistake::Outside(..) | Mistake::NoRange => EditErrorKind::WrongPlace,
            Mistake::StillUsed(..) | Mistake::RemovedButUsed(..) => EditErrorKind::StillUsed,
        }
    }

    /// The broken rule, if [`check`](crate::check()) refused the input or the result. The finding's
    /// offset refers to whichever module was refused.
    pub fn finding(&self) -> Option<&Finding> {
        match &*self.0 {
            Mistake::InvalidInput(finding) | Mistake::InvalidResult(finding) => Some(finding),
            _ => None,
        }
    }

    /// Attributes the error to the word at `index` of an instruction.
    pub(super) fn in_operand(self, opcode: Opcode, index: usize) -> Self {
        let position = (index + 1).saturating_sub(Layout::of(opcode).first_operand.into());
        if position == 0 {
            return Mistake::InResultType(opcode, self).into();
        }
        Mistake::InOperand {
            opcode,
            position,
            cause: self,
        }
        .into()
    }

    /// Changes the offset in an error of the repair to the matching one in the input.
    pub(super) fn traced_to(self, input: &Module<'_>) -> Self {
        match *self.0 {
            Mistake::Rewrite(error) => error.traced_to(input).into(),
            other => other.into(),
        }
    }
}

impl From<StructureError> for EditError {
    fn from(error: StructureError) -> Self {
        Mistake::NoTree(error).into()
    }
}

impl From<Mistake> for EditError {
    #[cold]
    fn from(mistake: Mistake) -> Self {
        Self(Box::new(mistake))
    }
}

impl From<RewriteError> for EditError {
    fn from(error: RewriteError) -> Self {
        Mistake::Rewrite(error).into()
    }
}

/// Fails with `mistake` unless `holds`.
#[cfg_attr(not(target_family = "wasm"), inline(always))]
pub(super) fn require(holds: bool, mistake: Mistake) -> Result<()> {
    if !holds {
        return Err(mistake.into());
    }
    // These variants own no memory, but dropping them would still call a function that tests for
    // every variant.
    if let Mistake::IsNot(..) | Mistake::Unfit(..) | Mistake::OutOfReach(_) = mistake {
        std::mem::forget(mistake);
    }
    Ok(())
}
