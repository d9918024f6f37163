//! Makes a loop leave when a counter is spent, with the values that its own test would pass on.

use std::collections::{HashMap, HashSet};

use spirv_nest::analysis::Cfg;
use spirv_nest::{
    Block, Construct, ConstructKind, ControlFlowStructurizer, Edge, EdgeKind, EditError, Editor,
    FunctionEditor, Id, LoopControl, Module, Opcode, Place, RegionTree,
};

use super::counters::{Counters, Storage};
use super::plan::Plan;
use super::zeros::Zeros;
use crate::PassError;
use crate::cursor::Cursor;

/// Cuts the loops of `plan` in `module`, where they must be [closed](super::closing).
pub(super) fn cut_loops(
    module: &Module<'_>,
    plan: &Plan,
    storage: Storage,
) -> Result<Module<'static>, PassError> {
    let (counters, zeros) = (Counters::new(module, plan, storage)?, Zeros::new(module));
    let (mut editor, mut structurizer) = (Editor::new(module), ControlFlowStructurizer::new());
    for (position, outline) in plan.functions.iter().enumerate() {
        if !counters.concern(position) && outline.cut_loops().next().is_none() {
            continue;
        }
        let function = module.function(outline.id).expect("the plan has it");
        let (tree, cfg) = (structurizer.structurize(function)?, Cfg::new(function));
        editor.try_edit::<_, PassError>(&tree, |edit| {
            let budgets = counters.declare(edit, module, outline, position)?;
            for planned in outline.cut_loops() {
                // A loop that cannot run may be gone by now.
                let header = function.block_with_label(planned.header);
                let construct = header.and_then(|it| tree.construct_headed_by(it.id()));
                if let Some(construct) = construct.filter(|it| it.kind() == ConstructKind::Loop) {
                    let limit = planned.needs_limit().then_some(plan.limit);
                    let budget = budgets.get(&planned.header).copied();
                    Loop::new(&tree, &cfg, &zeros, construct).cut(edit, limit, budget)?;
                }
            }
            Ok(())
        })?;
        counters.wrap_export(&mut editor, function, outline, position)?;
    }
    Ok(editor.finish()?)
}

struct Loop<'t> {
    tree: &'t RegionTree<'t>,
    cfg: &'t Cfg,
    zeros: &'t Zeros,
    construct: Construct<'t>,
    back_edge: Option<Edge<'t>>,
    /// The edges to the merge block that can run.
    exits: Vec<Edge<'t>>,
    /// Those of the `exits` that the loop takes when its own test fails. The others are breaks.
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
    /// Before an iteration has had any effect. The set holds the values that it has computed by then.
    Start(Place<'t>, HashSet<Id>),
}

impl<'t> Loop<'t> {
    fn new(
        tree: &'t RegionTree<'t>,
        cfg: &'t Cfg,
        zeros: &'t Zeros,
        construct: Construct<'t>,
    ) -> Self {
        let header = construct.header();
        let back_edge =
            (header.incoming()).find(|&it| tree.edge_kind(it) == Some(EdgeKind::Repeat));
        // The merge block may be the header of the next loop, whose back edge is no exit.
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

    /// The exits of a test that comes before all other exits, and of one on the back edge.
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
        // A test says when to go on, and a break says when to leave. That settles a tie.
        let has_false_exit = tests.iter().any(|it| it.1);
        let tests = tests.into_iter().filter(|it| it.1 == has_false_exit);
        tests.map(|it| it.0).collect()
    }

    /// The block whose condition decides on `exit`, and whether that is taken if the condition is false.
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
        // Slang and naga write a loop's test as `if (test) {} else break;`.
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

    /// Adds the counter for `limit`, and the use of the counter that `budget` points to.
    fn cut(
        &self,
        edit: &mut FunctionEditor<'_>,
        limit: Option<u32>,
        budget: Option<Id>,
    ) -> Result<(), EditError> {
        let header = self.construct.header().label();
        let tests_first = self.tests.iter().any(|it| !self.is_latch(it.source()));
        // A loop whose budget is spent must not start an iteration. Any other runs at least once, and
        // a cut on the back edge keeps that known.
        let runs_once = budget.is_none() && limit != Some(0);
        let site = match self.back_edge {
            _ if tests_first => self.before_first_effect(),
            Some(edge) if runs_once && self.can_leave_at(edge) => Site::BackEdge(edge),
            _ => Site::Start(Place::Start(header), HashSet::new()),
        };
        let place = match site {
            Site::BackEdge(edge) => Place::End(edge.source().label()),
            Site::Start(place, _) => place,
        };

        let mut cursor = Cursor::new(edit, self.module(), place);
        let (boolean, uint) = (cursor.bool_type()?, cursor.uint_type()?);
        let (zero, one) = (cursor.uint(0)?, cursor.uint(1)?);
        let count = (limit.map(|_| cursor.edit.add_param(header, zero))).transpose()?;
        let mut is_spent = None;
        if let Some((count, limit)) = count.zip(limit) {
            // On the back edge, the current run of the header is not in the count yet.
            let last = cursor.uint(limit - u32::from(matches!(site, Site::BackEdge(_))))?;
            is_spent = Some(cursor.compute(Opcode::IEqual, boolean, &[count, last])?);
        }
        let mut spending = None;
        if let Some(counter) = budget {
            let left = cursor.compute(Opcode::Load, uint, &[counter])?;
            let is_empty = cursor.compute(Opcode::IEqual, boolean, &[left, zero])?;
            is_spent = Some(match is_spent {
                Some(other) => cursor.compute(Opcode::LogicalOr, boolean, &[other, is_empty])?,
                None => is_empty,
            });
            spending = Some((counter, left));
        }
        self.leave_if(&mut cursor, &site, is_spent.expect("it needs a counter"))?;
        // The counters move after the exit, so neither wraps around.
        if let Some((count, edge)) = count.zip(self.back_edge) {
            let next = cursor.compute(Opcode::IAdd, uint, &[count, one])?;
            (cursor.edit).set_argument(count, edge.source().label(), next)?;
        }
        if let Some((counter, left)) = spending {
            let rest = cursor.compute(Opcode::ISub, uint, &[left, one])?;
            cursor.store(counter, rest)?;
        }

        // A promise about the number of iterations may no longer hold, and `Unroll` would now have a
        // driver make `limit` copies of the loop.
        let control = self.construct.merge_info().loop_control();
        let kept = control.map_or(LoopControl::empty(), |it| it & LoopControl::DONT_UNROLL);
        edit.set_loop_control(header, kept, &[])
    }

    /// Whether the back edge can run, and its block has the loop's test or room for one.
    fn can_leave_at(&self, back_edge: Edge<'_>) -> bool {
        let latch = back_edge.source();
        self.cfg.is_reachable(latch.id()) && (latch.edges().len() == 1 || !self.tests.is_empty())
    }

    /// The last place that every iteration reaches before it has an effect. An optimizer reuses what
    /// the test computes after the loop, so those values should not be skipped.
    fn before_first_effect(&self) -> Site<'t> {
        let (mut block, mut computed) = (self.construct.header(), HashSet::new());
        loop {
            computed.extend(block.params().map(|it| it.id()));
            for instruction in block.instructions() {
                let facts = self.module().facts(instruction);
                if facts.writes_memory() || facts.is_tangled() {
                    return Site::Start(Place::Before(instruction), computed);
                }
                computed.extend(instruction.result_id());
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

    fn leave_if(
        &self,
        cursor: &mut Cursor<'_, '_>,
        site: &Site<'t>,
        is_spent: Id,
    ) -> Result<(), EditError> {
        if let Site::BackEdge(edge) = site
            && let Some(test) = self.tests.first()
            && let Some(condition) = edge.source().condition()
        {
            let boolean = cursor.bool_type()?;
            let condition = match test.index() {
                0 => cursor.compute(Opcode::LogicalOr, boolean, &[condition, is_spent])?,
                _ => {
                    let may_repeat = cursor.compute(Opcode::LogicalNot, boolean, &[is_spent])?;
                    cursor.compute(Opcode::LogicalAnd, boolean, &[condition, may_repeat])?
                }
            };
            return (cursor.edit).set_condition(edge.source().label(), condition);
        }
        let mut results = Vec::new();
        for (index, param) in self.construct.merge_block().params().enumerate() {
            let value = match self.result(index) {
                Some(value) => self.value_at(cursor.edit, site, value, param.ty())?,
                None => None,
            };
            results.push(value.map_or_else(|| self.zeros.of(cursor.edit, param.ty()), Ok)?);
        }
        let header = self.construct.header().label();
        match site {
            Site::BackEdge(edge) => {
                (cursor.edit).repeat_unless(edge.source().label(), is_spent, header, &results)
            }
            Site::Start(place, _) => cursor.edit.break_if(*place, is_spent, header, &results),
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
        // Without a test, only what the loop computes stays as it is. A value from outside the loop
        // is one that a break has chosen.
        common(&self.tests, &|it| it).or_else(|| {
            let variable = |it| self.receivers.get(&it).copied().unwrap_or(it);
            common(&self.exits, &variable).filter(|&it| self.home(it).is_some())
        })
    }

    /// What `value` last was when the loop is cut at `site`. `None` if only a break computes it.
    fn value_at(
        &self,
        edit: &mut FunctionEditor<'_>,
        site: &Site<'t>,
        value: Id,
        ty: Id,
    ) -> Result<Option<Id>, EditError> {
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
        let is_param = home == header && header.params().any(|it| it.id() == value);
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
        let zero = self.zeros.of(edit, ty)?;
        let carried = edit.add_param(header.label(), zero)?;
        edit.set_argument(carried, latch.label(), value)?;
        Ok(Some(carried))
    }
}
