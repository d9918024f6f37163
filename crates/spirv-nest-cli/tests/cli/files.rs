//! Paths, folders, output files and pipes.

use std::process::Stdio;

use crate::support::{Folder, case, pipe, program};

#[test]
fn a_folder_means_every_spv_below_it_in_any_letter_case() {
    let (folder, module) = (Folder::new(), case("phi-swap"));
    for name in [
        "a.spv",
        "B.SPV",
        "deep/er/c d.Spv",
        "folder.spv/é.spv",
        ".hidden/-.spv",
    ] {
        folder.write(format!("in/{name}"), &module);
    }
    folder.write("in/notes.txt", b"not a module");
    folder
        .run("roundtrip in")
        .succeeds_quietly()
        .prints("5 of 5 modules came back byte for byte");
    folder.run("roundtrip in/ -o out/new").succeeds_quietly();
    assert_eq!(folder.read("out/new/deep/er/c d.Spv"), module);
    assert!(!folder.path("out/new/notes.txt").exists());
}

#[test]
fn a_folder_means_every_file_that_starts_with_the_magic_number() {
    let folder = Folder::new();
    folder.write("in/a.spv", &case("phi-swap"));
    folder.write("in/a.spirv", &case("irreducible-two-entries"));
    folder.write("in/a.frag.bin", &case("big-endian-words"));
    folder.write("in/cut", &case("phi-swap")[..4]);
    folder.write("in/short", &case("phi-swap")[..3]);
    folder.write("in/empty", b"");
    (folder.run("check in").exits(1))
        .prints("a.spirv")
        .prints("3 modules checked")
        .prints("; 1 file could not be read");
    folder.run("restructure in -o out").exits(1).says("cut");
    assert_eq!(folder.read("out/a.frag.bin"), case("big-endian-words"));
}

#[test]
fn bad_files_are_reported_in_order_and_stop_no_others() {
    let (folder, module) = (Folder::new(), case("phi-swap"));
    let names: Vec<_> = (0..600).map(|number| format!("{number:03}.spv")).collect();
    for pair in names.chunks(2) {
        folder.write(&pair[0], b"");
        folder.write(&pair[1], &module);
    }
    let run = folder
        .run("roundtrip .")
        .exits(1)
        .prints("300 of 600 modules");
    assert_eq!(run.stderr.lines().count(), 300);
    for (line, name) in run.stderr.lines().zip(names.iter().step_by(2)) {
        assert!(line.contains(name), "{line}");
    }
}

#[test]
fn a_folder_without_modules_is_an_error() {
    Folder::new()
        .run("roundtrip .")
        .exits(2)
        .says("the folder has no modules");
}

#[test]
fn a_file_that_cannot_be_opened_outweighs_a_refusal() {
    let folder = Folder::new();
    folder.write("empty.spv", b"");
    folder
        .run("roundtrip missing.spv empty.spv")
        .exits(2)
        .says("missing.spv: cannot read")
        .says("is empty");
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = Folder::new();
    folder.write("a.spv", &case("phi-swap"));
    folder.run("show").exits(2).says("<FILE>");
    folder.run("show .").exits(2).says("is a folder");
    folder.run("show a.spv --format yaml").exits(2).says("json");
    folder
        .run("show a.spv -o no/such/folder")
        .exits(2)
        .says("cannot write no/such/folder");
    folder
        .run("show a.spv -o .")
        .exits(2)
        .says("cannot write .");
    folder
        .run("roundtrip a.spv a.spv -o b.spv")
        .exits(2)
        .says("one PATH");
    folder
        .run("roundtrip . -o -")
        .exits(2)
        .says("must be one too");
    folder
        .run("roundtrip . -o a.spv")
        .exits(2)
        .says("must be one too");
}

#[test]
fn the_output_may_be_the_input_and_is_replaced_only_on_success() {
    let (folder, module) = (Folder::new(), case("phi-swap"));
    folder.write("a.spv", &module);
    folder.write("bad.spv", &module[..41]);
    folder.run("roundtrip a.spv -o a.spv").succeeds_quietly();
    folder.run("roundtrip bad.spv -o a.spv").exits(1);
    folder.run("show bad.spv -o new.txt").exits(1);
    assert_eq!(folder.read("a.spv"), module);
    assert_eq!(folder.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let module = testkit::fixture_path("shaders/blur.spv");
    for command in ["show", "roundtrip"] {
        let (_, closed) = std::io::pipe().unwrap();
        let run = program()
            .arg(command)
            .arg(&module)
            .stdout(Stdio::from(closed))
            .output()
            .unwrap();
        assert!(run.status.success() && run.stderr.is_empty(), "{run:?}");
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::OsStr;
    use std::fs::{self, Permissions};
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn odd_paths_work_and_stay_plain_text() {
        let (folder, module) = (Folder::new(), case("trailing-zero-word"));
        let name = OsStr::from_bytes(b"caf\xE9\n\x1B[31m.spv");
        folder.write(name, &module);
        folder
            .run_with([OsStr::new("show"), name])
            .exits(0)
            .says("caf\u{FFFD}\\n\\u{1b}[31m.spv: ");
        folder.run("roundtrip . -o out").exits(0);
        assert_eq!(folder.read(folder.path("out").join(name)), module);
    }

    #[test]
    fn a_search_follows_links_but_not_in_circles() {
        let folder = Folder::new();
        folder.write("elsewhere/a.spv", &case("phi-swap"));
        fs::create_dir(folder.path("in")).unwrap();
        for (target, link) in [
            ("../elsewhere", "folder"),
            ("../elsewhere/a.spv", "b.spv"),
            (".", "circle"),
        ] {
            symlink(target, folder.path("in").join(link)).unwrap();
        }
        folder
            .run("roundtrip in")
            .succeeds_quietly()
            .prints("2 of 2 modules");
        for link in ["in/stale.spv", "in/stale"] {
            symlink("gone", folder.path(link)).unwrap();
        }
        folder
            .run("roundtrip in")
            .exits(2)
            .says("stale.spv: cannot read")
            .says("stale: cannot read it: the link's target does not exist")
            .prints("2 of 4");
    }

    #[test]
    fn a_pipe_or_device_in_a_folder_is_never_read() {
        let folder = Folder::new();
        let make_pipe =
            |name| rustix::fs::mkfifoat(rustix::fs::CWD, folder.path(name), 0o600.into());
        folder.write("a.spv", &case("phi-swap"));
        make_pipe("pipe").unwrap();
        symlink("/dev/zero", folder.path("device")).unwrap();
        folder
            .run("check .")
            .succeeds_quietly()
            .prints("1 module checked");
        make_pipe("pipe.spv").unwrap();
        folder
            .run("check .")
            .exits(2)
            .says("pipe.spv: cannot read it: it is not a regular file");
    }

    #[test]
    fn output_goes_through_links_and_keeps_permissions() {
        let (folder, module) = (Folder::new(), case("phi-swap"));
        folder.write("a.spv", &module);
        folder.write("real/old.spv", b"old");
        fs::set_permissions(folder.path("real/old.spv"), Permissions::from_mode(0o640)).unwrap();
        for name in ["old.spv", "new.spv"] {
            symlink(format!("real/{name}"), folder.path(name)).unwrap();
            folder
                .run(&format!("roundtrip a.spv -o {name}"))
                .succeeds_quietly();
            assert!(folder.path(name).is_symlink());
            assert_eq!(folder.read(format!("real/{name}")), module);
        }
        let mode = |name| folder.path(name).metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode("real/old.spv"), 0o640);
        assert_eq!(mode("real/new.spv"), mode("a.spv"));
    }

    #[test]
    fn devices_are_written_in_place() {
        let module = case("phi-swap");
        assert_eq!(
            pipe("roundtrip - -o /dev/stdout", &module)
                .succeeds_quietly()
                .stdout,
            module
        );
        assert_eq!(
            pipe("show - -o /dev/null", &module)
                .succeeds_quietly()
                .text(),
            ""
        );
        pipe("show - -o /dev/full", &module)
            .exits(2)
            .says("cannot write /dev/full");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_leaves_no_temporary_file() {
    const FILES: usize = 200;
    let folder = Folder::new();
    for delay in [20, 40, 60, 90] {
        for index in 0..FILES {
            folder.write(
                format!("{index}.spv"),
                &testkit::fixture("wgpu/triangle.spv"),
            );
        }
        let mut command = crate::support::program();
        command
            .args(["legalize", "--for", "wgpu", ".", "-o", "."])
            .current_dir(folder.path(""));
        let mut run = command.spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(delay));
        let pid = nix::unistd::Pid::from_raw(run.id().cast_signed());
        nix::sys::signal::kill(pid, nix::sys::signal::SIGTERM).unwrap();
        run.wait().unwrap();
        assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), FILES);
    }
}
