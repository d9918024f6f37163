//! What the source view says of single instructions, and where it may move them.

use testkit::assemble::example;

use super::source_of;

const DECLARATIONS: &str = "
    %int = OpTypeInt 32 1
    %float = OpTypeFloat 32
    %one = OpConstant %uint 1
    %two = OpConstant %uint 2
    %zero = OpConstant %uint 0
    %to_local = OpTypePointer Function %uint
    %to_shared = OpTypePointer Workgroup %uint
    %to_flag = OpTypePointer Private %bool
    %x = OpVariable %to_shared Workgroup
    %y = OpVariable %to_shared Workgroup
    %flag = OpVariable %to_flag Private
    %takes_pointer = OpTypeFunction %uint %to_local
";

/// The lines of `main`, whose first block is `code`, without indentation. Ids that are numbers get no debug name.
fn lines_with(functions: &str, code: &str) -> Vec<String> {
    let text = format!(
        "{DECLARATIONS}{functions}\n%main = OpFunction %void None %action\n%entry = OpLabel\n{code}\nOpReturn\nOpFunctionEnd"
    );
    let mut module = testkit::raw::Module::parse(&example(&text)).unwrap();
    let is_number = |word: u32| (word as u8).is_ascii_digit();
    module
        .globals
        .retain(|it| it.opcode != spirv::Op::Name as u16 || !is_number(it.args[1]));
    let source = source_of(&module.assemble());
    // The names that are made up are replaced by `_1`, `_2` and so on.
    let mut names: Vec<&str> = Vec::new();
    for word in source.split(|it: char| !it.is_alphanumeric() && it != '_') {
        if word.starts_with('_')
            && !names.contains(&word)
            && source.split_once("fn main").unwrap().1.contains(word)
        {
            names.push(word);
        }
    }
    let body = source
        .split_once("fn main() {\n")
        .unwrap()
        .1
        .strip_suffix("}\n")
        .unwrap();
    let body = (1..)
        .zip(names)
        .fold(body.to_owned(), |body, (number, name)| {
            body.replace(name, &format!("_{number}"))
        });
    body.lines().map(|it| it.trim().to_owned()).collect()
}

pub(super) fn lines(code: &str) -> Vec<String> {
    lines_with("", code)
}

#[test]
fn a_read_stays_before_what_could_change_it() {
    for (between, statement) in [
        ("OpStore %x %one", "x = 1u;"),
        (
            "OpControlBarrier %two %two %zero",
            "controlBarrier(Workgroup, Workgroup, None);",
        ),
        (
            "%2 = OpAtomicIIncrement %uint %x %two %zero",
            "atomicIIncrement(&x, Workgroup, None);",
        ),
        (
            "%2 = OpAtomicLoad %uint %y %two %zero",
            "atomicLoad(&y, Workgroup, None);",
        ),
        ("!60000", "Op#60000();"),
    ] {
        let found = lines(&format!("%1 = OpLoad %uint %x\n{between}\nOpStore %y %1"));
        assert_eq!(found, ["let _1: u32 = x;", statement, "y = _1;"]);
    }
}

#[test]
fn shared_memory_is_read_as_often_as_the_module_reads_it() {
    let twice = "%1 = OpLoad %uint %x\n%2 = OpIAdd %uint %1 %1\nOpStore %y %2";
    assert_eq!(lines(twice), ["let _1: u32 = x;", "y = _1 + _1;"]);
    assert_eq!(
        lines("%1 = OpLoad %uint %x Volatile"),
        ["load(&x, Volatile);"]
    );
    assert_eq!(
        lines("OpDecorate %x Volatile\n%1 = OpLoad %uint %x"),
        ["load(&x);"]
    );
    assert_eq!(
        lines("OpDecorate %x Volatile\nOpStore %x %one"),
        ["store(&x, 1u);"]
    );
}

#[test]
fn effects_keep_their_order_and_are_never_skipped() {
    let add = |id: u32| format!("%{id} = OpAtomicIAdd %uint %x %two %zero %one\n");
    let call = "atomicIAdd(&x, Workgroup, None, 1u)";
    let swapped = lines(&format!(
        "{}{}%3 = OpISub %uint %2 %1\nOpStore %y %3",
        add(1),
        add(2)
    ));
    assert_eq!(
        swapped,
        [
            format!("let _1: u32 = {call};"),
            format!("y = {call} - _1;")
        ]
    );
    let selected = lines(&format!(
        "{}%3 = OpSelect %uint %c %1 %one\nOpStore %y %3",
        add(1)
    ));
    assert_eq!(
        selected,
        [
            format!("let _1: u32 = {call};"),
            "y = undef ? _1 : 1u;".to_owned()
        ]
    );
    let vote =
        "%1 = OpGroupNonUniformElect %bool %two\n%2 = OpLogicalAnd %bool %c %1\nOpStore %flag %2";
    assert_eq!(
        lines(vote),
        [
            "let _1: bool = groupNonUniformElect(Workgroup);",
            "flag = undef && _1;"
        ]
    );
}

#[test]
fn a_call_takes_a_value_unless_it_writes_through_the_pointer() {
    let callee = |code: &str| {
        format!("%f = OpFunction %uint None %takes_pointer\n%p = OpFunctionParameter %to_local\n%start = OpLabel
            {code}\n%old = OpLoad %uint %p\nOpReturnValue %old\nOpFunctionEnd")
    };
    let caller = "%v = OpVariable %to_local Function\nOpStore %v %two\n%1 = OpLoad %uint %v
        %2 = OpFunctionCall %uint %f %v\n%3 = OpIAdd %uint %2 %1\nOpStore %y %3";
    assert_eq!(
        lines_with(&callee(""), caller),
        ["let v: u32 = 2u;", "y = f(v) + v;"]
    );
    let writing = lines_with(&callee("OpStore %p %one"), caller);
    assert_eq!(
        writing,
        ["var v: u32 = 2u;", "let _1: u32 = v;", "y = f(&v) + _1;"]
    );
}

#[test]
fn a_variable_can_change_through_a_pointer_that_was_made_from_it() {
    let found = lines(
        "%v = OpVariable %to_local Function\n%w = OpVariable %to_local Function\n%1 = OpSelect %to_local %c %v %w
        OpStore %v %two\n%2 = OpLoad %uint %v\nOpStore %1 %one\nOpStore %y %2",
    );
    assert_eq!(
        found[2..],
        [
            "v = 2u;",
            "let _1: u32 = v;",
            "*(undef ? &v : &w) = 1u;",
            "y = _1;"
        ]
    );
}

#[test]
fn an_operator_is_used_only_where_it_is_true() {
    for (instruction, expected) in [
        ("OpUDiv %uint %u %two", "u32 = u / 2u"),
        ("OpSDiv %int %s %s", "i32 = s / s"),
        ("OpSDiv %uint %u %u", "u32 = sDiv(u, u)"),
        ("OpSRem %int %s %s", "i32 = s % s"),
        ("OpSMod %int %s %s", "i32 = sMod(s, s)"),
        ("OpFMod %float %f %f", "f32 = fMod(f, f)"),
        ("OpIAdd %int %s %one", "i32 = s + 1"),
        ("OpIAdd %int %u %s", "i32 = i32(u + s)"),
        ("OpShiftRightLogical %uint %u %s", "u32 = u >> s"),
        (
            "OpShiftRightLogical %int %s %u",
            "i32 = shiftRightLogical(s, u)",
        ),
        ("OpSLessThan %bool %u %one", "bool = signed(u) < 1"),
        ("OpULessThan %bool %s %u", "bool = unsigned(s) < u"),
        ("OpFOrdLessThan %bool %f %f", "bool = f < f"),
        (
            "OpFUnordLessThan %bool %f %f",
            "bool = fUnordLessThan(f, f)",
        ),
        ("OpFUnordNotEqual %bool %f %f", "bool = f != f"),
        ("OpFOrdNotEqual %bool %f %f", "bool = fOrdNotEqual(f, f)"),
        ("OpConvertSToF %float %u", "f32 = convertSToF<f32>(u)"),
        ("OpBitcast %float %u", "f32 = bitcast<f32>(u)"),
        ("OpExtInst %int %glsl SMax %s %s", "i32 = max(s, s)"),
        ("OpExtInst %uint %glsl SMax %u %u", "u32 = sMax(u, u)"),
        (
            "OpFMul %float %f %f\nOpDecorate %r NoContraction",
            "f32 = @NoContraction(f * f)",
        ),
    ] {
        let found = lines(&format!(
            "%glsl = OpExtInstImport \"GLSL.std.450\"\n%u = OpLoad %uint %x\n%s = OpBitcast %int %u
            %f = OpConvertUToF %float %u\n%r = {instruction}\n%1 = OpGroupNonUniformAllEqual %bool %two %r\nOpStore %flag %1"
        ));
        assert_eq!(found[found.len() - 2], format!("let r: {expected};"));
    }
}

#[test]
fn an_unknown_instruction_keeps_what_may_be_its_operands() {
    let found = lines("%1 = OpLoad %uint %x\n!60000 %uint %2 %1\nOpStore %y %2");
    let [_, unknown, store] = &found[..] else {
        panic!("{found:?}")
    };
    let result = store.strip_prefix("y = %").unwrap().trim_end_matches(';');
    assert!(
        unknown.contains(&format!("/* u32 */, !{result}, ")) && unknown.ends_with("/* _1 */);"),
        "{unknown}"
    );
}

#[test]
fn an_unused_result_is_shown() {
    let found = lines("%1 = OpLoad %uint %x\n%2 = OpIAdd %uint %1 %one");
    assert_eq!(found, ["let _1: u32 = x + 1u;"]);
}

#[test]
fn a_new_value_renames_no_other() {
    let print = |inserted: &str| {
        let mut module = testkit::raw::Module::parse(&example(&format!(
            "{DECLARATIONS}%entry = OpLabel\n%1 = OpLoad %uint %x\n{inserted}
            %2 = OpIMul %uint %1 %1\n%3 = OpIAdd %uint %2 %2\n%4 = OpISub %uint %3 %3\nOpStore %y %4\nOpReturn"
        )))
        .unwrap();
        module
            .globals
            .retain(|it| it.opcode != spirv::Op::Name as u16);
        source_of(&module.assemble())
    };
    let (before, after) = (
        print(""),
        print("%5 = OpUDiv %uint %1 %two\nOpStore %x %5\nOpStore %x %5"),
    );
    assert!(
        before
            .lines()
            .all(|line| after.lines().any(|it| it == line)),
        "{before}{after}"
    );
    assert_eq!(after.lines().count(), before.lines().count() + 3);
}

#[test]
fn a_variable_that_is_passed_twice_is_passed_by_pointer() {
    let callee = "%takes_two = OpTypeFunction %uint %to_local %to_local
        %f = OpFunction %uint None %takes_two\n%p = OpFunctionParameter %to_local\n%q = OpFunctionParameter %to_local
        %start = OpLabel\nOpStore %q %one\n%new = OpLoad %uint %p\nOpReturnValue %new\nOpFunctionEnd";
    let caller = "%v = OpVariable %to_local Function\nOpStore %v %two\n%1 = OpFunctionCall %uint %f %v %v\nOpStore %y %1";
    assert_eq!(
        lines_with(callee, caller),
        ["var v: u32 = 2u;", "y = f(&v, &v);"]
    );
}

#[test]
fn cooperative_matrices_are_not_multiplied_by_a_star() {
    let declarations =
        "%matrix = OpTypeCooperativeMatrixKHR %float %two %two %two %zero\n%m = OpUndef %matrix";
    let found = lines_with(declarations, "%1 = OpFMul %matrix %m %m");
    assert!(found[0].contains("fMul("), "{found:?}");
}

#[test]
fn a_new_loop_renames_no_other_counter() {
    let print = |bounds: &[&str]| {
        let mut code = String::from("%block0 = OpLabel\n");
        for (n, bound) in bounds.iter().enumerate() {
            code += &format!(
                "OpBranch %head{n}\n%head{n} = OpLabel\n%i{n} = OpPhi %uint %zero %block{n} %next{n} %body{n}
                %test{n} = OpULessThan %bool %i{n} %{bound}\nOpLoopMerge %block{after} %body{n} None
                OpBranchConditional %test{n} %body{n} %block{after}\n%body{n} = OpLabel\nOpStore %x %i{n}
                %next{n} = OpIAdd %uint %i{n} %one\nOpBranch %head{n}\n%block{after} = OpLabel\n",
                after = n + 1
            );
        }
        let text = format!("{DECLARATIONS}{code}OpReturn");
        let mut module = testkit::raw::Module::parse(&example(&text)).unwrap();
        module
            .globals
            .retain(|it| it.opcode != spirv::Op::Name as u16);
        source_of(&module.assemble())
    };
    let (before, after) = (print(&["one", "two"]), print(&["zero", "one", "two"]));
    let kept = |line: &str| after.lines().any(|it| it == line);
    assert!(before.lines().all(kept), "{before}{after}");
}

#[test]
fn a_long_value_that_is_only_stored_gets_no_name() {
    let mut code = String::from("%1 = OpLoad %uint %x\n");
    for id in 2..22 {
        code += &format!("%{id} = OpIAdd %uint %{} %two\n", id - 1);
    }
    let found = lines(&format!("{code}OpStore %y %21"));
    assert_eq!(found, [format!("y = x{};", " + 2u".repeat(20))]);
}

#[test]
fn a_pointer_chain_that_stays_at_its_variable_names_it() {
    let found = lines(
        "%1 = OpPtrAccessChain %to_shared %x %zero\n%2 = OpPtrAccessChain %to_shared %x %one
        OpStore %1 %one\nOpStore %2 %two",
    );
    assert_eq!(found, ["x = 1u;", "(&x)[1] = 2u;"]);
}

#[test]
fn an_initializer_shows_addresses_and_strings() {
    let source = source_of(&example(
        "OpCapability Kernel\n%byte = OpTypeInt 8 0\n%three = OpConstant %uint 3\n%bytes = OpTypeArray %byte %three
        %h = OpConstant %byte 104\n%newline = OpConstant %byte 10\n%end = OpConstantNull %byte
        %greeting = OpConstantComposite %bytes %h %newline %end\n%numbers = OpConstantComposite %bytes %h %end %h
        %to_bytes = OpTypePointer CrossWorkgroup %bytes\n%to_pointer = OpTypePointer CrossWorkgroup %to_bytes
        %text = OpVariable %to_bytes CrossWorkgroup %greeting\n%table = OpVariable %to_bytes CrossWorkgroup %numbers
        %pointer = OpVariable %to_pointer CrossWorkgroup %text\n%entry = OpLabel\nOpReturn",
    ));
    for declaration in [
        r#"text: [u8; 3] = b"h\n\0";"#,
        "table: [u8; 3] = [104u8, 0u8, 104u8];",
        "pointer: *CrossWorkgroup [u8; 3] = &text;",
    ] {
        assert!(source.contains(declaration), "{source}");
    }
}

#[test]
fn a_variable_without_a_name_is_called_after_its_storage_class() {
    let mut module = testkit::raw::Module::parse(&example(
        "%pointer = OpTypePointer PushConstant %uint\n%v = OpVariable %pointer PushConstant\n%entry = OpLabel\nOpReturn",
    ))
    .unwrap();
    module
        .globals
        .retain(|it| it.opcode != spirv::Op::Name as u16);
    assert!(source_of(&module.assemble()).contains("> pushConstant: u32;"));
}

#[test]
fn the_order_of_decorations_and_requirements_does_not_show() {
    let mut lines = [
        "OpCapability Int64",
        "OpCapability Float64",
        "OpExtension \"SPV_KHR_16bit_storage\"",
        "OpExtension \"SPV_KHR_8bit_storage\"",
        "OpExecutionMode %main DenormPreserve 32",
        "OpExecutionMode %main RoundingModeRTE 32",
        "OpDecorate %buffer DescriptorSet 1",
        "OpDecorate %buffer Binding 2",
    ];
    let source = |lines: &[&str]| {
        source_of(&example(&format!(
            "{}
            %block = OpTypeStruct %uint
            %to_block = OpTypePointer StorageBuffer %block
            %buffer = OpVariable %to_block StorageBuffer
            %entry = OpLabel
            OpReturn",
            lines.join("\n")
        )))
    };
    let text = source(&lines);
    assert!(text.contains("@Binding(2) @DescriptorSet(1)"), "{text}");
    lines.reverse();
    let debug_extension = ["OpExtension \"SPV_KHR_non_semantic_info\""];
    assert_eq!(source(&[&lines[..], &debug_extension].concat()), text);
}
