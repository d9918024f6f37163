//! New types and storage classes, and the pointers that follow them.

mod classes;
mod following;

use spirv_nest::{StorageClass, Type};
use testkit::assemble::example;

use super::*;
use crate::support::{fixture, named};

/// `%pair` is a Private struct. `code` runs in `%main`, and may pass a pointer to a word to `%read`.
fn shader(version: &str, code: &str) -> Vec<u32> {
    example(&format!(
        "; version {version}
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %two_words = OpTypeStruct %uint %uint
        %to_pair = OpTypePointer Private %two_words
        %to_word = OpTypePointer Private %uint
        %pair = OpVariable %to_pair Private
        %other = OpVariable %to_word Private
        %reader = OpTypeFunction %uint %to_word
        %read = OpFunction %uint None %reader
        %param = OpFunctionParameter %to_word
        %body = OpLabel
        %value = OpLoad %uint %param
        OpReturnValue %value
        OpFunctionEnd
        %main = OpFunction %void None %action
        %entry = OpLabel
        %chain = OpInBoundsAccessChain %to_word %pair %one
        %copy = OpCopyObject %to_word %chain
        {code}
        OpReturn
        OpFunctionEnd"
    ))
}

const CALL: &str = "%result = OpFunctionCall %uint %read %copy";

fn pointer(module: &Module<'_>, id: Id) -> (StorageClass, Id) {
    match module.value_type(id) {
        Some(Type::Pointer { class, pointee }) => (class, pointee.unwrap()),
        other => panic!("{id} is a {other:?}"),
    }
}

#[test]
fn derived_pointers_and_parameters_follow_a_storage_class() {
    let words = shader("1.3", CALL);
    let module = read(&words);
    let id = |name| named(&module, name);
    let mut editor = Editor::new(&module);
    editor
        .set_storage_class(id("pair"), StorageClass::Workgroup)
        .unwrap();
    let result = editor.finish().unwrap();
    for name in ["chain", "copy", "param"] {
        assert_eq!(
            pointer(&result, id(name)),
            (StorageClass::Workgroup, id("uint"))
        );
    }
    assert_eq!(
        result.variable(id("pair")).unwrap().class,
        StorageClass::Workgroup
    );
    let offset = |id: Id| definition(&result, id.0).offset();
    assert!(offset(result.type_of(id("pair")).unwrap()) < offset(id("pair")));
    let signature = definition(&result, definition(&result, id("read").0).words()[4]);
    assert_eq!(signature.words()[3], result.type_of(id("param")).unwrap().0);
}

#[test]
fn chains_and_loads_follow_a_new_pointee() {
    let words = shader("1.3", "%word = OpLoad %uint %copy");
    let module = read(&words);
    let id = |name| named(&module, name);
    let mut editor = Editor::new(&module);
    let int = editor.int_type().unwrap();
    let mut retype = |members: &[u32]| {
        let block = editor.globals().add_type(Opcode::TypeStruct, members)?;
        let ty = editor.pointer_type(StorageClass::Private, block)?;
        editor.set_result_type(id("pair"), ty)
    };
    let error = retype(&[int.0]).unwrap_err().to_string();
    assert!(
        error.starts_with("operand 1 of OpInBoundsAccessChain: the index"),
        "{error}"
    );
    retype(&[id("uint").0, int.0]).unwrap();
    let result = editor.finish().unwrap();
    assert_eq!(
        (pointer(&result, id("copy")).1, result.type_of(id("word"))),
        (int, Some(int))
    );
}

#[test]
fn a_pointer_that_cannot_follow_stops_the_change() {
    for (code, opcode) in [
        (
            format!("{CALL}\n%second = OpFunctionCall %uint %read %other"),
            "operand 2 of OpFunctionCall",
        ),
        (
            "%either = OpSelect %to_word %c %other %copy".to_owned(),
            "operand 3 of OpSelect",
        ),
    ] {
        let words = shader("1.3", &code);
        let module = read(&words);
        let mut editor = Editor::new(&module);
        let error = (editor.set_storage_class(named(&module, "pair"), StorageClass::Workgroup))
            .unwrap_err();
        assert!(error.to_string().starts_with(opcode), "{error}");
        assert_eq!(editor.finish().unwrap().to_words(), words);
    }
}

#[test]
fn a_result_type_keeps_its_storage_class() {
    let words = shader("1.3", "");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    let ty = (editor.pointer_type(StorageClass::Workgroup, named(&module, "uint"))).unwrap();
    let error = editor
        .set_result_type(named(&module, "chain"), ty)
        .unwrap_err();
    assert_eq!(error.kind(), EditErrorKind::WrongType);
}

#[test]
fn a_storage_class_needs_its_version_or_its_extension() {
    let words = shader("1.0", "");
    let module = read(&words);
    let (mut editor, pair) = (Editor::new(&module), named(&module, "pair"));
    let message = "the storage class StorageBuffer needs SPIR-V 1.3 or the extension SPV_KHR_storage_buffer_storage_class";
    for error in [
        editor
            .set_storage_class(pair, StorageClass::StorageBuffer)
            .unwrap_err(),
        (editor
            .globals()
            .add_variable(StorageClass::StorageBuffer, named(&module, "uint"), None))
        .unwrap_err(),
    ] {
        assert!(error.to_string().starts_with(message), "{error}");
    }
    (editor
        .globals()
        .add_extension("SPV_KHR_storage_buffer_storage_class"))
    .unwrap();
    editor
        .set_storage_class(pair, StorageClass::StorageBuffer)
        .unwrap();
}

#[test]
fn interfaces_and_debug_information_follow_a_storage_class() {
    let module = fixture("shaders/reduce.spv");
    let interface = |module: &Module<'_>| -> Vec<Id> {
        module
            .entry_points()
            .next()
            .unwrap()
            .interface()
            .iter()
            .collect()
    };
    let input = interface(&module)[0];
    let descriptions = |module: &Module<'_>| {
        let all = module
            .instructions()
            .filter(|&it| module.facts(it).is_debug_info());
        all.filter(|it| it.words_from(5).contains(&input.0)).count()
    };
    let moved = |module: &Module<'_>, class| {
        let mut editor = Editor::new(module);
        editor.set_storage_class(input, class).unwrap();
        editor.finish().unwrap()
    };
    let private = moved(&module, StorageClass::Private);
    assert!(!interface(&private).contains(&input));
    assert!(descriptions(&module) > 0 && descriptions(&private) == descriptions(&module));
    assert!(interface(&moved(&private, StorageClass::Input)).contains(&input));
}

/// A module with two Workgroup arrays, `%array` and `%second`, and a pointer `%first` into `%array`.
/// `code` continues the only block of `%main`.
fn arrays(globals: &str, code: &str) -> Module<'static> {
    let words = example(&format!(
        "; version 1.4
        OpCapability VariablePointers
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %float = OpTypeFloat 32
        %words = OpTypeArray %uint %one
        %floats = OpTypeArray %float %one
        %to_words = OpTypePointer Workgroup %words
        %to_floats = OpTypePointer Workgroup %floats
        %to_word = OpTypePointer Workgroup %uint
        %array = OpVariable %to_words Workgroup
        %second = OpVariable %to_words Workgroup
        {globals}
        %main = OpFunction %void None %action
        %entry = OpLabel
        %first = OpAccessChain %to_word %array %zero
        {code}
        OpReturn
        OpFunctionEnd"
    ));
    Editor::new(&read(&words)).finish().unwrap()
}

/// The result of an edit, or its error with names in place of ids. An edit that fails must change nothing.
fn outcome(
    module: &Module<'_>,
    edit: impl FnOnce(&mut Editor<'_>) -> Result<(), EditError>,
) -> Result<Module<'static>, String> {
    let mut editor = Editor::new(module);
    let result = match edit(&mut editor) {
        Ok(()) => editor.finish(),
        Err(error) => {
            assert_eq!(editor.finish().unwrap().to_words(), module.to_words());
            Err(error)
        }
    };
    result.map_err(|error| {
        let ids = (1..module.id_bound()).rev().map(Id);
        ids.fold(error.to_string(), |text, id| match module.name(id) {
            Some(name) => text.replace(&id.to_string(), &format!("%{name}")),
            None => text,
        })
    })
}

fn moved(
    module: &Module<'_>,
    variable: &str,
    class: StorageClass,
) -> Result<Module<'static>, String> {
    outcome(module, |it| {
        it.set_storage_class(named(module, variable), class)
    })
}

fn retyped(module: &Module<'_>, value: &str, ty: &str) -> Result<Module<'static>, String> {
    outcome(module, |it| {
        it.set_result_type(named(module, value), named(module, ty))
    })
}

#[track_caller]
fn assert_error(outcome: Result<Module<'_>, String>, message: &str) {
    assert_eq!(outcome.err().as_deref(), Some(message));
}

#[test]
fn a_replaced_type_leaves_no_type_declared_twice() {
    let words = example(
        "OpCapability Int16
        %short = OpTypeInt 16 0
        %shorts = OpTypeVector %short 2
        %record = OpTypeStruct %short %shorts
        %seven = OpConstant %short 7
        %uints = OpTypeVector %uint 2
        %narrow = OpTypeFunction %short %short %shorts
        %wide = OpTypeFunction %uint %uint %uints
        %first = OpFunction %short None %narrow
        %one = OpFunctionParameter %short
        %pair = OpFunctionParameter %shorts
        %body = OpLabel
        OpReturnValue %seven
        OpFunctionEnd
        %main = OpFunction %void None %action
        %entry = OpLabel
        OpReturn
        OpFunctionEnd",
    );
    let module = read(&words);
    let id = |name| named(&module, name);
    let mut editor = Editor::new(&module);
    let mut globals = editor.globals();
    assert!(globals.replace_type(id("short"), id("shorts")).is_err());
    assert!(globals.replace_type(id("short"), id("seven")).is_err());
    globals.replace_type(id("short"), id("uint")).unwrap();
    let result = editor.finish().unwrap();
    for gone in ["short", "shorts", "narrow"] {
        assert!(result.definition(id(gone)).is_none(), "{gone}");
    }
    assert_eq!(result.type_of(id("seven")), Some(id("uint")));
    assert_eq!(definition(&result, id("first").0).words()[4], id("wide").0);
    let record = definition(&result, id("record").0);
    assert_eq!(record.words()[2..], [id("uint").0, id("uints").0]);
    assert!(definition(&result, id("uints").0).offset() < record.offset());
}
