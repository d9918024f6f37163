//! The statements of one function, as a flat list of lines.
//!
//! When a construct closes, its lines are rewritten in place to the form that a person would write: `else if`,
//! `while` and `for`, without empty arms or needless jumps.

use super::text::{Expr, Text, join, put};

/// The deepest [nesting](Lines::nesting) that WGSL allows.
pub(crate) const MAX_DEPTH: usize = 127;
/// The depth at which the indentation of pseudocode stops growing, so that the text stays linear in size.
const MAX_INDENT: usize = 32;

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

    /// Closes the innermost construct. `is_spent` says whether a variable has no use after the construct.
    pub(crate) fn close(&mut self, text: &mut Text, is_spent: impl Fn(Expr) -> bool) {
        let open = self.open.pop().expect("a construct is open");
        match self.lines[open.start] {
            Line::If { condition, .. } => return self.close_if(&open, condition, text),
            Line::Case(_) => _ = self.pop_if(|it| matches!(it, Line::Break)),
            Line::Loop => self.close_loop(&open, text, is_spent),
            _ => {}
        }
        self.lines.push(Line::End);
    }

    fn close_if(&mut self, open: &Open, mut condition: Expr, text: &mut Text) {
        let mut middle = open
            .middle
            .filter(|_| !self.pop_if(|it| matches!(it, Line::Else)));
        if middle == Some(open.start + 1) {
            (condition, self.lines[open.start + 1], middle) =
                (text.not(condition), Line::Gone, None);
        }
        // Only a call in the condition could have an effect.
        if self.lines.len() == open.start + 1 && !text[condition].contains('(') {
            self.lines.pop();
            self.remarks.pop_if(|it| it.0 == open.start);
            return;
        }
        let last = self.lines.len() - 1;
        match middle.map(|it| (it, self.lines[it + 1])) {
            Some((middle, Line::If { condition, end, .. })) if end == last => {
                self.lines[middle] = Line::Gone;
                self.lines[middle + 1] = Line::If {
                    condition,
                    end,
                    follows_else: true,
                };
            }
            _ => self.lines.push(Line::End),
        }
        let end = self.lines.len() - 1;
        self.lines[open.start] = Line::If {
            condition,
            end,
            follows_else: false,
        };
    }

    fn close_loop(&mut self, open: &Open, text: &mut Text, is_spent: impl Fn(Expr) -> bool) {
        let start = open.start;
        let mut is_separate = open
            .middle
            .is_some_and(|it| matches!(self.lines.get(it), Some(Line::Continuing)));
        if self.pop_if(|it| matches!(it, Line::Continuing)) {
            is_separate = false;
        }
        if !open.is_left && self.returns == open.returns && !self.is_pseudocode {
            // WGSL refuses a loop that has no exit.
            self.lines[start] = Line::While(join!(text; "true"));
            if is_separate {
                self.lines[start] = Line::Loop;
                self.lines.push(Line::BreakIf(join!(text; "false")));
                self.lines.push(Line::End);
            }
            return;
        }
        let update = self.update_of(open, is_separate);
        if is_separate && update.is_none() {
            return self.lines.push(Line::End);
        }
        let condition = match self.lines.get(start + 1..start + 4) {
            Some(&[Line::If { condition, .. }, Line::Break, Line::End]) => {
                self.lines[start + 1..start + 4].fill(Line::Gone);
                Some(text.not(condition))
            }
            _ => None,
        };
        self.lines[start] = match (
            condition,
            update.filter(|_| is_separate || condition.is_some()),
        ) {
            (None, None) => Line::Loop,
            (Some(condition), None) => Line::While(condition),
            (condition, Some(target)) => {
                self.clauses.extend(self.lines.pop());
                let update = self.clauses.len() - 1;
                self.pop_if(|it| matches!(it, Line::Continuing));
                let initializer = self.take_initializer(open, target, text, is_spent);
                Line::For {
                    initializer,
                    condition,
                    update,
                }
            }
        };
    }

    /// The target of the last line of a loop, if that can be the update of a `for`.
    fn update_of(&self, open: &Open, is_separate: bool) -> Option<Expr> {
        let last = self.lines.len() - 1;
        let is_placed = open.middle.is_some_and(|it| {
            if is_separate {
                last == it + 1
            } else {
                last >= it
            }
        });
        match self.lines[last] {
            Line::Assign { target, value, .. } if is_placed => {
                (usize::from(target.depth.max(value.depth)) <= self.open.len()).then_some(target)
            }
            _ => None,
        }
    }

    /// Moves the statement that gives `target` its first value from before a loop into [`Self::clauses`].
    fn take_initializer(
        &mut self,
        open: &Open,
        target: Expr,
        text: &Text,
        is_spent: impl Fn(Expr) -> bool,
    ) -> Option<usize> {
        let initializes = |line: &Line| match *line {
            Line::Declare {
                name,
                value: Some(_),
                ..
            } => text[name] == text[target] && is_spent(name),
            _ => false,
        };
        let before = &mut self.lines[open.start.saturating_sub(open.params.max(1))..open.start];
        let line = before.iter_mut().find(|it| initializes(it))?;
        self.clauses.push(std::mem::replace(line, Line::Gone));
        Some(self.clauses.len() - 1)
    }

    /// Drops a last `return` without a value.
    pub(crate) fn drop_last_return(&mut self) {
        self.pop_if(|it| matches!(it, Line::Return(None)));
    }

    /// Whether the lines end in a `return`, or in an `if` or a `switch` of which every arm does. naga does not see
    /// that a loop always returns.
    pub(crate) fn always_returns(&self) -> bool {
        /// A construct that is open.
        struct Arms {
            first: Line,
            /// Whether each arm so far ends in a `return`.
            all_return: bool,
            has_else: bool,
            /// Whether it holds a `break` that leaves it, or a construct around it.
            has_break: bool,
        }

        if matches!(self.lines.last(), Some(Line::Return(_))) {
            return true;
        }
        let (mut open, mut returns) = (Vec::<Arms>::new(), false);
        for &line in self.lines.iter().filter(|it| !matches!(it, Line::Gone)) {
            match (line, open.last_mut()) {
                (
                    Line::Else
                    | Line::If {
                        follows_else: true, ..
                    },
                    Some(arms),
                ) => {
                    arms.all_return &= returns;
                    arms.has_else = matches!(line, Line::Else);
                }
                (Line::Break, Some(arms)) => arms.has_break = true,
                _ if line.opens() => open.push(Arms {
                    first: line,
                    all_return: true,
                    has_else: false,
                    has_break: false,
                }),
                _ => {}
            }
            let Some(closed) = open.pop_if(|_| matches!(line, Line::End)) else {
                returns = matches!(line, Line::Return(_));
                continue;
            };
            returns &= closed.all_return
                && match closed.first {
                    Line::If { .. } => closed.has_else,
                    Line::Case(_) => true,
                    // A switch of WGSL always has a default.
                    Line::Switch(_) => !closed.has_break,
                    _ => false,
                };
            if let (Line::If { .. } | Line::Case(_), Some(outer)) = (closed.first, open.last_mut())
            {
                outer.has_break |= closed.has_break;
                outer.all_return &= returns || !matches!(closed.first, Line::Case(_));
            }
        }
        returns
    }

    /// Whether there are enough lines to exceed [`MAX_DEPTH`]. Each adds at most two levels to the [nesting](Self::nesting).
    pub(crate) fn may_nest_too_deep(&self) -> bool {
        2 * self.lines.len() + 2 > MAX_DEPTH
    }

    /// How deep the lines are nested, as Tint counts: a statement and its block are a level each, and an
    /// `else if` lies within the `if` before it.
    pub(crate) fn nesting(&self) -> usize {
        let (mut outer, mut depth, mut deepest) = (Vec::new(), 1, 0);
        for line in &self.lines {
            match line {
                Line::If {
                    follows_else: true, ..
                } => depth += 1,
                Line::Switch(_) | Line::Continuing => {
                    outer.push(depth);
                    depth += 1;
                }
                Line::If { .. }
                | Line::Case(_)
                | Line::Loop
                | Line::While(_)
                | Line::Counted(_)
                | Line::For { .. } => {
                    outer.push(depth);
                    depth += 2;
                }
                Line::End => depth = outer.pop().unwrap_or(1),
                _ => deepest = deepest.max(depth + 1),
            }
        }
        deepest
    }

    /// Writes the lines, and forgets them. It stops once `output` has more than `limit` bytes.
    pub(crate) fn write(&mut self, text: &Text, output: &mut String, limit: usize) {
        let mut depth: usize = 1;
        let max_indent = if self.is_pseudocode {
            MAX_INDENT
        } else {
            usize::MAX
        };
        let mut remarks = &self.remarks[..];
        for (index, line) in self
            .lines
            .iter()
            .enumerate()
            .filter(|it| !matches!(it.1, Line::Gone))
        {
            depth -= usize::from(matches!(
                line,
                Line::End
                    | Line::Else
                    | Line::If {
                        follows_else: true,
                        ..
                    }
            ));
            (0..depth.min(max_indent)).for_each(|_| output.push_str("    "));
            self.write_line(line, text, output);
            let opens = line.opens();
            match line {
                _ if opens => {
                    output.push_str(" {");
                    while let [(at, comment), later @ ..] = remarks
                        && *at <= index
                    {
                        if *at == index {
                            put!(output; " // ", &text[*comment]);
                        }
                        remarks = later;
                    }
                    output.push('\n');
                }
                Line::Label(_) => output.push_str(":\n"),
                Line::End => output.push('\n'),
                _ => output.push_str(";\n"),
            }
            depth += usize::from(opens);
            if output.len() > limit {
                break;
            }
        }
        self.lines.clear();
        self.clauses.clear();
        self.remarks.clear();
    }

    /// Writes a line up to its semicolon or brace.
    fn write_line(&self, line: &Line, text: &Text, output: &mut String) {
        match *line {
            Line::Declare {
                keyword,
                name,
                ty,
                value,
            } => {
                put!(output; keyword, " ", &text[name]);
                ty.inspect(|&it| put!(output; ": ", &text[it]));
                value.inspect(|&it| put!(output; " = ", &text[it]));
            }
            Line::Assign {
                target,
                value,
                is_integer,
            } => match text.as_update(target, value) {
                Some((sign @ ("+" | "-"), "1" | "1u"))
                    if is_integer && !text[target].starts_with('*') =>
                {
                    put!(output; &text[target], sign, sign)
                }
                Some((operator, right)) => put!(output; &text[target], " ", operator, "= ", right),
                None => put!(output; &text[target], " = ", &text[value]),
            },
            Line::Other(statement) | Line::Jump(statement) | Line::Label(statement) => {
                put!(output; &text[statement])
            }
            Line::Break => put!(output; "break"),
            Line::Continue => put!(output; "continue"),
            Line::Return(None) => put!(output; "return"),
            Line::Return(Some(value)) => put!(output; "return ", &text[value]),
            Line::BreakIf(condition) => put!(output; "break if ", &text[condition]),
            Line::End | Line::Gone => put!(output; "}"),
            Line::If {
                condition,
                follows_else,
                ..
            } => put!(output; if follows_else { "} else if " } else { "if " },
                &text[condition]),
            Line::Else => put!(output; "} else"),
            Line::Switch(selector) => put!(output; "switch ", &text[selector]),
            Line::Case(head) | Line::Counted(head) => put!(output; &text[head]),
            Line::Loop => put!(output; "loop"),
            Line::While(condition) => put!(output; "while ", &text[condition]),
            Line::Continuing => put!(output; "continuing"),
            Line::For {
                initializer,
                condition,
                update,
            } => {
                put!(output; "for (");
                initializer.inspect(|&it| self.write_line(&self.clauses[it], text, output));
                output.push(';');
                condition.inspect(|&it| put!(output; " ", &text[it]));
                output.push_str("; ");
                self.write_line(&self.clauses[update], text, output);
                output.push(')');
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_always_returns_if_each_case_does_and_none_breaks() {
        let always_returns = |first_case: &[Line]| {
            let (any, mut lines) = (Expr::default(), Lines::default());
            lines.lines.extend([Line::Switch(any), Line::Case(any)]);
            lines.lines.extend(first_case);
            lines.lines.extend([
                Line::End,
                Line::Case(any),
                Line::Return(None),
                Line::End,
                Line::End,
            ]);
            lines.always_returns()
        };
        let (test, returns) = (
            Line::If {
                condition: Expr::default(),
                end: 0,
                follows_else: false,
            },
            Line::Return(None),
        );
        assert!(always_returns(&[returns]));
        assert!(always_returns(&[
            test,
            returns,
            Line::Else,
            returns,
            Line::End
        ]));
        assert!(always_returns(&[
            Line::Loop,
            test,
            Line::Break,
            Line::End,
            Line::End,
            returns
        ]));
        assert!(!always_returns(&[]));
        assert!(!always_returns(&[test, returns, Line::End]));
        assert!(!always_returns(&[test, Line::Break, Line::End, returns]));
    }
}
