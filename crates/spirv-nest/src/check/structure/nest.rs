//! The constructs that contain each block, derived from the structural dominator tree.

use std::fmt;

use crate::check::flow::{Declared, Flow};
use crate::graph::PerBlock;
use crate::module::BlockId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Selection,
    Switch,
    /// A loop without its continue construct.
    Loop,
    Continue,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Selection => "selection",
            Self::Switch => "switch",
            Self::Loop => "loop",
            Self::Continue => "continue construct of the loop",
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Construct {
    pub(super) kind: Kind,
    pub(super) header: BlockId,
    pub(super) declared: Declared,
    /// The construct's first block: its header or, for a continue construct, the continue target.
    pub(super) start: BlockId,
    /// The header of the innermost loop, which may be this construct itself.
    pub(super) loop_header: Option<BlockId>,
    /// The header of the innermost switch, unless there is a loop between that switch and this
    /// construct.
    pub(super) switch_header: Option<BlockId>,
    /// The nesting depth of the construct's blocks, counting the construct itself.
    pub(super) depth: usize,
}

#[derive(Clone, Copy)]
struct Enclosure {
    /// The innermost construct that contains the block. `outer` ignores a construct that the block
    /// heads, and `inner` does not.
    outer: Option<u32>,
    inner: Option<u32>,
    /// The dominator of the block that is a child of `outer`'s header in the dominator tree. Inside
    /// a case of a switch, this is the case's first block.
    arm: BlockId,
}

pub(super) struct Nest<'f> {
    pub(super) flow: &'f Flow<'f>,
    /// Every construct, each after the constructs that contain it.
    constructs: Vec<Construct>,
    enclosures: PerBlock<Enclosure>,
}

impl<'f> Nest<'f> {
    pub(super) fn new(flow: &'f Flow<'f>) -> Self {
        let mut nest = Self {
            flow,
            constructs: Vec::with_capacity(flow.block_count().min(32) / 2),
            enclosures: flow.table(Enclosure {
                outer: None,
                inner: None,
                arm: BlockId::NONE,
            }),
        };
        for &block in flow.walk().preorder() {
            let (outer, arm) = flow
                .immediate_dominator(block)
                .map_or((None, block), |dominator| nest.step(dominator, block));
            let inner = flow.declared(block).map_or(outer, |declared| {
                let kind = match declared.continue_target {
                    Some(_) => Kind::Loop,
                    None if flow.is_switch(block) => Kind::Switch,
                    None => Kind::Selection,
                };
                nest.open(kind, block, declared, block, outer)
            });
            nest.enclosures[block] = Enclosure { outer, inner, arm };
        }
        nest
    }

    /// The outer construct and the arm of `block`, from those of its immediate dominator.
    fn step(&mut self, dominator: BlockId, block: BlockId) -> (Option<u32>, BlockId) {
        let Enclosure { outer, inner, arm } = self.enclosures[dominator];
        match self.flow.declared(dominator) {
            None => (outer, arm),
            Some(declared) if declared.merge == block => (outer, arm),
            Some(declared) if declared.continue_target == Some(block) => (
                self.open(Kind::Continue, dominator, declared, block, outer),
                block,
            ),
            Some(_) => (inner, block),
        }
    }

    fn open(
        &mut self,
        kind: Kind,
        header: BlockId,
        declared: Declared,
        start: BlockId,
        parent: Option<u32>,
    ) -> Option<u32> {
        let parent = self.get(parent);
        let (loop_header, switch_header) = match kind {
            Kind::Loop | Kind::Continue => (Some(header), None),
            Kind::Switch => (parent.and_then(|it| it.loop_header), Some(header)),
            Kind::Selection => parent.map_or((None, None), |it| (it.loop_header, it.switch_header)),
        };
        let depth = parent.map_or(0, |it| it.depth) + 1;
        self.constructs.push(Construct {
            kind,
            header,
            declared,
            start,
            loop_header,
            switch_header,
            depth,
        });
        Some(self.constructs.len() as u32 - 1)
    }

    fn get(&self, index: Option<u32>) -> Option<&Construct> {
        index.map(|index| &self.constructs[index as usize])
    }

    /// One construct for each header that is structurally reachable, the outer ones first.
    pub(super) fn headed(&self) -> impl Iterator<Item = &Construct> {
        self.constructs
            .iter()
            .filter(|it| it.kind != Kind::Continue)
    }

    /// The innermost construct that contains `block`, other than one that `block` heads.
    #[inline]
    pub(super) fn outer(&self, block: BlockId) -> Option<&Construct> {
        self.get(self.enclosures[block].outer)
    }

    /// The innermost construct that contains `block`. A construct contains its own header.
    #[inline]
    pub(super) fn inner(&self, block: BlockId) -> Option<&Construct> {
        self.get(self.enclosures[block].inner)
    }

    #[inline]
    pub(super) fn arm(&self, block: BlockId) -> BlockId {
        self.enclosures[block].arm
    }

    #[inline]
    pub(super) fn holds(&self, construct: &Construct, block: BlockId) -> bool {
        let is_beyond = |end| end != construct.start && self.flow.dominates(end, block);
        self.flow.dominates(construct.start, block)
            && !is_beyond(construct.declared.merge)
            && !construct.declared.continue_target.is_some_and(is_beyond)
    }
}
