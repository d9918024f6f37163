//! What holds for any bytes at all. The fuzz targets in `fuzz/` include this file, and
//! `damaged.rs` runs it briefly.

#![allow(unreachable_pub, reason = "the fuzz targets are other crates")]

use spirv_nest::text::Printer;
use spirv_nest::{ControlFlowStructurizer, Event, Module, Severity};

/// An error points into the input, and a tree holds each block once.
pub fn reading(bytes: &[u8]) {
    let module = match Module::from_bytes(bytes) {
        Ok(module) => module,
        Err(error) => return assert!(error.offset() <= bytes.len() / 4, "{error}"),
    };
    let mut structurizer = ControlFlowStructurizer::new();
    for function in module.functions() {
        for edge in function.blocks().flat_map(|block| block.edges()) {
            let params = edge.target().map_or(0, |target| target.params().len());
            assert!([0, params].contains(&edge.args().len()), "{edge:?}");
        }
        match structurizer.structurize(function) {
            Ok(tree) => {
                let placed = tree.walk().filter(|it| matches!(it, Event::Block(_)));
                assert_eq!(
                    placed.count() + tree.detached().count(),
                    function.blocks().len()
                );
                drop(tree.escapes());
            }
            Err(error) => assert!(error.offset() < bytes.len() / 4, "{error}"),
        }
    }
}

/// What reads is written back whole.
pub fn writing(bytes: &[u8]) {
    if let Ok(module) = Module::from_bytes(bytes) {
        assert!(module.to_bytes() == bytes, "written back differently");
    }
}

/// Every function prints, flat and as a tree, and nothing in the text can act on a terminal.
pub fn printing(bytes: &[u8]) {
    let Ok(module) = Module::from_bytes(bytes) else {
        return;
    };
    for function in module.functions() {
        let mut text = String::new();
        let mut printer = Printer::new(&module, &mut text);
        printer.flat(function).unwrap();
        if let Ok(tree) = ControlFlowStructurizer::new().structurize(function) {
            printer.tree(&tree).unwrap();
        }
        assert!(text.contains("fn "));
        text.split('\n').for_each(assert_plain);
    }
}

/// Findings point into the module, in order, and a shader without errors has all its trees.
pub fn checking(bytes: &[u8]) {
    let Ok(module) = Module::from_bytes(bytes) else {
        return;
    };
    let findings = spirv_nest::check(&module);
    assert!(findings.is_sorted_by_key(|finding| finding.offset()));
    for finding in &findings {
        assert!(finding.offset() < bytes.len() / 4, "{finding}");
        assert_plain(finding.message());
    }
    let mut capabilities = module
        .instructions()
        .take_while(|it| it.opcode().name() == Some("Capability"))
        .map(|it| &it.words()[1..]);
    if capabilities.any(|it| it == [spirv::Capability::Shader as u32]) {
        for function in module.functions() {
            let has_error = findings
                .iter()
                .any(|it| it.severity() == Severity::Error && it.function() == Some(function.id()));
            if let Err(error) = ControlFlowStructurizer::new().structurize(function) {
                assert!(has_error, "check finds no error, but {error}");
            }
        }
    }
}

fn assert_plain(line: &str) {
    assert!(!line.contains(char::is_control), "{line:?}");
}

/// Changes a word in a way that is likely to get past the framing.
pub fn corrupt(words: &mut [u32], rng: &mut fastrand::Rng) {
    let at = rng.usize(..words.len());
    words[at] = match rng.u8(..5) {
        0 => words[at] ^ 1 << rng.u8(..32),
        1 => words[rng.usize(..words.len())],
        2 => words[at] & !0xFFFF | rng.u32(245..256),
        3 => rng.u32(..=words.len() as u32 / 4),
        _ => [0, u32::MAX][rng.usize(..2)],
    };
}
