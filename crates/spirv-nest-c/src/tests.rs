//! The exported functions, called from Rust. `example/tour.c` calls them from C.

use std::ffi::CStr;
use std::iter;
use std::mem::MaybeUninit;

use super::*;
use crate::status::guard;

fn message() -> String {
    // SAFETY: it is a string, and no call fails before it is copied.
    let message = unsafe { CStr::from_ptr(spirv_nest_message()) };
    message.to_str().unwrap().to_owned()
}

/// Calls a function that has one output.
fn call<T>(
    function: impl FnOnce(Option<&mut MaybeUninit<T>>) -> SpirvNestStatus,
) -> (SpirvNestStatus, T) {
    let mut output = MaybeUninit::uninit();
    let status = function(Some(&mut output));
    // SAFETY: outputs are set whether or not a call fails.
    (status, unsafe { output.assume_init() })
}

fn read(bytes: &[u8]) -> (SpirvNestStatus, Option<Box<SpirvNestModule>>) {
    // SAFETY: the pointer and the size are those of a slice.
    call(|out| unsafe { spirv_nest_read(bytes.as_ptr().cast(), bytes.len(), out) })
}

/// The records of a list, whose handle must outlive them.
fn list<'h, T: 'h>(first: *const T, next: fn(&T) -> *const T) -> impl Iterator<Item = &'h T> {
    // SAFETY: each link is null or points into the handle.
    let follow = |link: *const T| unsafe { link.as_ref() };
    iter::successors(follow(first), move |item| follow(next(item)))
}

#[test]
fn a_panic_stops_at_the_boundary() {
    let planted = 7;
    assert_eq!(
        guard(|| panic!("number {planted}")),
        SpirvNestStatus::Internal
    );
    assert_eq!(message(), "spirv-nest panicked: number 7");
    assert_eq!(guard(|| panic!("a\0b")), SpirvNestStatus::Internal);
    assert_eq!(message(), "spirv-nest panicked: ab");
}

#[test]
fn each_failure_has_its_status_and_message() {
    let (status, module) = read(b"#version 450\nvoid main() {}\n");
    assert!(status == SpirvNestStatus::Unreadable && module.is_none());
    assert!(message().contains("this is text"));

    let (_, module) = read(&testkit::fixture("cases/irreducible-two-entries.spv"));
    let module = module.as_deref();
    let function = module.unwrap().module.functions().next().unwrap().id().0;
    let structurize = |module, id| call(|out| spirv_nest_structurize(module, id, out)).0;
    assert_eq!(structurize(module, function), SpirvNestStatus::NoTree);
    assert_eq!(structurize(module, 0), SpirvNestStatus::InvalidArgument);
    assert_eq!(message(), "%0 is no function with a body");
    assert_eq!(structurize(None, function), SpirvNestStatus::NullArgument);
    assert_eq!(message(), "`module` is null");

    let (status, _) = call(|out| spirv_nest_normalize(module, 0, out));
    assert_eq!(status, SpirvNestStatus::InvalidArgument);
    assert_eq!(message(), "0 is no profile");
}

#[test]
fn a_tree_outlives_its_module_and_holds_every_edge() {
    let bytes = testkit::fixture("shaders/material.opt.spv");
    let module = spirv_nest::Module::from_bytes(&bytes).unwrap();
    let function = module.functions().next().unwrap();
    let (_, tree) =
        call(|out| spirv_nest_structurize(read(&bytes).1.as_deref(), function.id().0, out));
    let (_, first) = call(|out| spirv_nest_tree_walk(tree.as_deref(), out));

    let blocks =
        list(first, |event| event.next).flat_map(|it| list(it.block, |_| std::ptr::null()));
    let mut count = 0;
    for block in blocks {
        let original = function
            .block_with_label(spirv_nest::Id(block.label))
            .unwrap();
        let found = list(block.edges, |edge| edge.next)
            .map(|it| (it.target, it.is_case.then_some(it.literal), it.arg_count));
        let expected = (original.edges()).map(|it| (it.label().0, it.case(), it.args().len()));
        assert!(found.eq(expected));
        assert_eq!(block.param_count, original.params().len());
        count += 1;
    }
    assert_eq!(count, function.blocks().len());
}

fn text(pointer: *const std::ffi::c_char) -> String {
    // SAFETY: the tests pass only strings of handles that are alive.
    unsafe { CStr::from_ptr(pointer) }
        .to_str()
        .unwrap()
        .to_owned()
}

/// A record, whose handle must outlive it.
fn record<'h, T: 'h>((status, pointer): (SpirvNestStatus, *const T)) -> &'h T {
    assert_eq!(status, SpirvNestStatus::Ok, "{}", message());
    list(pointer, |_| std::ptr::null()).next().unwrap()
}

#[test]
fn the_text_is_what_the_program_shows() {
    for name in ["shaders/raymarch", "cases/irreducible-two-entries"] {
        let (_, module) = read(&testkit::fixture(&format!("{name}.spv")));
        let (_, shown) = call(|out| spirv_nest_module_text(module.as_deref(), 0, out));
        assert_eq!(
            text(shown).as_bytes(),
            testkit::fixture(&format!("{name}.tree"))
        );
        let (_, again) = call(|out| spirv_nest_module_text(module.as_deref(), 0, out));
        assert_eq!(shown, again, "an answer is kept, and not made anew");
    }
}

#[test]
fn a_buffer_is_reflected() {
    let (_, module) = read(&testkit::fixture("shaders/reduce.spv"));
    let module = module.as_deref();
    let entry = record(call(|out| spirv_nest_module_entry_points(module, out)));
    assert_eq!(
        [entry.model_name, entry.name].map(text),
        ["GLCompute", "main"]
    );
    let sizes = list(entry.modes, |it| it.next).flat_map(|it| list(it.operands, |it| it.next));
    assert!(sizes.map(|it| it.number).eq([64, 1, 1]));

    let ty = |id| record(call(|out| spirv_nest_module_type(module, id, out)));
    let signature = record(call(|out| {
        spirv_nest_module_signature(module, entry.function, out)
    }));
    assert_eq!(
        (ty(signature.return_type).kind, signature.param_count),
        (SpirvNestTypeKind::Void, 0)
    );

    let (_, globals) = call(|out| spirv_nest_module_globals(module, out));
    let is_buffer = |it: &&SpirvNestInstruction| {
        text(it.name) == "Variable"
            && list(it.operands, |it| it.next).any(|it| text(it.text) == "StorageBuffer")
    };
    let buffer = list(globals, |it| it.next).find(is_buffer).unwrap();
    let decorations = |id| -> Vec<_> {
        let (_, first) = call(|out| spirv_nest_module_decorations(module, id, out));
        list(first, |it| it.next)
            .map(|it| (text(it.name), it.is_member))
            .collect()
    };
    assert_eq!(
        decorations(buffer.result),
        [("Binding".into(), false), ("DescriptorSet".into(), false)]
    );
    let block = ty(buffer.result_type).element;
    assert_eq!(ty(block).kind, SpirvNestTypeKind::Struct);
    assert_eq!(
        decorations(block)[..2],
        [("Block".into(), false), ("Offset".into(), true)]
    );

    let (status, _) = call(|out| spirv_nest_module_type(module, buffer.result, out));
    assert_eq!(status, SpirvNestStatus::InvalidArgument);
    let (status, none) = call(|out| spirv_nest_module_definition(module, 99_999, out));
    assert!(status == SpirvNestStatus::Ok && none.is_null());
}

#[test]
fn a_tree_has_escapes_and_detached_blocks_after_its_module_is_gone() {
    let words = testkit::assemble::example(
        "%entry = OpLabel
        OpBranch %loop
        %loop = OpLabel
        %sum = OpIAdd %uint %n %n
        OpLoopMerge %done %loop None
        OpBranchConditional %c %loop %done
        %done = OpLabel
        %copy = OpCopyObject %uint %sum
        OpReturn
        %lost = OpLabel
        OpBranch %done",
    );
    let bytes = testkit::to_bytes(&words);
    let module = spirv_nest::Module::from_bytes(&bytes).unwrap();
    let function = module.functions().next().unwrap();
    let [entry, header, _, lost] = function.blocks().collect::<Vec<_>>()[..] else {
        panic!()
    };
    let (_, tree) =
        call(|out| spirv_nest_structurize(read(&bytes).1.as_deref(), function.id().0, out));
    let tree = tree.as_deref();

    let escapes = record(call(|out| {
        spirv_nest_tree_escapes(tree, header.label().0, out)
    }));
    let sum = header.instructions().next().unwrap().result_id().unwrap();
    assert_eq!((escapes.escaping_count, escapes.crossing_count), (1, 0));
    assert_eq!(*record((SpirvNestStatus::Ok, escapes.escaping)), sum.0);
    let (status, _) = call(|out| spirv_nest_tree_escapes(tree, entry.label().0, out));
    assert_eq!(status, SpirvNestStatus::InvalidArgument);

    let event = record(call(|out| spirv_nest_tree_detached(tree, out)));
    let block = record((SpirvNestStatus::Ok, event.block));
    assert_eq!(
        (block.offset, block.terminator_offset),
        (lost.offset(), lost.offset() + 2)
    );
    assert!(
        list(block.edges, |it| it.next)
            .map(|it| it.kind)
            .eq([SpirvNestEdgeKind::Detached])
    );
}

#[test]
fn warnings_reach_the_caller() {
    let words = testkit::fixture_words("cases/break-block-reconvergence.spv");
    let bytes = testkit::to_bytes(&testkit::damage::strip_merges(&words));
    let (_, result) = call(|out| spirv_nest_restructure(read(&bytes).1.as_deref(), out));
    let change = record(call(|out| {
        spirv_nest_module_changes(result.as_deref(), out)
    }));
    let warning = record((SpirvNestStatus::Ok, change.warnings));
    assert!(text(warning.message).contains("tangled instruction"));

    let (_, cut) = read(&bytes[..20]);
    let warning = record(call(|out| spirv_nest_module_warnings(cut.as_deref(), out)));
    assert!(text(warning.message).contains("incomplete"));
}

#[test]
fn lint_finds_what_its_fix_cures() {
    let first_finding = |module: Option<&SpirvNestModule>| {
        let (status, findings) = call(|out| spirv_nest_lint(module, SPIRV_NEST_TARGET_VULKAN, out));
        assert_eq!(status, SpirvNestStatus::Ok);
        let (_, first) = call(|out| spirv_nest_findings_first(findings.as_deref(), out));
        let first = list(first, |it| it.next).next()?;
        let cause = record((SpirvNestStatus::Ok, first.causes));
        Some((text(first.rule).to_owned(), text(cause.message).to_owned()))
    };
    let (_, module) = read(&testkit::fixture("divergent/bindless.spv"));
    let (rule, cause) = first_finding(module.as_deref()).unwrap();
    assert_eq!(rule, "missing-nonuniform");
    assert!(cause.contains("`material`"));

    let (_, marked) = call(|out| spirv_nest_mark_nonuniform(module.as_deref(), out));
    assert_eq!(first_finding(marked.as_deref()), None);
    let feature = *record(call(|out| {
        spirv_nest_module_features(marked.as_deref(), out)
    }));
    assert_eq!(text(feature), "shaderSampledImageArrayNonUniformIndexing");
    assert_eq!(
        spirv_nest_verify(module.as_deref(), module.as_deref()),
        SpirvNestStatus::Ok
    );
}

#[test]
fn legalize_lists_its_bindings() {
    let (_, module) = read(&testkit::fixture("wgpu/textured.spv"));
    let (_, result) = call(|out| spirv_nest_legalize(module.as_deref(), 16, 0, out));
    let (_, first) = call(|out| spirv_nest_module_bindings(result.as_deref(), out));
    let bindings: Vec<_> = list(first, |it| it.next)
        .map(|it| (it.binding, it.original_binding, text(it.kind).to_owned()))
        .collect();
    assert_eq!(
        bindings,
        [
            (0, 0, "texture".into()),
            (1, 1, "uniform-buffer".into()),
            (16, 0, "sampler".into())
        ]
    );
    let (status, _) = call(|out| spirv_nest_legalize(module.as_deref(), 1, 0, out));
    assert_eq!(status, SpirvNestStatus::CannotRewrite);
    assert!(message().contains("collide"));
}

#[test]
fn the_other_passes_are_offered() {
    let (_, module) = read(&testkit::fixture("cases/counted-loops.spv"));
    let settings = [SpirvNestSetting {
        spec_id: 0,
        bits: 3,
    }];
    // SAFETY: the pointer and the count are those of an array.
    let (_, fixed) =
        call(|out| unsafe { spirv_nest_specialize(module.as_deref(), settings.as_ptr(), 1, out) });
    let (_, bounded) = call(|out| spirv_nest_bound_loops(fixed.as_deref(), 100, out));
    let (_, first) = call(|out| spirv_nest_module_warnings(bounded.as_deref(), out));
    assert_eq!(list(first, |it| it.next).count(), 2);
    let (_, tight) = call(|out| spirv_nest_bound_loops_with_budget(fixed.as_deref(), 100, 1, out));
    let (_, first) = call(|out| spirv_nest_module_warnings(tight.as_deref(), out));
    assert!(list(first, |it| it.next).count() > 2);

    let (_, module) = read(&testkit::fixture("divergent/early-return.spv"));
    let (_, counting) = call(|out| spirv_nest_instrument(module.as_deref(), 1, 0, false, out));
    let map = record(call(|out| {
        spirv_nest_module_coverage_map(counting.as_deref(), out)
    }));
    // Three invocations return early.
    let dump = [3, 3, 0, 0].map(u64::to_le);
    assert_eq!(map.words, 2 * dump.len());
    // SAFETY: the map is a string, and the pointer and the size are those of a slice.
    let coverage = unsafe {
        let (_, mut coverage) =
            call(|out| spirv_nest_coverage_new(module.as_deref(), map.json, out));
        assert_eq!(
            spirv_nest_coverage_add(coverage.as_deref_mut(), dump.as_ptr().cast(), 4 * map.words),
            SpirvNestStatus::Ok
        );
        coverage
    };
    let entry = module
        .as_ref()
        .unwrap()
        .module
        .functions()
        .flat_map(|it| it.blocks())
        .next()
        .unwrap()
        .label();
    assert_eq!(
        spirv_nest_coverage_block(coverage.as_deref(), entry.0).count,
        3
    );
}

/// The record behind a pointer that must not be null. Its handle must outlive it.
fn behind<'h, T>(pointer: *const T) -> &'h T {
    // SAFETY: the pointer is null or points into a handle.
    unsafe { pointer.as_ref() }.unwrap()
}

fn example(text: &str) -> Box<SpirvNestModule> {
    read(&testkit::to_bytes(&testkit::assemble::example(text)))
        .1
        .unwrap()
}

const RESOURCES: &str = "OpDecorate %N SpecId 5
    OpDecorate %maps DescriptorSet 1
    OpDecorate %maps Binding 2
    OpMemberDecorate %Node 0 Offset 8
    %int = OpTypeInt 32 1
    %N = OpSpecConstant %int 3
    %twice = OpSpecConstantOp %int IAdd %N %N
    %minus = OpConstant %int -2
    %image = OpTypeImage %int Cube 0 1 0 2 R32i
    %array = OpTypeArray %image %twice
    %to_array = OpTypePointer UniformConstant %array
    %maps = OpVariable %to_array UniformConstant
    OpTypeForwardPointer %link PhysicalStorageBuffer
    %Node = OpTypeStruct %link
    %link = OpTypePointer PhysicalStorageBuffer %Node
    %to_node = OpTypePointer PushConstant %Node
    %push = OpVariable %to_node PushConstant
    %entry = OpLabel
    %x = OpLoad %Node %push
    OpReturn";

#[test]
fn constants_have_values_and_images_have_shapes() {
    let handle = example(RESOURCES);
    let id = |name| {
        (1..100)
            .find(|&id| handle.module.name(spirv_nest::Id(id)) == Some(name))
            .unwrap()
    };
    let constant = |name| call(|out| spirv_nest_module_constant(Some(&handle), id(name), out));
    for (name, value, is_specializable) in
        [("minus", -2, false), ("N", 3, true), ("twice", 6, true)]
    {
        let constant = record(constant(name));
        assert_eq!(
            (behind(constant.scalar).as_signed, constant.is_specializable),
            (value, is_specializable)
        );
    }
    assert_eq!(constant("maps").0, SpirvNestStatus::InvalidArgument);
    let image = record(call(|out| {
        spirv_nest_module_type(Some(&handle), id("image"), out)
    }));
    assert_eq!(
        (image.dim, image.sampled, image.is_arrayed, image.format),
        (3, 2, true, 24)
    );
}

#[test]
fn a_reflection_outlives_its_module_and_merges_into_a_layout() {
    let reflect = |name: &CStr| {
        let setting = SpirvNestNamedSetting {
            name: name.as_ptr(),
            spec_id: 0,
            bits: 4,
        };
        // SAFETY: there is one setting, and its name is a string.
        call(|out| unsafe { spirv_nest_reflect(Some(&example(RESOURCES)), &setting, 1, out) })
    };
    assert_eq!(reflect(c"M").0, SpirvNestStatus::InvalidArgument);
    let reflection = reflect(c"N").1.unwrap();
    let stage = record(call(|out| {
        spirv_nest_reflection_stages(Some(&reflection), out)
    }));
    let maps = behind(stage.descriptors);
    assert_eq!(
        (maps.descriptor_type, maps.count, maps.is_used),
        (3, 8, false)
    );
    let push = behind(stage.push_constants);
    assert_eq!((push.used_offset, push.used_size), (8, 8));
    assert_eq!(behind(behind(behind(push.ty).members).ty).element, push.ty);
    let constant = record(call(|out| {
        spirv_nest_reflection_constants(Some(&reflection), out)
    }));
    assert_eq!(
        [constant.default_value, constant.value].map(|it| behind(it).bits),
        [3, 4]
    );
    let kinds = list(constant.dependents, |it| it.next).map(|it| it.kind);
    assert!(kinds.eq([
        SpirvNestDependentKind::ArrayLength,
        SpirvNestDependentKind::DescriptorCount
    ]));

    let merge = |name: &CStr| {
        let choice = SpirvNestStageChoice {
            reflection: &*reflection,
            name: name.as_ptr(),
        };
        // SAFETY: there is one choice, and its pointers are valid.
        call(|out| unsafe { spirv_nest_merge_stages(&choice, 1, true, out) })
    };
    assert_eq!(merge(c"other").0, SpirvNestStatus::InvalidArgument);
    let layout = merge(c"main").1.unwrap();
    let binding = record(call(|out| spirv_nest_layout_bindings(Some(&layout), out)));
    assert_eq!(
        (binding.set, binding.binding, binding.count, binding.stages),
        (1, 2, 8, 0x20)
    );
    let range = record(call(|out| {
        spirv_nest_layout_push_ranges(Some(&layout), out)
    }));
    assert_eq!((range.offset, range.size), (8, 8));
}

#[test]
fn a_runtime_array_is_reported_apart_from_the_size() {
    let module = example(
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
    );
    // SAFETY: there are no settings.
    let reflected =
        call(|out| unsafe { spirv_nest_reflect(Some(&module), std::ptr::null(), 0, out) });
    let reflection = reflected.1.unwrap();
    let stage = record(call(|out| {
        spirv_nest_reflection_stages(Some(&reflection), out)
    }));
    let list = behind(stage.descriptors);
    assert_eq!(
        (list.size, list.runtime_offset, list.runtime_stride),
        (4, 16, 8)
    );
}

#[test]
fn a_damaged_module_is_reflected_or_refused() {
    let original = testkit::assemble::example(RESOURCES);
    let mut statuses = Vec::new();
    for index in 0..original.len() {
        for word in [0, 1, original[index].wrapping_add(1), 1 << 31, u32::MAX] {
            let mut words = original.clone();
            words[index] = word;
            if let Some(module) = read(&testkit::to_bytes(&words)).1 {
                // SAFETY: there are no settings.
                let (status, _) = call(|out| unsafe {
                    spirv_nest_reflect(Some(&module), std::ptr::null(), 0, out)
                });
                statuses.push(status);
            }
        }
    }
    statuses.sort_by_key(|&it| it as u32);
    statuses.dedup();
    assert_eq!(
        statuses,
        [SpirvNestStatus::Ok, SpirvNestStatus::CannotReflect]
    );
}

#[test]
fn the_bits_of_access_are_those_of_the_library() {
    let bits = spirv_nest::reflect::Access::all()
        .iter()
        .map(|it| it.bits());
    assert!(bits.eq([
        SPIRV_NEST_ACCESS_READ,
        SPIRV_NEST_ACCESS_WRITE,
        SPIRV_NEST_ACCESS_ATOMIC,
        SPIRV_NEST_ACCESS_SAMPLE,
        SPIRV_NEST_ACCESS_COMPARE,
    ]));
}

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

    options.assumptions = 8;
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
