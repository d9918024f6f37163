//! Leads every `continue` of a loop through the merge block of one `switch`.
//!
//! By WGSL's rules, a `continue` that only some invocations take makes all later iterations divergent, and a barrier
//! there is refused. Those rules do know that invocations reconverge after a `switch`:
//!
//! ```text
//! loop {                          loop {
//!     workgroupBarrier();             workgroupBarrier();
//!     if idle { continue; }           switch 0u { default { if idle { break; } work(); } }
//!     work();                     }
//! }
//! ```
//!
//! The old continue target becomes the merge block of the `switch`, and keeps its label and its phis, so no jump
//! changes. The rest of that block becomes the new continue target. The editor cannot give a block another role, so
//! this writes the words itself.

use spirv_nest::{
    Block, Construct, ConstructKind, EdgeKind, Editor, Id, Instruction, Module, Node, Opcode,
    Profile, RegionKind, RegionTree,
};

use crate::{Map, PassError};

/// A loop whose `continue`s are to go through one `switch`, given by the labels of the two blocks to split.
#[derive(Clone, Copy)]
pub(super) struct Funnel {
    /// It starts the first node of the body that holds a `continue`. The `switch` opens before its branch.
    first: Id,
    continue_target: Id,
}

impl Funnel {
    /// `None` unless the loop has a `continue` before the end of its body, and neither block is the header of a loop.
    pub(super) fn of(tree: &RegionTree<'_>, a_loop: Construct<'_>) -> Option<Self> {
        let mut regions = a_loop.regions();
        let (body, continuing) = (
            regions.next()?,
            regions.find(|it| it.kind() == RegionKind::Continuing)?,
        );
        let target = continuing.first_block()?;
        let continue_target = target.label();
        let continues = |block: Block<'_>| {
            (block.edges()).any(|it| {
                it.label() == continue_target && tree.edge_kind(it) == Some(EdgeKind::Continue)
            })
        };
        let first = body.nodes().find_map(|node| match node {
            Node::Block(block) => continues(block).then_some(block),
            Node::Construct(inner) => {
                (continues(inner.header()) || inner.blocks().any(continues)).then(|| inner.header())
            }
            _ => None,
        })?;
        let heads_loop = |block: Block<'_>| {
            (tree.construct_headed_by(block.id()))
                .is_some_and(|it| it.kind() == ConstructKind::Loop)
        };
        (first.edges().len() > 1 && !heads_loop(first) && !heads_loop(target)).then(|| Self {
            first: first.label(),
            continue_target,
        })
    }
}

/// The module with a `switch` for each funnel.
pub(super) fn funnel(
    module: &Module<'_>,
    funnels: &[Funnel],
) -> Result<Module<'static>, PassError> {
    let mut editor = Editor::new(module);
    let zero = editor.uint(0)?;
    let module = editor.snapshot()?;

    // The label of the second half of each block that is split, and the merge block of each new `switch`.
    let (mut halves, mut merges): (Map<Id, Id>, Map<Id, Id>) = Default::default();
    let mut bound = module.id_bound();
    for &Funnel {
        first,
        continue_target,
    } in funnels
    {
        halves.extend([(first, Id(bound)), (continue_target, Id(bound + 1))]);
        merges.insert(first, continue_target);
        bound += 2;
    }
    let mut words = module.to_words();
    words.truncate(module.instructions().next().map_or(0, Instruction::offset));
    words[BOUND] = bound;

    // The block whose second half has yet to start.
    let mut unsplit: Option<Id> = None;
    for instruction in module.instructions() {
        let opcode = instruction.opcode();
        let starts_second_half = |label: &mut Id| match merges.contains_key(label) {
            true => any_of!(opcode, Opcode: SelectionMerge BranchConditional Switch),
            false => !any_of!(opcode, Opcode: Phi Line NoLine),
        };
        if let Some(label) = unsplit.take_if(starts_second_half) {
            let second = halves[&label].0;
            match merges.get(&label) {
                Some(merge) => {
                    push(&mut words, Opcode::SelectionMerge, &[merge.0, 0]);
                    push(&mut words, Opcode::Switch, &[zero.0, second]);
                }
                None => push(&mut words, Opcode::Branch, &[second]),
            }
            push(&mut words, Opcode::Label, &[second]);
        }
        let start = words.len();
        words.extend_from_slice(instruction.words());
        let rename = |word: &mut u32| *word = halves.get(&Id(*word)).map_or(*word, |it| it.0);
        match opcode {
            Opcode::Label => unsplit = instruction.result_id().filter(|it| halves.contains_key(it)),
            // The predecessors of a phi, and the continue target of a loop.
            Opcode::Phi => words[start..]
                .iter_mut()
                .skip(4)
                .step_by(2)
                .for_each(rename),
            Opcode::LoopMerge => words[start..].iter_mut().skip(2).take(1).for_each(rename),
            _ => {}
        }
    }
    // A `break` of the loop from inside the `switch` now leaves two levels.
    let funnelled =
        Module::from_words(&words).map_err(|error| PassError::Unfit(error.to_string()))?;
    Ok(spirv_nest::normalize(&funnelled, Profile::Naga)?.into_module())
}

/// The word of the module's header that holds the id bound.
const BOUND: usize = 3;

fn push(words: &mut Vec<u32>, opcode: Opcode, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | u32::from(opcode.0));
    words.extend_from_slice(operands);
}
