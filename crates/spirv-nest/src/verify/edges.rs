//! Follows each edge of the first function through the glue of the second.

use smallvec::SmallVec;

use super::blocks::{Matched, is_declaration};
use super::convergence::{Step, Way};
use super::error::Quoted;
use super::glue::{Assumption, Known, Run};
use super::proof::{Arrival, Proof, Result};
use super::side::Markers;
use super::term::{Found, Term};
use crate::binary::{Id, Opcode};
use crate::collections::{Map, Set};
use crate::module::{Block, BlockId, Edge, Type};

/// A run of glue on its way to the next original block.
struct Walk<'w, 'm> {
    run: Run,
    /// The blocks where the run started, or `None` for the start of the function.
    from: Option<&'w Matched<'m>>,
    assumption: &'w mut Assumption,
    /// Whether the run has passed the branch that corresponds to the first function's branch.
    has_decided: bool,
    /// The edges that the run has taken.
    steps: SmallVec<[Step; 4]>,
}

impl Walk<'_, '_> {
    fn source(&self) -> Option<BlockId> {
        self.from.map(|it| it.old.id())
    }
}

impl<'m> Proof<'m> {
    /// Visits the blocks breadth first, so that the path to a difference is short.
    pub(super) fn compare_paths(&mut self) -> Result<()> {
        let mut queue = Vec::new();
        self.follow(
            None,
            &mut Assumption::about(BlockId::ENTRY, None),
            None,
            &mut queue,
        )?;
        let mut next = 0;
        while let Some(&(old, new)) = queue.get(next) {
            let matched = self.compare_blocks(old, new)?;
            self.follow_exits(&matched, &mut queue)?;
            next += 1;
        }
        Ok(())
    }

    fn follow_exits(
        &mut self,
        from: &Matched<'m>,
        queue: &mut Vec<(Block<'m>, Block<'m>)>,
    ) -> Result<()> {
        let block = from.old;
        let condition = block.condition().map(|it| Term::of(self.old.module(), it));
        let root = condition.map(|it| self.root(it)).transpose()?;
        let mut assumption = Assumption::about(block.id(), root);
        let mut follow = |this: &mut Self,
                          assumption: &mut Assumption,
                          bits: Option<u64>,
                          edge: Option<Edge<'m>>| {
            (assumption.bits, assumption.is_used) = (bits, false);
            this.follow(Some(from), assumption, edge, queue)
        };
        if block.ends_with(Opcode::Unreachable) {
            return Ok(());
        }
        let Some(condition) = condition else {
            return follow(self, &mut assumption, None, block.edges().next());
        };
        let is_possible = |bits: u64| !matches!(condition, Term::Constant(it) if it.bits() != bits);
        for (bits, edge) in cases(block) {
            if assumption.literals.insert(bits) && is_possible(bits) {
                follow(self, &mut assumption, Some(bits), Some(edge))?;
            }
        }
        let has_matched =
            matches!(condition, Term::Constant(it) if assumption.literals.contains(&it.bits()));
        if block.ends_with(Opcode::Switch) && !has_matched {
            follow(self, &mut assumption, None, block.edges().next())?;
            while let Some(bits) = assumption.further.pop() {
                follow(self, &mut assumption, Some(bits), block.edges().next())?;
            }
        }
        Ok(())
    }

    /// Runs the second function's glue while the first function takes `edge`. With no edge, the
    /// first function is starting or ending.
    fn follow(
        &mut self,
        from: Option<&Matched<'m>>,
        assumption: &mut Assumption,
        edge: Option<Edge<'m>>,
        queue: &mut Vec<(Block<'m>, Block<'m>)>,
    ) -> Result<()> {
        let mut walk = Walk {
            run: self.start_run(),
            from,
            assumption,
            has_decided: false,
            steps: SmallVec::new(),
        };
        let expected = match from {
            Some(_) => edge.and_then(Edge::target),
            None => Some(self.old.function.block(BlockId::ENTRY)),
        };
        if let Some(label) = expected.map(Block::label)
            && self.new.module().definition(label).is_none()
        {
            return Err(self.unproved(format_args!("the second module has no block {label}")));
        }
        let (end, markers) = self.walk(&mut walk)?;
        let (reached, at) = (markers.is_none().then_some(end), walk.source());
        if let Some(traffic) = &mut self.traffic {
            let way = Way {
                source: at,
                case: edge.and_then(Edge::case),
                destination: expected.map(Block::id),
            };
            traffic.record(&walk.steps, way);
        }
        match (expected, reached, from.zip(markers)) {
            (Some(old), Some(new), _) if old.label() == new.label() => {
                self.arrivals[old.id()].push(Arrival {
                    source: at,
                    args: edge.map_or(&[], Edge::args),
                    run: walk.run,
                });
                if self.counterparts[old.id()].replace(new.id()).is_none() {
                    queue.push((old, new));
                }
                Ok(())
            }
            (None, _, Some((from, markers))) => self.compare_ends(walk.run, from, end, markers),
            _ => {
                let [old, new] = [expected, reached]
                    .map(|it| it.map_or("ends".to_owned(), |it| format!("goes to {}", it.label())));
                Err(self.differs(
                    at,
                    format_args!("the first module {old} where the second {new}"),
                ))
            }
        }
    }

    /// Runs glue until the next original block, and returns that block. If the function ends first,
    /// returns the block where it ends, with the markers of its terminator.
    fn walk(&mut self, walk: &mut Walk<'_, 'm>) -> Result<(Block<'m>, Option<Markers<'m>>)> {
        let (mut block, mut markers) = match walk.from {
            Some(from) => {
                for &glue in &from.glue {
                    self.evaluate(walk.run, walk.source(), glue, Some(walk.assumption))?;
                }
                (from.new, from.markers[1])
            }
            None => {
                let entry = self.new.function.block(BlockId::ENTRY);
                if self.originals[BlockId::ENTRY].is_some() {
                    return Ok((entry, None));
                }
                (entry, self.run_block(walk, entry)?)
            }
        };
        // No rewrite passes one block of glue more than twice between two original blocks.
        for _ in 0..=2 * self.new.function.block_count() {
            let Some((edge, selector)) = self.choose_edge(walk, block, markers)? else {
                return Ok((block, Some(markers)));
            };
            let source = block.id();
            block = self.enter(walk.run, edge)?;
            walk.steps.push(Step {
                source,
                selector,
                target: block.id(),
            });
            if self.originals[block.id()].is_some() {
                return Ok((block, None));
            }
            markers = self.run_block(walk, block)?;
        }
        Err(self.differs(walk.source(), "only the second module loops forever here"))
    }

    /// Evaluates a block of glue, and returns the markers of its terminator.
    fn run_block(&mut self, walk: &mut Walk<'_, 'm>, block: Block<'m>) -> Result<Markers<'m>> {
        let mut code = self.new.code(block);
        for instruction in code
            .by_ref()
            .filter(|it| it.offset() != block.terminator_offset())
        {
            if self.is_glue(instruction) {
                let assumption = walk.from.map(|_| &mut *walk.assumption);
                self.evaluate(
                    walk.run,
                    walk.from.map(|it| it.old.id()),
                    instruction,
                    assumption,
                )?;
            } else if block.id() != BlockId::ENTRY
                || !is_declaration(self.new.module(), instruction)
            {
                return Err(self.differs(
                    walk.source(),
                    format_args!("only the second module runs {}", Quoted(instruction)),
                ));
            }
        }
        Ok(code.markers)
    }

    /// Gives the phis of the edge's target their values, all at once.
    fn enter(&mut self, run: Run, edge: Edge<'m>) -> Result<Block<'m>> {
        let target = edge.target().expect("a missing label is a fault");
        self.spend(1 + edge.args().len())?;
        let values: SmallVec<[Found; 8]> =
            edge.args().iter().map(|&it| self.read(run, it)).collect();
        for (param, value) in target.params().zip(values) {
            let owner = self.phis.get(&param.id()).map(|it| it.0);
            if !self.is_new(param.id()) && (owner.is_none() || owner != self.originals[target.id()])
            {
                return Err(
                    self.unproved(format_args!("{} is a new phi under an old id", param.id()))
                );
            }
            self.written.insert((run, Term::Value(param.id())), value);
        }
        Ok(target)
    }

    /// The edge by which the run leaves `block`, with the selector's value if the block ends in a
    /// switch. `None` if the function ends there.
    fn choose_edge(
        &mut self,
        walk: &mut Walk<'_, 'm>,
        block: Block<'m>,
        markers: Markers<'m>,
    ) -> Result<Option<(Edge<'m>, Option<u64>)>> {
        let Some(condition) = block.condition() else {
            return Ok(block.edges().next().map(|edge| (edge, None)));
        };
        let known = match (walk.from, self.read(walk.run, condition)) {
            (_, Found::Term(Term::Constant(constant))) => Some(Known::Bits(constant.bits())),
            (Some(_), found) => self.known(found, walk.assumption)?,
            (None, _) => None,
        };

        let index = match known {
            Some(Known::Bits(bits)) if block.ends_with(Opcode::Switch) => {
                let index = || {
                    Map::from_iter(
                        cases(block)
                            .rev()
                            .map(|(bits, edge)| (bits, edge.index() as u32)),
                    )
                };
                self.cases
                    .entry(block.id())
                    .or_insert_with(index)
                    .get(&bits)
                    .copied()
                    .unwrap_or(0)
            }
            Some(Known::Bits(bits)) => u32::from(bits == 0),
            Some(Known::Default) if block.ends_with(Opcode::Switch) => {
                self.spend(block.edges().len())?;
                for (bits, _) in cases(block) {
                    walk.assumption.exclude(bits);
                }
                0
            }
            _ => {
                let message = format!(
                    "the second module branches on {condition}, which does not follow from the path"
                );
                return Err(self.differs(walk.source(), message));
            }
        };
        self.compare_hints(walk, block, markers)?;
        let selector = match known {
            Some(Known::Bits(bits)) if block.ends_with(Opcode::Switch) => Some(bits),
            _ => None,
        };
        Ok(Some((block.edge(index), selector)))
    }

    /// Checks that the branch that corresponds to the first function's has the same hints and
    /// markers, and that no other branch has hints.
    fn compare_hints(
        &mut self,
        walk: &mut Walk<'_, 'm>,
        new: Block<'m>,
        markers: Markers<'m>,
    ) -> Result<()> {
        let is_literal = new
            .condition()
            .is_some_and(|it| self.new.module().scalar(it).is_some());
        let decides = |from: &&Matched<'_>| {
            !walk.has_decided
                && (from.old.condition() == new.condition()
                    || (walk.assumption.is_used && !is_literal))
        };
        let Some(from) = walk.from.filter(decides) else {
            return match (control(new), weights(new)) {
                (0, []) => Ok(()),
                _ if is_literal => Ok(()),
                _ => Err(self.differs(
                    walk.source(),
                    format_args!("the branch of {} has new hints", new.label()),
                )),
            };
        };
        walk.has_decided = true;
        if is_literal {
            return Ok(());
        }
        // A loop's latch cannot head a selection.
        let is_latch = || {
            new.merge_info().is_none()
                && new.successors().any(|it| {
                    self.new
                        .function
                        .block(it)
                        .merge_info()
                        .is_some_and(|it| it.is_loop())
                })
        };
        let keeps_control = control(from.old) == control(new) || is_latch() || !from.old.splits();
        if !keeps_control || weights(from.old) != weights(new) {
            return Err(self.differs(
                walk.source(),
                "the branch has a different control or different weights",
            ));
        }
        let branch = from.old.terminator().expect("it has a condition");
        self.compare_markers(from.old.id(), branch, [from.markers[0], markers])
    }

    fn compare_ends(
        &mut self,
        run: Run,
        from: &Matched<'m>,
        end: Block<'m>,
        markers: Markers<'m>,
    ) -> Result<()> {
        let [old, new] =
            [from.old, end].map(|it| it.terminator().expect("a block without one is a fault"));
        self.note_tangled([old], from.old.id(), end.id());
        self.compare_instructions(run, from.old.id(), old, new)?;
        self.compare_markers(from.old.id(), old, [from.markers[0], markers])
    }
}

impl Assumption {
    fn about(block: BlockId, condition: Option<Term>) -> Self {
        Self {
            block,
            condition,
            bits: None,
            literals: Set::default(),
            further: Vec::new(),
            is_used: false,
        }
    }
}

/// Each edge of a conditional branch, or each case of a switch, with the value that selects it.
fn cases(block: Block<'_>) -> impl DoubleEndedIterator<Item = (u64, Edge<'_>)> {
    let selector = block
        .condition()
        .and_then(|it: Id| block.function().module().value_type(it));
    // The literal of a narrow selector may be sign-extended.
    let mask = match selector {
        Some(Type::Int {
            width: width @ 1..64,
            ..
        }) => (1 << width) - 1,
        _ => u64::MAX,
    };
    let is_switch = block.ends_with(Opcode::Switch);
    block.edges().filter_map(move |edge| match is_switch {
        true => Some((edge.case()? & mask, edge)),
        false => Some((u64::from(edge.index() == 0), edge)),
    })
}

fn control(block: Block<'_>) -> u32 {
    let control = block.merge_info().and_then(|it| it.selection_control());
    control.map_or(0, |it| it.bits())
}

fn weights(block: Block<'_>) -> &[u32] {
    let branch = block
        .terminator()
        .filter(|it| it.opcode() == Opcode::BranchConditional);
    branch.map_or(&[], |it| it.words_from(4))
}
