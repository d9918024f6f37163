//! The inputs of `fixtures/faults`. `conformance` gives the same files to spirv-val, naga and MLIR.

use spirv_nest::{
    Decoration, Function, Instruction, LoopControl, Module, Opcode, Profile, RewriteErrorKind,
    Rule, check, check_for, normalize, restructure,
};
use testkit::assemble::example;

use crate::rewritten::assert_sound;
use crate::support::{fixture, read};

fn rewritten(name: &str, profile: Option<Profile>) -> Module<'static> {
    let input = fixture(&format!("faults/{name}.spv"));
    let rewrite = |module: &Module<'_>| {
        profile.map_or_else(|| restructure(module), |it| normalize(module, it))
    };
    let result = rewrite(&input).unwrap();
    assert!(!result.changes().is_empty(), "{name}");
    assert_sound(&input.to_words(), &result, rewrite);
    result.into_module()
}

fn all<'m>(module: &'m Module<'_>, opcode: Opcode) -> Vec<Instruction<'m>> {
    module
        .instructions()
        .filter(|it| it.opcode() == opcode)
        .collect()
}

fn loop_controls(module: &Module<'_>) -> Vec<LoopControl> {
    module
        .functions()
        .flat_map(Function::blocks)
        .filter_map(|it| it.merge_info()?.loop_control())
        .collect()
}

#[test]
fn faults_of_values_are_mended() {
    for name in [
        "phi-lists-parent-twice",
        "debug-line-before-phi",
        "sampled-image-across-blocks",
        "phi-of-one-sampler",
    ] {
        assert!(
            !check(&fixture(&format!("faults/{name}.spv"))).is_empty(),
            "{name}"
        );
        let findings = check(&rewritten(name, None));
        assert!(findings.is_empty(), "{name}: {findings:?}");
    }
}

#[test]
fn a_phi_that_gives_one_parent_two_values_is_refused() {
    let words = crate::support::function("10: Branch 11; 11: Phi 3 12 6 10 13 10; Return");
    assert_eq!(
        restructure(&read(&words)).unwrap_err().kind(),
        RewriteErrorKind::InvalidInput
    );
}

#[test]
fn loop_controls_survive() {
    assert_eq!(
        loop_controls(&rewritten("debug-scope-after-merge", None)),
        [LoopControl::DONT_UNROLL]
    );
    let kernel = rewritten("intel-loop-control", None);
    assert_eq!(loop_controls(&kernel), [LoopControl::UNROLL]);
    assert!(all(&kernel, Opcode::LoopControlINTEL).is_empty());
}

#[test]
fn a_moved_branch_keeps_its_debug_line() {
    let module = rewritten("debug-line-of-moved-branch", None);
    assert_eq!(
        module
            .source_line(all(&module, Opcode::BranchConditional)[0].offset())
            .unwrap()
            .line(),
        7
    );
}

#[test]
fn copies_and_new_phis_keep_decorations() {
    let module = rewritten("coherent-pointer-leaves-loop", Some(Profile::Regions));
    let copy = all(&module, Opcode::RawAccessChainNV)[1]
        .result_id()
        .unwrap();
    assert!(
        module
            .decorations(copy)
            .map(|it| it.kind())
            .eq([Decoration::Coherent, Decoration::Volatile])
    );
    assert_eq!(
        all(
            &rewritten("heap-pointer-leaves-loop", Some(Profile::Regions)),
            Opcode::BufferPointerEXT
        )
        .len(),
        2
    );

    let module = rewritten("relaxed-precision-phi", Some(Profile::Regions));
    let is_relaxed = |phi: Instruction<'_>| {
        module
            .decoration(phi.result_id().unwrap(), Decoration::RelaxedPrecision)
            .is_some()
    };
    assert!(
        all(&module, Opcode::Phi)
            .into_iter()
            .map(is_relaxed)
            .eq([false, false, true])
    );
}

#[test]
fn dead_code_goes_cleanly() {
    assert!(
        all(
            &rewritten("named-value-in-dead-block", Some(Profile::Regions)),
            Opcode::Name
        )
        .is_empty()
    );
    for profile in [Profile::Regions, Profile::Naga, Profile::Mlir] {
        rewritten("join-seen-from-dead-merge", Some(profile));
    }

    let unknown = testkit::to_words(&testkit::fixture("faults/named-value-in-dead-block.spv"));
    let freeze = 4 << 16 | u32::from(Opcode::FreezeKHR.0);
    let unknown: Vec<u32> = unknown
        .into_iter()
        .map(|it| if it == freeze { 4 << 16 | 60_000 } else { it })
        .collect();
    assert_eq!(
        normalize(&read(&unknown), Profile::Mlir)
            .unwrap_err()
            .kind(),
        RewriteErrorKind::UnknownOperands
    );
}

#[test]
fn an_untyped_async_copy_is_tangled() {
    let result = restructure(&fixture("faults/untyped-async-copy.spv")).unwrap();
    assert_eq!(
        result.changes()[0].placements()[0].opcode(),
        Opcode::UntypedGroupAsyncCopyKHR
    );
}

#[test]
fn each_hazard_of_a_consumer_is_named_and_fixed() {
    for (name, profile, rule) in [
        ("undef-in-function", Profile::Naga, Rule::ModuleForm),
        ("atomic-after-loop.opt", Profile::Naga, Rule::EscapingValue),
        ("no-line-before-label", Profile::Naga, Rule::ModuleForm),
        ("signed-16-bit-selector", Profile::Naga, Rule::WideSelector),
        ("first-block-only-branches", Profile::Mlir, Rule::BareHeader),
    ] {
        let findings = check_for(&fixture(&format!("faults/{name}.spv")), profile);
        assert!(
            findings.iter().any(|it| it.rule() == rule),
            "{name}: {findings:?}"
        );
        assert_eq!(check_for(&rewritten(name, Some(profile)), profile), []);
    }
}

#[test]
fn a_finding_on_a_bare_block_takes_a_line_nearby() {
    let words = example(
        "%file = OpString \"a.comp\"
        %entry = OpLabel
        OpLine %file 12 1
        OpReturn
        %detached = OpLabel
        OpUnreachable",
    );
    assert_eq!(
        check_for(&read(&words), Profile::Regions)[0]
            .source_line()
            .unwrap()
            .line(),
        12
    );
}
