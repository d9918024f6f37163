//! Writes lines as indented text.

use super::{Line, Lines};
use crate::print::text::{Text, put};

/// The depth at which the indentation of pseudocode stops growing, so that the text stays linear in size.
const MAX_INDENT: usize = 32;

impl Lines {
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
