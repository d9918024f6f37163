//! Declarations stay in a legal order, and those that debug information uses are kept.

use testkit::assemble::example;

use super::*;
use crate::support::{fixture, named};

/// Replaces %old by %new.
fn replaced(declarations: &str) -> Result<Module<'static>, EditError> {
    let words = example(&format!("{declarations}\n%entry = OpLabel\nOpReturn"));
    let module = read(&words);
    let mut editor = Editor::new(&module);
    editor.replace_all_uses(named(&module, "old"), named(&module, "new"))?;
    editor.finish()
}

#[track_caller]
fn assert_order(module: &Module<'_>, names: &[&str]) {
    let offsets = names
        .iter()
        .map(|it| definition(module, named(module, it).0).offset());
    assert!(offsets.is_sorted(), "{names:?}");
}

fn first_offset(module: &Module<'_>, opcode: Opcode) -> usize {
    module
        .instructions()
        .find(|it| it.opcode() == opcode)
        .unwrap()
        .offset()
}

#[test]
fn a_forward_reference_stays_one() {
    let module = replaced(
        "OpTypeForwardPointer %link PhysicalStorageBuffer
        %old = OpConstant %uint 40
        %links = OpTypeArray %link %old
        %node = OpTypeStruct %links
        %link = OpTypePointer PhysicalStorageBuffer %node
        %new = OpConstant %uint 41",
    );
    assert_order(&module.unwrap(), &["new", "links", "node", "link"]);
}

#[test]
fn a_hoisted_type_takes_its_forward_pointer_along() {
    let module = replaced(
        "%old = OpSpecConstant %uint 40
        %array = OpTypeArray %uint %old
        OpTypeForwardPointer %link PhysicalStorageBuffer
        %node = OpTypeStruct %uint %link
        %link = OpTypePointer PhysicalStorageBuffer %node
        %empty = OpUndef %node
        %new = OpSpecConstantOp %uint 81 %empty 0",
    )
    .unwrap();
    assert_order(&module, &["node", "empty", "new", "array", "link"]);
    assert!(
        first_offset(&module, Opcode::TypeForwardPointer)
            < first_offset(&module, Opcode::TypeStruct)
    );
}

#[test]
fn a_decoration_has_its_operand_before_its_target_but_among_the_declarations() {
    let module = replaced(
        "OpDecorateId %target AlignmentId %old
        %old = OpConstant %uint 8
        %private = OpTypePointer Private %uint
        %target = OpVariable %private Private
        %new = OpConstant %uint 16",
    )
    .unwrap();
    assert_order(&module, &["private", "new", "target"]);
}

#[test]
fn no_constant_is_defined_in_terms_of_itself() {
    let error = replaced(
        "%old = OpSpecConstant %uint 3
        %sum = OpSpecConstantOp %uint 128 %old %old
        %new = OpSpecConstantOp %uint 132 %sum %sum",
    )
    .unwrap_err();
    assert_eq!(error.kind(), EditErrorKind::OutOfReach);
    assert!(
        error
            .to_string()
            .ends_with("would be defined in terms of itself")
    );

    let words = example(
        "%pair = OpTypeVector %uint 2
        %both = OpSpecConstantComposite %pair %n %n
        %first = OpSpecConstantOp %uint 81 %both 0
        %entry = OpLabel
        OpReturn",
    );
    let module = read(&words);
    let [both, first] = ["both", "first"].map(|it| named(&module, it));
    let mut editor = Editor::new(&module);
    let result = editor
        .globals()
        .replace_constant(both, Opcode::ConstantComposite, &[first.0; 2]);
    assert_eq!(result.unwrap_err().kind(), EditErrorKind::OutOfReach);
}

#[test]
fn removing_unused_declarations_leaves_debug_information_its_constants() {
    let module = fixture("shaders/reduce.spv");
    let mut editor = Editor::new(&module);
    let spare = editor.uint(123_456).unwrap();
    for inst in editor.declarations().into_iter().rev() {
        let id = editor.get(inst).result_id().unwrap();
        if !editor.is_used(id) {
            editor.globals().remove_declaration(id).unwrap();
        }
    }
    let result = editor.finish().unwrap();
    assert!(result.definition(spare).is_none());
    let extended = |module: &Module<'_>| -> Vec<Vec<u32>> {
        let all = module
            .instructions()
            .filter(|it| it.opcode() == Opcode::ExtInst);
        all.map(|it| it.words().to_vec()).collect()
    };
    assert!(extended(&result) == extended(&module));
}

#[test]
fn a_constant_that_debug_information_needs_cannot_be_removed() {
    let module = fixture("shaders/reduce.spv");
    // A global holds sizes and flags, and an instruction of a function holds line numbers.
    for is_global in [true, false] {
        let mut editor = Editor::new(&module);
        let fits = |it| editor.is_global(it) == is_global && editor.facts(it).is_debug_info();
        let is_debug_only = |&id: &Id| {
            let users = editor.users(id);
            !users.is_empty() && users.into_iter().all(fits)
        };
        let constants = editor.find(&[Opcode::Constant]).into_iter();
        let mut ids = constants.filter_map(|it| editor.get(it).result_id());
        let constant = ids.find(is_debug_only).unwrap();
        assert!(editor.is_used(constant));
        editor.globals().remove_declaration(constant).unwrap();
        assert_eq!(
            editor.finish().unwrap_err().kind(),
            EditErrorKind::StillUsed
        );
    }
}

#[test]
fn the_workgroup_size_counts_as_used() {
    let words = example(
        "OpDecorate %size BuiltIn WorkgroupSize
        %triple = OpTypeVector %uint 3
        %size = OpConstantComposite %triple %n %n %n
        %entry = OpLabel
        OpReturn",
    );
    let module = read(&words);
    assert!(Editor::new(&module).is_used(named(&module, "size")));
}
