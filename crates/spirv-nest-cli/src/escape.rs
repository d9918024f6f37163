//! Keeps names, strings and paths plain text wherever they are printed.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};
use std::path::Path;

/// Whether a character controls a terminal or reorders the text around it, instead of being
/// displayed.
pub(crate) fn is_hidden(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Text with its hidden characters spelled out, as in `\u{1b}`.
pub(crate) struct Visible<T>(pub(crate) T);

impl<'p> Visible<Cow<'p, str>> {
    pub(crate) fn path(path: &'p Path) -> Self {
        Self(path.to_string_lossy())
    }
}

impl<T: AsRef<str>> Display for Visible<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().chars().try_for_each(|letter| {
            if is_hidden(letter) {
                letter.escape_default().fmt(f)
            } else {
                f.write_char(letter)
            }
        })
    }
}
