//! How names, types and constants are spelled.

use std::fmt::{self, Display, Formatter};

use crate::binary::{Dim, Id, Ids, ImageFormat, Opcode, OperandKind, StorageClass};
use crate::limits::MAX_SPELLED_PARTS;
use crate::module::{ImageType, Module, Scalar, Type};

/// Displays an id by its debug name, or by its number if it has none. The name is quoted unless it is a
/// plain word, and gets the number appended if another id has the same name.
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

/// Displays the bits of a literal as a number of its type.
pub(super) struct Number<'m>(pub(super) Option<Type<'m>>, pub(super) u64);

impl Display for Number<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        /// An unsigned number from here on is most likely a mask or a hash.
        const LARGE: u64 = 1 << 24;

        match self.0.and_then(|ty| Scalar::new(ty, self.1)) {
            Some(scalar) if !scalar.is_unsigned() || self.1 < LARGE => scalar.fmt(f),
            _ => write!(f, "{:#x}", self.1),
        }
    }
}

/// Spells a type or a constant out, and gives up after [`MAX_SPELLED_PARTS`] parts. That bounds its
/// recursion, and keeps deep, huge and cyclic definitions short.
pub(super) struct Speller<'m> {
    module: &'m Module<'m>,
    parts_left: usize,
    /// Whether arrays show their strides.
    has_strides: bool,
}

impl<'m> Speller<'m> {
    pub(super) fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            parts_left: MAX_SPELLED_PARTS,
            has_strides: false,
        }
    }

    /// A speller for the members of a struct's declaration, where layout matters.
    pub(super) fn with_strides(module: &'m Module<'m>) -> Self {
        Self {
            has_strides: true,
            ..Self::new(module)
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
            } => OperandKind::FPEncoding.spell(encoding).to_string(),
            Type::Vector { element, count } => format!("{}x{count}", self.ty(element)?),
            Type::Matrix { column, count } => format!("mat{count}<{}>", self.ty(column)?),
            Type::Image(image) => self.image(id, image)?,
            Type::Sampler => "sampler".to_owned(),
            Type::SampledImage { image } => format!("sampled<{}>", self.ty(image)?),
            Type::RuntimeArray { element } => format!("[{}{}]", self.ty(element)?, self.stride(id)),
            Type::Array { element, length } => {
                format!(
                    "[{}; {}{}]",
                    self.ty(element)?,
                    self.value(length)?,
                    self.stride(id)
                )
            }
            Type::Struct { .. } | Type::Function { .. } | Type::Other(_)
                if self.module.name(id).is_some() =>
            {
                Name(self.module, id).to_string()
            }
            Type::Struct { members } if self.needs_declaration(id, members) => {
                format!("Struct#{}", id.0)
            }
            Type::Struct { members } => format!("{{{}}}", self.list(members, Self::ty)?),
            Type::Pointer { class, pointee } => {
                let pointee = pointee.map_or(Some("?".to_owned()), |pointee| self.ty(pointee))?;
                match class {
                    StorageClass::Function => format!("*{pointee}"),
                    class => format!("*{} {pointee}", class.name()?),
                }
            }
            Type::Function { .. } => format!("Function#{}", id.0),
            Type::Other(opcode) => format!("{}#{}", opcode.name()?.strip_prefix("Type")?, id.0),
        })
    }

    /// An image type with all that a host must match, as in `storageImage2DArray<f32, Rgba8>`.
    fn image(&mut self, id: Id, image: ImageType) -> Option<String> {
        let is_attachment = matches!(image.dim, Dim::SubpassData | Dim::TileImageDataEXT);
        let kind = if image.is_sampled == Some(false) && !is_attachment {
            "storageImage"
        } else {
            "image"
        };
        let samples = if image.is_multisampled { "MS" } else { "" };
        let array = if image.is_arrayed { "Array" } else { "" };
        let mut parts = vec![self.ty(image.element)?];
        parts.extend((image.format != ImageFormat::Unknown).then(|| image.format.to_string()));
        parts.extend((image.is_depth == Some(true)).then(|| "Depth".to_owned()));
        let access = self.module.definition(id)?.word(9);
        parts.extend(access.map(|it| OperandKind::AccessQualifier.spell(it).to_string()));
        Some(format!(
            "{kind}{}{samples}{array}<{}>",
            image.dim,
            parts.join(", ")
        ))
    }

    fn stride(&self, array: Id) -> String {
        let stride = self
            .has_strides
            .then(|| self.module.type_table().array_stride(array));
        stride
            .flatten()
            .map(|it| format!(", stride {it}"))
            .unwrap_or_default()
    }

    /// Whether a struct without a name has more to it than the types of its members.
    fn needs_declaration(&self, id: Id, members: Ids<'_>) -> bool {
        let module = self.module;
        let is_special = |member: u32| {
            module.member_name(id, member).is_some()
                || module.member_decorations(id, member).next().is_some()
        };
        members.len() >= MAX_SPELLED_PARTS
            || module.decorations(id).next().is_some()
            || (0..members.len() as u32).any(is_special)
    }

    /// The value of a constant, an `OpUndef` or an `OpString`. `None` for any other id, and so for a specialization
    /// constant, which has no fixed value.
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
                format!(
                    "({})",
                    self.list(Ids(definition.words_from(3)), Self::value)?
                )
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

    fn list(&mut self, ids: Ids<'_>, spell: fn(&mut Self, Id) -> Option<String>) -> Option<String> {
        let parts: Option<Vec<_>> = ids.iter().map(|id| spell(self, id)).collect();
        Some(parts?.join(", "))
    }
}
