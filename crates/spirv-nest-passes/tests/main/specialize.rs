use spirv_nest::analysis::Folding;
use spirv_nest::{Constant, Extent, Id, Module, Opcode};
use spirv_nest_passes::{Setting, bound_loops, spec_id_named, specialize};
use testkit::assemble::example;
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
        // Constants are not followed through the variables and calls of code that can never run.
        let folding = Folding::new(&result);
        let mut conditions = result
            .functions()
            .flat_map(|it| it.blocks())
            .filter(|&it| folding.can_run(it))
            .filter_map(|it| it.condition());
        assert!(
            !conditions.any(|it| variant.words[3] > it.0 && it.0 >= words[3]),
            "seed {seed}"
        );

        // The constants may make a loop endless. If the limit makes no difference to the result,
        // they have not.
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
    assert!(
        error(&[(7, Setting::Int(-1))])
            .ends_with("cannot be -1: it is an integer from 0 to 4294967295")
    );
    assert!(error(&[(7, Setting::Float(1.5))]).contains("cannot be 1.5"));
    assert!(error(&[(7, Setting::Int(1)); 2]).contains("set twice"));
}

/// A module with these declarations.
fn declaring(declarations: &str) -> Module<'static> {
    let words = example(&format!("{declarations}\n%entry = OpLabel\nOpReturn"));
    Module::from_words(&words).unwrap().into_owned()
}

/// `settings` are as on the command line: `0=1 2=true`.
fn with(module: &Module<'_>, settings: &str) -> Result<Module<'static>, String> {
    let settings = settings.split(' ').map(|it| {
        let (spec_id, value) = it.split_once('=').unwrap();
        Ok((spec_id.parse().unwrap(), value.parse()?))
    });
    let settings: Vec<(u32, Setting)> = settings.collect::<Result<_, String>>()?;
    (specialize(module, &settings).map(|it| it.module)).map_err(|it| it.to_string())
}

fn named(module: &Module<'_>, name: &str) -> Id {
    let mut ids = module.instructions().filter_map(|it| it.result_id());
    ids.find(|&id| module.name(id) == Some(name)).unwrap()
}

#[test]
fn text_is_rounded_once_or_refused() {
    const HALF: &str = "OpTypeFloat 16";
    const BRAIN: &str = "OpTypeFloat 16 0";
    const FLOAT: &str = "OpTypeFloat 32";
    const DOUBLE: &str = "OpTypeFloat 64";
    const CHAR: &str = "OpTypeInt 8 1";
    const ULONG: &str = "OpTypeInt 64 0";
    for (ty, text, expected) in [
        (HALF, "inf", Ok(0x7C00)),
        (HALF, "-INF", Ok(0xFC00)),
        (HALF, "nan", Ok(0x7E00)),
        (HALF, "1.0hf", Ok(0x3C00)),
        (HALF, "-0", Ok(0x8000)),
        (HALF, "6e-8", Ok(1)),
        (HALF, "65519.99999999999999999", Ok(0x7BFF)),
        // A tie rounds to even. A number just above the tie rounds up, though no `f64` can
        // represent the difference.
        (HALF, "1.00048828125", Ok(0x3C00)),
        (HALF, "1.00048828125000000000001", Ok(0x3C01)),
        (HALF, "1.00146484375", Ok(0x3C02)),
        (HALF, "1.00146484374999999999999", Ok(0x3C01)),
        (HALF, "65520", Err("does not fit a 16-bit float")),
        (HALF, "70000", Err("largest value is 65504")),
        (HALF, "1e30", Err("does not fit")),
        (HALF, "1e-8", Err("would become 0")),
        (HALF, "true", Err("it is a float")),
        (BRAIN, "1.5", Ok(0x3FC0)),
        (BRAIN, "1.00390625000000000000001", Ok(0x3F81)),
        (BRAIN, "3.4e38", Err("does not fit a bfloat16")),
        ("OpTypeFloat 8 4214", "1", Err("Float8E4M3EXT")),
        ("OpTypeFloat 8 4215", "1", Err("Float8E5M2EXT")),
        (FLOAT, "1.0f", Ok(0x3F80_0000)),
        (FLOAT, "3.4028235e38", Ok(0x7F7F_FFFF)),
        (FLOAT, "1.00000005960464477539062500001", Ok(0x3F80_0001)),
        (FLOAT, "1152921573326323713", Ok(0x5D80_0001)),
        (FLOAT, "1e300", Err("does not fit a 32-bit float")),
        (FLOAT, "-1e-300", Err("would become 0")),
        (DOUBLE, "0.1lf", Ok(0.1_f64.to_bits())),
        (DOUBLE, "0e999999999999999999999", Ok(0)),
        (DOUBLE, "1e999", Err("out of the range")),
        (DOUBLE, "1e-999", Err("out of the range")),
        (CHAR, "-0x10", Ok(0xF0)),
        (CHAR, "+4u", Ok(4)),
        (CHAR, "0X1F", Ok(31)),
        (CHAR, "1e2", Ok(100)),
        (CHAR, "128", Err("from -128 to 127")),
        (CHAR, "1.00000000000000000001", Err("an integer")),
        (CHAR, "inf", Err("an integer")),
        (CHAR, "1.5u", Err("not true, false or a number")),
        (CHAR, "010", Err("may be octal")),
        (CHAR, "0x-1", Err("not true, false or a number")),
        ("OpTypeInt 16 0", "65536", Err("from 0 to 65535")),
        (ULONG, "9007199254740993.0", Ok(9_007_199_254_740_993)),
        (ULONG, "0xffffffffffffffffull", Ok(u64::MAX)),
        (ULONG, "1e20", Err("an integer")),
    ] {
        let default = if ty.contains("64") { "0 0" } else { "0" };
        let module = declaring(&format!(
            "%ty = {ty}\nOpDecorate %it SpecId 0\n%it = OpSpecConstant %ty {default}"
        ));
        let bits = with(&module, &format!("0={text}"))
            .map(|it| it.scalar(named(&it, "it")).unwrap().bits());
        match (bits, expected) {
            (Err(error), Err(cause)) => assert!(error.contains(cause), "{text}: {error}"),
            (bits, expected) => assert_eq!(bits, expected.map_err(String::from), "{text}"),
        }
    }
    assert_eq!("TRUE".parse(), Ok(Setting::Bool(true)));
}

#[test]
fn a_32_bit_float_is_what_rust_parses() {
    let module = fixture("values/half.spv");
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        // Just above or below the tie between two neighbours.
        let low = f32::from_bits(rng.u32(1..0x7F7F_FFFF));
        let tie = f64::from(low).midpoint(low.next_up().into());
        let text = format!("{tie:.digits$e}", digits = rng.usize(17..40));
        let result = with(&module, &format!("1={text}")).unwrap();
        let bits = result.scalar(named(&result, "F")).unwrap().bits();
        assert_eq!(
            bits,
            u64::from(text.parse::<f32>().unwrap().to_bits()),
            "{text}"
        );
    }
}

#[test]
fn an_array_must_still_fit_its_layout_and_its_uses() {
    let array = "OpDecorate %length SpecId 0\n%length = OpSpecConstant %uint 2
                 %array = OpTypeArray %uint %length";
    let laid_out = "OpDecorate %array ArrayStride 4\nOpMemberDecorate %struct 0 Offset 0";
    for (declarations, code, fitting, unfit, problem) in [
        (
            format!(
                "{laid_out}\nOpMemberDecorate %struct 1 Offset 16\n%struct = OpTypeStruct %array %uint"
            ),
            "",
            "0=4",
            "0=5",
            "is at byte 16",
        ),
        (
            format!(
                "{laid_out}\nOpDecorate %all ArrayStride 12\n%struct = OpTypeStruct %array
                     %all = OpTypeRuntimeArray %struct"
            ),
            "",
            "0=3",
            "0=4",
            "are 12 bytes apart",
        ),
        (
            String::new(),
            "%list = OpCompositeConstruct %array %n %n",
            "0=2",
            "0=3",
            "lists 2",
        ),
        (
            "%any = OpUndef %array".into(),
            "%last = OpCompositeExtract %uint %any 1",
            "0=9",
            "0=1",
            "has the index 1",
        ),
    ] {
        let words = example(&format!(
            "{array}\n{declarations}\n%entry = OpLabel\n{code}\nOpReturn"
        ));
        let module = Module::from_words(&words).unwrap();
        with(&module, fitting).unwrap();
        let error = with(&module, unfit).unwrap_err();
        assert!(
            error.contains(problem) && error.contains("constant 0"),
            "{error}"
        );
    }
}

#[test]
fn a_size_must_be_positive() {
    for name in ["values/zero-size.spv", "values/zero-size-id.spv"] {
        let module = fixture(name);
        for (settings, cause) in [
            (
                "0=0",
                "an array length must be positive, but would be 0 with constant 0 (LIGHTS) = 0",
            ),
            ("0=-1", "an array length must be positive, but would be -1"),
            ("1=0", "a workgroup size must be positive, but would be 0"),
        ] {
            let error = with(&module, settings).unwrap_err();
            assert!(error.contains(cause), "{name}: {error}");
        }
        let fixed = with(&module, "0=1 1=64").unwrap();
        let size = fixed.entry_points().next().unwrap().workgroup_size();
        assert_eq!(size, Some([64, 1, 1].map(Extent::Fixed)));
    }
}

#[test]
fn a_computed_size_must_be_positive() {
    let module = declaring(
        "OpDecorate %a SpecId 0
        OpDecorate %b SpecId 1
        OpDecorate %d SpecId 2
        OpDecorate %unset SpecId 3
        OpDecorate %size BuiltIn !25 ; WorkgroupSize
        %vec = OpTypeVector %uint 3
        %1 = OpConstant %uint 1
        %a = OpSpecConstant %uint 8
        %b = OpSpecConstant %uint 4
        %d = OpSpecConstant %uint 1
        %unset = OpSpecConstant %uint 0
        %less = OpSpecConstantOp %uint ISub %a %b
        %parts = OpSpecConstantComposite %vec %1 %less %1
        %size = OpSpecConstantOp %vec IMul %parts %parts
        %part = OpSpecConstantOp %uint CompositeExtract %parts 1
        %length = OpSpecConstantOp %uint UDiv %part %d
        %array = OpTypeArray %uint %length
        %other = OpTypeArray %uint %unset",
    );
    for (settings, cause) in [
        (
            "0=4",
            "be 0 with constant 0 (a) = 4 and constant 1 (b) at its default",
        ),
        ("0=3 1=5", "would be -2"),
        ("2=0", "would be undefined"),
        ("3=0", "constant 3 (unset) = 0"),
        ("0=65536 1=0", "a workgroup size"),
    ] {
        let error = with(&module, settings).unwrap_err();
        assert!(error.contains(cause), "{settings}: {error}");
    }
    assert!(with(&module, "0=4 1=3").is_ok());
}

/// A constant by value, or `None` if it is still a specialization constant.
fn spelled(module: &Module<'_>, id: Id) -> Option<String> {
    Some(match module.constant(id)? {
        Constant::Scalar(value) => value.to_string(),
        Constant::Composite(parts) => {
            let parts: Vec<String> = parts
                .iter()
                .map(|it| spelled(module, it).unwrap())
                .collect();
            format!("({})", parts.join(" "))
        }
        other => panic!("{other:?}"),
    })
}

#[test]
fn every_operation_that_a_shader_may_specialize_is_folded() {
    const OPERANDS: &str = "OpDecorate %7 SpecId 0
        OpDecorate %yes SpecId 1
        OpDecorate %2.5 SpecId 2
        OpDecorate %open SpecId 3
        %int = OpTypeInt 32 1
        %long = OpTypeInt 64 1
        %float = OpTypeFloat 32
        %double = OpTypeFloat 64
        %vec = OpTypeVector %int 2
        %bvec = OpTypeVector %bool 2
        %inner = OpTypeStruct %int %vec
        %outer = OpTypeStruct %bool %inner
        %7 = OpSpecConstant %int 0
        %open = OpSpecConstant %int 0
        %yes = OpSpecConstantFalse %bool
        %2.5 = OpSpecConstant %float 0
        %no = OpConstantFalse %bool
        %0 = OpConstant %int 0
        %2 = OpConstant %int 2
        %32 = OpConstant %int 32
        %-9 = OpConstant %int 4294967287
        %u = OpSpecConstantComposite %vec %7 %-9
        %v = OpConstantComposite %vec %2 %2
        %zeros = OpConstantNull %vec
        %mixed = OpSpecConstantComposite %vec %7 %open
        %mask = OpSpecConstantComposite %bvec %no %yes
        %record = OpSpecConstantComposite %inner %7 %u
        %null = OpConstantNull %outer
        %nest = OpSpecConstantOp %outer CompositeInsert %record %null 1";
    for (operation, expected) in [
        ("%long SConvert %-9", Some("-9")),
        ("%long UConvert %-9", Some("4294967287")),
        ("%double FConvert %2.5", Some("2.5")),
        ("%float QuantizeToF16 %2.5", Some("2.5")),
        ("%vec SNegate %u", Some("(-7 9)")),
        ("%vec Not %u", Some("(-8 8)")),
        ("%vec IAdd %u %v", Some("(9 -7)")),
        ("%vec ISub %u %v", Some("(5 -11)")),
        ("%vec IMul %u %zeros", Some("(0 0)")),
        ("%vec UDiv %u %v", Some("(3 2147483643)")),
        ("%vec SDiv %u %v", Some("(3 -4)")),
        ("%vec UMod %u %v", Some("(1 1)")),
        ("%int SRem %7 %2", Some("1")),
        ("%int SMod %7 %2", Some("1")),
        ("%vec ShiftRightLogical %u %v", Some("(1 1073741821)")),
        ("%vec ShiftRightArithmetic %u %v", Some("(1 -3)")),
        ("%vec ShiftLeftLogical %u %v", Some("(28 -36)")),
        ("%vec BitwiseOr %u %v", Some("(7 -9)")),
        ("%vec BitwiseXor %u %v", Some("(5 -11)")),
        ("%vec BitwiseAnd %u %v", Some("(2 2)")),
        ("%vec VectorShuffle %mixed %u 3 0", Some("(-9 7)")),
        ("%int CompositeExtract %mixed 0", Some("7")),
        ("%vec CompositeExtract %nest 1 1", Some("(7 -9)")),
        ("%inner CompositeExtract %nest 1", Some("(7 (7 -9))")),
        ("%vec CompositeInsert %2 %mixed 1", Some("(7 2)")),
        (
            "%outer CompositeInsert %2 %nest 1 1 0",
            Some("(false (7 (2 -9)))"),
        ),
        ("%bvec LogicalOr %mask %mask", Some("(false true)")),
        ("%bool LogicalAnd %yes %no", Some("false")),
        ("%bvec LogicalNot %mask", Some("(true false)")),
        ("%bool LogicalEqual %yes %no", Some("false")),
        ("%bool LogicalNotEqual %yes %no", Some("true")),
        ("%vec Select %mask %u %v", Some("(2 -9)")),
        ("%vec Select %yes %u %mixed", Some("(7 -9)")),
        ("%outer Select %yes %nest %null", Some("(false (7 (7 -9)))")),
        ("%bvec IEqual %u %v", Some("(false false)")),
        ("%bvec INotEqual %u %v", Some("(true true)")),
        ("%bvec ULessThan %u %v", Some("(false false)")),
        ("%bvec SLessThan %u %v", Some("(false true)")),
        ("%bvec UGreaterThan %u %v", Some("(true true)")),
        ("%bvec SGreaterThan %u %v", Some("(true false)")),
        ("%bvec ULessThanEqual %u %v", Some("(false false)")),
        ("%bvec SLessThanEqual %u %v", Some("(false true)")),
        ("%bvec UGreaterThanEqual %u %v", Some("(true true)")),
        ("%bvec SGreaterThanEqual %u %v", Some("(true false)")),
        ("%vec IAdd %u %mixed", None),
        ("%int SDiv %7 %0", None),
        ("%vec UMod %u %zeros", None),
        ("%vec SMod %u %v", None),
        ("%int ShiftLeftLogical %7 %32", None),
        ("%vec VectorShuffle %u %v 0 4294967295", None),
    ] {
        let module = declaring(&format!("{OPERANDS}\n%it = OpSpecConstantOp {operation}"));
        let result = with(&module, "0=7 1=true 2=2.5").unwrap();
        assert_eq!(
            spelled(&result, named(&result, "it")).as_deref(),
            expected,
            "{operation}"
        );
        assert!(spirv_nest::check(&result).is_empty(), "{operation}");
    }
}

#[test]
fn only_the_constant_that_was_not_set_stays() {
    let result = with(&fixture("values/freeze-some.spv"), "0=false 2=4").unwrap();
    let open: Vec<_> = result.spec_constants().map(|it| it.spec_id).collect();
    assert_eq!(open, [Some(1)]);
}

#[test]
fn a_name_must_lead_to_one_spec_id() {
    let module = declaring(
        "OpDecorate %a SpecId 4
        OpDecorate %b SpecId 4
        OpDecorate %d SpecId 5
        %a = OpSpecConstant %uint 0
        %b = OpSpecConstantTrue %bool
        %d = OpSpecConstant %uint 0
        %sum = OpSpecConstantOp %uint IAdd %a %d",
    );
    assert_eq!(spec_id_named(&module, "b").unwrap(), Some(4));
    assert_eq!(spec_id_named(&module, "main").unwrap(), None);
    assert!(
        spec_id_named(&module, "sum")
            .unwrap_err()
            .to_string()
            .contains("no SpecId")
    );
    let mut editor = spirv_nest::Editor::new(&module);
    editor.globals().set_name(named(&module, "d"), "a").unwrap();
    let error = spec_id_named(&editor.finish().unwrap(), "a").unwrap_err();
    assert!(error.to_string().contains("[4, 5]"), "{error}");

    // A setting goes to each constant that has its `SpecId`, and must fit them all.
    assert_eq!(
        with(&module, "4=1 5=2").unwrap().spec_constants().count(),
        0
    );
    assert!(
        with(&module, "4=2")
            .unwrap_err()
            .contains("4 (b) cannot be 2")
    );
}

#[test]
fn constants_pass_through_the_calls_of_a_compiled_shader() {
    let module = fixture("values/through-calls.spv");
    for (setting, expected) in [("0=1", 15), ("0=3", 12)] {
        let result = with(&module, setting).unwrap();
        assert_eq!(count(&result, &[Opcode::BranchConditional]), 0, "{setting}");
        assert_eq!(run(&result, 5).unwrap()[1], expected, "{setting}");
    }
}

/// Each branch can be folded only once the store in the previous one is known to be dead.
#[test]
fn a_chain_of_dependent_branches_is_folded_whole() {
    const LENGTH: usize = 300;
    let mut text = String::from(
        "OpDecorate %setting SpecId 0
        %setting = OpSpecConstantFalse %bool
        %ptr = OpTypePointer Function %bool
        %entry = OpLabel
        %flag = OpVariable %ptr Function
        OpStore %flag %setting",
    );
    for n in 0..LENGTH {
        text += &format!(
            "
            %seen{n} = OpLoad %bool %flag
            OpSelectionMerge %merge{n} None
            OpBranchConditional %seen{n} %merge{n} %else{n}
            %else{n} = OpLabel
            OpStore %flag %c
            OpBranch %merge{n}
            %merge{n} = OpLabel"
        );
    }
    let words = example(&(text + "\nOpReturn"));
    let module = Module::from_words(&words).unwrap();
    for (setting, folded) in [(true, LENGTH), (false, 1)] {
        let result = specialize(&module, &[(0, Setting::Bool(setting))]).unwrap();
        let left = count(&result.module, &[Opcode::BranchConditional]);
        assert_eq!((result.folded, left), (folded, LENGTH - folded));
    }
}
