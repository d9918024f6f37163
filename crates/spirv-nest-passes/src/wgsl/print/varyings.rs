//! Splits the inputs and outputs that are no built-ins into scalars and vectors, one for each location.

use smallvec::SmallVec;
use spirv_nest::{Annotation, BuiltIn, Decoration, Id, StorageClass, Type, Variable};

use super::text::Expr;
use super::values::Usage;
use super::{Printer, Result};
use crate::lower::ill_typed;
use crate::wgsl::Varying;
use crate::wgsl::subset::lacks;

/// A scalar or a vector in an input or an output.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// The memory of the piece in the variable that the function uses.
    pub(super) place: Expr,
    /// Whether it is all of its variable.
    pub(super) is_whole: bool,
    pub(super) variable: Id,
    /// Its first component within its location.
    pub(super) component: u32,
    pub(super) varying: Varying,
}

pub(super) type Pieces = SmallVec<[Piece; 8]>;

/// What the decorations on the way to a piece say.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    location: Option<u32>,
    component: u32,
    blend_source: Option<u32>,
    is_flat: bool,
    is_linear: bool,
    is_centroid: bool,
    is_per_sample: bool,
    is_per_vertex: bool,
}

impl Qualifiers {
    fn add<'m>(&mut self, decorations: impl Iterator<Item = Annotation<'m>>) {
        for decoration in decorations {
            match decoration.kind() {
                Decoration::Location => self.location = decoration.value(),
                Decoration::Component => self.component = decoration.value().unwrap_or(0),
                Decoration::Index => self.blend_source = decoration.value(),
                Decoration::Flat => self.is_flat = true,
                Decoration::NoPerspective => self.is_linear = true,
                Decoration::Centroid => self.is_centroid = true,
                Decoration::Sample => self.is_per_sample = true,
                Decoration::PerVertexKHR => self.is_per_vertex = true,
                _ => {}
            }
        }
    }

    fn interpolation(self, scalar: &str) -> &'static str {
        match (self.is_linear, self.is_per_sample, self.is_centroid) {
            _ if self.is_per_vertex => "per_vertex",
            _ if self.is_flat || !scalar.starts_with('f') => "flat",
            (false, true, _) => "perspective, sample",
            (false, false, true) => "perspective, centroid",
            (false, false, false) => "",
            (true, true, _) => "linear, sample",
            (true, false, true) => "linear, centroid",
            (true, false, false) => "linear",
        }
    }
}

impl<'m> Printer<'m, '_> {
    /// Whether `id` is an input that makes the shader run for each sample. It does so if any code reads it,
    /// whether or not the value is needed.
    pub(super) fn sets_sample_rate(&self, id: Id) -> bool {
        let Some(variable) = self
            .module
            .variable(id)
            .filter(|it| it.class == StorageClass::Input)
        else {
            return false;
        };
        let block = variable
            .pointee
            .map(|it| self.module.type_table().innermost_element(it));
        let is_per_sample = |block: Id| {
            let types = self.module.type_table();
            let mut members = types.members(block).map(|it| it.index);
            members.any(|it| {
                self.module
                    .member_decoration(block, it, Decoration::Sample)
                    .is_some()
            })
        };
        self.values[id].usage.contains(Usage::READ)
            && (self.kind_of(variable, None) == Some(BuiltIn::SampleId)
                || self.module.decoration(id, Decoration::Sample).is_some()
                || block.is_some_and(is_per_sample))
    }

    /// A name for an input or an output that has none.
    pub(super) fn default_name(&self, variable: Variable) -> Option<String> {
        if self.values[variable.id].name != 0 {
            return None;
        }
        let direction = if variable.class == StorageClass::Input {
            "in"
        } else {
            "out"
        };
        let located = || {
            Some(format!(
                "{direction}_{}",
                self.module
                    .decoration(variable.id, Decoration::Location)?
                    .value()?
            ))
        };
        self.kind_of(variable, None)
            .map(|it| it.to_string())
            .or_else(located)
    }

    /// Adds the pieces of a variable whose memory is `place`. `is_interpolated` is false for the inputs of a vertex
    /// shader and the outputs of a fragment shader.
    pub(super) fn add_pieces(
        &mut self,
        variable: Variable,
        place: Expr,
        is_interpolated: bool,
        pieces: &mut Pieces,
    ) -> Result<()> {
        let ty = variable.pointee.ok_or_else(|| ill_typed(variable.id))?;
        let mut outer = Qualifiers::default();
        outer.add(self.module.decorations(variable.id));
        let is_plain = matches!(
            self.module.ty(ty),
            Some(Type::Int { .. } | Type::Float { .. } | Type::Vector { .. })
        );
        if outer.is_per_vertex {
            self.require_wgpu(
                "inputs for each vertex",
                "shader-per-vertex",
                Some("wgpu_per_vertex"),
            );
        }
        let element = self
            .module
            .ty(ty)
            .and_then(|it| it.part(0))
            .filter(|_| outer.is_per_vertex);
        if is_plain || element.is_some() {
            if let Some(piece) = self.piece(
                variable.id,
                place,
                element.unwrap_or(ty),
                outer,
                is_interpolated,
            )? {
                pieces.push(piece);
            }
            return Ok(());
        }
        let Some(leaves) = self.module.type_table().leaves_by_column(ty) else {
            self.refuse("an input or output that is too large to split");
            return Ok(());
        };
        let mut next = outer.location;
        for leaf in leaves {
            let mut qualifiers = Qualifiers {
                location: next,
                ..outer
            };
            for (depth, &(parent, index)) in leaf.path.iter().enumerate() {
                let before = qualifiers.location;
                qualifiers.add(self.module.member_decorations(parent, index));
                // The location of a member is that of its first leaf.
                if leaf.path[depth + 1..].iter().any(|it| it.1 != 0) {
                    qualifiers.location = before;
                }
            }
            next = qualifiers.location.map(|it| it.saturating_add(1));
            let indexes: Vec<u32> = leaf.path.iter().map(|it| it.1).collect();
            let part = self.part_at(place, ty, &indexes)?;
            let piece = self.piece(variable.id, part, leaf.ty, qualifiers, is_interpolated)?;
            pieces.extend(piece.map(|it| Piece {
                is_whole: false,
                ..it
            }));
        }
        Ok(())
    }

    /// `None` after an obstacle.
    fn piece(
        &mut self,
        variable: Id,
        place: Expr,
        ty: Id,
        qualifiers: Qualifiers,
        is_interpolated: bool,
    ) -> Result<Option<Piece>> {
        let shape = self.spell(ty)?;
        let is_number = matches!(
            self.module.ty(ty),
            Some(Type::Int { .. } | Type::Float { .. } | Type::Vector { .. })
        );
        let cause = match qualifiers.location {
            None => "an input or output without a location, which Vulkan requires".into(),
            Some(_) if !is_number || !matches!(shape.scalar, "f32" | "f16" | "i32" | "u32") => {
                lacks("inputs and outputs that are not made of 16- or 32-bit numbers")
            }
            Some(_) if qualifiers.component.saturating_add(shape.count) > 4 => {
                return Err(ill_typed(variable));
            }
            Some(location) => {
                let varying = Varying {
                    location,
                    scalar: shape.scalar,
                    components: shape.count,
                    interpolation: if is_interpolated {
                        qualifiers.interpolation(shape.scalar)
                    } else {
                        ""
                    },
                    blend_source: qualifiers.blend_source,
                };
                return Ok(Some(Piece {
                    place,
                    is_whole: true,
                    variable,
                    component: qualifiers.component,
                    varying,
                }));
            }
        };
        self.refuse(cause);
        Ok(None)
    }

    /// Sorts pieces by location, and returns what each location holds, with the range of its pieces.
    pub(super) fn by_location(
        &mut self,
        pieces: &mut [Piece],
        is_linked: bool,
    ) -> SmallVec<[(Varying, std::ops::Range<usize>); 8]> {
        // Vulkan takes an output without an index for the first source.
        let is_dual = pieces.iter().any(|it| it.varying.blend_source == Some(1));
        for piece in &mut *pieces {
            piece.varying.blend_source = is_dual.then(|| piece.varying.blend_source.unwrap_or(0));
        }
        if is_dual {
            self.require("dual-source-blending", Some("dual_source_blending"));
        }
        let key = |it: &Piece| (it.varying.location, it.varying.blend_source);
        pieces.sort_by_key(|it| (key(it), it.component));
        let (mut locations, mut start) = (SmallVec::<[_; 8]>::new(), 0);
        for alike in pieces.chunk_by(|one, other| key(one) == key(other)) {
            let ends = alike.iter().map(|it| it.component + it.varying.components);
            let mut varying = Varying {
                components: ends.max().unwrap_or(1),
                ..alike[0].varying
            };
            let is_float = |it: Varying| it.scalar.strip_prefix('f');
            if alike.iter().any(|it| {
                is_float(it.varying) != is_float(varying)
                    || it.varying.interpolation != varying.interpolation
            }) {
                self.subject = Some(alike[0].variable);
                self.refuse(
                    "inputs or outputs at one location that differ in type or interpolation",
                );
            }
            if let Some(agreed) = self
                .agreement
                .varyings
                .get(&varying.location)
                .filter(|_| is_linked)
            {
                varying.components = agreed.components;
                varying.interpolation = if agreed.interpolation == "per_vertex"
                    && varying.interpolation != "per_vertex"
                {
                    "flat"
                } else {
                    agreed.interpolation
                };
            }
            locations.push((varying, start..start + alike.len()));
            start += alike.len();
        }
        if is_dual
            && !matches!(&locations[..], [(one, _), (other, _)] if other.location == 0 && (one.scalar, one.components) == (other.scalar, other.components))
        {
            self.refuse(lacks(
                "dual-source blending with other outputs than two of one type at location 0",
            ));
        }
        locations
    }
}
