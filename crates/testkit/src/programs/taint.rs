//! The plain taint analysis that `lint` must be as precise as. It ignores the order of assignments, takes
//! a vector or a struct as a whole, and lumps all calls of a function together.

use fxhash::FxHashSet;

use super::LoopForm;
use super::{Operation, Place, Program, Statement, Value};

impl Program {
    /// Whether it has a derivative or a barrier, and plainly none in divergent flow.
    pub fn is_plainly_uniform(&self) -> bool {
        let mut taint = Taint::default();
        loop {
            let known = taint.facts.len();
            for (function, body) in self.functions.iter().enumerate() {
                taint.function = function;
                taint.mark(Fact::Holds(function, Place::Local(2)), true);
                let is_divergent = taint.has(Fact::Runs(function)) || taint.has(Fact::Discards);
                taint.block(
                    body,
                    Flow {
                        is_divergent,
                        ..Flow::default()
                    },
                );
            }
            if taint.facts.len() == known {
                return taint.is_tangled && !taint.has(Fact::Fault);
            }
        }
    }
}

/// Something that may diverge.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    Holds(usize, Place),
    Runs(usize),
    /// The inside of a loop or a switch, by the address of its statement.
    Inside(*const Statement),
    Discards,
    Fault,
}

#[derive(Clone, Copy, Default)]
struct Flow {
    is_divergent: bool,
    breaks: Option<Fact>,
    continues: Option<Fact>,
}

#[derive(Default)]
struct Taint {
    facts: FxHashSet<Fact>,
    function: usize,
    is_tangled: bool,
}

impl Taint {
    fn has(&self, fact: Fact) -> bool {
        self.facts.contains(&fact)
    }

    fn mark(&mut self, fact: Fact, holds: bool) {
        self.facts.extend(holds.then_some(fact));
    }

    fn variable(&self, place: Place) -> Fact {
        match place {
            Place::Component(_) => Fact::Holds(self.function, Place::Component(0)),
            Place::Member(_) => Fact::Holds(self.function, Place::Member(0)),
            Place::Global(_) => Fact::Holds(0, place),
            _ => Fact::Holds(self.function, place),
        }
    }

    fn differs(&self, value: &Value) -> bool {
        match value {
            Value::Constant(_) | Value::Uniform(_) => false,
            Value::Lane | Value::Coarse => true,
            Value::Read(place) => self.has(self.variable(*place)),
            Value::Binary(_, operands) | Value::Floats(operands) => {
                operands.iter().any(|it| self.differs(it))
            }
        }
    }

    fn block(&mut self, block: &[Statement], flow: Flow) {
        for statement in block {
            self.statement(statement, flow);
        }
    }

    fn tangle(&mut self, flow: Flow) {
        self.is_tangled = true;
        self.mark(Fact::Fault, flow.is_divergent);
    }

    fn statement(&mut self, statement: &Statement, flow: Flow) {
        let inside = Fact::Inside(statement);
        let under = |this: &Self, value: &Value| Flow {
            is_divergent: flow.is_divergent || this.differs(value) || this.has(inside),
            ..flow
        };
        let returns = Fact::Runs(self.function);
        match statement {
            Statement::Assign(place, operation, value) => {
                self.assign(*place, *operation, value, flow)
            }
            Statement::Store(_) | Statement::Count(..) => {}
            Statement::Barrier => self.tangle(flow),
            Statement::If(condition, then, otherwise) => {
                for arm in [then, otherwise] {
                    self.block(arm, under(self, condition));
                }
            }
            Statement::Switch(selector, cases, _) => {
                for (case, _) in cases {
                    self.block(
                        case,
                        Flow {
                            breaks: Some(inside),
                            ..under(self, selector)
                        },
                    );
                }
            }
            Statement::Loop(form, bound, body) => {
                let flow = Flow {
                    breaks: Some(inside),
                    continues: Some(inside),
                    ..under(self, bound)
                };
                self.mark(
                    returns,
                    *form == LoopForm::LeftByReturn && flow.is_divergent,
                );
                self.block(body, flow);
            }
            Statement::Break => self.facts.extend(flow.breaks.filter(|_| flow.is_divergent)),
            Statement::Continue => self
                .facts
                .extend(flow.continues.filter(|_| flow.is_divergent)),
            Statement::Return(_) => self.mark(returns, flow.is_divergent),
            Statement::Discard => self.mark(Fact::Discards, flow.is_divergent),
        }
    }

    fn assign(&mut self, place: Place, operation: Operation, value: &Value, flow: Flow) {
        let differs = match operation {
            Operation::Copy => self.differs(value),
            Operation::Share => false,
            Operation::Call(callee, lent) => {
                self.mark(Fact::Runs(callee), flow.is_divergent);
                self.mark(Fact::Holds(callee, Place::Given), self.differs(value));
                self.mark(Fact::Holds(callee, Place::Lent), true);
                self.mark(self.variable(Place::Local(lent)), true);
                true
            }
            _ => true,
        };
        if matches!(
            operation,
            Operation::Share | Operation::Derivative | Operation::Sample
        ) {
            self.tangle(flow);
        }
        self.mark(self.variable(place), differs || flow.is_divergent);
    }
}
