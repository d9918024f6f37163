//! Parses the expressions of the source view, with the precedences of C. It knows scalar integers and bools.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub(super) bits: u64,
    /// A bool has one bit.
    pub(super) width: u32,
    pub(super) is_signed: bool,
}

impl Number {
    pub(super) fn truth(is_true: bool) -> Self {
        Self {
            bits: is_true.into(),
            width: 1,
            is_signed: false,
        }
    }

    /// Zero, if `name` is a type or the suffix of a literal.
    pub(super) fn of_type(name: &str) -> Option<Self> {
        let (is_signed, width) = match name {
            "bool" => (false, 1),
            "u" => (false, 32),
            _ => (
                name.starts_with('i'),
                name.strip_prefix(['i', 'u'])?.parse().ok()?,
            ),
        };
        Some(Self {
            bits: 0,
            width,
            is_signed,
        })
    }

    pub(super) fn with(self, value: i128) -> Self {
        Self {
            bits: value as u64 & u64::MAX >> (64 - self.width),
            ..self
        }
    }

    pub(super) fn value(self) -> i128 {
        let is_negative = self.is_signed && self.bits >> (self.width - 1) == 1;
        i128::from(self.bits) - (i128::from(is_negative) << self.width)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Expression {
    Undefined,
    Number(Number),
    /// The variable with this number.
    Variable(usize),
    /// A word of the buffer.
    Word(Box<Self>),
    Unary(String, Box<Self>),
    Binary(String, Box<[Self; 2]>),
    Select(Box<[Self; 3]>),
    Call(String, Vec<Self>),
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// `resolve` gives the number of the variable that a name stands for here.
pub(super) fn parse(text: &str, resolve: &dyn Fn(&str) -> Option<usize>) -> Expression {
    let mut parser = Parser {
        rest: text,
        resolve,
    };
    let expression = parser.expression();
    assert_eq!(parser.rest, "", "in `{text}`");
    expression
}

struct Parser<'t> {
    rest: &'t str,
    resolve: &'t dyn Fn(&str) -> Option<usize>,
}

impl<'t> Parser<'t> {
    fn take(&mut self, token: &str) -> bool {
        self.rest
            .strip_prefix(token)
            .map(|it| self.rest = it)
            .is_some()
    }

    fn expression_before(&mut self, token: &str) -> Expression {
        let expression = self.expression();
        assert!(self.take(token), "no `{token}` before `{}`", self.rest);
        expression
    }

    fn word(&mut self) -> &'t str {
        let end = self
            .rest
            .find(|it: char| !it.is_alphanumeric() && !"_@".contains(it));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    fn expression(&mut self) -> Expression {
        let first = self.binary(0);
        match self.take(" ? ") {
            true => {
                Expression::Select([first, self.expression_before(" : "), self.expression()].into())
            }
            false => first,
        }
    }

    fn binary(&mut self, level: usize) -> Expression {
        let Some(operators) = OPERATORS.get(level) else {
            return self.unary();
        };
        let mut left = self.binary(level + 1);
        let has = |rest: &str, operator: &str| {
            rest.strip_prefix(' ').and_then(|it| it.split(' ').next()) == Some(operator)
        };
        while let Some(operator) = operators.iter().find(|it| has(self.rest, it)) {
            self.rest = &self.rest[operator.len() + 2..];
            left = Expression::Binary(operator.to_string(), [left, self.binary(level + 1)].into());
        }
        left
    }

    fn unary(&mut self) -> Expression {
        if let Some(operator) = ["!", "-", "&", "*"].into_iter().find(|it| self.take(it)) {
            return Expression::Unary(operator.to_owned(), self.unary().into());
        }
        if self.take("(") {
            return self.expression_before(")");
        }
        match self.word() {
            "undef" => Expression::Undefined,
            "Subgroup" => Expression::Undefined,
            word @ ("true" | "false") => Expression::Number(Number::truth(word == "true")),
            word if word.starts_with(|it: char| it.is_ascii_digit()) => {
                let (digits, suffix) = word.split_at(word.find(['i', 'u']).unwrap_or(word.len()));
                let value = match digits.strip_prefix("0x") {
                    Some(digits) => i128::from_str_radix(digits, 16),
                    None => digits.parse(),
                };
                let ty = Number::of_type(if suffix.is_empty() { "i32" } else { suffix });
                Expression::Number(ty.unwrap().with(value.unwrap()))
            }
            word if self.take("(") => {
                let mut arguments = Vec::new();
                while !self.take(")") {
                    arguments.push(self.expression());
                    self.take(", ");
                }
                Expression::Call(word.to_owned(), arguments)
            }
            word => {
                let variable =
                    (self.resolve)(word).unwrap_or_else(|| panic!("`{word}` is not in scope"));
                if !self.take(".") {
                    return Expression::Variable(variable);
                }
                self.word();
                assert!(self.take("["));
                Expression::Word(self.expression_before("]").into())
            }
        }
    }
}
