//! Owns the records, arrays and strings that a handle lends to C.

use std::any::Any;
use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::ptr;

use spirv_nest::{Id, SourceLine};

/// Storage with stable addresses. Everything is in a `Vec`, whose elements stay in place when the
/// `Vec` itself moves.
#[derive(Default)]
pub(crate) struct Arena {
    kept: Vec<Box<dyn Any>>,
    strings: HashMap<String, Vec<u8>>,
}

impl Arena {
    /// Keeps `items`, and returns their address and count. The address is null if there are none.
    pub(crate) fn array<T: 'static>(&mut self, items: Vec<T>) -> (*const T, usize) {
        if items.is_empty() {
            return (ptr::null(), 0);
        }
        let array = (items.as_ptr(), items.len());
        self.kept.push(Box::new(items));
        array
    }

    pub(crate) fn one<T: 'static>(&mut self, item: T) -> *const T {
        self.array(vec![item]).0
    }

    /// Keeps `item`, and returns its address, or null for `None`.
    pub(crate) fn optional<T: 'static>(&mut self, item: Option<T>) -> *const T {
        item.map_or(ptr::null(), |item| self.one(item))
    }

    pub(crate) fn ids(&mut self, ids: impl IntoIterator<Item = Id>) -> (*const u32, usize) {
        self.array(ids.into_iter().map(|id| id.0).collect())
    }

    /// Links `items` through the field that `next` gives, and returns the first.
    pub(crate) fn list<T: 'static>(
        &mut self,
        items: Vec<T>,
        next: fn(&mut T) -> &mut *const T,
    ) -> *const T {
        items.into_iter().rfold(ptr::null(), |rest, mut item| {
            *next(&mut item) = rest;
            self.one(item)
        })
    }

    pub(crate) fn text(&mut self, text: &str) -> *const c_char {
        let entry = self.strings.entry(text.to_owned());
        let bytes = entry.or_insert_with(|| c_string(text).into_bytes_with_nul());
        bytes.as_ptr().cast()
    }

    /// Keeps `text` as a C string, and returns its address, or null for `None`.
    pub(crate) fn optional_text(&mut self, text: Option<&str>) -> *const c_char {
        text.map_or(ptr::null(), |text| self.text(text))
    }

    /// A file's name and a line, or null and zero.
    pub(crate) fn source_line(&mut self, line: Option<SourceLine<'_>>) -> (*const c_char, u32) {
        line.map_or((ptr::null(), 0), |it| (self.text(it.file()), it.line()))
    }
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).expect("it has no zero byte")
}
