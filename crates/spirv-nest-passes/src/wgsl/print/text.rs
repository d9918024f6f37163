//! Expressions, as spans of one growing string.
//!
//! Joining expressions copies their text. The printer gives a name to any that grows long, so the copying stays
//! in proportion to the input.

use std::fmt::{Display, Write};

/// How tightly an expression binds, from the tightest on. WGSL lets few operators mix without parentheses, so
/// each from [`Shift`](Self::Shift) on needs them inside the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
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
pub(super) struct Expr {
    /// Where its text starts. A later name starts later.
    pub(super) start: u32,
    pub(super) length: u32,
    /// A Bloom filter of the loop variables that it reads.
    pub(super) reads: u16,
    /// For a binary expression, the length of its left operand.
    pub(super) left_length: u16,
    pub(super) precedence: Precedence,
    /// The depth of the innermost scope whose names it uses.
    pub(super) depth: u8,
    /// Whether it uses a value that WGSL does not know before the shader runs.
    pub(super) is_dynamic: bool,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Other,
    /// A literal, or the name of something that never changes. Repeating it costs nothing.
    Stable,
    /// A literal without a suffix, which takes its type from its context, and else is an `i32` or an `f32`.
    Abstract,
    /// The name of a variable that holds a composite under construction.
    Scratch,
    /// `!(…)`.
    NegatedGroup,
}

impl Expr {
    pub(super) fn len(self) -> usize {
        self.length as usize
    }

    pub(super) fn is_empty(self) -> bool {
        self.length == 0
    }

    pub(super) fn is_stable(self) -> bool {
        matches!(self.kind, Kind::Stable | Kind::Abstract)
    }

    pub(super) fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// This as an operand that may bind no more loosely than `loosest`.
    pub(super) fn within(self, loosest: Precedence) -> Piece<'static> {
        match self.precedence <= loosest {
            true => Piece::Expr(self),
            false => Piece::Group(self),
        }
    }

    /// This as the base of a member or an index.
    pub(super) fn base(self) -> Piece<'static> {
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
pub(super) enum Piece<'p> {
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
pub(super) trait Pieces {
    fn append_to(self, text: &mut Text, whole: &mut Expr);
}

impl Pieces for () {
    fn append_to(self, _: &mut Text, _: &mut Expr) {}
}

impl<Rest: Pieces> Pieces for (Piece<'_>, Rest) {
    #[inline(always)]
    fn append_to(self, text: &mut Text, whole: &mut Expr) {
        text.append(whole, self.0);
        self.1.append_to(text, whole);
    }
}

/// Joins strings, numbers and expressions into an expression with a precedence, or else a primary one.
macro_rules! join {
    (@list) => { () };
    (@list $first:expr $(, $rest:expr)*) => {
        ($crate::wgsl::print::text::Piece::from($first), $crate::wgsl::print::text::join!(@list $($rest),*))
    };
    ($text:expr; $($piece:expr),+) => {
        $crate::wgsl::print::text::join!($text, $crate::wgsl::print::text::Precedence::Primary; $($piece),+)
    };
    ($text:expr, $precedence:expr; $($piece:expr),+) => {
        $text.join($precedence, $crate::wgsl::print::text::join!(@list $($piece),+))
    };
}
pub(super) use join;

/// Appends strings to a `String`. Unlike a loop over them, it copies each literal without a call.
macro_rules! put {
    ($output:expr; $($piece:expr),+) => {{
        $($output.push_str($piece);)+
    }};
}
pub(super) use put;

pub(super) struct Text {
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
    pub(super) fn new(capacity: usize, limit: usize) -> Self {
        let buffer = String::with_capacity(capacity);
        Self { buffer, limit }
    }

    pub(super) fn is_full(&self) -> bool {
        self.buffer.len() > self.limit
    }

    fn begin(&self, precedence: Precedence) -> Expr {
        Expr {
            start: self.buffer.len() as u32,
            precedence,
            ..Expr::default()
        }
    }

    #[inline(always)]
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
    #[inline(always)]
    fn push_str(&mut self, text: &str) {
        match *text.as_bytes() {
            [only @ ..0x80] => self.buffer.push(only.into()),
            _ => self.buffer.push_str(text),
        }
    }

    #[inline(always)]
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

    #[inline(always)]
    pub(super) fn join(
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

    pub(super) fn display(&mut self, value: impl Display) -> Expr {
        let mut whole = self.begin(Precedence::Primary);
        write!(self.buffer, "{value}").expect("a string takes any text");
        self.append(&mut whole, Piece::Str(""));
        whole
    }

    /// A call of a function or of a type's constructor.
    pub(super) fn call<'p>(&mut self, callee: impl Into<Piece<'p>>, arguments: &[Expr]) -> Expr {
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

    /// `operator` has a space on each side.
    pub(super) fn binary(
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

    pub(super) fn unary(&mut self, operator: &str, operand: Expr) -> Expr {
        join!(self, Precedence::Unary; operator, operand.base())
    }

    pub(super) fn not(&mut self, operand: Expr) -> Expr {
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
    pub(super) fn address_of(&mut self, place: Expr) -> Expr {
        match self[place].starts_with('*') {
            true => place.trimmed(1, 0, Precedence::Primary),
            false => join!(self, Precedence::Unary; "&", place),
        }
    }

    /// Gives an abstract literal the suffix of its type.
    pub(super) fn concrete(&mut self, value: Expr) -> Expr {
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
    pub(super) fn as_update(&self, target: Expr, value: Expr) -> Option<(&str, &str)> {
        let has_form = !matches!(
            value.precedence,
            Precedence::Comparison | Precedence::And | Precedence::Or
        );
        let (left, rest) = self[value].split_at_checked(value.left_length.into())?;
        let (operator, right) = rest.strip_prefix(' ')?.split_once(' ')?;
        (has_form && left == &self[target]).then_some((operator, right))
    }
}
