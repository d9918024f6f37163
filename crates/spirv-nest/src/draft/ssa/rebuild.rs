//! Values that cannot pass a phi are made again where they are used, from operands that can.
//!
//! That gives the same value: an operand dominates the definition, which dominated the use, so the
//! operand cannot have changed between them.

use super::Visibility;
use super::values::{Home, Stranded, Values, rename, renamed};
use crate::analysis::{Bar, Passage};
use crate::binary::{Id, Instruction, Opcode, StorageClass};
use crate::collections::Map;
use crate::draft::{Cause, Draft, RewriteError};
use crate::module::BlockId;
use crate::text::Name;

/// Returns whether it changed anything.
pub(super) fn run(
    draft: &mut Draft<'_>,
    values: &Values,
    visibility: &Visibility<'_>,
    stranded: &[Stranded],
) -> Result<bool, RewriteError> {
    let mut rebuilder = Rebuilder {
        values,
        visibility,
        copies: Map::default(),
        preludes: Map::default(),
    };
    for &stranded in stranded {
        rebuilder.rebuild(draft, stranded)?;
    }
    rename(draft, &rebuilder.copies)?;
    for (&block, prelude) in &rebuilder.preludes {
        draft[block].prepend(prelude);
    }
    Ok(!rebuilder.copies.is_empty())
}

struct Rebuilder<'r> {
    values: &'r Values,
    visibility: &'r Visibility<'r>,
    copies: Map<(BlockId, Id), Id>,
    /// The copies' instructions, for the start of each block.
    preludes: Map<BlockId, Vec<u32>>,
}

impl Rebuilder<'_> {
    /// Copies the value's instruction if it must, after those of its operands.
    fn rebuild(&mut self, draft: &mut Draft<'_>, root: Stranded) -> Result<(), RewriteError> {
        let module = draft.function.module();
        let mut stack = vec![(root, false)];
        while let Some((stranded @ Stranded { value, user, .. }, has_operands)) = stack.pop() {
            if !has_operands && self.copies.contains_key(&(user, value)) {
                continue;
            }
            let Some(mut words) = recipe(draft, stranded)?.map(|it| it.words().to_vec()) else {
                continue;
            };
            if has_operands {
                let copy_of = |id: Id| self.copies.get(&(user, id)).copied().unwrap_or(id);
                words[2] = copy_of(value).0;
                let words =
                    renamed(module, &words, copy_of).map_err(|_| uncarriable(draft, value))?;
                self.preludes.entry(user).or_default().extend(words);
                continue;
            }
            let copy = draft.patch.fresh_id();
            draft.patch.inherit_decorations(module, value, copy);
            self.copies.insert((user, value), copy);
            stack.push((stranded, true));
            let instruction = Instruction::at(&words, 0).expect("it was copied whole");
            let visited = module.visit_ids(instruction, |operand, _| {
                stack.extend(
                    self.values
                        .stranded(draft, self.visibility, operand, user)
                        .map(|it| (it, false)),
                );
            });
            visited.map_err(|_| uncarriable(draft, value))?;
        }
        Ok(())
    }
}

/// The instruction to repeat, or `None` if the value can travel by phis.
fn recipe<'a>(
    draft: &'a Draft<'_>,
    stranded: Stranded,
) -> Result<Option<Instruction<'a>>, RewriteError> {
    let Home { block, ty, offset } = stranded.home;
    let passage = draft.passage(ty);
    // A parameter has passed a phi in the input already.
    let Some(offset) = offset.filter(|_| passage != Passage::Free) else {
        return Ok(None);
    };
    match Instruction::at(&draft[block].body, offset as usize).filter(|&it| can_repeat(draft, it)) {
        None if matches!(passage, Passage::Barred(_)) => Err(uncarriable(draft, stranded.value)),
        instruction => Ok(instruction),
    }
}

pub(super) fn is_repeatable_handle(draft: &Draft<'_>, home: Home) -> bool {
    draft.passage(home.ty) == Passage::Barred(Bar::Handle)
        && (home.offset)
            .and_then(|offset| Instruction::at(&draft[home.block].body, offset as usize))
            .is_some_and(|instruction| can_repeat(draft, instruction))
}

fn can_repeat(draft: &Draft<'_>, instruction: Instruction<'_>) -> bool {
    let module = draft.function.module();
    let loaded = (instruction.id(3)).filter(|_| instruction.opcode() == Opcode::Load);
    loaded.and_then(|pointer| module.class_of(pointer)) == Some(StorageClass::UniformConstant)
        || module.facts(instruction).can_rematerialize
}

pub(super) fn uncarriable(draft: &Draft<'_>, value: Id) -> RewriteError {
    let (function, module) = (draft.function, draft.function.module());
    let name = match module.name(value) {
        Some(_) => format!("{value} (%{})", Name(module, value)),
        None => value.to_string(),
    };
    let offset = module.definition_offset(value).unwrap_or(function.offset());
    RewriteError::new(
        Some(function.id()),
        offset,
        Cause::Uncarriable { value, name },
    )
}
