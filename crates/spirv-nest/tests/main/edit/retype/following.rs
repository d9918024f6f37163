//! The values and the debug information that follow a new type.

use spirv_nest::Decoration;

use super::*;

const STEP: &str = "%next = OpPtrAccessChain %to_word %first %one";

fn type_of(module: &Module<'_>, name: &str) -> Id {
    module.type_of(named(module, name)).unwrap()
}

#[test]
fn a_pointer_keeps_its_stride() {
    let stride = |module: &Module<'_>, ty| module.decoration(ty, Decoration::ArrayStride)?.value();
    for other in [None, Some(4), Some(16)] {
        let decoration = other.map(|it| format!("OpDecorate %to_buffer ArrayStride {it}"));
        let globals = format!(
            "OpDecorate %to_word ArrayStride 16
            %to_buffer = OpTypePointer StorageBuffer %uint
            {}",
            decoration.unwrap_or_default()
        );
        let result = moved(
            &arrays(&globals, STEP),
            "array",
            StorageClass::StorageBuffer,
        )
        .unwrap();
        let (ty, existing) = (type_of(&result, "first"), named(&result, "to_buffer"));
        assert_eq!(
            (stride(&result, ty), stride(&result, existing)),
            (Some(16), other)
        );
        assert_eq!(ty == existing, other == Some(16));
        assert_eq!(type_of(&result, "next"), ty);
    }
}

#[test]
fn a_step_without_a_known_stride_is_refused() {
    let message = "operand 1 of OpPtrAccessChain: %first is not of a type with an ArrayStride after the change";
    assert_error(
        moved(&arrays("", STEP), "array", StorageClass::StorageBuffer),
        message,
    );
    let strided = arrays("OpDecorate %to_word ArrayStride 4", STEP);
    assert_error(retyped(&strided, "array", "to_floats"), message);
}

#[test]
fn an_initializer_keeps_the_type_of_its_variable() {
    let module = arrays(
        "%private = OpTypePointer Private %uint
        %to_float = OpTypePointer Private %float
        %counted = OpVariable %private Private %one",
        "",
    );
    assert_error(
        retyped(&module, "counted", "to_float"),
        "operand 2 of OpVariable: %one is not of the type %float",
    );
}

#[test]
fn copies_selects_and_phis_follow_a_load() {
    let code = "%word = OpLoad %uint %first
        %copy = OpCopyObject %uint %word
        %either = OpSelect %uint %c %copy %n
        OpBranch %next
        %next = OpLabel
        %phi = OpPhi %uint %either %entry";
    let module = arrays("", code);
    for (value, ty) in [("array", "to_floats"), ("word", "float")] {
        let result = retyped(&module, value, ty).unwrap();
        for name in ["word", "copy", "either", "phi"] {
            assert_eq!(type_of(&result, name), named(&result, "float"), "{name}");
        }
    }
    assert_error(
        retyped(
            &arrays("", &code.replace("%copy %n", "%copy %one")),
            "word",
            "float",
        ),
        "operand 2 of OpSelect: %either cannot follow the new type, since %one flows into it too",
    );
}

#[test]
fn chains_follow_a_loaded_pointer() {
    let module = arrays(
        "%holder = OpTypePointer Private %to_words
        %float_holder = OpTypePointer Private %to_floats
        %slot = OpVariable %holder Private",
        "%loaded = OpLoad %to_words %slot
        %copy = OpCopyObject %to_words %loaded
        %element = OpAccessChain %to_word %copy %zero
        %word = OpLoad %uint %element",
    );
    let result = retyped(&module, "slot", "float_holder").unwrap();
    assert_eq!(type_of(&result, "copy"), named(&result, "to_floats"));
    assert_eq!(type_of(&result, "word"), named(&result, "float"));
}

#[test]
fn null_and_undef_follow_where_they_meet_a_pointer() {
    for opcode in [Opcode::ConstantNull, Opcode::Undef] {
        let module = arrays(
            &format!("%none = {opcode} %to_word"),
            "%either = OpSelect %to_word %c %first %none
            %same = OpPtrEqual %bool %either %none",
        );
        let result = moved(&module, "array", StorageClass::StorageBuffer).unwrap();
        for name in ["either", "same"] {
            let words = definition(&result, named(&result, name).0).words();
            let none = definition(&result, *words.last().unwrap());
            assert_eq!(
                (none.opcode(), none.result_type()),
                (opcode, Some(type_of(&result, "first")))
            );
        }
        assert_eq!(type_of(&result, "none"), named(&result, "to_word"));
    }
}

#[test]
fn compared_pointers_change_together_or_not_at_all() {
    let module = arrays("", "%same = OpPtrEqual %bool %array %second");
    assert_error(
        moved(&module, "array", StorageClass::StorageBuffer),
        "operand 1 of OpPtrEqual: %same cannot follow the new type, since %second flows into it too",
    );
}

#[test]
fn a_linked_function_keeps_its_signature() {
    for (linkage, body, reason) in [
        (
            spirv::LinkageType::Export as u32,
            "%body = OpLabel\nOpReturn",
            "free to change its parameters, since it is exported",
        ),
        (
            spirv::LinkageType::Import as u32,
            "",
            "a function with a body",
        ),
    ] {
        let callee = format!(
            "OpCapability Linkage
            OpDecorate %take LinkageAttributes \"take\" {linkage}
            %taker = OpTypeFunction %void %to_words
            %take = OpFunction %void None %taker
            %param = OpFunctionParameter %to_words
            {body}
            OpFunctionEnd"
        );
        let module = arrays(&callee, "%call = OpFunctionCall %void %take %array");
        assert_error(
            moved(&module, "array", StorageClass::Private),
            &format!("operand 2 of OpFunctionCall: %take is not {reason}"),
        );
        assert_error(
            retyped(&module, "param", "to_floats"),
            &format!("%take is not {reason}"),
        );
    }
}

#[test]
fn a_call_keeps_the_types_of_its_callee() {
    let words = shader(
        "1.3",
        &format!("{CALL}\n%to_bool = OpTypePointer Private %bool"),
    );
    let module = read(&words);
    assert_error(
        retyped(&module, "result", "bool"),
        "the call %result does not fit the function %read: the result type of OpFunctionCall: %result is not of the type %uint",
    );
    assert_error(
        retyped(&module, "param", "to_bool"),
        "the call %result does not fit the function %read: operand 2 of OpFunctionCall: %copy is not of the type %to_bool",
    );
}

#[test]
fn debug_information_follows_a_length_or_lets_go() {
    // 5 is DebugTypeArray, 18 DebugGlobalVariable, 26 DebugLocalVariable and 29 DebugValue.
    let module = arrays(
        "%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"
        %printf = OpExtInstImport \"NonSemantic.DebugPrintf\"
        %text = OpString \"a\"
        %two = OpConstant %uint 2
        %longer = OpTypeArray %uint %two
        %to_longer = OpTypePointer Workgroup %longer
        %any = OpExtInst %void %debug 0
        %described = OpExtInst %void %debug 5 %any %one
        %global = OpExtInst %void %debug 18 %text %described %any %one %one %any %text %array %zero
        %local = OpExtInst %void %debug 26 %text %any %any %one %one %any %zero",
        "%word = OpLoad %uint %first
        %shown = OpExtInst %void %debug 29 %local %word %any
        %printed = OpExtInst %void %printf 1 %text %word",
    );
    let id = |name| named(&module, name);

    let longer = retyped(&module, "array", "to_longer").unwrap();
    let global = definition(&longer, id("global").0).words();
    assert_eq!(global[12], id("array").0);
    assert_eq!(
        definition(&longer, global[6]).words()[4..],
        [5, id("any").0, id("two").0]
    );
    assert!(longer.definition(id("shown")).is_some());

    let floats = retyped(&module, "array", "to_floats").unwrap();
    assert_eq!(definition(&floats, id("global").0).words()[12], id("any").0);
    assert!(floats.definition(id("shown")).is_none() && floats.definition(id("printed")).is_some());
}
