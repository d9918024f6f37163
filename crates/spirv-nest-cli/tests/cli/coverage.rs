//! `instrument` and `coverage`.

use serde_json::Value;
use testkit::fixture;

use crate::support::Folder;

/// A folder with an instrumented shader, and a dump in which the first counter is 5 and the others 0.
fn counted() -> Folder {
    let folder = Folder::new();
    folder.write("in.spv", &fixture("divergent/early-return.spv"));
    folder
        .run("instrument in.spv --set 1 --binding 0 --map map.json -o out.spv")
        .exits(0)
        .prints("of 8 words (32 bytes)");
    let mut dump = [0; 32];
    dump[0] = 5;
    folder.write("dump", &dump);
    folder
}

#[test]
fn coverage_sums_dumps_in_every_format() {
    let folder = counted();
    let report = |format: &str| {
        folder
            .run(&format!(
                "coverage in.spv --map map.json --counts dump dump --format {format}"
            ))
            .exits(0)
    };
    report("text")
        .prints("1 of 4 blocks, 0 of 2 branches")
        .prints("everything in %neighbour, at early-return.comp:");
    assert_eq!(report("json").json()["blocks"][0]["count"], Value::from(10));
    report("lcov")
        .prints("SF:early-return.comp\n")
        .prints("DA:15,10\n")
        .prints("DA:17,0\n")
        .prints("BRF:2\n");
    report("html")
        .prints("data-runs=10")
        .prints("data-heat=never");
}

#[test]
fn what_does_not_belong_together_is_refused() {
    let folder = counted();
    folder.write("other.spv", &fixture("shaders/counters.spv"));
    folder
        .run("coverage other.spv --map map.json --counts dump")
        .exits(1)
        .says("map.json: the map was made for another module");
    folder
        .run("coverage in.spv --map map.json --counts dump in.spv")
        .exits(1)
        .says("but the map's buffer has 32");
    folder
        .run("coverage in.spv --map dump --counts dump")
        .exits(1)
        .says("no coverage map");
    folder
        .run("coverage in.spv --map map.json --counts dump -o dump")
        .exits(2)
        .says("a file of its own");
    folder
        .run("instrument in.spv --set 0 --binding 0 --map m -o o")
        .exits(1)
        .says("is taken");
    folder
        .run("instrument in.spv --set 1 --binding 0 --map o -o o")
        .exits(2)
        .says("a file of its own");
    assert!(!folder.path("m").exists() && !folder.path("o").exists());
}
