//! `lint` as a required check: baselines, comments that allow a finding, groups of findings, and SARIF.

use serde_json::{Value, json};
use testkit::fixture;

use crate::support::{Folder, pipe};

/// Four findings of two causes, and two more that comments allow.
const MIXED: &str = "unset/mixed.spv";

fn folder_with_baseline(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    for (name, source) in files {
        folder.write(name, &fixture(source));
    }
    folder.write(
        "old.json",
        &folder.run("lint . --format json").exits(0).stdout,
    );
    folder
}

fn lines(findings: &Value) -> Vec<u64> {
    let findings = findings.as_array().unwrap().iter();
    findings
        .map(|it| it["source"]["line"].as_u64().unwrap())
        .collect()
}

#[test]
fn a_comment_allows_its_rule_on_one_line() {
    let json = pipe("lint - --format json", &fixture(MIXED)).json();
    assert_eq!(lines(&json["files"][0]["findings"]), [11, 11, 12, 17]);
    assert_eq!(lines(&json["files"][0]["allowed"]), [15, 16]);
}

#[test]
fn findings_with_one_cause_are_printed_as_one() {
    let run = pipe("lint -", &fixture(MIXED))
        .prints("0 errors, 2 warnings, at 4 instructions; 2 allowed by comments");
    assert_eq!(
        run.text().matches("warning[divergent-derivative]").count(),
        1
    );
    assert_eq!(run.text().matches("with the same cause").count(), 2);
}

#[test]
fn variants_of_one_source_report_a_line_once() {
    let folder = folder_with_baseline(&[
        ("a.spv", MIXED),
        ("b.spv", MIXED),
        ("c.spv", "unset/fog.spv"),
    ]);
    let run = folder.run("lint a.spv b.spv c.spv --deny all").exits(1);
    run.prints("3 errors")
        .prints("with the same finding: b.spv");
    let sarif = folder.run("lint a.spv b.spv --format sarif").json();
    assert_eq!(sarif["runs"][0]["results"].as_array().unwrap().len(), 4);
}

#[test]
fn a_baseline_fails_only_on_what_is_new() {
    let folder = folder_with_baseline(&[("a.spv", MIXED), ("b.spv", "unset/fog.spv")]);
    (folder.run("lint . --baseline old.json").exits(0))
        .prints("0 errors, 0 warnings; of the baseline, 5 accepted and 0 gone");
    folder.write("b.spv", &fixture("divergent/early-return.spv"));
    for options in ["", "--deny all"] {
        (folder
            .run(format!("lint . --baseline old.json {options}").trim())
            .exits(1))
        .prints("error[divergent-barrier]")
        .prints("1 error, 0 warnings; of the baseline, 4 accepted and 1 gone");
    }
    (folder
        .run("lint . --baseline old.json --deny divergent-derivative")
        .exits(0))
    .prints("1 warning");
    (folder.run("lint . --baseline old.json --allow uninitialized-read"))
        .prints("3 accepted and 0 gone");

    // The report of such a run is a complete baseline too.
    let run = folder.run("lint . --baseline old.json --format json");
    assert_eq!(run.json()["baseline"], json!({"accepted": 4, "gone": 1}));
    folder.write("new.json", &run.stdout);
    (folder.run("lint . --baseline new.json").exits(0)).prints("5 accepted and 0 gone");
}

#[test]
fn a_module_may_move_but_its_copy_is_new() {
    let folder = folder_with_baseline(&[("a.spv", MIXED)]);
    folder.write("copy.spv", &fixture(MIXED));
    folder.run("lint copy.spv --baseline old.json").exits(0);
    let run = folder
        .run("lint copy.spv a.spv --baseline old.json --format json")
        .exits(1);
    let counts = [0, 1].map(|it| lines(&run.json()["files"][it]["findings"]).len());
    assert_eq!(counts, [4, 0]);
}

#[test]
fn the_stored_baseline_still_accepts_its_modules() {
    let folder = Folder::new();
    folder.write("old.json", &fixture("stored/baseline-1.json"));
    for name in [
        "baseline-1a.module",
        "baseline-1b.module",
        "baseline-1c.module",
    ] {
        folder.write(name, &fixture(&format!("stored/{name}")));
    }
    (folder.run("lint . --baseline old.json").exits(0)).prints("6 accepted and 0 gone");
}

#[test]
fn a_damaged_baseline_is_refused_with_its_cause() {
    let folder = folder_with_baseline(&[("a.spv", MIXED)]);
    let text = String::from_utf8(folder.read("old.json")).unwrap();
    let wide = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let damaged: [(Vec<u8>, _); 8] = [
        (Vec::new(), "it is empty"),
        (text[..text.len() / 2].into(), "cut short"),
        (wide, "UTF-16"),
        (format!("<<<<<<< HEAD\n{text}").into(), "not JSON"),
        (
            text.replace("\"format\":1", "\"format\":9").into(),
            "format 9",
        ),
        (
            text.replace("\"fingerprint\"", "\"other\"").into(),
            "missing field `fingerprint`",
        ),
        (
            text.replace("\"fingerprint\":\"", "\"fingerprint\":\"x")
                .into(),
            "expected a fingerprint",
        ),
        (
            folder.run("lint a.spv --format sarif").stdout,
            "not a report of `lint`",
        ),
    ];
    for (bytes, cause) in damaged {
        folder.write("bad.json", &bytes);
        (folder.run("lint a.spv --baseline bad.json").exits(2))
            .says("bad.json")
            .says(cause);
    }
    (folder.run("lint a.spv --baseline none.json").exits(2)).says("none.json");
    folder.write(
        "marked.json",
        format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes(),
    );
    folder.run("lint a.spv --baseline marked.json").exits(0);
}

#[test]
fn sarif_has_the_causes_in_the_order_of_execution() {
    let log = pipe(
        "lint - --format sarif --deny all",
        &fixture("unset/fog.spv"),
    )
    .exits(1)
    .json();
    let result = &log["runs"][0]["results"][0];
    assert_eq!(
        [&result["ruleId"], &result["level"]],
        ["uninitialized-read", "error"]
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "fog.frag"
    );
    let steps = result["codeFlows"][0]["threadFlows"][0]["locations"]
        .as_array()
        .unwrap();
    let lines = steps
        .iter()
        .map(|it| &it["location"]["physicalLocation"]["region"]["startLine"]);
    assert_eq!(Vec::from_iter(lines), [9, 10, 12, 12]);
}

#[test]
fn sarif_of_check_names_the_module_and_what_could_not_be_read() {
    let folder = Folder::new();
    folder.write("a#b.spv", &fixture("cases/irreducible-two-entries.spv"));
    folder.write("c.spv", b"text");
    let log = folder.run("check . --format sarif").exits(1).json();
    let place = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "a%23b.spv");
    assert!(place["region"]["byteOffset"].is_u64());
    assert_eq!(
        log["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );
}

#[test]
fn the_fix_sets_variables_to_zero_unless_their_rule_is_allowed() {
    let folder = Folder::new();
    for (source, change) in [
        ("unset/fog.spv", "1 variable"),
        ("unset/fog.opt.spv", "1 undefined value"),
    ] {
        folder.write("in.spv", &fixture(source));
        (folder
            .run("lint in.spv --fix -o out.spv --deny all")
            .exits(0))
        .prints(&format!("set {change} to zero"));
        folder.run("lint out.spv --deny all").exits(0);
        folder
            .run("lint in.spv --fix -o same.spv --allow uninitialized-read")
            .exits(0);
        assert!(folder.read("same.spv") == folder.read("in.spv"));
    }
}
