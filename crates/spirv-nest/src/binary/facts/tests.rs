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

/// The instructions of the core and of GLSL.std.450.
fn core_and_glsl() -> impl Iterator<Item = (&'static str, Facts)> {
    let set = ExtSet::named("GLSL.std.450");
    let glsl = (0..200)
        .filter_map(move |it| Some((set.instruction(it)?.name, Facts::of_extended(set, it))));
    opcodes().chain(glsl)
}

#[test]
fn facts_stay_small() {
    assert!(size_of::<Facts>() <= 12, "{}", size_of::<Facts>());
}

#[test]
fn the_component_wise_families_of_the_specification_work_by_component() {
    // Conversions, arithmetic, logic and comparisons, and bits.
    let ranges = [
        83..=83,
        109..=116,
        118..=119,
        126..=143,
        156..=191,
        194..=205,
    ];
    for opcode in (0..4096).map(Opcode) {
        let is_listed = ranges.iter().any(|it| it.contains(&opcode.0));
        assert_eq!(
            Facts::of_opcode(opcode).works_by_component(),
            is_listed,
            "{opcode}"
        );
    }
    let (set, ranges) = (
        ExtSet::named("GLSL.std.450"),
        [1..=32, 37..=50, 53..=53, 73..=75, 79..=81],
    );
    for number in 0..200 {
        let is_listed = ranges.iter().any(|it| it.contains(&number));
        assert_eq!(
            Facts::of_extended(set, number).works_by_component(),
            is_listed,
            "{number}"
        );
    }
    for (name, facts) in core_and_glsl() {
        assert!(!facts.works_by_component() || facts.is_pure(), "{name}");
    }
}

#[test]
fn comparisons_agree_with_their_names() {
    use std::cmp::Ordering::{Equal, Greater, Less};

    for (name, facts) in
        opcodes().filter(|it| !it.0.starts_with("Group") && !it.0.starts_with("Subgroup"))
    {
        let name = name.replace("LessOrGreater", "FOrdNotEqual");
        let is_comparison = name.ends_with("Equal") || name.ends_with("Than");
        assert_eq!(facts.comparison().is_some(), is_comparison, "{name}");
        let Some(comparison) = facts.comparison() else {
            continue;
        };
        let differs = name.ends_with("NotEqual");
        assert_eq!(
            [Some(Less), Some(Equal), Some(Greater), None].map(|it| comparison.holds(it)),
            [
                differs || name.contains("Less"),
                !differs && name.ends_with("Equal"),
                differs || name.contains("Greater"),
                name.starts_with("FUnord"),
            ],
            "{name}"
        );
        let (prefix, signedness) = match comparison.domain {
            Domain::Bool => ("Logical", None),
            Domain::Integer => ("I", None),
            Domain::Signed => ("S", Some(Signedness::Signed)),
            Domain::Unsigned => ("U", Some(Signedness::Unsigned)),
            Domain::Ordered => ("FOrd", None),
            Domain::Unordered => ("FUnord", None),
            Domain::Pointer => ("Ptr", None),
        };
        assert!(name.starts_with(prefix), "{name}");
        assert_eq!(
            [0, 1].map(|it| facts.operand_signedness(it)),
            [signedness; 2]
        );
    }
}

#[test]
fn forwarding_agrees_with_the_names() {
    for form in OPCODES {
        let name = form.name;
        let forwards = matches!(name, "CopyObject" | "Bitcast" | "BufferPointerEXT")
            || ["AccessChain", "TexelPointer", "PtrCast", "CastToPtr"]
                .iter()
                .any(|it| name.contains(it));
        assert_eq!(
            Opcode(form.number).forwarding().map(Forwarding::operand),
            forwards.then_some(name.starts_with("Untyped").into()),
            "{name}"
        );
    }
}

#[test]
fn signedness_agrees_with_the_names() {
    let stems = "Convert Negate Div Rem Mod MulExtended Dot Min Max Clamp Abs Sign Msb Extract ToF";
    for (name, facts) in core_and_glsl() {
        let operands = [0, 1, 2, 3].map(|it| facts.operand_signedness(it));
        for (letter, signedness) in [('S', Signedness::Signed), ('U', Signedness::Unsigned)] {
            let is_named = stems
                .split(' ')
                .any(|stem| name.contains(&format!("{letter}{stem}")));
            if is_named && !name.starts_with("SUDot") {
                assert_eq!(
                    operands.into_iter().flatten().next(),
                    Some(signedness),
                    "{name}"
                );
            }
        }
    }
    let (signed, unsigned) = (Some(Signedness::Signed), Some(Signedness::Unsigned));
    for (facts, operands, result) in [
        (Facts::of_opcode(Opcode::IAdd), [None; 3], None),
        (
            Facts::of_opcode(Opcode::ShiftRightArithmetic),
            [signed, unsigned, None],
            signed,
        ),
        (Facts::of_opcode(Opcode::ConvertFToU), [None; 3], unsigned),
        (
            extended("GLSL.std.450", "FindUMsb"),
            [unsigned, None, None],
            signed,
        ),
        (
            extended("SPV_AMD_shader_trinary_minmax", "UMid3AMD"),
            [unsigned; 3],
            unsigned,
        ),
    ] {
        assert_eq!([0, 1, 2].map(|it| facts.operand_signedness(it)), operands);
        assert_eq!(facts.result_signedness(), result);
    }
    assert_eq!(
        Facts::of_opcode(Opcode::AccessChain).operand_signedness(9),
        signed
    );
}
