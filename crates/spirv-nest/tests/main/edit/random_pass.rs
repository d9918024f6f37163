//! Seeded passes that use only the live module: they find their instructions there, and refer to
//! them by handles. None changes what the shader computes.

use fastrand::Rng;
use spirv_nest::{EditError, Editor, Id, Inst, LiveModule, Opcode, StorageClass, Type, op};

use super::Counts;

/// `scratch` is a global variable that nothing but the edits uses.
pub(super) fn run(
    editor: &mut Editor<'_>,
    scratch: Id,
    rng: &mut Rng,
    counts: &mut Counts,
) -> Result<(), EditError> {
    for _ in 0..rng.usize(1..12) {
        let Some(function) = rng.choice(editor.functions()) else {
            break;
        };
        let mut values = editor.instructions(function);
        values.retain(|&it| editor.label_of(it).is_some() && is_plain_value(editor, it));
        let Some(inst) = rng.choice(values) else {
            continue;
        };
        match step(editor, function, inst, scratch, rng) {
            Ok(()) => counts.made += 1,
            Err(_) => counts.refused += 1,
        }
    }
    Ok(())
}

fn is_plain_value(module: &LiveModule, inst: Inst) -> bool {
    let ty = module.get(inst).result_type().and_then(|it| module.ty(it));
    matches!(ty, Some(Type::Bool | Type::Int { width: 32, .. }))
}

fn step(
    editor: &mut Editor<'_>,
    function: Id,
    inst: Inst,
    scratch: Id,
    rng: &mut Rng,
) -> Result<(), EditError> {
    let instruction = editor.get(inst);
    let (Some(ty), Some(id)) = (instruction.result_type(), instruction.result_id()) else {
        return Ok(());
    };
    match rng.u32(..7) {
        0 => {
            let copy = editor.after(inst)?.ins().copy_object(ty, id)?;
            editor.replace_all_uses(id, copy)
        }
        1 => match editor.decode(inst) {
            Some(op::IAdd {
                operand_1,
                operand_2,
                ..
            }) => editor
                .rewrite(inst)?
                .i_add(ty, operand_2, operand_1)
                .map(drop),
            None => Ok(()),
        },
        2 if editor.facts(inst).is_pure() && !editor.is_used(id) => editor.remove(inst),
        3 => {
            // Each new instruction goes before the previous one, which uses up the gaps between
            // their sequence numbers.
            let mut last = editor.after(inst)?.ins().nop()?;
            for _ in 0..rng.usize(..40) {
                let next = std::mem::replace(&mut last, inst);
                last = editor.before(next)?.ins().nop()?;
                assert!(editor.is_before(inst, last) && editor.is_before(last, next));
                editor.remove(next)?;
            }
            editor.remove(last)
        }
        4 => {
            let class = editor.class_of(scratch).unwrap_or(StorageClass::Private);
            editor.set_storage_class(scratch, StorageClass::Workgroup)?;
            editor.set_storage_class(scratch, class)
        }
        // Half of these are undone.
        _ => editor.edit_function(function, |edit| {
            let boolean = edit.bool_type()?;
            let always = edit.constant_with_bits(boolean, 1)?;
            let copy = edit.after(inst)?.ins().copy_object(ty, id)?;
            let added = edit.defining(copy).unwrap_or(inst);
            edit.wrap_in_if(added.before(), added.after(), always)?;
            edit.globals().set_name(copy, "copy")?;
            match rng.bool() {
                true => edit.remove(added).and_then(|()| edit.remove(added)),
                false => Ok(()),
            }
        }),
    }
}

/// Asserts that the incrementally updated tables give the same answers as those of a new editor.
pub(super) fn assert_tables_are_current(editor: &mut Editor<'_>) -> Result<(), EditError> {
    let module = editor.snapshot()?;
    assert!(answers(editor) == answers(&Editor::new(&module)));
    Ok(())
}

/// What the tables say about each id, in a form that does not depend on handles.
fn answers(module: &LiveModule) -> Vec<String> {
    let describe = |inst: Inst| {
        (
            module.function_of(inst),
            module.label_of(inst),
            module.opcode(inst),
            module.get(inst).result_id(),
        )
    };
    let sorted = |insts: Vec<Inst>| {
        let mut all: Vec<_> = insts
            .into_iter()
            .filter(|&it| !module.facts(it).is_debug_info())
            .map(describe)
            .collect();
        all.sort_unstable();
        all
    };
    let mut answers = Vec::new();
    for (id, inst) in
        (1..module.id_bound()).filter_map(|id| Some((Id(id), module.defining(Id(id))?)))
    {
        let mut decorations: Vec<_> = module
            .decorations(id)
            .map(|it| (it.kind(), it.words()))
            .collect();
        decorations.sort_unstable();
        let (users, root) = (sorted(module.users(id)), module.pointer_root(id));
        answers.push(format!(
            "{:?} {:?} {decorations:?} {users:?} {root}",
            describe(inst),
            module.name(id)
        ));
    }
    for function in module.functions() {
        assert!(
            (module.instructions(function).windows(2)).all(|it| module.is_before(it[0], it[1]))
        );
    }
    let opcodes = [
        Opcode::Store,
        Opcode::Phi,
        Opcode::Branch,
        Opcode::Variable,
        Opcode::Constant,
    ];
    answers.push(format!("{:?}", sorted(module.find(&opcodes))));
    answers
}
