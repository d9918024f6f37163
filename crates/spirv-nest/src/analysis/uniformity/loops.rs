//! Values that outlive their loop. One that is uniform in each iteration still differs afterwards, if
//! invocations leave at different times.

use super::cause::Reason;
use super::dependences::{Dependences, Link, LoopId, Node};

/// A value that leaves more loops at once is taken to leave all of its function's.
const MAX_LOOPS_LEFT: usize = 8;

struct Loop {
    parent: LoopId,
    /// The last loop inside it, or `None` while more may come.
    last: Option<LoopId>,
    /// Differs if invocations leave it at different times.
    iterations: Node,
}

/// The loops of one function.
pub(super) struct Loops {
    /// The first stands for the function, and differs if any loop does.
    loops: Vec<Loop>,
    pub(super) current: LoopId,
}

impl Loops {
    pub(super) fn new(graph: &mut Dependences) -> Self {
        Self {
            loops: vec![Loop {
                parent: LoopId::NONE,
                last: None,
                iterations: graph.add(LoopId::NONE, None),
            }],
            current: LoopId::NONE,
        }
    }

    /// Returns the node that differs if invocations leave at different times.
    pub(super) fn enter(&mut self, graph: &mut Dependences, merge_offset: u32) -> Node {
        let parent = std::mem::replace(&mut self.current, LoopId(self.loops.len() as u32));
        let iterations = graph.add(self.current, Some((merge_offset, Reason::Iterations)));
        graph.link(iterations, self.get(LoopId::NONE).iterations, Link::Local);
        self.loops.push(Loop {
            parent,
            last: None,
            iterations,
        });
        iterations
    }

    pub(super) fn leave(&mut self) {
        let last = LoopId(self.loops.len() as u32 - 1);
        let left = &mut self.loops[self.current.0 as usize];
        left.last = Some(last);
        self.current = left.parent;
    }

    /// `node` as the instruction at `offset` sees it, which stands in the loop `place`.
    #[inline]
    pub(super) fn seen_from(
        &self,
        graph: &mut Dependences,
        node: Node,
        place: LoopId,
        offset: u32,
    ) -> Node {
        let mut home = graph.home(node);
        if self.contains(home, place) {
            return node;
        }
        let (seen, left) = (
            graph.add(place, None),
            graph.add(place, Some((offset, Reason::LeftLoop))),
        );
        graph.link(node, seen, Link::Local);
        graph.link(left, seen, Link::Local);
        for _ in 0..MAX_LOOPS_LEFT {
            graph.link(self.get(home).iterations, left, Link::Local);
            home = self.get(home).parent;
            if self.contains(home, place) {
                return seen;
            }
        }
        graph.link(self.get(LoopId::NONE).iterations, left, Link::Local);
        seen
    }

    #[inline]
    fn contains(&self, outer: LoopId, inner: LoopId) -> bool {
        outer <= inner && self.get(outer).last.is_none_or(|last| inner <= last)
    }

    fn get(&self, id: LoopId) -> &Loop {
        &self.loops[id.0 as usize]
    }
}
