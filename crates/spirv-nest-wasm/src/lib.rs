//! The WebAssembly of the npm package. `package/api.js` is its only caller.
//!
//! Each function takes the bytes of modules and a flat list of options, and answers in JSON: `{"Ok": …}` with its
//! result, or `{"Err": …}` with a `Refusal`. So an exception always means a trap, after which the caller
//! replaces the instance.

#![warn(missing_docs)]

mod findings;
mod options;
mod refusal;
mod translate;

use serde::Serialize;
use wasm_bindgen::prelude::wasm_bindgen;

use refusal::Result;

/// Translates one module.
#[wasm_bindgen]
pub fn to_wgsl(bytes: &[u8], options: Vec<String>) -> String {
    answer(translate::one(bytes, &options))
}

/// Translates the stages of a pipeline. They follow each other in `bytes`, and have these `lengths`.
#[wasm_bindgen]
pub fn link_to_wgsl(mut bytes: &[u8], lengths: &[usize], options: Vec<String>) -> String {
    let next = |&length| bytes.split_off(..length).expect("the lengths add up");
    let stages: Vec<&[u8]> = lengths.iter().map(next).collect();
    answer(translate::linked(&stages, &options))
}

/// Reflects a module. It also translates the module, to get its bind group layouts.
#[wasm_bindgen]
pub fn reflect(bytes: &[u8], options: Vec<String>) -> String {
    answer(translate::reflected(bytes, &options))
}

/// Finds the faults in a module's control flow, and what a profile rules out.
#[wasm_bindgen]
pub fn check(bytes: &[u8], options: Vec<String>) -> String {
    answer(findings::check(bytes, &options))
}

/// Runs `lint` on a module.
#[wasm_bindgen]
pub fn lint(bytes: &[u8], options: Vec<String>) -> String {
    answer(findings::lint(bytes, &options))
}

fn answer(result: Result<impl Serialize>) -> String {
    serde_json::to_string(&result).expect("every key is a string")
}
