//! Draws a program. Values are kept in two pools, so that most programs have both uniform and divergent
//! flow, and few mix them by chance.

use fastrand::Rng;

use super::{LoopForm, Operation, Place, Program, Stage, Statement, Value};
use crate::generate::Dice;

const CALM: [Place; 6] = [
    Place::Local(0),
    Place::Local(1),
    Place::Component(0),
    Place::Component(1),
    Place::Global(0),
    Place::Given,
];
const WILD: [Place; 6] = [
    Place::Local(2),
    Place::Local(3),
    Place::Member(0),
    Place::Member(1),
    Place::Global(1),
    Place::Lent,
];

impl Program {
    pub fn new(seed: u64) -> Self {
        Self::draw(seed, false)
    }

    /// As [`Program::new`], but a compute shader also has atomics on shared counters, plain loads of them,
    /// and more barriers. Those stand anywhere, so the program may race, and has no single result.
    pub fn with_races(seed: u64) -> Self {
        Self::draw(seed, true)
    }

    fn draw(seed: u64, may_race: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let stage = rng.pick(&[Stage::Compute, Stage::Fragment]);
        let (carelessness, count) = (rng.pick(&[0, 0, 0, 4, 12, 30]), 1 + rng.below(3));
        let has_counters = may_race && stage == Stage::Compute;
        let mut drawer = Drawer {
            has_counters,
            rng,
            stage,
            carelessness,
            function: 0,
            is_main: false,
            statements_left: 0,
        };
        let draw = |function: usize| {
            (drawer.function, drawer.is_main) = (function, function + 1 == count);
            drawer.statements_left = drawer.rng.u32(4..if drawer.is_main { 26 } else { 12 });
            let mut body = Vec::new();
            while drawer.statements_left > 0 {
                body.push(drawer.statement(Position::default()));
            }
            body
        };
        Self {
            stage,
            has_counters,
            functions: (0..count).map(draw).collect(),
        }
    }
}

struct Drawer {
    rng: Rng,
    stage: Stage,
    has_counters: bool,
    /// The chance, in percent, of doing what may let divergence reach a derivative or a barrier.
    carelessness: u32,
    function: usize,
    is_main: bool,
    statements_left: u32,
}

#[derive(Clone, Copy, Default)]
struct Position {
    depth: usize,
    can_break: bool,
    can_continue: bool,
    is_divergent: bool,
    /// Whether the innermost loop or switch, and the innermost loop, was entered in divergent flow.
    breaks_divergent: bool,
    continues_divergent: bool,
}

impl Drawer {
    fn slips(&mut self) -> bool {
        self.rng.percent(self.carelessness)
    }

    fn value(&mut self, is_wild: bool, depth: usize) -> Value {
        let is_wild = is_wild || (depth == 2 && self.slips());
        let pair = |this: &mut Self| {
            Box::new([this.value(is_wild, depth - 1), this.value(false, depth - 1)])
        };
        match self.rng.below(if depth == 0 { 7 } else { 12 }) {
            0 | 1 if is_wild => Value::Lane,
            2 if is_wild && self.rng.percent(40) => Value::Coarse,
            0 => Value::Constant(self.rng.u32(..9)),
            1 | 2 => Value::Uniform(self.rng.below(4)),
            3..7 => Value::Read(self.rng.pick(if is_wild { &WILD } else { &CALM })),
            7 => Value::Floats(pair(self)),
            _ => Value::Binary(self.rng.pick(&["+", "+", "^", "*", "-", "|"]), pair(self)),
        }
    }

    fn block(&mut self, at: Position) -> Vec<Statement> {
        let mut block = vec![self.statement(at)];
        while self.statements_left > 0 && self.rng.percent(50) {
            block.push(self.statement(at));
        }
        block
    }

    /// An arm of an `if`, which may end in a jump.
    fn arm(&mut self, at: Position) -> Vec<Statement> {
        let mut arm = if self.rng.percent(75) {
            self.block(at)
        } else {
            Vec::new()
        };
        let may_part = !at.is_divergent || self.slips();
        arm.extend(match self.rng.below(10) {
            0 | 1 if at.can_break && (may_part || at.breaks_divergent) => Some(Statement::Break),
            2 | 3 if at.can_continue && (may_part || at.continues_divergent) => {
                Some(Statement::Continue)
            }
            4 | 5 if may_part => Some(Statement::Return(self.value(at.is_divergent, 1))),
            6 if may_part && self.stage == Stage::Fragment => Some(Statement::Discard),
            _ => None,
        });
        arm
    }

    fn statement(&mut self, at: Position) -> Statement {
        self.statements_left = self.statements_left.saturating_sub(1);
        let is_wild = self.rng.percent(35);
        let inner = Position {
            depth: at.depth + 1,
            is_divergent: at.is_divergent || is_wild,
            ..at
        };
        let breakable = Position {
            can_break: true,
            breaks_divergent: inner.is_divergent,
            ..inner
        };
        match self.rng.below(if at.depth < 4 && self.statements_left > 0 {
            20
        } else {
            11
        }) {
            0 => Statement::Store(self.value(true, 2)),
            1..11 => self.straight(at),
            11..15 => {
                let (condition, then) = (self.value(is_wild, 2), self.arm(inner));
                Statement::If(
                    condition,
                    then,
                    if self.rng.percent(40) {
                        self.arm(inner)
                    } else {
                        Vec::new()
                    },
                )
            }
            15 | 16 => {
                let (selector, count) = (self.value(is_wild, 2), 2 + self.rng.below(3));
                let cases = (0..count)
                    .map(|_| (self.block(breakable), self.rng.percent(35)))
                    .collect();
                Statement::Switch(selector, cases, self.rng.below(count + 1))
            }
            _ => {
                let forms = [
                    LoopForm::For,
                    LoopForm::For,
                    LoopForm::While,
                    LoopForm::DoWhile,
                    LoopForm::Endless,
                    LoopForm::LeftByReturn,
                ];
                let may_return = !inner.is_divergent && (at.depth > 0 || self.statements_left < 4);
                let form = self
                    .rng
                    .pick(&forms[..forms.len() - usize::from(!may_return)]);
                let body = Position {
                    can_continue: true,
                    continues_divergent: inner.is_divergent,
                    can_break: form != LoopForm::LeftByReturn,
                    ..breakable
                };
                Statement::Loop(form, self.value(is_wild, 2), self.block(body))
            }
        }
    }

    fn straight(&mut self, at: Position) -> Statement {
        let may_tangle = !at.is_divergent || self.slips();
        let choices = if self.has_counters { 28 } else { 16 };
        let operation = match (self.rng.below(choices), self.stage) {
            (16..19, _) => return Statement::Count(self.rng.below(2), self.value(true, 1)),
            (19..23, _) => Operation::ReadCounter(self.rng.below(2)),
            (23.., _) if may_tangle => return Statement::Barrier,
            (0, _) => Operation::Atomic,
            (1 | 2, _) if self.function > 0 && may_tangle => {
                Operation::Call(self.rng.below(self.function), 2 + self.rng.below(2))
            }
            (3, _) => self.rng.pick(&[
                Operation::SubgroupSum,
                Operation::SubgroupScan,
                Operation::SubgroupFirst,
            ]),
            (4..6, Stage::Compute) if may_tangle => return Statement::Barrier,
            (6, Stage::Compute) if may_tangle => Operation::Share,
            (4..7, Stage::Fragment) if may_tangle => {
                self.rng
                    .pick(&[Operation::Derivative, Operation::Sample, Operation::Sample])
            }
            (7, Stage::Fragment) => self.rng.pick(&[Operation::SampleLevel, Operation::Fetch]),
            _ => Operation::Copy,
        };
        let is_call = matches!(operation, Operation::Call(..));
        let is_wild = !is_call && self.rng.percent(50);
        let must_be_wild = is_wild
            || at.is_divergent
            || (operation != Operation::Copy && operation != Operation::Share);
        let pool = if must_be_wild && !self.slips() {
            &WILD
        } else {
            &CALM
        };
        Statement::Assign(self.rng.pick(pool), operation, self.value(is_wild, 2))
    }
}
