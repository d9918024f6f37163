//! Defines what a cut could leave undefined.
//!
//! A shader may count on a loop to set a variable before it ends, or never to end except by a return.
//! A cut breaks that promise, so such variables start at zero, and such functions return zero.

use std::collections::HashSet;

use spirv_nest::analysis::Cfg;
use spirv_nest::{
    Block, Capability, EditError, Editor, Event, FunctionEditor, Id, Instruction, Module, Opcode,
    Place, RegionTree, StorageClass, Type,
};

use super::plan::Plan;
use crate::PassError;
use crate::cursor::{edit_each, entry_label, id_operands};

/// The types of a module that have a null constant, and whose values can pass a phi.
pub(super) struct Zeros(HashSet<Id>);

impl Zeros {
    pub(super) fn new(module: &Module<'_>) -> Self {
        let has = |capability| module.capabilities().any(|it| it == capability);
        let (int8, int16) = (has(Capability::Int8), has(Capability::Int16));
        let (float16, is_kernel) = (has(Capability::Float16), has(Capability::Kernel));
        let mut types = HashSet::new();
        for (id, ty) in module.types() {
            let has_zero = match ty {
                // Without these capabilities, narrow numbers can only be loaded, stored and converted.
                Type::Int { width: 8, .. } => int8,
                Type::Int { width: 16, .. } => int16,
                Type::Float {
                    width: 16,
                    encoding: None,
                } => float16,
                Type::Bool | Type::Int { .. } | Type::Float { .. } => true,
                Type::Vector { element, .. }
                | Type::Array { element, .. }
                | Type::Matrix {
                    column: element, ..
                } => types.contains(&element),
                Type::Struct { members } => members.iter().all(|it| types.contains(&it)),
                Type::Pointer { .. } => is_kernel,
                Type::Other(opcode) => opcode == Opcode::TypeCooperativeMatrixKHR,
                _ => false,
            };
            types.extend(has_zero.then_some(id));
        }
        Self(types)
    }

    pub(super) fn exist_for(&self, ty: Id) -> bool {
        self.0.contains(&ty)
    }

    /// The zero of `ty`, or an undefined value if it has none.
    pub(super) fn of(&self, edit: &mut FunctionEditor<'_>, ty: Id) -> Result<Id, EditError> {
        let opcode = match self.exist_for(ty) {
            true => Opcode::ConstantNull,
            false => Opcode::Undef,
        };
        edit.declare_constant(opcode, ty, &[])
    }
}

/// Replaces undefined values by zero wherever a cut of `plan` could expose them. `module` has the cuts.
pub(super) fn define_skipped(
    module: &Module<'_>,
    plan: &Plan,
) -> Result<Module<'static>, PassError> {
    let headers: HashSet<Id> = plan.cut_loops().map(|it| it.header).collect();
    // The functions that hold a cut loop or lead to one.
    let mut affected = HashSet::new();
    for function in &plan.functions {
        let mut callees = function.calls.iter().map(|it| plan.functions[it.callee].id);
        if function.cut_loops().next().is_some() || callees.any(|it| affected.contains(&it)) {
            affected.insert(function.id);
        }
    }
    let (mut editor, zeros) = (Editor::new(module), Zeros::new(module));
    let mut skippable = Skippable::default();
    let functions = module.functions().filter(|it| affected.contains(&it.id()));
    edit_each::<PassError>(&mut editor, functions, |edit, tree| {
        let mut definer = Definer {
            edit,
            tree,
            zeros: &zeros,
        };
        definer.define_function(&headers, &affected, &mut skippable)
    })?;

    let privates = skippable.private_variables(module);
    let entry_points: HashSet<Id> = module.entry_points().map(|it| it.function()).collect();
    let functions = module.functions().filter(|it| {
        !privates.is_empty() && entry_points.contains(&it.id()) && affected.contains(&it.id())
    });
    edit_each::<PassError>(&mut editor, functions, |edit, tree| {
        let start = Place::Start(entry_label(tree.function()));
        for &(variable, ty) in privates.iter().filter(|it| zeros.exist_for(it.1)) {
            let zero = zeros.of(edit, ty)?;
            edit.insert(start, Opcode::Store, &[variable.0, zero.0])?;
        }
        Ok(())
    })?;
    Ok(editor.finish()?)
}

/// What the code that a cut can skip may write to, and what it calls.
#[derive(Default)]
struct Skippable {
    /// The variables, and the pointers that lead into them.
    pointers: HashSet<Id>,
    callees: Vec<Id>,
}

impl Skippable {
    fn note(&mut self, module: &Module<'_>, instruction: Instruction<'_>) {
        if !module.facts(instruction).writes_memory() {
            return;
        }
        if instruction.opcode() == Opcode::FunctionCall {
            self.callees.extend(instruction.id(3));
        }
        for (_, mut pointer) in id_operands(module, instruction) {
            while matches!(module.value_type(pointer), Some(Type::Pointer { .. }))
                && self.pointers.insert(pointer)
                && let Some(definition) = module.definition(pointer)
                && any_of!(definition.opcode(), Opcode: AccessChain InBoundsAccessChain PtrAccessChain
                    InBoundsPtrAccessChain CopyObject Bitcast)
                && let Some(base) = definition.id(3)
            {
                pointer = base;
            }
        }
    }

    /// The Private variables without an initializer that may be written to, each with its type.
    fn private_variables(mut self, module: &Module<'_>) -> Vec<(Id, Id)> {
        let mut seen = HashSet::new();
        while let Some(callee) = self.callees.pop() {
            if let Some(function) = module.function(callee).filter(|_| seen.insert(callee)) {
                (function.instructions()).for_each(|it| self.note(module, it));
            }
        }
        (module.variables())
            .filter(|it| it.class == StorageClass::Private && it.initializer.is_none())
            .filter(|it| self.pointers.contains(&it.id))
            .filter_map(|it| Some((it.id, it.pointee?)))
            .collect()
    }
}

struct Definer<'d, 'e> {
    edit: &'d mut FunctionEditor<'e>,
    tree: &'d RegionTree<'d>,
    zeros: &'d Zeros,
}

impl Definer<'_, '_> {
    fn define_function(
        &mut self,
        headers: &HashSet<Id>,
        affected: &HashSet<Id>,
        skippable: &mut Skippable,
    ) -> Result<(), EditError> {
        let function = self.tree.function();
        let (module, cfg) = (function.module(), Cfg::new(function));
        let (mut depth, mut values, mut merges) = (0, Vec::new(), HashSet::new());
        for event in self.tree.walk() {
            match event {
                Event::EnterConstruct(it) if headers.contains(&it.header().label()) => {
                    let params = it.header().params().chain(it.merge_block().params());
                    values.extend(params.map(|it| it.id()));
                    merges.insert(it.merge_block().id());
                    depth += 1;
                }
                Event::LeaveConstruct(it) if headers.contains(&it.header().label()) => depth -= 1,
                Event::Block(block) => {
                    for it in block.instructions() {
                        let callee = it.id(3).filter(|_| it.opcode() == Opcode::FunctionCall);
                        if depth > 0 || callee.is_some_and(|it| affected.contains(&it)) {
                            skippable.note(module, it);
                        }
                    }
                }
                _ => {}
            }
        }
        // The blocks that a path from a cut can lead to.
        let mut after_cut = HashSet::new();
        for block in cfg.reverse_postorder() {
            let mut sources = cfg.predecessors(block).iter();
            if merges.contains(&block) || sources.any(|it| after_cut.contains(it)) {
                after_cut.insert(block);
                self.define_ending(function.block(block), &mut values)?;
            }
        }
        self.define_values(values)?;

        for instruction in function.instructions() {
            if let (Opcode::Variable, &[id, class]) =
                (instruction.opcode(), instruction.words_from(2))
                && skippable.pointers.contains(&Id(id))
                && let Some(ty) = crate::types::pointee(module, Id(id))
                && self.zeros.exist_for(ty)
            {
                let zero = self.zeros.of(self.edit, ty)?;
                (self.edit).replace(instruction, Opcode::Variable, &[class, zero.0])?;
            }
        }
        Ok(())
    }

    /// Makes `block` return zero in place of an undefined value or of `OpUnreachable`. Any other value
    /// that it returns is added to `values`.
    fn define_ending(&mut self, block: Block<'_>, values: &mut Vec<Id>) -> Result<(), EditError> {
        let function = self.tree.function();
        match block.terminator().map(|it| (it.opcode(), it.id(1))) {
            Some((Opcode::ReturnValue, Some(value))) => match self.zero_for_undefined(value)? {
                Some(zero) => self.edit.set_return_value(block.label(), zero)?,
                None => values.push(value),
            },
            Some((Opcode::Unreachable, _)) => {
                let ty = function.return_type();
                let ty = ty.filter(|&it| function.module().ty(it) != Some(Type::Void));
                let zero = ty.map(|it| self.zeros.of(self.edit, it)).transpose()?;
                self.edit.set_return(block.label(), zero)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Follows `values` back through phis and insertions, and replaces each undefined source.
    fn define_values(&mut self, mut values: Vec<Id>) -> Result<(), EditError> {
        let (module, mut seen) = (self.tree.function().module(), HashSet::new());
        while let Some(value) = values.pop() {
            let Some(definition) = module.definition(value).filter(|_| seen.insert(value)) else {
                continue;
            };
            match (definition.opcode(), definition.words_from(3)) {
                (Opcode::Phi, pairs) => {
                    for pair in pairs.chunks_exact(2) {
                        let (argument, source) = (Id(pair[0]), Id(pair[1]));
                        let block = self.tree.function().block_with_label(source);
                        let edge = block.and_then(|it| it.edges().next());
                        // The editor drops the blocks that the tree lacks.
                        if edge.and_then(|it| self.tree.edge_kind(it)).is_none() {
                            continue;
                        }
                        match self.zero_for_undefined(argument)? {
                            Some(zero) => self.edit.set_argument(value, source, zero)?,
                            None => values.push(argument),
                        }
                    }
                }
                (Opcode::CompositeInsert, &[_, whole, ..]) => {
                    match self.zero_for_undefined(Id(whole))? {
                        Some(zero) => self.edit.set_operand(definition, 4, zero.0)?,
                        None => values.push(Id(whole)),
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The zero to use in place of `value`, if that is an `OpUndef`.
    fn zero_for_undefined(&mut self, value: Id) -> Result<Option<Id>, EditError> {
        let definition = self.tree.function().module().definition(value);
        (definition.filter(|it| it.opcode() == Opcode::Undef))
            .and_then(|it| it.result_type())
            .filter(|&ty| self.zeros.exist_for(ty))
            .map(|ty| self.zeros.of(self.edit, ty))
            .transpose()
    }
}
