//! Operands and facts. The campaign `read` compares all operands with those of `spirv-dis`.

use spirv_nest::{Module, Opcode, Profile, check, check_for, normalize};

use crate::support::{assemble, first_tree, fixture, function, read};

/// Each operand of the last instruction with this opcode, as `INDEX KIND TEXT`.
fn operands(module: &Module<'_>, opcode: Opcode) -> Vec<String> {
    let instructions = module.instructions().filter(|it| it.opcode() == opcode);
    let describe = |operand: Result<spirv_nest::Operand<'_>, _>| match operand {
        Ok(it) => format!("{} {:?} {it}", it.index(), it.kind()),
        Err::<_, spirv_nest::UnknownOperands>(error) => error.to_string(),
    };
    module
        .operands(instructions.last().unwrap())
        .map(describe)
        .collect()
}

#[test]
fn a_mask_is_followed_by_the_parameters_of_its_bits() {
    let words = assemble("ImageSampleExplicitLod 1 2 3 4 12 5 6 7");
    let expected = [
        "3 IdRef %3",
        "4 IdRef %4",
        "5 ImageOperands Grad|ConstOffset",
        "6 IdRef %5",
        "7 IdRef %6",
        "8 IdRef %7",
    ];
    assert_eq!(
        operands(&read(&words), Opcode::ImageSampleExplicitLod),
        expected
    );
}

#[test]
fn the_literals_of_a_switch_are_as_wide_as_its_selector() {
    let words = function("10: SelectionMerge 11 0; Switch 7 11 1 1 11; 11: Return");
    let expected = [
        "1 IdRef %7",
        "2 IdRef %11",
        "3 LiteralInteger 4294967297",
        "5 IdRef %11",
    ];
    assert_eq!(operands(&read(&words), Opcode::Switch), expected);
}

#[test]
fn one_error_stands_for_all_that_cannot_be_decoded() {
    for (text, opcode, known, cause) in [
        ("60000 1 2", Opcode(60000), 0, "unknown opcode 60000"),
        (
            "Decorate 1 999999 2 3",
            Opcode::Decorate,
            2,
            "one of its enumerants is unknown",
        ),
        (
            "Store 1 2 1073741824 3",
            Opcode::Store,
            3,
            "a bit of its mask is unknown",
        ),
        (
            "ExtInst 1 2 3 4 5",
            Opcode::ExtInst,
            2,
            "set or instruction is unknown",
        ),
        (
            "IAdd 1 2 3 4 5 6",
            Opcode::IAdd,
            2,
            "longer than its grammar allows",
        ),
    ] {
        let found = operands(&read(&assemble(text)), opcode);
        assert_eq!(found.len(), known + 1, "{found:?}");
        assert!(found[known].contains(cause), "{found:?}");
    }
}

#[test]
fn an_extended_instruction_can_have_a_literal() {
    let module = fixture("newer/literal-in-extended-instruction.spv");
    let found = operands(&module, Opcode::ExtInst);
    assert_eq!(
        [&found[1], &found[4]],
        ["4 LiteralExtInstInteger vloadn", "7 LiteralInteger 4"]
    );

    let load = module
        .instructions()
        .find(|it| it.opcode() == Opcode::ExtInst)
        .unwrap();
    assert!(module.facts(load).reads_memory() && !module.facts(load).writes_memory());
    #[cfg(feature = "rspirv_0_13")]
    {
        let converted = spirv_nest::rspirv_0_13::instruction_to_dr(&module, load).unwrap();
        assert_eq!(converted.operands[4], rspirv::dr::Operand::LiteralBit32(4));
    }
}

#[test]
fn instructions_that_rspirv_lacks_are_checked_and_rewritten() {
    for name in [
        "switch-on-freeze",
        "newer-opcode-in-selection",
        "newer-optional-operand",
    ] {
        let module = fixture(&format!("newer/{name}.spv"));
        assert_eq!(check(&module), [], "{name}");
        let result = normalize(&module, Profile::Regions).unwrap();
        assert_eq!(check_for(result.module(), Profile::Regions), [], "{name}");
    }
}

#[test]
fn the_labels_tell_the_width_of_a_selector_that_an_unknown_opcode_makes() {
    for (literals, expected) in [("1 12 2 11", [1, 2]), ("1 0 12 0 1 11", [1, 1 << 32])] {
        let words = function(&format!(
            "10: 60000 3 20; SelectionMerge 11 0; Switch 20 11 {literals}; 12: Branch 11; 11: Return"
        ));
        let module = read(&words);
        let header = first_tree(&module).body().first_block().unwrap().id();
        let edges = module.functions().next().unwrap().block(header).edges();
        assert!(edges.filter_map(|it| it.case()).eq(expected));
    }
}
