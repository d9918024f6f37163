use crate::binary::Id;

/// Why a module could not be reflected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants explain their fields")]
pub enum ReflectError {
    /// The instruction at `offset`, in words, uses an id that nothing defines.
    #[error("{id} is used at word {offset}, but is not defined")]
    Undefined { id: Id, offset: usize },
    /// `user` needs a type where it names `id`.
    #[error("{user} needs a type, but {id} is not one")]
    NotAType { id: Id, user: Id },
    /// The declaration of a type or a variable has the wrong operands.
    #[error("the declaration of {id} is malformed")]
    Malformed { id: Id },
    /// The type `user` holds the type `id`, which is itself or is declared later.
    #[error("the type {user} holds {id}, which is not declared before it")]
    DeclaredLate { id: Id, user: Id },
    /// An entry point starts in an id that is not a function with a body.
    #[error("an entry point starts in {id}, which is not a function with a body")]
    NotAFunction { id: Id },
    /// An entry point lists an id that is not a variable.
    #[error("an entry point lists {id}, which is not a variable")]
    NotAVariable { id: Id },
    /// An entry point uses two blocks of push constants, which Vulkan forbids.
    #[error("an entry point uses both {first} and {second} as push constants")]
    TwoPushConstantBlocks { first: Id, second: Id },
    /// No specialization constant with a `SpecId` has this name.
    #[error("no specialization constant with a SpecId is named {name:?}")]
    UnknownConstant { name: String },
    /// Constants with different `SpecId`s have this name.
    #[error("several specialization constants are named {name:?}: give one by its SpecId")]
    AmbiguousConstant { name: String },
    /// A specialization constant has two settings.
    #[error("specialization constant {spec_id} is set twice")]
    SetTwice { spec_id: u32 },
    /// The work would exceed [`REFLECTION_STEPS`](crate::limits::REFLECTION_STEPS).
    #[error("its reflection would be too large for a module of its size")]
    TooLarge,
}

impl ReflectError {
    /// The id at fault, if there is one.
    pub fn id(&self) -> Option<Id> {
        match *self {
            Self::Undefined { id, .. }
            | Self::NotAType { id, .. }
            | Self::Malformed { id }
            | Self::DeclaredLate { id, .. }
            | Self::NotAFunction { id }
            | Self::NotAVariable { id }
            | Self::TwoPushConstantBlocks { second: id, .. } => Some(id),
            _ => None,
        }
    }
}
