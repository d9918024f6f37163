use super::*;
use crate::binary::OperandKind;
use crate::binary::generated::{OPCODES, SETS};

fn opcodes() -> impl Iterator<Item = (&'static str, Facts)> {
    (OPCODES.iter()).map(|form| (form.name, Facts::of_opcode(Opcode(form.number))))
}

fn extended(set: &str, name: &str) -> Facts {
    let set = ExtSet::named(set);
    let number = (0..300).find(|&it| set.instruction(it).is_some_and(|form| form.name == name));
    Facts::of_extended(set, number.unwrap())
}

#[test]
fn every_instruction_of_the_grammar_is_classified() {
    let sets = SETS.iter().flat_map(|form| {
        let set = ExtSet::named(form.import);
        assert_eq!(set.known, Some(form.set));
        (form.instructions.iter())
            .map(move |it| (it.name, Facts::of_extended(set, it.number.into())))
    });
    let unclassified = (opcodes().chain(sets)).filter(|(_, facts)| facts.role == Role::Unknown);
    assert_eq!(unclassified.map(|it| it.0).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn an_unknown_instruction_gets_the_most_careful_answers() {
    for facts in [
        Facts::of_opcode(Opcode(60000)),
        Facts::of_extended(ExtSet::named("GLSL.std.450"), 999),
        Facts::of_extended(ExtSet::named("Tomorrow.std"), 1),
    ] {
        assert!(facts.reads_memory() && facts.writes_memory());
        assert!(facts.is_tangled() && facts.takes_derivative());
        assert!(!facts.is_pure() && !facts.can_rematerialize && !facts.is_debug_info());
        assert_eq!(facts.agreement, Agreement::Never);
    }
}

#[test]
fn the_families_of_the_specification_are_tangled() {
    let ranges = [
        207..=215,
        259..=261,
        263..=271,
        333..=366,
        4428..=4432,
        4457..=4459,
        5000..=5007,
        6401..=6408,
    ];
    let singles = [
        87, 89, 91, 93, 105, 224, 285, 288, 305, 311, 4421, 4434, 5110, 5283, 5294, 5295, 5296,
        5364, 5365, 6142,
    ];
    for opcode in ranges.into_iter().flatten().chain(singles).map(Opcode) {
        assert!(Facts::of_opcode(opcode).is_tangled(), "{opcode}");
    }
    for opcode in [57, 61, 88, 95, 128, 225, 227, 4460].map(Opcode) {
        assert!(!Facts::of_opcode(opcode).is_tangled(), "{opcode}");
    }
    assert!(extended("SPV_AMD_shader_ballot", "WriteInvocationAMD").is_tangled());
}

/// Khronos names its families regularly, which catches an opcode in the wrong row.
#[test]
fn the_facts_agree_with_the_names() {
    for (name, facts) in opcodes() {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        assert_eq!(facts.role == Role::Type, name.starts_with("Type"), "{name}");
        if has(&["ImplicitLod", "DPd", "Fwidth"]) {
            assert!(facts.takes_derivative(), "{name}");
        }
        if has(&["Store", "AtomicI", "AtomicF", "ImageWrite", "Trace"]) {
            assert!(facts.writes_memory(), "{name}");
        }
        if has(&["Load", "Fetch", "RayQueryGet"]) {
            assert!(facts.reads_memory(), "{name}");
        }
        if name.starts_with("Subgroup") || name.starts_with("Group") && !has(&["Decorate"]) {
            assert!(facts.is_tangled(), "{name}");
        }
    }
}

#[test]
fn an_opcode_that_takes_its_scope_from_an_operand_has_one() {
    for (form, (name, facts)) in OPCODES.iter().zip(opcodes()) {
        let mut kinds = form.slots.iter().map(|slot| slot.kind);
        if facts.tangle == Some(Tangle::OperandScope) {
            assert!(kinds.any(|kind| kind == OperandKind::IdScope), "{name}");
        }
    }
}

#[test]
fn extended_instructions_that_take_a_pointer_are_not_pure() {
    assert!(extended("GLSL.std.450", "ModfStruct").is_pure());
    assert!(extended("GLSL.std.450", "Modf").writes_memory());
    assert!(extended("OpenCL.std", "vloadn").reads_memory());
    let line = extended("NonSemantic.Shader.DebugInfo.101", "DebugLine");
    assert_eq!(line.role, Role::Marker);
}
