//! The warnings and reports of reading and rewriting.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use spirv_nest::Change;

use crate::answers::Question;
use crate::arena::Arena;
use crate::module::{SpirvNestModule, answer};
use crate::status::SpirvNestStatus;

/// A warning to show to the user.
#[repr(C)]
pub struct SpirvNestWarning {
    /// The next warning in the order of the input, or null.
    pub next: *const SpirvNestWarning,
    /// The offset that the warning is about, in words from the start of the input that was read or
    /// rewritten.
    pub offset: usize,
    /// The text of the warning, in UTF-8. The wording may change.
    pub message: *const c_char,
}

/// What a rewrite did to one function.
#[repr(C)]
pub struct SpirvNestChange {
    /// The change to the next function that changed, or null.
    pub next: *const SpirvNestChange,
    /// The function's id.
    pub function: u32,
    /// How many blocks are new.
    pub blocks_added: usize,
    /// How many selectors are new: integers that say at run time where control goes next.
    pub selectors_added: usize,
    /// How many phis are new.
    pub phis_added: usize,
    /// How many Function variables were added instead of phis.
    pub variables_added: usize,
    /// A warning for each subgroup operation, barrier or derivative that the rewrite had to place
    /// inside a loop or after it. Null if there is none.
    pub warnings: *const SpirvNestWarning,
}

/// Gives the first warning of `module`, or null. The reader warns of each irregularity that it
/// accepts, such as a module that was truncated between two instructions. The result of a rewrite
/// has a warning for each lint finding that its input lacks.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_warnings(
    module: Option<&SpirvNestModule>,
    first: Option<&mut MaybeUninit<*const SpirvNestWarning>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Warnings,
        first,
        "first",
        |arena, handle| {
            let all = handle.module.warnings().iter();
            let all = all.map(|it| (it.offset(), it.to_string()));
            Ok(warnings(arena, all.chain(handle.notes.iter().cloned())))
        },
    )
}

/// Gives the first change of the rewrite that made `module`. It is null if the rewrite changed
/// nothing, and for a module that was read.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_changes(
    module: Option<&SpirvNestModule>,
    first: Option<&mut MaybeUninit<*const SpirvNestChange>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Changes,
        first,
        "first",
        |arena, handle| {
            let records = handle.changes.iter().map(|it| change(arena, it)).collect();
            Ok(arena.list(records, |change| &mut change.next))
        },
    )
}

fn change(arena: &mut Arena, change: &Change) -> SpirvNestChange {
    let placements = change.placements().iter();
    SpirvNestChange {
        next: ptr::null(),
        function: change.function().0,
        blocks_added: change.blocks_added(),
        selectors_added: change.selectors_added(),
        phis_added: change.phis_added(),
        variables_added: change.variables_added(),
        warnings: warnings(arena, placements.map(|it| (it.offset(), it.to_string()))),
    }
}

fn warnings(
    arena: &mut Arena,
    all: impl Iterator<Item = (usize, String)>,
) -> *const SpirvNestWarning {
    let record = |(offset, message): (usize, String)| SpirvNestWarning {
        next: ptr::null(),
        offset,
        message: arena.text(&message),
    };
    let records = all.map(record).collect();
    arena.list(records, |warning| &mut warning.next)
}
