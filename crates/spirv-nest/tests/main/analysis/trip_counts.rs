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
