//! Time and memory on the large shapes.

use std::hint::black_box;
use std::path::Path;

use anyhow::Result;
use spirv_nest::{ControlFlowStructurizer, Module};

use crate::report::{Report, milliseconds, row, table};
use crate::shapes::{self, MAX_GROWTH};
use crate::{heap, work};

pub(crate) fn run(_: &Path, report: &mut Report) -> Result<()> {
    let shapes = shapes::all();
    table(
        "Large shapes: read, structurize and write",
        &[
            "Shape",
            "Input",
            "Time",
            "Against a tenth of the size",
            "Memory beyond the input",
        ],
    );
    for shape in shapes.iter().chain(&shapes.each_ref().map(|it| it.bare())) {
        let (seconds, growth) = shape.time(round_trip);
        let input = size_of_val(&shape.full[..]) as f64;
        let peak = heap::measure(|| assert!(round_trip(&shape.full))).peak_bytes;
        row(&[
            &shape.name,
            &format!("{:.0} kB", input / 1e3),
            &milliseconds(seconds),
            &report.at_most(growth, MAX_GROWTH),
            &report.at_most(peak as f64 / input, 4.0),
        ]);
    }

    table(
        "Large shapes: read, structurize, and find escapes or print",
        &[
            "Shape",
            "Escapes",
            "Against a tenth",
            "Printing",
            "Against a tenth",
        ],
    );
    for shape in &shapes {
        let [escapes, print] = [work::escapes, work::print].map(|work| {
            let (seconds, growth) = shape.time(work);
            [milliseconds(seconds), format!("{growth:.1}×")]
        });
        row(&[&shape.name, &escapes[0], &escapes[1], &print[0], &print[1]]);
    }
    Ok(())
}

/// Reads, structurizes and writes a module. The module, the structurizer, the trees and the output
/// are all alive at the end.
fn round_trip(words: &[u32]) -> bool {
    Module::from_words(words).is_ok_and(|module| {
        let mut structurizer = ControlFlowStructurizer::new();
        let trees = module.functions().map(|it| structurizer.structurize(it));
        let trees: Result<Vec<_>, _> = trees.collect();
        black_box((module.to_words(), &trees)).1.is_ok()
    })
}
