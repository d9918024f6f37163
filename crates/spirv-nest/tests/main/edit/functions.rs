//! Parameters, inlining, promotion, and functions that are built from gotos.

use spirv_nest::{Decoration, ExecutionMode, ExecutionModel, RewriteErrorKind};
use testkit::assemble::example;

use super::*;
use crate::properties::whole::{calls_and_variables, demote_phis, inline_and_promote};
use crate::support::{assemble, fixture, named, tree};

/// %9 calls %30, whose parameters are %31 and %32, and whose blocks are `callee`.
fn calling(callee: &str) -> Vec<u32> {
    assemble(&format!("Capability 1; MemoryModel 0 1; TypeVoid 1; TypeBool 2; TypeInt 3 32 0; Undef 2 5; Undef 3 6;
         TypeFunction 8 1; TypeFunction 7 3 2 3; TypePointer 4 7 3;
         Function 1 9 0 8; 10: FunctionCall 3 20 30 5 6; Not 3 21 20; Return; FunctionEnd;
         Function 3 30 0 7; FunctionParameter 2 31; FunctionParameter 3 32; {callee}; FunctionEnd"))
}

fn inlined(callee: &str) -> Result<Module<'static>, EditError> {
    let words = calling(callee);
    let module = read(&words);
    let mut editor = Editor::new(&module);
    editor.inline(Id(20))?;
    editor.finish()
}

#[test]
fn what_follows_an_inlined_call_stays_out_of_the_callees_loop() {
    let module = inlined("40: Branch 41; 41: LoopMerge 44 43 0; Branch 42; 42: SelectionMerge 46 0; BranchConditional 31 45 46;
         45: ReturnValue 32; 46: Branch 43; 43: Branch 41; 44: Unreachable").unwrap();
    let block = module.block_of(definition(&module, 21)).unwrap();
    assert!(first_tree(&module).construct_around(block.id()).is_none());
    assert_eq!(definition(&module, 20).words()[3], NUMBER.0);
}

#[test]
fn early_returns_become_arguments() {
    let module = inlined("40: SelectionMerge 42 0; BranchConditional 31 41 42; 41: ReturnValue 32; 42: Not 3 50 32; ReturnValue 50").unwrap();
    let result = definition(&module, 20);
    assert_eq!((result.opcode(), result.words().len()), (Opcode::Phi, 7));
    assert_eq!(calls_and_variables(&module), [0, 0]);
}

#[test]
fn an_initializer_runs_on_every_call() {
    let module = inlined("40: Variable 4 50 7 6; Load 3 51 50; ReturnValue 51").unwrap();
    let caller = module.functions().next().unwrap();
    let find = |opcode| {
        caller
            .instructions()
            .find(|it| it.opcode() == opcode)
            .unwrap()
    };
    assert_eq!(find(Opcode::Variable).words().len(), 4);
    assert_eq!(
        find(Opcode::Store).words()[1..],
        [find(Opcode::Variable).words()[2], 6]
    );
}

#[test]
fn recursion_is_not_inlined() {
    let words = calling("40: FunctionCall 3 50 30 31 32; ReturnValue 50");
    let error = inline_and_promote(&read(&words)).unwrap_err();
    assert_eq!(error.to_string(), "%30 cannot be inlined into itself");
}

#[test]
fn a_volatile_parameter_is_not_inlined() {
    let words = calling("40: ReturnValue 32");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    editor
        .globals()
        .decorate(Id(32), Decoration::Volatile, &[])
        .unwrap();
    editor.inline(Id(20)).unwrap();
    assert_eq!(
        editor.finish().unwrap_err().kind(),
        EditErrorKind::Rewrite(RewriteErrorKind::Uncarriable)
    );
}

#[test]
fn calls_follow_parameters() {
    let words = calling("40: ReturnValue 32");
    let module = read(&words);
    let change = |passes_argument: bool| {
        let mut editor = Editor::new(&module);
        editor.edit(&tree(module.function(Id(30)).unwrap()), |edit| {
            edit.remove_function_param(Id(31))?;
            let param = edit.add_function_param(UINT)?;
            edit.set_return_value(Id(40), param)
        })?;
        if passes_argument {
            editor.edit(&first_tree(&module), |edit| {
                edit.add_call_argument(definition(&module, 20), NUMBER)
            })?;
        }
        editor.finish()
    };
    let result = change(true).unwrap();
    assert_eq!(definition(&result, 20).words()[3..], [30, 6, 6]);
    let ty = definition(&result, definition(&result, 30).words()[4]);
    assert_eq!(ty.words()[2..], [3, 3, 3]);
    assert_eq!(
        change(false).unwrap_err().to_string(),
        "the call %20 does not fit the function %30: OpFunctionCall needs 3 arguments, not 2"
    );

    let error = Editor::new(&module).edit(&tree(module.function(Id(30)).unwrap()), |edit| {
        edit.remove_function_param(Id(32))
    });
    assert_eq!(error.unwrap_err().kind(), EditErrorKind::StillUsed);
}

#[test]
fn a_function_that_is_called_cannot_go() {
    let words = calling("40: ReturnValue 32");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    editor.globals().remove_function(Id(30)).unwrap();
    assert_eq!(
        editor.finish().unwrap_err().to_string(),
        "%30 has been removed, but the function %9 still uses it"
    );
}

#[test]
fn generated_shaders_compute_the_same_without_calls_and_variables() {
    let mut before = [0, 0];
    for seed in 0..100 {
        let original = generate::valid(seed, &Config::default().for_lavapipe());
        let words = demote_phis(&read(&original));
        let (input, counts) = (read(&words), calls_and_variables(&read(&words)));
        before = [before[0] + counts[0], before[1] + counts[1]];
        let output = inline_and_promote(&input).unwrap_or_else(|it| panic!("seed {seed}: {it}"));
        for value in [0, 1, 7] {
            assert_eq!(
                run(&output, value),
                run(&read(&original), value),
                "seed {seed}"
            );
        }
        assert_eq!(calls_and_variables(&output)[0], 0);
        assert!(
            calls_and_variables(&output)[1] <= calls_and_variables(&read(&original))[1],
            "seed {seed}"
        );
    }
    assert!(before[0] > 10 && before[1] > 100, "{before:?}");
}

#[test]
fn unoptimized_glsl_gets_block_arguments() {
    let module = inline_and_promote(&fixture("shaders/raymarch.spv")).unwrap();
    assert_eq!(calls_and_variables(&module), [0, 0]);
    let function = module.functions().next().unwrap();
    let mut loops = function
        .blocks()
        .filter(|it| {
            it.merge_info()
                .is_some_and(|it| it.continue_target().is_some())
        })
        .peekable();
    assert!(loops.peek().is_some() && loops.all(|it| it.params().len() > 0));
}

#[test]
fn only_plain_accesses_are_promoted() {
    let words = example(
        "%pair = OpTypeVector %uint 2
        %p_pair = OpTypePointer Function %pair
        %p_uint = OpTypePointer Function %uint
        %one = OpConstant %uint 1
        %entry = OpLabel
        %fixed = OpVariable %p_pair Function
        %indexed = OpVariable %p_pair Function
        %watched = OpVariable %p_uint Function
        %a = OpAccessChain %p_uint %fixed %one
        %b = OpAccessChain %p_uint %indexed %n
        OpStore %a %n
        %part = OpLoad %uint %a
        OpStore %b %part
        OpStore %watched %n !1
        OpReturn",
    );
    let input = read(&words);
    let module = inline_and_promote(&input).unwrap();
    let opcode = |name| module.definition(named(&input, name)).map(|it| it.opcode());
    assert_eq!(
        ["fixed", "indexed", "watched", "part"].map(opcode),
        [
            None,
            Some(Opcode::Variable),
            Some(Opcode::Variable),
            Some(Opcode::CompositeExtract)
        ]
    );
}

#[test]
fn gotos_into_a_loop_come_back_structured() {
    let empty = Module::empty_shader((1, 3));
    let mut editor = Editor::new(&empty);
    let mut globals = editor.globals();
    let void = globals.declare_type(Opcode::TypeVoid, &[]).unwrap();
    let boolean = globals.declare_type(Opcode::TypeBool, &[]).unwrap();
    let uint = globals.declare_type(Opcode::TypeInt, &[32, 0]).unwrap();
    let [zero, one, ten] = [0, 1, 10].map(|it| {
        globals
            .declare_constant(Opcode::Constant, uint, &[it])
            .unwrap()
    });
    let (buffer, word) = super::globals::add_buffer(&mut globals, uint).unwrap();
    let main = editor
        .add_function(void, &[], |f| {
            let [entry, add, double, end] =
                [f.entry(), f.add_block(), f.add_block(), f.add_block()];
            let [a, d, e] = [
                f.add_param(add, uint)?,
                f.add_param(double, uint)?,
                f.add_param(end, uint)?,
            ];
            let pointer = f.compute(
                entry,
                Opcode::AccessChain,
                word,
                &[buffer.0, zero.0, zero.0],
            )?;
            let input = f.compute(entry, Opcode::Load, uint, &[pointer.0])?;
            f.switch(
                entry,
                input,
                (add, &[input]),
                &[(2, (double, &[input])), (3, (double, &[one]))],
            )?;
            let sum = f.compute(add, Opcode::IAdd, uint, &[a.0, one.0])?;
            f.jump(add, (double, &[sum]))?;
            let twice = f.compute(double, Opcode::IAdd, uint, &[d.0, d.0])?;
            let is_done = f.compute(double, Opcode::UGreaterThan, boolean, &[twice.0, ten.0])?;
            f.branch(double, is_done, (end, &[twice]), (add, &[twice]))?;
            f.insert(end, Opcode::Store, &[pointer.0, e.0])?;
            f.end(end, Opcode::Return, &[])
        })
        .unwrap();
    let mut globals = editor.globals();
    globals
        .add_entry_point(ExecutionModel::GLCompute, main, "main")
        .unwrap();
    globals
        .set_execution_mode(main, ExecutionMode::LocalSize, &[1, 1, 1])
        .unwrap();
    let module = editor.finish().unwrap();
    assert_eq!(spirv_nest::check(&module), []);
    assert_eq!(
        [0, 2, 3].map(|it| run(&module, it).unwrap()[0]),
        [14, 22, 14]
    );
}

#[test]
fn a_builder_refuses_a_value_that_a_path_skips() {
    let words = function("10: Return");
    let module = read(&words);
    let mut editor = Editor::new(&module);
    let result = editor.add_function(UINT, &[], |f| {
        let [entry, arm, end] = [f.entry(), f.add_block(), f.add_block()];
        f.branch(entry, FLAG, (arm, &[]), (end, &[]))?;
        let value = f.compute(arm, Opcode::Not, UINT, &[NUMBER.0])?;
        f.jump(arm, (end, &[]))?;
        f.end(end, Opcode::ReturnValue, &[value.0])
    });
    assert_eq!(result.unwrap_err().kind(), EditErrorKind::OutOfReach);
    let unended = editor.add_function(UINT, &[], |_| Ok::<(), EditError>(()));
    assert!(
        unended
            .unwrap_err()
            .to_string()
            .ends_with("is not a block with a terminator")
    );
    assert_eq!(editor.finish().unwrap().to_words(), words);
}
