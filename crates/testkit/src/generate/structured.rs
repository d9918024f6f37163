//! Generates a valid structured graph.
//!
//! Constructs are nested as in source code, and each edge may then go to any target that the rules
//! allow from its block. That yields unusual shapes that are still valid.

use fastrand::Rng;

use super::graph::{Exit, Graph, Node};
use super::{Config, Dice};

pub(super) fn graph(rng: &mut Rng, config: &Config, size: usize) -> Graph {
    let oddness = rng.pick(&[5, 15, 30]);
    let mut grower = Grower {
        rng,
        config,
        oddness,
        graph: Graph::default(),
        live: Vec::new(),
    };
    let entry = grower.node();
    grower.live[entry] = true;
    let last = grower.sequence(entry, size, &Place::default());
    if grower.live[last] || grower.rng.bool() {
        grower.graph.nodes[last].exit = Exit::Return;
    }
    // A detached loop that is entered in its middle would be invalid, so only these are targets.
    let attached = grower.graph.attached();
    while attached.len() > 1 && grower.odd() {
        grower.detached(&attached[1..]);
    }
    grower.graph
}

/// The position of a block among the constructs, which decides the targets that it may branch to.
#[derive(Clone, Default)]
struct Place {
    depth: usize,
    /// The innermost loop's merge block and continue target.
    loop_exits: Vec<usize>,
    /// The innermost switch's merge block, if no loop lies between.
    switch_exit: Option<usize>,
    /// The targets that only this level may branch to: its merge block, a later arm, or the next
    /// case.
    local_exits: Vec<usize>,
    /// A continue construct must reach its latch, so nothing in it may return.
    in_continue: bool,
}

impl Place {
    /// The targets that a conditional branch may name without a merge instruction.
    fn exits(&self) -> Vec<usize> {
        [
            &self.loop_exits,
            self.switch_exit.as_slice(),
            &self.local_exits,
        ]
        .concat()
    }

    fn inside(&self, local_exits: &[usize]) -> Self {
        Self {
            depth: self.depth + 1,
            local_exits: local_exits.to_vec(),
            ..self.clone()
        }
    }
}

struct Grower<'a> {
    rng: &'a mut Rng,
    config: &'a Config,
    /// The chance, in percent, of each unusual choice.
    oddness: u32,
    graph: Graph,
    /// Whether a real path leads to each node. Dead code is kept short.
    live: Vec<bool>,
}

impl Grower<'_> {
    fn odd(&mut self) -> bool {
        self.rng.percent(self.oddness)
    }

    fn rare(&mut self) -> bool {
        self.odd() && self.rng.percent(25)
    }

    fn len(&self) -> usize {
        self.graph.nodes.len()
    }

    fn node(&mut self) -> usize {
        self.graph.nodes.push(Node::default());
        self.live.push(false);
        self.len() - 1
    }

    /// Whether another node leads to `block`. Otherwise it cannot head a loop: the entry may not be
    /// a target, and the validator enters a detached cycle at whichever block is listed first.
    fn is_named(&self, block: usize) -> bool {
        let names = |node: &Node| node.targets.contains(&block) || node.declared.contains(&block);
        self.graph.nodes.iter().rev().any(names)
    }

    fn link(&mut self, from: usize, exit: Exit, targets: &[usize]) {
        for &target in targets {
            self.live[target] |= self.live[from];
        }
        self.graph.nodes[from].exit = exit;
        self.graph.nodes[from].targets = targets.to_vec();
    }

    fn branch(&mut self, from: usize, mut targets: [usize; 2]) {
        self.rng.mix(&mut targets);
        self.link(from, Exit::Branch, &targets);
        self.graph.nodes[from].thin_out_equal_labels(self.config.allows_equal_labels());
    }

    fn jump(&mut self, from: usize, target: usize) {
        if self.rare() {
            self.branch(from, [target, target]);
        } else {
            self.link(from, Exit::Jump, &[target]);
        }
    }

    /// A size limit for one of `parts` pieces that share the nodes left below `limit`.
    fn share(&mut self, limit: usize, parts: usize) -> usize {
        let room = limit.saturating_sub(self.len());
        self.len() + self.rng.below(room.min(room * 2 / parts) + 1)
    }

    /// Appends statements to `block` until the graph has `limit` nodes. Returns the open last block.
    fn sequence(&mut self, mut block: usize, limit: usize, place: &Place) -> usize {
        while self.len() < limit && (self.live[block] || self.rng.percent(30)) {
            let inner = self.share(limit, 3);
            let may_nest = place.depth < self.config.max_depth;
            block = match self.rng.below(100) {
                0..32 if may_nest => self.selection(block, inner, place),
                32..58 if may_nest && self.is_named(block) => self.repetition(block, inner, place),
                58..72 if may_nest => self.switch(block, inner, place),
                _ => self.step(block, place),
            };
        }
        block
    }

    /// Goes on to a new block, perhaps past a conditional exit that has no merge instruction.
    fn step(&mut self, block: usize, place: &Place) -> usize {
        let (next, exits) = (self.node(), place.exits());
        if !exits.is_empty() && self.rng.percent(30 + self.oddness) {
            let exit = self.rng.pick(&exits);
            self.branch(block, [next, exit]);
        } else {
            self.jump(block, next);
        }
        next
    }

    /// Fills a region that ends at `end`, unless it `strays` to another exit or returns.
    fn region(&mut self, start: usize, end: usize, strays: bool, limit: usize, place: &Place) {
        let last = self.sequence(start, limit, place);
        let exits = [place.exits(), vec![end]].concat();
        let exit = self.rng.pick(&exits);
        let may_stop = !place.in_continue;
        if may_stop && (!self.live[last] && self.rng.bool() || strays && self.rare()) {
            self.link(last, Exit::Unreachable, &[]);
        } else if may_stop && strays && self.rng.percent(20) {
            self.link(last, Exit::Return, &[]);
        } else if strays {
            self.jump(last, exit);
        } else if exit != end && self.odd() {
            self.branch(last, [end, exit]);
        } else {
            self.jump(last, end);
        }
    }

    /// Decides whether an arm leaves by another exit instead of `merge`. The last arm seldom does
    /// so if no other has reached `merge`.
    fn strays(&mut self, merge: usize, is_last: bool) -> bool {
        if is_last && !self.live[merge] {
            self.rare()
        } else {
            self.rng.percent(35)
        }
    }

    fn selection(&mut self, header: usize, limit: usize, place: &Place) -> usize {
        let merge = self.node();
        let mut arms: Vec<usize> = (0..1 + self.rng.below(2)).map(|_| self.node()).collect();
        let mut other = arms.get(1).copied().unwrap_or(merge);
        if other == merge && self.odd() {
            let mut choices = place.inside(&[merge]).exits();
            choices.extend(self.config.allows_equal_labels().then_some(arms[0]));
            other = self.rng.pick(&choices);
        }
        if self.rare() && other != arms[0] && other != merge && arms.len() == 1 {
            // No arm at all: the header only leaves. Its first arm stays behind, detached.
            arms.clear();
        }
        self.branch(header, [arms.first().copied().unwrap_or(merge), other]);
        self.graph.nodes[header].declared = vec![merge];
        let targeted = arms.len();
        let may_join = targeted == 2 && self.config.early_joins;
        if may_join && self.odd() {
            arms.push(self.node());
        }
        for (index, &arm) in arms.iter().enumerate() {
            let mut exits = vec![merge];
            let mut end = arms
                .get(2)
                .copied()
                .filter(|&join| join != arm)
                .unwrap_or(merge);
            if index == 0 && may_join && self.odd() {
                exits.push(arms[1]);
                end = self.rng.pick(&[end, arms[1]]);
            }
            let strays = end == merge && self.strays(merge, index + 1 == arms.len());
            let limit = self.share(limit, arms.len() - index);
            self.region(arm, end, strays, limit, &place.inside(&exits));
        }
        merge
    }

    fn switch(&mut self, header: usize, limit: usize, place: &Place) -> usize {
        let merge = self.node();
        let count = self.rng.below(5) + usize::from(!self.odd());
        let cases: Vec<usize> = (0..count).map(|_| self.node()).collect();
        let falls: Vec<bool> = (1..=count)
            .map(|next| next < count && self.rng.percent(35))
            .collect();
        let default = cases
            .get(self.rng.below(count + 1))
            .copied()
            .unwrap_or(merge);
        let mut targets = vec![default];
        for (&case, &falls) in cases.iter().zip(&falls) {
            let literals = usize::from(case != default) + usize::from(self.odd());
            targets.extend(std::iter::repeat_n(case, literals));
            targets.extend((!falls && self.odd()).then_some(merge));
        }
        self.link(header, Exit::Switch, &targets);
        self.graph.nodes[header].declared = vec![merge];
        for (index, &case) in cases.iter().enumerate() {
            let end = if falls[index] {
                cases[index + 1]
            } else {
                merge
            };
            let place = Place {
                switch_exit: Some(merge),
                ..place.inside(&[end])
            };
            let strays = self.strays(merge, index + 1 == count);
            let limit = self.share(limit, count - index);
            self.region(case, end, strays, limit, &place);
        }
        merge
    }

    fn repetition(&mut self, header: usize, limit: usize, place: &Place) -> usize {
        let merge = self.node();
        if self.rng.percent(12) {
            self.graph.nodes[header].declared = vec![merge, header];
            self.latch(header, header, merge);
            return merge;
        }
        let continuing = self.node();
        self.graph.nodes[header].declared = vec![merge, continuing];
        let body = if self.rng.percent(10) {
            continuing
        } else {
            self.node()
        };
        match self.rng.below(10) {
            0..5 => self.branch(header, [body, merge]),
            5 if self.odd() => self.branch(header, [body, continuing]),
            _ => self.jump(header, body),
        }
        let mut inside = Place {
            loop_exits: vec![merge, continuing],
            switch_exit: None,
            ..place.inside(&[])
        };
        let nested_continue = self.odd();
        if body != continuing {
            let limit = if nested_continue {
                self.share(limit, 2)
            } else {
                limit
            };
            let strays = self.odd();
            self.region(body, continuing, strays, limit, &inside);
        }
        inside.loop_exits.clear();
        inside.in_continue = true;
        let limit = if nested_continue {
            limit.max(self.len() + 1)
        } else {
            0
        };
        let latch = self.sequence(continuing, limit, &inside);
        self.latch(latch, header, merge);
        merge
    }

    fn latch(&mut self, latch: usize, header: usize, merge: usize) {
        let exits = if self.live[merge] {
            self.rng.percent(25)
        } else {
            !self.rare()
        };
        if exits {
            self.branch(latch, [header, merge]);
        } else {
            self.jump(latch, header);
        }
    }

    /// Adds blocks that nothing reaches, and that may branch anywhere.
    fn detached(&mut self, targets: &[usize]) {
        let start = self.node();
        let [end, other] = [(); 2].map(|()| self.rng.pick(targets));
        let place = Place::default().inside(&[other]);
        let strays = self.odd();
        self.region(start, end, strays, start + 3, &place);
    }
}
