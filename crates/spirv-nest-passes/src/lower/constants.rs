//! Keeps constants from being evaluated when a shader or a pipeline is made.
//!
//! WGSL evaluates each expression of constants and overrides ahead of time, even in code that never runs,
//! and takes an overflow, an infinity or a NaN for an error. It does the same for a constant divisor of zero,
//! and for a constant shift or index that is out of range. SPIR-V only leaves such a result undefined, if at
//! all. So an operand that may cause such an error goes through a function that returns its argument, which
//! no compiler may evaluate, and every driver inlines.

use std::collections::BTreeSet;

use smallvec::{SmallVec, smallvec};
use spirv_nest::{Constant, Editor, Glsl, Id, Inst, LiveModule, Opcode, Scalar, Type, op};

use super::code::{Formula, Numbers, Result, helper, replace_in_function, users_by_function};
use super::{Dialect, Session, initializers};
use crate::{Map, Set};

pub(super) fn defer(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    compute_unspellable(editor, session)?;
    if editor.has_opcode(Opcode::SpecConstantComposite) {
        pick_parts(editor)?;
    }
    if Survey::new(editor).finds_nothing() {
        return Ok(());
    }
    let (mut survey, mut hazards) = (Survey::new(editor), Vec::new());
    for function in editor.functions() {
        for inst in editor.instructions(function) {
            if may_matter(editor.opcode(inst)) {
                survey.visit(inst, &mut |position| hazards.push((inst, position)));
            }
        }
    }
    for (inst, position) in hazards {
        let mut words = editor.get(inst).operand_words().to_vec();
        let operand = Id(words[position]);
        let ty = editor.type_id_of(operand)?;
        let function = identity((editor, session), ty)?;
        words[position] = (editor.before(inst)?.ins())
            .function_call(ty, function, &[operand])?
            .0;
        let opcode = editor.opcode(inst);
        editor.replace(inst, opcode, &words)?;
    }
    Ok(())
}

/// Replaces each extraction from a list of constants, such as the workgroup size, with the part itself.
fn pick_parts(editor: &mut Editor<'_>) -> Result<()> {
    for (
        inst,
        op::CompositeExtract {
            ty,
            composite,
            indexes,
            ..
        },
    ) in editor.find_all()
    {
        let part = indexes.iter().try_fold(composite, |whole, &index| {
            let list = editor
                .definition(whole)
                .filter(|it| it.opcode() == Opcode::SpecConstantComposite)?;
            list.operand_words().get(index as usize).map(|&it| Id(it))
        });
        if let Some(part) = part.filter(|&it| editor.type_of(it) == Some(ty)) {
            editor.rewrite(inst)?.copy_object(ty, part)?;
        }
    }
    Ok(())
}

/// Whether an instruction with this opcode may have an operand that must be deferred to run time. It is false
/// for declarations, and for the most common instructions that never do.
fn may_matter(opcode: Opcode) -> bool {
    any_of!(opcode, Opcode: Undef ExtInst)
        || (opcode >= Opcode::AccessChain
            && !any_of!(opcode, Opcode: Decorate MemberDecorate Label Branch))
}

fn identity(both: (&mut Editor<'_>, &mut Session), ty: Id) -> Result {
    helper(both, "at_run_time", ty, &[("value", ty)], |_, it| Ok(it[0]))
}

/// Finds the operands that must not be constant.
struct Survey<'m> {
    module: &'m LiveModule,
    /// The values computed in functions that WGSL treats as constant expressions, since all their operands
    /// are constant.
    derived: Set<Id>,
    /// The values in `derived` that depend on an override.
    overridable: Set<Id>,
    has_overrides: bool,
}

impl<'m> Survey<'m> {
    fn new(module: &'m LiveModule) -> Self {
        Self {
            module,
            derived: Set::default(),
            overridable: Set::default(),
            has_overrides: opcodes![SpecConstant SpecConstantTrue SpecConstantFalse]
                .iter()
                .any(|&it| module.has_opcode(it)),
        }
    }

    /// Whether the pass has nothing to do: no function computes a constant expression, or has an operand to
    /// defer. This is a fast check. Until something is found the order of instructions does not matter, so it
    /// searches by opcode and skips most of them.
    fn finds_nothing(mut self) -> bool {
        let (module, mut has_hazard) = (self.module, false);
        for opcode in module.opcodes().into_iter().filter(|&it| may_matter(it)) {
            for inst in module
                .with_opcode(opcode)
                .filter(|&it| !module.is_global(it))
            {
                self.visit(inst, &mut |_| has_hazard = true);
            }
            if has_hazard || !self.derived.is_empty() {
                return false;
            }
        }
        true
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn is_constant(&self, id: Id) -> bool {
        self.module
            .defining(id)
            .is_some_and(|it| match self.module.is_global(it) {
                true => {
                    self.module.opcode(it) != Opcode::Variable
                        && self.module.get(it).result_type().is_some()
                }
                false => !self.derived.is_empty() && self.derived.contains(&id),
            })
    }

    /// Calls `defer` with the position among the operand words of each operand to defer.
    fn visit(&mut self, inst: Inst, defer: &mut dyn FnMut(usize)) -> Option<()> {
        let (module, opcode) = (self.module, self.module.opcode(inst));

        let instruction = module.get(inst);
        let (id, words) = (instruction.result_id()?, instruction.operand_words());
        let (range, function) = match opcode {
            Opcode::AccessChain | Opcode::InBoundsAccessChain => return self.indexes(words, defer),
            Opcode::GroupNonUniformShuffle
            | Opcode::GroupNonUniformShuffleXor
            | Opcode::GroupNonUniformShuffleUp
            | Opcode::GroupNonUniformShuffleDown => {
                return self.may_reach(Id(*words.get(2)?), 128).then(|| defer(2));
            }
            // A projection divides the coordinate by its last component.
            Opcode::ImageSampleProjImplicitLod
            | Opcode::ImageSampleProjExplicitLod
            | Opcode::ImageSampleProjDrefImplicitLod
            | Opcode::ImageSampleProjDrefExplicitLod => {
                return self.is_constant(Id(*words.get(1)?)).then(|| defer(1));
            }
            Opcode::Undef => (0..0, None),
            Opcode::CompositeExtract => (0..1, None),
            Opcode::CompositeInsert | Opcode::VectorShuffle | Opcode::SDot | Opcode::UDot => {
                (0..2, None)
            }
            Opcode::ExtInst => (2..words.len(), Some(module.glsl(inst)?)),
            _ if opcode.facts().is_pure() => (0..words.len(), None),
            _ => return None,
        };
        let (first, operands) = (range.start, words.get(range)?);
        // A shuffle of a single vector often has an undefined value as its second operand, which it does not
        // read.
        let is_needed = |position: usize| {
            opcode != Opcode::VectorShuffle || position == 0 || self.takes_second(words)
        };
        let is_all_constant = (operands.iter().enumerate())
            .all(|(position, &it)| !is_needed(position) || self.is_constant(Id(it)));
        // While naga applies overrides, it also corrupts a function that extracts from any constant
        // composite.
        let takes_apart =
            self.has_overrides && any_of!(opcode, Opcode: CompositeExtract VectorShuffle);
        if is_all_constant && !takes_apart && cannot_fail(module, inst) {
            let is_overridable = |&it: &u32| {
                self.overridable.contains(&Id(it)) || module.spec_constant(Id(it)).is_some()
            };
            let is_scalar = |&it: &u32| {
                module
                    .value_type(Id(it))
                    .is_some_and(|it| it.part(0).is_none())
            };
            if !operands.iter().any(is_overridable) {
                return self.derived.insert(id).then_some(());
            }
            // While naga applies overrides, it corrupts a function that computes with a composite of
            // overrides.
            if opcode == Opcode::CopyObject || operands.iter().all(is_scalar) {
                self.overridable.insert(id);
                return self.derived.insert(id).then_some(());
            }
        }
        let hazard = self.partial_hazard(opcode, function, instruction.result_type()?, operands);
        let position = hazard.or((is_all_constant && !operands.is_empty()).then_some(0))?;
        defer(first + position);
        None
    }

    /// Whether a shuffle takes a component of its second vector.
    fn takes_second(&self, words: &[u32]) -> bool {
        let count = match self.module.value_type(Id(words[0])) {
            Some(Type::Vector { count, .. }) => count,
            _ => 0,
        };
        words[2..].iter().any(|&it| it >= count && it != u32::MAX)
    }

    /// The position of a constant that can cause an error, even if the other operands are not constant.
    fn partial_hazard(
        &self,
        opcode: Opcode,
        function: Option<Glsl>,
        ty: Id,
        operands: &[u32],
    ) -> Option<usize> {
        let width = || u64::from(self.module.width(ty).unwrap_or(0));
        let operand = |position: usize| operands.get(position).map(|&it| Id(it));
        let unless_all = |position: usize, is_safe: &dyn Fn(Scalar) -> bool| {
            let id = operand(position).filter(|&it| self.is_constant(it))?;
            let is_safe = self
                .literals(id)
                .is_some_and(|it| it.into_iter().all(is_safe));
            (!is_safe).then_some(position)
        };
        let unless_pairs = |position: usize, is_safe: &dyn Fn(Scalar, Scalar) -> bool| {
            let ids = [operand(position)?, operand(position + 1)?];
            ids.iter().all(|&it| self.is_constant(it)).then_some(())?;
            let both = self.literals(ids[0]).zip(self.literals(ids[1]));
            let is_safe = both.is_some_and(|(a, b)| a.iter().zip(b).all(|(&a, b)| is_safe(a, b)));
            (!is_safe).then_some(position)
        };
        let fits =
            |offset: Scalar, count: Scalar| offset.bits().saturating_add(count.bits()) <= width();
        match (opcode, function) {
            (Opcode::UDiv | Opcode::SDiv | Opcode::UMod | Opcode::SRem, _) => {
                unless_all(1, &|it| it.bits() != 0)
            }
            (
                Opcode::ShiftLeftLogical | Opcode::ShiftRightLogical | Opcode::ShiftRightArithmetic,
                _,
            ) => unless_all(1, &|it| it.bits() < width()),
            (Opcode::VectorExtractDynamic, _) => {
                let count = self
                    .module
                    .components(self.module.type_of(operand(0)?)?)
                    .ok()?
                    .1;
                unless_all(1, &|it| it.bits() < count.into())
            }
            (Opcode::BitFieldSExtract | Opcode::BitFieldUExtract, _) => unless_pairs(1, &fits),
            (Opcode::BitFieldInsert, _) => unless_pairs(2, &fits),
            (_, Some(Glsl::FClamp)) => unless_pairs(1, &|low, high| low.float() <= high.float()),
            (_, Some(Glsl::SClamp)) => unless_pairs(1, &|low, high| low.signed() <= high.signed()),
            (_, Some(Glsl::UClamp)) => unless_pairs(1, &|low, high| low.bits() <= high.bits()),
            (_, Some(Glsl::SmoothStep)) => unless_pairs(0, &|low, high| low.float() < high.float()),
            // The largest exponent of the narrowest float.
            (_, Some(Glsl::Ldexp)) => unless_all(1, &|it| it.signed() <= 15),
            _ => None,
        }
    }

    /// The components of a constant scalar or vector. `None` if one of them depends on a specialization
    /// constant.
    fn literals(&self, id: Id) -> Option<SmallVec<[Scalar; 4]>> {
        let definition = self.module.definition(id)?;
        match self.module.constant(id) {
            Some(Constant::Scalar(scalar)) => Some(smallvec![scalar]),
            _ if any_of!(definition.opcode(), Opcode: ConstantComposite CompositeConstruct) => {
                let parts = definition.operand_words().iter();
                parts.map(|&it| self.module.scalar(Id(it))).collect()
            }
            _ => None,
        }
    }

    /// The literal of a constant that has one word.
    #[inline]
    fn word_of(&self, id: Id) -> Option<u32> {
        let definition = self.module.definition(id)?;
        match *definition.words() {
            [_, _, _, word] if definition.opcode() == Opcode::Constant => Some(word),
            _ => None,
        }
    }

    /// Whether `id` is a constant that may be `bound` or more. A negative number counts as large.
    fn may_reach(&self, id: Id, bound: u64) -> bool {
        self.word_of(id).is_none_or(|it| u64::from(it) >= bound)
            && self.is_constant(id)
            && (self.module.scalar(id)).is_none_or(|it| it.bits() >= bound)
    }

    /// Finds the constant indexes of an access chain that may be out of bounds.
    fn indexes(&self, words: &[u32], defer: &mut dyn FnMut(usize)) -> Option<()> {
        let module = self.module;
        // Index 0 is always in bounds, and a computed index is not checked ahead of time. Most chains have
        // only those.
        let is_harmless =
            |&index: &u32| self.word_of(Id(index)) == Some(0) || !self.is_constant(Id(index));
        if words.iter().skip(1).all(is_harmless) {
            return None;
        }
        let pointee = module.pointee(Id(*words.first()?))?;
        // Most other chains take one member of a struct.
        if words.len() == 2 && module.opcode(module.defining(pointee)?) == Opcode::TypeStruct {
            return None;
        }
        let mut ty = module.ty(pointee)?;
        for (position, &index) in words.iter().enumerate().skip(1) {
            let is_last = position + 1 == words.len();
            let bound = match ty {
                Type::Struct { .. } if is_last => return None,
                Type::Struct { members } => {
                    ty = module.ty(members.get(module.scalar(Id(index))?.bits() as usize)?)?;
                    continue;
                }
                Type::Vector { count, .. } | Type::Matrix { count, .. } => count.into(),
                // An array whose length is an override has at least one element.
                Type::Array { length, .. } => module.scalar(length).map_or(1, Scalar::bits),
                _ => 1 << 31,
            };
            if self.may_reach(Id(index), bound) {
                defer(position);
            }
            ty = module.ty(ty.part(0).filter(|_| !is_last)?)?;
        }
        None
    }
}

/// Whether evaluating an instruction ahead of time gives the same result as running it, for any operands.
fn cannot_fail(module: &LiveModule, inst: Inst) -> bool {
    let instruction = module.get(inst);
    let scalar = |ty: Option<Id>| module.type_table().scalar_of(ty?);
    let is_integer = |ty: Option<Id>| matches!(scalar(ty), Some(Type::Int { width: 32, .. }));
    let operand_type = || module.type_of(Id(*instruction.operand_words().first()?));
    match instruction.opcode() {
        // naga's SPIR-V writer emits an invalid constant for a vector that is constructed from another
        // vector.
        Opcode::CompositeConstruct => {
            let is_vector = |id: Id| matches!(module.value_type(id), Some(Type::Vector { .. }));
            !instruction.result_id().is_some_and(is_vector)
                || !instruction
                    .operand_words()
                    .iter()
                    .any(|&it| is_vector(Id(it)))
        }
        Opcode::Bitcast => is_integer(instruction.result_type()) && is_integer(operand_type()),
        Opcode::ConvertSToF | Opcode::ConvertUToF => {
            matches!(
                scalar(instruction.result_type()),
                Some(Type::Float { width: 32, .. })
            ) && is_integer(operand_type())
        }
        opcode => {
            opcode.facts().comparison().is_some()
                || any_of!(opcode, Opcode: Undef CopyObject CompositeExtract CompositeInsert
                    VectorShuffle FNegate Not BitwiseAnd BitwiseOr BitwiseXor Any All LogicalNot LogicalAnd
                    LogicalOr LogicalEqual LogicalNotEqual)
        }
    }
}

/// Whether WGSL has no literal for a float. naga's literal for the largest 32-bit float is out of range, and Tint
/// loses the sign of a zero.
fn is_unspellable(value: Scalar, dialect: Dialect) -> bool {
    value.float().is_some_and(|it| {
        !it.is_finite()
            || (it == 0.0 && it.is_sign_negative())
            || (dialect == Dialect::Naga && it.abs() == f64::from(f32::MAX))
    })
}

/// Makes each function compute the infinities and NaNs that it uses, and the composites that hold one.
fn compute_unspellable(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    // The exponent of a large float has all its high bits set, in the last word of its literal. A
    // negative zero has only the sign there.
    let may_be_large = |&inst: &Inst| {
        let last = editor.get(inst).words().last().copied().unwrap_or(0);
        last & 0x7e00_0000 == 0x7e00_0000
            || last & 0xffff_7c00 == 0x7c00
            || matches!(last, 0x8000 | 0x8000_0000)
    };
    let constants = editor.with_opcode(Opcode::Constant).filter(may_be_large);
    let mut pending: Vec<Id> = constants
        .filter_map(|it| editor.get(it).result_id())
        .collect();
    pending.retain(|&id| (editor.scalar(id)).is_some_and(|it| is_unspellable(it, session.dialect)));
    let (mut tainted, mut variables) = (Set::default(), BTreeSet::new());
    while let Some(id) = pending.pop() {
        for user in editor
            .users(id)
            .into_iter()
            .filter(|_| !tainted.contains(&id))
        {
            match (editor.opcode(user), editor.get(user).result_id()) {
                (Opcode::Variable, Some(variable)) => _ = variables.insert(variable),
                (Opcode::ConstantComposite | Opcode::SpecConstantComposite, id) => {
                    pending.extend(id)
                }
                _ => {}
            }
        }
        tainted.insert(id);
    }
    if tainted.is_empty() {
        return Ok(());
    }
    for variable in variables {
        initializers::store_instead(editor, session, variable)?;
    }

    // Each such constant becomes a function that returns it, so that a table of them is written only once.
    let mut makers: Map<Id, Id> = Map::default();
    for inst in editor.declarations() {
        let Some(id) = editor
            .get(inst)
            .result_id()
            .filter(|it| tainted.contains(it))
        else {
            continue;
        };
        let maker = add_maker((editor, session), id, &makers)?;
        makers.insert(id, maker);
        let ty = editor.type_id_of(id)?;
        for (function, users) in users_by_function(editor, id) {
            let start = initializers::start_of(editor, function);
            let value = editor.at(start)?.ins().function_call(ty, maker, &[])?;
            replace_in_function(editor, function, &users, [id, value])?;
        }
    }
    Ok(())
}

/// Adds a function that returns the constant `id`. `makers` has the functions for those of its parts that
/// need one.
fn add_maker(
    (editor, session): (&mut Editor<'_>, &mut Session),
    id: Id,
    makers: &Map<Id, Id>,
) -> Result {
    let (ty, uint) = (editor.type_id_of(id)?, editor.uint_type()?);
    let (value, identity) = (editor.scalar(id), identity((editor, session), uint)?);
    let parts = editor.definition(id).map(|it| it.operand_words().to_vec());
    let maker = editor.add_function(ty, &[], |function| {
        let entry = function.entry();
        let mut code = function.append_to(entry)?;
        let result = if let Some((scalar, real)) = value.zip(value.and_then(Scalar::float)) {
            let bits = match scalar.width() {
                32 => scalar.bits() as u32,
                _ => (real as f32).to_bits(),
            };
            let (bits, float) = (code.uint(bits)?, code.float_type()?);
            let bits = code.ins().function_call(uint, identity, &[bits])?;
            let real = code.reinterpret(float, bits)?;
            code.resize_floats(real, scalar.width())?
        } else {
            let mut parts: Vec<Id> = parts.into_iter().flatten().map(Id).collect();
            for part in &mut parts {
                if let Some(&maker) = makers.get(part) {
                    let ty = code.type_id_of(*part)?;
                    *part = code.ins().function_call(ty, maker, &[])?;
                }
            }
            code.assemble(ty, &parts)?
        };
        Ok::<_, crate::PassError>(function.end(entry, Opcode::ReturnValue, &[result.0])?)
    })?;
    let name = match value.and_then(Scalar::float) {
        Some(f64::INFINITY) => "infinity",
        Some(f64::NEG_INFINITY) => "minus_infinity",
        Some(real) if real.is_nan() => "nan",
        Some(0.0) => "minus_zero",
        _ => "constant",
    };
    editor.globals().set_name(maker, name)?;
    Ok(maker)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::LAST_PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn only_what_can_fail_is_deferred() {
        let source = "OpDecorate %count SpecId 0
            %count = OpSpecConstant %uint 0
            %two = OpConstant %uint 2
            %pair = OpTypeArray %uint %two
            %to_pair = OpTypePointer Function %pair
            %to_uint = OpTypePointer Function %uint
            %entry = OpLabel
            %cells = OpVariable %to_pair Function
            %beyond = OpAccessChain %to_uint %cells %two
            %x = OpLoad %uint %beyond
            %half = OpUDiv %uint %x %two
            %share = OpUDiv %uint %x %count
            %mask = OpNot %uint %two
            %shifted = OpShiftLeftLogical %uint %mask %two
            OpReturn";
        assert_effect!(source, &mut Session::default(), LAST_PASSES);
    }

    #[test]
    fn an_infinity_is_computed() {
        let source = "%float = OpTypeFloat 32
            %vec2 = OpTypeVector %float 2
            %one = OpConstant %float 1.0
            %huge = OpConstant %float !2139095040
            %both = OpConstantComposite %vec2 %one %huge
            %to_vec2 = OpTypePointer Private %vec2
            %nearest = OpVariable %to_vec2 Private %both
            %entry = OpLabel
            %loaded = OpLoad %vec2 %nearest
            OpReturn";
        assert_effect!(source, &mut Session::default(), LAST_PASSES);
    }
}
