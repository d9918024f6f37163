//! Finds a line of the listing for each instruction that the page links to or puts a finding under.
//!
//! Some instructions have no line of their own in the text form, as a phi has none. Others are left out
//! by `--outline` or `--function`, and the listing then adds a line for them, so that every link works.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use spirv_nest::text::{Line, Sink, Style};
use spirv_nest::{Instruction, Opcode};

use crate::view::View;

/// A line is identified by the word offset of the label or instruction that it shows.
#[derive(Default)]
pub(super) struct Anchors<'v> {
    /// The line for each offset that was asked for.
    lines: BTreeMap<usize, usize>,
    /// The instructions that `--outline` leaves out, by the line that they follow.
    omitted: BTreeMap<usize, Vec<Instruction<'v>>>,
    /// The instructions outside the functions that are shown.
    elsewhere: Vec<Instruction<'v>>,
}

impl<'v> Anchors<'v> {
    /// Finds the lines for the instructions at `offsets`.
    pub(super) fn new(view: &View<'v>, offsets: impl Iterator<Item = usize>) -> Self {
        let (module, offsets) = (view.module, BTreeSet::from_iter(offsets));
        let mut anchors = Self::default();
        if offsets.is_empty() {
            return anchors;
        }
        let printed = PrintedLines::of(view).0;
        let instructions = module.instructions();
        for instruction in instructions.filter(|it| offsets.contains(&it.offset())) {
            let (offset, block) = (instruction.offset(), module.block_of(instruction));
            // A function's signature has a line exactly if the function is shown.
            let function = module.function_at(offset);
            let is_shown = function.is_some_and(|it| printed.contains(&it.offset()));
            let previous = printed.range(..offset).next_back().filter(|_| is_shown);
            let line = match (previous, block, instruction.opcode()) {
                _ if printed.contains(&offset) => offset,
                (None, ..) => {
                    anchors.elsewhere.push(instruction);
                    offset
                }
                (_, Some(block), Opcode::Phi) => block.offset(),
                (Some(&previous), Some(block), Opcode::SelectionMerge) => (block.terminator())
                    .map(|it| it.offset())
                    .filter(|it| printed.contains(it))
                    .unwrap_or(previous),
                (Some(&previous), Some(_), _) => {
                    anchors
                        .omitted
                        .entry(previous)
                        .or_default()
                        .push(instruction);
                    offset
                }
                // A function's parameters are part of its signature.
                (Some(&previous), None, _) => previous,
            };
            anchors.lines.insert(offset, line);
        }
        anchors
    }

    /// The line that shows the instruction at `offset`, if [`new`](Self::new) was asked for it.
    pub(super) fn line_of(&self, offset: usize) -> Option<usize> {
        self.lines.get(&offset).copied()
    }

    /// The lines that [`line_of`](Self::line_of) can return.
    pub(super) fn lines(&self) -> BTreeSet<usize> {
        self.lines.values().copied().collect()
    }

    /// The instructions that the listing must add after a line.
    pub(super) fn omitted_after(&self, line: usize) -> &[Instruction<'v>] {
        self.omitted.get(&line).map_or(&[], Vec::as_slice)
    }

    /// The instructions that the listing must add after all functions, in the order of the module.
    pub(super) fn elsewhere(&self) -> &[Instruction<'v>] {
        &self.elsewhere
    }
}

/// A sink that collects the offsets of the text form's lines.
#[derive(Default)]
struct PrintedLines(BTreeSet<usize>);

impl PrintedLines {
    fn of(view: &View<'_>) -> Self {
        let mut lines = Self::default();
        let mut functions = view.functions.iter();
        (view.print_globals(&mut lines))
            .and_then(|()| functions.try_for_each(|it| view.print_function(it, &mut lines)))
            .expect("this sink never fails");
        lines
    }
}

impl Sink for PrintedLines {
    fn put(&mut self, _: Style, _: &str) -> fmt::Result {
        Ok(())
    }

    fn start_line(&mut self, line: Line) -> fmt::Result {
        self.0.extend(line.offset());
        Ok(())
    }
}
