//! Source lines, from `OpLine` and from `DebugLine`, and the source text that a module embeds.

use std::sync::Arc;

use super::{Block, Function, Module};
use crate::binary::{DebugOp, Id, Instruction, Opcode, string_bytes};
use crate::collections::{Map, Set};

/// A place in the source that a module was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine<'m> {
    file: &'m Arc<str>,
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

    /// Another line of the same file.
    pub(crate) fn with_line(self, line: u32) -> Self {
        Self { line, ..self }
    }
}

/// A [`SourceLine`] that outlives its module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct OwnedSourceLine(Arc<str>, u32);

impl From<SourceLine<'_>> for OwnedSourceLine {
    fn from(place: SourceLine<'_>) -> Self {
        Self(Arc::clone(place.file), place.line)
    }
}

impl OwnedSourceLine {
    pub(crate) fn borrow(&self) -> SourceLine<'_> {
        SourceLine {
            file: &self.0,
            line: self.1,
        }
    }
}

/// A source file whose text a module embeds. Both strings may hold any character, so escape them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    name: String,
    text: String,
}

impl SourceFile {
    /// The file's name, as [`SourceLine::file`] gives it. It is empty if the module gives none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's text, with U+FFFD for what is not UTF-8.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Each line of the text, as its file name, its line number and its contents. The name and the number are
    /// those that a [`SourceLine`] would give, so they follow the `#line` directives that glslang and DXC put
    /// into the text that they embed.
    pub fn lines(&self) -> impl Iterator<Item = (&str, u32, &str)> {
        let mut place = (self.name(), 1_u32);
        self.text.lines().map(move |text| {
            let (name, number) = place;
            place = match line_directive(text) {
                Some((other, number)) => (other.unwrap_or(name), number),
                None => (name, number.saturating_add(1)),
            };
            (name, number, text)
        })
    }
}

fn line_directive(text: &str) -> Option<(Option<&str>, u32)> {
    let operands = text
        .trim_start()
        .strip_prefix('#')?
        .trim_start()
        .strip_prefix("line")?;
    let number = operands.split_whitespace().next()?.parse().ok()?;
    Some((operands.split('"').nth(1), number))
}

/// The `OpString` of a file's name, and a line.
type FileLine = (Id, u32);

#[derive(Clone, Default)]
pub(super) struct Lines {
    /// Each offset at which the source line changes, with the new line, in ascending order.
    changes: Vec<(usize, Option<FileLine>)>,
    files: Map<Id, Arc<str>>,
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
                    .or_insert_with(|| module.string(file).unwrap_or_default().into());
            }
        }
        Box::new(lines)
    }

    fn source_line(&self, (file, line): FileLine) -> SourceLine<'_> {
        SourceLine {
            file: &self.files[&file],
            line,
        }
    }

    /// The change that is in force at `offset`, and all later ones.
    fn changes_from(&self, offset: usize) -> &[(usize, Option<FileLine>)] {
        let after = self.changes.partition_point(|&(start, _)| start <= offset);
        &self.changes[after.saturating_sub(1)..]
    }
}

fn debug_line(module: &Module<'_>, instruction: Instruction<'_>) -> Option<FileLine> {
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

    /// The files that `OpSource` or `DebugSource` embed, in the order of the input. If several have
    /// the same name, only the first is returned.
    pub fn source_files(&self) -> Vec<SourceFile> {
        // Each string is taken once, so the result is no larger than the module.
        let mut taken = Set::default();
        let mut string = |id: Option<Id>| {
            let string = self.definition(id.filter(|&id| taken.insert(id))?)?;
            (string.opcode() == Opcode::String).then(|| string.words_from(2))
        };
        // A piece may end inside a character, so the pieces are joined as bytes.
        let mut files: Vec<(Option<Id>, Vec<u8>)> = Vec::new();
        for instruction in self.globals() {
            let (start, piece) = match (instruction.opcode(), self.shader_debug_op(instruction)) {
                (Opcode::Source, _) => (Some(instruction.id(3)), Some(instruction.words_from(4))),
                (Opcode::SourceContinued, _) => (None, Some(instruction.words_from(1))),
                (_, Some(DebugOp::DebugSource)) => {
                    (Some(instruction.id(5)), string(instruction.id(6)))
                }
                (_, Some(DebugOp::DebugSourceContinued)) => (None, string(instruction.id(5))),
                _ => continue,
            };
            files.extend(start.map(|name| (name, Vec::new())));
            if let Some(((_, text), piece)) = files.last_mut().zip(piece) {
                text.extend(string_bytes(piece));
            }
        }
        let (mut ids, mut names) = (Set::default(), Set::default());
        files.retain(|(name, text)| !text.is_empty() && ids.insert(*name));
        let files = files.into_iter().map(|(name, text)| SourceFile {
            name: name.and_then(|name| self.string(name)).unwrap_or_default(),
            text: String::from_utf8_lossy(&text).into_owned(),
        });
        files
            .filter(|file| names.insert(file.name.clone()))
            .collect()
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
            .map(|it| it.string(2).into())
    }

    fn lines(&self) -> &Lines {
        self.indexes.lines.get_or_init(|| Lines::index(self))
    }
}

impl<'m> Block<'m> {
    /// The first source line that any of the block's instructions has.
    pub fn source_line(self) -> Option<SourceLine<'m>> {
        self.function().module().first_source_line(self)
    }
}

impl<'m> Function<'m> {
    /// The source line at `offset`. If there is none: the first line of that block, or else the
    /// last line before the offset in this function, or else the first after it.
    pub(crate) fn source_line_near(self, offset: usize) -> Option<SourceLine<'m>> {
        let (module, lines) = (self.module(), self.module().lines());
        let own = module
            .source_line(offset)
            .or_else(|| self.block_at(offset)?.source_line());
        own.or_else(|| {
            // Two changes in a row never both end a line, so each search is short.
            let (earlier, later) = lines
                .changes
                .split_at(lines.changes.partition_point(|it| it.0 <= offset));
            let earlier = earlier.iter().rev().take_while(|it| it.0 >= self.offset());
            let later = later.iter().take_while(|it| it.0 < self.end());
            earlier
                .chain(later)
                .find_map(|it| Some(lines.source_line(it.1?)))
        })
    }
}
