//! Counts how often each block and branch of a shader runs, on any GPU.
//!
//! [`plan`] decides what is counted, [`instrument`] adds the code, and the [`map`] says which counter
//! belongs to what. [`Coverage`] reads dumps of the buffer by that map.

mod counting;
mod instrument;
mod map;
mod plan;

use std::collections::HashMap;

use spirv_nest::{Id, Module};

pub use instrument::{InstrumentOptions, Instrumented, instrument};
pub use map::CoverageMap;

use crate::PassError;

/// How often something ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Runs {
    /// Once for each invocation each time.
    pub count: u64,
    /// If lanes were counted: the sizes of all subgroups that ran it, added up.
    pub lanes: Option<u64>,
}

impl Runs {
    /// The share of those lanes that were active, from 0 to 1.
    pub fn active_share(self) -> Option<f64> {
        self.lanes
            .filter(|&it| it > 0)
            .map(|it| self.count as f64 / it as f64)
    }
}

/// The sum of any number of dumps of an [instrumented](instrument) shader's buffer.
#[derive(Clone, Debug)]
pub struct Coverage {
    map: map::Map,
    counter_of: HashMap<Id, usize>,
    /// One for each two words of the buffer.
    totals: Vec<u64>,
}

impl Coverage {
    /// Starts with nothing counted.
    ///
    /// # Errors
    ///
    /// Unless `module` is the one that `map` was made for, before or after it was instrumented.
    pub fn new(module: &Module<'_>, CoverageMap(map): CoverageMap) -> Result<Self, PassError> {
        if ![&map.module, &map.instrumented].contains(&&map::fingerprint(module)) {
            return Err(PassError::Unfit(
                "the map was made for another module, or for another build of this one".into(),
            ));
        }
        Ok(Self {
            counter_of: map
                .blocks
                .iter()
                .map(|it| (Id(it.label), it.counter as usize))
                .collect(),
            totals: vec![0; map.words / 2],
            map,
        })
    }

    /// Adds what the buffer held after some work, as little-endian words.
    ///
    /// # Errors
    ///
    /// If it is not the size of the buffer, or a total passes 64 bits. Nothing is added then.
    pub fn add(&mut self, dump: &[u8]) -> Result<(), PassError> {
        let words = self.map.words;
        if dump.len() != 4 * words {
            let (found, wanted) = (dump.len(), 4 * words);
            return Err(PassError::Unfit(format!(
                "the dump has {found} bytes, but the map's buffer has {wanted} ({words} words)"
            )));
        }
        let sums = self
            .totals
            .iter()
            .zip(dump.as_chunks().0)
            .map(|(total, &bytes)| total.checked_add(u64::from_le_bytes(bytes)));
        let overflow = || {
            PassError::Unfit(
                "a count passes 64 bits, so the buffer was probably not zero at the start".into(),
            )
        };
        self.totals = sums.collect::<Option<_>>().ok_or_else(overflow)?;
        Ok(())
    }

    /// How often the block with this label was entered. `None` for one that no path leads to.
    pub fn block(&self, label: Id) -> Option<Runs> {
        let counter = *self.counter_of.get(&label)?;
        let lanes = self
            .map
            .lanes
            .then(|| self.totals[self.map.slot(counter) + 1]);
        Some(Runs {
            count: self.count(counter),
            lanes,
        })
    }

    /// For each target of each block that has several: the block's label, the target's, and how often
    /// control went that way.
    pub fn branches(&self) -> impl Iterator<Item = (Id, Id, u64)> {
        self.map.branches.iter().map(|branch| {
            let rest = |total: u64, &other: &u32| total.saturating_sub(self.count(other as usize));
            (
                Id(branch.block),
                Id(branch.target),
                branch
                    .minus
                    .iter()
                    .fold(self.count(branch.counter as usize), rest),
            )
        })
    }

    fn count(&self, counter: usize) -> u64 {
        self.totals[self.map.slot(counter)]
    }
}
