//! The one pass over a module. It steps from instruction header to instruction header, notes where each
//! id is defined, and decodes only labels, phis, merge instructions and terminators.

use std::cell::OnceCell;
use std::hint::select_unpredictable;

use super::arenas::{Arenas, BlockData, FunctionData, MergeData, NONE, ParamData, push};
use super::definitions::{Definitions, record};
use super::linker::Linker;
use super::selectors::Selectors;
use super::{Fault, FaultKind, Module};
use crate::binary::{
    HEADER_WORDS, Header, Id, Instruction, Instructions, Opcode, ReadError, ReadErrorKind,
    ReadWarning, Role, is_magic,
};

pub(super) fn read(words: &[u32], arenas: &mut Arenas) -> Result<(), ReadError> {
    let (major, minor) = Header::of(words).version;
    if major != 1 || minor > 6 {
        arenas
            .warnings
            .push(ReadWarning::UnknownVersion { major, minor });
    }
    arenas.definitions = Definitions::for_module(words);
    read_on(words, HEADER_WORDS, arenas)
}

/// Reads the words from `offset` on into `arenas`, which already hold the globals before it.
#[inline]
pub(super) fn read_on(words: &[u32], offset: usize, arenas: &mut Arenas) -> Result<(), ReadError> {
    Reader {
        words,
        cursor: Instructions::new(words, offset),
        selectors: Selectors {
            words,
            lookahead: OnceCell::new(),
        },
        arenas,
        linker: Linker::default(),
    }
    .module()
}

impl Module<'_> {
    /// Where the zero words after the last instruction start, if there are any.
    pub(crate) fn padding_offset(&self) -> Option<usize> {
        let mut warnings = self.arenas.warnings.iter();
        warnings
            .rfind(|it| matches!(it, ReadWarning::Padding { .. }))
            .map(|it| it.offset())
    }
}

struct Reader<'r> {
    words: &'r [u32],
    cursor: Instructions<'r>,
    selectors: Selectors<'r>,
    arenas: &'r mut Arenas,
    linker: Linker,
}

impl<'r> Reader<'r> {
    fn module(&mut self) -> Result<(), ReadError> {
        self.globals()
            .map_or(Ok(()), |first| self.functions(first))?;
        self.check_framing()?;
        self.arenas.trim();
        let offset = self.cursor.offset();
        if offset < self.words.len() {
            self.arenas.warnings.push(ReadWarning::Padding {
                offset,
                words: self.words.len() - offset,
            });
        }
        Ok(())
    }

    /// Skips everything before the first function, and returns that function's `OpFunction`.
    fn globals(&mut self) -> Option<Instruction<'r>> {
        let (mut start, mut end) = (NONE, 0);
        let mut declarations_start = NONE;
        let first = self.find(|instruction| {
            let role = instruction.opcode().role();
            let declares = matches!(
                role,
                Role::Type | Role::Constant | Role::SpecConstant | Role::Variable
            );
            let offset = select_unpredictable(declares, instruction.offset() as u32, NONE);
            declarations_start = declarations_start.min(offset);
            let decorates = role == Role::Decoration;
            start = start.min(select_unpredictable(
                decorates,
                instruction.offset() as u32,
                NONE,
            ));
            end = select_unpredictable(decorates, instruction.end() as u32, end);
            instruction.opcode() == Opcode::Function
        });
        self.arenas.decorations = start.min(end)..end;
        let globals_end = first.map_or(self.cursor.offset(), Instruction::offset);
        self.arenas.declarations_start = declarations_start.min(globals_end as u32);
        first
    }

    fn functions(&mut self, first: Instruction<'r>) -> Result<(), ReadError> {
        let mut next = Some(first);
        while let Some(start) = next {
            if self.function(start).is_none() {
                self.check_framing()?;
                let unclosed = ReadErrorKind::UnclosedFunction(start.id(2).unwrap_or(Id(0)));
                return Err(ReadError::new(start.offset(), unclosed));
            }
            next = self.next_function()?;
        }
        Ok(())
    }

    /// The next `OpFunction`. It also looks for the magic number of a second module, which could be
    /// mistaken for a long instruction.
    fn next_function(&mut self) -> Result<Option<Instruction<'r>>, ReadError> {
        while let Some(instruction) = self.next() {
            if instruction.opcode() == Opcode::Function {
                return Ok(Some(instruction));
            }
            if is_magic(instruction.words()[0]) {
                return Err(ReadError::new(
                    instruction.offset(),
                    ReadErrorKind::SecondModule,
                ));
            }
        }
        Ok(None)
    }

    /// Fails if the cursor is at something that is neither an instruction nor padding.
    fn check_framing(&self) -> Result<(), ReadError> {
        let offset = self.cursor.offset();
        let rest = &self.words[offset..];
        let Some(padding) = rest.iter().position(|&word| word != 0) else {
            return Ok(());
        };
        if is_magic(rest[padding]) {
            return Err(ReadError::new(
                offset + padding,
                ReadErrorKind::SecondModule,
            ));
        }
        if Instruction::at(self.words, offset).is_some() {
            return Ok(());
        }
        let opcode = Opcode(rest[0] as u16);
        let kind = match rest[0] >> 16 {
            0 => ReadErrorKind::ZeroWordCount(opcode),
            _ => ReadErrorKind::CutInstruction(opcode),
        };
        Err(ReadError::new(offset, kind))
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn words_left(&self) -> usize {
        self.words.len() - self.cursor.offset()
    }

    /// Advances to the next instruction that is `wanted`. This is the hot loop. It works on a copy
    /// of the cursor, which stays in registers.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn find(&mut self, mut wanted: impl FnMut(Instruction<'r>) -> bool) -> Option<Instruction<'r>> {
        let Definitions { dense, sparse } = &mut self.arenas.definitions;
        let (mut cursor, dense) = (self.cursor.clone(), &mut dense[..]);
        let found = cursor.find(|&instruction| {
            // In this order, both share one lookup of the opcode.
            let is_wanted = wanted(instruction);
            record(dense, sparse, instruction);
            is_wanted
        });
        self.cursor = cursor;
        found
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn next(&mut self) -> Option<Instruction<'r>> {
        self.find(|_| true)
    }

    /// Reads one function. Returns `None` if it has no `OpFunctionEnd`.
    fn function(&mut self, start: Instruction<'r>) -> Option<()> {
        let first_block = self.arenas.blocks.len();
        let first_fault = self.arenas.faults.len();
        self.check_words(start, None, start.words().len() == 5);

        let mut next = self.gap(Opcode::FunctionParameter)?;
        while next.opcode() == Opcode::Label {
            next = self.block(next)?;
        }
        self.linker.link(self.words, self.arenas, first_block);

        let blocks = first_block as u32..self.arenas.blocks.len() as u32;
        let faults = first_fault as u32..self.arenas.faults.len() as u32;
        if !blocks.is_empty() || !faults.is_empty() {
            self.arenas.functions.push(FunctionData {
                id: start.id(2).unwrap_or(Id(0)),
                start: start.offset() as u32,
                end: next.end() as u32,
                blocks,
                faults,
            });
        }
        Some(())
    }

    /// Skips the instructions outside blocks, where only debug instructions and `allowed` belong.
    /// Returns the next `OpLabel` or the `OpFunctionEnd`.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn gap(&mut self, allowed: Opcode) -> Option<Instruction<'r>> {
        let mut is_reported = false;
        loop {
            let instruction = self.next()?;
            match instruction.opcode() {
                Opcode::Label | Opcode::FunctionEnd => return Some(instruction),
                Opcode::Function => return None,
                opcode if opcode == allowed || opcode.is_line_marker() || opcode.is_extended() => {}
                _ if is_reported => {}
                opcode => {
                    self.fault(instruction, None, FaultKind::OutsideBlock(opcode));
                    is_reported = true;
                }
            }
        }
    }

    /// Reads one block, and returns the next `OpLabel` or the `OpFunctionEnd`.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn block(&mut self, start: Instruction<'r>) -> Option<Instruction<'r>> {
        let label = start.id(1).unwrap_or(Id(0));
        self.check_words(start, Some(label), start.words().len() == 2);
        let mut block = BlockData {
            offset: start.offset() as u32,
            terminator: NONE,
            first_edge: self.arenas.targets.len() as u32,
            first_param: self.arenas.params.len() as u32,
            merge: NONE,
        };
        let end = loop {
            let instruction = self.find(|it| it.opcode().role().concerns_reader())?;
            match instruction.opcode() {
                Opcode::Phi => self.phi(instruction, label),
                Opcode::SelectionMerge | Opcode::LoopMerge => {
                    self.merge(instruction, label, &mut block)
                }
                Opcode::Function => return None,
                Opcode::FunctionParameter => {
                    self.fault(instruction, Some(label), FaultKind::LateParameter);
                }
                Opcode::Label | Opcode::FunctionEnd => break instruction,
                opcode if opcode.is_terminator() => break instruction,
                opcode if opcode.role() == Role::Call => self.call(instruction),
                _ => {}
            }
        };
        block.terminator = end.offset() as u32;
        let words_left = self.words_left();
        push(&mut self.arenas.blocks, block, words_left);
        if matches!(end.opcode(), Opcode::Label | Opcode::FunctionEnd) {
            self.missing_terminator(start, end);
            return Some(end);
        }
        self.terminator(end, label);
        self.gap(Opcode::Line)
    }

    fn call(&mut self, call: Instruction<'r>) {
        let words_left = self.words_left();
        push(&mut self.arenas.calls, call.offset() as u32, words_left);
    }

    fn phi(&mut self, phi: Instruction<'r>, label: Id) {
        match *phi.words() {
            [_, ty, id, ref pairs @ ..] if pairs.len().is_multiple_of(2) => {
                let param = ParamData {
                    id: Id(id),
                    ty: Id(ty),
                    offset: phi.offset() as u32,
                    first_pair: NONE,
                };
                let words_left = self.words_left();
                push(&mut self.arenas.params, param, words_left);
            }
            _ => self.check_words(phi, Some(label), false),
        }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn merge(&mut self, merge: Instruction<'r>, label: Id, block: &mut BlockData) {
        let (merge_block, continue_target, other_branch) = match (merge.opcode(), merge.words()) {
            (Opcode::SelectionMerge, &[_, merge_block, _]) => (merge_block, NONE, Opcode::Switch),
            (Opcode::LoopMerge, &[_, merge_block, continue_target, _, ..]) => {
                (merge_block, continue_target, Opcode::Branch)
            }
            _ => return self.check_words(merge, Some(label), false),
        };
        let follower = loop {
            let Some(next) = self.cursor.clone().next() else {
                return;
            };
            if !next.opcode().is_line_marker() {
                break next.opcode();
            }
            let warning = ReadWarning::LineAfterMerge {
                offset: next.offset(),
                block: label,
            };
            self.arenas.warnings.push(warning);
            self.cursor.next();
        };
        let can_head =
            |opcode: Opcode| opcode == Opcode::BranchConditional || opcode == other_branch;
        let mut is_kept = can_head(follower);
        if !is_kept {
            self.fault(
                merge,
                Some(label),
                FaultKind::MergePosition {
                    merge: merge.opcode(),
                    follower,
                },
            );
            // Instructions between a merge instruction and its branch do not change which construct
            // was meant.
            let end = self
                .cursor
                .clone()
                .find(|it| it.opcode().role().shapes_blocks());
            is_kept = end.is_some_and(|it| can_head(it.opcode()));
        }
        if is_kept {
            block.merge = self.arenas.merges.len() as u32;
            let data = MergeData {
                offset: merge.offset() as u32,
                merge_block,
                continue_target,
            };
            let words_left = self.words_left();
            push(&mut self.arenas.merges, data, words_left);
        }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn terminator(&mut self, terminator: Instruction<'r>, label: Id) {
        match (terminator.opcode(), terminator.words()) {
            (Opcode::Branch, &[_, target]) => self.edge(target),
            (Opcode::BranchConditional, &[_, _, on_true, on_false, ..]) => {
                self.edge(on_true);
                self.edge(on_false);
            }
            (Opcode::Switch, &[_, selector, default, ref cases @ ..]) => {
                let Some(stride) =
                    self.selectors
                        .case_words(&self.arenas.definitions, Id(selector), cases)
                else {
                    return self.fault(
                        terminator,
                        Some(label),
                        FaultKind::SelectorWidth(Id(selector)),
                    );
                };
                if !cases.len().is_multiple_of(stride) {
                    return self.check_words(terminator, Some(label), false);
                }
                self.edge(default);
                let labels = cases.chunks(stride).map(|case| case[stride - 1]);
                self.arenas.targets.extend(labels);
            }
            (Opcode::Branch | Opcode::BranchConditional | Opcode::Switch, _) => {
                self.check_words(terminator, Some(label), false);
            }
            _ => {}
        }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn edge(&mut self, label: u32) {
        let words_left = self.words_left();
        push(&mut self.arenas.targets, label, words_left);
    }

    #[cold]
    fn missing_terminator(&mut self, start: Instruction<'r>, end: Instruction<'r>) {
        let last = Instructions::new(&self.words[..end.offset()], start.offset()).last();
        let last = last.unwrap_or(start);
        self.fault(last, start.id(1), FaultKind::NoTerminator(last.opcode()));
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn check_words(&mut self, instruction: Instruction<'r>, block: Option<Id>, is_right: bool) {
        if !is_right {
            self.fault(
                instruction,
                block,
                FaultKind::WordCount(instruction.opcode()),
            );
        }
    }

    #[cold]
    fn fault(&mut self, instruction: Instruction<'r>, block: Option<Id>, kind: FaultKind) {
        self.arenas.faults.push(Fault {
            offset: instruction.offset(),
            block,
            kind,
        });
    }
}
