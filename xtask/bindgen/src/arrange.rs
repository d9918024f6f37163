//! Orders the functions of a WebAssembly module so that gzip compresses it better.
//!
//! Gzip finds a repetition only within the last 32 KiB. The instances of a generic function are nearly
//! identical, but the linker leaves them far apart. This orders the functions greedily: the next one is
//! always the function that has most in common with those just placed.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;

use anyhow::Result;
use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{CodeSection, FunctionSection, MemArg, Module};
use wasmparser::{CodeSectionReader, FunctionSectionReader, Parser, Payload, TypeRef};

/// A function index below this is encoded in one byte. `wasm-opt` gives these indexes to the functions with
/// the most callers, so those functions are not moved.
const SHORT_INDEXES: usize = 128;

/// Similarity is measured by the n-grams that two functions share. This is the length of an n-gram, in bytes.
const GRAM: usize = 6;

/// Added to a candidate's number of n-grams before its score is divided by that number, so that a tiny
/// function does not win by sharing a few n-grams.
const HANDICAP: usize = 200;

/// How many bytes of already placed functions a candidate is compared with. The rest of gzip's 32 KiB window
/// is left for the candidate's own bytes.
const WINDOW: usize = 20_000;

/// An n-gram that occurs in more functions than this is ignored. It is in nearly every window, so it does not
/// help to choose between candidates.
const MAX_OWNERS: usize = 200;

pub(crate) fn for_gzip(wasm: &[u8]) -> Result<Vec<u8>> {
    let (mut imports, mut bodies) = (0, Vec::new());
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    imports += usize::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::CodeSectionEntry(body) => bodies.push(&wasm[body.range()]),
            _ => {}
        }
    }
    let fixed = SHORT_INDEXES.saturating_sub(imports).min(bodies.len());
    let moved = by_similarity(&bodies[fixed..]).into_iter();
    let order: Vec<usize> = (0..fixed).chain(moved.map(|it| fixed + it)).collect();
    let mut indexes: Vec<u32> = (0..(imports + order.len()) as u32).collect();
    for (new, &old) in order.iter().enumerate() {
        indexes[imports + old] = (imports + new) as u32;
    }
    let mut module = Module::new();
    Arrangement { order, indexes }.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

/// Returns the indexes of `bodies`, ordered so that each body resembles those just before it.
fn by_similarity(bodies: &[&[u8]]) -> Vec<usize> {
    // `owners` lists the bodies that contain each n-gram, and `grams` lists the n-grams of each body.
    let (mut owners, mut numbers) = (Vec::<Vec<usize>>::new(), HashMap::new());
    let mut grams = vec![Vec::new(); bodies.len()];
    for (position, body) in bodies.iter().enumerate() {
        for bytes in body.windows(GRAM) {
            let gram = *numbers.entry(bytes).or_insert_with(|| {
                owners.push(Vec::new());
                owners.len() - 1
            });
            if owners[gram].last() != Some(&position) {
                owners[gram].push(position);
                grams[position].push(gram);
            }
        }
    }

    // A body's score is a sum over its n-grams that are in the window, in which rare n-grams weigh more.
    // `slide` updates the scores when a body enters the window (step 1) or leaves it (step -1).
    let (mut scores, mut in_window) = (vec![0.0; bodies.len()], vec![0; owners.len()]);
    let mut slide = |scores: &mut [f64], position: usize, step: i32| {
        for &gram in &grams[position] {
            let was_present = in_window[gram] > 0;
            in_window[gram] += step;
            if was_present != (in_window[gram] > 0) && owners[gram].len() <= MAX_OWNERS {
                let change = f64::from(step) / (owners[gram].len() as f64).sqrt();
                owners[gram].iter().for_each(|&it| scores[it] += change);
            }
        }
    };
    let (mut order, mut left) = (Vec::new(), Vec::from_iter(0..bodies.len()));
    let (mut window, mut window_bytes) = (VecDeque::new(), 0);
    while !left.is_empty() {
        let share = |at: usize| scores[left[at]] / (grams[left[at]].len() + HANDICAP) as f64;
        let best = (0..left.len()).max_by(|&one, &other| share(one).total_cmp(&share(other)));
        let next = left.swap_remove(best.expect("some are left"));
        order.push(next);
        window.push_back(next);
        window_bytes += bodies[next].len();
        slide(&mut scores, next, 1);
        while window_bytes > WINDOW && window.len() > 1 {
            let oldest = window.pop_front().expect("it has two");
            window_bytes -= bodies[oldest].len();
            slide(&mut scores, oldest, -1);
        }
    }
    order
}

/// Writes a module again, with its functions in another order.
struct Arrangement {
    /// For each position in the new code section, the old position of the body that goes there.
    order: Vec<usize>,
    /// The new index of each function, by its old index. Imported functions are included.
    indexes: Vec<u32>,
}

impl Reencode for Arrangement {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32, Error> {
        Ok(self.indexes[function as usize])
    }

    /// Sets the alignment of every memory access to one byte. Alignment is only a hint, and code compresses
    /// better if it is the same everywhere.
    fn mem_arg(&mut self, access: wasmparser::MemArg) -> Result<MemArg, Error> {
        let access = utils::mem_arg(self, access)?;
        Ok(MemArg { align: 0, ..access })
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: FunctionSectionReader<'_>,
    ) -> Result<(), Error> {
        let types: Vec<u32> = section.into_iter().collect::<Result<_, _>>()?;
        for &old in &self.order {
            functions.function(types[old]);
        }
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: CodeSectionReader<'_>,
    ) -> Result<(), Error> {
        let bodies: Vec<_> = section.into_iter().collect::<Result<_, _>>()?;
        for old in self.order.clone() {
            self.parse_function_body(code, bodies[old].clone())?;
        }
        Ok(())
    }
}
