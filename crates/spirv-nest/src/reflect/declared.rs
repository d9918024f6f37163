//! Reflects only the declarations of resources, without computing layouts or reading code.

use super::budget::Budget;
use super::constants::Constants;
use super::types::{describe_image, describe_sampled_image};
use super::{Count, DescriptorType, Image, Length, ReflectError, Result};
use crate::binary::{Decoration, Dim, Id, Opcode, StorageClass};
use crate::collections::Map;
use crate::module::{Annotation, Module, Type, TypeTable, Variable};

/// The part of a [`Binding`](super::Binding) that [`declared_bindings`] finds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeclaredBinding {
    /// The binding's descriptor set. It is 0 in a shader for OpenGL, which has no sets.
    pub set: u32,
    /// The binding's number in the set.
    pub binding: u32,
    /// The binding's variable.
    pub variable: Id,
    /// The debug name of the binding's variable, or else of its block.
    pub name: Option<String>,
    /// The kind of descriptor to bind.
    pub descriptor_type: DescriptorType,
    /// How many descriptors to bind.
    pub count: Count,
    /// The shape and the texels of an image or a texel buffer.
    pub image: Option<Image>,
    /// The index of an input attachment in its subpass.
    pub input_attachment_index: Option<u32>,
    /// The variable that holds the counter of an HLSL append or consume buffer.
    pub counter: Option<Id>,
    /// Whether the binding's declaration allows reads: it is not `NonReadable`, as a whole or
    /// member by member.
    pub is_readable: bool,
    /// Whether the binding's descriptor type and its declaration allow writes.
    pub is_writable: bool,
}

/// The bindings of a module by set and binding, with its specialization constants at their defaults.
///
/// They are those of [`Reflection::bindings`](super::Reflection::bindings), without sizes, types and use.
/// This is much faster than [`reflect`](super::reflect), since it reads no code and lays out no buffer.
///
/// # Errors
///
/// If the type of a resource is missing or malformed, or if the work would exceed
/// [`REFLECTION_STEPS`](crate::limits::REFLECTION_STEPS).
pub fn declared_bindings(module: &Module<'_>) -> Result<Vec<DeclaredBinding>> {
    let budget = &Budget::for_module(module);
    let constants = Constants::new(module, &[], budget)?;
    let layouts = &TypeTable::new(&constants);
    let (mut bindings, mut classifier) = (Vec::new(), Classifier::new(module));
    for variable in module.variables().filter(|it| is_resource(it.class)) {
        if module.class_of(variable.id).is_none() {
            return Err(ReflectError::Malformed { id: variable.id });
        }
        if let Some(pointee) = variable.pointee {
            let descriptors = Descriptors::within(module, layouts, pointee, variable.id, budget)?;
            bindings.extend(classifier.binding(variable, descriptors)?);
        }
    }
    bindings.sort_by_key(|it| (it.set, it.binding));
    Ok(bindings)
}

/// What the variable of a resource holds.
#[derive(Clone, Copy)]
pub(super) struct Descriptors {
    /// The type of one descriptor.
    pub(super) ty: Id,
    /// The product of all array dimensions, if the variable is an array.
    pub(super) elements: Option<Length>,
}

impl Descriptors {
    /// Strips the array dimensions from the type `ty`. `user` is the id that refers to it, for
    /// errors.
    fn within(
        module: &Module<'_>,
        layouts: &TypeTable<'_>,
        mut ty: Id,
        mut user: Id,
        budget: &Budget,
    ) -> Result<Self> {
        let mut elements: Option<Length> = None;
        loop {
            let (element, length) = match module.ty(ty) {
                Some(Type::Array { element, .. }) => (
                    element,
                    layouts
                        .array_length(ty)
                        .map_or(Length::Unknown, Length::Fixed),
                ),
                Some(Type::RuntimeArray { element }) => (element, Length::Runtime),
                Some(_) => break,
                None if module.definition(ty).is_none() && module.has_unknown_opcodes() => break,
                None => return Err(ReflectError::NotAType { id: ty, user }),
            };
            budget.spend(1)?;
            let is_late = module.definition_offset(element) >= module.definition_offset(ty);
            if is_late && !matches!(module.ty(element), None | Some(Type::Pointer { .. })) {
                return Err(ReflectError::DeclaredLate {
                    id: element,
                    user: ty,
                });
            }
            elements = Some(elements.map_or(length, |it| it.times(length)));
            (ty, user) = (element, ty);
        }
        Ok(Self { ty, elements })
    }
}

/// Finds the descriptor type of each resource, and what its declaration allows.
pub(super) struct Classifier<'a> {
    module: &'a Module<'a>,
    /// Whether all members of a block are `NonReadable`, and whether all are `NonWritable`.
    forbidden_in_blocks: Map<Id, [bool; 2]>,
}

impl<'a> Classifier<'a> {
    pub(super) fn new(module: &'a Module<'a>) -> Self {
        Self {
            module,
            forbidden_in_blocks: Map::default(),
        }
    }

    /// `None` if the variable lacks a `Binding`, or if Vulkan has no descriptor type for it.
    pub(super) fn binding(
        &mut self,
        variable: Variable,
        Descriptors { ty, elements }: Descriptors,
    ) -> Result<Option<DeclaredBinding>> {
        let module = self.module;
        let kinds = [
            Decoration::DescriptorSet,
            Decoration::Binding,
            Decoration::InputAttachmentIndex,
            Decoration::CounterBuffer,
            Decoration::NonReadable,
            Decoration::NonWritable,
        ];
        let [
            set,
            binding,
            attachment,
            counter,
            non_readable,
            non_writable,
        ] = module.first_decorations((variable.id, None), kinds);
        let number = |decoration: Option<Annotation<'_>>| decoration?.value();
        let image = match module.ty(ty) {
            Some(Type::Image(image)) => Some(describe_image(module, ty, image)?),
            Some(Type::SampledImage { image }) => Some(describe_sampled_image(module, ty, image)?),
            _ => None,
        };
        let descriptor_type = descriptor_type(module, variable, ty, image);
        let Some((binding, descriptor_type)) = number(binding).zip(descriptor_type) else {
            return Ok(None);
        };
        let [no_reads, no_writes] = match descriptor_type {
            DescriptorType::StorageBuffer => self.forbidden_in(ty),
            _ => [false, !descriptor_type.is_writable()],
        };
        Ok(Some(DeclaredBinding {
            set: number(set).unwrap_or(0),
            binding,
            variable: variable.id,
            name: name_of(module, variable.id, Some(ty)),
            descriptor_type,
            count: match elements {
                None => Count::One,
                Some(Length::Fixed(count)) => count.try_into().map_or(Count::Unknown, Count::Array),
                Some(Length::Runtime) => Count::Runtime,
                Some(Length::Unknown) => Count::Unknown,
            },
            image,
            input_attachment_index: number(attachment),
            counter: number(counter).map(Id),
            is_readable: !no_reads && non_readable.is_none(),
            is_writable: !no_writes && non_writable.is_none(),
        }))
    }

    fn forbidden_in(&mut self, block: Id) -> [bool; 2] {
        let module = self.module;
        let count = match module.ty(block) {
            Some(Type::Struct { members }) => members.len() as u32,
            _ => 0,
        };
        let all_have = |kind| {
            count > 0 && (0..count).all(|it| module.member_decoration(block, it, kind).is_some())
        };
        let look = || [Decoration::NonReadable, Decoration::NonWritable].map(all_have);
        *self.forbidden_in_blocks.entry(block).or_insert_with(look)
    }
}

/// Whether the host supplies the variables of this class, other than as push constants.
pub(super) fn is_resource(class: StorageClass) -> bool {
    matches!(
        class,
        StorageClass::UniformConstant
            | StorageClass::Uniform
            | StorageClass::StorageBuffer
            | StorageClass::AtomicCounter
            | StorageClass::TileAttachmentQCOM
    )
}

/// The debug name of a variable, or else of its block. `innermost` is its type without array dimensions.
pub(super) fn name_of(module: &Module<'_>, variable: Id, innermost: Option<Id>) -> Option<String> {
    let block = innermost.filter(|&it| matches!(module.ty(it), Some(Type::Struct { .. })));
    // Thousands of variables can share one block, so a long name is not repeated for each.
    let of_block = || module.plain_name(block?);
    module.name(variable).or_else(of_block).map(String::from)
}

/// Follows Vulkan's table "Shader Resource and Storage Class Correspondence". `ty` is one descriptor's type.
fn descriptor_type(
    module: &Module<'_>,
    variable: Variable,
    ty: Id,
    image: Option<Image>,
) -> Option<DescriptorType> {
    let has = |id, kind| module.decoration(id, kind).is_some();
    Some(match (variable.class, module.ty(ty), image) {
        (StorageClass::StorageBuffer, ..) => DescriptorType::StorageBuffer,
        (StorageClass::Uniform, ..) if has(ty, Decoration::BufferBlock) => {
            DescriptorType::StorageBuffer
        }
        (StorageClass::Uniform, ..) => DescriptorType::UniformBuffer,
        (_, Some(Type::Sampler), _) => DescriptorType::Sampler,
        (_, Some(declared), Some(image)) => match image.dim {
            Dim::SubpassData => DescriptorType::InputAttachment,
            Dim::Buffer if image.is_storage => DescriptorType::StorageTexelBuffer,
            Dim::Buffer => DescriptorType::UniformTexelBuffer,
            _ if matches!(declared, Type::SampledImage { .. }) => {
                DescriptorType::CombinedImageSampler
            }
            _ if image.is_storage => DescriptorType::StorageImage,
            _ if has(variable.id, Decoration::WeightTextureQCOM) => {
                DescriptorType::SampleWeightImage
            }
            _ if has(variable.id, Decoration::BlockMatchTextureQCOM) => {
                DescriptorType::BlockMatchImage
            }
            _ => DescriptorType::SampledImage,
        },
        (_, Some(Type::Other(Opcode::TypeAccelerationStructureKHR)), _) => {
            DescriptorType::AccelerationStructure
        }
        (_, Some(Type::Other(Opcode::TypeTensorARM)), _) => DescriptorType::Tensor,
        _ => return None,
    })
}
