use super::{Graph, NO_NODE};

/// A depth-first walk, which takes each node's successors in order.
#[derive(Clone, Debug)]
pub(crate) struct DepthFirst {
    preorder: Vec<u32>,
    postorder: Vec<u32>,
    visits: Vec<Visit>,
}

#[derive(Clone, Copy, Debug)]
struct Visit {
    parent: u32,
    /// The preorder numbers of the node, and of the first after its descendants.
    number: u32,
    end: u32,
}

impl DepthFirst {
    /// Walks from each root in turn that is not yet reached.
    pub(crate) fn new(graph: &Graph, roots: impl IntoIterator<Item = u32>) -> Self {
        let count = graph.node_count();
        let mut walk = Self {
            preorder: Vec::with_capacity(count),
            postorder: Vec::with_capacity(count),
            visits: vec![
                Visit {
                    parent: NO_NODE,
                    number: NO_NODE,
                    end: 0
                };
                count
            ],
        };
        let mut path = Vec::new();
        for root in roots {
            if walk.enter(root, NO_NODE) {
                path.push((root, graph.successors(root).iter()));
            }
            while let Some((node, successors)) = path.last_mut() {
                let node = *node;
                if let Some(&child) = successors.find(|&&child| walk.enter(child, node)) {
                    path.push((child, graph.successors(child).iter()));
                } else {
                    walk.visits[node as usize].end = walk.preorder.len() as u32;
                    walk.postorder.push(node);
                    path.pop();
                }
            }
        }
        walk
    }

    #[inline]
    fn enter(&mut self, node: u32, parent: u32) -> bool {
        let is_new = !self.is_reached(node);
        if is_new {
            self.visits[node as usize] = Visit {
                parent,
                number: self.preorder.len() as u32,
                end: 0,
            };
            self.preorder.push(node);
        }
        is_new
    }

    pub(crate) fn preorder(&self) -> &[u32] {
        &self.preorder
    }

    pub(crate) fn postorder(&self) -> &[u32] {
        &self.postorder
    }

    #[inline]
    pub(crate) fn is_reached(&self, node: u32) -> bool {
        self.visits[node as usize].number != NO_NODE
    }

    /// A reached node's index in preorder.
    #[inline]
    pub(crate) fn number(&self, node: u32) -> u32 {
        self.visits[node as usize].number
    }

    #[inline]
    pub(crate) fn parent(&self, node: u32) -> Option<u32> {
        Some(self.visits[node as usize].parent).filter(|&parent| parent != NO_NODE)
    }

    /// Whether `ancestor` is on the path to `node`, or is `node`. An edge to it is a back edge.
    #[inline]
    pub(crate) fn is_ancestor(&self, ancestor: u32, node: u32) -> bool {
        let Visit { number, end, .. } = self.visits[ancestor as usize];
        (number..end).contains(&self.number(node))
    }
}
