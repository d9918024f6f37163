//! What a storage class needs, and the uses that it allows.

use super::*;

#[test]
fn a_class_must_allow_each_use() {
    let callee = "%none = OpConstantNull %to_word
        %taker = OpTypeFunction %void %to_word
        %take = OpFunction %void None %taker
        %param = OpFunctionParameter %to_word
        %body = OpLabel
        OpReturn
        OpFunctionEnd";
    for (code, class, operand) in [
        (
            "%x = OpSelect %to_word %c %none %first",
            StorageClass::Private,
            "3 of OpSelect",
        ),
        (
            "%x = OpPtrAccessChain %to_word %first %one",
            StorageClass::Private,
            "1 of OpPtrAccessChain",
        ),
        (
            "%x = OpPtrEqual %bool %none %first",
            StorageClass::Private,
            "2 of OpPtrEqual",
        ),
        (
            "%x = OpFunctionCall %void %take %first",
            StorageClass::Uniform,
            "2 of OpFunctionCall",
        ),
        (
            "%x = OpFunctionCall %void %take %first",
            StorageClass::Private,
            "2 of OpFunctionCall",
        ),
        (
            "%x = OpAtomicLoad %uint %first %one %zero",
            StorageClass::Private,
            "1 of OpAtomicLoad",
        ),
        ("OpStore %first %one", StorageClass::Input, "1 of OpStore"),
        (
            "OpStore %first %one",
            StorageClass::PushConstant,
            "1 of OpStore",
        ),
    ] {
        assert_error(
            moved(&arrays(callee, code), "array", class),
            &format!(
                "operand {operand}: %first would point into {class} memory, which this module does not allow here"
            ),
        );
    }
}

#[test]
fn a_class_must_allow_the_initializer() {
    let module = arrays(
        "%private = OpTypePointer Private %uint
        %null = OpConstantNull %uint
        %counted = OpVariable %private Private %one
        %cleared = OpVariable %private Private %null",
        "",
    );
    for class in [
        StorageClass::Workgroup,
        StorageClass::Input,
        StorageClass::Uniform,
    ] {
        assert_error(
            moved(&module, "counted", class),
            &format!(
                "operand 2 of OpVariable: a variable in {class} memory cannot have the initializer %one"
            ),
        );
    }
    moved(&module, "counted", StorageClass::Output).unwrap();
    moved(&module, "cleared", StorageClass::Workgroup).unwrap();
}

#[test]
fn a_module_must_declare_what_a_class_needs() {
    let task = StorageClass::TaskPayloadWorkgroupEXT;
    let extension = "OpExtension \"SPV_EXT_mesh_shader\"";
    let both = "the storage class TaskPayloadWorkgroupEXT needs SPIR-V 1.4 and the extension SPV_EXT_mesh_shader";
    assert_error(moved(&arrays("", ""), "array", task), both);
    assert_error(moved(&read(&shader("1.3", extension)), "pair", task), both);
    assert_error(
        moved(&arrays(extension, ""), "array", task),
        "the storage class TaskPayloadWorkgroupEXT needs the capability MeshShadingEXT",
    );
    let complete = format!("{extension}\nOpCapability MeshShadingEXT");
    moved(&arrays(&complete, ""), "array", task).unwrap();
    assert_error(
        moved(&arrays("", ""), "array", StorageClass(99999)),
        "the storage class 99999 is unknown",
    );
    assert_error(
        moved(&arrays("", ""), "array", StorageClass::Generic),
        "OpVariable cannot be of a class that only pointers have",
    );
}

#[test]
fn an_unknown_class_that_the_module_has_can_be_used() {
    let mut words = shader("1.3", "");
    let pointer = read(&words)
        .definition(named(&read(&words), "to_word"))
        .unwrap()
        .offset();
    words[pointer + 2] = 99999;
    let module = read(&words);
    let mut editor = Editor::new(&module);
    let ty = (editor.pointer_type(StorageClass(99999), named(&module, "bool"))).unwrap();
    assert!(matches!(
        editor.ty(ty),
        Some(Type::Pointer {
            class: StorageClass(99999),
            ..
        })
    ));
}

#[test]
fn a_new_instruction_needs_operands_of_the_right_class_and_kind() {
    let module = arrays(
        "%to_buffer = OpTypePointer StorageBuffer %uint
        %null = OpConstantNull %to_buffer
        %to_pointer = OpTypePointer Private %to_buffer
        %slot = OpVariable %to_pointer Private",
        "",
    );
    let id = |name| named(&module, name);
    let wrong = "%first is not a pointer into StorageBuffer memory";
    let cases: [(Opcode, Option<&str>, &[&str], String); 8] = [
        (
            Opcode::Select,
            Some("to_buffer"),
            &["c", "null", "first"],
            format!("operand 3 of OpSelect: {wrong}"),
        ),
        (
            Opcode::PtrEqual,
            Some("bool"),
            &["null", "first"],
            format!("operand 2 of OpPtrEqual: {wrong}"),
        ),
        (
            Opcode::Store,
            None,
            &["slot", "first"],
            format!("operand 2 of OpStore: {wrong}"),
        ),
        (
            Opcode::Load,
            Some("to_word"),
            &["slot"],
            "the result type of OpLoad: %to_word is not a pointer into StorageBuffer memory".into(),
        ),
        (
            Opcode::Store,
            None,
            &["first", "first"],
            "operand 2 of OpStore: %first is not of the type %uint".into(),
        ),
        (
            Opcode::FunctionCall,
            Some("uint"),
            &["one"],
            "operand 1 of OpFunctionCall: %one is not a function".into(),
        ),
        (
            Opcode::IAdd,
            Some("uint"),
            &["one", "main"],
            "operand 2 of OpIAdd: %main is not a value, but a function".into(),
        ),
        (
            Opcode::IAdd,
            Some("one"),
            &["one", "one"],
            "the result type of OpIAdd: %one is not a type".into(),
        ),
    ];
    for (opcode, ty, operands, message) in cases {
        let operands: Vec<u32> = operands.iter().map(|it| id(it).0).collect();
        let place = Place::End(id("entry"));
        let insert = |editor: &mut Editor<'_>| match ty {
            Some(ty) => editor.compute(place, opcode, id(ty), &operands).map(drop),
            None => editor.insert(place, opcode, &operands),
        };
        assert_error(outcome(&module, insert), &message);
    }
}
