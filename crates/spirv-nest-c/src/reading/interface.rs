//! Entry points and decorations.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use spirv_nest::{EntryPoint, Id, Type};

use super::instructions::{SpirvNestOperand, operands};
use crate::answers::Question;
use crate::arena::Arena;
use crate::module::{SpirvNestModule, answer};
use crate::status::SpirvNestStatus;

/// An `OpEntryPoint`.
#[repr(C)]
pub struct SpirvNestEntryPoint {
    /// The next entry point in the order of the input, or null.
    pub next: *const SpirvNestEntryPoint,
    /// SPIR-V's number for the entry point's execution model.
    pub model: u32,
    /// That model's name, such as "Fragment", or null if it is unknown.
    pub model_name: *const c_char,
    /// The id of the function that the entry point starts in.
    pub function: u32,
    /// The name by which a pipeline chooses the entry point, in UTF-8.
    pub name: *const c_char,
    /// The global variables that the entry point lists.
    pub variables: *const u32,
    /// How many ids `variables` holds.
    pub variable_count: usize,
    /// The entry point's first execution mode, or null.
    pub modes: *const SpirvNestMode,
}

/// An execution mode.
#[repr(C)]
pub struct SpirvNestMode {
    /// The next mode of the entry point, or null.
    pub next: *const SpirvNestMode,
    /// The mode's number in SPIR-V.
    pub kind: u32,
    /// The mode's name, such as "LocalSize", or null if it is unknown.
    pub name: *const c_char,
    /// The mode's first operand, or null.
    pub operands: *const SpirvNestOperand,
}

/// A decoration of an id or of a struct's member.
#[repr(C)]
pub struct SpirvNestDecoration {
    /// The next decoration of the same id, or null.
    pub next: *const SpirvNestDecoration,
    /// The decoration's number in SPIR-V.
    pub kind: u32,
    /// The decoration's name, such as "Binding", or null if it is unknown.
    pub name: *const c_char,
    /// Whether the decoration decorates a member of the struct, and not the id itself.
    pub is_member: bool,
    /// The index of that member.
    pub member: u32,
    /// The decoration's first operand, or null.
    pub operands: *const SpirvNestOperand,
}

/// Gives the first entry point, or null.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_entry_points(
    module: Option<&SpirvNestModule>,
    first: Option<&mut MaybeUninit<*const SpirvNestEntryPoint>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::EntryPoints,
        first,
        "first",
        |arena, handle| {
            let records = (handle.module.entry_points())
                .map(|it| entry_point(arena, it))
                .collect();
            Ok(arena.list(records, |entry| &mut entry.next))
        },
    )
}

fn entry_point(arena: &mut Arena, entry: EntryPoint<'_>) -> SpirvNestEntryPoint {
    let modes = entry.modes().map(|mode| SpirvNestMode {
        next: ptr::null(),
        kind: mode.kind().0,
        name: arena.optional_text(mode.kind().name()),
        operands: operands(arena, mode.operands()),
    });
    let modes = modes.collect();
    let (variables, variable_count) = arena.ids(entry.interface());
    SpirvNestEntryPoint {
        next: ptr::null(),
        model: entry.model().0,
        model_name: arena.optional_text(entry.model().name()),
        function: entry.function().0,
        name: arena.text(&entry.name()),
        variables,
        variable_count,
        modes: arena.list(modes, |mode| &mut mode.next),
    }
}

/// Gives the first decoration of `id`, or null. The list includes those that come through a group.
/// The decorations of a struct's members follow the struct's own.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_decorations(
    module: Option<&SpirvNestModule>,
    id: u32,
    first: Option<&mut MaybeUninit<*const SpirvNestDecoration>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Decorations(id),
        first,
        "first",
        |arena, handle| {
            let (module, id) = (&handle.module, Id(id));
            let members = match module.ty(id) {
                Some(Type::Struct { members }) => 0..members.len() as u32,
                _ => 0..0,
            };
            let of_members = members.flat_map(|member| module.member_decorations(id, member));
            let records = module
                .decorations(id)
                .chain(of_members)
                .map(|it| SpirvNestDecoration {
                    next: ptr::null(),
                    kind: it.kind().0,
                    name: arena.optional_text(it.kind().name()),
                    is_member: it.member().is_some(),
                    member: it.member().unwrap_or(0),
                    operands: operands(arena, it.operands()),
                });
            let records = records.collect();
            Ok(arena.list(records, |decoration| &mut decoration.next))
        },
    )
}
