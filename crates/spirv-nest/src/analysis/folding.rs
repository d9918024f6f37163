use crate::binary::{Id, Instruction, Opcode, Role};
use crate::collections::Map;
use crate::module::{Block, Constant, Edge, Module, Scalar, Type};

/// How many definitions are followed to find a part of a composite.
const MAX_COMPOSITE_STEPS: usize = 256;

/// The bools and numbers whose values follow from a module's constants.
///
/// It computes only what every device must compute alike: integer arithmetic, logic, comparisons,
/// and the parts of composites. So it leaves alone arithmetic on floats, comparisons of NaNs
/// and subnormals, and whatever SPIR-V leaves undefined, such as a division by zero. It makes one pass
/// in the order of the input, and does not look into memory.
#[derive(Clone, Debug)]
pub struct Folding<'m> {
    module: &'m Module<'m>,
    values: Map<Id, Scalar>,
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
            Some((constant.id, value))
        });
        Self::with(module, values.collect())
    }

    fn with(module: &'m Module<'m>, values: Map<Id, Scalar>) -> Self {
        let mut folding = Self { module, values };
        for instruction in module.instructions() {
            let known = instruction.result_id().zip(folding.evaluate(instruction));
            folding.values.extend(known);
        }
        folding
    }

    /// The value of `id`, if it is known. That of a scalar constant always is.
    pub fn value(&self, id: Id) -> Option<Scalar> {
        self.values.get(&id).copied()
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

    fn evaluate(&self, instruction: Instruction<'_>) -> Option<Scalar> {
        let (opcode, operands) = match (instruction.opcode(), instruction.words_from(3)) {
            (Opcode::SpecConstantOp, [inner, rest @ ..]) => {
                (Opcode((*inner).try_into().ok()?), rest)
            }
            (opcode, _) if opcode.role() == Role::Constant => {
                return self.module.scalar(instruction.result_id()?);
            }
            plain => plain,
        };
        let ty = instruction.result_type()?;
        let operand = |index: usize| self.value(Id(*operands.get(index)?));
        let bits = match opcode {
            Opcode::Phi => self.common_value(operands)?.bits(),
            Opcode::CompositeExtract => self.part(operands)?,
            Opcode::Select => operand(if operand(0)?.truth()? { 1 } else { 2 })?.bits(),
            Opcode::LogicalAnd | Opcode::LogicalOr => {
                let decisive = opcode == Opcode::LogicalOr;
                match [0, 1].map(|index| operand(index).and_then(Scalar::truth)) {
                    truths if truths.contains(&Some(decisive)) => decisive.into(),
                    [Some(_), Some(other)] => other.into(),
                    _ => return None,
                }
            }
            _ if operands.len() == 1 => unary(opcode, operand(0)?)?,
            _ => binary(opcode, operand(0)?, operand(1)?)?,
        };
        Scalar::new(self.module.ty(ty)?, bits)
    }

    fn common_value(&self, pairs: &[u32]) -> Option<Scalar> {
        let mut values = pairs.iter().step_by(2).map(|&id| self.value(Id(id)));
        let first = values.next()??;
        values.all(|it| it == Some(first)).then_some(first)
    }

    /// The bits that the operands of an `OpCompositeExtract` choose.
    fn part(&self, operands: &[u32]) -> Option<u64> {
        let (&composite, mut indexes) = operands.split_first()?;
        let (module, mut id) = (self.module, Id(composite));
        for _ in 0..MAX_COMPOSITE_STEPS {
            let Some((&index, rest)) = indexes.split_first() else {
                return self.value(id).map(Scalar::bits);
            };
            let definition = module.definition(id)?;
            let parts = definition.words_from(3);
            // The parts of a specialized composite stay, even if their values change.
            let constant = module
                .constant(id)
                .or_else(|| Some(module.spec_constant(id)?.default));
            (id, indexes) = match (constant, definition.opcode(), parts) {
                (Some(Constant::Composite(parts)), ..) => (parts.get(index as usize)?, rest),
                (Some(Constant::Replicated(part)), ..) => (part, rest),
                (Some(Constant::Null), ..) => return Some(0),
                (_, Opcode::CopyObject, &[whole]) => (Id(whole), indexes),
                (_, Opcode::CompositeInsert, [part, whole, path @ ..]) => {
                    match indexes.strip_prefix(path) {
                        Some(inside) => (Id(*part), inside),
                        None => (Id(*whole), indexes),
                    }
                }
                // A vector can also be made of shorter vectors.
                (_, Opcode::CompositeConstruct, _) => match module.ty(definition.result_type()?)? {
                    Type::Vector { count, .. } if count as usize != parts.len() => return None,
                    _ => (Id(*parts.get(index as usize)?), rest),
                },
                _ => return None,
            };
        }
        None
    }
}

/// The result's bits, before they are cut to its width.
fn unary(opcode: Opcode, x: Scalar) -> Option<u64> {
    Some(match opcode {
        Opcode::CopyObject | Opcode::Bitcast | Opcode::UConvert => x.bits(),
        Opcode::SConvert => x.signed().cast_unsigned(),
        Opcode::SNegate => x.bits().wrapping_neg(),
        Opcode::LogicalNot => x.bits() ^ 1,
        Opcode::Not => !x.bits(),
        _ => return None,
    })
}

fn binary(opcode: Opcode, x: Scalar, y: Scalar) -> Option<u64> {
    let (left, right) = (x.bits(), y.bits());
    let shift = (right < x.width().into()).then_some(right);
    Some(match opcode {
        Opcode::BitwiseAnd => left & right,
        Opcode::BitwiseOr => left | right,
        Opcode::BitwiseXor => left ^ right,
        Opcode::IAdd => left.wrapping_add(right),
        Opcode::ISub => left.wrapping_sub(right),
        Opcode::IMul => left.wrapping_mul(right),
        Opcode::UDiv => left.checked_div(right)?,
        Opcode::UMod => left.checked_rem(right)?,
        Opcode::SDiv | Opcode::SRem | Opcode::SMod => {
            signed_division(opcode, x, y)?.cast_unsigned()
        }
        Opcode::ShiftLeftLogical => left << shift?,
        Opcode::ShiftRightLogical => left >> shift?,
        Opcode::ShiftRightArithmetic => (x.signed() >> shift?).cast_unsigned(),
        _ => compare(opcode, x, y)?.into(),
    })
}

fn signed_division(opcode: Opcode, x: Scalar, y: Scalar) -> Option<i64> {
    let (left, right) = (x.signed(), y.signed());
    let overflows = right == -1 && x.bits() == 1 << (x.width() - 1);
    match opcode {
        Opcode::SDiv if !overflows => left.checked_div(right),
        // Vulkan leaves a remainder undefined if an operand is negative.
        Opcode::SRem | Opcode::SMod if left >= 0 && right > 0 => Some(left % right),
        _ => None,
    }
}

fn compare(opcode: Opcode, x: Scalar, y: Scalar) -> Option<bool> {
    let (unsigned, signed) = (x.bits().cmp(&y.bits()), x.signed().cmp(&y.signed()));
    let float = || exact_float(x)?.partial_cmp(&exact_float(y)?);
    Some(match opcode {
        Opcode::IEqual | Opcode::LogicalEqual => unsigned.is_eq(),
        Opcode::INotEqual | Opcode::LogicalNotEqual => unsigned.is_ne(),
        Opcode::ULessThan => unsigned.is_lt(),
        Opcode::ULessThanEqual => unsigned.is_le(),
        Opcode::UGreaterThan => unsigned.is_gt(),
        Opcode::UGreaterThanEqual => unsigned.is_ge(),
        Opcode::SLessThan => signed.is_lt(),
        Opcode::SLessThanEqual => signed.is_le(),
        Opcode::SGreaterThan => signed.is_gt(),
        Opcode::SGreaterThanEqual => signed.is_ge(),
        Opcode::FOrdEqual | Opcode::FUnordEqual => float()?.is_eq(),
        Opcode::FOrdNotEqual | Opcode::FUnordNotEqual => float()?.is_ne(),
        Opcode::FOrdLessThan | Opcode::FUnordLessThan => float()?.is_lt(),
        Opcode::FOrdLessThanEqual | Opcode::FUnordLessThanEqual => float()?.is_le(),
        Opcode::FOrdGreaterThan | Opcode::FUnordGreaterThan => float()?.is_gt(),
        Opcode::FOrdGreaterThanEqual | Opcode::FUnordGreaterThanEqual => float()?.is_ge(),
        _ => return None,
    })
}

/// `None` for a subnormal, which a device may take for zero.
fn exact_float(x: Scalar) -> Option<f64> {
    let least_normal = match x.width() {
        16 => 1.0 / 16384.0,
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    x.float()
        .filter(|&it| it == 0.0 || it.abs() >= least_normal)
}
