//! Decides what becomes of each specialization constant.
//!
//! | It is | Where |
//! |---|---|
//! | An override | It is a scalar with a `SpecId`. For the printer, also an operation on 32-bit integers and bools. |
//! | Computed at run time | It is any other operation, so that its overrides still work |
//! | Fixed at its default, in all its uses | Only a constant may stand there, as for the length of most arrays |

use std::collections::{BTreeMap, BTreeSet, HashSet};

use spirv_nest::analysis::Folding;
use spirv_nest::op::Mask;
use spirv_nest::{
    Constant, Cursor, Decoration, EditError, Editor, ExecutionMode, ExecutionModel, Extent, Id,
    Inst, LiveModule, Module, Opcode, OperandKind, Scalar, StorageClass, Type,
};

use super::code::{replace_in_function, stages, users_by_function};
use super::initializers::start_of;
use super::sampling::samples;
use super::{Dialect, HostChange, Session};
use crate::specialize::constant_of;
use crate::{Map, PassError, Set};

/// The largest id of an override.
const MAX_SPEC_ID: u32 = u16::MAX as u32;
/// How many operations may be repeated in all functions together, beyond one of each.
const MAX_REPEATS: usize = 1024;

/// The operations that the printer writes as overrides.
pub(crate) const OVERRIDE_OPERATIONS: &[Opcode] = opcodes![
    SNegate Not IAdd ISub IMul UDiv SDiv UMod SRem SMod ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic
    BitwiseAnd BitwiseOr BitwiseXor LogicalNot LogicalAnd LogicalOr LogicalEqual LogicalNotEqual Select
    IEqual INotEqual ULessThan SLessThan UGreaterThan SGreaterThan ULessThanEqual SLessThanEqual
    UGreaterThanEqual SGreaterThanEqual
];

const SPEC_CONSTANTS: [Opcode; 5] = [
    Opcode::SpecConstantTrue,
    Opcode::SpecConstantFalse,
    Opcode::SpecConstant,
    Opcode::SpecConstantComposite,
    Opcode::SpecConstantOp,
];

/// Specialization constants by their definitions, so each comes after its operands.
type Constants = BTreeMap<Inst, Id>;

pub(super) fn resolve(editor: &mut Editor<'_>, session: &mut Session) -> Result<(), PassError> {
    let is_for_naga = session.dialect == Dialect::Naga;
    let is_compute = || stages(editor).any(|it| it == ExecutionModel::GLCompute);
    let has_constants = SPEC_CONSTANTS.iter().any(|&it| editor.has_opcode(it));
    let may_have_size = is_for_naga && is_compute();
    if !has_constants && !may_have_size {
        return Ok(());
    }
    let module = editor.snapshot()?;
    let sizes = if is_for_naga {
        overridden_sizes(&module)
    } else {
        Vec::new()
    };
    let all = editor.find(&SPEC_CONSTANTS).into_iter();
    let mut all: Constants = all
        .filter_map(|it| Some((it, editor.get(it).result_id()?)))
        .collect();
    if all.is_empty() && sizes.is_empty() {
        return Ok(());
    }
    let namesakes = merge_namesakes(editor, &mut all)?;
    let mut overrides: Set<Id> = Set::default();
    for (&inst, &id) in &all {
        if is_override(editor, inst, &overrides, is_for_naga) {
            overrides.insert(id);
        }
    }
    let needs_value = |&id: &Id| {
        let may_vary = !is_for_naga && overrides.contains(&id);
        let spec_id = || editor.spec_constant(id)?.spec_id;
        namesakes.contains(&id)
            || spec_id().is_some_and(|it| session.fixed_constants.contains(&it))
            || has_no_override(editor, id)
            || must_be_constant(editor, id, may_vary)
    };
    let mut fixed = with_operands(
        editor,
        all.values().copied().filter(needs_value).collect(),
        |_| true,
    );

    if !fixed.is_empty() || !sizes.is_empty() {
        let defaults = Folding::specialized(&module, |_| None);
        // An operation on fixed constants alone is fixed too.
        for (&inst, &id) in all
            .iter()
            .filter(|it| editor.opcode(*it.0) == Opcode::SpecConstantOp)
        {
            let is_fixed = |it: Id| {
                editor.spec_constant(it).is_none()
                    || editor
                        .defining(it)
                        .is_some_and(|it| fixed.contains_key(&it))
            };
            if defaults.value(id).is_some() && editor.used_ids(inst).into_iter().all(is_fixed) {
                fixed.insert(inst, id);
            }
        }
        fix(editor, &fixed, &defaults, session)?;
        for (function, size) in sizes {
            if let [Ok(x), Ok(y), Ok(z)] = size.map(|it| defaults.extent(it)) {
                let (mut globals, size) = (editor.globals(), [x, y, z].map(|it| it.bits() as u32));
                globals.remove_execution_mode(function, ExecutionMode::LocalSizeId);
                globals.set_execution_mode(function, ExecutionMode::LocalSize, &size)?;
            }
        }
    }
    all.retain(|inst, id| !overrides.contains(id) && !fixed.contains_key(inst));
    compute_at_run_time(editor, &all, is_for_naga)
}

/// Merges the constants that have the same `SpecId`, type and default, since the id of an override must be
/// unique. Returns the constants that share a `SpecId` with a different one, and so cannot be merged.
fn merge_namesakes(editor: &mut Editor<'_>, all: &mut Constants) -> Result<Set<Id>, PassError> {
    let mut by_spec_id: BTreeMap<u32, Vec<(Inst, Id)>> = BTreeMap::new();
    for (&inst, &id) in all.iter() {
        if let Some(spec_id) = editor.spec_constant(id).and_then(|it| it.spec_id) {
            by_spec_id.entry(spec_id).or_default().push((inst, id));
        }
    }
    let mut different = Set::default();
    for namesakes in by_spec_id.into_values().filter(|it| it.len() > 1) {
        let key = |id: Id| editor.spec_constant(id).map(|it| (it.ty, it.default));
        if namesakes.iter().any(|it| key(it.1) != key(namesakes[0].1)) {
            different.extend(namesakes.iter().map(|it| it.1));
            continue;
        }
        for &(inst, id) in &namesakes[1..] {
            editor.replace_all_uses(id, namesakes[0].1)?;
            editor.globals().remove_declaration(id)?;
            all.remove(&inst);
        }
    }
    Ok(different)
}

/// Whether the consumer takes a specialization constant as it is. `overrides` has the earlier ones that it
/// takes.
fn is_override(module: &LiveModule, inst: Inst, overrides: &Set<Id>, is_for_naga: bool) -> bool {
    let (instruction, operands) = (module.get(inst), module.used_ids(inst));
    let is_taken = |id: &Id| module.spec_constant(*id).is_none() || overrides.contains(id);
    let is_word = |ty: Option<Id>| {
        matches!(
            ty.and_then(|it| module.ty(it)),
            Some(Type::Bool | Type::Int { width: 32, .. })
        )
    };
    let operation = instruction
        .operand_words()
        .first()
        .map(|&it| Opcode(it as u16));
    match instruction.opcode() {
        _ if is_for_naga => !is_derived(module, inst),
        Opcode::SpecConstantOp if !operands.iter().all(is_taken) => false,
        Opcode::SpecConstantOp if operation == Some(Opcode::CompositeExtract) => {
            let definitions = |id: Id| module.definition(id);
            is_word(instruction.result_type())
                && instruction
                    .result_id()
                    .is_some_and(|it| extracted(definitions, it) != it)
        }
        Opcode::SpecConstantOp => {
            let is_value = |id: &&Id| module.ty(**id).is_none();
            operation.is_some_and(|it| OVERRIDE_OPERATIONS.contains(&it))
                && is_word(instruction.result_type())
                && operands
                    .iter()
                    .filter(is_value)
                    .all(|&it| is_word(module.type_of(it)))
        }
        _ => operands.iter().all(is_taken),
    }
}

/// The constant that `id` stands for if it extracts a part from a list of parts, and otherwise `id`.
pub(crate) fn extracted<'m>(
    definition: impl Fn(Id) -> Option<spirv_nest::Instruction<'m>>,
    id: Id,
) -> Id {
    let part = || {
        let operation = definition(id).filter(|it| it.opcode() == Opcode::SpecConstantOp)?;
        let &[opcode, whole, ref indexes @ ..] = operation.operand_words() else {
            return None;
        };
        (opcode == u32::from(Opcode::CompositeExtract.0)).then_some(())?;
        indexes.iter().try_fold(Id(whole), |whole, &index| {
            let list = definition(whole).filter(
                |it| any_of!(it.opcode(), Opcode: ConstantComposite SpecConstantComposite),
            )?;
            list.operand_words().get(index as usize).map(|&it| Id(it))
        })
    };
    part().unwrap_or(id)
}

/// Whether `id` is a scalar that no override of WGSL can stand for, because of its type, default or id.
fn has_no_override(module: &LiveModule, id: Id) -> bool {
    let is_spellable = |it: Scalar| match it.float() {
        Some(real) => real.is_finite() && it.width() <= 32,
        None => matches!(it.width(), 1 | 32),
    };
    module.spec_constant(id).is_some_and(|it| match it.default {
        Constant::Scalar(default) => {
            !is_spellable(default) || it.spec_id.is_some_and(|it| it > MAX_SPEC_ID)
        }
        _ => false,
    })
}

/// Whether `inst` derives a constant from specialization constants, which naga refuses.
pub(crate) fn is_derived(module: &LiveModule, inst: Inst) -> bool {
    match module.opcode(inst) {
        Opcode::SpecConstantOp => true,
        Opcode::SpecConstantComposite => {
            (module.used_ids(inst).into_iter()).any(|it| module.spec_constant(it).is_some())
        }
        _ => false,
    }
}

/// The function and the workgroup size of each entry point whose size is not simply its `LocalSize`. That
/// mode is all that naga reads.
fn overridden_sizes(module: &Module<'_>) -> Vec<(Id, [Extent; 3])> {
    let overridden = module.entry_points().filter_map(|entry_point| {
        let size = entry_point.workgroup_size()?;
        let literal = entry_point
            .modes()
            .find(|it| it.kind() == ExecutionMode::LocalSize);
        let is_literal =
            literal.is_some_and(|it| it.words().iter().map(|&it| Extent::Fixed(it)).eq(size));
        (!is_literal).then_some((entry_point.function(), size))
    });
    overridden.collect()
}

/// Whether the array type `ty` is only the type of workgroup variables that are used element by element.
/// Only the length of such an array may be an override.
fn is_shared_array(module: &LiveModule, ty: Id) -> bool {
    let all_users = |id: Option<Id>, is_fine: &dyn Fn(Inst) -> bool| {
        id.is_some_and(|it| module.users(it).into_iter().all(is_fine))
    };
    let is_element = |inst: Inst| {
        any_of!(module.opcode(inst), Opcode: AccessChain InBoundsAccessChain)
            && module.get(inst).operand_words().len() > 1
    };
    let is_variable = |inst: Inst| {
        let variable = module
            .get(inst)
            .result_id()
            .and_then(|it| module.variable(it));
        all_users(
            variable
                .filter(|it| it.class == StorageClass::Workgroup)
                .map(|it| it.id),
            &is_element,
        )
    };
    all_users(Some(ty), &|inst| {
        module.opcode(inst) == Opcode::TypePointer
            && all_users(module.get(inst).result_id(), &is_variable)
    })
}

/// Whether the specialization constant `id` stands where only a constant may. If it `may_vary`, it will be
/// an override expression of WGSL, which can also be a workgroup size or the length of a workgroup array.
fn must_be_constant(module: &LiveModule, id: Id, may_vary: bool) -> bool {
    let needs_constant = |user: Inst| match module.opcode(user) {
        Opcode::TypeArray => {
            !may_vary
                || !module
                    .get(user)
                    .result_id()
                    .is_some_and(|it| is_shared_array(module, it))
        }
        Opcode::ExecutionModeId => !may_vary,
        Opcode::Variable => {
            !may_vary && module.defining(id).is_some_and(|it| is_derived(module, it))
        }
        Opcode::GroupNonUniformQuadSwap => module.get(user).operand_words().last() == Some(&id.0),
        // The size of a cluster.
        opcode
            if opcode.facts().is_tangled()
                && !samples(opcode)
                && module.get(user).operand_words().get(3) == Some(&id.0) =>
        {
            true
        }
        // The integer operands of a sample are its offsets, and the component to gather.
        opcode if samples(opcode) => {
            matches!(
                module
                    .type_of(id)
                    .and_then(|ty| module.type_table().scalar_of(ty)),
                Some(Type::Int { .. })
            )
        }
        opcode if module.facts(user).is_pure() || any_of!(opcode, Opcode: Load Store) => false,
        _ => (module.operands(user).flatten()).any(|it| {
            it.id() == Some(id) && any_of!(it.kind(), OperandKind: IdScope IdMemorySemantics)
        }),
    };
    (!may_vary && module.is_decorated(id, Decoration::BuiltIn))
        || module.users(id).into_iter().any(needs_constant)
}

/// The wanted specialization constants among `ids`, and the wanted ones that they are made of.
fn with_operands(
    module: &LiveModule,
    mut ids: Vec<Id>,
    is_wanted: impl Fn(Inst) -> bool,
) -> Constants {
    let mut constants = Constants::new();
    while let Some(id) = ids.pop() {
        if let Some(inst) = module.spec_constant(id).and(module.defining(id))
            && is_wanted(inst)
            && constants.insert(inst, id).is_none()
        {
            ids.extend(module.used_ids(inst));
        }
    }
    constants
}

/// Makes each constant an ordinary one with its default value. An operation whose value is unknown stays,
/// and so does a composite that holds it.
fn fix(
    editor: &mut Editor<'_>,
    fixed: &Constants,
    defaults: &Folding<'_>,
    session: &mut Session,
) -> Result<(), EditError> {
    let mut unknown: HashSet<Id> = HashSet::new();
    for &id in fixed.values() {
        let Some(constant) = editor.spec_constant(id) else {
            continue;
        };
        let (opcode, operands) = match (defaults.value(id), constant.default) {
            (Some(value), _) => {
                let change = |spec_id| HostChange::FixedConstant {
                    spec_id,
                    bits: value.bits(),
                };
                session.changes.extend(constant.spec_id.map(change));
                constant_of(value)
            }
            (None, Constant::Composite(parts)) if parts.iter().all(|it| !unknown.contains(&it)) => {
                (
                    Opcode::ConstantComposite,
                    parts.iter().map(|it| it.0).collect(),
                )
            }
            (None, _) => {
                unknown.insert(id);
                continue;
            }
        };
        editor.globals().replace_constant(id, opcode, &operands)?;
    }
    Ok(())
}

/// Makes each function that uses one of the `derived` constants compute it. Where that would repeat too
/// much, the entry points compute them all, and leave them in Private variables.
fn compute_at_run_time(
    editor: &mut Editor<'_>,
    derived: &Constants,
    is_for_naga: bool,
) -> Result<(), PassError> {
    // For each function, the constants that it uses, and where.
    let mut used: BTreeMap<Id, BTreeMap<Id, Vec<Inst>>> = BTreeMap::new();
    for &id in derived.values() {
        for (function, users) in users_by_function(editor, id) {
            used.entry(function).or_default().insert(id, users);
        }
    }
    let closure = |editor: &Editor<'_>, ids: Vec<Id>| {
        with_operands(editor, ids, |it| derived.contains_key(&it))
    };
    let mut left = derived.len() + MAX_REPEATS;
    let within_budget = used.values().map(|ids| {
        let constants = closure(editor, ids.keys().copied().collect());
        left = left.checked_sub(constants.len())?;
        Some(constants)
    });
    if let Some(closures) = within_budget.collect::<Option<Vec<Constants>>>() {
        for ((function, ids), constants) in used.into_iter().zip(closures) {
            let start = start_of(editor, function);
            let values = compute(&mut editor.at(start)?, &constants, is_for_naga)?;
            for (id, users) in ids {
                replace_in_function(editor, function, &users, [id, values[&id]])?;
            }
        }
        return Ok(());
    }

    let mut variables: BTreeMap<Id, (Id, Id)> = BTreeMap::new();
    for &id in used.values().flat_map(BTreeMap::keys) {
        if let Some(ty) = editor.type_of(id).filter(|_| !variables.contains_key(&id)) {
            variables.insert(
                id,
                (
                    editor
                        .globals()
                        .add_variable(StorageClass::Private, ty, None)?,
                    ty,
                ),
            );
        }
    }
    let (constants, void) = (
        closure(editor, variables.keys().copied().collect()),
        editor.type_id(Type::Void)?,
    );
    let prologue = editor.add_function(void, &[], |function| {
        let entry = function.entry();
        let mut code = function.append_to(entry)?;
        let values = compute(&mut code, &constants, is_for_naga)?;
        for (id, &(variable, _)) in &variables {
            code.ins().store(variable, values[id], Mask::NONE)?;
        }
        function.end(entry, Opcode::Return, &[])
    })?;
    editor.globals().set_name(prologue, "compute_constants")?;
    let entries: BTreeSet<Id> = editor.entry_points().iter().map(|it| it.function).collect();
    for function in entries {
        if editor.entry_label(function).is_some() {
            let start = start_of(editor, function);
            editor.at(start)?.ins().function_call(void, prologue, &[])?;
        }
    }
    for (function, ids) in used {
        for (id, users) in ids {
            let ((variable, ty), start) = (variables[&id], start_of(editor, function));
            let value = editor.at(start)?.ins().load(ty, variable, Mask::NONE)?;
            replace_in_function(editor, function, &users, [id, value])?;
        }
    }
    Ok(())
}

/// Computes derived constants, and returns the value of each.
fn compute(
    code: &mut Cursor<'_>,
    constants: &Constants,
    is_for_naga: bool,
) -> Result<Map<Id, Id>, EditError> {
    let mut values: Map<Id, Id> = Map::default();
    for (&inst, &id) in constants {
        let (definition, ty) = (
            code.get(inst),
            code.type_of(id).expect("a constant has a type"),
        );
        let (mut words, first) = (
            definition.words().to_vec(),
            definition.words().len() - definition.operand_words().len(),
        );
        for operand in code.operands(inst).flatten() {
            if let Some(value) = operand.id().and_then(|it| values.get(&it)) {
                words[operand.index()] = value.0;
            }
        }
        let (opcode, operands) = match (definition.opcode(), &words[first..]) {
            (Opcode::SpecConstantOp, [opcode, operands @ ..]) => (Opcode(*opcode as u16), operands),
            (_, parts) => (Opcode::CompositeConstruct, parts),
        };
        let mut value = code
            .ins()
            .raw(opcode, Some(ty), operands)?
            .expect("it was given a type");
        // While naga applies overrides, it corrupts a function that extracts from a constant composite.
        // Storing the composite and loading it again hides the constant from naga.
        if is_for_naga && opcode == Opcode::CompositeConstruct {
            let variable = code.local_variable(ty, None)?;
            code.ins().store(variable, value, Mask::NONE)?;
            value = code.ins().load(ty, variable, Mask::NONE)?;
        }
        values.insert(id, value);
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn sizes_are_fixed_and_other_operations_computed() {
        let source = "OpDecorate %count SpecId 1
            OpDecorate %scale SpecId 2
            OpDecorate %size BuiltIn WorkgroupSize
            %one = OpConstant %uint 1
            %count = OpSpecConstant %uint 4
            %scale = OpSpecConstant %uint 3
            %uvec3 = OpTypeVector %uint 3
            %size = OpSpecConstantComposite %uvec3 %count %one %one
            %length = OpSpecConstantOp %uint IAdd %count %one
            %array = OpTypeArray %uint %length
            %product = OpSpecConstantOp %uint IMul %scale %count
            %triple = OpSpecConstantComposite %uvec3 %product %scale %one
            %entry = OpLabel
            %sum = OpIAdd %uvec3 %triple %size
            OpReturn";
        let mut session = Session::default();
        assert_effect!(source, &mut session, PASSES);
        assert_eq!(
            session.changes,
            [HostChange::FixedConstant {
                spec_id: 1,
                bits: 4
            }]
        );
    }
}
