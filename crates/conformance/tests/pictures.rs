//! The HTML page in Chromium, and the DOT graph in Graphviz.

use std::sync::LazyLock;

use conformance::pictures::{Chromium, Graphviz, Show};
use serde_json::{Value, json};
use testkit::hostile::{self, TEXT};
use testkit::{fixture, shapes, to_bytes};

static SHOW: LazyLock<Show> = LazyLock::new(|| Show::build().unwrap());

/// What `script` returns on the page of `module`. It may use all of `page.js`.
fn on_page(module: &[u8], script: &str) -> Value {
    let page = SHOW.picture("html", module).unwrap();
    let script = [include_str!("page.js"), script].concat();
    Chromium::find().unwrap().evaluate(&page, &script).unwrap()
}

fn draw(module: &[u8]) -> String {
    Graphviz::find()
        .unwrap()
        .draw(&SHOW.picture("dot", module).unwrap())
        .unwrap()
}

#[test]
fn pointing_lights_targets_and_values_through_block_arguments() {
    let seen = on_page(
        &fixture("cases/body-value-in-continue.spv"),
        "point(named('.use', '^25'));
         const target = texts('.def.lit');
         point(named('.use', '%20'));
         return [target, texts('.lit'), texts('.def.linked')];",
    );
    assert_eq!(seen, json!([["^25"], ["%20", "%20", "%20"], ["%19"]]));
}

#[test]
fn the_keyboard_searches_follows_returns_and_folds() {
    let seen = on_page(
        &fixture("cases/body-value-in-continue.spv"),
        "document.querySelector('#fold').click();
         return [
           searchFor('CONTINUE ^21(%22'),
           all('details[open]').length,
           press('ArrowRight', 'Enter'),
           document.activeElement.matches('.def'),
           press('Backspace', ' '),
           press('ArrowDown'),
         ];",
    );
    assert_eq!(
        seen,
        json!(["continue ^21(%22)", 2, "^21", true, "if %27 {", "^28:"])
    );
}

#[test]
fn a_line_lights_the_source_that_it_came_from() {
    for (name, opcode, source) in [
        ("reduce", "GroupNonUniformElect", "subgroupElect"),
        ("raymarch", "Reflect", "reflect("),
    ] {
        let seen = on_page(
            &fixture(&format!("shaders/{name}.spv")),
            &format!("point(named('.opcode', '{opcode}')); return texts('aside .same-source');"),
        );
        assert!(
            seen[0].as_str().is_some_and(|line| line.contains(source)),
            "{seen}"
        );
    }
}

#[test]
fn a_finding_follows_its_line_and_the_list_leads_to_it() {
    let seen = on_page(
        &fixture("cases/irreducible-two-entries.spv"),
        "document.querySelector('nav a.error').click();
         const note = document.activeElement;
         return [note.className, note.previousElementSibling.textContent.includes('goto')];",
    );
    assert_eq!(seen, json!(["note error", true]));
}

#[test]
fn a_long_function_and_a_deep_one_keep_every_block_within_reach() {
    for words in [shapes::diamonds(1667), shapes::nest(1023)] {
        let blocks = testkit::raw::Module::parse(&words).unwrap().functions[0]
            .blocks
            .len();
        let seen = on_page(
            &to_bytes(&words),
            "return [all('section .def.label').length, searchFor('return'), all('section').length];",
        );
        assert_eq!(seen, json!([blocks, "Return", 1]));
    }
}

#[test]
fn hostile_text_stays_text_on_the_page() {
    let seen = on_page(
        &hostile::module(),
        "return [all('script').length, all('img').length, texts('aside li')];",
    );
    // The page's two scripts, and the test's.
    assert_eq!([&seen[0], &seen[1]], [3, 0]);
    assert_eq!(
        seen[2][0]
            .as_str()
            .unwrap()
            .split_once(" \\u{1b}")
            .unwrap()
            .0,
        TEXT.split_once(" \x1B").unwrap().0
    );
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
