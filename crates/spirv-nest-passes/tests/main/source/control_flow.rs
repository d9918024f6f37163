//! How the source view writes switches, loop variables, and functions that it cannot nest.

use testkit::assemble::example;

use super::examples::lines;
use super::source_of;

/// The lines of `main` as one, with a space between them and without their remarks.
fn statements(code: &str) -> String {
    let lines = lines(code);
    Vec::from_iter(lines.iter().filter_map(|it| it.split(" // ").next())).join(" ")
}

/// A loop around a switch with the operands `targets`. The block `%skip` only continues, `%store` falls through into
/// it, and `%other` leaves the switch.
fn switch_in_loop(targets: &str) -> String {
    let text = statements(&format!(
        "OpBranch %head\n%head = OpLabel\nOpLoopMerge %done %latch None\nOpBranch %body
        %body = OpLabel\nOpSelectionMerge %merge None\nOpSwitch %n {targets}
        %store = OpLabel\nOpStore %x %one\nOpBranch %skip\n%skip = OpLabel\nOpBranch %latch
        %other = OpLabel\nOpStore %x %two\nOpBranch %merge
        %merge = OpLabel\nOpBranch %done\n%latch = OpLabel\nOpBranch %head\n%done = OpLabel"
    ));
    let cases = text.strip_prefix("loop { switch undef { ").expect(&text);
    cases.strip_suffix(" } break; }").expect(&text).to_owned()
}

#[test]
fn a_case_comes_right_before_the_one_that_it_falls_into() {
    assert_eq!(
        switch_in_loop("%store 1 %other 2 %skip"),
        "case 1u { x = 2u; } default { x = 1u; fallthrough; } case 2u { continue; }"
    );
    assert_eq!(
        switch_in_loop("%skip 1 %store 2 %other"),
        "case 2u { x = 2u; } case 1u { x = 1u; fallthrough; } default { continue; }"
    );
}

#[test]
fn the_default_comes_last() {
    assert_eq!(
        switch_in_loop("%other 1 %store 2 %skip"),
        "case 1u { x = 1u; fallthrough; } case 2u { continue; } default { x = 2u; }"
    );
}

#[test]
fn a_switch_that_only_serves_to_be_left_is_a_block() {
    let switch_on = |selector: &str| {
        statements(&format!(
            "%1 = OpLoad %uint %x\nOpStore %x %1\nOpSelectionMerge %merge None\nOpSwitch {selector} %body
            %body = OpLabel\nOpBranchConditional %c %merge %rest
            %rest = OpLabel\nOpStore %y %one\nOpBranch %merge\n%merge = OpLabel"
        ))
    };
    assert_eq!(
        switch_on("%zero"),
        "x = x; once { if undef { break; } y = 1u; }"
    );
    assert!(switch_on("%1").contains("switch _1 { default { if undef { break; } y = 1u; } }"));
}

#[test]
fn the_temporary_of_a_swap_has_a_type() {
    let found = statements(
        "OpBranch %head\n%head = OpLabel
        %a = OpPhi %uint %one %entry %b %head\n%b = OpPhi %uint %two %entry %a %head\nOpStore %x %a
        OpLoopMerge %done %head None\nOpBranchConditional %c %head %done\n%done = OpLabel",
    );
    assert!(
        found.ends_with("let _1: u32 = a; a = b; b = _1; }"),
        "{found}"
    );
}

#[test]
fn the_next_value_of_a_variable_needs_no_name_of_its_own() {
    let mut module = testkit::raw::Module::parse(&example(
        "%one = OpConstant %uint 1\n%entry = OpLabel\nOpBranch %head
        %head = OpLabel\n%i = OpPhi %uint %one %entry %j %body\n%test = OpULessThan %bool %i %n
        OpLoopMerge %done %body None\nOpBranchConditional %test %body %done
        %body = OpLabel\n%j = OpIAdd %uint %i %one\nOpBranch %head\n%done = OpLabel\nOpReturn",
    ))
    .unwrap();
    assert!(source_of(&module.assemble()).contains("let j: u32 = i + 1u;"));
    for name in &mut module.globals {
        if name.opcode == spirv::Op::Name as u16 && name.args[1] == u32::from(b'j') {
            name.args[1] = b'i'.into();
        }
    }
    let source = source_of(&module.assemble());
    assert!(
        source.contains("i++") && !source.contains("i_1"),
        "{source}"
    );
}

/// The remarks on the first lines of a module's functions.
fn remarks(words: &[u32]) -> Vec<String> {
    let source = source_of(words);
    let heads = source.lines().filter(|it| it.starts_with("fn "));
    heads
        .map(|it| it.split_once(" // ").unwrap_or_default().1.to_owned())
        .collect()
}

#[test]
fn a_function_that_is_not_nested_says_why() {
    let unmerged = "%main = OpFunction %void None %action\n%entry = OpLabel\nOpBranchConditional %c %then %else
            %then = OpLabel\nOpBranch %end\n%else = OpLabel\nOpBranch %end\n%end = OpLabel\nOpReturn\nOpFunctionEnd\n";
    let irreducible =
        "%f = OpFunction %void None %action\n%start = OpLabel\nOpBranchConditional %c %a %b
        %a = OpLabel\nOpBranch %b\n%b = OpLabel\nOpBranch %a\nOpFunctionEnd";
    assert_eq!(
        remarks(&example(unmerged)),
        ["nesting inferred from the branches"]
    );
    assert_eq!(
        remarks(&example(&format!("{unmerged}{irreducible}"))),
        [
            "not nested: a loop in another function has more than one entry",
            "not nested: a loop has more than one entry"
        ]
    );
    assert_eq!(
        remarks(&example("%entry = OpLabel\nOpBranch %missing")),
        ["not nested: the module is invalid; see `spirv-nest check`"]
    );
    assert_eq!(
        remarks(&example(
            "%entry = OpLabel\nOpBranch %a\n%a = OpLabel\nOpBranchConditional %c %b %early
            %b = OpLabel\n%sum = OpIAdd %uint %n %n\nOpBranchConditional %c %a %late
            %early = OpLabel\n!60000\nOpBranch %end\n%late = OpLabel\n!60000 %sum\nOpBranch %end
            %end = OpLabel\nOpReturn"
        )),
        ["not nested: the module has an unknown instruction"]
    );
}
