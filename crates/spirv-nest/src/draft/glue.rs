//! The pieces that rewrites add: forwarding blocks, selectors, tests and guards.

use super::{Carrier, Draft, DraftBlock, DraftEdge, Exit, Read};
use crate::binary::{Id, Instructions, Opcode};
use crate::collections::{Map, Set};
use crate::limits::MAX_SWITCH_CASES;
use crate::module::BlockId;

/// One of a block's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EdgeRef {
    pub(crate) source: BlockId,
    pub(crate) index: usize,
}

/// An integer carrier that says for which block control is bound, where paths share new blocks.
#[derive(Default)]
pub(crate) struct Selector {
    /// Made on first use, so that a selector that is never needed costs nothing.
    carrier: Option<Carrier>,
    numbers: Map<BlockId, u32>,
}

impl Selector {
    fn number(&mut self, destination: BlockId) -> u32 {
        let next = self.numbers.len() as u32;
        *self.numbers.entry(destination).or_insert(next)
    }
}

/// The construct that guards a block with a test of a selector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    If,
    /// Can be left from nested selections, and captures the breaks of a switch around it.
    Switch,
}

impl<'d> Draft<'d> {
    /// A new block that ends in `OpUnreachable`.
    pub(crate) fn add_block(&mut self) -> BlockId {
        self.blocks.push(DraftBlock::new(self.patch.fresh_id()));
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// A new block that only jumps to `target`.
    pub(crate) fn add_forwarder(&mut self, target: BlockId) -> BlockId {
        let block = self.add_block();
        self[block].jump_to(target);
        block
    }

    pub(crate) fn edges(
        &self,
        source: BlockId,
    ) -> impl DoubleEndedIterator<Item = EdgeRef> + use<> {
        (0..self[source].edges.len()).map(move |index| EdgeRef { source, index })
    }

    pub(crate) fn target(&self, edge: EdgeRef) -> BlockId {
        self[edge.source].edges[edge.index].target
    }

    pub(crate) fn redirect(&mut self, edge: EdgeRef, target: BlockId) {
        self[edge.source].edges[edge.index].target = target;
    }

    /// Puts a forwarding block on an edge, and returns it. The assignments move on with the edge.
    pub(crate) fn split_edge(&mut self, edge: EdgeRef) -> BlockId {
        let block = self.add_block();
        let onward = std::mem::replace(
            &mut self[edge.source].edges[edge.index],
            DraftEdge::to(block),
        );
        self[block].set_exit(Exit::Jump, [onward]);
        block
    }

    /// Splits edges of `block` until no two have the same target.
    pub(crate) fn separate_edges(&mut self, block: BlockId) {
        if self[block].edges.len() > 1 {
            let mut seen = Set::default();
            for edge in self.edges(block) {
                if !seen.insert(self.target(edge)) {
                    self.split_edge(edge);
                }
            }
        }
    }

    /// Moves the terminator of `block` to a new block, to which it then jumps. A selection's merge
    /// instruction goes with it; a loop's stays.
    pub(crate) fn split_off_exit(&mut self, block: BlockId) -> BlockId {
        let tail = self.add_block();
        let old = &mut self[block];
        let leads = [old.lead]
            .into_iter()
            .chain(old.params.iter().map(|param| param.lead));
        let instructions = leads
            .chain([&*old.body])
            .flat_map(|words| Instructions::new(words, 0));
        let marker = instructions
            .filter(|it| it.opcode().is_line_marker())
            .last();
        let line = marker
            .filter(|it| it.opcode() == Opcode::Line)
            .map(|it| it.words().to_vec());

        let merge = old.merge.take_if(|merge| merge.continue_target.is_none());
        let control = std::mem::take(&mut old.selection_control);
        let exit = std::mem::replace(&mut old.exit, Exit::Jump);
        let edges = std::mem::replace(&mut old.edges, vec![DraftEdge::to(tail)]);
        self[tail].set_exit(exit, edges);
        self[tail].merge = merge;
        self[tail].selection_control = control;
        self[tail].body = line.unwrap_or_default().into();
        tail
    }

    /// Makes the jump that ends `block` a switch with only a default, so that `merge` can be reached
    /// by a break from any selection inside.
    pub(crate) fn make_breakable(&mut self, block: BlockId, merge: BlockId) {
        let selector = self.u32_constant(0);
        self[block].exit = Exit::Switch {
            selector,
            is_wide: false,
            cases: Vec::new(),
        };
        self[block].set_merge_block(merge);
    }

    /// A conditional branch that always takes its first edge.
    pub(crate) fn branch_on_true(&mut self) -> Exit<'d> {
        let ty = self.declare(Opcode::TypeBool, None, &[]);
        Exit::Branch {
            condition: self.declare(Opcode::ConstantTrue, Some(ty), &[]),
            weights: &[],
        }
    }

    /// Has `edge` record that control is bound for `destination`.
    pub(crate) fn select(&mut self, edge: EdgeRef, selector: &mut Selector, destination: BlockId) {
        let assignment = (
            self.carrier_of(selector),
            self.u32_constant(selector.number(destination)),
        );
        self[edge.source].edges[edge.index]
            .assignments
            .push(assignment);
    }

    /// Ends `block` with a branch for each `(destination, target)`, and to `otherwise` for the rest.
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

    /// Lays `items` out as siblings, each but the last behind a test of a new selector.
    ///
    /// Each of `edges` leads to an item, and comes with the index of the first item after its source.
    /// It is led to that item's guard instead. Returns the block that stands first.
    pub(crate) fn serialize(
        &mut self,
        items: &[BlockId],
        edges: &[(EdgeRef, usize)],
        guard: Guard,
    ) -> BlockId {
        let (&last, guarded) = items.split_last().expect("there is something to lay out");
        let mut stops: Vec<BlockId> = guarded.iter().map(|_| self.add_block()).collect();
        stops.push(last);
        let mut selector = Selector::default();
        for (index, &item) in guarded.iter().enumerate() {
            let (stop, next) = (stops[index], stops[index + 1]);
            match guard {
                Guard::If => self.test(stop, &mut selector, (item, item), next),
                Guard::Switch => self.switch(stop, &mut selector, &[(item, item)], next),
            }
            self[stop].set_merge_block(next);
        }
        for &(edge, next) in edges.iter().filter(|&&(_, next)| next < guarded.len()) {
            self.select(edge, &mut selector, self.target(edge));
            self.redirect(edge, stops[next]);
        }
        stops[0]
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
            self.read(block, selector),
            self.u32_constant(selector.number(destination)),
        );
        let condition = self.equal(block, value, expected);
        self[block].set_exit(
            Exit::Branch {
                condition,
                weights: &[],
            },
            [target, otherwise].map(DraftEdge::to),
        );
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
            selector: self.read(block, selector),
            is_wide: false,
            cases,
        };
        self[block].set_exit(exit, targets.map(DraftEdge::to));
    }

    fn read(&mut self, block: BlockId, selector: &mut Selector) -> Id {
        let read = Read {
            id: self.patch.fresh_id(),
            carrier: self.carrier_of(selector),
            lead: &[],
        };
        self[block].params.push(read);
        read.id
    }

    fn carrier_of(&mut self, selector: &mut Selector) -> Carrier {
        *selector.carrier.get_or_insert_with(|| {
            self.selectors += 1;
            let ty = self.u32_type();
            self.new_carrier(ty)
        })
    }

    /// Appends a comparison of two integers.
    pub(crate) fn equal(&mut self, block: BlockId, left: Id, right: Id) -> Id {
        let ty = self.declare(Opcode::TypeBool, None, &[]);
        self.compute(block, Opcode::IEqual, ty, &[left, right])
    }

    /// Appends an instruction whose operands are all ids, and returns its result.
    pub(crate) fn compute(
        &mut self,
        block: BlockId,
        opcode: Opcode,
        ty: Id,
        operands: &[Id],
    ) -> Id {
        let result = self.patch.fresh_id();
        let words: Vec<u32> = [ty, result].iter().chain(operands).map(|id| id.0).collect();
        self[block].append(opcode, &words);
        result
    }

    /// Gets or makes a type, a constant or an undef.
    pub(crate) fn declare(&mut self, opcode: Opcode, ty: Option<Id>, operands: &[u32]) -> Id {
        self.patch
            .declare(self.function.module(), opcode, ty, operands)
    }

    pub(crate) fn u32_type(&mut self) -> Id {
        self.declare(Opcode::TypeInt, None, &[32, 0])
    }

    pub(crate) fn u32_constant(&mut self, value: u32) -> Id {
        let ty = self.u32_type();
        self.declare(Opcode::Constant, Some(ty), &[value])
    }

    pub(crate) fn undef(&mut self, ty: Id) -> Id {
        self.declare(Opcode::Undef, Some(ty), &[])
    }
}
