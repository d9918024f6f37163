//! How names, types and constants are spelled.

use std::fmt::{self, Display, Formatter};

use crate::binary::{Id, Opcode};
use crate::limits::MAX_SPELLED_PARTS;
use crate::module::{Module, Type};

/// An id's debug name, quoted unless it is a plain word, and numbered if another has it too; or else
/// its number.
pub(crate) struct Name<'m>(pub(crate) &'m Module<'m>, pub(crate) Id);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(module, Id(number)) = *self;
        let Some((name, is_ambiguous)) = module.short_name(Id(number)) else {
            return number.fmt(f);
        };
        Word(name).fmt(f)?;
        if is_ambiguous {
            write!(f, "#{number}")
        } else {
            Ok(())
        }
    }
}

/// A name, quoted unless it is a plain word.
pub(super) struct Word<'m>(pub(super) &'m str);

impl Display for Word<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = self.0;
        let is_plain = !name.starts_with(|first: char| first.is_ascii_digit())
            && name
                .chars()
                .all(|letter| letter.is_alphanumeric() || "_.$@".contains(letter));
        if is_plain {
            f.write_str(name)
        } else {
            write!(f, "{name:?}")
        }
    }
}

/// A literal of a numeric type.
pub(super) struct Number<'m>(pub(super) Option<Type<'m>>, pub(super) u64);

impl Display for Number<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bits = self.1;
        match self.0 {
            Some(Type::Int {
                width: width @ 1..=64,
                is_signed: true,
            }) => ((bits << (64 - width)) as i64 >> (64 - width)).fmt(f),
            Some(Type::Int { .. }) if bits < 1 << 24 => bits.fmt(f),
            Some(Type::Float {
                width: 16,
                encoding: None,
            }) => write!(f, "{:?}", widen_half(bits as u16)),
            Some(Type::Float {
                width: 32,
                encoding: None,
            }) => write!(f, "{:?}", f32::from_bits(bits as u32)),
            Some(Type::Float {
                width: 64,
                encoding: None,
            }) => write!(f, "{:?}", f64::from_bits(bits)),
            _ => write!(f, "{bits:#x}"),
        }
    }
}

fn widen_half(bits: u16) -> f32 {
    let (sign, rest) = (u32::from(bits >> 15) << 31, u32::from(bits & 0x7FFF) << 13);
    if bits & 0x7C00 == 0x7C00 {
        return f32::from_bits(sign | 0xFF << 23 | rest);
    }
    // The exponents' biases differ by 112. Multiplying also makes subnormals right.
    f32::from_bits(sign | rest) * f32::from_bits((127 + 112) << 23)
}

/// Spells a type or a constant out, and gives up after [`MAX_SPELLED_PARTS`] parts. That bounds its
/// recursion, and keeps deep, huge and cyclic definitions short.
pub(super) struct Speller<'m> {
    module: &'m Module<'m>,
    parts_left: usize,
}

impl<'m> Speller<'m> {
    pub(super) fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            parts_left: MAX_SPELLED_PARTS,
        }
    }

    pub(super) fn ty(&mut self, id: Id) -> Option<String> {
        self.parts_left = self.parts_left.checked_sub(1)?;
        Some(match self.module.ty(id)? {
            Type::Void => "void".to_owned(),
            Type::Bool => "bool".to_owned(),
            Type::Int { width, is_signed } => {
                format!("{}{width}", if is_signed { 'i' } else { 'u' })
            }
            Type::Float {
                width,
                encoding: None,
            } => format!("f{width}"),
            Type::Float {
                encoding: Some(encoding),
                ..
            } => {
                format!("{:?}", spirv::FPEncoding::from_u32(encoding)?)
            }
            Type::Vector { element, count } => format!("{}x{count}", self.ty(element)?),
            Type::Matrix { column, count } => format!("mat{count}<{}>", self.ty(column)?),
            Type::Image {
                element,
                dim,
                is_arrayed,
            } => {
                let dim = format!("{:?}", spirv::Dim::from_u32(dim)?);
                let array = if is_arrayed { "Array" } else { "" };
                format!(
                    "image{}{array}<{}>",
                    dim.trim_start_matches("Dim"),
                    self.ty(element)?
                )
            }
            Type::Sampler => "sampler".to_owned(),
            Type::SampledImage { image } => format!("sampled<{}>", self.ty(image)?),
            Type::Array {
                element,
                length: None,
            } => format!("[{}]", self.ty(element)?),
            Type::Array {
                element,
                length: Some(length),
            } => {
                format!("[{}; {}]", self.ty(element)?, self.value(length)?)
            }
            Type::Struct { .. } | Type::Other(_) if self.module.name(id).is_some() => {
                Name(self.module, id).to_string()
            }
            Type::Struct { members } => format!("{{{}}}", self.list(members, Self::ty)?),
            Type::Pointer { class, pointee } => {
                let pointee = pointee.map_or(Some("?".to_owned()), |pointee| self.ty(pointee))?;
                match spirv::StorageClass::from_u32(class)? {
                    spirv::StorageClass::Function => format!("*{pointee}"),
                    class => format!("*{class:?} {pointee}"),
                }
            }
            Type::Other(opcode) => format!("{}#{}", opcode.name()?.strip_prefix("Type")?, id.0),
        })
    }

    /// `None` for all but constants and undefs. A specialization constant has no fixed value.
    pub(super) fn constant(&mut self, id: Id) -> Option<String> {
        let definition = self.module.definition(id)?;
        Some(match definition.opcode() {
            Opcode::ConstantTrue => "true".to_owned(),
            Opcode::ConstantFalse => "false".to_owned(),
            Opcode::ConstantNull => match self.module.ty(definition.id(1)?) {
                ty @ Some(Type::Int { .. } | Type::Float { .. }) => Number(ty, 0).to_string(),
                _ => "null".to_owned(),
            },
            Opcode::Undef => "undef".to_owned(),
            Opcode::Constant => {
                Number(self.module.ty(definition.id(1)?), self.module.integer(id)?).to_string()
            }
            Opcode::ConstantComposite => {
                format!("({})", self.list(definition.words_from(3), Self::value)?)
            }
            Opcode::String => format!("{:?}", definition.string(2)),
            _ => return None,
        })
    }

    fn value(&mut self, id: Id) -> Option<String> {
        self.parts_left = self.parts_left.checked_sub(1)?;
        match self.module.definition(id)?.opcode() {
            Opcode::ConstantComposite => self.constant(id),
            _ => self
                .constant(id)
                .or_else(|| Some(format!("%{}", Name(self.module, id)))),
        }
    }

    fn list(&mut self, ids: &[u32], spell: fn(&mut Self, Id) -> Option<String>) -> Option<String> {
        let parts: Option<Vec<_>> = ids.iter().map(|&id| spell(self, Id(id))).collect();
        Some(parts?.join(", "))
    }
}
