//! The elements that group the listing's lines.
//!
//! Each function is a `section`, and each construct is a `details` element, called a box, that can fold.
//! Long runs of lines are also divided into chunks, which a browser lays out only when they come into
//! view. That keeps the cost of scrolling and folding independent of the size of the module.

use std::fmt::{self, Write};
use std::mem;

use spirv_nest::ConstructKind;

use crate::view::{MAX_BOX_DEPTH, MAX_INDENT};

/// A new chunk starts after this many lines, unless a box that started in the old one is still open.
pub(super) const CHUNK_LINES: usize = 100;

/// The columns of indentation at a depth of the text form.
pub(super) fn columns(depth: usize) -> usize {
    2 * depth.min(MAX_INDENT)
}

/// An element that is open: the listing itself, a function or a box.
struct Frame {
    element: &'static str,
    /// The column of its left edge.
    inset: usize,
    /// How many lines the listing had when the frame, or its current chunk, started.
    chunk_start: usize,
    has_open_chunk: bool,
}

/// Writes the tags that open and close functions, boxes and chunks.
#[derive(Default)]
pub(super) struct Boxes {
    frames: Vec<Frame>,
    /// How many open constructs are nested too deeply to get a box.
    unboxed: usize,
    lines: usize,
}

impl Boxes {
    /// Opens an element that holds functions or lines, and is not indented.
    pub(super) fn open(
        &mut self,
        element: &'static str,
        attributes: &str,
        out: &mut dyn Write,
    ) -> fmt::Result {
        self.start_chunk_if_due(out)?;
        self.push(element, 0);
        writeln!(out, "<{element}{attributes}>")
    }

    /// Closes the innermost element.
    pub(super) fn close(&mut self, out: &mut dyn Write) -> fmt::Result {
        let frame = self.frames.pop().expect("an element is open");
        let chunk = if frame.has_open_chunk { "</div>" } else { "" };
        writeln!(out, "{chunk}</{}>", frame.element)
    }

    /// Call this before each line. Returns the element that the line must be.
    pub(super) fn start_line(
        &mut self,
        depth: usize,
        opens: Option<ConstructKind>,
        out: &mut dyn Write,
    ) -> Result<&'static str, fmt::Error> {
        self.start_chunk_if_due(out)?;
        self.lines += 1;
        let Some(kind) = opens else {
            return Ok("p");
        };
        // Two of the frames are the listing and the function.
        if self.frames.len() >= MAX_BOX_DEPTH + 2 {
            self.unboxed += 1;
            return Ok("p");
        }
        let (kind, margin, inset) = (kind.name(), self.indentation(depth), columns(depth));
        self.push("details", inset);
        write!(
            out,
            "<details open class={kind} style=margin-left:{margin}ch;--inset:{inset}ch>"
        )?;
        Ok("summary")
    }

    /// Call this after the last line of a construct.
    pub(super) fn end_construct(&mut self, out: &mut dyn Write) -> fmt::Result {
        match self.unboxed.checked_sub(1) {
            Some(unboxed) => self.unboxed = unboxed,
            None => self.close(out)?,
        }
        Ok(())
    }

    /// The columns from the left edge of the innermost box to the start of a line at `depth`.
    pub(super) fn indentation(&self, depth: usize) -> usize {
        columns(depth) - self.frames.last().map_or(0, |it| it.inset)
    }

    fn push(&mut self, element: &'static str, inset: usize) {
        self.frames.push(Frame {
            element,
            inset,
            chunk_start: self.lines,
            has_open_chunk: false,
        });
    }

    fn start_chunk_if_due(&mut self, out: &mut dyn Write) -> fmt::Result {
        let (lines, frame) = (self.lines, self.frames.last_mut());
        let Some(frame) = frame.filter(|it| lines - it.chunk_start >= CHUNK_LINES) else {
            return Ok(());
        };
        frame.chunk_start = lines;
        if mem::replace(&mut frame.has_open_chunk, true) {
            out.write_str("</div>")?;
        }
        out.write_str("<div class=chunk>")
    }
}
