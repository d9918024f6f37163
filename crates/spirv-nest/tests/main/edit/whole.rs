//! Edits of a whole module. The conformance campaign and the fuzz targets run them too.

use std::collections::HashMap;

use spirv_nest::analysis::CallGraph;
use spirv_nest::{EditError, Editor, Id, Instruction, Module, Opcode, StorageClass, Type};

/// Inlines every call of a function that has a body, removes the functions that were called, and
/// promotes every variable.
pub(crate) fn inline_and_promote(module: &Module<'_>) -> Result<Module<'static>, EditError> {
    let (mut editor, graph) = (Editor::new(module), CallGraph::new(module));
    for function in module.functions() {
        for call in function.instructions() {
            if let (Opcode::FunctionCall, &[_, _, result, callee, ..]) =
                (call.opcode(), call.words())
                && module.function(Id(callee)).is_some()
            {
                editor.inline(Id(result))?;
            }
        }
        editor.promote_variables(function.id())?;
    }
    // With linkage or in a kernel, instructions other than calls can refer to a function.
    for function in module.functions().filter(|_| {
        module
            .entry_points()
            .all(|it| it.model() != spirv_nest::ExecutionModel::Kernel)
    }) {
        if !graph.callers(function.id()).is_empty() {
            editor.globals().remove_function(function.id())?;
        }
    }
    editor.finish()
}

/// How many calls and Function variables a module has.
pub(crate) fn calls_and_variables(module: &Module<'_>) -> [usize; 2] {
    let all = || {
        module
            .functions()
            .flat_map(|function| function.instructions())
    };
    [Opcode::FunctionCall, Opcode::Variable]
        .map(|opcode| all().filter(|it| it.opcode() == opcode).count())
}

/// A copy of the shader with a variable in place of each phi, as an unoptimizing compiler would
/// write it.
pub(crate) fn demote_phis(module: &Module<'_>) -> Vec<u32> {
    let mut bound = module.id_bound();
    let mut fresh = || {
        bound += 1;
        bound - 1
    };
    // What to put before the instruction at each offset.
    let mut before: HashMap<usize, Vec<u32>> = HashMap::new();
    let mut put = |offset: usize, opcode: Opcode, operands: &[u32]| {
        let words = before.entry(offset).or_default();
        words.push((operands.len() as u32 + 1) << 16 | u32::from(opcode.0));
        words.extend(operands);
    };
    let local = StorageClass::Function;
    let known = module.types().filter_map(|(id, ty)| match ty {
        Type::Pointer { class, pointee } if class == local => Some((pointee?.0, id.0)),
        _ => None,
    });
    let mut pointers: HashMap<u32, u32> = known.collect();
    let is_phi = |it: &Instruction<'_>| it.opcode() == Opcode::Phi;
    let globals_end = module.functions().next().unwrap().offset();
    let mut stores = Vec::new();
    for function in module.functions() {
        let after_first_label = function.blocks().next().unwrap().offset() + 2;
        for phi in function.instructions().filter(is_phi) {
            let (ty, variable) = (phi.words()[1], fresh());
            let pointer = *pointers.entry(ty).or_insert_with(|| {
                let id = fresh();
                put(globals_end, Opcode::TypePointer, &[id, local.0, ty]);
                id
            });
            put(
                after_first_label,
                Opcode::Variable,
                &[pointer, variable, local.0],
            );
            put(phi.offset(), Opcode::Load, &[ty, phi.words()[2], variable]);
            for &[value, parent] in phi.words()[3..].as_chunks().0 {
                let parent = function.block_with_label(Id(parent)).unwrap();
                let end = module.instructions().find(|it| {
                    it.offset() > parent.offset()
                        && (it.opcode().is_terminator()
                            || matches!(it.opcode(), Opcode::SelectionMerge | Opcode::LoopMerge))
                });
                stores.push((end.unwrap().offset(), [variable, value]));
            }
        }
    }
    for (offset, operands) in stores {
        put(offset, Opcode::Store, &operands);
    }
    let mut words = module.to_words()[..5].to_vec();
    words[3] = bound;
    for instruction in module.instructions() {
        words.extend(before.remove(&instruction.offset()).unwrap_or_default());
        if !is_phi(&instruction) {
            words.extend(instruction.words());
        }
    }
    words
}
