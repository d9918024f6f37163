use spirv_nest::reflect::{
    Access, Count, DescriptorType, EntryPoint, LayoutError, PipelineLayout, Stages,
};

use super::entry_point;

/// An entry point that loads the variable `%a`.
fn stage(model: &str, declarations: &str) -> EntryPoint {
    entry_point(&format!(
        "; own entry points
        OpEntryPoint {model} %main \"main\"
        {declarations}
        %entry = OpLabel
        %x = OpLoad %Data %a
        OpReturn"
    ))
}

#[test]
fn a_shared_binding_is_visible_to_both_stages() {
    let stages = [
        stage(
            "Vertex",
            "bind a Uniform %Data 1\nbind idle UniformConstant %image 0",
        ),
        stage(
            "Fragment",
            "%many = OpTypeArray %Data %3\nbind a Uniform %many 1",
        ),
    ];
    let layout = PipelineLayout::new(&stages).unwrap();
    let [only] = layout.set(0) else {
        panic!("{layout:?}");
    };
    assert_eq!(
        (only.binding, only.count, only.size),
        (1, Count::Array(3), Some(4))
    );
    assert_eq!((only.stages.bits(), only.access), (0x11, Access::READ));
    assert_eq!((layout.set_count(), layout.set(1)), (1, &[][..]));
    let all = PipelineLayout::with_unused(&stages).unwrap().bindings;
    assert_eq!((all.len(), all[0].stages), (2, Stages::VERTEX));
}

#[test]
fn an_image_and_a_sampler_in_one_binding_are_combined() {
    let stages = [
        stage("Vertex", "bind a UniformConstant %sampler 0"),
        stage("Fragment", "bind a UniformConstant %image 0"),
    ];
    let binding = &PipelineLayout::new(&stages).unwrap().bindings[0];
    assert_eq!(
        binding.descriptor_type,
        DescriptorType::CombinedImageSampler
    );
    assert!(binding.image.is_some());
}

#[test]
fn a_conflict_names_both_sides() {
    let stages = [
        stage("Vertex", "bind a Uniform %Data 2"),
        stage("Fragment", "bind a StorageBuffer %Data 2"),
    ];
    let [first, second] = stages.each_ref().map(|it| it.bindings[0].variable);
    assert_eq!(
        PipelineLayout::new(&stages).unwrap_err().to_string(),
        format!(
            "set 0, binding 2 is the uniform-buffer \"a\" ({first}) of the Vertex entry point \"main\", \
             but also the storage-buffer \"a\" ({second}) of the Fragment entry point \"main\""
        )
    );
}

#[test]
fn what_a_layout_cannot_describe_is_refused() {
    let error = |model, text| PipelineLayout::new(&[stage(model, text)]).unwrap_err();
    let unknown = "%none = OpTypeArray %Data %0\nbind a Uniform %none 0";
    assert!(matches!(
        error("Vertex", unknown),
        LayoutError::UnknownSize { .. }
    ));
    assert!(matches!(
        error("Vertex", "var a Uniform %Data"),
        LayoutError::Unbound { .. }
    ));
    assert!(matches!(
        error("Kernel", unknown),
        LayoutError::UnknownStage { .. }
    ));
}

#[test]
fn no_stage_is_in_two_ranges_of_push_constants() {
    let late = "%half = OpTypeFloat 16
        %Late = OpTypeStruct %half
        OpMemberDecorate %Late 0 Offset 18
        var a PushConstant %Late";
    let early = "var a PushConstant %Data";
    let stages = [
        ("RayGenerationKHR", early),
        ("ClosestHitKHR", early),
        ("MissKHR", early),
        ("MissKHR", late),
        ("CallableKHR", late),
    ];
    let layout = PipelineLayout::new(&stages.map(|(model, text)| stage(model, text))).unwrap();
    assert_eq!(
        Vec::from_iter(
            layout
                .push_constants
                .iter()
                .map(|it| (it.stages, it.offset, it.size))
        ),
        [
            (Stages::RAYGEN | Stages::CLOSEST_HIT, 0, 4),
            (Stages::MISS, 0, 20),
            (Stages::CALLABLE, 16, 4),
        ]
    );
}
