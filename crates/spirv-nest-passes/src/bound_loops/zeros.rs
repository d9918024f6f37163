//! Gives a zero to the values that a cut could leave undefined.
//!
//! A shader may rely on a loop to set a variable before it ends, or to end only by a return. A cut
//! breaks that assumption, so such variables start at zero, and such functions return zero.

use std::collections::{BTreeSet, HashSet};

use spirv_nest::analysis::Cfg;
use spirv_nest::{
    CodeEditor, ControlFlowStructurizer, EditError, Editor, Event, Id, Inst, LiveModule, Opcode,
    Place, RegionTree, StorageClass, Type, op,
};

use super::Bounding;
use crate::PassError;
use crate::zeros::Zeros;

/// Whether `ty` is a pointer to a physical storage buffer. It can pass a phi, but has no null constant.
pub(super) fn is_buffer_pointer(module: &LiveModule, ty: Id) -> bool {
    matches!(
        module.ty(ty),
        Some(Type::Pointer {
            class: StorageClass::PhysicalStorageBuffer,
            ..
        })
    )
}

/// Replaces undefined values by zero wherever a cut could expose them.
pub(super) fn define_skipped(editor: &mut Editor<'_>, job: &mut Bounding) -> Result<(), PassError> {
    let (module, plan) = (editor.snapshot()?, &job.plan);
    let mut definer = Definer {
        zeros: Zeros::new(editor),
        headers: plan.cut_loops().map(|it| it.header).collect(),
        affected: HashSet::new(),
        written: BTreeSet::new(),
        callees: Vec::new(),
    };
    let mut structurizer = ControlFlowStructurizer::new();
    for outline in &plan.functions {
        let mut callees = outline.calls.iter().map(|it| plan.functions[it.callee].id);
        if outline.cut_loops().next().is_some() || callees.any(|it| definer.affected.contains(&it))
        {
            definer.affected.insert(outline.id);
            let function = module.function(outline.id).expect("the plan has it");
            definer.define_function(editor, &structurizer.structurize(function)?)?;
        }
    }
    definer.define_locals(editor)?;
    Ok(definer.define_privates(editor)?)
}

struct Definer {
    zeros: Zeros,
    /// The headers of the cut loops.
    headers: HashSet<Id>,
    /// The functions that contain a cut loop, or that call one which does.
    affected: HashSet<Id>,
    /// The roots of the pointers that skippable code may write through.
    written: BTreeSet<Id>,
    /// The functions that skippable code calls, and whose writes have not been noted yet.
    callees: Vec<Id>,
}

impl Definer {
    /// Notes what an instruction that a cut can skip may write to, and what it calls.
    fn note_skippable(&mut self, module: &LiveModule, inst: Inst) {
        if module.facts(inst).writes_memory() {
            self.callees.extend(callee(module, inst));
            let pointers =
                (module.used_ids(inst).into_iter()).filter(|&it| module.class_of(it).is_some());
            self.written
                .extend(pointers.map(|it| module.pointer_root(it)));
        }
    }

    /// Notes the skippable code of a function, and defines the values that its cuts pass on or return.
    fn define_function(
        &mut self,
        editor: &mut Editor<'_>,
        tree: &RegionTree<'_>,
    ) -> Result<(), EditError> {
        let (function, cfg) = (tree.function(), Cfg::new(tree.function()));
        let (mut depth, mut values, mut merges) = (0, Vec::new(), HashSet::new());
        for event in tree.walk() {
            match event {
                Event::EnterConstruct(it) if self.headers.contains(&it.header().label()) => {
                    let params = it.header().params().chain(it.merge_block().params());
                    values.extend(params.map(|it| it.id()));
                    merges.insert(it.merge_block().id());
                    depth += 1;
                }
                Event::LeaveConstruct(it) if self.headers.contains(&it.header().label()) => {
                    depth -= 1
                }
                Event::Block(block) => {
                    for inst in editor.block(block.label()) {
                        if depth > 0
                            || callee(editor, inst).is_some_and(|it| self.affected.contains(&it))
                        {
                            self.note_skippable(editor, inst);
                        }
                    }
                }
                _ => {}
            }
        }
        // The blocks that a path from a cut can lead to.
        let mut after_cut = HashSet::new();
        let mut dead_ends = Vec::new();
        for block in cfg.reverse_postorder() {
            let mut sources = cfg.predecessors(block).iter();
            if !merges.contains(&block) && !sources.any(|it| after_cut.contains(it)) {
                continue;
            }
            after_cut.insert(block);
            let label = function.block(block).label();
            let terminator = editor.terminator(label)?;
            match (editor.opcode(terminator), &editor.used_ids(terminator)[..]) {
                (Opcode::ReturnValue, &[value]) => match self.zero_for_undefined(editor, value)? {
                    Some(zero) => editor.set_return_value(label, zero)?,
                    None => values.push(value),
                },
                (Opcode::Unreachable, _) => dead_ends.push(label),
                _ => {}
            }
        }
        self.define_values(editor, values)?;
        if dead_ends.is_empty() {
            return Ok(());
        }
        let ty = (function.return_type()).filter(|&it| editor.ty(it) != Some(Type::Void));
        let zero = ty.map(|it| self.zeros.of(editor, it)).transpose()?;
        editor.edit_function(function.id(), |edit| {
            (dead_ends.into_iter()).try_for_each(|label| edit.set_return(label, zero))
        })
    }

    /// Follows `values` back through phis and insertions, and replaces each undefined source.
    fn define_values(&self, editor: &mut CodeEditor, mut values: Vec<Id>) -> Result<(), EditError> {
        let mut seen = HashSet::new();
        while let Some(value) = values.pop() {
            let Some(inst) = editor.defining(value).filter(|_| seen.insert(value)) else {
                continue;
            };
            if let Some(op::CompositeInsert { composite, .. }) = editor.decode(inst) {
                match self.zero_for_undefined(editor, composite)? {
                    Some(zero) => editor.replace_operand(inst, composite, zero)?,
                    None => values.push(composite),
                }
            } else if let (Opcode::Phi, [_ty, pairs @ ..]) =
                (editor.opcode(inst), &editor.used_ids(inst)[..])
            {
                for &[argument, source] in pairs.as_chunks().0 {
                    match self.zero_for_undefined(editor, argument)? {
                        Some(zero) => editor.set_argument(value, source, zero)?,
                        None => values.push(argument),
                    }
                }
            }
        }
        Ok(())
    }

    /// The zero to use in place of `value`, if that is an `OpUndef`.
    fn zero_for_undefined(
        &self,
        editor: &mut CodeEditor,
        value: Id,
    ) -> Result<Option<Id>, EditError> {
        (editor
            .definition(value)
            .filter(|it| it.opcode() == Opcode::Undef))
        .and_then(|it| it.result_type())
        .filter(|&ty| self.zeros.exist_for(ty))
        .map(|ty| editor.null(ty))
        .transpose()
    }

    /// The written variables of a class that have no initializer but could have one, each with its type.
    fn uninitialized(&self, module: &LiveModule, class: StorageClass) -> Vec<(Id, Id)> {
        (self.written.iter().filter_map(|&it| module.variable(it)))
            .filter(|it| it.class == class && it.initializer.is_none())
            .filter_map(|it| Some((it.id, it.pointee.filter(|&ty| self.zeros.exist_for(ty))?)))
            .collect()
    }

    /// Initializes the Function variables that skippable code may write to.
    fn define_locals(&self, editor: &mut CodeEditor) -> Result<(), EditError> {
        for (variable, pointee) in self.uninitialized(editor, StorageClass::Function) {
            let inst = editor.defining(variable).expect("it is a variable");
            if let Some(op::Variable {
                ty, storage_class, ..
            }) = editor.decode(inst)
            {
                let zero = editor.null(pointee)?;
                editor
                    .rewrite(inst)?
                    .variable(ty, storage_class, Some(zero))?;
            }
        }
        Ok(())
    }

    /// Makes each affected entry point clear the Private variables that skippable code or its
    /// callees may write to.
    fn define_privates(mut self, editor: &mut CodeEditor) -> Result<(), EditError> {
        let mut seen = HashSet::new();
        while let Some(callee) = self.callees.pop() {
            if seen.insert(callee) {
                (editor.instructions(callee).into_iter())
                    .for_each(|it| self.note_skippable(editor, it));
            }
        }
        let privates = self.uninitialized(editor, StorageClass::Private);
        for entry in editor.entry_points() {
            // Several entry points may start in one function.
            let is_pending = self.affected.remove(&entry.function);
            if let Some(label) = editor.entry_label(entry.function).filter(|_| is_pending) {
                let mut cursor = editor.at(Place::Start(label))?;
                for &(variable, ty) in &privates {
                    let zero = cursor.null(ty)?;
                    cursor
                        .ins()
                        .store(variable, zero, op::MemoryOperands::NONE)?;
                }
            }
        }
        Ok(())
    }
}

fn callee(module: &LiveModule, inst: Inst) -> Option<Id> {
    module.decode(inst).map(|it: op::FunctionCall| it.function)
}

#[cfg(test)]
mod tests {
    use super::super::tests::plan;
    use super::super::{Bounding, PASSES, Storage};
    use crate::snapshot::assert_effect;

    #[test]
    fn what_a_cut_skips_starts_at_zero() {
        let source = "%to_private = OpTypePointer Private %uint
            %to_local = OpTypePointer Function %uint
            %global = OpVariable %to_private Private
            %entry = OpLabel
            %local = OpVariable %to_local Function
            %untouched = OpVariable %to_local Function
            OpBranch %header
            %header = OpLabel
            %last = OpPhi %uint %n %entry %next %header
            %next = OpIAdd %uint %last %last
            %alias = OpCopyObject %to_local %local
            OpStore %alias %next
            OpStore %global %next
            OpLoopMerge %end %header None
            OpBranch %header
            %end = OpLabel
            OpUnreachable";
        let plan = plan(source, 8, 8);
        assert_effect!(source, &mut Bounding::new(&plan, Storage::Private), PASSES);
    }
}
