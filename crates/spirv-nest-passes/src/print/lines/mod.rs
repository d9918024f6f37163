//! The statements of one function, as a flat list of lines.
//!
//! The printer adds lines in order. [`close`] tidies each construct when it ends, and [`write`](mod@write) makes the text.

mod close;
mod wgsl_rules;
mod write;

use super::text::Expr;

/// The deepest [nesting](Lines::nesting) that WGSL allows.
pub(crate) const MAX_DEPTH: usize = 127;

#[derive(Clone, Copy)]
pub(crate) enum Line {
    /// A line that has been removed. It keeps the indexes of the others valid.
    Gone,
    /// `let` or `var`.
    Declare {
        keyword: &'static str,
        name: Expr,
        ty: Option<Expr>,
        value: Option<Expr>,
    },
    Assign {
        target: Expr,
        value: Expr,
        is_integer: bool,
    },
    /// A call, or WGSL's `discard`.
    Other(Expr),
    /// A statement of pseudocode after which the next line does not run, such as a `goto`.
    Jump(Expr),
    /// The target of a `goto`.
    Label(Expr),
    Break,
    Continue,
    Return(Option<Expr>),
    BreakIf(Expr),
    /// `end` is the index of the brace that closes it and all its `else` arms.
    If {
        condition: Expr,
        end: usize,
        follows_else: bool,
    },
    Else,
    Switch(Expr),
    Case(Expr),
    Loop,
    While(Expr),
    /// A `for` whose head is given as one piece of text.
    Counted(Expr),
    /// The initializer and the update are indexes in [`Lines::clauses`].
    For {
        initializer: Option<usize>,
        condition: Option<Expr>,
        update: usize,
    },
    Continuing,
    End,
}

impl Line {
    /// Whether it ends in an opening brace.
    fn opens(&self) -> bool {
        matches!(
            self,
            Line::If { .. }
                | Line::Else
                | Line::Switch(_)
                | Line::Case(_)
                | Line::Loop
                | Line::While(_)
                | Line::Counted(_)
                | Line::For { .. }
                | Line::Continuing
        )
    }
}

/// A construct that is open.
struct Open {
    start: usize,
    /// The index of its `Else`, or of the first line that comes from its continuing region.
    middle: Option<usize>,
    /// For a loop, how many lines before it declare the parameters of its header.
    params: usize,
    /// Whether a `break` leaves it.
    is_left: bool,
    /// How many `return` statements the function had when the construct was opened.
    returns: usize,
}

#[derive(Default)]
pub(crate) struct Lines {
    lines: Vec<Line>,
    /// The statements that have moved into the head of a `for`.
    clauses: Vec<Line>,
    open: Vec<Open>,
    returns: usize,
    /// Comments, each with the index of the opening line that it ends. The indexes ascend.
    remarks: Vec<(usize, Expr)>,
    /// Whether only people read the lines, so that WGSL's rules and limits do not apply.
    is_pseudocode: bool,
}

impl Lines {
    pub(crate) fn of_pseudocode() -> Self {
        Self {
            is_pseudocode: true,
            ..Self::default()
        }
    }

    /// Puts a comment at the end of the line that has just opened a construct.
    pub(crate) fn remark(&mut self, comment: Expr) {
        self.remarks.push((self.lines.len() - 1, comment));
    }

    /// Removes all lines but those of control flow.
    pub(crate) fn keep_control_flow(&mut self) {
        for line in &mut self.lines {
            if matches!(
                line,
                Line::Declare { .. } | Line::Assign { .. } | Line::Other(_)
            ) {
                *line = Line::Gone;
            }
        }
    }

    pub(crate) fn with_capacity(lines: usize) -> Self {
        Self {
            lines: Vec::with_capacity(lines),
            ..Self::default()
        }
    }

    pub(crate) fn depth(&self) -> u8 {
        self.open.len().min(u8::MAX.into()) as u8
    }

    pub(crate) fn push(&mut self, line: Line) {
        match line {
            Line::Return(_) => self.returns += 1,
            Line::Break | Line::BreakIf(_) => {
                let lines = &self.lines;
                let mut around = self.open.iter_mut().rev().take(MAX_DEPTH);
                if let Some(target) = around.find(|it| {
                    matches!(
                        lines[it.start],
                        Line::Loop | Line::Counted(_) | Line::Switch(_)
                    )
                }) {
                    target.is_left = true;
                }
            }
            _ => {}
        }
        self.lines.push(line);
    }

    pub(crate) fn declare(
        &mut self,
        keyword: &'static str,
        name: Expr,
        ty: Option<Expr>,
        value: Option<Expr>,
    ) {
        self.push(Line::Declare {
            keyword,
            name,
            ty,
            value,
        });
    }

    pub(crate) fn assign(&mut self, target: Expr, value: Expr, is_integer: bool) {
        self.push(Line::Assign {
            target,
            value,
            is_integer,
        });
    }

    pub(crate) fn open(&mut self, line: Line) {
        self.open_loop(line, 0);
    }

    pub(crate) fn open_loop(&mut self, line: Line, params: usize) {
        let (start, returns) = (self.lines.len(), self.returns);
        self.open.push(Open {
            start,
            middle: None,
            params,
            is_left: false,
            returns,
        });
        self.lines.push(line);
    }

    pub(crate) fn open_if(&mut self, condition: Expr) {
        self.open(Line::If {
            condition,
            end: 0,
            follows_else: false,
        });
    }

    /// Starts the `else` of the open `if`, or the continuing region of the open loop. The latter needs no line
    /// if it is simply the rest of the body.
    pub(crate) fn divide(&mut self, line: Option<Line>) {
        if matches!(line, Some(Line::Continuing)) {
            self.pop_if(|it| matches!(it, Line::Continue));
        }
        self.open.last_mut().expect("a construct is open").middle = Some(self.lines.len());
        self.lines.extend(line);
    }

    fn pop_if(&mut self, is_needless: impl Fn(&Line) -> bool) -> bool {
        self.lines.pop_if(|it| is_needless(it)).is_some()
    }

    /// Drops a last `return` without a value.
    pub(crate) fn drop_last_return(&mut self) {
        self.pop_if(|it| matches!(it, Line::Return(None)));
    }
}
