//! Adds the nodes of one function to the graph.

use super::loops::Loops;
use super::{Dependences, Link, LoopId, Mark, Node, Reason, Scopes};

/// A position in a function. New nodes belong to its instruction and its loop.
pub(crate) struct Cursor<'g> {
    pub(crate) graph: &'g mut Dependences,
    /// The offset of the current instruction.
    pub(crate) offset: u32,
    pub(super) start: Mark,
    loops: Loops,
}

impl<'g> Cursor<'g> {
    /// Starts a function whose `OpFunction` is at `offset`.
    pub(crate) fn new(graph: &'g mut Dependences, offset: u32) -> Self {
        Self {
            start: graph.mark(),
            loops: Loops::new(graph),
            graph,
            offset,
        }
    }

    pub(crate) fn current_loop(&self) -> LoopId {
        self.loops.current
    }

    /// Opens a loop. Returns the node that is divergent if invocations leave it in different iterations.
    pub(crate) fn enter_loop(&mut self, merge_offset: u32) -> Node {
        self.loops.enter(self.graph, merge_offset)
    }

    pub(crate) fn leave_loop(&mut self) {
        self.loops.leave();
    }

    /// A node that depends on nothing yet. With a reason, it is a step in the chains of causes.
    #[inline]
    pub(crate) fn fresh(&mut self, reason: Option<Reason>) -> Node {
        let step = reason.map(|reason| (self.offset, reason));
        self.graph.add(self.loops.current, step)
    }

    /// A node that is divergent across every scope.
    pub(crate) fn source(&mut self, reason: Reason) -> Node {
        self.source_within(Scopes::empty(), reason)
    }

    /// A node that is divergent across every scope but those in `uniform`.
    pub(crate) fn source_within(&mut self, uniform: Scopes, reason: Reason) -> Node {
        let node = self.fresh(Some(reason));
        self.graph.make_source(node, uniform);
        node
    }

    /// A node that is uniform across `uniform`, and across other scopes only where `node` is.
    pub(crate) fn filter(&mut self, node: Node, uniform: Scopes) -> Node {
        if node.is_inert() {
            return Node::UNIFORM;
        }
        let filter = self.fresh(None);
        self.graph.filters.push((filter, uniform));
        self.link(node, filter);
        filter
    }

    /// A node that is divergent where `node` is, and is a step in the chains of causes.
    pub(crate) fn explain(&mut self, node: Node, reason: Reason) -> Node {
        if node.is_inert() {
            return node;
        }
        let step = self.fresh(Some(reason));
        self.link(node, step);
        step
    }

    /// A node that is divergent where either is. An undefined node may be taken to equal the other.
    #[inline]
    pub(crate) fn union(&mut self, one: Node, other: Node) -> Node {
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

    /// A node that is divergent where any of `nodes` is. There must be at least one.
    #[inline]
    pub(crate) fn union_of(&mut self, nodes: &[Node]) -> Node {
        let (first, rest) = (nodes[0], &nodes[1..]);
        if rest.iter().all(|&node| node == first) {
            return first;
        }
        let all = self.fresh(None);
        for &node in nodes {
            self.link(node, all);
        }
        all
    }

    /// The node for a use of `node` by the current instruction, which may be outside the loop that
    /// computes it.
    #[inline]
    pub(crate) fn use_here(&mut self, node: Node) -> Node {
        (self.loops).use_in(self.graph, node, self.loops.current, self.offset)
    }

    /// Makes `to` depend on `from`. Both are in this function.
    #[inline]
    pub(crate) fn link(&mut self, from: Node, to: Node) {
        self.graph.link(from, to, Link::Local);
    }

    /// Makes `to` depend on the value `from`, and on the exits of the loops that lie between them.
    #[inline]
    pub(crate) fn link_across_loops(&mut self, from: Node, to: Node) {
        let user = self.graph.loop_of(to);
        let used = self.loops.use_in(self.graph, from, user, self.offset);
        self.link(used, to);
    }
}
