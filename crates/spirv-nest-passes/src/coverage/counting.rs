//! The buffer, and the function that raises one of its counters. The function has no branch, so
//! it adds no divergence.

use spirv_nest::{
    Capability, Decoration, EditError, Editor, FunctionBuilder, GlobalsEditor, Id, Module, Opcode,
    StorageClass,
};

use super::InstrumentOptions;
use crate::cursor::words;

/// Scopes, and a group operation.
const DEVICE: u32 = 1;
const SUBGROUP: u32 = 3;
const QUEUE_FAMILY: u32 = 5;
const EXCLUSIVE_SCAN: u32 = 2;

/// The version of SPIR-V that made the storage class StorageBuffer and subgroups core.
pub(super) const VULKAN_1_1: (u8, u8) = (1, 3);

/// Private variables that each entry point sets, since the built-ins behind them differ by stage.
#[derive(Clone, Copy)]
pub(super) struct LaneState {
    pub(super) subgroup_size: Id,
    /// 0 in a helper invocation, and otherwise 1.
    pub(super) is_counted: Id,
}

pub(super) struct Counting {
    /// Takes the index of a counter's first word, and 0 or 1 to add to it.
    pub(super) function: Id,
    pub(super) void: Id,
    pub(super) lanes: Option<LaneState>,
}

impl Counting {
    pub(super) fn new(
        editor: &mut Editor<'_>,
        module: &Module<'_>,
        options: &InstrumentOptions,
        words: u32,
    ) -> Result<Self, EditError> {
        let mut globals = editor.globals();
        let (void, uint) = (
            globals.declare_type(Opcode::TypeVoid, &[])?,
            globals.declare_type(Opcode::TypeInt, &[32, 0])?,
        );
        let (class, buffer) = declare_buffer(&mut globals, module, options, uint, words)?;
        let mut lanes = None;
        if options.lanes {
            globals.add_capability(Capability::GroupNonUniform);
            globals.add_capability(Capability::GroupNonUniformArithmetic);
            let one = globals.declare_constant(Opcode::Constant, uint, &[1])?;
            let [subgroup_size, is_counted] =
                [(); 2].map(|()| globals.add_variable(StorageClass::Private, uint, Some(one)));
            lanes = Some(LaneState {
                subgroup_size: subgroup_size?,
                is_counted: is_counted?,
            });
        }
        let has_vulkan_model = module
            .capabilities()
            .any(|it| it == Capability::VulkanMemoryModel);
        let scope = if has_vulkan_model {
            QUEUE_FAMILY
        } else {
            DEVICE
        };
        let function = editor.add_function(void, &[uint, uint], |builder| {
            let (index, amount) = (builder.params()[0], builder.params()[1]);
            let boolean = builder.globals().declare_type(Opcode::TypeBool, &[])?;
            let mut body = Body {
                builder,
                boolean,
                uint,
                class,
                buffer,
                scope,
            };
            body.add(index, amount)?;
            lanes.map_or(Ok(()), |state| body.add_subgroup(index, state))?;
            builder.end(builder.entry(), Opcode::Return, &[])
        })?;
        editor.globals().set_name(function, "coverage_count")?;
        Ok(Self {
            function,
            void,
            lanes,
        })
    }
}

fn declare_buffer(
    globals: &mut GlobalsEditor<'_>,
    module: &Module<'_>,
    options: &InstrumentOptions,
    uint: Id,
    words: u32,
) -> Result<(StorageClass, Id), EditError> {
    let (class, kind) = match module.version() < VULKAN_1_1 {
        true => (StorageClass::Uniform, Decoration::BufferBlock),
        false => (StorageClass::StorageBuffer, Decoration::Block),
    };
    let length = globals.declare_constant(Opcode::Constant, uint, &[words])?;
    let array = globals.add_type(Opcode::TypeArray, &[uint.0, length.0])?;
    let block = globals.add_type(Opcode::TypeStruct, &[array.0])?;
    let buffer = globals.add_variable(class, block, None)?;
    globals.decorate(array, Decoration::ArrayStride, &[4])?;
    globals.decorate(block, kind, &[])?;
    globals.decorate_member(block, 0, Decoration::Offset, &[0])?;
    globals.decorate(buffer, Decoration::DescriptorSet, &[options.set])?;
    globals.decorate(buffer, Decoration::Binding, &[options.binding])?;
    globals.set_name(buffer, "coverage")?;
    Ok((class, buffer))
}

/// The one block of the counting function.
struct Body<'b, 'e> {
    builder: &'b mut FunctionBuilder<'e>,
    boolean: Id,
    uint: Id,
    class: StorageClass,
    buffer: Id,
    scope: u32,
}

impl Body<'_, '_> {
    fn compute(&mut self, opcode: Opcode, ty: Id, operands: &[Id]) -> Result<Id, EditError> {
        self.builder
            .compute(self.builder.entry(), opcode, ty, &words(operands))
    }

    fn uint(&mut self, value: u32) -> Result<Id, EditError> {
        self.builder
            .globals()
            .declare_constant(Opcode::Constant, self.uint, &[value])
    }

    /// Adds atomically, and returns the old value of the word.
    fn add_to_word(&mut self, index: Id, amount: Id) -> Result<Id, EditError> {
        let (zero, scope) = (self.uint(0)?, self.uint(self.scope)?);
        let ty = self
            .builder
            .globals()
            .declare_type(Opcode::TypePointer, &[self.class.0, self.uint.0])?;
        let word = self.compute(Opcode::AccessChain, ty, &[self.buffer, zero, index])?;
        self.compute(Opcode::AtomicIAdd, self.uint, &[word, scope, zero, amount])
    }

    /// Adds to a 64-bit count. The invocation that makes the low word wrap around carries into the high one.
    fn add(&mut self, index: Id, amount: Id) -> Result<(), EditError> {
        let (zero, one, old) = (
            self.uint(0)?,
            self.uint(1)?,
            self.add_to_word(index, amount)?,
        );
        let new = self.compute(Opcode::IAdd, self.uint, &[old, amount])?;
        let wraps = self.compute(Opcode::ULessThan, self.boolean, &[new, old])?;
        let carry = self.compute(Opcode::Select, self.uint, &[wraps, one, zero])?;
        let high = self.compute(Opcode::IAdd, self.uint, &[index, one])?;
        self.add_to_word(high, carry).map(drop)
    }

    /// The first lane that is no helper adds the size of its subgroup. Electing could pick a helper.
    fn add_subgroup(&mut self, index: Id, state: LaneState) -> Result<(), EditError> {
        let (zero, two, subgroup) = (self.uint(0)?, self.uint(2)?, self.uint(SUBGROUP)?);
        let is_counted = self.compute(Opcode::Load, self.uint, &[state.is_counted])?;
        let before = self.compute(
            Opcode::GroupNonUniformIAdd,
            self.uint,
            &[subgroup, Id(EXCLUSIVE_SCAN), is_counted],
        )?;
        let is_first = self.compute(Opcode::IEqual, self.boolean, &[before, zero])?;
        let size = self.compute(Opcode::Load, self.uint, &[state.subgroup_size])?;
        let amount = self.compute(Opcode::Select, self.uint, &[is_first, size, zero])?;
        let index = self.compute(Opcode::IAdd, self.uint, &[index, two])?;
        self.add(index, amount)
    }
}
