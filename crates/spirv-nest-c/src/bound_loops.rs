//! Bounds on loops.

use std::mem::MaybeUninit;

use crate::module::SpirvNestModule;
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// Makes a copy in which each loop ends after `limit` iterations, unless it is proved to by itself. The
/// copy has a warning for each loop that has changed.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_bound_loops(
    module: Option<&SpirvNestModule>,
    limit: u32,
    result: Option<&mut MaybeUninit<Option<Box<SpirvNestModule>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let result = required(cleared(result), "result")?;
        let bounded = spirv_nest_passes::bound_loops(&required(module, "module")?.module, limit)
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
