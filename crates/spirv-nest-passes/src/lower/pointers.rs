//! Follows a pointer forward, through copies and access chains, to the instructions that use it.

use spirv_nest::op::{AnyAccessChain, List};
use spirv_nest::{EditError, Editor, Id, Inst, LiveModule, PointerStep};

use super::code::{self, Formula};

/// An instruction that uses a pointer for anything but deriving another.
pub(super) struct Access {
    pub(super) user: Inst,
    pub(super) pointer: Id,
    /// The indexes that lead from the root to `pointer`.
    pub(super) indexes: Vec<Id>,
}

impl Access {
    /// Replaces this load from a scalar or a vector with the part of `whole` that it would read.
    pub(super) fn read_from(&self, editor: &mut Editor<'_>, whole: Id) -> code::Result<()> {
        code::replace(editor, self.user, |code| match self.indexes[..] {
            [index] => match (code.scalar(index), code.pointee(self.pointer)) {
                (None, Some(element)) => {
                    Ok(code.ins().vector_extract_dynamic(element, whole, index)?)
                }
                (number, _) => code.part(whole, number.map_or(0, |it| it.bits() as u32)),
            },
            _ => Ok(whole),
        })
    }
}

/// All that is derived from one root pointer.
#[derive(Default)]
pub(super) struct Derived {
    /// The copies and access chains.
    pub(super) pointers: Vec<Inst>,
    pub(super) accesses: Vec<Access>,
}

impl Derived {
    pub(super) fn from(module: &LiveModule, root: Id) -> Self {
        let (mut derived, mut pending) = (Self::default(), vec![(root, Vec::new())]);
        while let Some((pointer, indexes)) = pending.pop() {
            for user in module.users(pointer) {
                match step(module, user) {
                    // The last two conditions prevent a cycle in a damaged module.
                    Some((id, base, more))
                        if base == pointer && id != root && module.defining(id) == Some(user) =>
                    {
                        derived.pointers.push(user);
                        pending.push((id, [&indexes[..], &more].concat()));
                    }
                    _ if module.facts(user).is_debug_info() => {}
                    _ => derived.accesses.push(Access {
                        user,
                        pointer,
                        indexes: indexes.clone(),
                    }),
                }
            }
        }
        derived
    }

    /// Removes the derived pointers, once no access uses them.
    pub(super) fn remove_pointers(&self, editor: &mut Editor<'_>) -> Result<(), EditError> {
        self.pointers.iter().try_for_each(|&it| editor.remove(it))
    }
}

/// The result, the base and the indexes of a copy, or of an access chain that follows its base's type.
pub(super) fn step(module: &LiveModule, inst: Inst) -> Option<(Id, Id, List<Id>)> {
    let instruction = module.get(inst);
    let indexes = match instruction.opcode().forwarding()?.step {
        PointerStep::Copy => List::default(),
        PointerStep::Index => instruction.decode::<AnyAccessChain>()?.indexes,
        _ => return None,
    };
    Some((
        instruction.result_id()?,
        instruction.forwarded_pointer()?,
        indexes,
    ))
}
