//! Counts how often each block and branch of a shader runs, on any GPU.
//!
//! [`plan`] decides what is counted, [`instrument`] adds the code, and the [`map`] says which
//! counter belongs to what. [`Coverage`] reads dumps of the buffer with that map, and checks each
//! against the [`laws`] that a real run obeys.

mod counters;
mod counting;
mod instrument;
mod interruptions;
mod lanes;
mod laws;
mod map;
mod plan;
mod probes;

use spirv_nest::{Block, Id, Instruction, Module, Opcode};

pub use instrument::{InstrumentOptions, Instrumented, instrument};
pub use map::CoverageMap;

use self::counters::Counters;
use self::interruptions::Interruptions;
use self::laws::Laws;
use crate::PassError;

/// How often something ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Runs {
    /// The number of executions, added up over all invocations.
    pub count: u64,
    /// If lanes were counted: the sum of the sizes of all subgroups that ran the code.
    pub lanes: Option<u64>,
}

impl Runs {
    /// The share of [`lanes`](Self::lanes) that were active, from 0 to 1.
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
    counters: Counters,
    laws: Laws,
    lacks_stretches: bool,
    /// The function that increments counters, if the module is the instrumented one.
    counting_function: Option<Id>,
    /// The total of each 64-bit count of the buffer.
    totals: Vec<u64>,
}

impl Coverage {
    /// Starts with nothing counted.
    ///
    /// # Errors
    ///
    /// Fails unless `module` is the one that `map` was made for, before or after it was
    /// instrumented.
    pub fn new(module: &Module<'_>, CoverageMap(map): CoverageMap) -> Result<Self, PassError> {
        if ![&map.module, &map.instrumented].contains(&&map::fingerprint(module)) {
            return Err(PassError::Unfit(
                "the map was made for another module, or for another build of this one".into(),
            ));
        }
        let damaged = || {
            PassError::Unfit(
                "the map is damaged: it does not list the module's blocks and branches".into(),
            )
        };
        let counters = Counters::new(&map).ok_or_else(damaged)?;
        let interruptions = Interruptions::new(module, false);
        let blocks = module.functions().flat_map(|it| it.blocks());
        let mut counted = blocks.filter(|it| counters.start(it.label()).is_some());
        let lacks_stretches = map.format == map::PLAIN_FORMAT
            && counted.any(|block| block.instructions().any(|it| interruptions.contains(it)));
        // Without stretches, the map does not say how many invocations ended inside a block, so the
        // sums cannot be checked.
        let laws = match lacks_stretches {
            true => Laws::default(),
            false => Laws::new(module, &map, &counters).ok_or_else(damaged)?,
        };
        let mut entries = module.functions().filter_map(|it| it.blocks().next());
        let uncounted = entries.find(|it| counters.start(it.label()).is_none());
        Ok(Self {
            counting_function: uncounted.map(|it| it.function().id()),
            counters,
            laws,
            lacks_stretches,
            totals: vec![0; map.words / 2],
            map,
        })
    }

    /// Adds a dump: the contents of the buffer after some work, as little-endian words. Zeros may
    /// follow them.
    ///
    /// # Errors
    ///
    /// If `dump` is too short, has other bytes after the buffer, has counts that no run can give,
    /// or makes a total exceed 64 bits. Nothing is added then.
    pub fn add(&mut self, dump: &[u8]) -> Result<(), PassError> {
        let counts = self.decode(dump)?;
        if let Some(why) = self.laws.contradiction(&self.map, &self.counters, &counts) {
            return Err(PassError::Unfit(format!(
                "the counts contradict each other: {why}. The buffer was probably not cleared to zero \
                 before the run, or was read before the run ended"
            )));
        }
        let sums = (self.totals.iter().zip(counts)).map(|(total, count)| total.checked_add(count));
        let overflow = || {
            PassError::Unfit(
                "a count exceeds 64 bits, so the buffer was probably not cleared to zero before the run".into(),
            )
        };
        self.totals = sums.collect::<Option<_>>().ok_or_else(overflow)?;
        Ok(())
    }

    fn decode(&self, dump: &[u8]) -> Result<Vec<u64>, PassError> {
        let (found, words, wanted) = (dump.len(), self.map.words, 4 * self.map.words);
        let wrong_size = |more: &str| {
            PassError::Unfit(format!(
                "the dump has {found} bytes, but the map's buffer has {wanted} ({words} words){more}"
            ))
        };
        let (buffer, padding) = dump
            .split_at_checked(wanted)
            .ok_or_else(|| wrong_size(""))?;
        if padding.iter().any(|&it| it != 0) {
            return Err(wrong_size(", and the rest is not all zeros"));
        }
        Ok(buffer
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u64::from_le_bytes)
            .collect())
    }

    /// How often the block with this label was entered. `None` for an unreachable block.
    pub fn block(&self, label: Id) -> Option<Runs> {
        self.counters.start(label).map(|it| self.runs(it))
    }

    /// How often each straight-line instruction of a block ran, and then its terminator. The count
    /// drops after an instruction at which an invocation can end, such as a call that discards.
    /// Empty for an unreachable block.
    ///
    /// In the instrumented module, the instructions that were added for counting are left out.
    pub fn instructions<'m>(
        &self,
        block: Block<'m>,
    ) -> impl Iterator<Item = (Instruction<'m>, Runs)> {
        let counted = (self.counters.instructions(block)).filter(|it| !self.is_added(it.0));
        counted.map(|(instruction, counter)| (instruction, self.runs(counter)))
    }

    /// Whether an invocation can end inside a block, and the map is too old to have a counter there.
    /// [`instructions`](Self::instructions) then gives only the count of the block's start.
    pub fn lacks_stretches(&self) -> bool {
        self.lacks_stretches
    }

    /// For each target of each block that has several: the block's label, the target's, and how often
    /// control went that way.
    pub fn branches(&self) -> impl Iterator<Item = (Id, Id, u64)> {
        self.map.branches.iter().map(|branch| {
            // `add` has refused any dump in which this is negative.
            let others: u64 = branch.minus.iter().map(|&it| self.runs(it).count).sum();
            let count = self.runs(branch.counter).count - others;
            (Id(branch.block), Id(branch.target), count)
        })
    }

    /// Whether `instrument` added this instruction. It makes the counting function first, so each
    /// value that it adds elsewhere has a higher id.
    fn is_added(&self, instruction: Instruction<'_>) -> bool {
        let value = match instruction.opcode() {
            Opcode::Store => instruction.id(2),
            _ => instruction.result_id(),
        };
        (value.zip(self.counting_function)).is_some_and(|(value, function)| value > function)
    }

    fn runs(&self, counter: u32) -> Runs {
        let slot = self.map.slot(counter as usize);
        Runs {
            count: self.totals[slot],
            lanes: self.map.lanes.then(|| self.totals[slot + 1]),
        }
    }
}
