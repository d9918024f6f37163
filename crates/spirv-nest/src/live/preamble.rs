//! The sections before the functions: capabilities, extensions, imports, entry points and execution
//! modes.

use std::borrow::Cow;

use super::{Inst, LiveModule};
use crate::binary::{Capability, ExecutionModel, Id, Instruction, Opcode, Section, string_words};
use crate::module::Mode;

/// An entry point of a [`LiveModule`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The entry point's `OpEntryPoint`.
    pub inst: Inst,
    /// The entry point's stage.
    pub model: ExecutionModel,
    /// The function that the entry point starts in.
    pub function: Id,
    /// The global variables that the entry point lists. A variable leaves the list when it is
    /// removed, and joins it at the end of the pass that makes the entry point use it.
    pub interface: Vec<Id>,
}

impl LiveModule {
    /// The capabilities that the module declares, without those that they imply.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> + Clone {
        (self.all_with(Opcode::Capability)).filter_map(|it| it.word(1).map(Capability))
    }

    /// The name in each `OpExtension`.
    pub fn extensions(&self) -> impl Iterator<Item = Cow<'_, str>> + Clone {
        self.all_with(Opcode::Extension).map(|it| it.string(1))
    }

    /// The id and the name of each imported set of extended instructions.
    pub fn imports(&self) -> impl Iterator<Item = (Id, Cow<'_, str>)> + Clone {
        (self.all_with(Opcode::ExtInstImport)).filter_map(|it| Some((it.id(1)?, it.string(2))))
    }

    /// The module's entry points, in order.
    pub fn entry_points(&self) -> Vec<Entry> {
        let all = self.with_opcode(Opcode::EntryPoint);
        let mut entries: Vec<Entry> = all.filter_map(|inst| self.entry_point(inst)).collect();
        entries.sort_unstable_by_key(|it| it.inst);
        entries
    }

    pub(crate) fn entry_point(&self, inst: Inst) -> Option<Entry> {
        let instruction = Some(self.get(inst)).filter(|it| it.opcode() == Opcode::EntryPoint)?;
        let listed = split_interface(instruction).1.iter().copied().map(Id);
        let mut interface: Vec<Id> = listed.collect();
        interface.retain(|&id| !self.is_lost(id));
        Some(Entry {
            inst,
            model: ExecutionModel(instruction.word(1)?),
            function: instruction.id(2)?,
            interface,
        })
    }

    /// Gives an `OpEntryPoint` another interface.
    pub(crate) fn set_interface(&mut self, entry_point: Inst, interface: &[Id]) {
        let head = split_interface(self.get(entry_point)).0.iter().copied();
        let operands: Vec<u32> = head.chain(interface.iter().map(|id| id.0)).collect();
        self.rewrite(entry_point, Opcode::EntryPoint, &operands);
    }

    /// The execution modes of the entry points that start in `function`. It takes time in proportion to
    /// the modes of the whole module.
    pub fn modes(&self, function: Id) -> impl Iterator<Item = Mode<'_>> + Clone {
        let all =
            (self.all_with(Opcode::ExecutionMode)).chain(self.all_with(Opcode::ExecutionModeId));
        all.filter(move |it| it.id(1) == Some(function))
            .filter_map(Mode::new)
    }

    pub(super) fn all_with(&self, opcode: Opcode) -> impl Iterator<Item = Instruction<'_>> + Clone {
        self.with_opcode(opcode).map(|it| self.get(it))
    }

    /// Every instruction outside functions, in order. It passes over the code of functions without
    /// decoding it.
    pub(crate) fn globals_in_order(&self) -> impl Iterator<Item = Inst> + Clone {
        self.all().filter(|&it| self.is_global(it))
    }

    /// The placeholder before which new instructions of a section go.
    pub(super) fn section_end(&mut self, section: Section) -> Inst {
        let ends = self.section_ends.unwrap_or_else(|| {
            let places = self.find_section_ends();
            places.map(|at| self.insert_placeholder(at))
        });
        self.section_ends.insert(ends)[section as usize]
    }

    /// Finds the end of each section, which is the first instruction of a later section. Line
    /// markers before that instruction belong to it.
    fn find_section_ends(&self) -> [Inst; Section::COUNT] {
        let (mut ends, mut found) = ([self.end(); Section::COUNT], 0);
        let mut end = self.next_node(self.end());
        for inst in self.nodes_from(end) {
            let opcode = self.opcode(inst);
            if opcode == Opcode::Function || GRAPH_STARTS.contains(&opcode) {
                break;
            }
            let later = Section::of(opcode).map_or(found, |it| found.max(it as usize));
            ends[found..later].fill(end);
            found = later;
            if !opcode.is_line_marker() {
                end = self.next_node(inst);
            }
        }
        ends[found..].fill(end);
        ends
    }
}

/// The opcodes that start a graph of `SPV_ARM_graph`. Graphs come after functions, and no function
/// may follow one.
pub(super) const GRAPH_STARTS: [Opcode; 2] = [Opcode::GraphARM, Opcode::GraphEntryPointARM];

/// The operands of an `OpEntryPoint` up to the end of its name, and those after it.
pub(super) fn split_interface(entry_point: Instruction<'_>) -> (&[u32], &[u32]) {
    let operands = entry_point.words_from(1);
    operands.split_at(
        operands
            .len()
            .min(2 + string_words(entry_point.words_from(3))),
    )
}
