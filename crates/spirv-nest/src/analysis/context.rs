//! What a module's declarations mean for the control flow of its functions.

use std::cell::OnceCell;

use crate::analysis::CallGraph;
use crate::binary::{
    AddressingModel, Capability, Decoration, ExecutionMode, Id, Opcode, StorageClass,
};
use crate::collections::Set;
use crate::module::{Function, Module, Type};

/// Building one reads only the module's first few instructions, and the calls of those functions
/// that reconverge maximally.
pub(crate) struct Context<'m> {
    module: &'m Module<'m>,
    /// Declared or implied.
    capabilities: Vec<Capability>,
    addressing: Option<AddressingModel>,
    maximally_reconverging: Set<Id>,
    storage_only_types: OnceCell<Set<Id>>,
    unstorable_types: OnceCell<Set<Id>>,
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
        const MAXIMAL: u32 = ExecutionMode::MaximallyReconvergesKHR.0;

        let (mut capabilities, mut entry_points, mut addressing) = (Vec::new(), Vec::new(), None);
        for instruction in module.preamble() {
            match (instruction.opcode(), instruction.words_from(1)) {
                (Opcode::Capability, &[number]) => declare(Capability(number), &mut capabilities),
                (Opcode::MemoryModel, &[model, _]) => addressing = Some(AddressingModel(model)),
                (Opcode::ExecutionMode, &[function, MAXIMAL]) => entry_points.push(Id(function)),
                _ => {}
            }
        }
        let mut maximally_reconverging = Set::default();
        if !entry_points.is_empty() {
            maximally_reconverging.extend(CallGraph::new(module).reachable_from(entry_points));
        }
        Self {
            module,
            capabilities,
            addressing,
            maximally_reconverging,
            storage_only_types: OnceCell::new(),
            unstorable_types: OnceCell::new(),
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
            Some(Type::Image(_) | Type::Sampler) if self.is_shader() && !is_bindless() => {
                Bar::Handle
            }
            Some(scalar) if is_plain_scalar(scalar) => return Passage::Free,
            Some(Type::Vector { element, .. })
                if self.module.ty(element).is_some_and(is_plain_scalar) =>
            {
                return Passage::Free;
            }
            _ if self.is_shader() && self.storage_only_types().contains(&ty) => Bar::StorageOnly,
            _ => return Passage::Free,
        })
    }

    fn pointer_passage(&self, class: StorageClass) -> Passage {
        let needed = match (self.addressing, class) {
            (Some(AddressingModel::Physical32 | AddressingModel::Physical64), _)
            | (_, StorageClass::PhysicalStorageBuffer) => return Passage::Free,
            (_, StorageClass::StorageBuffer) => Some(Capability::VariablePointersStorageBuffer),
            (_, StorageClass::Workgroup) => Some(Capability::VariablePointers),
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
            for (id, ty) in self.module.types() {
                if self.is_storage_only(ty, &types) {
                    types.insert(id);
                }
            }
            types
        })
    }

    fn is_storage_only(&self, ty: Type<'_>, known: &Set<Id>) -> bool {
        match ty {
            Type::Int { width: 8, .. } => !self.has(Capability::Int8),
            Type::Int { width: 16, .. } => !self.has(Capability::Int16),
            Type::Float {
                width: 16,
                encoding: None,
            } => !self.has(Capability::Float16),
            Type::Struct { members } => members.iter().any(|member| known.contains(&member)),
            _ => ty.part(0).is_some_and(|part| known.contains(&part)),
        }
    }
}

/// Such scalars and their vectors are most values, and need no search through all the types.
fn is_plain_scalar(ty: Type<'_>) -> bool {
    matches!(
        ty,
        Type::Bool | Type::Int { width: 32.., .. } | Type::Float { width: 32.., .. }
    )
}

/// Adds a known capability and those that it implies. The grammar bounds the list and the recursion.
fn declare(capability: Capability, declared: &mut Vec<Capability>) {
    if !declared.contains(&capability) && capability.name().is_some() {
        declared.push(capability);
        for &implied in capability.implies() {
            declare(implied, declared);
        }
    }
}

fn unstorable_types(module: &Module<'_>) -> Set<Id> {
    const STRIDE: u32 = Decoration::ArrayStride.0;
    const OFFSET: u32 = Decoration::Offset.0;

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
