//! Prints the types, constants and variables that functions use, and their entry points.

use std::collections::BTreeMap;
use std::fmt;

use super::spelling::{Speller, Word};
use super::{Line, Printer, Style};
use crate::binary::{
    Decoration, ExecutionMode, Id, Ids, Instruction, Opcode, Operands, StorageClass, first_word,
};
use crate::module::{Annotation, EntryPoint, Extent, Function, Mode, Type};

/// What the line of an entry point lists.
enum Setting<'m> {
    /// The workgroup size that applies, in place of the modes that it may override.
    Size([Extent; 3]),
    Mode(Mode<'m>),
}

impl<'p> Printer<'p> {
    /// Declares what the text of these functions names but does not define: the variables that they use or that
    /// their entry points list, specialization constants, constants too large to print by value, and the types of
    /// all these, with their layouts. A blank line follows the declarations, if there are any.
    pub fn globals<'f>(
        &mut self,
        functions: impl IntoIterator<Item = Function<'f>>,
    ) -> fmt::Result {
        let mut used = BTreeMap::new();
        for function in functions {
            let entry_points = || self.module.entry_points_of(function.id());
            let listed = entry_points().filter(|_| !self.is_outline);
            for variable in listed.flat_map(|it| it.interface().iter()) {
                self.add_global(variable, &mut used);
            }
            for extent in entry_points()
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
                // No variable need have the type of a buffer that is reached by its address.
                for ty in block
                    .instructions()
                    .filter(|&it| self.is_printed(it))
                    .filter_map(Instruction::result_type)
                {
                    if let Some(Type::Pointer {
                        class: StorageClass::PhysicalStorageBuffer,
                        ..
                    }) = self.module.ty(ty)
                    {
                        self.add_global(ty, &mut used);
                    }
                }
            }
        }
        let mut is_empty = true;
        for &global in used.values() {
            is_empty &= !self.declare(global)?;
        }
        if is_empty {
            Ok(())
        } else {
            self.indent().and_then(|()| self.end_line())
        }
    }

    /// Adds the definition of `id` to `used`, by its offset, if it is a type or a global that is not printed by value.
    /// It then adds the type and the operands of that definition by the same rule.
    fn add_global(&self, id: Id, used: &mut BTreeMap<usize, Instruction<'p>>) {
        let module = self.module;
        let (mut next, mut pending) = (Some(id), Vec::new());
        while let Some(id) = next.take().or_else(|| pending.pop()) {
            let Some(global) = module.definition(id).filter(|it| {
                module.function_at(it.offset()).is_none()
                    && (it.result_type().is_some() || it.opcode().declares_type())
                    && it.opcode() != Opcode::Function
                    && !used.contains_key(&it.offset())
            }) else {
                continue;
            };
            if Speller::new(module).constant(id).is_some() {
                continue;
            }
            used.insert(global.offset(), global);
            pending.extend(global.result_type());
            pending.extend(module.operands(global).flatten().filter_map(|it| it.id()));
        }
    }

    /// Prints the declaration of a global, and returns whether it has one. A type that is spelled out in full
    /// wherever it is used has none.
    fn declare(&mut self, global: Instruction<'_>) -> Result<bool, fmt::Error> {
        let Some((id, ty)) = global
            .result_id()
            .and_then(|id| Some((id, self.module.ty(id)?)))
        else {
            return self.global(global).map(|()| true);
        };
        match (ty, Speller::new(self.module).ty(id)) {
            (_, Some(spelled)) if spelled.starts_with('{') => return Ok(false),
            (Type::Struct { members }, _) => self.declare_struct(id, members, global.offset())?,
            (Type::Other(_), _) if !global.operand_words().is_empty() => {
                self.declare_type(id, global)?
            }
            (_, None) => self.declare_type(id, global)?,
            (_, Some(_)) => return Ok(false),
        }
        Ok(true)
    }

    fn declare_struct(&mut self, id: Id, members: Ids<'_>, offset: usize) -> fmt::Result {
        let module = self.module;
        self.start_line(Line::at(offset))?;
        self.keyword("struct")?;
        self.plain(" ")?;
        self.ty(id)?;
        self.bracketed(module.decorations(id), Self::decoration)?;
        self.open_brace()?;
        for (index, ty) in (0..).zip(members.iter()) {
            self.indent()?;
            match module.member_name(id, index) {
                Some(name) => self.format(Style::Plain, format_args!("{}: ", Word(name))),
                None => self.format(Style::Plain, format_args!("{index}: ")),
            }?;
            match Speller::with_strides(module).ty(ty) {
                Some(name) => self.put(Style::Type, &name),
                None => self.value(Style::Type, ty),
            }?;
            self.bracketed(module.member_decorations(id, index), Self::decoration)?;
            self.end_line()?;
        }
        self.close_brace()?;
        self.end_line()
    }

    /// Declares a type by its instruction, as in `type %9 = TypeArray %8, 4 [ArrayStride 64]`.
    fn declare_type(&mut self, id: Id, definition: Instruction<'_>) -> fmt::Result {
        self.start_line(Line::at(definition.offset()))?;
        self.keyword("type")?;
        self.plain(" ")?;
        self.ty(id)?;
        self.plain(" = ")?;
        self.operation(definition)?;
        self.bracketed(self.module.decorations(id), Self::decoration)?;
        self.end_line()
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

    /// Prints a line such as `entry GLCompute "main" [LocalSize 8 8 1]` for each entry point that
    /// starts at `function`.
    pub fn entry_points(&mut self, function: Function<'_>) -> fmt::Result {
        for (index, entry) in self.module.entry_points_of(function.id()).enumerate() {
            self.indent()?;
            self.keyword("entry")?;
            self.format(Style::Plain, format_args!(" {}", entry.model()))?;
            self.format(Style::Constant, format_args!(" {:?}", entry.name()))?;
            // The modes belong to the function, so they are printed with its first entry point.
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

    /// Prints the `operands` of a decoration or a mode, or its raw `words` if they cannot be decoded.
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

/// Calls `then` with `global`, or for an `OpSpecConstantOp` with the instruction that it stands for.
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
