//! Panics as errors, so that one bad module does not end a campaign.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, bail};

/// Runs `work`, turning a panic into an error that holds its message.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied());
        bail!("panic: {}", message.unwrap_or("no message"))
    })
}
