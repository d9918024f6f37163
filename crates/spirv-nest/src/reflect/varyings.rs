//! The inputs and outputs of an entry point, with locations as Vulkan's "Location Assignment" gives them.

use super::budget::record_cost;
use super::usage::Used;
use super::{Length, Result, Survey, TypeIndex, TypeKind};
use crate::binary::{BuiltIn, Decoration, ExecutionModel, Id, StorageClass, decode_string};
use crate::module::{Annotation, Variable};

/// The decorations that say how a value passes between stages.
const QUALIFIERS: [Decoration; 9] = [
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::PerVertexKHR,
    Decoration::ExplicitInterpAMD,
    Decoration::Centroid,
    Decoration::Sample,
    Decoration::Patch,
    Decoration::PerPrimitiveEXT,
    Decoration::Invariant,
];

/// An input or an output: a variable, or one member of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Varying {
    /// The variable, or the block that contains the member.
    pub variable: Id,
    /// The position of the member, if the variable is a block.
    pub member: Option<u32>,
    /// The debug name of the variable or the member.
    pub name: Option<String>,
    /// The value's HLSL semantic, if the compiler has kept that.
    pub semantic: Option<String>,
    /// The type of the value for one vertex or primitive.
    pub ty: TypeIndex,
    /// The length of the array that holds one value for each vertex or primitive, in a stage that has one.
    pub arrayed: Option<Length>,
    /// Which built-in the value is, if any.
    pub built_in: Option<BuiltIn>,
    /// The first location that the value takes. `None` for a built-in, and after a member whose
    /// size is unknown.
    pub location: Option<u32>,
    /// How many locations the value takes. `None` for a built-in, and if that overflows or cannot
    /// be evaluated.
    pub location_count: Option<u32>,
    /// The first component that the value takes in each location.
    pub component: u32,
    /// Which source of dual-source blending a fragment output is.
    pub blend_index: u32,
    /// How the value is interpolated.
    pub interpolation: Interpolation,
    /// Where in the pixel the value is interpolated.
    pub sample_point: SamplePoint,
    /// Whether there is one value for a whole patch.
    pub is_patch: bool,
    /// Whether there is one value for each primitive of a mesh.
    pub is_per_primitive: bool,
    /// Whether the value is declared `Invariant`.
    pub is_invariant: bool,
    /// Whether the variable is statically used. All members of a block have the same answer.
    pub is_used: bool,
}

/// How an input of a fragment shader is interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// With perspective correction, which is the default.
    Smooth,
    /// Linearly in screen space.
    NoPerspective,
    /// Not interpolated: the input has the value of the provoking vertex.
    Flat,
    /// Not interpolated: the shader sees the value of each vertex.
    PerVertex,
}

impl Interpolation {
    /// Its name in lower case with hyphens.
    pub fn name(self) -> &'static str {
        match self {
            Self::Smooth => "smooth",
            Self::NoPerspective => "no-perspective",
            Self::Flat => "flat",
            Self::PerVertex => "per-vertex",
        }
    }
}

/// Where in a pixel an input is interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of Vulkan")]
pub enum SamplePoint {
    Center,
    Centroid,
    Sample,
}

impl SamplePoint {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Center => "center",
            Self::Centroid => "centroid",
            Self::Sample => "sample",
        }
    }
}

impl Varying {
    fn apply(&mut self, decoration: Annotation<'_>) {
        let value = decoration.value();
        match decoration.kind() {
            Decoration::BuiltIn => self.built_in = value.map(BuiltIn),
            Decoration::Location => self.location = value,
            Decoration::Component => self.component = value.unwrap_or(0),
            Decoration::Index => self.blend_index = value.unwrap_or(0),
            Decoration::Flat => self.interpolation = Interpolation::Flat,
            Decoration::NoPerspective => self.interpolation = Interpolation::NoPerspective,
            Decoration::PerVertexKHR | Decoration::ExplicitInterpAMD => {
                self.interpolation = Interpolation::PerVertex;
            }
            Decoration::Centroid => self.sample_point = SamplePoint::Centroid,
            Decoration::Sample => self.sample_point = SamplePoint::Sample,
            Decoration::Patch => self.is_patch = true,
            Decoration::PerPrimitiveEXT => self.is_per_primitive = true,
            Decoration::Invariant => self.is_invariant = true,
            Decoration::UserSemantic => {
                self.semantic = Some(decode_string(decoration.words()).into());
            }
            _ => {}
        }
    }
}

impl Survey<'_> {
    /// Appends the varyings of one variable: itself, or each member if it is a block.
    pub(super) fn add_varyings(
        &self,
        model: ExecutionModel,
        variable: Variable,
        used: &Used<'_>,
        list: &mut Vec<Varying>,
    ) -> Result<()> {
        let (module, types) = (self.module, self.types);
        let mut whole = Varying {
            variable: variable.id,
            member: None,
            name: module.name(variable.id).map(String::from),
            semantic: None,
            ty: self.type_in(variable)?,
            arrayed: None,
            built_in: None,
            location: None,
            location_count: None,
            component: 0,
            blend_index: 0,
            interpolation: Interpolation::Smooth,
            sample_point: SamplePoint::Center,
            is_patch: false,
            is_per_primitive: false,
            is_invariant: false,
            is_used: used.contains(variable.id),
        };
        self.decorate(&mut whole, module.decorations(variable.id))?;
        if let TypeKind::Array {
            element, length, ..
        } = types[whole.ty].kind
            && self.is_arrayed(model, variable, &whole)
        {
            (whole.ty, whole.arrayed) = (element, Some(length));
        }

        let block = &types[types.innermost(whole.ty)];
        let of_first_member = |kind| module.member_decoration(block.id, 0, kind);
        let is_block = !block.members().is_empty()
            && (module.decoration(block.id, Decoration::Block))
                .or_else(|| of_first_member(Decoration::BuiltIn))
                .or_else(|| of_first_member(Decoration::Location))
                .is_some();
        if !is_block {
            return self.push_varying(whole, list);
        }
        if types.innermost(whole.ty) != whole.ty {
            // The elements of an array of blocks follow one another, so the array stays in one piece.
            whole.location = (whole.location)
                .or(of_first_member(Decoration::Location).and_then(Annotation::value));
            // Compilers put a block's qualifiers on its members. The array has those that all members share.
            for kind in QUALIFIERS {
                self.budget.spend(block.members().len())?;
                let has = |index| module.member_decoration(block.id, index, kind).is_some();
                let is_shared = (0..block.members().len() as u32).all(has);
                self.decorate(
                    &mut whole,
                    of_first_member(kind).filter(|_| is_shared).into_iter(),
                )?;
            }
            return self.push_varying(whole, list);
        }
        (whole.name, whole.semantic) = (None, None);
        for (index, member) in (0..).zip(block.members()) {
            let mut varying = Varying {
                member: Some(index),
                name: member.name.clone(),
                ty: member.ty,
                ..whole.clone()
            };
            self.decorate(&mut varying, module.member_decorations(block.id, index))?;
            // A member without a location of its own follows the one before it.
            let taken = varying.location.zip(types.locations(member.ty));
            whole.location = taken.and_then(|(first, count)| first.checked_add(count));
            self.push_varying(varying, list)?;
        }
        Ok(())
    }

    fn decorate<'m>(
        &self,
        varying: &mut Varying,
        decorations: impl Iterator<Item = Annotation<'m>>,
    ) -> Result<()> {
        for decoration in decorations {
            self.budget.spend(1 + decoration.words().len())?;
            varying.apply(decoration);
        }
        Ok(())
    }

    fn push_varying(&self, mut varying: Varying, list: &mut Vec<Varying>) -> Result<()> {
        match varying.built_in {
            Some(_) => varying.location = None,
            None => varying.location_count = self.types.locations(varying.ty),
        }
        self.budget.spend(record_cost(&varying.name))?;
        list.push(varying);
        Ok(())
    }

    /// Whether the outermost dimension of an array variable runs over vertices or primitives.
    fn is_arrayed(&self, model: ExecutionModel, variable: Variable, varying: &Varying) -> bool {
        let module = self.module;
        let block = self.types[self.types.innermost(varying.ty)].id;
        // Some compilers decorate the members of a block, and not its variable.
        let has = |kind| {
            (module.decoration(variable.id, kind))
                .or_else(|| module.member_decoration(block, 0, kind))
                .is_some()
        };
        let is_plain_array = matches!(
            varying.built_in,
            Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner | BuiltIn::PrimitiveIndicesNV)
        );
        !is_plain_array
            && match (model, variable.class) {
                (ExecutionModel::TessellationControl, _)
                | (ExecutionModel::TessellationEvaluation, StorageClass::Input) => {
                    !has(Decoration::Patch)
                }
                (ExecutionModel::Geometry, StorageClass::Input)
                | (ExecutionModel::MeshEXT | ExecutionModel::MeshNV, StorageClass::Output) => true,
                (ExecutionModel::Fragment, StorageClass::Input) => has(Decoration::PerVertexKHR),
                _ => false,
            }
    }
}
