//! `instrument`, and the counts in a dump of its buffer.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;

use spirv_nest::Id;
use spirv_nest_passes::{Coverage, CoverageMap, InstrumentOptions};

use crate::answers::Question;
use crate::module::{SpirvNestModule, answer};
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// The map that says how to read the counter buffer of an instrumented module.
#[repr(C)]
pub struct SpirvNestCoverageMap {
    /// The size of the buffer in 32-bit words, all of which must be zero at the start.
    pub words: usize,
    /// The map as JSON, to be stored for `spirv-nest coverage` or `spirv_nest_coverage_new`.
    pub json: *const c_char,
}

/// The sum of any number of dumps of a counter buffer.
pub struct SpirvNestCoverage(Coverage);

/// How often a block ran.
#[repr(C)]
pub struct SpirvNestRuns {
    /// The number of executions, added up over all invocations.
    pub count: u64,
    /// The sum of the sizes of all subgroups that ran the block; 0 if lanes were not counted.
    pub lanes: u64,
}

/// Makes a copy that counts its blocks and branches in a storage buffer at a free set and binding.
/// `spirv_nest_module_features` gives the device features that the copy needs.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_instrument(
    module: Option<&SpirvNestModule>,
    set: u32,
    binding: u32,
    lanes: bool,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let result = required(cleared(result), "result")?;
        let mut options = InstrumentOptions::new(set, binding);
        options.lanes = lanes;
        let instrumented =
            spirv_nest_passes::instrument(&required(module, "module")?.module, &options)
                .map_err(|error| SpirvNestStatus::CannotRewrite.because(error))?;
        let handle = result.insert(Box::new(SpirvNestModule::new(instrumented.module)));
        (handle.features, handle.map) = (instrumented.features, Some(instrumented.map));
        Ok(())
    })
}

/// Gives the map of a module that `spirv_nest_instrument` has made.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_coverage_map(
    module: Option<&SpirvNestModule>,
    map: Option<&mut MaybeUninit<*const SpirvNestCoverageMap>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::CoverageMap,
        map,
        "map",
        |arena, handle| {
            let map = (handle.map.as_ref()).ok_or_else(|| {
                SpirvNestStatus::InvalidArgument
                    .because("the module was not made by spirv_nest_instrument")
            })?;
            let record = SpirvNestCoverageMap {
                words: map.words(),
                json: arena.text(&map.to_json()),
            };
            Ok(arena.array(vec![record]).0)
        },
    )
}

/// Starts a sum with nothing counted. `module` must be the one that the map was made for, before or
/// after it was instrumented.
///
/// # Safety
///
/// `map_json` must be null or a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_nest_coverage_new(
    module: Option<&SpirvNestModule>,
    map_json: *const c_char,
    coverage: Option<&mut MaybeUninit<Option<Box<SpirvNestCoverage>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let (coverage, module) = (
            required(cleared(coverage), "coverage")?,
            &required(module, "module")?.module,
        );
        // SAFETY: the caller promises a string.
        let json = unsafe {
            CStr::from_ptr(required(
                Some(map_json).filter(|it| !it.is_null()),
                "map_json",
            )?)
        };
        let sum =
            CoverageMap::from_json(json.to_bytes()).and_then(|map| Coverage::new(module, map));
        *coverage =
            Some(Box::new(SpirvNestCoverage(sum.map_err(|error| {
                SpirvNestStatus::InvalidArgument.because(error)
            })?)));
        Ok(())
    })
}

/// Adds a dump: the contents of the buffer after some work. Nothing else may use `coverage` during
/// the call.
///
/// # Safety
///
/// `dump` must be null or point to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_nest_coverage_add(
    coverage: Option<&mut SpirvNestCoverage>,
    dump: *const c_void,
    size: usize,
) -> SpirvNestStatus {
    guard(|| {
        let dump = required(Some(dump).filter(|it| !it.is_null()), "dump")?;
        // SAFETY: the caller promises these bytes.
        let bytes = unsafe { std::slice::from_raw_parts(dump.cast(), size) };
        (required(coverage, "coverage")?.0.add(bytes))
            .map_err(|error| SpirvNestStatus::InvalidArgument.because(error))
    })
}

/// Gives the runs of the block with this label. They are zero for one that cannot run, and for a null
/// `coverage`.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_coverage_block(
    coverage: Option<&SpirvNestCoverage>,
    label: u32,
) -> SpirvNestRuns {
    let runs = coverage
        .and_then(|it| it.0.block(Id(label)))
        .unwrap_or_default();
    SpirvNestRuns {
        count: runs.count,
        lanes: runs.lanes.unwrap_or(0),
    }
}

/// Frees a sum. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_coverage_free(coverage: Option<Box<SpirvNestCoverage>>) {
    drop(coverage);
}
