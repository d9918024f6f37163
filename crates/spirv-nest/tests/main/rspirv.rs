//! Conversions to and from `rspirv` 0.13.

use rspirv::binary::Assemble;
use rspirv::dr;
use spirv_nest::rspirv_0_13::{from_dr, instruction_to_dr, to_dr};
use spirv_nest::{Id, Module};

use crate::support::{assemble, function, read};

#[test]
fn a_module_comes_back_whole() {
    for name in ["shaders/raymarch.opt.spv", "cases/wide-selector.spv"] {
        let words = testkit::fixture_words(name);
        assert_eq!(
            from_dr(&to_dr(&read(&words)).unwrap()).unwrap().to_words(),
            words
        );
    }
}

#[test]
fn byte_order_and_padding_do_not_matter() {
    for name in ["cases/big-endian-words.spv", "cases/trailing-zero-word.spv"] {
        let bytes = testkit::fixture(name);
        let module = Module::from_bytes(&bytes).unwrap();
        assert_eq!(
            to_dr(&module).unwrap().functions.len(),
            module.functions().len()
        );
    }
}

#[test]
fn every_instruction_converts_by_itself() {
    for name in [
        "shaders/lights.spv",
        "cases/wide-selector.spv",
        "kernels/duff.O2.spv",
    ] {
        let words = testkit::fixture_words(name);
        let module = read(&words);
        for instruction in module.instructions() {
            let converted = instruction_to_dr(&module, instruction).unwrap();
            assert_eq!(converted.assemble(), instruction.words());
        }
    }
    let words = function("10: SelectionMerge 11 0; Switch 7 11 1 2 11; 11: Return");
    let module = read(&words);
    let entry = module.functions().next().unwrap().blocks().next().unwrap();
    let switch = instruction_to_dr(&module, entry.terminator().unwrap()).unwrap();
    assert_eq!(switch.operands[2], dr::Operand::LiteralBit64(2 << 32 | 1));
}

#[test]
fn what_rspirv_cannot_take_is_an_error() {
    let words = testkit::fixture_words("cases/unknown-opcode.spv");
    let error = to_dr(&read(&words)).unwrap_err().to_string();
    assert!(
        error.starts_with("rspirv cannot take this module: "),
        "{error}"
    );

    // OpConstant, OpSpecConstantOp and OpSwitch each make rspirv's parser panic here.
    for inner in [43, 52, 251] {
        let words = assemble(&format!(
            "TypeInt 3 32 0; SpecConstantOp 3 4 {inner} 1 1 1 1"
        ));
        let module = read(&words);
        assert!(to_dr(&module).is_err());
        assert!(instruction_to_dr(&module, module.definition(Id(4)).unwrap()).is_err());
    }
}

#[test]
fn damaged_modules_never_panic() {
    let original = testkit::fixture_words("shaders/material.opt.spv");
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..200 {
        let mut words = original.clone();
        let word = &mut words[rng.usize(5..original.len())];
        *word = *word & 0xffff_0000 | rng.u32(..400);
        if let Ok(module) = Module::from_words(&words) {
            refused += usize::from(to_dr(&module).is_err());
        }
    }
    assert!(refused > 0);
}

#[test]
fn what_is_no_module_yet_is_an_error() {
    let message = |module: &dr::Module| from_dr(module).unwrap_err().to_string();
    assert_eq!(
        message(&dr::Module::new()),
        "the rspirv module has no header"
    );

    let mut builder = dr::Builder::new();
    builder.name(1, "x".repeat(300_000));
    let expected = "an OpName of the rspirv module is longer than SPIR-V's limit of 65,535 words";
    assert_eq!(message(&builder.module()), expected);
}
