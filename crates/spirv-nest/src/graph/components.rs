//! Strongly connected components, by Kosaraju's algorithm.

use super::{DepthFirst, Graph};

/// For each node, one that stands for its component.
pub(crate) fn components(graph: &Graph) -> Vec<u32> {
    let mut components: Vec<u32> = (0..graph.node_count() as u32).collect();
    let forwards = DepthFirst::new(graph, components.iter().copied());
    let backwards = DepthFirst::new(
        &graph.reversed(),
        forwards.postorder().iter().rev().copied(),
    );
    for &node in backwards.preorder() {
        if let Some(parent) = backwards.parent(node) {
            components[node as usize] = components[parent as usize];
        }
    }
    components
}
