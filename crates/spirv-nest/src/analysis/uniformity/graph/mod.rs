//! The dependence graph, which the other parts of the analysis build and the queries search.
//!
//! A node stands for a component of a value, for the content of a variable, or for whether an
//! invocation reaches some place. A node is divergent across a scope if a path leads to it from a source
//! that is divergent across that scope.

mod cursor;
mod loops;
mod spread;
mod summary;

pub(super) use cursor::Cursor;
pub(super) use spread::Spread;
pub(super) use summary::{Port, Summary};

use super::reason::Reason;
use super::scopes::Scopes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Node(u32);

impl Node {
    /// The node of everything that depends on nothing, such as a constant.
    pub(super) const UNIFORM: Self = Self(0);
    /// The node of a value that was never set. An instruction that uses such a value becomes a source.
    pub(super) const UNDEFINED: Self = Self(1);

    /// Whether it is one of the two nodes above, which have no edges.
    pub(super) fn is_inert(self) -> bool {
        self.0 <= Self::UNDEFINED.0
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// A loop's number in a preorder of its function's loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LoopId(u32);

impl LoopId {
    /// Stands for the code outside all loops.
    pub(super) const NONE: Self = Self(0);
}

/// One step in a chain of causes: the offset of an instruction, and the part that it plays.
pub(super) type Step = (u32, Reason);

/// How an edge relates to calls. Divergence that came from one caller must not return to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    /// Inside a function. That includes the edges past a call, which copy the callee's summary.
    Local,
    /// From a call to its callee.
    Down,
    /// From a callee to a call. It carries only divergence that arose in that callee or below it.
    Up,
    /// Into memory that any function may read.
    Global,
}

pub(super) struct Dependences {
    steps: Vec<Option<Step>>,
    /// The innermost loop in which each node is computed.
    loops: Vec<LoopId>,
    /// The edges inside functions. Those of one function are consecutive.
    local: Vec<(Node, Node)>,
    between_functions: Vec<(Node, Node, Link)>,
    /// Each source, with the scopes across which it is still uniform.
    sources: Vec<(Node, Scopes)>,
    /// Nodes that are uniform across the given scopes whatever leads to them, as the result of a
    /// broadcast is across its subgroup. They ascend.
    filters: Vec<(Node, Scopes)>,
}

/// Where the nodes and the local edges of a function start.
#[derive(Clone, Copy)]
struct Mark {
    nodes: u32,
    edges: usize,
}

impl Dependences {
    pub(super) fn new() -> Self {
        // This is room for a small shader.
        let mut graph = Self {
            steps: Vec::with_capacity(256),
            loops: Vec::with_capacity(256),
            local: Vec::with_capacity(256),
            between_functions: Vec::new(),
            sources: Vec::with_capacity(16),
            filters: Vec::new(),
        };
        for _ in [Node::UNIFORM, Node::UNDEFINED] {
            graph.add(LoopId::NONE, None);
        }
        graph
    }

    /// Adds a node that depends on nothing yet.
    #[inline]
    pub(super) fn add(&mut self, in_loop: LoopId, step: Option<Step>) -> Node {
        self.steps.push(step);
        self.loops.push(in_loop);
        Node(self.steps.len() as u32 - 1)
    }

    pub(super) fn step(&self, node: Node) -> Option<Step> {
        self.steps[node.index()]
    }

    /// Makes `node` divergent across all scopes but `uniform`. Its step says why.
    pub(super) fn make_source(&mut self, node: Node, uniform: Scopes) {
        self.sources.push((node, uniform));
    }

    /// Makes `to` depend on `from`.
    #[inline]
    pub(super) fn link(&mut self, from: Node, to: Node, link: Link) {
        match link {
            _ if from.is_inert() => {}
            Link::Local => self.local.push((from, to)),
            _ => self.between_functions.push((from, to, link)),
        }
    }

    fn loop_of(&self, node: Node) -> LoopId {
        self.loops[node.index()]
    }

    fn mark(&self) -> Mark {
        Mark {
            nodes: self.steps.len() as u32,
            edges: self.local.len(),
        }
    }
}
