//! The public analyses. Dominators and post-dominators are compared with slow reference
//! implementations in unit tests.

mod folding;
mod propagation;
mod stores;
mod trip_counts;

use spirv_nest::analysis::{CallGraph, Cfg, PostDominators, Uses};
use spirv_nest::{Id, Opcode};
use testkit::assemble::example;

use crate::support::{function, named, read};

#[test]
fn paths_reconverge_unless_one_returns() {
    let words = function(
        "10: BranchConditional 5 11 12; 11: Branch 12; 12: BranchConditional 5 13 14;
         13: Return; 14: Return; 15: Branch 12",
    );
    let module = read(&words);
    let function = module.functions().next().unwrap();
    let block = |label| function.block_with_label(Id(label)).unwrap().id();
    let cfg = Cfg::new(function);
    assert_eq!(cfg.predecessors(block(12)), [10, 11, 15].map(block));
    assert_eq!(cfg.immediate_dominator(block(12)), Some(block(10)));
    assert!(!cfg.is_reachable(block(15)) && !cfg.dominates(block(10), block(15)));
    assert!(cfg.reverse_postorder().take(3).eq([10, 11, 12].map(block)));

    let after = PostDominators::new(&cfg);
    assert_eq!(
        [10, 12].map(|it| after.immediate(block(it))),
        [Some(block(12)), None]
    );
}

#[test]
fn names_and_decorations_are_no_uses() {
    let words = example(
        "OpDecorate %n RelaxedPrecision
        %entry = OpLabel
        %square = OpIMul %uint %n %n
        OpSelectionMerge %merge None
        OpSwitch %n %merge 7 %merge
        %merge = OpLabel
        %same = OpPhi %uint %square %entry
        OpReturn",
    );
    let module = read(&words);
    let uses = Uses::in_module(&module).unwrap();
    let of = |name| -> Vec<_> {
        uses.of(named(&module, name))
            .map(|it| (it.user.opcode(), it.index))
            .collect()
    };
    assert_eq!(
        of("n"),
        [(Opcode::IMul, 3), (Opcode::IMul, 4), (Opcode::Switch, 1)]
    );
    assert_eq!(of("square"), [(Opcode::Phi, 3)]);
    assert_eq!(
        of("main"),
        [(Opcode::EntryPoint, 2), (Opcode::ExecutionMode, 1)]
    );
    assert_eq!(of("same"), []);

    let words = function("10: 60000 6; Return");
    let error = Uses::in_function(read(&words).functions().next().unwrap()).unwrap_err();
    assert_eq!(error.opcode(), Opcode(60000));
}

#[test]
fn callees_come_first_even_with_recursion() {
    let define = |name: &str, callees: &[&str]| {
        let calls = callees.iter().enumerate();
        let calls: String = calls
            .map(|(at, it)| format!("%{name}{at} = OpFunctionCall %void %{it}\n"))
            .collect();
        format!(
            "%{name} = OpFunction %void None %action\n%{name}. = OpLabel\n{calls}OpReturn\nOpFunctionEnd\n"
        )
    };
    let functions = [
        define("main", &["a", "b", "a"]),
        define("a", &["b"]),
        define("b", &["b"]),
        define("idle", &["a"]),
    ];
    let words = example(&functions.concat());
    let module = read(&words);
    let [main, a, b, idle] = ["main", "a", "b", "idle"].map(|name| named(&module, name));
    let calls = CallGraph::new(&module);
    assert_eq!(
        (calls.callees(main), calls.callers(a)),
        (&[a, b][..], &[main, idle][..])
    );
    assert_eq!(calls.reachable_from([main]), [b, a, main]);
}
