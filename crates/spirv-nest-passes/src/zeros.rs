//! Which types have a zero.

use std::collections::HashSet;

use spirv_nest::{Capability, CodeEditor, EditError, Id, LiveModule, Opcode, Type};

/// The types of a module that have a null constant, and whose values can pass a phi.
pub(crate) struct Zeros(HashSet<Id>);

impl Zeros {
    pub(crate) fn new(module: &LiveModule) -> Self {
        let has = |capability| module.capabilities().any(|it| it == capability);
        let (int8, int16) = (has(Capability::Int8), has(Capability::Int16));
        let (float16, is_kernel) = (has(Capability::Float16), has(Capability::Kernel));
        let mut types = HashSet::new();
        let ids = (module.declarations().into_iter()).filter_map(|it| module.get(it).result_id());
        for (id, ty) in ids.filter_map(|id| Some((id, module.ty(id)?))) {
            let has_zero = match ty {
                // Without these capabilities, narrow numbers can only be loaded, stored and converted.
                Type::Int { width: 8, .. } => int8,
                Type::Int { width: 16, .. } => int16,
                Type::Float {
                    width: 16,
                    encoding: None,
                } => float16,
                Type::Bool | Type::Int { .. } | Type::Float { .. } => true,
                Type::Vector { element, .. }
                | Type::Array { element, .. }
                | Type::Matrix {
                    column: element, ..
                } => types.contains(&element),
                Type::Struct { members } => members.iter().all(|it| types.contains(&it)),
                Type::Pointer { .. } => is_kernel,
                Type::Other(opcode) => opcode == Opcode::TypeCooperativeMatrixKHR,
                _ => false,
            };
            types.extend(has_zero.then_some(id));
        }
        Self(types)
    }

    pub(crate) fn exist_for(&self, ty: Id) -> bool {
        self.0.contains(&ty)
    }

    /// The zero of `ty`, or an undefined value if it has none.
    pub(crate) fn of(&self, editor: &mut CodeEditor, ty: Id) -> Result<Id, EditError> {
        match self.exist_for(ty) {
            true => editor.null(ty),
            false => editor.undef(ty),
        }
    }
}
