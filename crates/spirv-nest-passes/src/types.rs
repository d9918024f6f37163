//! Questions about types that several passes ask.

use spirv_nest::{Id, Module, Type};

/// An aggregate with more leaves, or deeper ones, is not taken apart.
const MAX_LEAVES: usize = 4096;
const MAX_DEPTH: usize = 16;

/// What an array holds, through all its dimensions.
pub(crate) fn innermost(module: &Module<'_>, ty: Id) -> Id {
    let element = |&ty: &Id| match module.ty(ty)? {
        Type::Array { element, .. } | Type::RuntimeArray { element } => Some(element),
        _ => None,
    };
    std::iter::successors(Some(ty), element)
        .take(MAX_DEPTH)
        .last()
        .unwrap_or(ty)
}

/// The type of what `pointer` points to.
pub(crate) fn pointee(module: &Module<'_>, pointer: Id) -> Option<Id> {
    match module.value_type(pointer)? {
        Type::Pointer { pointee, .. } => pointee,
        _ => None,
    }
}

/// The components of a vector or a matrix. Any other type is its own.
pub(crate) fn scalar_of<'m>(module: &'m Module<'_>, ty: Id) -> Option<Type<'m>> {
    let inside = |ty: Type<'m>| match ty {
        Type::Vector { element: part, .. } | Type::Matrix { column: part, .. } => module.ty(part),
        _ => Some(ty),
    };
    inside(inside(module.ty(ty)?)?)
}

/// The type of each member, element or column. `None` for other types, and for a long or unsized array.
pub(crate) fn parts(module: &Module<'_>, ty: Id) -> Option<Vec<Id>> {
    let (part, count) = match module.ty(ty)? {
        Type::Struct { members } => return Some(members.iter().collect()),
        Type::Matrix { column, count } => (column, count.into()),
        Type::Array { element, length } => (element, module.scalar(length)?.bits()),
        _ => return None,
    };
    (count <= MAX_LEAVES as u64).then(|| vec![part; count as usize])
}

/// A part of an aggregate that is not taken apart further.
pub(crate) struct Leaf {
    /// Each aggregate on the way to it, and the index into that.
    pub(crate) path: Vec<(Id, u32)>,
    pub(crate) ty: Id,
}

impl Leaf {
    pub(crate) fn indexes(&self) -> Vec<u32> {
        self.path.iter().map(|step| step.1).collect()
    }
}

/// The scalars and vectors of a type in order, and its matrices unless they are split. `None` if it
/// holds anything else or is too large, so whoever has them may recurse on the type.
pub(crate) fn leaves(module: &Module<'_>, ty: Id, splits_matrices: bool) -> Option<Vec<Leaf>> {
    let (mut leaves, mut pending) = (
        Vec::new(),
        vec![Leaf {
            path: Vec::new(),
            ty,
        }],
    );
    for _ in 0..2 * MAX_LEAVES {
        let Some(node) = pending.pop() else {
            return Some(leaves);
        };
        match module.ty(node.ty)? {
            Type::Bool | Type::Int { .. } | Type::Float { .. } | Type::Vector { .. } => {
                leaves.push(node)
            }
            Type::Matrix { .. } if !splits_matrices => leaves.push(node),
            _ if node.path.len() == MAX_DEPTH => return None,
            _ => pending.extend(parts(module, node.ty)?.into_iter().enumerate().rev().map(
                |(index, ty)| Leaf {
                    path: [&node.path[..], &[(node.ty, index as u32)]].concat(),
                    ty,
                },
            )),
        }
    }
    None
}
