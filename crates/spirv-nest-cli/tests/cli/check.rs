//! `check`, as text and as JSON.

use serde_json::json;
use spirv::Op;
use testkit::assemble::example;
use testkit::raw::Inst;
use testkit::{damage, hostile, rules, to_bytes};

use crate::support::{Folder, case, pipe};

const WRONG_EXIT: &str = "
    %file = OpString \"blur.comp\"
    %entry = OpLabel
      OpSelectionMerge %end None
      OpSwitch %n %head
    %head = OpLabel
      OpLoopMerge %done %step None
      OpBranch %body
    %body = OpLabel
      OpLine %file 12 1
      OpBranch %end
    %step = OpLabel
      OpBranch %head
    %done = OpLabel
      OpBranch %end
    %end = OpLabel
      OpReturn";

#[test]
fn an_error_shows_the_edge_its_construct_and_the_fix() {
    let run = pipe("check -", &to_bytes(&example(WRONG_EXIT))).exits(1);
    assert_eq!(run.stderr, "");
    assert_eq!(
        run.text(),
        "\
error[loop-exit]: ^body leaves the loop at ^head for ^end, which is neither its merge block ^done \
nor its continue target
--> <stdin>, word 123, in %main, from blur.comp:12
 |
 | ^head:
 |   LoopMerge ^done, ^step, None
 |   ---------------------------- a loop, with its merge block and continue target
 |   goto ^body
 | ^body:
 |   ...
 |   goto ^end
 |   ^^^^^^^^^
 | ...
 | ^end:
 | ----- the branch leads here
 |   Return
 |
 = help: break to the merge block with a flag, and test the flag there; or run \
`spirv-nest restructure`

1 module checked: 1 error, 0 warnings
"
    );
}

#[test]
fn json_has_the_whole_finding() {
    let words = example(WRONG_EXIT);
    let document = pipe("check - --format json", &to_bytes(&words))
        .exits(1)
        .json();
    let module = spirv_nest::Module::from_words(&words).unwrap();
    let finding = &spirv_nest::check(&module)[0];
    let blocks: Vec<_> = finding.blocks().iter().map(|id| id.0).collect();
    assert_eq!(blocks.len(), 3);
    let expected = json!({"format": 1, "files": [{"path": "-", "findings": [{
        "rule": "loop-exit",
        "severity": "error",
        "message": finding.message(),
        "help": finding.help(),
        "function": 1, "causes": [], "shared_cause": null, "fingerprint": null,
        "blocks": blocks,
        "offset": finding.offset(),
        "source": {"file": "blur.comp", "line": 12},
    }]}]});
    assert_eq!(document, expected);
}

#[test]
fn every_example_is_shown_and_only_errors_fail() {
    for example in rules::examples() {
        let run = pipe("check -", &to_bytes(&example.words()));
        match example.verdict {
            "valid" => run.succeeds_quietly().prints("0 errors, 0 warnings"),
            verdict => run
                .exits(i32::from(verdict == "error"))
                .prints(&format!("{verdict}[{}]: ", example.rule))
                .prints(" ^^^"),
        };
    }
}

#[test]
fn a_bad_file_is_reported_in_its_place_and_stops_no_other() {
    let folder = Folder::new();
    folder.write("in/a.spv", &to_bytes(&rules::breaking("one-latch")));
    folder.write("in/b.spv", b"#version 450\n");
    folder.write("in/c.spv", &case("loop-break-from-switch"));
    folder
        .run("check in")
        .exits(1)
        .says("b.spv")
        .prints("2 modules checked: 1 error, 0 warnings; 1 file could not be read");

    let document = folder
        .run("check in missing.spv --format json")
        .exits(2)
        .json();
    let files = document["files"].as_array().unwrap().iter().map(|file| {
        let name = file["path"]
            .as_str()
            .unwrap()
            .rsplit(['/', '\\'])
            .next()
            .unwrap();
        (
            name,
            file["findings"].as_array().unwrap().len(),
            file["error"].is_string(),
        )
    });
    let expected = [
        ("a.spv", 1, false),
        ("b.spv", 0, true),
        ("c.spv", 0, false),
        ("missing.spv", 0, true),
    ];
    assert_eq!(files.collect::<Vec<_>>(), expected);
}

#[test]
fn hostile_names_stay_short_plain_text() {
    for name in [hostile::TEXT.to_owned(), "é".repeat(30_000)] {
        let words = damage::edit(&example(WRONG_EXIT), |module| {
            for inst in module.globals.iter_mut().filter(|it| it.op() == Op::Name) {
                *inst = Inst::with_string(Op::Name, &inst.args[..1], name.as_bytes());
            }
        });
        for arguments in ["check -", "check - --format json"] {
            let run = pipe(arguments, &to_bytes(&words)).exits(1);
            assert!(
                !run.text().contains(['\u{1b}', '\u{202E}']),
                "{}",
                run.text()
            );
            assert!(run.text().len() < 4000);
        }
    }
}
