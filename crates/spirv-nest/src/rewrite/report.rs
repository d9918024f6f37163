use std::fmt;

use crate::analysis::Target;
use crate::binary::{Id, Opcode};
use crate::check::Finding;
use crate::draft::Additions;
use crate::module::Module;

/// The result of a rewrite.
#[derive(Clone, Debug)]
pub struct Rewritten {
    pub(super) module: Module<'static>,
    pub(super) changes: Vec<Change>,
}

impl Rewritten {
    pub(super) fn unchanged(input: &Module<'_>) -> Self {
        Self {
            module: input.clone().into_owned(),
            changes: Vec::new(),
        }
    }

    /// The new module. Every function that needed no change is copied word for word.
    pub fn module(&self) -> &Module<'static> {
        &self.module
    }

    /// The new module, without the report.
    pub fn into_module(self) -> Module<'static> {
        self.module
    }

    /// One entry for each function that changed, in the order of the input.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The findings of [`lint`](crate::lint) that the new module has and that `input`, the module
    /// it was made from, does not. A rewrite avoids adding any where it can. Their offsets are
    /// those of the new module.
    pub fn added_findings(&self, input: &Module<'_>, target: Target) -> Vec<Finding> {
        if self.changes.is_empty() {
            return Vec::new();
        }
        super::divergence::added_findings(input, &self.module, target)
    }
}

/// What a rewrite did to one function. `Display` gives its counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub(super) function: Id,
    pub(super) additions: Additions,
    pub(super) placements: Vec<Placement>,
}

impl Change {
    /// The function's id.
    pub fn function(&self) -> Id {
        self.function
    }

    /// How many blocks are new.
    pub fn blocks_added(&self) -> usize {
        self.additions.blocks
    }

    /// How many selectors are new: integers that record at run time where control must go. If there
    /// are none, the function takes exactly the same branches as before.
    pub fn selectors_added(&self) -> usize {
        self.additions.selectors
    }

    /// How many phis are new.
    pub fn phis_added(&self) -> usize {
        self.additions.phis
    }

    /// How many Function variables were added instead of phis.
    pub fn variables_added(&self) -> usize {
        self.additions.variables
    }

    /// The tangled instructions that the rewrite had to place inside or after a loop, in the order
    /// of the input.
    pub fn placements(&self) -> &[Placement] {
        &self.placements
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |count: usize, noun: &str| {
            format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
        };
        let Additions {
            blocks,
            selectors,
            phis,
            variables,
        } = self.additions;
        let (blocks, selectors) = (count(blocks, "block"), count(selectors, "selector"));
        let (phis, variables) = (count(phis, "phi"), count(variables, "variable"));
        write!(f, "added {blocks}, {selectors}, {phis} and {variables}")
    }
}

/// A subgroup operation, a barrier, a derivative or a call that reaches one, in or after a loop
/// that has no merge instruction in the input. Which invocations run it together depends on where
/// the loop ends, and the rewrite had to choose that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub(super) offset: usize,
    pub(super) opcode: Opcode,
    pub(super) result: Option<Id>,
    pub(super) block: Id,
    pub(super) header: Id,
    pub(super) is_inside: bool,
}

impl Placement {
    /// The offset of the instruction in the input, in words.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The instruction's opcode.
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// The label of its block.
    pub fn block(&self) -> Id {
        self.block
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            offset,
            opcode,
            result,
            block,
            header,
            is_inside,
        } = self;
        let result = result.map(|id| format!(" {id}")).unwrap_or_default();
        let side = if *is_inside { "inside" } else { "after" };
        write!(
            f,
            "at word {offset}: the tangled instruction {opcode}{result} in block {block} was placed \
             {side} the loop at {header}, which the input does not declare"
        )
    }
}
