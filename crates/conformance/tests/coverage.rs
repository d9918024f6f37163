//! The counts after shaders with divergent control flow have run on lavapipe.

use conformance::compilers::Compilers;
use conformance::lavapipe::{COUNTERS, Lavapipe};
use spirv_nest::Module;
use spirv_nest_passes::{Coverage, InstrumentOptions, Runs, instrument};

/// 16 invocations in two subgroups. Each marker is on a line of its own.
const DIVERGENT: &str = "#version 450
layout(local_size_x = 16) in; layout(binding = 0) buffer Data { uint words[16]; };
void main() { uint lane = gl_LocalInvocationIndex;
    if (lane % 4 == 0)
        words[lane] = 1;
    if (lane < 8)
        words[lane] += 2;
    for (uint i = 0; i < lane % 8; i++)
        words[lane] += 4;
}";

/// How often the block of each line ran. Each counter's low word starts as `initial`, which is
/// subtracted from the result.
fn runs_by_line(initial: u32, lines: [u32; 4]) -> [Runs; 4] {
    let bytes = Compilers::find()
        .unwrap()
        .glslang(DIVERGENT, &["-S", "comp", "-g", "--target-env", "spirv1.0"])
        .unwrap();
    let module = Module::from_bytes(&bytes).unwrap();
    let mut options = InstrumentOptions::new(0, COUNTERS.binding);
    options.lanes = true;
    let result = instrument(&module, &options).unwrap();
    let buffer = [
        vec![0; COUNTERS.first_word],
        [initial, 0].repeat(result.map.words() / 2),
    ]
    .concat();
    let after = Lavapipe::open()
        .unwrap()
        .run(&result.module.to_words(), &[buffer])
        .unwrap();
    let mut coverage = Coverage::new(&module, result.map).unwrap();
    let counts = (after[0][COUNTERS.first_word..].chunks(2))
        .map(|it| (u64::from(it[1]) << 32 | u64::from(it[0])) - u64::from(initial));
    coverage
        .add(&Vec::from_iter(counts.flat_map(u64::to_le_bytes)))
        .unwrap();
    lines.map(|line| {
        let mut stores = module
            .instructions()
            .filter(|it| it.opcode() == spirv_nest::Opcode::Store);
        let store = stores.find(|it| {
            module
                .source_line(it.offset())
                .is_some_and(|it| it.line() == line)
        });
        coverage
            .block(module.block_of(store.unwrap()).unwrap().label())
            .unwrap()
    })
}

#[test]
fn lane_shares_are_right() {
    let shares = runs_by_line(0, [3, 5, 7, 9]).map(|it| (it.count, it.active_share().unwrap()));
    assert_eq!(shares, [(16, 1.0), (4, 0.25), (8, 1.0), (56, 0.5)]);
}

#[test]
fn a_counter_carries_past_32_bits() {
    let counts = runs_by_line(u32::MAX - 5, [3, 5, 7, 9]).map(|it| it.count);
    assert_eq!(counts, [16, 4, 8, 56]);
}
