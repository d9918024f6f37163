//! The editor: what each edit makes, what it refuses, and random sequences of them.

mod declarations;
mod examples;
mod functions;
mod globals;
mod handles;
mod live;
mod mistakes;
mod retype;
mod uses;

use spirv::Op;
use spirv_nest::{
    EditError, EditErrorKind, Editor, FunctionEditor, Id, Instruction, LoopControl, Module, Opcode,
    Place, SelectionControl, Severity,
};
use testkit::generate::{self, BUFFER_WORDS, Config};

use crate::properties::random::{self, Counts, Temper};
use crate::support::{self, assert_trees, first_tree, function, number, read};

const UINT: Id = Id(3);
const FLAG: Id = Id(5);
const NUMBER: Id = Id(6);

/// A loop whose body computes %21 from its parameter %20, and whose result is %22.
const LOOP: &str = "10: Branch 11; 11: Phi 3 20 6 10 21 13; LoopMerge 14 13 0;
    BranchConditional 5 12 14; 12: IAdd 3 21 20 6; Branch 13; 13: Branch 11;
    14: Phi 3 22 20 11; Return";

const DIAMOND: &str = "10: SelectionMerge 13 0; BranchConditional 5 11 12;
    11: IAdd 3 20 6 6; Branch 13; 12: ISub 3 21 6 6; Branch 13; 13: Phi 3 22 20 11 21 12; Return";

fn op(op: Op) -> Opcode {
    Opcode(op as u16)
}

fn definition<'m>(module: &'m Module<'_>, id: u32) -> Instruction<'m> {
    module.definition(Id(id)).unwrap()
}

/// Edits the first function.
fn try_edit(
    words: &[u32],
    edits: impl FnOnce(&mut FunctionEditor<'_>, &Module<'_>) -> Result<(), EditError>,
) -> Result<Module<'static>, EditError> {
    let module = read(words);
    let mut editor = Editor::new(&module);
    editor.edit(&first_tree(&module), |edit| edits(edit, &module))?;
    editor.finish()
}

#[track_caller]
fn edited(
    body: &str,
    edits: impl FnOnce(&mut FunctionEditor<'_>, &Module<'_>) -> Result<(), EditError>,
) -> Module<'static> {
    try_edit(&function(body), edits).unwrap_or_else(|error| panic!("{error}"))
}

/// The opcodes of the straight-line instructions of the block that defines `id`.
fn neighbours(module: &Module<'_>, id: Id) -> String {
    let mut blocks = module.functions().flat_map(|function| function.blocks());
    let block = blocks.find(|block| block.instructions().any(|it| it.result_id() == Some(id)));
    let names = block
        .unwrap()
        .instructions()
        .filter_map(|it| it.opcode().name());
    names.collect::<Vec<_>>().join(" ")
}

fn run(module: &Module<'_>, input: u32) -> Result<Vec<u32>, testkit::interpret::Error> {
    let mut buffer = vec![0; BUFFER_WORDS];
    buffer[0] = input;
    testkit::interpret::run(&module.to_words(), &mut buffer).map(|()| buffer)
}

#[test]
fn instructions_stand_in_the_order_of_their_edits() {
    let body = "10: IAdd 3 20 6 6; ISub 3 21 6 6; IMul 3 22 6 6; Return";
    let module = edited(body, |edit, module| {
        let [first, second, third] = [20, 21, 22].map(|id| definition(module, id));
        edit.insert(Place::End(Id(10)), op(Op::Nop), &[])?;
        let not = edit.compute(Place::After(first), op(Op::Not), UINT, &[20])?;
        edit.compute(Place::After(first), op(Op::SNegate), UINT, &[not.0])?;
        edit.compute(Place::Before(second), op(Op::BitCount), UINT, &[not.0])?;
        edit.compute(Place::Start(Id(10)), op(Op::BitReverse), UINT, &[6])?;
        let pointer = edit.declare_type(op(Op::TypePointer), &[7, UINT.0])?;
        edit.compute(Place::End(Id(10)), op(Op::Variable), pointer, &[7])?;
        edit.replace(third, op(Op::UDiv), &[not.0, 6])?;
        edit.remove(second)
    });
    let expected = "Variable BitReverse IAdd Not SNegate BitCount UDiv Nop";
    assert_eq!(neighbours(&module, Id(22)), expected);
}

#[test]
fn types_and_constants_are_made_once() {
    let module = edited(LOOP, |edit, _| {
        assert_eq!(edit.declare_type(op(Op::TypeInt), &[32, 0])?, UINT);
        let seven = edit.declare_constant(op(Op::Constant), UINT, &[7])?;
        assert_eq!(edit.declare_constant(op(Op::Constant), UINT, &[7])?, seven);
        edit.set_argument(Id(20), Id(10), seven)
    });
    assert_eq!(definition(&module, 100).words()[1..], [3, 100, 7]);
    assert_eq!(definition(&module, 20).words()[3..], [100, 10, 21, 13]);
}

#[test]
fn a_new_parameter_takes_its_default_unless_set() {
    let module = edited(DIAMOND, |edit, _| {
        let param = edit.add_param(Id(13), NUMBER)?;
        edit.set_argument(param, Id(12), Id(21))
    });
    let tree =
        "{ if 10 [arm 11, arm 12] { true: 11 [exit 13(20 6)] } { false: 12 [exit 13(21 21)] }
        13(22 100) [] }";
    assert_trees(&module, &number, tree);
}

#[test]
fn a_break_and_a_continue_need_no_selection() {
    let module = edited(LOOP, |edit, _| {
        edit.break_if(Place::End(Id(12)), FLAG, Id(11), &[Id(21)])?;
        edit.continue_if(Place::End(Id(12)), FLAG, Id(11), &[])
    });
    let tree = "{ 10 [next 11(6)] loop { 11(20) [next 12, exit 14(20)] 12 [exit 14(21), next 100]
        100 [continue 13, next 101] 101 [continue 13] } { 13 [repeat 11(21)] } crossing(21)
        14(22) [] }";
    assert_trees(&module, &number, tree);
}

#[test]
fn a_preheader_takes_over_the_entering_edges() {
    let module = edited(LOOP, |edit, _| {
        let preheader = edit.preheader(Id(11))?;
        assert_eq!(edit.preheader(Id(11))?, preheader);
        let start = edit.compute(Place::End(preheader), op(Op::Not), UINT, &[6])?;
        edit.set_argument(Id(20), preheader, start)
    });
    let tree = "{ 10 [next 100(6)] 100(101) [next 11(102)] loop { 11(20) [next 12, exit 14(20)]
        12 [continue 13] } { 13 [repeat 11(21)] } crossing(21) 14(22) [] }";
    assert_trees(&module, &number, tree);
}

#[test]
fn a_value_made_in_a_new_if_is_undefined_after_a_skip() {
    let module = edited("10: IAdd 3 20 6 6; Not 3 21 20; Return", |edit, module| {
        let sum = definition(module, 20);
        edit.wrap_in_if(Place::Before(sum), Place::After(sum), FLAG)
            .map(drop)
    });
    let phi = definition(&module, definition(&module, 21).words()[3]);
    let inputs = phi.words()[3..].iter().step_by(2);
    let mut opcodes: Vec<_> = inputs.map(|&id| definition(&module, id).opcode()).collect();
    opcodes.sort();
    assert_eq!(opcodes, [op(Op::Undef), op(Op::IAdd)]);
}

#[test]
fn a_pointer_of_a_new_type_is_made_again_after_a_new_if() {
    let private = spirv::StorageClass::Private as u32;
    let words = crate::support::assemble(&format!(
        "Capability 1; MemoryModel 0 1; TypeVoid 1; TypeBool 2; TypeInt 3 32 0; TypeVector 4 3 2; Undef 2 5; Constant 3 6 0;
         TypePointer 7 {private} 4; Variable 7 11 {private}; TypeFunction 8 1; Function 1 9 0 8; 10: Not 3 20 6; Return; FunctionEnd"
    ));
    let module = try_edit(&words, |edit, module| {
        let not = definition(module, 20);
        let ty = edit.declare_type(op(Op::TypePointer), &[private, 3])?;
        edit.wrap_in_if(Place::Start(Id(10)), Place::After(not), FLAG)?;
        let pointer = edit.compute(Place::Before(not), op(Op::AccessChain), ty, &[11, 6])?;
        edit.insert(Place::End(Id(10)), op(Op::Store), &[pointer.0, 6])
    });
    let chains = module
        .unwrap()
        .instructions()
        .filter(|it| it.opcode() == op(Op::AccessChain))
        .count();
    assert_eq!(chains, 2);
}

#[test]
fn an_image_follows_its_sample_into_a_new_if() {
    let words = testkit::fixture_words("shaders/lights.opt.spv");
    let is_sample = |it: &Instruction<'_>| it.opcode() == op(Op::ImageSampleImplicitLod);
    let module = try_edit(&words, |edit, module| {
        let boolean = edit.declare_type(op(Op::TypeBool), &[])?;
        let condition = edit.declare_constant(op(Op::Undef), boolean, &[])?;
        for sample in module.instructions().filter(is_sample) {
            edit.wrap_in_if(Place::Before(sample), Place::After(sample), condition)?;
        }
        Ok(())
    });
    let module = module.unwrap();
    let sample = module.instructions().find(is_sample).unwrap();
    let block = neighbours(&module, sample.result_id().unwrap());
    assert!(block.starts_with("Load Load SampledImage"), "{block}");
    assert_eq!(spirv_nest::check(&module), []);
}

#[test]
fn a_new_loop_repeats_a_whole_loop_from_its_start() {
    let words = testkit::fixture_words("shaders/counters.opt.spv");
    let module = try_edit(&words, |edit, module| {
        let tree = first_tree(module);
        let mut blocks = tree.function().blocks();
        let header = blocks.find(|it| it.merge_info().is_some()).unwrap();
        let merge = tree
            .function()
            .block(header.merge_info().unwrap().merge_block());
        let store = merge
            .instructions()
            .find(|it| it.opcode() == op(Op::Store))
            .unwrap();
        let [pointer, count] = [1, 2].map(|index| store.words()[index]);
        let uint = module.type_of(Id(count)).unwrap();
        let boolean = edit.declare_type(op(Op::TypeBool), &[])?;
        let zero = edit.declare_constant(op(Op::Constant), uint, &[0])?;
        let twenty = edit.declare_constant(op(Op::Constant), uint, &[20])?;

        let from = Place::Start(edit.preheader(header.label())?);
        let outer = edit.wrap_in_loop(from, Place::After(store))?;
        let (total, tail) = (edit.add_param(outer.header, zero)?, Place::End(outer.tail));
        let sum = edit.compute(tail, op(Op::IAdd), uint, &[total.0, count])?;
        edit.insert(tail, op(Op::Store), &[pointer, sum.0])?;
        let is_done = edit.compute(tail, op(Op::UGreaterThan), boolean, &[sum.0, twenty.0])?;
        edit.break_if(tail, is_done, outer.header, &[])?;
        edit.set_argument(total, outer.tail, sum)
    });
    assert_eq!(run(&module.unwrap(), 6).unwrap()[..3], [6, 24, 6]);
}

#[test]
fn a_folded_selection_leaves_one_arm_and_no_names_of_the_other() {
    let mut words = function(DIAMOND);
    let name = [3 << 16 | Op::Name as u32, 20, u32::from(b'x')];
    words.splice(10..10, name);
    assert_eq!(read(&words).name(Id(20)), Some("x"));
    let module = try_edit(&words, |edit, _| edit.fold_branch(Id(10), Id(12))).unwrap();
    assert_trees(
        &module,
        &number,
        "{ 10 [next 12] 12 [next 13(21)] 13(22) [] }",
    );
    assert_eq!(module.name(Id(20)), None);
}

#[test]
fn controls_are_set() {
    let module = edited(LOOP, |edit, _| {
        edit.set_loop_control(Id(11), LoopControl::DEPENDENCY_LENGTH, &[4])?;
        let wrapper = edit.wrap_in_if(Place::Start(Id(14)), Place::End(Id(14)), FLAG)?;
        edit.set_selection_control(wrapper.header, SelectionControl::FLATTEN)
    });
    let blocks = module.functions().flat_map(|function| function.blocks());
    let infos: Vec<_> = blocks.filter_map(|block| block.merge_info()).collect();
    assert_eq!(
        infos[0].loop_control(),
        Some(LoopControl::DEPENDENCY_LENGTH)
    );
    assert_eq!(infos[0].control_parameters(), [4]);
    assert_eq!(
        infos[1].selection_control(),
        Some(SelectionControl::FLATTEN)
    );
}

#[test]
fn source_lines_survive_a_cut() {
    assert_lines_survive("cases/line-info-everywhere.spv");
    assert_lines_survive("shaders/reduce.opt.spv");
}

fn assert_lines_survive(name: &str) {
    let bytes = testkit::fixture(name);
    let before = Module::from_bytes(&bytes).unwrap();
    let after = try_edit(&before.to_words(), |edit, module| {
        let boolean = edit.declare_type(op(Op::TypeBool), &[])?;
        let always = edit.declare_constant(op(Op::ConstantTrue), boolean, &[])?;
        for it in first_tree(module)
            .function()
            .blocks()
            .flat_map(|it| it.instructions())
        {
            edit.wrap_in_if(Place::Before(it), Place::After(it), always)?;
        }
        Ok(())
    });
    let after = after.unwrap();
    let line = |module: &Module<'_>, id: Id| {
        let line = module.source_line(module.definition(id).unwrap().offset());
        line.map(|line| line.line())
    };
    let blocks = first_tree(&before).function().blocks();
    let values: Vec<Id> = (blocks.flat_map(|it| it.instructions()))
        .filter(|it| it.opcode() != op(Op::ExtInst))
        .filter_map(|it| it.result_id())
        .collect();
    assert!(values.iter().any(|&id| line(&before, id).is_some()));
    for id in values {
        assert_eq!(line(&after, id), line(&before, id), "{id}");
    }
}

#[test]
fn untouched_functions_stay_word_for_word() {
    for name in ["cases/big-endian-words.spv", "cases/unknown-opcode.spv"] {
        let bytes = testkit::fixture(name);
        let module = Module::from_bytes(&bytes).unwrap();
        let mut editor = Editor::new(&module);
        editor.edit(&first_tree(&module), |_| Ok(())).unwrap();
        assert_eq!(editor.finish().unwrap().to_bytes(), bytes);
    }
    let words = testkit::fixture_words("shaders/raymarch.spv");
    let module = try_edit(&words, |edit, module| {
        let entry = first_tree(module).body().first_block().unwrap().label();
        edit.insert(Place::Start(entry), op(Op::Nop), &[])
    });
    let second = read(&words).functions().nth(1).unwrap().offset();
    let edited = module.unwrap().to_words();
    assert_eq!(edited.len(), words.len() + 1);
    assert!(edited.ends_with(&words[second..]));
}

#[test]
fn harmless_sequences_keep_what_the_shader_computes() {
    let (mut counts, mut compared) = (Counts::default(), 0);
    for seed in 0..60 {
        let words = generate::valid(seed, &Config::default().for_lavapipe());
        let before = read(&words);
        let Ok(after) = random::edit(&before, seed, Temper::Audited, &mut counts) else {
            continue;
        };
        compared += 1;
        for input in [0, 1, 7] {
            assert_eq!(run(&after, input), run(&before, input), "seed {seed}");
        }
    }
    assert!(compared >= 45 && counts.made > 2 * counts.refused);
}

#[test]
fn reckless_sequences_end_in_a_valid_module_or_an_error() {
    let (mut counts, mut valid) = (Counts::default(), 0);
    for seed in 0..200 {
        let words = generate::valid(seed, &Config::default());
        match random::edit(&read(&words), seed, Temper::Reckless, &mut counts) {
            Ok(module) => {
                let mut findings = spirv_nest::check(&module).into_iter();
                let error = findings.find(|it| it.severity() == Severity::Error);
                assert_eq!(error, None, "seed {seed}");
                module.functions().for_each(|it| drop(support::tree(it)));
                valid += 1;
            }
            // Each mistake must be reported by the edit that makes it, not by the final check.
            Err(error) => assert_eq!(error.finding(), None, "seed {seed}"),
        }
    }
    let Counts { made, refused } = counts;
    println!("{valid} of 200 sequences were valid; {made} edits were made and {refused} refused");
    assert!((140..200).contains(&valid) && made > 2 * refused && refused > 0);
}

#[test]
fn a_range_may_span_new_constructs_but_not_cross_their_borders() {
    let body = "10: Not 3 20 6; Not 3 21 6; Not 3 22 6; Not 3 23 6; Return";
    let module = edited(body, |edit, module| {
        let [a, b, c, d] = [20, 21, 22, 23].map(|id| Place::Before(definition(module, id)));
        let later = edit.wrap_in_if(c, d, FLAG)?;
        let earlier = edit.wrap_in_loop(a, b)?;
        edit.break_if(a, FLAG, earlier.header, &[])?;
        let tail = Place::End(earlier.tail);
        for (from, to) in [(a, b), (a, tail), (tail, b), (a, c), (b, c), (c, d)] {
            let error = edit.wrap_in_if(from, to, FLAG).unwrap_err();
            assert_eq!(error.kind(), EditErrorKind::WrongPlace);
        }
        edit.wrap_in_if(b, Place::End(later.merge), FLAG).map(drop)
    });
    assert_eq!(testkit::nesting(&module.to_words()), 2);
}
