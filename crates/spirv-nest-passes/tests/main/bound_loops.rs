use spirv_nest::analysis::{Target, TripCounts};
use spirv_nest::{Decoration, Module, Opcode, StorageClass};
use spirv_nest_passes::{bound_loops, bound_loops_with_budget};
use testkit::assemble::example;
use testkit::generate::{self, Config};

use super::{count, fixture, run};

#[test]
fn every_form_of_loop_stops_at_the_limit() {
    for name in ["shaders/counters.spv", "shaders/counters.opt.spv"] {
        let bounded = bound_loops(&fixture(name), 3).unwrap().module;
        for n in [0, 1, 2, 3, 4, u32::MAX] {
            let (first, last) = (n.min(3), n.clamp(1, 3));
            assert_eq!(
                run(&bounded, n).unwrap()[..6],
                [n, first, last, first * first, last, last],
                "{name}"
            );
        }
    }
}

#[test]
fn a_second_run_finds_every_loop_of_every_fixture_bounded() {
    let mut bounded = 0;
    for path in testkit::judgeable_fixtures() {
        let once = bound_loops(&fixture(path.to_str().unwrap()), 30)
            .unwrap_or_else(|it| panic!("{path:?}: {it}"));
        // A budget counter gives no trip count: it bounds the whole invocation, not one entry into
        // the loop.
        if !once.budgeted.is_empty() {
            continue;
        }
        let twice = bound_loops(&once.module, 30).unwrap();
        assert!(
            twice.headers.is_empty() && twice.module.to_words() == once.module.to_words(),
            "{path:?}"
        );
        bounded += once.headers.len();
    }
    assert!(bounded > 20);
}

#[test]
fn a_loop_is_left_alone_just_if_it_ends_within_the_limit() {
    let words = testkit::counted::Loop::up_to(64).assemble();
    let module = Module::from_words(&words).unwrap();
    assert!(bound_loops(&module, 64).unwrap().module.to_words() == words);
    assert_eq!(bound_loops(&module, 63).unwrap().headers.len(), 1);
}

#[test]
fn a_limit_that_is_not_reached_changes_no_result() {
    for seed in 0..40 {
        let words = generate::valid(seed, &Config::default().for_lavapipe());
        let module = Module::from_words(&words).unwrap();
        assert_eq!(
            run(&bound_loops(&module, 1000).unwrap().module, 5),
            run(&module, 5),
            "seed {seed}"
        );
    }
}

fn run_bounded(name: &str, limit: u32, budget: u32, input: u32) -> Vec<u32> {
    let bounded = bound_loops_with_budget(&fixture(name), limit, budget).unwrap();
    run(&bounded.module, input).unwrap_or_else(|it| panic!("{name}: {it}"))
}

fn assemble(text: &str) -> Module<'static> {
    Module::from_words(&example(text)).unwrap().into_owned()
}

#[test]
fn a_loop_with_a_phi_in_an_inner_header_is_cut() {
    assert_eq!(run_bounded("loops/trip-phi-header.spv", 8, 1000, 0)[0], 8);
}

#[test]
fn nests_and_calls_end_within_the_budget() {
    // One of the 1,500 runs of the innermost header only fails its test.
    assert_eq!(
        run_bounded("loops/counted-nest.spv", 1024, 1500, 0)[1],
        1499
    );
    let counts = run_bounded("loops/loops-in-calls.spv", 100, 250, 0);
    assert_eq!(counts[1..5], [250, 250, 250, 100]);
    for name in ["loops/counted-nest.spv", "loops/loops-in-calls.spv"] {
        assert_eq!(bound_loops(&fixture(name), 1024).unwrap().budgeted.len(), 2);
    }
}

#[test]
fn a_nest_is_left_alone_just_if_it_ends_within_the_budget() {
    let module = assemble(&nest(2, "", ""));
    // The inner header runs 11 times in each of 10 iterations.
    let within = bound_loops_with_budget(&module, 10, 110).unwrap();
    assert!(within.module.to_words() == module.to_words());
    let over = bound_loops_with_budget(&module, 10, 109).unwrap();
    assert_eq!((over.headers.len(), over.budgeted.len()), (1, 1));
}

#[test]
fn a_cut_search_finds_nothing() {
    for name in ["loops/search.spv", "loops/search.opt.spv"] {
        for budget in [3, 1000] {
            let bounded = bound_loops_with_budget(&fixture(name), 4, budget).unwrap();
            let mut buffer = [5, 7, 1, 2, 3, 4, 5];
            testkit::interpret::run(&bounded.module.to_words(), &mut buffer).unwrap();
            assert_eq!(buffer[1], 0, "{name}");
        }
    }
}

#[test]
fn plain_and_optimized_builds_leave_the_same_values() {
    for name in ["loops/cut-values.spv", "loops/cut-values.opt.spv"] {
        for (budget, sum) in [(1000, 1012), (6, 1006)] {
            let words = run_bounded(name, 4, budget, 50);
            assert_eq!([1, 2, 4, 6].map(|it| words[it]), [155, 4, sum, 0], "{name}");
        }
    }
}

#[test]
fn what_an_optimizer_reuses_after_a_skipped_loop_is_not_stale() {
    for name in ["loops/reused-values.spv", "loops/reused-values.opt.spv"] {
        // The inner loop has spent its budget when the outer one starts its third iteration.
        let words = run_bounded(name, 4, 8, 50);
        assert_eq!(words[..8], [50, 600, 2, 2, 200, 2, 0, 2], "{name}");
    }
}

#[test]
fn a_bound_that_a_divergent_loop_also_computes_stays_uniform() {
    for name in ["loops/reused-bound.spv", "loops/reused-bound.opt.spv"] {
        for budget in [8, 1000] {
            let bounded = bound_loops_with_budget(&fixture(name), 16, budget).unwrap();
            assert_eq!(bounded.headers.len(), 3, "{name}");
        }
    }
}

#[test]
fn a_leading_break_is_a_test_only_from_a_compiler_that_writes_tests_so() {
    const GLSLANG: u32 = 8;
    const SLANG: u32 = 40;
    let mut words = fixture("loops/else-break.opt.spv").to_words();
    for (generator, result) in [(GLSLANG, 0), (SLANG, 1)] {
        words[2] = generator << 16;
        let bounded = bound_loops(&Module::from_words(&words).unwrap(), 2).unwrap();
        let mut buffer = [9, 7, 1, 2, 3, 4, 5];
        testkit::interpret::run(&bounded.module.to_words(), &mut buffer).unwrap();
        assert_eq!(buffer[1], result);
    }
}

#[test]
fn a_cut_never_leaves_a_buffer_pointer_undefined() {
    // A list walk ends at a node, and a constant pointer is read again.
    let walk = bound_loops_with_budget(&fixture("loops/list-walk.opt.spv"), 8, 4).unwrap();
    let editor = spirv_nest::Editor::new(&walk.module);
    for undefined in editor.find(&[Opcode::Undef]) {
        assert!(!editor.is_used(editor.get(undefined).result_id().unwrap()));
    }
    let module = fixture("loops/list-peek.opt.spv");
    assert!(bound_loops_with_budget(&module, 8, 1000).is_ok());
    let error = bound_loops_with_budget(&module, 8, 4).unwrap_err();
    assert!(error.to_string().contains("buffer pointer"), "{error}");
}

#[test]
fn what_only_a_break_sets_is_zero_and_stalls_no_other_loop() {
    let words = run_bounded("loops/cut-values.spv", 4, 1000, 50);
    assert_eq!([words[3], words[5]], [0, 4]);
}

#[test]
fn a_cut_never_exposes_an_undefined_value() {
    for seed in 0..150 {
        let words = generate::valid(seed, &Config::plain());
        let module = Module::from_words(&words).unwrap();
        for (limit, budget) in [(1, 1000), (3, 8)] {
            let bounded = bound_loops_with_budget(&module, limit, budget);
            let bounded = bounded.unwrap_or_else(|it| panic!("seed {seed}: {it}"));
            run(&bounded.module, 5).unwrap_or_else(|it| panic!("seed {seed}: {it}"));
        }
    }
}

#[test]
fn every_loop_of_a_bounded_graph_has_a_trip_count() {
    for seed in 0..100 {
        let words = match seed % 2 {
            0 => generate::valid(seed, &Config::plain()),
            _ => generate::arbitrary(seed, &Config::plain()),
        };
        let module = Module::from_words(&words).unwrap();
        let bounded = bound_loops_with_budget(&module, 3, u32::MAX)
            .unwrap()
            .module;
        let counts = TripCounts::new(&bounded);
        for block in bounded.functions().flat_map(|it| it.blocks()) {
            if block
                .merge_info()
                .is_some_and(|it| it.continue_target().is_some())
            {
                let runs = counts.max_header_runs(block);
                assert!(runs.is_some_and(|it| it <= 4), "seed {seed}: {runs:?}");
            }
        }
    }
}

#[test]
fn a_divergent_call_leaves_a_uniform_call_uniform() {
    let module = fixture("loops/two-flows.spv");
    let bounded = bound_loops(&module, 1024).unwrap();
    assert_eq!(bounded.budgeted.len(), 1);
    for target in [Target::Vulkan, Target::WebGpu] {
        assert!(
            spirv_nest::lint_uniformity(&module, target)
                .findings()
                .is_empty()
        );
        let lints = spirv_nest::lint_uniformity(&bounded.module, target);
        assert!(lints.findings().is_empty(), "{target:?}");
    }
    // The two calls share the budget.
    let constants = bounded.module.instructions();
    let mut constants = constants.filter(|it| it.opcode() == Opcode::Constant);
    assert!(constants.any(|it| it.word(3) == Some(1 << 19)));
}

/// The blocks of `depth` nested loops of 10 iterations around `body`, after `declarations`.
fn nest(depth: usize, declarations: &str, body: &str) -> String {
    let mut text = format!(
        "{declarations}\n%zero = OpConstant %uint 0\n%one = OpConstant %uint 1
         %ten = OpConstant %uint 10\n%body0 = OpLabel\n"
    );
    for i in 1..=depth {
        text += &format!(
            "OpBranch %head{i}\n%head{i} = OpLabel
             %i{i} = OpPhi %uint %zero %body{} %next{i} %latch{i}
             %test{i} = OpULessThan %bool %i{i} %ten\nOpLoopMerge %end{i} %latch{i} None
             OpBranchConditional %test{i} %body{i} %end{i}\n%body{i} = OpLabel\n",
            i - 1
        );
    }
    text += body;
    for i in (1..=depth).rev() {
        text += &format!(
            "\nOpBranch %latch{i}\n%latch{i} = OpLabel\n%next{i} = OpIAdd %uint %i{i} %one
             OpBranch %head{i}\n%end{i} = OpLabel"
        );
    }
    text + "\nOpReturn"
}

fn function(name: &str, blocks: &str) -> String {
    format!("%{name} = OpFunction %void None %action\n{blocks}\nOpFunctionEnd\n")
}

/// A function that only calls each of `callees`.
fn caller(name: &str, callees: &[&str]) -> String {
    let call = |(i, callee)| format!("%{name}_{i} = OpFunctionCall %void %{callee}\n");
    let calls: String = callees.iter().enumerate().map(call).collect();
    function(name, &format!("%{name}_entry = OpLabel\n{calls}OpReturn"))
}

/// Functions of which `%f0` runs the last one 2^`depth` times.
fn diamond(depth: usize) -> String {
    let level = |i: usize| caller(&format!("f{i}"), &[format!("f{}", i + 1).as_str(); 2]);
    (0..depth).map(level).collect::<String>() + &caller(&format!("f{depth}"), &[])
}

#[test]
fn recursion_and_a_call_graph_over_the_budget_are_refused() {
    let refusal = |text: String| bound_loops(&assemble(&text), 8).unwrap_err().to_string();
    let error = refusal(caller("main", &["f"]) + &caller("f", &["g"]) + &caller("g", &["f"]));
    assert!(error.contains("recurs"), "{error}");
    let error = refusal(caller("main", &["f0"]) + &diamond(70));
    assert!(error.contains("over the budget of 1048576"), "{error}");
    assert!(bound_loops(&assemble(&(caller("main", &["f0"]) + &diamond(20))), 8).is_ok());
}

#[test]
fn a_loop_pays_for_its_calls() {
    let main = function("main", &nest(1, "", "%call = OpFunctionCall %void %f0"));
    let bounded = bound_loops_with_budget(&assemble(&(main + &diamond(9))), 10, 64).unwrap_err();
    assert!(bounded.to_string().contains("calls alone"));
    let main = function("main", &nest(3, "", "%call = OpFunctionCall %void %f0"));
    let bounded = bound_loops_with_budget(&assemble(&(main + &diamond(9))), 10, 512).unwrap();
    let edges = testkit::interpret::trace(&bounded.module.to_words(), &mut []).unwrap();
    let calls = edges.iter().filter(|it| it.0 == 0).count();
    assert!((1023..=512 * 64).contains(&calls), "{calls}");
}

#[test]
fn a_kernel_passes_its_counters_to_its_callees() {
    let text = "OpCapability Kernel\n".to_owned() + &caller("main", &["f", "f"]);
    let text = text + &function("f", &nest(2, "", ""));
    let bounded = bound_loops_with_budget(&assemble(&text), 10, 150).unwrap();
    assert_eq!(bounded.module.variables().count(), 0);
    assert_eq!(count(&bounded.module, &[Opcode::FunctionParameter]), 1);
    let edges = testkit::interpret::trace(&bounded.module.to_words(), &mut []).unwrap();
    let body = bounded.module.functions().flat_map(|it| it.blocks());
    let body = body.filter(|it| bounded.module.name(it.label()) == Some("body2"));
    let body: Vec<u32> = body.map(|it| it.label().0).collect();
    // 150 header runs are 13 entries of 11, and 7 more iterations.
    assert_eq!(edges.iter().filter(|it| body.contains(&it.1)).count(), 137);

    let exported = text + "OpCapability Linkage\nOpDecorate %f LinkageAttributes \"f\" !0";
    let bounded = bound_loops_with_budget(&assemble(&exported), 10, 150)
        .unwrap()
        .module;
    let is_exported = |id| {
        bounded
            .decoration(id, Decoration::LinkageAttributes)
            .is_some()
    };
    let exports = bounded.functions().filter(|it| is_exported(it.id()));
    assert_eq!(
        exports.map(|it| it.params().count()).collect::<Vec<_>>(),
        [0]
    );
    assert_eq!(count(&bounded, &[Opcode::FunctionParameter]), 1);
}

#[test]
fn a_cut_that_would_make_a_barrier_divergent_is_refused() {
    // The built-in 29 is `LocalInvocationIndex`.
    let module = assemble(
        "OpDecorate %index BuiltIn !29\n%input = OpTypePointer Input %uint
         %index = OpVariable %input Input\n%two = OpConstant %uint 2\n%true = OpConstantTrue %bool
         %entry = OpLabel\n%id = OpLoad %uint %index\nOpBranch %head
         %head = OpLabel\nOpLoopMerge %end %latch None\nOpBranch %body
         %body = OpLabel\n%hit = OpIEqual %bool %id %two
         OpSelectionMerge %miss None\nOpBranchConditional %hit %break %miss
         %break = OpLabel\nOpBranch %end\n%miss = OpLabel\nOpBranch %latch
         %latch = OpLabel\nOpBranch %head
         %end = OpLabel\n%ready = OpPhi %bool %true %break
         OpSelectionMerge %done None\nOpBranchConditional %ready %wait %done
         %wait = OpLabel\nOpControlBarrier %two %two %two\nOpBranch %done
         %done = OpLabel\nOpReturn",
    );
    assert!(
        spirv_nest::lint_uniformity(&module, Target::Vulkan)
            .findings()
            .is_empty()
    );
    let error = bound_loops(&module, 8).unwrap_err().to_string();
    assert!(error.contains("OpControlBarrier"), "{error}");
}

#[test]
fn a_private_counter_joins_the_interface() {
    let module = assemble(&nest(2, "; version 1.6", ""));
    let bounded = bound_loops_with_budget(&module, 10, 50).unwrap().module;
    let counter = bounded.variables().next().unwrap();
    assert_eq!(counter.class, StorageClass::Private);
    let interface = bounded.entry_points().next().unwrap().interface();
    assert!(interface.iter().eq([counter.id]));
}
