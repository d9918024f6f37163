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
