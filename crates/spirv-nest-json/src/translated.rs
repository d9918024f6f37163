//! The reflection of a shader that has been translated to WGSL.
//!
//! It starts as that of the module from which the text was printed. What the text lacks is then dropped, and
//! what it declares differently is corrected.

use std::collections::HashMap;

use serde_json::Value;
use spirv_nest::Id;
use spirv_nest::reflect::{self, Access, Dependent, ReflectError, Reflection, TypeKind};
use spirv_nest_passes::{Binding, HostChange, Resource, SampleType, Varying, Wgsl, WgslEntryPoint};

use crate::object::object;
use crate::reflection::{self, dimension, merged};

pub(crate) struct Translated<'w> {
    wgsl: &'w Wgsl,
    /// The reflection of the lowered module. Its entry points correspond to those of `wgsl`, in order.
    shader: Reflection,
    /// The resources that the WGSL declares, by their variables.
    declared: HashMap<Id, &'w Binding>,
}

impl<'w> Translated<'w> {
    pub(crate) fn new(wgsl: &'w Wgsl) -> Result<Self, ReflectError> {
        let mut shader = spirv_nest::reflect(&wgsl.module)?;
        let declared: HashMap<_, _> = wgsl.bindings.iter().map(|it| (it.variable, it)).collect();
        shader
            .bindings
            .retain(|it| declared.contains_key(&it.variable));

        // For each entry point of the WGSL, its index among those of the module.
        let mut positions = Vec::new();
        let mut all = std::mem::take(&mut shader.entry_points)
            .into_iter()
            .enumerate();
        for printed in &wgsl.entry_points {
            let found = all.find(|it| has_become(&it.1, printed, wgsl));
            let (position, mut entry) =
                found.expect("the text has only entry points of its module");
            entry
                .bindings
                .retain(|it| declared.contains_key(&it.variable));
            reduce(&mut entry, printed, wgsl);
            shader.entry_points.push(entry);
            positions.push(position);
        }

        let is_override = |spec_id| wgsl.overrides.iter().any(|it| it.spec_id == spec_id);
        shader.spec_constants.retain(|it| is_override(it.spec_id));
        for constant in &mut shader.spec_constants {
            constant.dependents.retain_mut(|dependent| match dependent {
                Dependent::PushConstantSize { entry_point }
                | Dependent::WorkgroupSize { entry_point, .. }
                | Dependent::SharedMemory { entry_point } => (positions
                    .binary_search(entry_point)
                    .map(|it| *entry_point = it))
                .is_ok(),
                Dependent::DescriptorCount { set, binding }
                | Dependent::BufferSize { set, binding } => {
                    (wgsl.bindings.iter()).any(|it| (it.set, it.binding) == (*set, *binding))
                }
                _ => true,
            });
        }
        Ok(Self {
            wgsl,
            shader,
            declared,
        })
    }

    /// An object with the keys `entry_points`, `spec_constants` and `types`.
    pub(crate) fn record(&self) -> Value {
        let mut record = reflection::reflection(&self.shader);
        let mut types = Types::new(&self.shader, record["types"].take());
        let entries = self.shader.entry_points.iter().zip(&self.wgsl.entry_points);
        for (index, (entry, printed)) in entries.enumerate() {
            let record = &mut record["entry_points"][index];
            record["bindings"] = entry.bindings.iter().map(|it| self.corrected(it)).collect();
            for (key, reflected, printed, built_ins) in [
                (
                    "inputs",
                    &entry.inputs,
                    &printed.inputs,
                    &printed.built_in_inputs,
                ),
                (
                    "outputs",
                    &entry.outputs,
                    &printed.outputs,
                    &printed.built_in_outputs,
                ),
            ] {
                let all = record[key].take();
                let records = all.as_array().into_iter().flatten().zip(reflected);
                let kept =
                    records.filter(|it| it.1.built_in.is_some_and(|it| built_ins.contains(&it)));
                let located = printed.iter().map(|it| varying(it, reflected, &mut types));
                record[key] = located.chain(kept.map(|it| it.0.clone())).collect();
            }
        }
        record["types"] = types.records.into();
        record
    }

    /// The reflection's keys for a resource of the WGSL.
    pub(crate) fn binding(&self, binding: &Binding) -> Option<Value> {
        let mut all = self.shader.bindings.iter();
        Some(self.corrected(all.find(|it| it.variable == binding.variable)?))
    }

    pub(crate) fn overrides(&self) -> Value {
        let record = |it: &spirv_nest_passes::Override| {
            let mut constants = self.shader.spec_constants.iter();
            let constant = constants.find(|constant| constant.spec_id == it.spec_id);
            let default = constant
                .map(|constant| reflection::number(it.default, &self.shader[constant.ty].kind));
            object! {"spec_id": it.spec_id, "name": it.name, "type": it.ty, "default": default}
        };
        self.wgsl.overrides.iter().map(record).collect()
    }

    /// A reflected binding, corrected to the access mode and the type that it has in the WGSL.
    fn corrected(&self, binding: &reflect::Binding) -> Value {
        let declared = self.declared[&binding.variable];
        let mut keys = match declared.resource {
            Resource::StorageBuffer { is_read_only } => {
                object! {"readable": true, "writable": !is_read_only}
            }
            Resource::Texture {
                dim, sample_type, ..
            } => {
                object! {"dimension": dimension(dim), "depth": sample_type == SampleType::Depth}
            }
            Resource::StorageTexture {
                dim,
                is_readable,
                is_writable,
                ..
            } => {
                object! {"dimension": dimension(dim), "readable": is_readable, "writable": is_writable}
            }
            _ => object! {},
        };
        keys["min_size"] = declared.min_size.into();
        merged(reflection::binding(&self.shader, binding), keys)
    }
}

/// Whether `printed` is the translation of `entry`.
fn has_become(entry: &reflect::EntryPoint, printed: &WgslEntryPoint, wgsl: &Wgsl) -> bool {
    let original = wgsl.changes.iter().find_map(|change| match change {
        HostChange::RenamedEntryPoint { from, to } if *to == printed.name => Some(from),
        _ => None,
    });
    entry.model == printed.model && entry.name == *original.unwrap_or(&printed.name)
}

/// Removes from `entry` the uses that its translation `printed` lacks, such as loads whose values nothing
/// needs.
fn reduce(entry: &mut reflect::EntryPoint, printed: &WgslEntryPoint, wgsl: &Wgsl) {
    entry.name.clone_from(&printed.name);
    entry.unbound.clear();
    entry.push_constants.take_if(|_| wgsl.immediate_size == 0);
    for binding in &mut entry.bindings {
        if printed
            .bindings
            .binary_search(&(binding.set, binding.binding))
            .is_err()
        {
            (binding.is_used, binding.access) = (false, Access::empty());
        }
    }
    let is_used = |id| {
        entry
            .bindings
            .iter()
            .any(|it| it.variable == id && it.is_used)
    };
    entry
        .samplings
        .retain(|it| is_used(it.image) && is_used(it.sampler));
}

/// The record of one input or output location of the WGSL. Its id and its names come from the first variable
/// at that location, if there is one.
fn varying(printed: &Varying, reflected: &[reflect::Varying], types: &mut Types) -> Value {
    let blend_index = printed.blend_source.unwrap_or(0);
    let source = reflected.iter().find(|it| {
        let distance = it
            .location
            .and_then(|first| printed.location.checked_sub(first));
        it.blend_index == blend_index
            && distance.is_some_and(|distance| Some(distance) < it.location_count)
    });
    let (kind, point) =
        (printed.interpolation.split_once(", ")).unwrap_or((printed.interpolation, "center"));
    let interpolation = match kind {
        "flat" => reflect::Interpolation::Flat,
        "linear" => reflect::Interpolation::NoPerspective,
        "per_vertex" => reflect::Interpolation::PerVertex,
        _ => reflect::Interpolation::Smooth,
    };
    let is_arrayed = interpolation == reflect::Interpolation::PerVertex;
    let (ty, type_index) = types.numeric(printed.scalar, printed.components);
    object! {
        "id": source.map(|it| it.variable.0),
        "member": source.and_then(|it| it.member),
        "name": source.and_then(|it| it.name.as_ref()),
        "semantic": source.and_then(|it| it.semantic.as_ref()),
        "type": ty,
        "type_index": type_index,
        "built_in": Value::Null,
        "location": printed.location,
        "location_count": 1,
        "component": 0,
        "blend_index": blend_index,
        "interpolation": interpolation.name(),
        "sample_point": point,
        "arrayed": is_arrayed,
        "length": is_arrayed.then_some(3),
        "patch": false,
        "per_primitive": false,
        "invariant": false,
        "used": source.is_some_and(|it| it.is_used),
    }
}

/// The JSON list `types`. Scalar and vector types that only the WGSL has are appended to it.
struct Types {
    records: Vec<Value>,
    /// The position of each scalar and vector, by its name.
    positions: HashMap<String, usize>,
}

impl Types {
    fn new(shader: &Reflection, records: Value) -> Self {
        let Value::Array(records) = records else {
            unreachable!("the types of a reflection are a list");
        };
        let numeric = shader.type_indexes().filter(|&it| {
            matches!(
                shader[it].kind,
                TypeKind::Int { .. } | TypeKind::Float { .. } | TypeKind::Vector { .. }
            )
        });
        Self {
            records,
            positions: numeric
                .map(|it| (shader.type_name(it), it.index()))
                .collect(),
        }
    }

    /// The name and the position of `scalar`, which is spelled as in WGSL, or of a vector of them.
    fn numeric(&mut self, scalar: &str, count: u32) -> (String, usize) {
        let width = if scalar == "f16" { 16 } else { 32 };
        let (name, keys) = match count {
            1 if scalar.starts_with('f') => (
                scalar.into(),
                object! {"kind": "float", "width": width, "encoding": Value::Null},
            ),
            1 => (
                scalar.into(),
                object! {"kind": "int", "width": width, "signed": scalar == "i32"},
            ),
            _ => (
                format!("vec{count}<{scalar}>"),
                object! {"kind": "vector", "element": self.numeric(scalar, 1).1, "length": count},
            ),
        };
        let position = *self.positions.entry(name.clone()).or_insert_with(|| {
            let common =
                object! {"id": Value::Null, "name": Value::Null, "size": count * width / 8};
            self.records.push(merged(keys, common));
            self.records.len() - 1
        });
        (name, position)
    }
}
