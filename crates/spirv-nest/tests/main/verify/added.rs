//! Code that only the second module has.

use spirv_nest::VerifyErrorKind;
use testkit::generate::{self, Config};
use testkit::lockstep::Tangles;
use testkit::sabotage::{self, Insertion};
use testkit::{fixture_words, interpret};

use super::compare;
use crate::support::{assemble, read};

/// A function whose blocks are `body`, in the notation of [`assemble`]. %5 is a bool and %6 an integer
/// that differ at run time, %20 and %21 are false and true, and %22 and %23 are 0 and 1. Ids from
/// `bound` on count as new.
fn shader(globals: &str, body: &str, bound: u32) -> Vec<u32> {
    let mut words = assemble(&format!(
        "Capability 1; MemoryModel 0 1; {globals} TypeVoid 1; TypeBool 2; TypeInt 3 32 0;
         TypePointer 4 7 3; SpecConstantTrue 2 5; SpecConstant 3 6 0; ConstantFalse 2 20;
         ConstantTrue 2 21; Constant 3 22 0; Constant 3 23 1; TypeSampler 24; TypePointer 25 0 24;
         Variable 25 26 0; TypeFunction 8 1; Function 1 27 0 8; FunctionEnd; Function 1 9 0 8; {body};
         FunctionEnd"
    ));
    words[3] = bound;
    words
}

const BARRIER: &str = "ControlBarrier 23 23 22";

/// `None` if it is proved. Ids from 50 on are new.
fn verdict(before: &str, after: &str) -> Option<String> {
    let error = compare(&shader("", before, 50), &shader("", after, 100)).err()?;
    Some(error.to_string())
}

#[track_caller]
fn assert_refused(before: &str, after: &str, words: &str) {
    let error = verdict(before, after).expect("it was proved");
    assert!(error.contains(words), "{error}");
}

#[test]
fn a_new_switch_and_a_new_loop_change_what_is_stored() {
    for (name, words) in [("skip", "does not follow"), ("loop", "different loops")] {
        let [before, after] =
            ["before", "after"].map(|it| fixture_words(&format!("proofs/{name}-{it}.spv")));
        let error = compare(&before, &after).unwrap_err();
        assert_eq!(error.kind(), VerifyErrorKind::Differs);
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_switch_on_an_unset_variable_can_go_anywhere() {
    assert_refused(
        "10: Branch 11; 11: Branch 12; 12: Return",
        "10: Variable 4 50 7; Load 3 51 50; SelectionMerge 12 0; Switch 51 11 1 12; 11: Branch 12; 12: Return",
        "does not follow",
    );
}

#[test]
fn a_merge_block_may_not_move_past_a_barrier() {
    let diamond = |merge: &str, rest: &str| {
        format!("10: {merge} BranchConditional 5 11 12; 11: Branch 12; 12: {BARRIER}; {rest}")
    };
    let early = diamond("SelectionMerge 12 0;", "Branch 13; 13: Return");
    let late = diamond("SelectionMerge 13 0;", "Branch 13; 13: Return");
    assert_refused(&early, &late, "no longer reconverge");
    assert_refused(
        &early,
        &diamond("", "Branch 13; 13: Return"),
        "merge instructions",
    );
    assert_eq!(verdict(&late, &early), None);
    assert_eq!(
        verdict(
            &late,
            &late.replace("Branch 13;", "Branch 50; 50: Branch 13;")
        ),
        None
    );
}

#[test]
fn a_continue_target_may_not_move_past_a_barrier() {
    let with_target = |target: u32| {
        format!(
            "10: Branch 11; 11: LoopMerge 15 {target} 0; BranchConditional 5 12 13; 12: Branch 13;
             13: {BARRIER}; Branch 14; 14: BranchConditional 5 11 15; 15: Return"
        )
    };
    assert_refused(&with_target(13), &with_target(14), "merge instructions");
}

#[test]
fn a_new_switch_may_not_split_invocations_by_its_selector() {
    let before = format!(
        "10: SelectionMerge 12 0; BranchConditional 5 11 12; 11: Branch 12; 12: {BARRIER}; Branch 13; 13: Return"
    );
    let after = |first: u32| {
        format!(
            "10: SelectionMerge 50 0; BranchConditional 5 11 50; 11: Branch 50;
             50: Phi 3 51 {first} 10 23 11; SelectionMerge 13 0; Switch 51 12;
             12: {BARRIER}; Branch 13; 13: Return"
        )
    };
    assert_refused(&before, &after(22), "no longer reconverge");
    assert_eq!(verdict(&before, &after(23)), None);
}

#[test]
fn new_blocks_may_not_split_invocations_that_took_one_way() {
    let rest = format!("11: {BARRIER}; Branch 12; 12: Return");
    let before = format!("10: SelectionMerge 12 0; BranchConditional 5 11 11; {rest}");
    let split = format!(
        "10: SelectionMerge 12 0; BranchConditional 5 50 51; 50: Branch 11; 51: Branch 11; {rest}"
    );
    assert_refused(&before, &split, "no longer reconverge");
    let together =
        format!("10: SelectionMerge 12 0; BranchConditional 5 50 50; 50: Branch 11; {rest}");
    assert_eq!(verdict(&before, &together), None);

    let before = format!("10: SelectionMerge 12 0; Switch 6 11; {rest}");
    let split = format!(
        "10: IEqual 2 52 6 23; SelectionMerge 12 0; BranchConditional 52 50 51;
         50: Branch 11; 51: Branch 11; {rest}"
    );
    assert_refused(&before, &split, "no longer reconverge");
}

#[test]
fn equal_bits_in_other_float_encodings_are_other_values() {
    let globals = "TypeFloat 40 8 4214; TypeFloat 41 8 4215; TypeFloat 42 32;
                   Constant 40 43 56; Constant 41 44 56;";
    let convert = |constant: u32| {
        shader(
            globals,
            &format!("10: FConvert 42 30 {constant}; Return"),
            50,
        )
    };
    assert!(compare(&convert(43), &convert(43)).is_ok());
    assert!(compare(&convert(43), &convert(44)).is_err());
}

#[test]
fn a_new_loop_may_only_repeat_where_the_first_function_does() {
    let delayed = |tangled: &str| {
        format!(
            "10: SelectionMerge 50 0; BranchConditional 5 11 50; 11: Branch 50;
             50: Phi 2 51 20 10 21 11; Branch 52;
             52: Phi 2 53 51 50 20 54; LoopMerge 13 54 0; BranchConditional 53 54 12;
             12: {tangled}; Branch 13; 54: Branch 52; 13: Return"
        )
    };
    let original = |merge: &str, tangled: &str| {
        format!(
            "10: {merge} BranchConditional 5 11 12; 11: Branch 12; 12: {tangled}; Branch 13; 13: Return"
        )
    };
    // A function without a body may hold a barrier too.
    for tangled in [BARRIER, "FunctionCall 1 30 27"] {
        for merge in ["SelectionMerge 12 0;", ""] {
            assert_refused(
                &original(merge, tangled),
                &delayed(tangled),
                "different loops",
            );
        }
    }
    assert_eq!(verdict(&original("", "Nop"), &delayed("Nop")), None);
}

#[test]
fn a_load_of_a_descriptor_needs_an_original() {
    assert_refused(
        "10: Return",
        "10: Load 24 50 26; Return",
        "only the second module runs OpLoad",
    );
}

#[test]
fn a_value_may_not_pass_through_relaxed_precision() {
    let before = "10: Branch 11; 11: Phi 3 30 6 10; IAdd 3 31 6 6; Return";
    for (globals, after) in [
        ("", before.replace("31 6 6", "31 6 30")),
        (
            "Decorate 51 0;",
            before
                .replace("10: ", "10: Variable 4 50 7 6; Load 3 51 50; ")
                .replace("31 6 6", "31 6 51"),
        ),
    ] {
        assert_eq!(verdict(before, &after), None);
        let after = shader(&format!("Decorate 30 0; {globals}"), &after, 100);
        assert!(compare(&shader("Decorate 30 0;", before, 50), &after).is_err());
    }
}

#[test]
fn a_new_phi_may_be_relaxed_just_if_all_that_reaches_it_is() {
    let before = "10: IAdd 3 30 6 6; Branch 11; 11: IAdd 3 31 30 30; Return";
    let after = "10: Variable 4 50 7; IAdd 3 30 6 6; Store 50 30; Load 3 51 50; Branch 11;
                 11: Phi 3 52 51 10; IAdd 3 31 52 52; Return";
    for (globals, is_proved) in [("Decorate 30 0;", true), ("", false)] {
        let after = shader(&format!("{globals} Decorate 52 0;"), after, 100);
        let verdict = compare(&shader(globals, before, 50), &after);
        assert_eq!(verdict.is_ok(), is_proved, "{verdict:?}");
    }
}

#[test]
fn an_undefined_id_is_blamed_on_the_first_module_that_lacks_it() {
    let before = "10: IAdd 3 31 6 40; Return";
    assert_refused(
        before,
        "50: Branch 10; 10: IAdd 3 31 6 40; Return",
        "in the first module",
    );
}

#[test]
fn no_inserted_fault_that_shows_is_proved() {
    let inputs: Vec<Vec<u32>> = (0..8).map(|it| vec![it; generate::BUFFER_WORDS]).collect();
    let results = |words: &[u32]| -> Vec<Option<Vec<u32>>> {
        let run = |mut buffer: Vec<u32>| interpret::run(words, &mut buffer).ok().map(|()| buffer);
        inputs.iter().cloned().map(run).collect()
    };
    let config = Config {
        max_blocks: 10,
        debug_info: false,
        controls: false,
        ..Config::default()
    };
    let (mut proved, mut refused) = (0, 0);
    for seed in 0..60 {
        let before = sabotage::with_subgroup_operations(&generate::valid(seed, &config), seed);
        let (expected, tangles) = (results(&before), Tangles::new(&before, &inputs).unwrap());
        for after in Insertion::ALL
            .iter()
            .filter_map(|&kind| sabotage::insert(&before, kind, seed))
        {
            if spirv_nest::verify(&read(&before), &read(&after)).is_err() {
                refused += 1;
                continue;
            }
            proved += 1;
            assert_eq!(results(&after), expected, "seed {seed}");
            assert!(
                Tangles::new(&after, &inputs).unwrap().refines(&tangles),
                "seed {seed}"
            );
        }
    }
    assert!(proved > 60 && refused > 60, "{proved} and {refused}");
}
