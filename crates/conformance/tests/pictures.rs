//! The HTML page in Chromium and Firefox, and the DOT graph in Graphviz.
//!
//! The tests of the page are JavaScript, in the folder `page`. This file makes their inputs and runs them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use conformance::browser::Browser;
use conformance::compilers::Compilers;
use conformance::lavapipe::{COUNTERS, Lavapipe};
use conformance::pictures::{Graphviz, Show};
use spirv_nest::Module;
use spirv_nest_passes::{CoverageMap, InstrumentOptions, instrument};
use testkit::{fixture, hostile, shapes, to_bytes};

static SHOW: LazyLock<Show> = LazyLock::new(|| Show::build().unwrap());

/// For SPIR-V 1.0, glslang puts comments and a `#line 1` before the source that it embeds.
const PREAMBLE: &str = "#version 450
layout(binding = 0) buffer Data { uint word; };
void main() { word = 1; }";

/// Writes `NAME.spv`, and the `NAME.map.json` and `NAME.counts` of a run on lavapipe.
fn write_profile(folder: &Path, name: &str, source: &str, version: &str) {
    let flags = ["-S", "comp", "-g", "--target-env", version];
    let bytes = Compilers::find().unwrap().glslang(source, &flags).unwrap();
    let mut options = InstrumentOptions::new(0, COUNTERS.binding);
    options.lanes = true;
    let counting = instrument(&Module::from_bytes(&bytes).unwrap(), &options).unwrap();
    let zeros = vec![0; COUNTERS.first_word + counting.map.words()];
    let mut lavapipe = Lavapipe::open().unwrap();
    let buffers = lavapipe.run(&counting.module.to_words(), &[zeros]).unwrap();
    write_files(
        folder,
        name,
        &counting.map,
        &buffers[0][COUNTERS.first_word..],
        bytes,
    );
}

/// Writes `NAME.spv`, with the map and the counts of a shader that has never run.
fn write_empty_profile(folder: &Path, name: &str, bytes: Vec<u8>) {
    let options = InstrumentOptions::new(0, COUNTERS.binding);
    let counting = instrument(&Module::from_bytes(&bytes).unwrap(), &options).unwrap();
    write_files(
        folder,
        name,
        &counting.map,
        &vec![0; counting.map.words()],
        bytes,
    );
}

fn write_files(folder: &Path, name: &str, map: &CoverageMap, counts: &[u32], module: Vec<u8>) {
    for (ending, contents) in [
        ("map.json", map.to_json().into_bytes()),
        ("counts", to_bytes(counts)),
        ("spv", module),
    ] {
        fs::write(folder.join(format!("{name}.{ending}")), contents).unwrap();
    }
}

/// A shader with 45 nested branches, a read of a variable that may be unset, and a long line with a three-digit
/// number.
fn deep_shader() -> Vec<u8> {
    let chain: String = (0..45)
        .map(|it| format!("if (x == {it}u) words[{it}] = x; else\n"))
        .collect();
    let source = format!(
        "#version 450
layout(binding = 0) buffer Data {{ uint words[]; }};
void main() {{
uint x = words[0];
uint unset;
if (x > 99u) unset = x;
{chain}words[1] = unset;
words[2] = x;{}barrier();
}}",
        "\n".repeat(60)
    );
    let compilers = Compilers::find().unwrap();
    compilers.glslang(&source, &["-S", "comp", "-g"]).unwrap()
}

/// The folder with the inputs of the page's tests. The pages are left there too, to look at after a failure.
static INPUTS: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = &Path::new(env!("CARGO_TARGET_TMPDIR")).join("page");
    fs::create_dir_all(folder).unwrap();
    write_profile(folder, "trace", include_str!("page/trace.comp"), "spirv1.3");
    write_profile(folder, "preamble", PREAMBLE, "spirv1.0");
    write_empty_profile(folder, "diamonds", to_bytes(&shapes::diamonds(1667)));
    for (name, contents) in [
        ("deep.spv", deep_shader()),
        ("nest.spv", to_bytes(&shapes::nest(1023))),
        ("functions.spv", to_bytes(&shapes::call_chain(500))),
        ("hostile.spv", hostile::module()),
        ("hostile.txt", hostile::TEXT.into()),
    ] {
        fs::write(folder.join(name), contents).unwrap();
    }
    folder.clone()
});

fn test_page(browser: Browser) {
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/page/main.mjs");
    browser.run_tests(tests, &SHOW, &INPUTS).unwrap();
}

#[test]
fn the_page_works_in_chromium() {
    test_page(Browser::Chromium);
}

#[test]
fn the_page_works_in_firefox() {
    test_page(Browser::Firefox);
}

fn draw(module: &[u8]) -> String {
    Graphviz::find()
        .unwrap()
        .draw(&SHOW.picture("dot", module).unwrap())
        .unwrap()
}

#[test]
fn hostile_text_stays_text_in_the_graph() {
    let svg = draw(&hostile::module());
    assert!(
        svg.contains(r"&lt;/script&gt;&lt;img&gt; \&quot;] &amp;lt; \\N"),
        "{svg}"
    );
}

#[test]
fn graphviz_draws_the_marked_edges_of_a_function_without_a_tree() {
    let svg = draw(&fixture("cases/irreducible-two-entries.spv"));
    assert!(svg.contains("! back&#45;edge&#45;target"), "{svg}");
}
