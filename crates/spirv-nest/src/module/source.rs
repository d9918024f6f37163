//! Source lines, from `OpLine` and from `DebugLine`.

use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;

use super::{Block, Module};
use crate::binary::{Id, Instruction, Opcode};
use crate::collections::Map;

/// A place in the source that a module was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine<'m> {
    file: &'m str,
    line: u32,
}

impl<'m> SourceLine<'m> {
    /// The file's name as the module gives it. It may hold any character, so escape it.
    pub fn file(self) -> &'m str {
        self.file
    }

    /// The line, counted from 1.
    pub fn line(self) -> u32 {
        self.line
    }
}

/// The `OpString` of a file's name, and a line.
type Place = (Id, u32);

#[derive(Clone, Default)]
pub(super) struct Lines {
    /// The offsets from which another place, or none, is in force. Ascending.
    changes: Vec<(usize, Option<Place>)>,
    files: Map<Id, String>,
}

impl Lines {
    fn index(module: &Module<'_>) -> Box<Self> {
        let mut lines = Self::default();
        for instruction in module.instructions() {
            let change = match (instruction.opcode(), module.shader_debug_op(instruction)) {
                (Opcode::Line, _) => (
                    instruction.offset(),
                    instruction.id(1).zip(instruction.word(2)),
                ),
                (_, Some(DebugOp::DebugLine)) => {
                    (instruction.offset(), debug_line(module, instruction))
                }
                (Opcode::NoLine, _) | (_, Some(DebugOp::DebugNoLine)) => {
                    (instruction.offset(), None)
                }
                (opcode, _) if opcode.is_terminator() => (instruction.end(), None),
                _ => continue,
            };
            if change.1 != lines.changes.last().and_then(|last| last.1) {
                lines.changes.push(change);
            }
            if let Some((file, _)) = change.1 {
                lines
                    .files
                    .entry(file)
                    .or_insert_with(|| module.string(file).unwrap_or_default());
            }
        }
        Box::new(lines)
    }

    fn source_line(&self, (file, line): Place) -> SourceLine<'_> {
        SourceLine {
            file: &self.files[&file],
            line,
        }
    }

    /// The changes from the one in force at `offset` on.
    fn changes_from(&self, offset: usize) -> &[(usize, Option<Place>)] {
        let after = self.changes.partition_point(|&(start, _)| start <= offset);
        &self.changes[after.saturating_sub(1)..]
    }
}

fn debug_line(module: &Module<'_>, instruction: Instruction<'_>) -> Option<Place> {
    let file = module.definition(instruction.id(5)?)?.id(5)?;
    Some((file, module.integer(instruction.id(6)?)? as u32))
}

impl Module<'_> {
    /// The source line in force for the instruction at a word offset.
    pub fn source_line(&self, offset: usize) -> Option<SourceLine<'_>> {
        let &(start, place) = self.lines().changes_from(offset).first()?;
        place
            .filter(|_| start <= offset)
            .map(|place| self.lines().source_line(place))
    }

    pub(crate) fn first_source_line(&self, block: Block<'_>) -> Option<SourceLine<'_>> {
        let changes = self.lines().changes_from(block.offset()).iter();
        let mut inside = changes.take_while(|(start, _)| *start <= block.terminator_offset());
        inside.find_map(|&(_, place)| Some(self.lines().source_line(place?)))
    }

    /// The text of an `OpString`.
    pub(crate) fn string(&self, id: Id) -> Option<String> {
        self.definition(id)
            .filter(|it| it.opcode() == Opcode::String)
            .map(|it| it.string(2))
    }

    /// Which instruction of `NonSemantic.Shader.DebugInfo` this is, if any.
    pub(crate) fn shader_debug_op(&self, instruction: Instruction<'_>) -> Option<DebugOp> {
        let (set, number) = self.extended(instruction)?;
        set.is_shader_debug_info
            .then(|| DebugOp::from_u32(number))?
    }

    fn lines(&self) -> &Lines {
        self.indexes.lines.get_or_init(|| Lines::index(self))
    }
}

impl<'m> Block<'m> {
    /// The first source line that any of its instructions has.
    pub fn source_line(self) -> Option<SourceLine<'m>> {
        self.function().module().first_source_line(self)
    }
}
