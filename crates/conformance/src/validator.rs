//! `spirv-val` and `spirv-as` in process, through the C interface of SPIRV-Tools.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{ptr, slice};

use anyhow::{Result, bail, ensure};
use libloading::Library;

use crate::program::{self, SPIRV_TOOLS};

/// The validator's verdicts change from release to release. `check` matches this release.
const RELEASE: &str = "2026.4";

const SPIRV_1_3: u32 = 0x1_0300;
const UNIVERSAL_1_6: c_int = 24;
const PRESERVE_NUMERIC_IDS: u32 = 2;

/// The validator options that accept more than the specification does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags {
    /// `--scalar-block-layout`
    pub scalar_block_layout: bool,
    /// `--before-hlsl-legalization`
    pub before_hlsl_legalization: bool,
}

impl Flags {
    /// No flag.
    pub const STRICT: Self = Self::new(false, false);
    /// Only `--scalar-block-layout`, which relaxes no control flow rule.
    pub const SCALAR_LAYOUT: Self = Self::new(true, false);
    /// Only `--before-hlsl-legalization`.
    pub const BEFORE_HLSL: Self = Self::new(false, true);
    /// Both flags.
    pub const LENIENT: Self = Self::new(true, true);

    const fn new(scalar_block_layout: bool, before_hlsl_legalization: bool) -> Self {
        Self {
            scalar_block_layout,
            before_hlsl_legalization,
        }
    }
}

/// The SPIRV-Tools library that belongs to the `spirv-val` on `PATH`.
pub struct Validator {
    api: Api,
}

impl Validator {
    /// Loads the library, and refuses any release but the expected one.
    pub fn load() -> Result<Self> {
        let library = program::library("SPIRV-Tools-shared", SPIRV_TOOLS)?;
        // SAFETY: the library is SPIRV-Tools.
        let api = unsafe { Api::new(library) }?;
        // SAFETY: the string is static and ends in a null.
        let release = unsafe { CStr::from_ptr((api.version)()) }.to_string_lossy();
        ensure!(
            release.starts_with(RELEASE),
            "spirv-val is {release}: install {SPIRV_TOOLS}"
        );
        Ok(Self { api })
    }

    /// Validates the module. The error is the validator's first diagnostic.
    pub fn validate(&self, words: &[u32], flags: Flags) -> Result<()> {
        let api = &self.api;
        // SPIRV-Tools takes either byte order, but misreads strings in the foreign one.
        let words = crate::in_native_order(words);
        let binary = Binary {
            words: words.as_ptr(),
            count: words.len(),
        };
        // SAFETY: `binary` borrows `words` for the call, and the options are destroyed once.
        unsafe {
            let options = (api.create_options)();
            (api.set_scalar_block_layout)(options, flags.scalar_block_layout);
            (api.set_before_hlsl_legalization)(options, flags.before_hlsl_legalization);
            let verdict = self.call(UNIVERSAL_1_6, |context, diagnostic| {
                (api.validate)(context, options, &binary, diagnostic)
            });
            (api.destroy_options)(options);
            verdict
        }
    }

    /// The fewest flags under which the module is valid. If it is invalid even with all flags, the
    /// result is that error.
    ///
    /// A rewrite's output must be valid under the flags that its input needed.
    pub fn strictest_flags(&self, words: &[u32]) -> Result<Flags> {
        [Flags::STRICT, Flags::SCALAR_LAYOUT, Flags::BEFORE_HLSL]
            .into_iter()
            .find(|&flags| self.validate(words, flags).is_ok())
            .map_or_else(
                || {
                    self.validate(words, Flags::LENIENT)
                        .map(|()| Flags::LENIENT)
                },
                Ok,
            )
    }

    /// Assembles text of any version, and marks it as SPIR-V 1.3. Ids that are written as numbers keep them.
    pub fn assemble(&self, text: &str) -> Result<Vec<u32>> {
        let api = &self.api;
        let (start, length) = (text.as_ptr().cast(), text.len());
        let mut binary = ptr::null_mut();
        // SAFETY: on success `binary` points at `count` words, which are copied before it is freed.
        unsafe {
            self.call(UNIVERSAL_1_6, |context, diagnostic| {
                (api.assemble)(
                    context,
                    start,
                    length,
                    PRESERVE_NUMERIC_IDS,
                    &mut binary,
                    diagnostic,
                )
            })?;
            let mut words = slice::from_raw_parts((*binary).words, (*binary).count).to_vec();
            (api.destroy_binary)(binary);
            words[1] = SPIRV_1_3;
            Ok(words)
        }
    }

    /// Calls `function` with a context and a place for a diagnostic. If the call fails, the
    /// diagnostic becomes the error.
    fn call(
        &self,
        environment: c_int,
        function: impl FnOnce(Handle, *mut *mut Diagnostic) -> c_int,
    ) -> Result<()> {
        let api = &self.api;
        let mut diagnostic = ptr::null_mut();
        // SAFETY: the diagnostic is null or the library's own, and is read before it is freed.
        let (status, message) = unsafe {
            let context = (api.create_context)(environment);
            let status = function(context, &mut diagnostic);
            let message = diagnostic
                .as_ref()
                .map(|it| CStr::from_ptr(it.message).to_string_lossy().into_owned());
            (api.destroy_diagnostic)(diagnostic);
            (api.destroy_context)(context);
            (status, message)
        };
        match (status, message) {
            (0, _) => Ok(()),
            (_, Some(message)) => bail!("{}", message.trim_end()),
            (_, None) => bail!("SPIRV-Tools failed with status {status}"),
        }
    }
}

type Handle = *mut c_void;

#[repr(C)]
struct Binary {
    words: *const u32,
    count: usize,
}

#[repr(C)]
struct Diagnostic {
    position: [usize; 3],
    message: *const c_char,
    is_text_source: bool,
}

/// The functions of `libspirv.h` that are used here, and the library that keeps them loaded.
struct Api {
    version: unsafe extern "C" fn() -> *const c_char,
    create_context: unsafe extern "C" fn(c_int) -> Handle,
    destroy_context: unsafe extern "C" fn(Handle),
    create_options: unsafe extern "C" fn() -> Handle,
    destroy_options: unsafe extern "C" fn(Handle),
    set_scalar_block_layout: unsafe extern "C" fn(Handle, bool),
    set_before_hlsl_legalization: unsafe extern "C" fn(Handle, bool),
    validate: unsafe extern "C" fn(Handle, Handle, *const Binary, *mut *mut Diagnostic) -> c_int,
    assemble: unsafe extern "C" fn(
        Handle,
        *const c_char,
        usize,
        u32,
        *mut *mut Binary,
        *mut *mut Diagnostic,
    ) -> c_int,
    destroy_binary: unsafe extern "C" fn(*mut Binary),
    destroy_diagnostic: unsafe extern "C" fn(*mut Diagnostic),
    _library: Library,
}

impl Api {
    /// # Safety
    ///
    /// `library` must be SPIRV-Tools.
    unsafe fn new(library: Library) -> Result<Self, libloading::Error> {
        // SAFETY: each field has the type that `libspirv.h` declares for its symbol.
        unsafe {
            Ok(Self {
                version: *library.get(b"spvSoftwareVersionString")?,
                create_context: *library.get(b"spvContextCreate")?,
                destroy_context: *library.get(b"spvContextDestroy")?,
                create_options: *library.get(b"spvValidatorOptionsCreate")?,
                destroy_options: *library.get(b"spvValidatorOptionsDestroy")?,
                set_scalar_block_layout: *library
                    .get(b"spvValidatorOptionsSetScalarBlockLayout")?,
                set_before_hlsl_legalization: *library
                    .get(b"spvValidatorOptionsSetBeforeHlslLegalization")?,
                validate: *library.get(b"spvValidateWithOptions")?,
                assemble: *library.get(b"spvTextToBinaryWithOptions")?,
                destroy_binary: *library.get(b"spvBinaryDestroy")?,
                destroy_diagnostic: *library.get(b"spvDiagnosticDestroy")?,
                _library: library,
            })
        }
    }
}
