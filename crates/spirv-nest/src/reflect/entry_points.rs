//! The record of one entry point.

use smallvec::SmallVec;

use super::types::Std430;
use super::usage::Used;
use super::{Binding, PushConstants, ReflectError, Result, Survey, TypeIndex, Unbound, Varying};
use crate::binary::{Decoration, ExecutionModel, Id, StorageClass};
use crate::module::{self, Variable};

/// The interface of one entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name by which a pipeline chooses the entry point.
    pub name: String,
    /// The entry point's stage.
    pub model: ExecutionModel,
    /// The function that the entry point starts in.
    pub function: Id,
    /// Every binding of the module, by set and binding, with what this entry point does with it.
    pub bindings: Vec<Binding>,
    /// The resources that no descriptor set can hold. A valid Vulkan shader has none.
    pub unbound: Vec<Unbound>,
    /// Which images the entry point samples with which samplers.
    pub samplings: Vec<Sampling>,
    /// The entry point's push constants.
    pub push_constants: Option<PushConstants>,
    /// The struct that the entry point reads from its record in a shader binding table.
    pub shader_record: Option<TypeIndex>,
    /// The entry point's inputs, by location and component, and then its built-in inputs.
    pub inputs: Vec<Varying>,
    /// The entry point's outputs, in the same order as the inputs.
    pub outputs: Vec<Varying>,
    /// The size of the entry point's workgroups in x, y and z, if it has workgroups and declares
    /// their size. A dimension is `None` if it cannot be evaluated, or is not positive.
    pub workgroup_size: Option<[Option<u32>; 3]>,
    /// The bytes of the Workgroup variables that the entry point uses, laid out in order by the
    /// `std430` rules. Blocks with an explicit layout overlap, so the largest counts. `None` if
    /// that overflows or cannot be evaluated.
    pub shared_memory: Option<u64>,
    /// The type of each Workgroup variable that the entry point uses.
    pub shared_types: Vec<TypeIndex>,
}

/// An image and a sampler that are used together. Each is the [variable](Binding::variable) of a binding, and
/// for a combined image sampler both are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Sampling {
    /// The variable of the image.
    pub image: Id,
    /// The variable of the sampler.
    pub sampler: Id,
    /// Whether depths are compared. A pair that is used in both ways is listed twice.
    pub is_comparison: bool,
}

impl EntryPoint {
    /// The binding of a variable, such as the image of a [`Sampling`].
    pub fn binding_of(&self, variable: Id) -> Option<&Binding> {
        self.bindings.iter().find(|it| it.variable == variable)
    }
}

impl Survey<'_> {
    pub(super) fn entry_point(&self, declared: module::EntryPoint<'_>) -> Result<EntryPoint> {
        let (module, function) = (self.module, declared.function());
        if module.function(function).is_none() {
            return Err(ReflectError::NotAFunction { id: function });
        }
        let used = &self.usage.reachable_from(function, self.budget)?;
        (self.budget).spend(module.variables().count() + declared.modes().count())?;
        let in_use = |class| {
            (module.variables()).filter(move |it| it.class == class && used.contains(it.id))
        };
        let shared_types = (in_use(StorageClass::Workgroup).map(|it| self.type_in(it)))
            .collect::<Result<Vec<_>>>()?;
        let shader_record = in_use(StorageClass::ShaderRecordBufferKHR).next();
        let [inputs, outputs] = self.varyings(declared, used)?;
        Ok(EntryPoint {
            name: declared.name().into(),
            model: declared.model(),
            function,
            bindings: self.mark(self.resources.bindings.clone(), used)?,
            // In a kernel, UniformConstant holds the program's own constants.
            unbound: match declared.model() {
                ExecutionModel::Kernel => Vec::new(),
                _ => self.unbound(used)?,
            },
            samplings: used.samplings.clone(),
            push_constants: self.push_constants(declared, used)?,
            shader_record: shader_record.map(|it| self.type_in(it)).transpose()?,
            inputs,
            outputs,
            workgroup_size: (declared.workgroup_size())
                .map(|extents| extents.map(|it| self.constants.extent(it))),
            shared_memory: self.shared_memory(&shared_types),
            shared_types,
        })
    }

    /// The type that a global variable holds. Only an untyped variable can lack one.
    pub(super) fn type_in(&self, variable: Variable) -> Result<TypeIndex> {
        let ty = (variable.pointee).ok_or(ReflectError::Malformed { id: variable.id })?;
        Ok(self.types.index_of(ty))
    }

    /// The inputs and the outputs.
    fn varyings(
        &self,
        declared: module::EntryPoint<'_>,
        used: &Used<'_>,
    ) -> Result<[Vec<Varying>; 2]> {
        let module = self.module;
        // Before SPIR-V 1.4, an interface may list a variable twice.
        let mut interface: SmallVec<[Id; 32]> = declared.interface().iter().collect();
        interface.sort_unstable();
        interface.dedup();
        let mut lists = [Vec::new(), Vec::new()];
        for id in interface {
            let is_global =
                |_: &Variable| module.definition_offset_or_zero(id) < module.globals_end();
            let Some(variable) = module.variable(id).filter(is_global) else {
                return Err(ReflectError::NotAVariable { id });
            };
            let list = match variable.class {
                StorageClass::Input => &mut lists[0],
                StorageClass::Output => &mut lists[1],
                _ => continue,
            };
            self.add_varyings(declared.model(), variable, used, list)?;
        }
        for list in &mut lists {
            list.sort_by_key(|it| {
                let built_in = it.built_in.map(|it| it.0);
                (built_in, it.location, it.component, it.blend_index)
            });
        }
        Ok(lists)
    }

    fn shared_memory(&self, variables: &[TypeIndex]) -> Option<u64> {
        let types = self.types;
        let is_block =
            |ty: &&TypeIndex| (self.module.decoration(types[**ty].id, Decoration::Block)).is_some();
        let mut blocks = variables.iter().filter(is_block);
        let largest = blocks.try_fold(0, |size: u64, &ty| Some(size.max(types[ty].size?)))?;
        let others = variables.iter().filter(|it| !is_block(it));
        (Std430::sequence(others.map(|&ty| types.std430(ty)))?.size).checked_add(largest)
    }
}
