//! The text form, and the options of `show`.

use spirv::Op;
use testkit::raw::Inst;
use testkit::{fixture, fixture_path, spv_files};

use crate::support::{Run, case, changed, pipe, program};

#[test]
fn every_fixture_prints_the_tree_beside_it() {
    let paths = spv_files(fixture_path(""));
    assert!(paths.len() > 50);
    for path in paths {
        let expected = std::fs::read_to_string(path.with_extension("tree")).unwrap();
        let run = Run::of(program().arg("show").arg(&path), &[]).exits(0);
        assert_eq!(
            run.text(),
            expected,
            "{}: if the change is meant, run `cargo xtask fixtures`",
            path.display()
        );
    }
}

#[test]
fn an_outline_keeps_the_jumps_and_drops_the_instructions() {
    let run = pipe("show - --outline", &case("break-from-selection")).prints("break ^25(7)");
    assert!(!run.text().contains(" = "), "{}", run.text());
}

/// The ids of the functions that `--function name` picks.
fn picked(module: &[u8], name: &str) -> Vec<u64> {
    let json = pipe(&format!("show - --format json --function {name}"), module)
        .exits(0)
        .json();
    let functions = json["functions"].as_array().unwrap();
    functions
        .iter()
        .map(|function| function["id"].as_u64().unwrap())
        .collect()
}

#[test]
fn a_function_is_found_by_any_of_its_names() {
    let module = fixture("shaders/raymarch.spv");
    let json = pipe("show - --format json", &module).json();
    let function = &json["functions"][1];
    let (id, mangled) = (
        function["id"].as_u64().unwrap(),
        function["name"].as_str().unwrap(),
    );
    let (short, _) = mangled.split_once('(').unwrap();
    for name in [
        mangled,
        short,
        &format!("%{short}"),
        &id.to_string(),
        &format!("%{id}"),
    ] {
        assert_eq!(picked(&module, name), [id], "{name}");
    }
    pipe("show - --function nothing", &module)
        .exits(2)
        .says("no function is named `nothing`")
        .says(short);
}

#[test]
fn a_function_is_found_by_its_entry_points_name() {
    let module = changed("wide-selector", |module| {
        let entry = module
            .globals
            .iter_mut()
            .find(|it| it.op() == Op::EntryPoint)
            .unwrap();
        *entry = Inst::with_string(Op::EntryPoint, &entry.args[..2], b"launch");
    });
    assert_eq!(picked(&module, "launch"), picked(&module, "main"));
}

#[test]
fn colour_is_for_terminals_and_yields_to_no_color() {
    let has_colour = |variables: &[&str]| {
        let mut command = program();
        command
            .args(["show", "-"])
            .envs(variables.iter().map(|name| (name, "1")));
        let run = Run::of(&mut command, &case("trailing-zero-word"));
        [run.text(), &run.stderr].map(|text| text.contains('\x1B'))
    };
    assert_eq!(has_colour(&[]), [false; 2]);
    assert_eq!(has_colour(&["CLICOLOR_FORCE"]), [true; 2]);
    assert_eq!(has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]), [false; 2]);
}

#[test]
fn it_gives_its_version_help_and_completions() {
    pipe("--version", &[])
        .succeeds_quietly()
        .prints(env!("CARGO_PKG_VERSION"));
    pipe("show --help", &[])
        .succeeds_quietly()
        .prints("Examples:");
    pipe("completions bash", &[])
        .succeeds_quietly()
        .prints("--outline");
}
