//! `instrument` and `coverage`.

use serde_json::Value;
use testkit::fixture;

use crate::support::Folder;

/// A folder with an instrumented shader, and a dump in which 5 invocations all return early.
fn counted() -> Folder {
    let folder = Folder::new();
    folder.write("in.spv", &fixture("divergent/early-return.spv"));
    folder
        .run("instrument in.spv --set 1 --binding 0 --map map.json -o out.spv")
        .exits(0)
        .prints("of 8 words (32 bytes)");
    let mut dump = [0; 32];
    (dump[0], dump[8]) = (5, 5);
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
        .prints("2 of 4 blocks, 1 of 2 branches")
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
        .says("not a coverage map");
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

/// Instruments a fixture of `counts`. `runs` gives the count of each counter, from the map.
fn with_dump(name: &str, runs: impl FnOnce(&Value) -> Vec<u64>) -> Folder {
    let folder = Folder::new();
    folder.write("in.spv", &fixture(&format!("counts/{name}.spv")));
    folder
        .run("instrument in.spv --set 1 --binding 0 --map map.json -o out.spv")
        .exits(0);
    let counts = runs(&serde_json::from_slice(&folder.read("map.json")).unwrap());
    folder.write(
        "dump",
        &Vec::from_iter(counts.iter().flat_map(|it| it.to_le_bytes())),
    );
    folder
}

/// The lines of the tracefile that start with `prefix`. It is the same for the instrumented module.
fn lcov(folder: &Folder, prefix: &str) -> Vec<String> {
    let [before, after] = ["in", "out"].map(|name| {
        folder
            .run(&format!(
                "coverage {name}.spv --map map.json --counts dump --format lcov"
            ))
            .exits(0)
    });
    assert_eq!(before.text(), after.text());
    let entries = before
        .text()
        .lines()
        .filter_map(|it| it.strip_prefix(prefix));
    entries.map(String::from).collect()
}

/// The counts of one run of a compute shader on a buffer of zeros.
fn interpreted(name: &str) -> Folder {
    let words = testkit::fixture_words(&format!("counts/{name}.spv"));
    // The interpreter knows no debug information.
    let module = spirv_nest::Module::from_words(&words).unwrap();
    let code = module
        .instructions()
        .filter(|&it| it.opcode() != spirv_nest::Opcode::ExtInst);
    let words = Vec::from_iter(
        words[..5]
            .iter()
            .chain(code.flat_map(|it| it.words()))
            .copied(),
    );
    let edges = testkit::interpret::trace(&words, &mut [0; 16]).unwrap();
    with_dump(name, |map| {
        let number = |value: &Value| value.as_u64().unwrap() as u32;
        let mut counts = vec![0; number(&map["words"]) as usize / 2];
        for block in map["blocks"].as_array().unwrap() {
            let runs = edges.iter().filter(|it| it.1 == number(&block["label"]));
            counts[number(&block["counter"]) as usize] = runs.count() as u64;
        }
        counts
    })
}

#[test]
fn shaders_give_a_shared_include_the_same_keys() {
    // The counters are `main`, any other function, and then `pick` with its two arms.
    let a = with_dump("lcov-a", |_| vec![1, 1, 0, 1]);
    let b = with_dump("lcov-b", |_| vec![1, 1, 1, 1, 0]);
    assert_eq!(lcov(&a, "BRDA:"), ["2,0,0,0", "2,0,1,1"]);
    assert_eq!(lcov(&b, "BRDA:"), ["2,0,0,1", "2,0,1,0"]);
    assert_eq!(
        [&lcov(&a, "FN:")[0], &lcov(&b, "FN:")[0]],
        ["2,pick(u1;"; 2]
    );
}

#[test]
fn a_line_after_a_call_that_discards_has_not_run() {
    let folder = with_dump("lcov-after-discard", |_| vec![3, 0, 3, 3, 0]);
    assert_eq!(lcov(&folder, "DA:"), ["3,3", "5,3", "6,0", "7,0"]);
    (folder
        .run("coverage in.spv --map map.json --counts dump")
        .exits(0))
    .prints("the rest of ^6, in %main, at lcov-after-discard.frag:6");
}

#[test]
fn the_idlest_blocks_are_ranked_by_the_work_that_they_lose() {
    let folder = Folder::new();
    folder.write("in.spv", &fixture("divergent/early-return.spv"));
    folder
        .run("instrument in.spv --set 1 --binding 0 --map map.json -o out.spv --lanes")
        .exits(0);
    // Of one full subgroup of 8, one invocation returns early. That block has the lowest share of
    // active lanes, but only one instruction. The pairs are the count and the lanes of each counter.
    let counts: [u64; 8] = [8, 8, 1, 8, 7, 8, 7, 8];
    folder.write("dump", &counts.map(u64::to_le_bytes).concat());
    let run = folder.run("coverage in.spv --map map.json --counts dump");
    let run = run.exits(0);
    let rows = run.text().lines().filter(|it| it.ends_with("active"));
    let rows: Vec<_> = rows.map(|it| it.split_once(", at ").unwrap().1).collect();
    assert_eq!(
        rows,
        [
            "early-return.comp:8, 88% of lanes active",
            "early-return.comp:17, 88% of lanes active",
            "early-return.comp:16, 13% of lanes active",
        ]
    );
}

#[test]
fn a_line_that_only_jumps_has_its_own_count() {
    for (name, expected) in [
        (
            "lcov-break-lines",
            &["9,0", "12,0", "14,4", "19,0", "21,0", "23,1"][..],
        ),
        (
            "lcov-stale-lines",
            &["7,4", "8,0", "12,0", "13,0", "18,0", "19,4"],
        ),
    ] {
        let lines = lcov(&interpreted(name), "DA:");
        for line in expected {
            assert!(
                lines.iter().any(|it| it == line),
                "{name}: {line} is not in {lines:?}"
            );
        }
    }
}

#[test]
fn a_loop_test_with_two_conditions_has_a_branch_for_each() {
    assert_eq!(
        lcov(&interpreted("lcov-and-test"), "BRDA:"),
        ["5,0,0,3", "5,0,1,1", "5,1,0,3", "5,1,1,1"]
    );
}
