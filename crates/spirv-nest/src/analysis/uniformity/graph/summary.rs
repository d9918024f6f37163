//! Which outputs of a function depend on which of its inputs, as in Horwitz, Reps and Binkley,
//! "Interprocedural slicing using dependence graphs" (1990).
//!
//! Each call copies the edges of the summary, so what one caller passes in does not come out at another.

use std::collections::VecDeque;

use super::{Cursor, Node, Scopes};
use crate::binary::Id;
use crate::graph::Graph;
use crate::module::BlockId;

/// One component of what passes between a call and its callee.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Port {
    /// As an input, whether an invocation makes the call. As an output, whether the call kills it.
    Control,
    Argument {
        index: usize,
        part: u32,
    },
    /// The memory that a pointer argument points to.
    Pointee {
        index: usize,
        part: u32,
    },
    Private {
        variable: Id,
        part: u32,
    },
    Result {
        part: u32,
    },
}

pub(crate) struct Summary {
    pub(crate) inputs: Vec<(Port, Node)>,
    pub(crate) outputs: Vec<Output>,
    /// The scopes across which every filter in the function is uniform.
    pub(crate) filtered_scopes: Scopes,
}

pub(crate) struct Output {
    pub(crate) port: Port,
    pub(crate) node: Node,
    /// The inputs that reach this output without passing a filter.
    pub(crate) direct: InputSet,
    /// The inputs that reach it only through a filter.
    pub(crate) filtered: InputSet,
}

/// A bit for each input of a function. The inputs beyond the last bit share that one.
pub(crate) type InputSet = u128;

impl Summary {
    /// The bit of the input at `index` in an [`InputSet`].
    pub(crate) fn bit_of(index: usize) -> usize {
        index.min(InputSet::BITS as usize - 1)
    }

    /// Summarizes the function that `cursor` has added to the graph.
    pub(crate) fn new(
        cursor: &Cursor<'_>,
        inputs: Vec<(Port, Node)>,
        outputs: &[(Port, Node)],
    ) -> Self {
        let (graph, start) = (&*cursor.graph, cursor.start);
        let filters = &graph.filters[graph.filters.partition_point(|it| it.0.0 < start.nodes)..];
        let mut summary = Self {
            inputs,
            outputs: Vec::new(),
            filtered_scopes: filters.iter().fold(Scopes::all(), |all, it| all & it.1),
        };
        if outputs.is_empty() {
            return summary;
        }
        let vertex = |node: Node| BlockId(node.0 - start.nodes);
        // In a damaged module, an id can lead to a node of another function.
        let is_inside = |edge: &&(Node, Node)| edge.0.0.min(edge.1.0) >= start.nodes;
        let is_filter = |node: Node| filters.binary_search_by_key(&node.0, |it| it.0.0).is_ok();
        let reach = |passes_filters: bool| {
            let edges = graph.local[start.edges..].iter().filter(is_inside);
            let edges = edges.filter(|edge| passes_filters || !is_filter(edge.1));
            let local = Graph::from_edges(
                graph.steps.len() - start.nodes as usize,
                edges.map(|&(from, to)| (vertex(from), vertex(to))),
            );
            reaching_inputs(&local, summary.inputs.iter().map(|it| vertex(it.1)))
        };
        let (direct, all) = (reach(false), (!filters.is_empty()).then(|| reach(true)));
        let output = |&(port, node): &(Port, Node)| {
            let index = vertex(node).index();
            Output {
                port,
                node,
                direct: direct[index],
                filtered: all.as_ref().map_or(0, |all| all[index] & !direct[index]),
            }
        };
        summary.outputs = outputs.iter().map(output).collect();
        summary
    }
}

/// For each vertex, the inputs from which a path leads to it.
fn reaching_inputs(graph: &Graph, inputs: impl Iterator<Item = BlockId>) -> Vec<InputSet> {
    let mut sets: Vec<InputSet> = vec![0; graph.node_count()];
    let mut pending: VecDeque<BlockId> = inputs.collect();
    for (index, input) in pending.iter().enumerate() {
        sets[input.index()] = 1 << Summary::bit_of(index);
    }
    // Most edges lead to later vertices, so one sweep in their order does most of the work.
    pending.extend(graph.nodes());
    let mut is_pending = vec![true; graph.node_count()];
    while let Some(from) = pending.pop_front() {
        is_pending[from.index()] = false;
        for &to in graph.successors(from) {
            let joined = sets[to.index()] | sets[from.index()];
            if std::mem::replace(&mut sets[to.index()], joined) != joined
                && !std::mem::replace(&mut is_pending[to.index()], true)
            {
                pending.push_back(to);
            }
        }
    }
    sets
}
