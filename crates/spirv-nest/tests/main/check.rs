//! `check`: each rule's examples, what a finding holds, and large inputs.

use spirv_nest::{Finding, Module, Rule, Severity, check};
use testkit::assemble::example;
use testkit::generate::{self, Config};
use testkit::{damage, rules, shapes};

use crate::properties;
use crate::support::{on_a_small_stack, read};

fn findings(words: &[u32]) -> Vec<Finding> {
    check(&read(words))
}

fn errors(words: &[u32]) -> Vec<Rule> {
    let findings = findings(words).into_iter();
    findings
        .filter(|it| it.severity() == Severity::Error)
        .map(|it| it.rule())
        .collect()
}

fn block_names<'m>(module: &'m Module<'_>, finding: &Finding) -> Vec<&'m str> {
    finding
        .blocks()
        .iter()
        .map(|&id| module.name(id).unwrap())
        .collect()
}

#[test]
fn each_example_gets_just_its_finding() {
    let mut wrong = Vec::new();
    for example in rules::examples() {
        let found = findings(&example.words());
        let verdicts: Vec<_> = found
            .iter()
            .map(|it| (it.severity().to_string(), it.rule().name()))
            .collect();
        let expected =
            (example.verdict != "valid").then(|| (example.verdict.to_owned(), example.rule));
        if verdicts != expected.as_slice() {
            wrong.push(format!(
                "{}{:#?}",
                example.text,
                found.iter().map(Finding::to_string).collect::<Vec<_>>()
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn the_manual_has_an_example_of_each_rule() {
    let shown: Vec<_> = rules::examples()
        .filter(|it| it.verdict == "error")
        .map(|it| it.rule)
        .collect();
    let missing: Vec<_> = rules::documented()
        .filter(|rule| !shown.contains(rule))
        .collect();
    assert_eq!(missing, ["nesting-depth"], "which is too large to print");
}

#[test]
fn a_finding_names_the_edge_and_the_constructs_around_it() {
    let words = example(
        "%file = OpString \"blur.comp\"
         %entry = OpLabel
           OpBranch %outer
         %outer = OpLabel
           OpLoopMerge %end %outer_step None
           OpBranch %inner
         %inner = OpLabel
           OpLoopMerge %after %step None
           OpBranch %test
         %test = OpLabel
           OpSelectionMerge %rest None
           OpBranchConditional %c %goto %rest
         %goto = OpLabel
           OpLine %file 12 1
           OpBranch %end
         %rest = OpLabel
           OpBranch %step
         %step = OpLabel
           OpBranch %inner
         %after = OpLabel
           OpBranch %outer_step
         %outer_step = OpLabel
           OpBranch %outer
         %end = OpLabel
           OpReturn",
    );
    let module = read(&words);
    let [finding] = &check(&module)[..] else {
        panic!("{:?}", check(&module));
    };
    assert_eq!(finding.rule(), Rule::SelectionExit);
    assert_eq!(module.name(finding.function().unwrap()), Some("main"));
    assert_eq!(
        block_names(&module, finding),
        ["goto", "end", "test", "inner"]
    );
    assert_eq!(
        words[finding.offset()..][..2],
        [2 << 16 | 249, finding.blocks()[1].0]
    );
    let line = finding.source_line().unwrap();
    assert_eq!((line.file(), line.line()), ("blur.comp", 12));
    assert!(
        finding
            .message()
            .starts_with("^goto leaves the selection at ^test for ^end")
    );
    assert!(finding.help().contains("spirv-nest restructure"));
}

#[test]
fn an_irreducible_cycle_is_called_that_once() {
    let words = example(
        "%entry = OpLabel
           OpSelectionMerge %end None
           OpSwitch %n %a 1 %b 2 %d
         %a = OpLabel
           OpBranchConditional %c %b %d
         %b = OpLabel
           OpBranchConditional %c %a %d
         %d = OpLabel
           OpBranchConditional %c %a %b
         %end = OpLabel
           OpReturn",
    );
    let found = findings(&words);
    assert_eq!(errors(&words), [Rule::BackEdgeTarget], "{found:#?}");
    assert!(
        found[0]
            .message()
            .ends_with("an irreducible cycle, with the entries ^a, ^b and ^d")
    );
    assert!(
        !findings(&rules::breaking("back-edge-target"))[0]
            .message()
            .contains("irreducible")
    );
}

#[test]
fn independent_faults_come_all_at_once_and_in_order() {
    let words = example(
        "%entry = OpLabel
           OpSelectionMerge %head None
           OpBranchConditional %n %arm %head
         %arm = OpLabel
           %x = OpIAdd %uint %n %n
           OpBranch %head
         %head = OpLabel
           %y = OpPhi %uint %x %arm
           OpLoopMerge %split %step None
           OpBranch %split
         %step = OpLabel
           OpUnreachable
         %split = OpLabel
           %z = OpIAdd %uint %x %x
           OpBranchConditional %c %again %end
         %again = OpLabel
           OpBranch %again
         %end = OpLabel
           OpReturnValue %z",
    );
    let expected = [
        Rule::BranchOperands,
        Rule::PhiParents,
        Rule::OneLatch,
        Rule::DefDominatesUse,
        Rule::SelectionDeclared,
        Rule::BackEdgeTarget,
        Rule::ReturnType,
    ];
    assert_eq!(errors(&words), expected);
}

#[test]
fn a_capability_that_implies_shader_brings_its_rules() {
    let kernel =
        "OpCapability Kernel\n%entry = OpLabel\nOpBranch %again\n%again = OpLabel\nOpBranch %again";
    assert_eq!(errors(&example(kernel)), []);
    assert_eq!(
        errors(&example(&format!("OpCapability GeometryStreams\n{kernel}"))),
        [Rule::BackEdgeTarget]
    );
}

#[test]
fn only_invalid_shaders_have_errors() {
    for folder in ["cases", "kernels", "shaders"] {
        for path in testkit::spv_files(testkit::fixture_path(folder)) {
            let words = testkit::to_words(&std::fs::read(&path).unwrap());
            let expected: &[Rule] = match path.file_stem().unwrap().to_str().unwrap() {
                "irreducible-two-entries" => &[Rule::SelectionDeclared, Rule::BackEdgeTarget],
                "line-between-merge-and-branch" => &[Rule::MergePosition],
                _ => &[],
            };
            assert_eq!(errors(&words), expected, "{path:?}");
        }
    }
    for seed in 0..100 {
        assert_eq!(
            errors(&generate::valid(seed, &Config::default())),
            [],
            "seed {seed}"
        );
    }
}

#[test]
fn the_strangest_graphs_without_errors_have_trees() {
    for seed in 0..100 {
        let words = generate::evolve(seed, |words| errors(words).is_empty());
        properties::checking(&testkit::to_bytes(&words));
    }
}

#[test]
fn nesting_ends_at_1023() {
    for nest in [shapes::nest, shapes::loop_nest] {
        assert_eq!(errors(&nest(1023)), []);
        assert_eq!(errors(&nest(1024)), [Rule::NestingDepth]);
    }
    assert_eq!(errors(&shapes::one_block_loops(1023)), []);
    assert_eq!(errors(&shapes::one_block_loops(1024)), [Rule::NestingDepth]);
}

#[test]
fn large_shapes_fit_a_small_stack() {
    let work = || {
        assert_eq!(findings(&shapes::diamonds(100_000)), []);
        assert_eq!(findings(&shapes::loop_breaks(30_000)), []);
        assert_eq!(findings(&shapes::falling_cases(16_383)), []);
        assert_eq!(errors(&shapes::nest(20_000)), [Rule::NestingDepth]);
        let undeclared = errors(&damage::strip_merges(&shapes::diamonds(10_000)));
        assert_eq!(undeclared, [Rule::SelectionDeclared; 10_000]);
        assert!(errors(&shapes::irreducible(10_000, 1)).contains(&Rule::BackEdgeTarget));
    };
    on_a_small_stack(work);
}
