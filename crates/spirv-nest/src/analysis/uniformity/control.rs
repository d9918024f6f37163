//! Which invocations get to each block.
//!
//! Invocations reconverge at a construct's merge block, unless one may have left it for somewhere
//! else. They stay diverged until the continue target after a `continue`, for all later iterations
//! after a `break`, until the call ends after a return, and for good after a kill.

use smallvec::SmallVec;

use super::builder::Builder;
use super::cause::Reason;
use super::dependences::{Link, Node};
use crate::binary::Opcode;
use crate::graph::PerBlock;
use crate::module::{Block, BlockId, Edge};
use crate::tree::{Construct, EdgeKind, Region, RegionKind};

/// An edge that leaves more constructs is not told apart from the others to its target.
const MAX_CONSTRUCTS_LEFT: usize = 4;

/// The destination of invocations that leave a construct early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    /// An arm, a continue target or a merge block, and the header of its construct.
    To {
        block: BlockId,
        header: BlockId,
    },
    Return,
    Kill,
}

/// An open construct, or the function. Its nodes tell apart the invocations that entered it together.
struct Frame {
    header: BlockId,
    /// Whether an invocation that entered the enclosing frame reaches this header.
    before: Node,
    /// Whether an invocation of the draw reaches this header at all.
    entered: Node,
    /// For a loop: whether an invocation is still in it.
    remaining: Node,
    /// For each exit that belongs to an outer frame: whether an invocation leaves this frame by it.
    escapes: Vec<(Exit, Node)>,
}

pub(super) struct Control {
    frames: Vec<Frame>,
    /// Whether an invocation that entered the innermost frame reaches the current instruction.
    present: Node,
    /// Whether an invocation of the draw reaches the current instruction at all.
    pub(super) here: Node,
    /// Divergent if invocations can reach a block by different edges. The last is the function's exit.
    pub(super) arrivals: PerBlock<Node>,
    /// For each block: whether an invocation takes its edges, given that it entered the constructs
    /// to which they lead.
    departures: PerBlock<Option<Node>>,
}

impl Control {
    pub(super) fn new(called: Node, blocks: usize) -> Self {
        Self {
            frames: vec![Frame {
                header: BlockId::NONE,
                before: Node::UNIFORM,
                entered: called,
                remaining: Node::UNIFORM,
                escapes: Vec::new(),
            }],
            present: Node::UNIFORM,
            here: called,
            arrivals: PerBlock::filled(blocks + 1, Node::UNIFORM),
            departures: PerBlock::filled(blocks, None),
        }
    }

    /// The node for whether an invocation leaves the function by `exit`, or `None` if none can. All
    /// constructs must have been left.
    pub(super) fn ending(&self, exit: Exit) -> Option<Node> {
        let mut escapes = self.frames[0].escapes.iter();
        escapes.find(|it| it.0 == exit).map(|it| it.1)
    }

    /// Divergent if only some of the invocations that reach `target` come from `source`.
    pub(super) fn passage(&self, source: BlockId, target: BlockId) -> Node {
        self.departures[source].unwrap_or(self.arrivals[target])
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the function's frame stays")
    }
}

impl Builder<'_, '_> {
    pub(super) fn enter_loop(&mut self, construct: Construct<'_>) {
        let header = construct.header();
        let offset = construct.merge_info().instruction().offset() as u32;
        let remaining = self.loops.enter(&mut self.program.graph, offset);
        self.program.answers.loops.push((offset, remaining));
        self.open_frame(header.id(), remaining);
    }

    pub(super) fn enter_region(&mut self, region: Region<'_>) {
        let Some(first) = region.first_block() else {
            return;
        };
        let (arrivals, remaining) = (
            self.control.arrivals[first.id()],
            self.control.frame().remaining,
        );
        let present = match region.kind() {
            RegionKind::Arm => arrivals,
            // In WGSL, invocations that diverged at a `continue` do not reconverge.
            RegionKind::Continuing if self.program.is_strict => self.union(arrivals, remaining),
            _ => remaining,
        };
        self.set_present(present);
    }

    pub(super) fn leave_construct(&mut self, construct: Construct<'_>) {
        let frame = self.control.frames.pop().expect("the construct is open");
        let arrivals = self.control.arrivals[construct.merge_block().id()];
        if construct.is_loop() {
            for leaving in frame.escapes.iter().map(|it| it.1).chain([arrivals]) {
                self.link(leaving, frame.remaining);
            }
            self.loops.leave();
        }
        let mut present = frame.before;
        // In WGSL, invocations do not reconverge after a statement that has any other way out.
        if self.program.is_strict && !frame.escapes.is_empty() {
            present = self.union(present, arrivals);
        }
        for (exit, leaving) in frame.escapes {
            present = self.union(present, leaving);
            let leaving = self.union(frame.before, leaving);
            self.take(exit, leaving);
        }
        self.set_present(present);
    }

    /// Follows the terminator of a block. No invocation takes the edges of a block that cannot run.
    pub(super) fn end_block(&mut self, block: Block<'_>, can_run: bool) {
        self.offset = block.terminator_offset() as u32;
        if block.merge_info().is_some_and(|it| !it.is_loop()) {
            self.open_frame(block.id(), Node::UNIFORM);
        }
        if !can_run {
            return;
        }
        let mut taking = self.control.present;
        if let Some(condition) = block.condition().filter(|_| block.splits()) {
            let condition = self.whole(condition);
            let branch = self.explain(condition, Reason::Branch);
            self.program.answers.branches.push((self.offset, branch));
            taking = self.union(branch, taking);
        }
        self.control.departures[block.id()] = self.departure(block, taking);
        for edge in block.edges() {
            self.follow(edge, taking);
        }
        match block.terminator().map(|it| it.opcode()) {
            _ if block.edges().len() > 0 => {}
            Some(Opcode::Return | Opcode::ReturnValue) => {
                self.leave(Exit::Return, taking, Reason::Returns);
            }
            None | Some(Opcode::Unreachable) => {}
            // WGSL's `discard` only demotes.
            Some(_) if self.program.is_strict => {}
            Some(_) => self.leave(Exit::Kill, taking, Reason::Kills),
        }
    }

    fn departure(&mut self, block: Block<'_>, taking: Node) -> Option<Node> {
        let frames = || {
            self.control
                .frames
                .iter()
                .rev()
                .take(MAX_CONSTRUCTS_LEFT + 1)
        };
        let mut left = None;
        for construct in block
            .edges()
            .filter_map(|edge| self.tree.edge_construct(edge))
        {
            left = left.max(Some(
                frames().position(|it| it.header == construct.header().id())?,
            ));
        }
        let ways_in: SmallVec<[Node; MAX_CONSTRUCTS_LEFT]> =
            frames().take(left?).map(|it| it.before).collect();
        Some(
            ways_in
                .into_iter()
                .fold(taking, |all, way_in| self.union(all, way_in)),
        )
    }

    /// Updates control after a call that may kill invocations. `killed` is the node for whether one
    /// is killed.
    pub(super) fn lose(&mut self, killed: Node, reason: Reason) {
        let survivors = self.union(self.control.present, killed);
        self.leave(Exit::Kill, survivors, reason);
        self.set_present(survivors);
    }

    fn follow(&mut self, edge: Edge<'_>, taking: Node) {
        let exit =
            (edge.target().zip(self.tree.edge_construct(edge))).map(|(target, construct)| {
                Exit::To {
                    block: target.id(),
                    header: construct.header().id(),
                }
            });
        match (self.tree.edge_kind(edge), exit) {
            (Some(EdgeKind::Repeat), _) if self.program.is_strict => {
                let remaining = self.control.frame().remaining;
                if !remaining.is_inert() {
                    self.link(taking, remaining);
                }
            }
            (Some(EdgeKind::Repeat), _) => {}
            (Some(EdgeKind::Continue), Some(exit)) => self.leave(exit, taking, Reason::Continues),
            (_, Some(exit)) => self.leave(exit, taking, Reason::Leaves),
            (_, None) => self.set_present(taking),
        }
    }

    fn leave(&mut self, exit: Exit, taking: Node, reason: Reason) {
        let taking = match exit {
            Exit::To { header, .. } if header == self.control.frame().header => taking,
            _ => self.explain(taking, reason),
        };
        self.take(exit, taking);
    }

    fn take(&mut self, exit: Exit, taking: Node) {
        if let Exit::To { block, header } = exit
            && header == self.control.frame().header
        {
            self.control.arrivals[block] = self.union(self.control.arrivals[block], taking);
            return;
        }
        let escapes = &mut self.control.frame().escapes;
        match escapes.iter().position(|it| it.0 == exit) {
            Some(index) => {
                let earlier = escapes[index].1;
                self.control.frame().escapes[index].1 = self.union(earlier, taking);
            }
            None => escapes.push((exit, taking)),
        }
    }

    fn open_frame(&mut self, header: BlockId, remaining: Node) {
        self.control.frames.push(Frame {
            header,
            before: self.control.present,
            entered: self.control.here,
            remaining,
            escapes: Vec::new(),
        });
        self.control.present = Node::UNIFORM;
    }

    fn set_present(&mut self, present: Node) {
        let entered = self.control.frame().entered;
        self.control.present = present;
        self.control.here = self.union(present, entered);
    }

    pub(super) fn link(&mut self, from: Node, to: Node) {
        self.program.graph.link(from, to, Link::Local);
    }
}
