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
