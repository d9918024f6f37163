//! The JSON of a reflection. A type is given by its name and by its index in the list `types`, so the
//! size of a record does not depend on how deep or how shared its types are.

use std::collections::HashMap;

use serde_json::Value;
use spirv_nest::reflect::{
    Access, Binding, Count, Dependent, EntryPoint, Image, Length, Member, Reflection, SpecConstant,
    Type, TypeIndex, TypeKind, Varying,
};
use spirv_nest::{Dim, Id, Scalar};

use crate::object::object;

/// The largest integer that every reader of JSON holds exactly.
const MAX_EXACT: u64 = (1 << 53) - 1;

/// An object with the keys `entry_points`, `spec_constants` and `types`.
pub fn reflection(shader: &Reflection) -> Value {
    let mut record = object! {};
    record["entry_points"] = shader
        .entry_points
        .iter()
        .map(|it| entry_point(shader, it))
        .collect();
    record["spec_constants"] = shader
        .spec_constants
        .iter()
        .map(|it| constant(shader, it))
        .collect();
    record["types"] = shader.types.iter().map(|it| ty(shader, it)).collect();
    record
}

/// The name of an image's dimension: `2d`, `cube` and so on.
pub fn dimension(dim: Dim) -> String {
    dim.to_string().to_lowercase()
}

/// Merges two objects. If both have a key, the value of the second wins.
pub(crate) fn merged(mut first: Value, second: Value) -> Value {
    if let Value::Object(keys) = second {
        keys.into_iter().for_each(|(key, value)| first[key] = value);
    }
    first
}

fn entry_point(shader: &Reflection, entry: &EntryPoint) -> Value {
    let places: HashMap<Id, _> = entry.bindings.iter().map(|it| (it.variable, it)).collect();
    let place = |id: Id| {
        let place = places.get(&id);
        object! {"id": id.0, "set": place.map(|it| it.set), "binding": place.map(|it| it.binding)}
    };
    let samplings = entry.samplings.iter().map(
        |it| object! {"image": place(it.image), "sampler": place(it.sampler), "comparison": it.is_comparison},
    );
    let unbound = (entry.unbound.iter())
        .map(|it| object! {"id": it.variable.0, "name": it.name, "used": it.is_used});
    let push_constants = entry.push_constants.as_ref().map(|it| {
        let range = it.used_range.as_ref();
        let keys = object! {
            "id": it.variable.0, "name": it.name, "offset": it.offset, "used": it.is_used,
            "used_range": range.map(|it| object! {"offset": it.start, "size": it.end - it.start}),
        };
        merged(keys, block(shader, it.ty))
    });
    let mut record = object! {
        "name": entry.name,
        "model": entry.model.to_string(),
        "workgroup_size": entry.workgroup_size,
        "shared_memory": entry.shared_memory,
        "push_constants": push_constants,
        "shader_record": entry.shader_record.map(|it| block(shader, it)),
        "samplings": samplings.collect::<Value>(),
        "unbound": unbound.collect::<Value>(),
    };
    record["bindings"] = entry
        .bindings
        .iter()
        .map(|it| binding(shader, it))
        .collect();
    record["inputs"] = entry.inputs.iter().map(|it| varying(shader, it)).collect();
    record["outputs"] = entry.outputs.iter().map(|it| varying(shader, it)).collect();
    record
}

/// The JSON of one binding.
pub(crate) fn binding(shader: &Reflection, binding: &Binding) -> Value {
    let has = |access| binding.access.contains(access);
    let mut record = object! {
        "set": binding.set,
        "binding": binding.binding,
        "id": binding.variable.0,
        "name": binding.name,
        "descriptor_type": binding.descriptor_type.name(),
        "count": match binding.count {
            Count::Runtime => Some(0),
            count => count.fixed(),
        },
        "array": binding.count != Count::One,
        "used": binding.is_used,
        "read": has(Access::READ),
        "written": has(Access::WRITE),
        "atomic": has(Access::ATOMIC),
        "sampled": has(Access::SAMPLE),
        "compared": has(Access::COMPARE),
        "readable": binding.is_readable,
        "writable": binding.is_writable,
    };
    if binding.descriptor_type.is_buffer() {
        record = merged(record, block(shader, binding.ty));
        record["runtime_offset"] = binding.runtime_offset.into();
        record["runtime_stride"] = binding.runtime_stride.into();
    }
    if let Some(index) = binding.input_attachment_index {
        record["input_attachment_index"] = index.into();
    }
    if let Some(counter) = binding.counter {
        record["counter"] = counter.0.into();
    }
    merged(record, binding.image.map(image).unwrap_or_default())
}

fn image(image: Image) -> Value {
    object! {
        "dimension": dimension(image.dim),
        "arrayed": image.is_arrayed,
        "multisampled": image.is_multisampled,
        "depth": image.is_depth,
        "format": image.format.to_string(),
        "sample_type": image.sample_type.name(),
    }
}

/// Adds the keys that name a type.
fn typed(shader: &Reflection, ty: TypeIndex, mut record: Value) -> Value {
    record["type"] = shader.type_name(ty).into();
    record["type_index"] = ty.index().into();
    record
}

fn block(shader: &Reflection, ty: TypeIndex) -> Value {
    let mut record = typed(shader, ty, object! {"size": shader[ty].size});
    record["members"] = members(shader, shader[ty].members());
    record
}

fn members(shader: &Reflection, members: &[Member]) -> Value {
    let member = |member: &Member| {
        let mut record =
            object! {"name": member.name, "offset": member.offset, "size": member.size};
        if let TypeKind::Array { length, stride, .. } = shader[member.ty].kind {
            record["length"] = self::length(length);
            record["array_stride"] = stride.into();
        }
        if let Some(stride) = member.matrix_stride {
            record["matrix_stride"] = stride.into();
            record["row_major"] = member.is_row_major.into();
        }
        typed(shader, member.ty, record)
    };
    members.iter().map(member).collect()
}

fn length(length: Length) -> Value {
    match length {
        Length::Runtime => 0.into(),
        _ => length.fixed().into(),
    }
}

fn ty(shader: &Reflection, ty: &Type) -> Value {
    let keys = match ty.kind {
        TypeKind::Bool => object! {"kind": "bool"},
        TypeKind::Int { width, is_signed } => {
            object! {"kind": "int", "width": width, "signed": is_signed}
        }
        TypeKind::Float { width, encoding } => {
            object! {"kind": "float", "width": width, "encoding": encoding}
        }
        TypeKind::Vector { element, count } => {
            object! {"kind": "vector", "element": element.index(), "length": count}
        }
        TypeKind::Matrix { column, count } => {
            object! {"kind": "matrix", "element": column.index(), "length": count}
        }
        TypeKind::Array {
            element,
            length: count,
            stride,
        } => object! {
            "kind": "array", "element": element.index(), "length": length(count), "array_stride": stride,
        },
        TypeKind::Struct { .. } => {
            object! {"kind": "struct", "members": members(shader, ty.members())}
        }
        TypeKind::Pointer {
            class,
            pointee,
            stride,
        } => object! {
            "kind": "pointer", "element": pointee.map(TypeIndex::index), "storage_class": class.to_string(),
            "array_stride": stride,
        },
        TypeKind::Image(it) => merged(object! {"kind": "image"}, image(it)),
        TypeKind::SampledImage(it) => merged(object! {"kind": "sampled-image"}, image(it)),
        TypeKind::Sampler => object! {"kind": "sampler"},
        TypeKind::AccelerationStructure => object! {"kind": "acceleration-structure"},
        _ => object! {"kind": "other"},
    };
    merged(
        keys,
        object! {"id": ty.id.0, "name": ty.name, "size": ty.size},
    )
}

fn varying(shader: &Reflection, varying: &Varying) -> Value {
    let record = object! {
        "id": varying.variable.0,
        "member": varying.member,
        "name": varying.name,
        "semantic": varying.semantic,
        "built_in": varying.built_in.map(|it| it.to_string()),
        "location": varying.location,
        "location_count": varying.location_count,
        "component": varying.component,
        "blend_index": varying.blend_index,
        "interpolation": varying.interpolation.name(),
        "sample_point": varying.sample_point.name(),
        "arrayed": varying.arrayed.is_some(),
        "length": varying.arrayed.map(length),
        "patch": varying.is_patch,
        "per_primitive": varying.is_per_primitive,
        "invariant": varying.is_invariant,
        "used": varying.is_used,
    };
    typed(shader, varying.ty, record)
}

fn constant(shader: &Reflection, constant: &SpecConstant) -> Value {
    let kind = &shader[constant.ty].kind;
    let record = object! {
        "spec_id": constant.spec_id,
        "id": constant.id.0,
        "name": constant.name,
        "size": constant.size,
        "default": constant.default.map(|it| number(it, kind)),
        "value": constant.value.map(|it| number(it, kind)),
        "dependents": constant.dependents.iter().map(|&it| dependent(it)).collect::<Value>(),
    };
    typed(shader, constant.ty, record)
}

/// A bool or a number. What JSON cannot hold exactly, such as `inf` or a huge integer, is a string.
pub(crate) fn number(value: Scalar, kind: &TypeKind) -> Value {
    match (kind, value.float()) {
        (TypeKind::Bool, _) => value.truth().into(),
        (
            TypeKind::Int {
                is_signed: true, ..
            },
            _,
        ) if value.signed().unsigned_abs() <= MAX_EXACT => value.signed().into(),
        (
            TypeKind::Int {
                is_signed: false, ..
            },
            _,
        ) if value.bits() <= MAX_EXACT => value.bits().into(),
        // Use the shortest decimal form for the float's own width, such as 0.1, and not its exact value,
        // which has many more digits.
        (_, Some(float)) if float.is_finite() => value.to_string().parse().unwrap_or(float).into(),
        _ => value.to_string().into(),
    }
}

fn dependent(dependent: Dependent) -> Value {
    match dependent {
        Dependent::ArrayLength { ty } => object! {"kind": "array-length", "type_index": ty.index()},
        Dependent::DescriptorCount { set, binding } => {
            object! {"kind": "descriptor-count", "set": set, "binding": binding}
        }
        Dependent::BufferSize { set, binding } => {
            object! {"kind": "buffer-size", "set": set, "binding": binding}
        }
        Dependent::PushConstantSize { entry_point } => {
            object! {"kind": "push-constant-size", "entry_point": entry_point}
        }
        Dependent::WorkgroupSize { entry_point, axis } => {
            object! {"kind": "workgroup-size", "entry_point": entry_point, "axis": axis}
        }
        Dependent::SharedMemory { entry_point } => {
            object! {"kind": "shared-memory", "entry_point": entry_point}
        }
        _ => object! {"kind": "other"},
    }
}
