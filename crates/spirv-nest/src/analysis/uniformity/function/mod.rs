//! Adds one function to the graph, in one walk of its tree.
//!
//! The walk hands each terminator to the sync dependence, each access to the memory, and each load of
//! untracked memory to the sources. The data dependences between them are here: [`values`] has those of
//! computations, [`pointers`] those of loads and stores, and [`calls`] those of calls.

mod calls;
mod pointers;
mod values;

use super::answers::Answers;
use super::graph::{Cursor, Dependences, Node, Port, Summary};
use super::memory::{Aliases, Globals, Races, Shapes, Variables};
use super::policy::Policy;
use super::reason::Reason;
use super::sources::Stage;
use super::sync::SyncDependence;
use crate::analysis::Cfg;
use crate::binary::{Id, Opcode};
use crate::collections::{Map, Set};
use crate::graph::{Graph, PerBlock};
use crate::module::{Block, BlockId, Function, Module};
use crate::tree::{Event, RegionTree};

pub(super) use calls::call_untracked;

/// What a caller knows to be uniform, beyond what the analysis proves.
#[derive(Default)]
pub(crate) struct Assumptions {
    /// Values that are uniform where they are defined.
    pub(crate) values: Set<Id>,
    /// The labels of blocks whose branch is uniform.
    pub(crate) branches: Set<Id>,
}

/// What stays the same while the functions of a stage are added.
pub(super) struct Context<'m> {
    pub(super) stage: Stage<'m>,
    pub(super) policy: &'static Policy,
    pub(super) assumptions: &'m Assumptions,
    pub(super) shapes: Shapes<'m>,
    /// Whether addressing is physical, so that a callee could keep a pointer.
    pub(super) is_physical: bool,
}

/// What the functions of a stage add to.
pub(super) struct Program<'m> {
    pub(super) graph: Dependences,
    pub(super) globals: Globals<'m>,
    pub(super) answers: Answers,
    pub(super) races: Races,
    pub(super) summaries: Map<Id, Summary>,
    /// The callees that a call gives two names for the same memory, and the Private variables involved.
    pub(super) aliases: Aliases,
}

struct FunctionBuilder<'b, 'm> {
    module: &'m Module<'m>,
    context: &'b Context<'m>,
    function: Function<'m>,
    /// The function's control-flow graph, with one more block that follows every return.
    cfg: &'b Cfg,
    cursor: Cursor<'b>,
    sync: SyncDependence<'b>,
    variables: Variables<'b, 'm>,
    answers: &'b mut Answers,
    races: &'b mut Races,
    summaries: &'b Map<Id, Summary>,
    aliases: &'b mut Aliases,
    /// For each block: whether an invocation reaches its end.
    block_ends: PerBlock<Node>,
}

/// Adds a function whose callees have been added. Its summary has outputs only if it `is_called`.
pub(super) fn add<'m>(
    context: &Context<'m>,
    program: &mut Program<'m>,
    tree: &RegionTree<'m>,
    is_called: bool,
) -> Summary {
    let (function, module) = (tree.function(), context.stage.module);
    let exit = BlockId(function.block_count() as u32);
    let cfg = cfg_with_exit(function, exit);
    let mut cursor = Cursor::new(&mut program.graph, function.offset() as u32);
    let called = cursor.fresh(None);
    let result = function.return_type().filter(|&ty| !module.is_void(ty));
    let result_width = result.map_or(0, |ty| context.shapes.width(ty));
    let mut builder = FunctionBuilder {
        module,
        context,
        function,
        cfg: &cfg,
        cursor,
        sync: SyncDependence::new(tree, context.policy.sync, called),
        variables: Variables::new(
            &mut program.globals,
            &context.shapes,
            cfg.block_count(),
            result_width,
        ),
        answers: &mut program.answers,
        races: &mut program.races,
        summaries: &program.summaries,
        aliases: &mut program.aliases,
        block_ends: cfg.table(Node::UNIFORM),
    };
    let mut inputs = vec![(Port::Control, called)];
    builder.declare_params(&mut inputs);
    builder.walk(tree);
    for block in function.blocks().filter(|it| cfg.is_reachable(it.id())) {
        builder.link_phis(block);
    }

    let (mut cursor, mut sync) = (builder.cursor, builder.sync);
    cursor.offset = (function.blocks().next_back()).map_or(0, |it| it.terminator_offset() as u32);
    let (killed, words) = (sync.finish(exit), function.end() - function.offset());
    let [memory, mut outputs] = (builder.variables).finish(&mut cursor, (&cfg, exit), &sync, words);
    inputs.extend(memory);
    if let Some(killed) = killed {
        let node = cursor.fresh(None);
        cursor.link(killed, node);
        outputs.push((Port::Control, node));
    }
    Summary::new(&cursor, inputs, if is_called { &outputs } else { &[] })
}

fn cfg_with_exit(function: Function<'_>, exit: BlockId) -> Cfg {
    Cfg::of_graph(Graph::build(exit.index() + 1, |id, successors| {
        if id != exit {
            let block = function.block(id);
            successors.extend(block.successors());
            if block.ends_with(Opcode::Return) || block.ends_with(Opcode::ReturnValue) {
                successors.push(exit);
            }
        }
    }))
}

impl<'m> FunctionBuilder<'_, 'm> {
    fn walk(&mut self, tree: &RegionTree<'m>) {
        for event in tree.walk() {
            match event {
                Event::EnterConstruct(construct) if construct.is_loop() => {
                    let offset = construct.merge_info().instruction().offset() as u32;
                    let remaining = self.cursor.enter_loop(offset);
                    self.answers.loops.push((offset, remaining));
                    self.sync.enter_loop(construct.header().id(), remaining);
                }
                Event::LeaveConstruct(construct) => {
                    self.sync.leave_construct(&mut self.cursor, construct);
                }
                Event::EnterRegion(region) => self.sync.enter_region(&mut self.cursor, region),
                Event::Block(block) if self.cfg.is_reachable(block.id()) => {
                    self.add_block(self.function.block(block.id()));
                }
                Event::Block(block) => self.sync.skip_block(block),
                Event::EnterConstruct(_) | Event::LeaveRegion(_) => {}
            }
        }
    }

    fn add_block(&mut self, block: Block<'m>) {
        self.cursor.offset = block.offset() as u32;
        self.variables.enter_block(&self.cursor, block.id());
        self.note_control();
        for phi in block.params() {
            let parts = self.fresh_parts(phi.ty());
            self.define(phi.id(), parts);
        }
        for instruction in block.instructions() {
            self.cursor.offset = instruction.offset() as u32;
            self.add_instruction(instruction);
        }
        self.cursor.offset = block.terminator_offset() as u32;
        let exit = (block.terminator()).filter(|it| it.opcode() == Opcode::ReturnValue);
        if let Some(value) = exit.and_then(|it| it.id(1)) {
            self.return_value(value);
        }
        self.block_ends[block.id()] = self.sync.control();
        let mut branch = Node::UNIFORM;
        let may_diverge =
            block.splits() && !self.context.assumptions.branches.contains(&block.label());
        if let Some(condition) = block.condition().filter(|_| may_diverge) {
            let condition = self.use_whole(condition);
            branch = self.cursor.explain(condition, Reason::Branch);
            self.answers.branches.push((self.cursor.offset, branch));
        }
        self.sync.end_block(&mut self.cursor, block, branch);
    }

    /// Records which invocations run the rest of the block.
    fn note_control(&mut self) {
        (self.answers.controls).push((self.cursor.offset, self.sync.control()));
    }
}
