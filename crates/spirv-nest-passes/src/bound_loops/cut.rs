//! Cuts loops: makes each exit when a counter runs out, with the values that a failure of its own
//! test would pass on.

use std::collections::{HashMap, HashSet};

use spirv_nest::analysis::Cfg;
use spirv_nest::op::MemoryOperands;
use spirv_nest::{
    Block, Construct, ConstructKind, ControlFlowStructurizer, Edge, EdgeKind, Editor,
    FunctionEditor, Id, LiveModule, LoopControl, Module, Opcode, Place, RegionTree,
};

use super::Bounding;
use super::zeros::is_buffer_pointer;
use crate::PassError;
use crate::zeros::Zeros;

/// The generators that write a loop's test as a `break`: Tint, naga and Slang, by their numbers in
/// Khronos' registry.
const TEST_BY_BREAK: [u16; 3] = [23, 28, 40];

/// Cuts the loops of the plan, which must be [closed](super::closing) and have their budget counters.
pub(super) fn cut_loops(editor: &mut Editor<'_>, job: &mut Bounding) -> Result<(), PassError> {
    let (module, zeros) = (editor.snapshot()?, Zeros::new(editor));
    let mut structurizer = ControlFlowStructurizer::new();
    for outline in (job.plan.functions.iter()).filter(|it| it.cut_loops().next().is_some()) {
        let function = module.function(outline.id).expect("the plan has it");
        let (tree, cfg) = (structurizer.structurize(function)?, Cfg::new(function));
        // Every site is chosen before the first cut changes a block.
        let cuts = outline.cut_loops().filter_map(|planned| {
            // A loop that cannot run may be gone by now.
            let construct =
                tree.construct_headed_by(function.block_with_label(planned.header)?.id());
            let it = Loop::new(
                &tree,
                &cfg,
                &zeros,
                construct.filter(|it| it.kind() == ConstructKind::Loop)?,
            );
            let limit = planned.needs_limit().then_some(job.plan.limit);
            let budget = job.budgets.get(&planned.header).copied();
            // A loop whose budget is used up must not start an iteration. Any other loop runs at
            // least once.
            let site = it.site(editor, budget.is_none() && limit != Some(0));
            Some((it, site, limit, budget))
        });
        let cuts: Vec<_> = cuts.collect();
        editor.edit_function(outline.id, |edit| {
            (cuts.iter())
                .try_for_each(|(it, site, limit, budget)| it.cut(edit, site, *limit, *budget))
        })?;
    }
    Ok(())
}

/// The edge by which a loop repeats, if it can.
pub(super) fn back_edge<'t>(tree: &RegionTree<'t>, construct: Construct<'t>) -> Option<Edge<'t>> {
    (construct.header().incoming()).find(|&it| tree.edge_kind(it) == Some(EdgeKind::Repeat))
}

struct Loop<'t> {
    tree: &'t RegionTree<'t>,
    cfg: &'t Cfg,
    zeros: &'t Zeros,
    construct: Construct<'t>,
    back_edge: Option<Edge<'t>>,
    /// The edges to the merge block that can run.
    exits: Vec<Edge<'t>>,
    /// The `exits` that the loop takes when its own test fails. The others are breaks.
    tests: Vec<Edge<'t>>,
    /// For each parameter of the header: its argument on the back edge.
    next_values: HashMap<Id, Id>,
    /// For each argument on the back edge that the loop computes: the parameter that receives it.
    receivers: HashMap<Id, Id>,
}

/// Where a loop is cut.
enum Site<'t> {
    /// On the back edge, when an iteration is complete.
    BackEdge(Edge<'t>),
    /// Before an iteration has had any side effect. The set holds the values that the iteration has
    /// computed by then.
    Start(Place<'t>, HashSet<Id>),
}

impl<'t> Site<'t> {
    fn place(&self) -> Place<'t> {
        match self {
            Self::BackEdge(edge) => Place::End(edge.source().label()),
            Self::Start(place, _) => *place,
        }
    }
}

impl<'t> Loop<'t> {
    fn new(
        tree: &'t RegionTree<'t>,
        cfg: &'t Cfg,
        zeros: &'t Zeros,
        construct: Construct<'t>,
    ) -> Self {
        let header = construct.header();
        let back_edge = back_edge(tree, construct);
        // The merge block may be the header of the next loop, whose back edge is not an exit of
        // this one.
        let exits = (construct.merge_block().incoming())
            .filter(|&it| tree.edge_kind(it) != Some(EdgeKind::Repeat))
            .filter(|it| cfg.is_reachable(it.source().id()))
            .collect();
        let arguments = back_edge.into_iter().flat_map(|it| it.args()).copied();
        let pairs = header.params().map(|it| it.id()).zip(arguments);
        let mut this = Self {
            tree,
            cfg,
            zeros,
            construct,
            back_edge,
            exits,
            tests: Vec::new(),
            next_values: HashMap::new(),
            receivers: HashMap::new(),
        };
        for (param, next) in pairs {
            this.next_values.insert(param, next);
            if this.home(next).is_some() {
                this.receivers.entry(next).or_insert(param);
            }
        }
        this.tests = this.own_tests();
        this
    }

    fn module(&self) -> &'t Module<'t> {
        self.tree.function().module()
    }

    /// The block that defines `value`, if that is the header or comes after it.
    fn home(&self, value: Id) -> Option<Block<'t>> {
        let (module, header) = (self.module(), self.construct.header());
        (module.block_of(module.definition(value)?))
            .filter(|it| it.function().id() == header.function().id())
            .filter(|it| self.cfg.dominates(header.id(), it.id()))
    }

    fn is_latch(&self, block: Block<'_>) -> bool {
        self.back_edge.is_some_and(|it| it.source() == block)
    }

    /// The exits that belong to the loop's own test: a test that comes before all other exits, or
    /// one on the back edge.
    fn own_tests(&self) -> Vec<Edge<'t>> {
        let branch_of = |&exit: &Edge<'t>| {
            let (branch, leaves_on_false) = self.branch_to(exit)?;
            let is_first = || {
                let mut sources = self.exits.iter().map(|it| it.source().id());
                sources.all(|it| self.cfg.dominates(branch.id(), it))
            };
            let is_test = self.tree.construct_around(branch.id()) == Some(self.construct)
                && (self.is_latch(branch) || is_first());
            is_test.then_some((exit, leaves_on_false))
        };
        let tests: Vec<(Edge<'t>, bool)> = self.exits.iter().filter_map(branch_of).collect();
        // A loop's test exits when its condition is false, and a break when it is true. If there
        // are exits of both kinds, prefer the first.
        let has_false_exit = tests.iter().any(|it| it.1);
        let tests = tests.into_iter().filter(|it| it.1 == has_false_exit);
        tests.map(|it| it.0).collect()
    }

    /// The block whose condition decides whether `exit` is taken, and whether it is taken on false.
    /// `None` if the exit has the form of a `break`.
    fn branch_to(&self, exit: Edge<'t>) -> Option<(Block<'t>, bool)> {
        let (source, module) = (exit.source(), self.module());
        let is_conditional = |block: Block<'_>| {
            (block.terminator()).is_some_and(|it| it.opcode() == Opcode::BranchConditional)
        };
        if is_conditional(source) {
            let heads_if = source
                .merge_info()
                .is_some_and(|it| it.continue_target().is_none());
            return (!heads_if).then_some((source, exit.index() == 1));
        }
        // Some compilers write a loop's test as `if (test) {} else break;`. In the output of any
        // other compiler, that form is a real break.
        if !TEST_BY_BREAK.contains(&module.generator()) {
            return None;
        }
        let selection = self.tree.construct_around(source.id())?;
        let is_empty =
            |block: Block<'_>| (block.instructions()).all(|it| module.facts(it).is_debug_info());
        let mut targets = selection.header().edges().map(|it| it.target());
        let (on_true, on_false) = (targets.next()??, targets.next()??);
        let skips_to_merge = |block: Block<'t>| {
            let mut targets = block.edges().map(|it| it.target());
            is_empty(block) && targets.all(|it| it == Some(selection.merge_block()))
        };
        let is_test = is_conditional(selection.header())
            && on_false == source
            && is_empty(source)
            && (on_true == selection.merge_block() || skips_to_merge(on_true));
        is_test.then_some((selection.header(), true))
    }

    /// Where to cut the loop. If `runs_once` says that it must run at least once, it is cut on the
    /// back edge where possible, so that the first iteration is still certain to run.
    fn site(&self, module: &LiveModule, runs_once: bool) -> Site<'t> {
        let tests_first = self.tests.iter().any(|it| !self.is_latch(it.source()));
        match self.back_edge {
            _ if tests_first => self.before_first_effect(module),
            Some(edge) if runs_once && self.can_leave_at(edge) => Site::BackEdge(edge),
            _ => Site::Start(
                Place::Start(self.construct.header().label()),
                HashSet::new(),
            ),
        }
    }

    /// Cuts the loop: adds a counter for `limit`, and charges each iteration to the counter that
    /// `budget` points to.
    fn cut(
        &self,
        edit: &mut FunctionEditor<'_>,
        site: &Site<'t>,
        limit: Option<u32>,
        budget: Option<Id>,
    ) -> Result<(), PassError> {
        let header = self.construct.header().label();
        let mut cursor = edit.at(site.place())?;
        let (boolean, uint) = (cursor.bool_type()?, cursor.uint_type()?);
        let (zero, one) = (cursor.uint(0)?, cursor.uint(1)?);
        let count = (limit.map(|_| cursor.add_param(header, zero))).transpose()?;
        let mut is_spent = None;
        if let Some((count, limit)) = count.zip(limit) {
            // On the back edge, the current run of the header is not in the count yet.
            let last = cursor.uint(limit - u32::from(matches!(site, Site::BackEdge(_))))?;
            is_spent = Some(cursor.ins().i_equal(boolean, count, last)?);
        }
        let mut spending = None;
        if let Some(counter) = budget {
            let left = cursor.ins().load(uint, counter, MemoryOperands::NONE)?;
            let is_empty = cursor.ins().i_equal(boolean, left, zero)?;
            is_spent = Some(match is_spent {
                Some(other) => cursor.ins().logical_or(boolean, other, is_empty)?,
                None => is_empty,
            });
            spending = Some((counter, left));
        }
        self.leave_if(edit, site, is_spent.expect("it needs a counter"))?;
        // The counters change after the exit, so neither wraps around.
        let mut cursor = edit.at(site.place())?;
        if let Some((count, edge)) = count.zip(self.back_edge) {
            let next = cursor.ins().i_add(uint, count, one)?;
            cursor.set_argument(count, edge.source().label(), next)?;
        }
        if let Some((counter, left)) = spending {
            let rest = cursor.ins().i_sub(uint, left, one)?;
            cursor.ins().store(counter, rest, MemoryOperands::NONE)?;
        }

        // A promise about the number of iterations may no longer hold, and `Unroll` would now have a
        // driver make `limit` copies of the loop.
        let control = self.construct.merge_info().loop_control();
        let kept = control.map_or(LoopControl::empty(), |it| it & LoopControl::DONT_UNROLL);
        Ok(edit.set_loop_control(header, kept, &[])?)
    }

    /// Whether the back edge can run, and its block has the loop's test or room for one.
    fn can_leave_at(&self, back_edge: Edge<'_>) -> bool {
        let latch = back_edge.source();
        self.cfg.is_reachable(latch.id()) && (latch.edges().len() == 1 || !self.tests.is_empty())
    }

    /// The last place that every iteration reaches before it has a side effect. An optimizer may
    /// reuse the values of the loop's test after the loop, so a cut should not skip them.
    fn before_first_effect(&self, module: &LiveModule) -> Site<'t> {
        let (mut block, mut computed) = (self.construct.header(), HashSet::new());
        loop {
            for inst in module.block(block.label()) {
                let facts = module.facts(inst);
                if facts.writes_memory() || facts.is_tangled() {
                    return Site::Start(inst.before(), computed);
                }
                computed.extend(module.get(inst).result_id());
            }
            let only_edge = block.edges().next().filter(|_| block.edges().len() == 1);
            let next = only_edge.and_then(|it| it.target()).filter(|it| {
                self.tree.construct_around(it.id()) == Some(self.construct)
                    && it.predecessors().count() == 1
            });
            match next {
                Some(next) => block = next,
                None => return Site::Start(Place::End(block.label()), computed),
            }
        }
    }

    /// Makes the loop exit at `site` if `is_spent` is true: through its own test if that is at the
    /// site, or else by a new exit.
    fn leave_if(
        &self,
        edit: &mut FunctionEditor<'_>,
        site: &Site<'t>,
        is_spent: Id,
    ) -> Result<(), PassError> {
        if let Site::BackEdge(edge) = site
            && let Some(test) = self.tests.first()
            && let Some(condition) = edge.source().condition()
        {
            let mut cursor = edit.at(site.place())?;
            let boolean = cursor.bool_type()?;
            let condition = match test.index() {
                0 => cursor.ins().logical_or(boolean, condition, is_spent)?,
                _ => {
                    let may_repeat = cursor.ins().logical_not(boolean, is_spent)?;
                    cursor.ins().logical_and(boolean, condition, may_repeat)?
                }
            };
            return Ok(edit.set_condition(edge.source().label(), condition)?);
        }
        let mut results = Vec::new();
        for (index, param) in self.construct.merge_block().params().enumerate() {
            let value = match self.result(index) {
                Some(value) => self.value_at(edit, site, value, param.ty())?,
                None => None,
            };
            results.push(value.map_or_else(|| self.zero(edit, param.ty()), Ok)?);
        }
        let header = self.construct.header().label();
        match site {
            Site::BackEdge(edge) => {
                edit.repeat_unless(edge.source().label(), is_spent, header, &results)?;
            }
            Site::Start(place, _) => edit.break_if(*place, is_spent, header, &results)?,
        }
        Ok(())
    }

    /// The zero that replaces a value of the type `ty` whose computation a cut has skipped.
    fn zero(&self, edit: &mut FunctionEditor<'_>, ty: Id) -> Result<Id, PassError> {
        match is_buffer_pointer(edit, ty) {
            true => Err(PassError::Unfit(format!(
                "if the loop {} were cut short, a buffer pointer that is used after it would be \
                 undefined. Compute that pointer before or after the loop",
                self.construct.header().label()
            ))),
            false => Ok(self.zeros.of(edit, ty)?),
        }
    }

    /// The value that the merge block's parameter at `index` should get from a cut, or `None` for zero.
    fn result(&self, index: usize) -> Option<Id> {
        let common = |exits: &[Edge<'_>], variable: &dyn Fn(Id) -> Id| {
            let mut values = exits
                .iter()
                .map(|it| Some(variable(*it.args().get(index)?)));
            let first = values.next()??;
            values.all(|it| it == Some(first)).then_some(first)
        };
        // If the loop has no test, only the values that it computes keep their current value. A
        // value from outside the loop is one that a break has chosen.
        common(&self.tests, &|it| it).or_else(|| {
            let variable = |it| self.receivers.get(&it).copied().unwrap_or(it);
            common(&self.exits, &variable).filter(|&it| self.home(it).is_some())
        })
    }

    /// The latest value of `value` when the loop is cut at `site`. `None` if only a break computes
    /// it.
    fn value_at(
        &self,
        edit: &mut FunctionEditor<'_>,
        site: &Site<'t>,
        value: Id,
        ty: Id,
    ) -> Result<Option<Id>, PassError> {
        let Some(home) = self.home(value) else {
            return Ok(Some(value));
        };
        let latch = (self.back_edge.map(|it| it.source()))
            .filter(|it| self.cfg.dominates(home.id(), it.id()));
        let Site::Start(_, computed) = site else {
            let next = self.next_values.get(&value).copied();
            return Ok(next.or(latch.map(|_| value)));
        };
        let tests_last = !self.tests.is_empty() && computed.is_empty();
        let header = self.construct.header();
        let is_param =
            home == header && (edit.definition(value)).is_some_and(|it| it.opcode() == Opcode::Phi);
        if is_param && !tests_last {
            return Ok(Some(value));
        }
        if let Some(&param) = self.receivers.get(&value) {
            return Ok(Some(param));
        }
        if computed.contains(&value) {
            return Ok(Some(value));
        }
        let Some(latch) = latch else { return Ok(None) };
        let zero = self.zero(edit, ty)?;
        let carried = edit.add_param(header.label(), zero)?;
        edit.set_argument(carried, latch.label(), value)?;
        Ok(Some(carried))
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Bounding, PASSES, Storage, tests::plan};
    use crate::snapshot::assert_effect;

    #[test]
    fn a_spent_counter_leaves_as_the_test_would() {
        let source = "%seven = OpConstant %uint 7
            %entry = OpLabel
            OpBranch %header
            %header = OpLabel
            %value = OpPhi %uint %seven %entry %next %latch
            %square = OpIMul %uint %value %value
            OpLoopMerge %end %latch None
            OpBranchConditional %c %latch %end
            %latch = OpLabel
            %next = OpIAdd %uint %square %seven
            OpBranch %header
            %end = OpLabel
            %after = OpIAdd %uint %square %square
            OpReturn";
        let plan = plan(source, 8, 5);
        assert_effect!(source, &mut Bounding::new(&plan, Storage::Private), PASSES);
    }
}
