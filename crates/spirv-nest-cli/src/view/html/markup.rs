//! Puts text from a module into HTML, so that it stays text.

use std::fmt::{self, Display};

use crate::escape::Visible;

/// Displays text escaped for an element's content or a quoted attribute.
pub(super) struct Escaped<'t>(pub(super) &'t str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while let Some(at) = rest.find(['&', '<', '>', '"', '\t']) {
            write!(f, "{}&#{};", Visible(&rest[..at]), rest.as_bytes()[at])?;
            rest = &rest[at + 1..];
        }
        Visible(rest).fmt(f)
    }
}

/// Displays a message as escaped HTML, in which text between backticks is code.
pub(super) struct Prose<'t>(pub(super) &'t str);

impl Display for Prose<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .split('`')
            .enumerate()
            .try_for_each(|(index, part)| match index % 2 {
                0 => Escaped(part).fmt(f),
                _ => write!(f, "<code>{}</code>", Escaped(part)),
            })
    }
}

/// Displays a path as escaped HTML. Its folder is an element, which is shortened if space runs out.
pub(super) struct FilePath<'t>(pub(super) &'t str);

impl Display for FilePath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = file_name(self.0);
        match &self.0[..self.0.len() - file.len()] {
            "" => Ok(()),
            folder => write!(f, "<span class=folder>{}</span>", Escaped(folder)),
        }?;
        Escaped(file).fmt(f)
    }
}

/// The last part of a path. A module's paths may come from any system, so both separators count.
pub(super) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Displays an attribute with a number for its value, or nothing if there is no value.
pub(super) struct Attribute(pub(super) &'static str, pub(super) Option<usize>);

impl Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.1.map_or(Ok(()), |it| write!(f, " {}={it}", self.0))
    }
}
