//! Finds the accesses to row-major matrices, and which of them naga gets right.

use std::collections::BTreeSet;

use spirv_nest::{Decoration, Id, Inst, LiveModule, Opcode, StorageClass, Type};

use crate::legalize::pointers::Derived;

#[derive(Default)]
pub(super) struct Survey {
    /// The row-major members of structs.
    pub(super) members: BTreeSet<(Id, u32)>,
    /// The structs that hold a row-major member, at any depth.
    holders: BTreeSet<Id>,
    pub(super) accesses: Vec<Access>,
}

/// A load, a store or a copy of a row-major matrix, of a piece of one, or of something that holds one.
pub(super) struct Access {
    pub(super) user: Inst,
    pub(super) pointer: Id,
    pub(super) buffer: Id,
    /// The indexes that lead from the buffer to the pointer.
    pub(super) indexes: Vec<Id>,
    pub(super) pointee: Id,
    /// The type of the row-major member that the indexes enter, if any.
    pub(super) member: Option<Id>,
    /// How many of the last indexes lead inside a matrix: one to a column, and two to a scalar.
    pub(super) inside: usize,
}

impl Survey {
    pub(super) fn new(module: &LiveModule) -> Self {
        let mut survey = Self::default();
        if !module.has_opcode(Opcode::TypeMatrix) {
            return survey;
        }
        let structs = module.find(&[Opcode::TypeStruct]).into_iter();
        for id in structs.filter_map(|it| module.get(it).result_id()) {
            let Some(Type::Struct { members }) = module.ty(id) else {
                continue;
            };
            for (part, member) in members
                .iter()
                .map(|it| module.innermost_element(it))
                .zip(0..)
            {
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
            survey.find_accesses(module);
        }
        survey
    }

    pub(super) fn holds_matrix(&self, module: &LiveModule, ty: Id) -> bool {
        self.holders.contains(&module.innermost_element(ty))
    }

    fn find_accesses(&mut self, module: &LiveModule) {
        for buffer in module.variables() {
            let is_buffer = any_of!(buffer.class, StorageClass: Uniform StorageBuffer PushConstant);
            let Some(pointee) = buffer
                .pointee
                .filter(|&it| is_buffer && self.holds_matrix(module, it))
            else {
                continue;
            };
            for found in Derived::from(module, buffer.id).accesses {
                let (user, pointer) = (found.user, found.pointer);
                if any_of!(module.opcode(user), Opcode: Load Store CopyMemory) {
                    let whole = Access {
                        user,
                        pointer,
                        buffer: buffer.id,
                        indexes: Vec::new(),
                        pointee,
                        member: None,
                        inside: 0,
                    };
                    let access = found
                        .indexes
                        .iter()
                        .try_fold(whole, |it, &index| self.step(module, it, index));
                    self.accesses.extend(access);
                }
            }
        }
    }

    /// Applies one more index. `None` if it leads away from all row-major matrices.
    fn step(&self, module: &LiveModule, mut access: Access, index: Id) -> Option<Access> {
        let outer = access.pointee;
        access.pointee = match module.ty(outer)? {
            Type::Struct { members } => {
                let member = module.scalar(index)?.bits() as u32;
                let ty = members.get(member as usize)?;
                access.member = self.members.contains(&(outer, member)).then_some(ty);
                ty
            }
            Type::Matrix { column: part, .. } | Type::Vector { element: part, .. } => {
                access.inside += 1;
                part
            }
            array => array.part(0)?,
        };
        access.indexes.push(index);
        (access.member.is_some() || self.holds_matrix(module, access.pointee)).then_some(access)
    }

    /// Whether an access can be rewritten for column-major matrices without changing a type.
    pub(super) fn is_fixable(&self, module: &LiveModule, access: &Access) -> bool {
        let Some(leaves) = module.type_table().leaves(access.pointee) else {
            return false;
        };
        let has_square_matrices = match access.member {
            Some(member) => is_square(module, module.innermost_element(member)),
            None => leaves.iter().all(|leaf| {
                is_square(module, leaf.ty)
                    || !leaf.path.iter().any(|step| self.members.contains(step))
            }),
        };
        has_square_matrices && module.opcode(access.user) != Opcode::CopyMemory
    }
}

impl Access {
    /// Whether naga gets this access right. It does only for a load of a square matrix, or of a
    /// constant column of one.
    pub(super) fn suits_naga(&self, module: &LiveModule) -> bool {
        let Some(member) = self
            .member
            .filter(|_| module.opcode(self.user) == Opcode::Load)
        else {
            return false;
        };
        let matrix = match module.ty(member) {
            Some(Type::Array { element, .. } | Type::RuntimeArray { element }) => element,
            _ => member,
        };
        let column = self.indexes.get(self.indexes.len() - self.inside);
        is_square(module, matrix)
            && column.map_or(self.pointee == matrix, |&it| module.scalar(it).is_some())
    }
}

pub(super) fn is_square(module: &LiveModule, ty: Id) -> bool {
    let Some(Type::Matrix { column, count }) = module.ty(ty) else {
        return false;
    };
    matches!(module.ty(column), Some(Type::Vector { count: rows, .. }) if rows == count && rows <= 4)
}
