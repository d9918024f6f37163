//! Selectors: the edges that set them, and the tests and guards that read them.

use super::{BlockParam, Draft, DraftEdge, EdgeRef, Exit, SsaVariable};
use crate::binary::Id;
use crate::collections::Map;
use crate::limits::MAX_SWITCH_CASES;
use crate::module::BlockId;

/// An integer variable that records the destination of control flow, where paths to different
/// destinations share new blocks.
#[derive(Default)]
pub(crate) struct Selector {
    /// Declared on first use, so that a selector that is never needed costs nothing.
    variable: Option<SsaVariable>,
    numbers: Map<BlockId, u32>,
    /// If set, each destination has a variable of its own instead. See [`Selector::of_flags`].
    flags: Option<Map<BlockId, SsaVariable>>,
}

impl Selector {
    /// A selector that consists of one flag for each destination. Only the edges to a destination
    /// [raise](Draft::raise) its flag, so divergence on other paths does not make the flag
    /// divergent.
    pub(crate) fn of_flags() -> Self {
        Self {
            flags: Some(Map::default()),
            ..Self::default()
        }
    }

    fn number(&mut self, destination: BlockId) -> u32 {
        if self.flags.is_some() {
            return 1;
        }
        let next = self.numbers.len() as u32;
        *self.numbers.entry(destination).or_insert(next)
    }
}

/// The construct that guards a block with a test of a selector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    If,
    /// A switch. Nested selections can break out of it, and it captures the breaks that were meant
    /// for an enclosing switch.
    Switch,
}

impl Draft<'_> {
    /// Makes `edge` set the selector to the number of `destination`.
    pub(crate) fn select(&mut self, edge: EdgeRef, selector: &mut Selector, destination: BlockId) {
        let assignment = (
            self.variable_of(selector, destination),
            self.globals.u32_constant(selector.number(destination)),
        );
        self[edge.source].edges[edge.index]
            .assignments
            .push(assignment);
    }

    /// Makes `edge` set the flag of `destination`. An edge of a switch is split first, so this
    /// returns the edge to use from now on.
    pub(crate) fn raise(
        &mut self,
        mut edge: EdgeRef,
        flags: &mut Selector,
        destination: BlockId,
    ) -> EdgeRef {
        if self[edge.source].is_switch() {
            edge = EdgeRef {
                source: self.split_edge(edge),
                index: 0,
            };
        }
        let flag = self.variable_of(flags, destination);
        self[edge.source].edges[edge.index]
            .assignments
            .retain(|it| it.0 != flag);
        self.select(edge, flags, destination);
        self.lower(edge.source, flags, destination);
        edge
    }

    /// Clears the flag of `destination` on each edge of `block` that does not set it.
    pub(crate) fn lower(&mut self, block: BlockId, flags: &mut Selector, destination: BlockId) {
        let (flag, zero) = (
            self.variable_of(flags, destination),
            self.globals.u32_constant(0),
        );
        for edge in &mut self[block].edges {
            if edge.assignments.iter().all(|it| it.0 != flag) {
                edge.assignments.push((flag, zero));
            }
        }
    }

    /// Ends `block` with a branch on the selector. For each `(destination, target)` of `routes`,
    /// control goes to `target` if the selector holds `destination`. For any other value it goes to
    /// `otherwise`.
    pub(crate) fn dispatch(
        &mut self,
        mut block: BlockId,
        selector: &mut Selector,
        routes: &[(BlockId, BlockId)],
        otherwise: BlockId,
    ) {
        match *routes {
            [] => self[block].jump_to(otherwise),
            [route] => self.test(block, selector, route, otherwise),
            _ => {
                let mut chunks = routes.chunks(MAX_SWITCH_CASES).peekable();
                while let Some(chunk) = chunks.next() {
                    let default = if chunks.peek().is_some() {
                        self.add_block()
                    } else {
                        otherwise
                    };
                    self.switch(block, selector, chunk, default);
                    block = default;
                }
            }
        }
    }

    /// Arranges the blocks `items` as a sequence of siblings, each but the last guarded by a test
    /// of a new selector.
    ///
    /// Each of `edges` leads to an item, and comes with the index of the first item that follows
    /// the edge's source. The edge is redirected to the guard at that index. Returns the first
    /// block of the sequence.
    pub(crate) fn serialize(
        &mut self,
        items: &[BlockId],
        edges: &[(EdgeRef, usize)],
        guard: Guard,
    ) -> BlockId {
        let mut selector = Selector::default();
        let stops = self.add_guards(items, &mut selector, guard);
        for &(edge, next) in edges.iter().filter(|&&(_, next)| next + 1 < items.len()) {
            self.select(edge, &mut selector, self.target(edge));
            self.redirect(edge, stops[next]);
        }
        stops[0]
    }

    /// Adds a guard for each of `items` but the last. Returns those guards, followed by the last
    /// item.
    pub(crate) fn add_guards(
        &mut self,
        items: &[BlockId],
        selector: &mut Selector,
        guard: Guard,
    ) -> Vec<BlockId> {
        let (&last, guarded) = items.split_last().expect("there is something to lay out");
        let mut stops: Vec<BlockId> = guarded.iter().map(|_| self.add_block()).collect();
        stops.push(last);
        for (index, &item) in guarded.iter().enumerate() {
            let (stop, next) = (stops[index], stops[index + 1]);
            match guard {
                Guard::If => self.test(stop, selector, (item, item), next),
                Guard::Switch => self.switch(stop, selector, &[(item, item)], next),
            }
            self[stop].set_merge_block(next);
        }
        stops
    }

    fn test(
        &mut self,
        block: BlockId,
        selector: &mut Selector,
        route: (BlockId, BlockId),
        otherwise: BlockId,
    ) {
        let (destination, target) = route;
        let (value, expected) = (
            self.read(block, selector, destination),
            self.globals.u32_constant(selector.number(destination)),
        );
        let condition = self.equal(block, value, expected);
        self[block].set_exit(Exit::on(condition), [target, otherwise].map(DraftEdge::to));
    }

    fn switch(
        &mut self,
        block: BlockId,
        selector: &mut Selector,
        routes: &[(BlockId, BlockId)],
        default: BlockId,
    ) {
        let cases = routes
            .iter()
            .zip(1..)
            .map(|(route, edge)| (selector.number(route.0).into(), edge))
            .collect();
        let targets = [default]
            .into_iter()
            .chain(routes.iter().map(|route| route.1));
        let exit = Exit::Switch {
            selector: self.read(block, selector, routes[0].0),
            is_wide: false,
            cases,
        };
        self[block].set_exit(exit, targets.map(DraftEdge::to));
    }

    fn read(&mut self, block: BlockId, selector: &mut Selector, destination: BlockId) -> Id {
        let (id, variable) = (
            self.globals.fresh_id(),
            self.variable_of(selector, destination),
        );
        self[block].params.push(BlockParam::new(id, variable));
        id
    }

    fn variable_of(&mut self, selector: &mut Selector, destination: BlockId) -> SsaVariable {
        let declare = || {
            self.body.selectors += 1;
            let ty = self.globals.u32_type();
            self.declare_variable(ty)
        };
        match &mut selector.flags {
            Some(flags) => *flags.entry(destination).or_insert_with(declare),
            None => *selector.variable.get_or_insert_with(declare),
        }
    }
}
