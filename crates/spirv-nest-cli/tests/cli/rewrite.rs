//! `restructure`, `normalize` and `check --for`.

use testkit::damage;

use crate::support::{Folder, case, pipe};

#[test]
fn restructure_in_place_reports_each_change() {
    let folder = Folder::new();
    folder.write("cycle.spv", &case("irreducible-two-entries"));
    folder.run("check cycle.spv").exits(1);
    folder
        .run("restructure cycle.spv -o cycle.spv")
        .exits(0)
        .prints("cycle.spv: function %1")
        .prints("1 selector");
    folder.run("check cycle.spv").exits(0);
    let once = folder.read("cycle.spv");
    assert_eq!(
        folder
            .run("restructure cycle.spv -o cycle.spv")
            .succeeds_quietly()
            .text(),
        ""
    );
    assert_eq!(folder.read("cycle.spv"), once);
}

#[test]
fn a_pipe_carries_only_the_module() {
    let run = pipe("restructure - -o -", &case("irreducible-two-entries"))
        .exits(0)
        .says("1 selector");
    pipe("check -", &run.stdout).exits(0);
}

#[test]
fn a_decided_placement_is_a_warning() {
    let words = damage::strip_merges(&testkit::to_words(&case("break-block-reconvergence")));
    pipe("restructure - -o -", &testkit::to_bytes(&words))
        .exits(0)
        .says("warning")
        .says("OpGroupNonUniformIAdd");
}

#[test]
fn a_refused_file_is_not_written_and_stops_no_other() {
    let folder = Folder::new();
    folder.write("in/a/unknown.spv", &case("unknown-opcode"));
    folder.write("in/b/GOOD.SPV", &case("phi-swap"));
    folder
        .run("normalize in --for regions -o out")
        .exits(1)
        .says("unknown opcode 60000");
    assert!(!folder.path("out/a/unknown.spv").exists());
    folder.run("check out/b/GOOD.SPV --for regions").exits(0);
}

#[test]
fn check_for_fails_until_normalize_has_run() {
    let shader = case("loop-break-from-switch");
    pipe("check -", &shader).exits(0);
    for consumer in ["naga", "mlir"] {
        let check = format!("check - --for {consumer}");
        pipe(&check, &shader).exits(1).prints("error[far-exit]");
        let normalized = pipe(&format!("normalize - --for {consumer} -o -"), &shader).exits(0);
        pipe(&check, &normalized.stdout).exits(0);
    }
}

#[test]
fn check_for_gives_the_source_line() {
    let run = pipe(
        "check - --for mlir --format json",
        &testkit::fixture("shaders/raymarch.spv"),
    )
    .exits(1);
    let finding = &run.json()["files"][0]["findings"][0];
    assert_eq!(finding["source"]["file"], "raymarch.frag");
}

#[test]
fn normalize_needs_a_profile() {
    pipe("normalize - -o -", &[]).exits(2).says("--for");
}

#[test]
fn an_output_folder_inside_the_input_is_not_read_again() {
    let folder = Folder::new();
    folder.write("in/a.spv", &case("phi-swap"));
    for _ in 0..2 {
        folder.run("restructure in -o in/out").exits(0);
    }
    assert!(folder.path("in/out/a.spv").exists() && !folder.path("in/out/out").exists());
}

#[test]
fn a_run_in_place_leaves_unchanged_files_untouched() {
    let folder = Folder::new();
    folder.write("in/a.spv", &case("phi-swap"));
    let file = || std::fs::File::open(folder.path("in/a.spv")).unwrap();
    file().set_modified(std::time::UNIX_EPOCH).unwrap();
    folder.run("restructure in -o ./in").exits(0);
    assert_eq!(
        file().metadata().unwrap().modified().unwrap(),
        std::time::UNIX_EPOCH
    );
}

#[test]
fn show_does_not_replace_its_input() {
    let folder = Folder::new();
    folder.write("a.spv", &case("phi-swap"));
    folder
        .run("show a.spv -o ./a.spv")
        .exits(2)
        .says("is the input");
    assert_eq!(folder.read("a.spv"), case("phi-swap"));
}

#[test]
fn verify_says_whether_it_has_a_proof() {
    let folder = Folder::new();
    folder.write("a.spv", &case("irreducible-two-entries"));
    folder.write("other.spv", &case("phi-swap"));
    folder.run("restructure a.spv -o b.spv").exits(0);
    folder
        .run("verify a.spv b.spv")
        .prints("proved")
        .succeeds_quietly();
    folder
        .run("verify a.spv other.spv")
        .exits(1)
        .says("the modules differ");
    folder
        .run("verify a.spv none.spv")
        .exits(2)
        .says("none.spv: cannot read it");
    folder.run("verify - -").exits(2);
}

#[test]
fn an_undefined_id_is_the_error_of_every_command() {
    let words = testkit::fixture_words("cases/loop-break-from-switch.spv");
    let module = testkit::to_bytes(&testkit::damage::edit(&words, |module| {
        module.globals.retain(|it| it.op() != spirv::Op::TypeBool);
    }));
    for command in [
        "restructure",
        "normalize --for naga",
        "wgsl",
        "legalize --for wgpu",
        "lint --fix",
        "bound-loops --limit 4",
        "specialize --constant 0=1",
        "instrument --set 9 --binding 9 --map map",
    ] {
        let folder = Folder::new();
        folder.write("in.spv", &module);
        let run = folder.run(&format!("{command} -o out.spv -- in.spv"));
        run.exits(1).says("is used, but never defined");
        assert!(!folder.path("out.spv").exists());
    }
    for command in ["check -", "lint -"] {
        pipe(command, &module)
            .exits(1)
            .prints("is used, but never defined");
    }
}
