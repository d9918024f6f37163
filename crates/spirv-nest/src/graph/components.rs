//! Strongly connected components, by Kosaraju's algorithm.

use super::{DepthFirst, Graph, PerBlock};
use crate::module::BlockId;

/// For each node, a representative of its strongly connected component.
pub(crate) fn components(graph: &Graph) -> PerBlock<BlockId> {
    let mut components: PerBlock<BlockId> = graph.nodes().collect();
    let forwards = DepthFirst::new(graph, graph.nodes());
    let backwards = DepthFirst::new(&graph.reversed(), forwards.reverse_postorder());
    for &node in backwards.preorder() {
        if let Some(parent) = backwards.parent(node) {
            components[node] = components[parent];
        }
    }
    components
}
