//! The cheap first pass: which variables are not plainly assigned before each use.
//!
//! This is the definite assignment of Java and C#, with one bit for each variable. Only a store to a whole
//! variable assigns it, and any other mention is a use. One pass over the blocks in the order of the input
//! is enough, because a block nearly always follows the sources of its forward edges.

use crate::analysis::CallGraph;
use crate::binary::{Id, Instruction, Opcode, StorageClass, first_word};
use crate::collections::{Map, Set};
use crate::module::{Function, IdMap, Module, callee};

/// What may be unset when it is read.
#[derive(Default)]
pub(super) struct Suspects {
    variables: Set<Id>,
    has_undef: bool,
}

impl Suspects {
    pub(super) fn find(module: &Module<'_>) -> Self {
        let mut pass = Pass {
            module,
            suspects: Self::default(),
            bits: IdMap::for_module(module),
            variables: Vec::new(),
            privates: 0,
            set_at_calls: Map::default(),
            table: Vec::new(),
        };
        pass.suspects.has_undef = module.words().contains(&first_word(Opcode::Undef, 3))
            && module.instructions().any(|it| it.opcode() == Opcode::Undef);
        for variable in module.variables() {
            if variable.class == StorageClass::Private && variable.initializer.is_none() {
                pass.track(variable.id);
            }
        }
        pass.privates = pass.variables.len();
        if pass.privates == 0 {
            module.functions().for_each(|it| pass.search(it));
        } else {
            let roots: Vec<Id> = module.entry_points().map(|it| it.function()).collect();
            let callers_last = CallGraph::new(module).reachable_from(roots);
            let functions = callers_last
                .into_iter()
                .filter_map(|it| module.function(it));
            functions.rev().for_each(|it| pass.search(it));
        }
        pass.suspects
    }

    pub(super) fn is_empty(&self) -> bool {
        self.variables.is_empty() && !self.has_undef
    }

    pub(super) fn contains(&self, variable: Id) -> bool {
        self.variables.contains(&variable)
    }
}

struct Pass<'m> {
    module: &'m Module<'m>,
    suspects: Suspects,
    /// The position of each variable in `variables`, plus one.
    bits: IdMap<u32>,
    /// The variables without an initializer: the Private ones, and then those of the current function.
    variables: Vec<Id>,
    privates: usize,
    /// For a function, the bits of the Private variables that are set at all calls so far.
    set_at_calls: Map<Id, Vec<u64>>,
    /// A row of bits for the start of each block, and one more for the current instruction.
    table: Vec<u64>,
}

impl Pass<'_> {
    fn track(&mut self, variable: Id) {
        self.variables.push(variable);
        self.bits.set(variable, self.variables.len() as u32);
    }

    fn search(&mut self, function: Function<'_>) {
        let Some(entry) = function.blocks().next() else {
            return;
        };
        for instruction in entry.contents() {
            match (instruction.opcode(), instruction.words()) {
                (Opcode::Variable, &[_, _, id, _]) => self.track(Id(id)),
                (Opcode::Variable | Opcode::Line | Opcode::NoLine | Opcode::ExtInst, _) => {}
                (Opcode::Undef | Opcode::UntypedVariableKHR, _) => {}
                _ => break,
            }
        }
        if !self.variables.is_empty() && !self.follow_blocks(function) {
            // Those are inserted at most once, since inserting them for each function would be quadratic.
            let privates = std::mem::take(&mut self.privates);
            self.suspects.variables.extend(&self.variables);
            (self.variables.drain(..privates)).for_each(|id| self.bits.set(id, 0));
        }
        (self.variables.drain(self.privates..)).for_each(|id| self.bits.set(id, 0));
    }

    /// Returns false if the function is too large for the table, or lists its blocks in an odd order.
    fn follow_blocks(&mut self, function: Function<'_>) -> bool {
        let (width, blocks) = (self.variables.len().div_ceil(64), function.block_count());
        if width * blocks > 4 * (function.end() - function.offset()) {
            return false;
        }
        let mut table = std::mem::take(&mut self.table);
        table.clear();
        table.resize(width * (blocks + 1), u64::MAX);
        let (starts, set) = table.split_at_mut(width * blocks);
        starts[..width].fill(0);
        if let Some(privates) = self.set_at_calls.remove(&function.id()) {
            starts[..privates.len().min(width)]
                .copy_from_slice(&privates[..privates.len().min(width)]);
        }
        for block in function.blocks() {
            set.copy_from_slice(&starts[width * block.id().index()..][..width]);
            (block.contents()).for_each(|it| self.follow(it, set));
            for target in block.successors() {
                for (start, &set) in starts[width * target.index()..].iter_mut().zip(&*set) {
                    if target <= block.id() && *start & !set != 0 {
                        return false;
                    }
                    *start &= set;
                }
            }
        }
        self.table = table;
        true
    }

    #[inline]
    fn follow(&mut self, instruction: Instruction<'_>, set: &mut [u64]) {
        let mentioned = match (instruction.opcode(), instruction.words()) {
            (Opcode::Store, &[_, pointer, ..]) => {
                if let Some(bit) = (self.bits.get(Id(pointer)) as usize).checked_sub(1) {
                    set[bit / 64] |= 1 << (bit % 64);
                }
                return;
            }
            (Opcode::Load | Opcode::AccessChain, &[_, _, _, ref rest @ ..]) => {
                &rest[..rest.len().min(1)]
            }
            (Opcode::FunctionCall, _) => {
                self.note_call(instruction, set);
                instruction.words_from(4)
            }
            (Opcode::InBoundsAccessChain | Opcode::CopyObject, _) => instruction.words_from(3),
            (Opcode::CopyMemory, _) => instruction.words_from(2),
            // The search takes any other instruction to set the variable.
            _ => return,
        };
        for &word in mentioned {
            if let Some(bit) = (self.bits.get(Id(word)) as usize).checked_sub(1)
                && set[bit / 64] & 1 << (bit % 64) == 0
            {
                self.suspects.variables.insert(Id(word));
            }
        }
    }

    fn note_call(&mut self, call: Instruction<'_>, set: &[u64]) {
        let Some(callee) =
            callee(call).filter(|&it| self.privates > 0 && self.module.is_function(it))
        else {
            return;
        };
        let known = self.set_at_calls.entry(callee).or_insert_with(|| {
            let mut all = vec![u64::MAX; self.privates / 64];
            all.push((1 << (self.privates % 64)) - 1);
            all
        });
        (known.iter_mut().zip(set)).for_each(|(known, set)| *known &= set);
    }
}
