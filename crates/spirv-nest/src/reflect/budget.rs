//! A bound on the work and the memory of one reflection.
//!
//! Some results are products, such as every binding for every entry point, so a small module could ask for
//! a huge one. Each loop that can run more than once for a word of the input is charged here.

use std::cell::Cell;

use super::{ReflectError, Result};
use crate::limits::{REFLECTION_STEPS, REFLECTION_STEPS_PER_WORD};
use crate::module::Module;

/// The steps that a record of the result costs, without its name.
const RECORD_STEPS: usize = 8;

pub(super) struct Budget {
    steps_left: Cell<usize>,
}

impl Budget {
    pub(super) fn for_module(module: &Module<'_>) -> Self {
        let steps = REFLECTION_STEPS + REFLECTION_STEPS_PER_WORD * module.words().len();
        Self {
            steps_left: steps.into(),
        }
    }

    #[inline]
    pub(super) fn spend(&self, steps: usize) -> Result<()> {
        let Some(left) = self.steps_left.get().checked_sub(steps) else {
            return Err(ReflectError::TooLarge);
        };
        self.steps_left.set(left);
        Ok(())
    }
}

/// The steps that a record with this name costs.
pub(super) fn record_cost(name: &Option<String>) -> usize {
    RECORD_STEPS + name.as_ref().map_or(0, |it| it.len() / 8)
}
