//! Reading, rewriting and writing.

use std::collections::HashMap;
use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use spirv_nest::analysis::Target;
use spirv_nest::{
    Change, Finding, Function, Id, Module, Profile, RewriteError, Rewritten, Scalar,
    VerifyErrorKind,
};

use crate::answers::{Answers, Question};
use crate::arena::Arena;
use crate::status::{Failure, SpirvNestStatus, cleared, guard, required};

/// A SPIR-V module.
pub struct SpirvNestModule {
    /// Shared with the module's trees, so that they can outlive this handle.
    pub(crate) module: Arc<Module<'static>>,
    functions: Vec<u32>,
    /// The changes of the rewrite that made this module.
    pub(crate) changes: Vec<Change>,
    pub(crate) map: Option<spirv_nest_passes::CoverageMap>,
    pub(crate) bindings: Vec<spirv_nest_passes::Binding>,
    /// The warnings of the rewrite or pass that made this module, each with an offset.
    pub(crate) notes: Vec<(usize, String)>,
    /// The device features that this module needs because of the pass that made it.
    pub(crate) features: Vec<&'static str>,
    /// The value of each scalar specialization constant when the host sets none.
    pub(crate) defaults: OnceLock<HashMap<Id, Scalar>>,
    answers: Answers,
}

/// The shared body of the exported functions that give records of a module.
pub(crate) fn answer<T>(
    module: Option<&SpirvNestModule>,
    question: Question,
    output: Option<&mut MaybeUninit<*const T>>,
    name: &str,
    make: impl FnOnce(&mut Arena, &SpirvNestModule) -> Result<*const T, Failure>,
) -> SpirvNestStatus {
    guard(|| {
        let output = required(cleared(output), name)?;
        let handle = required(module, "module")?;
        *output = handle.answers.get(question, |arena| make(arena, handle))?;
        Ok(())
    })
}

/// The bytes of a module that has been written.
pub struct SpirvNestBytes(Vec<u32>);

/// A form of control flow that some consumer needs: one of `SPIRV_NEST_PROFILE_*`.
pub type SpirvNestProfile = u32;

/// Closed regions: every exit leaves one construct, and values leave only as arguments.
pub const SPIRV_NEST_PROFILE_REGIONS: SpirvNestProfile = 1;
/// What naga, the shader translator of wgpu, reads correctly.
pub const SPIRV_NEST_PROFILE_NAGA: SpirvNestProfile = 2;
/// What MLIR's SPIR-V importer accepts.
pub const SPIRV_NEST_PROFILE_MLIR: SpirvNestProfile = 3;

pub(crate) fn known_profile(number: SpirvNestProfile) -> Result<Profile, Failure> {
    match number {
        SPIRV_NEST_PROFILE_REGIONS => Ok(Profile::Regions),
        SPIRV_NEST_PROFILE_NAGA => Ok(Profile::Naga),
        SPIRV_NEST_PROFILE_MLIR => Ok(Profile::Mlir),
        _ => {
            Err(SpirvNestStatus::InvalidArgument.because(format_args!("{number} is not a profile")))
        }
    }
}

pub(crate) fn known_function<'m>(module: &'m Module<'_>, id: u32) -> Result<Function<'m>, Failure> {
    module
        .function(Id(id))
        .ok_or_else(|| invalid_id(id, "function with a body"))
}

pub(crate) fn invalid_id(id: u32, wanted: &str) -> Failure {
    SpirvNestStatus::InvalidArgument.because(format_args!("%{id} is not a {wanted}"))
}

impl SpirvNestModule {
    pub(crate) fn new(module: Module<'static>) -> Self {
        Self {
            functions: module.functions().map(|it| it.id().0).collect(),
            module: Arc::new(module),
            changes: Vec::new(),
            map: None,
            bindings: Vec::new(),
            notes: Vec::new(),
            features: Vec::new(),
            defaults: OnceLock::new(),
            answers: Answers::default(),
        }
    }
}

/// Reads a copy of a module, in either byte order and at any alignment.
///
/// # Safety
///
/// `bytes` must point to `size` readable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_nest_read(
    bytes: *const c_void,
    size: usize,
    module: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let module = required(cleared(module), "module")?;
        let bytes = required((!bytes.is_null()).then_some(bytes), "bytes")?;
        // One byte over the limit is enough for a refusal. A slice of an arbitrary size would be
        // undefined behaviour.
        let size = size.min(spirv_nest::limits::MAX_MODULE_BYTES + 1);
        // SAFETY: the pointer is not null, and the caller promises at least this many bytes.
        let bytes = unsafe { std::slice::from_raw_parts(bytes.cast(), size) };
        let read = Module::from_bytes(bytes).map_err(|it| SpirvNestStatus::Unreadable.because(it));
        *module = Some(Box::new(SpirvNestModule::new(read?.into_owned())));
        Ok(())
    })
}

/// Frees a module.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_free(module: Option<Box<SpirvNestModule>>) {
    drop(module);
}

/// Gives the ids of the functions that have a body, in the order of the input.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_functions(
    module: Option<&SpirvNestModule>,
    ids: Option<&mut MaybeUninit<*const u32>>,
    count: Option<&mut MaybeUninit<usize>>,
) -> SpirvNestStatus {
    guard(|| {
        let (ids, count) = (cleared(ids), cleared(count));
        let (ids, count) = (required(ids, "ids")?, required(count, "count")?);
        let functions = &required(module, "module")?.functions;
        (*ids, *count) = (functions.as_ptr(), functions.len());
        Ok(())
    })
}

/// Gives the debug name of an id as UTF-8, without a terminating zero. The length is 0 if the id
/// has no name.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_name(
    module: Option<&SpirvNestModule>,
    id: u32,
    name: Option<&mut MaybeUninit<*const c_char>>,
    length: Option<&mut MaybeUninit<usize>>,
) -> SpirvNestStatus {
    guard(|| {
        let (name, length) = (cleared(name), cleared(length));
        let (name, length) = (required(name, "name")?, required(length, "length")?);
        (*name, *length) = match required(module, "module")?.module.name(Id(id)) {
            Some(text) if !text.is_empty() => (text.as_ptr().cast(), text.len()),
            _ => (c"".as_ptr(), 0),
        };
        Ok(())
    })
}

/// Makes a copy in which every function has valid structured control flow, whatever its graph.
/// `spirv_nest_module_changes` gives the copy's report, which may hold warnings.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_restructure(
    module: Option<&SpirvNestModule>,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let result = required(cleared(result), "result")?;
        *result = rewritten(
            &required(module, "module")?.module,
            &[Target::Vulkan],
            spirv_nest::restructure,
        )?;
        Ok(())
    })
}

/// Makes a copy whose control flow has the form that `profile` asks for.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_normalize(
    module: Option<&SpirvNestModule>,
    profile: SpirvNestProfile,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let result = required(cleared(result), "result")?;
        let module = &required(module, "module")?.module;
        let profile = known_profile(profile)?;
        // Only what goes through naga meets WebGPU's stricter rules of uniformity.
        let targets: &[Target] = match profile {
            spirv_nest::Profile::Naga => &[Target::Vulkan, Target::WebGpu],
            _ => &[Target::Vulkan],
        };
        *result = rewritten(module, targets, |it| spirv_nest::normalize(it, profile))?;
        Ok(())
    })
}

/// Succeeds if `after` is proved to run the same instructions as `before`, in the same order and on
/// the same values, on every path. Otherwise the message has the difference and a path to it.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_verify(
    before: Option<&SpirvNestModule>,
    after: Option<&SpirvNestModule>,
) -> SpirvNestStatus {
    guard(|| {
        let (before, after) = (required(before, "before")?, required(after, "after")?);
        spirv_nest::verify(&before.module, &after.module).map_err(|error| match error.kind() {
            VerifyErrorKind::Differs => SpirvNestStatus::Differs.because(error),
            _ => SpirvNestStatus::NoProof.because(error),
        })
    })
}

/// Rewrites `input`, and notes each lint finding that this adds for one of `targets`.
fn rewritten(
    input: &Module<'_>,
    targets: &[Target],
    rewrite: impl FnOnce(&Module<'_>) -> Result<Rewritten, RewriteError>,
) -> Result<Option<Box<SpirvNestModule>>, Failure> {
    let result = rewrite(input).map_err(|error| SpirvNestStatus::CannotRewrite.because(error))?;
    let changes = result.changes().to_vec();
    let added = targets.iter().flat_map(|&target| {
        let note = move |it: Finding| {
            (
                it.offset(),
                format!("a lint finding for {target:?} that the input lacks: {it}"),
            )
        };
        result.added_findings(input, target).into_iter().map(note)
    });
    Ok(Some(Box::new(SpirvNestModule {
        changes,
        notes: added.collect(),
        ..SpirvNestModule::new(result.into_module())
    })))
}

/// Writes a module. One that was read comes back byte for byte.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_write(
    module: Option<&SpirvNestModule>,
    bytes: Option<&mut MaybeUninit<Option<Box<SpirvNestBytes>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let bytes = required(cleared(bytes), "bytes")?;
        let written = required(module, "module")?.module.to_bytes();
        let words = written
            .as_chunks()
            .0
            .iter()
            .map(|&it| u32::from_ne_bytes(it));
        *bytes = Some(Box::new(SpirvNestBytes(words.collect())));
        Ok(())
    })
}

/// Gives the data and its size in bytes. The byte order is that of the module.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_bytes_get(
    bytes: Option<&SpirvNestBytes>,
    data: Option<&mut MaybeUninit<*const u32>>,
    size: Option<&mut MaybeUninit<usize>>,
) -> SpirvNestStatus {
    guard(|| {
        let (data, size) = (cleared(data), cleared(size));
        let (data, size) = (required(data, "data")?, required(size, "size")?);
        let words = &required(bytes, "bytes")?.0[..];
        (*data, *size) = (words.as_ptr(), size_of_val(words));
        Ok(())
    })
}

/// Frees written bytes.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_bytes_free(bytes: Option<Box<SpirvNestBytes>>) {
    drop(bytes);
}
