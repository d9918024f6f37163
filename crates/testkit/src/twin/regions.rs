//! Nests blocks by structural dominance.
//!
//! Besides its merge block and continue target, a selection header's children in the dominator
//! tree start its arms. Any other block has at most one such child, which is the next node.

use fxhash::FxHashMap;
use spirv::Op;

use super::escapes::Uses;
use super::{Block, Edge, EdgeKind, Loop, Node, Region, Selection, Tree, Values, blocks};
use crate::dominance::Dominance;
use crate::raw::{self, Function, Merge, Module};

pub(super) fn tree(module: &Module, function: &Function) -> Tree {
    let dominance = Dominance::new(&function.structural_successors(), 0);
    let labels: Vec<u32> = function.blocks.iter().map(|block| block.label).collect();
    let positions = function.positions();
    let is_attached = |label: u32| dominance.is_reachable(positions[&label]);
    let nester = Nester {
        function,
        uses: Uses::new(module, function, is_attached),
        parents: (0..labels.len())
            .map(|block| Some(labels[dominance.immediate(block)?]))
            .collect(),
        positions: &positions,
        dominance: &dominance,
    };
    Tree {
        id: function.id(),
        body: nester.region(labels[0]),
        detached: labels
            .into_iter()
            .filter(|&label| !is_attached(label))
            .collect(),
    }
}

/// Blocks are known by their labels.
struct Nester<'a> {
    function: &'a Function,
    positions: &'a FxHashMap<u32, usize>,
    dominance: &'a Dominance,
    /// Each block's immediate dominator, by position.
    parents: Vec<Option<u32>>,
    uses: Option<Uses>,
}

impl Nester<'_> {
    fn raw(&self, label: u32) -> &raw::Block {
        &self.function.blocks[self.positions[&label]]
    }

    fn dominates(&self, a: u32, b: u32) -> bool {
        self.dominance
            .dominates(self.positions[&a], self.positions[&b])
    }

    /// The blocks that `label` immediately dominates and does not declare, in listing order.
    fn children(&self, label: u32) -> Vec<u32> {
        let declared: Vec<u32> = self
            .raw(label)
            .merge()
            .into_iter()
            .flat_map(Merge::labels)
            .collect();
        let blocks = self.function.blocks.iter().zip(&self.parents);
        let children = blocks
            .filter(|&(_, &parent)| parent == Some(label))
            .map(|(block, _)| block.label);
        children.filter(|child| !declared.contains(child)).collect()
    }

    fn region(&self, start: u32) -> Region {
        let mut region = Vec::new();
        let mut next = Some(start);
        while let Some(label) = next {
            let merge = self.raw(label).merge();
            region.push(match merge {
                None => Node::Block(self.block(label)),
                Some(Merge {
                    block,
                    continue_target: None,
                }) => self.selection(label, block),
                Some(Merge {
                    block,
                    continue_target: Some(target),
                }) => self.repetition(label, block, target),
            });
            next = merge
                .map(|merge| merge.block)
                .or_else(|| self.only_child(label));
        }
        region
    }

    fn only_child(&self, label: u32) -> Option<u32> {
        let children = self.children(label);
        assert!(children.len() <= 1, "%{label} branches without a merge");
        children.first().copied()
    }

    fn repetition(&self, header: u32, merge: u32, continue_target: u32) -> Node {
        let mut body = vec![Node::Block(self.block(header))];
        body.extend(
            self.only_child(header)
                .into_iter()
                .flat_map(|next| self.region(next)),
        );
        let continuing = if continue_target == header {
            Vec::new()
        } else {
            self.region(continue_target)
        };
        let values = self.values([&body, &continuing]);
        Node::Loop(Loop {
            body,
            continuing,
            merge,
            continue_target,
            values,
        })
    }

    fn selection(&self, label: u32, merge: u32) -> Node {
        let header = self.raw(label);
        let mut starts = self.children(label);
        starts.sort_by_key(|&start| {
            header
                .targets()
                .position(|target| target == start)
                .unwrap_or(usize::MAX)
        });
        let mut waiting: Vec<(u32, Region)> = starts
            .iter()
            .map(|&start| (start, self.region(start)))
            .collect();
        let mut arms = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |(start, _): &(u32, Region)| {
                !waiting.iter().any(|(_, arm)| falls_into(arm, *start))
            };
            let first = waiting
                .iter()
                .position(is_ready)
                .expect("arms form no cycle");
            arms.push(waiting.remove(first).1);
        }
        let selection = Selection {
            header: self.block(label),
            values: self.values(&arms),
            arms,
            merge,
        };
        match header.terminator().op() {
            Op::Switch => Node::Switch(selection),
            _ => Node::If(selection),
        }
    }

    fn values<'r>(&self, regions: impl IntoIterator<Item = &'r Region>) -> Option<Values> {
        Some(self.uses.as_ref()?.leaving(regions))
    }

    fn block(&self, label: u32) -> Block {
        let argument = |phi: &raw::Inst| phi.incoming(label).expect("a phi names each predecessor");
        let edge = |to| Edge {
            to,
            kind: self.kind(label, to),
            args: self.raw(to).phis().map(argument).collect(),
        };
        Block {
            label,
            params: self.raw(label).phis().map(|phi| phi.id).collect(),
            edges: self.raw(label).targets().map(edge).collect(),
        }
    }

    /// The headers of the constructs that hold `label`, its own included.
    fn enclosing(&self, label: u32) -> Vec<(u32, Merge)> {
        let dominators = self.dominance.dominators(self.positions[&label]);
        let dominators = dominators.map(|position| &self.function.blocks[position]);
        let headers = dominators.filter_map(|block| Some((block.label, block.merge()?)));
        headers
            .filter(|(_, merge)| !self.dominates(merge.block, label))
            .collect()
    }

    fn kind(&self, from: u32, to: u32) -> EdgeKind {
        let enclosing = self.enclosing(from);
        let any = |fits: &dyn Fn(u32, Merge) -> bool| {
            enclosing.iter().any(|&(header, merge)| fits(header, merge))
        };
        let parent = self.parents[self.positions[&to]];
        if any(&|header, merge| merge.continue_target.is_some() && to == header) {
            EdgeKind::Repeat
        } else if any(&|_, merge| merge.continue_target == Some(to)) {
            EdgeKind::Continue
        } else if any(&|_, merge| merge.block == to) {
            EdgeKind::Exit
        } else if any(&|header, merge| merge.continue_target.is_none() && parent == Some(header)) {
            EdgeKind::Arm
        } else {
            assert_eq!(
                parent,
                Some(from),
                "the edge from %{from} to %{to} does not fit"
            );
            EdgeKind::Next
        }
    }
}

fn falls_into(arm: &Region, start: u32) -> bool {
    let mut edges = blocks(arm).into_iter().flat_map(|block| &block.edges);
    edges.any(|edge| edge.to == start && edge.kind == EdgeKind::Arm)
}
