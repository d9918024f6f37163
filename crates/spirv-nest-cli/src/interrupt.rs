//! Defers an interrupt while files are being replaced. Exiting at that moment would leave a
//! temporary file behind, or replace only one of two files that belong together.

use std::cell::Cell;
use std::sync::{OnceLock, PoisonError, RwLock};

/// Shared by the threads that replace files, and taken exclusively by an interrupt.
static REPLACING: RwLock<()> = RwLock::new(());

static LAST_ACTION: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

thread_local! {
    /// Whether this thread holds [`REPLACING`]. Taking it twice could deadlock.
    static HOLDS_LOCK: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and defers any interrupt until it is done. `work` must not wait for another
/// process.
pub(crate) fn deferred<T>(work: impl FnOnce() -> T) -> T {
    if HOLDS_LOCK.replace(true) {
        return work();
    }
    let _guard = REPLACING.read().unwrap_or_else(PoisonError::into_inner);
    let result = work();
    HOLDS_LOCK.set(false);
    result
}

/// Registers `action` to run on an interrupt, once all [`deferred`] work is over. A process can
/// have only one such action.
pub(crate) fn before_exit(action: impl Fn() + Send + Sync + 'static) {
    let is_first = LAST_ACTION.set(Box::new(action)).is_ok();
    assert!(is_first, "an action for interrupts is already set");
}

/// Starts the one thread that handles signals. This must be called before any other thread starts.
#[cfg(target_os = "linux")]
pub(crate) fn watch() {
    use nix::sys::signal::{SigSet, Signal, raise};

    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]);
    let pass_on = move || -> nix::Result<()> {
        HOLDS_LOCK.set(true);
        loop {
            let signal = signals.wait()?;
            let _guard = REPLACING.write();
            if let Some(action) = LAST_ACTION.get() {
                action();
            }
            // This ends the process, unless its parent has set the signal to be ignored.
            signals.thread_unblock()?;
            raise(signal)?;
            signals.thread_block()?;
        }
    };
    if signals.thread_block().is_ok() && std::thread::Builder::new().spawn(pass_on).is_err() {
        let _ = signals.thread_unblock();
    }
}
