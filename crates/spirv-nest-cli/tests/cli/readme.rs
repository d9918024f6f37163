//! The README's example must be the real input and output of the program.

use testkit::fixture;

use crate::support::pipe;

/// The README's first code block in `language`.
fn block(language: &str) -> &'static str {
    let readme = include_str!("../../../../README.md");
    let (_, rest) = readme.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

#[test]
fn the_readme_shows_a_shader_and_its_real_translation() {
    let source = String::from_utf8(fixture("wgpu/cutout.frag")).unwrap();
    let (_comment, shader) = source.split_once('\n').unwrap();
    assert_eq!(block("glsl"), shader);

    let run = pipe("wgsl -", &fixture("wgpu/cutout.spv")).exits(0);
    assert_eq!(block("wgsl"), run.text());
}
