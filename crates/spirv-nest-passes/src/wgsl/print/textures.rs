//! The types of textures and samplers. In WGSL they follow from how a resource is used.

use spirv_nest::{Decoration, Dim, Id, ImageFormat, ImageType, Type};

use super::formats::{FORMATS, Format, Support, format_named};
use super::text::join;
use super::values::Usage;
use super::{Printer, Result};
use crate::lower::{Slot, ill_typed};
use crate::wgsl::subset::lacks;
use crate::{Resource, SampleType};

/// A texture as WGSL has it.
#[derive(Clone, Copy)]
pub(super) struct Texture {
    pub(super) image: ImageType,
    /// The type of the components of a texel.
    pub(super) scalar: &'static str,
    pub(super) is_depth: bool,
    pub(super) is_storage: bool,
    /// The format of a storage texture, unless WebGPU lacks it or nobody has named one.
    pub(super) format: Option<&'static Format>,
    /// Whether it is a 1D image that has become a 2D texture.
    pub(super) is_promoted: bool,
}

impl Texture {
    /// How many components of a coordinate give a place in one layer.
    pub(super) fn dimensions(self) -> u32 {
        match self.image.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D | Dim::Cube => 3,
            _ => 2,
        }
    }

    fn dim(self) -> Dim {
        if self.is_promoted {
            Dim::Dim2D
        } else {
            self.image.dim
        }
    }
}

impl<'m> Printer<'m, '_> {
    /// `root` is the variable or the parameter that holds the image.
    pub(super) fn texture(&mut self, image: ImageType, root: Option<Id>) -> Result<Texture> {
        let usage = root.map_or(Usage::empty(), |it| self.values[it].usage);
        let (agreement, is_storage) = (self.agreement, image.is_sampled == Some(false));
        let is_linked = !agreement.taken_slots.is_empty();
        let slot = root.filter(|_| is_linked).and_then(|it| self.slot_of(it));
        let is_depth = usage.contains(Usage::COMPARED)
            || slot.is_some_and(|it| agreement.depth_slots.contains(&it));
        let needs_2d = usage.contains(Usage::NEEDS_2D)
            || slot.is_some_and(|it| agreement.promoted_slots.contains(&it));
        let format = if is_storage {
            self.format_of(image, root)?
        } else {
            None
        };
        let scalar = match format {
            Some(format) => format.scalar(),
            None => self.spell(image.element)?.scalar,
        };
        Ok(Texture {
            image,
            scalar,
            is_depth,
            is_storage,
            format,
            is_promoted: image.dim == Dim::Dim1D && (needs_2d || is_depth || image.is_arrayed),
        })
    }

    /// The format that a storage image declares, or else the one that the host names for the variable `root`.
    fn format_of(&mut self, image: ImageType, root: Option<Id>) -> Result<Option<&'static Format>> {
        let declared = FORMATS.iter().find(|it| it.format == image.format);
        let slot = root
            .filter(|_| !self.session.image_formats.is_empty())
            .and_then(|it| self.original_slot(it));
        let named = self
            .session
            .image_formats
            .iter()
            .rfind(|it| Some(it.0) == slot);
        let Some(named) = named.and_then(|it| format_named(it.1)) else {
            return Ok(declared);
        };
        let is_float = self.spell(image.element)?.scalar.starts_with('f');
        let conflict = match image.format {
            ImageFormat::Unknown if is_float == (named.scalar() == "f32") => {
                return Ok(Some(named));
            }
            ImageFormat::Unknown => {
                format!("holds {}", if is_float { "floats" } else { "integers" })
            }
            format if format == named.format => return Ok(declared),
            format => format!("declares the format {format}"),
        };
        self.session.refuse(
            format!(
                "`--image-format` names {} for an image that {conflict}",
                named.name
            ),
            root,
        );
        Ok(Some(named))
    }

    /// The set and the binding that a texture had in the input.
    fn original_slot(&self, variable: Id) -> Option<Slot> {
        let slot = self.slot_of(variable)?;
        Some((
            slot.0,
            self.session.provenance(variable, slot, false).binding,
        ))
    }

    /// The type of a texture or a sampler. `variable` holds it, unless a parameter does.
    pub(super) fn handle_type(&mut self, ty: Id, variable: Option<Id>) -> Result {
        Ok(self.handle(ty, variable)?.0)
    }

    /// The type of a texture or a sampler, and what the host binds to it.
    pub(super) fn handle(
        &mut self,
        ty: Id,
        variable: Option<Id>,
    ) -> Result<(super::Expr, Resource)> {
        let usage = variable.map_or(Usage::empty(), |it| self.values[it].usage);
        let image = match self.module.ty(ty).ok_or_else(|| ill_typed(ty))? {
            Type::Image(image) => image,
            Type::Sampler => {
                let is_comparison = usage.contains(Usage::COMPARED);
                let name =
                    join!(self.text; if is_comparison { "sampler_comparison" } else { "sampler" });
                return Ok((name, Resource::Sampler { is_comparison }));
            }
            // Spelling any other type as data names the obstacle.
            _ => return Ok((self.type_name(ty)?, Resource::UniformBuffer)),
        };
        let texture = self.texture(image, variable)?;
        if let Some(what) = objection_to(texture) {
            return Ok((self.refuse(lacks(what)), Resource::UniformBuffer));
        }
        let (dim, is_arrayed, is_multisampled) =
            (texture.dim(), image.is_arrayed, image.is_multisampled);
        let shape = match dim {
            Dim::Dim1D => "1d",
            Dim::Dim3D => "3d",
            Dim::Cube => "cube",
            _ if is_multisampled => "multisampled_2d",
            _ => "2d",
        };
        let layers = if is_arrayed { "_array" } else { "" };
        if texture.is_storage {
            let (is_readable, is_writable) = self.access_of(variable, usage);
            let format = self.storage_format(texture, variable, is_readable && is_writable);
            let access = match (is_readable, is_writable) {
                _ if usage.contains(Usage::ATOMIC) => "atomic",
                (true, true) => "read_write",
                (true, false) => "read",
                (false, _) => "write",
            };
            let name =
                join!(self.text; "texture_storage_", shape, layers, "<", format, ", ", access, ">");
            return Ok((
                name,
                Resource::StorageTexture {
                    dim,
                    is_arrayed,
                    format: texture.format.map_or(image.format, |it| it.format),
                    is_readable,
                    is_writable,
                },
            ));
        }
        let (name, sample_type) = match texture.scalar {
            _ if texture.is_depth => (
                join!(self.text; "texture_depth_", shape, layers),
                SampleType::Depth,
            ),
            scalar => {
                let sample_type = match scalar {
                    "i32" => SampleType::Sint,
                    "u32" => SampleType::Uint,
                    _ => SampleType::Float,
                };
                (
                    join!(self.text; "texture_", shape, layers, "<", scalar, ">"),
                    sample_type,
                )
            }
        };
        Ok((
            name,
            Resource::Texture {
                dim,
                is_arrayed,
                is_multisampled,
                sample_type,
            },
        ))
    }

    /// Whether a storage texture can be read, and whether it can be written. Few formats allow both, so this
    /// follows its uses, and its declaration only if it has none.
    fn access_of(&mut self, variable: Option<Id>, usage: Usage) -> (bool, bool) {
        let has = |kind: Decoration| {
            variable.is_some_and(|it| self.module.decoration(it, kind).is_some())
        };
        let access = match (usage.contains(Usage::READ), usage.contains(Usage::WRITTEN)) {
            (false, false) => (!has(Decoration::NonReadable), has(Decoration::NonReadable)),
            access => access,
        };
        if access == (true, true) && has(Decoration::Volatile) {
            self.refuse(lacks("a volatile image"));
        }
        access
    }

    fn storage_format(
        &mut self,
        texture: Texture,
        variable: Option<Id>,
        is_both_ways: bool,
    ) -> &'static str {
        let Some(found) = texture.format else {
            let (set, binding) = variable
                .and_then(|it| self.original_slot(it))
                .unwrap_or_default();
            self.refuse(match texture.image.format {
                ImageFormat::Unknown => format!("a storage image without a format; `--image-format {set}:{binding}=FORMAT` would help"),
                format => lacks(format_args!("the image format {format}")),
            });
            return "";
        };
        match if is_both_ways {
            found.both_ways
        } else {
            found.one_way
        } {
            Support::Core | Support::Bgra => {}
            Support::Tier1 => self.require("texture-formats-tier1", None),
            Support::Tier2 => self.require("texture-formats-tier2", None),

            Support::Native => {
                let what = format!("reading and writing one image of the format {}", found.name);
                self.require_wgpu(what, "texture-adapter-specific-format-features", None);
            }
        }
        if found.one_way == Support::Bgra {
            self.require("bgra8unorm-storage", None);
        }
        if !self.is_standard() && found.name.ends_with("norm") && found.name.contains("16") {
            self.require("texture-format-16bit-norm", None);
        }
        found.name
    }
}

fn objection_to(texture: Texture) -> Option<&'static str> {
    let image = texture.image;
    Some(match image.dim {
        Dim::SubpassData => "subpass inputs",
        Dim::Buffer => "texel buffers",
        Dim::Cube if texture.is_storage => "storage images that are cubes",
        Dim::Dim3D if texture.is_depth || image.is_arrayed => {
            "3D images that have layers or are compared"
        }
        _ if !any_of!(image.dim, Dim: Dim1D Dim2D Dim3D Cube) => "rectangle or tile images",
        _ if image.is_multisampled
            && (image.is_arrayed || texture.is_storage || image.dim != Dim::Dim2D) =>
        {
            "multisampled images that have layers or are stored to"
        }
        _ if !matches!(texture.scalar, "f32" | "i32" | "u32") => {
            "images whose components are not 32 bits wide"
        }
        _ => return None,
    })
}
