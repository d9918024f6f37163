//! Finds the Function variables that can be promoted to SSA values: those that are only loaded and
//! stored, as a whole or at constant indices.

use smallvec::SmallVec;

use crate::analysis::{Contents, Declarations, PhiSupport};
use crate::binary::{DebugOp, Decoration, Id, Instruction, MemoryAccess, Opcode, PointerStep};
use crate::collections::Map;
use crate::draft::{Draft, Globals, Nest, RewriteError};
use crate::module::{BlockId, Type};

pub(super) struct Candidate {
    pub(super) id: Id,
    /// The type of the variable's contents.
    pub(super) ty: Id,
    pub(super) initializer: Option<Id>,
    /// The operands of the variable's first `DebugDeclare`.
    pub(super) declaration: Option<Vec<u32>>,
    pub(super) is_promotable: bool,
}

/// A pointer to a candidate variable, or to a part of one.
#[derive(Clone)]
pub(super) struct Pointer {
    pub(super) candidate: usize,
    pub(super) indices: SmallVec<[u32; 4]>,
    ty: Id,
}

/// What an instruction does with a [`Pointer`].
#[derive(Clone, Copy)]
pub(super) enum Access {
    /// The instruction defines the pointer.
    Define,
    Declare,
    Load(Id),
    Store(Id),
}

/// The most indices that a pointer may have. No real type nests deeper, and the limit keeps the
/// cost of a long chain of access chains linear.
const MAX_INDICES: usize = 32;

#[derive(Default)]
pub(super) struct Accesses {
    pub(super) candidates: Vec<Candidate>,
    pointers: Map<Id, Pointer>,
}

impl Accesses {
    pub(super) fn new(draft: &Draft<'_>, nest: &Nest) -> Result<Self, RewriteError> {
        let mut accesses = Self::default();
        let mut used: Vec<Id> = Vec::new();
        for block in nest.order() {
            for instruction in draft[block].instructions() {
                accesses.define(&draft.globals, block, instruction);
                let start = used.len();
                let visited = draft.globals.visit_ids(instruction, |id, _| {
                    used.extend(accesses.pointers.contains_key(&id).then_some(id))
                });
                visited.map_err(|_| draft.unknown_operands())?;
                if let Some((pointer, access)) = accesses.of(&draft.globals, instruction)
                    && used.len() == start + 1
                {
                    used.pop();
                    if let (Access::Declare, candidate) = (access, pointer.candidate) {
                        accesses.candidates[candidate]
                            .declaration
                            .get_or_insert_with(|| instruction.words_from(1).to_vec());
                    }
                }
            }
            draft.visit_exit_uses(block, |id| used.push(id));
        }
        for pointer in used.iter().filter_map(|id| accesses.pointers.get(id)) {
            accesses.candidates[pointer.candidate].is_promotable = false;
        }
        Ok(accesses)
    }

    /// The pointer that `instruction` accesses, and how. `None` unless it is a non-volatile access
    /// to a candidate.
    pub(super) fn of(
        &self,
        globals: &Globals<'_>,
        instruction: Instruction<'_>,
    ) -> Option<(&Pointer, Access)> {
        let is_plain = |mask: &[u32]| {
            mask.first()
                .is_none_or(|bits| bits & MemoryAccess::Volatile.0 == 0)
        };
        let (pointer, access) = match (instruction.opcode(), instruction.words_from(1)) {
            (Opcode::Load, [_, result, pointer, mask @ ..]) if is_plain(mask) => {
                (pointer, Access::Load(Id(*result)))
            }
            (Opcode::Store, [pointer, value, mask @ ..]) if is_plain(mask) => {
                (pointer, Access::Store(Id(*value)))
            }
            (opcode, [_, result, ..]) if opcode == Opcode::Variable || is_access_chain(opcode) => {
                (result, Access::Define)
            }
            (_, [_, _, _, _, _, pointer, ..])
                if globals.debug_op(instruction) == Some(DebugOp::DebugDeclare) =>
            {
                (pointer, Access::Declare)
            }
            _ => return None,
        };
        let pointer = self.pointers.get(&Id(*pointer))?;
        (pointer.indices.is_empty() || !matches!(access, Access::Declare))
            .then_some((pointer, access))
    }

    fn define(
        &mut self,
        globals: &Globals<'_>,
        block: BlockId,
        instruction: Instruction<'_>,
    ) -> Option<()> {
        let pointer = match (instruction.opcode(), instruction.words_from(1)) {
            (Opcode::Variable, &[ty, id, ..]) if block == BlockId::ENTRY => {
                let ty = promotable_type(globals, Id(ty), Id(id))?;
                self.candidates.push(Candidate {
                    id: Id(id),
                    ty,
                    initializer: instruction.id(4),
                    declaration: None,
                    is_promotable: true,
                });
                Pointer {
                    candidate: self.candidates.len() - 1,
                    indices: SmallVec::new(),
                    ty,
                }
            }
            (opcode, [_, _, base, indices @ ..]) if is_access_chain(opcode) => {
                let base = self.pointers.get(&Id(*base))?.clone();
                indices
                    .iter()
                    .try_fold(base, |pointer, &index| pointer.step(globals, Id(index)))?
            }
            _ => return None,
        };
        self.pointers.insert(instruction.result_id()?, pointer);
        Some(())
    }
}

impl Pointer {
    /// The pointer to the part at `index`. `None` unless `index` is a constant that is in bounds.
    fn step(mut self, globals: &Globals<'_>, index: Id) -> Option<Self> {
        let (ty, index) = (globals.ty(self.ty)?, small_constant(globals, index)?);
        let count = match ty {
            Type::Vector { count, .. } | Type::Matrix { count, .. } => count,
            Type::Array { length, .. } => small_constant(globals, length)?,
            Type::Struct { members } => members.len() as u32,
            _ => 0,
        };
        self.ty = ty.part(index as usize)?;
        self.indices.push(index);
        (index < count && self.indices.len() <= MAX_INDICES).then_some(self)
    }
}

fn small_constant(globals: &Globals<'_>, id: Id) -> Option<u32> {
    let constant = globals.definition(id)?;
    match (constant.opcode(), constant.words_from(3)) {
        (Opcode::Constant, &[value] | &[value, 0]) => Some(value),
        (Opcode::ConstantNull, _) => Some(0),
        _ => None,
    }
}

/// The type of the variable's contents, if that type is allowed in a phi.
fn promotable_type(globals: &Globals<'_>, pointer: Id, variable: Id) -> Option<Id> {
    let Type::Pointer {
        pointee: Some(ty), ..
    } = globals.ty(pointer)?
    else {
        return None;
    };
    let hides_reference =
        globals.class_of_type(ty).is_none() && globals.contents(ty).contains(Contents::REFERENCE);
    let passes = globals.phi_support(ty) == PhiSupport::Full && !hides_reference;
    let is_data = !matches!(
        globals.ty(ty)?,
        Type::Other(Opcode::TypeRayQueryKHR | Opcode::TypeHitObjectNV | Opcode::TypeHitObjectEXT)
    );
    (passes && is_data && !globals.is_decorated(variable, Decoration::Volatile)).then_some(ty)
}

fn is_access_chain(opcode: Opcode) -> bool {
    opcode
        .forwarding()
        .is_some_and(|it| it.step == PointerStep::Index)
}
