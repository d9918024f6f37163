use spirv_nest::reflect::{Count, ReflectError, SampleType, declared_bindings};
use spirv_nest::{Dim, ImageFormat};

use super::{binding, entry_point, module};

#[test]
fn every_descriptor_type() {
    let main = entry_point(
        "%texels = OpTypeImage %int Buffer 0 0 0 1 Unknown
        %combined_texels = OpTypeSampledImage %texels
        %storage_texels = OpTypeImage %float Buffer 0 0 0 2 R32f
        %subpass = OpTypeImage %float SubpassData 0 0 1 2 Unknown
        %scene = OpTypeAccelerationStructureKHR
        %tensor = OpTypeTensorARM %float
        %Old = OpTypeStruct %uint
        OpDecorate %Old BufferBlock
        bind a UniformConstant %sampler 0
        bind b UniformConstant %combined 1
        bind d UniformConstant %image 2
        bind e UniformConstant %storage_image 3
        bind g UniformConstant %texels 4
        bind h UniformConstant %combined_texels 5
        bind i UniformConstant %storage_texels 6
        bind j Uniform %Data 7
        bind k StorageBuffer %Data 8
        bind l Uniform %Old 9
        bind m UniformConstant %subpass 10
        OpDecorate %m InputAttachmentIndex 2
        bind o UniformConstant %scene 11
        bind p UniformConstant %image 12
        OpDecorate %p WeightTextureQCOM
        bind q UniformConstant %image 13
        OpDecorate %q BlockMatchTextureQCOM
        bind r UniformConstant %tensor 14",
    );
    let names = main.bindings.iter().map(|it| it.descriptor_type.name());
    assert_eq!(
        Vec::from_iter(names).join(" "),
        "sampler combined-image-sampler sampled-image storage-image uniform-texel-buffer \
         uniform-texel-buffer storage-texel-buffer uniform-buffer storage-buffer storage-buffer \
         input-attachment acceleration-structure sample-weight-image block-match-image tensor"
    );
    let writable = main.bindings.iter().filter(|it| it.is_writable);
    assert_eq!(
        Vec::from_iter(writable.map(|it| it.binding)),
        [3, 6, 8, 9, 14]
    );
    let image = binding(&main, "e").image.unwrap();
    assert_eq!(
        (image.dim, image.format, image.sample_type),
        (Dim::Dim2D, ImageFormat::R32ui, SampleType::Uint)
    );
    assert_eq!(
        binding(&main, "h").image.unwrap().sample_type,
        SampleType::Sint
    );
    assert_eq!(binding(&main, "m").input_attachment_index, Some(2));
    assert!(binding(&main, "m").image.unwrap().is_multisampled);
}

#[test]
fn arrays_of_descriptors() {
    let main = entry_point(
        "%row = OpTypeArray %image %3
        %grid = OpTypeArray %row %2
        %rows = OpTypeRuntimeArray %row
        %big = OpConstant %uint 4000000000
        %huge = OpTypeArray %row %big
        %single = OpTypeArray %Data %1
        bind a UniformConstant %image 0
        bind b UniformConstant %grid 1
        bind d UniformConstant %rows 2
        bind e UniformConstant %huge 3
        bind g Uniform %single 4",
    );
    assert_eq!(
        Vec::from_iter(main.bindings.iter().map(|it| it.count)),
        [
            Count::One,
            Count::Array(6),
            Count::Runtime,
            Count::Unknown,
            Count::Array(1)
        ]
    );
    assert_eq!(binding(&main, "g").size, Some(4));
}

#[test]
fn decorations_come_through_groups_and_members() {
    let main = entry_point(
        "OpDecorate %set DescriptorSet 3
        OpDecorate %set Binding 7
        %set = OpDecorationGroup
        OpGroupDecorate %set %a
        OpDecorate %fixed NonWritable
        OpDecorate %fixed Offset 16
        %fixed = OpDecorationGroup
        OpGroupMemberDecorate %fixed %Fixed 0
        %Fixed = OpTypeStruct %vec4
        var a StorageBuffer %Fixed",
    );
    let a = binding(&main, "a");
    assert_eq!((a.set, a.binding, a.size), (3, 7, Some(32)));
    assert_eq!((a.is_readable, a.is_writable), (true, false));
}

#[test]
fn what_no_set_can_hold_is_listed_apart() {
    let main = entry_point(
        "var loose UniformConstant %image
        bind counter AtomicCounter %uint 0
        var heap UniformConstant %image
        OpDecorate %heap BuiltIn !5123",
    );
    assert_eq!(main.bindings, []);
    let names = main.unbound.iter().map(|it| it.name.as_deref().unwrap());
    assert_eq!(Vec::from_iter(names), ["loose", "counter"]);
}

#[test]
fn declared_bindings_refuse_a_malformed_type_as_reflection_does() {
    let error = |text| {
        let module = module(text);
        let error = declared_bindings(&module).unwrap_err();
        assert_eq!(spirv_nest::reflect(&module).unwrap_err(), error);
        error
    };
    assert!(matches!(
        error("%own = OpTypeArray %own %2\nbind a UniformConstant %own 0"),
        ReflectError::DeclaredLate { .. }
    ));
    assert!(matches!(
        error("%numbers = OpTypeArray %1 %2\nbind a UniformConstant %numbers 0"),
        ReflectError::NotAType { .. }
    ));
    assert!(matches!(
        error("%joined = OpTypeSampledImage %float\nbind a UniformConstant %joined 0"),
        ReflectError::Malformed { .. }
    ));
}
