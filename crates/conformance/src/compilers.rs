//! Builds the test kit's programs with glslang, Slang and `spirv-opt`, as users build their shaders.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::{fs, ptr, slice};

use anyhow::{Context, Result, ensure};
use libloading::Library;
use testkit::programs::{Language, Program as Source, Stage};

use crate::program::{Program, SPIRV_TOOLS};
use crate::validator::Validator;

const SLANG: &str = "../../target/slang/slangpy/libslang-compiler.so.0.2026.12";

/// How one program is built. Any 24 consecutive seeds cover each combination once.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// The source language. Half of the programs are GLSL, and the others HLSL, of which Slang builds half.
    pub language: Language,
    /// Whether Slang builds the program. Otherwise glslang does.
    pub is_for_slang: bool,
    /// Whether `spirv-opt -O` follows.
    pub is_optimized: bool,
    /// None, `-g` or `-gVS`.
    pub debug_level: usize,
}

impl Recipe {
    /// The language and settings with which the program of this seed is compiled.
    pub fn of(seed: u64) -> Self {
        Self {
            language: if seed % 4 < 2 {
                Language::Glsl
            } else {
                Language::Hlsl
            },
            is_for_slang: seed % 4 == 3,
            is_optimized: seed / 4 % 2 == 1,
            debug_level: (seed / 8 % 3) as usize,
        }
    }
}

/// Runs glslang, Slang and `spirv-opt`.
pub struct Compilers {
    glslang: Program,
    optimizer: Program,
    slang: Slang,
    validator: Validator,
    /// The modules that have been compiled, by their source text and stage.
    cache: RefCell<HashMap<(String, String), Vec<u8>>>,
}

impl Compilers {
    /// Finds glslang and `spirv-opt` on `PATH`, and Slang where `.ci/run` puts it.
    pub fn find() -> Result<Self> {
        Ok(Self {
            glslang: Program::find("glslang", "conda-forge's glslang")?,
            optimizer: Program::find("spirv-opt", SPIRV_TOOLS)?,
            validator: Validator::load()?,
            cache: RefCell::default(),
            slang: Slang::load().context("install PyPI's slangpy 0.43.1 into target/slang")?,
        })
    }

    /// The module of one program.
    pub fn build(&self, source: &Source, recipe: Recipe) -> Result<Vec<u8>> {
        self.build_text(&source.source(recipe.language), source.stage, recipe)
    }

    /// The module of a shader in the recipe's language, whose entry point is `main`.
    pub fn build_text(&self, text: &str, stage: Stage, recipe: Recipe) -> Result<Vec<u8>> {
        let is_compute = stage == Stage::Compute;
        let module = if recipe.is_for_slang {
            let stage = if is_compute { "compute" } else { "fragment" };
            self.slang.compile(
                text,
                &["-stage", stage, ["-g0", "-g1", "-g2"][recipe.debug_level]],
            )?
        } else {
            let mut flags = vec!["-S", if is_compute { "comp" } else { "frag" }];
            flags.extend([None, Some("-g"), Some("-gVS")][recipe.debug_level]);
            if recipe.language == Language::Hlsl {
                flags.extend(["-D", "-e", "main", "-Od"]);
            }
            self.glslang(text, &flags)?
        };
        // Slang emits invalid code for some switch cases that fall through, and `spirv-opt` refuses that
        // code.
        let is_valid = || {
            self.validator
                .strictest_flags(&testkit::to_words(&module))
                .is_ok()
        };
        if recipe.is_optimized && is_valid() {
            self.optimize_fully(&module)
        } else {
            Ok(module)
        }
    }

    /// Compiles for Vulkan 1.1. `flags` must name the stage.
    pub fn glslang(&self, text: &str, flags: &[&str]) -> Result<Vec<u8>> {
        self.glslang.convert(
            &[&["--quiet", "--target-env", "vulkan1.1"], flags].concat(),
            text.as_bytes(),
        )
    }

    /// As [`glslang`](Self::glslang) for one stage, but compiles each text only once.
    pub fn glslang_cached(&self, text: &str, stage: &str) -> Result<Vec<u8>> {
        let key = (text.to_owned(), stage.to_owned());
        if let Some(bytes) = self.cache.borrow().get(&key) {
            return Ok(bytes.clone());
        }
        let bytes = self.glslang(text, &["-S", stage])?;
        self.cache.borrow_mut().insert(key, bytes.clone());
        Ok(bytes)
    }

    /// Runs `spirv-opt -O`.
    pub fn optimize_fully(&self, module: &[u8]) -> Result<Vec<u8>> {
        self.optimize(module, &["--before-hlsl-legalization", "-O"])
    }

    /// Runs `spirv-opt`.
    pub fn optimize(&self, module: &[u8], flags: &[&str]) -> Result<Vec<u8>> {
        self.optimizer.convert(flags, module)
    }
}

type Handle = *mut c_void;

/// Slang's compiler, through the C interface of its library.
struct Slang {
    library: Library,
    /// Opened at first use, because it is slow and large, and most callers need only glslang.
    session: OnceCell<Handle>,
}

impl Slang {
    fn load() -> Result<Self> {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(SLANG);
        Ok(Self {
            // SAFETY: the library is Slang.
            library: unsafe { Library::new(path) }?,
            session: OnceCell::new(),
        })
    }

    fn session(&self) -> Result<Handle> {
        if let Some(&session) = self.session.get() {
            return Ok(session);
        }
        // SAFETY: the symbol has the type that `slang.h` declares.
        let session = unsafe {
            self.library
                .get::<unsafe extern "C" fn(*const c_char) -> Handle>(b"spCreateSession")?(
                ptr::null(),
            )
        };
        ensure!(!session.is_null(), "Slang gives no session");
        Ok(*self.session.get_or_init(|| session))
    }

    fn compile(&self, text: &str, flags: &[&str]) -> Result<Vec<u8>> {
        let file = tempfile::Builder::new().suffix(".slang").tempfile()?;
        fs::write(&file, text)?;
        let path = file.path().to_string_lossy();
        let fixed = [
            &*path,
            "-target",
            "spirv",
            "-profile",
            "spirv_1_3",
            "-O0",
            "-entry",
            "main",
        ];
        let arguments: Vec<CString> = fixed
            .iter()
            .chain(flags)
            .map(|&it| CString::new(it))
            .collect::<Result<_, _>>()?;
        let pointers: Vec<*const c_char> = arguments.iter().map(|it| it.as_ptr()).collect();
        let library = &self.library;
        // SAFETY: each symbol has the type that `slang.h` declares, and what the request owns is copied
        // before it is destroyed.
        unsafe {
            let request = library
                .get::<unsafe extern "C" fn(Handle) -> Handle>(b"spCreateCompileRequest")?(
                self.session()?,
            );
            let configure =
                library.get::<unsafe extern "C" fn(Handle, *const *const c_char, c_int) -> c_int>(
                    b"spProcessCommandLineArguments",
                )?;
            let compile = library.get::<unsafe extern "C" fn(Handle) -> c_int>(b"spCompile")?;
            let code = library.get::<unsafe extern "C" fn(Handle, c_int, *mut Handle) -> c_int>(
                b"spGetTargetCodeBlob",
            )?;
            let messages = library
                .get::<unsafe extern "C" fn(Handle) -> *const c_char>(b"spGetDiagnosticOutput")?;
            let mut blob = ptr::null_mut();
            let is_built = configure(request, pointers.as_ptr(), pointers.len() as c_int) >= 0
                && compile(request) >= 0
                && code(request, 0, &mut blob) >= 0;
            let result = is_built.then(|| take_blob(blob));
            let result = result.with_context(|| {
                format!(
                    "Slang: {}",
                    CStr::from_ptr(messages(request)).to_string_lossy()
                )
            });
            library.get::<unsafe extern "C" fn(Handle)>(b"spDestroyCompileRequest")?(request);
            result
        }
    }
}

impl Drop for Slang {
    fn drop(&mut self) {
        // SAFETY: the symbol has the type that `slang.h` declares, and no request outlives `compile`.
        unsafe {
            let destroy = self
                .library
                .get::<unsafe extern "C" fn(Handle)>(b"spDestroySession");
            if let (Some(session), Ok(destroy)) = (self.session.take(), destroy) {
                destroy(session);
            }
        }
    }
}

/// The methods of an `ISlangBlob`.
#[repr(C)]
struct BlobMethods {
    query_and_retain: [usize; 2],
    release: unsafe extern "C" fn(Handle) -> u32,
    start: unsafe extern "C" fn(Handle) -> *const u8,
    size: unsafe extern "C" fn(Handle) -> usize,
}

/// # Safety
///
/// `blob` must be an `ISlangBlob` that the caller owns.
unsafe fn take_blob(blob: Handle) -> Vec<u8> {
    // SAFETY: such an object starts with a pointer to its methods.
    unsafe {
        let methods = &**blob.cast::<*const BlobMethods>();
        let bytes = slice::from_raw_parts((methods.start)(blob), (methods.size)(blob)).to_vec();
        (methods.release)(blob);
        bytes
    }
}
