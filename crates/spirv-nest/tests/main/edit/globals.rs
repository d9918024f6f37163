//! Variables, decorations, names, capabilities, imports and constants.

use spirv_nest::{Capability, Decoration, GlobalsEditor, StorageClass};
use testkit::assemble::example;

use super::*;
use crate::support::{fixture, named};

/// A storage buffer of words, and the type of a pointer to one of them.
pub(super) fn add_buffer(globals: &mut GlobalsEditor<'_>, uint: Id) -> Result<(Id, Id), EditError> {
    let class = StorageClass::StorageBuffer;
    let array = globals.add_type(Opcode::TypeRuntimeArray, &[uint.0])?;
    let block = globals.add_type(Opcode::TypeStruct, &[array.0])?;
    let buffer = globals.add_variable(class, block, None)?;
    globals.decorate(array, Decoration::ArrayStride, &[4])?;
    globals.decorate(block, Decoration::Block, &[])?;
    globals.decorate_member(block, 0, Decoration::Offset, &[0])?;
    globals.decorate(buffer, Decoration::DescriptorSet, &[0])?;
    globals.decorate(buffer, Decoration::Binding, &[0])?;
    Ok((
        buffer,
        globals.declare_type(Opcode::TypePointer, &[class.0, uint.0])?,
    ))
}

#[test]
fn interfaces_follow_by_the_rules_of_the_version() {
    for (version, is_listed) in [("", false), ("; version 1.6", true)] {
        let words = example(&format!("{version}\n%entry = OpLabel\nOpReturn"));
        let module = read(&words);
        let (mut editor, uint) = (Editor::new(&module), named(&module, "uint"));
        let (buffer, word) = add_buffer(&mut editor.globals(), uint).unwrap();
        let (output, _unused) = [StorageClass::Output; 2]
            .map(|it| editor.globals().add_variable(it, uint, None).unwrap())
            .into();
        editor
            .edit(&first_tree(&module), |edit| {
                let (end, zero) = (
                    Place::End(named(&module, "entry")),
                    edit.declare_constant(Opcode::Constant, uint, &[0])?,
                );
                edit.compute(end, Opcode::AccessChain, word, &[buffer.0, zero.0, zero.0])?;
                edit.insert(end, Opcode::Store, &[output.0, zero.0])
            })
            .unwrap();
        let result = editor.finish().unwrap();
        let interface: Vec<Id> = result
            .entry_points()
            .next()
            .unwrap()
            .interface()
            .iter()
            .collect();
        assert_eq!(interface, [buffer, output][usize::from(!is_listed)..]);
    }
}

#[test]
fn a_variable_goes_with_all_that_is_said_of_it() {
    let module = fixture("shaders/material.spv");
    let variable = module
        .variables()
        .find(|it| it.class == StorageClass::Input)
        .unwrap();
    let remove = |replaces: bool| {
        let mut editor = Editor::new(&module);
        let new = editor
            .globals()
            .add_variable(variable.class, variable.pointee.unwrap(), None)?;
        editor.globals().copy_decorations(variable.id, new)?;
        editor.globals().remove_variable(variable.id)?;
        for function in module.functions().filter(|_| replaces) {
            editor.edit(&support::tree(function), |edit| {
                edit.replace_uses(variable.id, new)
            })?;
        }
        editor.finish().map(|it| (it, new))
    };
    assert_eq!(remove(false).unwrap_err().kind(), EditErrorKind::StillUsed);
    let (result, new) = remove(true).unwrap();
    let interface: Vec<Id> = result
        .entry_points()
        .next()
        .unwrap()
        .interface()
        .iter()
        .collect();
    assert!(interface.contains(&new) && !interface.contains(&variable.id));
    assert_eq!(
        (
            result.name(variable.id),
            result.decorations(variable.id).count()
        ),
        (None, 0)
    );
    assert!(result.decoration(new, Decoration::Location).is_some());
}

#[test]
fn annotations_and_the_preamble_change() {
    let words = function("10: Return");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    let mut globals = editor.globals();
    let pair = globals.add_type(Opcode::TypeStruct, &[3, 3]).unwrap();
    assert_ne!(globals.add_type(Opcode::TypeStruct, &[3, 3]).unwrap(), pair);
    for offset in [8, 4] {
        globals
            .decorate_member(pair, 1, Decoration::Offset, &[offset])
            .unwrap();
    }
    globals
        .decorate(NUMBER, Decoration::UserSemantic, &[u32::from(b'x')])
        .unwrap();
    globals.set_member_name(pair, 1, "second").unwrap();
    assert!(
        globals.set_member_name(pair, 2, "third").is_err()
            && globals.set_name(pair, "a\0b").is_err()
    );
    assert!(globals.decorate(pair, Decoration::Binding, &[]).is_err());
    for capability in [Capability::Int8, Capability::Int8, Capability::Int16] {
        globals.add_capability(capability);
    }
    globals.remove_capability(Capability::Int16);
    globals.declare_type(Opcode::TypeInt, &[8, 0]).unwrap();
    assert_eq!(
        globals
            .declare_type(Opcode::TypeInt, &[16, 0])
            .unwrap_err()
            .kind(),
        EditErrorKind::Capability
    );
    globals.add_extension("SPV_KHR_8bit_storage").unwrap();
    let import = globals.import("GLSL.std.450").unwrap();
    assert_eq!(globals.import("GLSL.std.450").unwrap(), import);

    let result = editor.finish().unwrap();
    let offsets: Vec<_> = result
        .member_decorations(pair, 1)
        .map(|it| it.value())
        .collect();
    assert_eq!(offsets, [Some(4)]);
    assert_eq!(
        result
            .decorations(NUMBER)
            .next()
            .unwrap()
            .instruction()
            .opcode(),
        Opcode::DecorateString
    );
    assert_eq!(result.member_name(pair, 1), Some("second"));
    assert!(
        result
            .capabilities()
            .eq([Capability::Shader, Capability::Int8])
    );
    assert!(result.extensions().eq(["SPV_KHR_8bit_storage"]));
    assert!(result.imports().eq([(import, "GLSL.std.450".into())]));
}

#[test]
fn a_non_semantic_import_takes_its_instructions_along() {
    let module = fixture("shaders/reduce.spv");
    let remove = |prefix: &str| {
        let mut editor = Editor::new(&module);
        let (import, _) = module
            .imports()
            .find(|it| it.1.starts_with(prefix))
            .unwrap();
        editor.globals().remove_import(import)?;
        let result = editor.finish()?;
        Ok::<_, EditError>([&module, &result].map(|it| {
            it.instructions()
                .filter(|it| it.opcode() == Opcode::ExtInst && it.words()[3] == import.0)
                .count()
        }))
    };
    let [before, after] = remove("NonSemantic").unwrap();
    assert!(before > 50 && after == 0);
}

#[test]
fn a_constant_is_replaced_unless_an_edit_relies_on_it() {
    let words =
        example("%a = OpConstant %uint 1\n%b = OpConstant %uint 2\n%entry = OpLabel\nOpReturn");
    let module = read(&words);
    let [uint, a, b] = ["uint", "a", "b"].map(|name| named(&module, name));
    let mut editor = Editor::new(&module);
    let mut globals = editor.globals();
    globals.replace_constant(a, Opcode::Constant, &[5]).unwrap();
    assert_ne!(
        globals
            .declare_constant(Opcode::Constant, uint, &[1])
            .unwrap(),
        a
    );
    assert_eq!(
        globals
            .declare_constant(Opcode::Constant, uint, &[2])
            .unwrap(),
        b
    );
    assert!(globals.replace_constant(b, Opcode::Constant, &[5]).is_err());
    assert_eq!(definition(&editor.finish().unwrap(), a.0).words()[3], 5);
}

#[test]
fn a_type_that_only_storage_allows_is_found() {
    let words = example(
        "OpCapability StorageBuffer16BitAccess\n%short = OpTypeInt 16 0\n%entry = OpLabel\nOpReturn",
    );
    let module = read(&words);
    let found = Editor::new(&module)
        .globals()
        .declare_type(Opcode::TypeInt, &[16, 0]);
    assert_eq!(found, Ok(named(&module, "short")));
}

#[test]
fn an_edit_that_fails_with_the_callers_error_leaves_no_global() {
    let words = function("10: Return");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    let result: Result<(), Box<dyn std::error::Error>> =
        editor.try_edit(&first_tree(&module), |edit| {
            add_buffer(&mut edit.globals(), UINT)?;
            edit.globals().add_capability(Capability::Int8);
            Err("mine".into())
        });
    assert_eq!(result.unwrap_err().to_string(), "mine");
    assert_eq!(editor.finish().unwrap().to_words(), words);
}

#[test]
fn new_types_obey_the_rules_of_old_ones() {
    edited(DIAMOND, |edit, _| {
        let pointer = edit.declare_type(Opcode::TypePointer, &[6, UINT.0])?;
        let private = edit.compute(Place::End(Id(10)), Opcode::Variable, pointer, &[6]);
        assert_eq!(private.unwrap_err().kind(), EditErrorKind::Malformed);

        let image = edit.declare_type(Opcode::TypeImage, &[UINT.0, 1, 0, 0, 0, 1, 0])?;
        let sampled = edit.declare_type(Opcode::TypeSampledImage, &[image.0])?;
        let undef = edit.declare_constant(Opcode::Undef, sampled, &[])?;
        assert!(
            edit.add_param(Id(13), undef)
                .unwrap_err()
                .to_string()
                .ends_with("may pass an OpPhi")
        );
        Ok(())
    });
}

#[test]
fn no_id_is_made_above_the_largest_bound() {
    let mut words = fixture("shaders/raymarch.spv").to_words();
    for bound in u32::MAX - 4..=u32::MAX {
        words[3] = bound;
        let bytes = testkit::to_bytes(&words);
        let module = Module::from_bytes(&bytes).unwrap();
        let is_void = |it: &spirv_nest::Instruction<'_>| it.opcode() == Opcode::TypeVoid;
        let void = module
            .instructions()
            .find(is_void)
            .unwrap()
            .result_id()
            .unwrap();
        let mut editor = Editor::new(&module);
        let outcomes = [
            editor.globals().add_type(Opcode::TypeStruct, &[]),
            editor.globals().import("NonSemantic.Mine"),
            editor.add_function(void, &[], |it| it.end(it.entry(), Opcode::Return, &[])),
        ];
        for error in outcomes.map(Result::unwrap_err) {
            assert!(error.to_string().contains("id bound"), "{bound}: {error}");
        }
        assert_eq!(editor.finish().unwrap().to_words(), words);
    }
}

#[test]
fn the_opcodes_and_variables_of_a_module_follow_edits() {
    use spirv_nest::StorageClass;

    let words = testkit::assemble::example("%entry = OpLabel\nOpTerminateInvocation");
    let module = spirv_nest::Module::from_words(&words).unwrap();
    let mut editor = spirv_nest::Editor::new(&module);
    let mut expected: Vec<_> = module.instructions().map(|it| it.opcode()).collect();
    expected.sort_unstable();
    expected.dedup();
    assert_eq!((editor.opcodes(), editor.variables()), (expected, vec![]));

    let label = editor.entry_label(editor.functions()[0]).unwrap();
    editor.set_ending(label, Opcode::Kill).unwrap();
    let uint = editor.uint_type().unwrap();
    let added = editor
        .globals()
        .add_variable(StorageClass::Private, uint, None)
        .unwrap();
    assert_eq!(editor.opcodes().last(), Some(&Opcode::Kill));
    assert_eq!(editor.variables()[0].id, added);
}
