//! The rewrites and passes refuse a module that uses an undefined id, and their error says so.

use spirv_nest::{Editor, Instruction, Module, Opcode, Profile, Severity};
use spirv_nest_passes::{self as passes, InstrumentOptions, LegalizeOptions, Setting};

use crate::fixture;

/// One copy of the module for each definition that another instruction uses, with that definition
/// removed. A module that lacks an `OpFunction` cannot be read, so a function gets a new id
/// instead.
fn without_each_definition(module: &Module<'_>) -> Vec<(Opcode, Vec<u32>)> {
    let ids_of = |user: Instruction<'_>| -> Vec<_> {
        let operands = module.operands(user).filter_map(|it| it.unwrap().id());
        operands.chain(user.result_type()).collect()
    };
    let used: Vec<_> = module.instructions().flat_map(ids_of).collect();
    let is_used = |it: &Instruction<'_>| it.result_id().is_some_and(|id| used.contains(&id));
    let without = |definition: Instruction<'_>| {
        let (mut words, start) = (module.to_words(), definition.offset());
        if definition.opcode() == Opcode::Function {
            (words[start + 2], words[3]) = (words[3], words[3] + 1);
        } else {
            words.drain(start..start + definition.words().len());
        }
        (definition.opcode(), words)
    };
    module.instructions().filter(is_used).map(without).collect()
}

fn errors_of_each_call(module: &Module<'_>) -> Vec<(&'static str, Option<String>)> {
    fn text<T>(result: Result<T, impl ToString>) -> Option<String> {
        result.err().map(|it| it.to_string())
    }
    let normalize = |profile| text(spirv_nest::normalize(module, profile));
    let (for_wgpu, counting) = (LegalizeOptions::default(), InstrumentOptions::new(9, 9));
    vec![
        ("restructure", text(spirv_nest::restructure(module))),
        ("normalize for naga", normalize(Profile::Naga)),
        ("normalize for MLIR", normalize(Profile::Mlir)),
        ("normalize for regions", normalize(Profile::Regions)),
        ("the editor", text(Editor::new(module).finish())),
        ("mark_nonuniform", text(passes::mark_nonuniform(module))),
        ("legalize", text(passes::legalize(module, &for_wgpu))),
        ("bound_loops", text(passes::bound_loops(module, 5))),
        (
            "specialize",
            text(passes::specialize(module, &[(0, Setting::Bits(1))])),
        ),
        ("instrument", text(passes::instrument(module, &counting))),
    ]
}

#[test]
fn each_missing_definition_is_named() {
    let mut cases = 0;
    for name in [
        "wgpu/textured.spv",
        "divergent/bindless.spv",
        "divergent/early-return.spv",
        "cases/loop-break-from-switch.spv",
        "cases/wide-selector.spv",
        "faults/debug-line-before-phi.spv",
        "shaders/material.opt.spv",
    ] {
        for (opcode, words) in without_each_definition(&fixture(name)) {
            let module = Module::from_words(&words).unwrap();
            let findings = spirv_nest::check(&module);
            assert!(
                findings.iter().any(|it| it.severity() == Severity::Error),
                "check accepts {name} without an {opcode}"
            );
            // A missing label or selector type can also be named as the reason for a missing tree.
            let is_named = |error: &String| {
                error.contains("is used, but never defined") || error.contains("has no tree")
            };
            for (call, error) in errors_of_each_call(&module) {
                assert!(
                    error.as_ref().is_some_and(is_named),
                    "{call}, on {name} without an {opcode}: {error:?}"
                );
            }
            cases += 1;
        }
    }
    assert!(cases > 400, "{cases}");
}

#[test]
fn the_error_stands_at_a_use_in_code_rather_than_at_a_name() {
    for (opcode, words) in without_each_definition(&fixture("wgpu/textured.spv")) {
        let module = Module::from_words(&words).unwrap();
        let error = spirv_nest::require_defined_ids(&module).unwrap_err();
        let user = module
            .instructions()
            .find(|it| it.offset() == error.offset());
        let is_mention = matches!(
            user.unwrap().opcode(),
            Opcode::Name | Opcode::Decorate | Opcode::EntryPoint
        );
        assert!(opcode != Opcode::Variable || !is_mention, "{error}");
    }
}
