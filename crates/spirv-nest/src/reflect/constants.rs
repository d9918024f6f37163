//! Specialization constants: their values in one pipeline, and the sizes that depend on each.

use std::cell::OnceCell;

use super::budget::Budget;
use super::{EntryPoint, ReflectError, Result, Survey, TypeIndex, TypeKind};
use crate::analysis::Folding;
use crate::binary::{Decoration, Id, Opcode};
use crate::collections::{Map, Relation, Set};
use crate::module::{self, Annotation, Constant, Extent, Module, Scalar, TypeSource};

/// How a host chooses a specialization constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstantKey<'a> {
    /// By its `SpecId`.
    SpecId(u32),
    /// By its debug name.
    Name(&'a str),
}

impl From<u32> for ConstantKey<'_> {
    fn from(spec_id: u32) -> Self {
        Self::SpecId(spec_id)
    }
}

impl<'a> From<&'a str> for ConstantKey<'a> {
    fn from(name: &'a str) -> Self {
        Self::Name(name)
    }
}

/// A constant that the host can set when it makes a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// The number by which the host sets the constant.
    pub spec_id: u32,
    /// The constant's result id.
    pub id: Id,
    /// The constant's debug name.
    pub name: Option<String>,
    /// The constant's type.
    pub ty: TypeIndex,
    /// The bytes that the constant takes in a `VkSpecializationInfo`, which are 4 for a bool.
    pub size: Option<u32>,
    /// The constant's value if the host sets nothing. `None` unless it is a bool or a number of at
    /// most 64 bits.
    pub default: Option<Scalar>,
    /// The constant's value in this reflection.
    pub value: Option<Scalar>,
    /// The sizes that are computed from the constant.
    pub dependents: Vec<Dependent>,
}

/// A size that is computed from a specialization constant. An entry point is given by its position in
/// [`Reflection::entry_points`](super::Reflection::entry_points).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants explain their fields")]
pub enum Dependent {
    /// The length of an array type.
    ArrayLength { ty: TypeIndex },
    /// The number of descriptors in a binding.
    DescriptorCount { set: u32, binding: u32 },
    /// The layout of the buffer in a binding, which holds such an array.
    BufferSize { set: u32, binding: u32 },
    /// The layout of an entry point's push constants, which hold such an array.
    PushConstantSize { entry_point: usize },
    /// An entry point's workgroup size in x, y or z, which are the axes 0, 1 and 2.
    WorkgroupSize { entry_point: usize, axis: usize },
    /// An entry point's bytes of shared memory.
    SharedMemory { entry_point: usize },
}

/// A module as one pipeline sees it. As a [`TypeSource`], it gives arrays their specialized lengths.
pub(super) struct Constants<'a> {
    module: &'a Module<'a>,
    budget: &'a Budget,
    /// The constants that have a `SpecId`, each with that id.
    pub(super) settable: Vec<(u32, module::SpecConstant<'a>)>,
    settings: Map<u32, u64>,
    /// Built on first use, since few modules size anything by a specialization constant.
    folding: OnceCell<Folding<'a>>,
}

impl<'a> Constants<'a> {
    pub(super) fn new(
        module: &'a Module<'a>,
        settings: &[(ConstantKey<'_>, u64)],
        budget: &'a Budget,
    ) -> Result<Self> {
        let mut settable: Vec<_> = (module.spec_constants())
            .filter_map(|it| Some((it.spec_id?, it)))
            .collect();
        settable.sort_by_key(|it| it.0);
        let mut constants = Self {
            module,
            budget,
            settable,
            settings: Map::default(),
            folding: OnceCell::new(),
        };
        for &(key, bits) in settings {
            let spec_id = match key {
                ConstantKey::SpecId(spec_id) => spec_id,
                ConstantKey::Name(name) => constants.named(name)?,
            };
            if constants.settings.insert(spec_id, bits).is_some() {
                return Err(ReflectError::SetTwice { spec_id });
            }
        }
        Ok(constants)
    }

    fn named(&self, name: &str) -> Result<u32> {
        let mut named = (self.settable.iter()).filter(|it| self.module.name(it.1.id) == Some(name));
        match named.next() {
            Some(first) if named.all(|it| it.0 == first.0) => Ok(first.0),
            Some(_) => Err(ReflectError::AmbiguousConstant { name: name.into() }),
            None => Err(ReflectError::UnknownConstant { name: name.into() }),
        }
    }

    fn folding(&self) -> &Folding<'a> {
        let setting = |spec_id| self.settings.get(&spec_id).copied();
        (self.folding).get_or_init(|| Folding::specialized(self.module, setting))
    }

    /// The size of a workgroup in one dimension, if it is a positive number.
    pub(super) fn extent(&self, extent: Extent) -> Option<u32> {
        match extent {
            Extent::Fixed(size) => Some(size).filter(|&it| it > 0),
            _ => {
                let size = self.folding().extent(extent).ok().filter(is_positive)?;
                size.bits().try_into().ok()
            }
        }
    }

    /// The `SpecId`s from which the constant `id` is computed, ascending.
    pub(super) fn inputs_of(&self, id: Id) -> Result<Vec<u32>> {
        let module = self.module;
        if module.spec_constant(id).is_none() {
            return Ok(Vec::new());
        }
        let (mut inputs, mut seen, mut pending) = (Vec::new(), Set::default(), vec![id]);
        while let Some(id) = pending.pop() {
            let constant = module.spec_constant(id).filter(|_| seen.insert(id));
            let Some((constant, definition)) = constant.zip(module.definition(id)) else {
                continue;
            };
            self.budget.spend(definition.words().len())?;
            inputs.extend(constant.spec_id);
            match self.extracted_part(id) {
                Some(part) => pending.push(part),
                // An operation with unknown operands has no value either, so its inputs do not matter.
                None => _ = module.visit_ids(definition, |operand, _| pending.push(operand)),
            }
        }
        inputs.sort_unstable();
        inputs.dedup();
        Ok(inputs)
    }

    /// The one constant that `id` takes out of a composite, as `gl_WorkGroupSize.x` does.
    fn extracted_part(&self, id: Id) -> Option<Id> {
        const EXTRACT: u32 = Opcode::CompositeExtract.0 as u32;
        let definition = self.module.definition(id)?;
        let (Opcode::SpecConstantOp, &[EXTRACT, whole, index]) =
            (definition.opcode(), definition.operand_words())
        else {
            return None;
        };
        match self.module.spec_constant(Id(whole))?.default {
            Constant::Composite(parts) => parts.get(index as usize),
            _ => None,
        }
    }
}

fn is_positive(value: &Scalar) -> bool {
    let is_integer = value.float().is_none() && value.truth().is_none();
    is_integer && value.bits() > 0 && (value.is_unsigned() || value.signed() > 0)
}

impl TypeSource for Constants<'_> {
    fn ty(&self, id: Id) -> Option<module::Type<'_>> {
        self.module.ty(id)
    }

    /// A type table asks only for the lengths of arrays, and a length that is not positive is invalid.
    fn scalar(&self, id: Id) -> Option<Scalar> {
        let specialized = || self.folding().value(self.module.spec_constant(id)?.id);
        (self.module.scalar(id).or_else(specialized)).filter(is_positive)
    }

    fn annotation(&self, id: Id, member: Option<u32>, kind: Decoration) -> Option<Annotation<'_>> {
        self.module.annotation(id, member, kind)
    }

    fn member_layout(&self, ty: Id, member: u32) -> [Option<Annotation<'_>>; 3] {
        self.module.member_layout(ty, member)
    }
}

/// Drops each unnamed constant that another equals in `SpecId`, type and default. glslang declares a workgroup
/// size twice, for `LocalSizeId` and for `gl_WorkGroupSize`, but Vulkan lets a host set a `SpecId` only once.
fn without_copies(mut constants: Vec<SpecConstant>) -> Vec<SpecConstant> {
    let key = |it: &SpecConstant| (it.spec_id, it.ty, it.default.map(|it| it.bits()));
    let named = constants.iter().filter(|it| it.name.is_some());
    let mut listed: Set<_> = named.map(key).collect();
    constants.retain(|it| it.name.is_some() || listed.insert(key(it)));
    constants
}

impl Survey<'_> {
    pub(super) fn spec_constants(&self, entry_points: &[EntryPoint]) -> Result<Vec<SpecConstant>> {
        let (module, constants) = (self.module, self.constants);
        if constants.settable.is_empty() {
            return Ok(Vec::new());
        }
        let dependents = self.dependents(entry_points)?;
        let describe = |&(spec_id, constant): &(u32, module::SpecConstant<'_>)| {
            let ty = self.types.index_of(constant.ty);
            let default = match constant.default {
                Constant::Scalar(default) => Some(default),
                _ => None,
            };
            self.budget.spend(dependents.get(spec_id).len())?;
            Ok(SpecConstant {
                spec_id,
                id: constant.id,
                name: module.name(constant.id).map(String::from),
                ty,
                size: match self.types[ty].kind {
                    TypeKind::Bool => Some(4),
                    _ => self.types[ty].size.and_then(|it| it.try_into().ok()),
                },
                default,
                value: match constants.settings.get(&spec_id) {
                    Some(&bits) => module.ty(constant.ty).and_then(|ty| Scalar::new(ty, bits)),
                    None => default,
                },
                dependents: dependents.get(spec_id).to_vec(),
            })
        };
        let all = constants.settable.iter().map(describe);
        Ok(without_copies(all.collect::<Result<_>>()?))
    }

    /// The sizes that depend on each `SpecId`.
    fn dependents(&self, entry_points: &[EntryPoint]) -> Result<Relation<u32, Dependent>> {
        let (types, mut pairs) = (self.types, Vec::new());
        let mut add = |spec_ids: &[u32], dependent| {
            self.budget.spend(1 + 4 * spec_ids.len())?;
            pairs.extend(spec_ids.iter().map(|&it| (it, dependent)));
            Ok(())
        };
        for ty in types.indexes() {
            add(types.length_inputs(ty), Dependent::ArrayLength { ty })?;
        }
        for resource in &self.resources.bindings {
            let (set, binding) = (resource.set, resource.binding);
            let mut ty = resource.variable_ty;
            while let TypeKind::Array { element, .. } = types[ty].kind {
                let dependent = Dependent::DescriptorCount { set, binding };
                add(types.length_inputs(ty), dependent)?;
                ty = element;
            }
            add(
                types.size_inputs(ty),
                Dependent::BufferSize { set, binding },
            )?;
        }
        let declarations = entry_points.iter().zip(self.module.entry_points());
        for (entry_point, (reflected, declared)) in declarations.enumerate() {
            if let Some(block) = &reflected.push_constants {
                let dependent = Dependent::PushConstantSize { entry_point };
                add(types.size_inputs(block.ty), dependent)?;
            }
            for &ty in &reflected.shared_types {
                let dependent = Dependent::SharedMemory { entry_point };
                add(types.size_inputs(ty), dependent)?;
            }
            for (axis, extent) in declared.workgroup_size().into_iter().flatten().enumerate() {
                if let Extent::Specializable { constant, .. } = extent {
                    let dependent = Dependent::WorkgroupSize { entry_point, axis };
                    add(&self.constants.inputs_of(constant)?, dependent)?;
                }
            }
        }
        Ok(Relation::new(pairs))
    }
}
