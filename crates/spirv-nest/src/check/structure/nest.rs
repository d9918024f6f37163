//! The constructs around each block, read off the structural dominator tree.

use std::fmt;

use crate::check::flow::{Declared, Flow};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Selection,
    Switch,
    /// A loop less its continue construct.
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
    pub(super) header: u32,
    pub(super) declared: Declared,
    /// Its header, or the continue target.
    pub(super) start: u32,
    /// The header of the innermost loop, which may be its own.
    pub(super) loop_header: Option<u32>,
    /// The header of the innermost switch, unless a loop lies between.
    pub(super) switch_header: Option<u32>,
    /// How many constructs hold its blocks.
    pub(super) depth: usize,
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// The innermost construct that holds the block, less and with the one that it heads.
    outer: Option<u32>,
    inner: Option<u32>,
    /// Its dominator whose own is the header of `outer`. In a case, that is the case's target.
    arm: u32,
}

pub(super) struct Nest<'f> {
    pub(super) flow: &'f Flow<'f>,
    /// Each after those around it.
    constructs: Vec<Construct>,
    places: Vec<Place>,
}

impl<'f> Nest<'f> {
    pub(super) fn new(flow: &'f Flow<'f>) -> Self {
        let mut nest = Self {
            flow,
            constructs: Vec::new(),
            places: flow.table(Place::default()),
        };
        for &block in flow.walk.preorder() {
            let (outer, arm) = flow
                .dominators
                .immediate(block)
                .map_or((None, block), |dominator| nest.step(dominator, block));
            let inner = flow.declared(block).map_or(outer, |declared| {
                let kind = match declared.continue_target {
                    Some(_) => Kind::Loop,
                    None if flow.is_switch(block) => Kind::Switch,
                    None => Kind::Selection,
                };
                nest.open(kind, block, declared, block, outer)
            });
            nest.places[block as usize] = Place { outer, inner, arm };
        }
        nest
    }

    /// The outer construct and the arm of `block`, from those of its immediate dominator.
    fn step(&mut self, dominator: u32, block: u32) -> (Option<u32>, u32) {
        let Place { outer, inner, arm } = self.places[dominator as usize];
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
        header: u32,
        declared: Declared,
        start: u32,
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

    /// The innermost construct that holds `block`, and that it does not head.
    #[inline]
    pub(super) fn outer(&self, block: u32) -> Option<&Construct> {
        self.get(self.places[block as usize].outer)
    }

    /// The innermost construct that holds `block`. It holds its own header.
    #[inline]
    pub(super) fn inner(&self, block: u32) -> Option<&Construct> {
        self.get(self.places[block as usize].inner)
    }

    #[inline]
    pub(super) fn arm(&self, block: u32) -> u32 {
        self.places[block as usize].arm
    }

    #[inline]
    pub(super) fn holds(&self, construct: &Construct, block: u32) -> bool {
        let is_beyond = |end| end != construct.start && self.flow.dominates(end, block);
        self.flow.dominates(construct.start, block) && !construct.declared.blocks().any(is_beyond)
    }
}
