//! `Folding` through control flow, memory and calls.

use std::fmt::Write;

use fastrand::Rng;
use spirv_nest::Id;
use spirv_nest::analysis::Folding;
use testkit::assemble::example;

use crate::support::{named, read};

/// Instructions are separated by `|` or by line breaks.
const DECLARATIONS: &str = "%no = OpConstantFalse %bool
    %0 = OpConstant %uint 0 | %1 = OpConstant %uint 1 | %2 = OpConstant %uint 2 | %3 = OpConstant %uint 3
    %vec = OpTypeVector %uint 2 | %record = OpTypeStruct %uint %vec | %zeros = OpConstantNull %record
    %ptr = OpTypePointer Function %uint | %record_ptr = OpTypePointer Function %record
    %binary = OpTypeFunction %uint %ptr %ptr | %unary = OpTypeFunction %uint %uint";

/// The folded value of `%it`. `%x` and `%y` are variables that start as 1 and 2, and `%r` is a
/// struct of zeros.
fn value_of_it(body: &str, functions: &str) -> Option<u64> {
    let text = format!(
        "{DECLARATIONS}
        %main = OpFunction %void None %action | %entry = OpLabel
        %x = OpVariable %ptr Function %1 | %y = OpVariable %ptr Function %2
        %r = OpVariable %record_ptr Function %zeros | %unset = OpVariable %ptr Function
        {body} | OpReturn | OpFunctionEnd | {functions}"
    );
    let words = example(&text.replace('|', "\n"));
    let module = read(&words);
    let value = Folding::new(&module).value(named(&module, "it"));
    value.map(|it| it.bits())
}

/// A function `%f` with the pointer parameters `%p` and `%q`.
fn by_pointer(body: &str) -> String {
    format!(
        "%f = OpFunction %uint None %binary | %p = OpFunctionParameter %ptr | %q = OpFunctionParameter %ptr
        %start = OpLabel | {body} | OpFunctionEnd"
    )
}

#[test]
fn only_executable_edges_count() {
    let branch = |condition: &str, result: &str| {
        format!(
            "OpBranchConditional {condition} %then %join | %then = OpLabel | OpStore %x %3 | OpBranch %join
            %join = OpLabel | {result}"
        )
    };
    for result in [
        "%it = OpLoad %uint %x",
        "%it = OpPhi %uint %1 %entry %3 %then",
    ] {
        assert_eq!(value_of_it(&branch("%no", result), ""), Some(1));
        assert_eq!(value_of_it(&branch("%c", result), ""), None);
    }
    // The store is dead only because the variable is constant, and the reverse. The loop has two entries.
    let irreducible =
        "OpBranchConditional %c %head %latch | %head = OpLabel | %it = OpLoad %uint %x
        %differs = OpINotEqual %bool %it %1 | OpBranchConditional %differs %then %latch
        %then = OpLabel | OpStore %x %3 | OpBranch %latch
        %latch = OpLabel | OpBranchConditional %c %head %exit | %exit = OpLabel";
    assert_eq!(value_of_it(irreducible, ""), Some(1));
}

#[test]
fn the_parts_of_a_variable_are_followed() {
    let store = |index: &str, part: &str| {
        let body = format!(
            "%to = OpAccessChain %ptr %r %1 {index} | OpStore %to %3
            %all = OpLoad %record %r | %it = OpCompositeExtract %uint %all {part}"
        );
        value_of_it(&body, "")
    };
    assert_eq!(
        ["0", "1 0", "1 1"].map(|it| store("%1", it)),
        [0, 0, 3].map(Some)
    );
    assert_eq!(["%n", "%3"].map(|it| store(it, "1 0")), [None, None]);
    assert_eq!(
        value_of_it("OpCopyMemory %x %y | %it = OpLoad %uint %x", ""),
        Some(2)
    );
    assert_eq!(value_of_it("%it = OpLoad %uint %unset", ""), None);
}

#[test]
fn every_other_write_or_escape_makes_memory_unknown() {
    for (write, expected) in [
        ("OpNop", Some(1)),
        ("%a = OpCopyObject %ptr @ | OpStore %a %3", Some(3)),
        ("OpStore @ %n", None),
        ("OpStore @ %1 !1", None),
        ("OpDecorate @ Volatile", None),
        (
            "%a = OpCopyObject %ptr @ | OpDecorate %a Volatile | OpStore %a %1",
            None,
        ),
        ("OpCopyMemorySized @ %y %1", None),
        ("OpLifetimeStart @ 0", None),
        ("%a = OpSelect %ptr %c @ @ | OpStore %a %3", None),
        ("%a = OpBitcast %ptr @ | OpStore %a %3", None),
        ("%a = OpPtrAccessChain %ptr @ %0 | OpStore %a %3", None),
        ("%a = OpConvertPtrToU %uint @", None),
        ("%a = OpAtomicIAdd %uint @ %1 %0 %1", None),
        (
            "%set = OpExtInstImport \"GLSL.std.450\" | %a = OpExtInst %uint %set !51 %n @",
            None,
        ),
    ] {
        let load = "%it = OpLoad %uint @";
        let local = format!("{write} | {load}").replace('@', "%x");
        assert_eq!(value_of_it(&local, ""), expected, "in a variable: {write}");

        let call = "%result = OpFunctionCall %uint %f %x %y";
        let callee = |body: String| by_pointer(&body.replace('@', "%p").replace("%y", "%q"));
        let inside = callee(format!("{write} | {load} | OpReturnValue %0"));
        assert_eq!(
            value_of_it(call, &inside),
            expected,
            "in the callee: {write}"
        );
        let after = format!("{call} | %it = OpLoad %uint %x");
        let found = value_of_it(&after, &callee(format!("{write} | OpReturnValue %0")));
        assert_eq!(found, expected, "after the call: {write}");
    }
    let member = "%a = OpAccessChain %ptr %r %0 | %it = OpLoad %uint %a";
    assert_eq!(value_of_it(member, ""), Some(0));
    assert_eq!(
        value_of_it(member, "OpMemberDecorate %record 0 Volatile"),
        None
    );
}

#[test]
fn relaxed_precision_keeps_only_what_fits_16_bits() {
    for (stored, expected) in [("%3", Some(1)), ("%big", None)] {
        for relaxed in ["%x", "%seen", "%it"] {
            let body = format!(
                "%big = OpConstant %uint 65536 | OpDecorate {relaxed} RelaxedPrecision
                OpStore %x {stored} | %seen = OpLoad %uint %x | %it = OpUGreaterThan %bool %seen %1"
            );
            assert_eq!(value_of_it(&body, ""), expected, "{stored} {relaxed}");
        }
    }
}

#[test]
fn aliased_parameters_are_unknown() {
    let f = by_pointer("OpStore %q %3 | %seen = OpLoad %uint %p | OpReturnValue %seen");
    assert_eq!(
        value_of_it("%it = OpFunctionCall %uint %f %x %y", &f),
        Some(1)
    );
    assert_eq!(value_of_it("%it = OpFunctionCall %uint %f %x %x", &f), None);
    let forwarding = format!(
        "{f} | %g = OpFunction %uint None %binary | %a = OpFunctionParameter %ptr | %b = OpFunctionParameter %ptr
        %first = OpLabel | %inner = OpFunctionCall %uint %f %a %b | OpReturnValue %inner | OpFunctionEnd"
    );
    assert_eq!(
        value_of_it("%it = OpFunctionCall %uint %g %x %y", &forwarding),
        Some(1)
    );
    assert_eq!(
        value_of_it("%it = OpFunctionCall %uint %g %x %x", &forwarding),
        None
    );
}

#[test]
fn a_parameter_is_known_if_all_callers_agree() {
    let f = "%f = OpFunction %uint None %unary | %it = OpFunctionParameter %uint
        %start = OpLabel | OpReturnValue %it | OpFunctionEnd";
    let second_call = |condition| {
        format!(
            "OpBranchConditional {condition} %then %join | %then = OpLabel
            %b = OpFunctionCall %uint %f %3 | OpBranch %join | %join = OpLabel"
        )
    };
    for (rest, expected) in [
        ("%b = OpFunctionCall %uint %f %1", Some(1)),
        (&second_call("%no"), Some(1)),
        (&second_call("%c"), None),
        ("OpDecorate %f LinkageAttributes \"f\" !0", None),
        ("OpEntryPoint Kernel %f \"f\"", None),
        ("%b = OpGetKernelWorkGroupSize %uint %f %x %1 %1", None),
    ] {
        let body = format!("%a = OpFunctionCall %uint %f %1 | {rest}");
        assert_eq!(value_of_it(&body, f), expected, "{rest}");
    }
}

#[test]
fn recursion_and_linkage_limit_what_a_call_returns() {
    let call = "%it = OpFunctionCall %uint %f %1";
    let recursive = |argument: &str| {
        format!(
            "OpCapability Kernel | %f = OpFunction %uint None %unary | %a = OpFunctionParameter %uint
            %start = OpLabel | %next = OpIAdd %uint %a %1 | OpBranchConditional %c %again %done
            %again = OpLabel | %b = OpFunctionCall %uint %f {argument} | OpReturnValue %b
            %done = OpLabel | OpReturnValue %next | OpFunctionEnd"
        )
    };
    assert_eq!(value_of_it(call, &recursive("%a")), Some(2));
    assert_eq!(value_of_it(call, &recursive("%next")), None);
    for (linkage, expected) in [("!0", Some(3)), ("!2", None)] {
        let f = format!(
            "OpDecorate %f LinkageAttributes \"f\" {linkage} | %f = OpFunction %uint None %unary
            %a = OpFunctionParameter %uint | %start = OpLabel | OpReturnValue %3 | OpFunctionEnd"
        );
        assert_eq!(value_of_it(call, &f), expected);
    }
}

#[test]
fn a_long_chain_of_calls_needs_no_stack() {
    const DEPTH: usize = 3000;
    let mut functions = String::new();
    for n in 0..=DEPTH {
        let result = match n {
            DEPTH => format!("OpLoad %uint %q{n}"),
            _ => format!("OpFunctionCall %uint %f{} %p{n} %q{n}", n + 1),
        };
        functions += &format!(
            "%f{n} = OpFunction %uint None %binary | %p{n} = OpFunctionParameter %ptr | %q{n} = OpFunctionParameter %ptr
            %start{n} = OpLabel | %v{n} = {result} | OpReturnValue %v{n} | OpFunctionEnd\n"
        );
    }
    assert_eq!(
        value_of_it("%it = OpFunctionCall %uint %f0 %x %y", &functions),
        Some(2)
    );
}

/// Functions with arbitrary control flow graphs that pass their variables to each other, sometimes
/// the same variable twice. A Private counter, which `Folding` does not track, decides some
/// branches and bounds the loops.
fn random_program(rng: &mut Rng) -> String {
    const FUNCTIONS: usize = 4;
    const BLOCKS: usize = 5;
    let mut text = format!(
        "{DECLARATIONS} | %private = OpTypePointer Private %uint | %clock = OpVariable %private Private %0
        %limit = OpConstant %uint 12\n"
    );
    for f in 0..FUNCTIONS {
        let mut line =
            |line: String| writeln!(text, "{}", line.replace('#', &format!("%f{f}."))).unwrap();
        line(match f {
            0 => "%main = OpFunction %void None %action | #entry = OpLabel
                #v0 = OpVariable %ptr Function %0 | #v1 = OpVariable %ptr Function %1"
                .into(),
            _ => format!(
                "%f{f} = OpFunction %uint None %binary
                #v0 = OpFunctionParameter %ptr | #v1 = OpFunctionParameter %ptr | #entry = OpLabel"
            ),
        });
        line("#v2 = OpVariable %ptr Function %2 | OpBranch #0".into());
        for b in 0..BLOCKS {
            let [x, y, z] = [(); 3].map(|()| rng.usize(..3));
            line(format!("#{b} = OpLabel"));
            line(match rng.usize(..4) {
                0 | 1 if f + 1 < FUNCTIONS => {
                    format!(
                        "#a{b} = OpFunctionCall %uint %f{} #v{x} #v{y}",
                        rng.usize(f + 1..FUNCTIONS)
                    )
                }
                2 => format!("#a{b} = OpLoad %uint #v{x}"),
                _ => format!("#a{b} = OpCopyObject %uint %{x}"),
            });
            line(format!(
                "OpStore #v{z} #a{b} | #s{b} = OpLoad %uint #v{}",
                rng.usize(..3)
            ));
            let [p, q, r] = [(); 3].map(|()| rng.usize(b + 1..=BLOCKS));
            line(match rng.usize(..4) {
                0 => format!(
                    "#t{b} = OpLoad %uint %clock | #u{b} = OpIAdd %uint #t{b} %1 | OpStore %clock #u{b}
                    #c{b} = OpULessThan %bool #t{b} %limit | OpBranchConditional #c{b} #{} #{p}",
                    rng.usize(..BLOCKS)
                ),
                _ => format!("OpSwitch #s{b} #{p} 1 #{q} 2 #{r}"),
            });
        }
        let exit = if f == 0 {
            "OpReturn"
        } else {
            "OpReturnValue #result"
        };
        line(format!(
            "#{BLOCKS} = OpLabel | #result = OpLoad %uint #v{} | {exit} | OpFunctionEnd",
            rng.usize(..3)
        ));
    }
    text.replace('|', "\n")
}

#[test]
fn the_interpreter_takes_only_the_edges_that_folding_allows() {
    let mut decided_in_callees = 0;
    for seed in 0..400 {
        let words = example(&random_program(&mut Rng::with_seed(seed)));
        let module = read(&words);
        let folding = Folding::new(&module);
        let block = |label| module.block_of(module.definition(Id(label))?);
        for (from, to) in testkit::interpret::trace(&words, &mut []).unwrap() {
            assert!(folding.can_run(block(to).unwrap()), "seed {seed}");
            if let Some(edge) = block(from).and_then(|it| folding.taken_edge(it)) {
                assert_eq!(edge.label(), Id(to), "seed {seed}");
                decided_in_callees += usize::from(edge.source().function().params().count() > 0);
            }
        }
    }
    assert!(decided_in_callees > 500, "{decided_in_callees}");
}
