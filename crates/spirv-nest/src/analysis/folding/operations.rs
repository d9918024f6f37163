//! The result of each instruction that depends on its operands alone.

use smallvec::SmallVec;

use super::value::{Shapes, Value};
use crate::analysis::eval::{Evaluated, NoValue, eval};
use crate::binary::{Id, Instruction, Opcode, Role};
use crate::module::{Constant, Module, Type};

/// How many definitions are followed to find a part of a composite that is too large for a [`Value`].
const MAX_COMPOSITE_STEPS: usize = 256;

/// Indexes into nested composites.
pub(super) type Path = SmallVec<[u32; 4]>;

/// Evaluates instructions. Each method returns `None` if it needs an operand that has no value yet.
pub(super) struct Evaluator<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) shapes: &'a Shapes,
    /// Gives the value of an operand, or `None` if nothing has computed it yet.
    pub(super) read: &'a mut dyn FnMut(Id) -> Option<Value>,
}

impl Evaluator<'_> {
    /// The value of the instruction's result. Returns `None` also if the instruction has no result
    /// of a tracked type.
    pub(super) fn evaluate(&mut self, instruction: Instruction<'_>) -> Option<Value> {
        let (id, ty) = (instruction.result_id()?, instruction.result_type()?);
        let count = self.shapes.count(ty)?;
        Some(match operation(instruction) {
            (Opcode::ConstantNull, _) => self.shapes.zero(ty),
            (opcode, parts) if lists_parts(opcode) && parts.len() <= count => {
                Value::new(self.concatenate(parts)?.into_iter().take(count))
            }
            (opcode, parts @ [_]) if replicates(opcode) => {
                Value::new(self.concatenate(parts)?.into_iter().cycle().take(count))
            }
            (opcode, _) if opcode.role() == Role::Constant => {
                Value::new(self.module.scalar(id).map(Ok))
            }
            (Opcode::CopyObject | Opcode::CopyLogical, &[whole]) => (self.read)(Id(whole))?,
            (Opcode::CompositeExtract, [whole, indexes @ ..]) => {
                self.extract(Id(*whole), indexes, ty)?
            }
            (Opcode::CompositeInsert, [part, whole, indexes @ ..]) => {
                let (part, whole) = ((self.read)(Id(*part))?, (self.read)(Id(*whole))?);
                let range = self.shapes.locate(self.module, ty, indexes);
                range.map_or(Value::unknown(), |range| whole.with(count, range, &part))
            }
            (Opcode::VectorShuffle, [first, second, picks @ ..]) => {
                let scalars = self.concatenate(&[*first, *second])?;
                Value::new(picks.iter().take(count).map(|&pick| match pick {
                    u32::MAX => Err(NoValue::Undefined),
                    _ => *scalars.get(pick as usize).unwrap_or(&Err(NoValue::Unknown)),
                }))
            }
            (Opcode::Select, &[condition, yes, no]) if self.count_of(Id(condition)) == Some(1) => {
                match (self.read)(Id(condition))?.scalar(0) {
                    Ok(truth) => (self.read)(Id(if truth.bits() != 0 { yes } else { no }))?,
                    Err(reason) => Value::new(std::iter::repeat_n(Err(reason), count)),
                }
            }
            (opcode, operands) => self.by_component(opcode, ty, operands)?,
        })
    }

    /// Applies [`eval`] to a scalar, or to each component of a vector.
    fn by_component(&mut self, opcode: Opcode, ty: Id, operands: &[u32]) -> Option<Value> {
        let count = self.shapes.count(ty)?;
        let element = match self.module.ty(ty)? {
            Type::Vector { element, .. } => self.module.ty(element)?,
            scalar => scalar,
        };
        // The operands of an opcode that is not covered need not be ids, so they must not be read.
        let is_covered = ([Err(NoValue::Unknown); 3].get(..operands.len()))
            .is_some_and(|unknown| eval(opcode, element, unknown) != Err(NoValue::Unsupported));
        if !is_covered
            || operands
                .iter()
                .any(|&it| self.count_of(Id(it)) != Some(count))
        {
            return Some(Value::unknown());
        }
        let values = operands.iter().map(|&it| (self.read)(Id(it)));
        let values: SmallVec<[Value; 3]> = values.collect::<Option<_>>()?;
        Some(Value::new((0..count).map(|index| {
            let scalars: SmallVec<[Evaluated; 3]> =
                values.iter().map(|it| it.scalar(index)).collect();
            eval(opcode, element, &scalars)
        })))
    }

    /// The scalars of `parts`, end to end. The list stops before a part whose type is not tracked.
    fn concatenate(&mut self, parts: &[u32]) -> Option<SmallVec<[Evaluated; 8]>> {
        let mut scalars = SmallVec::new();
        for &part in parts {
            let Some(count) = self.count_of(Id(part)) else {
                break;
            };
            let value = (self.read)(Id(part))?;
            scalars.extend((0..count).map(|index| value.scalar(index)));
        }
        Some(scalars)
    }

    /// The part of the composite `id` that `indexes` choose, which has the type `ty`.
    pub(super) fn extract(&mut self, mut id: Id, indexes: &[u32], ty: Id) -> Option<Value> {
        // The indexes that are still to be followed, the next one last.
        let mut path: Path = indexes.iter().rev().copied().collect();
        for _ in 0..MAX_COMPOSITE_STEPS {
            if let Some(whole) = self
                .type_of(id)
                .filter(|&it| self.shapes.count(it).is_some())
            {
                path.reverse();
                let (value, range) = (
                    (self.read)(id)?,
                    self.shapes.locate(self.module, whole, &path),
                );
                return Some(range.map_or(Value::unknown(), |range| value.slice(range)));
            }
            let operand = match self.module.definition(id).map(operation) {
                _ if self.module.constant(id) == Some(Constant::Null) => {
                    return Some(self.shapes.zero(ty));
                }
                Some((Opcode::Select, &[condition, yes, no])) => {
                    let truth = (self.read)(Id(condition))?.scalar(0).ok();
                    truth.map(|it| Id(if it.bits() != 0 { yes } else { no }))
                }
                _ => self.follow(id, &mut path),
            };
            let Some(operand) = operand else { break };
            id = operand;
        }
        Some(Value::unknown())
    }

    /// The operand of the composite `id` that supplies the whole part at `path`, if there is one.
    /// Afterwards `path` leads to that part within the operand.
    fn follow(&self, id: Id, path: &mut Path) -> Option<Id> {
        let operand = match operation(self.module.definition(id)?) {
            // In a long or cooperative vector or matrix, an operand need not be the part of its index.
            _ if matches!(
                self.module.value_type(id)?,
                Type::Other(_) | Type::Vector { .. }
            ) =>
            {
                return None;
            }
            (opcode, parts) if lists_parts(opcode) => parts.get(path.pop()? as usize)?,
            (opcode, [part]) if replicates(opcode) => path.pop().and(Some(part))?,
            (Opcode::CopyObject, [whole]) => whole,
            (Opcode::CompositeExtract, [whole, indexes @ ..]) => {
                path.extend(indexes.iter().rev().copied());
                whole
            }
            (Opcode::CompositeInsert, [part, whole, indexes @ ..]) => {
                if path.iter().rev().zip(indexes).any(|(x, y)| x != y) {
                    whole
                } else {
                    path.truncate(path.len().checked_sub(indexes.len())?);
                    part
                }
            }
            _ => return None,
        };
        Some(Id(*operand))
    }

    fn type_of(&self, id: Id) -> Option<Id> {
        self.module.definition(id)?.result_type()
    }

    fn count_of(&self, id: Id) -> Option<usize> {
        self.shapes.count(self.type_of(id)?)
    }
}

/// The opcode and the operands of an instruction, or of the one that an `OpSpecConstantOp` wraps.
fn operation(instruction: Instruction<'_>) -> (Opcode, &[u32]) {
    match (instruction.opcode(), instruction.words_from(3)) {
        (Opcode::SpecConstantOp, [inner, rest @ ..]) => {
            (Opcode((*inner).try_into().unwrap_or(0)), rest)
        }
        plain => plain,
    }
}

fn lists_parts(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::ConstantComposite | Opcode::SpecConstantComposite | Opcode::CompositeConstruct
    )
}

fn replicates(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::ConstantCompositeReplicateEXT
            | Opcode::SpecConstantCompositeReplicateEXT
            | Opcode::CompositeConstructReplicateEXT
    )
}
