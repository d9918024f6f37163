//! Which global memory a pointer or a handle refers to.

use crate::binary::{BuiltIn, Decoration, Id};
use crate::module::{Annotation, Module, Type};

/// As much as is known of the global memory behind a pointer or a handle.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) variable: Option<Id>,
    /// The type of the outermost struct that has been indexed, and the index of the member.
    pub(crate) member: Option<(Id, u32)>,
    /// `Some` once a vector has been indexed, and then the index if it is a constant.
    pub(super) component: Option<Option<u64>>,
}

impl Origin {
    pub(crate) const UNKNOWN: Self = Self {
        variable: None,
        member: None,
        component: None,
    };

    pub(crate) fn of(variable: Id) -> Self {
        Self {
            variable: Some(variable),
            ..Self::UNKNOWN
        }
    }

    /// Follows an access chain into memory of the type `ty`. An index is `None` unless it is a constant.
    pub(crate) fn select(
        mut self,
        module: &Module<'_>,
        mut ty: Id,
        indexes: impl Iterator<Item = Option<u64>>,
    ) -> Self {
        for index in indexes {
            match module.ty(ty).filter(|_| self.member.is_none()) {
                Some(Type::Struct { .. }) => self.member = index.map(|it| (ty, it as u32)),
                Some(Type::Vector { .. }) => self.component = Some(index),
                Some(Type::Array { element, .. } | Type::RuntimeArray { element }) => ty = element,
                _ => break,
            }
        }
        self
    }

    /// The origin of each component, if this is the whole of an invocation's id. The components can
    /// differ in their uniformity.
    pub(crate) fn axes(self, module: &Module<'_>) -> Option<[Self; 3]> {
        let is_id = self.component.is_none()
            && matches!(
                self.built_in(module),
                Some(BuiltIn::LocalInvocationId | BuiltIn::GlobalInvocationId)
            );
        is_id.then(|| {
            [0, 1, 2].map(|axis| Self {
                component: Some(Some(axis)),
                ..self
            })
        })
    }

    pub(super) fn built_in(self, module: &Module<'_>) -> Option<BuiltIn> {
        (self.decoration(module, Decoration::BuiltIn)?.value()).map(BuiltIn)
    }

    pub(super) fn is_read_only(self, module: &Module<'_>) -> bool {
        (self.variable).is_some_and(|it| module.is_read_only_resource(it))
    }

    /// The decoration of the variable, or else of the member.
    pub(super) fn decoration<'m>(
        self,
        module: &'m Module<'_>,
        kind: Decoration,
    ) -> Option<Annotation<'m>> {
        let of_member = || module.member_decoration(self.member?.0, self.member?.1, kind);
        module.decoration(self.variable?, kind).or_else(of_member)
    }
}
