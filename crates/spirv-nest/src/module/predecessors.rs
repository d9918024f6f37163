//! The edges into each block, which are indexed when they are first asked for.

use super::{Block, BlockId, Edge, Function, Module};
use crate::collections::Relation;

/// From a block's offset to the source and the index of each edge into it.
pub(super) type Incoming = Relation<u32, (BlockId, u32)>;

fn index(module: &Module<'_>) -> Box<Incoming> {
    let blocks = module.functions().flat_map(Function::blocks);
    let entries = blocks.flat_map(Block::edges).filter_map(|edge| {
        let place = (edge.source().id(), edge.index() as u32);
        Some((edge.target()?.offset() as u32, place))
    });
    Box::new(Relation::new(entries.collect()))
}

impl<'m> Block<'m> {
    /// Each edge that enters the block, in the order of the input. Edges from blocks that cannot run are
    /// included.
    pub fn incoming(self) -> impl ExactSizeIterator<Item = Edge<'m>> + Clone {
        let places = self.incoming_places().iter();
        places.map(move |&(source, index)| self.function().block(source).edge(index))
    }

    /// The sources of the [incoming](Self::incoming) edges, each once.
    pub fn predecessors(self) -> impl Iterator<Item = Self> {
        let runs = self
            .incoming_places()
            .chunk_by(|one, other| one.0 == other.0);
        runs.map(move |run| self.function().block(run[0].0))
    }

    fn incoming_places(self) -> &'m [(BlockId, u32)] {
        let module = self.function().module();
        let incoming = module.indexes.incoming.get_or_init(|| index(module));
        incoming.get(self.offset() as u32)
    }
}
