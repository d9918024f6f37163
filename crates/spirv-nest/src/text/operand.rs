//! Single ids and literals.

use std::fmt;

use rspirv::grammar::OperandKind;

use super::spelling::{Name, Number, Speller};
use super::{Printer, Style};
use crate::binary::{Id, Opcode};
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

    pub(super) fn literal(&mut self, kind: OperandKind, word: u32) -> fmt::Result {
        match enumerant(kind, word) {
            Some(name) => self.plain(&name),
            None => self.format(Style::Constant, word),
        }
    }
}

/// The name of an enumerant or a mask.
fn enumerant(kind: OperandKind, word: u32) -> Option<String> {
    Some(match kind {
        OperandKind::StorageClass => format!("{:?}", spirv::StorageClass::from_u32(word)?),
        OperandKind::GroupOperation => format!("{:?}", spirv::GroupOperation::from_u32(word)?),
        OperandKind::FPRoundingMode => format!("{:?}", spirv::FPRoundingMode::from_u32(word)?),
        OperandKind::IdScope => format!("{:?}", spirv::Scope::from_u32(word)?),
        OperandKind::Decoration => format!("{:?}", spirv::Decoration::from_u32(word)?),
        OperandKind::BuiltIn => format!("{:?}", spirv::BuiltIn::from_u32(word)?),
        OperandKind::ExecutionModel => format!("{:?}", spirv::ExecutionModel::from_u32(word)?),
        OperandKind::ExecutionMode => format!("{:?}", spirv::ExecutionMode::from_u32(word)?),
        OperandKind::IdMemorySemantics => mask::<spirv::MemorySemantics>(word),
        OperandKind::ImageOperands => mask::<spirv::ImageOperands>(word),
        OperandKind::MemoryAccess => mask::<spirv::MemoryAccess>(word),
        OperandKind::LoopControl => mask::<spirv::LoopControl>(word),
        OperandKind::SelectionControl => mask::<spirv::SelectionControl>(word),
        _ => return None,
    })
}

/// A mask's bits as the specification spells them, such as `Lod|ConstOffset`.
fn mask<F: bitflags::Flags<Bits = u32>>(word: u32) -> String {
    let capitalized = |part: &str| part[..1].to_owned() + &part[1..].to_lowercase();
    let mut flags = F::from_bits_retain(word).iter_names();
    let mut names: Vec<String> = flags
        .by_ref()
        .map(|(name, _)| name.split('_').map(capitalized).collect())
        .collect();
    match flags.remaining().bits() {
        0 if names.is_empty() => names.push("None".to_owned()),
        0 => {}
        unknown => names.push(format!("{unknown:#x}")),
    }
    names.join("|")
}
