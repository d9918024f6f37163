use super::{Module, Type};
use crate::binary::{Decoration, Id, Instruction, Opcode, Role, StorageClass};

/// An `OpVariable` or an `OpUntypedVariableKHR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Variable {
    /// The variable's result id, which is a pointer.
    pub id: Id,
    /// The memory that the variable lives in.
    pub class: StorageClass,
    /// The type of the variable's contents. An untyped variable may have none.
    pub pointee: Option<Id>,
    /// The value that the variable starts with.
    pub initializer: Option<Id>,
}

impl Module<'_> {
    /// The global variables, in the order of the input.
    pub fn variables(&self) -> impl Iterator<Item = Variable> + Clone {
        let all = self.indexes.variables.get_or_init(|| {
            let mut all = Vec::with_capacity(16);
            all.extend((self.declarations(Role::Variable)).filter_map(|it| self.variable_in(it)));
            all
        });
        all.iter().copied()
    }

    /// The variable `id`, which may be global or belong to a function.
    pub fn variable(&self, id: Id) -> Option<Variable> {
        self.variable_in(self.definition(id)?)
    }

    /// Whether the variable `id` is a uniform buffer, or a buffer or an image that is declared
    /// `NonWritable`, as a whole or member by member.
    pub fn is_read_only_resource(&self, id: Id) -> bool {
        let Some((class, pointee)) = self
            .variable(id)
            .and_then(|it| Some((it.class, it.pointee?)))
        else {
            return false;
        };
        let block = self.type_table().innermost_element(pointee);
        let is_member_fixed = |member: usize| {
            (self.member_decoration(block, member as u32, Decoration::NonWritable)).is_some()
        };
        (class == StorageClass::Uniform
            && self.decoration(block, Decoration::BufferBlock).is_none())
            || self.decoration(id, Decoration::NonWritable).is_some()
            || matches!(self.ty(block), Some(Type::Struct { members }) if (0..members.len()).all(is_member_fixed))
    }

    #[inline]
    pub(crate) fn variable_in(&self, instruction: Instruction<'_>) -> Option<Variable> {
        Variable::declared_by(instruction, |ty| self.pointer_type(ty))
    }
}

impl Variable {
    /// The variable that an instruction declares. `look_up` gives the type that an id declares.
    #[inline]
    pub(crate) fn declared_by<'m>(
        instruction: Instruction<'_>,
        look_up: impl Fn(Id) -> Option<Type<'m>>,
    ) -> Option<Self> {
        let (pointee, initializer) = match instruction.opcode() {
            Opcode::UntypedVariableKHR => (instruction.id(4), instruction.id(5)),
            Opcode::Variable => match look_up(instruction.id(1)?) {
                Some(Type::Pointer { pointee, .. }) => (pointee, instruction.id(4)),
                _ => (None, instruction.id(4)),
            },
            _ => return None,
        };
        Some(Variable {
            id: instruction.id(2)?,
            class: StorageClass(instruction.word(3)?),
            pointee,
            initializer,
        })
    }
}
