//! Gives each cycle with several entries one header, which dispatches on a selector.
//!
//! Natural loops stay as they are. Among the blocks and inner loops that are directly inside one of
//! them, every strongly connected component becomes a single loop: its entering and its retreating
//! edges all go through the dispatch. So an irreducible region of any size adds one level of
//! nesting.
//!
//! ```text
//! if c { goto A } else { goto B }          s = if c { 0 } else { 1 }
//! A: a; goto B                       =>    H: if s == 0 { goto A } else { goto B }
//! B: b; goto A                             A: a; goto B
//!                                          B: b; s = 0; goto H
//! ```

use crate::analysis::Cfg;
use crate::draft::{Draft, EdgeRef, Selector};
use crate::graph::{DepthFirst, Graph, LoopForest, components};
use crate::limits::MAX_NESTING;
use crate::module::BlockId;

/// The branches of a draft, and their natural loops.
pub(super) struct Natural {
    pub(super) flow: Cfg,
    pub(super) forest: LoopForest,
}

impl Natural {
    /// `None` if the loops alone nest too deeply. That limit also bounds every walk up the loop
    /// forest.
    fn new(draft: &Draft<'_>) -> Option<Self> {
        let flow = draft.cfg();
        let forest = flow.loops();
        let fits = flow
            .reverse_postorder()
            .all(|block| forest.depth(block) as usize <= MAX_NESTING);
        fits.then_some(Self { flow, forest })
    }

    /// Whether `block` is on the cycle of the loop that `header` heads.
    pub(super) fn holds(&self, header: BlockId, block: BlockId) -> bool {
        header == block || self.forest.child_toward(Some(header), block).is_some()
    }

    pub(super) fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.forest.parent(block)
    }
}

/// Makes the graph reducible. Returns its loops, or `None` if they nest too deeply.
pub(super) fn give_single_entries(draft: &mut Draft<'_>) -> Option<Natural> {
    let natural = Natural::new(draft)?;
    let flow = &natural.flow;
    let is_irregular = |source: BlockId, target: BlockId| {
        flow.is_retreating(source, target) && !flow.dominates(target, source)
    };
    if !flow.reverse_postorder().any(|source| {
        draft[source]
            .targets()
            .any(|target| is_irregular(source, target))
    }) {
        return Some(natural);
    }

    let mut tangles = find_edges_to_divert(draft, &natural);
    tangles.sort_unstable();
    for edges in tangles.chunk_by(|one, other| one.0 == other.0) {
        add_dispatch(draft, edges.iter().map(|&(_, edge)| edge));
    }
    for block in draft.block_ids() {
        draft.separate_edges(block);
    }
    Natural::new(draft)
}

/// The entering and the retreating edges of each irreducible component, each paired with the
/// component's representative.
fn find_edges_to_divert(draft: &Draft<'_>, natural: &Natural) -> Vec<(BlockId, EdgeRef)> {
    let Natural { flow, forest } = natural;
    // Each edge but the back edges. If its source is in a loop nested below the target's level,
    // that loop's header represents the source.
    let edges: Vec<(EdgeRef, Option<BlockId>, BlockId)> = (flow
        .reverse_postorder()
        .flat_map(|block| draft.edges(block)))
    .filter(|&edge| !flow.dominates(draft.target(edge), edge.source))
    .map(|edge| (edge, draft.target(edge)))
    .map(|(edge, target)| {
        (
            edge,
            forest.child_toward(forest.parent(target), edge.source),
            target,
        )
    })
    .collect();
    let links = edges
        .iter()
        .filter_map(|&(_, source, target)| Some((source?, target)));
    let graph = Graph::from_edges(draft.block_count(), links);

    let forward = DepthFirst::new(&graph, flow.reverse_postorder());
    let (component, mut is_cyclic) = (components(&graph), draft.table(false));
    for (node, &root) in graph.nodes().zip(component.iter()) {
        is_cyclic[root] |= root != node;
    }

    let diverted = edges.iter().filter_map(|&(edge, source, target)| {
        let root = component[target];
        let inner = source.filter(|&source| component[source] == root);
        let is_forward = inner.is_some_and(|source| !forward.is_ancestor(target, source));
        (is_cyclic[root] && !is_forward).then_some((root, edge))
    });
    diverted.collect()
}

fn add_dispatch(draft: &mut Draft<'_>, edges: impl Iterator<Item = EdgeRef>) {
    let (header, mut selector, mut routes) = (draft.add_block(), Selector::default(), Vec::new());
    draft[header].is_dispatch = true;
    for edge in edges {
        let target = draft.target(edge);
        routes.push((target, target));
        draft.select(edge, &mut selector, target);
        draft.redirect(edge, header);
    }
    routes.sort_unstable();
    routes.dedup();
    let (_, last) = routes.pop().expect("a cycle has a retreating edge");
    draft.dispatch(header, &mut selector, &routes, last);
}
