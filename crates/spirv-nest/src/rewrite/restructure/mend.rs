//! Repairs invalid uses of values that compilers have shipped, and whose meaning is unambiguous.
//!
//! ```text
//! if c { t = load s }                   if c { t = load s }
//! p = phi (load s, t)          =>       p = load s
//! ```
//!
//! Opening a draft already drops a phi's repeated pair, and moves debug instructions after the
//! phis. SSA repair then repeats each `OpSampledImage` in the blocks that use it.

use crate::analysis::{Cfg, Context, Declarations};
use crate::binary::{Id, Instruction, Opcode};
use crate::check::misplaced_sampled_image;
use crate::collections::Set;
use crate::draft::{Draft, Scoping};
use crate::module::{Block, BlockId, Function, Module};

pub(in crate::rewrite) struct Faults<'f> {
    has_late_phi: bool,
    has_stray_sampled_image: bool,
    /// Each phi whose type is not allowed in a phi, with its block and an instruction that computes
    /// its value.
    needless_phis: Vec<(BlockId, Id, Instruction<'f>)>,
}

impl<'f> Faults<'f> {
    pub(super) fn find(context: &Context<'_>, function: Function<'f>) -> Self {
        let mut faults = Self {
            has_late_phi: false,
            has_stray_sampled_image: false,
            needless_phis: Vec::new(),
        };
        if function.block_count() < 2 || function.faults().iter().any(|it| !it.leaves_meaning()) {
            return faults;
        }
        let mut cfg = None;
        for block in function.blocks().skip(1).filter(|it| it.params().len() > 0) {
            faults.has_late_phi |= has_late_phi(block);
            for param in block.params().filter(|it| !context.can_pass_phi(it.ty())) {
                let cfg = cfg.get_or_insert_with(|| Cfg::new(function));
                let input = only_input(function, cfg, param.id());
                faults
                    .needless_phis
                    .extend(input.map(|it| (block.id(), param.id(), it)));
            }
        }
        faults.has_stray_sampled_image =
            may_have_stray_sampled_image(function) && misplaced_sampled_image(context, function);
        faults
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has_late_phi && !self.has_stray_sampled_image && self.needless_phis.is_empty()
    }

    /// Repairs the faults, and returns the scoping with which to finish the draft.
    pub(super) fn mend(&self, draft: &mut Draft<'_>) -> Scoping<'static> {
        let mut dropped = Set::default();
        for &(block, id, input) in &self.needless_phis {
            let mut words = input.words().to_vec();
            words[2] = id.0;
            dropped.extend(
                draft[block]
                    .params
                    .extract_if(.., |it| it.id == id)
                    .map(|it| it.variable),
            );
            draft[block].prepend(&words);
        }
        for block in draft.block_ids().filter(|_| !dropped.is_empty()) {
            for edge in &mut draft[block].edges {
                edge.assignments.retain(|it| !dropped.contains(&it.0));
            }
        }
        if !self.has_stray_sampled_image && self.needless_phis.is_empty() {
            return Scoping::Dominance;
        }
        // SSA repair assumes that the entry block's values can be used everywhere, so the code
        // moves out of that block.
        draft.replace_entry();
        Scoping::DominanceWithLocalHandles
    }
}

/// Whether non-semantic instructions, and no others, come before a phi of `block`.
fn has_late_phi(block: Block<'_>) -> bool {
    let (module, end) = (
        block.function().module(),
        block
            .phi_instructions()
            .last()
            .map_or(0, Instruction::offset),
    );
    let earlier = block.contents().take_while(|it| it.offset() < end);
    let mut others = earlier
        .filter(|it| it.opcode() != Opcode::Phi && !it.opcode().is_line_marker())
        .peekable();
    others.peek().is_some()
        && others.all(|it| {
            module
                .extended(it)
                .is_some_and(|(set, _)| set.is_non_semantic)
        })
}

/// A quick filter, which rules out most functions whose sampled images stay in their blocks.
fn may_have_stray_sampled_image(function: Function<'_>) -> bool {
    const SAMPLED_IMAGE: usize = 3;
    let module = function.module();
    function.may_contain(Opcode::SampledImage, 5)
        && function.blocks().any(|block| {
            let mut operands = block
                .contents()
                .filter_map(|it| module.definition(it.id(SAMPLED_IMAGE)?));
            operands.any(|it| it.opcode() == Opcode::SampledImage && it.offset() < block.offset())
        })
}

/// One of the inputs of `phi`, if they are all the same expression and it can be recomputed. The
/// inputs of other phis among them count too.
fn only_input<'f>(function: Function<'f>, cfg: &Cfg, phi: Id) -> Option<Instruction<'f>> {
    let module = function.module();
    let (mut joins, mut inputs, mut seen, mut stack) =
        (Vec::new(), Vec::new(), Set::default(), vec![phi]);
    while let Some(id) = stack.pop() {
        let definition = module.definition(id).filter(|_| seen.len() < MAX_VALUES)?;
        match definition.opcode() {
            _ if !seen.insert(id) => {}
            Opcode::Phi => {
                joins.push(function.block_at(definition.offset())?.id());
                stack.extend(definition.words_from(3).iter().step_by(2).map(|&it| Id(it)));
            }
            _ => inputs.push(definition),
        }
    }
    // A value that is defined before every join is the same on every path to the join.
    let is_fixed = |value: Instruction<'_>| {
        let precedes = |block: BlockId| {
            joins
                .iter()
                .all(|&join| block != join && cfg.dominates(block, join))
        };
        function
            .block_at(value.offset())
            .is_none_or(|it| precedes(it.id()))
    };
    let first = *inputs.first()?;
    let fits = can_repeat(module, first) && has_decorations_of(module, phi, first.result_id()?);
    (fits
        && inputs
            .iter()
            .all(|&it| is_same_expression(module, first, it, is_fixed).is_some()))
    .then_some(first)
}

/// How many values the search looks at for one phi, which keeps the pass linear. A handle is
/// computed from only a few.
const MAX_VALUES: usize = 256;

fn is_same_expression(
    module: &Module<'_>,
    one: Instruction<'_>,
    other: Instruction<'_>,
    is_fixed: impl Fn(Instruction<'_>) -> bool,
) -> Option<()> {
    let mut pairs = vec![(one.result_id()?, other.result_id()?)];
    for _ in 0..MAX_VALUES {
        let Some((left, right)) = pairs.pop() else {
            return Some(());
        };
        let (one, other) = (module.definition(left)?, module.definition(right)?);
        if left == right && is_fixed(one) {
            continue;
        }
        (can_repeat(module, one)
            && one.words()[0] == other.words()[0]
            && has_decorations_of(module, left, right))
        .then_some(())?;
        let mut words = one.words().to_vec();
        words[2] = right.0;
        let visited = module.visit_ids(one, |id, index| {
            words[index] = other.words()[index];
            pairs.push((id, Id(words[index])));
        });
        visited.ok().filter(|()| words == other.words())?;
    }
    None
}

fn can_repeat(module: &Module<'_>, instruction: Instruction<'_>) -> bool {
    let pointer = instruction
        .id(3)
        .filter(|_| instruction.opcode() == Opcode::Load);
    module.facts(instruction).can_rematerialize
        || pointer
            .is_some_and(|it| module.class_of(it) == Some(crate::StorageClass::UniformConstant))
}

fn has_decorations_of(module: &Module<'_>, one: Id, other: Id) -> bool {
    let all = |id: Id| module.decorations(id).map(|it| (it.kind(), it.words()));
    all(one).eq(all(other))
}
