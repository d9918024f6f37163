//! `verify`, on one injected fault or one permitted change at a time.

mod added;

use spirv::{Capability, Decoration, Op};
use spirv_nest::{Id, VerifyError, VerifyErrorKind};
use testkit::raw::{Block, Inst, Module};
use testkit::{damage, fixture_words, shapes};

use crate::support::{function, read};

fn fresh(module: &mut Module) -> u32 {
    module.bound += 1;
    module.bound - 1
}

fn declare(module: &mut Module, op: Op, ty: u32, args: &[u32]) -> u32 {
    let id = fresh(module);
    module.globals.push(Inst::value(op, ty, id, args));
    id
}

fn compare(before: &[u32], after: &[u32]) -> Result<(), VerifyError> {
    spirv_nest::verify(&read(before), &read(after))
}

// The blocks of `sample`.
const ENTRY: usize = 0;
const HEADER: usize = 1;
const TEST: usize = 2;
const LEAVE: usize = 3;
const STAY: usize = 4;
const LATCH: usize = 5;
const END: usize = 6;

/// `for (..) { if (..) { ..; break; } .. }`, with controls and weights.
fn sample() -> Vec<u32> {
    damage::edit(&shapes::loop_breaks(1), |module| {
        find(module, HEADER, Op::LoopMerge).args[2] = 1;
        find(module, TEST, Op::SelectionMerge).args[1] = 1;
        find(module, TEST, Op::BranchConditional)
            .args
            .extend([1, 9]);
    })
}

fn block(module: &mut Module, index: usize) -> &mut Block {
    &mut module.functions[0].blocks[index]
}

fn find(module: &mut Module, index: usize, op: Op) -> &mut Inst {
    block(module, index)
        .insts
        .iter_mut()
        .find(|inst| inst.op() == op)
        .unwrap()
}

/// Removes the instructions that `unwanted` picks.
fn remove(module: &mut Module, unwanted: impl Fn(&Inst) -> bool) {
    module.globals.retain(|inst| !unwanted(inst));
    for block in &mut module.functions[0].blocks {
        block.insts.retain(|inst| !unwanted(inst));
    }
}

#[track_caller]
fn assert_proved(original: &[u32], change: impl FnOnce(&mut Module)) {
    compare(original, &damage::edit(original, change)).unwrap();
}

#[track_caller]
fn assert_refused(original: &[u32], words: &str, change: impl FnOnce(&mut Module)) {
    let error = compare(original, &damage::edit(original, change))
        .unwrap_err()
        .to_string();
    assert!(error.contains(words), "{error}");
}

#[track_caller]
fn assert_caught(words: &str, change: impl FnOnce(&mut Module)) {
    assert_refused(&sample(), words, change);
}

#[test]
fn a_difference_has_a_shortest_path() {
    let original = sample();
    let changed = damage::edit(&original, |m| {
        find(m, HEADER, Op::Phi).args[2] = find(m, HEADER, Op::Phi).id
    });
    let labels = |blocks: &[usize]| -> Vec<Id> {
        blocks
            .iter()
            .map(|&it| {
                read(&original)
                    .functions()
                    .next()
                    .unwrap()
                    .blocks()
                    .nth(it)
                    .unwrap()
                    .label()
            })
            .collect()
    };
    let error = compare(&original, &changed).unwrap_err();
    assert_eq!(error.kind(), VerifyErrorKind::Differs);
    assert_eq!(
        error.path(),
        labels(&[ENTRY, HEADER, TEST, STAY, LATCH, HEADER])
    );
}

#[test]
fn a_proof_stops_at_its_budget() {
    let ladder = shapes::irreducible(6000, 1);
    let result = spirv_nest::restructure(&read(&ladder)).unwrap();
    assert_eq!(
        spirv_nest::verify(&read(&ladder), result.module())
            .unwrap_err()
            .kind(),
        VerifyErrorKind::OverBudget
    );
}

#[test]
fn wrong_paths() {
    assert_caught("differ", |m| {
        block(m, TEST).terminator_mut().args.swap(1, 2)
    });
    assert_caught("differ", |m| remove(m, |inst| inst.op() == Op::Store));
    assert_caught("differ", |m| block(m, END).insts.swap(1, 2));
    assert_caught("differ", |m| {
        *block(m, END).terminator_mut() = Inst::new(Op::Unreachable, &[])
    });
    assert_caught("malformed", |m| {
        block(m, LEAVE).terminator_mut().args[0] = fresh(m)
    });
    assert_caught("does not follow", |m| {
        let ty = find(m, TEST, Op::UGreaterThan).ty;
        block(m, TEST).terminator_mut().args[0] = declare(m, Op::Undef, ty, &[]);
    });
}

#[test]
fn a_return_and_an_endless_loop_differ() {
    let endless = function("10: Branch 11; 11: Branch 11");
    let returning = function("10: Branch 11; 11: Return");
    for (original, result) in [(&endless, &returning), (&returning, &endless)] {
        assert_eq!(
            compare(original, result).unwrap_err().kind(),
            VerifyErrorKind::Differs
        );
    }
}

#[test]
fn wrong_values() {
    assert_caught("differ", |m| find(m, STAY, Op::IAdd).args.reverse());
    assert_caught("differ", |m| {
        find(m, HEADER, Op::Phi).args[2] = find(m, HEADER, Op::Phi).id
    });
    assert_caught("differ", |m| {
        let ty = find(m, END, Op::Phi).ty;
        find(m, END, Op::Phi).args[0] = declare(m, Op::Undef, ty, &[]);
    });
}

#[test]
fn an_undefined_value_may_become_anything() {
    let original = damage::edit(&sample(), |m| {
        let ty = find(m, END, Op::Phi).ty;
        find(m, END, Op::Phi).args[0] = declare(m, Op::Undef, ty, &[]);
    });
    assert_proved(&original, |m| {
        find(m, END, Op::Phi).args[0] = find(m, HEADER, Op::Phi).id
    });
}

#[test]
fn a_narrow_selector_is_compared_with_the_right_number() {
    let original = damage::edit(&fixture_words("faults/signed-16-bit-selector.spv"), |m| {
        find(m, ENTRY, Op::Switch).args[2] = -2_i32 as u32;
    });
    let result = spirv_nest::normalize(&read(&original), spirv_nest::Profile::Naga).unwrap();
    let with_number = |number: u32| {
        damage::edit(&result.module().to_words(), |m| {
            let mut constants = m.globals.iter_mut().filter(|it| it.op() == Op::Constant);
            constants.find(|it| it.args[0] > 4).unwrap().args[0] = number;
        })
    };
    compare(&original, &with_number(-2_i32 as u32)).unwrap();
    compare(&original, &with_number(0xfffe)).unwrap();
    assert!(compare(&original, &with_number(0xfe)).is_err());
}

#[test]
fn a_wrong_comparison_on_a_selector() {
    let original = fixture_words("cases/irreducible-two-entries.spv");
    let result = spirv_nest::restructure(&read(&original))
        .unwrap()
        .module()
        .to_words();
    let negated = damage::edit(&result, |m| {
        let mut insts = m.functions[0]
            .blocks
            .iter_mut()
            .flat_map(|it| &mut it.insts);
        insts
            .find(|it| it.op() == Op::IEqual && it.id >= original[3])
            .unwrap()
            .opcode = Op::INotEqual as u16;
    });
    assert_eq!(
        compare(&original, &negated).unwrap_err().kind(),
        VerifyErrorKind::Differs
    );
}

/// Copies the instruction `op` of a block under a new id, and makes the final store use the copy.
fn rebuild(m: &mut Module, index: usize, op: Op, operand: usize) -> u32 {
    let id = fresh(m);
    let copy = Inst {
        id,
        ..find(m, index, op).clone()
    };
    block(m, END).insts.insert(2, copy);
    find(m, END, Op::Store).args[operand] = id;
    id
}

#[test]
fn only_a_faithful_copy_of_a_pointer_is_glue() {
    assert_proved(&sample(), |m| _ = rebuild(m, END, Op::AccessChain, 0));
    assert_caught("differ", |m| _ = rebuild(m, ENTRY, Op::AccessChain, 0));
    assert_caught("differ", |m| _ = rebuild(m, ENTRY, Op::Load, 1));
    assert_caught("differ", |m| _ = rebuild(m, STAY, Op::IAdd, 1));
}

#[test]
fn a_rebuilt_pointer_stays_non_uniform() {
    let decorate = |m: &mut Module, id| {
        m.globals.push(Inst::new(
            Op::Decorate,
            &[id, Decoration::NonUniform as u32],
        ))
    };
    let original = damage::edit(&sample(), |m| {
        let id = find(m, END, Op::AccessChain).id;
        decorate(m, id);
    });
    assert_refused(&original, "differ", |m| {
        _ = rebuild(m, END, Op::AccessChain, 0)
    });
    let faithful = |m: &mut Module| {
        let id = rebuild(m, END, Op::AccessChain, 0);
        decorate(m, id);
    };
    assert_proved(&original, faithful);
}

#[test]
fn a_duplicated_store() {
    // Both arms of a diamond lead to a last block that only stores.
    let original = damage::edit(&shapes::diamonds(1), |m| {
        let args = [find(m, 0, Op::AccessChain).id, find(m, 0, Op::Load).id];
        block(m, 3).insts.splice(..3, [Inst::new(Op::Store, &args)]);
    });
    let duplicate = |m: &mut Module| {
        let tail = block(m, 3).insts.clone();
        block(m, 1).insts.splice(1.., tail);
    };
    assert_refused(&original, "only the second module runs", duplicate);
}

#[test]
fn wrong_declarations() {
    assert_caught("version", |m| m.version += 0x100);
    assert_caught("differ", |m| {
        remove(m, |inst| inst.op() == Op::MemberDecorate)
    });
    assert_caught("differ", |m| m.functions[0].head[0].args[0] = 1);
    assert_caught("differ", |m| {
        m.globals
            .push(Inst::new(Op::Capability, &[Capability::Int64 as u32]))
    });
}

#[test]
fn a_name_goes_only_with_what_it_names() {
    let original = damage::edit(&sample(), |m| {
        let (dead, live) = (fresh(m), block(m, STAY).label);
        let insts = vec![Inst::new(Op::Return, &[])];
        m.functions[0].blocks.push(Block {
            insts,
            ..Block::new(dead)
        });
        m.globals
            .extend([live, dead].map(|id| Inst::new(Op::Name, &[id, 0])));
    });
    assert_proved(&original, |m| {
        m.globals.pop();
        m.functions[0].blocks.pop();
    });
    assert_refused(&original, "differ", |m| {
        remove(m, |inst| inst.op() == Op::Name)
    });
}

#[test]
fn wrong_ids() {
    let spacious = damage::edit(&sample(), |m| m.bound += 1);
    let fill_gap = |m: &mut Module| {
        m.globals
            .push(Inst::value(Op::TypeInt, 0, m.bound - 1, &[32, 1]))
    };
    assert_refused(&spacious, "differ", fill_gap);
    assert_caught("has no block", |m| {
        let label = fresh(m);
        block(m, ENTRY).label = label;
        find(m, HEADER, Op::Phi).args[1] = label;
    });
}

#[test]
fn lost_source_lines() {
    let original = fixture_words("cases/line-info-everywhere.spv");
    let is_line = |inst: &Inst| inst.op() == Op::Line;
    assert_refused(&original, "source line", |m| {
        m.globals.retain(|inst| !is_line(inst))
    });
    assert_refused(&original, "source line", |m| remove(m, is_line));
}

#[test]
fn a_lost_debug_scope() {
    let original = damage::edit(&sample(), |m| {
        let name = testkit::to_words(b"NonSemantic.Shader.DebugInfo.100\0\0\0\0");
        let set = declare(m, Op::ExtInstImport, 0, &name);
        let scope = Inst::value(
            Op::ExtInst,
            m.functions[0].head[0].ty,
            fresh(m),
            &[set, 23, set],
        );
        block(m, STAY).insts.insert(0, scope);
    });
    assert_proved(&original, |m| find(m, STAY, Op::ExtInst).id = fresh(m));
    assert_refused(&original, "source line", |m| {
        remove(m, |inst| inst.op() == Op::ExtInst)
    });
}

#[test]
fn lost_controls_and_weights() {
    assert_caught("a different control", |m| {
        find(m, HEADER, Op::LoopMerge).args[2] = 0
    });
    assert_caught("control", |m| find(m, HEADER, Op::LoopMerge).args[2] = 2);
    assert_caught("control", |m| find(m, TEST, Op::SelectionMerge).args[1] = 0);
    assert_caught("control", |m| {
        block(m, TEST).terminator_mut().args.truncate(3)
    });
    assert_caught("control", |m| {
        block(m, TEST).terminator_mut().args.swap(3, 4)
    });
}

/// Makes the block that breaks the loop its merge block, and the loop's only exit.
fn end_loop_early(m: &mut Module) {
    find(m, HEADER, Op::LoopMerge).args[0] = block(m, LEAVE).label;
    remove(m, |inst| inst.op() == Op::SelectionMerge);
}

#[test]
fn a_tangled_instruction_stays_on_its_side_of_a_merge_block() {
    let plain = damage::edit(&shapes::loop_breaks(1), |m| {
        *block(m, HEADER).terminator_mut() = Inst::new(Op::Branch, &[block(m, TEST).label]);
        let header = block(m, HEADER).label;
        let phi = find(m, END, Op::Phi);
        phi.args = phi
            .pairs()
            .iter()
            .filter(|it| it[1] != header)
            .flatten()
            .copied()
            .collect();
    });
    assert_proved(&plain, end_loop_early);
    let inside = damage::edit(&plain, |m| {
        let scope = find(m, LATCH, Op::IAdd).args[1];
        block(m, LEAVE)
            .insts
            .insert(0, Inst::new(Op::ControlBarrier, &[scope; 3]));
    });
    let outside = damage::edit(&inside, end_loop_early);
    for (original, result) in [(&inside, &outside), (&outside, &inside)] {
        assert_eq!(
            compare(original, result).unwrap_err().kind(),
            VerifyErrorKind::Differs
        );
    }
    // If the original declares no sound loop, the instruction may move to either side of the loop's
    // exit.
    let unsound = damage::edit(&inside, |m| {
        find(m, HEADER, Op::LoopMerge).args[0] = block(m, STAY).label
    });
    for original in [&unsound, &damage::strip_merges(&inside)] {
        assert!(compare(original, &inside).is_ok() && compare(original, &outside).is_ok());
    }
}

#[test]
fn contradictory_loop_declarations_do_not_stand_in_the_way_of_a_proof() {
    use testkit::generate::{self, Config};

    // A merge block that is shared, dead or inside another loop, and a loop across a selection.
    for seed in [33_332, 37_010, 62_066, 60_776, 27_098] {
        let max_blocks = [8, 16, 40, 80, 200][seed as usize % 5];
        let valid = generate::valid(
            seed,
            &Config {
                max_blocks,
                handles: true,
                ..Config::default()
            },
        );
        let words = damage::misplace_merges(&valid, seed);
        let result = spirv_nest::restructure(&read(&words)).unwrap();
        spirv_nest::verify(&read(&words), result.module()).unwrap();
    }
}

#[test]
fn a_relaxed_phi_may_become_a_load() {
    let config = testkit::generate::Config {
        max_blocks: 32,
        ..Default::default()
    };
    let words = testkit::generate::arbitrary(824, &config);
    let result = spirv_nest::normalize(&read(&words), spirv_nest::Profile::Mlir).unwrap();
    spirv_nest::verify(&read(&words), result.module()).unwrap();
}
