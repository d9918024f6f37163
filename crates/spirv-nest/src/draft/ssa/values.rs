//! Where a draft's values are defined, and which uses their definitions do not dominate.

use std::hint::select_unpredictable;

use super::{Scoping, Visibility};
use crate::analysis::{Cfg, Declarations, PhiObstacle, PhiSupport};
use crate::binary::{Id, Instruction, Instructions, Opcode, StorageClass};
use crate::draft::{Draft, Nest, RewriteError};
use crate::live::IdMap;
use crate::module::BlockId;

/// Where a value is defined.
#[derive(Clone, Copy, Debug)]
pub(super) struct DefSite {
    pub(super) block: BlockId,
    pub(super) ty: Id,
    /// The offset of the defining instruction in the block's body, or `None` for a parameter.
    offset: Option<u32>,
}

impl DefSite {
    /// The defining instruction, or `None` for a parameter.
    pub(super) fn instruction<'a>(self, draft: &'a Draft<'_>) -> Option<Instruction<'a>> {
        Instruction::at(&draft[self.block].body, self.offset? as usize)
    }
}

/// A block that uses a value, and that the value's definition does not dominate.
#[derive(Clone, Copy, Debug)]
pub(super) struct UndominatedUse {
    pub(super) value: Id,
    pub(super) site: DefSite,
    pub(super) user: BlockId,
}

/// The definitions in every block but the entry. The entry dominates all other blocks, so its
/// values need no repair.
pub(super) struct Values {
    /// The definitions. The first is a placeholder, to which every id without a definition here
    /// maps.
    sites: Vec<DefSite>,
    /// The index of each value's site.
    numbers: IdMap<u32>,
    /// How many ids `numbers` may keep in a dense vector. This is proportional to the size of the
    /// function, not of the module.
    room: usize,
}

impl Values {
    pub(super) fn new(draft: &Draft<'_>, nest: &Nest) -> Self {
        const IDS_PER_WORD: usize = 8;

        let blocks = nest.order().skip(1);
        let words: usize = blocks.clone().map(|block| draft[block].body.len()).sum();
        let room = IDS_PER_WORD * words;
        let mut values = Self {
            sites: Vec::with_capacity(words / 4 + 1),
            numbers: IdMap::new(draft.globals.bound(), room),
            room,
        };
        values.sites.push(DefSite {
            block: BlockId::NONE,
            ty: Id(0),
            offset: None,
        });
        for block in blocks {
            for param in &draft[block].params {
                values.insert_phi(param.id, block, draft.variable_type(param.variable));
            }
            for instruction in draft[block].instructions() {
                if let Some((id, ty)) = instruction.result_id().zip(instruction.result_type()) {
                    let offset = Some(instruction.offset() as u32);
                    values.insert(id, DefSite { block, ty, offset });
                }
            }
        }
        values
    }

    #[inline]
    pub(super) fn site(&self, value: Id) -> Option<DefSite> {
        Some(self.sites[self.numbers.get(value) as usize]).filter(|it| it.block != BlockId::NONE)
    }

    #[inline]
    fn insert(&mut self, value: Id, site: DefSite) {
        *self.numbers.slot(value, self.room) = self.sites.len() as u32;
        self.sites.push(site);
    }

    pub(super) fn insert_phi(&mut self, value: Id, block: BlockId, ty: Id) {
        let offset = None;
        self.insert(value, DefSite { block, ty, offset });
    }

    /// The use of `value` in `user`, if its definition does not dominate it.
    pub(super) fn undominated(
        &self,
        draft: &Draft<'_>,
        visibility: &Visibility<'_>,
        value: Id,
        user: BlockId,
    ) -> Option<UndominatedUse> {
        let site = self.site(value).filter(|site| site.block != user)?;
        let support = || draft.globals.phi_support(site.ty);
        let must_stay = matches!(visibility.scoping, Scoping::DominanceWithLocalHandles)
            && support() == PhiSupport::Forbidden(PhiObstacle::Handle)
            && site
                .instruction(draft)
                .is_some_and(|it| self.can_rematerialize(draft, it));
        let passes_freely = || support() == PhiSupport::Full;
        (must_stay || !visibility.allows(value, site.block, user, passes_freely))
            .then_some(UndominatedUse { value, site, user })
    }

    /// Each undominated use once, ordered by value.
    pub(super) fn undominated_uses(
        &self,
        draft: &Draft<'_>,
        visibility: &Visibility<'_>,
    ) -> Result<Vec<UndominatedUse>, RewriteError> {
        let (mut uses, mut is_known) = (Vec::new(), true);
        for user in visibility.nest.order().skip(1) {
            is_known &= draft.visit_uses(user, |value| {
                // Most values are global, or defined in the block that uses them.
                let home = self.sites[self.numbers.get(value) as usize].block;
                if select_unpredictable(home == BlockId::NONE, user, home) != user {
                    uses.extend(self.undominated(draft, visibility, value, user));
                }
            });
        }
        if !is_known && !keeps_dominance(draft, visibility) {
            return Err(draft.unknown_operands());
        }
        uses.sort_unstable_by_key(|it| (it.value, it.user));
        uses.dedup_by_key(|it| (it.value, it.user));
        Ok(uses)
    }

    /// Whether running `instruction` again on the same operands gives the same value, and has no
    /// side effect.
    pub(super) fn can_rematerialize(
        &self,
        draft: &Draft<'_>,
        instruction: Instruction<'_>,
    ) -> bool {
        let pointer = instruction
            .id(3)
            .filter(|_| instruction.opcode() == Opcode::Load);
        let class = pointer.and_then(|it| draft.globals.class_of_type(self.type_of(draft, it)?));
        class == Some(StorageClass::UniformConstant)
            || draft.globals.facts(instruction).can_rematerialize
    }

    fn type_of(&self, draft: &Draft<'_>, value: Id) -> Option<Id> {
        let new_in_entry = || {
            let params = Instructions::new(&draft.body.prologue, 0);
            let mut all = params.chain(draft[BlockId::ENTRY].instructions());
            all.find(|it| it.result_id() == Some(value))
        };
        match self.site(value) {
            Some(site) => Some(site.ty),
            None => (draft.function.module().definition(value))
                .or_else(|| draft.globals.definition(value))
                .or_else(new_in_entry)?
                .result_type(),
        }
    }
}

/// Whether every block of the input can still use all the values that it could use before. If so,
/// no operand needs repair, and instructions with unknown operands do no harm.
fn keeps_dominance(draft: &Draft<'_>, visibility: &Visibility<'_>) -> bool {
    let before = Cfg::new(draft.function);
    let is_still_dominated = |block: BlockId| {
        (before.immediate_dominator(block)).is_none_or(|it| visibility.flow().dominates(it, block))
    };
    before.reverse_postorder().all(is_still_dominated)
        && draft[BlockId::ENTRY].label == draft.function.block(BlockId::ENTRY).label()
}
