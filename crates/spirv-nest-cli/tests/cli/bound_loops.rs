use testkit::fixture;

use crate::support::pipe;

#[test]
fn only_loops_without_a_bound_get_one() {
    let module = fixture("cases/counted-loops.spv");
    pipe("show -", &module).prints("loop (at most 4×) {");
    assert!(
        pipe("show - --format json", &module)
            .prints("\"max_iterations\": 4,")
            .text()
            .contains("\"max_iterations\": null")
    );
    let run = pipe("bound-loops - --limit 7 -o -", &module).exits(0);
    assert_eq!(
        run.stderr.matches("bounded the loop ^").count(),
        4,
        "{}",
        run.stderr
    );
    pipe("bound-loops - --limit 0 -o -", &module).exits(2);
}

#[test]
fn a_counted_nest_is_held_to_the_budget() {
    let module = fixture("loops/counted-nest.spv");
    let bounded = |options: &str| {
        let run = pipe(&format!("bound-loops - {options} -o -"), &module).exits(0);
        run.stderr.matches("bounded the loop ^").count()
    };
    assert_eq!(bounded("--limit 1024"), 2);
    assert_eq!(bounded("--limit 1024 --budget 5000"), 3);
    pipe("bound-loops - --limit 8 --budget 0 -o -", &module).exits(2);
}

#[test]
fn recursion_is_refused() {
    let module = testkit::to_bytes(&testkit::assemble::example(
        "%entry = OpLabel\n%call = OpFunctionCall %void %main\nOpReturn",
    ));
    let run = pipe("bound-loops - --limit 8 -o -", &module).exits(1);
    assert!(run.stderr.contains("recurs"), "{}", run.stderr);
}
