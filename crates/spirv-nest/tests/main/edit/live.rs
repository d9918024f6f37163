//! Reading the module under edit, handles, the typed builder, and pipelines.

use spirv_nest::op::{self, ImageOperands, MemoryOperands};
use spirv_nest::{Decoration, Glsl, ImageOperand, StorageClass};
use testkit::assemble::example;

use super::*;
use crate::support::named;

#[test]
fn an_edit_shows_at_once() {
    let words = function("10: IAdd 3 20 6 6; Not 3 21 20; Return");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    let (add, not) = (
        editor.defining(Id(20)).unwrap(),
        editor.defining(Id(21)).unwrap(),
    );
    assert_eq!(editor.handle_of(definition(&module, 20)), Some(add));
    assert_eq!(editor.users(Id(20)), [not]);

    let negated = editor
        .after(add)
        .unwrap()
        .ins()
        .s_negate(UINT, Id(20))
        .unwrap();
    let negation = editor.defining(negated).unwrap();
    editor.replace_all_uses(Id(20), negated).unwrap();
    assert_eq!(editor.find(&[Opcode::SNegate]), [negation]);
    assert_eq!(
        (editor.users(Id(20)), editor.users(negated)),
        (vec![negation], vec![not])
    );
    assert_eq!(editor.block(Id(10))[..3], [add, negation, not]);

    // A new instruction is changed, moved and removed like an old one.
    editor
        .rewrite(negation)
        .unwrap()
        .bit_count(UINT, NUMBER)
        .unwrap();
    editor.move_to(negation, add.before()).unwrap();
    assert!(!editor.has_opcode(Opcode::SNegate) && !editor.is_used(Id(20)));
    assert_eq!(
        editor
            .decode(negation)
            .map(|it: op::BitCount| (it.id, it.base)),
        Some((negated, NUMBER))
    );
    editor.remove(add).unwrap();
    assert_eq!(
        editor.remove(add).unwrap_err().to_string(),
        "OpIAdd has been removed"
    );
    assert_eq!(
        neighbours(&editor.finish().unwrap(), negated),
        "BitCount Not"
    );
}

#[test]
fn straight_line_edits_need_no_tree_and_drop_no_block() {
    let words = function(
        "10: BranchConditional 5 11 12; 11: Not 3 20 6; Branch 12; 12: Branch 11; 13: Return",
    );
    let words = [
        &words[..6],
        &[spirv_nest::Capability::Kernel.0],
        &words[7..],
    ]
    .concat();
    let module = read(&words);
    let mut editor = Editor::new(&module);
    editor
        .rewrite(definition(&module, 20))
        .unwrap()
        .s_negate(UINT, NUMBER)
        .unwrap();
    let edited = editor.finish().unwrap().to_words();
    assert_eq!(
        words
            .iter()
            .zip(&edited)
            .filter(|(old, new)| old != new)
            .count(),
        1
    );
    assert_eq!(edited.len(), words.len());
}

#[test]
fn a_removed_value_may_only_be_used_where_nothing_runs() {
    let remove = |body: &str| {
        let words = function(body);
        let module = read(&words);
        let mut editor = Editor::new(&module);
        editor.remove(definition(&module, 20))?;
        editor.finish()
    };
    let dead =
        remove("10: Not 3 20 6; Return; 11: SelectionMerge 12 0; Switch 20 12 1 12; 12: Return");
    assert_eq!(dead.unwrap().functions().next().unwrap().blocks().len(), 1);
    let live = remove("10: Not 3 20 6; Not 3 21 20; Return");
    assert_eq!(live.unwrap_err().kind(), EditErrorKind::StillUsed);
}

#[test]
fn a_replacement_that_misses_a_use_changes_nothing() {
    let words = function("10: Not 3 20 6; Not 3 21 20; Not 3 22 6; Not 3 23 20; Return");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    let error = editor.replace_all_uses(Id(20), Id(22)).unwrap_err();
    assert_eq!(error.kind(), EditErrorKind::OutOfReach);
    assert_eq!(editor.finish().unwrap().to_words(), words);
}

#[test]
fn a_later_pass_sees_the_repair_of_an_earlier_one() {
    let words = function("10: IAdd 3 20 6 6; Not 3 21 20; Return");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    let (add, not) = (
        editor.defining(Id(20)).unwrap(),
        editor.defining(Id(21)).unwrap(),
    );
    let wrap = |editor: &mut Editor<'_>| {
        editor.edit_function(Id(9), |edit| {
            edit.wrap_in_if(add.before(), add.after(), FLAG)
        })
    };
    let outer = editor.run(wrap).unwrap();
    let phi = editor
        .decode(not)
        .and_then(|it: op::Not| editor.defining(it.operand))
        .unwrap();
    assert_eq!(
        (editor.opcode(phi), editor.label_of(phi)),
        (Opcode::Phi, Some(outer.merge))
    );

    editor.run(wrap).unwrap();
    assert_eq!(editor.find(&[Opcode::SelectionMerge]).len(), 2);
    assert_eq!(testkit::nesting(&editor.finish().unwrap().to_words()), 2);
}

#[test]
fn a_snapshot_is_the_input_until_something_changes() {
    let words = function("10: Not 3 20 6; Return");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    editor.uint_type().unwrap();
    assert!(matches!(
        editor.snapshot().unwrap(),
        std::borrow::Cow::Borrowed(_)
    ));
    let seven = editor.uint(7).unwrap();
    assert_eq!(editor.snapshot().unwrap().scalar(seven).unwrap().bits(), 7);
}

#[test]
fn the_builder_imports_glsl_and_orders_the_parameters_of_masks() {
    let words = example(
        "%float = OpTypeFloat 32
        %image = OpTypeImage %float 2D 0 0 0 1 Unknown
        %texture = OpUndef %image
        %x = OpUndef %float
        %entry = OpLabel
        OpReturn",
    );
    let module = read(&words);
    let [float, texture, x, c, n] =
        ["float", "texture", "x", "c", "n"].map(|it| named(&module, it));
    let mut editor = Editor::new(&module);
    let mut cursor = editor.at(Place::End(named(&module, "entry"))).unwrap();
    let rounded = cursor.ins().glsl_round_even(float, x).unwrap();
    let operands =
        (ImageOperands::NONE.with(ImageOperand::Sample, &[c])).with(ImageOperand::Lod, &[n]);
    let texel = cursor
        .ins()
        .image_fetch(float, texture, rounded, operands)
        .unwrap();
    let unfit = cursor.ins().image_fetch(
        float,
        texture,
        rounded,
        ImageOperands::NONE.with(ImageOperand::Grad, &[n]),
    );
    assert_eq!(unfit.unwrap_err().kind(), EditErrorKind::Malformed);

    assert_eq!(
        editor.glsl(editor.defining(rounded).unwrap()),
        Some(Glsl::RoundEven)
    );
    let result = editor.finish().unwrap();
    assert_eq!(result.imports().count(), 1);
    assert_eq!(definition(&result, texel.0).words()[6..], [n.0, c.0]);
}

#[test]
fn a_pointer_of_the_wrong_class_is_refused() {
    let words = function("10: Return");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    let variable = editor
        .globals()
        .add_variable(StorageClass::Private, UINT, None)
        .unwrap();
    let shared = editor.pointer_type(StorageClass::Workgroup, UINT).unwrap();
    let mut cursor = editor.at(Place::End(Id(10))).unwrap();
    assert_eq!(
        cursor
            .ins()
            .access_chain(shared, variable, &[])
            .unwrap_err()
            .to_string(),
        format!(
            "operand 1 of OpAccessChain: {variable} points into Private memory, and the result type does not"
        )
    );
    assert_eq!(
        cursor
            .ins()
            .store(NUMBER, NUMBER, MemoryOperands::NONE)
            .unwrap_err()
            .to_string(),
        "operand 1 of OpStore: %6 is not a pointer"
    );
}

#[test]
fn a_target_leaves_its_group_to_lose_a_decoration() {
    let words = example(
        "OpDecorate %group RelaxedPrecision
        OpDecorate %group NoContraction
        %group = OpDecorationGroup
        OpGroupDecorate %group %a %b %gone
        %entry = OpLabel
        %a = OpNot %uint %n
        %b = OpNot %uint %n
        %gone = OpNot %uint %n
        OpReturn",
    );
    let module = read(&words);
    let [a, b, gone] = ["a", "b", "gone"].map(|it| named(&module, it));
    let mut editor = Editor::new(&module);
    editor.globals().undecorate(a, Decoration::RelaxedPrecision);
    editor.remove(definition(&module, gone.0)).unwrap();
    assert_eq!(editor.annotations().count(), 3);
    let result = editor.finish().unwrap();
    assert_eq!(
        [a, b, gone].map(|it| result.decorations(it).count()),
        [1, 2, 0]
    );
}
