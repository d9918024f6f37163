//! Runs the text of the source view as its reader would understand it: from left to right, with `&&`, `||` and `?:`
//! skipping operands, and with the types deciding what is signed.

use super::expression::{Expression, Number};
use super::program::{Operation, Program};

#[derive(Clone, Copy, Debug)]
enum Value {
    Undefined,
    Number(Number),
    Pointer(Place),
}

#[derive(Clone, Copy, Debug)]
enum Place {
    Variable(usize),
    Word(usize),
}

struct Machine<'m> {
    program: &'m Program,
    buffer: &'m mut [u32],
    /// Shaders do not recurse, so calls need no frames.
    variables: Vec<Value>,
    steps_left: usize,
}

/// Runs `main` on a buffer of unsigned words.
pub(super) fn run(program: &Program, buffer: &mut [u32]) {
    let variables = vec![Value::Undefined; program.variables];
    let mut machine = Machine {
        program,
        buffer,
        variables,
        steps_left: 1_000_000,
    };
    machine.run(0);
    machine.run(program.labels["main"]);
}

pub(super) fn constant(expression: &Expression) -> i128 {
    let mut machine = Machine {
        program: &Program::default(),
        buffer: &mut [],
        variables: Vec::new(),
        steps_left: 0,
    };
    machine.number(expression).value()
}

impl Machine<'_> {
    fn run(&mut self, mut next: usize) -> Value {
        let Program {
            operations, labels, ..
        } = self.program;
        loop {
            self.steps_left = self
                .steps_left
                .checked_sub(1)
                .expect("the text does not end");
            next += 1;
            match &operations[next - 1] {
                Operation::Declare(variable, ty, value) => {
                    self.variables[*variable] = self.evaluate(value);
                    if let (Some(ty), Value::Number(number)) = (ty, self.variables[*variable]) {
                        assert_eq!(number.with(0), *ty, "the type of {value:?}");
                    }
                }
                Operation::Assign(target, value) => {
                    match (self.place(target), self.evaluate(value)) {
                        (Place::Variable(variable), value) => self.variables[variable] = value,
                        (Place::Word(index), Value::Number(number)) => {
                            self.buffer[index] = number.bits as u32
                        }
                        (_, value) => panic!("{value:?} is stored in the buffer"),
                    }
                }
                Operation::Evaluate(call) => _ = self.evaluate(call),
                Operation::JumpUnless(condition, _) if self.number(condition).bits != 0 => {}
                Operation::JumpUnless(_, label) | Operation::Jump(label) => next = labels[label],
                Operation::Switch(selector, prefix) => {
                    let names = [&self.number(selector).value().to_string(), "default", "end"];
                    next = *names
                        .iter()
                        .find_map(|it| labels.get(&format!("{prefix}{it}")))
                        .unwrap();
                }
                Operation::Return(value) => return self.evaluate(value),
                Operation::Unreachable => panic!("`unreachable` is reached"),
            }
        }
    }

    fn number(&mut self, expression: &Expression) -> Number {
        match self.evaluate(expression) {
            Value::Number(number) => number,
            other => panic!("{expression:?} is {other:?}"),
        }
    }

    fn place(&mut self, expression: &Expression) -> Place {
        match expression {
            Expression::Variable(variable) => Place::Variable(*variable),
            Expression::Word(index) => Place::Word(self.number(index).bits as usize),
            Expression::Unary(operator, pointer) if operator == "*" => match self.evaluate(pointer)
            {
                Value::Pointer(place) => place,
                other => panic!("{other:?} is no pointer"),
            },
            _ => panic!("{expression:?} is no memory"),
        }
    }

    fn evaluate(&mut self, expression: &Expression) -> Value {
        match expression {
            Expression::Undefined => Value::Undefined,
            Expression::Number(number) => Value::Number(*number),
            Expression::Unary(operator, place) if operator == "&" => {
                Value::Pointer(self.place(place))
            }
            Expression::Unary(operator, operand) if operator != "*" => match self.evaluate(operand)
            {
                Value::Number(it) if operator == "!" => Value::Number(Number::truth(it.bits == 0)),
                Value::Number(it) => Value::Number(it.with(-it.value())),
                _ => Value::Undefined,
            },
            Expression::Variable(_) | Expression::Word(_) | Expression::Unary(..) => {
                match self.place(expression) {
                    Place::Variable(variable) => self.variables[variable],
                    Place::Word(index) => Value::Number(
                        Number::of_type("u32")
                            .unwrap()
                            .with(self.buffer[index].into()),
                    ),
                }
            }
            Expression::Binary(operator, operands) => self.binary(operator, operands),
            Expression::Select(operands) => match self.evaluate(&operands[0]) {
                Value::Number(condition) => self.evaluate(&operands[2 - condition.bits as usize]),
                _ => Value::Undefined,
            },
            Expression::Call(name, arguments) => {
                let arguments: Vec<Value> = arguments.iter().map(|it| self.evaluate(it)).collect();
                self.call(name, &arguments)
            }
        }
    }

    fn binary(&mut self, operator: &str, [left, right]: &[Expression; 2]) -> Value {
        let decides = |value: Value| {
            matches!(
                (operator, value),
                ("&&", Value::Number(Number { bits: 0, .. }))
                    | ("||", Value::Number(Number { bits: 1, .. }))
            )
        };
        let left = self.evaluate(left);
        let right = if decides(left) {
            left
        } else {
            self.evaluate(right)
        };
        let (Value::Number(left), Value::Number(right)) = (left, right) else {
            return if decides(right) {
                right
            } else {
                Value::Undefined
            };
        };
        let (a, b) = (left.value(), right.value());
        Value::Number(match operator {
            "==" => Number::truth(left.bits == right.bits),
            "!=" => Number::truth(left.bits != right.bits),
            "<" => Number::truth(a < b),
            "<=" => Number::truth(a <= b),
            ">" => Number::truth(a > b),
            ">=" => Number::truth(a >= b),
            "+" => left.with(a + b),
            "-" => left.with(a - b),
            "*" => left.with(a.wrapping_mul(b)),
            "/" => left.with(a / b),
            "%" => left.with(a % b),
            "&" | "&&" => left.with(a & b),
            "|" | "||" => left.with(a | b),
            "^" => left.with(a ^ b),
            "<<" => left.with(a << b),
            _ => left.with(a >> b),
        })
    }

    fn call(&mut self, name: &str, arguments: &[Value]) -> Value {
        if let Some(params) = self.program.params.get(name) {
            params
                .iter()
                .zip(arguments)
                .for_each(|(&param, &it)| self.variables[param] = it);
            return self.run(self.program.labels[name]);
        }
        match (name, arguments) {
            ("groupNonUniformElect", _) => Value::Number(Number::truth(true)),
            (_, &[value]) if name.starts_with('@') => value,
            (_, [Value::Undefined]) => Value::Undefined,
            ("signed" | "unsigned", &[Value::Number(it)]) => Value::Number(Number {
                is_signed: name == "signed",
                ..it
            }),
            (_, &[Value::Number(it)]) => {
                Value::Number(Number::of_type(name).expect(name).with(it.value()))
            }
            (
                "copyMemory",
                &[
                    Value::Pointer(Place::Variable(to)),
                    Value::Pointer(Place::Variable(from)),
                ],
            ) => {
                self.variables[to] = self.variables[from];
                Value::Undefined
            }
            _ => panic!("`{name}` is unknown"),
        }
    }
}
