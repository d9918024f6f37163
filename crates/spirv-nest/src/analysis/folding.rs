//! Propagates constants through a module, with [`eval`] for each operation.

use smallvec::SmallVec;

use super::eval::{Evaluated, NoValue, eval};
use crate::binary::{Id, Instruction, Opcode, Role};
use crate::collections::Map;
use crate::module::{Block, Constant, Edge, Extent, Module, Scalar, Type};

/// How many definitions are followed to find a part of a composite.
const MAX_COMPOSITE_STEPS: usize = 256;

/// The most components that an `OpTypeVector` may have.
const MAX_COMPONENTS: u32 = 16;

/// The bools and numbers whose values follow from a module's constants.
///
/// It computes what [`eval`] does, on scalars and vectors, and finds the parts of composites. It makes
/// one pass in the order of the input, and does not look into memory.
#[derive(Clone, Debug)]
pub struct Folding<'m> {
    module: &'m Module<'m>,
    /// The known and the undefined values, by id and component. A scalar has no component.
    values: Map<(Id, Option<u32>), Evaluated>,
}

impl<'m> Folding<'m> {
    /// What holds however the module is specialized.
    pub fn new(module: &'m Module<'m>) -> Self {
        Self::with(module, Map::default())
    }

    /// What holds in one pipeline. `setting` gives the bits for a `SpecId`, or `None` to leave that
    /// constant at its default.
    pub fn specialized(module: &'m Module<'m>, setting: impl Fn(u32) -> Option<u64>) -> Self {
        let values = module.spec_constants().filter_map(|constant| {
            let value = match (constant.default, constant.spec_id.and_then(&setting)) {
                (Constant::Scalar(_), Some(bits)) => Scalar::new(module.ty(constant.ty)?, bits)?,
                (Constant::Scalar(default), None) => default,
                _ => return None,
            };
            Some(((constant.id, None), Ok(value)))
        });
        Self::with(module, values.collect())
    }

    fn with(module: &'m Module<'m>, values: Map<(Id, Option<u32>), Evaluated>) -> Self {
        let mut folding = Self { module, values };
        for instruction in module.instructions() {
            folding.record(instruction);
        }
        folding
    }

    /// The value of the scalar `id`, if it is known. The value of a constant always is.
    pub fn value(&self, id: Id) -> Option<Scalar> {
        self.recorded(id, None).ok()
    }

    /// The scalar that `indexes` choose in the composite `id`, as in an `OpCompositeExtract`. With no
    /// indexes, the value of the scalar `id`.
    ///
    /// # Errors
    ///
    /// [`NoValue::Undefined`] if it comes from an undefined operation, and otherwise
    /// [`NoValue::Unknown`] if it has no value.
    pub fn part(&self, mut id: Id, indexes: &[u32]) -> Evaluated {
        // The indexes that are still to be followed, the next one last.
        let mut path: Path = indexes.iter().rev().copied().collect();
        for _ in 0..MAX_COMPOSITE_STEPS {
            match (self.module.constant(id), &path[..]) {
                (_, []) => return self.recorded(id, None),
                (Some(Constant::Null), _) => return self.zero(id, &path).ok_or(NoValue::Unknown),
                (_, &[index]) if self.is_vector(id) => return self.recorded(id, Some(index)),
                _ => id = self.follow(id, &mut path).ok_or(NoValue::Unknown)?,
            }
        }
        Err(NoValue::Unknown)
    }

    /// The size of a workgroup in one dimension.
    ///
    /// # Errors
    ///
    /// As for [`part`](Self::part).
    pub fn extent(&self, extent: Extent) -> Evaluated {
        const UINT: Type<'_> = Type::Int {
            width: 32,
            is_signed: false,
        };
        match extent {
            Extent::Fixed(size) => Scalar::new(UINT, size.into()).ok_or(NoValue::Unknown),
            Extent::Specializable {
                constant,
                component,
            } => self.recorded(constant, component),
        }
    }

    /// The edge by which control always leaves `block`, if it has a condition and that is known.
    pub fn taken_edge<'b>(&self, block: Block<'b>) -> Option<Edge<'b>> {
        let condition = self.value(block.condition()?)?;
        if !block.ends_with(Opcode::Switch) {
            return block.edges().nth(usize::from(!condition.truth()?));
        }
        // The literal of a narrow selector may be filled with its sign.
        let matches = |literal: u64| (literal ^ condition.bits()) << (64 - condition.width()) == 0;
        let case = block.edges().find(|edge| edge.case().is_some_and(matches));
        case.or(block.edges().next())
    }

    fn recorded(&self, id: Id, component: Option<u32>) -> Evaluated {
        let value = self.values.get(&(id, component));
        value.copied().unwrap_or(Err(NoValue::Unknown))
    }

    /// Evaluates an instruction whose result is a scalar or a vector.
    fn record(&mut self, instruction: Instruction<'_>) -> Option<()> {
        let (id, ty) = (instruction.result_id()?, instruction.result_type()?);
        let (ty, count) = match self.module.ty(ty)? {
            Type::Vector { element, count } if count <= MAX_COMPONENTS => {
                (self.module.ty(element)?, Some(count))
            }
            scalar => (scalar, None),
        };
        for index in 0..count.unwrap_or(1) {
            let component = count.and(Some(index));
            if let value @ (Ok(_) | Err(NoValue::Undefined)) =
                self.evaluate(instruction, ty, component)
            {
                self.values.insert((id, component), value);
            }
        }
        Some(())
    }

    /// The result of `instruction`, or one component of it, which has the type `ty`.
    fn evaluate(
        &self,
        instruction: Instruction<'_>,
        ty: Type<'_>,
        component: Option<u32>,
    ) -> Evaluated {
        let (opcode, operands) = operation(instruction);
        // The condition of a selection between vectors may be a scalar.
        let operand =
            |&id: &u32| self.recorded(Id(id), component.filter(|_| self.is_vector(Id(id))));
        match (opcode, operands, component) {
            (Opcode::ConstantNull, ..) => Scalar::new(ty, 0).ok_or(NoValue::Unknown),
            (_, _, None) if opcode.role() == Role::Constant => instruction
                .result_id()
                .and_then(|id| self.module.scalar(id))
                .ok_or(NoValue::Unknown),
            (Opcode::Phi, pairs, _) => {
                let mut values = pairs.iter().step_by(2).map(operand);
                let first = values.next().ok_or(NoValue::Unknown)?;
                (values.all(|it| it == first).then_some(first)).ok_or(NoValue::Unknown)?
            }
            (Opcode::CompositeExtract, [whole, indexes @ ..], _) => {
                let indexes: Path = indexes.iter().copied().chain(component).collect();
                self.part(Id(*whole), &indexes)
            }
            (Opcode::CompositeInsert, &[part, whole, at], Some(index)) => {
                operand(if at == index { &part } else { &whole })
            }
            (Opcode::VectorShuffle, [first, second, picks @ ..], Some(index)) => {
                match *picks.get(index as usize).ok_or(NoValue::Unknown)? {
                    u32::MAX => Err(NoValue::Undefined),
                    pick => self.concatenated(&[*first, *second], pick),
                }
            }
            (_, parts, Some(index)) if lists_parts(opcode) => self.concatenated(parts, index),
            (_, [part], Some(_)) if replicates(opcode) => operand(part),
            _ if operands.len() <= 3 => {
                let values: SmallVec<[Evaluated; 3]> = operands.iter().map(operand).collect();
                eval(opcode, ty, &values)
            }
            _ => Err(NoValue::Unsupported),
        }
    }

    /// A component of the vector that these scalars and vectors make when put end to end.
    fn concatenated(&self, parts: &[u32], mut index: u32) -> Evaluated {
        for &part in parts {
            let (count, component) = match self.module.value_type(Id(part)) {
                Some(Type::Vector { count, .. }) => (count, Some(index)),
                Some(Type::Bool | Type::Int { .. } | Type::Float { .. }) => (1, None),
                _ => break,
            };
            if index < count {
                return self.recorded(Id(part), component);
            }
            index -= count;
        }
        Err(NoValue::Unknown)
    }

    /// The operand from which the composite `id` has the part at `path`. Afterwards `path` leads to that
    /// part within the operand.
    fn follow(&self, id: Id, path: &mut Path) -> Option<Id> {
        let operand = match operation(self.module.definition(id)?) {
            // In a cooperative vector or matrix, an operand need not be the part of its index.
            _ if matches!(self.module.value_type(id)?, Type::Other(_)) => return None,
            (opcode, parts) if lists_parts(opcode) => parts.get(path.pop()? as usize)?,
            (opcode, [part]) if replicates(opcode) => path.pop().and(Some(part))?,
            (Opcode::CopyObject, [whole]) => whole,
            (Opcode::Select, [condition, yes, no]) => match self.value(Id(*condition))?.truth()? {
                true => yes,
                false => no,
            },
            (Opcode::CompositeExtract, [whole, indexes @ ..]) => {
                path.extend(indexes.iter().rev().copied());
                whole
            }
            (Opcode::CompositeInsert, [part, whole, indexes @ ..]) => {
                let inside = path.len().checked_sub(indexes.len());
                match inside.filter(|&it| path[it..].iter().rev().eq(indexes)) {
                    Some(inside) => {
                        path.truncate(inside);
                        part
                    }
                    None => whole,
                }
            }
            _ => return None,
        };
        Some(Id(*operand))
    }

    /// The part at `path` of the null constant `id`.
    fn zero(&self, id: Id, path: &[u32]) -> Option<Scalar> {
        let part = |ty: Type<'m>, &index: &u32| self.module.ty(ty.part(index as usize)?);
        let ty = (path.iter().rev()).try_fold(self.module.value_type(id)?, part)?;
        Scalar::new(ty, 0)
    }

    fn is_vector(&self, id: Id) -> bool {
        matches!(self.module.value_type(id), Some(Type::Vector { .. }))
    }
}

/// Indexes into nested composites.
type Path = SmallVec<[u32; 4]>;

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
