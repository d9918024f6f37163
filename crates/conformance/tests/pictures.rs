//! The HTML page in Chromium and Firefox, and the DOT graph in Graphviz.

use std::sync::LazyLock;

use conformance::browser::Browser;
use conformance::pictures::{Graphviz, Show};
use serde_json::{Value, json};
use testkit::hostile::{self, TEXT};
use testkit::{fixture, shapes, to_bytes};

static SHOW: LazyLock<Show> = LazyLock::new(|| Show::build().unwrap());

/// What `script` returns on the page of `module`, in every browser alike. It may use all of `page.js`.
fn on_page(module: &[u8], script: &str) -> Value {
    in_window(1280, module, script)
}

fn in_window(width: u32, module: &[u8], script: &str) -> Value {
    let page = SHOW.picture("html", module).unwrap();
    let script = [include_str!("page.js"), script].concat();
    let [chromium, firefox] = Browser::ALL.map(|it| it.evaluate(&page, width, &script).unwrap());
    assert_eq!(chromium, firefox);
    chromium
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
           await travel(() => press('Backspace')) && press(' '),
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
fn jumps_are_entries_of_the_history_and_survive_a_reload() {
    let seen = on_page(
        &fixture("shaders/raymarch.spv"),
        "if (sessionStorage.seen) return [...JSON.parse(sessionStorage.seen), focused().split(' ')[0]];
         const use = all('.break + .use')[0];
         use.click();
         const isDefinition = document.activeElement.matches('.def') && focused() === use.textContent;
         await travel(() => history.back());
         const isBack = document.activeElement === use;
         named('nav a', '%main').click();
         const heading = focused().split(' ')[0];
         await travel(() => history.back());
         sessionStorage.seen = JSON.stringify([isDefinition, isBack, heading, document.activeElement === use]);
         await travel(() => history.forward());
         location.reload();
         await new Promise(() => {});",
    );
    assert_eq!(seen, json!([true, true, "entry", true, "entry"]));
}

#[test]
fn only_a_name_scrolls_sideways_and_arrows_start_from_what_is_in_view() {
    let seen = on_page(
        &fixture("shaders/raymarch.opt.spv"),
        "const line = named('.def', '%322').closest('p');
         line.scrollIntoView({ block: 'center' });
         listing.scrollLeft = 0;
         line.click();
         press('ArrowDown');
         const left = listing.scrollLeft;
         listing.scrollTop = 0;
         press('ArrowDown');
         return [listing.scrollWidth > listing.clientWidth, left, listing.scrollTop];",
    );
    assert_eq!(seen, json!([true, 0, 0]));
}

#[test]
fn findings_fit_a_narrow_window_and_name_their_places() {
    let seen = in_window(
        600,
        &fixture("divergent/early-return.spv"),
        "const note = all('.note')[0];
         const fits = note.getBoundingClientRect().right <= innerWidth && innerWidth <= 820;
         note.querySelector('.cause').click();
         return [fits, note.textContent.includes('`'), texts('.note code')[0], texts('nav a small'), focused().includes('%neighbour')];",
    );
    assert_eq!(
        seen,
        json!([true, false, "neighbour", ["early-return.comp:10"], true])
    );
}

#[test]
fn the_search_goes_on_marks_its_matches_and_covers_the_source() {
    let seen = on_page(
        &fixture("shaders/raymarch.spv"),
        "searchFor('reflect');
         const marked = [...CSS.highlights.get('match')].map((range) => range.toString().toLowerCase());
         press('/');
         const box = document.activeElement;
         const selected = box.value.slice(box.selectionStart, box.selectionEnd);
         press('Enter');
         const second = status().split(' ')[0];
         document.querySelector('#previous').click();
         const first = status().split(' ')[0];
         document.querySelector('#fold').focus();
         document.querySelector('#fold').click();
         const sign = getComputedStyle(all('.holds-match > summary')[0], '::after').content;
         const keysWork = focused() !== press('ArrowDown') && listing.contains(document.activeElement);
         return [[...new Set(marked)], selected, second, first, all('aside .match').length > 0, sign.includes('match'), keysWork];",
    );
    assert_eq!(
        seen,
        json!([["reflect"], "reflect", "2", "1", true, true, true])
    );
}

#[test]
fn jumps_have_their_own_colours_and_enter_lets_one_be_chosen() {
    let seen = on_page(
        &fixture("shaders/raymarch.spv"),
        "const colour = (kind) => getComputedStyle(all(`main .${kind}`)[0]).color;
         const kinds = ['break', 'continue', 'exit', 'repeat', 'ending', 'opcode'];
         const line = all('main p').find((it) => it.querySelectorAll('.use.label').length === 2);
         const second = line.querySelectorAll('.use.label')[1].textContent;
         line.click();
         const chosen = press('Enter', 'ArrowRight', 'Enter') === second && document.activeElement.matches('.def');
         return [new Set(kinds.map(colour)).size, all('nav .break').length, chosen];",
    );
    assert_eq!(seen, json!([6, 1, true]));
}

#[test]
fn a_source_line_leads_to_each_of_its_places_also_by_keyboard() {
    let seen = on_page(
        &fixture("wgpu/spheres.spv"),
        "searchFor('Normalize');
         const source = press('s', 'ArrowUp', 'ArrowDown');
         const row = all('aside li').find((it) => it.textContent.includes('step++'));
         row.click();
         const [first, place] = [document.activeElement, status()];
         press('s', 'Enter');
         return [source, place, status(), document.activeElement !== first && listing.contains(document.activeElement)];",
    );
    assert_eq!(seen[0], "vec3 ray = normalize(vec3(uv * 2 - 1, 1.5));");
    assert!(seen[1] != seen[2] && seen[3] == true, "{seen}");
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
