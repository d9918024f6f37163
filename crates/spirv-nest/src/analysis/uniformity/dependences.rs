//! The graph of what depends on what, and how a difference spreads through it.
//!
//! A node is a part of a value, the content of a variable, or the choice of which invocations get to
//! some place. It differs across a scope if a source that differs there leads to it.

use std::collections::VecDeque;

use super::Scopes;
use super::cause::Reason;
use crate::graph::Graph;
use crate::module::BlockId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Node(u32);

impl Node {
    /// What depends on nothing.
    pub(super) const UNIFORM: Self = Self(0);
    /// A value that was never set. It has no edges; an instruction that needs it becomes a source.
    pub(super) const UNDEFINED: Self = Self(1);

    pub(super) fn is_inert(self) -> bool {
        self.0 <= Self::UNDEFINED.0
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// A loop's place in a preorder of all loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LoopId(pub(super) u32);

impl LoopId {
    /// Stands for all that is in no loop.
    pub(super) const NONE: Self = Self(0);
}

/// An instruction's offset, and the part that it plays.
pub(super) type Step = (u32, Reason);

/// How an edge relates to calls. A difference that came from one caller must not go back to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    /// Inside a function. That includes the way past a call, as its callee's summary has it.
    Local,
    /// From a call to its callee.
    Down,
    /// From a callee to a call. It carries only what arose in that callee or below.
    Up,
    /// Into memory that any function may read.
    Global,
}

pub(super) struct Dependences {
    steps: Vec<Option<Step>>,
    /// The innermost loop in which each node is computed.
    homes: Vec<LoopId>,
    /// Each function's edges are consecutive.
    local: Vec<(Node, Node)>,
    between_functions: Vec<(Node, Node, Link)>,
    /// Each with the scopes across which it is uniform all the same.
    sources: Vec<(Node, Scopes)>,
}

/// Where the nodes and local edges of a function start.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    nodes: u32,
    edges: usize,
}

impl Dependences {
    pub(super) fn new() -> Self {
        Self {
            steps: vec![None; 2],
            homes: vec![LoopId::NONE; 2],
            local: Vec::new(),
            between_functions: Vec::new(),
            sources: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, home: LoopId, step: Option<Step>) -> Node {
        self.steps.push(step);
        self.homes.push(home);
        Node(self.steps.len() as u32 - 1)
    }

    pub(super) fn home(&self, node: Node) -> LoopId {
        self.homes[node.index()]
    }

    pub(super) fn step(&self, node: Node) -> Option<Step> {
        self.steps[node.index()]
    }

    /// Makes `node` differ across all scopes but `uniform`, for the reason that it has.
    pub(super) fn make_source(&mut self, node: Node, uniform: Scopes) {
        self.sources.push((node, uniform));
    }

    #[inline]
    pub(super) fn link(&mut self, from: Node, to: Node, link: Link) {
        match link {
            _ if from.is_inert() => {}
            Link::Local => self.local.push((from, to)),
            _ => self.between_functions.push((from, to, link)),
        }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark {
            nodes: self.steps.len() as u32,
            edges: self.local.len(),
        }
    }

    /// For each of `outputs`, a bit for each of `inputs` that leads to it by the local edges since
    /// `mark`. Inputs beyond the last bit share it.
    pub(super) fn reach(&self, mark: Mark, inputs: &[Node], outputs: &[Node]) -> Vec<u128> {
        let vertex = |node: Node| BlockId(node.0 - mark.nodes);
        // In a damaged module, an id can lead to a node of another function.
        let is_inside = |edge: &&(Node, Node)| edge.0.0.min(edge.1.0) >= mark.nodes;
        let edges = self.local[mark.edges..].iter().filter(is_inside);
        let graph = Graph::from_edges(
            self.steps.len() - mark.nodes as usize,
            edges.map(|&(from, to)| (vertex(from), vertex(to))),
        );
        let mut bits: Vec<u128> = vec![0; graph.node_count()];
        let mut pending: VecDeque<BlockId> = inputs.iter().map(|&input| vertex(input)).collect();
        for (index, input) in pending.iter().enumerate() {
            bits[input.index()] = 1 << index.min(u128::BITS as usize - 1);
        }
        while let Some(from) = pending.pop_front() {
            for &to in graph.successors(from) {
                let joined = bits[to.index()] | bits[from.index()];
                if std::mem::replace(&mut bits[to.index()], joined) != joined {
                    pending.push_back(to);
                }
            }
        }
        outputs.iter().map(|&it| bits[vertex(it).index()]).collect()
    }

    /// The graph that [`Self::spread`] searches. Vertex `n` is node `n` for a difference that arose in
    /// its function or below, and vertex `count + n` for one that came from a caller.
    pub(super) fn routes(&self) -> Graph {
        let count = self.steps.len() as u32;
        let own = |node: Node| BlockId(node.0);
        let inherited = |node: Node| BlockId(count + node.0);
        let local = (self.local.iter()).map(|&(from, to)| (from, to, Link::Local));
        let edges = local.chain(self.between_functions.iter().copied());
        let routes = edges.flat_map(|(from, to, link)| match link {
            Link::Local => [(own(from), own(to)), (inherited(from), inherited(to))],
            Link::Down => [(own(from), inherited(to)), (inherited(from), inherited(to))],
            Link::Up => [(own(from), own(to)); 2],
            Link::Global => [(own(from), own(to)), (inherited(from), own(to))],
        });
        Graph::from_edges(2 * count as usize, routes)
    }

    /// Finds all that differs across one scope. The search is breadth first, so causes are short.
    pub(super) fn spread(&self, routes: &Graph, scope: Scopes) -> Spread {
        let mut spread = Spread {
            trails: vec![Trail::NONE; routes.node_count()],
        };
        let mut pending = VecDeque::new();
        for &(node, _) in self.sources.iter().filter(|it| !it.1.contains(scope)) {
            spread.trails[node.index()] = Trail {
                previous: BlockId::NONE,
                source: node,
            };
            pending.push_back(BlockId(node.0));
        }
        while let Some(from) = pending.pop_front() {
            let mut trail = spread.trails[from.index()];
            if self.step(spread.node(from)).is_some() {
                trail.previous = from;
            }
            for &to in routes.successors(from) {
                if spread.trails[to.index()].source.is_inert() {
                    spread.trails[to.index()] = trail;
                    pending.push_back(to);
                }
            }
        }
        spread
    }
}

/// How a difference came to a vertex.
#[derive(Clone, Copy)]
struct Trail {
    /// The last vertex before it that has a [`Step`].
    previous: BlockId,
    source: Node,
}

impl Trail {
    const NONE: Self = Self {
        previous: BlockId::NONE,
        source: Node::UNIFORM,
    };
}

/// What differs across one scope, and why.
pub(super) struct Spread {
    trails: Vec<Trail>,
}

impl Spread {
    /// The source that makes `node` differ, if it does.
    pub(super) fn source(&self, node: Node) -> Option<Node> {
        Some(self.trails[self.vertex(node)?.index()].source)
    }

    /// `node` and the nodes with a step on the way back to its source.
    pub(super) fn trail(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(self.vertex(node), |it| {
            self.trails[it.index()].previous.some()
        })
        .map(|vertex| self.node(vertex))
    }

    fn vertex(&self, node: Node) -> Option<BlockId> {
        let vertices = [node.0, node.0 + self.node_count()].map(BlockId);
        (vertices.into_iter()).find(|it| !self.trails[it.index()].source.is_inert())
    }

    fn node(&self, vertex: BlockId) -> Node {
        Node(vertex.0.checked_sub(self.node_count()).unwrap_or(vertex.0))
    }

    fn node_count(&self) -> u32 {
        self.trails.len() as u32 / 2
    }
}
