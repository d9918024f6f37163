//! Spilling: a Function variable instead of phis. Its cost depends only on the number of
//! assignments and reads.

use super::{Few, Problem};
use crate::analysis::Declarations;
use crate::binary::{Decoration, Id, Opcode, StorageClass, push_instruction};
use crate::collections::Map;
use crate::draft::{Draft, EdgeRef, Exit, RewriteError};
use crate::module::{BlockId, Type};

const FUNCTION_CLASS: u32 = StorageClass::Function.0;

/// The new variables, loads and stores. They are inserted last, so that renaming a value's uses
/// does not change the operand of its own store.
#[derive(Default)]
pub(super) struct Spills {
    variables: Vec<u32>,
    count: usize,
    loads: Map<BlockId, Vec<u32>>,
    stores: Map<BlockId, Vec<u32>>,
}

impl Spills {
    /// Spills `problem`, and returns the value of each read. A pointer is spilled only where a phi
    /// is not allowed.
    pub(super) fn spill(
        &mut self,
        draft: &mut Draft<'_>,
        problem: &Problem,
    ) -> Result<Few<Id>, RewriteError> {
        let pointee_class = match draft.globals.ty(problem.ty) {
            Some(Type::Pointer { class, .. }) => Some(class),
            _ if draft.globals.fits_a_variable(problem.ty) => None,
            _ => return Err(draft.uncarriable(problem.subject())),
        };
        let pointer =
            draft
                .globals
                .declare(Opcode::TypePointer, None, &[FUNCTION_CLASS, problem.ty.0]);
        let variable = draft.globals.fresh_id();
        push_instruction(
            &mut self.variables,
            Opcode::Variable,
            [pointer.0, variable.0, FUNCTION_CLASS],
        );
        self.count += 1;
        if pointee_class == Some(StorageClass::PhysicalStorageBuffer) {
            draft.globals.mark(variable, Decoration::AliasedPointer);
        }

        let by_source = problem
            .assignments
            .chunk_by(|one, other| one.0.source == other.0.source);
        let mut stores: Vec<_> = by_source
            .map(|edges| (edges[0].0.source, self.taken(draft, problem.ty, edges)))
            .collect();
        stores.extend(&problem.definitions);
        for (block, value) in stores {
            push_instruction(
                self.stores.entry(block).or_default(),
                Opcode::Store,
                [variable.0, value.0],
            );
        }
        let load = |&(block, id): &(BlockId, Option<Id>)| {
            let id = id.unwrap_or_else(|| draft.globals.fresh_id());
            problem.decorate(draft, id);
            push_instruction(
                self.loads.entry(block).or_default(),
                Opcode::Load,
                [problem.ty.0, id.0, variable.0],
            );
            id
        };
        Ok(problem.reads.iter().map(load).collect())
    }

    /// The value that the taken edge assigns, for `edges` that share a source block. It is stored
    /// before the branch, which is harmless for the edges that assign nothing.
    fn taken(&mut self, draft: &mut Draft<'_>, ty: Id, edges: &[(EdgeRef, Id)]) -> Id {
        let source = edges[0].0.source;
        match (edges, &draft[source].exit) {
            (&[(_, on_true), (_, on_false)], &Exit::Branch { condition, .. })
                if on_true != on_false =>
            {
                let id = draft.globals.fresh_id();
                let operands = [ty, id, condition, on_true, on_false].map(|id| id.0);
                push_instruction(
                    self.stores.entry(source).or_default(),
                    Opcode::Select,
                    operands,
                );
                id
            }
            _ => {
                assert!(
                    edges.iter().all(|edge| edge.1 == edges[0].1),
                    "a switch selects in its arms"
                );
                edges[0].1
            }
        }
    }

    /// Puts the variables, loads and stores into their blocks. Returns how many variables there are.
    pub(super) fn insert(self, draft: &mut Draft<'_>) -> usize {
        for (block, loads) in self.loads {
            draft[block].prepend(&loads);
        }
        for (block, stores) in self.stores {
            draft[block].body.extend(stores);
        }
        draft[BlockId::ENTRY].prepend(&self.variables);
        self.count
    }
}
