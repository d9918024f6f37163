//! A function without a tree reports why, stays readable and is written back unchanged.

use spirv_nest::limits::MAX_TREE_DEPTH;
use spirv_nest::{ControlFlowStructurizer, Id};

use crate::support::{first_tree, function, read, tree};

/// Asserts the blocks that the error names, the opcode at its offset, and a substring of its
/// message.
#[track_caller]
fn assert_no_tree(body: &str, blocks: &[u32], opcode: &str, cause: &str) {
    let words = function(&format!(
        "{body}; FunctionEnd; Function 1 90 0 8; 91: Branch 92; 92: Return"
    ));
    let module = read(&words);
    let [broken, sound] = [9, 90].map(|id| module.function(Id(id)).unwrap());
    let mut structurizer = ControlFlowStructurizer::new();
    let error = structurizer.structurize(broken).unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
    assert_eq!(
        error.blocks(),
        Vec::from_iter(blocks.iter().copied().map(Id)),
        "{error}"
    );
    let culprit = module
        .instructions()
        .find(|it| it.offset() == error.offset());
    assert_eq!(culprit.unwrap().opcode().name(), Some(opcode), "{error}");
    assert_eq!((error.function(), error.is_over_limit()), (Id(9), false));
    assert_eq!(broken.blocks().len(), body.matches(':').count());

    let after_failure = structurizer.structurize(sound).unwrap();
    assert_eq!(after_failure.to_string(), tree(sound).to_string());
}

#[test]
fn missing_label() {
    assert_no_tree(
        "10: Branch 50",
        &[10],
        "Branch",
        "%50, which is not a label",
    );
    assert_no_tree(
        "10: Branch 92",
        &[10],
        "Branch",
        "%92, which is not a label",
    );
    let merge = "10: SelectionMerge 6 0; BranchConditional 5 11 11; 11: Return";
    assert_no_tree(merge, &[10], "SelectionMerge", "%6, which is not a label");
    let target = "10: LoopMerge 11 50 0; Branch 11; 11: Return";
    assert_no_tree(target, &[10], "LoopMerge", "%50, which is not a label");
}

#[test]
fn label_of_an_earlier_function() {
    let words =
        function("10: Branch 11; 11: Return; FunctionEnd; Function 1 90 0 8; 91: Branch 11");
    let module = read(&words);
    let later = module.function(Id(90)).unwrap();
    let error = ControlFlowStructurizer::new().structurize(later);
    assert_eq!(error.unwrap_err().blocks(), [Id(91)]);
    let edge = later.blocks().flat_map(|it| it.edges()).next().unwrap();
    assert_eq!((edge.label(), edge.target().is_none()), (Id(11), true));
}

#[test]
fn malformed_blocks() {
    assert_no_tree("10: Nop; 11: Return", &[10], "Nop", "no terminator");
    assert_no_tree("10: Branch 11; 11: Nop", &[11], "Nop", "no terminator");
    assert_no_tree("10: Return; Kill", &[], "Kill", "outside any block");
    assert_no_tree("Nop", &[], "Nop", "outside any block");
    assert_no_tree(
        "10: Branch 11; 11: Return; 11: Kill",
        &[11],
        "Label",
        "twice",
    );
    assert_no_tree(
        "10: Branch 11 11; 11: Return",
        &[10],
        "Branch",
        "number of words",
    );
    let late = "10: FunctionParameter 3 20; Return";
    assert_no_tree(late, &[10], "FunctionParameter", "after the first OpLabel");
    let merge = "10: SelectionMerge 11 0; Branch 11; 11: Return";
    assert_no_tree(merge, &[10], "SelectionMerge", "followed by OpBranch");
}

#[test]
fn phi_that_disagrees_with_its_predecessors() {
    let faults = [
        ("6 10", "no value for the predecessor %11"),
        ("6 10 6 11 6 12", "%12, which is not a predecessor"),
        ("6 10 6 10", "predecessor %10 twice"),
        ("6 10 6", "number of words"),
    ];
    for (pairs, cause) in faults {
        let body = format!(
            "10: SelectionMerge 12 0; BranchConditional 5 11 12; 11: Branch 12;
             12: Phi 3 20 6 11 6 10; Phi 3 21 {pairs}; Return"
        );
        assert_no_tree(&body, &[12], "Phi", cause);
    }
}

#[test]
fn switch_whose_literal_width_cannot_be_known() {
    for selector in [5, 20, 50] {
        // Three cases of 32 bits, or two of 64.
        let switch = format!("Switch {selector} 11 1 11 11 11 2 11");
        let body = format!("10: 60000 3 20; SelectionMerge 11 0; {switch}; 11: Return");
        assert_no_tree(&body, &[10], "Switch", &format!("selector %{selector} "));
    }
    let narrow = "10: SelectionMerge 11 0; Switch 7 11 1 11; 11: Return";
    assert_no_tree(narrow, &[10], "Switch", "number of words");
}

#[test]
fn branch_without_a_merge() {
    let apart = "10: BranchConditional 5 11 12; 11: Return; 12: Return";
    assert_no_tree(
        apart,
        &[10, 12],
        "BranchConditional",
        "%10 has no OpSelectionMerge",
    );
    let joining = "10: BranchConditional 5 11 12; 11: Branch 12; 12: Return";
    assert_no_tree(
        joining,
        &[10, 12],
        "BranchConditional",
        "%10 has no OpSelectionMerge",
    );
}

#[test]
fn cycle_without_a_loop_merge() {
    let plain = "10: Branch 11; 11: Branch 12; 12: BranchConditional 5 11 13; 13: Return";
    assert_no_tree(plain, &[12, 11], "BranchConditional", "closes a cycle");
    let in_arm = "10: SelectionMerge 13 0; BranchConditional 5 11 13;
                  11: Branch 12; 12: Branch 11; 13: Return";
    assert_no_tree(in_arm, &[12, 11], "Branch", "closes a cycle");
    assert_no_tree(
        "10: Branch 11; 11: Branch 10",
        &[11, 10],
        "Branch",
        "closes a cycle",
    );
}

#[test]
fn edge_into_a_construct() {
    let into_arm = "10: SelectionMerge 15 0; BranchConditional 5 11 14;
                    11: SelectionMerge 13 0; BranchConditional 5 12 13; 12: Branch 13;
                    13: Branch 15; 14: Branch 12; 15: Return";
    assert_no_tree(
        into_arm,
        &[14, 12],
        "Branch",
        "enters or leaves a construct",
    );
}

#[test]
fn join_at_no_merge_block() {
    let out_of_loop = "10: SelectionMerge 16 0; BranchConditional 5 11 14;
                       11: LoopMerge 13 12 0; Branch 15; 12: Branch 11; 13: Branch 16;
                       14: Branch 15; 15: Branch 16; 16: Return";
    assert_no_tree(out_of_loop, &[11, 15], "Branch", "joins another path");
}

#[test]
fn block_with_two_parts() {
    let merge = "10: SelectionMerge 12 0; BranchConditional 5 11 12;
                 11: SelectionMerge 12 0; BranchConditional 5 12 12; 12: Return";
    assert_no_tree(merge, &[11, 12], "SelectionMerge", "merge block %12");
    let target = "10: SelectionMerge 13 0; BranchConditional 5 11 13;
                  11: LoopMerge 12 13 0; Branch 12; 12: Branch 13; 13: Return";
    assert_no_tree(target, &[11, 13], "LoopMerge", "continue target %13");
}

#[test]
fn nest_over_the_limit() {
    first_tree(&read(&testkit::shapes::nest(MAX_TREE_DEPTH)));
    let words = testkit::shapes::nest(MAX_TREE_DEPTH + 1);
    let module = read(&words);
    let function = module.functions().next().unwrap();
    let error = ControlFlowStructurizer::new()
        .structurize(function)
        .unwrap_err();
    assert!(error.is_over_limit());
    assert!(error.to_string().contains("4096"), "{error}");
}
