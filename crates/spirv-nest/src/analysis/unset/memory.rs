//! Variables, pointers into them, loads and stores.
//!
//! Function and Private variables have cells. A store through a computed index counts as setting every element
//! that it may reach, and a load through one is unset only if all of them are.
//!
//! Other memory is always set. Two loads from it are taken to agree unless the shader has stored to the same
//! address in between, since a shader that tests the same word twice expects the same answer.

use super::cells::{Cells, Machine, component, has_marks};
use super::formulas::Formula;
use super::layout::Selection;
use super::marks::{Mark, Marks, Origin};
use super::values::mix;
use crate::binary::{Id, Instruction, StorageClass};
use crate::collections::Map;
use crate::module::{IdMap, Module, Variable};

/// A variable that has cells.
#[derive(Clone, Copy)]
struct Local {
    id: Id,
    start: u32,
    width: u32,
    /// The paths on which it exists.
    declared: Formula,
    /// Whether a pointer to it has gone where it cannot be followed. It then counts as set.
    has_escaped: bool,
    /// Whether any of its cells has ever had a mark.
    is_marked: bool,
}

/// What a pointer into a [`Local`] points to.
#[derive(Clone)]
struct Pointer {
    /// An index into [`Memory::locals`].
    local: usize,
    selection: Selection,
}

pub(super) struct Memory {
    locals: Vec<Local>,
    pointers: Vec<Option<Pointer>>,
    /// The position of each id in `pointers`. The first entry is `None`, and stands for all other ids.
    positions: IdMap<u32>,
    /// For the name of an address in other memory, a name for what was last stored there.
    stored: Map<u64, u64>,
    /// How many barriers, traced rays and the like have run, which may change memory that is shared.
    pub(super) epoch: u64,
}

impl Memory {
    pub(super) fn new(module: &Module<'_>) -> Self {
        Self {
            locals: Vec::with_capacity(32),
            pointers: vec![None],
            positions: IdMap::for_module(module),
            stored: Map::default(),
            epoch: 0,
        }
    }

    #[inline]
    fn pointer(&self, id: Id) -> Option<&Pointer> {
        self.pointers[self.positions.get(id) as usize].as_ref()
    }

    /// Whether `id` points into a variable that has cells.
    #[inline]
    pub(super) fn is_local(&self, id: Id) -> bool {
        self.pointer(id).is_some()
    }

    /// Whether `id` points into a variable that has ever held an unset value.
    #[inline]
    pub(super) fn may_be_unset(&self, id: Id) -> bool {
        (self.pointer(id)).is_some_and(|it| self.locals[it.local].is_marked)
    }

    fn set_pointer(&mut self, id: Id, pointer: Option<Pointer>) {
        match self.positions.get(id) {
            0 if pointer.is_none() => {}
            0 => {
                self.positions.set(id, self.pointers.len() as u32);
                self.pointers.push(pointer);
            }
            position => self.pointers[position as usize] = pointer,
        }
    }

    pub(super) fn copy_pointer(&mut self, from: Id, to: Id) {
        self.set_pointer(to, self.pointer(from).cloned());
    }
}

impl Machine<'_> {
    /// Gives each Private variable its first value. A callback runs at any time, so it finds them all set.
    pub(super) fn declare_privates(&mut self, are_set: bool) {
        for variable in self.module.variables() {
            self.formulas.spend(1);
            if variable.class == StorageClass::Private {
                self.declare(variable, are_set);
            }
        }
    }

    pub(super) fn declare(&mut self, variable: Variable, is_set: bool) {
        let (id, selection) = (variable.id, self.layout.whole(variable.pointee));
        let mut cells = match variable.initializer {
            _ if is_set => self.arbitrary(selection.width),
            Some(value) => {
                let cells = self.read(value);
                (0..selection.width as usize)
                    .map(|it| component(&cells, it))
                    .collect()
            }
            None if self.suspects.contains(id) => {
                self.uses.note_declaration(id);
                self.unset(Origin::Variable(id), selection.width)
            }
            None => self.arbitrary(selection.width),
        };
        self.forget_if_irrelevant(id, &mut cells);
        // A damaged module can use the id for something else too.
        let known = self.memory.pointer(id).map(|it| it.local).filter(|&it| {
            let local = self.memory.locals[it];
            (local.id, local.width) == (id, selection.width)
        });
        let local = known.unwrap_or_else(|| {
            let start = self.allocate(&cells);
            self.memory.locals.push(Local {
                id,
                start,
                width: selection.width,
                declared: self.path,
                has_escaped: false,
                is_marked: false,
            });
            self.memory.locals.len() - 1
        });
        self.memory.locals[local].declared = self.path;
        self.memory.locals[local].is_marked |= has_marks(&cells);
        let start = self.memory.locals[local].start as usize;
        self.cells[start..][..cells.len()].copy_from_slice(&cells);
        self.memory
            .set_pointer(id, Some(Pointer { local, selection }));
    }

    /// Follows an access chain into a variable that has cells.
    pub(super) fn follow_chain(&mut self, result: Id, base: Id, indexes: &[u32]) {
        let mut pointer = self.memory.pointer(base).cloned();
        if let Some(Pointer { selection, .. }) = &mut pointer {
            for &index in indexes {
                let index = self.module.scalar(Id(index)).map(|it| it.bits());
                self.layout.select(selection, index);
            }
        }
        self.memory.set_pointer(result, pointer);
    }

    /// Gives up on the variable that `id` points into, if it is such a pointer.
    #[inline]
    pub(super) fn escape(&mut self, id: Id) {
        if let Some(&Pointer { local, .. }) = self.memory.pointer(id) {
            self.memory.locals[local].has_escaped = true;
        }
    }

    /// The name of an address. Accessing memory there is a use of the indexes that it was computed from.
    fn address(&mut self, pointer: Id) -> u64 {
        let cells = self.read(pointer);
        self.use_cells(&cells);
        cells[0].value.name()
    }

    pub(super) fn load(&mut self, pointer: Id, width: u32) -> Cells {
        let address = self.address(pointer);
        let Some(Pointer { local, selection }) = self.memory.pointer(pointer).cloned() else {
            return self.load_other(pointer, address, width);
        };
        let local = self.memory.locals[local];
        if local.has_escaped {
            return self.arbitrary(width);
        }
        let mut cells = self.read_selection(&selection, address, width, |this, start| {
            let range = local.start + start..local.start + start + selection.width;
            match selection.starts.len() {
                1 => this.read_cells(range),
                // Only the names of these are used, so finding their values on this path is not worth the time.
                _ => this.copy_cells(range),
            }
        });
        // A copy back into the same variable is how a compiler stores to some of its components, and so
        // is not the read that matters.
        let (read, time) = (Some(self.offset), self.uses.time());
        for cell in &mut cells {
            cell.marks = self.marks.map(cell.marks, |mark| {
                match mark.is_copy && mark.origin == Origin::Variable(local.id) {
                    true => Mark { read, time, ..mark },
                    false => mark,
                }
            });
        }
        cells
    }

    /// The `width` cells that a selection reads. `indexes` is a name for its indexes, and `part` reads the
    /// cells from one of its starts.
    pub(super) fn read_selection(
        &mut self,
        selection: &Selection,
        indexes: u64,
        width: u32,
        mut part: impl FnMut(&mut Self, u32) -> Cells,
    ) -> Cells {
        let mut cells = part(self, selection.starts[0]);
        if !selection.is_vague && cells.len() == width as usize {
            return cells;
        }
        let mut name = cells
            .iter()
            .fold(indexes, |name, it| mix(name, it.value.name()));
        for &start in &selection.starts[1..] {
            for (cell, other) in cells.iter_mut().zip(part(self, start)) {
                let is_unset = self.marks.condition(&mut self.formulas, other.marks);
                cell.marks = (self.marks).restrict(&mut self.formulas, cell.marks, is_unset);
                name = mix(name, other.value.name());
            }
        }
        let mut result = self.named(name, width, Marks::NONE);
        for (index, cell) in result.iter_mut().enumerate() {
            let marks = component(&cells, index).marks;
            cell.marks = self.marks.on_path(&mut self.formulas, marks, self.path);
        }
        result
    }

    /// What each part of a selection holds after `cells` are written to it.
    pub(super) fn written_cells(&mut self, selection: &Selection, cells: Cells) -> Cells {
        let fits = cells.len() == selection.width as usize;
        if fits && !selection.is_vague {
            return cells;
        }
        let mut written = self.arbitrary(selection.width);
        for (written, cell) in written.iter_mut().zip(cells).filter(|_| fits) {
            written.marks = cell.marks;
        }
        written
    }

    fn load_other(&mut self, pointer: Id, address: u64, width: u32) -> Cells {
        let epoch = match self.module.class_of(pointer) {
            Some(
                StorageClass::Input
                | StorageClass::Uniform
                | StorageClass::UniformConstant
                | StorageClass::PushConstant
                | StorageClass::StorageBuffer
                | StorageClass::PhysicalStorageBuffer,
            ) => 0,
            _ => self.memory.epoch,
        };
        let content = self.memory.stored.get(&address).copied().unwrap_or(address);
        self.named(mix(content, epoch), width, Marks::NONE)
    }

    pub(super) fn store(&mut self, pointer: Id, cells: Cells) {
        let address = self.address(pointer);
        let Some(Pointer { local, selection }) = self.memory.pointer(pointer).cloned() else {
            // A shader passes a payload that is not set yet for the other shader to fill.
            let class = self.module.class_of(pointer);
            if !matches!(
                class,
                Some(StorageClass::RayPayloadKHR | StorageClass::CallableDataKHR)
            ) {
                self.use_cells(&cells);
            }
            self.memory
                .stored
                .insert(address, self.values.fresh().name());
            return;
        };
        self.memory.locals[local].is_marked |= has_marks(&cells);
        let local = self.memory.locals[local];
        let condition = if self.path == local.declared {
            Formula::TRUE
        } else {
            self.path
        };
        let mut cells = self.written_cells(&selection, cells);
        self.forget_if_irrelevant(local.id, &mut cells);
        for &start in &selection.starts {
            for (index, &cell) in (local.start + start..).zip(&cells) {
                self.write(index, condition, cell);
                let is_fill = selection.is_vague && cell.marks.is_empty();
                self.passes.note_change(index, is_fill);
            }
        }
        let parts =
            selection.starts[0]..selection.starts[selection.starts.len() - 1] + selection.width;
        self.uses
            .note_store(local.id, parts, self.offset, self.path);
    }

    /// Lets an instruction such as `Modf` or an atomic write an unknown value through a pointer.
    pub(super) fn overwrite(&mut self, pointer: Id, marks: Marks) {
        let width = self
            .memory
            .pointer(pointer)
            .map_or(1, |it| it.selection.width);
        let name = self.values.fresh().name();
        let cells = self.named(name, width, marks);
        self.store(pointer, cells);
    }

    pub(super) fn copy_memory(&mut self, instruction: Instruction<'_>) {
        if let Some([target, source]) = instruction.operand_ids() {
            let pointer = self.memory.pointer(source).or(self.memory.pointer(target));
            let cells = self.load(source, pointer.map_or(1, |it| it.selection.width));
            self.store(target, cells);
        }
    }
}
