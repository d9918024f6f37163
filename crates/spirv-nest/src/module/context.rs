//! What a module's declarations mean for the control flow of its functions.

use std::cell::OnceCell;

use rspirv::dr;
use spirv::{AddressingModel, Capability, ExecutionMode, StorageClass};

use super::{Function, Module, Type};
use crate::binary::{Id, Opcode};
use crate::collections::Set;

/// Building one reads only the module's first few instructions, and the calls of those functions
/// that reconverge maximally.
pub(crate) struct Context<'m> {
    module: &'m Module<'m>,
    /// Declared or implied.
    capabilities: Set<Capability>,
    addressing: Option<AddressingModel>,
    maximally_reconverging: Set<Id>,
    storage_only_types: OnceCell<Set<Id>>,
    unstorable_types: OnceCell<Set<Id>>,
    has_unknown_opcodes: OnceCell<bool>,
}

/// Whether values of a type may pass through an `OpPhi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passage {
    Free,
    /// `spirv-val` lets it through, but it is better made again: a logical pointer that comes out as
    /// a variable pointer, which fewer instructions accept, or an acceleration structure.
    Tolerated,
    Barred(Bar),
}

/// Why values of a type cannot pass through an `OpPhi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bar {
    Void,
    LogicalPointer,
    /// An image, a sampler or a sampled image.
    Handle,
    /// It holds 8- or 16-bit scalars that may only be loaded, stored and converted.
    StorageOnly,
}

impl<'m> Context<'m> {
    pub(crate) fn new(module: &'m Module<'m>) -> Self {
        const MAXIMAL: u32 = ExecutionMode::MaximallyReconvergesKHR as u32;

        let (mut declared, mut entry_points, mut addressing) = (Vec::new(), Vec::new(), None);
        for instruction in module.globals() {
            match (instruction.opcode(), instruction.words_from(1)) {
                (Opcode::Capability, &[number]) => declared.extend(Capability::from_u32(number)),
                (Opcode::MemoryModel, &[model, _]) => addressing = AddressingModel::from_u32(model),
                (Opcode::ExecutionMode, &[function, MAXIMAL]) => entry_points.push(Id(function)),
                (Opcode::Name | Opcode::Decorate | Opcode::TypeVoid, _) => break,
                _ => {}
            }
        }
        Self {
            module,
            capabilities: closure(declared, |capability| {
                dr::Operand::from(capability).required_capabilities()
            }),
            addressing,
            maximally_reconverging: closure(entry_points, |id| callees(module, id)),
            storage_only_types: OnceCell::new(),
            unstorable_types: OnceCell::new(),
            has_unknown_opcodes: OnceCell::new(),
        }
    }

    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Whether the rules of structured control flow are in force.
    pub(crate) fn is_shader(&self) -> bool {
        self.has(Capability::Shader)
    }

    pub(crate) fn addressing(&self) -> Option<AddressingModel> {
        self.addressing
    }

    /// Whether an entry point with the mode `MaximallyReconvergesKHR` is or calls `function`.
    pub(crate) fn reconverges_maximally(&self, function: Function<'_>) -> bool {
        self.maximally_reconverging.contains(&function.id())
    }

    /// Whether the two labels of an `OpBranchConditional` in `function` must differ.
    pub(crate) fn needs_distinct_targets(&self, function: Function<'_>) -> bool {
        self.module.version() >= (1, 6) || self.reconverges_maximally(function)
    }

    /// If so, an id without a known definition may still have one.
    pub(crate) fn has_unknown_opcodes(&self) -> bool {
        let mut opcodes = self.module.instructions().map(|it| it.opcode());
        *self
            .has_unknown_opcodes
            .get_or_init(|| opcodes.any(|opcode| opcode.name().is_none()))
    }

    pub(crate) fn can_pass_phi(&self, ty: Id) -> bool {
        !matches!(self.passage(ty), Passage::Barred(_))
    }

    pub(crate) fn passage(&self, ty: Id) -> Passage {
        let is_bindless = || self.has(Capability::BindlessTextureNV);
        Passage::Barred(match self.module.ty(ty) {
            Some(Type::Pointer { class, .. }) => return self.pointer_passage(class),
            Some(Type::Other(Opcode::TypeAccelerationStructureKHR)) => return Passage::Tolerated,
            Some(Type::Void) => Bar::Void,
            Some(Type::SampledImage { .. }) if !is_bindless() => Bar::Handle,
            Some(Type::Image { .. } | Type::Sampler) if self.is_shader() && !is_bindless() => {
                Bar::Handle
            }
            _ if self.is_shader() && self.storage_only_types().contains(&ty) => Bar::StorageOnly,
            _ => return Passage::Free,
        })
    }

    fn pointer_passage(&self, class: u32) -> Passage {
        let needed = match (self.addressing, StorageClass::from_u32(class)) {
            (Some(AddressingModel::Physical32 | AddressingModel::Physical64), _)
            | (_, Some(StorageClass::PhysicalStorageBuffer)) => return Passage::Free,
            (_, Some(StorageClass::StorageBuffer)) => {
                Some(Capability::VariablePointersStorageBuffer)
            }
            (_, Some(StorageClass::Workgroup)) => Some(Capability::VariablePointers),
            _ => None,
        };
        if needed.is_some_and(|capability| self.has(capability)) {
            Passage::Tolerated
        } else {
            Passage::Barred(Bar::LogicalPointer)
        }
    }

    /// Whether a Function variable can hold the type with no further care: it has no pointer, no
    /// handle and no explicit layout in it.
    pub(crate) fn fits_a_variable(&self, ty: Id) -> bool {
        !self
            .unstorable_types
            .get_or_init(|| unstorable_types(self.module))
            .contains(&ty)
    }

    /// A type is declared after its parts, so one pass finds them all.
    fn storage_only_types(&self) -> &Set<Id> {
        self.storage_only_types.get_or_init(|| {
            let mut types = Set::default();
            let declarations = self
                .module
                .globals()
                .filter(|it| (Opcode::TypeInt..=Opcode::TypeStruct).contains(&it.opcode()));
            for id in declarations.filter_map(|declaration| declaration.id(1)) {
                if self.is_storage_only(id, &types) {
                    types.insert(id);
                }
            }
            types
        })
    }

    fn is_storage_only(&self, ty: Id, known: &Set<Id>) -> bool {
        match self.module.ty(ty) {
            Some(Type::Int { width: 8, .. }) => !self.has(Capability::Int8),
            Some(Type::Int { width: 16, .. }) => !self.has(Capability::Int16),
            Some(Type::Float {
                width: 16,
                encoding: None,
            }) => !self.has(Capability::Float16),
            Some(
                Type::Vector { element: part, .. }
                | Type::Matrix { column: part, .. }
                | Type::Array { element: part, .. },
            ) => known.contains(&part),
            Some(Type::Struct { members }) => members.iter().any(|&it| known.contains(&Id(it))),
            _ => false,
        }
    }
}

fn unstorable_types(module: &Module<'_>) -> Set<Id> {
    const STRIDE: u32 = spirv::Decoration::ArrayStride as u32;
    const OFFSET: u32 = spirv::Decoration::Offset as u32;

    // Vulkan allows a layout in Function memory up to SPIR-V 1.4.
    let forbids_layouts = module.version() > (1, 4);
    let mut types = Set::default();
    for global in module.globals() {
        let Some(id) = global.id(1) else { continue };
        let is_unstorable = match (global.opcode(), global.words_from(2)) {
            (Opcode::Decorate, [STRIDE, ..]) | (Opcode::MemberDecorate, [_, OFFSET, ..]) => {
                forbids_layouts
            }
            (Opcode::TypeArray, [element, _]) => types.contains(&Id(*element)),
            (Opcode::TypeStruct, members) => {
                members.iter().any(|&member| types.contains(&Id(member)))
            }
            (opcode, _) => matches!(
                opcode,
                Opcode::TypeImage
                    | Opcode::TypeSampler
                    | Opcode::TypeSampledImage
                    | Opcode::TypeAccelerationStructureKHR
                    | Opcode::TypePointer
                    | Opcode::TypeUntypedPointerKHR
            ),
        };
        types.extend(is_unstorable.then_some(id));
    }
    types
}

/// `pending` and all that `next` leads to from there.
fn closure<T: Copy + Eq + std::hash::Hash>(
    mut pending: Vec<T>,
    next: impl Fn(T) -> Vec<T>,
) -> Set<T> {
    let mut found = Set::default();
    while let Some(item) = pending.pop() {
        if found.insert(item) {
            pending.extend(next(item));
        }
    }
    found
}

fn callees(module: &Module<'_>, caller: Id) -> Vec<Id> {
    let instructions = module.function(caller).into_iter();
    instructions
        .flat_map(Function::instructions)
        .filter(|instruction| instruction.opcode() == Opcode::FunctionCall)
        .filter_map(|call| call.id(3))
        .collect()
}
