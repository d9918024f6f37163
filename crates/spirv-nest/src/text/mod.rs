//! The text form, for people.
//!
//! To print one function, use `Display` on its [`RegionTree`]. A [`Printer`] also prints declarations, outlines,
//! functions without a tree and single instructions. It tells its [`Sink`] what each piece of text is, so that the
//! sink can add colours or links.
//!
//! Names and strings from the module are escaped for a terminal. The wording is for reading,
//! not for parsing, and may change between releases.

mod construct;
mod function;
mod globals;
mod instruction;
mod operand;
mod path;
mod spelling;

use std::fmt::{self, Write};

pub(crate) use spelling::Name;

use crate::analysis::{Divergence, TripCounts};
use crate::binary::Id;
use crate::limits::MAX_INDENT;
use crate::module::{Module, SourceLine};
use crate::tree::{ConstructKind, RegionTree};

/// What a piece of text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// Punctuation, space and enumerants.
    Plain,
    /// A word of the structure, such as `loop` or `break`.
    Keyword,
    /// An instruction's name.
    Opcode,
    /// A type.
    Type,
    /// A constant or a literal.
    Constant,
    /// A comment.
    Comment,
    /// The name of this value or function, where it is defined.
    Definition(Id),
    /// The name of this value or function, where it is used.
    Use(Id),
    /// This label, where its block starts.
    Label(Id),
    /// This label, where a jump names it.
    Target(Id),
    /// The mark of a divergent branch or loop.
    Divergence,
}

/// What a [`Sink`] is told of a line before its text: its indentation, and the part of the module that it shows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Line {
    depth: usize,
    offset: Option<usize>,
    opens: Option<ConstructKind>,
    closes: bool,
}

impl Line {
    fn at(offset: usize) -> Self {
        Self {
            offset: Some(offset),
            ..Self::default()
        }
    }

    /// Its level of indentation.
    pub fn depth(self) -> usize {
        self.depth
    }

    /// The word offset of the label or instruction that it shows. The heading of an `if` or a
    /// `switch` shows the header's terminator.
    pub fn offset(self) -> Option<usize> {
        self.offset
    }

    /// The kind of construct that it is the first line of.
    pub fn opens(self) -> Option<ConstructKind> {
        self.opens
    }

    /// Whether it is the last line of a construct.
    pub fn closes(self) -> bool {
        self.closes
    }
}

/// Receives a [`Printer`]'s text. Every [`fmt::Write`] is a sink that ignores the styles.
pub trait Sink {
    /// Takes one piece of text.
    ///
    /// # Errors
    ///
    /// An error ends the printing, and is passed to its caller.
    fn put(&mut self, style: Style, text: &str) -> fmt::Result;

    /// Starts a line. By default that writes its indentation, which stops growing at some depth.
    ///
    /// # Errors
    ///
    /// As for [`Sink::put`].
    fn start_line(&mut self, line: Line) -> fmt::Result {
        self.put(Style::Plain, indentation(line.depth))
    }

    /// Ends a line. By default that writes a line feed.
    ///
    /// # Errors
    ///
    /// As for [`Sink::put`].
    fn end_line(&mut self) -> fmt::Result {
        self.put(Style::Plain, "\n")
    }
}

fn indentation(depth: usize) -> &'static str {
    const SPACES: &str = match str::from_utf8(&[b' '; 2 * MAX_INDENT]) {
        Ok(spaces) => spaces,
        Err(_) => unreachable!(),
    };
    &SPACES[..2 * depth.min(MAX_INDENT)]
}

impl<W: Write> Sink for W {
    fn put(&mut self, _: Style, text: &str) -> fmt::Result {
        self.write_str(text)
    }
}

/// Prints parts of one module. Each method fails only if the sink does.
pub struct Printer<'p> {
    module: &'p Module<'p>,
    sink: &'p mut dyn Sink,
    is_outline: bool,
    divergence: Option<&'p Divergence<'p>>,
    trip_counts: Option<&'p TripCounts>,
    depth: usize,
    column: usize,
    /// The last source line that was printed in this block.
    source_line: Option<SourceLine<'p>>,
    scratch: String,
}

impl<'p> Printer<'p> {
    /// Where comments start, unless the line is longer.
    const COMMENT_COLUMN: usize = 64;

    /// A printer that writes to `sink`.
    pub fn new(module: &'p Module<'p>, sink: &'p mut dyn Sink) -> Self {
        let scratch = String::new();
        Self {
            module,
            sink,
            is_outline: false,
            divergence: None,
            trip_counts: None,
            depth: 0,
            column: 0,
            source_line: None,
            scratch,
        }
    }

    /// Whether to leave out straight-line instructions.
    #[must_use]
    pub fn outline(self, is_outline: bool) -> Self {
        Self { is_outline, ..self }
    }

    /// Marks the divergent branches and loops.
    #[must_use]
    pub fn divergence(self, divergence: &'p Divergence<'p>) -> Self {
        Self {
            divergence: Some(divergence),
            ..self
        }
    }

    /// Shows how often each loop can run, where that has been proved.
    #[must_use]
    pub fn trip_counts(self, trip_counts: &'p TripCounts) -> Self {
        Self {
            trip_counts: Some(trip_counts),
            ..self
        }
    }

    fn mark_divergent(&mut self, test: impl FnOnce(&Divergence<'p>) -> bool) -> fmt::Result {
        if self.divergence.is_some_and(test) {
            self.plain(" ")?;
            self.put(Style::Divergence, "(divergent)")?;
        }
        Ok(())
    }

    fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        self.column += text.chars().count();
        self.sink.put(style, text)
    }

    fn plain(&mut self, text: &str) -> fmt::Result {
        self.put(Style::Plain, text)
    }

    fn keyword(&mut self, text: &str) -> fmt::Result {
        self.put(Style::Keyword, text)
    }

    /// Puts formatted text as one piece.
    fn format(&mut self, style: Style, text: impl fmt::Display) -> fmt::Result {
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.clear();
        let result = write!(scratch, "{text}").and_then(|()| self.put(style, &scratch));
        self.scratch = scratch;
        result
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.plain(", ")?;
            }
            print(self, item)?;
        }
        Ok(())
    }

    fn start_line(&mut self, line: Line) -> fmt::Result {
        self.column = indentation(self.depth).len();
        self.sink.start_line(Line {
            depth: self.depth,
            ..line
        })
    }

    fn indent(&mut self) -> fmt::Result {
        self.start_line(Line::default())
    }

    fn end_line(&mut self) -> fmt::Result {
        self.sink.end_line()
    }

    /// Ends the line. If `line` differs from the last source line that was printed, a comment names it.
    fn end_line_at(&mut self, line: Option<SourceLine<'p>>) -> fmt::Result {
        if let Some(line) = line.filter(|&line| self.source_line != Some(line)) {
            self.source_line = Some(line);
            let width = Self::COMMENT_COLUMN.saturating_sub(self.column).max(2);
            let file = line
                .file()
                .rsplit(['/', '\\'])
                .next()
                .unwrap_or_default()
                .escape_debug();
            self.format(Style::Plain, format_args!("{:width$}", ""))?;
            self.format(Style::Comment, format_args!("// {file}:{}", line.line()))?;
        }
        self.end_line()
    }
}

impl fmt::Display for RegionTree<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer::new(self.function().module(), f).tree(self)
    }
}
