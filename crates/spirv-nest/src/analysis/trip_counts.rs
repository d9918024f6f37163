//! Bounds for counted loops.
//!
//! A loop repeats only if it passes each test that dominates its back edge. Where one compares a counter
//! with a constant, and the counter starts at a constant and moves by a constant step, some iteration must
//! fail it.

use super::progression::{Progression, Relation};
use super::{Cfg, Content, Folding, ReachingStores};
use crate::binary::{Decoration, Id, Opcode};
use crate::collections::Map;
use crate::module::{Block, BlockId, Function, Module, Scalar};

/// How many definitions are followed to understand one test.
const FUEL: u32 = 64;

/// How many steps back may lead from the first test of a loop to its header.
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
pub struct TripCounts(Map<Id, u64>);

impl TripCounts {
    /// What holds however the module is specialized.
    pub fn new(module: &Module<'_>) -> Self {
        let (mut bounds, mut folding) = (Map::default(), None);
        for function in module
            .functions()
            .filter(|it| headers(*it).next().is_some())
        {
            let cfg = Cfg::new(function);
            let analysis = Analysis {
                function,
                cfg: &cfg,
                folding: folding.get_or_insert_with(|| Folding::new(module)),
                stores: ReachingStores::new(function, &cfg).ok(),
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
        self.0.get(&header.label()).copied()
    }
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
    /// The header of the loop that each merge block ends.
    loop_before: Map<BlockId, BlockId>,
}

/// A sum of constants, each of which may be negated, and of what a counter held as the iteration began.
#[derive(Clone, Default, PartialEq)]
struct Sum {
    /// A phi of the header, or a variable.
    counter: Option<Id>,
    terms: Vec<(bool, Scalar)>,
}

impl Analysis<'_, '_> {
    fn bound(&self, header: Block<'_>) -> Option<u64> {
        let mut latches = self
            .cfg
            .predecessors(header.id())
            .iter()
            .filter(|&&it| self.cfg.dominates(header.id(), it));
        let (mut block, mut next) = match (latches.next(), latches.next()) {
            (None, _) => return Some(1),
            (Some(&latch), None) => (latch, Some(header.id())),
            _ => return None,
        };
        let (latch, mut least) = (block, None);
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
                })
                .passes(condition, next == on_true)
            {
                let iterations = passes
                    .saturating_add(u64::from(block == latch || !self.comes_first(header, test)));
                least = Some(iterations.min(least.unwrap_or(u64::MAX)));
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

    /// Whether nothing happens in an iteration before `test`, except to Function variables.
    fn comes_first(&self, header: Block<'_>, test: Block<'_>) -> bool {
        let module = self.function.module();
        let is_quiet = |block: Block<'_>| {
            block.instructions().all(|it| match it.opcode() {
                Opcode::Store => it
                    .id(1)
                    .and_then(|pointer| self.stores.as_ref()?.variable_of(pointer))
                    .is_some(),
                _ => !module.facts(it).writes_memory(),
            })
        };
        let mut blocks = vec![test.id()];
        for index in 0..MAX_TEST_BLOCKS {
            match blocks.get(index) {
                None => return true,
                Some(&block) if !is_quiet(self.function.block(block)) => return false,
                Some(&block) if block == header.id() => {}
                Some(&block) => blocks.extend(self.cfg.predecessors(block)),
            }
        }
        false
    }
}

/// The search for what one test of one loop compares.
struct Search<'s, 'a, 'm> {
    analysis: &'s Analysis<'a, 'm>,
    header: Block<'s>,
    latch: BlockId,
    fuel: u32,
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
                let (relation, left, right) = (
                    Relation::of(opcode, wanted)?,
                    self.sum(test.id(3)?)?,
                    self.sum(test.id(4)?)?,
                );
                let (relation, value, limit) = match (left.counter, right.counter) {
                    (Some(_), None) => (relation, left, right),
                    (None, Some(_)) => (relation.mirrored(), right, left),
                    _ => return None,
                };
                let (start, step) = self.start_and_step(value.counter?)?;
                let ids = test
                    .words_from(3)
                    .iter()
                    .copied()
                    .map(Id)
                    .chain(value.counter);
                let is_relaxed = ids.into_iter().any(|it| {
                    module
                        .decoration(it, Decoration::RelaxedPrecision)
                        .is_some()
                });
                Progression::new(
                    &[start.terms, value.terms].concat(),
                    &step.terms,
                    &limit.terms,
                    is_relaxed,
                )?
                .passes(relation)
            }
        }
    }

    /// The `a` of a phi that stands for `a && b`, if it is wanted true, or else for `a || b`.
    fn short_circuit(&self, phi: Id, wanted: bool) -> Option<Id> {
        let (cfg, module) = (self.analysis.cfg, self.analysis.function.module());
        let definition = module.definition(phi)?;
        let join = module.block_of(definition)?.id();
        let first = self.analysis.function.block(cfg.immediate_dominator(join)?);
        let skips = first.ends_with(Opcode::BranchConditional)
            && cfg.successors(first.id()).get(usize::from(wanted)) == Some(&join);
        let pairs = definition.words_from(3).chunks(2);
        first.condition().filter(|a| {
            skips && pairs.len() == 2 && pairs.into_iter().any(|it| it == [a.0, first.label().0])
        })
    }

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

    fn sum(&mut self, value: Id) -> Option<Sum> {
        self.fuel = self.fuel.checked_sub(1)?;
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
                    .all(|&it| matches!(module.value_type(it), Some(crate::Type::Int { .. }))) =>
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

    fn held(&mut self, variable: Id, content: Content<'_>) -> Option<Sum> {
        self.fuel = self.fuel.checked_sub(1)?;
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
