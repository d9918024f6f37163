//! Nothing recurses on the size or the depth of its input.

use spirv_nest::Event;
use testkit::shapes;

use crate::support::{first_tree, on_a_small_stack, read};

/// Reads, writes, walks, prints and drops a shape on a stack of 256 KiB.
fn exercise(words: Vec<u32>, constructs: usize, depth: usize) {
    let work = move || {
        let module = read(&words);
        let tree = first_tree(&module);
        let (mut entered, mut left, mut deepest) = (0, 0, 0);
        for event in tree.walk() {
            entered += usize::from(matches!(event, Event::EnterConstruct(_)));
            left += usize::from(matches!(event, Event::LeaveConstruct(_)));
            deepest = deepest.max(entered - left);
        }
        assert_eq!((entered, left, deepest), (constructs, constructs, depth));
        let text = tree.to_string();
        assert!(text.lines().count() > 2 * tree.function().blocks().len());
        assert!(text.len() < 100 * words.len(), "indentation keeps growing");
    };
    on_a_small_stack(work);
}

#[test]
fn diamonds_in_a_row() {
    exercise(shapes::diamonds(100_000), 100_000, 1);
}

#[test]
fn breaks_in_one_loop() {
    exercise(shapes::loop_breaks(30_000), 30_001, 2);
}

#[test]
fn falling_cases() {
    exercise(shapes::falling_cases(16_383), 1, 1);
}

#[test]
fn nested_selections() {
    exercise(shapes::nest(1023), 1023, 1023);
}

#[test]
fn nested_loops() {
    exercise(shapes::loop_nest(1023), 1023, 1023);
}

#[test]
fn a_value_that_leaves_many_loops_is_reported_once() {
    let words = testkit::shapes::escaping_values(50);
    let findings =
        spirv_nest::check_for(&crate::support::read(&words), spirv_nest::Profile::Regions);
    assert_eq!(findings.len(), 50);
}

#[test]
fn a_chain_of_pointer_copies_is_not_repeated() {
    let words = testkit::shapes::pointer_copies(200);
    let result =
        spirv_nest::normalize(&crate::support::read(&words), spirv_nest::Profile::Regions).unwrap();
    assert_eq!(result.changes().len(), 1);
    assert!(result.module().to_words().len() < words.len() + 100);
}
