//! Turns the specialization constants that are computed from fixed ones into plain constants.

use spirv_nest::analysis::Folding;
use spirv_nest::{EditError, Editor, GlobalsEditor, Id, Module, Opcode, Scalar, Type};

use super::Specializing;
use crate::PassError;

/// The most parts, at all levels together, of a composite constant that replaces an operation.
const MAX_PARTS: usize = 4096;

/// The deepest nest of composites that is written out. It bounds the recursion here.
const MAX_DEPTH: usize = 32;

/// Replaces each operation and composite whose operands are all fixed. An operation whose result is
/// undefined stays, and so does a composite that holds it.
pub(super) fn fold(editor: &mut Editor<'_>, _: &mut Specializing) -> Result<(), PassError> {
    let derived = editor.find(&[
        Opcode::SpecConstantOp,
        Opcode::SpecConstantComposite,
        Opcode::SpecConstantCompositeReplicateEXT,
    ]);
    if derived.is_empty() {
        return Ok(());
    }
    let module = &*editor.snapshot()?;
    let folding = &Folding::new(module);
    for inst in derived {
        let definition = editor.get(inst);
        let Some((ty, id)) = definition.result_type().zip(definition.result_id()) else {
            continue;
        };
        let if_fixed = |opcode: Opcode| {
            let parts = definition.operand_words();
            let is_fixed = parts
                .iter()
                .all(|&it| editor.spec_constant(Id(it)).is_none());
            is_fixed.then(|| (opcode, parts.to_vec()))
        };
        let replacement = match definition.opcode() {
            Opcode::SpecConstantComposite => if_fixed(Opcode::ConstantComposite),
            Opcode::SpecConstantCompositeReplicateEXT => {
                if_fixed(Opcode::ConstantCompositeReplicateEXT)
            }
            _ => {
                let mut reader = Reader {
                    module,
                    folding,
                    id,
                    path: Vec::new(),
                    parts: 0,
                };
                let value = reader.read(ty);
                value
                    .map(|it| it.definition(&mut editor.globals()))
                    .transpose()?
            }
        };
        if let Some((opcode, operands)) = replacement {
            editor.globals().replace_constant(id, opcode, &operands)?;
        }
    }
    Ok(())
}

/// The opcode and the operands that declare `value`.
pub(crate) fn constant_of(value: Scalar) -> (Opcode, Vec<u32>) {
    match value.truth() {
        Some(true) => (Opcode::ConstantTrue, Vec::new()),
        Some(false) => (Opcode::ConstantFalse, Vec::new()),
        None => (Opcode::Constant, value.literal()),
    }
}

enum Value {
    Scalar(Scalar),
    /// The type and the value of each part.
    Composite(Vec<(Id, Value)>),
}

impl Value {
    /// Declares the value's parts, and returns the opcode and the operands that declare the value
    /// itself.
    fn definition(&self, globals: &mut GlobalsEditor<'_>) -> Result<(Opcode, Vec<u32>), EditError> {
        match self {
            Self::Scalar(value) => Ok(constant_of(*value)),
            Self::Composite(parts) => {
                let ids = parts.iter().map(|(ty, part)| {
                    let (opcode, operands) = part.definition(globals)?;
                    Ok(globals.declare_constant(opcode, *ty, &operands)?.0)
                });
                Ok((
                    Opcode::ConstantComposite,
                    ids.collect::<Result<_, EditError>>()?,
                ))
            }
        }
    }
}

/// Collects the whole value of one constant.
struct Reader<'r> {
    module: &'r Module<'r>,
    folding: &'r Folding<'r>,
    id: Id,
    /// The indexes of the part that is being read.
    path: Vec<u32>,
    /// How many parts have been read.
    parts: usize,
}

impl Reader<'_> {
    /// The part at `self.path`, which has the type `ty`. `None` unless all of it is known.
    fn read(&mut self, ty: Id) -> Option<Value> {
        let ty = self.module.ty(ty)?;
        let count = match ty {
            Type::Vector { count, .. } | Type::Matrix { count, .. } => count,
            Type::Array { length, .. } => self.folding.value(length)?.bits().try_into().ok()?,
            Type::Struct { members } => members.len() as u32,
            _ => {
                return self
                    .folding
                    .part(self.id, &self.path)
                    .ok()
                    .map(Value::Scalar);
            }
        };
        self.parts = self.parts.saturating_add(count as usize);
        if self.parts > MAX_PARTS || self.path.len() == MAX_DEPTH {
            return None;
        }
        let parts = (0..count).map(|index| {
            let part = ty.part(index as usize)?;
            self.path.push(index);
            let value = self.read(part)?;
            self.path.pop();
            Some((part, value))
        });
        parts.collect::<Option<_>>().map(Value::Composite)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{PASSES, tests::switched_off};
    use crate::snapshot::assert_effect;

    #[test]
    fn constants_are_folded_unless_an_operand_is_open() {
        let source = "OpDecorate %on SpecId 0
            OpDecorate %open SpecId 1
            %bools = OpTypeVector %bool 2
            %on = OpSpecConstantTrue %bool
            %open = OpSpecConstantTrue %bool
            %off = OpSpecConstantOp %bool LogicalNot %on
            %closed = OpSpecConstantOp %bool LogicalNot %open
            %fixed = OpSpecConstantComposite %bools %on %off
            %mixed = OpSpecConstantComposite %bools %on %closed
            %entry = OpLabel
            OpReturn";
        assert_effect!(source, &mut switched_off(), PASSES);
    }
}
