//! Spells types, declares structs, and computes WGSL's natural layout.

use smallvec::SmallVec;
use spirv_nest::{Id, Ids, StorageClass, Type};

use super::names::member_names;
use super::text::{Expr, join, put};
use super::{Printer, Result};

use crate::lower::ill_typed;
use crate::wgsl::subset::lacks;

/// WGSL's limits on the members of a struct, and on the nesting of composites.
const MAX_MEMBERS: usize = 1023;
const MAX_DEPTH: u32 = 15;
/// Tint's limits on the length of an array outside storage buffers, and on the bytes of a value or of a variable
/// that one invocation has for itself.
const MAX_LENGTH: u64 = 65_535;
const MAX_VALUE_SIZE: u64 = 65_536;

/// A type that has been spelled.
#[derive(Clone, Copy, Default)]
pub(super) struct Spelled {
    pub(super) name: Expr,
    /// The name of the components of a scalar, a vector or a matrix.
    pub(super) scalar: &'static str,
    /// The components of a vector, and else 1.
    pub(super) count: u32,
    /// A runtime array, or one whose length is an override, counts with one element.
    pub(super) size: u64,
    alignment: u64,
    depth: u32,
    /// The length of the longest array in it.
    longest: u64,

    /// For a struct, the index of its first member in [`Types::members`].
    first_member: usize,
}

impl Spelled {
    fn stride(self) -> u64 {
        self.size.next_multiple_of(self.alignment.max(1))
    }
}

pub(super) struct Types {
    spelled: Vec<Spelled>,
    members: Vec<Expr>,
    /// Whether any is too large for a value.
    pub(super) has_large: bool,
}

impl Types {
    pub(super) fn new() -> Self {
        Self {
            spelled: Vec::with_capacity(12),
            members: Vec::with_capacity(16),
            has_large: false,
        }
    }
}

impl<'m> Printer<'m, '_> {
    /// `None` unless `ty` has been spelled.
    #[inline]
    pub(super) fn spelled(&self, ty: Id) -> Option<&Spelled> {
        self.types
            .spelled
            .get((self.values[ty].entry as usize).checked_sub(1)?)
    }

    pub(super) fn type_name(&mut self, ty: Id) -> Result {
        Ok(self.spell(ty)?.name)
    }

    /// The type of a value.
    pub(super) fn shape_of(&mut self, value: Id) -> Result<Spelled> {
        self.spell(self.type_of(value)?)
    }

    /// The name of a scalar type, or of a vector of `count` such scalars.
    pub(super) fn shaped(&mut self, scalar: &str, count: u32) -> Expr {
        match scalar {
            _ if count == 1 => join!(self.text; scalar),
            "f32" | "i32" | "u32" => join!(self.text; "vec", count, &scalar[..1]),
            "f16" => join!(self.text; "vec", count, "h"),
            _ => join!(self.text; "vec", count, "<", scalar, ">"),
        }
    }

    pub(super) fn member_name(&mut self, ty: Id, member: u32) -> Result {
        let first = self.spell(ty)?.first_member;
        self.types
            .members
            .get(first + member as usize)
            .copied()
            .ok_or_else(|| ill_typed(ty))
    }

    /// The type of what a variable holds, outside storage buffers.
    pub(super) fn held_type(&mut self, ty: Id) -> Result<Spelled> {
        let spelled = self.spell(ty)?;
        if spelled.longest > MAX_LENGTH {
            self.refuse(format!(
                "an array of more than {MAX_LENGTH} elements outside a storage buffer"
            ));
        }
        Ok(spelled)
    }

    pub(super) fn local_type(&mut self, variable: Id) -> Result {
        let held = self.module.variable(variable).and_then(|it| it.pointee);
        let held = held.ok_or_else(|| ill_typed(variable))?;
        let name = self.held_type(held)?.name;
        self.refuse_large(held);
        Ok(name)
    }

    /// Notes an obstacle if `ty` is too large for a value, or for a private or local variable.
    pub(super) fn refuse_large(&mut self, ty: Id) {
        if self.is_standard() && self.spelled(ty).is_some_and(|it| it.size > MAX_VALUE_SIZE) {
            self.refuse(format!("a value or a variable of more than {MAX_VALUE_SIZE} bytes, which Chrome refuses; `--for wgpu` would help"));
        }
    }

    /// A pointer that is not `is_written` through becomes the value that it points to.
    pub(super) fn param_type(&mut self, ty: Id, is_written: bool) -> Result {
        match self.module.ty(ty) {
            Some(Type::Pointer {
                class: StorageClass::Function,
                pointee: Some(held),
            }) => {
                let held = self.type_name(held)?;
                Ok(if is_written {
                    join!(self.text; "ptr<function, ", held, ">")
                } else {
                    held
                })
            }
            Some(Type::Pointer {
                class: StorageClass::UniformConstant,
                pointee: Some(held),
            }) => self.handle_type(held, None),
            Some(Type::Image(_) | Type::Sampler) => self.handle_type(ty, None),
            _ => self.type_name(ty),
        }
    }

    /// Spells a type of data. It recurses on the depth of the type, which the lowering has limited.
    #[inline]
    pub(super) fn spell(&mut self, ty: Id) -> Result<Spelled> {
        match self.spelled(ty) {
            Some(&known) => Ok(known),
            None => self.spell_anew(ty),
        }
    }

    fn spell_anew(&mut self, id: Id) -> Result<Spelled> {
        let spelled = match self.module.ty(id).ok_or_else(|| ill_typed(id))? {
            Type::Vector { element, count } => {
                let scalar = self.spell(element)?;
                let (name, size) = (
                    self.shaped(scalar.scalar, count),
                    scalar.size * u64::from(count),
                );
                Spelled {
                    name,
                    count,
                    size,
                    alignment: size.next_power_of_two(),
                    depth: 1,
                    ..scalar
                }
            }
            Type::Matrix { column, count } => {
                let column = self.spell(column)?;
                let suffix = match column.scalar {
                    "f32" => "f",
                    "f16" => "h",
                    _ => "<f64>",
                };
                let name = join!(self.text; "mat", count, "x", column.count, suffix);
                Spelled {
                    name,
                    count: 1,
                    size: column.stride() * u64::from(count),
                    depth: 2,
                    ..column
                }
            }
            Type::Array { element, length } => self.spell_array(id, element, Some(length))?,
            Type::RuntimeArray { element } => self.spell_array(id, element, None)?,
            Type::Struct { members } => self.declare_struct(id, members)?,
            other => self.spell_scalar(other),
        };
        if spelled.depth == MAX_DEPTH + 1 {
            self.refuse(format!("structs and arrays that are nested more than {MAX_DEPTH} deep, which is WGSL's limit"));
        }
        self.types.has_large |= spelled.size > MAX_VALUE_SIZE;
        self.types.spelled.push(spelled);
        self.values[id].entry = self.types.spelled.len() as u32;
        Ok(spelled)
    }

    fn spell_scalar(&mut self, ty: Type<'m>) -> Spelled {
        let (scalar, size) = match ty {
            Type::Bool => ("bool", 4),
            Type::Int {
                width: 32,
                is_signed,
            } => (if is_signed { "i32" } else { "u32" }, 4),
            Type::Float {
                width: 32,
                encoding: None,
            } => ("f32", 4),
            Type::Float {
                width: 16,
                encoding: None,
            } => {
                self.require("shader-f16", Some("f16"));
                ("f16", 2)
            }
            Type::Int {
                width: 64,
                is_signed,
            } => {
                self.require_wgpu("64-bit integers", "shader-int64", None);
                (if is_signed { "i64" } else { "u64" }, 8)
            }
            Type::Float {
                width: 64,
                encoding: None,
            } => {
                self.require_wgpu("64-bit floats", "shader-f64", Some("wgpu_f64"));
                ("f64", 8)
            }
            other => {
                self.refuse(objection_to(other));
                ("u32", 4)
            }
        };
        let name = join!(self.text; scalar);
        Spelled {
            name,
            scalar,
            count: 1,
            size,
            alignment: size,

            ..Spelled::default()
        }
    }

    /// The type of a part of `parent`, which is an atomic if an atomic instruction uses that part.
    fn spell_part(&mut self, parent: Id, part: u32, ty: Id) -> Result<Spelled> {
        let spelled = self.spell(ty)?;
        Ok(match self.atomic_parts.contains(&(parent, part)) {
            true => Spelled {
                name: self.atomic_type(spelled),
                ..spelled
            },
            false => spelled,
        })
    }

    fn spell_array(&mut self, id: Id, element: Id, length: Option<Id>) -> Result<Spelled> {
        let element = self.spell_part(id, 0, element)?;
        let fixed = length
            .and_then(|it| self.module.scalar(it))
            .map(|it| it.bits());
        let name = match (length, fixed) {
            (_, Some(0)) => self.refuse("an array of length 0, as the defaults of specialization constants can give; `--constant` would help"),
            (_, Some(count)) => {
                let count = u32::try_from(count)
                    .map_err(|_| ill_typed(id))?;
                join!(self.text; "array<", element.name, ", ", count, ">")
            }
            (Some(length), None) => {
                let count = self.value(length)?;
                join!(self.text; "array<", element.name, ", ", count, ">")
            }
            (None, None) => join!(self.text; "array<", element.name, ">"),
        };
        let count = fixed.unwrap_or(1);
        Ok(Spelled {
            name: Expr {
                is_dynamic: false,
                ..name
            },
            count: 1,
            size: self.limited(element.stride().saturating_mul(count)),
            depth: element.depth + 1,
            longest: element.longest.max(count),
            ..element
        })
    }

    fn limited(&mut self, size: u64) -> u64 {
        if size > u32::MAX.into() {
            self.refuse("a type of 4 GiB or more");
        }
        size.min(u32::MAX.into())
    }

    fn declare_struct(&mut self, id: Id, members: Ids<'m>) -> Result<Spelled> {
        if members.len() > MAX_MEMBERS {
            self.refuse(format!(
                "a struct with more than {MAX_MEMBERS} members, which is WGSL's limit"
            ));
        }
        let mut parts = SmallVec::<[Spelled; 8]>::new();
        for (ty, index) in members.iter().zip(0..) {
            parts.push(self.spell_part(id, index, ty)?);
        }
        let names = member_names((0..parts.len() as u32).map(|it| self.member_name_of(id, it)));
        let mut whole = Spelled {
            name: self.global_name(id, "Struct"),
            count: 1,
            alignment: 1,
            first_member: self.types.members.len(),
            ..Spelled::default()
        };
        let output = &mut self.printed.structs;
        put!(output; "struct ", &self.text[whole.name], " {\n");
        for (part, name) in parts.iter().zip(&names) {
            put!(output; "    ", name, ": ", &self.text[part.name], ",\n");
            self.types.members.push(join!(self.text; &**name));
            whole.size = whole.size.next_multiple_of(part.alignment.max(1)) + part.size;
            whole.alignment = whole.alignment.max(part.alignment);
            whole.depth = whole.depth.max(part.depth + 1);
            whole.longest = whole.longest.max(part.longest);
        }
        if parts.is_empty() {
            // A struct of WGSL has at least one member.
            output.push_str("    unused: u32,\n");
            (whole.size, whole.alignment) = (4, 4);
        }
        output.push_str("}\n\n");
        Ok(Spelled {
            size: self.limited(whole.stride()),
            ..whole
        })
    }
}

/// Why WGSL has no data of a type.
fn objection_to(ty: Type<'_>) -> String {
    match ty {
        Type::Int { width, .. } => lacks(format_args!("{width}-bit integers")),
        Type::Float { .. } => lacks("floats in another encoding"),
        Type::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => lacks("buffer device addresses"),
        Type::Pointer { .. } => "a pointer that is stored, returned or selected at run time".into(),
        Type::Image(_) | Type::Sampler | Type::SampledImage { .. } => {
            "an image or a sampler that is stored, returned or selected at run time; compile with optimization".into()
        }
        Type::Other(opcode) => lacks(crate::lower::obstacles::feature_of(opcode)),
        _ => "a value whose type is void or a function".into(),
    }
}
