//! Long and deep functions, on a small stack.
#![cfg(unix)]

use std::process::Command;

use spirv_nest::limits::MAX_TREE_DEPTH;
use testkit::{shapes, to_bytes};

use crate::support::{PROGRAM, Run};

const COMMANDS: [&str; 6] = [
    "roundtrip -",
    "show -",
    "show - --format source",
    "show - --format json",
    "show - --format dot",
    "show - --format html",
];

/// Runs each command on a stack of 256 KiB. Its output must stay in proportion to the input.
fn survives(words: &[u32]) {
    let module = to_bytes(words);
    for command in COMMANDS {
        let script = format!("ulimit -s 256 && exec \"$0\" {command}");
        let run = Run::of(Command::new("sh").args(["-c", &script, PROGRAM]), &module).exits(0);
        assert!(run.stdout.len() < 40 * module.len(), "{command}");
    }
}

#[test]
fn diamonds_in_a_row() {
    survives(&shapes::diamonds(3000));
}

#[test]
fn a_switch_of_falling_cases() {
    survives(&shapes::falling_cases(3000));
}

#[test]
fn the_deepest_nests() {
    survives(&shapes::nest(MAX_TREE_DEPTH));
    survives(&shapes::loop_nest(1023));
}
