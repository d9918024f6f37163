//! Finds the counter of each instruction from a coverage map.

use std::collections::HashMap;

use spirv_nest::{Block, Id, Instruction};

use super::map::{Map, StretchRecord};

/// For each block, by its label: the counter at its start, and the counters of its later stretches.
#[derive(Clone, Debug)]
pub(super) struct Counters(HashMap<Id, (u32, Vec<StretchRecord>)>);

impl Counters {
    /// `None` if a stretch is in a block that the map lacks.
    pub(super) fn new(map: &Map) -> Option<Self> {
        let starts = map
            .blocks
            .iter()
            .map(|it| (Id(it.label), (it.counter, Vec::new())));
        let mut counters = Self(starts.collect());
        for &stretch in &map.stretches {
            counters.0.get_mut(&Id(stretch.block))?.1.push(stretch);
        }
        Some(counters)
    }

    /// The counters of a block, in order.
    pub(super) fn of(&self, label: Id) -> impl DoubleEndedIterator<Item = u32> {
        self.0
            .get(&label)
            .into_iter()
            .flat_map(|(start, stretches)| {
                std::iter::once(*start).chain(stretches.iter().map(|it| it.counter))
            })
    }

    pub(super) fn start(&self, label: Id) -> Option<u32> {
        self.of(label).next()
    }

    /// The counter that counts a block's terminator.
    pub(super) fn end(&self, label: Id) -> Option<u32> {
        self.of(label).next_back()
    }

    /// The straight-line instructions of a block and its terminator, each with its counter.
    pub(super) fn instructions<'m>(
        &self,
        block: Block<'m>,
    ) -> impl Iterator<Item = (Instruction<'m>, u32)> {
        self.0
            .get(&block.label())
            .into_iter()
            .flat_map(move |(start, stretches)| {
                let (mut current, mut later) = (*start, stretches.iter().peekable());
                block
                    .instructions()
                    .chain(block.terminator())
                    .map(move |instruction| {
                        let own = current;
                        current = later
                            .next_if(|it| it.follows(instruction))
                            .map_or(own, |it| it.counter);
                        (instruction, own)
                    })
            })
    }
}
