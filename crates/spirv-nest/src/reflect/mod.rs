//! Everything that a host needs to build a pipeline: bindings, buffer layouts, push constants, inputs,
//! outputs, workgroup sizes and specialization constants.
//!
//! ```
//! use spirv_nest::reflect::PipelineLayout;
//!
//! # let bytes = testkit::fixture("shaders/material.spv");
//! let shader = spirv_nest::reflect(&spirv_nest::Module::from_bytes(&bytes)?)?;
//! for binding in PipelineLayout::new(&shader.entry_points)?.bindings {
//!     println!("{}.{}: {}", binding.set, binding.binding, binding.descriptor_type);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Reflection`] is plain data that does not borrow its module. Its types are one flat table, so shared
//! structs and cycles of buffer references cost nothing. A size that overflows or cannot be evaluated is
//! reported as unknown. Names come from the input and may hold any character, so escape them.

mod bindings;
mod budget;
mod constants;
mod declared;
mod entry_points;
mod error;
mod fields;
mod origins;
mod pipeline;
mod push_constants;
mod spelling;
mod types;
mod usage;
mod varyings;

use std::ops::Index;

pub use bindings::{Binding, Count, DescriptorType, Unbound};
pub use constants::{ConstantKey, Dependent, SpecConstant};
pub use declared::{DeclaredBinding, declared_bindings};
pub use entry_points::{EntryPoint, Sampling};
pub use error::ReflectError;
pub use pipeline::{LayoutBinding, LayoutError, PipelineLayout, PushConstantRange, Stages};
pub use push_constants::PushConstants;
pub use types::{Image, Length, Member, SampleType, Type, TypeIndex, TypeKind};
pub use usage::Access;
pub use varyings::{Interpolation, SamplePoint, Varying};

use crate::module::Module;
use bindings::Resources;
use budget::Budget;
use constants::Constants;
use types::Types;
use usage::Usage;

type Result<T, E = ReflectError> = std::result::Result<T, E>;

/// The interface of a module. Index it with a [`TypeIndex`] to get a [`Type`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reflection {
    /// The entry points, in the order of the input.
    pub entry_points: Vec<EntryPoint>,
    /// Every binding of the module, by set and binding. Here a binding counts as used if any function
    /// uses it, even one that no entry point calls.
    pub bindings: Vec<Binding>,
    /// The specialization constants that have a `SpecId`, in the order of that id. An id is listed more than
    /// once only for constants that differ in name, type or default. One value sets them all.
    pub spec_constants: Vec<SpecConstant>,
    /// The types that the interface refers to. Each follows its parts, except for parts that are pointers
    /// and for the pointee of a pointer.
    pub types: Vec<Type>,
}

/// Reflects a module with its specialization constants at their defaults.
///
/// # Errors
///
/// If the interface or the code refers to an id that is missing or of the wrong kind, or if the work
/// would exceed [`REFLECTION_STEPS`](crate::limits::REFLECTION_STEPS).
pub fn reflect(module: &Module<'_>) -> Result<Reflection> {
    Reflection::specialized(module, &[])
}

impl Reflection {
    /// Reflects a module with some specialization constants set. Each value is given as bits, as Vulkan
    /// takes it. A `SpecId` that the module lacks is ignored, also as in Vulkan.
    ///
    /// ```
    /// # let bytes = testkit::fixture("values/workgroup-size.spv");
    /// # let module = spirv_nest::Module::from_bytes(&bytes)?;
    /// let shader = spirv_nest::reflect::Reflection::specialized(&module, &[(0.into(), 64)])?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`reflect()`]. Also if a name is not that of exactly one constant, or a constant is set twice.
    pub fn specialized(module: &Module<'_>, settings: &[(ConstantKey<'_>, u64)]) -> Result<Self> {
        let budget = &Budget::for_module(module);
        let constants = &Constants::new(module, settings, budget)?;
        let types = Types::new(module, constants, budget)?;
        let mut survey = Survey {
            module,
            constants,
            types: &types,
            usage: &Usage::new(module, &types, budget)?,
            resources: Resources::new(module, &types)?,
            budget,
        };
        let entry_points =
            (module.entry_points().map(|it| survey.entry_point(it))).collect::<Result<Vec<_>>>()?;
        let used = (survey.usage).of(module.functions().map(|it| it.id()), budget)?;
        let spec_constants = survey.spec_constants(&entry_points)?;
        let bindings = std::mem::take(&mut survey.resources.bindings);
        Ok(Self {
            bindings: survey.mark(bindings, &used)?,
            spec_constants,
            entry_points,
            types: types.into_table(),
        })
    }

    /// The index of each of its [types](Self::types), in order.
    pub fn type_indexes(&self) -> impl Iterator<Item = TypeIndex> + use<> {
        TypeIndex::below(self.types.len())
    }

    /// The first entry point with this name.
    pub fn entry_point(&self, name: &str) -> Option<&EntryPoint> {
        self.entry_points.iter().find(|it| it.name == name)
    }
}

impl Index<TypeIndex> for Reflection {
    type Output = Type;

    fn index(&self, index: TypeIndex) -> &Type {
        &self.types[index.index()]
    }
}

/// What is known about the whole module, from which each entry point's records are made.
struct Survey<'a> {
    module: &'a Module<'a>,
    constants: &'a Constants<'a>,
    types: &'a Types,
    usage: &'a Usage,
    resources: Resources,
    budget: &'a Budget,
}
