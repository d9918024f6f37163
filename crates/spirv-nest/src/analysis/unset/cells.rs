//! The state of the symbolic execution, and how SSA values are read and defined.
//!
//! There is one state for all paths. A write under the path condition `p` turns a cell into
//! `p ? new : old`, so nothing needs to be copied or joined where paths split and meet.

use std::ops::Range;

use smallvec::SmallVec;

use super::flow::Flow;
use super::formulas::{Formula, Formulas};
use super::layout::Layout;
use super::marks::{Mark, MarkTable, Marks, Origin};
use super::memory::Memory;
use super::passes::Passes;
use super::settings::Settings;
use super::slice::Slice;
use super::suspects::Suspects;
use super::uses::Uses;
use super::values::{Value, Values, mix};
use crate::binary::{Id, Opcode};
use crate::module::{IdMap, Module};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Cell {
    pub(super) value: Value,
    pub(super) marks: Marks,
}

impl Cell {
    pub(super) fn set_to(value: Value) -> Self {
        Self {
            value,
            marks: Marks::NONE,
        }
    }
}

/// The cells of one value. There is at least one.
pub(super) type Cells = SmallVec<[Cell; 4]>;

/// The cell at `index`, or the last one. A scalar thus stands for each component of a vector.
#[inline]
pub(super) fn component(cells: &[Cell], index: usize) -> Cell {
    cells[index.min(cells.len() - 1)]
}

pub(super) fn has_marks(cells: &[Cell]) -> bool {
    cells.iter().any(|it| !it.marks.is_empty())
}

/// Where the cells of an SSA value are.
#[derive(Clone, Copy, Default)]
struct Home {
    start: u32,
    /// Zero until the value is first defined.
    width: u32,
    /// The call in which it was last defined.
    call: u32,
    /// Whether it is an `OpUndef`, or has ever had a mark.
    is_marked: bool,
}

pub(super) struct Machine<'m> {
    pub(super) module: &'m Module<'m>,
    pub(super) suspects: &'m Suspects,
    pub(super) slice: &'m Slice,
    pub(super) layout: Layout<'m>,
    pub(super) formulas: Formulas,
    pub(super) values: Values,
    pub(super) settings: Settings,
    pub(super) marks: MarkTable,
    pub(super) flow: Flow<'m>,
    pub(super) passes: Passes,
    pub(super) memory: Memory,
    pub(super) uses: Uses,
    /// The cells of all variables and SSA values. Shaders do not recurse, so each needs only one set.
    pub(super) cells: Vec<Cell>,
    homes: IdMap<Home>,
    /// The condition under which the current instruction runs.
    pub(super) path: Formula,
    /// The offset of the current instruction.
    pub(super) offset: u32,
}

impl<'m> Machine<'m> {
    pub(super) fn new(
        module: &'m Module<'m>,
        suspects: &'m Suspects,
        slice: &'m Slice,
        formulas: Formulas,
    ) -> Self {
        let mut homes = IdMap::for_module(module);
        for &undef in &suspects.undefs {
            homes.set(
                undef,
                Home {
                    is_marked: true,
                    ..Home::default()
                },
            );
        }
        Self {
            module,
            suspects,
            slice,
            layout: Layout::new(module),
            formulas,
            values: Values::default(),
            settings: Settings::default(),
            marks: MarkTable::default(),
            flow: Flow::default(),
            passes: Passes::default(),
            memory: Memory::new(module),
            uses: Uses::default(),
            cells: Vec::with_capacity(512),
            homes,
            path: Formula::TRUE,
            offset: 0,
        }
    }

    /// Whether `result` need not be computed from `operands`: no condition depends on it, it would get no mark,
    /// and it has none from an earlier iteration to lose.
    #[inline]
    pub(super) fn is_irrelevant(&self, result: Id, operands: &[u32]) -> bool {
        let is_marked = |id: Id| self.homes.get(id).is_marked;
        !self.slice.contains(result)
            && !is_marked(result)
            && !operands.iter().any(|&it| is_marked(Id(it)))
    }

    /// The value of an operand on the current path.
    pub(super) fn read(&mut self, id: Id) -> Cells {
        let Home { start, width, .. } = self.homes.get(id);
        match width {
            0 => self.read_undefined(id),
            _ => self.read_cells(start..start + width),
        }
    }

    /// What some cells hold on all paths together.
    pub(super) fn copy_cells(&mut self, range: Range<u32>) -> Cells {
        self.formulas.spend(range.len());
        Cells::from_slice(&self.cells[range.start as usize..range.end as usize])
    }

    /// What some cells hold on the current path.
    pub(super) fn read_cells(&mut self, range: Range<u32>) -> Cells {
        let mut cells = self.copy_cells(range);
        for cell in &mut cells {
            cell.value = (self.values).on_path(&mut self.formulas, cell.value, self.path);
            cell.marks = (self.marks).on_path(&mut self.formulas, cell.marks, self.path);
        }
        cells
    }

    /// Reads an `OpUndef`, or an id that the execution gives no value, such as a global variable or an
    /// irrelevant result.
    fn read_undefined(&mut self, id: Id) -> Cells {
        let definition = self.module.definition(id);
        let width = self
            .layout
            .width(definition.and_then(|it| it.result_type()));
        match definition.is_some_and(|it| it.opcode() == Opcode::Undef) {
            true => self.unset(Origin::Undef(id, self.offset), width),
            false => self.named(mix(5, id.0.into()), width, Marks::NONE),
        }
    }

    /// The cells of something that has not been set.
    pub(super) fn unset(&mut self, origin: Origin, width: u32) -> Cells {
        let mut cells = self.arbitrary(width);
        for (part, cell) in (0..).zip(&mut cells) {
            cell.marks = self.marks.single(Mark {
                origin,
                part,
                read: None,
                time: self.uses.time(),
                is_copy: true,
                condition: Formula::TRUE,
            });
        }
        cells
    }

    /// The cells of a value that is set, and unrelated to all others.
    pub(super) fn arbitrary(&mut self, width: u32) -> Cells {
        let name = self.values.fresh().name();
        self.named(name, width, Marks::NONE)
    }

    /// The cells of an unknown value, which is equal to any other of this name.
    pub(super) fn named(&mut self, name: u64, width: u32, marks: Marks) -> Cells {
        self.formulas.spend(width as usize);
        let value = |index: u32| Value::Unknown(mix(name, index.into()));
        (0..width)
            .map(|it| Cell {
                value: value(it),
                marks,
            })
            .collect()
    }

    /// Defines an SSA value of the current call on the current path, and returns where its cells are. What an
    /// earlier iteration or another edge has defined stays on the other paths.
    pub(super) fn define(&mut self, id: Id, cells: &[Cell]) -> Range<u32> {
        self.define_in(self.flow.call(), id, cells)
    }

    pub(super) fn define_in(&mut self, call: u32, id: Id, cells: &[Cell]) -> Range<u32> {
        let mut home = self.homes.get(id);
        let is_in_slice = self.slice.contains(id);
        let value_of = |cell: &Cell| {
            if is_in_slice {
                cell.value
            } else {
                Value::IRRELEVANT
            }
        };
        // Before its first mark, the value may have been irrelevant and so not defined on the other paths.
        let is_newly_marked = !home.is_marked && has_marks(cells);
        let condition = match is_newly_marked || home.width > 0 && home.call == call {
            true => self.path,
            false => Formula::TRUE,
        };
        if home.width == 0 {
            (home.start, home.width) = (self.cells.len() as u32, cells.len() as u32);
            (self.cells).extend(cells.iter().map(|it| Cell::set_to(value_of(it))));
        }
        home.is_marked |= is_newly_marked;
        self.homes.set(id, Home { call, ..home });
        let range = home.start..home.start + home.width;
        for (index, cell) in range.clone().zip(cells) {
            let value = value_of(cell);
            self.write(index, condition, Cell { value, ..*cell });
        }
        range
    }

    /// Keeps only the marks of cells that go into the variable `id`, unless a condition depends on it.
    pub(super) fn forget_if_irrelevant(&self, id: Id, cells: &mut [Cell]) {
        if !self.slice.contains(id) {
            cells.iter_mut().for_each(|it| it.value = Value::IRRELEVANT);
        }
    }

    /// Makes room for new cells, and returns the index of the first.
    pub(super) fn allocate(&mut self, cells: &[Cell]) -> u32 {
        self.cells.extend_from_slice(cells);
        (self.cells.len() - cells.len()) as u32
    }

    /// Writes to a cell where `condition` holds.
    #[inline]
    pub(super) fn write(&mut self, index: u32, condition: Formula, new: Cell) {
        self.formulas.spend(1);
        self.cells[index as usize] = match condition {
            Formula::TRUE => new,
            _ => self.choose(condition, new, self.cells[index as usize]),
        };
        for mark in self.marks.get(new.marks) {
            self.passes.note_mark(index, mark.origin);
        }
    }

    fn choose(&mut self, condition: Formula, yes: Cell, no: Cell) -> Cell {
        Cell {
            value: self.values.choose(condition, yes.value, no.value),
            marks: (self.marks).choose(&mut self.formulas, condition, yes.marks, no.marks),
        }
    }

    /// Takes a cell to be set where `condition` holds.
    pub(super) fn assume_set(&mut self, index: u32, condition: Formula) {
        let marks = &mut self.cells[index as usize].marks;
        *marks = (self.marks).choose(&mut self.formulas, condition, Marks::NONE, *marks);
    }

    /// The marks of all the cells together.
    pub(super) fn all_marks(&mut self, cells: &[Cell]) -> Marks {
        (cells.iter()).fold(Marks::NONE, |all, it| {
            self.marks.union(&mut self.formulas, all, it.marks)
        })
    }
}
