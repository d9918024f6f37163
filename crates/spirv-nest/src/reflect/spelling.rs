//! Short names for types, for people to read.

use std::fmt::Write;

use super::{Length, Reflection, Type, TypeIndex, TypeKind};
use crate::limits::{MAX_QUOTED_NAME, MAX_SPELLED_PARTS};

impl Reflection {
    /// Spells a type: `f32`, `vec3<u32>`, `mat4x3<f32>`, `Light[4][]` or `ptr<Node>`. A matrix gives its
    /// columns first, and an unknown length is `[?]`. A struct without a short name is given by its id, and
    /// so is whatever lies too deep.
    pub fn type_name(&self, ty: TypeIndex) -> String {
        let (mut ty, mut text, mut closers) = (&self[ty], String::new(), Vec::new());
        // Each kind has at most one part to spell, so only the text that follows that part is stacked.
        let mut dimensions = String::new();
        for _ in 0..MAX_SPELLED_PARTS {
            let (opener, part) = match ty.kind {
                TypeKind::Array {
                    element, length, ..
                } => {
                    _ = match length {
                        Length::Fixed(length) => write!(dimensions, "[{length}]"),
                        Length::Runtime => write!(dimensions, "[]"),
                        Length::Unknown => write!(dimensions, "[?]"),
                    };
                    ty = &self[element];
                    continue;
                }
                TypeKind::Vector { element, count } => (format!("vec{count}<"), element),
                TypeKind::Matrix { column, count } => match self[column].kind {
                    TypeKind::Vector {
                        element,
                        count: rows,
                    } => (format!("mat{count}x{rows}<"), element),
                    _ => break,
                },
                TypeKind::Pointer {
                    pointee: Some(pointee),
                    ..
                } => ("ptr<".into(), pointee),
                _ => break,
            };
            text += &opener;
            closers.push(format!(">{}", std::mem::take(&mut dimensions)));
            ty = &self[part];
        }
        text += &name_without_parts(ty);
        text += &dimensions;
        text.extend(closers.into_iter().rev());
        text
    }
}

fn name_without_parts(ty: &Type) -> String {
    match ty.kind {
        TypeKind::Bool => "bool".into(),
        TypeKind::Int { width, is_signed } if is_signed => format!("i{width}"),
        TypeKind::Int { width, .. } => format!("u{width}"),
        TypeKind::Float { width, encoding } => match encoding {
            None => format!("f{width}"),
            Some(0) => format!("bf{width}"),
            Some(encoding) => format!("f{width}(encoding {encoding})"),
        },
        TypeKind::Pointer { pointee: None, .. } => "ptr".into(),
        TypeKind::Image(_) => "image".into(),
        TypeKind::Sampler => "sampler".into(),
        TypeKind::SampledImage(_) => "sampled_image".into(),
        TypeKind::AccelerationStructure => "acceleration_structure".into(),
        TypeKind::Other(Some(opcode)) => opcode.to_string(),
        _ => (ty.name.clone().filter(|it| it.len() <= MAX_QUOTED_NAME))
            .unwrap_or_else(|| ty.id.to_string()),
    }
}
