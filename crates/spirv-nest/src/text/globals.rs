//! What stands outside functions: the variables and constants that they use, and their entry points.

use std::collections::BTreeMap;
use std::fmt;

use rspirv::grammar::OperandKind;

use super::spelling::Speller;
use super::{Line, Printer, Style};
use crate::binary::{Id, Instruction, Opcode, first_word};
use crate::module::{Block, Function};

impl<'p> Printer<'p> {
    /// Declares the operands that the text of these functions names but does not define: variables,
    /// specialization constants, and constants too large to print by value. A blank line follows
    /// them, if there are any.
    pub fn globals<'f>(
        &mut self,
        functions: impl IntoIterator<Item = Function<'f>>,
    ) -> fmt::Result {
        let mut used = BTreeMap::new();
        for block in functions.into_iter().flat_map(Function::blocks) {
            self.visit_printed_uses(block, |id| self.add_global(id, &mut used));
        }
        for &global in used.values() {
            self.global(global)?;
        }
        if used.is_empty() {
            Ok(())
        } else {
            self.indent().and_then(|()| self.end_line())
        }
    }

    fn visit_printed_uses(&self, block: Block<'_>, mut visit: impl FnMut(Id)) {
        let exit = block.terminator().filter(|_| block.edges().len() == 0);
        for instruction in block
            .instructions()
            .filter(|&it| self.is_printed(it))
            .chain(exit)
        {
            // Operands that cannot be decoded are printed as raw words, which name nothing.
            let _ = self.module.visit_ids(instruction, |id, _| visit(id));
        }
        let arguments = block.edges().flat_map(|edge| edge.args()).copied();
        block
            .condition()
            .into_iter()
            .chain(arguments)
            .for_each(visit);
    }

    /// Adds the definition of `id` by its offset if it needs a line, and so those of its operands.
    fn add_global(&self, id: Id, used: &mut BTreeMap<usize, Instruction<'p>>) {
        let module = self.module;
        let (mut next, mut pending) = (Some(id), Vec::new());
        while let Some(id) = next.take().or_else(|| pending.pop()) {
            let Some(global) = module.definition(id).filter(|it| {
                module.function_at(it.offset()).is_none()
                    && it.result_type().is_some()
                    && it.opcode() != Opcode::Function
                    && !used.contains_key(&it.offset())
            }) else {
                continue;
            };
            if Speller::new(module).constant(id).is_some() {
                continue;
            }
            used.insert(global.offset(), global);
            with_operation(global, |operation| {
                let _ = module.visit_ids(operation, |id, _| pending.push(id));
            });
        }
    }

    fn global(&mut self, global: Instruction<'_>) -> fmt::Result {
        let module = self.module;
        self.start_line(Line::at(global.offset()))?;
        self.result(global)?;
        if global.opcode() == Opcode::SpecConstantOp {
            self.put(Style::Opcode, "SpecConstantOp")?;
            self.plain(" ")?;
        }
        with_operation(global, |operation| self.operation(operation))?;
        let annotations = global
            .result_id()
            .into_iter()
            .flat_map(|id| module.annotations_of(id));
        self.bracketed(
            annotations.filter(|it| it.opcode() == Opcode::Decorate),
            Self::decoration,
        )?;
        self.end_line()
    }

    fn decoration(&mut self, decoration: Instruction<'_>) -> fmt::Result {
        let number = decoration.words()[2];
        self.literal(OperandKind::Decoration, number)?;
        let kind = match spirv::Decoration::from_u32(number) {
            Some(spirv::Decoration::LinkageAttributes) => return Ok(()),
            Some(spirv::Decoration::BuiltIn) => OperandKind::BuiltIn,
            _ => OperandKind::LiteralInteger,
        };
        decoration.words_from(3).iter().try_for_each(|&word| {
            self.plain(" ")?;
            self.literal(kind, word)
        })
    }

    /// Prints a line such as `entry GLCompute "main" [LocalSize 8 8 1]` for each entry point.
    pub(super) fn entry_points(&mut self, function: Function<'_>) -> fmt::Result {
        let annotations = self.module.annotations_of(function.id());
        let mut modes = annotations
            .clone()
            .filter(|it| matches!(it.opcode(), Opcode::ExecutionMode | Opcode::ExecutionModeId));
        for entry in annotations.filter(|it| it.opcode() == Opcode::EntryPoint) {
            self.indent()?;
            self.keyword("entry")?;
            self.plain(" ")?;
            self.literal(OperandKind::ExecutionModel, entry.words()[1])?;
            self.format(Style::Constant, format_args!(" {:?}", entry.string(3)))?;
            // They belong to the function, so the first entry point takes them all.
            self.bracketed(&mut modes, Self::execution_mode)?;
            self.end_line()?;
        }
        Ok(())
    }

    fn execution_mode(&mut self, mode: Instruction<'_>) -> fmt::Result {
        self.literal(OperandKind::ExecutionMode, mode.words()[2])?;
        mode.words_from(3).iter().try_for_each(|&word| {
            self.plain(" ")?;
            match mode.opcode() {
                Opcode::ExecutionModeId => self.operand(Id(word)),
                _ => self.format(Style::Constant, word),
            }
        })
    }

    fn bracketed<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        print: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        let mut items = items.peekable();
        if items.peek().is_none() {
            return Ok(());
        }
        self.plain(" [")?;
        self.list(items, print)?;
        self.plain("]")
    }
}

/// Passes on `global`, or for an `OpSpecConstantOp` the instruction that it stands for.
fn with_operation<T>(global: Instruction<'_>, then: impl FnOnce(Instruction<'_>) -> T) -> T {
    let (Opcode::SpecConstantOp, &[_, ty, result, opcode, ref operands @ ..]) =
        (global.opcode(), global.words())
    else {
        return then(global);
    };
    let first = first_word(Opcode(opcode as u16), 3 + operands.len());
    let words = [&[first, ty, result], operands].concat();
    then(Instruction::at(&words, 0).unwrap_or(global))
}
