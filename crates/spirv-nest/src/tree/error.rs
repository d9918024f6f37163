use std::fmt;

use crate::binary::Id;
use crate::limits::MAX_TREE_DEPTH;
use crate::module::{Fault, Function};

/// Why a function has no tree. It names the edge or the instruction that does not fit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct StructureError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    function: Id,
    offset: usize,
    blocks: Vec<Id>,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    Fault(Fault),
    Misfit(Misfit),
}

/// Why an edge, or an operand of a merge instruction, does not fit the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Misfit {
    UndeclaredSelection,
    UndeclaredJoin,
    UndeclaredLoop,
    SideEntry,
    MergeTaken,
    ContinueTaken,
    TooDeep,
}

impl StructureError {
    #[cold]
    pub(super) fn fault(function: Function<'_>, fault: Fault) -> Self {
        Self::new(
            function,
            fault.offset,
            fault.block.into_iter().collect(),
            Cause::Fault(fault),
        )
    }

    #[cold]
    pub(super) fn misfit(
        function: Function<'_>,
        offset: usize,
        ends: [Id; 2],
        misfit: Misfit,
    ) -> Self {
        Self::new(function, offset, ends.to_vec(), Cause::Misfit(misfit))
    }

    fn new(function: Function<'_>, offset: usize, blocks: Vec<Id>, cause: Cause) -> Self {
        Self(Box::new(Details {
            function: function.id(),
            offset,
            blocks,
            cause,
        }))
    }

    /// The function's id.
    pub fn function(&self) -> Id {
        self.0.function
    }

    /// The offset of the instruction at fault, in words from the start of the module.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    /// The labels involved: the block at fault, or the source and the target of the edge.
    pub fn blocks(&self) -> &[Id] {
        &self.0.blocks
    }

    /// Whether the function is refused for nesting deeper than [`MAX_TREE_DEPTH`].
    pub fn is_over_limit(&self) -> bool {
        self.0.cause == Cause::Misfit(Misfit::TooDeep)
    }
}

impl fmt::Display for StructureError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "at word {}: function {} has no tree: ",
            self.offset(),
            self.function()
        )?;
        let misfit = match self.0.cause {
            Cause::Fault(fault) => return fault.fmt(f),
            Cause::Misfit(misfit) => misfit,
        };
        let (source, target) = (self.0.blocks[0], self.0.blocks[1]);
        let edge = format!("the edge {source} -> {target}");
        match misfit {
            Misfit::UndeclaredSelection => {
                write!(
                    f,
                    "{edge} splits control flow, but {source} has no OpSelectionMerge"
                )
            }
            Misfit::UndeclaredJoin => {
                write!(
                    f,
                    "{edge} joins another path at a block that is not the merge block of an \
                     enclosing construct"
                )
            }
            Misfit::UndeclaredLoop => {
                write!(
                    f,
                    "{edge} closes a cycle, but {target} is not the header of an enclosing loop"
                )
            }
            Misfit::SideEntry => {
                write!(
                    f,
                    "{edge} enters or leaves a construct at a place where that is not allowed"
                )
            }
            Misfit::MergeTaken => write!(
                f,
                "{source} names the merge block {target}, which also belongs outside its construct"
            ),
            Misfit::ContinueTaken => write!(
                f,
                "{source} names the continue target {target}, which also belongs outside its loop"
            ),
            Misfit::TooDeep => {
                write!(
                    f,
                    "{source} is nested deeper than the limit of {MAX_TREE_DEPTH} constructs"
                )
            }
        }
    }
}
