//! JSON that is safe to print on a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use spirv_nest::SourceLine;

use crate::escape::is_hidden;

/// Writes `value` on one line.
pub(crate) fn write(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, NothingHidden))?)
}

/// A formatter that escapes every character that a terminal would not display. JSON itself requires
/// that only for the first 32 control characters.
struct NothingHidden;

impl Formatter for NothingHidden {
    fn write_string_fragment<W>(&mut self, out: &mut W, mut text: &str) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        while let Some((at, letter)) = text.char_indices().find(|&(_, letter)| is_hidden(letter)) {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(letter))?;
            text = &text[at + letter.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}

/// A source line, in the form that every JSON output uses.
#[derive(Serialize)]
pub(crate) struct Source<'m> {
    file: &'m str,
    line: u32,
}

impl<'m> Source<'m> {
    pub(crate) fn new(place: SourceLine<'m>) -> Self {
        Self {
            file: place.file(),
            line: place.line(),
        }
    }
}
