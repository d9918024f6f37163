//! Holds an interrupt back while files are being replaced. For that moment a file has a temporary name,
//! which would otherwise stay, and files that belong together disagree.

use std::cell::Cell;
use std::sync::{OnceLock, PoisonError, RwLock};

/// Shared by the threads that replace files, and taken exclusively by an interrupt.
static REPLACING: RwLock<()> = RwLock::new(());

static LAST_ACTION: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

thread_local! {
    /// Whether this thread holds [`REPLACING`]. Taking it twice could deadlock.
    static HOLDS_LOCK: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, which no interrupt cuts short. It must not wait for another process.
pub(crate) fn deferred<T>(work: impl FnOnce() -> T) -> T {
    if HOLDS_LOCK.replace(true) {
        return work();
    }
    let _guard = REPLACING.read().unwrap_or_else(PoisonError::into_inner);
    let result = work();
    HOLDS_LOCK.set(false);
    result
}

/// Has `action` run on an interrupt, once all [`deferred`] work is over. A process has one such action.
pub(crate) fn before_exit(action: impl Fn() + Send + Sync + 'static) {
    let is_first = LAST_ACTION.set(Box::new(action)).is_ok();
    assert!(is_first, "an action for interrupts is already set");
}

/// Leaves the signals to one thread. It must be called before any other starts.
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
