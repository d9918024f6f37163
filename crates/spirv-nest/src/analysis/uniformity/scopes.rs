//! The groups of invocations across which something can be uniform.

use crate::binary::{ExecutionModel, Id, Instruction, Opcode, OperandKind, Scope, Tangle};
use crate::module::Module;

bitflags::bitflags! {
    /// The groups of invocations across which something is the same.
    ///
    /// This is a set of groups rather than a single level, because the groups do not always nest: outside
    /// compute shaders, a subgroup can hold invocations of two draws.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Scopes: u8 {
        /// The four invocations that take a derivative together.
        const QUAD = 1;
        /// The fragments of one primitive.
        const PRIMITIVE = 1 << 1;
        /// A subgroup.
        const SUBGROUP = 1 << 2;
        /// A workgroup, or the patch of a tessellation control shader.
        const WORKGROUP = 1 << 3;
        /// One draw or dispatch.
        const DRAW = 1 << 4;
    }
}

impl Scopes {
    /// How many different sets of scopes there are.
    pub(super) const SUBSETS: usize = Self::all().bits() as usize + 1;
    pub(super) const WITHIN_PRIMITIVE: Self = Self::PRIMITIVE.union(Self::QUAD);
    pub(super) const WITHIN_SUBGROUP: Self = Self::SUBGROUP.union(Self::QUAD);
    pub(super) const WITHIN_WORKGROUP: Self = Self::WORKGROUP.union(Self::WITHIN_SUBGROUP);

    /// Whether something that is uniform across only these scopes can differ between lanes that run
    /// side by side.
    pub(super) fn is_divergent(self) -> bool {
        !self.intersects(Self::SUBGROUP | Self::WORKGROUP | Self::DRAW)
    }

    /// The scopes across which a value is uniform if it is the same for a whole draw or dispatch.
    pub(super) fn within_draw(model: ExecutionModel) -> Self {
        if has_workgroups(model) {
            Self::all()
        } else {
            Self::all() - Self::SUBGROUP
        }
    }

    /// The one scope that Vulkan calls the invocation group.
    pub(crate) fn invocation_group(model: ExecutionModel) -> Self {
        if has_workgroups(model) {
            Self::WORKGROUP
        } else {
            Self::DRAW
        }
    }

    /// The one scope that an instruction names, or none for a single invocation.
    fn of_operand(scope: Scope) -> Self {
        match scope {
            Scope::Invocation => Self::empty(),
            Scope::Subgroup => Self::SUBGROUP,
            Scope::Workgroup => Self::WORKGROUP,
            _ => Self::DRAW,
        }
    }
}

pub(super) fn has_workgroups(model: ExecutionModel) -> bool {
    matches!(
        model,
        ExecutionModel::GLCompute
            | ExecutionModel::Kernel
            | ExecutionModel::TaskEXT
            | ExecutionModel::MeshEXT
            | ExecutionModel::TaskNV
            | ExecutionModel::MeshNV
    )
}

impl Module<'_> {
    /// The one scope whose invocations must reach a tangled instruction together. None, if it is not
    /// tangled.
    pub(crate) fn scope_of(&self, instruction: Instruction<'_>) -> Scopes {
        let named = |id: Option<Id>| {
            let scope = id
                .and_then(|it| self.integer(it))
                .map(|it| Scope(it as u32));
            // A specialization constant most likely names the subgroup.
            Scopes::of_operand(scope.unwrap_or(Scope::Subgroup))
        };
        match self.facts(instruction).tangle {
            None => Scopes::empty(),
            Some(Tangle::Quad) => Scopes::QUAD,
            Some(Tangle::Subgroup) => Scopes::SUBGROUP,
            Some(Tangle::Workgroup) => Scopes::WORKGROUP,
            Some(Tangle::All) => Scopes::DRAW,
            Some(Tangle::OperandScope) => {
                let mut operands = self.operands(instruction).flatten();
                named(
                    operands
                        .find(|it| it.kind() == OperandKind::IdScope)
                        .and_then(|it| it.id()),
                )
            }
            Some(Tangle::MatrixScope) => {
                let operands = self.operands(instruction).flatten();
                let types = operands.filter_map(|it| self.type_of(it.id()?));
                let mut types = (instruction.result_type().into_iter().chain(types))
                    .filter_map(|it| self.definition(it));
                let matrix = types.find(|it| {
                    matches!(
                        it.opcode(),
                        Opcode::TypeCooperativeMatrixKHR | Opcode::TypeCooperativeMatrixNV
                    )
                });
                named(matrix.and_then(|it| it.id(3)))
            }
        }
    }
}
