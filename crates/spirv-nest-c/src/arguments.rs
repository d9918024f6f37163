//! Arrays and strings that the caller passes.

use std::ffi::{CStr, c_char};

use crate::status::{Failure, SpirvNestStatus, required};

/// # Safety
///
/// `first` must be null or point to `count` items that outlive the slice.
pub(crate) unsafe fn slice<'a, T>(
    first: *const T,
    count: usize,
    name: &str,
) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    let first = required((!first.is_null()).then_some(first), name)?;
    // SAFETY: the pointer is not null, and the caller promises the items.
    Ok(unsafe { std::slice::from_raw_parts(first, count) })
}

/// # Safety
///
/// `text` must be null or a string that outlives the result.
pub(crate) unsafe fn optional_str<'a>(text: *const c_char) -> Result<Option<&'a str>, Failure> {
    // SAFETY: the pointer is not null, and the caller promises the string.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    (text.transpose()).map_err(|_| SpirvNestStatus::InvalidArgument.because("a name is not UTF-8"))
}
