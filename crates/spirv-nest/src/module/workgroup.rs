//! The workgroup size that applies to an entry point.

use super::{Constant, EntryPoint, Module};
use crate::binary::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Id};

/// The size of a workgroup in one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Extent {
    /// A size that is the same in every pipeline.
    Fixed(u32),
    /// A specialization constant, which [`Folding::extent`](crate::analysis::Folding::extent) evaluates.
    Specializable {
        /// The id of the constant.
        constant: Id,
        /// Which component, if the constant is a vector that an `OpSpecConstantOp` computes.
        component: Option<u32>,
    },
}

impl EntryPoint<'_> {
    /// The size of the entry point's workgroups in x, y and z. A constant with the built-in
    /// `WorkgroupSize` overrides the modes `LocalSize` and `LocalSizeId`, for every entry point of
    /// the module.
    ///
    /// `None` if its stage has no workgroups, or the module gives no size.
    pub fn workgroup_size(self) -> Option<[Extent; 3]> {
        let module = self.module();
        let has_workgroups = matches!(
            self.model(),
            ExecutionModel::GLCompute
                | ExecutionModel::Kernel
                | ExecutionModel::TaskNV
                | ExecutionModel::MeshNV
                | ExecutionModel::TaskEXT
                | ExecutionModel::MeshEXT
        );
        if !has_workgroups {
            return None;
        }
        module.built_in_workgroup_size().or_else(|| {
            self.modes().find_map(|mode| {
                let words: [u32; 3] = mode.words().try_into().ok()?;
                match mode.kind() {
                    ExecutionMode::LocalSize => Some(words.map(Extent::Fixed)),
                    ExecutionMode::LocalSizeId => module.extents(words),
                    _ => None,
                }
            })
        })
    }
}

impl Module<'_> {
    fn built_in_workgroup_size(&self) -> Option<[Extent; 3]> {
        **self.indexes.workgroup_size.get_or_init(|| {
            let mut decorations = self.annotations().filter(|it| {
                it.kind() == Decoration::BuiltIn && it.value() == Some(BuiltIn::WorkgroupSize.0)
            });
            Box::new(decorations.find_map(|it| self.extents_of_vector(it.target())))
        })
    }

    /// The workgroup size in the vector `id`. `None` unless `id` is a constant: in a kernel, the
    /// built-in is a variable that only reports the size.
    fn extents_of_vector(&self, id: Id) -> Option<[Extent; 3]> {
        match (self.constant(id)).or_else(|| Some(self.spec_constant(id)?.default))? {
            Constant::Composite(parts) => self.extents(parts.0.try_into().ok()?),
            Constant::Replicated(part) => self.extents([part.0; 3]),
            Constant::Null => Some([Extent::Fixed(0); 3]),
            _ => Some([0, 1, 2].map(|index| Extent::Specializable {
                constant: id,
                component: Some(index),
            })),
        }
    }

    fn extents(&self, ids: [u32; 3]) -> Option<[Extent; 3]> {
        let [x, y, z] = ids.map(|id| match self.spec_constant(Id(id)) {
            Some(constant) => Some(Extent::Specializable {
                constant: constant.id,
                component: None,
            }),
            None => Some(Extent::Fixed(self.scalar(Id(id))?.bits().try_into().ok()?)),
        });
        Some([x?, y?, z?])
    }
}
