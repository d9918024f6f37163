//! Propagates divergence from the sources, and remembers the paths as chains of causes.

use std::collections::VecDeque;

use super::{Dependences, Link, Node, Scopes};
use crate::graph::Graph;
use crate::module::BlockId;

/// The nodes that are divergent across some scopes, and why.
pub(crate) struct Spread {
    /// For each vertex of [`Dependences::routes`].
    trails: Vec<Trail>,
}

/// How divergence reached a vertex.
#[derive(Clone, Copy)]
struct Trail {
    /// The last vertex before this one that has a [`Step`](super::Step).
    previous: BlockId,
    source: Node,
}

impl Trail {
    const UNREACHED: Self = Self::start(Node::UNIFORM);
    /// The trail of a filter that the search must not enter.
    const BLOCKED: Self = Self::start(Node::UNDEFINED);

    const fn start(source: Node) -> Self {
        Self {
            previous: BlockId::NONE,
            source,
        }
    }
}

impl Dependences {
    /// The graph that [`Spread::new`] searches, which has two vertices for each node. Vertex `n` stands
    /// for divergence of node `n` that arose in its function or a callee, and vertex `count + n` for
    /// divergence that came from a caller. Only the former returns to callers.
    pub(crate) fn routes(&self) -> Graph {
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
}

impl Spread {
    /// Finds each node that a single source makes divergent across all of `scopes`. The search is
    /// breadth first, so the chains of causes are short.
    pub(crate) fn new(graph: &Dependences, routes: &Graph, scopes: Scopes) -> Self {
        let mut spread = Self {
            trails: vec![Trail::UNREACHED; routes.node_count()],
        };
        for &(filter, _) in graph.filters.iter().filter(|it| it.1.intersects(scopes)) {
            for vertex in spread.vertices(filter) {
                spread.trails[vertex.index()] = Trail::BLOCKED;
            }
        }
        let mut pending = VecDeque::new();
        for &(source, _) in graph.sources.iter().filter(|it| !it.1.intersects(scopes)) {
            spread.trails[source.index()] = Trail::start(source);
            pending.push_back(BlockId(source.0));
        }
        while let Some(from) = pending.pop_front() {
            let mut trail = spread.trails[from.index()];
            if graph.step(spread.node(from)).is_some() {
                trail.previous = from;
            }
            for &to in routes.successors(from) {
                if spread.trails[to.index()].source == Trail::UNREACHED.source {
                    spread.trails[to.index()] = trail;
                    pending.push_back(to);
                }
            }
        }
        spread
    }

    /// The source that makes `node` divergent, or `None` if it is uniform.
    pub(crate) fn source(&self, node: Node) -> Option<Node> {
        Some(self.trails[self.reached_vertex(node)?.index()].source)
    }

    /// `node`, and then each node with a step on the path back to its source.
    pub(crate) fn trail(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(self.reached_vertex(node), |it| {
            self.trails[it.index()].previous.some()
        })
        .map(|vertex| self.node(vertex))
    }

    fn reached_vertex(&self, node: Node) -> Option<BlockId> {
        (self.vertices(node).into_iter()).find(|it| !self.trails[it.index()].source.is_inert())
    }

    fn vertices(&self, node: Node) -> [BlockId; 2] {
        [node.0, node.0 + self.node_count()].map(BlockId)
    }

    fn node(&self, vertex: BlockId) -> Node {
        Node(vertex.0.checked_sub(self.node_count()).unwrap_or(vertex.0))
    }

    fn node_count(&self) -> u32 {
        self.trails.len() as u32 / 2
    }
}
