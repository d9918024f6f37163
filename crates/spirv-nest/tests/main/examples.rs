//! The example `lower`, as a function.

#[allow(dead_code, reason = "its `main`")]
#[path = "../../examples/lower.rs"]
mod lower;

use testkit::assemble::example;
use testkit::generate::{self, Config};
use testkit::lowered::check_scopes;

use crate::support::read;

#[test]
fn lower_keeps_fallthrough_and_the_arguments_of_an_edge_without_an_arm() {
    let words = example(
        "%one = OpConstant %uint 1
        %entry = OpLabel
        OpSelectionMerge %merge None
        OpSwitch %n %merge 1 %first 2 %second
        %first = OpLabel
        %sum = OpIAdd %uint %n %one
        OpBranch %second
        %second = OpLabel
        %x = OpPhi %uint %n %entry %sum %first
        OpBranch %merge
        %merge = OpLabel
        %y = OpPhi %uint %one %entry %x %second
        OpReturn",
    );
    let text = lower::lower(&read(&words)).unwrap();
    let expected = "fn main_1() -> () {
    let mut x_14: u32;
    let mut y_15: u32;
    'b10: {
        match n_7 {
            1 => {
                let sum_13: u32 = OpIAdd(n_7, 1);
                (x_14) = (sum_13);
            }
            2 => {
                (x_14) = (n_7);
            }
            _ => {
                (y_15) = (1);
                break 'b10;
            }
        }
        (y_15) = (x_14);
    }
    return OpReturn();
}
";
    assert_eq!(text, expected);
}

#[test]
fn every_name_in_lowered_text_is_in_scope() {
    for seed in 0..300 {
        let generate = [generate::valid, generate::arbitrary][seed as usize % 2];
        let words = generate(seed, &Config::default());
        let module = read(&words);
        let text = lower::lower(&module).unwrap();
        assert_eq!(
            check_scopes(&text),
            Ok(module.functions().len()),
            "seed {seed}"
        );
    }
}
