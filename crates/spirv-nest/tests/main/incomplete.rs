//! Modules that were truncated, concatenated or written as text, and a switch with too many cases.

use spirv_nest::{
    Module, Omission, Profile, ReadErrorKind, ReadWarning, Rule, check, normalize, restructure,
};
use testkit::assemble::example;

use crate::support::{assemble, function, named, read};

fn omission(module: &Module<'_>) -> Option<Omission> {
    module.warnings().iter().find_map(|warning| match warning {
        ReadWarning::Incomplete { omission, .. } => Some(*omission),
        _ => None,
    })
}

#[test]
fn every_cut_that_still_reads_is_an_error_of_check() {
    let mut cuts = 0;
    for name in [
        "shaders/raymarch.spv",
        "shaders/lights.spv",
        "kernels/duff.O2.spv",
    ] {
        let words = testkit::fixture_words(name);
        let whole = read(&words);
        assert_eq!(omission(&whole), None, "{name}");
        for end in whole.instructions().map(|it| it.offset()) {
            let Ok(module) = Module::from_words(&words[..end]) else {
                continue;
            };
            // A library that was truncated here cannot be told from one that is meant to be empty.
            let is_library = module.capabilities().any(|it| it.name() == Some("Linkage"));
            if is_library && module.entry_points().count() == 0 && omission(&module).is_none() {
                continue;
            }
            assert!(omission(&module).is_some(), "{name} at {end}");
            assert!(
                check(&module)
                    .iter()
                    .any(|it| it.rule() == Rule::ModuleComplete)
            );
            cuts += 1;
        }
    }
    assert!(cuts > 250, "{cuts}");
}

#[test]
fn each_omission_is_named() {
    for (text, expected) in [
        ("Capability 1", Some(Omission::MemoryModel)),
        ("Capability 1; MemoryModel 0 1", Some(Omission::Code)),
        ("Capability 5; MemoryModel 0 1; TypeVoid 1", None),
        (
            "Capability 5; MemoryModel 0 1; Name 9 97",
            Some(Omission::Target(spirv_nest::Id(9))),
        ),
    ] {
        assert_eq!(omission(&read(&assemble(text))), expected, "{text}");
    }
    let words = example("%entry = OpLabel\n%it = OpFunctionCall %void %lost\nOpReturn");
    let module = read(&words);
    assert_eq!(
        omission(&module),
        Some(Omission::Function(named(&module, "lost")))
    );
}

#[test]
fn a_second_module_is_named_where_it_starts() {
    let files = testkit::spv_files(testkit::fixture_path("shaders"));
    let modules: Vec<_> = files.iter().map(|it| std::fs::read(it).unwrap()).collect();
    for (first, second) in modules.iter().zip(modules.iter().rev()) {
        for padding in [0, 8] {
            let joined = [first, &vec![0; padding][..], second].concat();
            let error = Module::from_bytes(&joined).unwrap_err();
            assert_eq!(error.kind(), &ReadErrorKind::SecondModule);
            assert_eq!(error.offset() * 4, first.len() + padding);
        }
    }
}

#[test]
fn words_as_text_are_named() {
    let words = "\t0x07230203,0x00010000,0x0008000b,0x00000006,\n";
    for text in [
        format!("\t// 1116.6.0\n{words}"),
        format!("\t// 1116.6.0\n\t #pragma once\nconst uint32_t code[] = {{\n{words}}};\n"),
    ] {
        let error = Module::from_bytes(text.as_bytes()).unwrap_err();
        assert_eq!(error.kind(), &ReadErrorKind::HexText, "{text}");
    }
}

#[test]
fn a_switch_may_have_16383_cases() {
    for (count, merge) in [
        (16_383, "SelectionMerge 11 0"),
        (16_384, "SelectionMerge 11 0"),
        (16_384, "Nop"),
    ] {
        let cases: String = (0..count).map(|it| format!(" {it} 11")).collect();
        let words = function(&format!("10: {merge}; Switch 6 11{cases}; 11: Return"));
        let module = read(&words);
        let is_reported = check(&module)
            .iter()
            .any(|it| it.message().contains("16384 cases"));
        assert_eq!(is_reported, count > 16_383);
        for result in [restructure(&module), normalize(&module, Profile::Naga)] {
            assert_eq!(
                result.is_err_and(|it| it.to_string().contains("16384 cases")),
                is_reported
            );
        }
    }
}
