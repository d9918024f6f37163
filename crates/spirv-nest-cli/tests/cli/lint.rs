//! `lint`, and the marks of divergence in `show`.

use spirv::{Capability, Op};
use testkit::{damage, fixture, fixture_words, to_bytes};

use crate::support::{Folder, pipe};

#[test]
fn the_manual_shows_what_is_printed() {
    let run = pipe("lint -", &fixture("divergent/early-return.spv")).exits(0);
    let manual = include_str!("../../../../docs/lint.md");
    let sample = manual
        .split("```text\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    for line in sample
        .lines()
        .filter(|it| !it.contains("-->") && *it != "...")
    {
        assert!(run.text().contains(line), "{line}");
    }
}

#[test]
fn only_a_denied_rule_fails() {
    let module = fixture("divergent/early-return.spv");
    pipe("lint - --deny divergent-derivative", &module)
        .exits(0)
        .prints("0 errors, 1 warning");
    pipe("lint - --deny all", &module)
        .exits(1)
        .prints("error[divergent-barrier]");
    pipe("lint - --deny all --allow divergent-barrier", &module)
        .exits(0)
        .prints("0 errors, 0 warnings");
    pipe("lint - --deny nothing", &module)
        .exits(2)
        .says("divergent-barrier");
    pipe("lint -", &fixture("cases/irreducible-two-entries.spv"))
        .exits(1)
        .prints("back-edge-target");
}

#[test]
fn a_named_rule_wins_over_all() {
    let module = fixture("divergent/early-return.spv");
    pipe("lint - --allow all --deny divergent-barrier", &module)
        .exits(1)
        .prints("error[divergent-barrier]");
    pipe("lint - --deny divergent-derivative --allow all", &module)
        .exits(0)
        .prints("0 errors, 0 warnings");
    for name in ["all", "divergent-barrier"] {
        pipe(&format!("lint - --deny {name} --allow {name}"), &module)
            .exits(2)
            .says("both --allow and --deny");
    }
}

#[test]
fn code_that_is_not_searched_fails_a_run_that_denies_a_rule() {
    let words = fixture_words("divergent/early-return.spv");
    let library = damage::edit(&words, |module| {
        let is_entry = |op| matches!(op, Op::EntryPoint | Op::ExecutionMode);
        module.globals.retain(|it| !is_entry(it.op()));
    });
    let kernel = damage::edit(&damage::strip_merges(&words), |module| {
        for it in module
            .globals
            .iter_mut()
            .filter(|it| it.op() == Op::Capability)
        {
            it.args[0] = Capability::Kernel as u32;
        }
    });
    for (words, cause) in [(library, "no entry point"), (kernel, "was not searched")] {
        pipe("lint -", &to_bytes(&words)).exits(0).says(cause);
        pipe("lint - --deny all", &to_bytes(&words))
            .exits(1)
            .says(cause);
    }
}

#[test]
fn json_has_the_causes() {
    let json = pipe(
        "lint - --format json",
        &fixture("divergent/early-return.spv"),
    )
    .json();
    let finding = &json["files"][0]["findings"][0];
    assert_eq!(finding["rule"], "divergent-barrier");
    assert_eq!(finding["causes"][0]["source"]["line"], 17);
}

#[test]
fn the_fix_marks_what_differs_and_then_changes_nothing() {
    let folder = Folder::new();
    folder.write("in.spv", &fixture("divergent/bindless.spv"));
    (folder.run("lint in.spv --fix -o once.spv").exits(0))
        .prints("on 2 operands")
        .prints("shaderSampledImageArrayNonUniformIndexing")
        .prints("shaderStorageBufferArrayNonUniformIndexing");
    folder.run("lint once.spv --deny all").exits(0);
    folder
        .run("lint once.spv --fix -o twice.spv")
        .prints("on 0 operands");
    assert!(folder.read("once.spv") == folder.read("twice.spv"));
    folder.run("lint in.spv --fix").exits(2).says("--output");
}

#[test]
fn every_format_marks_a_divergent_branch() {
    let module = fixture("divergent/early-return.spv");
    pipe("show -", &module).prints(" (divergent) {");
    pipe("show - --format dot", &module).prints("(divergent)");
    pipe("show - --format json", &module).prints("\"divergent\":true");
    pipe("show - --format html", &module)
        .prints("divergent-barrier")
        .prints("href=\"#word-");
}

#[test]
fn a_rewrite_names_a_finding_that_is_new() {
    let words = damage::strip_merges(&fixture_words("divergent/sample-in-loop.spv"));
    pipe("restructure - -o -", &to_bytes(&words))
        .exits(0)
        .says("a finding that the input lacks (divergent-derivative)");
}

#[test]
fn a_rewrite_names_a_finding_for_webgpu_only_on_the_way_to_naga() {
    let words = damage::strip_merges(&fixture_words("divergent/xor-by-component.spv"));
    let rewrite = |command: &str| pipe(&format!("{command} - -o -"), &to_bytes(&words));
    rewrite("normalize --for naga")
        .exits(0)
        .says("lint --for webgpu");
    for command in [
        "restructure",
        "normalize --for regions",
        "normalize --for mlir",
    ] {
        let run = rewrite(command);
        let run = run.exits(0);
        assert!(!run.stderr.contains("a finding"), "{}", run.stderr);
    }
}
