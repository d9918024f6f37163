use spirv_nest::{Module, Opcode};
use spirv_nest_passes::{Setting, bound_loops, specialize};
use testkit::generate::{self, Config};

use super::{count, fixture, run};

#[test]
fn specialized_shaders_compute_the_same_without_their_branches() {
    let mut compared = 0;
    for seed in 0..30 {
        let words = generate::valid(seed, &Config::default().for_lavapipe());
        let variant = testkit::variant::new(&words, seed);
        let settings: Vec<_> = variant
            .settings
            .iter()
            .map(|&(id, value)| (id, Setting::Bits(value.into())))
            .collect();
        let result = specialize(&Module::from_words(&variant.words).unwrap(), &settings)
            .unwrap()
            .module;
        assert_eq!(
            count(&result, &[Opcode::SpecConstant, Opcode::SpecConstantTrue]),
            0
        );
        let mut conditions = result
            .functions()
            .flat_map(|it| it.blocks())
            .filter_map(|it| it.condition());
        assert!(
            !conditions.any(|it| variant.words[3] > it.0 && it.0 >= words[3]),
            "seed {seed}"
        );

        // Constants may make a loop endless. Where the limit makes no difference, they have not.
        let run_bounded =
            |module: &Module<'_>, limit| run(&bound_loops(module, limit).unwrap().module, 5);
        let expected = Module::from_words(&variant.expected).unwrap();
        let buffer = run_bounded(&expected, 6);
        if buffer.is_ok() && buffer == run_bounded(&expected, 7) {
            assert_eq!(run_bounded(&result, 7), buffer, "seed {seed}");
            compared += 1;
        }
    }
    assert!(compared >= 15, "{compared}");
}

#[test]
fn an_unlit_material_loses_its_other_models() {
    let module = fixture("shaders/material.spv");
    let settings = [(0, "0"), (1, "false"), (2, "false"), (9, "1.5")]
        .map(|(id, it)| (id, it.parse().unwrap()));
    let unlit = specialize(&module, &settings).unwrap();
    assert_eq!(unlit.unknown, [9]);
    assert_eq!(count(&module, &[Opcode::Switch]), 1);
    assert_eq!(count(&unlit.module, &[Opcode::Switch, Opcode::Kill]), 0);
    assert_eq!(count(&unlit.module, &[Opcode::SpecConstant]), 1);
    assert!(specialize(&module, &[]).unwrap().module.to_words() == module.to_words());
}

#[test]
fn values_are_followed_through_variables_and_composites() {
    let module = fixture("cases/constant-through-variables.spv");
    let sizes = |module: &Module<'_>| {
        [
            module.functions().len(),
            module.variables().count(),
            count(module, &[Opcode::BranchConditional]),
        ]
    };
    assert_eq!(sizes(&module), [2, 2, 2]);
    let low = specialize(&module, &[(7, Setting::Int(0))]).unwrap();
    assert_eq!((sizes(&low.module), low.folded), ([1, 1, 0], 2));
    assert_eq!(run(&low.module, 5).unwrap()[1], 6);
}

#[test]
fn a_setting_must_fit_its_constant() {
    let module = fixture("cases/constant-through-variables.spv");
    let error =
        |settings: &[(u32, Setting)]| specialize(&module, settings).unwrap_err().to_string();
    assert_eq!(
        error(&[(7, Setting::Int(-1))]),
        "specialization constant 7 cannot be -1: it is an integer from 0 to 4294967295"
    );
    assert!(error(&[(7, Setting::Float(1.0))]).contains("cannot be 1.0"));
    assert!(error(&[(7, Setting::Int(1)); 2]).contains("set twice"));
}
