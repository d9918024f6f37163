//! Bounds for counted loops.
//!
//! A loop repeats only if it passes each test that dominates its back edge. Suppose that such a
//! test compares a counter with a constant, and the counter starts at a constant and changes by a
//! constant step. Then the iteration that fails the test can be computed, and bounds the loop.
//!
//! The proof relies on dominance alone, not on the shapes that a compiler writes. It does need every cycle
//! to pass its header, so a function with an irreducible loop gets no bounds.

use std::cell::OnceCell;

use super::progression::{Arithmetic, Progression, Relation};
use super::{Cfg, Content, Folding, ReachingStores, Use, Uses};
use crate::binary::{Decoration, Id, Opcode};
use crate::collections::{Map, Set};
use crate::module::{Block, BlockId, Function, Module, Scalar, Type};

/// How many definitions are followed to understand one test.
const FUEL: u32 = 64;

/// The most blocks from a loop's header to its first test that are searched, to show that nothing
/// runs before that test.
const MAX_TEST_BLOCKS: usize = 16;

/// A proved bound for each counted loop of a module. The counter may be a phi or a Function variable.
///
/// ```
/// # let bytes = testkit::fixture("shaders/raymarch.spv");
/// # let module = spirv_nest::Module::from_bytes(&bytes)?;
/// let counts = spirv_nest::analysis::TripCounts::new(&module);
/// for header in module.functions().flat_map(|function| function.blocks()) {
///     if let Some(bound) = counts.max_iterations(header) {
///         println!("the loop at {} runs at most {bound} times", header.label());
///     }
/// }
/// # Ok::<(), spirv_nest::ReadError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct TripCounts(Map<Id, Bound>);

/// Upper bounds on a loop's iterations and header runs, each time that it is entered.
#[derive(Clone, Copy, Debug)]
struct Bound {
    iterations: u64,
    header_runs: u64,
}

impl TripCounts {
    /// Finds the bounds that hold however the module is specialized.
    pub fn new(module: &Module<'_>) -> Self {
        let (mut bounds, mut folding) = (Map::default(), None);
        for function in module
            .functions()
            .filter(|it| headers(*it).next().is_some())
        {
            let cfg = Cfg::new(function);
            if !is_reducible(&cfg) {
                continue;
            }
            let analysis = Analysis {
                function,
                cfg: &cfg,
                folding: folding.get_or_insert_with(|| Folding::from_operands(module)),
                stores: ReachingStores::new(function, &cfg).ok(),
                uses: OnceCell::new(),
                loop_before: headers(function)
                    .filter_map(|it| Some((it.merge_info()?.merge_block(), it.id())))
                    .collect(),
            };
            bounds
                .extend(headers(function).filter_map(|it| Some((it.label(), analysis.bound(it)?))));
        }
        Self(bounds)
    }

    /// How many iterations the loop at `header` can have each time that it is entered. That is 4 for
    /// `for (i = 0; i < 4; i++)`: its header runs once more, but does nothing except fail the test.
    pub fn max_iterations(&self, header: Block<'_>) -> Option<u64> {
        Some(self.0.get(&header.label())?.iterations)
    }

    /// How often `header` can run each time that its loop is entered, counting a last run that only
    /// fails the test. That is 5 for `for (i = 0; i < 4; i++)`.
    pub fn max_header_runs(&self, header: Block<'_>) -> Option<u64> {
        Some(self.0.get(&header.label())?.header_runs)
    }
}

/// Whether each cycle is entered only through a block that dominates it.
fn is_reducible(cfg: &Cfg) -> bool {
    cfg.reverse_postorder().all(|source| {
        (cfg.successors(source).iter())
            .all(|&target| !cfg.is_retreating(source, target) || cfg.dominates(target, source))
    })
}

fn headers(function: Function<'_>) -> impl Iterator<Item = Block<'_>> {
    function
        .blocks()
        .filter(|it| it.merge_info().is_some_and(|it| it.is_loop()))
}

struct Analysis<'a, 'm> {
    function: Function<'m>,
    cfg: &'a Cfg,
    folding: &'a Folding<'m>,
    stores: Option<ReachingStores<'a>>,
    uses: OnceCell<Option<Uses<'a>>>,
    /// The header of the loop that each merge block ends.
    loop_before: Map<BlockId, BlockId>,
}

/// A sum of constants, each of which may be negated, plus the value that a counter had at the start
/// of the iteration.
#[derive(Clone, Default, PartialEq)]
struct Sum {
    /// The counter, if the sum has one: a phi of the loop's header, or a Function variable.
    counter: Option<Id>,
    terms: Vec<(bool, Scalar)>,
}

impl Analysis<'_, '_> {
    /// Walks the dominators of the back edge up to `header`, and takes the least bound of their tests.
    fn bound(&self, header: Block<'_>) -> Option<Bound> {
        let mut latches = self
            .cfg
            .distinct_predecessors(header.id())
            .filter(|&it| self.cfg.dominates(header.id(), it));
        let (mut block, mut next) = match (latches.next(), latches.next()) {
            (None, _) => {
                return Some(Bound {
                    iterations: 1,
                    header_runs: 1,
                });
            }
            (Some(latch), None) => (latch, Some(header.id())),
            _ => return None,
        };
        let (latch, mut least) = (block, None::<Bound>);
        loop {
            let test = self.function.block(block);
            if let Some(next) = next
                && let Some(condition) = test
                    .condition()
                    .filter(|_| test.ends_with(Opcode::BranchConditional))
                && let [on_true, on_false] = *self.cfg.successors(block)
                && on_true != on_false
                && let Some(passes) = (Search {
                    analysis: self,
                    header,
                    latch,
                    fuel: FUEL,
                    arithmetic: Arithmetic::default(),
                })
                .passes(condition, next == on_true)
            {
                let header_runs = passes.checked_add(1)?;
                let comes_first = self.comes_first(header, latch, test, next) == Some(true);
                let iterations = match block != latch && comes_first {
                    true => passes,
                    false => header_runs,
                };
                least = Some(Bound {
                    iterations: least.map_or(iterations, |it| it.iterations.min(iterations)),
                    header_runs: least.map_or(header_runs, |it| it.header_runs.min(header_runs)),
                });
            }
            if block == header.id() {
                return least;
            }
            // Stepping over inner loops keeps this linear.
            let is_inside = |&&inner: &&BlockId| {
                inner != block
                    && self.cfg.dominates(header.id(), inner)
                    && self.cfg.dominates(inner, block)
            };
            (block, next) = match self.loop_before.get(&block).filter(is_inside) {
                Some(&inner) => (inner, None),
                None => {
                    let mut entries = self.cfg.predecessors(block).iter();
                    let is_only_way = entries
                        .by_ref()
                        .filter(|&&it| self.cfg.is_reachable(it) && !self.cfg.dominates(block, it))
                        .count()
                        == 1;
                    (
                        self.cfg.immediate_dominator(block)?,
                        is_only_way.then_some(block),
                    )
                }
            };
        }
    }

    /// Whether an iteration does nothing before `test` but compute its condition: it has no side
    /// effect, and advances no loop-carried value that is used if the test fails. `onward` is the
    /// successor that is taken if the test passes.
    fn comes_first(
        &self,
        header: Block<'_>,
        latch: BlockId,
        test: Block<'_>,
        onward: BlockId,
    ) -> Option<bool> {
        let module = self.function.module();
        let mut blocks = vec![test.id()];
        for index in 0.. {
            match blocks.get(index) {
                None => break,
                Some(_) if index == MAX_TEST_BLOCKS => return None,
                Some(&block) if block == header.id() => {}
                Some(&block) => blocks.extend(self.cfg.predecessors(block)),
            }
        }
        let (mut carried, mut stored) = (Set::default(), Set::default());
        for it in (blocks.iter()).flat_map(|&it| self.function.block(it).instructions()) {
            let stores = self.stores.as_ref();
            if it.opcode() == Opcode::Store {
                stored.insert(stores?.variable_of(it.id(1)?)?);
            } else if module.facts(it).writes_memory() {
                return Some(false);
            } else if stores.and_then(|stores| stores.seen_by(it))
                == Some(Content::Joined(header.id()))
            {
                carried.insert(stores?.variable_of(it.id(3)?)?);
            }
        }
        let is_before_test = |value: Id| {
            let definition = module
                .definition(value)
                .filter(|it| it.opcode() != Opcode::Phi);
            (definition.and_then(|it| module.block_of(it)))
                .is_some_and(|it| blocks.contains(&it.id()))
        };
        let uses = self
            .uses
            .get_or_init(|| Uses::in_function(self.function).ok())
            .as_ref()?;
        let follows_failure = |Use { user, index }: Use<'_>| {
            // A phi uses its operand on the edge from the block that the next word names.
            let is_phi = user.opcode() == Opcode::Phi;
            let block = match is_phi {
                true => user
                    .id(index + 1)
                    .and_then(|it| self.function.block_with_label(it)),
                false => module.block_of(user),
            };
            block.is_some_and(|it| {
                !self.cfg.dominates(onward, it.id()) && (is_phi || !blocks.contains(&it.id()))
            })
        };
        let back_edge = header.incoming().find(|it| it.source().id() == latch)?;
        let advances_phi = (back_edge.args().iter())
            .any(|&it| is_before_test(it) && uses.of(it).any(follows_failure));
        Some(!advances_phi && carried.is_disjoint(&stored))
    }
}

/// The search for the values that one test of one loop compares.
struct Search<'s, 'a, 'm> {
    analysis: &'s Analysis<'a, 'm>,
    header: Block<'s>,
    latch: BlockId,
    fuel: u32,
    /// The inexact arithmetic that is allowed by the decorations of the current comparison and of
    /// all its inputs.
    arithmetic: Arithmetic,
}

impl Search<'_, '_, '_> {
    /// For how many iterations in a row `condition` can be `wanted`.
    fn passes(&mut self, condition: Id, wanted: bool) -> Option<u64> {
        self.fuel = self.fuel.checked_sub(1)?;
        let module = self.analysis.function.module();
        let test = module.definition(condition)?;
        match (test.opcode(), wanted) {
            (Opcode::LogicalNot, _) => self.passes(test.id(3)?, !wanted),
            (Opcode::LogicalAnd, true) | (Opcode::LogicalOr, false) => test
                .words_from(3)
                .iter()
                .filter_map(|&it| self.passes(Id(it), wanted))
                .min(),
            (Opcode::Phi, _) => self.passes(self.short_circuit(condition, wanted)?, wanted),
            (opcode, _) => {
                self.arithmetic = Arithmetic::default();
                self.note_decorations(condition);
                let (relation, left, right) = (
                    Relation::of(opcode, wanted)?,
                    self.sum(test.id(3)?)?,
                    self.sum(test.id(4)?)?,
                );
                // A float in another encoding than IEEE 754's would be counted as an integer.
                if let Some(Type::Float {
                    encoding: Some(_), ..
                }) = module.value_type(test.id(3)?)
                {
                    return None;
                }
                let (relation, value, limit) = match (left.counter, right.counter) {
                    (Some(_), None) => (relation, left, right),
                    (None, Some(_)) => (relation.mirrored(), right, left),
                    _ => return None,
                };
                let (start, step) = self.start_and_step(value.counter?)?;
                Progression::new(
                    &[start.terms, value.terms].concat(),
                    &step.terms,
                    &limit.terms,
                    self.arithmetic,
                )?
                .passes(relation)
            }
        }
    }

    fn note_decorations(&mut self, id: Id) {
        for decoration in self.analysis.function.module().decorations(id) {
            match decoration.kind() {
                Decoration::RelaxedPrecision => self.arithmetic.is_relaxed = true,
                Decoration::NoSignedWrap => self.arithmetic.has_no_signed_wrap = true,
                Decoration::NoUnsignedWrap => self.arithmetic.has_no_unsigned_wrap = true,
                _ => {}
            }
        }
    }

    /// If `phi` computes `a && b` and `wanted` is true, or computes `a || b` and `wanted` is false:
    /// the operand `a`.
    fn short_circuit(&self, phi: Id, wanted: bool) -> Option<Id> {
        let (cfg, module) = (self.analysis.cfg, self.analysis.function.module());
        let definition = module.definition(phi)?;
        let join = module.block_of(definition)?.id();
        // In a loop's header, the back edge can replace the value that `a` gave the phi.
        if (cfg.predecessors(join).iter()).any(|&it| cfg.dominates(join, it)) {
            return None;
        }
        let first = self.analysis.function.block(cfg.immediate_dominator(join)?);
        let skips = first.ends_with(Opcode::BranchConditional)
            && cfg.successors(first.id()).get(usize::from(wanted)) == Some(&join);
        let pairs = definition.words_from(3).chunks(2);
        first.condition().filter(|a| {
            skips && pairs.len() == 2 && pairs.into_iter().any(|it| it == [a.0, first.label().0])
        })
    }

    /// What `counter` holds on every edge into the loop, and what it holds on the back edge.
    fn start_and_step(&mut self, counter: Id) -> Option<(Sum, Sum)> {
        let (mut start, mut step) = (None, None);
        let param = self.header.params().position(|it| it.id() == counter);
        for edge in self
            .header
            .incoming()
            .filter(|it| self.analysis.cfg.is_reachable(it.source().id()))
        {
            let sum = match param {
                Some(index) => self.sum(*edge.args().get(index)?)?,
                None => self.held(
                    counter,
                    self.analysis
                        .stores
                        .as_ref()?
                        .at_end(counter, edge.source().id())?,
                )?,
            };
            if edge.source().id() == self.latch {
                step = Some(sum).filter(|it| it.counter == Some(counter));
            } else if sum.counter.is_some() || *start.get_or_insert_with(|| sum.clone()) != sum {
                return None;
            }
        }
        start.zip(step)
    }

    /// `value` as a sum, if it is the same one on every path.
    fn sum(&mut self, value: Id) -> Option<Sum> {
        self.fuel = self.fuel.checked_sub(1)?;
        self.note_decorations(value);
        if let Some(constant) = self.analysis.folding.value(value) {
            return Some(Sum {
                counter: None,
                terms: vec![(false, constant)],
            });
        }
        let module = self.analysis.function.module();
        let definition = module.definition(value)?;
        match definition.opcode() {
            Opcode::Phi if module.block_of(definition)? == self.header => Some(Sum {
                counter: Some(value),
                terms: Vec::new(),
            }),
            Opcode::Phi => self.common(definition.words_from(3).iter().step_by(2), |this, &it| {
                this.sum(Id(it))
            }),
            Opcode::CopyObject => self.sum(definition.id(3)?),
            Opcode::Bitcast
                if [value, definition.id(3)?]
                    .iter()
                    .all(|&it| matches!(module.value_type(it), Some(Type::Int { .. }))) =>
            {
                self.sum(definition.id(3)?)
            }
            Opcode::Load => {
                let (stores, pointer) = (self.analysis.stores.as_ref()?, definition.id(3)?);
                self.held(
                    stores.variable_of(pointer).filter(|&it| it == pointer)?,
                    stores.seen_by(definition)?,
                )
            }
            opcode @ (Opcode::IAdd | Opcode::ISub | Opcode::FAdd | Opcode::FSub) => {
                let (mut left, right) =
                    (self.sum(definition.id(3)?)?, self.sum(definition.id(4)?)?);
                let subtracts = matches!(opcode, Opcode::ISub | Opcode::FSub);
                if right.counter.is_some() && (subtracts || left.counter.is_some()) {
                    return None;
                }
                left.counter = left.counter.or(right.counter);
                left.terms.extend(
                    right
                        .terms
                        .into_iter()
                        .map(|(is_negated, term)| (is_negated != subtracts, term)),
                );
                Some(left)
            }
            _ => None,
        }
    }

    /// The `content` of `variable` as a sum.
    fn held(&mut self, variable: Id, content: Content<'_>) -> Option<Sum> {
        self.fuel = self.fuel.checked_sub(1)?;
        self.note_decorations(variable);
        let analysis = self.analysis;
        match content {
            Content::Initial => self.sum(analysis.function.module().definition(variable)?.id(4)?),
            Content::Stored { value, .. } => self.sum(value),
            Content::Joined(block) if block == self.header.id() => Some(Sum {
                counter: Some(variable),
                terms: Vec::new(),
            }),
            Content::Joined(block) => {
                let sources = analysis
                    .cfg
                    .predecessors(block)
                    .iter()
                    .filter(|&&it| analysis.cfg.is_reachable(it));
                self.common(sources, |this, &it| {
                    this.held(variable, analysis.stores.as_ref()?.at_end(variable, it)?)
                })
            }
            Content::Changed(_) => None,
        }
    }

    /// The sum that all the incoming `ways` of a join give, if they agree.
    fn common<T>(
        &mut self,
        mut ways: impl Iterator<Item = T>,
        sum: impl Fn(&mut Self, T) -> Option<Sum>,
    ) -> Option<Sum> {
        let first = sum(self, ways.next()?)?;
        ways.all(|way| sum(self, way).as_ref() == Some(&first))
            .then_some(first)
    }
}
