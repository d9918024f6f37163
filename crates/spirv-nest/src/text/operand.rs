//! Single ids and literals.

use std::fmt;

use super::spelling::{Name, Number, Speller};
use super::{Printer, Style};
use crate::binary::{Id, Opcode, Operand, OperandKind};
use crate::module::Edge;

impl Printer<'_> {
    /// Prints an id as an operand: a constant by value, a type by its short name, a label as
    /// `^name`, and anything else as `%name`.
    pub fn operand(&mut self, id: Id) -> fmt::Result {
        if let Some(constant) = Speller::new(self.module).constant(id) {
            return self.put(Style::Constant, &constant);
        }
        match self
            .module
            .definition(id)
            .map(|definition| definition.opcode())
        {
            Some(Opcode::Label) => self.label(Style::Target(id), id),
            Some(opcode) if opcode.declares_type() => self.ty(id),
            _ => self.value(Style::Use(id), id),
        }
    }

    pub(super) fn value(&mut self, style: Style, id: Id) -> fmt::Result {
        self.format(style, format_args!("%{}", Name(self.module, id)))
    }

    pub(super) fn label(&mut self, style: Style, id: Id) -> fmt::Result {
        self.format(style, format_args!("^{}", Name(self.module, id)))
    }

    pub(super) fn ty(&mut self, id: Id) -> fmt::Result {
        match Speller::new(self.module).ty(id) {
            Some(name) => self.put(Style::Type, &name),
            None => self.value(Style::Type, id),
        }
    }

    /// Prints what selects an edge on the current line: `true`, `false`, `default`, or a literal as a
    /// value of the selector's type. An unconditional edge has nothing.
    pub fn guard(&mut self, edge: Edge<'_>) -> fmt::Result {
        let Some((terminator, condition)) =
            edge.source().terminator().zip(edge.source().condition())
        else {
            return Ok(());
        };
        match (terminator.opcode(), edge.case()) {
            (_, Some(bits)) => self.format(
                Style::Constant,
                Number(self.module.value_type(condition), bits),
            ),
            (Opcode::Switch, None) => self.keyword("default"),
            _ => self.format(Style::Constant, edge.index() == 0),
        }
    }

    /// Prints a scope or memory semantics by name if it is constant, and any other id as an operand.
    pub(super) fn decoded(&mut self, operand: Operand<'_>) -> fmt::Result {
        let Some(id) = operand.id() else {
            let is_named = operand.names().next().is_some() || operand.is_mask();
            return self.format(
                if is_named {
                    Style::Plain
                } else {
                    Style::Constant
                },
                operand,
            );
        };
        let kind = match operand.kind() {
            OperandKind::IdScope => OperandKind::Scope,
            OperandKind::IdMemorySemantics => OperandKind::MemorySemantics,
            _ => return self.operand(id),
        };
        match self.module.integer(id).map(u32::try_from) {
            Some(Ok(word)) => self.format(Style::Plain, kind.spell(word)),
            _ => self.operand(id),
        }
    }

    /// Prints operands that cannot be decoded.
    pub(super) fn raw_words(&mut self, words: &[u32]) -> fmt::Result {
        (words.iter()).try_for_each(|word| self.format(Style::Plain, format_args!(" !{word}")))
    }
}
