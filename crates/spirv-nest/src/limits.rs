//! Every limit on input and output.

/// The largest module that is read, in bytes.
pub const MAX_MODULE_BYTES: usize = 256 << 20;

/// The deepest nest of constructs that gets a tree.
pub const MAX_TREE_DEPTH: usize = 4096;

/// The depth at which printed indentation stops growing, so that text stays linear in size.
pub(crate) const MAX_INDENT: usize = 40;

/// How many parts a type or constant may have before it is printed as its id.
pub(crate) const MAX_SPELLED_PARTS: usize = 24;

/// How many words a string of debug information may have before it no longer names values, each of
/// which would repeat it.
pub(crate) const MAX_IMPLIED_NAME_WORDS: usize = 64;

/// The deepest nest of constructs that SPIR-V allows.
pub(crate) const MAX_NESTING: usize = 1023;

/// The largest id bound that SPIR-V allows.
pub(crate) const MAX_ID_BOUND: u32 = 4_194_303;

/// The most cases that one `OpSwitch` may have.
pub(crate) const MAX_SWITCH_CASES: usize = 16_383;

/// The most pairs that fit into the words of one `OpPhi`.
pub(crate) const MAX_PHI_PAIRS: usize = 32_766;

/// How many blocks a finding's message lists before it only counts the rest.
pub(crate) const MAX_LISTED_BLOCKS: usize = 6;

/// The longest name, in bytes, that a finding's message quotes. A longer one is given by its id.
pub(crate) const MAX_QUOTED_NAME: usize = 200;

/// How many steps [`verify`](crate::verify) may take for any pair of modules.
pub const PROOF_STEPS: usize = 4_000_000;

/// How many more it may take for each word of the two.
pub const PROOF_STEPS_PER_WORD: usize = 8;

/// How many steps [`reflect`](fn@crate::reflect) may take for any module. A record of its result takes about ten.
pub const REFLECTION_STEPS: usize = 16_000_000;

/// How many more it may take for each word of the module.
pub const REFLECTION_STEPS_PER_WORD: usize = 8;
