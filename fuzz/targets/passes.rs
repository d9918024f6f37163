#![no_main]

#[allow(dead_code, reason = "the target `print` runs the rest")]
#[path = "../../crates/spirv-nest-passes/tests/main/damaged.rs"]
mod damaged;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    damaged::run_all(bytes);
});
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, limit: usize, seed: u32| {
    fuzz::mutate(bytes, size, limit, seed)
});
