//! Each profile's hazards, and their fixes. The conformance tests give the results to naga and
//! MLIR.

use spirv_nest::{Module, Profile, Rewritten, Rule, Severity, check_for, normalize};
use testkit::generate::{self, Config};
use testkit::{shapes, twin};

use crate::rewritten::{assert_sound, depth};
use crate::support::{function, on_a_small_stack, read};

const PROFILES: [Profile; 3] = [Profile::Regions, Profile::Naga, Profile::Mlir];

fn hazards(module: &Module<'_>, profile: Profile) -> Vec<Rule> {
    let errors = check_for(module, profile)
        .into_iter()
        .filter(|it| it.severity() == Severity::Error);
    let mut rules: Vec<Rule> = errors.map(|finding| finding.rule()).collect();
    rules.sort();
    rules.dedup();
    rules
}

#[track_caller]
fn normalized(words: &[u32], profile: Profile) -> Rewritten {
    let result = normalize(&read(words), profile).unwrap_or_else(|error| panic!("{error}"));
    assert_sound(words, &result, |module| normalize(module, profile));
    assert_eq!(hazards(result.module(), profile), []);
    if profile == Profile::Regions {
        twin::trees(&result.module().to_words())
            .iter()
            .for_each(|tree| twin::closed_form(tree).unwrap());
    }
    result
}

/// Asserts that the module has exactly these hazards, and that `normalize` changes it only if it
/// has any.
#[track_caller]
fn assert_fixed(words: &[u32], profile: Profile, expected: &[Rule]) {
    assert_eq!(hazards(&read(words), profile), expected);
    assert_eq!(
        normalized(words, profile).module().to_words() == words,
        expected.is_empty()
    );
}

fn case(name: &str) -> Vec<u32> {
    testkit::fixture_words(&format!("cases/{name}.spv"))
}

#[test]
fn every_fixture_in_every_profile() {
    let paths = testkit::judgeable_fixtures();
    for path in paths
        .iter()
        .filter(|path| !path.ends_with("unknown-opcode.spv"))
    {
        for profile in PROFILES {
            normalized(&testkit::to_words(&std::fs::read(path).unwrap()), profile);
        }
    }
}

#[test]
fn generated_shaders_in_every_profile() {
    for seed in 0..80 {
        for profile in PROFILES {
            normalized(&generate::valid(seed, &Config::default()), profile);
        }
    }
}

#[test]
fn naga_objects_to_the_cases_that_it_gets_wrong() {
    for (name, rules) in [
        ("loop-break-from-switch", &[Rule::FarExit][..]),
        ("default-falls-on", &[Rule::Fallthrough]),
        ("default-in-the-middle", &[Rule::Fallthrough]),
        ("case-fallthrough", &[Rule::Fallthrough]),
        ("case-shares-default-first", &[Rule::SharedDefault]),
        ("case-ends-in-two-breaks", &[Rule::OpenCase]),
        ("loop-left-only-by-return", &[Rule::MissingReturn]),
        ("phi-swap", &[Rule::StaleValue]),
        ("phi-read-on-exit-edge", &[Rule::StaleValue]),
        ("pointer-crosses-region", &[Rule::EscapingValue]),
        ("line-info-everywhere", &[Rule::ModuleForm]),
        ("trailing-zero-word", &[Rule::ModuleForm]),
    ] {
        println!("{name}");
        assert_fixed(&case(name), Profile::Naga, rules);
    }
}

#[test]
fn naga_leaves_the_cases_alone_that_it_gets_right() {
    for name in [
        "body-value-in-continue",
        "break-block-reconvergence",
        "break-from-selection",
        "loop-value-used-after",
        "single-block-loop",
        "unreachable-merge-in-function",
    ] {
        println!("{name}");
        assert_fixed(&case(name), Profile::Naga, &[]);
    }
}

#[test]
fn mlir_objects_to_the_cases_that_it_refuses() {
    for (name, rules) in [
        (
            "body-value-in-continue",
            &[Rule::FarExit, Rule::LoopForm][..],
        ),
        ("break-from-selection", &[Rule::FarExit, Rule::LoopMergePhi]),
        ("single-block-loop", &[Rule::LoopForm]),
        ("phi-read-on-exit-edge", &[Rule::LoopMergePhi]),
        ("case-fallthrough", &[]),
        ("phi-swap", &[]),
        ("unreachable-merge-in-function", &[]),
    ] {
        println!("{name}");
        assert_fixed(&case(name), Profile::Mlir, rules);
    }
}

/// One small function for each step.
mod steps {
    use super::*;

    #[test]
    fn exits() {
        let break_or_continue = function(
            "10: Branch 11; 11: LoopMerge 17 16 0; Branch 12; 12: SelectionMerge 15 0; Switch 6 15 1 13 2 14;
             13: Branch 17; 14: Branch 16; 15: Branch 16; 16: Branch 11; 17: Return",
        );
        assert_fixed(&break_or_continue, Profile::Regions, &[Rule::FarExit]);
        assert_fixed(&break_or_continue, Profile::Naga, &[Rule::FarExit]);
    }

    #[test]
    fn arms() {
        let early_join = function(
            "10: SelectionMerge 14 0; BranchConditional 5 11 12; 11: Branch 13; 12: Branch 13; 13: Branch 14; 14: Return",
        );
        assert_fixed(&early_join, Profile::Regions, &[Rule::EarlyJoin]);
        assert_fixed(&early_join, Profile::Naga, &[Rule::EarlyJoin]);
        assert_fixed(&early_join, Profile::Mlir, &[]);
    }

    #[test]
    fn headers() {
        let two_loops = function(
            "10: Branch 11; 11: LoopMerge 13 12 0; BranchConditional 5 12 13; 12: Branch 11;
             13: LoopMerge 15 14 0; BranchConditional 5 14 15; 14: Branch 13; 15: Return",
        );
        assert_fixed(&two_loops, Profile::Naga, &[Rule::HeaderIsMerge]);
        assert_fixed(&two_loops, Profile::Mlir, &[Rule::HeaderIsMerge]);
        assert_fixed(&two_loops, Profile::Regions, &[]);
    }

    #[test]
    fn loops() {
        let never_repeats = function(
            "10: Branch 11; 11: LoopMerge 14 13 0; Branch 12; 12: Branch 14; 13: Branch 11; 14: Return",
        );
        assert_fixed(&never_repeats, Profile::Mlir, &[Rule::LoopForm]);
    }

    #[test]
    fn switches() {
        let wide =
            function("10: SelectionMerge 12 0; Switch 7 12 0 1 11; 11: Branch 12; 12: Return");
        assert_fixed(&wide, Profile::Naga, &[Rule::WideSelector]);
        assert_fixed(&wide, Profile::Mlir, &[Rule::WideSelector]);
        let parallel = function(
            "10: SelectionMerge 12 0; Switch 6 12 1 12 2 11; 11: Branch 12; 12: Phi 3 20 6 10 6 11; Return",
        );
        assert_fixed(&parallel, Profile::Mlir, &[Rule::ParallelEdges]);
        let bare = function(
            "10: Branch 11; 11: Phi 3 20 6 10; SelectionMerge 12 0; Switch 20 12; 12: Return",
        );
        assert_fixed(&bare, Profile::Mlir, &[Rule::BareHeader]);
        let bare = function(
            "10: Branch 11; 11: Phi 2 20 5 10; SelectionMerge 13 0; BranchConditional 20 12 13; 12: Branch 13; 13: Return",
        );
        assert_fixed(&bare, Profile::Mlir, &[Rule::BareHeader]);
    }

    #[test]
    fn a_value_that_leaves_the_latch_is_stored_after_the_phis() {
        let late = function("10: Branch 11; 11: Phi 3 20 6 10 21 12; LoopMerge 13 12 0; Branch 12;
             12: IAdd 3 21 20 6; IMul 3 22 20 6; BranchConditional 5 11 13; 13: IAdd 3 23 22 6; Return");
        assert_fixed(&late, Profile::Naga, &[Rule::StaleValue]);
    }

    #[test]
    fn endings() {
        let ends_in_a_loop = function(
            "10: SelectionMerge 14 0; Switch 6 14 1 11; 11: BranchConditional 5 14 12;
             12: LoopMerge 13 12 0; BranchConditional 5 12 13; 13: Unreachable; 14: Return",
        );
        assert_fixed(&ends_in_a_loop, Profile::Naga, &[Rule::OpenCase]);
        let breaks = (12..40).map(|label| format!("{label}: BranchConditional 5 42 {}", label + 1));
        let chain = breaks.collect::<Vec<_>>().join(";");
        let chain = function(&format!(
            "10: Branch 11; 11: LoopMerge 42 41 0; Branch 12; {chain}; 40: Branch 41; 41: Branch 11; 42: Return"
        ));
        assert_fixed(&chain, Profile::Naga, &[Rule::UnmergedChain]);
    }

    #[test]
    fn dead_merges() {
        let nested = function(
            "10: SelectionMerge 15 0; BranchConditional 5 11 15; 11: SelectionMerge 14 0; BranchConditional 5 12 13;
             12: Return; 13: Return; 14: Unreachable; 15: Return",
        );
        assert_fixed(&nested, Profile::Mlir, &[Rule::DeadMerge]);
    }

    #[test]
    fn detached_and_misplaced_blocks() {
        for profile in PROFILES {
            assert_fixed(
                &function("10: Return; 11: Return"),
                profile,
                &[Rule::DetachedBlock],
            );
        }
        let early_merge = function(
            "10: Branch 11; 14: Unreachable; 11: SelectionMerge 14 0; BranchConditional 5 12 13; 12: Return; 13: Return",
        );
        assert_fixed(&early_merge, Profile::Naga, &[Rule::ListingOrder]);
    }

    #[test]
    fn module_form() {
        let bytes = testkit::fixture("cases/big-endian-words.spv");
        let module = Module::from_bytes(&bytes).unwrap();
        assert_eq!(hazards(&module, Profile::Naga), [Rule::ModuleForm]);
        let output = |profile| normalize(&module, profile).unwrap().module().to_bytes();
        assert_eq!(output(Profile::Naga), testkit::to_bytes(&module.to_words()));
        assert_eq!(output(Profile::Mlir), bytes);
    }
}

#[test]
fn an_unknown_instruction_is_named() {
    let words = case("unknown-opcode");
    let error = normalize(&read(&words), Profile::Regions)
        .unwrap_err()
        .to_string();
    assert!(error.contains("unknown opcode 60000"), "{error}");
    assert_eq!(
        normalize(&read(&words), Profile::Mlir)
            .unwrap()
            .module()
            .to_words(),
        words
    );
}

/// A loop whose merge block takes a struct with an explicit layout from its exits.
fn laid_out_result(version: &str, test: &str, pairs: &str) -> Vec<u32> {
    testkit::assemble::example(&format!(
        "; version {version}
        OpMemberDecorate %pair 0 Offset 0
        %pair = OpTypeStruct %uint
        %entry = OpLabel
        OpBranch %head
        %head = OpLabel
        %first = OpCompositeConstruct %pair %n
        OpLoopMerge %done %latch None
        OpBranchConditional %c %done %latch
        %latch = OpLabel
        %second = OpCompositeConstruct %pair %n
        {test}
        %done = OpLabel
        %result = OpPhi %pair {pairs}
        OpReturn"
    ))
}

#[test]
fn no_variable_holds_a_type_that_may_not_be_stored() {
    let one_exit = normalized(
        &laid_out_result("1.6", "OpBranch %head", "%first %head"),
        Profile::Mlir,
    );
    assert_eq!(one_exit.changes()[0].variables_added(), 0);

    let two_exits = |version| {
        laid_out_result(
            version,
            "OpBranchConditional %c %done %head",
            "%first %head %second %latch",
        )
    };
    assert_eq!(
        normalized(&two_exits("1.3"), Profile::Mlir).changes()[0].variables_added(),
        1
    );
    let error = normalize(&read(&two_exits("1.6")), Profile::Mlir).unwrap_err();
    assert!(error.to_string().contains("%result"), "{error}");
}

#[test]
fn long_chains_stay_flat() {
    for profile in PROFILES {
        for words in [shapes::loop_breaks(2000), shapes::falling_cases(2000)] {
            on_a_small_stack(move || {
                let result = normalize(&read(&words), profile).unwrap();
                assert_eq!(hazards(result.module(), profile), []);
                assert!(depth(result.module()) <= 3);
            });
        }
    }
}

#[test]
fn a_use_without_a_dominating_definition_is_refused() {
    // The early join makes each profile change the function.
    let with = |[first, second, merge]: [&str; 3]| {
        function(&format!(
            "10: SelectionMerge 14 0; BranchConditional 5 11 12; 11: {first}; Branch 13; \
             12: {second}; Branch 13; 13: IAdd 3 23 6 6; Branch 14; 14: {merge}; Return"
        ))
    };
    let (definition, user, other) = ("IAdd 3 20 6 6", "IAdd 3 21 20 6", "IAdd 3 22 6 6");
    for blocks in [[definition, user, other], [definition, other, user]] {
        for profile in [Profile::Regions, Profile::Naga] {
            let error = normalize(&read(&with(blocks)), profile).unwrap_err();
            assert!(error.to_string().contains("%20"), "{error}");
        }
    }
}
