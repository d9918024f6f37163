//! Fixes the findings of `uninitialized-read`.

use std::collections::BTreeMap;

use spirv_nest::analysis::Target;
use spirv_nest::{
    EditError, Editor, Id, Instruction, Module, Opcode, Place, StorageClass, Uninitialized, op,
};

use crate::PassError;
use crate::zeros::Zeros;

/// The result of [`zero_uninitialized`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Zeroed {
    /// The new module. It is the old one, byte for byte, if nothing had to be set.
    pub module: Module<'static>,
    /// The variables that now start at zero.
    pub variables: Vec<Id>,
    /// How many instructions now have zero as an operand in place of an `OpUndef`.
    pub undefined_values: usize,
}

/// Sets to zero, at its start, each variable that [`lint`](spirv_nest::lint()) finds to be read before it
/// is set. Where an optimizer has turned such a variable into an `OpUndef`, zero takes its place.
///
/// Other variables stay as they are, and so does one whose type has no zero, such as a buffer reference.
///
/// # Errors
///
/// If the module cannot be written again, as when it is over a limit.
pub fn zero_uninitialized(module: &Module<'_>) -> Result<Zeroed, PassError> {
    let mut zeroed = Zeroed {
        module: module.clone().into_owned(),
        variables: Vec::new(),
        undefined_values: 0,
    };
    // Where very many unset values flow into one, `lint` reports only some of them, so a later round can find
    // more.
    for _ in 0..MAX_ROUNDS {
        if !zero_findings(&mut zeroed)? {
            break;
        }
    }
    Ok(zeroed)
}

const MAX_ROUNDS: usize = 16;

/// Returns whether anything has changed.
fn zero_findings(zeroed: &mut Zeroed) -> Result<bool, PassError> {
    let module = &zeroed.module;
    let lints = spirv_nest::lint(module, Target::Vulkan);
    if lints.uninitialized().is_empty() {
        return Ok(false);
    }
    let instructions: BTreeMap<_, _> = module.instructions().map(|it| (it.offset(), it)).collect();
    let mut editor = Editor::new(module);
    let (zeros, mut has_changed) = (Zeros::new(&editor), false);
    for &found in lints.uninitialized() {
        match found {
            Uninitialized::Variable(id) => {
                let Some(pointee) = editor.pointee(id).filter(|&it| zeros.exist_for(it)) else {
                    continue;
                };
                let zero = editor.null(pointee)?;
                initialize(&mut editor, id, zero)?;
                zeroed.variables.push(id);
            }
            Uninitialized::Undef { value, offset } => {
                let Some(ty) = editor.type_of(value).filter(|&it| zeros.exist_for(it)) else {
                    continue;
                };
                let zero = editor.null(ty)?;
                if !replace_operand(&mut editor, module, instructions[&offset], value, zero)? {
                    continue;
                }
                zeroed.undefined_values += 1;
            }
            _ => continue,
        }
        has_changed = true;
    }
    if has_changed {
        zeroed.module = editor.finish()?;
    }
    Ok(has_changed)
}

/// Makes one instruction of `module` use `new` in place of `old`. Returns false for the rare instructions whose
/// operands the editor cannot change, such as `OpEmitMeshTasksEXT`.
fn replace_operand(
    editor: &mut Editor<'_>,
    module: &Module<'_>,
    instruction: Instruction<'_>,
    old: Id,
    new: Id,
) -> Result<bool, EditError> {
    let block = module.block_of(instruction);
    let ended = block.filter(|it| it.terminator() == Some(instruction));
    match (instruction.opcode(), instruction.result_id(), ended) {
        (Opcode::Phi, Some(phi), _) => {
            for &[argument, source] in instruction.operand_words().as_chunks().0 {
                if Id(argument) == old {
                    editor.set_argument(phi, Id(source), new)?;
                }
            }
        }
        (Opcode::ReturnValue, _, Some(block)) => editor.set_return_value(block.label(), new)?,
        (Opcode::BranchConditional | Opcode::Switch, _, Some(block)) => {
            editor.set_condition(block.label(), new)?
        }
        (opcode, Some(constant), _) if block.is_none() => {
            if !matches!(
                opcode,
                Opcode::ConstantComposite | Opcode::SpecConstantComposite
            ) {
                return Ok(false);
            }
            // An earlier replacement may have changed it.
            let parts = editor
                .definition(constant)
                .map_or(&[][..], |it| it.operand_words());
            let parts: Vec<u32> =
                (parts.iter().map(|&it| if it == old.0 { new.0 } else { it })).collect();
            editor
                .globals()
                .replace_constant(constant, opcode, &parts)?;
        }
        (.., Some(_)) => return Ok(false),
        _ => editor.replace_operand(instruction, old, new)?,
    }
    Ok(true)
}

/// Gives a Function variable an initializer, or has each entry point store to a Private one first.
fn initialize(editor: &mut Editor<'_>, variable: Id, value: Id) -> Result<(), EditError> {
    let local = (editor.defining(variable)).filter(|&it| !editor.is_global(it));
    if let Some((inst, ty)) = local.zip(editor.type_of(variable)) {
        let builder = editor.rewrite(inst)?;
        builder.variable(ty, StorageClass::Function, Some(value))?;
        return Ok(());
    }
    let mut functions = Vec::from_iter(editor.entry_points().into_iter().map(|it| it.function));
    functions.sort_unstable();
    functions.dedup();
    for function in functions {
        if let Some(label) = editor.entry_label(function) {
            let mut cursor = editor.at(Place::Start(label))?;
            (cursor.ins()).store(variable, value, op::MemoryOperands::NONE)?;
        }
    }
    Ok(())
}
