//! Fixes some specialization constants, folds the branches that they decide and drops the dead arms,
//! as a material system does.
//!
//!     cargo run --example specialize -- IN OUT SPEC_ID=VALUE...
//!
//! A VALUE is `true`, `false`, an integer, or a 32-bit float with a point.

use std::collections::HashMap;
use std::error::Error;

use spirv::{Decoration, Op};
use spirv_nest::{Block, ControlFlowStructurizer, Edge, Editor, Event, Id, Instruction, Module};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The bits of the values that the given constants decide.
type Known = HashMap<Id, u64>;

fn main() -> Result<()> {
    let [_, input, output, settings @ ..] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: specialize IN OUT SPEC_ID=VALUE...".into());
    };
    let settings = settings.iter().map(|it| parse(it));
    let bytes = std::fs::read(input)?;
    let module = specialize(
        &Module::from_bytes(&bytes)?,
        &settings.collect::<Result<_>>()?,
    )?;
    Ok(std::fs::write(output, module.to_bytes())?)
}

pub(crate) fn parse(setting: &str) -> Result<(u32, u64)> {
    let (spec_id, value) = setting.split_once('=').ok_or("expected SPEC_ID=VALUE")?;
    let bits = match value {
        "true" | "false" => (value == "true").into(),
        _ if value.contains('.') => value.parse::<f32>()?.to_bits().into(),
        _ => value.parse::<i128>()? as u64,
    };
    Ok((spec_id.parse()?, bits))
}

/// As in Vulkan, a SpecId that the module lacks is ignored.
pub(crate) fn specialize(module: &Module, settings: &HashMap<u32, u64>) -> Result<Module<'static>> {
    let (mut editor, mut known) = (Editor::new(module), Known::new());
    for instruction in module.instructions() {
        if let (Some(Op::Decorate), &[_, id, kind, spec_id]) =
            (op(instruction), instruction.words())
            && kind == Decoration::SpecId as u32
            && let Some(&bits) = settings.get(&spec_id)
        {
            editor.specialize(Id(id), bits)?;
            known.insert(Id(id), bits);
        }
    }
    // A fold can leave a phi with one input, as in `FEATURE && x`, which decides a further branch.
    let mut module = editor.finish()?;
    while let Some(folded) = fold(&module, &mut known)? {
        module = folded;
    }
    Ok(module)
}

/// Folds each branch whose condition is known, or gives `None` if there is none.
fn fold(module: &Module, known: &mut Known) -> Result<Option<Module<'static>>> {
    for instruction in module.instructions() {
        let bits = evaluate(module, known, instruction);
        known.extend(instruction.result_id().zip(bits));
    }
    let (mut editor, mut has_folded) = (Editor::new(module), false);
    for function in module.functions() {
        let tree = ControlFlowStructurizer::new().structurize(function)?;
        editor.edit(&tree, |edit| {
            for event in tree.walk() {
                if let Event::Block(block) = event
                    && let Some(edge) = taken_edge(module, known, block)
                {
                    edit.fold_branch(block.label(), edge.label())?;
                    has_folded = true;
                }
            }
            Ok(())
        })?;
    }
    Ok(has_folded.then_some(editor.finish()?))
}

fn taken_edge<'m>(module: &Module, known: &Known, block: Block<'m>) -> Option<Edge<'m>> {
    let condition = block.condition().filter(|it| known.contains_key(it))?;
    let Scalar { bits, width } = Scalar::of(module, known, condition)?;
    // The first edge is the one for true, or a switch's default.
    block.edges().rfind(|edge| match edge.case() {
        Some(literal) => (literal ^ bits) << (64 - width) == 0,
        None => edge.index() == usize::from((bits, width) == (0, 1)),
    })
}

/// The result of an instruction or an `OpSpecConstantOp` on known values and constants.
fn evaluate(module: &Module, known: &Known, instruction: Instruction) -> Option<u64> {
    let (op, operands) = match (op(instruction)?, instruction.words().get(3..)?) {
        (Op::SpecConstantOp, [inner, operands @ ..]) => (Op::from_u32(*inner)?, operands),
        other => other,
    };
    let is_decided = |&id: &u32| known.contains_key(&Id(id));
    if op != Op::Phi && !operands.iter().any(is_decided) {
        return None;
    }
    let scalar = |index| Scalar::of(module, known, Id(*operands.get(index)?));
    let bits = |index| Some(scalar(index)?.bits);
    let signed = |index| Some(scalar(index)?.signed());
    let float = |index| {
        Some(f32::from_bits(
            scalar(index).filter(|it| it.width == 32)?.bits as u32,
        ))
    };
    Some(match op {
        Op::LogicalAnd if [bits(0), bits(1)].contains(&Some(0)) => 0,
        Op::LogicalOr if [bits(0), bits(1)].contains(&Some(1)) => 1,
        Op::Select => bits(if bits(0)? == 1 { 1 } else { 2 })?,
        Op::Phi if operands.len() == 2 => bits(0)?,
        Op::CopyObject | Op::Bitcast | Op::UConvert => bits(0)?,
        Op::SConvert => signed(0)? as u64,
        Op::SNegate => bits(0)?.wrapping_neg(),
        Op::LogicalNot => bits(0)? ^ 1,
        Op::Not => !bits(0)?,
        Op::LogicalAnd | Op::BitwiseAnd => bits(0)? & bits(1)?,
        Op::LogicalOr | Op::BitwiseOr => bits(0)? | bits(1)?,
        Op::LogicalNotEqual | Op::BitwiseXor => bits(0)? ^ bits(1)?,
        Op::IAdd => bits(0)?.wrapping_add(bits(1)?),
        Op::ISub => bits(0)?.wrapping_sub(bits(1)?),
        Op::IMul => bits(0)?.wrapping_mul(bits(1)?),
        Op::UDiv => bits(0)?.checked_div(bits(1)?)?,
        Op::UMod => bits(0)?.checked_rem(bits(1)?)?,
        Op::SDiv => signed(0)?.checked_div(signed(1)?)? as u64,
        Op::ShiftLeftLogical => bits(0)?.checked_shl(bits(1)? as u32)?,
        Op::ShiftRightLogical => bits(0)?.checked_shr(bits(1)? as u32)?,
        Op::ShiftRightArithmetic => signed(0)?.checked_shr(bits(1)? as u32)? as u64,
        _ => u64::from(match op {
            Op::IEqual | Op::LogicalEqual => bits(0)? == bits(1)?,
            Op::INotEqual => bits(0)? != bits(1)?,
            Op::ULessThan => bits(0)? < bits(1)?,
            Op::ULessThanEqual => bits(0)? <= bits(1)?,
            Op::UGreaterThan => bits(0)? > bits(1)?,
            Op::UGreaterThanEqual => bits(0)? >= bits(1)?,
            Op::SLessThan => signed(0)? < signed(1)?,
            Op::SLessThanEqual => signed(0)? <= signed(1)?,
            Op::SGreaterThan => signed(0)? > signed(1)?,
            Op::SGreaterThanEqual => signed(0)? >= signed(1)?,
            Op::FOrdEqual => float(0)? == float(1)?,
            Op::FUnordNotEqual => float(0)? != float(1)?,
            Op::FOrdLessThan => float(0)? < float(1)?,
            Op::FOrdLessThanEqual => float(0)? <= float(1)?,
            Op::FOrdGreaterThan => float(0)? > float(1)?,
            Op::FOrdGreaterThanEqual => float(0)? >= float(1)?,
            _ => return None,
        }),
    })
}

/// A bool, which is one bit wide, or a number.
#[derive(Clone, Copy)]
struct Scalar {
    bits: u64,
    width: u32,
}

impl Scalar {
    fn of(module: &Module, known: &Known, id: Id) -> Option<Self> {
        let definition = module.definition(id)?;
        let bits = match (op(definition)?, definition.words().get(3..)?) {
            (Op::ConstantTrue, _) => 1,
            (Op::ConstantFalse | Op::ConstantNull, _) => 0,
            (Op::Constant, words) => words
                .iter()
                .rfold(0, |high, &low| high << 32 | u64::from(low)),
            _ => *known.get(&id)?,
        };
        let ty = module.definition(definition.result_type()?)?;
        let (bits, width) = match (op(ty)?, ty.words()) {
            (Op::TypeBool, _) => (u64::from(bits != 0), 1),
            (Op::TypeInt | Op::TypeFloat, &[_, _, width @ 2..=64, ..]) => (bits, width),
            _ => return None,
        };
        let bits = bits & u64::MAX >> (64 - width);
        Some(Self { bits, width })
    }

    fn signed(self) -> i64 {
        (self.bits << (64 - self.width)) as i64 >> (64 - self.width)
    }
}

fn op(instruction: Instruction) -> Option<Op> {
    Op::from_u32(instruction.opcode().0.into())
}
