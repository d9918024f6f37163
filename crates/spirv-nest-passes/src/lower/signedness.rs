//! Makes the types of integers say what their opcode means.
//!
//! In SPIR-V the opcode decides on signedness, and operands may be mixed: `OpSDiv` can divide a `uint` by an
//! `int` and give a `uint`. In WGSL the type decides, and all operands have the same. So each instruction
//! gets one **working type**, to which its operands are converted, and from which its result is.

use spirv_nest::{Editor, Glsl, Id, Inst, LiveModule, Opcode, Signedness, Type};

use super::Session;
use super::code::{Formula, Result, glsl_calls};

const OPCODES: &[Opcode] = opcodes![
    SNegate IAdd ISub IMul UDiv SDiv UMod SRem Not BitwiseAnd BitwiseOr BitwiseXor
    ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic
    BitCount BitReverse BitFieldInsert BitFieldSExtract BitFieldUExtract
    IEqual INotEqual ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual
    SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual
    ConvertFToS ConvertFToU ConvertSToF ConvertUToF SConvert UConvert
    GroupNonUniformSMin GroupNonUniformSMax GroupNonUniformUMin GroupNonUniformUMax
    GroupNonUniformBroadcast GroupNonUniformShuffle GroupNonUniformShuffleXor
    GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformQuadBroadcast
];

/// What an operand is for.
#[derive(Clone, Copy)]
enum Role {
    /// A value of the operation. If it is an integer, it gets the signedness of the working type.
    Value,
    /// A bit count, an exponent or an invocation's id. In WGSL it is a 32-bit integer with this signedness.
    Count { is_signed: bool },
    /// It is no value, or needs no conversion.
    Other,
}

fn role(opcode: Opcode, function: Option<Glsl>, position: usize) -> Role {
    const UNSIGNED: Role = Role::Count { is_signed: false };
    match (opcode, position) {
        (_, 1) if function == Some(Glsl::Ldexp) => Role::Count { is_signed: true },
        (
            Opcode::ShiftLeftLogical | Opcode::ShiftRightLogical | Opcode::ShiftRightArithmetic,
            1,
        )
        | (Opcode::BitFieldSExtract | Opcode::BitFieldUExtract, 1..)
        | (Opcode::BitFieldInsert, 2..) => UNSIGNED,
        // A reduction has a scope and a group operation before its value.
        _ if any_of!(opcode, Opcode: GroupNonUniformSMin GroupNonUniformSMax GroupNonUniformUMin GroupNonUniformUMax) => {
            if position == 2 {
                Role::Value
            } else {
                Role::Other
            }
        }
        (_, 0) if function.is_none() && opcode.facts().is_tangled() => Role::Other,
        (_, 2) if function.is_none() && opcode.facts().is_tangled() => UNSIGNED,
        _ => Role::Value,
    }
}

/// Whether a function packs floats into a word or unpacks them. That word is unsigned in WGSL.
fn is_packing(function: Glsl) -> bool {
    any_of!(function, Glsl: PackSnorm4x8 PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16
        UnpackSnorm4x8 UnpackUnorm4x8 UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16)
}

pub(super) fn match_types(editor: &mut Editor<'_>, _: &mut Session) -> Result<()> {
    let has_integers = |it| {
        is_packing(it)
            || any_of!(it, Glsl: SAbs SSign SMin SMax SClamp UMin UMax UClamp FindILsb FindSMsb FindUMsb Ldexp)
    };
    let mut plans = Vec::new();
    for &opcode in OPCODES {
        for inst in editor.with_opcode(opcode) {
            if let Some(plan) = Plan::of(editor, inst, None) {
                plans.push(plan);
            }
        }
    }
    for call in glsl_calls(editor, has_integers) {
        plans.extend(Plan::of(editor, call.inst, Some(call.function)));
    }
    plans.into_iter().try_for_each(|it| it.carry_out(editor))
}

/// The width and signedness of an integer type, or of a vector's components.
type Integer = (u32, bool);

fn integer(module: &LiveModule, ty: Id) -> Option<Integer> {
    let element = match module.ty(ty)? {
        Type::Vector { element, .. } => module.ty(element)?,
        scalar => scalar,
    };
    match element {
        Type::Int { width, is_signed } => Some((width, is_signed)),
        _ => None,
    }
}

/// The conversions that one instruction needs.
struct Plan {
    inst: Inst,
    /// The position of each operand to convert among the instruction's operand words.
    operands: Vec<(usize, Integer)>,
    result: Option<Integer>,
}

impl Plan {
    /// `None` if the instruction needs no conversion.
    fn of(module: &LiveModule, inst: Inst, function: Option<Glsl>) -> Option<Self> {
        let (instruction, facts) = (module.get(inst), module.facts(inst));
        // An extended instruction starts with its set and its number.
        let first = if function.is_some() { 2 } else { 0 };
        let ids = instruction
            .operand_words()
            .get(first..)?
            .iter()
            .map(|&it| Id(it));
        let integer_of = |id: Id| integer(module, module.type_of(id)?);
        let (opcode, result) = (
            instruction.opcode(),
            integer(module, instruction.result_type()?),
        );

        let by_opcode = facts.operand_signedness(0).or(facts.result_signedness());
        let is_signed = match by_opcode.filter(|_| function != Some(Glsl::Ldexp)) {
            _ if function.is_some_and(is_packing) => false,
            Some(signedness) => signedness == Signedness::Signed,
            // A comparison takes the type of an operand that is not constant, since a constant is converted for free.
            None => {
                let operand = || ids.clone().min_by_key(|&it| module.constant(it).is_some());
                result
                    .or_else(|| integer_of(operand()?))
                    .is_some_and(|it| it.1)
            }
        };
        let conversion = |(position, id): (usize, Id)| {
            let wanted = match role(opcode, function, position) {
                Role::Other => return None,
                Role::Value => (integer_of(id)?.0, is_signed),
                Role::Count { is_signed } => (32, is_signed),
            };
            (integer_of(id)? != wanted).then_some((first + position, wanted))
        };
        let operands: Vec<_> = ids.clone().enumerate().filter_map(conversion).collect();
        // WGSL counts bits in the type of the operand.
        let counts = opcode == Opcode::BitCount;
        let counted = ids.clone().next().filter(|_| counts).and_then(integer_of);
        let working = result.map(|it| (counted.unwrap_or(it).0, is_signed));
        (!operands.is_empty() || working != result).then(|| Self {
            inst,
            operands,
            result: working.filter(|_| working != result),
        })
    }

    fn carry_out(self, editor: &mut Editor<'_>) -> Result<()> {
        let old = editor.get(self.inst);
        let (opcode, ty) = (old.opcode(), old.result_type());
        let mut words = old.operand_words().to_vec();
        let mut cursor = editor.before(self.inst)?;
        for (position, (width, is_signed)) in self.operands {
            let operand = Id(words[position]);
            let like = cursor.type_of(operand).expect("the plan has seen its type");
            let wanted = cursor.integers_like(like, width, is_signed)?;
            words[position] = cursor.convert_integers(wanted, operand)?.0;
        }
        let Some((ty, (width, is_signed))) = ty.zip(self.result) else {
            return Ok(cursor.replace(self.inst, opcode, &words)?);
        };
        let working = cursor.integers_like(ty, width, is_signed)?;
        let value = cursor.ins().raw(opcode, Some(working), &words)?;
        let value = cursor.convert_integers(ty, value.expect("it was given a type"))?;
        editor.rewrite(self.inst)?.copy_object(ty, value)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::LAST_PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn operands_and_results_take_the_signedness_of_their_opcode() {
        let source = "%glsl = OpExtInstImport \"GLSL.std.450\"
            %int = OpTypeInt 32 1
            %float = OpTypeFloat 32
            %two = OpConstant %int 2
            %to_uint = OpTypePointer Function %uint
            %entry = OpLabel
            %cell = OpVariable %to_uint Function
            %x = OpLoad %uint %cell
            %quotient = OpSDiv %uint %x %two
            %sum = OpIAdd %uint %x %two
            %shifted = OpShiftLeftLogical %uint %x %two
            %highest = OpExtInst %int %glsl !75 %x
            %real = OpConvertSToF %float %x
            %unchanged = OpIMul %uint %x %x
            OpReturn";
        assert_effect!(source, &mut Session::default(), LAST_PASSES);
    }
}
