//! Each mistake gets its own error, and changes nothing.

use super::*;

type Edits<'a> = &'a dyn Fn(&mut FunctionEditor<'_>, &Module<'_>) -> Result<(), EditError>;

/// Asserts that an edit fails, and that the function stays as it is when the caller carries on.
#[track_caller]
fn assert_refused(body: &str, edits: Edits<'_>, message: &str) {
    let words = function(body);
    let module = try_edit(&words, |edit, module| {
        assert_eq!(edits(edit, module).unwrap_err().to_string(), message);
        Ok(())
    });
    assert_eq!(module.unwrap().to_words()[5..], words[5..]);
}

fn negate(edit: &mut FunctionEditor<'_>, place: Place<'_>, value: u32) -> Result<(), EditError> {
    edit.compute(place, op(Op::Not), UINT, &[value]).map(drop)
}

#[test]
fn values_out_of_reach() {
    for (place, value) in [(11, 20), (12, 20), (13, 21), (10, 22)] {
        let message =
            format!("operand 1 of OpNot: %{value} is not defined on every path to this place");
        let place = Place::Start(Id(place));
        assert_refused(DIAMOND, &|edit, _| negate(edit, place, value), &message);
    }
    let two = "10: Return; FunctionEnd; Function 1 30 0 8; 31: Not 3 32 6; Return";
    for value in [32, 31, 10, UINT.0, 99] {
        let message = format!(
            "operand 1 of OpNot: %{value} is not a value of this function, or a global one"
        );
        assert_refused(
            two,
            &|edit, _| negate(edit, Place::End(Id(10)), value),
            &message,
        );
    }
    let message = "%31 is not a block of a function under edit";
    assert_refused(two, &|edit, _| negate(edit, Place::End(Id(31)), 6), message);
    let message = "OpNot is not inside a block of a function under edit";
    assert_refused(
        two,
        &|edit, module| edit.remove(definition(module, 32)),
        message,
    );
}

#[test]
fn instructions_that_do_not_fit() {
    let cases: [(Op, &[u32], &str); 8] = [
        (
            Op::Branch,
            &[11],
            "OpBranch is not a straight-line instruction",
        ),
        (Op::Phi, &[], "OpPhi is not a straight-line instruction"),
        (
            Op::LoopMerge,
            &[],
            "OpLoopMerge is not a straight-line instruction",
        ),
        (
            Op::Decorate,
            &[],
            "OpDecorate is not a straight-line instruction",
        ),
        (
            Op::TypeBool,
            &[],
            "OpTypeBool is not a straight-line instruction",
        ),
        (Op::IAdd, &[6, 6], "OpIAdd has a result"),
        (Op::Store, &[6], "OpStore lacks operands"),
        (Op::Nop, &[6], "OpNop does not take these operands"),
    ];
    for (opcode, operands, message) in cases {
        let place = Place::End(Id(10));
        assert_refused(
            LOOP,
            &|edit, _| edit.insert(place, op(opcode), operands),
            message,
        );
    }
    assert_refused(
        LOOP,
        &|edit, module| edit.replace(definition(module, 20), Opcode::Not, &[6]),
        "OpPhi is not a straight-line instruction",
    );
    let other = function(LOOP);
    assert_refused(
        LOOP,
        &|edit, _| edit.remove(definition(&read(&other), 21)),
        "the instruction belongs to another module",
    );
}

#[test]
fn declarations_that_do_not_fit() {
    let ty = |opcode: Op, operands: &'static [u32], message| {
        assert_refused(
            LOOP,
            &|edit, _| edit.declare_type(op(opcode), operands).map(drop),
            message,
        );
    };
    ty(
        Op::TypeFloat,
        &[64],
        "this type needs the capability Float64",
    );
    ty(Op::TypeInt, &[7, 0], "OpTypeInt has no such width or sign");
    ty(
        Op::TypeVector,
        &[21, 2],
        "operand 1 of OpTypeVector: %21 is not a type or a constant",
    );
    let constant = |opcode: Op, ty: Id, message| {
        assert_refused(
            LOOP,
            &|edit, _| edit.declare_constant(op(opcode), ty, &[]).map(drop),
            message,
        );
    };
    constant(Op::Constant, UINT, "OpConstant does not fit its type");
    constant(
        Op::ConstantTrue,
        UINT,
        "OpConstantTrue does not fit its type",
    );
    constant(Op::Undef, NUMBER, "%6 is not a type");
    constant(Op::Variable, UINT, "OpVariable is not a constant");
}

#[test]
fn jumps_that_do_not_fit() {
    let jump = |place: u32, condition: Id, header: u32, arguments: &[Id], message| {
        let place = Place::End(Id(place));
        assert_refused(
            LOOP,
            &|edit, _| edit.break_if(place, condition, Id(header), arguments),
            message,
        );
    };
    jump(12, NUMBER, 11, &[NUMBER], "%6 is not a scalar bool");
    jump(12, FLAG, 11, &[FLAG], "%5 is not of the type %3");
    jump(12, FLAG, 11, &[], "the block %14 takes 1 arguments, not 0");
    jump(12, FLAG, 12, &[], "%12 is not the header of a construct");
    jump(
        14,
        FLAG,
        11,
        &[],
        "the place is not inside the construct at %11",
    );

    let message = "the place is not in the body of the construct at %11";
    assert_refused(
        LOOP,
        &|edit, _| edit.continue_if(Place::End(Id(13)), FLAG, Id(11), &[]),
        message,
    );
    let message = "the block %10 has no edge to %14";
    assert_refused(LOOP, &|edit, _| edit.fold_branch(Id(10), Id(14)), message);
    assert_refused(
        LOOP,
        &|edit, _| edit.set_argument(Id(22), Id(10), NUMBER),
        message,
    );
    let message = "%10 is not a block that edges enter";
    assert_refused(
        LOOP,
        &|edit, _| edit.add_param(Id(10), NUMBER).map(drop),
        message,
    );
}

#[test]
fn ranges_that_are_no_nodes() {
    let message = "the two places are not in one region, or not in order";
    for (from, to) in [(10, 12), (12, 13), (12, 14), (14, 10)] {
        let (from, to) = (Place::Start(Id(from)), Place::Start(Id(to)));
        assert_refused(
            LOOP,
            &|edit, _| edit.wrap_in_loop(from, to).map(drop),
            message,
        );
    }
}

#[test]
fn controls_that_do_not_fit() {
    let set = |control, parameters: &[u32], message| {
        assert_refused(
            LOOP,
            &|edit, _| edit.set_loop_control(Id(11), control, parameters),
            message,
        );
    };
    set(
        LoopControl::UNROLL,
        &[1],
        "the control takes another number of parameters",
    );
    set(
        LoopControl::PEEL_COUNT,
        &[1],
        "the control needs a later SPIR-V version",
    );

    let both = LoopControl::UNROLL | LoopControl::DONT_UNROLL;
    let result = try_edit(&function(LOOP), |edit, _| {
        edit.set_loop_control(Id(11), both, &[])
    });
    assert_eq!(
        result.unwrap_err().finding().unwrap().rule().name(),
        "loop-control"
    );
}

#[test]
fn a_failed_function_stays_as_it_was_and_can_be_edited_again() {
    let words = function(LOOP);
    let module = read(&words);
    let (mut editor, tree) = (Editor::new(&module), first_tree(&module));
    let mut failure = |edits: Edits<'_>| {
        let result = editor.edit(&tree, |edit| edits(edit, &module));
        result.unwrap_err().to_string()
    };
    assert_eq!(
        failure(&|edit, module| edit.remove(definition(module, 21))),
        "operand 3 of OpPhi: %21 is still used in the block %13, but its instruction has been removed"
    );
    assert_eq!(
        failure(&|edit, _| edit.continue_if(Place::Start(Id(12)), FLAG, Id(11), &[])),
        "%21 is still used in the block %13, but its instruction is skipped by a new continue"
    );
    let unroll =
        |edit: &mut FunctionEditor<'_>| edit.set_loop_control(Id(11), LoopControl::empty(), &[]);
    editor.edit(&tree, unroll).unwrap();
    editor.edit(&tree, unroll).unwrap();
    let other = read(&words);
    let error = editor.edit(&first_tree(&other), unroll).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the function %9 belongs to another module"
    );
    assert_eq!(editor.finish().unwrap().to_words()[5..], words[5..]);
}

#[test]
fn an_unknown_instruction_may_hide_a_use() {
    let message = "at word 45: the operands of unknown opcode 9999 cannot be decoded, so the uses \
        of values cannot be followed";
    let body = "10: Not 3 20 6; 9999 20; Return";
    assert_refused(
        body,
        &|edit, module| edit.remove(definition(module, 20)),
        message,
    );
}
