//! The text form.

use std::ffi::c_char;
use std::fmt;
use std::mem::MaybeUninit;

use spirv_nest::analysis::{Divergence, TripCounts};
use spirv_nest::text::Printer;
use spirv_nest::{ControlFlowStructurizer, Function, Module};

use crate::answers::Question;
use crate::module::{SpirvNestModule, answer, known_function};
use crate::status::SpirvNestStatus;

/// Gives what `spirv-nest show` prints for the function with the id `function`, or with 0 for the whole
/// module, in UTF-8. A function without a tree is a flat list of blocks. The form may change.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_text(
    module: Option<&SpirvNestModule>,
    function: u32,
    text: Option<&mut MaybeUninit<*const c_char>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Text(function),
        text,
        "text",
        |arena, handle| {
            let functions = match function {
                0 => handle.module.functions().collect(),
                id => vec![known_function(&handle.module, id)?],
            };
            let mut text = String::new();
            print(&handle.module, &functions, &mut text).expect("a string takes any text");
            Ok(arena.text(&text))
        },
    )
}

fn print(module: &Module<'_>, functions: &[Function<'_>], text: &mut String) -> fmt::Result {
    Printer::new(module, text).globals(functions.iter().copied())?;
    let (divergence, trip_counts) = (Divergence::new(module), TripCounts::new(module));
    let mut structurizer = ControlFlowStructurizer::new();
    for (index, &function) in functions.iter().enumerate() {
        if index > 0 {
            text.push('\n');
        }
        let mut printer = Printer::new(module, text)
            .divergence(&divergence)
            .trip_counts(&trip_counts);
        match structurizer.structurize(function) {
            Ok(tree) => printer.tree(&tree)?,
            Err(_) => printer.flat(function)?,
        }
    }
    Ok(())
}
