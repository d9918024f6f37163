//! Declares the global variables that the entry points need, and lists their bindings.

use smallvec::SmallVec;
use spirv_nest::{Decoration, EntryPoint, ExecutionModel, Id, StorageClass, Type, Variable};

use super::text::{Expr, Kind, join};
use super::values::{Memory, Usage};
use super::{Needs, Printer, Result, union_of};
use crate::lower::bindings::find_conflicts;
use crate::lower::{Slot, ill_typed};
use crate::wgsl::subset::lacks;
use crate::{Binding, Count, HostChange, Resource};

impl<'m> Printer<'m, '_> {
    pub(super) fn find_variables(&mut self) {
        for index in 0..self.variables.len() {
            let variable = self.variables[index];
            let memory = match variable.class {
                StorageClass::Private | StorageClass::Output => Memory::Private,
                StorageClass::Input | StorageClass::PushConstant => Memory::Constant,
                StorageClass::Uniform if !self.is_storage_buffer(variable) => Memory::Constant,
                StorageClass::UniformConstant if !self.is_storage_image(variable) => {
                    Memory::Constant
                }
                _ => Memory::Shared,
            };
            let is_split = self.is_built_in_block(variable);
            let value = &mut self.values[variable.id];
            (value.root, value.memory, value.usage) = (Some(variable.id), memory, Usage::GLOBAL);
            value.usage.set(
                Usage::HANDLE,
                variable.class == StorageClass::UniformConstant,
            );
            value.usage.set(Usage::SPLIT, is_split);
            let is_uniform = memory == Memory::Constant
                && any_of!(variable.class, StorageClass: Uniform PushConstant);
            value.usage.set(Usage::VARYING, !is_uniform);
        }
    }

    fn innermost(&self, variable: Variable) -> Option<Id> {
        Some(
            self.module
                .type_table()
                .innermost_element(variable.pointee?),
        )
    }

    fn is_storage_buffer(&self, variable: Variable) -> bool {
        variable.class == StorageClass::StorageBuffer
            || self.innermost(variable).is_some_and(|it| {
                self.module
                    .decoration(it, Decoration::BufferBlock)
                    .is_some()
            })
    }

    fn is_storage_image(&self, variable: Variable) -> bool {
        matches!(self.innermost(variable).and_then(|it| self.module.ty(it)), Some(Type::Image(it)) if it.is_sampled == Some(false))
    }

    pub(super) fn slot_of(&self, variable: Id) -> Option<Slot> {
        let number = |kind: Decoration| self.module.decoration(variable, kind)?.value();
        number(Decoration::DescriptorSet).zip(number(Decoration::Binding))
    }

    /// Declares each variable in `needed`, except for the inputs and outputs that only entry points use. `needs`
    /// has what each entry point needs. All lists ascend.
    pub(super) fn declare_variables(
        &mut self,
        needed: &[Id],
        entry_points: &[EntryPoint<'m>],
        needs: &[Needs],
    ) -> Result<()> {
        let by_vertex = entry_points
            .iter()
            .zip(needs)
            .filter(|it| it.0.model() == ExecutionModel::Vertex);
        let by_vertex = union_of(by_vertex.map(|it| it.1));
        let mut resources = SmallVec::<[(Option<Slot>, Variable); 8]>::new();
        let mut others = SmallVec::<[Variable; 16]>::new();
        for &variable in self
            .variables
            .iter()
            .filter(|it| needed.binary_search(&it.id).is_ok())
        {
            match any_of!(variable.class, StorageClass: Uniform StorageBuffer UniformConstant) {
                true => resources.push((self.slot_of(variable.id), variable)),
                false => others.push(variable),
            }
        }
        resources.sort_by_key(|it| it.0);
        for &(slot, variable) in &resources {
            let id = variable.id;
            self.subject = Some(id);
            match slot {
                Some(slot) => {
                    self.declare_resource(variable, slot, by_vertex.binary_search(&id).is_ok())?
                }
                None => {
                    self.values[id].expr = self.refuse(
                        "a resource without a descriptor set or a binding, which Vulkan requires",
                    )
                }
            }
        }
        for &variable in &others {
            self.subject = Some(variable.id);
            self.declare_other(variable)?;
        }
        let used = || {
            needs
                .iter()
                .map(|it| it.iter().copied().collect())
                .collect()
        };
        find_conflicts(&self.printed.bindings, used, &mut self.session.found);
        self.drop_needless_changes();
        Ok(())
    }

    /// Drops the changes to resources that the text does not have.
    fn drop_needless_changes(&mut self) {
        let bindings = &self.printed.bindings;
        let has = |slot: Slot| {
            bindings
                .binary_search_by_key(&slot, |it| (it.set, it.binding))
                .is_ok()
        };
        self.session.changes.retain(|change| match *change {
            HostChange::SplitSampler { set, from, to } => has((set, from)) || has((set, to)),
            HostChange::MovedSampler {
                set, to: binding, ..
            }
            | HostChange::MovedPushConstants { set, binding } => has((set, binding)),
            _ => true,
        });
    }

    /// The name of a variable, or else that of its block in lower case.
    fn variable_name(&mut self, variable: Variable, fallback: impl FnOnce() -> String) -> Expr {
        let of_block = || {
            let mut name = self.name_of(variable.pointee?)?.into_owned();
            let capitals = name.bytes().take_while(u8::is_ascii_uppercase).count();
            name[..capitals].make_ascii_lowercase();
            Some(if capitals == 0 { name + "_block" } else { name }.into())
        };
        let name = Expr {
            is_dynamic: true,
            ..self.global(self.name_of(variable.id).or_else(of_block), fallback)
        };
        let is_fixed = self.values[variable.id].memory == Memory::Constant;
        self.values[variable.id].expr =
            name.with_kind(if is_fixed { Kind::Stable } else { Kind::Other });
        name
    }

    fn declare_resource(
        &mut self,
        variable: Variable,
        (set, binding): Slot,
        is_in_vertex_stage: bool,
    ) -> Result<()> {
        let (id, held) = (
            variable.id,
            variable.pointee.ok_or_else(|| ill_typed(variable.id))?,
        );
        let is_written = self.values[id].usage.contains(Usage::WRITTEN);
        let (space, ty, resource, count, min_size) =
            if variable.class == StorageClass::UniformConstant {
                let (ty, resource, count) = self.handles(id, held)?;
                ("", ty, resource, count, None)
            } else {
                if self.innermost(variable) != Some(held) {
                    self.refuse(lacks("arrays of buffers"));
                }
                let wants_read_only =
                    is_in_vertex_stage || self.agreement.read_only_slots.contains(&(set, binding));
                let is_read_only =
                    !is_written && (wants_read_only || self.module.is_read_only_resource(id));
                let (space, resource, ty) = match self.is_storage_buffer(variable) {
                    false => ("<uniform>", Resource::UniformBuffer, self.held_type(held)?),
                    true if is_read_only => (
                        "<storage, read>",
                        Resource::StorageBuffer { is_read_only },
                        self.spell(held)?,
                    ),
                    true => (
                        "<storage, read_write>",
                        Resource::StorageBuffer { is_read_only },
                        self.spell(held)?,
                    ),
                };
                (space, ty.name, resource, Count::One, Some(ty.size))
            };
        if is_written {
            self.printed.written_slots.push((set, binding));
        }
        if is_written && is_in_vertex_stage {
            let what = match self.module.entry_points().nth(1) {
                None => "writes and atomics on resources in a vertex shader",
                Some(_) => {
                    "a resource that a vertex shader uses and that it or, without `--entry`, another entry point writes"
                }
            };
            self.require_wgpu(what, "vertex-writable-storage", None);
        }
        let name = self.variable_name(variable, || format!("binding_{set}_{binding}"));
        let line = join!(self.text; "@group(", set, ") @binding(", binding, ") var", space, " ", name, ": ", ty, ";\n");
        self.printed.variables.push_str(&self.text[line]);
        let moved_from = self
            .session
            .moves
            .get(&(set, binding))
            .filter(|_| matches!(resource, Resource::Sampler { .. }));
        self.printed.bindings.push(Binding {
            set,
            binding,
            original_binding: *moved_from.unwrap_or(&binding),
            variable: id,
            name: self
                .name_of(id)
                .or_else(|| self.name_of(held))
                .map(String::from),
            resource,
            count,
            min_size,
        });
        Ok(())
    }

    /// The type of a variable that holds a texture, a sampler or an array of those.
    fn handles(&mut self, variable: Id, held: Id) -> Result<(Expr, Resource, Count)> {
        let (element, count) = match self.module.ty(held) {
            Some(Type::Array { element, length }) => (
                element,
                Count::Array(
                    self.module
                        .scalar(length)
                        .ok_or_else(|| ill_typed(length))?
                        .bits() as u32,
                ),
            ),
            Some(Type::RuntimeArray { element }) => (element, Count::Unbounded),
            _ => (held, Count::One),
        };
        let (ty, resource) = self.handle(element, Some(variable))?;
        if let Some((Type::Image(image), (set, binding))) =
            self.module.ty(element).zip(self.slot_of(variable))
            && self.texture(image, Some(variable))?.is_promoted
        {
            self.session
                .changes
                .push(HostChange::PromotedTexture { set, binding });
        }
        let ty = match count {
            Count::One => return Ok((ty, resource, count)),
            Count::Array(length) => join!(self.text; "binding_array<", ty, ", ", length, ">"),
            Count::Unbounded => join!(self.text; "binding_array<", ty, ">"),
        };
        self.require_wgpu(
            "arrays of textures or samplers",
            "texture-binding-array",
            Some("wgpu_binding_array"),
        );
        let is_storage = matches!(resource, Resource::StorageTexture { .. });
        if is_storage {
            self.require("storage-resource-binding-array", None);
        }
        // naga decides by its own analysis whether an index is uniform.
        match self.values[variable].usage.contains(Usage::INDEXED) {
            true if is_storage => self.require("storage-texture-array-non-uniform-indexing", None),
            true => self.require(
                "sampled-texture-and-storage-buffer-array-non-uniform-indexing",
                None,
            ),
            false => {}
        }
        Ok((ty, resource, count))
    }

    fn declare_other(&mut self, variable: Variable) -> Result<()> {
        let (id, usage) = (variable.id, self.values[variable.id].usage);
        let held = variable.pointee.ok_or_else(|| ill_typed(id))?;
        let space = match variable.class {
            StorageClass::Input | StorageClass::Output if !usage.contains(Usage::IN_CALLEE) => {
                return Ok(());
            }
            StorageClass::Input | StorageClass::Output if usage.contains(Usage::SPLIT) => {
                return self.declare_members(variable, true);
            }
            StorageClass::Input | StorageClass::Output | StorageClass::Private => "private",
            StorageClass::Workgroup => "workgroup",
            StorageClass::PushConstant => "immediate",
            class => {
                self.values[id].expr =
                    self.refuse(lacks(format_args!("the storage class {class}")));
                return Ok(());
            }
        };
        let spelled = self.held_type(held)?;
        if space == "private" {
            self.refuse_large(held);
        }
        if variable.class == StorageClass::PushConstant {
            self.require("immediates", None);
            self.printed.immediate_size = self.printed.immediate_size.max(spelled.size as u32);
            if spelled.has_f16 {
                self.refuse("16-bit floats in immediates, which naga refuses; `--push-constants` would help");
            }
        }
        let ty = if usage.contains(Usage::ATOMIC) {
            self.atomic_type(spelled)
        } else {
            spelled.name
        };
        let fallback = self.default_name(variable);
        let name = self.variable_name(variable, || {
            fallback.unwrap_or_else(|| format!("{space}_{}", id.0))
        });
        // WGSL fills workgroup memory with zeroes, which is the only initializer that it may have.
        let initializer = variable.initializer.filter(|_| space == "private");
        self.declare_global(space, name, ty, initializer)
    }

    pub(super) fn declare_global(
        &mut self,
        space: &str,
        name: Expr,
        ty: Expr,
        initializer: Option<Id>,
    ) -> Result<()> {
        let value = initializer
            .filter(|&it| !self.is_zero(it))
            .map(|it| self.value(it))
            .transpose()?;
        let (text, output) = (&self.text, &mut self.printed.variables);
        output.extend(["var<", space, "> ", &text[name], ": ", &text[ty]]);
        output.extend(value.into_iter().flat_map(|it| [" = ", &text[it]]));
        output.push_str(";\n");
        Ok(())
    }
}
