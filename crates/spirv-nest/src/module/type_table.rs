//! The structure and the explicit layout of types, for a [`Module`] and for a module under edit.

use std::cell::RefCell;
use std::fmt;

use super::{Annotation, Module, Scalar, Type};
use crate::binary::{Decoration, Id};
use crate::collections::Map;

/// The declarations that a [`TypeTable`] reads.
pub(crate) trait TypeSource {
    fn ty(&self, id: Id) -> Option<Type<'_>>;
    fn scalar(&self, id: Id) -> Option<Scalar>;
    fn annotation(&self, id: Id, member: Option<u32>, kind: Decoration) -> Option<Annotation<'_>>;

    /// The decorations of a member that are in [`MEMBER_LAYOUT`].
    fn member_layout(&self, ty: Id, member: u32) -> [Option<Annotation<'_>>; 3] {
        MEMBER_LAYOUT.map(|kind| self.annotation(ty, Some(member), kind))
    }
}

const MEMBER_LAYOUT: [Decoration; 3] = [
    Decoration::Offset,
    Decoration::MatrixStride,
    Decoration::RowMajor,
];

/// Answers what a type is made of, and where its parts lie in memory.
///
/// The table borrows its module, so it is never out of date, and making one costs nothing. It
/// remembers the size of each struct, so asking one table for all sizes takes linear time. Nothing
/// here recurses.
///
/// ```
/// # let bytes = testkit::fixture("shaders/material.spv");
/// let module = spirv_nest::Module::from_bytes(&bytes)?;
/// let types = module.type_table();
/// for block in module.variables().filter_map(|it| it.pointee) {
///     for member in types.members(block) {
///         println!("{:?} bytes at {:?}", types.size_of_member(member), member.offset);
///     }
/// }
/// # Ok::<(), spirv_nest::ReadError>(())
/// ```
pub struct TypeTable<'m> {
    module: &'m dyn TypeSource,
    struct_sizes: RefCell<Map<Id, Option<u64>>>,
}

/// A member of a struct, with the decorations that lay it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// The member's position in the struct.
    pub index: u32,
    /// The member's type.
    pub ty: Id,
    /// The member's distance from the start of the struct, in bytes.
    pub offset: Option<u32>,
    /// For a matrix or an array of matrices, the bytes from one column or row to the next.
    pub matrix_stride: Option<u32>,
    /// Whether a matrix in this member is stored row by row.
    pub is_row_major: bool,
}

/// A scalar, a vector or a matrix inside an aggregate.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaf {
    /// Each aggregate type on the way to the leaf, with the index that is taken there.
    pub path: Vec<(Id, u32)>,
    /// The leaf's type.
    pub ty: Id,
}

impl<'m> TypeTable<'m> {
    /// The most elements, columns or leaves that a type is expanded into.
    pub const MAX_PARTS: usize = 4096;
    /// The deepest nesting of aggregates that is expanded into leaves.
    pub const MAX_DEPTH: usize = 16;

    pub(crate) fn new(module: &'m dyn TypeSource) -> Self {
        let struct_sizes = RefCell::default();
        Self {
            module,
            struct_sizes,
        }
    }

    /// The component type of a vector or a matrix. Any other type is returned as it is.
    pub fn scalar_of(&self, ty: Id) -> Option<Type<'m>> {
        let inside = |ty: Type<'m>| match ty {
            Type::Vector { element: part, .. } | Type::Matrix { column: part, .. } => {
                self.module.ty(part)
            }
            _ => Some(ty),
        };
        inside(inside(self.module.ty(ty)?)?)
    }

    /// What an array type holds, through all its dimensions. Any other type is its own element.
    pub fn innermost_element(&self, mut ty: Id) -> Id {
        // The types of a damaged module can form a cycle, which Brent's algorithm detects.
        let (mut mark, mut steps) = (ty, 0_usize);
        while let Some(Type::Array { element, .. } | Type::RuntimeArray { element }) =
            self.module.ty(ty)
            && element != mark
        {
            (ty, steps) = (element, steps + 1);
            if steps.is_power_of_two() {
                mark = ty;
            }
        }
        ty
    }

    /// The type of each member of a struct, element of an array or column of a matrix. `None` for other
    /// types, for an unknown length, and for more than [`MAX_PARTS`](Self::MAX_PARTS) elements.
    pub fn parts(&self, ty: Id) -> Option<Vec<Id>> {
        let (part, count) = match self.module.ty(ty)? {
            Type::Struct { members } => return Some(members.iter().collect()),
            Type::Matrix { column, count } => (column, count.into()),
            Type::Array { element, .. } => (element, self.array_length(ty)?),
            _ => return None,
        };
        (count <= Self::MAX_PARTS as u64).then(|| vec![part; count as usize])
    }

    /// The scalars, vectors and matrices of a type, in order. `None` if it holds anything else, or exceeds
    /// the limits of this table. A caller may therefore recurse on a type that has leaves.
    pub fn leaves(&self, ty: Id) -> Option<Vec<Leaf>> {
        self.expand(ty, false)
    }

    /// Like [`leaves`](Self::leaves), with the columns of each matrix in its place.
    pub fn leaves_by_column(&self, ty: Id) -> Option<Vec<Leaf>> {
        self.expand(ty, true)
    }

    fn expand(&self, ty: Id, splits_matrices: bool) -> Option<Vec<Leaf>> {
        let (mut leaves, mut pending) = (
            Vec::new(),
            vec![Leaf {
                path: Vec::new(),
                ty,
            }],
        );
        // Aggregates count too, since shared empty structs can form a huge tree without any leaf.
        let mut nodes_left = 2 * Self::MAX_PARTS;
        while let Some(node) = pending.pop() {
            match self.module.ty(node.ty)? {
                Type::Bool | Type::Int { .. } | Type::Float { .. } | Type::Vector { .. } => {
                    leaves.push(node)
                }
                Type::Matrix { .. } if !splits_matrices => leaves.push(node),
                _ if node.path.len() == Self::MAX_DEPTH => return None,
                _ => {
                    let parts = self.parts(node.ty)?;
                    nodes_left = nodes_left.checked_sub(parts.len())?;
                    pending.extend(parts.into_iter().enumerate().rev().map(|(index, ty)| Leaf {
                        path: [&node.path[..], &[(node.ty, index as u32)]].concat(),
                        ty,
                    }));
                }
            }
        }
        (leaves.len() <= Self::MAX_PARTS).then_some(leaves)
    }

    /// The number of elements of an array. `None` if it is decided by specialization or at run time.
    pub fn array_length(&self, ty: Id) -> Option<u64> {
        match self.module.ty(ty)? {
            Type::Array { length, .. } => Some(self.module.scalar(length)?.bits()),
            _ => None,
        }
    }

    /// The bytes from one element of an array to the next.
    pub fn array_stride(&self, ty: Id) -> Option<u32> {
        self.module
            .annotation(ty, None, Decoration::ArrayStride)?
            .value()
    }

    /// One member of a struct.
    pub fn member(&self, ty: Id, index: u32) -> Option<Member> {
        let Type::Struct { members } = self.module.ty(ty)? else {
            return None;
        };
        Some(self.laid_out(ty, index, members.get(index as usize)?))
    }

    /// The members of a struct, in order. Other types have none.
    pub fn members(&self, ty: Id) -> impl Iterator<Item = Member> {
        let members = match self.module.ty(ty) {
            Some(Type::Struct { members }) => members.0,
            _ => &[],
        };
        (members.iter().enumerate())
            .map(move |(index, &it)| self.laid_out(ty, index as u32, Id(it)))
    }

    /// The member at `index` of the struct `owner`, which has the type `ty`.
    fn laid_out(&self, owner: Id, index: u32, ty: Id) -> Member {
        let [offset, matrix_stride, row_major] = self.module.member_layout(owner, index);
        Member {
            index,
            ty,
            offset: offset.and_then(Annotation::value),
            matrix_stride: matrix_stride.and_then(Annotation::value),
            is_row_major: row_major.is_some(),
        }
    }

    /// The bytes from the start of an aggregate to the part at `path`, as in [`Leaf::path`]. `None` if the
    /// path enters a matrix, an offset or a stride is missing, or the sum overflows.
    pub fn offset_of(&self, path: &[(Id, u32)]) -> Option<u64> {
        path.iter().try_fold(0_u64, |sum, &(ty, index)| {
            sum.checked_add(match self.member(ty, index) {
                Some(member) => member.offset?.into(),
                None => u64::from(self.array_stride(ty)?) * u64::from(index),
            })
        })
    }

    /// The bytes that a type takes in an explicit layout. An array takes a whole stride for each element,
    /// and a runtime array counts as empty. A struct ends with the member that ends last.
    ///
    /// `None` if a decoration is missing, the size depends on a specialization constant, or it overflows.
    /// A matrix has a size only as a [member](Self::size_of_member).
    pub fn size_of(&self, ty: Id) -> Option<u64> {
        match self.module.ty(ty)? {
            Type::Vector { element, count } => self.scalar_size(element)?.checked_mul(count.into()),
            Type::Array { .. } => self
                .array_length(ty)?
                .checked_mul(self.array_stride(ty)?.into()),
            Type::RuntimeArray { .. } => Some(0),
            Type::Struct { .. } => self.struct_size(ty),
            _ => self.scalar_size(ty),
        }
    }

    /// Like [`size_of`](Self::size_of), for a member, which may be a matrix.
    pub fn size_of_member(&self, member: Member) -> Option<u64> {
        let Type::Matrix { column, count } = self.module.ty(member.ty)? else {
            return self.size_of(member.ty);
        };
        let vectors = match self.module.ty(column)? {
            Type::Vector { count: rows, .. } if member.is_row_major => rows,
            _ => count,
        };
        Some(u64::from(member.matrix_stride?) * u64::from(vectors))
    }

    fn scalar_size(&self, ty: Id) -> Option<u64> {
        match self.module.ty(ty)? {
            Type::Int { width, .. } | Type::Float { width, .. } if width % 8 == 0 => {
                Some((width / 8).into())
            }
            Type::Pointer {
                class: crate::StorageClass::PhysicalStorageBuffer,
                ..
            } => Some(8),
            _ => None,
        }
    }

    /// Sizes the structs inside `root` in postorder, so that `size_of_member` finds each one known.
    fn struct_size(&self, root: Id) -> Option<u64> {
        if let Some(&size) = self.struct_sizes.borrow().get(&root) {
            return size;
        }
        let mut pending = vec![(root, false)];
        while let Some((ty, are_members_known)) = pending.pop() {
            if are_members_known {
                let size = self.members(ty).try_fold(0, |size: u64, member| {
                    Some(
                        size.max(
                            self.size_of_member(member)?
                                .checked_add(member.offset?.into())?,
                        ),
                    )
                });
                self.struct_sizes.borrow_mut().insert(ty, size);
            } else if let Some(Type::Struct { members }) = self.module.ty(ty)
                && !self.struct_sizes.borrow().contains_key(&ty)
            {
                // A struct that holds itself, in a damaged module, reads this entry and stays unknown.
                self.struct_sizes.borrow_mut().insert(ty, None);
                pending.push((ty, true));
                pending.extend(members.iter().map(|it| (it, false)));
            }
        }
        self.struct_sizes.borrow()[&root]
    }
}

impl fmt::Debug for TypeTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TypeTable").finish_non_exhaustive()
    }
}

impl Module<'_> {
    /// The parts and layouts of the module's types.
    pub fn type_table(&self) -> TypeTable<'_> {
        TypeTable::new(self)
    }
}

impl TypeSource for Module<'_> {
    fn ty(&self, id: Id) -> Option<Type<'_>> {
        self.ty(id)
    }

    fn scalar(&self, id: Id) -> Option<Scalar> {
        self.scalar(id)
    }

    fn annotation(&self, id: Id, member: Option<u32>, kind: Decoration) -> Option<Annotation<'_>> {
        self.first_decoration((id, member), kind)
    }

    fn member_layout(&self, ty: Id, member: u32) -> [Option<Annotation<'_>>; 3] {
        self.first_decorations((ty, Some(member)), MEMBER_LAYOUT)
    }
}
