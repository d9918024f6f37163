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

#[test]
fn every_form_shows_formats_majorness_and_offsets() {
    let [before, after] =
        ["before", "after"].map(|it| fixture(&format!("show/interface-{it}.spv")));
    for (format, offset) in [
        ("text", "Offset 128"),
        ("source", "@Offset(128)"),
        ("json", "Offset 128"),
        ("dot", "Offset 128"),
        ("html", "128"),
    ] {
        let [before, after] =
            [&before, &after].map(|it| pipe(&format!("show - --format {format}"), it).exits(0));
        for fact in ["R32f", "RowMajor", offset] {
            let [old, new] = [&before, &after].map(|it| it.text().matches(fact).count());
            assert!(old < new, "{format}: {fact}");
        }
        before
            .prints("Rgba8")
            .prints("storageImage2D")
            .prints("image2D");
    }
}

#[test]
fn the_source_view_keeps_trip_counts_and_divergence_marks() {
    for name in [
        "cases/counted-loops.spv",
        "shaders/raymarch.spv",
        "shaders/raymarch.opt.spv",
    ] {
        let [text, source] = ["show -", "show - --format source"]
            .map(|it| pipe(it, &fixture(name)).succeeds_quietly());
        let bounds = |run: &Run| {
            Vec::from_iter(
                run.text()
                    .split("(at most ")
                    .skip(1)
                    .map(|it| it.split('×').next().unwrap().to_owned()),
            )
        };
        assert_eq!(bounds(&source), bounds(&text), "{name}");
        assert!(!bounds(&source).is_empty());
        assert_eq!(
            source.text().contains("(divergent)"),
            text.text().contains("(divergent)")
        );
    }
}

#[test]
fn the_source_view_takes_the_other_options() {
    let module = fixture("show/edit-after.spv");
    let source = |options: &str| {
        pipe(&format!("show - --format source{options}"), &module).succeeds_quietly()
    };
    let whole = source("")
        .prints("    @Offset(256) eye: f32x3,\n")
        .prints("let nl: f32 = clamp(dot(n, d), 0.0, 1.0);");
    let one = source(" --function D");
    assert!(
        one.text().starts_with("fn D(nh: f32, r: f32) -> f32 {\n")
            && whole.text().ends_with(one.text())
    );
    source(" --outline").prints("fn main() {\n    for (var i: u32 = 0u; i < l.n; i++) {\n        if nl > 0.0 { // (divergent)\n        }\n");

    let mut command = program();
    let coloured = Run::of(
        command
            .args(["show", "-", "--format", "source"])
            .env("CLICOLOR_FORCE", "1"),
        &module,
    );
    let mut pieces = coloured.text().split('\x1B');
    let plain = pieces
        .next()
        .into_iter()
        .chain(pieces.map(|it| it.split_once('m').unwrap().1));
    assert!(coloured.text() != whole.text() && plain.collect::<String>() == whole.text());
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
