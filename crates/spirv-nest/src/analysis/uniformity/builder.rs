//! Adds one function to the graph, in one walk of its tree.

use super::Scopes;
use super::calls::{Port, Summary};
use super::cause::Reason;
use super::control::{Control, Exit};
use super::dependences::{LoopId, Node};
use super::loops::Loops;
use super::program::Program;
use super::variables::Variables;
use crate::analysis::Cfg;
use crate::binary::{Id, Opcode};
use crate::collections::Map;
use crate::graph::{Graph, PerBlock};
use crate::module::{Block, BlockId, Function, Module};
use crate::tree::{Event, RegionTree};

pub(super) struct Builder<'b, 'm> {
    pub(super) program: &'b mut Program<'m>,
    pub(super) module: &'m Module<'m>,
    pub(super) tree: &'b RegionTree<'m>,
    /// The function's graph, with one more block that follows every return.
    pub(super) cfg: &'b Cfg,
    /// The offset of the current instruction.
    pub(super) offset: u32,
    pub(super) control: Control,
    pub(super) loops: Loops,
    pub(super) variables: Variables,
    /// The first slot of each variable or pointer parameter that is followed.
    pub(super) first_slots: Map<Id, u32>,
    /// What a caller supplies.
    pub(super) inputs: Vec<(Port, Node)>,
    /// The slots that a caller sees afterwards.
    pub(super) outputs: Vec<(Port, u32)>,
    /// For each block: whether an invocation reaches its end.
    pub(super) block_ends: PerBlock<Node>,
}

pub(super) fn add_function<'m>(program: &mut Program<'m>, tree: &RegionTree<'m>) -> Summary {
    let function = tree.function();
    let (cfg, mark) = (cfg_with_exit(function), program.graph.mark());
    let called = program.graph.add(LoopId::NONE, None);
    let mut builder = Builder {
        module: function.module(),
        tree,
        cfg: &cfg,
        offset: function.offset() as u32,
        control: Control::new(called, function.block_count()),
        loops: Loops::new(&mut program.graph),
        variables: Variables::new(cfg.block_count()),
        first_slots: Map::default(),
        inputs: vec![(Port::Control, called)],
        outputs: Vec::new(),
        block_ends: cfg.table(Node::UNIFORM),
        program,
    };
    builder.declare_signature();
    builder.walk();
    for block in function.blocks().filter(|it| cfg.is_reachable(it.id())) {
        builder.link_params(block);
    }
    let outputs = builder.exit();
    builder.link_variables();
    let (killed, inputs) = (builder.control.ending(Exit::Kill), builder.inputs);
    Summary::new(program, function, mark, inputs, outputs, killed)
}

fn cfg_with_exit(function: Function<'_>) -> Cfg {
    let exit = BlockId(function.block_count() as u32);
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

impl<'m> Builder<'_, 'm> {
    fn walk(&mut self) {
        for event in self.tree.walk() {
            match event {
                Event::EnterConstruct(construct) if construct.is_loop() => {
                    self.enter_loop(construct);
                }
                Event::LeaveConstruct(construct) => self.leave_construct(construct),
                Event::EnterRegion(region) => self.enter_region(region),
                Event::Block(block) if self.cfg.is_reachable(block.id()) => {
                    self.add_block(self.tree.function().block(block.id()));
                }
                Event::Block(block) => self.end_block(block, false),
                Event::EnterConstruct(_) | Event::LeaveRegion(_) => {}
            }
        }
    }

    fn add_block(&mut self, block: Block<'m>) {
        self.offset = block.offset() as u32;
        (self.variables).enter(block.id(), self.loops.current, self.offset);
        self.note_control();
        for param in block.params() {
            let parts = self.fresh_parts(param.ty(), None);
            self.define(param.id(), parts);
        }
        for instruction in block.instructions() {
            self.offset = instruction.offset() as u32;
            self.add_instruction(instruction);
        }
        self.offset = block.terminator_offset() as u32;
        if let Some(exit) = block
            .terminator()
            .filter(|it| it.opcode() == Opcode::ReturnValue)
        {
            self.return_value(exit);
        }
        self.block_ends[block.id()] = self.control.here;
        self.end_block(block, true);
    }

    /// Records which invocations run the rest of the block.
    pub(super) fn note_control(&mut self) {
        (self.program.answers.controls).push((self.offset, self.control.here));
    }

    /// A node that depends on nothing yet.
    pub(super) fn fresh(&mut self, reason: Option<Reason>) -> Node {
        let step = reason.map(|reason| (self.offset, reason));
        self.program.graph.add(self.loops.current, step)
    }

    /// A node that is divergent across every scope.
    pub(super) fn source(&mut self, reason: Reason) -> Node {
        self.source_within(Scopes::empty(), reason)
    }

    pub(super) fn source_within(&mut self, uniform: Scopes, reason: Reason) -> Node {
        let node = self.fresh(Some(reason));
        self.program.graph.make_source(node, uniform);
        node
    }

    /// A node that is divergent where `node` is, and is a step in the chain of causes.
    pub(super) fn explain(&mut self, node: Node, reason: Reason) -> Node {
        if node.is_inert() {
            return node;
        }
        let step = self.fresh(Some(reason));
        self.link(node, step);
        step
    }

    /// A node that is divergent where either is. An undefined node may be taken to equal the other.
    #[inline]
    pub(super) fn union(&mut self, one: Node, other: Node) -> Node {
        if one == other || other == Node::UNDEFINED {
            return one;
        }
        if one.is_inert() {
            return other;
        }
        if other.is_inert() {
            return one;
        }
        let both = self.fresh(None);
        self.link(one, both);
        self.link(other, both);
        both
    }

    /// Makes `to` depend on a value, and on the loops that the value leaves on its way there.
    pub(super) fn link_across_loops(&mut self, from: Node, to: Node) {
        let graph = &mut self.program.graph;
        let seen = (self.loops).seen_from(graph, from, graph.home(to), self.offset);
        self.link(seen, to);
    }
}
