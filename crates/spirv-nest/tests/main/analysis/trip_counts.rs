use spirv_nest::analysis::TripCounts;
use testkit::counted::Loop;

use crate::support::{fixture, read};

#[test]
fn a_bound_is_never_exceeded_and_nearly_always_exact() {
    let (mut short, mut exact) = (0, 0);
    for seed in 0..1500 {
        let words = Loop::random(seed).assemble();
        let module = read(&words);
        let blocks: Vec<_> = module.functions().next().unwrap().blocks().collect();
        let Some(bound) = TripCounts::new(&module)
            .max_iterations(blocks[1])
            .filter(|&it| it < 30_000)
        else {
            continue;
        };
        let edges =
            testkit::interpret::trace(&words, &mut []).unwrap_or_else(|it| panic!("{seed}: {it}"));
        let iterations = edges
            .iter()
            .filter(|it| it.1 == blocks[2].label().0)
            .count() as u64;
        assert!(iterations <= bound, "{:?}", Loop::random(seed));
        short += 1;
        exact += usize::from(iterations == bound);
    }
    assert!(
        short > 1000 && exact * 100 > short * 95,
        "{exact} of {short}"
    );
}

#[test]
fn compiled_loops_have_their_bounds() {
    let bounds = |name: &str| {
        let module = fixture(name);
        let counts = TripCounts::new(&module);
        let blocks = module.functions().flat_map(|it| it.blocks());
        let headers = blocks.filter(|it| {
            it.merge_info()
                .is_some_and(|it| it.continue_target().is_some())
        });
        headers
            .map(|it| counts.max_iterations(it))
            .collect::<Vec<_>>()
    };
    let expected = [
        Some(4),
        Some(3),
        Some(5),
        Some(7),
        Some(8),
        None,
        None,
        None,
    ];
    assert_eq!(bounds("cases/counted-loops.spv"), expected);
    assert_eq!(bounds("cases/counted-loops.opt.spv"), expected);
}

#[test]
fn the_phi_of_an_inner_header_is_no_short_circuit() {
    let module = fixture("loops/trip-phi-header.spv");
    let counts = TripCounts::new(&module);
    let mut blocks = module.functions().flat_map(|it| it.blocks());
    assert!(blocks.all(|it| counts.max_iterations(it).is_none()));
}

/// The iterations and header runs of a loop that counts up from 1 while `test` holds.
/// `extra` is added to the module, and the entry ends in `entry_exit`.
fn bounds_of(test: &str, extra: &str, entry_exit: &str) -> Option<(u64, u64)> {
    let words = testkit::assemble::example(&format!(
        "%zero = OpConstant %uint 0\n%one = OpConstant %uint 1\n%big = OpConstant %uint 100000
         %entry = OpLabel\n{entry_exit}
         %head = OpLabel\n%i = OpPhi %uint %one %entry %next %latch\n%test = {test}
         OpLoopMerge %end %latch None\nOpBranchConditional %test %latch %end
         %latch = OpLabel\n%next = OpIAdd %uint %i %one\nOpBranch %head
         %end = OpLabel\nOpReturn\n{extra}"
    ));
    let module = read(&words);
    let (counts, function) = (TripCounts::new(&module), module.functions().next()?);
    let header = function.blocks().nth(1)?;
    (counts.max_iterations(header)).zip(counts.max_header_runs(header))
}

#[test]
fn no_bound_relies_on_arithmetic_that_a_device_may_change() {
    let (up_to, wraps) = ("OpULessThan %bool %i %big", "OpSGreaterThan %bool %i %zero");
    let bounds = |test, extra| bounds_of(test, extra, "OpBranch %head");
    assert_eq!(bounds(up_to, ""), Some((99_999, 100_000)));
    assert_eq!(bounds(up_to, "OpDecorate %next RelaxedPrecision"), None);
    assert_eq!(bounds(up_to, "OpDecorate %test RelaxedPrecision"), None);
    assert!(bounds(up_to, "OpDecorate %next NoSignedWrap").is_some());
    assert_eq!(bounds(wraps, ""), Some(((1 << 31) - 1, 1 << 31)));
    assert_eq!(bounds(wraps, "OpDecorate %next NoSignedWrap"), None);
}

#[test]
fn no_bound_relies_on_passing_zero_under_no_unsigned_wrap() {
    let bound = |step: &str, test: &str, decoration: &str| {
        let words = testkit::assemble::example(&format!(
            "{decoration}\n%one = OpConstant %uint 1\n%three = OpConstant %uint 3
             %nought = OpConstant %uint 0\n%minus = OpConstant %uint 4294967295
             %entry = OpLabel\nOpBranch %head
             %head = OpLabel\n%i = OpPhi %uint %three %entry %next %latch
             %test = {test} %bool %i %nought\nOpLoopMerge %end %latch None
             OpBranchConditional %test %latch %end\n%latch = OpLabel\n%next = {step}\nOpBranch %head
             %end = OpLabel\n%result = OpCopyObject %uint %i\nOpReturn"
        ));
        let module = read(&words);
        let header = module.functions().next().unwrap().blocks().nth(1).unwrap();
        TripCounts::new(&module).max_iterations(header)
    };
    let (add, subtract) = ("OpIAdd %uint %i %minus", "OpISub %uint %i %one");
    let no_wrap = "OpDecorate %next NoUnsignedWrap";
    assert_eq!(bound(add, "OpINotEqual", ""), Some(3));
    assert_eq!(bound(add, "OpINotEqual", no_wrap), None);
    assert_eq!(bound(subtract, "OpINotEqual", no_wrap), Some(3));
    assert_eq!(bound(subtract, "OpSGreaterThanEqual", ""), Some(4));
    assert_eq!(bound(subtract, "OpSGreaterThanEqual", no_wrap), None);
}

#[test]
fn a_loop_with_a_second_entry_has_no_bound() {
    let entry_exit = "OpBranchConditional %c %head %latch";
    assert_eq!(bounds_of("OpULessThan %bool %i %big", "", entry_exit), None);
}

#[test]
fn a_pass_that_advances_a_value_before_the_test_is_an_iteration() {
    let words = testkit::assemble::example(
        "%one = OpConstant %uint 1\n%five = OpConstant %uint 5\n%entry = OpLabel\nOpBranch %head
         %head = OpLabel\n%i = OpPhi %uint %one %entry %next %latch
         %next = OpIAdd %uint %i %one\n%test = OpULessThan %bool %next %five
         OpLoopMerge %end %latch None\nOpBranchConditional %test %latch %end
         %latch = OpLabel\nOpBranch %head\n%end = OpLabel\n%result = OpCopyObject %uint %next\nOpReturn",
    );
    let module = read(&words);
    let header = module.functions().next().unwrap().blocks().nth(1).unwrap();
    assert_eq!(TripCounts::new(&module).max_iterations(header), Some(4));
}
