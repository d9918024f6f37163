//! From a reflection to its C records.

use std::ptr;

use spirv_nest::reflect::{
    Binding, Count, Dependent, EntryPoint, Image, Length, Member, PushConstants, Reflection,
    SpecConstant, Stages, TypeIndex, TypeKind, Varying,
};

use super::records::*;
use crate::arena::Arena;
use crate::reading::{SpirvNestScalar, SpirvNestTypeKind};

/// The first stage and the first specialization constant.
pub(super) fn all(
    arena: &mut Arena,
    shader: &Reflection,
) -> (*const SpirvNestStage, *const SpirvNestSpecConstant) {
    // Types point to each other, so the array is allocated before any record is made.
    let mut types = Vec::with_capacity(shader.types.len());
    let mut converter = Converter {
        arena,
        shader,
        types: types.as_ptr(),
    };
    for index in shader.type_indexes() {
        types.push(converter.describe(index));
    }
    converter.arena.array(types);
    let stages = shader
        .entry_points
        .iter()
        .map(|it| converter.stage(it))
        .collect();
    let constants = shader
        .spec_constants
        .iter()
        .map(|it| converter.constant(it))
        .collect();
    (
        arena.list(stages, |it| &mut it.next),
        arena.list(constants, |it| &mut it.next),
    )
}

pub(super) fn count(count: Count) -> u32 {
    match count {
        Count::Runtime => 0,
        _ => number(count.fixed()),
    }
}

fn number(number: Option<u32>) -> u32 {
    number.unwrap_or(SPIRV_NEST_UNKNOWN)
}

pub(super) fn size(size: Option<u64>) -> u64 {
    size.unwrap_or(SPIRV_NEST_UNKNOWN_SIZE)
}

fn length(length: Length) -> u64 {
    match length {
        Length::Runtime => 0,
        _ => size(length.fixed()),
    }
}

pub(super) fn image(arena: &mut Arena, image: Option<Image>) -> *const SpirvNestImage {
    let record = image.map(|image| SpirvNestImage {
        dim: image.dim.0,
        format: image.format.0,
        sample_type: arena.text(image.sample_type.name()),
        is_arrayed: image.is_arrayed,
        is_multisampled: image.is_multisampled,
        is_depth: image.is_depth,
        is_storage: image.is_storage,
    });
    arena.optional(record)
}

struct Converter<'c> {
    arena: &'c mut Arena,
    shader: &'c Reflection,
    /// The record of the first type, which the others follow.
    types: *const SpirvNestLaidOutType,
}

impl Converter<'_> {
    fn ty(&self, index: TypeIndex) -> *const SpirvNestLaidOutType {
        self.types.wrapping_add(index.index())
    }

    fn describe(&mut self, index: TypeIndex) -> SpirvNestLaidOutType {
        use SpirvNestTypeKind as Kind;

        let ty = &self.shader[index];
        let mut record = SpirvNestLaidOutType {
            id: ty.id.0,
            name: self.arena.optional_text(ty.name.as_deref()),
            spelling: self.arena.text(&self.shader.type_name(index)),
            size: size(ty.size),
            ..SpirvNestLaidOutType::default()
        };
        record.kind = match ty.kind {
            TypeKind::Bool => Kind::Bool,
            TypeKind::Int { width, is_signed } => {
                (record.width, record.is_signed) = (width, is_signed);
                Kind::Int
            }
            TypeKind::Float { width, .. } => {
                record.width = width;
                Kind::Float
            }
            TypeKind::Vector { element, count } => {
                (record.element, record.length) = (self.ty(element), count.into());
                Kind::Vector
            }
            TypeKind::Matrix { column, count } => {
                (record.element, record.length) = (self.ty(column), count.into());
                Kind::Matrix
            }
            TypeKind::Array {
                element,
                length: count,
                stride,
            } => {
                (record.element, record.length) = (self.ty(element), length(count));
                record.array_stride = stride.unwrap_or(0);
                match count {
                    Length::Runtime => Kind::RuntimeArray,
                    _ => Kind::Array,
                }
            }
            TypeKind::Struct { ref members } => {
                let members = members.iter().map(|it| self.member(it)).collect();
                record.members = self.arena.list(members, |it| &mut it.next);
                Kind::Struct
            }
            TypeKind::Pointer {
                pointee, stride, ..
            } => {
                record.array_stride = stride.unwrap_or(0);
                record.element = pointee.map_or(ptr::null(), |it| self.ty(it));
                Kind::Pointer
            }
            TypeKind::Image(it) => {
                record.image = image(self.arena, Some(it));
                Kind::Image
            }
            TypeKind::SampledImage(it) => {
                record.image = image(self.arena, Some(it));
                Kind::SampledImage
            }
            TypeKind::Sampler => Kind::Sampler,
            _ => Kind::Other,
        };
        record
    }

    fn member(&mut self, member: &Member) -> SpirvNestMember {
        SpirvNestMember {
            next: ptr::null(),
            name: self.arena.optional_text(member.name.as_deref()),
            ty: self.ty(member.ty),
            offset: number(member.offset),
            size: size(member.size),
            matrix_stride: member.matrix_stride.unwrap_or(0),
            is_row_major: member.is_row_major,
        }
    }

    fn stage(&mut self, entry: &EntryPoint) -> SpirvNestStage {
        let descriptors = entry
            .bindings
            .iter()
            .map(|it| self.descriptor(it))
            .collect();
        let push_constants = entry
            .push_constants
            .as_ref()
            .map(|it| self.push_constants(it));
        let samplings = entry.samplings.iter().map(|it| SpirvNestSampling {
            next: ptr::null(),
            image: it.image.0,
            sampler: it.sampler.0,
            is_comparison: it.is_comparison,
        });
        let unbound = entry.unbound.iter().map(|it| SpirvNestUnbound {
            next: ptr::null(),
            variable: it.variable.0,
            name: self.arena.optional_text(it.name.as_deref()),
            is_used: it.is_used,
        });
        let unbound = unbound.collect();
        SpirvNestStage {
            next: ptr::null(),
            name: self.arena.text(&entry.name),
            model: entry.model.0,
            stage: Stages::of(entry.model).unwrap_or_default().bits(),
            descriptors: self.arena.list(descriptors, |it| &mut it.next),
            unbound: self.arena.list(unbound, |it| &mut it.next),
            samplings: self.arena.list(samplings.collect(), |it| &mut it.next),
            push_constants: self.arena.optional(push_constants),
            shader_record: entry.shader_record.map_or(ptr::null(), |it| self.ty(it)),
            inputs: self.varyings(&entry.inputs),
            outputs: self.varyings(&entry.outputs),
            workgroup_size: entry.workgroup_size.map_or([0; 3], |it| it.map(number)),
            shared_memory: size(entry.shared_memory),
        }
    }

    fn descriptor(&mut self, binding: &Binding) -> SpirvNestDescriptor {
        SpirvNestDescriptor {
            next: ptr::null(),
            set: binding.set,
            binding: binding.binding,
            variable: binding.variable.0,
            name: self.arena.optional_text(binding.name.as_deref()),
            descriptor_type: binding.descriptor_type as u32,
            descriptor_type_name: self.arena.text(binding.descriptor_type.name()),
            count: count(binding.count),
            is_array: binding.count != Count::One,
            ty: self.ty(binding.ty),
            size: size(binding.size),
            runtime_offset: binding.runtime_offset.unwrap_or(0),
            runtime_stride: binding.runtime_stride.unwrap_or(0),
            image: image(self.arena, binding.image),
            input_attachment_index: number(binding.input_attachment_index),
            counter: binding.counter.map_or(0, |it| it.0),
            is_readable: binding.is_readable,
            is_writable: binding.is_writable,
            is_used: binding.is_used,
            access: binding.access.bits(),
        }
    }

    fn push_constants(&mut self, block: &PushConstants) -> SpirvNestPushConstants {
        let (used_offset, used_size) = match &block.used_range {
            Some(range) => (range.start, range.end - range.start),
            None if block.is_used && block.size.is_none() => (0, SPIRV_NEST_UNKNOWN_SIZE),
            None => (0, 0),
        };
        SpirvNestPushConstants {
            variable: block.variable.0,
            name: self.arena.optional_text(block.name.as_deref()),
            ty: self.ty(block.ty),
            offset: block.offset,
            size: size(block.size),
            is_used: block.is_used,
            used_offset,
            used_size,
        }
    }

    fn varyings(&mut self, varyings: &[Varying]) -> *const SpirvNestVarying {
        let records = varyings.iter().map(|it| SpirvNestVarying {
            next: ptr::null(),
            variable: it.variable.0,
            member: number(it.member),
            name: self.arena.optional_text(it.name.as_deref()),
            semantic: self.arena.optional_text(it.semantic.as_deref()),
            ty: self.ty(it.ty),
            is_arrayed: it.arrayed.is_some(),
            length: it.arrayed.map_or(0, length),
            built_in: number(it.built_in.map(|it| it.0)),
            location: number(it.location),
            location_count: number(it.location_count),
            component: it.component,
            blend_index: it.blend_index,
            interpolation: self.arena.text(it.interpolation.name()),
            sample_point: self.arena.text(it.sample_point.name()),
            is_patch: it.is_patch,
            is_per_primitive: it.is_per_primitive,
            is_invariant: it.is_invariant,
            is_used: it.is_used,
        });
        let records = records.collect();
        self.arena.list(records, |it| &mut it.next)
    }

    fn constant(&mut self, constant: &SpecConstant) -> SpirvNestSpecConstant {
        let dependents = constant
            .dependents
            .iter()
            .map(|&it| self.dependent(it))
            .collect();
        SpirvNestSpecConstant {
            next: ptr::null(),
            spec_id: constant.spec_id,
            id: constant.id.0,
            name: self.arena.optional_text(constant.name.as_deref()),
            ty: self.ty(constant.ty),
            size: number(constant.size),
            default_value: self
                .arena
                .optional(constant.default.map(SpirvNestScalar::from)),
            value: self
                .arena
                .optional(constant.value.map(SpirvNestScalar::from)),
            dependents: self.arena.list(dependents, |it| &mut it.next),
        }
    }

    fn dependent(&self, dependent: Dependent) -> SpirvNestDependent {
        use SpirvNestDependentKind as Kind;

        let mut it = SpirvNestDependent::default();
        match dependent {
            Dependent::ArrayLength { ty } => (it.kind, it.ty) = (Kind::ArrayLength, self.ty(ty)),
            Dependent::DescriptorCount { set, binding } => {
                (it.kind, it.set, it.binding) = (Kind::DescriptorCount, set, binding)
            }
            Dependent::BufferSize { set, binding } => {
                (it.kind, it.set, it.binding) = (Kind::BufferSize, set, binding)
            }
            Dependent::PushConstantSize { entry_point } => {
                (it.kind, it.stage) = (Kind::PushConstantSize, entry_point)
            }
            Dependent::WorkgroupSize { entry_point, axis } => {
                (it.kind, it.stage, it.axis) = (Kind::WorkgroupSize, entry_point, axis)
            }
            Dependent::SharedMemory { entry_point } => {
                (it.kind, it.stage) = (Kind::SharedMemory, entry_point)
            }
            _ => {}
        }
        it
    }
}
