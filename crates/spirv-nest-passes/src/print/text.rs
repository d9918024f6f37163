//! Expressions, as spans of one growing string.
//!
//! Joining expressions copies their text. The printer gives a name to any that grows long, so the copying stays
//! in proportion to the input.

use std::fmt::{Display, Write};

/// How tightly an expression binds, from tightest to loosest. WGSL lets few operators mix without parentheses, so
/// [`Shift`](Self::Shift) and all later kinds get them inside most other operators.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    #[default]
    Primary,
    Unary,
    Product,
    Sum,
    Shift,
    Comparison,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    /// Anything else, which always gets parentheses.
    Unknown,
}

/// A piece of text, and what the printer knows of it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Expr {
    /// Where its text starts in the string. Names that are made later start later, so this also orders them.
    pub(crate) start: u32,
    pub(crate) length: u32,
    /// A Bloom filter of the loop variables that it reads.
    pub(crate) reads: u16,
    /// For a binary expression, the length of its left operand.
    pub(crate) left_length: u16,
    pub(crate) precedence: Precedence,
    /// The depth of the innermost scope whose names it uses.
    pub(crate) depth: u8,
    /// Whether it uses a value that WGSL does not know before the shader runs.
    pub(crate) is_dynamic: bool,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Other,
    /// A literal, or the name of something that never changes. Repeating it costs nothing.
    Stable,
    /// A literal without a suffix, which takes its type from its context, and else is an `i32` or an `f32`.
    Abstract,
    /// The name of a variable that holds a composite under construction.
    Scratch,
    /// An expression of the form `!(…)`, which can be negated again by trimming it.
    NegatedGroup,
}

impl Expr {
    pub(crate) fn len(self) -> usize {
        self.length as usize
    }

    pub(crate) fn is_empty(self) -> bool {
        self.length == 0
    }

    pub(crate) fn is_stable(self) -> bool {
        matches!(self.kind, Kind::Stable | Kind::Abstract)
    }

    pub(crate) fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// This expression as an operand, in parentheses if it binds more loosely than `loosest`.
    pub(crate) fn within(self, loosest: Precedence) -> Piece<'static> {
        match self.precedence <= loosest {
            true => Piece::Expr(self),
            false => Piece::Group(self),
        }
    }

    /// This expression before a `.` or a `[`, in parentheses if it needs them.
    pub(crate) fn base(self) -> Piece<'static> {
        self.within(Precedence::Primary)
    }

    fn trimmed(self, front: usize, back: usize, precedence: Precedence) -> Self {
        Self {
            start: self.start + front as u32,
            length: self.length - (front + back) as u32,
            left_length: 0,
            precedence,
            kind: Kind::Other,
            ..self
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Piece<'p> {
    Str(&'p str),
    Number(u64),
    Expr(Expr),
    /// An expression in parentheses.
    Group(Expr),
}

impl<'p> From<&'p str> for Piece<'p> {
    fn from(text: &'p str) -> Self {
        Self::Str(text)
    }
}

impl From<u32> for Piece<'_> {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl From<Expr> for Piece<'_> {
    fn from(expr: Expr) -> Self {
        Self::Expr(expr)
    }
}

/// A list of pieces, as nested pairs. Unlike a slice, it compiles to straight code for the pieces that it has.
pub(crate) trait Pieces {
    fn append_to(self, text: &mut Text, whole: &mut Expr);
}

impl Pieces for () {
    fn append_to(self, _: &mut Text, _: &mut Expr) {}
}

impl<Rest: Pieces> Pieces for (Piece<'_>, Rest) {
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn append_to(self, text: &mut Text, whole: &mut Expr) {
        text.append(whole, self.0);
        self.1.append_to(text, whole);
    }
}

/// Joins strings, numbers and expressions into one expression. Its precedence is `Primary` unless one is given.
macro_rules! join {
    (@list) => { () };
    (@list $first:expr $(, $rest:expr)*) => {
        ($crate::print::text::Piece::from($first), $crate::print::text::join!(@list $($rest),*))
    };
    ($text:expr; $($piece:expr),+) => {
        $crate::print::text::join!($text, $crate::print::text::Precedence::Primary; $($piece),+)
    };
    ($text:expr, $precedence:expr; $($piece:expr),+) => {
        $text.join($precedence, $crate::print::text::join!(@list $($piece),+))
    };
}
pub(crate) use join;

/// Appends strings to a `String`. Unlike a loop over them, it copies each literal without a call.
macro_rules! put {
    ($output:expr; $($piece:expr),+) => {{
        $($output.push_str($piece);)+
    }};
}
pub(crate) use put;

pub(crate) struct Text {
    buffer: String,
    /// The length past which expressions are no longer copied. The translation then fails.
    limit: usize,
}

impl std::ops::Index<Expr> for Text {
    type Output = str;

    fn index(&self, expr: Expr) -> &str {
        &self.buffer[expr.start as usize..][..expr.len()]
    }
}

impl Text {
    pub(crate) fn new(capacity: usize, limit: usize) -> Self {
        let buffer = String::with_capacity(capacity);
        Self { buffer, limit }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.buffer.len() > self.limit
    }

    fn begin(&self, precedence: Precedence) -> Expr {
        Expr {
            start: self.buffer.len() as u32,
            precedence,
            ..Expr::default()
        }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn append(&mut self, whole: &mut Expr, piece: Piece<'_>) {
        match piece {
            Piece::Str(text) => self.push_str(text),
            Piece::Number(number) => self.push_number(number),
            Piece::Expr(part) => self.push_part(whole, part),
            Piece::Group(part) => {
                self.buffer.push('(');
                self.push_part(whole, part);
                self.buffer.push(')');
            }
        }
        whole.length = self.buffer.len() as u32 - whole.start;
    }

    /// Most pieces are punctuation, for which a call of `memcpy` takes longer than the copy.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn push_str(&mut self, text: &str) {
        match *text.as_bytes() {
            [only @ ..0x80] => self.buffer.push(only.into()),
            _ => self.buffer.push_str(text),
        }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn push_part(&mut self, whole: &mut Expr, part: Expr) {
        self.repeat(part.start, part.length);
        whole.reads |= part.reads;
        whole.depth = whole.depth.max(part.depth);
        whole.is_dynamic |= part.is_dynamic;
    }

    #[inline(never)]
    fn repeat(&mut self, start: u32, length: u32) {
        if !self.is_full() {
            let start = start as usize;
            self.buffer
                .extend_from_within(start..start + length as usize);
        }
    }

    /// Several times as fast as `write!`, for the short numbers that most are.
    fn push_number(&mut self, number: u64) {
        if number >= 10 {
            self.push_number(number / 10);
        }
        self.buffer.push(char::from(b'0' + (number % 10) as u8));
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn join(
        &mut self,
        precedence: Precedence,
        (first, rest): (Piece<'_>, impl Pieces),
    ) -> Expr {
        let mut whole = self.begin(precedence);
        match first {
            // A chain such as `a.b[c].d` grows in place.
            Piece::Expr(part) if self.ends_with(part) => {
                whole = Expr {
                    left_length: 0,
                    precedence,
                    kind: Kind::Other,
                    ..part
                };
            }
            _ => self.append(&mut whole, first),
        }
        rest.append_to(self, &mut whole);
        whole
    }

    fn ends_with(&self, expr: Expr) -> bool {
        expr.start as usize + expr.len() == self.buffer.len()
    }

    pub(crate) fn display(&mut self, value: impl Display) -> Expr {
        let mut whole = self.begin(Precedence::Primary);
        write!(self.buffer, "{value}").expect("a string takes any text");
        self.append(&mut whole, Piece::Str(""));
        whole
    }

    /// A call of a function or of a type's constructor.
    pub(crate) fn call<'p>(&mut self, callee: impl Into<Piece<'p>>, arguments: &[Expr]) -> Expr {
        let mut whole = self.begin(Precedence::Primary);
        self.append(&mut whole, callee.into());
        self.buffer.push('(');
        for (index, &argument) in arguments.iter().enumerate() {
            // WGSL would read `a < b, c > d` as a template.
            let opens_template = argument.precedence >= Precedence::Comparison
                && index + 1 < arguments.len()
                && self[argument].contains(" < ");
            if index > 0 {
                self.buffer.push_str(", ");
            }
            self.append(
                &mut whole,
                if opens_template {
                    Piece::Group(argument)
                } else {
                    argument.into()
                },
            );
        }
        self.append(&mut whole, Piece::Str(")"));
        whole
    }

    /// A binary expression. `operator` must include the space on each side.
    pub(crate) fn binary(
        &mut self,
        left: Expr,
        (operator, precedence): (&str, Precedence),
        right: Expr,
    ) -> Expr {
        let loosest = match precedence {
            Precedence::Sum => Precedence::Product,
            Precedence::Comparison => Precedence::Sum,
            Precedence::And | Precedence::Or => Precedence::Comparison,
            _ => Precedence::Unary,
        };
        let associates = left.precedence == precedence
            && !matches!(precedence, Precedence::Shift | Precedence::Comparison);
        let mut whole = self.begin(precedence);
        self.append(
            &mut whole,
            if associates {
                left.into()
            } else {
                left.within(loosest)
            },
        );
        whole.left_length = whole.length.try_into().unwrap_or(0);
        self.append(&mut whole, operator.into());
        self.append(&mut whole, right.within(loosest));
        whole
    }

    pub(crate) fn unary(&mut self, operator: &str, operand: Expr) -> Expr {
        join!(self, Precedence::Unary; operator, operand.base())
    }

    pub(crate) fn not(&mut self, operand: Expr) -> Expr {
        match operand.precedence {
            _ if self.is_full() => operand,
            Precedence::Primary => self.unary("!", operand),
            _ if operand.kind == Kind::NegatedGroup => operand.trimmed(2, 1, Precedence::Unknown),
            Precedence::Unary if self[operand].starts_with('!') => {
                operand.trimmed(1, 0, Precedence::Primary)
            }
            _ => self.unary("!", operand).with_kind(Kind::NegatedGroup),
        }
    }

    /// A pointer to the memory that `place` refers to.
    pub(crate) fn address_of(&mut self, place: Expr) -> Expr {
        match self[place].starts_with('*') {
            true => place.trimmed(1, 0, Precedence::Primary),
            false => join!(self, Precedence::Unary; "&", place),
        }
    }

    /// The memory that `pointer` points to.
    pub(crate) fn dereference(&mut self, pointer: Expr) -> Expr {
        match pointer.precedence == Precedence::Unary && self[pointer].starts_with('&') {
            true => pointer.trimmed(1, 0, Precedence::Primary),
            false => self.unary("*", pointer),
        }
    }

    /// `items` with commas between them, inside a pair of brackets.
    pub(crate) fn list(&mut self, (open, close): (&str, &str), items: &[Expr]) -> Expr {
        let mut whole = self.begin(Precedence::Primary);
        self.append(&mut whole, open.into());
        for (index, &item) in items.iter().enumerate() {
            self.append(&mut whole, if index > 0 { ", " } else { "" }.into());
            self.append(&mut whole, item.into());
        }
        self.append(&mut whole, close.into());
        whole
    }

    /// Gives an abstract literal the suffix of its type.
    pub(crate) fn concrete(&mut self, value: Expr) -> Expr {
        if value.kind != Kind::Abstract {
            return value;
        }
        let suffix = if self[value].contains(['.', 'e']) {
            "f"
        } else {
            "i"
        };
        join!(self, value.precedence; value, suffix).with_kind(Kind::Stable)
    }

    /// The operator and the right operand of `value`, if assigning it to `target` can be written as in `x += y`.
    pub(crate) fn as_update(&self, target: Expr, value: Expr) -> Option<(&str, &str)> {
        let has_form = !matches!(
            value.precedence,
            Precedence::Comparison | Precedence::And | Precedence::Or
        );
        let (left, rest) = self[value].split_at_checked(value.left_length.into())?;
        let (operator, right) = rest.strip_prefix(' ')?.split_once(' ')?;
        (has_form && left == &self[target]).then_some((operator, right))
    }
}
