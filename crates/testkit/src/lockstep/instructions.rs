//! What each instruction does that compilers make of the generated programs.

use spirv::{GroupOperation, Op};

use super::lanes::{Group, Lanes};
use super::value::Value;
use super::{Error, Machine};
use crate::raw::Inst;
use crate::scalar;

/// Numbers in GLSL.std.450.
const FABS: u32 = 4;
const FMA: u32 = 50;

impl Machine<'_> {
    pub(super) fn execute(&mut self, inst: &Inst, lanes: Lanes) -> Result<(), Error> {
        match inst.op() {
            Op::Line | Op::NoLine | Op::MemoryBarrier | Op::DemoteToHelperInvocation => Ok(()),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR
                if self
                    .module
                    .import_name(inst.args[0])
                    .is_some_and(|it| it.starts_with("NonSemantic.")) =>
            {
                Ok(())
            }
            Op::ControlBarrier => {
                self.races.barrier(lanes);
                Ok(())
            }
            Op::Variable => {
                self.memory.allocate(inst);
                let pointer = Value::Pointer(inst.id, Vec::new());
                if let Some(&initializer) = inst.args.get(1) {
                    self.store(lanes, |_, _| pointer.clone(), initializer);
                }
                self.define(inst.id, lanes, |_, _| Ok(pointer.clone()))
            }
            Op::Store => {
                self.store(
                    lanes,
                    |this, lane| this.value(inst.args[0], lane).clone(),
                    inst.args[1],
                );
                Ok(())
            }
            Op::Load | Op::AtomicIAdd => {
                self.define(
                    inst.id,
                    lanes,
                    |this, lane| Ok(this.read(inst, lane, lanes)),
                )
            }
            _ => self.define(inst.id, lanes, |this, lane| {
                (this.rearrange(inst, lane))
                    .or_else(|| this.exchange(inst, lane, lanes))
                    .or_else(|| this.calculate(inst, lane))
                    .ok_or_else(|| Error(format!("{inst} is not supported")))
            }),
        }
    }

    fn store(&mut self, lanes: Lanes, pointer: impl Fn(&Self, usize) -> Value, value: u32) {
        for lane in lanes.iter() {
            let (pointer, value) = (pointer(self, lane), self.value(value, lane).clone());
            *self.memory.at(&pointer, lane) = value;
        }
    }

    fn read(&mut self, inst: &Inst, lane: usize, lanes: Lanes) -> Value {
        let pointer = self.value(inst.args[0], lane).clone();
        let old = self.memory.at(&pointer, lane).clone();
        match inst.op() {
            _ if !self.memory.is_in_workgroup(&pointer) => {}
            Op::Load => self.races.load(inst.id, &pointer, lane, lanes),
            _ => self.races.atomic(&pointer, lane),
        }
        if inst.op() == Op::AtomicIAdd {
            *self.memory.at(&pointer, lane) = sum(&old, self.value(inst.args[3], lane));
        }
        old
    }

    /// The instructions that make values, or move them about.
    fn rearrange(&self, inst: &Inst, lane: usize) -> Option<Value> {
        let operand = |index: usize| self.value(inst.args[index], lane);
        let operands = (0..inst.args.len()).map(operand);
        Some(match inst.op() {
            Op::Undef => self.memory.fill(inst.ty, &mut |_| Value::Undefined),
            Op::ConstantNull | Op::ConstantFalse => {
                self.memory.fill(inst.ty, &mut |_| Value::Scalar(0))
            }
            Op::ConstantTrue => Value::Scalar(1),
            Op::CopyObject | Op::CopyLogical | Op::SampledImage | Op::Image => operand(0).clone(),
            Op::CompositeConstruct if self.memory.is_vector(inst.ty) => {
                Value::Composite(operands.flat_map(Value::parts).cloned().collect())
            }
            Op::CompositeConstruct | Op::ConstantComposite => {
                Value::Composite(operands.cloned().collect())
            }
            Op::CompositeExtract => operand(0).at(&inst.args[1..]).clone(),
            Op::CompositeInsert => {
                let mut whole = operand(1).clone();
                *whole.at_mut(&inst.args[2..]) = operand(0).clone();
                whole
            }
            Op::VectorShuffle => {
                let both = [operand(0).parts(), operand(1).parts()].concat();
                let chosen = |&index: &u32| {
                    both.get(index as usize)
                        .cloned()
                        .unwrap_or(Value::Undefined)
                };
                Value::Composite(inst.args[2..].iter().map(chosen).collect())
            }
            Op::Select => match operand(0).scalar() {
                Some(condition) => operand(2 - condition as usize).clone(),
                None => {
                    Value::by_component(&operands.collect::<Vec<_>>(), &|it| it[2 - it[0] as usize])
                }
            },
            Op::AccessChain | Op::InBoundsAccessChain => {
                let Value::Pointer(variable, path) = operand(0) else {
                    return None;
                };
                let indexes: Option<Vec<u32>> = operands.skip(1).map(Value::scalar).collect();
                Value::Pointer(*variable, [&path[..], &indexes?].concat())
            }
            _ => return None,
        })
    }

    /// The instructions that see the operands of other lanes. Without its partner, a derivative is
    /// garbage.
    fn exchange(&self, inst: &Inst, lane: usize, lanes: Lanes) -> Option<Value> {
        let mut peers = self.layout.peers(Group::Subgroup, lane, lanes);
        let slope = |id: u32| match lanes.has(lane ^ 1) {
            true => Value::by_component(
                &[self.value(id, lane | 1), self.value(id, lane & !1)],
                &|it| (f32::from_bits(it[0]) - f32::from_bits(it[1])).to_bits(),
            ),
            false => Value::float(lane as f32),
        };
        let texel = |inputs: &[&Value]| {
            let scalars = inputs.iter().flat_map(|it| it.parts()).map(Value::scalar);
            let hash = scalars
                .collect::<Option<Vec<u32>>>()
                .map(|it| fxhash::hash32(&it) >> 28);
            self.memory.fill(inst.ty, &mut |_| {
                hash.map_or(Value::Undefined, |it| Value::float(it as f32))
            })
        };
        Some(match inst.op() {
            Op::GroupNonUniformBroadcastFirst => self.value(inst.args[1], peers.next()?).clone(),
            Op::GroupNonUniformIAdd => peers
                .filter(|&it| inst.args[1] == GroupOperation::Reduce as u32 || it < lane)
                .fold(Value::Scalar(0), |total, it| {
                    sum(&total, self.value(inst.args[2], it))
                }),
            Op::DPdx => slope(inst.args[0]),
            Op::ImageSampleImplicitLod => {
                texel(&[self.value(inst.args[1], lane), &slope(inst.args[1])])
            }
            Op::ImageSampleExplicitLod | Op::ImageFetch => texel(&[self.value(inst.args[1], lane)]),
            _ => return None,
        })
    }

    fn calculate(&self, inst: &Inst, lane: usize) -> Option<Value> {
        let (op, ids) = match (inst.op(), &inst.args[..]) {
            (Op::ExtInst, [_, FABS | FMA, ids @ ..]) => (Op::ExtInst, ids),
            (Op::ExtInst, _) => return None,
            other => other,
        };
        // Trying it on ones tells whether the opcode is known.
        component(op, &vec![1; ids.len()])?;
        let operands: Vec<&Value> = ids.iter().map(|&id| self.value(id, lane)).collect();
        let result = Value::by_component(&operands, &|it| component(op, it).unwrap_or(0));
        if op != Op::Dot {
            return Some(result);
        }
        let products: Vec<&Value> = result.parts().iter().collect();
        Some(Value::by_component(&products, &|it| {
            it.iter()
                .map(|&bits| f32::from_bits(bits))
                .sum::<f32>()
                .to_bits()
        }))
    }
}

fn sum(one: &Value, other: &Value) -> Value {
    Value::by_component(&[one, other], &|it| it[0].wrapping_add(it[1]))
}

fn component(op: Op, operands: &[u32]) -> Option<u32> {
    let float = f32::from_bits;
    Some(match (op, operands) {
        (Op::ConvertUToF, &[a]) => (a as f32).to_bits(),
        (Op::ConvertFToU, &[a]) => float(a) as u32,
        (Op::FMul | Op::Dot, &[a, b]) => (float(a) * float(b)).to_bits(),
        (Op::FAdd, &[a, b]) => (float(a) + float(b)).to_bits(),
        (Op::ExtInst, &[a]) => float(a).abs().to_bits(),
        (Op::ExtInst, &[a, b, c]) => float(a).mul_add(float(b), float(c)).to_bits(),
        (Op::SNegate, &[a]) => a.wrapping_neg(),
        _ => {
            let wide: Vec<u64> = operands.iter().map(|&it| it.into()).collect();
            let truth = scalar::predicate(op, &wide, u32::BITS).map(u64::from);
            truth.or_else(|| scalar::arithmetic(op, &wide))? as u32
        }
    })
}
