//! Reports the unset values that reach a use, each with the branches of one path that leads there.

use std::ops::Range;

use super::cells::{Cell, Machine};
use super::formulas::{Formula, Formulas};
use super::marks::{Mark, Origin};
use crate::binary::Id;
use crate::collections::{Map, Set};

/// How many reads of a module get a path. Finding one can take time in proportion to the module.
const MAX_EXPLAINED: usize = 100;

/// How many stores to a variable are remembered.
const MAX_STORES: usize = 16;

/// How many decisions are looked through for one that skips a store or leads to a read.
const MAX_DISTANCE: usize = 256;

/// How many steps of work may go into the path of one read. They do not count against the search's budget.
const EXPLANATION_BUDGET: usize = 50_000;

/// How many steps a path shows.
const MAX_STEPS: usize = 4;

/// A read whose value can matter before it is set. Offsets are those of instructions.
pub(crate) struct UnsetRead {
    pub(crate) origin: Origin,
    /// The part that is unset, as in `.colour.w`. It is empty if all parts are.
    pub(crate) part: String,
    pub(crate) read: u32,
    /// Where the value matters.
    pub(crate) usage: u32,
    /// The branches that decide it, in the order of execution.
    pub(crate) path: Vec<Step>,
}

/// A branch on the way from a declaration to a read.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) branch: u32,
    /// The store that the path avoids here. Without one, the branch leads to the read.
    pub(crate) skipped: Option<u32>,
}

/// One side of a branch that could go either way.
#[derive(Clone, Copy)]
struct Decision {
    branch: u32,
    /// The paths that reach the branch, and those of them that take this side.
    before: Formula,
    after: Formula,
}

#[derive(Clone)]
struct Store {
    offset: u32,
    parts: Range<u32>,
    time: u32,
    path: Formula,
}

/// What has happened to a suspect since its declaration last ran.
#[derive(Clone, Default)]
struct History {
    declared: u32,
    stores: Vec<Store>,
}

#[derive(Default)]
pub(super) struct Uses {
    /// In the order of execution. Its length is the clock that all times refer to.
    decisions: Vec<Decision>,
    histories: Map<Id, History>,
    reported: Set<(Origin, u32)>,
    reads: Vec<UnsetRead>,
}

impl Uses {
    pub(super) fn time(&self) -> u32 {
        self.decisions.len() as u32
    }

    pub(super) fn note_decision(&mut self, branch: u32, before: Formula, after: Formula) {
        if after != before && after != Formula::FALSE {
            self.decisions.push(Decision {
                branch,
                before,
                after,
            });
        }
    }

    pub(super) fn note_declaration(&mut self, variable: Id) {
        let (declared, stores) = (self.time(), Vec::new());
        self.histories
            .insert(variable, History { declared, stores });
    }

    pub(super) fn note_store(
        &mut self,
        variable: Id,
        parts: Range<u32>,
        offset: u32,
        path: Formula,
    ) {
        let time = self.time();
        if let Some(History { stores, .. }) = self.histories.get_mut(&variable)
            && stores.len() < MAX_STORES
        {
            stores.push(Store {
                offset,
                parts,
                time,
                path,
            });
        }
    }

    pub(super) fn into_reads(self) -> Vec<UnsetRead> {
        self.reads
    }

    /// The times of the decisions shortly before `end`, latest first.
    fn recent(&self, start: u32, end: u32) -> impl Iterator<Item = (u32, Decision)> {
        ((start..end).rev().take(MAX_DISTANCE)).map(|time| (time, self.decisions[time as usize]))
    }
}

impl Machine<'_> {
    /// Notes that the current instruction makes these values matter.
    #[inline]
    pub(super) fn use_cells(&mut self, cells: &[Cell]) {
        for cell in cells.iter().filter(|it| !it.marks.is_empty()) {
            for mark in self.marks.get(cell.marks).to_vec() {
                self.report(mark, cells);
            }
        }
    }

    fn report(&mut self, mark: Mark, used: &[Cell]) {
        let (origin, read) = (mark.origin, mark.read.unwrap_or(self.offset));
        if self.uses.reported.contains(&(origin, read)) || self.formulas.is_exhausted() {
            return;
        }
        let paths = self.formulas.and(self.path, mark.condition);
        let paths = (self.settings).expected(&mut self.formulas, paths, self.path);
        if paths == Formula::FALSE || self.formulas.is_exhausted() {
            return;
        }
        self.uses.reported.insert((origin, read));
        let found = UnsetRead {
            origin,
            part: self.part_name(mark, used),
            read,
            usage: self.offset,
            path: match self.uses.reads.len() < MAX_EXPLAINED {
                true => self.explain(mark, paths),
                false => Vec::new(),
            },
        };
        self.uses.reads.push(found);
    }

    fn part_name(&self, mark: Mark, used: &[Cell]) -> String {
        let ty = match mark.origin {
            Origin::Variable(id) => self.module.variable(id).and_then(|it| it.pointee),
            Origin::Undef(id, _) => self.module.type_of(id),
        };
        let marks = used.iter().flat_map(|it| self.marks.get(it.marks));
        let parts: Set<u32> = (marks
            .filter(|it| it.origin == mark.origin)
            .map(|it| it.part))
        .collect();
        match ty {
            Some(ty) if parts.len() < self.layout.width(Some(ty)) as usize => {
                self.layout.part_name(ty, mark.part)
            }
            _ => String::new(),
        }
    }

    /// Picks one of `paths`, and finds the branches at which it avoids a store or turns to the read.
    fn explain(&mut self, mark: Mark, paths: Formula) -> Vec<Step> {
        let (formulas, uses, unknown) = (&mut self.formulas, &self.uses, History::default());
        let history = match mark.origin {
            Origin::Variable(id) => uses.histories.get(&id).unwrap_or(&unknown),
            Origin::Undef(..) => &unknown,
        };
        let floor = formulas.steps_left();
        formulas.grant(EXPLANATION_BUDGET);
        let can_go_on = |formulas: &Formulas| formulas.steps_left() > floor;
        let solution = formulas.solve(paths);
        let mut steps: Vec<(u32, Step)> = Vec::new();
        for store in &history.stores {
            if !store.parts.contains(&mark.part)
                || store.time > mark.time
                || !can_go_on(formulas)
                || formulas.holds(store.path, &solution)
            {
                continue;
            }
            let skip = uses.recent(history.declared, store.time).find(|(_, it)| {
                can_go_on(formulas)
                    && formulas.holds(it.after, &solution)
                    && formulas.implies(store.path, it.before)
            });
            let skipped = Some(store.offset);
            steps.extend(skip.map(|(time, it)| {
                (
                    time,
                    Step {
                        branch: it.branch,
                        skipped,
                    },
                )
            }));
        }
        let turn = (uses.recent(history.declared, mark.time))
            .find(|(_, it)| can_go_on(formulas) && formulas.implies(paths, it.after));
        formulas.spend(formulas.steps_left().saturating_sub(floor));
        steps.extend(turn.map(|(time, it)| {
            (
                time,
                Step {
                    branch: it.branch,
                    skipped: None,
                },
            )
        }));

        let mut seen = Set::default();
        steps.retain(|(_, step)| seen.insert(step.branch));
        steps.sort_by_key(|&(time, _)| time);
        let last = steps.split_off(steps.len().saturating_sub(MAX_STEPS));
        last.into_iter().map(|(_, step)| step).collect()
    }
}
