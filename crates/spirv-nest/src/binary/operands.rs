//! Splits an instruction into operands, or reports that it cannot. It never guesses.

use std::iter::FusedIterator;

use super::grammar::{Category, Quantifier, Slot};
use super::layout::Opening;
use super::{ExtSet, Instruction, Layout, Opcode, Operand, OperandKind, string_words};

/// An instruction whose operands cannot be told apart, because its opcode, its extended instruction
/// or one of its enumerants is unknown, or because it is longer than its grammar allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at word {offset}: {}", self.description())]
pub struct UnknownOperands {
    offset: u32,
    opcode: Opcode,
    obstacle: Obstacle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Obstacle {
    Opcode,
    Extended,
    Operation,
    Enumerant,
    MaskBit,
    CaseWidth,
    Length,
}

impl UnknownOperands {
    pub(crate) fn description(&self) -> String {
        let reason = match self.obstacle {
            Obstacle::Opcode => "",
            Obstacle::Extended => ": its extended set or instruction is unknown",
            Obstacle::Operation => ": its operation is unknown",
            Obstacle::Enumerant => ": one of its enumerants is unknown",
            Obstacle::MaskBit => ": a bit of its mask is unknown",
            Obstacle::CaseWidth => ": the width of its literals is unknown",
            Obstacle::Length => ": it is longer than its grammar allows",
        };
        format!("the operands of {} cannot be decoded{reason}", self.opcode)
    }

    /// The instruction's offset, in words from the start of the module.
    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    /// The instruction's opcode.
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }
}

/// The operands of one instruction, from [`Module::operands`](crate::Module::operands).
///
/// If an operand cannot be decoded, the iterator yields one error and ends. For an instruction that
/// is too short for its grammar, it just ends early.
#[derive(Clone, Debug)]
pub struct Operands<'m> {
    words: &'m [u32],
    offset: u32,
    /// The index of the next word.
    index: usize,
    /// The index of the first word after the [`Opening`].
    opening_end: usize,
    opening: Opening,
    set: ExtSet,
    /// How many words a literal of an `OpSwitch` has, or zero if that is unknown.
    case_words: u16,
    /// The decoder for the operands after the opening, created when it is first needed.
    decoder: Option<Decoder>,
}

/// Follows the grammar through the operands after an instruction's opening.
#[derive(Clone, Copy, Debug)]
struct Decoder {
    /// What comes next: the instruction's own slots, an enumerant's parameters or a pair's parts.
    slots: &'static [Slot],
    /// The instruction's own remaining slots, while an enumerant's parameters or a pair's parts are
    /// decoded.
    postponed: &'static [Slot],
    /// The bits of the last mask whose parameters are still to come.
    mask: (OperandKind, u32),
    /// The error to report for a word for which no slot is left.
    obstacle: Obstacle,
    set: ExtSet,
    case_words: u16,
}

impl<'m> Operands<'m> {
    /// Decodes `instruction` from its words alone. For an `OpExtInst` or an `OpSwitch`, the caller
    /// must then supply the set or the width of the literals.
    #[inline]
    pub(crate) fn new(instruction: Instruction<'m>) -> Self {
        let opening = *Opening::of(instruction.opcode());
        let index = usize::from(Layout::of(instruction.opcode()).first_operand);
        Self {
            words: instruction.words(),
            offset: instruction.offset() as u32,
            index,
            opening_end: index + usize::from(opening.count),
            opening,
            set: ExtSet::default(),
            case_words: 0,
            decoder: None,
        }
    }

    #[inline]
    pub(crate) fn in_set(self, set: ExtSet) -> Self {
        Self { set, ..self }
    }

    #[inline]
    pub(crate) fn with_case_words(self, words: usize) -> Self {
        let case_words = words as u16;
        Self { case_words, ..self }
    }

    /// Drops the operands that start before the word at `index`.
    pub(crate) fn starting_at(mut self, index: usize) -> Self {
        while self.index < index && self.next().is_some() {}
        self
    }

    /// The kind and the length of the operand that starts `rest`, after the opening.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn measure(&mut self, rest: &[u32]) -> Result<(OperandKind, usize), UnknownOperands> {
        if let Some(kind) = self.opening.next.take() {
            let is_name = kind == OperandKind::LiteralString && string_words(rest) == rest.len();
            if rest.len() == 1 || is_name {
                return Ok((kind, rest.len()));
            }
            // Decorations with one value are a sixth of a typical shader's instructions.
            if let (OperandKind::Decoration, &[decoration, _]) = (kind, rest)
                && let Some([value]) = kind.enumerant(decoration).map(|it| it.parameters)
            {
                self.opening.next = Some(value.kind);
                return Ok((kind, 1));
            }
        }
        let opcode = Opcode(self.words[0] as u16);
        // The call is made on a copy, so that the iterator can stay in registers.
        let mut decoder =
            (self.decoder).unwrap_or_else(|| Decoder::new(opcode, self.set, self.case_words));
        let measured = decoder.measure(rest);
        self.decoder = Some(decoder);
        measured.map_err(|obstacle| {
            self.index = self.words.len();
            UnknownOperands {
                offset: self.offset,
                opcode,
                obstacle,
            }
        })
    }
}

impl Instruction<'_> {
    /// Whether the instruction ends before the parameters that the bits of one of its masks take.
    pub(crate) fn lacks_mask_parameters(self) -> bool {
        let is_mask =
            |kind: OperandKind| kind.category() == Category::Mask && kind.has_parameters();
        let lacks_parameters = |mask: Operand<'_>| {
            let bits = (0..u32::BITS)
                .map(|it| mask.words[0] & 1 << it)
                .filter(|&it| it != 0);
            let needed: usize = bits
                .filter_map(|it| mask.kind.enumerant(it))
                .map(|it| it.parameters.len())
                .sum();
            self.words().len() <= mask.index() + needed
        };
        let slots = self.opcode().form().map_or(&[][..], |it| it.slots);
        slots.iter().any(|it| is_mask(it.kind))
            && Operands::new(self)
                .flatten()
                .any(|it| is_mask(it.kind) && lacks_parameters(it))
    }
}

impl Decoder {
    fn new(opcode: Opcode, set: ExtSet, case_words: u16) -> Self {
        let (slots, obstacle) = match opcode.form() {
            Some(form) => (
                form.slots.get(Opening::of(opcode).count.into()..),
                Obstacle::Length,
            ),
            None => (None, Obstacle::Opcode),
        };
        Self {
            slots: slots.unwrap_or_default(),
            postponed: &[],
            mask: (OperandKind::LiteralInteger, 0),
            obstacle,
            set,
            case_words,
        }
    }

    /// Takes the next slot.
    fn slot(&mut self) -> Result<Slot, Obstacle> {
        while self.slots.is_empty() {
            match self.mask {
                (_, 0) if self.postponed.is_empty() => return Err(self.obstacle),
                (_, 0) => self.slots = std::mem::take(&mut self.postponed),
                (kind, bits) => {
                    let lowest = 1 << bits.trailing_zeros();
                    self.slots = kind.enumerant(lowest).ok_or(Obstacle::MaskBit)?.parameters;
                    self.mask.1 ^= lowest;
                }
            }
        }
        let slot = self.slots[0];
        if slot.quantifier != Quantifier::Many {
            self.slots = &self.slots[1..];
        }
        Ok(slot)
    }

    /// Decodes `slots` next, before the remaining ones.
    fn insert(&mut self, slots: &'static [Slot]) {
        self.postponed = std::mem::replace(&mut self.slots, slots);
    }

    /// Decodes all further words by `slots`. If those are unknown, a further word is reported as
    /// `obstacle`.
    fn go_on_with(&mut self, slots: Option<&'static [Slot]>, obstacle: Obstacle) {
        self.slots = slots.unwrap_or_default();
        if slots.is_none() {
            self.obstacle = obstacle;
        }
    }

    fn measure(&mut self, rest: &[u32]) -> Result<(OperandKind, usize), Obstacle> {
        const ANY_IDS: &[Slot] = &[Slot::new(OperandKind::IdRef, Quantifier::Many)];

        let (kind, word) = (self.slot()?.kind, rest[0]);
        match kind {
            OperandKind::LiteralString => return Ok((kind, string_words(rest))),
            OperandKind::LiteralContextDependentNumber => return Ok((kind, rest.len())),
            OperandKind::LiteralExtInstInteger if self.set.is_non_semantic => self.slots = ANY_IDS,
            OperandKind::LiteralExtInstInteger => {
                let form = self.set.instruction(word);
                self.go_on_with(form.map(|it| it.slots), Obstacle::Extended);
            }
            OperandKind::LiteralSpecConstantOpInteger => {
                let opcode = u16::try_from(word).ok().map(Opcode);
                let form = opcode.and_then(Opcode::form);
                self.go_on_with(form.map(|it| it.slots), Obstacle::Operation);
            }
            _ if kind.category() == Category::Pair => return self.first_of_pair(kind, rest),
            // An unknown enumerant is harmless if no words follow that could be its parameters.
            _ if rest.len() == 1 || !kind.has_parameters() => {}
            _ if kind.category() == Category::Mask => {
                self.insert(&[]);
                self.mask = (kind, word);
            }
            _ => match kind.enumerant(word) {
                Some(enumerant) => self.insert(enumerant.parameters),
                None => self.go_on_with(None, Obstacle::Enumerant),
            },
        }
        Ok((kind, 1))
    }

    fn first_of_pair(
        &mut self,
        pair: OperandKind,
        rest: &[u32],
    ) -> Result<(OperandKind, usize), Obstacle> {
        let (first, second) = pair.form().parts.split_at(1);
        self.insert(second);
        let length = match pair {
            OperandKind::PairLiteralIntegerIdRef => self.case_words.into(),
            _ => 1,
        };
        if (1..=rest.len()).contains(&length) {
            Ok((first[0].kind, length))
        } else {
            Err(Obstacle::CaseWidth)
        }
    }
}

impl<'m> Iterator for Operands<'m> {
    type Item = Result<Operand<'m>, UnknownOperands>;

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn next(&mut self) -> Option<Self::Item> {
        if self.index >= self.words.len() {
            return None;
        }
        let rest = &self.words[self.index..];
        let (kind, length) = if self.index < self.opening_end {
            let [kind, others] = self.opening.kinds;
            self.opening.kinds = [others; 2];
            (kind, 1)
        } else {
            match self.measure(rest) {
                Ok(measured) => measured,
                Err(unknown) => return Some(Err(unknown)),
            }
        };
        let operand = Operand {
            words: &rest[..length],
            index: self.index as u16,
            kind,
            set: self.set,
        };
        self.index += length;
        Some(Ok(operand))
    }

    /// Decodes the opening in a separate, simpler loop, which is why `for_each` is faster than
    /// `for`.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, mut state: B, mut step: F) -> B {
        let [mut kind, others] = self.opening.kinds;
        while self.index < self.opening_end.min(self.words.len()) {
            let operand = Operand {
                words: std::slice::from_ref(&self.words[self.index]),
                index: self.index as u16,
                kind,
                set: self.set,
            };
            (state, kind) = (step(state, Ok(operand)), others);
            self.index += 1;
        }
        for operand in self {
            state = step(state, operand);
        }
        state
    }
}

impl FusedIterator for Operands<'_> {}
