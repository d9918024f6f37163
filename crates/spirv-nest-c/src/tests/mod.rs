//! The exported functions, called from Rust. `example/tour.c` calls them from C.

mod reflect;
mod wgsl;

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
    assert_eq!(message(), "%0 is not a function with a body");
    assert_eq!(structurize(None, function), SpirvNestStatus::NullArgument);
    assert_eq!(message(), "`module` is null");

    let (status, _) = call(|out| spirv_nest_normalize(module, 0, out));
    assert_eq!(status, SpirvNestStatus::InvalidArgument);
    assert_eq!(message(), "0 is not a profile");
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
fn lint_finds_what_its_fix_removes() {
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
