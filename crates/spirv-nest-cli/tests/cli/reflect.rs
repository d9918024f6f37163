//! `reflect`. The library's tests cover what it finds, and these how it is asked for and printed.

use serde_json::json;
use testkit::{assemble, fixture, to_bytes};

use crate::support::{Folder, pipe};

fn sized() -> Vec<u8> {
    to_bytes(&assemble::example(
        "OpDecorate %LIGHTS SpecId 3
        OpDecorate %GAIN SpecId 4
        OpDecorate %lights DescriptorSet 1
        OpDecorate %lights Binding 2
        OpDecorate %colors ArrayStride 16
        OpMemberDecorate %Lights 0 Offset 16
        OpMemberName %Lights 0 \"col\u{1b}ors\"
        %float = OpTypeFloat 32
        %LIGHTS = OpSpecConstant %uint 2
        %GAIN = OpSpecConstant %float 0.1
        %colors = OpTypeArray %float %LIGHTS
        %Lights = OpTypeStruct %colors
        %pointer = OpTypePointer StorageBuffer %Lights
        %lights = OpVariable %pointer StorageBuffer
        %entry = OpLabel
        %all = OpLoad %Lights %lights
        OpReturn",
    ))
}

#[test]
fn text_lists_the_interface_and_escapes_names() {
    let run = pipe("reflect - --constant LIGHTS=5", &sized()).succeeds_quietly();
    assert_eq!(
        run.text(),
        "\
<stdin>
  GLCompute entry point main
    workgroup size: 1 x 1 x 1
    set 1 binding 2 lights: storage-buffer, Lights, 96 bytes, read
  constant 3 LIGHTS: u32, default 2, set to 5
    affects the length of f32[5]
    affects the size of set 1 binding 2
  constant 4 GAIN: f32, default 0.1
  struct Lights: 96 bytes
    at 16 col\\u{1b}ors: f32[5], stride 16
"
    );
}

#[test]
fn json_has_the_layouts_and_the_constants() {
    let document = pipe(
        "reflect - --format json --constant 3=0x4u GAIN=inf",
        &sized(),
    )
    .succeeds_quietly()
    .json();
    let file = &document["files"][0];
    let binding = &file["entry_points"][0]["bindings"][0];
    assert_eq!(
        (&document["format"], &file["path"]),
        (&json!(1), &json!("-"))
    );
    assert_eq!(file["entry_points"][0]["workgroup_size"], json!([1, 1, 1]));
    let expected = json!({
        "set": 1, "binding": 2, "name": "lights", "count": 1, "used": true, "read": true, "written": false,
        "descriptor_type": "storage-buffer", "size": 80,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&binding[key], value, "{key}");
    }
    let array = &file["types"][binding["members"][0]["type_index"].as_u64().unwrap() as usize];
    assert_eq!([&array["length"], &array["array_stride"]], [4, 16]);
    let gain = &file["spec_constants"][1];
    assert_eq!(
        (&gain["default"], &gain["value"]),
        (&json!(0.1), &json!("inf"))
    );
}

#[test]
fn a_wrong_constant_is_named() {
    let run = |constant| pipe(&format!("reflect - --constant {constant}"), &sized());
    run("LIGHTS=-1").exits(1).says("3 (LIGHTS) cannot be -1");
    run("LIGHT=1")
        .exits(1)
        .says("it has [\"GAIN\", \"LIGHTS\"]");
    run("LIGHTS=1 3=2").exits(1).says("3 is set twice");
    run("9=1").exits(0).says("no specialization constant 9");
    run("LIGHTS=0").exits(0).prints("Lights, size unknown");
    run("LIGHTS").exits(2);
}

#[test]
fn a_bad_file_does_not_stop_the_others() {
    let (folder, whole) = (Folder::new(), fixture("shaders/material.spv"));
    folder.write("in/a.spv", &whole[..20]);
    folder.write("in/b.spv", &whole);
    let document = folder
        .run("reflect in --format json")
        .exits(1)
        .says("a.spv")
        .json();
    assert!(document["files"][0]["error"].is_string());
    let binding = &document["files"][1]["entry_points"][0]["bindings"][0];
    assert_eq!(binding["descriptor_type"], "combined-image-sampler");
}

#[test]
fn a_runtime_array_is_reported_apart_from_the_size() {
    let list = to_bytes(&assemble::example(
        "OpDecorate %list Binding 0
        OpDecorate %items ArrayStride 8
        OpMemberDecorate %List 0 Offset 0
        OpMemberDecorate %List 1 Offset 16
        %items = OpTypeRuntimeArray %uint
        %List = OpTypeStruct %uint %items
        %pointer = OpTypePointer StorageBuffer %List
        %list = OpVariable %pointer StorageBuffer
        %entry = OpLabel
        OpReturn",
    ));
    (pipe("reflect -", &list).exits(0)).prints("List, 4 bytes, runtime array at 16 with stride 8");
    let document = pipe("reflect - --format json", &list)
        .succeeds_quietly()
        .json();
    let binding = &document["files"][0]["entry_points"][0]["bindings"][0];
    assert_eq!(
        ["size", "runtime_offset", "runtime_stride"].map(|key| &binding[key]),
        [4, 16, 8]
    );
}
