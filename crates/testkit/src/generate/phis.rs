//! Gives blocks their phis. The pairs are filled in once every predecessor has been dressed.

use spirv::Op;

use super::Dice;
use super::dress::{Dresser, Scope};
use crate::builder::{BOOL, UINT};

/// What a phi takes from each predecessor.
#[derive(Clone, Copy)]
enum Source {
    Hash,
    /// The word in one slot of the scope. In a loop, two such phis can trade places.
    Slot(usize),
    AnyWord,
    Flag,
    /// True where the predecessor's bit is set in the mask.
    Validity(u64),
    /// The hash where that bit is set, and otherwise undefined.
    Partial(u64),
}

pub(super) struct OpenPhi {
    node: usize,
    /// The positions of the block in its function, and of the phi in its block.
    at: (usize, usize),
    source: Source,
}

impl Dresser<'_> {
    pub(super) fn open_phis(&mut self, node: usize, predecessors: &[usize]) -> Vec<OpenPhi> {
        let mut phis = Vec::new();
        if !self
            .rng
            .percent(if predecessors.len() > 1 { 85 } else { 6 })
        {
            return phis;
        }
        let mut open = |this: &mut Self, ty, source| {
            this.maybe_line();
            let blocks = this.b.blocks();
            let at = (blocks.len() - 1, blocks[blocks.len() - 1].insts.len());
            phis.push(OpenPhi { node, at, source });
            this.b.value(Op::Phi, ty, &[])
        };
        self.scope.hash = open(self, UINT, Source::Hash);
        if self.rng.percent(20) {
            self.scope.words[0] = open(self, UINT, Source::Slot(1));
            self.scope.words[1] = open(self, UINT, Source::Slot(0));
        }
        while self.rng.percent(30) {
            let word = open(self, UINT, Source::AnyWord);
            self.keep_word(word);
        }
        if self.rng.percent(20) {
            self.scope.flags[0] = open(self, BOOL, Source::Flag);
        }
        if self.config.undefs && self.rng.percent(15) {
            let mask = self.rng.u64(..);
            let valid = open(self, BOOL, Source::Validity(mask));
            let partial = open(self, UINT, Source::Partial(mask));
            let word = self
                .b
                .value(Op::Select, UINT, &[valid, partial, self.scope.words[2]]);
            self.absorb(word);
        }
        phis
    }

    pub(super) fn close_phi(
        &mut self,
        phi: OpenPhi,
        predecessors: &[Vec<usize>],
        labels: &[u32],
        scopes: &[Scope],
    ) {
        let pair = |&from: &usize| [self.incoming(phi.source, from, &scopes[from]), labels[from]];
        let mut pairs: Vec<[u32; 2]> = predecessors[phi.node].iter().map(pair).collect();
        if self.rng.percent(30) {
            self.rng.mix(&mut pairs);
        }
        self.b.blocks()[phi.at.0].insts[phi.at.1].args = pairs.into_flattened();
    }

    fn incoming(&mut self, source: Source, from: usize, scope: &Scope) -> u32 {
        let is_set = |mask: u64| mask >> (from % 64) & 1 == 1;
        match source {
            Source::Partial(mask) if !is_set(mask) => self.b.global(Op::Undef, UINT, &[]),
            Source::Hash | Source::Partial(_) => scope.hash,
            Source::Slot(slot) => scope.words[slot],
            Source::AnyWord if self.rng.percent(30) => self.b.uint(self.rng.u32(..8)),
            Source::AnyWord => self.rng.pick(&scope.words),
            Source::Flag if self.rng.percent(40) => self.b.bool(self.rng.bool()),
            Source::Flag => self.rng.pick(&scope.flags),
            Source::Validity(mask) => self.b.bool(is_set(mask)),
        }
    }
}
