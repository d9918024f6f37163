//! Finds the values that naga's text back ends would compute a second time, from changed inputs.
//!
//! Those back ends print a loop's continuing region before its body. A value of the body has no
//! name yet at that point, so its whole expression is printed again. That is wrong if one of the
//! expression's inputs has changed by then: memory that the loop writes, or the variable of a
//! header phi that already holds its next value. The latch stores those variables in the order of
//! the phis, and tests the exit condition last.
//!
//! Only values that are defined directly in the body count, up to the body's first conditional
//! branch without a merge instruction. naga passes every value from deeper inside through a
//! variable, which is safe.

use smallvec::SmallVec;

use super::{HazardKind, Hazards};
use crate::binary::{Id, Instruction, Opcode, StorageClass, UnknownOperands};
use crate::collections::Map;
use crate::module::{Block, BlockId, Module};
use crate::tree::{Construct, Escapes, Node, RegionKind, RegionTree};

/// An index after those of all header phis.
const NO_PHI: usize = usize::MAX;

/// A count of stored phi variables that is above every index but [`NO_PHI`].
const ALL_PHIS: usize = NO_PHI - 1;

/// Looks for a value that naga would recompute wrongly in the continuing region of this loop. If
/// there is one, adds a hazard for each crossing value whose inputs may have changed.
pub(super) fn find_stale_values(
    tree: &RegionTree<'_>,
    construct: Construct<'_>,
    escapes: &Escapes,
    hazards: &mut Hazards,
) -> Result<(), UnknownOperands> {
    let crossing = escapes.crossing(construct);
    if crossing.is_empty() {
        return Ok(());
    }
    let (header, latch) = (construct.header(), construct.last_block());
    let mut is_in_body = small_map();
    chain(construct, RegionKind::Continuing).for_each(|it| _ = is_in_body.insert(it.id(), false));
    exposed_blocks(construct).for_each(|it| _ = is_in_body.insert(it.id(), true));
    let mut inputs = Inputs {
        module: tree.function().module(),
        header,
        local_start: (tree.function().block(BlockId::ENTRY).terminator_offset())
            .min(header.offset()),
        is_in_body,
        uses: small_map(),
        known: small_map(),
        stack: Vec::with_capacity(16),
    };
    for (first_phi, param) in header.params().enumerate() {
        inputs.known.insert(
            param.id(),
            Input {
                first_phi,
                ..Input::STABLE
            },
        );
    }
    // The values that the latch evaluates, each with the number of phi variables that it has stored
    // by then.
    let mut late: Vec<(Id, usize)> = latch
        .condition()
        .map(|it| (it, ALL_PHIS))
        .into_iter()
        .collect();
    for edge in latch.edges() {
        let repeats = edge.label() == header.label();
        late.extend(
            edge.args()
                .iter()
                .zip(0..)
                .map(|(&arg, index)| (arg, if repeats { index } else { ALL_PHIS })),
        );
    }
    // A value that escapes the loop is stored at the end of its block, after the phi variables.
    let own = latch.offset()..latch.terminator_offset();
    let is_the_latchs = |value: &&Id| {
        inputs
            .module
            .definition_offset(**value)
            .is_some_and(|it| own.contains(&it))
    };
    late.extend(
        escapes
            .escaping(construct)
            .iter()
            .filter(is_the_latchs)
            .map(|&value| (value, usize::MAX - 1)),
    );
    inputs.count_uses(late.iter().map(|it| it.0))?;

    let mut is_stale = false;
    for (value, stored) in late
        .into_iter()
        .chain(crossing.iter().map(|&value| (value, 0)))
    {
        let input = inputs.of(value)?;
        is_stale |= input.is_volatile || input.first_phi < stored;
    }
    for &value in crossing.iter().filter(|_| is_stale) {
        let input = inputs.of(value)?;
        if input.is_volatile || input.first_phi != NO_PHI {
            hazards.at_value(HazardKind::StaleValue, value, header);
        }
    }
    Ok(())
}

/// The blocks that are directly in one of a loop's regions, including the headers of selections
/// there.
fn chain(construct: Construct<'_>, kind: RegionKind) -> impl Iterator<Item = Block<'_>> {
    let nodes = construct
        .regions()
        .find(|region| region.kind() == kind)
        .into_iter()
        .flat_map(|region| region.nodes());
    nodes.filter_map(|node| match node {
        Node::Block(block) => Some(block),
        Node::Construct(inner) => (!inner.is_loop()).then(|| inner.header()),
    })
}

/// The blocks of the body whose values naga prints inline.
fn exposed_blocks(construct: Construct<'_>) -> impl Iterator<Item = Block<'_>> {
    let mut is_nested = false;
    chain(construct, RegionKind::Body).take_while(move |block| {
        let nests = block.splits() && block.merge_info().is_none_or(|merge| merge.is_loop());
        !std::mem::replace(&mut is_nested, nests)
    })
}

/// A map that holds the entries of a typical loop without growing.
fn small_map<K, V>() -> Map<K, V> {
    Map::with_capacity_and_hasher(14, Default::default())
}

/// What a value's expression reads when it is printed in the continuing region.
#[derive(Clone, Copy)]
struct Input {
    /// Whether the expression reads something that may have changed since the body ran.
    is_volatile: bool,
    /// The index of the first header phi that the expression reads, or [`NO_PHI`].
    first_phi: usize,
}

impl Input {
    const STABLE: Self = Self {
        is_volatile: false,
        first_phi: NO_PHI,
    };

    fn join(self, other: Self) -> Self {
        Self {
            is_volatile: self.is_volatile || other.is_volatile,
            first_phi: self.first_phi.min(other.first_phi),
        }
    }
}

struct Inputs<'i> {
    module: &'i Module<'i>,
    header: Block<'i>,
    /// Every value that is defined before this offset is stable. It is the end of the entry block,
    /// unless that block is the loop's header.
    local_start: usize,
    /// Whether each block that naga prints inline is in the body, rather than the continuing region.
    is_in_body: Map<BlockId, bool>,
    /// How often the latch's expressions use each value. naga names a value of the continuing
    /// region that is used twice, and so evaluates it at its definition, before any store.
    uses: Map<Id, usize>,
    known: Map<Id, Input>,
    /// The worklist of [`Self::of`], kept to reuse its allocation.
    stack: Vec<(Id, bool)>,
}

impl<'i> Inputs<'i> {
    fn is_local(&self, value: Id) -> bool {
        self.module.definition_offset_or_zero(value) >= self.local_start
    }

    /// The instruction that defines `value`, if naga prints it inline, and whether it is in the
    /// loop's body.
    fn expression(&self, value: Id) -> Option<(Instruction<'i>, bool)> {
        let instruction = (self.module.definition(value))
            .filter(|it| it.offset() >= self.local_start && it.opcode() != Opcode::Phi)?;
        let block = self.header.function().block_at(instruction.offset())?.id();
        let is_in_body = *self.is_in_body.get(&block)?;
        (is_in_body || is_pure(self.module, instruction)).then_some((instruction, is_in_body))
    }

    fn count_uses(&mut self, roots: impl Iterator<Item = Id>) -> Result<(), UnknownOperands> {
        let mut stack: SmallVec<[Id; 16]> = roots.collect();
        while let Some(value) = stack.pop() {
            let Some((instruction, false)) = self.expression(value) else {
                continue;
            };
            let uses = self.uses.entry(value).or_default();
            *uses += 1;
            if *uses == 1 {
                self.module
                    .visit_ids(instruction, |operand, _| stack.push(operand))?;
            }
        }
        Ok(())
    }

    fn of(&mut self, root: Id) -> Result<Input, UnknownOperands> {
        if let Some(&input) = self.known.get(&root) {
            return Ok(input);
        }
        let mut stack = std::mem::take(&mut self.stack);
        stack.push((root, false));
        while let Some((value, has_operands)) = stack.pop() {
            if !has_operands && self.known.contains_key(&value) {
                continue;
            }
            let mut input = Input::STABLE;
            let is_named = || self.uses.get(&value).is_some_and(|&uses| uses > 1);
            match self
                .expression(value)
                .filter(|&(_, is_in_body)| is_in_body || !is_named())
            {
                Some((instruction, _)) if has_operands => {
                    input.is_volatile = !is_pure(self.module, instruction)
                        && !reads_constant_memory(self.module, instruction);
                    self.module.visit_ids(instruction, |operand, _| {
                        if self.is_local(operand) {
                            input = input.join(self.known[&operand]);
                        }
                    })?;
                }
                Some((instruction, _)) => {
                    stack.push((value, true));
                    self.module.visit_ids(instruction, |operand, _| {
                        if self.is_local(operand) {
                            stack.push((operand, false))
                        }
                    })?;
                }
                None => {}
            }
            self.known.insert(value, input);
        }
        self.stack = stack;
        Ok(self.known[&root])
    }
}

/// Whether recomputing `instruction` from the same operands gives an equivalent result.
fn is_pure(module: &Module<'_>, instruction: Instruction<'_>) -> bool {
    module.facts(instruction).is_pure() || instruction.opcode() == Opcode::Undef
}

fn reads_constant_memory(module: &Module<'_>, instruction: Instruction<'_>) -> bool {
    let pointer = (instruction.id(3)).filter(|_| instruction.opcode() == Opcode::Load);
    matches!(
        pointer.and_then(|it| module.class_of(it)),
        Some(StorageClass::Input | StorageClass::PushConstant | StorageClass::UniformConstant)
    )
}
