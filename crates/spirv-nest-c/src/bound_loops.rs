//! Bounds on loops.

use std::mem::MaybeUninit;

use spirv_nest_passes::{DEFAULT_LOOP_BUDGET, bound_loops_with_budget};

use crate::module::SpirvNestModule;
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// Like `spirv_nest_bound_loops_with_budget`, with a budget of 1,048,576 or `limit`, whichever is
/// larger.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_bound_loops(
    module: Option<&SpirvNestModule>,
    limit: u32,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    spirv_nest_bound_loops_with_budget(module, limit, limit.max(DEFAULT_LOOP_BUDGET), result)
}

/// Makes a copy in which each loop ends when its header has run `limit` times since the loop was entered,
/// or `budget` times in the whole invocation. A loop that is proved to stay within both is left alone. The
/// copy has a warning for each loop that has changed. A recursive module is refused.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_bound_loops_with_budget(
    module: Option<&SpirvNestModule>,
    limit: u32,
    budget: u32,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let result = required(cleared(result), "result")?;
        let bounded = bound_loops_with_budget(&required(module, "module")?.module, limit, budget)
            .map_err(|error| SpirvNestStatus::CannotRewrite.because(error))?;
        let offset = |label| bounded.module.definition(label).map_or(0, |it| it.offset());
        let notes = bounded
            .headers
            .iter()
            .map(|&it| (offset(it), format!("the loop at {it} has been bounded")))
            .collect();
        result
            .insert(Box::new(SpirvNestModule::new(bounded.module)))
            .notes = notes;
        Ok(())
    })
}
