//! The translation to WGSL, through the C interface.

use super::*;

fn to_wgsl(
    module: &SpirvNestModule,
    options: &SpirvNestWgslOptions,
) -> (SpirvNestStatus, Option<Box<SpirvNestWgsl>>) {
    // SAFETY: the tests pass only options whose pointers are valid.
    call(|out| unsafe { spirv_nest_to_wgsl(Some(module), Some(options), out) })
}

fn first_shader(wgsl: &Option<Box<SpirvNestWgsl>>) -> &SpirvNestWgslShader {
    assert!(wgsl.is_some(), "{}", message());
    record(call(|out| spirv_nest_wgsl_first(wgsl.as_deref(), out)))
}

fn fixture(name: &str) -> Box<SpirvNestModule> {
    read(&testkit::fixture(name)).1.unwrap()
}

#[test]
fn a_translation_outlives_its_module() {
    let mut options = spirv_nest_wgsl_default_options();
    (options.sampler_offset, options.entry_point) = (16, c"main".as_ptr());
    let (_, wgsl) = to_wgsl(&fixture("wgpu/textured.spv"), &options);
    let shader = first_shader(&wgsl);
    let source = text(shader.source);
    assert!(source.contains("@binding(16)") && source.len() == shader.source_length);

    let bindings: Vec<_> = list(shader.bindings, |it| it.next).collect();
    assert!((bindings.iter().map(|it| (it.binding, it.min_size))).eq([(0, 0), (1, 16), (16, 0)]));
    assert_eq!(
        (bindings[0].dim, text(bindings[0].sample_type)),
        (1, "float".into())
    );
    let change = behind(shader.changes);
    assert_eq!(
        (change.kind, change.original_binding, change.binding),
        (SpirvNestHostChangeKind::SplitSampler, 0, 16)
    );
    let entry = behind(shader.entry_points);
    assert_eq!(
        (text(entry.name), entry.model, entry.slot_count),
        ("main".into(), 4, 3)
    );
    assert!(
        list(entry.inputs, |it| it.next)
            .map(|it| (it.location, it.components))
            .eq([(0, 2), (1, 2), (2, 2)])
    );
    // SAFETY: there are no settings.
    let (status, _) = call(|out| unsafe {
        spirv_nest_reflect(Some(behind(shader.module)), std::ptr::null(), 0, out)
    });
    assert_eq!(status, SpirvNestStatus::Ok);
}

#[test]
fn push_constants_follow_the_options() {
    let (module, mut options) = (
        fixture("wgpu/projected.spv"),
        spirv_nest_wgsl_default_options(),
    );
    options.target = SPIRV_NEST_WGSL_FOR_WGPU;
    let (_, wgsl) = to_wgsl(&module, &options);
    let shader = first_shader(&wgsl);
    assert_eq!((shader.immediate_size, shader.feature_count), (64, 1));
    assert_eq!(text(*behind(shader.features)), "immediates");

    let slot = SpirvNestSlot { set: 4, binding: 2 };
    options.push_constants = &slot;
    let (_, wgsl) = to_wgsl(&module, &options);
    let shader = first_shader(&wgsl);
    let (change, limit) = (behind(shader.changes), behind(shader.limits));
    assert_eq!(
        (change.kind, change.set, change.binding),
        (SpirvNestHostChangeKind::MovedPushConstants, 4, 2)
    );
    assert_eq!((text(limit.name), limit.value), ("maxBindGroups".into(), 5));

    options.target = 0;
    assert_eq!(
        to_wgsl(&module, &options).0,
        SpirvNestStatus::InvalidArgument
    );
}

const PRECISE: &str = "OpDecorate %sum NoContraction
    OpDecorate %GAIN SpecId 3
    %float = OpTypeFloat 32
    %GAIN = OpSpecConstant %float 0.5
    %shared = OpTypePointer Workgroup %float
    %total = OpVariable %shared Workgroup
    %entry = OpLabel
    %old = OpLoad %float %total
    %sum = OpFAdd %float %old %GAIN
    OpStore %total %sum
    OpReturn";

#[test]
fn an_assumption_removes_its_obstacle_and_a_setting_its_override() {
    let (module, mut options) = (example(PRECISE), spirv_nest_wgsl_default_options());
    let (status, wgsl) = to_wgsl(&module, &options);
    assert!(status == SpirvNestStatus::CannotRewrite && wgsl.is_none());
    let obstacle = behind(spirv_nest_obstacles());
    assert!(text(obstacle.cause).contains("precise") && obstacle.offset > 0);
    assert_eq!(obstacle.assumption, SPIRV_NEST_ASSUME_IMPRECISE);

    options.assumptions = 16;
    assert_eq!(
        to_wgsl(&module, &options).0,
        SpirvNestStatus::InvalidArgument
    );
    assert!(spirv_nest_obstacles().is_null());

    options.assumptions = SPIRV_NEST_ASSUME_IMPRECISE;
    let (_, wgsl) = to_wgsl(&module, &options);
    let constant = behind(first_shader(&wgsl).overrides);
    assert_eq!(
        (
            constant.spec_id,
            text(constant.name),
            behind(constant.default_value).as_float
        ),
        (3, "GAIN".into(), 0.5)
    );

    let setting = SpirvNestSetting {
        spec_id: 3,
        bits: 7.25_f32.to_bits().into(),
    };
    (options.settings, options.setting_count) = (&setting, 1);
    let (_, wgsl) = to_wgsl(&module, &options);
    let shader = first_shader(&wgsl);
    assert!(shader.overrides.is_null() && text(shader.source).contains("7.25"));
}

#[test]
fn linking_keeps_the_order_of_its_stages_and_names_the_one_at_fault() {
    let options = spirv_nest_wgsl_default_options();
    let link = |stages: [Option<&SpirvNestModule>; 2]| {
        // SAFETY: the pointer and the count are those of an array.
        call(|out| unsafe { spirv_nest_link_to_wgsl(stages.as_ptr(), 2, Some(&options), out) })
    };
    let (vertex, fragment) = (fixture("wgpu/triangle.spv"), fixture("wgpu/textured.spv"));
    let (_, wgsl) = link([Some(&fragment), Some(&vertex)]);
    let models = list(first_shader(&wgsl), |it| it.next).map(|it| behind(it.entry_points).model);
    assert!(models.eq([4, 0]));

    assert_eq!(
        link([Some(&vertex), Some(&example(PRECISE))]).0,
        SpirvNestStatus::CannotRewrite
    );
    assert!(message().starts_with("stage 1: "));
    assert_eq!(behind(spirv_nest_obstacles()).stage, 1);
    assert_eq!(link([Some(&vertex), None]).0, SpirvNestStatus::NullArgument);
    assert_eq!(message(), "`stages[1]` is null");
}

#[test]
fn every_assumption_has_a_flag() {
    let all = spirv_nest_passes::Assumption::ALL.iter();
    assert!(
        all.map(|&it| legalize::flag_of(it))
            .all(u32::is_power_of_two)
    );
}
