//! Turns the specialization constants that are computed from fixed ones into plain constants.

use std::collections::HashSet;

use spirv_nest::analysis::Folding;
use spirv_nest::{EditError, Editor, GlobalsEditor, Id, Module, Opcode, Scalar, Type};

/// The most parts, at all levels together, of a composite that is written out in place of an operation.
const MAX_PARTS: usize = 4096;

/// The deepest nest of composites that is written out. It bounds the recursion here.
const MAX_DEPTH: usize = 32;

/// An operation that has no value stays, and so does a composite that holds it.
pub(super) fn fold(module: &Module<'_>) -> Result<Module<'static>, EditError> {
    let (folding, mut editor) = (Folding::new(module), Editor::new(module));
    let (mut globals, mut open) = (editor.globals(), HashSet::new());
    for constant in module.spec_constants() {
        let Some(definition) = module.definition(constant.id) else {
            continue;
        };
        let parts = definition.words_from(3);
        let if_fixed = |opcode: Opcode| {
            (parts.iter().all(|&it| !open.contains(&Id(it)))).then(|| (opcode, parts.to_vec()))
        };
        let replacement = match definition.opcode() {
            Opcode::SpecConstantComposite => if_fixed(Opcode::ConstantComposite),
            Opcode::SpecConstantCompositeReplicateEXT => {
                if_fixed(Opcode::ConstantCompositeReplicateEXT)
            }
            Opcode::SpecConstantOp => {
                let mut reader = Reader {
                    module,
                    folding: &folding,
                    id: constant.id,
                    path: Vec::new(),
                    parts: 0,
                };
                let value = reader.read(constant.ty);
                value.map(|it| it.definition(&mut globals)).transpose()?
            }
            _ => None,
        };
        match replacement {
            Some((opcode, operands)) => globals.replace_constant(constant.id, opcode, &operands)?,
            None => open.extend([constant.id]),
        }
    }
    editor.finish()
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
    /// Declares its parts, and returns the opcode and the operands that declare the value itself.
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
