//! Status codes and messages, and the boundary that every call goes through.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use spirv_nest_passes::{Obstacle, PassError};

use crate::arena::c_string;

/// How a call ended.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum SpirvNestStatus {
    /// The call succeeded.
    Ok = 0,
    /// An argument is null.
    NullArgument = 1,
    /// An argument names no profile, or is not the kind of id that the call needs.
    InvalidArgument = 2,
    /// The bytes are not a SPIR-V module, or exceed a limit.
    Unreadable = 3,
    /// The function's control flow is not structured. `spirv_nest_restructure` may fix that.
    NoTree = 4,
    /// The module cannot be rewritten or translated.
    CannotRewrite = 5,
    /// A bug in spirv-nest stopped the call. Every handle is still valid.
    Internal = 6,
    /// The answer depends on an instruction whose operands this release does not know.
    UnknownOperands = 7,
    /// The two modules differ.
    Differs = 8,
    /// No proof was found that the two modules behave alike, though they may.
    NoProof = 9,
    /// The module's interface is malformed, or its reflection would be over a limit.
    CannotReflect = 10,
    /// The stages conflict, or one uses what a pipeline layout cannot describe.
    NoLayout = 11,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// The message of the last call that failed on this thread, in UTF-8. It is never null, and stays
/// valid until another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_message() -> *const c_char {
    let message = MESSAGE.try_with(|message| message.borrow().as_ptr());
    message.unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

pub(crate) struct Failure {
    status: SpirvNestStatus,
    text: String,
    /// The index of the module that has the obstacles, among the stages of a pipeline.
    stage: usize,
    obstacles: Vec<Obstacle>,
}

impl Failure {
    /// The failure of a pass that can report obstacles, in one of several stages or in a single module.
    pub(crate) fn of_pass(error: PassError, stage: Option<usize>) -> Self {
        let prefix = stage.map_or_else(String::new, |it| format!("stage {it}: "));
        let mut failure = SpirvNestStatus::CannotRewrite.because(format_args!("{prefix}{error}"));
        if let PassError::Obstacles(obstacles) = error {
            (failure.stage, failure.obstacles) = (stage.unwrap_or(0), obstacles);
        }
        failure
    }
}

impl SpirvNestStatus {
    pub(crate) fn because(self, cause: impl Display) -> Failure {
        Failure {
            status: self,
            text: cause.to_string(),
            stage: 0,
            obstacles: Vec::new(),
        }
    }
}

/// Runs the body of an exported function, so that no panic unwinds into its caller.
pub(crate) fn guard(body: impl FnOnce() -> Result<(), Failure>) -> SpirvNestStatus {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref().copied()).unwrap_or_default();
        Err(SpirvNestStatus::Internal.because(format_args!("spirv-nest panicked: {text}")))
    });
    let Err(failure) = outcome else {
        return SpirvNestStatus::Ok;
    };
    // This fails only while the thread is exiting, when only the status can be returned.
    let _ = MESSAGE.try_with(|message| message.replace(c_string(&failure.text)));
    crate::obstacles::keep(failure.stage, &failure.obstacles);
    failure.status
}

pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Result<T, Failure> {
    let null = || SpirvNestStatus::NullArgument.because(format_args!("`{name}` is null"));
    argument.ok_or_else(null)
}

/// Sets an output to null or zero, which is its value if the call fails.
pub(crate) fn cleared<T: Default>(output: Option<&mut MaybeUninit<T>>) -> Option<&mut T> {
    output.map(|output| output.write(T::default()))
}
