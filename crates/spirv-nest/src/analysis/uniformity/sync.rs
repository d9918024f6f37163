//! Sync dependence: which invocations reach each block, and which joins a divergent branch makes
//! divergent.
//!
//! LLVM searches for disjoint paths to find those joins. With a region tree one walk is enough, because
//! invocations reconverge at a construct's merge block unless one may have left for somewhere else. They
//! stay diverged until the continue target after a `continue`, for all later iterations after a `break`,
//! until the call ends after a return, and for good after a kill.

use smallvec::SmallVec;

use super::graph::{Cursor, Node};
use super::policy::SyncRules;
use super::reason::Reason;
use crate::binary::Opcode;
use crate::graph::PerBlock;
use crate::module::{Block, BlockId, Edge};
use crate::tree::{Construct, EdgeKind, Region, RegionKind, RegionTree};

/// An edge that leaves more constructs than this is not told apart from the other edges to its target.
const MAX_CONSTRUCTS_LEFT: usize = 4;

/// The destination of invocations that leave a construct early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    /// An arm, a continue target or a merge block, with the header of its construct.
    To {
        block: BlockId,
        header: BlockId,
    },
    Return,
    Kill,
}

/// An open construct, or the function itself.
struct Frame {
    header: BlockId,
    /// Whether an invocation that entered the enclosing construct reaches this header.
    local_control: Node,
    /// Whether an invocation of the draw reaches this header at all.
    control: Node,
    /// For a loop: whether an invocation that entered it is still in it.
    remaining: Node,
    /// For each exit that leads beyond this construct: whether an invocation that entered takes it.
    early_exits: Vec<(Exit, Node)>,
}

/// The sync dependences of one function, built in one walk of its tree.
pub(super) struct SyncDependence<'t> {
    tree: &'t RegionTree<'t>,
    rules: SyncRules,
    frames: Vec<Frame>,
    /// Whether an invocation that entered the innermost construct reaches the current instruction.
    local_control: Node,
    /// Whether an invocation of the draw reaches the current instruction at all.
    control: Node,
    /// For each block: divergent if invocations can reach it by different edges. One more entry stands
    /// for the function's exit.
    joins: PerBlock<Node>,
    /// For each block: whether an invocation takes its edges, given that it entered the constructs to
    /// which they lead.
    departures: PerBlock<Option<Node>>,
}

impl<'t> SyncDependence<'t> {
    /// `called` is the node for whether an invocation calls the function.
    pub(super) fn new(tree: &'t RegionTree<'t>, rules: SyncRules, called: Node) -> Self {
        let blocks = tree.function().block_count();
        Self {
            tree,
            rules,
            frames: vec![Frame {
                header: BlockId::NONE,
                local_control: Node::UNIFORM,
                control: called,
                remaining: Node::UNIFORM,
                early_exits: Vec::new(),
            }],
            local_control: Node::UNIFORM,
            control: called,
            joins: PerBlock::filled(blocks + 1, Node::UNIFORM),
            departures: PerBlock::filled(blocks, None),
        }
    }

    /// Whether an invocation of the draw reaches the current instruction.
    pub(super) fn control(&self) -> Node {
        self.control
    }

    /// Divergent when invocations reach `block` from different predecessors.
    pub(super) fn join_divergence(&self, block: BlockId) -> Node {
        self.joins[block]
    }

    /// Divergent when only some of the invocations that reach `target` come from `source`.
    pub(super) fn edge_divergence(&self, source: BlockId, target: BlockId) -> Node {
        self.departures[source].unwrap_or(self.joins[target])
    }

    /// Ends the walk at `exit`, the added block that follows every return. Returns the node for whether
    /// the function kills an invocation, or `None` if it never does.
    pub(super) fn finish(&mut self, exit: BlockId) -> Option<Node> {
        let exits = &self.frames[0].early_exits;
        let taken = |exit: Exit| exits.iter().find(|it| it.0 == exit).map(|it| it.1);
        self.joins[exit] = taken(Exit::Return).unwrap_or(Node::UNIFORM);
        taken(Exit::Kill)
    }

    /// `remaining` is the node for whether an invocation is still in the loop.
    pub(super) fn enter_loop(&mut self, header: BlockId, remaining: Node) {
        self.open_frame(header, remaining);
    }

    pub(super) fn enter_region(&mut self, cursor: &mut Cursor<'_>, region: Region<'_>) {
        let Some(first) = region.first_block() else {
            return;
        };
        let (arrivals, remaining) = (self.joins[first.id()], self.frame().remaining);
        let local_control = match region.kind() {
            RegionKind::Arm => arrivals,
            RegionKind::Continuing if !self.rules.reconverges_despite_exits => {
                cursor.union(arrivals, remaining)
            }
            _ => remaining,
        };
        self.set_local_control(cursor, local_control);
    }

    pub(super) fn leave_construct(&mut self, cursor: &mut Cursor<'_>, construct: Construct<'_>) {
        let frame = self.frames.pop().expect("the construct is open");
        let arrivals = self.joins[construct.merge_block().id()];
        if construct.is_loop() {
            for leaving in frame.early_exits.iter().map(|it| it.1).chain([arrivals]) {
                cursor.link(leaving, frame.remaining);
            }
            cursor.leave_loop();
        }
        let mut local_control = frame.local_control;
        if !self.rules.reconverges_despite_exits && !frame.early_exits.is_empty() {
            local_control = cursor.union(local_control, arrivals);
        }
        for (exit, leaving) in frame.early_exits {
            local_control = cursor.union(local_control, leaving);
            let leaving = cursor.union(frame.local_control, leaving);
            self.record_exit(cursor, exit, leaving);
        }
        self.set_local_control(cursor, local_control);
    }

    /// Passes the end of a block that cannot run. No invocation takes its edges.
    pub(super) fn skip_block(&mut self, block: Block<'_>) {
        self.open_selection(block);
    }

    /// Follows the terminator of a block. `branch` is divergent if invocations can take different edges.
    pub(super) fn end_block(&mut self, cursor: &mut Cursor<'_>, block: Block<'_>, branch: Node) {
        self.open_selection(block);
        let taking = cursor.union(branch, self.local_control);
        self.departures[block.id()] = self.departure(cursor, block, taking);
        for edge in block.edges() {
            self.follow(cursor, edge, taking);
        }
        match block.terminator().map(|it| it.opcode()) {
            _ if block.edges().len() > 0 => {}
            Some(Opcode::Return | Opcode::ReturnValue) => {
                self.leave(cursor, Exit::Return, taking, Reason::Returns);
            }
            None | Some(Opcode::Unreachable) => {}
            Some(_) if self.rules.discard_only_demotes => {}
            Some(_) => self.leave(cursor, Exit::Kill, taking, Reason::Kills),
        }
    }

    /// Passes a call that may kill invocations. `killed` is the node for whether it kills one.
    pub(super) fn kill_in_call(&mut self, cursor: &mut Cursor<'_>, killed: Node, reason: Reason) {
        let survivors = cursor.union(self.local_control, killed);
        self.leave(cursor, Exit::Kill, survivors, reason);
        self.set_local_control(cursor, survivors);
    }

    /// The entry of `departures` for `block`. `taking` says whether an invocation that entered the
    /// innermost construct takes an edge.
    fn departure(&self, cursor: &mut Cursor<'_>, block: Block<'_>, taking: Node) -> Option<Node> {
        let frames = || self.frames.iter().rev().take(MAX_CONSTRUCTS_LEFT + 1);
        let mut constructs_left = None;
        for construct in block.edges().filter_map(|it| self.tree.edge_construct(it)) {
            let depth = frames().position(|it| it.header == construct.header().id())?;
            constructs_left = constructs_left.max(Some(depth));
        }
        let entries: SmallVec<[Node; MAX_CONSTRUCTS_LEFT]> = (frames().take(constructs_left?))
            .map(|it| it.local_control)
            .collect();
        Some((entries.into_iter()).fold(taking, |all, entry| cursor.union(all, entry)))
    }

    fn follow(&mut self, cursor: &mut Cursor<'_>, edge: Edge<'_>, taking: Node) {
        let exit =
            (edge.target().zip(self.tree.edge_construct(edge))).map(|(target, construct)| {
                Exit::To {
                    block: target.id(),
                    header: construct.header().id(),
                }
            });
        match (self.tree.edge_kind(edge), exit) {
            (Some(EdgeKind::Repeat), _) => {
                let remaining = self.frame().remaining;
                if !self.rules.reconverges_despite_exits && !remaining.is_inert() {
                    cursor.link(taking, remaining);
                }
            }
            (Some(EdgeKind::Continue), Some(exit)) => {
                self.leave(cursor, exit, taking, Reason::Continues);
            }
            (_, Some(exit)) => self.leave(cursor, exit, taking, Reason::Breaks),
            (_, None) => self.set_local_control(cursor, taking),
        }
    }

    /// Records an exit. One that leaves the innermost construct becomes a step in the chains of causes.
    fn leave(&mut self, cursor: &mut Cursor<'_>, exit: Exit, taking: Node, reason: Reason) {
        let taking = match exit {
            Exit::To { header, .. } if header == self.frame().header => taking,
            _ => cursor.explain(taking, reason),
        };
        self.record_exit(cursor, exit, taking);
    }

    /// Adds `taking` to the join at which `exit` ends, if that belongs to the innermost construct.
    /// Otherwise the construct keeps it until it is left.
    fn record_exit(&mut self, cursor: &mut Cursor<'_>, exit: Exit, taking: Node) {
        if let Exit::To { block, header } = exit
            && header == self.frame().header
        {
            self.joins[block] = cursor.union(self.joins[block], taking);
            return;
        }
        let exits = &mut self.frame().early_exits;
        match exits.iter_mut().find(|it| it.0 == exit) {
            Some((_, earlier)) => *earlier = cursor.union(*earlier, taking),
            None => exits.push((exit, taking)),
        }
    }

    fn open_selection(&mut self, block: Block<'_>) {
        if block.merge_info().is_some_and(|it| !it.is_loop()) {
            self.open_frame(block.id(), Node::UNIFORM);
        }
    }

    fn open_frame(&mut self, header: BlockId, remaining: Node) {
        self.frames.push(Frame {
            header,
            local_control: self.local_control,
            control: self.control,
            remaining,
            early_exits: Vec::new(),
        });
        self.local_control = Node::UNIFORM;
    }

    fn set_local_control(&mut self, cursor: &mut Cursor<'_>, local_control: Node) {
        self.local_control = local_control;
        self.control = cursor.union(local_control, self.frame().control);
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the function's frame stays")
    }
}
