//! Code that the fuzz targets share. Each target checks one of the properties that the library's own tests
//! check.
//!
//! ```text
//! cargo install cargo-fuzz
//! mkdir -p fuzz/corpus/check
//! cargo fuzz run --sanitizer none check fuzz/corpus/check fixtures -- -max_len=6000
//! ```

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../crates/spirv-nest/tests/main/properties.rs"]
pub mod properties;

/// Defines a fuzz target for one property.
#[macro_export]
macro_rules! target {
    ($property:ident) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| $crate::properties::$property(bytes));
        libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, limit: usize, seed: u32| {
            $crate::mutate(bytes, size, limit, seed)
        });
    };
}

/// Alternates between libFuzzer's mutations of bytes, which mostly break the word counts, and
/// mutations of whole words.
pub fn mutate(bytes: &mut [u8], size: usize, limit: usize, seed: u32) -> usize {
    let (chunks, _) = bytes[..size].as_chunks_mut();
    if chunks.is_empty() || size > limit || seed.is_multiple_of(2) {
        return libfuzzer_sys::fuzzer_mutate(bytes, size, limit);
    }
    let mut words: Vec<u32> = chunks.iter().copied().map(u32::from_le_bytes).collect();
    properties::corrupt(&mut words, &mut fastrand::Rng::with_seed(seed.into()));
    for (chunk, word) in chunks.iter_mut().zip(words) {
        *chunk = word.to_le_bytes();
    }
    size
}
