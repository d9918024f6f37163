//! Which types may pass through a phi, and which may be stored in a Function variable.

use crate::binary::{AddressingModel, Capability, Decoration, Id, Opcode, StorageClass};
use crate::module::Type;

/// Whether values of a type may pass through an `OpPhi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PhiSupport {
    Full,
    /// `spirv-val` accepts the phi, but recomputing the value is better. This applies to an
    /// acceleration structure, and to a logical pointer, which a phi turns into a variable pointer
    /// that fewer instructions accept.
    Discouraged,
    Forbidden(PhiObstacle),
}

/// Why values of a type cannot pass through an `OpPhi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PhiObstacle {
    Void,
    LogicalPointer,
    /// An image, a sampler or a sampled image.
    Handle,
    /// The type contains 8- or 16-bit scalars that may only be loaded, stored and converted.
    StorageOnly,
}

bitflags::bitflags! {
    /// The properties of a type, or of its parts, that may restrict where its values can go.
    #[derive(Clone, Copy, Debug, Default)]
    pub(crate) struct Contents: u8 {
        const INT8 = 1;
        const INT16 = 1 << 1;
        const FLOAT16 = 1 << 2;
        /// A pointer, an image, a sampler or an acceleration structure.
        const REFERENCE = 1 << 3;
        /// An offset or a stride decoration.
        const LAYOUT = 1 << 4;
    }
}

impl Contents {
    /// The properties of `ty` itself, ignoring its parts and decorations.
    pub(crate) fn of(ty: Type<'_>) -> Self {
        match ty {
            Type::Int { width: 8, .. } => Self::INT8,
            Type::Int { width: 16, .. } => Self::INT16,
            Type::Float {
                width: 16,
                encoding: None,
            } => Self::FLOAT16,
            Type::Image(_)
            | Type::Sampler
            | Type::SampledImage { .. }
            | Type::Pointer { .. }
            | Type::Other(Opcode::TypeAccelerationStructureKHR) => Self::REFERENCE,
            _ => Self::empty(),
        }
    }

    pub(crate) fn of_decoration(decoration: Decoration) -> Self {
        match decoration {
            Decoration::ArrayStride | Decoration::Offset => Self::LAYOUT,
            _ => Self::empty(),
        }
    }
}

/// The types and capabilities of a module, or of a draft of one.
pub(crate) trait Declarations {
    fn ty(&self, id: Id) -> Option<Type<'_>>;

    /// Whether `capability` is declared or implied.
    fn has(&self, capability: Capability) -> bool;

    fn addressing(&self) -> Option<AddressingModel>;

    fn version(&self) -> (u8, u8);

    /// The properties of the type `ty` and of all its parts.
    fn contents(&self, ty: Id) -> Contents;

    /// Whether the rules of structured control flow are in force.
    fn is_shader(&self) -> bool {
        self.has(Capability::Shader)
    }

    fn can_pass_phi(&self, ty: Id) -> bool {
        !matches!(self.phi_support(ty), PhiSupport::Forbidden(_))
    }

    fn phi_support(&self, ty: Id) -> PhiSupport {
        let is_bindless = || self.has(Capability::BindlessTextureNV);
        let obstacle = match self.ty(ty) {
            Some(Type::Pointer { class, .. }) => return pointer_support(self, class),
            Some(Type::Other(Opcode::TypeAccelerationStructureKHR)) => {
                return PhiSupport::Discouraged;
            }
            Some(Type::Void) => PhiObstacle::Void,
            Some(Type::SampledImage { .. }) if !is_bindless() => PhiObstacle::Handle,
            Some(Type::Image(_) | Type::Sampler) if self.is_shader() && !is_bindless() => {
                PhiObstacle::Handle
            }
            _ if !is_plain(self, ty) && is_storage_only(self, ty) => PhiObstacle::StorageOnly,
            _ => return PhiSupport::Full,
        };
        PhiSupport::Forbidden(obstacle)
    }

    /// Whether a Function variable can hold the type with no further care.
    fn fits_a_variable(&self, ty: Id) -> bool {
        // Vulkan allows a type with an explicit layout in Function memory only up to SPIR-V 1.4.
        let mut obstacles = Contents::REFERENCE;
        obstacles.set(Contents::LAYOUT, self.version() > (1, 4));
        is_plain(self, ty) || !self.contents(ty).intersects(obstacles)
    }
}

/// Whether `ty` is a bool, a scalar of at least 32 bits, or a vector of those. Most values have
/// such a type, which needs no search through the module's types.
fn is_plain(declarations: &(impl Declarations + ?Sized), ty: Id) -> bool {
    let scalar = match declarations.ty(ty) {
        Some(Type::Vector { element, .. }) => declarations.ty(element),
        other => other,
    };
    matches!(
        scalar,
        Some(Type::Bool | Type::Int { width: 32.., .. } | Type::Float { width: 32.., .. })
    )
}

fn is_storage_only(declarations: &(impl Declarations + ?Sized), ty: Id) -> bool {
    let contents = declarations.contents(ty);
    let needs = [
        (Contents::INT8, Capability::Int8),
        (Contents::INT16, Capability::Int16),
        (Contents::FLOAT16, Capability::Float16),
    ];
    let is_unmet = |&(part, needed): &_| contents.contains(part) && !declarations.has(needed);
    declarations.is_shader() && needs.iter().any(is_unmet)
}

pub(crate) fn pointer_support(
    declarations: &(impl Declarations + ?Sized),
    class: StorageClass,
) -> PhiSupport {
    let needed = match (declarations.addressing(), class) {
        (Some(AddressingModel::Physical32 | AddressingModel::Physical64), _)
        | (_, StorageClass::PhysicalStorageBuffer) => return PhiSupport::Full,
        (_, StorageClass::StorageBuffer) => Some(Capability::VariablePointersStorageBuffer),
        (_, StorageClass::Workgroup) => Some(Capability::VariablePointers),
        _ => None,
    };
    if needed.is_some_and(|capability| declarations.has(capability)) {
        PhiSupport::Discouraged
    } else {
        PhiSupport::Forbidden(PhiObstacle::LogicalPointer)
    }
}
