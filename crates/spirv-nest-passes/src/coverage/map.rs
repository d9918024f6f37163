//! The coverage map. Users store it, so each format that was ever written must still be read.

use serde::{Deserialize, Serialize};
use spirv_nest::{Instruction, Module};

use crate::PassError;

/// The format of a map without stretches.
pub(super) const PLAIN_FORMAT: u32 = 1;

/// The format that adds `stretches`.
pub(super) const LATEST_FORMAT: u32 = 2;

/// The largest buffer that a map may describe. No shader needs more, and the limit keeps a damaged
/// map from exhausting memory.
const MAX_WORDS: usize = 1 << 28;

/// Which words of the buffer count what. `docs/coverage.md` describes its JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoverageMap(pub(super) Map);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Map {
    pub(super) format: u32,
    pub(super) words: usize,
    pub(super) set: u32,
    pub(super) binding: u32,
    pub(super) lanes: bool,
    pub(super) module: String,
    pub(super) instrumented: String,
    pub(super) blocks: Vec<BlockRecord>,
    pub(super) branches: Vec<BranchRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) stretches: Vec<StretchRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct BlockRecord {
    pub(super) label: u32,
    pub(super) counter: u32,
}

/// A stretch: the part of a block after an interruption, which has its own counter.
///
/// The interruption is the block's next instruction with this opcode and result id. That identifies
/// it both before and after the module is instrumented.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StretchRecord {
    pub(super) block: u32,
    pub(super) opcode: u16,
    pub(super) result: Option<u32>,
    pub(super) counter: u32,
}

impl StretchRecord {
    pub(super) fn follows(self, instruction: Instruction<'_>) -> bool {
        // A later grammar may know the result id of an instruction that was unknown when this was written.
        let is_result = |id: u32| instruction.result_id().is_some_and(|it| it.0 == id);
        instruction.opcode().0 == self.opcode && self.result.is_none_or(is_result)
    }
}

/// An edge, whose count is that of one counter minus those of some others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct BranchRecord {
    pub(super) block: u32,
    pub(super) target: u32,
    pub(super) counter: u32,
    pub(super) minus: Vec<u32>,
}

/// A count has a low and a high word. With lanes, each counter is two counts.
pub(super) fn words_per_counter(has_lanes: bool) -> u32 {
    if has_lanes { 4 } else { 2 }
}

impl Map {
    /// The index of a counter's first count, in a buffer of 64-bit counts.
    pub(super) fn slot(&self, counter: usize) -> usize {
        counter * words_per_counter(self.lanes) as usize / 2
    }
}

impl CoverageMap {
    /// The size of the buffer in 32-bit words, all of which must be zero at the start.
    pub fn words(&self) -> usize {
        self.0.words
    }

    /// The map as JSON, for storing.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.0).expect("it has only numbers and strings")
    }

    /// Reads what [`to_json`](Self::to_json) of any release has written.
    ///
    /// # Errors
    ///
    /// If `text` is not a coverage map, is damaged, or comes from a later release.
    pub fn from_json(text: &[u8]) -> Result<Self, PassError> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let unreadable = |error: serde_json::Error| {
            PassError::Unfit(match text {
                [0xEF, 0xBB, 0xBF, ..] => {
                    "the map starts with a byte order mark: save it as UTF-8 without one".into()
                }
                [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
                    "the map is in UTF-32: save it as UTF-8".into()
                }
                [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [b'{', 0, _, 0, ..] | [0, b'{', 0, ..] => {
                    "the map is in UTF-16: save it as UTF-8, without a byte order mark".into()
                }
                _ => format!("it is not a coverage map: {error}"),
            })
        };
        let Version { format } = serde_json::from_slice(text).map_err(unreadable)?;
        if !(PLAIN_FORMAT..=LATEST_FORMAT).contains(&format) {
            return Err(PassError::Unfit(format!(
                "the map has format {format}, and this release knows only {PLAIN_FORMAT} to {LATEST_FORMAT}"
            )));
        }
        let map: Map = serde_json::from_slice(text).map_err(unreadable)?;
        let size = words_per_counter(map.lanes) as usize;
        let of_branches = map
            .branches
            .iter()
            .flat_map(|it| it.minus.iter().chain([&it.counter]));
        let last = map
            .blocks
            .iter()
            .map(|it| &it.counter)
            .chain(of_branches)
            .chain(map.stretches.iter().map(|it| &it.counter))
            .max();
        if map.words > MAX_WORDS
            || !map.words.is_multiple_of(size)
            || last.is_some_and(|&it| it as usize >= map.words / size)
        {
            return Err(PassError::Unfit(format!(
                "the map is damaged: its counters do not fit its {} words",
                map.words
            )));
        }
        Ok(Self(map))
    }
}

/// FNV-1a of 64 bits over the module's instructions, as little-endian bytes. So neither byte order nor
/// padding matters.
pub(super) fn fingerprint(module: &Module<'_>) -> String {
    let bytes = module
        .instructions()
        .flat_map(|it| it.words())
        .flat_map(|word| word.to_le_bytes());
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    format!("{hash:016x}")
}
