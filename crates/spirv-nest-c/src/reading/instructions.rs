//! Instructions and their operands.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use spirv_nest::{Id, Instruction, Module, Opcode, Operands};

use crate::answers::Question;
use crate::arena::Arena;
use crate::module::{SpirvNestModule, answer, invalid_id};
use crate::status::SpirvNestStatus;

/// One instruction.
#[repr(C)]
pub struct SpirvNestInstruction {
    /// The next instruction of the list, or null.
    pub next: *const SpirvNestInstruction,
    /// The opcode's number in SPIR-V.
    pub opcode: u32,
    /// The opcode's name without its "Op", or null if it is unknown.
    pub name: *const c_char,
    /// The instruction's offset, in words from the start of the module.
    pub offset: usize,
    /// The id that the instruction defines, or 0.
    pub result: u32,
    /// The type of the instruction's result, or 0.
    pub result_type: u32,
    /// All the instruction's words in this machine's byte order. The first holds the word count and
    /// the opcode.
    pub words: *const u32,
    /// The instruction's first operand after the result and its type, or null.
    pub operands: *const SpirvNestOperand,
    /// Whether the operands are followed by words that cannot be decoded, as after an unknown
    /// enumerant.
    pub has_unknown_operands: bool,
}

/// One operand.
#[repr(C)]
pub struct SpirvNestOperand {
    /// The next operand of the instruction, or null.
    pub next: *const SpirvNestOperand,
    /// The operand's kind in Khronos' grammar, such as "IdRef", "LiteralString" or "StorageClass".
    pub kind: *const c_char,
    /// Where the operand starts among its instruction's words.
    pub index: usize,
    /// How many words the operand has.
    pub word_count: usize,
    /// The id, or 0 if the operand is not an id.
    pub id: u32,
    /// The bits of a number of at most 64 bits, of an enumerant or of a mask. Otherwise 0.
    pub number: u64,
    /// In UTF-8: a string itself, an enumerant's name, a mask as in "Lod|ConstOffset", an id as in
    /// "%7", or a number's bits in decimal.
    pub text: *const c_char,
}

/// Gives the first of the instructions before the module's first function, or null: capabilities,
/// extensions, names, decorations, types, constants and variables.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_globals(
    module: Option<&SpirvNestModule>,
    first: Option<&mut MaybeUninit<*const SpirvNestInstruction>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Globals,
        first,
        "first",
        |arena, handle| {
            let globals =
                (handle.module.instructions()).take_while(|it| it.opcode() != Opcode::Function);
            Ok(instructions(arena, &handle.module, globals))
        },
    )
}

/// Gives the instruction that defines `id`, or null if no known one does.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_definition(
    module: Option<&SpirvNestModule>,
    id: u32,
    definition: Option<&mut MaybeUninit<*const SpirvNestInstruction>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Definition(id),
        definition,
        "definition",
        |arena, handle| {
            Ok(instructions(
                arena,
                &handle.module,
                handle.module.definition(Id(id)),
            ))
        },
    )
}

/// Gives the list of the straight-line instructions of the block `label`, followed by its
/// terminator. Phis and the merge instruction are left out, since the tree has them.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_instructions(
    module: Option<&SpirvNestModule>,
    label: u32,
    first: Option<&mut MaybeUninit<*const SpirvNestInstruction>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Instructions(label),
        first,
        "first",
        |arena, handle| {
            let module = &handle.module;
            let block = module
                .definition(Id(label))
                .and_then(|it| module.block_of(it));
            let block = (block.filter(|it| it.label().0 == label))
                .ok_or_else(|| invalid_id(label, "label"))?;
            Ok(instructions(
                arena,
                module,
                block.instructions().chain(block.terminator()),
            ))
        },
    )
}

fn instructions<'m>(
    arena: &mut Arena,
    module: &Module<'_>,
    all: impl IntoIterator<Item = Instruction<'m>>,
) -> *const SpirvNestInstruction {
    let record = |it: Instruction<'m>| SpirvNestInstruction {
        next: ptr::null(),
        opcode: it.opcode().0.into(),
        name: arena.optional_text(it.opcode().name()),
        offset: it.offset(),
        result: it.result_id().map_or(0, |id| id.0),
        result_type: it.result_type().map_or(0, |id| id.0),
        words: it.words().as_ptr(),
        operands: operands(arena, module.operands(it)),
        has_unknown_operands: module.operands(it).any(|operand| operand.is_err()),
    };
    let records = all.into_iter().map(record).collect();
    arena.list(records, |instruction| &mut instruction.next)
}

pub(super) fn operands(arena: &mut Arena, operands: Operands<'_>) -> *const SpirvNestOperand {
    let records = operands.flatten().map(|it| SpirvNestOperand {
        next: ptr::null(),
        kind: arena.text(it.kind().name()),
        index: it.index(),
        word_count: it.words().len(),
        id: it.id().map_or(0, |id| id.0),
        number: it.number().unwrap_or(0),
        text: arena.text(&it.string().unwrap_or_else(|| it.to_string().into())),
    });
    let records = records.collect();
    arena.list(records, |operand| &mut operand.next)
}
