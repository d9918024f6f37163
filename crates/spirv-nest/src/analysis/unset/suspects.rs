//! The cheap first pass: which variables are not plainly assigned before each use.
//!
//! This is the definite assignment of Java and C#, with one bit for each variable. One pass over the blocks in
//! the order of the input is enough, because a block nearly always follows the sources of its forward edges.
//!
//! A store to a whole variable assigns it. So do the two ways in which compilers assign one part after another:
//! stores through access chains within one block, and a load that only feeds a series of `OpCompositeInsert`.

use crate::analysis::CallGraph;
use crate::binary::{Id, Instruction, Opcode, StorageClass, first_word};
use crate::collections::{Map, Set};
use crate::module::{Function, IdMap, Module, Type, callee};

/// What may be unset when it is read.
#[derive(Default)]
pub(super) struct Suspects {
    variables: Set<Id>,
    /// The result of each `OpUndef`.
    pub(super) undefs: Vec<Id>,
}

impl Suspects {
    pub(super) fn find(module: &Module<'_>) -> Self {
        let mut pass = Pass {
            module,
            suspects: Self::default(),
            positions: IdMap::for_module(module),
            nodes: Vec::with_capacity(64),
            block: 0,
            has_partial_values: false,
            variables: Vec::new(),
            privates: 0,
            set_at_calls: Map::default(),
            table: Vec::new(),
        };
        // Searching the words is much faster than stepping through the instructions.
        if module.words().contains(&first_word(Opcode::Undef, 3)) {
            let undefs = (module.instructions()).filter(|it| it.opcode() == Opcode::Undef);
            pass.suspects.undefs = undefs.filter_map(|it| it.result_id()).collect();
        }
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
        self.variables.is_empty() && self.undefs.is_empty()
    }

    pub(super) fn contains(&self, variable: Id) -> bool {
        self.variables.contains(&variable)
    }
}

/// A variable, a pointer into one, or a value that was loaded from one before it was set.
#[derive(Clone, Copy)]
struct Node {
    /// The variable's position in [`Pass::variables`].
    bit: usize,
    kind: Kind,
    /// A bit for each of its direct parts that is set.
    parts: u64,
    /// The offset of the block in which `parts` of a pointer were stored to. In any other block they are void.
    block: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Variable,
    /// A pointer to the part `index` of what the pointer `base` points to.
    Part {
        base: Id,
        index: u32,
    },
    /// A pointer to something deeper, or to a part with a computed index.
    Inner,
    Value,
}

/// How far a store is followed outwards through the access chains that it completes.
const MAX_NESTING: usize = 8;

struct Pass<'m> {
    module: &'m Module<'m>,
    suspects: Suspects,
    /// The position of each id in `nodes`, plus one.
    positions: IdMap<u32>,
    nodes: Vec<Node>,
    /// The offset of the current block.
    block: usize,
    /// Whether the current function has a node of the kind [`Kind::Value`].
    has_partial_values: bool,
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
        self.add(variable, self.variables.len(), Kind::Variable, 0);
        self.variables.push(variable);
    }

    fn add(&mut self, id: Id, bit: usize, kind: Kind, parts: u64) {
        let block = self.block;
        self.nodes.push(Node {
            bit,
            kind,
            parts,
            block,
        });
        self.positions.set(id, self.nodes.len() as u32);
    }

    /// The node of an id, unless it belongs to a variable that is no longer followed.
    #[inline]
    fn node(&self, id: Id) -> Option<Node> {
        let position = (self.positions.get(id) as usize).checked_sub(1)?;
        Some(self.nodes[position]).filter(|it| it.bit < self.variables.len())
    }

    /// The node of an id whose variable is not among those that are `set`.
    #[inline]
    fn unset_node(&self, id: u32, set: &[u64]) -> Option<Node> {
        (self.node(Id(id))).filter(|it| set[it.bit / 64] & 1 << (it.bit % 64) == 0)
    }

    fn suspect(&mut self, node: Node) {
        self.suspects.variables.insert(self.variables[node.bit]);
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
            // Private variables become suspects only once. Adding them for each function would be quadratic.
            let privates = std::mem::take(&mut self.privates);
            self.suspects.variables.extend(&self.variables);
            (self.variables.drain(..privates)).for_each(|id| self.positions.set(id, 0));
        }
        if std::mem::take(&mut self.has_partial_values) {
            self.find_uses_of_partial_values(function);
        }
        (self.variables.drain(self.privates..)).for_each(|id| self.positions.set(id, 0));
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
            self.block = block.offset();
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
        let read = match (instruction.opcode(), instruction.words()) {
            (Opcode::Store, &[_, pointer, ..]) => return self.store(pointer, set),
            (
                Opcode::AccessChain | Opcode::InBoundsAccessChain,
                &[_, _, id, base, ref indexes @ ..],
            ) => {
                if let Some(node) = self.unset_node(base, set) {
                    let index = indexes.first().filter(|_| indexes.len() == 1);
                    let kind = match index.and_then(|&it| self.module.integer(Id(it))) {
                        Some(index @ 0..64) => Kind::Part {
                            base: Id(base),
                            index: index as u32,
                        },
                        _ => Kind::Inner,
                    };
                    self.add(Id(id), node.bit, kind, 0);
                }
                return;
            }
            (Opcode::Load, &[_, _, id, pointer, ..]) => match self.unset_node(pointer, set) {
                Some(node) if node.kind == Kind::Variable => {
                    self.has_partial_values = true;
                    return self.add(Id(id), node.bit, Kind::Value, 0);
                }
                Some(_) => &instruction.words()[3..4],
                None => return,
            },
            (Opcode::CompositeInsert, &[_, ty, id, _, composite, ref indexes @ ..]) => {
                if let Some(node) = self.node(Id(composite)).filter(|it| it.kind == Kind::Value) {
                    let parts = match indexes {
                        &[index @ 0..64] => node.parts | 1 << index,
                        _ => node.parts,
                    };
                    if !self.are_all_parts(Some(Id(ty)), parts) {
                        self.add(Id(id), node.bit, Kind::Value, parts);
                    }
                }
                return;
            }
            (Opcode::FunctionCall, _) => {
                self.note_call(instruction, set);
                instruction.words_from(4)
            }
            (Opcode::CopyObject, _) => instruction.words_from(3),
            (Opcode::CopyMemory, _) => instruction.words_from(2),
            // The search takes any other instruction to set the variable.
            _ => return,
        };
        for &id in read {
            if let Some(node) = self
                .unset_node(id, set)
                .filter(|&it| !self.is_stored_part(it))
            {
                self.suspect(node);
            }
        }
    }

    /// Whether a pointer is to a part that the current block has stored to.
    fn is_stored_part(&self, node: Node) -> bool {
        let Kind::Part { base, index } = node.kind else {
            return false;
        };
        (self.node(base)).is_some_and(|it| it.block == self.block && it.parts >> index & 1 == 1)
    }

    #[inline]
    fn store(&mut self, mut pointer: u32, set: &mut [u64]) {
        for _ in 0..MAX_NESTING {
            let Some(node) = self.unset_node(pointer, set) else {
                return;
            };
            let (base, index) = match node.kind {
                Kind::Variable => return set[node.bit / 64] |= 1 << (node.bit % 64),
                Kind::Part { base, index } => (base, index),
                Kind::Inner | Kind::Value => return,
            };
            let Some(position) = (self.positions.get(base) as usize).checked_sub(1) else {
                return;
            };
            let outer = &mut self.nodes[position];
            let earlier = if outer.block == self.block {
                outer.parts
            } else {
                0
            };
            (outer.block, outer.parts) = (self.block, earlier | 1 << index);
            let pointee = match self.module.value_type(base) {
                Some(Type::Pointer { pointee, .. }) => pointee,
                _ => None,
            };
            if !self.are_all_parts(pointee, earlier | 1 << index) {
                return;
            }
            pointer = base.0;
        }
    }

    /// Whether `parts` has a bit for each direct part of the type `ty`.
    fn are_all_parts(&self, ty: Option<Id>, parts: u64) -> bool {
        let count = match ty.and_then(|it| self.module.ty(it)) {
            Some(Type::Vector { count, .. } | Type::Matrix { count, .. }) => Some(count.into()),
            Some(Type::Array { length, .. }) => self.module.integer(length),
            Some(Type::Struct { members }) => Some(members.len() as u64),
            _ => None,
        };
        count == Some(parts.trailing_ones().into())
    }

    /// A value with unset parts is harmless only as the composite that an `OpCompositeInsert` fills further.
    fn find_uses_of_partial_values(&mut self, function: Function<'_>) {
        for instruction in function.instructions() {
            let operands = match (instruction.opcode(), instruction.operand_words()) {
                (Opcode::CompositeInsert, words) => &words[..words.len().min(1)],
                (Opcode::Line, _) => continue,
                (_, words) => words,
            };
            for &word in operands {
                if let Some(node) = self.node(Id(word)).filter(|it| it.kind == Kind::Value) {
                    self.suspect(node);
                }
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
