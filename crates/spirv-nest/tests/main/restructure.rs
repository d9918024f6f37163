//! The guarantees of `restructure`. The conformance campaigns also check them with spirv-val and
//! lavapipe.

use spirv_nest::{Block, Function, Id, Module, Rewritten, restructure};
use testkit::assemble::example;
use testkit::generate::{self, Config};
use testkit::{damage, shapes};

use crate::rewritten::{assert_sound, depth};
use crate::support::{first_tree, function, named, on_a_small_stack, read};

#[track_caller]
fn restructured(words: &[u32]) -> Rewritten {
    let result = restructure(&read(words)).unwrap_or_else(|error| panic!("{error}"));
    assert_sound(words, &result, restructure);
    result
}

fn selectors(result: &Rewritten) -> usize {
    result
        .changes()
        .iter()
        .map(|change| change.selectors_added())
        .sum()
}

fn block<'m>(module: &'m Module<'m>, name: &str) -> Block<'m> {
    module
        .functions()
        .find_map(|it| it.block_with_label(named(module, name)))
        .unwrap()
}

fn loops_around(result: &Rewritten, name: &str) -> usize {
    let tree = first_tree(result.module());
    let innermost = tree.construct_around(block(result.module(), name).id());
    std::iter::successors(innermost, |it| it.parent())
        .filter(|it| it.merge_info().continue_target().is_some())
        .count()
}

#[test]
fn every_graph_and_kernel_of_the_fixtures() {
    let paths =
        ["graphs", "kernels"].map(|folder| testkit::spv_files(testkit::fixture_path(folder)));
    assert!(paths.iter().all(|paths| paths.len() > 5));
    for path in paths.concat() {
        let result = restructured(&testkit::to_words(&std::fs::read(&path).unwrap()));
        assert!(!result.changes().is_empty(), "{}", path.display());
    }
}

#[test]
fn real_shaders_stay_as_they_are_and_need_no_selector_without_their_merges() {
    for path in testkit::spv_files(testkit::fixture_path("shaders")) {
        let words = testkit::to_words(&std::fs::read(&path).unwrap());
        assert_eq!(restructured(&words).module().to_words(), words);
        assert_eq!(
            selectors(&restructured(&damage::strip_merges(&words))),
            0,
            "{}",
            path.display()
        );
    }
}

#[test]
fn generated_graphs() {
    let config = Config::default();
    for seed in 0..60 {
        let valid = generate::valid(seed, &config);
        restructured(&generate::arbitrary(seed, &config));
        restructured(&damage::strip_some_merges(&valid, seed));
        restructured(&damage::misplace_merges(&valid, seed));
    }
}

/// A detached cycle makes the function invalid, and leaves every construct sound.
#[test]
fn sound_constructs_keep_their_merge_blocks_and_controls() {
    for seed in 0..300 {
        let words = damage::edit(&generate::valid(seed, &Config::default()), |module| {
            let mut cycle = testkit::raw::Block::new(module.bound);
            cycle
                .insts
                .push(testkit::raw::Inst::new(spirv::Op::Branch, &[module.bound]));
            module.bound += 1;
            module
                .functions
                .iter_mut()
                .next_back()
                .unwrap()
                .blocks
                .push(cycle);
        });
        let (module, result) = (read(&words), restructured(&words));
        assert_eq!(
            (result.changes().len(), selectors(&result)),
            (1, 0),
            "seed {seed}"
        );
        let (before, after) = (
            module.functions().last().unwrap(),
            result.module().functions().last().unwrap(),
        );
        let declaration = |header: Block<'_>| {
            let info = header.merge_info()?;
            let label = header.function().block(info.merge_block()).label();
            Some((
                label,
                info.selection_control(),
                info.loop_control(),
                info.control_parameters().to_vec(),
            ))
        };
        for header in before.blocks().filter(|it| it.merge_info().is_some()) {
            // A header that cannot run is gone, or is left as an empty merge block.
            let kept = after.block_with_label(header.label()).filter(|it| {
                it.terminator().unwrap().opcode() == header.terminator().unwrap().opcode()
            });
            if let Some(kept) = kept.filter(|it| {
                after
                    .blocks()
                    .flat_map(Block::edges)
                    .any(|edge| edge.label() == it.label() && edge.source().offset() < it.offset())
            }) {
                assert_eq!(
                    declaration(kept),
                    declaration(header),
                    "seed {seed}, {header:?}"
                );
            }
        }
    }
}

#[test]
fn an_irreducible_cycle_becomes_one_loop_with_each_block_once() {
    let words = testkit::fixture_words("cases/irreducible-two-entries.spv");
    let (input, result) = (read(&words), restructured(&words));
    let output = result.module().functions().next().unwrap();
    assert_eq!(
        output
            .blocks()
            .filter(|it| it
                .merge_info()
                .is_some_and(|it| it.continue_target().is_some()))
            .count(),
        1
    );
    for original in input.functions().next().unwrap().blocks() {
        assert_eq!(
            output
                .blocks()
                .filter(|it| it.label() == original.label())
                .count(),
            1
        );
    }
    assert_eq!(selectors(&result), 1);

    let phis =
        |function: Function<'_>| function.blocks().map(|it| it.params().len()).sum::<usize>();
    let (change, before) = (&result.changes()[0], input.functions().next().unwrap());
    assert_eq!(
        change.blocks_added(),
        output.blocks().len() - before.blocks().len()
    );
    assert_eq!(change.phis_added(), phis(output) - phis(before));
}

#[test]
fn a_short_circuit_condition_breaks_from_a_switch_and_needs_no_selector() {
    let result = restructured(&function(
        "10: BranchConditional 5 11 13; 11: BranchConditional 5 12 13; 12: Branch 14; 13: Branch 14; 14: Return",
    ));
    assert_eq!(selectors(&result), 0);
}

const BREAK_BLOCK: &str = "
    %entry = OpLabel
    OpBranch %head
    %head = OpLabel
    MERGE
    OpBranchConditional %c %test %done
    %test = OpLabel
    %d = OpUndef %bool
    OpBranchConditional %d %leave %stay
    %stay = OpLabel
    OpBranch %latch
    %leave = OpLabel
    WORK
    OpBranch %done
    %latch = OpLabel
    OpBranch %head
    %done = OpLabel
    OpReturn";

const BARRIER: &str = "%two = OpConstant %uint 2\nOpControlBarrier %two %two %two";

fn break_block(merge: &str, work: &str) -> Rewritten {
    restructured(&example(
        &BREAK_BLOCK.replace("MERGE", merge).replace("WORK", work),
    ))
}

#[test]
fn a_tangled_instruction_stays_in_its_declared_loop() {
    let result = break_block("OpLoopMerge %done %latch None", BARRIER);
    assert_eq!(loops_around(&result, "leave"), 1);
    assert_eq!(result.changes()[0].placements(), []);
}

#[test]
fn an_undeclared_loop_takes_in_a_break_block_unless_it_is_tangled() {
    let plain = break_block("", "");
    assert_eq!((loops_around(&plain, "leave"), selectors(&plain)), (1, 0));

    let tangled = break_block("", BARRIER);
    assert_eq!(loops_around(&tangled, "leave"), 0);
    let [placement] = tangled.changes()[0].placements() else {
        panic!("{:?}", tangled.changes())
    };
    assert_eq!(placement.block(), named(tangled.module(), "leave"));
    assert!(
        placement.to_string().contains("OpControlBarrier")
            && placement.to_string().contains("after the loop")
    );
}

/// Two entries to a cycle, so that %made no longer dominates %user.
fn across_a_dispatch(make: &str, user: &str) -> Vec<u32> {
    example(&format!(
        "%entry = OpLabel
        OpBranchConditional %c %left %right
        %left = OpLabel
        {make}
        %d = OpUndef %bool
        OpBranchConditional %d %right %user
        %right = OpLabel
        %e = OpUndef %bool
        OpBranchConditional %e %left %done
        %user = OpLabel
        {user}
        {BARRIER}
        OpBranch %done
        %done = OpLabel
        OpReturn"
    ))
}

#[test]
fn a_value_without_a_legal_way_is_named() {
    let words = across_a_dispatch(
        "%sampler = OpTypeSampler\n%slot = OpTypePointer Private %sampler\n%mutable = OpVariable %slot Private\n%made = OpLoad %sampler %mutable",
        "%copy = OpCopyObject %sampler %made",
    );
    let module = read(&words);
    let error = restructure(&module).unwrap_err();
    let made = named(&module, "made");
    assert_eq!(
        (error.value(), error.offset()),
        (Some(made), module.definition(made).unwrap().offset())
    );
    assert!(error.to_string().contains("%made"), "{error}");
}

#[test]
fn an_unknown_instruction_is_named_only_where_values_must_be_followed() {
    let words = damage::strip_merges(&testkit::fixture_words("cases/unknown-opcode.spv"));
    let output = restructure(&read(&words)).unwrap().module().to_words();
    assert_eq!(output, testkit::fixture_words("cases/unknown-opcode.spv"));

    let words = across_a_dispatch("!191072 !1", "");
    let error = restructure(&read(&words)).unwrap_err().to_string();
    assert!(error.contains("unknown opcode 60000"), "{error}");
}

#[test]
fn malformed_merges_are_replaced_and_other_faults_refused() {
    for merge in [
        "SelectionMerge 99 0",
        "SelectionMerge 12 0; Nop",
        "SelectionMerge 12",
    ] {
        let words = function(&format!(
            "10: {merge}; BranchConditional 5 11 12; 11: Branch 12; 12: Return"
        ));
        let result = restructure(&read(&words)).unwrap();
        assert_eq!(spirv_nest::check(result.module()), [], "{merge}");
    }
    let words = function("10: Branch 99");
    let error = restructure(&read(&words)).unwrap_err();
    assert_eq!(error.function(), Some(Id(9)));
    assert!(error.to_string().contains("%99"), "{error}");
}

#[test]
fn a_targeted_entry_gets_a_block_in_front_with_its_variables() {
    let words = example(
        "%pointer = OpTypePointer Function %uint
        %entry = OpLabel
        %local = OpVariable %pointer Function
        OpStore %local %n
        OpBranchConditional %c %entry %done
        %done = OpLabel
        OpReturn",
    );
    let result = restructure(&read(&words)).unwrap();
    assert_eq!(spirv_nest::check(result.module()), []);
    assert_eq!(loops_around(&result, "entry"), 1);
}

#[test]
fn names_of_dead_blocks_go_with_them() {
    let words = example(
        "%entry = OpLabel\nOpReturn\n%dead = OpLabel\n%sum = OpIAdd %uint %n %n\nOpBranch %dead",
    );
    let (module, result) = (read(&words), restructured(&words));
    for name in ["dead", "sum"] {
        assert_eq!(result.module().name(named(&module, name)), None);
    }
}

#[test]
fn the_byte_order_stays() {
    let words = testkit::fixture_words("cases/irreducible-two-entries.spv");
    let big_endian = |words: &[u32]| {
        words
            .iter()
            .flat_map(|word| word.to_be_bytes())
            .collect::<Vec<_>>()
    };
    let result = restructure(&Module::from_bytes(&big_endian(&words)).unwrap()).unwrap();
    assert_eq!(
        result.module().to_bytes(),
        big_endian(&restructured(&words).module().to_words())
    );
}

#[test]
fn a_full_id_bound_is_refused() {
    for bound in [4_194_303, u32::MAX] {
        let mut words = testkit::fixture_words("cases/irreducible-two-entries.spv");
        words[3] = bound;
        assert!(
            restructure(&read(&words))
                .unwrap_err()
                .to_string()
                .contains("id bound")
        );
    }
}

#[test]
fn an_id_bound_that_is_too_low_is_refused() {
    let mut words = testkit::fixture_words("cases/irreducible-two-entries.spv");
    words[3] -= 1;
    assert!(
        restructure(&read(&words))
            .unwrap_err()
            .to_string()
            .contains("the header's id bound is")
    );
}

#[test]
fn a_use_without_a_dominating_definition_is_not_papered_over() {
    let words = function(
        "10: BranchConditional 5 11 12; 11: IAdd 3 20 6 6; Branch 12; 12: IAdd 3 21 20 6; Return",
    );
    let error = restructure(&read(&words)).unwrap_err();
    assert!(error.to_string().contains("%20"), "{error}");
}

#[test]
fn an_acceleration_structure_is_loaded_again() {
    let words = across_a_dispatch(
        "%scene = OpTypeAccelerationStructureKHR\n%slot = OpTypePointer UniformConstant %scene\n%bound = OpVariable %slot UniformConstant\n%made = OpLoad %scene %bound",
        "%copy = OpCopyObject %scene %made",
    );
    let result = restructure(&read(&words)).unwrap();
    let (module, scene) = (result.module(), named(result.module(), "scene"));
    let of_scene = module
        .instructions()
        .filter(|it| it.result_type() == Some(scene));
    assert_eq!(
        of_scene
            .map(|it| it.opcode().name().unwrap())
            .collect::<Vec<_>>(),
        ["Load", "Load", "CopyObject"]
    );
}

#[test]
fn long_chains_become_siblings() {
    let loops =
        (0..1500).map(|index| format!("{0}: BranchConditional 5 {0} {1}", 11 + index, 12 + index));
    let mut row_of_loops = function(&format!(
        "10: Branch 11; {}; 1511: Return",
        loops.collect::<Vec<_>>().join(";")
    ));
    row_of_loops[3] = 2000;
    let too_deep = [
        shapes::nest(1500),
        damage::strip_merges(&shapes::nest(1500)),
    ];
    let chains = [
        shapes::ladder(2000),
        shapes::else_if_chain(2000),
        shapes::irreducible(2000, 7),
        row_of_loops,
    ];
    for words in chains.into_iter().chain(too_deep) {
        on_a_small_stack(move || {
            let result = restructure(&read(&words)).unwrap();
            assert_eq!(spirv_nest::check(result.module()), []);
            assert!(depth(result.module()) < 80);
            assert!(result.module().to_words().len() < 8 * words.len());
        });
    }
}

#[test]
fn flattened_chains_mean_the_same() {
    for words in [
        shapes::ladder(60),
        shapes::else_if_chain(60),
        shapes::irreducible(150, 3),
        damage::strip_merges(&shapes::nest(90)),
    ] {
        restructured(&words);
    }
}

#[test]
fn only_a_loop_nest_that_is_too_deep_is_refused() {
    let nest = |depth| damage::strip_merges(&shapes::loop_nest(depth));
    assert_eq!(
        depth(restructure(&read(&nest(1000))).unwrap().module()),
        1000
    );
    assert!(
        restructure(&read(&nest(1100)))
            .unwrap_err()
            .to_string()
            .contains("1023")
    );
}
