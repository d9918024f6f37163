//! Instructions that naga refuses because of their position, whatever the control flow is.

use super::{HazardKind, Hazards};
use crate::binary::{Id, Instruction, Opcode, Role};
use crate::collections::Set;
use crate::module::{BlockId, Function};
use crate::tree::{ConstructKind, Event, RegionTree};

/// The deepest nesting of braces that is accepted. WGSL allows 127 levels; the rest is left for
/// branches without a merge instruction, and for the tests that naga adds.
const MAX_BRACES: usize = 96;

/// Selections that are nested at most this deep are left alone, since turning them into siblings
/// would gain little.
const MAX_KEPT_NEST: usize = 16;

/// Finds the line markers and undefs that naga refuses. It accepts an `OpLine` between blocks, but
/// not an `OpNoLine`, and neither one before a parameter. It treats an `OpUndef` inside a function
/// as a computed value, which its own validator then rejects.
pub(super) fn find_misplaced(function: Function<'_>, hazards: &mut Hazards) {
    let mut prologue = (function.instructions()).take_while(|it| it.opcode() != Opcode::Label);
    if !function.may_contain(Opcode::Undef, 3)
        && !function.may_contain(Opcode::NoLine, 1)
        && !prologue.any(|it| it.opcode() == Opcode::Line)
    {
        return;
    }
    let (mut is_in_block, mut marker) = (false, None);
    let mut add =
        |kind: HazardKind, offset: usize| hazards.add(kind, offset, function.block(BlockId::ENTRY));
    for instruction in function
        .instructions()
        .filter(|it| it.opcode().role() != Role::Code || it.opcode() == Opcode::Undef)
    {
        match instruction.opcode() {
            Opcode::Label => is_in_block = true,
            Opcode::Undef => add(HazardKind::LocalUndef, instruction.offset()),
            Opcode::NoLine if !is_in_block => add(HazardKind::StrayMarker, instruction.offset()),
            Opcode::Line => marker = Some(instruction.offset()),
            Opcode::FunctionParameter => {
                if let Some(offset) = marker.take() {
                    add(HazardKind::StrayMarker, offset)
                }
            }
            opcode => is_in_block &= !opcode.is_terminator(),
        }
    }
}

pub(super) fn find_deep_nest(tree: &RegionTree<'_>, hazards: &mut Hazards) {
    /// How deeply the code is nested at some place.
    #[derive(Clone, Copy, Default)]
    struct Depth {
        braces: usize,
        /// The number of selections inside the innermost loop. `longest` is the largest such number
        /// at any enclosing level.
        selections: usize,
        longest: usize,
    }

    if 2 * tree.function().block_count() < MAX_BRACES {
        return;
    }
    let mut open = vec![Depth::default()];
    for event in tree.walk() {
        match event {
            Event::EnterConstruct(construct) => {
                let outer = open[open.len() - 1];
                let braces = outer.braces
                    + if construct.kind() == ConstructKind::If {
                        1
                    } else {
                        2
                    };
                let selections = if construct.is_loop() {
                    0
                } else {
                    outer.selections + 1
                };
                let longest = outer.longest.max(selections);
                if braces > MAX_BRACES && longest > MAX_KEPT_NEST {
                    return hazards.at_branch(
                        HazardKind::DeepNest,
                        construct.header(),
                        construct.header(),
                    );
                }
                open.push(Depth {
                    braces,
                    selections,
                    longest,
                });
            }
            Event::LeaveConstruct(_) => drop(open.pop()),
            _ => {}
        }
    }
}

/// The operands in `blocks` that naga does not pass through a variable when they escape a region,
/// or does so too late. These are the operands of atomics, image reads and writes, and subgroup
/// operations.
pub(super) fn unspilled_operands(function: Function<'_>, blocks: &[BlockId]) -> Set<Id> {
    let module = function.module();
    let does_not_spill = |&instruction: &Instruction<'_>| {
        let facts = module.facts(instruction);
        let is_atomic = facts.role == Role::Code && facts.reads_memory() && facts.writes_memory();
        is_atomic
            || (facts.is_tangled() && !facts.takes_derivative())
            || matches!(
                instruction.opcode(),
                Opcode::AtomicStore | Opcode::ImageFetch | Opcode::ImageRead | Opcode::ImageWrite
            )
    };
    let mut operands = Set::default();
    let instructions = blocks
        .iter()
        .map(|&it| function.block(it))
        .flat_map(|it| it.contents().chain(it.terminator()));
    for instruction in instructions.filter(does_not_spill) {
        // The search for escapes has already reported any instruction with unknown operands.
        let _ = module.visit_ids(instruction, |id, _| operands.extend([id]));
    }
    operands
}
