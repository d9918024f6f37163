//! `wgsl`. The crate `conformance` judges what the text computes.

use serde_json::{Value, json};
use testkit::fixture;

use crate::support::{Folder, pipe};

fn example(text: &str) -> Vec<u8> {
    testkit::to_bytes(&testkit::assemble::example(text))
}

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

/// The records in the report `r.json`.
fn reported(folder: &Folder) -> Vec<Value> {
    let report: Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
    report["files"].as_array().unwrap().clone()
}

/// The record of one module.
fn record(arguments: &str, module: &[u8]) -> Value {
    let folder = Folder::new();
    folder.write("in.spv", module);
    let command = format!("wgsl in.spv --report r.json {arguments}");
    folder.run(command.trim_end()).exits(0);
    reported(&folder).remove(0)
}

/// The value of `key` in each object of a list.
fn column(list: &Value, key: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|it| it[key].clone())
        .collect()
}

#[track_caller]
fn assert_has(record: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(record.get(key), Some(value), "{key} of {record:#}");
    }
}

/// A vertex shader that writes the constants `names` to a `vec2` at location 0. They have the `SpecId`s 0 and 1.
fn vertex([one, other]: [&str; 2]) -> Vec<u8> {
    example(&format!(
        "; own entry points
        OpEntryPoint Vertex %main \"main\" %shade
        OpDecorate %shade Location 0
        OpDecorate %{one} SpecId 0
        OpDecorate %{other} SpecId 1
        %float = OpTypeFloat 32
        %vec2 = OpTypeVector %float 2
        %out = OpTypePointer Output %vec2
        %shade = OpVariable %out Output
        %{one} = OpSpecConstant %float 1.5
        %{other} = OpSpecConstant %float 2.5
        %entry = OpLabel
        %both = OpCompositeConstruct %vec2 %{one} %{other}
        OpStore %shade %both
        OpReturn"
    ))
}

/// A fragment shader with a flat `vec3` at location 0, which it scales by a constant with the `SpecId` 0.
fn fragment() -> Vec<u8> {
    example(
        "; own entry points
        OpEntryPoint Fragment %main \"main\" %shade %unread %colour
        OpExecutionMode %main OriginUpperLeft
        OpDecorate %shade Location 0
        OpDecorate %shade Flat
        OpDecorate %unread Location 1
        OpDecorate %colour Location 0
        OpDecorate %GAIN SpecId 0
        %float = OpTypeFloat 32
        %vec3 = OpTypeVector %float 3
        %in = OpTypePointer Input %vec3
        %out = OpTypePointer Output %vec3
        %shade = OpVariable %in Input
        %unread = OpVariable %in Input
        %colour = OpVariable %out Output
        %GAIN = OpSpecConstant %float 0.5
        %entry = OpLabel
        %read = OpLoad %vec3 %shade
        %scaled = OpVectorTimesScalar %vec3 %read %GAIN
        OpStore %colour %scaled
        OpReturn",
    )
}

/// Two compute entry points. `loop` writes a buffer in set 5, and `idle` does nothing. No code uses `spare`.
const TWO_ENTRY_POINTS: &str = "; own entry points
    OpEntryPoint GLCompute %idle \"idle\"
    OpEntryPoint GLCompute %main \"loop\"
    OpExecutionMode %idle LocalSize 1 1 1
    OpExecutionMode %main LocalSize 512 1 1
    OpDecorate %Data Block
    OpMemberDecorate %Data 0 Offset 0
    OpDecorate %data DescriptorSet 5
    OpDecorate %data Binding 1
    OpDecorate %spare DescriptorSet 0
    OpDecorate %spare Binding 0
    %zero = OpConstant %uint 0
    %Data = OpTypeStruct %uint
    %to_data = OpTypePointer StorageBuffer %Data
    %to_uint = OpTypePointer StorageBuffer %uint
    %data = OpVariable %to_data StorageBuffer
    %spare = OpVariable %to_data StorageBuffer
    %idle = OpFunction %void None %action
    %start = OpLabel
    OpReturn
    OpFunctionEnd
    %main = OpFunction %void None %action
    %entry = OpLabel
    %place = OpAccessChain %to_uint %data %zero
    OpStore %place %zero
    OpReturn
    OpFunctionEnd";

const PRECISE: &str = "OpDecorate %sum NoContraction
    %float = OpTypeFloat 32
    %x = OpUndef %float
    %entry = OpLabel
    %sum = OpFAdd %float %x %x
    OpReturn";

#[test]
fn standard_output_has_only_the_text() {
    let module = fixture("wgpu/textured.spv");
    let run = pipe("wgsl -", &module)
        .exits(0)
        .says("<stdin>: set 0, binding 0 is a texture now");
    let from_bytes = spirv_nest::Module::from_bytes(&module).unwrap();
    let expected = spirv_nest_passes::to_wgsl(&from_bytes, &Default::default()).unwrap();
    assert_eq!(run.text(), expected.source);

    let folder = Folder::new();
    folder.write("in.spv", &module);
    folder
        .run("wgsl in.spv -o any.name")
        .prints("its sampler is at binding 500")
        .succeeds_quietly();
    assert_eq!(text(&folder, "any.name"), expected.source);
    pipe("wgsl - --sampler-offset 16", &module)
        .exits(0)
        .prints("@binding(16)");
}

#[test]
fn results_in_a_folder_end_in_wgsl() {
    let folder = Folder::new();
    for name in ["in/a.frag.spv", "in/deep/B.SPV", "in/c.frag", "other/d.spv"] {
        folder.write(name, &fragment());
    }
    folder.write("in/bad.spv", b"");
    folder
        .run("wgsl in other/d.spv -o out --report r.json")
        .exits(1)
        .says("bad.spv");
    let outputs = column(&reported(&folder).into(), "output");
    let expected = [
        "out/a.frag.wgsl",
        "out/c.frag.wgsl",
        "out/deep/B.wgsl",
        "out/d.wgsl",
    ];
    assert_eq!(
        outputs.to_string().replace("\\\\", "/"),
        json!(expected).to_string()
    );
    assert!(
        expected
            .iter()
            .all(|it| text(&folder, it).contains("@fragment"))
    );
    assert!(!folder.path("out/bad.wgsl").exists());

    for (arguments, result) in [
        ("other -o other", "other/d.wgsl"),
        ("other/d.spv -o new/", "new/d.wgsl"),
        ("other/d.spv -o in", "in/d.wgsl"),
    ] {
        folder.run(&format!("wgsl {arguments}")).succeeds_quietly();
        assert_eq!(text(&folder, result), text(&folder, "out/d.wgsl"));
    }
}

#[test]
fn outputs_that_collide_stop_the_run() {
    let folder = Folder::new();
    for name in [
        "one/a.spv",
        "one/b.spv",
        "two/b.spv",
        "three/b.spv",
        "three/b",
    ] {
        folder.write(name, &fragment());
    }
    for (arguments, cause) in [
        ("one two -o out", "taken by the translation of one"),
        ("one/b.spv two/b.spv -o out", "a file of its own"),
        ("three -o out", "a file of its own"),
        ("one/a.spv -o one/../one/a.spv", "is the input"),
        ("one -o out --report out/a.wgsl", "a file of its own"),
        ("one/a.spv --report -", "a file of its own"),
        (". one -o out", "nothing was written"),
        ("one", "give a folder with `-o`"),
        (
            "one/a.spv two/b.spv -o one/b.spv",
            "give a folder with `-o`",
        ),
        ("one/a.spv - -o out", "standard input has no name"),
    ] {
        let run = folder
            .run(&format!("wgsl {arguments}"))
            .exits(2)
            .says(cause);
        assert!(
            run.stdout.is_empty() && !folder.path("out").exists(),
            "{arguments}"
        );
        assert!(folder.read("one/a.spv") == fragment());
    }
}

#[test]
fn an_obstacle_leaves_the_old_output() {
    let folder = Folder::new();
    folder.write("in.spv", &example(PRECISE));
    folder.write("out.wgsl", b"old");
    (folder
        .run("wgsl in.spv -o out.wgsl --report r.json")
        .exits(1))
    .says("`--assume imprecise` would help")
    .says("not written, because of 1 obstacle\n");
    assert!(text(&folder, "out.wgsl") == "old" && reported(&folder).is_empty());
    folder
        .run("wgsl in.spv -o out.wgsl --assume imprecise")
        .prints("relies on imprecise")
        .succeeds_quietly();
    assert!(text(&folder, "out.wgsl").contains("@compute"));
    folder
        .run("legalize in.spv --for wgpu -o out.spv")
        .exits(1)
        .says("try `spirv-nest wgsl`");
}

#[test]
fn the_report_reflects_the_text() {
    let file = record("", &fixture("wgpu/textured.spv"));
    assert_has(
        &file,
        json!({"path": "in.spv", "overrides": [], "features": [], "limits": {}, "immediate_size": 0}),
    );
    assert_eq!(
        column(&file["bindings"], "kind"),
        json!(["texture", "uniform-buffer", "sampler"])
    );
    assert_has(
        &file["bindings"][1],
        json!({"size": 16, "min_size": 16, "count": null}),
    );
    assert_has(
        &file["changes"][0],
        json!({"kind": "split-sampler", "from": 0, "to": 500}),
    );

    let entry = &file["entry_points"][0];
    assert_eq!(
        column(&entry["bindings"], "descriptor_type"),
        json!(["sampled-image", "uniform-buffer", "sampler"])
    );
    assert_has(
        &entry["bindings"][1],
        json!({"min_size": 16, "count": 1, "used": true}),
    );
    assert_eq!(entry["samplings"][0]["sampler"]["binding"], 500);
    // The matrix is split into its columns.
    assert_eq!(
        column(&entry["inputs"], "name"),
        json!(["uv", "turn", "turn"])
    );
    let column = &entry["inputs"][2];
    assert_has(
        column,
        json!({"location": 2, "location_count": 1, "type": "vec2<f32>"}),
    );
    let ty = &file["types"][column["type_index"].as_u64().unwrap() as usize];
    assert_has(ty, json!({"kind": "vector", "length": 2}));
}

#[test]
fn the_report_has_only_what_the_text_has() {
    let module = example(TWO_ENTRY_POINTS);
    let file = record("", &module);
    let renamed = &file["changes"][0];
    assert_has(
        renamed,
        json!({"kind": "renamed-entry-point", "from": "loop"}),
    );
    assert_eq!(
        column(&file["entry_points"], "name"),
        json!(["idle", renamed["to"]])
    );
    for (entry, is_used) in [(0, false), (1, true)] {
        assert_eq!(
            column(&file["entry_points"][entry]["bindings"], "used"),
            json!([is_used])
        );
    }
    let limits = json!({"maxBindGroups": 6, "maxComputeWorkgroupSizeX": 512, "maxComputeInvocationsPerWorkgroup": 512});
    assert_eq!(file["limits"], limits);
    pipe("wgsl -", &module).says("the device needs a maxBindGroups of 6");

    let file = record("--entry idle", &module);
    assert_eq!(column(&file["entry_points"], "name"), json!(["idle"]));
    assert_has(&file, json!({"bindings": [], "changes": [], "limits": {}}));
    pipe("wgsl - --entry other", &module)
        .exits(1)
        .says("only `idle`, `loop`");

    let file = record("", &fragment());
    assert_eq!(
        column(&file["entry_points"][0]["inputs"], "interpolation"),
        json!(["flat"])
    );
}

#[test]
fn the_report_has_the_access_mode_of_the_text() {
    let file = record(
        "",
        &example(
            "; own entry points
        OpEntryPoint Vertex %main \"main\" %result
        OpDecorate %result Location 0
        OpDecorate %Data Block
        OpMemberDecorate %Data 0 Offset 0
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 0
        %zero = OpConstant %uint 0
        %Data = OpTypeStruct %uint
        %to_data = OpTypePointer StorageBuffer %Data
        %to_uint = OpTypePointer StorageBuffer %uint
        %out = OpTypePointer Output %uint
        %data = OpVariable %to_data StorageBuffer
        %result = OpVariable %out Output
        %entry = OpLabel
        %place = OpAccessChain %to_uint %data %zero
        %value = OpLoad %uint %place
        OpStore %result %value
        OpReturn",
        ),
    );
    assert_has(
        &file["bindings"][0],
        json!({"read_only": true, "writable": false}),
    );
    assert_eq!(file["entry_points"][0]["bindings"][0]["writable"], false);
}

#[test]
fn push_constants_follow_the_target() {
    let module = fixture("wgpu/projected.spv");
    for (arguments, set, binding) in [
        ("", 0, 999),
        ("--push-constants 1:2", 1, 2),
        ("--for wgpu --push-constants 3:0", 3, 0),
    ] {
        let file = record(arguments, &module);
        assert_has(
            &file["changes"][0],
            json!({"kind": "moved-push-constants", "set": set, "binding": binding}),
        );
        assert_has(
            &file["bindings"][0],
            json!({"set": set, "binding": binding, "min_size": 64}),
        );
        assert!(file["immediate_size"] == 0 && file["entry_points"][0]["push_constants"].is_null());
    }
    let file = record("--for wgpu", &module);
    assert_has(
        &file,
        json!({"bindings": [], "features": ["immediates"], "immediate_size": 64}),
    );
    assert_eq!(file["entry_points"][0]["push_constants"]["size"], 64);
    pipe("wgsl - --push-constants 1", &module)
        .exits(2)
        .says("expected two numbers");
    pipe("wgsl - --for vulkan", &module).exits(2).says("webgpu");
}

#[test]
fn a_constant_is_an_override_until_it_is_fixed() {
    let module = vertex(["LOW", "HIGH"]);
    let high = json!({"spec_id": 1, "name": "HIGH", "type": "f32", "default": 2.5});
    assert_eq!(record("", &module)["overrides"][1], high);
    for setting in ["0=7.25", "LOW=7.25"] {
        let arguments = format!("--constant {setting}");
        let file = record(&arguments, &module);
        assert_eq!(file["overrides"], json!([high]));
        assert_eq!(column(&file["spec_constants"], "spec_id"), json!([1]));
        pipe(&format!("wgsl - {arguments}"), &module)
            .prints("7.25")
            .succeeds_quietly();
    }
    pipe("wgsl - --constant 9=1", &module)
        .exits(0)
        .says("no specialization constant 9");
    pipe("wgsl - --constant LWO=1", &module)
        .exits(1)
        .says("it has [\"HIGH\", \"LOW\"]");
}

fn pipeline() -> Folder {
    let folder = Folder::new();
    folder.write("in/vertex.spv", &vertex(["LOW", "HIGH"]));
    folder.write("in/fragment.spv", &fragment());
    folder
}

#[test]
fn linked_stages_agree() {
    let folder = pipeline();
    for (flag, ty, interpolation) in [
        ("", "vec2<f32>", "smooth"),
        (" --link", "vec3<f32>", "flat"),
    ] {
        folder
            .run(&format!("wgsl in -o out --report r.json{flag}"))
            .succeeds_quietly();
        let output = &reported(&folder)[1]["entry_points"][0]["outputs"][0];
        assert_has(
            output,
            json!({"name": "shade", "type": ty, "interpolation": interpolation}),
        );
        assert_eq!(
            text(&folder, "out/vertex.wgsl").contains("@interpolate(flat)"),
            interpolation == "flat"
        );
    }
}

#[test]
fn a_name_fixes_only_its_own_constant_in_linked_stages() {
    let folder = pipeline();
    // `LOW` and `GAIN` both have the `SpecId` 0.
    for (setting, fragment, vertex) in [
        ("HIGH=4", json!(["GAIN"]), json!(["LOW"])),
        ("LOW=4", json!(["GAIN"]), json!(["HIGH"])),
        ("0=4", json!([]), json!(["HIGH"])),
    ] {
        folder
            .run(&format!(
                "wgsl in --link -o out --report r.json --constant {setting}"
            ))
            .exits(0);
        let left = reported(&folder)
            .into_iter()
            .map(|it| column(&it["overrides"], "name"));
        assert_eq!(left.collect::<Vec<_>>(), [fragment, vertex], "{setting}");
    }
}

#[test]
fn linking_writes_all_stages_or_none() {
    let folder = pipeline();
    folder.write("precise.spv", &example(PRECISE));
    folder.write("second.spv", &fragment());
    folder.write("empty.spv", b"");
    for (arguments, code, cause) in [
        (
            "precise.spv",
            1,
            "precise.spv: not written, because of 1 obstacle",
        ),
        (
            "second.spv",
            1,
            "second.spv: a pipeline has only one Fragment entry point",
        ),
        ("empty.spv", 1, "nothing was written"),
        ("missing.spv", 2, "missing.spv: cannot read it"),
        ("--constant GIAN=1", 1, "none of the modules has"),
    ] {
        folder
            .run(&format!(
                "wgsl --link -o out --report r.json in {arguments}"
            ))
            .exits(code)
            .says(cause);
        assert!(reported(&folder).is_empty(), "{arguments}");
        assert_eq!(std::fs::read_dir(folder.path("out")).unwrap().count(), 0);
    }
}

#[test]
fn the_report_has_the_texture_type_of_the_text() {
    let module = example(
        "OpCapability Sampled1D
        OpDecorate %ramps DescriptorSet 1
        OpDecorate %ramps Binding 2
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %uvec2 = OpTypeVector %uint 2
        %origin = OpConstantNull %uvec2
        %Ramps = OpTypeImage %float 1D 0 1 0 1 Unknown
        %to_ramps = OpTypePointer UniformConstant %Ramps
        %ramps = OpVariable %to_ramps UniformConstant
        %shared = OpTypePointer Workgroup %vec4
        %result = OpVariable %shared Workgroup
        %entry = OpLabel
        %image = OpLoad %Ramps %ramps
        %texel = OpImageFetch %vec4 %image %origin
        OpStore %result %texel
        OpReturn",
    );
    let file = record("", &module);
    assert_has(
        &file["changes"][0],
        json!({"kind": "promoted-texture", "set": 1, "binding": 2}),
    );
    for bindings in [&file["bindings"], &file["entry_points"][0]["bindings"]] {
        assert_has(&bindings[0], json!({"dimension": "2d", "arrayed": true}));
    }
}

/// A compute shader that writes element 1 of an array of images without a format, at set 0, binding 2.
fn formatless_images() -> Vec<u8> {
    example(
        "OpCapability StorageImageWriteWithoutFormat
        OpDecorate %images DescriptorSet 0
        OpDecorate %images Binding 2
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %uvec2 = OpTypeVector %uint 2
        %one = OpConstant %uint 1
        %two = OpConstant %uint 2
        %corner = OpConstantNull %uvec2
        %black = OpConstantNull %vec4
        %image = OpTypeImage %float 2D 0 0 0 2 Unknown
        %array = OpTypeArray %image %two
        %to_image = OpTypePointer UniformConstant %image
        %to_array = OpTypePointer UniformConstant %array
        %images = OpVariable %to_array UniformConstant
        %entry = OpLabel
        %second = OpAccessChain %to_image %images %one
        %loaded = OpLoad %image %second
        OpImageWrite %loaded %corner %black
        OpReturn",
    )
}

#[test]
fn the_host_names_a_format_and_the_stride_of_an_array() {
    let module = formatless_images();
    let file = record("--image-format 0:2=bgra8unorm --array-stride 7", &module);
    assert_has(
        &file["bindings"][0],
        json!({"binding": 9, "original_binding": 2, "element": 1, "texel_format": "bgra8unorm"}),
    );
    assert_has(
        &file["changes"][0],
        json!({"kind": "split-array", "binding": 2, "stride": 7}),
    );
    assert_eq!(file["features"], json!(["bgra8unorm-storage"]));

    for (arguments, status, cause) in [
        ("", 1, "`--image-format 0:2=FORMAT` would help"),
        (
            " --image-format 0:2=r32uint",
            1,
            "for an image that holds floats",
        ),
        (" --image-format 0:2=rgba8", 2, "rgba8unorm"),
        (" --image-format 2=rgba8unorm", 2, "two numbers"),
        (" --array-stride 0", 2, "--array-stride"),
    ] {
        let run = pipe(&format!("wgsl -{arguments}"), &module);
        assert!(run.stderr.contains(cause), "{}", run.stderr);
        run.exits(status);
    }
}
