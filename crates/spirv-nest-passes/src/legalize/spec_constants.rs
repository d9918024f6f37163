//! naga takes a scalar specialization constant as an override, but nothing that is derived from one.
//!
//! What is derived is computed in each function that uses it, so overrides still work. Where only a
//! constant may stand, as for the length of an array, the default is fixed.

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv_nest::analysis::Folding;
use spirv_nest::{
    BuiltIn, Constant, Decoration, EditError, Editor, ExecutionMode, FunctionEditor, Id,
    Instruction, Module, Opcode, OperandKind, Place, RegionTree, Type,
};

use super::{HostChange, LegalizeError, Outcome, Session};
use crate::cursor::{Cursor, edit_each, entry_label, functions_using, id_operands};
use crate::specialize::constant_of;

/// The definitions of specialization constants, in the order of the module.
type Constants<'m> = BTreeMap<usize, Instruction<'m>>;

pub(super) fn resolve(module: &Module<'_>, session: &mut Session<'_>) -> Outcome {
    let has_id_mode = || {
        module
            .entry_points()
            .flat_map(|it| it.modes())
            .any(|it| it.kind() == ExecutionMode::LocalSizeId)
    };
    if module.spec_constants().next().is_none() && !has_id_mode() {
        return Ok(None);
    }
    let fixed = with_operands(module, must_be_constant(module), |_| true);
    let is_open = |it: Instruction<'_>| is_derived(module, it) && !fixed.contains_key(&it.offset());
    let derived = module
        .spec_constants()
        .filter(|it| module.definition(it.id).is_some_and(is_open));
    let derived: HashSet<Id> = derived.map(|it| it.id).collect();
    if fixed.is_empty() && derived.is_empty() && !has_id_mode() {
        return Ok(None);
    }
    let (mut editor, defaults) = (Editor::new(module), Folding::specialized(module, |_| None));
    fix(module, &mut editor, &fixed, &defaults, session)?;
    set_workgroup_size(module, &mut editor, &defaults)?;
    let functions = functions_using(module, |id| derived.contains(&id));
    edit_each::<LegalizeError>(&mut editor, functions, |edit, tree| {
        compute_derived(edit, tree, &derived)
    })?;
    Ok(Some(editor.finish()?))
}

/// Whether naga refuses this definition of a constant.
pub(super) fn is_derived(module: &Module<'_>, definition: Instruction<'_>) -> bool {
    match definition.opcode() {
        Opcode::SpecConstantOp => true,
        Opcode::SpecConstantComposite => definition
            .words_from(3)
            .iter()
            .any(|&it| module.spec_constant(Id(it)).is_some()),
        _ => false,
    }
}

fn workgroup_size(module: &Module<'_>) -> Option<Id> {
    let mut built_ins = module
        .annotations()
        .filter(|it| it.kind() == Decoration::BuiltIn);
    built_ins
        .find(|it| it.value() == Some(BuiltIn::WorkgroupSize.0))
        .map(|it| it.target())
}

fn must_be_constant(module: &Module<'_>) -> Vec<Id> {
    let mut ids: Vec<Id> = workgroup_size(module).into_iter().collect();
    for instruction in module.instructions() {
        match instruction.opcode() {
            Opcode::TypeArray => ids.extend(instruction.id(3)),
            Opcode::ExecutionModeId => {
                ids.extend(instruction.words_from(3).iter().copied().map(Id))
            }
            Opcode::Variable => {
                let is_derived = |&id: &Id| {
                    module
                        .definition(id)
                        .is_some_and(|it| is_derived(module, it))
                };
                ids.extend(instruction.id(4).filter(is_derived));
            }
            opcode if super::bindings::compares(opcode) || super::bindings::filters(opcode) => {
                // Offsets, and the component to gather.
                let is_integer = |&id: &Id| {
                    matches!(
                        module
                            .type_of(id)
                            .and_then(|ty| crate::types::scalar_of(module, ty)),
                        Some(Type::Int { .. })
                    )
                };
                ids.extend(
                    id_operands(module, instruction)
                        .map(|it| it.1)
                        .filter(is_integer),
                );
            }
            _ if module.facts(instruction).is_pure()
                || any_of!(instruction.opcode(), Opcode: Load Store) => {}
            _ => {
                let operands = module.operands(instruction).flatten();
                ids.extend(
                    operands
                        .filter(|it| any_of!(it.kind(), OperandKind: IdScope IdMemorySemantics))
                        .filter_map(|it| it.id()),
                );
            }
        }
    }
    ids
}

/// The specialization constants among `ids` and all that those are made of, as far as they are wanted.
fn with_operands<'m>(
    module: &'m Module<'_>,
    mut ids: Vec<Id>,
    is_wanted: impl Fn(Id) -> bool,
) -> Constants<'m> {
    let mut constants = Constants::new();
    while let Some(id) = ids.pop() {
        if let Some(definition) = module
            .spec_constant(id)
            .filter(|_| is_wanted(id))
            .and_then(|_| module.definition(id))
            && constants.insert(definition.offset(), definition).is_none()
        {
            ids.extend(id_operands(module, definition).map(|it| it.1));
        }
    }
    constants
}

/// An operation whose value is not known stays, and so does a composite of it.
fn fix(
    module: &Module<'_>,
    editor: &mut Editor<'_>,
    fixed: &Constants<'_>,
    defaults: &Folding<'_>,
    session: &mut Session<'_>,
) -> Result<(), EditError> {
    let mut unknown: HashSet<Id> = HashSet::new();
    for (constant, definition) in fixed
        .values()
        .filter_map(|it| Some((module.spec_constant(it.result_id()?)?, it)))
    {
        let parts = definition.words_from(3);
        match (defaults.value(constant.id), definition.opcode()) {
            (Some(value), _) => {
                let (opcode, literal) = constant_of(value);
                editor
                    .globals()
                    .replace_constant(constant.id, opcode, &literal)?;
                let change = |spec_id: u32| HostChange::FixedConstant {
                    spec_id,
                    bits: value.bits(),
                };
                session.changes.extend(constant.spec_id.map(change));
            }
            (None, Opcode::SpecConstantComposite)
                if parts.iter().all(|&it| !unknown.contains(&Id(it))) =>
            {
                editor
                    .globals()
                    .replace_constant(constant.id, Opcode::ConstantComposite, parts)?;
            }
            (None, _) => unknown.extend([constant.id]),
        }
    }
    Ok(())
}

/// naga knows only `LocalSize`, and ignores the constant that overrides it.
fn set_workgroup_size(
    module: &Module<'_>,
    editor: &mut Editor<'_>,
    defaults: &Folding<'_>,
) -> Result<(), EditError> {
    let overriding = workgroup_size(module).and_then(|id| {
        module
            .constant(id)
            .or_else(|| Some(module.spec_constant(id)?.default))
    });
    for entry_point in module
        .entry_points()
        .filter(|it| it.model() == spirv_nest::ExecutionModel::GLCompute)
    {
        let by_id = entry_point
            .modes()
            .find(|it| it.kind() == ExecutionMode::LocalSizeId);
        let sizes: Vec<Id> = match (overriding, by_id) {
            (Some(Constant::Composite(sizes)), _) => sizes.iter().collect(),
            (_, Some(mode)) => crate::cursor::ids(mode.words()),
            _ => continue,
        };
        if let Some(sizes) = sizes
            .iter()
            .map(|&it| Some(defaults.value(it)?.bits() as u32))
            .collect::<Option<Vec<u32>>>()
        {
            let mut globals = editor.globals();
            globals.remove_execution_mode(entry_point.function(), ExecutionMode::LocalSizeId);
            globals.set_execution_mode(entry_point.function(), ExecutionMode::LocalSize, &sizes)?;
        }
    }
    Ok(())
}

fn compute_derived(
    edit: &mut FunctionEditor<'_>,
    tree: &RegionTree<'_>,
    derived: &HashSet<Id>,
) -> Result<(), EditError> {
    let (function, module) = (tree.function(), tree.function().module());
    let used = function
        .instructions()
        .flat_map(|it| id_operands(module, it))
        .map(|it| it.1)
        .collect();
    let mut computed: HashMap<Id, Id> = HashMap::new();
    for definition in with_operands(module, used, |id| derived.contains(&id)).into_values() {
        let mut words = definition.words().to_vec();
        for (index, operand) in id_operands(module, definition) {
            words[index] = computed.get(&operand).unwrap_or(&operand).0;
        }
        let (opcode, operands) = match (definition.opcode(), &words[3..]) {
            (Opcode::SpecConstantOp, [opcode, operands @ ..]) => (Opcode(*opcode as u16), operands),
            (_, parts) => (Opcode::CompositeConstruct, parts),
        };
        let (place, ty) = (Place::Start(entry_label(function)), Id(words[1]));
        let mut value = edit.compute(place, opcode, ty, operands)?;
        // When it applies overrides, naga breaks a function that takes a constant composite apart.
        if opcode == Opcode::CompositeConstruct {
            let mut cursor = Cursor::new(edit, module, place);
            let variable = cursor.local_variable(ty)?;
            cursor.store(variable, value)?;
            value = cursor.compute(Opcode::Load, ty, &[variable])?;
        }
        edit.replace_uses(Id(words[2]), value)?;
        computed.insert(Id(words[2]), value);
    }
    Ok(())
}
