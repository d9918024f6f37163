//! Which values can decide a condition: a backward slice from all branches and selections.
//!
//! The search needs to know what a value is only if it is in this slice. Of any other value it needs only the
//! marks, and most have none. So it can leave out most of a shader's arithmetic.
//!
//! The slice ignores the order of execution. If a variable is in it, so is every value that is stored to any
//! part of that variable.

use crate::binary::{Id, Instruction, Opcode, StorageClass};
use crate::collections::Relation;
use crate::module::{IdMap, Module, callee};

pub(super) struct Slice(IdMap<bool>);

impl Slice {
    pub(super) fn of_conditions(module: &Module<'_>) -> Self {
        let mut scan = Scan {
            module,
            roots: Vec::with_capacity(64),
            sources: Vec::with_capacity(128),
        };
        for function in module.functions() {
            (function.instructions()).for_each(|it| scan.visit(function.id(), it));
            (scan.roots).extend(function.blocks().filter_map(|it| it.condition()));
        }
        let (mut pending, sources) = (scan.roots, Relation::new(scan.sources));
        let mut members = IdMap::<bool>::for_module(module);
        while let Some(id) = pending.pop() {
            if members.get(id) {
                continue;
            }
            members.set(id, true);
            pending.extend(sources.get(id));
            match module.definition(id) {
                // The arguments of a call are the sources of the callee's parameters.
                Some(call) if call.opcode() == Opcode::FunctionCall => pending.extend(callee(call)),
                // The search gives an unknown instruction an arbitrary result, whatever its operands are.
                Some(other) => _ = module.visit_ids(other, |operand, _| pending.push(operand)),
                None => {}
            }
        }
        Self(members)
    }

    #[inline]
    pub(super) fn contains(&self, id: Id) -> bool {
        self.0.get(id)
    }
}

struct Scan<'m> {
    module: &'m Module<'m>,
    /// The ids from which the slice starts.
    roots: Vec<Id>,
    /// An id, and another that it depends on although that is not one of its operands.
    sources: Vec<(Id, Id)>,
}

impl Scan<'_> {
    #[inline]
    fn visit(&mut self, function: Id, instruction: Instruction<'_>) {
        match (instruction.opcode(), instruction.words()) {
            // These decide whether an unset operand matters.
            (Opcode::Select, &[_, _, _, condition, ..]) => self.roots.push(Id(condition)),
            (Opcode::LogicalAnd | Opcode::LogicalOr, &[_, _, _, a, b]) => {
                self.roots.extend([Id(a), Id(b)]);
            }
            (Opcode::Store | Opcode::CopyMemory, &[_, pointer, value, ..]) => {
                match self.is_local(pointer) {
                    true => self.sources.push((Id(pointer), Id(value))),
                    // The address decides which later loads can differ from earlier ones.
                    false => self.roots.push(Id(pointer)),
                }
            }
            (
                Opcode::AccessChain | Opcode::InBoundsAccessChain | Opcode::CopyObject,
                &[_, _, id, base, ..],
            ) if self.is_local(base) => self.sources.push((Id(base), Id(id))),
            (Opcode::FunctionCall, &[_, _, _, callee, ref arguments @ ..]) => {
                let params = self.module.function(Id(callee)).map(|it| it.params());
                for (param, &argument) in params.into_iter().flatten().zip(arguments) {
                    self.sources.push((param.id(), Id(argument)));
                    if self.is_local(argument) {
                        self.sources.push((Id(argument), param.id()));
                    }
                }
            }
            (Opcode::ReturnValue, &[_, value]) => self.sources.push((function, Id(value))),
            // An atomic changes the memory at its first operand.
            (opcode, _) if opcode.facts().writes_memory() => {
                self.roots
                    .extend(instruction.operand_words().first().map(|&it| Id(it)));
            }
            _ => {}
        }
    }

    fn is_local(&self, pointer: u32) -> bool {
        matches!(
            self.module.class_of(Id(pointer)),
            Some(StorageClass::Function | StorageClass::Private)
        )
    }
}
