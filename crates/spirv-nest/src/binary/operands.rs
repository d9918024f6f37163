//! Splits an instruction into operands, or says that it cannot. It never guesses.

use rspirv::grammar::{LogicalOperand, OperandKind, OperandQuantifier};

use super::grammar::{is_id, mask_parameters};
use super::{ExtSet, Grammar, Id, Instruction, Opcode};

/// An instruction whose operands cannot be told apart, because its opcode, extended instruction or
/// one of its mask bits is unknown, or because it is longer than its grammar allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at word {offset}: {}", self.description())]
pub struct UnknownOperands {
    offset: usize,
    opcode: Opcode,
    reason: &'static str,
}

impl UnknownOperands {
    #[cold]
    fn new(instruction: Instruction<'_>, reason: &'static str) -> Self {
        Self {
            offset: instruction.offset(),
            opcode: instruction.opcode(),
            reason,
        }
    }

    pub(crate) fn description(&self) -> String {
        format!(
            "the operands of {} cannot be decoded{}",
            self.opcode, self.reason
        )
    }

    /// The instruction's place, in words from the start of the module.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The instruction's opcode.
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }
}

/// One operand after the result type and id.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand<'m> {
    /// An id, with the index of its word in the instruction.
    Id(Id, usize),
    /// A number, an enumerant or a mask.
    Literal(OperandKind, u32),
    String(&'m [u32]),
}

/// Visits each id operand with the index of its word. The set of an `OpExtInst` is not among them.
#[inline]
pub(crate) fn visit_id_operands(
    instruction: Instruction<'_>,
    set_of: impl FnOnce(Id) -> Option<ExtSet>,
    mut visit: impl FnMut(Id, usize),
) -> Result<(), UnknownOperands> {
    if let Some(layout) = Grammar::get().layout(instruction.opcode()) {
        let first = layout.first_operand();
        let operands = instruction.words_from(first);
        if operands.len() <= usize::from(layout.plain_words) {
            let ids = &operands[..operands.len().min(layout.leading_ids.into())];
            (first..)
                .zip(ids)
                .for_each(|(index, &word)| visit(Id(word), index));
            return Ok(());
        }
    }
    visit_operands(instruction, set_of, &mut |operand| {
        if let Operand::Id(id, index) = operand {
            visit(id, index);
        }
    })
}

/// Visits each operand of an instruction that can stand in a function, `OpSwitch` aside. Those of
/// an `OpExtInst` start after its set and number.
pub(crate) fn visit_operands<'m>(
    instruction: Instruction<'m>,
    set_of: impl FnOnce(Id) -> Option<ExtSet>,
    visit: &mut dyn FnMut(Operand<'m>),
) -> Result<(), UnknownOperands> {
    const ALL_IDS: &[LogicalOperand] = &[LogicalOperand {
        kind: OperandKind::IdRef,
        quantifier: OperandQuantifier::ZeroOrMore,
    }];

    let unknown = |reason: &'static str| UnknownOperands::new(instruction, reason);
    let (index, operands) = if instruction.opcode().is_extended() {
        let set = instruction.id(3).and_then(set_of);
        let operands = set.zip(instruction.word(4)).and_then(|(set, number)| {
            if set.is_non_semantic {
                Some(ALL_IDS)
            } else {
                Some(set.instruction(number)?.operands)
            }
        });
        (
            5,
            operands.ok_or_else(|| unknown(": its extended set or instruction is unknown"))?,
        )
    } else {
        let layout = Grammar::get()
            .layout(instruction.opcode())
            .ok_or_else(|| unknown(""))?;
        (layout.first_operand(), layout.operands)
    };
    let mut decoder = Decoder {
        words: instruction.words(),
        index,
        visit,
    };
    decoder
        .operands(operands)
        .ok_or_else(|| unknown(": a bit of its mask is unknown"))?;
    if decoder.has_more() {
        Err(unknown(": it is longer than its grammar allows"))
    } else {
        Ok(())
    }
}

struct Decoder<'m, 'v> {
    words: &'m [u32],
    index: usize,
    visit: &'v mut dyn FnMut(Operand<'m>),
}

impl<'m> Decoder<'m, '_> {
    fn has_more(&self) -> bool {
        self.index < self.words.len()
    }

    fn operands(&mut self, operands: &[LogicalOperand]) -> Option<()> {
        for operand in operands {
            self.operand(operand.kind)?;
            while operand.quantifier == OperandQuantifier::ZeroOrMore && self.has_more() {
                self.operand(operand.kind)?;
            }
        }
        Some(())
    }

    fn operand(&mut self, kind: OperandKind) -> Option<()> {
        let Some(&word) = self.words.get(self.index) else {
            return Some(());
        };
        match kind {
            _ if is_id(kind) => self.take(Operand::Id(Id(word), self.index), 1),
            OperandKind::PairIdRefIdRef => {
                self.operand(OperandKind::IdRef)?;
                self.operand(OperandKind::IdRef)?;
            }
            OperandKind::LiteralString => {
                let rest = &self.words[self.index..];
                let last = rest.iter().position(|word| word >> 24 == 0);
                let string = last.map_or(rest, |last| &rest[..=last]);
                self.take(Operand::String(string), string.len());
            }
            OperandKind::LiteralInteger => self.take(Operand::Literal(kind, word), 1),
            _ => {
                self.take(Operand::Literal(kind, word), 1);
                // An unknown bit hides nothing when no words are left to belong to it.
                let mut bits = word;
                while bits != 0 && self.has_more() {
                    let lowest = 1 << bits.trailing_zeros();
                    self.operands(&mask_parameters(kind, lowest)?)?;
                    bits ^= lowest;
                }
            }
        }
        Some(())
    }

    fn take(&mut self, operand: Operand<'m>, words: usize) {
        (self.visit)(operand);
        self.index += words;
    }
}
