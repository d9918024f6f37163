//! Replacing uses, changing operands, moving instructions, and editing a function again.

use super::*;
use crate::support::fixture;

#[test]
fn a_replacement_can_be_computed_from_what_it_replaces() {
    let mut new = Id(0);
    let module = edited(LOOP, |edit, _| {
        new = edit.compute(Place::Start(Id(11)), Opcode::Not, UINT, &[20])?;
        edit.replace_uses(Id(20), new)
    });
    assert_eq!(
        [new.0, 21, 22].map(|id| definition(&module, id).words()[3]),
        [20, new.0, new.0]
    );
}

#[test]
fn a_replacement_must_reach_every_old_use() {
    let failure = |edits: &dyn Fn(&mut FunctionEditor<'_>) -> Result<(), EditError>| {
        try_edit(&function(DIAMOND), |edit, _| edits(edit)).unwrap_err()
    };
    assert_eq!(
        failure(&|edit| edit.replace_uses(Id(21), Id(20))).to_string(),
        "%20 is not defined on every path to its use in the block %12"
    );
    assert_eq!(
        failure(&|edit| edit.replace_uses(Id(21), FLAG)).kind(),
        EditErrorKind::WrongType
    );
    let swap = failure(&|edit| {
        edit.replace_uses(Id(20), Id(21))?;
        edit.replace_uses(Id(21), Id(20))
    });
    assert_eq!(swap.kind(), EditErrorKind::WrongSubject);
}

#[test]
fn operands_and_conditions_change() {
    let mut not = Id(0);
    let module = edited(LOOP, |edit, module| {
        edit.set_operand(definition(module, 21), 4, 20)?;
        edit.set_operand(definition(module, 21), 3, 6)?;
        assert!(
            edit.set_operand(definition(module, 21), 2, 6).is_err()
                && edit.set_condition(Id(11), NUMBER).is_err()
        );
        not = edit.compute(Place::End(Id(11)), Opcode::LogicalNot, Id(2), &[FLAG.0])?;
        edit.set_condition(Id(11), not)
    });
    assert_eq!(definition(&module, 21).words()[3..], [6, 20]);
    assert_eq!(
        module
            .block_of(definition(&module, 20))
            .unwrap()
            .condition(),
        Some(not)
    );
}

#[test]
fn a_new_instruction_is_a_place() {
    let module = edited("10: Not 3 20 6; Return", |edit, _| {
        let nop = edit.at(Place::End(Id(10)))?.ins().nop()?;
        edit.compute(Place::End(Id(10)), Opcode::BitCount, UINT, &[6])?;
        edit.compute(nop.after(), Opcode::SNegate, UINT, &[6])?;
        edit.compute(nop.before(), Opcode::BitReverse, UINT, &[6])
            .map(drop)
    });
    assert_eq!(
        neighbours(&module, Id(20)),
        "Not BitReverse Nop SNegate BitCount"
    );
}

#[test]
fn a_second_edit_goes_on_from_the_first() {
    let words = function(LOOP);
    let module = read(&words);
    let (mut editor, tree) = (Editor::new(&module), first_tree(&module));
    let first = editor
        .edit(&tree, |edit| {
            edit.return_if(Place::Start(Id(12)), FLAG, None)?;
            edit.compute(Place::End(Id(12)), Opcode::Not, UINT, &[21])
        })
        .unwrap();
    assert!(
        editor
            .edit(&tree, |edit| edit.remove(definition(&module, 21)))
            .is_err()
    );
    editor
        .edit(&tree, |edit| {
            edit.compute(Place::End(Id(12)), Opcode::SNegate, UINT, &[first.0])
        })
        .unwrap();
    let result = editor.finish().unwrap();
    assert_eq!(neighbours(&result, first), "IAdd Not SNegate");
    assert_eq!(
        result
            .instructions()
            .filter(|it| it.opcode() == Opcode::Return)
            .count(),
        2
    );
}

#[test]
fn a_moved_instruction_must_still_reach_its_uses() {
    let hoisted = edited(DIAMOND, |edit, module| {
        edit.move_to(definition(module, 20), Place::End(Id(10)))
    });
    assert_eq!(
        hoisted.block_of(definition(&hoisted, 20)).unwrap().label(),
        Id(10)
    );
    let sunk = try_edit(&function(DIAMOND), |edit, module| {
        edit.move_to(definition(module, 20), Place::End(Id(12)))
    });
    assert_eq!(sunk.unwrap_err().kind(), EditErrorKind::OutOfReach);
}

#[test]
fn moved_instructions_keep_their_lines() {
    for name in ["shaders/raymarch.spv", "shaders/reduce.spv"] {
        let before = fixture(name);
        let function = before.functions().next().unwrap();
        let values = || {
            function
                .blocks()
                .flat_map(|it| it.instructions())
                .filter(|it| it.result_id().is_some() && it.opcode() != Opcode::ExtInst)
        };
        let (mut editor, start) = (
            Editor::new(&before),
            Place::Start(function.blocks().next().unwrap().label()),
        );
        let moved = editor.edit(&first_tree(&before), |edit| {
            Ok(values()
                .filter(|&it| it.opcode() == Opcode::Load && edit.move_to(it, start).is_ok())
                .count())
        });
        assert!(moved.unwrap() > 3);
        let after = editor.finish().unwrap();
        let line = |module: &Module<'_>, id| {
            module
                .source_line(module.definition(id).unwrap().offset())
                .map(|it| it.line())
        };
        let ids: Vec<Id> = values().filter_map(|it| it.result_id()).collect();
        assert!(ids.iter().any(|&id| line(&before, id).is_some()), "{name}");
        for id in ids {
            assert_eq!(line(&after, id), line(&before, id), "{name} {id}");
        }
    }
}

#[test]
fn new_parameters_keep_their_order_and_their_own_arguments() {
    let mut added = Vec::new();
    let module = edited(DIAMOND, |edit, _| {
        let (merge, number) = (Id(13), NUMBER);
        let first = edit.add_param(merge, number)?;
        let removed = edit.add_param(merge, number)?;
        (edit.at(Place::Start(merge))?.ins()).not(UINT, first)?;
        let removed = edit.defining(removed).unwrap();
        edit.remove(removed)?;
        added = vec![
            first,
            edit.add_param(merge, number)?,
            edit.add_param(merge, number)?,
        ];
        edit.set_argument(added[0], Id(12), Id(21))?;
        edit.set_argument(added[2], Id(11), Id(20))
    });
    let merge = module.block_of(definition(&module, 22)).unwrap();
    assert!(merge.params().map(|it| it.id()).skip(1).eq(added));
    let arguments: Vec<_> = merge.incoming().map(|it| it.args().to_vec()).collect();
    assert_eq!(arguments, [[20, 6, 6, 20].map(Id), [21, 21, 6, 6].map(Id)]);
}

#[test]
fn a_move_sees_the_lines_as_earlier_edits_have_left_them() {
    let words = testkit::assemble::example(
        "%file = OpString \"a\"
        %entry = OpLabel
        OpLine %file 1 0
        %a = OpNot %uint %n
        %b = OpNot %uint %n
        %c = OpNot %uint %n
        %d = OpNot %uint %n
        OpLine %file 2 0
        %e = OpNot %uint %n
        OpReturn",
    );
    let module = read(&words);
    let [file, entry, a, b, c, d, e] =
        ["file", "entry", "a", "b", "c", "d", "e"].map(|it| support::named(&module, it));
    let at = |id: Id| definition(&module, id.0);
    let mut editor = Editor::new(&module);
    editor.move_to(at(d), Place::End(entry)).unwrap();
    editor
        .insert(Place::Before(at(b)), Opcode::Line, &[file.0, 3, 0])
        .unwrap();
    editor.move_to(at(c), Place::End(entry)).unwrap();
    editor.move_to(at(e), Place::Before(at(a))).unwrap();
    editor.move_to(at(c), Place::After(at(a))).unwrap();
    let result = editor.finish().unwrap();
    let line = |id: Id| {
        result
            .source_line(definition(&result, id.0).offset())
            .unwrap()
            .line()
    };
    assert_eq!([a, b, c, d, e].map(line), [1, 3, 3, 1, 2]);
}
