//! naga takes a scalar specialization constant as an override, but nothing that is derived from one.
//!
//! A derived constant is computed in each function that uses it, so overrides still work. Where only a
//! constant may stand, as for the length of an array, the default value is fixed.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use spirv_nest::analysis::Folding;
use spirv_nest::op::Mask;
use spirv_nest::{
    Constant, Decoration, EditError, Editor, ExecutionMode, Extent, FunctionEditor, Id, Inst,
    LiveModule, Module, Opcode, OperandKind, Place, Type,
};

use super::sampling::samples;
use super::{HostChange, Session};
use crate::PassError;
use crate::specialize::constant_of;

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
    let module = editor.snapshot()?;
    let all = editor.find(&SPEC_CONSTANTS).into_iter();
    let all: Constants = all
        .filter_map(|it| Some((it, editor.get(it).result_id()?)))
        .collect();
    let sizes = overridden_sizes(&module);
    if all.is_empty() && sizes.is_empty() {
        return Ok(());
    }
    let needed = all
        .values()
        .copied()
        .filter(|&id| must_be_constant(editor, id));
    let fixed = with_operands(editor, needed.collect(), |_| true);
    let mut derived = all;
    derived.retain(|&inst, _| is_derived(editor, inst) && !fixed.contains_key(&inst));

    if !fixed.is_empty() || !sizes.is_empty() {
        let defaults = Folding::specialized(&module, |_| None);
        fix(editor, &fixed, &defaults, session)?;
        for (function, size) in sizes {
            if let [Ok(x), Ok(y), Ok(z)] = size.map(|it| defaults.extent(it)) {
                let mut globals = editor.globals();
                globals.remove_execution_mode(function, ExecutionMode::LocalSizeId);
                globals.set_execution_mode(
                    function,
                    ExecutionMode::LocalSize,
                    &[x, y, z].map(|it| it.bits() as u32),
                )?;
            }
        }
    }

    let mut used: BTreeMap<Id, BTreeSet<Id>> = BTreeMap::new();
    for &id in derived.values() {
        let users = editor
            .users(id)
            .into_iter()
            .filter(|&it| !editor.facts(it).is_debug_info());
        for function in users.filter_map(|it| editor.function_of(it)) {
            used.entry(function).or_default().insert(id);
        }
    }
    for (function, ids) in used {
        let constants = with_operands(editor, ids.into_iter().collect(), |it| {
            derived.contains_key(&it)
        });
        editor.edit_function(function, |edit| compute(edit, function, constants))?;
    }
    Ok(())
}

/// Whether `inst` derives a constant from specialization constants, which naga refuses.
pub(super) fn is_derived(module: &LiveModule, inst: Inst) -> bool {
    match module.opcode(inst) {
        Opcode::SpecConstantOp => true,
        Opcode::SpecConstantComposite => module
            .used_ids(inst)
            .into_iter()
            .any(|it| module.spec_constant(it).is_some()),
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

/// Whether the specialization constant `id` is the workgroup size, or stands where no computed value may.
fn must_be_constant(module: &LiveModule, id: Id) -> bool {
    let needs_constant = |user: Inst| match module.opcode(user) {
        Opcode::TypeArray | Opcode::ExecutionModeId => true,
        Opcode::Variable => module.defining(id).is_some_and(|it| is_derived(module, it)),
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
    module.is_decorated(id, Decoration::BuiltIn) || module.users(id).into_iter().any(needs_constant)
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

/// Computes derived constants at the start of a function, and makes the function use the results.
fn compute(
    edit: &mut FunctionEditor<'_>,
    function: Id,
    constants: Constants,
) -> Result<(), EditError> {
    let entry = edit
        .entry_label(function)
        .expect("a function under edit has a body");
    for (inst, id) in constants {
        let words = edit.get(inst).operand_words().to_vec();
        let ty = edit.type_of(id).expect("a constant has a type");
        let (opcode, operands) = match (edit.opcode(inst), &words[..]) {
            (Opcode::SpecConstantOp, [opcode, operands @ ..]) => (Opcode(*opcode as u16), operands),
            (_, parts) => (Opcode::CompositeConstruct, parts),
        };
        let mut cursor = edit.at(Place::Start(entry))?;
        let mut value = cursor
            .ins()
            .raw(opcode, Some(ty), operands)?
            .expect("it was given a type");
        // When it applies overrides, naga breaks a function that takes a constant composite apart. A trip
        // through memory hides the constant from it.
        if opcode == Opcode::CompositeConstruct {
            let variable = cursor.local_variable(ty, None)?;
            cursor.ins().store(variable, value, Mask::NONE)?;
            value = cursor.ins().load(ty, variable, Mask::NONE)?;
        }
        edit.replace_uses(id, value)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::PASSES;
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
