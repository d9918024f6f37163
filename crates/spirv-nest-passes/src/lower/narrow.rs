//! Replaces 8- and 16-bit integers, which WGSL lacks, with 32-bit ones of the same signedness.
//!
//! Each widened value is kept **extended**: a signed one has copies of its sign in its new bits, and an unsigned one
//! has zeroes. SPIR-V stores narrow literals in that form already, so constants and the cases of a switch stay as they
//! are. An instruction then needs at most two fixes: an operand is extended anew if the opcode gives it the other
//! signedness, and the result is extended if it may have overflowed.
//!
//! Buffers hold no narrow integers by now, since [`memory`](super::memory) views those as words.

use spirv_nest::{
    Capability, Cursor, Decoration, Editor, Glsl, Id, Inst, LiveModule, Opcode, Scalar, Signedness,
    StorageClass, Type, op,
};

use super::code::{Formula, Numbers, Result, variables_in};
use super::{HostChange, Session};

/// The width and the signedness of a narrow integer.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Narrow {
    width: u32,
    is_signed: bool,
}

impl Narrow {
    /// `None` unless `ty` is a narrow integer or a vector of them.
    fn of(module: &LiveModule, ty: Id) -> Option<Self> {
        match module.type_table().scalar_of(ty)? {
            Type::Int {
                width: width @ (8 | 16),
                is_signed,
            } => Some(Self { width, is_signed }),
            _ => None,
        }
    }
}

/// Whether the type `ty` has a narrow integer anywhere inside it.
pub(super) fn holds_narrow(module: &LiveModule, ty: Id) -> bool {
    module.holds(ty, &|_, it| matches!(it, Type::Int { width: ..32, .. }))
}

fn narrow_types(module: &LiveModule) -> impl Iterator<Item = (Id, Narrow)> {
    let declarations = module.with_opcode(Opcode::TypeInt).map(|it| module.get(it));
    // Word 2 is the width.
    let ids = declarations
        .filter(|it| it.word(2) < Some(32))
        .filter_map(|it| it.result_id());
    ids.filter_map(|it| Some((it, Narrow::of(module, it)?)))
}

/// Lets the other passes compute with the narrow integers of a module that may only load and store them.
pub(super) fn allow_arithmetic(editor: &mut Editor<'_>, _: &mut Session) -> Result<()> {
    if narrow_types(editor).next().is_some() {
        editor.globals().add_capability(Capability::Int8);
        editor.globals().add_capability(Capability::Int16);
    }
    Ok(())
}

pub(super) fn widen(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    let types: Vec<(Id, Narrow)> = narrow_types(editor).collect();
    if types.is_empty() {
        return Ok(());
    }
    // Remove the operations on narrow specialization constants, which functions compute by now. After
    // widening, a conversion among them would be invalid, since its two widths would be equal.
    for inst in editor.declarations().into_iter().rev() {
        if any_of!(editor.opcode(inst), Opcode: SpecConstantOp SpecConstantComposite)
            && let Some(id) = editor
                .get(inst)
                .result_id()
                .filter(|&it| !editor.is_used(it))
            && !editor.is_decorated(id, Decoration::BuiltIn)
        {
            editor.globals().remove_declaration(id)?;
        }
    }
    let mut shared = variables_in(editor, |it| it == StorageClass::Workgroup).into_iter();
    if shared
        .any(|it| editor.is_used(it.id) && it.pointee.is_some_and(|ty| holds_narrow(editor, ty)))
    {
        session.report(HostChange::WidenedWorkgroupMemory);
    }
    let code = (editor.functions().into_iter()).flat_map(|it| editor.instructions(it));
    let plans: Vec<Plan> = code
        .filter_map(|it| Plan::of(editor, it, session))
        .collect();
    for (old, Narrow { is_signed, .. }) in types {
        let new = editor.type_id(Type::Int {
            width: 32,
            is_signed,
        })?;
        editor.globals().replace_type(old, new)?;
    }
    plans.into_iter().try_for_each(|it| it.carry_out(editor))
}

/// Whether an instruction only passes its operands on, or uses them as indexes.
fn only_moves(opcode: Opcode) -> bool {
    any_of!(opcode, Opcode: Function FunctionParameter FunctionCall ReturnValue Switch Phi Undef Variable Load Store
        AccessChain InBoundsAccessChain CopyObject CopyLogical Select CompositeConstruct CompositeExtract
        CompositeInsert VectorShuffle VectorExtractDynamic VectorInsertDynamic GroupNonUniformBroadcast
        GroupNonUniformBroadcastFirst GroupNonUniformShuffle GroupNonUniformShuffleXor GroupNonUniformShuffleUp
        GroupNonUniformShuffleDown GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap)
}

fn is_conversion(opcode: Opcode) -> bool {
    any_of!(opcode, Opcode: UConvert SConvert Bitcast)
}

/// The fixes that one instruction needs.
struct Plan {
    inst: Inst,
    /// The operands to extend anew, by their position among the instruction's operand words.
    operands: Vec<(usize, Narrow)>,
    /// How to extend the result, if it needs that.
    result: Option<Narrow>,
}

impl Plan {
    /// `None` if the instruction is right as it is.
    fn of(module: &LiveModule, inst: Inst, session: &mut Session) -> Option<Self> {
        let (instruction, facts) = (module.get(inst), module.facts(inst));
        let (opcode, ty) = (instruction.opcode(), instruction.result_type());
        let result = ty.and_then(|it| Narrow::of(module, it));
        // A vertex attribute may be wider than the input that takes it.
        if let Some(op::Load {
            id, ty, pointer, ..
        }) = instruction.decode()
            && module.class_of(pointer) == Some(StorageClass::Input)
            && holds_narrow(module, ty)
        {
            if result.is_none() {
                session.refuse(
                    "a load of a whole array or struct of 16-bit inputs",
                    Some(id),
                );
            }
            return Some(Self {
                inst,
                operands: Vec::new(),
                result,
            });
        }
        if only_moves(opcode) || facts.is_debug_info() {
            return None;
        }

        let first_word = instruction.words().len() - instruction.operand_words().len();
        let narrow = module.operands(inst).flatten().filter_map(|operand| {
            let kind = Narrow::of(module, module.type_of(operand.id()?)?)?;
            Some((operand.index() - first_word, kind))
        });
        let narrow: Vec<(usize, Narrow)> = narrow.collect();
        if narrow.is_empty() && result.is_none() {
            return None;
        }
        // An extended instruction starts with its set and its number.
        let skipped = if opcode == Opcode::ExtInst { 2 } else { 0 };
        let widens = narrow
            .first()
            .is_some_and(|it| result.is_none_or(|result| result.width > it.1.width));
        let as_opcode_reads = |&(position, kind): &(usize, Narrow)| {
            let is_signed = match opcode {
                _ if is_conversion(opcode) && !widens => return None,
                Opcode::IEqual | Opcode::INotEqual => narrow[0].1.is_signed,
                Opcode::BitCount => false,
                _ => {
                    facts.operand_signedness(position.checked_sub(skipped)?)? == Signedness::Signed
                }
            };
            (is_signed != kind.is_signed).then_some((position, Narrow { is_signed, ..kind }))
        };
        let stays_extended = |result: &Narrow| {
            let has_own_sign = (facts.result_signedness())
                .is_some_and(|it| (it == Signedness::Signed) == result.is_signed);
            match (opcode, module.glsl(inst)) {
                (Opcode::BitwiseAnd | Opcode::BitwiseOr | Opcode::BitwiseXor, _) => {
                    narrow.iter().all(|it| it.1 == *result)
                }
                (Opcode::UConvert | Opcode::SConvert, _) => widens && has_own_sign,
                (_, Some(function)) => has_own_sign && function != Glsl::SAbs,
                _ => {
                    has_own_sign
                        && any_of!(opcode, Opcode: UDiv UMod SRem ShiftRightLogical ShiftRightArithmetic)
                }
            }
        };
        let plan = Self {
            inst,
            operands: narrow.iter().filter_map(as_opcode_reads).collect(),
            result: result.filter(|it| !stays_extended(it)),
        };
        (is_conversion(opcode) || !plan.operands.is_empty() || plan.result.is_some())
            .then_some(plan)
    }

    fn carry_out(self, editor: &mut Editor<'_>) -> Result<()> {
        let old = editor.get(self.inst);
        let (opcode, ty, mut words) = (
            old.opcode(),
            old.result_type(),
            old.operand_words().to_vec(),
        );
        let mut code = editor.before(self.inst)?;
        for (position, kind) in self.operands {
            words[position] = extend(&mut code, Id(words[position]), kind)?.0;
        }
        let is_word = |ty: Option<Id>| {
            matches!(
                ty.and_then(|it| code.type_table().scalar_of(it)),
                Some(Type::Int { width: 32, .. })
            )
        };
        let source = (words.first().map(|&it| Id(it)))
            .filter(|&it| is_conversion(opcode) && is_word(ty) && is_word(code.type_of(it)));
        let Some(ty) = ty.filter(|_| source.is_some() || self.result.is_some()) else {
            return Ok(code.replace(self.inst, opcode, &words)?);
        };
        let mut value = match source {
            Some(source) => code.convert_integers(ty, source)?,
            None => (code.ins().raw(opcode, Some(ty), &words)?).expect("it was given a type"),
        };
        if let Some(kind) = self.result {
            if opcode == Opcode::BitReverse {
                value =
                    code.apply_to(Opcode::ShiftRightLogical, value, (32 - kind.width).into())?;
            }
            value = extend(&mut code, value, kind)?;
        }
        editor.rewrite(self.inst)?.copy_object(ty, value)?;
        Ok(())
    }
}

/// Extends the low bits of 32-bit integers over the others. The type stays as it is.
fn extend(code: &mut Cursor<'_>, value: Id, Narrow { width, is_signed }: Narrow) -> Result {
    let narrowed = |it: Scalar| Scalar::new(Type::Int { width, is_signed }, it.bits());
    match code.scalar(value).and_then(narrowed) {
        Some(known) if is_signed => code.bits_like(value, known.signed().cast_unsigned()),
        Some(known) => code.bits_like(value, known.bits()),
        None if is_signed => {
            let (offset, count) = (code.uint(0)?, code.uint(width)?);
            code.apply(Opcode::BitFieldSExtract, &[value, offset, count])
        }
        None => code.apply_to(Opcode::BitwiseAnd, value, (1 << width) - 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn bytes_are_computed_as_words() {
        let source = "OpCapability Int8
            %byte = OpTypeInt 8 0
            %bytes = OpTypeVector %byte 2
            %uints = OpTypeVector %uint 2
            %large = OpConstant %byte 200
            %to_bytes = OpTypePointer Workgroup %bytes
            %shared = OpVariable %to_bytes Workgroup
            %entry = OpLabel
            %both = OpLoad %bytes %shared
            %first = OpCompositeExtract %byte %both 0
            %sum = OpIAdd %byte %first %large
            %is_less = OpSLessThan %bool %sum %large
            %half = OpShiftRightLogical %byte %sum %n
            %wide = OpUConvert %uints %both
            OpReturn";
        let mut session = Session::default();
        assert_effect!(source, &mut session, PASSES);
        assert_eq!(session.changes, [HostChange::WidenedWorkgroupMemory]);
    }
}
