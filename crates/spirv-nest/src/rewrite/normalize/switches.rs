//! Fixes for the operands of switches and conditional branches.
//!
//! ```text
//! switch wide {          switch (wide == 9 ? 2 : wide == 5 ? 1 : 0) {
//!     5: a         =>        1: a
//!     9: b                   2: b
//! }                      }
//! ```

use crate::binary::Opcode;
use crate::draft::{Draft, EdgeRef, Exit};
use crate::module::BlockId;

/// Replaces a selector that is not 32 bits wide by the 32-bit number of the case that it selects.
pub(super) fn narrow_selectors(draft: &mut Draft<'_>, headers: &[BlockId]) {
    for &header in headers {
        let Exit::Switch {
            selector: wide,
            mut cases,
            is_wide,
        } = draft[header].exit.clone()
        else {
            continue;
        };
        let Some(wide_type) = draft.function.module().type_of(wide) else {
            continue;
        };
        let ty = draft.globals.u32_type();
        let mut selector = draft.globals.u32_constant(0);
        for ((literal, _), number) in cases.iter_mut().zip(1..) {
            let (low, high) = (*literal as u32, (*literal >> 32) as u32);
            let expected = if is_wide {
                (draft.globals).declare(Opcode::Constant, Some(wide_type), &[low, high])
            } else {
                // naga accepts integer types of 8 and 16 bits, but no constants of those types.
                let word = draft.globals.u32_constant(low);
                draft.compute(header, Opcode::SConvert, wide_type, &[word])
            };
            let operands = [
                draft.equal(header, wide, expected),
                draft.globals.u32_constant(number),
                selector,
            ];
            selector = draft.compute(header, Opcode::Select, ty, &operands);
            *literal = number.into();
        }
        draft[header].exit = Exit::Switch {
            selector,
            is_wide: false,
            cases,
        };
    }
}

/// Drops the literals that name the default's block, since the default takes those values anyway.
/// No case may fall into the default or out of it.
pub(super) fn drop_literals_of_default(draft: &mut Draft<'_>, headers: &[BlockId]) {
    for &header in headers {
        if let Exit::Switch { cases, .. } = &mut draft[header].exit {
            cases.retain(|&(_, edge)| edge != 0);
        }
    }
}

/// Makes each of `blocks` name each target that has parameters only once.
pub(super) fn merge_parallel_edges(draft: &mut Draft<'_>, blocks: &[BlockId]) {
    for &source in blocks {
        let block = &draft[source];
        let mut operands = vec![0; block.edges.len()];
        match &block.exit {
            Exit::Switch { cases, .. } => {
                for edge in cases.iter().map(|case| case.1).chain([0]) {
                    operands[edge] += 1;
                }
            }
            _ if block.edges.len() > 1 => {}
            _ if block.heads_selection() => operands[0] = 2,
            _ => draft[source].exit = Exit::Jump,
        }
        for index in (0..operands.len()).filter(|&index| operands[index] > 1) {
            let edge = EdgeRef { source, index };
            if !draft[source].edges[index].assignments.is_empty() {
                draft.split_edge(edge);
            }
        }
    }
}
