//! The flat table of the types that the interface refers to.
//!
//! The types are sorted as the module declares them, which puts parts before their aggregates. So one pass
//! computes every size, whatever the depth and the sharing. Explicit layouts come from [`TypeTable`].

use std::ops::Index;

use super::budget::{Budget, record_cost};
use super::constants::Constants;
use super::{ReflectError, Result};
use crate::binary::{Dim, Id, ImageFormat, Opcode, StorageClass};
use crate::module::{self, IdMap, ImageType, Module, TypeTable};

/// The position of a type in [`Reflection::types`](super::Reflection::types).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeIndex(u32);

impl TypeIndex {
    /// The position as a number.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub(super) fn below(count: usize) -> impl Iterator<Item = Self> {
        (0..count as u32).map(Self)
    }
}

/// A type with its explicit layout.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Type {
    /// The type's result id.
    pub id: Id,
    /// The type's debug name.
    pub name: Option<String>,
    /// What the type is made of.
    pub kind: TypeKind,
    /// The type's size in a buffer, in bytes. A runtime array counts as empty, and a struct ends
    /// with its last fixed-size member. `None` if the type has no explicit layout, or if the size
    /// overflows or cannot be evaluated. A matrix has a size only as a [`Member`].
    pub size: Option<u64>,
}

impl Type {
    /// The members of a struct. Other types have none.
    pub fn members(&self) -> &[Member] {
        match &self.kind {
            TypeKind::Struct { members } => members,
            _ => &[],
        }
    }
}

/// What a [`Type`] is made of. Widths are in bits, and strides in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of SPIR-V")]
pub enum TypeKind {
    Bool,
    Int {
        width: u32,
        is_signed: bool,
    },
    Float {
        width: u32,
        /// The `FPEncoding` enumerant, unless the encoding is IEEE 754's.
        encoding: Option<u32>,
    },
    Vector {
        element: TypeIndex,
        count: u32,
    },
    Matrix {
        column: TypeIndex,
        count: u32,
    },
    Array {
        element: TypeIndex,
        length: Length,
        stride: Option<u32>,
    },
    Struct {
        members: Vec<Member>,
    },
    /// A pointer, such as a buffer reference. Types can form a cycle through its pointee.
    Pointer {
        class: StorageClass,
        /// `None` for an untyped pointer.
        pointee: Option<TypeIndex>,
        /// How far it moves for each element, if the shader indexes it like an array.
        stride: Option<u32>,
    },
    Image(Image),
    Sampler,
    SampledImage(Image),
    AccelerationStructure,
    /// Any other type. It has no opcode if it is newer than this release.
    Other(Option<Opcode>),
}

/// The number of elements of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// A constant, or the value of a specialization constant in this reflection.
    Fixed(u64),
    /// The host decides it, by what it binds.
    Runtime,
    /// It cannot be evaluated, or is not positive.
    Unknown,
}

impl Length {
    /// The number, if it is fixed.
    pub fn fixed(self) -> Option<u64> {
        match self {
            Self::Fixed(length) => Some(length),
            _ => None,
        }
    }

    /// The number of elements in two dimensions of an array together.
    pub(super) fn times(self, inner: Self) -> Self {
        match (self, inner) {
            (Self::Runtime, _) | (_, Self::Runtime) => Self::Runtime,
            (Self::Fixed(outer), Self::Fixed(inner)) => {
                (outer.checked_mul(inner)).map_or(Self::Unknown, Self::Fixed)
            }
            _ => Self::Unknown,
        }
    }
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// The member's debug name.
    pub name: Option<String>,
    /// The member's type.
    pub ty: TypeIndex,
    /// The member's distance from the start of the struct, in bytes.
    pub offset: Option<u32>,
    /// The member's size in bytes, as for [`Type::size`].
    pub size: Option<u64>,
    /// For a matrix or an array of matrices, the bytes from one column or row to the next.
    pub matrix_stride: Option<u32>,
    /// Whether a matrix in this member is stored row by row.
    pub is_row_major: bool,
}

/// The shape and the texels of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The image's dimensionality.
    pub dim: Dim,
    /// Whether the image has layers.
    pub is_arrayed: bool,
    /// Whether each texel has several samples.
    pub is_multisampled: bool,
    /// Whether the image is declared as a depth image. Not every compiler declares that, so also
    /// look for [`Access::COMPARE`](super::Access::COMPARE).
    pub is_depth: bool,
    /// Whether the image is declared for use without a sampler.
    pub is_storage: bool,
    /// The format of the image's texels.
    pub format: ImageFormat,
    /// The kind of number that reading the image gives.
    pub sample_type: SampleType,
}

/// The kind of number that reading an image gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are those of Vulkan")]
pub enum SampleType {
    Float,
    Sint,
    Uint,
}

impl SampleType {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "float",
            Self::Sint => "sint",
            Self::Uint => "uint",
        }
    }
}

/// A size and an alignment by the `std430` rules, which Vulkan uses to bound shared memory.
#[derive(Clone, Copy)]
pub(super) struct Std430 {
    pub(super) size: u64,
    alignment: u64,
}

impl Std430 {
    fn scalar(size: u64) -> Option<Self> {
        let alignment = size;
        (size > 0).then_some(Self { size, alignment })
    }

    fn vector(self, count: u32) -> Option<Self> {
        Some(Self {
            size: self.size.checked_mul(count.into())?,
            alignment: (self.alignment).checked_mul(if count == 2 { 2 } else { 4 })?,
        })
    }

    fn array(self, length: u64) -> Option<Self> {
        let size = (self.size.checked_next_multiple_of(self.alignment)?).checked_mul(length)?;
        Some(Self { size, ..self })
    }

    /// The layout of `parts` one after another, without padding at the end.
    pub(super) fn sequence(mut parts: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let (size, alignment) = (0, 1);
        parts.try_fold(Self { size, alignment }, |whole, part| {
            let Self { size, alignment } = part?;
            Some(Self {
                size: (whole.size.checked_next_multiple_of(alignment)?).checked_add(size)?,
                alignment: whole.alignment.max(alignment),
            })
        })
    }
}

/// What the other parts of reflection need to know about a type, beyond its public record.
struct Measures {
    std430: Option<Std430>,
    /// How many locations the type takes as an input or an output.
    locations: Option<u32>,
    /// The type inside all its array dimensions.
    innermost: TypeIndex,
    /// The product of all its array dimensions.
    elements: Length,
    /// The `SpecId`s from which the type's own length is computed.
    length_inputs: Vec<u32>,
    /// The `SpecId`s from which the length of any array in the type is computed.
    size_inputs: Vec<u32>,
    /// The steps that listing the type's members costs.
    cost: usize,
}

pub(super) struct Types {
    /// The index of each type, plus one.
    indexes: IdMap<u32>,
    table: Vec<Type>,
    measures: Vec<Measures>,
}

impl Types {
    pub(super) fn new(
        module: &Module<'_>,
        constants: &Constants<'_>,
        budget: &Budget,
    ) -> Result<Self> {
        let mut types = Self {
            indexes: IdMap::for_module(module),
            table: Vec::new(),
            measures: Vec::new(),
        };
        let order = types.number(module, constants)?;
        types.table.reserve_exact(order.len());
        types.measures.reserve_exact(order.len());
        let layouts = TypeTable::new(constants);
        for (_, id) in order {
            let declared = module.ty(id);
            let kind = types.kind_of(id, declared, module, &layouts)?;
            let length_inputs = match declared {
                Some(module::Type::Array { length, .. }) => constants.inputs_of(length)?,
                _ => Vec::new(),
            };
            (types.measures).push(types.measure(&kind, length_inputs, budget)?);
            types.table.push(Type {
                id,
                name: module.name(id).map(String::from),
                size: types.size_of(id, &kind, &layouts),
                kind,
            });
        }
        Ok(types)
    }

    /// Finds the types that the interface refers to, and gives each its index. Returns them in that
    /// order, each with the offset of its declaration.
    fn number(&mut self, module: &Module<'_>, constants: &Constants<'_>) -> Result<Vec<(u32, Id)>> {
        let mut pending = Vec::with_capacity(32);
        pending.extend(constants.settable.iter().map(|(_, it)| (it.ty, it.id)));
        for variable in module.variables() {
            if module.class_of(variable.id).is_none() {
                return Err(ReflectError::Malformed { id: variable.id });
            }
            if variable.class != StorageClass::Private {
                pending.extend(variable.pointee.map(|ty| (ty, variable.id)));
            }
        }
        let mut order = Vec::with_capacity(32);
        while let Some((id, user)) = pending.pop() {
            if self.indexes.get(id) != 0 {
                continue;
            }
            // Any number marks it as found, until the order is known.
            self.indexes.set(id, 1);
            order.push((module.definition_offset_or_zero(id) as u32, id));
            match module.ty(id) {
                Some(module::Type::Pointer { pointee, .. }) => {
                    pending.extend(pointee.map(|it| (it, id)));
                }
                Some(ty) => pending.extend(ty.parts().map(|it| (it, id))),
                None if module.definition(id).is_none() && module.has_unknown_opcodes() => {}
                None => return Err(ReflectError::NotAType { id, user }),
            }
        }
        order.sort_unstable_by_key(|&(offset, id)| u64::from(offset) << 32 | u64::from(id.0));
        for (number, &(_, id)) in (1..).zip(&order) {
            self.indexes.set(id, number);
        }
        Ok(order)
    }

    fn kind_of(
        &self,
        id: Id,
        declared: Option<module::Type<'_>>,
        module: &Module<'_>,
        layouts: &TypeTable<'_>,
    ) -> Result<TypeKind> {
        use module::Type as Declared;

        let Some(ty) = declared else {
            return Ok(TypeKind::Other(None));
        };
        let is_late = |&part: &Id| {
            self.index_of(part).index() >= self.table.len()
                && !matches!(module.ty(part), Some(Declared::Pointer { .. }))
        };
        if let Some(part) = ty.parts().find(is_late) {
            return Err(ReflectError::DeclaredLate { id: part, user: id });
        }
        let array = |element, length| TypeKind::Array {
            element: self.index_of(element),
            length,
            stride: layouts.array_stride(id),
        };
        let member = |member: module::Member| Member {
            name: module.member_name(id, member.index).map(String::from),
            ty: self.index_of(member.ty),
            offset: member.offset,
            size: match self.table.get(self.index_of(member.ty).index()) {
                Some(ty) if !matches!(ty.kind, TypeKind::Matrix { .. }) => ty.size,
                _ => layouts.size_of_member(member),
            },
            matrix_stride: member.matrix_stride,
            is_row_major: member.is_row_major,
        };
        Ok(match ty {
            Declared::Bool => TypeKind::Bool,
            Declared::Int { width, is_signed } => TypeKind::Int { width, is_signed },
            Declared::Float { width, encoding } => TypeKind::Float { width, encoding },
            Declared::Vector { element, count } => TypeKind::Vector {
                element: self.index_of(element),
                count,
            },
            Declared::Matrix { column, count } => TypeKind::Matrix {
                column: self.index_of(column),
                count,
            },
            Declared::Array { element, length } => {
                if module.definition(length).is_none() && !module.has_unknown_opcodes() {
                    let offset = module.definition_offset_or_zero(id);
                    return Err(ReflectError::Undefined { id: length, offset });
                }
                let length = layouts.array_length(id);
                array(element, length.map_or(Length::Unknown, Length::Fixed))
            }
            Declared::RuntimeArray { element } => array(element, Length::Runtime),
            Declared::Struct { .. } => TypeKind::Struct {
                members: layouts.members(id).map(member).collect(),
            },
            Declared::Pointer { class, pointee } => TypeKind::Pointer {
                class,
                pointee: pointee.map(|it| self.index_of(it)),
                stride: layouts.array_stride(id),
            },
            Declared::Image(image) => TypeKind::Image(describe_image(module, id, image)?),
            Declared::Sampler => TypeKind::Sampler,
            Declared::SampledImage { image } => {
                TypeKind::SampledImage(describe_sampled_image(module, id, image)?)
            }
            Declared::Other(Opcode::TypeAccelerationStructureKHR) => {
                TypeKind::AccelerationStructure
            }
            // These have variants of their own unless operands are missing.
            Declared::Other(
                Opcode::TypeInt
                | Opcode::TypeFloat
                | Opcode::TypeVector
                | Opcode::TypeMatrix
                | Opcode::TypeImage
                | Opcode::TypeSampledImage
                | Opcode::TypeArray
                | Opcode::TypeRuntimeArray
                | Opcode::TypePointer,
            ) => return Err(ReflectError::Malformed { id }),
            _ => TypeKind::Other(module.definition(id).map(|it| it.opcode())),
        })
    }

    /// The record of an array or a struct that is already in the table.
    fn aggregate(&self, ty: TypeIndex) -> Option<&Type> {
        (self.table.get(ty.index()))
            .filter(|it| matches!(it.kind, TypeKind::Array { .. } | TypeKind::Struct { .. }))
    }

    /// The [size](Type::size) of the type that comes next in the table.
    fn size_of(&self, id: Id, kind: &TypeKind, layouts: &TypeTable<'_>) -> Option<u64> {
        match *kind {
            TypeKind::Struct { ref members } => (members.iter())
                .filter(|it| !self.is_runtime_array(it.ty))
                .try_fold(0, |size: u64, it| {
                    Some(size.max(it.size?.checked_add(it.offset?.into())?))
                }),
            TypeKind::Array {
                element,
                length: Length::Fixed(_),
                stride,
            } => {
                // Strides are literals, so a specialization constant can make an element outgrow its stride.
                let element_size = self.aggregate(element).map_or(Some(0), |it| it.size)?;
                (layouts.size_of(id)?).checked_add(element_size.saturating_sub(stride?.into()))
            }
            TypeKind::Matrix { .. } => None,
            _ => layouts.size_of(id),
        }
    }

    pub(super) fn is_runtime_array(&self, ty: TypeIndex) -> bool {
        (self.aggregate(ty)).is_some_and(|it| {
            matches!(
                it.kind,
                TypeKind::Array {
                    length: Length::Runtime,
                    ..
                }
            )
        })
    }

    /// Measures the type that comes next in the table.
    fn measure(
        &self,
        kind: &TypeKind,
        length_inputs: Vec<u32>,
        budget: &Budget,
    ) -> Result<Measures> {
        let mut measures = Measures {
            std430: None,
            locations: None,
            innermost: TypeIndex(self.table.len() as u32),
            elements: Length::Fixed(1),
            size_inputs: length_inputs.clone(),
            length_inputs,
            cost: 0,
        };
        let mut inherit = |part: TypeIndex| {
            measures.size_inputs.extend(self.size_inputs(part));
            budget.spend(self.size_inputs(part).len())
        };
        let repeated = |part: TypeIndex, count: Option<u64>| {
            let std430 = || self.std430(part)?.array(count?);
            let locations = || self.locations(part)?.checked_mul(count?.try_into().ok()?);
            (std430(), locations())
        };
        (measures.std430, measures.locations) = match *kind {
            TypeKind::Bool => (Std430::scalar(4), Some(1)),
            TypeKind::Int { width, .. } | TypeKind::Float { width, .. } => {
                (Std430::scalar(width.div_ceil(8).into()), Some(1))
            }
            TypeKind::Pointer { .. } => (Std430::scalar(8), Some(1)),
            TypeKind::Vector { element, count } => {
                let scalar = self.std430(element);
                // A location holds four components of up to 32 bits, or two wider ones.
                let per_location = scalar.map(|it| if it.size > 4 { 2 } else { 4 });
                let locations = per_location.map(|it| count.div_ceil(it));
                (scalar.and_then(|it| it.vector(count)), locations)
            }
            TypeKind::Matrix { column, count } => repeated(column, Some(count.into())),
            TypeKind::Array {
                element, length, ..
            } => {
                inherit(element)?;
                measures.innermost = self.innermost(element);
                measures.elements = length.times(self.elements(element));
                repeated(element, length.fixed())
            }
            TypeKind::Struct { ref members } => {
                members.iter().try_for_each(|it| inherit(it.ty))?;
                measures.cost = members.iter().map(|it| record_cost(&it.name)).sum();
                let std430 = Std430::sequence(members.iter().map(|it| self.std430(it.ty)));
                let add = |sum: u32, it: &Member| sum.checked_add(self.locations(it.ty)?);
                let padded = std430.and_then(|it| it.array(1));
                (padded, members.iter().try_fold(0, add))
            }
            _ => (None, None),
        };
        if measures.size_inputs.len() > 1 {
            measures.size_inputs.sort_unstable();
            measures.size_inputs.dedup();
        }
        Ok(measures)
    }

    /// The index of a type that the interface refers to.
    pub(super) fn index_of(&self, id: Id) -> TypeIndex {
        TypeIndex((self.indexes.get(id).checked_sub(1)).expect("the interface refers to it"))
    }

    pub(super) fn indexes(&self) -> impl Iterator<Item = TypeIndex> {
        TypeIndex::below(self.table.len())
    }

    pub(super) fn into_table(self) -> Vec<Type> {
        self.table
    }

    /// `None` for a pointer that is declared after the aggregate that is being measured.
    fn measures(&self, ty: TypeIndex) -> Option<&Measures> {
        self.measures.get(ty.index())
    }

    pub(super) fn std430(&self, ty: TypeIndex) -> Option<Std430> {
        self.measures(ty).map_or(Std430::scalar(8), |it| it.std430)
    }

    pub(super) fn locations(&self, ty: TypeIndex) -> Option<u32> {
        self.measures(ty).map_or(Some(1), |it| it.locations)
    }

    pub(super) fn innermost(&self, ty: TypeIndex) -> TypeIndex {
        self.measures(ty).map_or(ty, |it| it.innermost)
    }

    pub(super) fn elements(&self, ty: TypeIndex) -> Length {
        self.measures(ty).map_or(Length::Fixed(1), |it| it.elements)
    }

    pub(super) fn length_inputs(&self, ty: TypeIndex) -> &[u32] {
        self.measures(ty).map_or(&[], |it| &it.length_inputs)
    }

    pub(super) fn size_inputs(&self, ty: TypeIndex) -> &[u32] {
        self.measures(ty).map_or(&[], |it| &it.size_inputs)
    }

    pub(super) fn cost(&self, ty: TypeIndex) -> usize {
        self.measures(ty).map_or(0, |it| it.cost)
    }
}

impl Index<TypeIndex> for Types {
    type Output = Type;

    fn index(&self, index: TypeIndex) -> &Type {
        &self.table[index.index()]
    }
}

/// The image of the `OpTypeSampledImage` that declares `id`.
pub(super) fn describe_sampled_image(module: &Module<'_>, id: Id, image: Id) -> Result<Image> {
    match module.ty(image) {
        Some(module::Type::Image(it)) => describe_image(module, image, it),
        _ => Err(ReflectError::Malformed { id }),
    }
}

pub(super) fn describe_image(module: &Module<'_>, id: Id, image: ImageType) -> Result<Image> {
    let sample_type = match module.ty(image.element) {
        Some(module::Type::Int { is_signed, .. }) if is_signed => SampleType::Sint,
        Some(module::Type::Int { .. }) => SampleType::Uint,
        Some(_) => SampleType::Float,
        None => {
            let (id, user) = (image.element, id);
            return Err(ReflectError::NotAType { id, user });
        }
    };
    Ok(Image {
        dim: image.dim,
        is_arrayed: image.is_arrayed,
        is_multisampled: image.is_multisampled,
        is_depth: image.is_depth == Some(true),
        is_storage: image.is_sampled == Some(false),
        format: image.format,
        sample_type,
    })
}
