//! What WGSL demands of a finished function: that it returns on every path, and that it is not nested too deep.

use super::{Line, Lines, MAX_DEPTH};

impl Lines {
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
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::print::text::Expr;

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
