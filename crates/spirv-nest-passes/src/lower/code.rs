//! Shorthands for the passes that replace an instruction with a formula.

use std::collections::BTreeMap;

use smallvec::SmallVec;
use spirv_nest::{
    Cursor, Editor, ExecutionModel, Glsl, Id, Inst, LiveModule, Opcode, StorageClass, Type,
    Variable, op,
};

use super::Session;
use crate::{PassError, Set};

pub(super) type Result<T = Id> = std::result::Result<T, PassError>;

/// The error for an operand whose type does not fit its instruction.
pub(crate) fn ill_typed(id: Id) -> PassError {
    PassError::Unfit(format!(
        "the module is invalid: {id} does not have the type that its use requires"
    ))
}

/// Questions about scalars and vectors. Each fails on a module whose types are wrong.
pub(super) trait Numbers {
    fn type_id_of(&self, value: Id) -> Result;
    /// The component type of a scalar or vector type, and the number of components.
    fn components(&self, ty: Id) -> Result<(Id, u32)>;
    /// The bits in each component of a type of numbers.
    fn width(&self, ty: Id) -> Result<u32>;
    /// The type of each part of a composite type, the components of a vector included.
    fn parts_of(&self, ty: Id) -> Option<Vec<Id>>;
    /// Whether `is_wanted` accepts the type `ty` or one of the types inside it.
    fn holds(&self, ty: Id, is_wanted: &dyn Fn(Id, Type<'_>) -> bool) -> bool;
}

impl Numbers for LiveModule {
    fn type_id_of(&self, value: Id) -> Result {
        self.type_of(value).ok_or_else(|| ill_typed(value))
    }

    fn components(&self, ty: Id) -> Result<(Id, u32)> {
        match self.ty(ty) {
            Some(Type::Vector { element, count }) => Ok((element, count)),
            Some(Type::Bool | Type::Int { .. } | Type::Float { .. }) => Ok((ty, 1)),
            _ => Err(ill_typed(ty)),
        }
    }

    fn width(&self, ty: Id) -> Result<u32> {
        match self.type_table().scalar_of(ty) {
            Some(Type::Int { width, .. } | Type::Float { width, .. })
                if matches!(width, 8 | 16 | 32 | 64) =>
            {
                Ok(width)
            }
            _ => Err(ill_typed(ty)),
        }
    }

    fn parts_of(&self, ty: Id) -> Option<Vec<Id>> {
        match self.ty(ty)? {
            Type::Vector { element, count } => Some(vec![element; count as usize]),
            _ => self.type_table().parts(ty),
        }
    }

    fn holds(&self, ty: Id, is_wanted: &dyn Fn(Id, Type<'_>) -> bool) -> bool {
        let (mut pending, mut seen) = (vec![ty], Set::default());
        while let Some(id) = pending.pop() {
            match self.ty(id).filter(|_| seen.insert(id)) {
                Some(ty) if is_wanted(id, ty) => return true,
                Some(Type::Struct { members }) => pending.extend(members.iter()),
                ty => pending.extend(ty.and_then(|it| it.part(0))),
            }
        }
        false
    }
}

/// Builds instructions whose result type follows from their operands.
pub(super) trait Formula {
    /// An instruction whose result has the type of its first operand.
    fn apply(&mut self, opcode: Opcode, operands: &[Id]) -> Result;
    /// A function of GLSL.std.450 whose result has the type of its first operand.
    fn call(&mut self, function: Glsl, operands: &[Id]) -> Result;
    /// Like [`apply`](Self::apply), with a constant that has `bits` in each component as the second operand.
    fn apply_to(&mut self, opcode: Opcode, value: Id, bits: u64) -> Result;
    /// An instruction that gives a bool for each component of its first operand.
    fn test(&mut self, opcode: Opcode, operands: &[Id]) -> Result;
    /// Like [`test`](Self::test), against a constant.
    fn test_against(&mut self, opcode: Opcode, value: Id, bits: u64) -> Result;
    fn choose(&mut self, condition: Id, if_true: Id, if_false: Id) -> Result;
    /// The constant with the type of `like` that has `bits` in each component.
    fn bits_like(&mut self, like: Id, bits: u64) -> Result;
    /// The float constant with the type of `like` that has `value` in each component.
    fn float_like(&mut self, like: Id, value: f64) -> Result;
    /// The type of integers with the shape of the type `like`.
    fn integers_like(&mut self, like: Id, width: u32, is_signed: bool) -> Result;
    /// `value` with the same bits in the type `ty`.
    fn reinterpret(&mut self, ty: Id, value: Id) -> Result;
    /// The floats of `value` at another width.
    fn resize_floats(&mut self, value: Id, width: u32) -> Result;
    /// The integers of `value` in the integer type `ty`. Narrower ones are extended as `ty` says.
    fn convert_integers(&mut self, ty: Id, value: Id) -> Result;
    /// One part of a composite value. A scalar is its own only part.
    fn part(&mut self, value: Id, index: u32) -> Result;
    /// The value of the type `ty` that has these parts.
    fn assemble(&mut self, ty: Id, parts: &[Id]) -> Result;
    /// A vector with the shape of the type `like` that has `scalar` in each component.
    fn splat(&mut self, like: Id, scalar: Id) -> Result;
    /// The constant vector of these unsigned words, or the scalar if there is only one.
    fn uints(&mut self, numbers: &[u32]) -> Result;
    /// The value of a variable, or of whatever else `pointer` points to.
    fn read(&mut self, pointer: Id) -> Result;
}

impl Formula for Cursor<'_> {
    fn apply(&mut self, opcode: Opcode, operands: &[Id]) -> Result {
        let ty = self.type_id_of(operands[0])?;
        Ok(self.ins().with_ids(opcode, ty, operands)?)
    }

    fn call(&mut self, function: Glsl, operands: &[Id]) -> Result {
        let ty = self.type_id_of(operands[0])?;
        Ok(self.ins().glsl(ty, function, operands)?)
    }

    fn apply_to(&mut self, opcode: Opcode, value: Id, bits: u64) -> Result {
        let constant = self.bits_like(value, bits)?;
        self.apply(opcode, &[value, constant])
    }

    fn test(&mut self, opcode: Opcode, operands: &[Id]) -> Result {
        let (boolean, like) = (self.bool_type()?, self.type_id_of(operands[0])?);
        let ty = self.type_shaped_like(boolean, like)?;
        Ok(self.ins().with_ids(opcode, ty, operands)?)
    }

    fn test_against(&mut self, opcode: Opcode, value: Id, bits: u64) -> Result {
        let constant = self.bits_like(value, bits)?;
        self.test(opcode, &[value, constant])
    }

    fn choose(&mut self, condition: Id, if_true: Id, if_false: Id) -> Result {
        let ty = self.type_id_of(if_true)?;
        Ok(self.ins().select(ty, condition, if_true, if_false)?)
    }

    fn bits_like(&mut self, like: Id, bits: u64) -> Result {
        let ty = self.type_id_of(like)?;
        Ok(self.constant_with_bits(ty, bits)?)
    }

    fn float_like(&mut self, like: Id, value: f64) -> Result {
        let bits = match self.width(self.type_id_of(like)?)? {
            16 => half::f16::from_f64(value).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        self.bits_like(like, bits)
    }

    fn integers_like(&mut self, like: Id, width: u32, is_signed: bool) -> Result {
        let element = self.type_id(Type::Int { width, is_signed })?;
        Ok(self.type_shaped_like(element, like)?)
    }

    fn reinterpret(&mut self, ty: Id, value: Id) -> Result {
        if self.type_of(value) == Some(ty) {
            return Ok(value);
        }
        Ok(self.ins().bitcast(ty, value)?)
    }

    fn resize_floats(&mut self, value: Id, width: u32) -> Result {
        let (old, encoding) = (self.type_id_of(value)?, None);
        if self.width(old)? == width {
            return Ok(value);
        }
        let element = self.type_id(Type::Float { width, encoding })?;
        let ty = self.type_shaped_like(element, old)?;
        Ok(self.ins().f_convert(ty, value)?)
    }

    fn convert_integers(&mut self, ty: Id, value: Id) -> Result {
        let old = self.type_id_of(value)?;
        if old == ty {
            return Ok(value);
        }
        let Some(Type::Int { width, is_signed }) = self.type_table().scalar_of(ty) else {
            return Err(ill_typed(ty));
        };
        let old_width = self.width(old)?;
        if let Some(scalar) = self.scalar(value) {
            let bits = match is_signed {
                true => scalar.signed().cast_unsigned(),
                false => scalar.bits(),
            };
            return Ok(self.constant_with_bits(ty, bits)?);
        }
        let same_width = self.integers_like(ty, old_width, is_signed)?;
        let value = self.reinterpret(same_width, value)?;
        Ok(match is_signed {
            _ if old_width == width => value,
            true => self.ins().s_convert(ty, value)?,
            false => self.ins().u_convert(ty, value)?,
        })
    }

    fn part(&mut self, value: Id, index: u32) -> Result {
        match self
            .value_type(value)
            .and_then(|it| it.part(index as usize))
        {
            Some(ty) => Ok(self.ins().composite_extract(ty, value, &[index])?),
            None => Ok(value),
        }
    }

    fn assemble(&mut self, ty: Id, parts: &[Id]) -> Result {
        match parts {
            &[only] if self.type_of(only) == Some(ty) => Ok(only),
            _ => Ok(self.ins().composite_construct(ty, parts)?),
        }
    }

    fn splat(&mut self, like: Id, scalar: Id) -> Result {
        let (element, count) = (self.type_id_of(scalar)?, self.components(like)?.1);
        let ty = self.type_shaped_like(element, like)?;
        self.assemble(ty, &vec![scalar; count as usize])
    }

    fn uints(&mut self, numbers: &[u32]) -> Result {
        if let &[only] = numbers {
            return Ok(self.uint(only)?);
        }
        let (element, count) = (self.uint_type()?, numbers.len() as u32);
        let ty = self.type_id(Type::Vector { element, count })?;
        let parts = numbers.iter().map(|&it| Ok(self.uint(it)?.0));
        let parts = parts.collect::<Result<Vec<u32>>>()?;
        Ok(self.declare_constant(Opcode::ConstantComposite, ty, &parts)?)
    }

    fn read(&mut self, pointer: Id) -> Result {
        let ty = self.pointee(pointer).ok_or_else(|| ill_typed(pointer))?;
        Ok(self.ins().load(ty, pointer, op::Mask::NONE)?)
    }
}

/// Replaces the result of `inst` with the value that `formula` computes. The new code goes before `inst`.
pub(super) fn replace(
    editor: &mut Editor<'_>,
    inst: Inst,
    formula: impl FnOnce(&mut Cursor<'_>) -> Result,
) -> Result<()> {
    let value = formula(&mut editor.before(inst)?)?;
    let ty = editor.type_id_of(value)?;
    editor.rewrite(inst)?.copy_object(ty, value)?;
    Ok(())
}

/// The instructions in each function that use `id`, other than debug information.
pub(super) fn users_by_function(module: &LiveModule, id: Id) -> BTreeMap<Id, Vec<Inst>> {
    let mut users: BTreeMap<Id, Vec<Inst>> = BTreeMap::new();
    for user in module
        .users(id)
        .into_iter()
        .filter(|&it| !module.facts(it).is_debug_info())
    {
        if let Some(function) = module.function_of(user) {
            users.entry(function).or_default().push(user);
        }
    }
    users
}

/// Makes `users`, which are in `function`, use `new` in place of `old`. Unless one is a phi or a branch, this takes
/// no time for the uses of `old` in other functions.
pub(super) fn replace_in_function(
    editor: &mut Editor<'_>,
    function: Id,
    users: &[Inst],
    [old, new]: [Id; 2],
) -> Result<()> {
    if users
        .iter()
        .any(|&it| any_of!(editor.opcode(it), Opcode: Phi BranchConditional Switch Variable))
    {
        return Ok(editor.edit_function(function, |edit| edit.replace_uses(old, new))?);
    }
    for &user in users {
        match editor
            .label_of(user)
            .filter(|_| editor.opcode(user) == Opcode::ReturnValue)
        {
            Some(label) => editor.set_return_value(label, new)?,
            None => editor.replace_operand(user, old, new)?,
        }
    }
    Ok(())
}

/// Gets or makes the function called `name` that returns `formula` of its parameters. There is one for
/// each type of the first parameter.
pub(super) fn helper(
    (editor, session): (&mut Editor<'_>, &mut Session),
    name: &'static str,
    result: Id,
    params: &[(&str, Id)],
    formula: impl FnOnce(&mut Cursor<'_>, &[Id]) -> Result,
) -> Result {
    let key = (name, params[0].1);
    if let Some(&function) = session.helpers.get(&key)
        && editor.type_of(function) == Some(result)
    {
        return Ok(function);
    }
    let types: Vec<Id> = params.iter().map(|it| it.1).collect();
    let function = editor.add_function(result, &types, |function| {
        let (entry, ids) = (function.entry(), function.params().to_vec());
        let value = formula(&mut function.append_to(entry)?, &ids)?;
        Ok::<_, PassError>(function.end(entry, Opcode::ReturnValue, &[value.0])?)
    })?;
    editor.globals().set_name(function, name)?;
    for (id, param) in editor.params(function).into_iter().zip(params) {
        editor.globals().set_name(id, param.0)?;
    }
    session.helpers.insert(key, function);
    Ok(function)
}

/// Replaces `inst` with a call of a [`helper`], whose parameters are named and typed as `arguments` are.
pub(super) fn replace_by_helper(
    (editor, session): (&mut Editor<'_>, &mut Session),
    inst: Inst,
    name: &'static str,
    arguments: &[(&str, Id)],
    formula: impl FnOnce(&mut Cursor<'_>, &[Id]) -> Result,
) -> Result<()> {
    let result = (editor.get(inst).result_type()).expect("only a value is replaced by a call");
    let params = arguments
        .iter()
        .map(|&(name, id)| Ok((name, editor.type_id_of(id)?)));
    let params = params.collect::<Result<Vec<_>>>()?;
    let function = helper((editor, session), name, result, &params, formula)?;
    let ids: Vec<Id> = arguments.iter().map(|it| it.1).collect();
    editor
        .rewrite(inst)?
        .function_call(result, function, &ids)?;
    Ok(())
}

/// An instruction of GLSL.std.450.
pub(super) struct GlslCall {
    pub(super) inst: Inst,
    pub(super) function: Glsl,
    pub(super) ty: Id,
    pub(super) operands: op::List<Id>,
}

/// The instructions of GLSL.std.450 that `is_wanted` accepts.
pub(super) fn glsl_calls(module: &LiveModule, is_wanted: impl Fn(Glsl) -> bool) -> Vec<GlslCall> {
    let decode = |inst: Inst| {
        // Word 4 is the number of the function. Most are ruled out by it, without a lookup of their set.
        let function = Some(Glsl(module.get(inst).word(4)?)).filter(|&it| is_wanted(it))?;
        let op::ExtInst { ty, operands, .. } = module.glsl(inst).and(module.decode(inst))?;
        Some(GlslCall {
            inst,
            function,
            ty,
            operands,
        })
    };
    let mut calls = Vec::new();
    for inst in module.with_opcode(Opcode::ExtInst) {
        if let Some(call) = decode(inst) {
            calls.push(call);
        }
    }
    calls
}

/// Each instruction that has one of `opcodes` and `N` operands, with its opcode, result type and operands.
pub(super) fn with_operands<const N: usize>(
    module: &LiveModule,
    opcodes: &[Opcode],
) -> Vec<(Inst, Opcode, Id, [Id; N])> {
    let decode = |inst: Inst| {
        let found = module.get(inst);
        Some((
            inst,
            found.opcode(),
            found.result_type()?,
            found.operand_ids()?,
        ))
    };
    let mut all = Vec::new();
    for &opcode in opcodes {
        for inst in module.with_opcode(opcode) {
            if let Some(found) = decode(inst) {
                all.push(found);
            }
        }
    }
    all
}

/// The global variables of some storage classes, in the order of [`LiveModule::variables`]. It decodes no others.
pub(super) fn variables_in(
    module: &LiveModule,
    is_wanted: impl Fn(StorageClass) -> bool,
) -> SmallVec<[Variable; 8]> {
    let (mut insts, mut variables) = (SmallVec::<[Inst; 16]>::new(), SmallVec::new());
    for opcode in [Opcode::Variable, Opcode::UntypedVariableKHR] {
        for inst in module.with_opcode(opcode) {
            let has_class = || {
                module
                    .get(inst)
                    .word(3)
                    .map(StorageClass)
                    .is_some_and(&is_wanted)
            };
            if module.is_global(inst) && has_class() {
                insts.push(inst);
            }
        }
    }
    insts.sort_unstable();
    for &inst in &insts {
        if let Some(variable) = module.get(inst).id(2).and_then(|it| module.variable(it)) {
            variables.push(variable);
        }
    }
    variables
}

/// The stage of each entry point.
pub(super) fn stages(module: &LiveModule) -> impl Iterator<Item = ExecutionModel> {
    let entry_points = module.with_opcode(Opcode::EntryPoint);
    entry_points.filter_map(|it| module.get(it).word(1).map(ExecutionModel))
}
