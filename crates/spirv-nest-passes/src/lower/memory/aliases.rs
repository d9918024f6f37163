//! Finds the variables that are views of the same memory. WGSL allows an entry point only one variable for each binding.

use spirv_nest::analysis::CallGraph;
use spirv_nest::{Decoration, Editor, Id, LiveModule, StorageClass, Type, Variable};

use crate::Set;
use crate::lower::bindings::{is_storage_buffer, slot_of};
use crate::lower::code::Result;
use crate::lower::narrow::holds_narrow;
use crate::lower::{HostChange, Provenance, Session, Slot};

/// What tells one piece of memory from another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Memory {
    /// All blocks in workgroup memory start at the same address.
    WorkgroupBlocks,
    /// Variables that the lowering has moved to one slot are no aliases. They collide, which is refused later.
    Buffer {
        slot: Slot,
        is_storage: bool,
        provenance: Provenance,
    },
}

fn memory_of(module: &LiveModule, session: &Session, variable: Variable) -> Option<Memory> {
    let block = variable
        .pointee
        .filter(|&it| matches!(module.ty(it), Some(Type::Struct { .. })))?;
    if variable.class == StorageClass::Workgroup {
        return module
            .is_decorated(block, Decoration::Block)
            .then_some(Memory::WorkgroupBlocks);
    }
    let slot @ (set, binding) = slot_of(module, variable.id)?;
    let holds_push_constants = session
        .changes
        .contains(&HostChange::MovedPushConstants { set, binding });
    (!holds_push_constants).then(|| Memory::Buffer {
        slot,
        is_storage: is_storage_buffer(module, variable),
        provenance: session.provenance(variable.id, slot, false),
    })
}

/// The groups among `variables` that must each become one variable.
pub(super) fn groups(
    editor: &mut Editor<'_>,
    session: &Session,
    variables: &[Variable],
) -> Result<Vec<Vec<Variable>>> {
    let mut keyed: Vec<(Memory, usize)> = Vec::new();
    if variables.len() > 1
        || variables
            .iter()
            .any(|it| it.class == StorageClass::Workgroup)
    {
        let keys = variables.iter().map(|&it| memory_of(editor, session, it));
        keyed.extend(
            keys.enumerate()
                .filter_map(|(index, key)| Some((key?, index))),
        );
        keyed.sort_unstable();
    }
    // The offsets of a block in workgroup memory would not fit its integers once they are widened.
    let is_narrow_block = |it: &Variable| {
        it.class == StorageClass::Workgroup && it.pointee.is_some_and(|ty| holds_narrow(editor, ty))
    };
    let sharing = keyed
        .chunk_by(|one, other| one.0 == other.0)
        .filter(|it| it.len() > 1 || it[0].0 == Memory::WorkgroupBlocks);
    let used = |all: &[(Memory, usize)]| {
        all.iter()
            .map(|it| variables[it.1])
            .filter(|it| editor.is_used(it.id))
            .collect()
    };
    let mut groups: Vec<Vec<Variable>> = sharing.map(used).collect();
    groups.retain(|it| it.len() > 1 || it.iter().any(is_narrow_block));

    let entry_points = if groups.is_empty() {
        Vec::new()
    } else {
        editor.entry_points()
    };
    if entry_points.len() > 1 {
        let calls = CallGraph::new(&*editor.snapshot()?);
        let reached = entry_points
            .iter()
            .map(|it| calls.reachable_from([it.function]).into_iter().collect());
        let reached: Vec<Set<Id>> = reached.collect();
        groups.retain(|group| {
            let users = |it: &Variable| {
                Vec::from_iter(
                    editor
                        .users(it.id)
                        .into_iter()
                        .filter_map(|it| editor.function_of(it)),
                )
            };
            let users: Vec<Vec<Id>> = group.iter().map(users).collect();
            let uses_two = |functions: &Set<Id>| {
                users
                    .iter()
                    .filter(|it| it.iter().any(|it| functions.contains(it)))
                    .count()
                    > 1
            };
            group[0].class == StorageClass::Workgroup || reached.iter().any(uses_two)
        });
    }
    Ok(groups)
}
