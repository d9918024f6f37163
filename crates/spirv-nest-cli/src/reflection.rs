//! A reflection for people. The members of each struct are listed once, after the entry points, so the text
//! stays short however the structs nest.

use std::collections::HashMap;
use std::fmt::{self, Display, Write};

use spirv_nest::Id;
use spirv_nest::reflect::{
    Access, Binding, Count, Dependent, EntryPoint, Interpolation, Length, Member, Reflection,
    SamplePoint, SpecConstant, TypeKind, Varying,
};
use spirv_nest_json::dimension;

use crate::escape::Visible;

/// The text for the file that messages call `name`.
pub(crate) fn text(name: &str, shader: &Reflection) -> String {
    let mut printer = Printer {
        shader,
        out: format!("{name}\n"),
    };
    printer.all().expect("a string takes any text");
    printer.out
}

struct Printer<'r> {
    shader: &'r Reflection,
    out: String,
}

/// `read`, `write` and so on.
fn access_names(access: Access) -> Vec<String> {
    access.iter_names().map(|it| it.0.to_lowercase()).collect()
}

/// A number, or the word for one that overflows or cannot be evaluated.
fn known(number: Option<impl Display>) -> String {
    number.map_or("unknown".into(), |it| it.to_string())
}

fn bytes(size: Option<u64>) -> String {
    size.map_or("size unknown".into(), |it| format!("{it} bytes"))
}

/// A debug name, or else the id.
fn label(name: &Option<String>, id: Id) -> String {
    name.clone().unwrap_or_else(|| id.to_string())
}

impl Printer<'_> {
    /// Writes `head: detail, detail`. All text goes through here and is escaped, so that no name can send
    /// control sequences to a terminal.
    fn line(&mut self, depth: usize, head: &str, details: &[String]) -> fmt::Result {
        let colon = if details.is_empty() { "" } else { ": " };
        let (head, details) = (Visible(head), Visible(details.join(", ")));
        writeln!(self.out, "{}{head}{colon}{details}", "  ".repeat(depth))
    }

    fn all(&mut self) -> fmt::Result {
        let shader = self.shader;
        if shader.entry_points.is_empty() {
            self.line(1, "no entry point", &[])?;
            shader.bindings.iter().try_for_each(|it| self.binding(it))?;
        }
        shader
            .entry_points
            .iter()
            .try_for_each(|it| self.entry_point(it))?;
        shader
            .spec_constants
            .iter()
            .try_for_each(|it| self.constant(it))?;
        // The members of a block of inputs or outputs have no offsets, and are listed as varyings.
        let has_offset = |member: &Member| member.offset.is_some();
        for ty in shader
            .types
            .iter()
            .filter(|it| it.members().iter().any(has_offset))
        {
            self.line(
                1,
                &format!("struct {}", label(&ty.name, ty.id)),
                &[bytes(ty.size)],
            )?;
            ty.members()
                .iter()
                .enumerate()
                .try_for_each(|(index, it)| self.member(index, it))?;
        }
        Ok(())
    }

    fn entry_point(&mut self, entry: &EntryPoint) -> fmt::Result {
        self.line(
            1,
            &format!("{} entry point {}", entry.model, entry.name),
            &[],
        )?;
        if let Some(size) = entry.workgroup_size {
            self.line(2, "workgroup size", &[size.map(known).join(" x ")])?;
        }
        if entry.shared_memory != Some(0) {
            self.line(2, "shared memory", &[bytes(entry.shared_memory)])?;
        }
        entry.bindings.iter().try_for_each(|it| self.binding(it))?;
        for resource in &entry.unbound {
            self.line(
                2,
                "without a descriptor",
                &[label(&resource.name, resource.variable)],
            )?;
        }
        let places: HashMap<Id, _> = entry.bindings.iter().map(|it| (it.variable, it)).collect();
        for pair in entry.samplings.iter().filter(|it| it.image != it.sampler) {
            let [image, sampler] = [pair.image, pair.sampler].map(|id| match places.get(&id) {
                Some(it) => format!("set {} binding {}", it.set, it.binding),
                None => id.to_string(),
            });
            let verb = if pair.is_comparison {
                "compares"
            } else {
                "samples"
            };
            self.line(2, &format!("{verb} {image} with {sampler}"), &[])?;
        }
        if let Some(block) = &entry.push_constants {
            let usage = match &block.used_range {
                Some(range) => format!("uses bytes {}..{}", range.start, range.end),
                None if block.is_used => "used".into(),
                None => "unused".into(),
            };
            let head = format!("push constants {}", label(&block.name, block.variable));
            self.line(
                2,
                &head,
                &[self.shader.type_name(block.ty), bytes(block.size), usage],
            )?;
        }
        if let Some(ty) = entry.shader_record {
            self.line(
                2,
                "shader record",
                &[self.shader.type_name(ty), bytes(self.shader[ty].size)],
            )?;
        }
        entry
            .inputs
            .iter()
            .try_for_each(|it| self.varying("input", it))?;
        entry
            .outputs
            .iter()
            .try_for_each(|it| self.varying("output", it))
    }

    fn binding(&mut self, binding: &Binding) -> fmt::Result {
        let mut details = vec![match binding.count {
            Count::One => binding.descriptor_type.to_string(),
            Count::Runtime => format!("{}[]", binding.descriptor_type),
            count => format!("{}[{}]", binding.descriptor_type, known(count.fixed())),
        }];
        if binding.descriptor_type.is_buffer() {
            details.push(self.shader.type_name(binding.ty));
            details.push(bytes(binding.size));
            details.extend(binding.runtime_stride.map(|stride| {
                let offset = known(binding.runtime_offset);
                format!("runtime array at {offset} with stride {stride}")
            }));
        }
        if let Some(image) = binding.image {
            details.push(dimension(image.dim));
            details.extend(words([
                (image.is_arrayed, "arrayed"),
                (image.is_multisampled, "multisampled"),
                (image.is_depth, "depth"),
                (true, image.sample_type.name()),
            ]));
            details.extend(
                (image.format != spirv_nest::ImageFormat::Unknown)
                    .then(|| image.format.to_string()),
            );
        }
        details.extend(
            binding
                .input_attachment_index
                .map(|it| format!("attachment {it}")),
        );
        details.push(match access_names(binding.access).join("+") {
            _ if !binding.is_used => "unused".into(),
            names if names.is_empty() => "used".into(),
            names => names,
        });
        let name = label(&binding.name, binding.variable);
        self.line(
            2,
            &format!("set {} binding {} {name}", binding.set, binding.binding),
            &details,
        )
    }

    fn varying(&mut self, direction: &str, varying: &Varying) -> fmt::Result {
        let head = match (varying.built_in, varying.location) {
            (Some(built_in), _) => format!("{direction} {built_in}"),
            (None, location) => {
                let name = label(&varying.name, varying.variable);
                format!(
                    "{direction} {} {name}",
                    location.map_or("?".into(), |it| it.to_string())
                )
            }
        };
        let mut details = vec![self.shader.type_name(varying.ty)];
        details.extend(varying.arrayed.map(|length| match length {
            Length::Fixed(length) => format!("arrayed by {length}"),
            _ => "arrayed".into(),
        }));
        details.extend((varying.component > 0).then(|| format!("component {}", varying.component)));
        details.extend((varying.blend_index > 0).then(|| format!("index {}", varying.blend_index)));
        details.extend(varying.semantic.clone());
        details.extend(words([
            (
                varying.interpolation != Interpolation::Smooth,
                varying.interpolation.name(),
            ),
            (
                varying.sample_point != SamplePoint::Center,
                varying.sample_point.name(),
            ),
            (varying.is_patch, "patch"),
            (varying.is_per_primitive, "per-primitive"),
            (varying.is_invariant, "invariant"),
            (!varying.is_used, "unused"),
        ]));
        self.line(2, &head, &details)
    }

    fn constant(&mut self, constant: &SpecConstant) -> fmt::Result {
        let shader = self.shader;
        let mut details = vec![
            shader.type_name(constant.ty),
            format!("default {}", known(constant.default)),
        ];
        details.extend(
            (constant.value != constant.default)
                .then(|| format!("set to {}", known(constant.value))),
        );
        let name = label(&constant.name, constant.id);
        self.line(
            1,
            &format!("constant {} {name}", constant.spec_id),
            &details,
        )?;
        let entry = |index: usize| match shader.entry_points.len() {
            1 => String::new(),
            _ => format!(" of entry point {index}"),
        };
        for &dependent in &constant.dependents {
            let what = match dependent {
                Dependent::ArrayLength { ty } => format!("the length of {}", shader.type_name(ty)),
                Dependent::DescriptorCount { set, binding } => {
                    format!("the count of set {set} binding {binding}")
                }
                Dependent::BufferSize { set, binding } => {
                    format!("the size of set {set} binding {binding}")
                }
                Dependent::PushConstantSize { entry_point } => {
                    format!("the size of the push constants{}", entry(entry_point))
                }
                Dependent::WorkgroupSize { entry_point, axis } => {
                    format!(
                        "the workgroup size{} in {}",
                        entry(entry_point),
                        ["x", "y", "z"][axis]
                    )
                }
                Dependent::SharedMemory { entry_point } => {
                    format!("the shared memory{}", entry(entry_point))
                }
                _ => "another size".into(),
            };
            self.line(2, &format!("affects {what}"), &[])?;
        }
        Ok(())
    }

    fn member(&mut self, index: usize, member: &Member) -> fmt::Result {
        let mut details = vec![self.shader.type_name(member.ty)];
        if let TypeKind::Array {
            stride: Some(stride),
            ..
        } = self.shader[member.ty].kind
        {
            details.push(format!("stride {stride}"));
        }
        if let Some(stride) = member.matrix_stride {
            let order = if member.is_row_major { "row" } else { "column" };
            details.push(format!("{order}-major with stride {stride}"));
        }
        let name = member
            .name
            .clone()
            .unwrap_or_else(|| format!("member {index}"));
        self.line(2, &format!("at {} {name}", known(member.offset)), &details)
    }
}

/// The words whose condition holds.
fn words<const N: usize>(all: [(bool, &str); N]) -> impl Iterator<Item = String> {
    all.into_iter().filter(|it| it.0).map(|it| it.1.into())
}
