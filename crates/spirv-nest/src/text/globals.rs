//! Prints the globals that functions use, and their entry points.

use std::collections::BTreeMap;
use std::fmt;

use super::spelling::Speller;
use super::{Line, Printer, Style};
use crate::binary::{Decoration, ExecutionMode, Id, Instruction, Opcode, Operands, first_word};
use crate::module::{Annotation, EntryPoint, Extent, Function, Mode};

/// What the line of an entry point lists.
enum Setting<'m> {
    /// The workgroup size that applies, in place of the modes that it may override.
    Size([Extent; 3]),
    Mode(Mode<'m>),
}

impl<'p> Printer<'p> {
    /// Declares the operands that the text of these functions names but does not define: variables,
    /// specialization constants, and constants too large to print by value. A blank line follows
    /// them, if there are any.
    pub fn globals<'f>(
        &mut self,
        functions: impl IntoIterator<Item = Function<'f>>,
    ) -> fmt::Result {
        let mut used = BTreeMap::new();
        for function in functions {
            let entry_points = self.module.entry_points_of(function.id());
            for extent in entry_points
                .filter_map(EntryPoint::workgroup_size)
                .flatten()
            {
                if let Extent::Specializable { constant, .. } = extent {
                    self.add_global(constant, &mut used);
                }
            }
            for block in function.blocks() {
                // Operands that cannot be decoded are printed as raw words, which name nothing.
                let _ = block.visit_uses(
                    |&it| self.is_printed(it),
                    |id| self.add_global(id, &mut used),
                );
            }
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
            pending.extend(module.operands(global).flatten().filter_map(|it| it.id()));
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
        let decorations = global.result_id().map(|id| module.decorations(id));
        self.bracketed(decorations.into_iter().flatten(), Self::decoration)?;
        self.end_line()
    }

    fn decoration(&mut self, decoration: Annotation<'_>) -> fmt::Result {
        self.format(Style::Plain, decoration.kind())?;
        if decoration.kind() == Decoration::LinkageAttributes {
            return Ok(());
        }
        self.parameters(decoration.operands(), decoration.words())
    }

    /// Prints a line such as `entry GLCompute "main" [LocalSize 8 8 1]` for each entry point.
    pub(super) fn entry_points(&mut self, function: Function<'_>) -> fmt::Result {
        for (index, entry) in self.module.entry_points_of(function.id()).enumerate() {
            self.indent()?;
            self.keyword("entry")?;
            self.format(Style::Plain, format_args!(" {}", entry.model()))?;
            self.format(Style::Constant, format_args!(" {:?}", entry.name()))?;
            // The modes belong to the function, so the first entry point takes them all.
            let size = entry.workgroup_size();
            let is_size = |mode: Mode<'_>| {
                matches!(
                    mode.kind(),
                    ExecutionMode::LocalSize | ExecutionMode::LocalSizeId
                )
            };
            let modes = (index == 0).then(|| entry.modes()).into_iter().flatten();
            let others = modes.filter(|&it| size.is_none() || !is_size(it));
            let settings = size.map(Setting::Size).into_iter();
            self.bracketed(settings.chain(others.map(Setting::Mode)), Self::setting)?;
            self.end_line()?;
        }
        Ok(())
    }

    fn setting(&mut self, setting: Setting<'_>) -> fmt::Result {
        match setting {
            Setting::Size(extents) => {
                self.format(Style::Plain, ExecutionMode::LocalSize)?;
                extents.into_iter().try_for_each(|it| self.extent(it))
            }
            Setting::Mode(mode) => {
                self.format(Style::Plain, mode.kind())?;
                self.parameters(mode.operands(), mode.words())
            }
        }
    }

    fn extent(&mut self, extent: Extent) -> fmt::Result {
        self.plain(" ")?;
        match extent {
            Extent::Fixed(size) => self.format(Style::Constant, size),
            Extent::Specializable {
                constant,
                component,
            } => {
                self.operand(constant)?;
                component.map_or(Ok(()), |it| self.plain([".x", ".y", ".z"][it as usize]))
            }
        }
    }

    /// Prints what follows an enumerant: its `operands`, or else its `words`.
    fn parameters(&mut self, operands: Operands<'_>, words: &[u32]) -> fmt::Result {
        if operands.clone().any(|operand| operand.is_err()) {
            return self.raw_words(words);
        }
        operands.flatten().try_for_each(|operand| {
            self.plain(" ")?;
            self.decoded(operand)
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
