//! Markers: the debug scope and the source line that are in force. Both end with their block, so
//! when a block is split, each new piece must repeat them.

use super::{Draft, Words};
use crate::binary::{
    DebugOp, HEADER_WORDS, Instruction, Instructions, Opcode, Role, push_instruction,
};
use crate::live::LiveModule;
use crate::module::BlockId;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Markers {
    scope: Option<Words>,
    line: Option<Words>,
}

impl Markers {
    /// Updates the markers for `words`, the next instructions of a block.
    pub(crate) fn note(&mut self, globals: &LiveModule, words: &[u32]) {
        for instruction in Instructions::new(words, 0) {
            let copy = || Some(instruction.words().into());
            match (instruction.opcode(), globals.debug_op(instruction)) {
                (Opcode::Line, _) | (_, Some(DebugOp::DebugLine)) => self.line = copy(),
                (Opcode::NoLine, _) | (_, Some(DebugOp::DebugNoLine)) => self.line = None,
                (_, Some(DebugOp::DebugScope)) => self.scope = copy(),
                (_, Some(DebugOp::DebugNoScope)) => self.scope = None,
                _ => {}
            }
        }
    }

    /// The instructions that put these markers in force in a new block.
    pub(crate) fn repeat(&self, globals: &mut LiveModule) -> Vec<u32> {
        self.after(&Self::default(), globals)
    }

    /// The instructions that switch from the `earlier` markers to these.
    pub(crate) fn after(&self, earlier: &Self, globals: &mut LiveModule) -> Vec<u32> {
        let mut words = Vec::new();
        let kinds = [
            (&self.scope, &earlier.scope, DebugOp::DebugNoScope),
            (&self.line, &earlier.line, DebugOp::DebugNoLine),
        ];
        for (wanted, found, ending) in kinds.into_iter().filter(|it| it.0 != it.1) {
            let marker = wanted.as_ref().or(found.as_ref()).expect("they differ");
            let opcode = Instruction::at(marker, 0)
                .expect("it was copied whole")
                .opcode();
            match (opcode, wanted, &marker[1..]) {
                (Opcode::Line, Some(_), _) => words.extend(marker),
                (Opcode::Line, None, _) => push_instruction(&mut words, Opcode::NoLine, []),
                (_, Some(_), [ty, _, rest @ ..]) => {
                    let head = [*ty, globals.fresh_id().0];
                    push_instruction(&mut words, opcode, head.iter().chain(rest).copied());
                }
                (_, _, operands) => {
                    let (ty, set) = (operands[0], operands[2]);
                    push_instruction(
                        &mut words,
                        opcode,
                        [ty, globals.fresh_id().0, set, ending.0],
                    );
                }
            }
        }
        words
    }
}

impl Draft<'_> {
    /// The markers in force at the function's first label.
    pub(crate) fn opening_markers(&self) -> Markers {
        let (input, mut markers) = (self.globals.input, Markers::default());
        if let Some(function) = input.function(self.function.id()) {
            let start = input
                .end_of_function_before(function.offset())
                .unwrap_or(HEADER_WORDS);
            markers.note(&self.globals, &input.words()[start..function.offset()]);
        }
        markers.note(&self.globals, &self.body.prologue);
        markers
    }

    /// The markers in force where the body of `block` starts.
    pub(super) fn markers_at_start(&self, block: BlockId) -> Markers {
        let mut markers = if block == BlockId::ENTRY {
            self.opening_markers()
        } else {
            Markers::default()
        };
        for lead in self[block].leads() {
            markers.note(&self.globals, lead);
        }
        markers
    }

    /// Each offset in the body of `block` at which the markers change, with the new markers.
    pub(super) fn marker_changes(&self, block: BlockId) -> Vec<(usize, Markers)> {
        let mut markers = self.markers_at_start(block);
        let mut changes = vec![(0, markers.clone())];
        for marker in self[block]
            .instructions()
            .filter(|&it| self.globals.facts(it).role == Role::Marker)
        {
            markers.note(&self.globals, marker.words());
            changes.push((marker.offset(), markers.clone()));
        }
        changes
    }
}
