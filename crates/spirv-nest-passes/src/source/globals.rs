//! Spells every type and constant, and names every global variable and function.
//!
//! This is one pass in the order of the module, where each definition follows those that it uses. A spelling that
//! grows long is replaced by a name, so that text stays in proportion to the module.

use std::borrow::Cow;

use spirv_nest::{
    BuiltIn, Constant, Decoration, Id, Instruction, Opcode, Scalar, StorageClass, Type, Variable,
    text,
};

use super::Printer;
use super::names::Keywords;
use crate::print::names::member_names;
use crate::print::text::{Expr, Kind, Precedence, join};
use crate::print::values::Usage;
use crate::{Map, PassError, Set};

/// A type or a constant whose spelling has more bytes than this gets a name.
const MAX_SPELLED: usize = 80;

impl<'m> Printer<'m> {
    pub(super) fn spell_globals(&mut self) -> Result<(), PassError> {
        let module = self.module;
        self.name_structs();
        module.variables().for_each(|it| self.name_variable(it));
        self.name_functions();
        for instruction in module
            .instructions()
            .filter(|it| module.function_at(it.offset()).is_none())
        {
            match (instruction.opcode(), instruction.result_id()) {
                (Opcode::TypeForwardPointer, _) => {
                    let pointer = instruction
                        .id(1)
                        .and_then(|it| Some((it, module.definition(it)?)));
                    pointer
                        .into_iter()
                        .for_each(|(id, definition)| self.spell_global(id, definition));
                }
                (Opcode::ExtInstImport | Opcode::FunctionParameter, _) | (_, None) => {}
                (_, Some(id)) if !module.facts(instruction).is_debug_info() => {
                    self.spell_global(id, instruction)
                }
                _ => {}
            }
            self.require_room("")?;
        }
        // Only what the functions use will be declared.
        (self.needed, self.pending) = Default::default();
        Ok(())
    }

    pub(super) fn set_global(&mut self, id: Id, spelling: Expr) {
        let value = &mut self.values[id];
        value.expr = Expr {
            is_dynamic: true,
            ..spelling
        };
        value.usage |= Usage::GLOBAL;
    }

    fn name_structs(&mut self) {
        let module = self.module;
        // A struct without a name is called after the first variable that holds it.
        let mut holders = Map::default();
        for variable in module.variables() {
            holders
                .entry(
                    variable
                        .pointee
                        .map(|it| module.type_table().innermost_element(it)),
                )
                .or_insert(variable);
        }
        for (id, ty) in module.types() {
            let Type::Struct { members } = ty else {
                continue;
            };
            let mut fallback = holders
                .get(&Some(id))
                .map_or("struct".to_owned(), |&it| self.place_of(it));
            fallback[..1].make_ascii_uppercase();
            self.name_global(id, module.name(id).map(Cow::from), &fallback);
            let wish = |member: u32| {
                let built_in = || {
                    BuiltIn(
                        module
                            .member_decoration(id, member, Decoration::BuiltIn)?
                            .value()?,
                    )
                    .name()
                };
                module
                    .member_name(id, member)
                    .or_else(built_in)
                    .map(Cow::from)
            };
            let names = member_names::<Keywords>((0..members.len() as u32).map(wish));
            self.members
                .insert(id, names.iter().map(|it| join!(self.text; &**it)).collect());
        }
    }

    /// A name for a variable that tells where the host finds it, such as `set0_binding2` or `input1`.
    fn place_of(&self, variable: Variable) -> String {
        let number = |kind: Decoration| self.module.decoration(variable.id, kind)?.value();
        let mut class = variable.class.to_string();
        class[..1].make_ascii_lowercase();
        match (number(Decoration::Binding), number(Decoration::Location)) {
            (Some(binding), _) => format!(
                "set{}_binding{binding}",
                number(Decoration::DescriptorSet).unwrap_or(0)
            ),
            (None, Some(location)) => format!("{class}{location}"),
            (None, None) => class,
        }
    }

    fn name_variable(&mut self, variable: Variable) {
        let (module, id) = (self.module, variable.id);
        let of_block = || {
            let block = variable
                .pointee
                .filter(|it| self.members.contains_key(it) && module.name(*it).is_some())?;
            let name = &self.text[self.values[block].expr];
            Some(name.to_ascii_lowercase().into())
        };
        let fallback = self.place_of(variable);
        self.name_global(
            id,
            module.display_name(id).map(Cow::from).or_else(of_block),
            &fallback,
        );
    }

    fn name_functions(&mut self) {
        let module = self.module;
        // A function of the module must not look like an instruction that the module uses.
        let (mut seen, mut taken) = (Set::default(), Set::default());
        for instruction in module.instructions() {
            let extended = (instruction.opcode() == Opcode::ExtInst)
                .then(|| (instruction.word(3), instruction.word(4)));
            if seen.insert((instruction.opcode(), extended))
                && instruction.opcode() != Opcode::Function
            {
                taken.extend(
                    [true, false].map(|is_short| self.operation_name(instruction, is_short)),
                );
            }
        }
        for id in module
            .functions()
            .map(|it| it.id())
            .chain(module.declared_functions())
        {
            let wish = module.display_name(id).map(|it| match taken.contains(it) {
                true => format!("{it}_").into(),
                false => it.into(),
            });
            self.name_global(id, wish, "function");
        }
    }

    fn spell_global(&mut self, id: Id, definition: Instruction<'m>) {
        if !self.values[id].expr.is_empty() {
            return;
        }
        let (spelling, fallback) = match self.module.ty(id) {
            Some(ty) => (self.spell_type(id, ty, definition), "Type"),
            None => (self.spell_constant(id, definition), "constant"),
        };
        let wish = self.module.display_name(id);
        let is_declared = match self.module.spec_constant(id) {
            Some(constant) => {
                let is_derived = matches!(
                    constant.default,
                    Constant::Composite(_) | Constant::Other(Opcode::SpecConstantOp)
                );
                wish.is_some() || !is_derived
            }
            None => self.module.decoration(id, Decoration::BuiltIn).is_some(),
        };
        if is_declared || spelling.len() > MAX_SPELLED {
            self.definitions.insert(id, spelling);
            self.name_global(id, wish.map(Cow::from), fallback);
            self.values[id].expr.kind = Kind::Stable;
        } else {
            self.set_global(id, spelling.with_kind(Kind::Stable));
        }
    }

    fn spell_type(&mut self, id: Id, ty: Type<'m>, definition: Instruction<'m>) -> Expr {
        let bare = match ty {
            Type::Vector { element, count } => {
                let element = self.spelling(element);
                join!(self.text; element, "x", count)
            }
            Type::Matrix { column, count } => {
                let column = self.spelling(column);
                join!(self.text; "mat", count, "<", column, ">")
            }
            Type::SampledImage { image } => {
                let image = self.spelling(image);
                join!(self.text; "sampled<", image, ">")
            }
            Type::Array { element, length } => {
                let (element, length) = (self.spelling(element), self.index(length));
                join!(self.text; "[", element, "; ", length, "]")
            }
            Type::RuntimeArray { element } => {
                let element = self.spelling(element);
                join!(self.text; "[", element, "]")
            }
            Type::Pointer { class, pointee } => {
                let pointee = match pointee {
                    Some(pointee) => self.spelling(pointee),
                    None => join!(self.text; "?"),
                };
                match class {
                    StorageClass::Function => join!(self.text; "*", pointee),
                    _ => join!(self.text; "*", &*class.to_string(), " ", pointee),
                }
            }
            Type::Void
            | Type::Bool
            | Type::Int { .. }
            | Type::Float { .. }
            | Type::Image(_)
            | Type::Sampler => {
                let mut name = String::new();
                text::Printer::new(self.module, &mut name)
                    .operand(id)
                    .expect("a string takes any text");
                join!(self.text; &*name)
            }
            _ => {
                let name = definition
                    .opcode()
                    .name()
                    .unwrap_or_default()
                    .trim_start_matches("Type");
                let arguments = self.arguments(self.module.operands(definition));
                match arguments.is_empty() {
                    true => join!(self.text; name),
                    false => self.text.list((&format!("{name}<"), ">"), &arguments),
                }
            }
        };
        let attributes = self.attributes(self.module.decorations(id));
        join!(self.text; attributes, bare)
    }

    fn spell_constant(&mut self, id: Id, definition: Instruction<'m>) -> Expr {
        let constant = self
            .module
            .constant(id)
            .or_else(|| Some(self.module.spec_constant(id)?.default));
        let ty = definition.result_type().unwrap_or(Id(0));
        match (constant, self.module.ty(ty)) {
            (Some(Constant::Scalar(scalar)), Some(ty)) => self.literal(scalar.bits(), ty),
            (Some(Constant::Composite(parts)), shape) => {
                if let Some(Type::Array { .. }) = shape
                    && let Some(string) = self.c_string(parts.iter())
                {
                    return self
                        .text
                        .display(format_args!("b\"{}\\0\"", string.escape_ascii()));
                }
                let is_splat = matches!(shape, Some(Type::Vector { .. }))
                    && parts.iter().all(|it| Some(it) == parts.get(0));
                let parts: Vec<Expr> = parts
                    .iter()
                    .take(if is_splat { 1 } else { usize::MAX })
                    .map(|it| self.value(it))
                    .collect();
                self.construct(ty, &parts)
            }
            (Some(Constant::Null), Some(Type::Pointer { .. })) => join!(self.text; "null"),
            (Some(Constant::Null), _) => {
                let ty = self.spelling(ty);
                join!(self.text; "null<", ty, ">()")
            }
            _ if definition.opcode() == Opcode::String => self
                .text
                .display(format_args!("{:?}", definition.string(2))),
            _ => self.expression(definition, self.class_of(definition)),
        }
    }

    /// The text in an array of bytes that ends in a zero and is otherwise printable, such as the format of a `printf`.
    fn c_string(&self, elements: impl Iterator<Item = Id>) -> Option<Vec<u8>> {
        let byte = |id: Id| match self.module.value_type(id)? {
            Type::Int { width: 8, .. } => Some(self.module.scalar(id)?.bits() as u8),
            _ => None,
        };
        let mut bytes: Vec<u8> = elements.map(byte).collect::<Option<_>>()?;
        let is_printable = |it: &u8| it.is_ascii_graphic() || it.is_ascii_whitespace();
        (bytes.pop() == Some(0) && !bytes.is_empty() && bytes.iter().all(is_printable))
            .then_some(bytes)
    }

    /// A number of the type `ty`. Its suffix tells the type, which is `i32` or `f32` without one.
    pub(super) fn literal(&mut self, bits: u64, ty: Type<'_>) -> Expr {
        /// An unsigned number from here on is most likely a mask or a hash.
        const LARGE: u64 = 1 << 24;

        let Some(scalar) = Scalar::new(ty, bits) else {
            return self.text.display(format_args!("{bits:#x}"));
        };
        let (bits, width) = (scalar.bits(), scalar.width());
        let size = if width == 32 {
            String::new()
        } else {
            width.to_string()
        };
        let spelled = match ty {
            Type::Int {
                is_signed: false, ..
            } if bits >= LARGE => format!("{bits:#x}u{size}"),
            Type::Int {
                is_signed: false, ..
            } => format!("{bits}u{size}"),
            Type::Int { .. } if width != 32 => format!("{scalar}i{size}"),
            Type::Float { .. } => match scalar.float() {
                Some(real) if !real.is_nan() && width == 32 => scalar.to_string(),
                Some(real) if real.is_finite() => format!("{scalar}f{size}"),
                Some(real) if real.is_infinite() => format!("f{width}({scalar})"),
                Some(_) => format!("bitcast<f{width}>({bits:#x})"),
                None => format!("floatWithBits({bits:#x})"),
            },
            _ => scalar.to_string(),
        };
        let precedence = if spelled.starts_with('-') {
            Precedence::Unary
        } else {
            Precedence::Primary
        };
        join!(self.text, precedence; &*spelled)
    }
}
