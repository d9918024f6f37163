use std::fmt;

use super::{Layout, Role};

/// An instruction's opcode. It can hold any number, even one that this release does not know.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// The name without its `Op`, such as `IAdd`, or `None` for an unknown opcode.
    pub fn name(self) -> Option<&'static str> {
        self.form().map(|form| form.name)
    }

    /// Whether this is one of the twelve opcodes that end a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.role() == Role::Terminator
    }

    /// The opcode's role in a module. For `OpExtInst`, it says nothing about the extended
    /// instruction.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn role(self) -> Role {
        Layout::of(self).role
    }

    #[inline]
    pub(crate) fn declares_type(self) -> bool {
        self.role() == Role::Type
    }

    #[inline]
    pub(crate) fn is_variable(self) -> bool {
        self.role() == Role::Variable
    }

    #[inline]
    pub(crate) fn is_merge(self) -> bool {
        self.role() == Role::Merge
    }

    /// Whether this is `OpLine` or `OpNoLine`.
    #[inline]
    pub(crate) fn is_line_marker(self) -> bool {
        self.role() == Role::Marker
    }

    #[inline]
    pub(crate) fn is_extended(self) -> bool {
        self.role() == Role::Extended
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "Op{name}"),
            None => write!(f, "unknown opcode {}", self.0),
        }
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
