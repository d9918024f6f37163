//! What the DOT graph and the HTML page hold. The conformance tests also open them.

use testkit::hostile::{self, TEXT};

use crate::support::{case, changed, pipe};

#[test]
fn a_graph_has_clusters_and_labelled_arrows() {
    let run = pipe("show - --format dot", &case("break-from-selection"))
        .succeeds_quietly()
        .prints(r#"label="loop (at most 4×)\l""#)
        .prints(r#"label="if %27\l""#)
        .prints(r#"label="entry GLCompute \"main\" [LocalSize 1 1 1]\lfn %main\l""#)
        .prints(r#"label=" false\l break(7)\l""#)
        .prints("IAdd");
    // The function, the loop, its continuing region and the selection.
    assert_eq!(run.text().matches("subgraph cluster").count(), 4);
    let outline = pipe(
        "show - --format dot --outline",
        &case("break-from-selection"),
    );
    assert!(!outline.prints("branch %24").text().contains("IAdd"));
}

#[test]
fn cases_with_one_target_share_an_arrow() {
    pipe("show - --format dot", &case("wide-selector"))
        .prints(" 0x100000001, 0x200000000\\l")
        .prints(" default\\l");
}

#[test]
fn a_flat_graph_marks_the_edges_at_fault() {
    let run = pipe("show - --format dot", &case("irreducible-two-entries")).exits(0);
    assert_eq!(run.text().matches("subgraph cluster").count(), 1);
    assert!(
        run.text()
            .lines()
            .any(|line| line.contains(" -> ") && line.contains("! back-edge-target"))
    );

    let module = changed("phi-swap", |it| {
        it.functions[0].blocks[0].terminator_mut().args[0] = 999
    });
    pipe("show - --format dot", &module)
        .prints("no block ^999")
        .prints("! target-is-label");
}

#[test]
fn a_page_asks_for_nothing_from_outside() {
    let run = pipe("show - --format html", &case("phi-swap")).prints("default-src 'none'");
    assert!(
        !["src=", "url(", "://"]
            .iter()
            .any(|request| run.text().contains(request))
    );
}

#[test]
fn hostile_text_stays_plain_in_every_format() {
    let mut module = hostile::module();
    // With and without a tree, since warnings and findings also quote names.
    for _ in 0..2 {
        for format in ["text", "json", "dot", "html"] {
            let run = pipe(&format!("show - --format {format}"), &module)
                .exits(0)
                .prints("script");
            let is_active =
                |letter: char| letter == '\u{202E}' || letter.is_control() && letter != '\n';
            assert!(
                !run.text().contains(is_active) && !run.stderr.contains(is_active),
                "{format}"
            );
        }
        let page = pipe("show - --format html", &module);
        assert_eq!(page.text().matches("</script>").count(), 2);
        assert!(!page.text().contains("<img"));
        assert_eq!(
            pipe("show - --format json", &module).json()["functions"][0]["name"],
            TEXT
        );

        let mut flat = testkit::raw::Module::parse(&testkit::to_words(&module)).unwrap();
        flat.functions[0].blocks[0]
            .insts
            .retain(|inst| !inst.is_merge());
        module = testkit::to_bytes(&flat.assemble());
    }
}
