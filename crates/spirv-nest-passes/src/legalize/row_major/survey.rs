//! Finds the accesses to row-major matrices, and which of them naga gets right.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use spirv_nest::{Decoration, Id, Instruction, Module, Opcode, StorageClass, Type, Variable};

use crate::cursor::ids;
use crate::types::{innermost, leaves};

pub(super) struct Survey<'m> {
    pub(super) module: &'m Module<'m>,
    /// The row-major members of structs.
    pub(super) members: BTreeSet<(Id, u32)>,
    /// The structs that hold one, however deep.
    holders: HashSet<Id>,
    /// By the offset of their instruction.
    pub(super) accesses: BTreeMap<usize, Access<'m>>,
}

/// A load, a store or a copy.
pub(super) struct Access<'m> {
    pub(super) user: Instruction<'m>,
    pub(super) pointer: Pointer,
    pub(super) suits_naga: bool,
}

/// A pointer to a row-major matrix, into one, or to something that holds one.
#[derive(Clone)]
pub(super) struct Pointer {
    pub(super) buffer: Variable,
    pub(super) indexes: Vec<Id>,
    pub(super) pointee: Id,
    /// The type of the row-major member that it has entered.
    pub(super) member: Option<Id>,
    /// How many of the last indexes lead inside a matrix: one to a column, and two to a scalar.
    pub(super) inside: usize,
}

impl<'m> Survey<'m> {
    pub(super) fn new(module: &'m Module<'m>) -> Self {
        let mut survey = Self {
            module,
            members: BTreeSet::new(),
            holders: HashSet::new(),
            accesses: BTreeMap::new(),
        };
        for (id, ty) in module.types() {
            let Type::Struct { members } = ty else {
                continue;
            };
            for (part, member) in members.iter().map(|it| innermost(module, it)).zip(0..) {
                let is_row_major = matches!(module.ty(part), Some(Type::Matrix { .. }))
                    && module
                        .member_decoration(id, member, Decoration::RowMajor)
                        .is_some();
                if is_row_major {
                    survey.members.insert((id, member));
                }
                if is_row_major || survey.holders.contains(&part) {
                    survey.holders.insert(id);
                }
            }
        }
        if !survey.members.is_empty() {
            survey.find_accesses();
        }
        survey
    }

    pub(super) fn holds_matrix(&self, ty: Id) -> bool {
        self.holders.contains(&innermost(self.module, ty))
    }

    fn find_accesses(&mut self) {
        let module = self.module;
        let buffers = module
            .variables()
            .filter(|it| any_of!(it.class, StorageClass: Uniform StorageBuffer PushConstant));
        let root = |buffer: Variable| {
            let pointee = buffer.pointee.filter(|&it| self.holds_matrix(it))?;
            Some((
                buffer.id,
                Pointer {
                    buffer,
                    indexes: Vec::new(),
                    pointee,
                    member: None,
                    inside: 0,
                },
            ))
        };
        let mut pointers: HashMap<Id, Pointer> = buffers.filter_map(root).collect();
        for user in module.functions().flat_map(|it| it.instructions()) {
            let operand = |index: usize| pointers.get(&user.id(index)?).cloned();
            let accessed = match user.opcode() {
                Opcode::AccessChain | Opcode::InBoundsAccessChain | Opcode::CopyObject => {
                    let derived = operand(3).and_then(|base| {
                        ids(user.words_from(4))
                            .into_iter()
                            .try_fold(base, |base, index| self.step(base, index))
                    });
                    pointers.extend(user.result_id().zip(derived));
                    continue;
                }
                Opcode::Load => operand(3),
                Opcode::Store => operand(1),
                Opcode::CopyMemory => operand(1).or_else(|| operand(2)),
                _ => continue,
            };
            if let Some(pointer) = accessed {
                let suits_naga = user.opcode() == Opcode::Load && self.loads_rightly(&pointer);
                self.accesses.insert(
                    user.offset(),
                    Access {
                        user,
                        pointer,
                        suits_naga,
                    },
                );
            }
        }
    }

    /// `None` if `index` leads away from all row-major matrices.
    fn step(&self, mut pointer: Pointer, index: Id) -> Option<Pointer> {
        let outer = pointer.pointee;
        pointer.pointee = match self.module.ty(outer)? {
            Type::Struct { members } => {
                let member = self.module.scalar(index)?.bits() as u32;
                let ty = members.get(member as usize)?;
                pointer.member = self.members.contains(&(outer, member)).then_some(ty);
                ty
            }
            Type::Array { element, .. } | Type::RuntimeArray { element } => element,
            Type::Matrix { column: part, .. } | Type::Vector { element: part, .. } => {
                pointer.inside += 1;
                part
            }
            _ => return None,
        };
        pointer.indexes.push(index);
        (pointer.member.is_some() || self.holds_matrix(pointer.pointee)).then_some(pointer)
    }

    fn loads_rightly(&self, pointer: &Pointer) -> bool {
        let (module, Some(member)) = (self.module, pointer.member) else {
            return false;
        };
        let matrix = match module.ty(member) {
            Some(Type::Array { element, .. } | Type::RuntimeArray { element }) => element,
            _ => member,
        };
        let column = pointer.indexes.get(pointer.indexes.len() - pointer.inside);
        is_square(module, matrix)
            && column.map_or(pointer.pointee == matrix, |&it| module.scalar(it).is_some())
    }

    pub(super) fn is_curable(&self, Access { user, pointer, .. }: &Access<'_>) -> bool {
        let module = self.module;
        let has_square_matrices = || match pointer.member {
            Some(member) => is_square(module, innermost(module, member)),
            None => leaves(module, pointer.pointee, false)
                .into_iter()
                .flatten()
                .all(|leaf| {
                    is_square(module, leaf.ty)
                        || !leaf.path.iter().any(|step| self.members.contains(step))
                }),
        };
        user.opcode() != Opcode::CopyMemory
            && user.words().len() > 2
            && leaves(module, pointer.pointee, false).is_some()
            && has_square_matrices()
    }
}

pub(super) fn is_square(module: &Module<'_>, ty: Id) -> bool {
    let Some(Type::Matrix { column, count }) = module.ty(ty) else {
        return false;
    };
    matches!(module.ty(column), Some(Type::Vector { count: rows, .. }) if rows == count && rows <= 4)
}
