//! Holds an interrupt back while a file is being replaced. For that moment it has a temporary name, which
//! would otherwise stay.

use std::sync::{PoisonError, RwLock};

static REPLACING: RwLock<()> = RwLock::new(());

/// Runs `work`, which no interrupt cuts short.
pub(crate) fn deferred<T>(work: impl FnOnce() -> T) -> T {
    let _guard = REPLACING.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// Leaves the signals to one thread. It must be called before any other starts.
#[cfg(target_os = "linux")]
pub(crate) fn watch() {
    use nix::sys::signal::{SigSet, Signal, raise};

    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]);
    let pass_on = move || -> nix::Result<()> {
        loop {
            let signal = signals.wait()?;
            let _guard = REPLACING.write();
            // This ends the process, unless its parent has it ignore the signal.
            signals.thread_unblock()?;
            raise(signal)?;
            signals.thread_block()?;
        }
    };
    if signals.thread_block().is_ok() && std::thread::Builder::new().spawn(pass_on).is_err() {
        let _ = signals.thread_unblock();
    }
}
