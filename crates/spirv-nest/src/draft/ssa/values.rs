//! Where a draft's values are defined and used.

use super::rebuild::is_repeatable_handle;
use super::{Scoping, Visibility};
use crate::analysis::{Cfg, Passage};
use crate::binary::{Id, Instructions, UnknownOperands};
use crate::collections::Map;
use crate::draft::{Cause, Draft, Exit, Nest, RewriteError};
use crate::module::{BlockId, Module};

/// Where a value is defined.
#[derive(Clone, Copy, Debug)]
pub(super) struct Home {
    pub(super) block: BlockId,
    pub(super) ty: Id,
    /// The offset of its instruction in the body, or `None` for a parameter.
    pub(super) offset: Option<u32>,
}

/// A use that its value's definition does not reach.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stranded {
    pub(super) value: Id,
    pub(super) home: Home,
    pub(super) user: BlockId,
}

/// The values of every block but the entry, which reaches all others.
pub(super) struct Values(Map<Id, Home>);

impl Values {
    pub(super) fn new(draft: &Draft<'_>, nest: &Nest) -> Self {
        let words: usize = nest
            .order()
            .skip(1)
            .map(|block| draft[block].body.len())
            .sum();
        let mut homes = Map::with_capacity_and_hasher(words / 4, Default::default());
        for block in nest.order().skip(1) {
            for param in &draft[block].params {
                homes.insert(
                    param.id,
                    Home {
                        block,
                        ty: draft.carrier_type(param.carrier),
                        offset: None,
                    },
                );
            }
            for instruction in draft[block].instructions() {
                if let Some((id, ty)) = instruction.result_id().zip(instruction.result_type()) {
                    homes.insert(
                        id,
                        Home {
                            block,
                            ty,
                            offset: Some(instruction.offset() as u32),
                        },
                    );
                }
            }
        }
        Self(homes)
    }

    pub(super) fn home(&self, value: Id) -> Option<Home> {
        self.0.get(&value).copied()
    }

    pub(super) fn insert(&mut self, value: Id, block: BlockId, ty: Id) {
        self.0.insert(
            value,
            Home {
                block,
                ty,
                offset: None,
            },
        );
    }

    /// The use of `value` in `user`, if its definition does not reach it.
    pub(super) fn stranded(
        &self,
        draft: &Draft<'_>,
        visibility: &Visibility<'_>,
        value: Id,
        user: BlockId,
    ) -> Option<Stranded> {
        let home = self.home(value).filter(|home| home.block != user)?;
        let passes_freely = || draft.passage(home.ty) == Passage::Free;
        let must_stay = matches!(visibility.scoping, Scoping::DominanceWithLocalHandles)
            && is_repeatable_handle(draft, home);
        (must_stay || !visibility.allows(value, home.block, user, passes_freely))
            .then_some(Stranded { value, home, user })
    }

    /// Each pair of a value and a block that it does not reach, once, ordered by value.
    pub(super) fn stranded_uses(
        &self,
        draft: &Draft<'_>,
        visibility: &Visibility<'_>,
    ) -> Result<Vec<Stranded>, RewriteError> {
        let (mut stranded, mut is_known) = (Vec::new(), true);
        for user in visibility.nest.order().skip(1) {
            is_known &= visit_uses(draft, user, |value| {
                stranded.extend(self.stranded(draft, visibility, value, user))
            });
        }
        if !is_known && !keeps_dominance(draft, visibility) {
            return Err(unknown_operands(draft));
        }
        stranded.sort_unstable_by_key(|it| (it.value, it.user));
        stranded.dedup_by_key(|it| (it.value, it.user));
        Ok(stranded)
    }
}

/// Visits each id that `block` uses. Returns whether the operands of all its instructions are known.
pub(crate) fn visit_uses(draft: &Draft<'_>, block: BlockId, mut visit: impl FnMut(Id)) -> bool {
    let (module, block) = (draft.function.module(), &draft[block]);
    let end: &[u32] = match &block.exit {
        Exit::End(words) => words,
        Exit::Branch {
            condition: value, ..
        }
        | Exit::Switch {
            selector: value, ..
        } => {
            visit(*value);
            &[]
        }
        Exit::Jump => &[],
    };
    block
        .edges
        .iter()
        .flat_map(|edge| &edge.assignments)
        .for_each(|&(_, value)| visit(value));
    let mut is_known = true;
    for instruction in block.instructions().chain(Instructions::new(end, 0)) {
        is_known &= module.visit_ids(instruction, |id, _| visit(id)).is_ok();
    }
    is_known
}

/// Whether every block of the input still sees all that it saw. Then no operand needs repair, and
/// none needs to be known.
fn keeps_dominance(draft: &Draft<'_>, visibility: &Visibility<'_>) -> bool {
    let function = draft.function;
    let before = Cfg::new(function);
    before.reverse_postorder().all(|block| {
        before
            .immediate_dominator(block)
            .is_none_or(|dominator| visibility.flow().dominates(dominator, block))
    }) && draft[BlockId::ENTRY].label == function.block(BlockId::ENTRY).label()
}

fn unknown_operands(draft: &Draft<'_>) -> RewriteError {
    let (function, module) = (draft.function, draft.function.module());
    let mut instructions = function
        .blocks()
        .skip(1)
        .chain(function.blocks().take(1))
        .flat_map(|it| it.instructions());
    match instructions.find_map(|it| module.visit_ids(it, |_, _| {}).err()) {
        Some(unknown) => RewriteError::new(
            Some(function.id()),
            unknown.offset(),
            Cause::UnknownOperands(unknown),
        ),
        None => draft.error(Cause::Invalid(
            "the operands of an instruction cannot be decoded".to_owned(),
        )),
    }
}

/// Replaces each use of a value in a block.
pub(super) fn rename(
    draft: &mut Draft<'_>,
    renames: &Map<(BlockId, Id), Id>,
) -> Result<(), RewriteError> {
    let mut users: Vec<BlockId> = renames.keys().map(|&(user, _)| user).collect();
    users.sort_unstable();
    users.dedup();
    for user in users {
        let rename = |value: Id| renames.get(&(user, value)).copied().unwrap_or(value);
        rename_in_block(draft, user, rename).map_err(|_| unknown_operands(draft))?;
    }
    Ok(())
}

fn rename_in_block(
    draft: &mut Draft<'_>,
    block: BlockId,
    rename: impl Fn(Id) -> Id,
) -> Result<(), UnknownOperands> {
    let (module, block) = (draft.function.module(), &mut draft[block]);
    block.body = renamed(module, &block.body, &rename)?.into();
    match &mut block.exit {
        Exit::End(words) => *words = renamed(module, words, &rename)?.into(),
        Exit::Branch {
            condition: value, ..
        }
        | Exit::Switch {
            selector: value, ..
        } => *value = rename(*value),
        Exit::Jump => {}
    }
    for (_, value) in block
        .edges
        .iter_mut()
        .flat_map(|edge| &mut edge.assignments)
    {
        *value = rename(*value);
    }
    Ok(())
}

/// A copy of some instructions with each use of a value replaced.
pub(super) fn renamed(
    module: &Module<'_>,
    words: &[u32],
    rename: impl Fn(Id) -> Id,
) -> Result<Vec<u32>, UnknownOperands> {
    let mut result = words.to_vec();
    for instruction in Instructions::new(words, 0) {
        module.visit_ids(instruction, |id, index| {
            result[instruction.offset() + index] = rename(id).0
        })?;
    }
    Ok(result)
}
