//! When a construct closes, its lines are rewritten in place to the form that a person would write: `else if`,
//! `while` and `for`, without empty arms or needless jumps.

use super::{Line, Lines, Open};
use crate::print::text::{Expr, Text, join};

impl Lines {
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
}
