//! The counter buffer, and the function that increments one of its counters. The function has no
//! branch, so it adds no divergence.

use spirv_nest::op::MemoryOperands;
use spirv_nest::{
    Capability, Cursor, Decoration, EditError, Editor, GroupOperation, Id, MemorySemantics, Opcode,
    Scope, StorageClass, Type,
};

use super::InstrumentOptions;

/// The version of SPIR-V that made the storage class StorageBuffer and subgroups core.
pub(super) const VULKAN_1_1: (u8, u8) = (1, 3);

/// The number of words in a 64-bit count. A counter holds a count of invocations and, if lanes are
/// counted, a count of lanes.
const WORDS_PER_COUNT: u32 = 2;

/// The Private variables that counting lanes reads. Each entry point sets them, since the built-ins
/// that they come from differ by stage.
#[derive(Clone, Copy)]
pub(super) struct LaneState {
    pub(super) subgroup_size: Id,
    /// 0 in a helper invocation, and otherwise 1.
    pub(super) is_counted: Id,
}

impl LaneState {
    /// Declares the variables, and the capabilities that counting lanes needs.
    pub(super) fn declare(editor: &mut Editor<'_>) -> Result<Self, EditError> {
        let (uint, one) = (editor.uint_type()?, editor.uint(1)?);
        let mut globals = editor.globals();
        globals.add_capability(Capability::GroupNonUniform);
        globals.add_capability(Capability::GroupNonUniformArithmetic);
        Ok(Self {
            subgroup_size: globals.add_variable(StorageClass::Private, uint, Some(one))?,
            is_counted: globals.add_variable(StorageClass::Private, uint, Some(one))?,
        })
    }
}

/// Declares the storage buffer, as an array of `words` words.
pub(super) fn declare_buffer(
    editor: &mut Editor<'_>,
    options: &InstrumentOptions,
    words: u32,
) -> Result<Id, EditError> {
    let (class, kind) = match editor.version() < VULKAN_1_1 {
        true => (StorageClass::Uniform, Decoration::BufferBlock),
        false => (StorageClass::StorageBuffer, Decoration::Block),
    };
    let (uint, length) = (editor.uint_type()?, editor.uint(words)?);
    let mut globals = editor.globals();
    let array = globals.add_type(Opcode::TypeArray, &[uint.0, length.0])?;
    let block = globals.add_type(Opcode::TypeStruct, &[array.0])?;
    let buffer = globals.add_variable(class, block, None)?;
    globals.decorate(array, Decoration::ArrayStride, &[u32::BITS / 8])?;
    globals.decorate(block, kind, &[])?;
    globals.decorate_member(block, 0, Decoration::Offset, &[0])?;
    globals.decorate(buffer, Decoration::DescriptorSet, &[options.set])?;
    globals.decorate(buffer, Decoration::Binding, &[options.binding])?;
    globals.set_name(buffer, "coverage")?;
    Ok(buffer)
}

/// Adds the counting function. It takes the index of a counter's first word, and 0 or 1 to add to it.
pub(super) fn add_function(
    editor: &mut Editor<'_>,
    buffer: Id,
    lanes: Option<LaneState>,
) -> Result<Id, EditError> {
    let (void, uint) = (editor.type_id(Type::Void)?, editor.uint_type()?);
    let function = editor.add_function(void, &[uint, uint], |builder| {
        let (index, amount) = (builder.params()[0], builder.params()[1]);
        let mut cursor = builder.append_to(builder.entry())?;
        add_to_count(&mut cursor, buffer, index, amount)?;
        if let Some(state) = lanes {
            let (amount, offset) = (
                lanes_to_add(&mut cursor, state)?,
                cursor.uint(WORDS_PER_COUNT)?,
            );
            let index = cursor.ins().i_add(uint, index, offset)?;
            add_to_count(&mut cursor, buffer, index, amount)?;
        }
        builder.return_from(builder.entry(), None)
    })?;
    editor.globals().set_name(function, "coverage_count")?;
    Ok(function)
}

/// Adds to a word atomically, and returns its old value.
fn add_to_word(
    cursor: &mut Cursor<'_>,
    buffer: Id,
    index: Id,
    amount: Id,
) -> Result<Id, EditError> {
    let scope = match cursor.has_capability(Capability::VulkanMemoryModel) {
        true => Scope::QueueFamily,
        false => Scope::Device,
    };
    let (uint, member) = (cursor.uint_type()?, cursor.uint(0)?);
    let (scope, relaxed) = (cursor.uint(scope.0)?, cursor.uint(MemorySemantics::None.0)?);
    let word = cursor.pointer_to(buffer, &[member, index])?;
    cursor
        .ins()
        .atomic_i_add(uint, word, scope, relaxed, amount)
}

/// Adds to a 64-bit count. The invocation that makes the low word wrap around carries into the high one.
fn add_to_count(
    cursor: &mut Cursor<'_>,
    buffer: Id,
    index: Id,
    amount: Id,
) -> Result<(), EditError> {
    let (boolean, uint) = (cursor.bool_type()?, cursor.uint_type()?);
    let (zero, one) = (cursor.uint(0)?, cursor.uint(1)?);
    let old = add_to_word(cursor, buffer, index, amount)?;
    let new = cursor.ins().i_add(uint, old, amount)?;
    let wraps = cursor.ins().u_less_than(boolean, new, old)?;
    let carry = cursor.ins().select(uint, wraps, one, zero)?;
    let high = cursor.ins().i_add(uint, index, one)?;
    add_to_word(cursor, buffer, high, carry).map(drop)
}

/// The amount to add to the count of lanes: the subgroup's size in its first active lane that is
/// not a helper, and zero in the later lanes. `OpGroupNonUniformElect` is not used, because it
/// could pick a helper, whose atomics have no effect.
fn lanes_to_add(cursor: &mut Cursor<'_>, state: LaneState) -> Result<Id, EditError> {
    let (boolean, uint) = (cursor.bool_type()?, cursor.uint_type()?);
    let (zero, subgroup) = (cursor.uint(0)?, cursor.uint(Scope::Subgroup.0)?);
    let is_counted = cursor
        .ins()
        .load(uint, state.is_counted, MemoryOperands::NONE)?;
    let scan = GroupOperation::ExclusiveScan;
    let before = (cursor.ins()).group_non_uniform_i_add(uint, subgroup, scan, is_counted, None)?;
    let is_first = cursor.ins().i_equal(boolean, before, zero)?;
    let size = cursor
        .ins()
        .load(uint, state.subgroup_size, MemoryOperands::NONE)?;
    cursor.ins().select(uint, is_first, size, zero)
}
