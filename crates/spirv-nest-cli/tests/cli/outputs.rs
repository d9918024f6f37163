//! No output replaces another output or an input, and files that belong together are written together.

use std::fs;

use serde_json::Value;
use testkit::fixture;

use crate::support::{Folder, Run, case, program};

const LEGALIZE: &str = "legalize --for wgpu";
const INSTRUMENT: &str = "instrument --set 9 --binding 9";

/// The folder `in`, with two shaders that `legalize` changes.
fn shaders() -> Folder {
    let folder = Folder::new();
    for name in ["in/a.spv", "in/b.spv"] {
        folder.write(name, &fixture("wgpu/textured.spv"));
    }
    folder
}

/// The run must be refused, and leave every file and folder as it was.
#[track_caller]
fn assert_refused(folder: &Folder, arguments: &str) {
    let contents = || -> Vec<_> {
        let entries = walkdir::WalkDir::new(folder.path("")).sort_by_file_name();
        let paths = entries.into_iter().map(|it| it.unwrap().into_path());
        paths.map(|it| (fs::read(&it).ok(), it)).collect()
    };
    let before = contents();
    let run = folder.run(arguments).exits(2).says("a file of its own");
    assert!(run.stdout.is_empty() && contents() == before, "{arguments}");
}

fn reported(report: &[u8]) -> Vec<String> {
    let report: Value = serde_json::from_slice(report).unwrap();
    let files = report["files"].as_array().unwrap().iter();
    files
        .map(|it| it["path"].as_str().unwrap().replace('\\', "/"))
        .collect()
}

#[test]
fn a_report_or_map_takes_no_other_file() {
    let folder = shaders();
    for report in [
        "in/a.spv",
        "in/../in/b.spv",
        "out/../in/a.spv",
        "out/a.spv",
        "in/../out/./b.spv",
        "out",
        "out/a.spv/r.json",
    ] {
        assert_refused(&folder, &format!("{LEGALIZE} in -o out --report {report}"));
    }
    for (output, other) in [("x", "x"), ("x", "in/../x"), ("x", "in/a.spv"), ("-", "-")] {
        for (command, option) in [(LEGALIZE, "--report"), (INSTRUMENT, "--map")] {
            let arguments = format!("{command} in/a.spv -o {output} {option} {other}");
            assert_refused(&folder, &arguments);
        }
    }
}

#[test]
fn coverage_replaces_none_of_its_inputs() {
    let folder = shaders();
    for name in ["map", "one", "two"] {
        folder.write(name, b"kept");
    }
    for output in ["in/a.spv", "map", "in/../two"] {
        let arguments = format!("coverage in/a.spv --map map --counts one two -o {output}");
        assert_refused(&folder, &arguments);
    }
}

#[test]
fn an_output_folder_above_the_input_replaces_no_other_input() {
    let folder = shaders();
    folder.write("in/in/a.spv", &case("phi-swap"));
    for command in ["roundtrip", "restructure", "lint --fix", LEGALIZE] {
        assert_refused(&folder, &format!("{command} in -o ."));
    }
}

#[test]
fn the_report_lists_what_was_written_when_others_fail() {
    let folder = shaders();
    folder.write("in/bad.spv", b"");
    fs::create_dir_all(folder.path("out/b.spv")).unwrap();
    (folder.run(&format!("{LEGALIZE} in -o out --report out/about/r.json")))
        .exits(2)
        .says("cannot write");
    assert_eq!(reported(&folder.read("out/about/r.json")), ["in/a.spv"]);

    (folder.run(&format!(
        "{LEGALIZE} in/bad.spv -o x --report out/about/r.json"
    )))
    .exits(1);
    assert!(reported(&folder.read("out/about/r.json")).is_empty());

    fs::create_dir(folder.path("empty")).unwrap();
    let run = folder.run(&format!("{LEGALIZE} empty -o new --report new/r.json"));
    run.exits(2).says("the folder has no modules");
    assert!(reported(&folder.read("new/r.json")).is_empty());
}

#[test]
fn a_report_on_standard_output_is_alone_there() {
    let run = shaders().run(&format!("{LEGALIZE} in -o out --report -"));
    let run = run.exits(0).says("its sampler is at binding 500");
    assert_eq!(reported(&run.stdout), ["in/a.spv", "in/b.spv"]);
}

#[test]
fn an_unwritable_report_stops_the_run_before_any_shader() {
    let folder = shaders();
    let device = cfg!(target_os = "linux").then_some("/dev/full");
    for report in ["no/r.json", "in"].into_iter().chain(device) {
        let run = folder.run(&format!("{LEGALIZE} in -o in --report {report}"));
        run.exits(2).says("cannot write");
        assert!(folder.read("in/a.spv") == fixture("wgpu/textured.spv"));
    }
}

#[test]
fn the_map_and_the_shader_are_replaced_together() {
    let folder = shaders();
    folder.write("old", b"old");
    let device = cfg!(target_os = "linux").then_some("/dev/full");
    for unwritable in ["no/x", "in"].into_iter().chain(device) {
        for (map, output) in [("old", unwritable), (unwritable, "old")] {
            let run = folder.run(&format!("{INSTRUMENT} in/a.spv --map {map} -o {output}"));
            assert_eq!(run.exits(2).says("cannot write").text(), "");
            assert_eq!(folder.read("old"), b"old");
        }
    }
    let run = folder.run(&format!("{INSTRUMENT} in/a.spv --map no/x -o -"));
    assert_eq!(run.exits(2).stdout, b"");

    let mut command = program();
    let arguments = format!("{INSTRUMENT} in/a.spv --map old -o -");
    command
        .args(arguments.split(' '))
        .current_dir(folder.path(""));
    let (_, closed) = std::io::pipe().unwrap();
    assert_eq!(
        command.stdout(closed).output().unwrap().status.code(),
        Some(2)
    );
    assert_eq!(folder.read("old"), b"old");

    let run = Run::of(&mut command, &[]).exits(0).says("bind a zeroed");
    assert!(run.stdout.len() > folder.read("in/a.spv").len());
    assert!(folder.read("old").starts_with(b"{"));
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::os::unix::fs::symlink;
    use std::process::Stdio;

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    use super::*;

    #[test]
    fn links_hide_no_collision() {
        let folder = shaders();
        for (target, link) in [
            ("in/a.spv", "to-input"),
            ("out/a.spv", "dangling"),
            ("dangling", "chain"),
            ("out", "to-out"),
            ("in", "to-in"),
        ] {
            symlink(target, folder.path(link)).unwrap();
        }
        fs::hard_link(folder.path("in/b.spv"), folder.path("hard")).unwrap();
        for report in [
            "to-input",
            "dangling",
            "chain",
            "to-out/b.spv",
            "to-in/a.spv",
            "hard",
        ] {
            assert_refused(&folder, &format!("{LEGALIZE} in -o out --report {report}"));
        }
        let twice = format!("{LEGALIZE} in/a.spv -o - --report /proc/self/fd/1");
        assert_refused(&folder, &twice);

        fs::create_dir(folder.path("out")).unwrap();
        for target in ["b.spv", "../in/b.spv"] {
            symlink(target, folder.path("out/a.spv")).unwrap();
            assert_refused(&folder, "restructure in -o out");
            fs::remove_file(folder.path("out/a.spv")).unwrap();
        }
        folder.run("restructure in -o to-in").succeeds_quietly();
        let discard = format!("{INSTRUMENT} in/a.spv --map /dev/null -o /dev/null");
        folder.run(&discard).succeeds_quietly();
    }

    #[test]
    fn a_file_on_standard_input_is_an_input() {
        let folder = shaders();
        for arguments in ["show - -o", &format!("{LEGALIZE} - -o x --report")] {
            let mut command = program();
            command.args(arguments.split(' ')).arg("in/a.spv");
            command.stdin(File::open(folder.path("in/a.spv")).unwrap());
            let run = command.current_dir(folder.path("")).output().unwrap();
            assert_eq!(run.status.code(), Some(2));
            assert!(folder.read("in/a.spv") == fixture("wgpu/textured.spv"));
        }
    }

    #[test]
    fn an_unreadable_file_does_not_cost_the_report() {
        let folder = shaders();
        symlink("gone", folder.path("in/c.spv")).unwrap();
        (folder.run(&format!("{LEGALIZE} in -o in --report r.json"))).exits(2);
        assert_eq!(reported(&folder.read("r.json")), ["in/a.spv", "in/b.spv"]);
    }

    #[test]
    fn an_interrupted_run_reports_what_it_has_written() {
        let folder = shaders();
        // Nothing reads this pipe, so the run blocks when it writes the second shader.
        fs::create_dir(folder.path("out")).unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, folder.path("out/b.spv"), 0o600.into()).unwrap();
        let mut command = program();
        command.args(format!("{LEGALIZE} in -o out --report r.json").split(' '));
        command.current_dir(folder.path("")).stdout(Stdio::null());
        let mut run = command.env("RAYON_NUM_THREADS", "1").spawn().unwrap();
        while !folder.path("out/a.spv").exists() {
            assert!(run.try_wait().unwrap().is_none());
            std::thread::yield_now();
        }
        kill(Pid::from_raw(run.id().cast_signed()), Signal::SIGTERM).unwrap();
        assert!(!run.wait().unwrap().success());
        assert_eq!(reported(&folder.read("r.json")), ["in/a.spv"]);
    }
}
