use spirv_nest::reflect::{Count, Dependent, ReflectError, Reflection, TypeKind};
use spirv_nest::{Module, Opcode};

use super::{binding, entry_point, module, reflect};
use crate::support::named;

const SIZED: &str = "; own entry points
    OpEntryPoint GLCompute %main \"main\"
    OpExecutionModeId %main LocalSizeId %width %2 %1
    OpDecorate %lights SpecId 4
    OpDecorate %width SpecId 1
    OpDecorate %on SpecId 9
    %lights = OpSpecConstant %int 3
    %width = OpSpecConstant %uint 8
    %on = OpSpecConstantTrue %bool
    %twice = OpSpecConstantOp %int IMul %lights %2
    %colors = OpTypeArray %vec4 %twice
    OpDecorate %colors ArrayStride 16
    %Lights = OpTypeStruct %float %colors
    OpMemberDecorate %Lights 0 Offset 0
    OpMemberDecorate %Lights 1 Offset 16
    %maps = OpTypeArray %image %lights
    %tile = OpTypeArray %vec3 %width
    bind buffer Uniform %Lights 0
    bind shadows UniformConstant %maps 1
    var flag Workgroup %bool
    var shared Workgroup %tile
    var idle Workgroup %tile
    %entry = OpLabel
    %x = OpLoad %bool %flag
    %y = OpLoad %tile %shared
    OpReturn";

#[test]
fn sizes_follow_the_constants() {
    let module = module(SIZED);
    let sizes = |settings: &[_]| {
        let main = Reflection::specialized(&module, settings)
            .unwrap()
            .entry_points
            .remove(0);
        let (size, count) = (
            binding(&main, "buffer").size,
            binding(&main, "shadows").count,
        );
        (
            size,
            count,
            main.workgroup_size.unwrap()[0],
            main.shared_memory,
        )
    };
    assert_eq!(sizes(&[]), (Some(112), Count::Array(3), Some(8), Some(144)));
    assert_eq!(
        sizes(&[("lights".into(), 5), (1.into(), 2), (77.into(), 0)]),
        (Some(176), Count::Array(5), Some(2), Some(48))
    );
    let negative = u64::from(u32::MAX);
    assert_eq!(
        sizes(&[(4.into(), negative), (1.into(), 0)]),
        (None, Count::Unknown, None, None)
    );
}

#[test]
fn constants_know_their_dependents() {
    let shader = Reflection::specialized(&module(SIZED), &[(4.into(), 7)]).unwrap();
    let [width, lights, on] = &shader.spec_constants[..] else {
        panic!("{:?}", shader.spec_constants);
    };
    let values = [lights.default, lights.value].map(|it| it.unwrap().signed());
    assert_eq!(
        (values, shader.type_name(lights.ty)),
        ([3, 7], "i32".into())
    );
    assert_eq!(
        (on.spec_id, on.size, &on.dependents[..]),
        (9, Some(4), &[][..])
    );
    let (set, entry_point) = (0, 0);
    assert_eq!(
        lights.dependents[2..],
        [
            Dependent::DescriptorCount { set, binding: 1 },
            Dependent::BufferSize { set, binding: 0 }
        ]
    );
    let ty = shader.entry_points[0].shared_types[1];
    assert_eq!(
        width.dependents,
        [
            Dependent::ArrayLength { ty },
            Dependent::WorkgroupSize {
                entry_point,
                axis: 0
            },
            Dependent::SharedMemory { entry_point },
        ]
    );
}

#[test]
fn a_wrong_setting_is_refused() {
    let error = |settings: &[_]| Reflection::specialized(&module(SIZED), settings).unwrap_err();
    let name = "twice".to_owned();
    assert_eq!(
        error(&[("twice".into(), 1)]),
        ReflectError::UnknownConstant { name }
    );
    assert_eq!(
        error(&[("lights".into(), 1), (4.into(), 1)]),
        ReflectError::SetTwice { spec_id: 4 }
    );
}

#[test]
fn the_built_in_overrides_the_mode_and_its_components_are_told_apart() {
    let shader = reflect(
        "OpDecorate %size BuiltIn WorkgroupSize
        OpDecorate %x SpecId 0
        OpDecorate %y SpecId 1
        %uvec3 = OpTypeVector %uint 3
        %x = OpSpecConstant %uint 16
        %y = OpSpecConstant %uint 4
        %size = OpSpecConstantComposite %uvec3 %x %y %1
        %height = OpSpecConstantOp %uint CompositeExtract %size 1
        %column = OpTypeArray %float %height
        var shared Workgroup %column
        %entry = OpLabel
        %all = OpLoad %column %shared
        OpReturn",
    );
    let main = &shader.entry_points[0];
    assert_eq!(main.workgroup_size, Some([16, 4, 1].map(Some)));
    assert_eq!(main.shared_memory, Some(16));
    let counts = shader.spec_constants.iter().map(|it| it.dependents.len());
    assert_eq!(Vec::from_iter(counts), [1, 3]);
}

#[test]
fn copies_of_a_constant_are_listed_once() {
    let mut text = String::new();
    for (id, spec_id, ty, default) in [
        ("100", 0, "uint", 1),
        ("101", 0, "uint", 1),
        ("102", 1, "uint", 8),
        ("width", 1, "uint", 8),
        ("103", 2, "uint", 1),
        ("104", 2, "uint", 64),
        ("105", 2, "int", 1),
    ] {
        text += &format!("OpDecorate %{id} SpecId {spec_id}\n");
        text += &format!("%{id} = OpSpecConstant %{ty} {default}\n");
    }
    let with_names = module(&text);
    let width = named(&with_names, "width");
    let kept = (with_names.instructions())
        .filter(|it| it.opcode() != Opcode::Name || it.id(1) == Some(width));
    let mut words = with_names.to_words()[..5].to_vec();
    words.extend(kept.flat_map(|it| it.words()));
    let shader = spirv_nest::reflect(&Module::from_words(&words).unwrap()).unwrap();
    let listed = (shader.spec_constants.iter())
        .map(|it| (it.spec_id, it.name.as_deref(), it.default.unwrap().bits()));
    assert_eq!(
        Vec::from_iter(listed),
        [
            (0, None, 1),
            (1, Some("width"), 8),
            (2, None, 1),
            (2, None, 64),
            (2, None, 1)
        ]
    );
}

#[test]
fn blocks_of_shared_memory_overlap() {
    let main = entry_point(
        "%Wide = OpTypeStruct %vec4
        OpDecorate %Wide Block
        OpMemberDecorate %Wide 0 Offset 32
        var a Workgroup %Data
        var b Workgroup %Wide
        %entry = OpLabel
        %x = OpLoad %Data %a
        %y = OpLoad %Wide %b
        OpReturn",
    );
    assert_eq!(main.shared_memory, Some(48));
}

#[test]
fn a_length_that_is_undefined_is_unknown() {
    let main = entry_point(
        "%length = OpSpecConstantOp %uint UDiv %3 %0
        %maps = OpTypeArray %image %length
        bind a UniformConstant %maps 0",
    );
    assert_eq!(main.bindings[0].count, Count::Unknown);
}

#[test]
fn members_and_a_cycle_of_buffer_references() {
    let shader = reflect(
        "OpTypeForwardPointer %link PhysicalStorageBuffer
        %Node = OpTypeStruct %link %mat4
        OpMemberName %Node 0 \"next\"
        OpMemberDecorate %Node 0 Offset 0
        OpMemberDecorate %Node 1 Offset 16
        OpMemberDecorate %Node 1 MatrixStride 32
        OpMemberDecorate %Node 1 RowMajor
        %link = OpTypePointer PhysicalStorageBuffer %Node
        %links = OpTypeRuntimeArray %link
        OpDecorate %links ArrayStride 8
        %List = OpTypeStruct %uint %links
        OpMemberDecorate %List 0 Offset 0
        OpMemberDecorate %List 1 Offset 8
        bind list StorageBuffer %List 0",
    );
    let list = &shader.bindings[0];
    assert_eq!((list.size, list.runtime_stride), (Some(4), Some(8)));
    let links = shader[list.ty].members()[1].ty;
    assert_eq!(shader.type_name(links), "ptr<Node>[]");
    let TypeKind::Array { element, .. } = shader[links].kind else {
        panic!("{:?}", shader[links]);
    };
    let TypeKind::Pointer { pointee, .. } = shader[element].kind else {
        panic!("{:?}", shader[element]);
    };
    let node = &shader[pointee.unwrap()];
    let [next, matrix] = node.members() else {
        panic!("{node:?}");
    };
    assert_eq!(
        (next.name.as_deref(), next.ty, node.size),
        (Some("next"), element, Some(144))
    );
    assert_eq!(shader.type_name(matrix.ty), "mat4x4<f32>");
    assert_eq!(
        (
            matrix.offset,
            matrix.size,
            matrix.matrix_stride,
            matrix.is_row_major
        ),
        (Some(16), Some(128), Some(32), true)
    );
}

#[test]
fn a_size_ends_with_the_last_fixed_size_member() {
    let shader = reflect(
        "%items = OpTypeRuntimeArray %vec4
        OpDecorate %items ArrayStride 16
        %List = OpTypeStruct %uint %items
        OpMemberDecorate %List 0 Offset 0
        OpMemberDecorate %List 1 Offset 16
        %Bare = OpTypeStruct %items
        OpMemberDecorate %Bare 0 Offset 32
        bind list StorageBuffer %List 0
        bind bare StorageBuffer %Bare 1
        bind fixed StorageBuffer %Data 2",
    );
    let sizes = shader.bindings.iter().map(|it| {
        assert_eq!(it.size, shader[it.ty].size);
        (it.size, it.runtime_offset, it.size_with(3))
    });
    assert_eq!(
        Vec::from_iter(sizes),
        [
            (Some(4), Some(16), Some(64)),
            (Some(0), Some(32), Some(80)),
            (Some(4), None, Some(4))
        ]
    );
    assert_eq!(shader.bindings[0].size_with(u64::MAX / 16), None);
}

#[test]
fn a_size_follows_a_constant_inside_the_elements_of_an_array() {
    let module = module(
        "OpDecorate %length SpecId 0
        %length = OpSpecConstant %uint 2
        %row = OpTypeArray %float %length
        OpDecorate %row ArrayStride 4
        %Row = OpTypeStruct %row
        OpMemberDecorate %Row 0 Offset 0
        %rows = OpTypeArray %Row %2
        OpDecorate %rows ArrayStride 8
        %Table = OpTypeStruct %rows
        OpMemberDecorate %Table 0 Offset 0
        bind table StorageBuffer %Table 0",
    );
    let size = |length| {
        let shader = Reflection::specialized(&module, &[(0.into(), length)]).unwrap();
        shader.bindings[0].size
    };
    assert_eq!([1, 2, 8, 0].map(size), [Some(16), Some(16), Some(40), None]);
}
