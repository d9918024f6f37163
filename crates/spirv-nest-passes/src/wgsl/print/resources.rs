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

const NON_UNIFORM_INDEXING: &str = "sampled-texture-and-storage-buffer-array-non-uniform-indexing";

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
        find_conflicts(
            &self.printed.bindings,
            self.session.dialect,
            used,
            &mut self.session.found,
        );
        self.drop_needless_changes();
        Ok(())
    }

    /// Drops the changes to resources that the text does not have.
    fn drop_needless_changes(&mut self) {
        let bindings = &self.printed.bindings;
        // A change to an array is about its first binding, whichever elements are left.
        let stride = self.session.array_stride;
        let first = |it: &Binding| {
            it.binding
                .saturating_sub(it.element.unwrap_or(0).saturating_mul(stride))
        };
        let has = |slot: Slot| {
            bindings
                .binary_search_by_key(&slot, |it| (it.set, it.binding))
                .is_ok()
                || bindings.iter().any(|it| (it.set, first(it)) == slot)
        };
        self.session.changes.retain(|change| match *change {
            HostChange::SplitSampler { set, from, to } => has((set, from)) || has((set, to)),
            HostChange::MovedSampler {
                set, to: binding, ..
            }
            | HostChange::CopiedResource {
                set, to: binding, ..
            }
            | HostChange::FetchedAttachment { set, binding, .. }
            | HostChange::SplitArray { set, binding, .. }
            | HostChange::AtomicStores { set, binding }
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
        let mut wish = self.name_of(variable.id).or_else(of_block);
        if let Some(index) = self
            .session
            .provenances
            .get(&variable.id)
            .and_then(|it| it.element)
        {
            wish = wish.map(|it| format!("{it}_{index}").into());
        }
        let name = Expr {
            is_dynamic: true,
            ..self.global(wish, fallback)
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
                let (held, count) = self.elements_of(held)?;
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
                (
                    space,
                    self.binding_array(id, ty.name, resource, count),
                    resource,
                    count,
                    Some(ty.size),
                )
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
        let is_sampler = matches!(resource, Resource::Sampler { .. });
        let provenance = self.session.provenance(id, (set, binding), is_sampler);
        let texel_format = match self.innermost(variable).and_then(|it| self.module.ty(it)) {
            Some(Type::Image(image)) if image.is_sampled == Some(false) => {
                self.texture(image, Some(id))?.format
            }
            _ => None,
        };
        self.printed.bindings.push(Binding {
            set,
            binding,
            original_binding: provenance.binding,
            element: provenance.element,
            variable: id,
            name: self
                .name_of(id)
                .or_else(|| self.name_of(held))
                .map(String::from),
            resource,
            count,
            min_size,
            texel_format: texel_format.map(|it| it.name),
            has_atomics: texel_format.is_some() && self.values[id].usage.contains(Usage::ATOMIC),
        });
        Ok(())
    }

    /// The type of the resources in a variable that holds a `ty`, and how many there are.
    fn elements_of(&self, ty: Id) -> Result<(Id, Count)> {
        Ok(match self.module.ty(ty) {
            Some(Type::Array { element, length }) => {
                let length = self
                    .module
                    .scalar(length)
                    .ok_or_else(|| ill_typed(length))?;
                (element, Count::Array(length.bits() as u32))
            }
            Some(Type::RuntimeArray { element }) => (element, Count::Unbounded),
            _ => (ty, Count::One),
        })
    }

    /// The type of a variable that holds a texture, a sampler or an array of those.
    fn handles(&mut self, variable: Id, held: Id) -> Result<(Expr, Resource, Count)> {
        let (element, count) = self.elements_of(held)?;
        let (ty, resource) = self.handle(element, Some(variable))?;
        if let Some((Type::Image(image), (set, binding))) =
            self.module.ty(element).zip(self.slot_of(variable))
            && self.texture(image, Some(variable))?.is_promoted
        {
            self.session
                .report(HostChange::PromotedTexture { set, binding });
        }
        Ok((
            self.binding_array(variable, ty, resource, count),
            resource,
            count,
        ))
    }

    /// The type of `count` resources of the type `ty`. The lowering has left only the arrays that it cannot split, and
    /// those that wgpu takes.
    fn binding_array(&mut self, variable: Id, ty: Expr, resource: Resource, count: Count) -> Expr {
        let (array, what) = match count {
            Count::One => return ty,
            Count::Array(length) => (
                join!(self.text; "binding_array<", ty, ", ", length, ">"),
                "an array of resources that is too long to split, or whose elements are stored or selected",
            ),
            Count::Unbounded => (
                join!(self.text; "binding_array<", ty, ">"),
                "an unbounded array of resources that is indexed at run time",
            ),
        };
        let feature = match resource {
            Resource::UniformBuffer => {
                return self.refuse(lacks(format_args!("{what}, as uniform buffers")));
            }
            Resource::StorageBuffer { .. } => "buffer-binding-array",
            _ => "texture-binding-array",
        };
        self.require_wgpu(what, feature, Some("wgpu_binding_array"));
        if matches!(
            resource,
            Resource::StorageTexture { .. } | Resource::StorageBuffer { .. }
        ) {
            self.require("storage-resource-binding-array", None);
        }
        // naga decides by its own analysis whether an index is uniform.
        match resource {
            Resource::StorageBuffer { .. } => self.require(NON_UNIFORM_INDEXING, None),
            _ if !self.values[variable].usage.contains(Usage::INDEXED) => {}
            Resource::StorageTexture { .. } => {
                self.require("storage-texture-array-non-uniform-indexing", None)
            }
            _ => self.require(NON_UNIFORM_INDEXING, None),
        }
        array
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
