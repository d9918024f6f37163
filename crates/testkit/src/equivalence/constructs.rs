//! Finds the declared constructs that are sound beyond doubt, whatever is wrong around them.
//!
//! Such a construct is entered only at its header, and left only for its own merge block or by a
//! break or continue of the sound loop around it. Paths are those of the structural graph.

use crate::dominance::{predecessors, reachable};
use crate::raw::Function;

/// Blocks are known by their positions.
pub(super) struct Construct {
    pub(super) header: usize,
    /// Whether each block is inside. The header is.
    pub(super) holds: Vec<bool>,
    /// The merge block, and a loop's continue target.
    declared: Vec<usize>,
}

impl Construct {
    fn members(&self) -> impl Iterator<Item = usize> {
        (0..self.holds.len()).filter(|&block| self.holds[block])
    }
}

/// The structural graph of a function, without its detached blocks.
pub(super) struct Structure {
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    declared: Vec<Vec<usize>>,
}

impl Structure {
    pub(super) fn new(function: &Function) -> Self {
        let mut successors = function.structural_successors();
        let attached = reachable(&successors, &[0], &[]);
        let mut declared = vec![Vec::new(); successors.len()];
        for (index, block) in function.blocks.iter().enumerate() {
            match block.merge() {
                _ if !attached[index] => successors[index].clear(),
                Some(merge) => declared[index].extend(&successors[index][..merge.labels().count()]),
                None => {}
            }
        }
        Self {
            predecessors: predecessors(&successors),
            successors,
            declared,
        }
    }

    fn headers(&self, labels: usize) -> impl Iterator<Item = usize> {
        (0..self.declared.len()).filter(move |&block| self.declared[block].len() == labels)
    }

    /// What `header` reaches before its merge block and the `exits`.
    fn construct(&self, header: usize, exits: &[usize]) -> Construct {
        let declared = self.declared[header].clone();
        let holds = reachable(
            &self.successors,
            &[header],
            &[&declared[..1], exits].concat(),
        );
        Construct {
            header,
            holds,
            declared,
        }
    }

    /// Every declared loop, sound or not.
    pub(super) fn loops(&self) -> impl Iterator<Item = Construct> {
        self.headers(2).map(|header| self.construct(header, &[]))
    }

    fn has_one_entry(&self, construct: &Construct) -> bool {
        let Construct {
            header,
            holds,
            declared,
        } = construct;
        let merge = declared[0];
        let is_inner = |block: usize| {
            block != 0 && self.predecessors[block].iter().all(|&source| holds[source])
        };
        let shares_merge = |other: usize| other != *header && self.declared[other].contains(&merge);
        // The merge block may head a loop of its own.
        let latches = self.latches(merge);
        let mut ways_in = self.predecessors[merge]
            .iter()
            .filter(|source| !latches.contains(source));
        holds[*header]
            && !latches.contains(header)
            && construct
                .members()
                .all(|block| block == *header || is_inner(block))
            && ways_in.all(|&source| holds[source] && !shares_merge(source))
    }

    /// The blocks that `header` dominates and that lead straight back to it.
    fn latches(&self, header: usize) -> Vec<usize> {
        let around = reachable(&self.successors, &[0], &[header]);
        let mut latches = self.predecessors[header].clone();
        latches.retain(|&source| !around[source]);
        latches.dedup();
        latches
    }

    /// Whether the loop has one latch, at the end of a well-formed continue construct.
    fn continues_soundly(&self, construct: &Construct) -> bool {
        let (header, merge, target) = (
            construct.header,
            construct.declared[0],
            construct.declared[1],
        );
        let [latch] = self.latches(header)[..] else {
            return false;
        };
        if target == header {
            return latch == header && construct.members().count() == 1;
        }
        let body = reachable(&self.successors, &[header], &[target, merge]);
        let continuing = reachable(&self.successors, &[target], &[header, merge]);
        let is_in_order = |block: usize| {
            let next = &self.successors[block];
            let stays = |&next: &usize| continuing[next];
            !body[block]
                && if block == latch {
                    !next.iter().any(stays)
                } else {
                    !next.is_empty() && next.iter().all(stays)
                }
        };
        continuing[latch]
            && construct
                .members()
                .filter(|&block| continuing[block])
                .all(is_in_order)
    }
}

pub(super) fn sound(function: &Function) -> Vec<Construct> {
    let structure = Structure::new(function);
    let is_sound = |construct: &Construct| {
        structure.has_one_entry(construct) && structure.continues_soundly(construct)
    };
    let loops: Vec<Construct> = structure.loops().filter(is_sound).collect();
    let selections = structure.headers(1).map(|header| {
        let around = loops.iter().filter(|outer| outer.holds[header]);
        let innermost = around.min_by_key(|outer| outer.members().count());
        structure.construct(header, innermost.map_or(&[], |outer| &outer.declared))
    });
    let is_sound = |construct: &Construct| {
        structure.has_one_entry(construct) && structure.latches(construct.header).is_empty()
    };
    let mut constructs: Vec<Construct> = selections.filter(is_sound).collect();
    constructs.extend(loops);
    constructs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::{self, Config};
    use crate::raw::Module;

    #[test]
    fn every_loop_of_a_valid_shader_is_sound() {
        for seed in 0..300 {
            let module = Module::parse(&generate::valid(seed, &Config::default())).unwrap();
            for function in &module.functions {
                let sound: Vec<_> = sound(function).iter().map(|found| found.header).collect();
                for declared in Structure::new(function).loops() {
                    assert!(sound.contains(&declared.header), "seed {seed}");
                }
            }
        }
    }
}
