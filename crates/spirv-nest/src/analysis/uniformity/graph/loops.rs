//! Temporal divergence: a value that is uniform in each iteration of a loop is still divergent after the
//! loop, if invocations leave in different iterations.

use super::{Dependences, Link, LoopId, Node, Reason};

/// A value that leaves more loops than this at once is taken to leave all loops of its function.
const MAX_LOOPS_LEFT: usize = 8;

struct Loop {
    parent: LoopId,
    /// The last loop nested in this one, or `None` while this one is open.
    last: Option<LoopId>,
    /// Divergent if invocations leave this loop in different iterations.
    exit: Node,
}

/// The loops of one function that have been entered so far.
pub(super) struct Loops {
    /// The first entry stands for the function. Its `exit` is divergent if that of any loop is.
    loops: Vec<Loop>,
    pub(super) current: LoopId,
}

impl Loops {
    pub(super) fn new(graph: &mut Dependences) -> Self {
        Self {
            loops: vec![Loop {
                parent: LoopId::NONE,
                last: None,
                exit: graph.add(LoopId::NONE, None),
            }],
            current: LoopId::NONE,
        }
    }

    /// Opens a loop. Returns the node that is divergent if invocations leave it in different iterations.
    pub(super) fn enter(&mut self, graph: &mut Dependences, merge_offset: u32) -> Node {
        let parent = std::mem::replace(&mut self.current, LoopId(self.loops.len() as u32));
        let exit = graph.add(self.current, Some((merge_offset, Reason::Iterations)));
        graph.link(exit, self.get(LoopId::NONE).exit, Link::Local);
        self.loops.push(Loop {
            parent,
            last: None,
            exit,
        });
        exit
    }

    pub(super) fn leave(&mut self) {
        let last = LoopId(self.loops.len() as u32 - 1);
        let left = &mut self.loops[self.current.0 as usize];
        left.last = Some(last);
        self.current = left.parent;
    }

    /// The node for a use of `node` by the instruction at `offset`, which is in the loop `user`. It also
    /// depends on the exit of each loop that holds the definition but not the use.
    #[inline]
    pub(super) fn use_in(
        &self,
        graph: &mut Dependences,
        node: Node,
        user: LoopId,
        offset: u32,
    ) -> Node {
        let mut defining = graph.loop_of(node);
        if self.contains(defining, user) {
            return node;
        }
        let (used, exits) = (
            graph.add(user, None),
            graph.add(user, Some((offset, Reason::UseAfterLoop))),
        );
        graph.link(node, used, Link::Local);
        graph.link(exits, used, Link::Local);
        for _ in 0..MAX_LOOPS_LEFT {
            graph.link(self.get(defining).exit, exits, Link::Local);
            defining = self.get(defining).parent;
            if self.contains(defining, user) {
                return used;
            }
        }
        graph.link(self.get(LoopId::NONE).exit, exits, Link::Local);
        used
    }

    #[inline]
    fn contains(&self, outer: LoopId, inner: LoopId) -> bool {
        outer <= inner && self.get(outer).last.is_none_or(|last| inner <= last)
    }

    fn get(&self, id: LoopId) -> &Loop {
        &self.loops[id.0 as usize]
    }
}
