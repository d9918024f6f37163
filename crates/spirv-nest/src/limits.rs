//! The limits on the size of input and output.

/// The largest module that is read, in bytes.
pub const MAX_MODULE_BYTES: usize = 256 << 20;

/// The deepest nesting of constructs for which a function gets a region tree.
pub const MAX_TREE_DEPTH: usize = 4096;

/// The depth at which printed indentation stops growing, so that text stays linear in size.
pub(crate) const MAX_INDENT: usize = 40;

/// How many parts a type or constant may have. A larger one is printed as its id.
pub(crate) const MAX_SPELLED_PARTS: usize = 24;

/// The longest string of debug information, in words, that is used to name values. Every such value
/// repeats the string in the output.
pub(crate) const MAX_IMPLIED_NAME_WORDS: usize = 64;

/// The deepest nesting of constructs that SPIR-V allows.
pub(crate) const MAX_NESTING: usize = 1023;

/// The largest id bound that SPIR-V allows.
pub(crate) const MAX_ID_BOUND: u32 = 4_194_303;

/// The most cases that one `OpSwitch` may have.
pub(crate) const MAX_SWITCH_CASES: usize = 16_383;

/// The most (value, predecessor) pairs that fit in one `OpPhi`.
pub(crate) const MAX_PHI_PAIRS: usize = 32_766;

/// How many blocks a finding's message lists before it only counts the rest.
pub(crate) const MAX_LISTED_BLOCKS: usize = 6;

/// The longest name, in bytes, that a finding's message quotes. A longer one is given by its id.
pub(crate) const MAX_QUOTED_NAME: usize = 200;

/// The fixed part of the budget of [`verify`](crate::verify), in steps.
pub const PROOF_STEPS: usize = 4_000_000;

/// The steps that the budget of [`verify`](crate::verify) gains for each word of the two modules.
pub const PROOF_STEPS_PER_WORD: usize = 8;

/// The fixed part of the budget of [`reflect`](fn@crate::reflect), in steps. Each record of its
/// result takes about ten.
pub const REFLECTION_STEPS: usize = 16_000_000;

/// The steps that the budget of [`reflect`](fn@crate::reflect) gains for each word of the module.
pub const REFLECTION_STEPS_PER_WORD: usize = 8;

/// The fixed part of the budget of one search for uninitialized reads by [`lint`](crate::lint), in steps. An
/// instruction takes about five steps each time that a call or a pass over a loop reaches it.
pub const UNSET_STEPS: usize = 4_000_000;

/// The steps that the budget of a search for uninitialized reads gains for each word of the module.
pub const UNSET_STEPS_PER_WORD: usize = 16;
