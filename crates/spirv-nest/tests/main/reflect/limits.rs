//! Bad input, and input that is valid but deep or wide.

use spirv_nest::reflect::{Access, Count, ReflectError};

use super::{module, reflect};
use crate::properties;
use crate::support::{named, on_a_small_stack};

#[test]
fn an_error_names_the_id() {
    for (text, culprit) in [
        ("%S = OpTypeStruct %missing\nvar a Uniform %S", "missing"),
        ("%S = OpTypeStruct %uv\nvar a Uniform %S", "uv"),
        ("%S = OpTypeStruct %S\nvar a Uniform %S", "S"),
        (
            "%A = OpTypeArray %B %1\n%B = OpTypeArray %A %1\nvar a Uniform %A",
            "B",
        ),
        (
            "%A = OpTypeArray %uint %missing\nvar a Uniform %A",
            "missing",
        ),
        ("%A = OpTypeArray %uint\nvar a Uniform %A", "A"),
        ("%a = OpVariable %uint Uniform", "a"),
        ("OpEntryPoint Vertex %uint \"other\"", "uint"),
        ("OpEntryPoint Vertex %main \"other\" %float", "float"),
        (
            "%entry = OpLabel\n%x = OpFunctionCall %void %gone\nOpReturn",
            "gone",
        ),
        (
            "var a PushConstant %Data
            var b PushConstant %Data
            %entry = OpLabel
            OpCopyMemory %a %b
            OpReturn",
            "b",
        ),
    ] {
        let module = module(text);
        let (error, id) = (
            spirv_nest::reflect(&module).unwrap_err(),
            named(&module, culprit),
        );
        assert_eq!(error.id(), Some(id), "{text}");
        assert!(error.to_string().contains(&id.to_string()));
    }
}

#[test]
fn shared_structs_cost_nothing_and_overflow_is_unknown() {
    let mut text = "%s0 = OpTypeStruct %uint\n".to_owned();
    for level in 1..=70 {
        text += &format!("%s{level} = OpTypeStruct %s{0} %s{0}\n", level - 1);
    }
    for (level, expected) in [(40, Some(4 << 40)), (70, None)] {
        let shader = reflect(&format!(
            "{text}var a Workgroup %s{level}\n%entry = OpLabel\n%x = OpLoad %s{level} %a\nOpReturn"
        ));
        assert_eq!(shader.types.len(), level + 2);
        assert_eq!(shader.entry_points[0].shared_memory, expected);
    }
    let shader = reflect(
        "%long = OpTypeInt 64 0
        %most = OpConstant %long 0 1073741824
        %array = OpTypeArray %vec4 %most
        OpDecorate %array ArrayStride 16
        %Huge = OpTypeStruct %array
        OpMemberDecorate %Huge 0 Offset 0
        bind a StorageBuffer %Huge 0",
    );
    assert_eq!(shader.bindings[0].size, None);
}

#[test]
fn deep_types_need_no_stack() {
    on_a_small_stack(|| {
        let levels = (0..5000).map(|it| format!("%a{} = OpTypeArray %a{it} %1\n", it + 1));
        let shader = reflect(&format!(
            "%a0 = OpTypeArray %image %2\n{}bind a UniformConstant %a5000 0",
            String::from_iter(levels)
        ));
        assert_eq!(shader.bindings[0].count, Count::Array(2));
        assert!(shader.type_name(shader.bindings[0].variable_ty).len() < 100);
    });
}

#[test]
fn many_uses_of_a_parameter_and_many_calls_are_no_product() {
    let lines = |rest: &str| {
        String::from_iter((0..2500).map(|it| format!("%{}{it} = {rest}\n", &rest[2..6])))
    };
    let shader = reflect(&format!(
        "bind a StorageBuffer %Data 0
        %takes = OpTypeFunction %void %to_a
        %helper = OpFunction %void None %takes
        %p = OpFunctionParameter %to_a
        %helper_entry = OpLabel
        {}OpReturn
        OpFunctionEnd
        %main = OpFunction %void None %action
        %entry = OpLabel
        {}OpReturn
        OpFunctionEnd",
        lines("OpLoad %Data %p"),
        lines("OpFunctionCall %void %helper %a"),
    ));
    assert_eq!(shader.entry_points[0].bindings[0].access, Access::READ);
}

#[test]
fn a_result_that_is_out_of_proportion_is_refused() {
    let mut text = format!("%Wide = OpTypeStruct{}\n", " %uint".repeat(1000));
    for number in 0..60 {
        text += &format!("OpEntryPoint Vertex %main \"e{number}\"\n");
        text += &format!("bind b{number} Uniform %Wide {number}\n");
    }
    assert_eq!(
        spirv_nest::reflect(&module(&text)),
        Err(ReflectError::TooLarge)
    );
}

#[test]
fn corrupted_shaders_with_resources() {
    let mut rng = fastrand::Rng::with_seed(20);
    for folder in ["shaders", "values", "divergent"] {
        for path in testkit::spv_files(testkit::fixture_path(folder)) {
            let original = testkit::to_words(&std::fs::read(path).unwrap());
            for _ in 0..100 {
                let mut words = original.clone();
                properties::corrupt(&mut words, &mut rng);
                properties::reflecting(&testkit::to_bytes(&words));
            }
        }
    }
}
