//! Value numbering of one function: ids that are sure to hold the same value get the same number.
//!
//! It sees through Function variables, so that an idiom looks the same before and after optimization.

use std::ops::Index;

use smallvec::SmallVec;

use crate::analysis::{Cfg, Content, ReachingStores};
use crate::binary::{BuiltIn, Decoration, Id, Instruction, Opcode, PointerStep, StorageClass};
use crate::collections::Map;
use crate::graph::LoopForest;
use crate::module::{Block, BlockId, Function, Module, Scalar};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Number(u32);

impl Number {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) type Operands = SmallVec<[Number; 4]>;

pub(super) struct Value<'m> {
    pub(super) kind: Kind<'m>,
    /// An id that holds the value, by which to ask the uniformity analysis.
    pub(super) witness: Option<Id>,
    /// Whether it stays the same throughout one call of the function.
    pub(super) is_invariant: bool,
    /// The block that first computes it.
    block: BlockId,
}

pub(super) enum Kind<'m> {
    /// The result of an instruction, with the numbers of its id operands.
    Result(Instruction<'m>, Operands),
    /// A phi in a loop's header, or a variable that the loop changes.
    Carried {
        entry: Number,
        /// The value for the next iteration.
        next: Number,
    },
    /// The last value that a loop has computed. `header` is `None` if several loops are left at once.
    AfterLoop {
        value: Number,
        header: Option<BlockId>,
    },
    /// A constant, a parameter, another phi, or anything else that equals only itself.
    Opaque,
}

/// What identifies a value.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// A pure instruction or a load: its opcode, type and literals, and its id operands.
    Computed(SmallVec<[u32; 4]>, Operands),
    /// A variable, with the offset of the write or the label at which it got its content.
    Content(Id, usize),
    /// A value, the header of the innermost loop that it leaves, and whether it leaves only that one.
    AfterLoop(Number, BlockId, bool),
}

/// The Private variables and pointer parameters that [`ReachingStores`] does not track, but whose loads
/// still all give the same value.
pub(super) struct StableMemory<'m> {
    /// The instructions that may write to each: the first, and whether there are more.
    writers: Map<Id, (Instruction<'m>, bool)>,
}

impl<'m> StableMemory<'m> {
    pub(super) fn new(module: &'m Module<'m>, functions: &[Function<'m>]) -> Self {
        let mut writers: Map<Id, (Instruction<'m>, bool)> = Map::default();
        for instruction in functions.iter().flat_map(|it| it.instructions()) {
            let facts = module.facts(instruction);
            if !facts.writes_memory() {
                continue;
            }
            // A literal that happens to equal the id of a pointer only hides an idiom.
            for id in instruction.operand_words().iter().map(|&it| Id(it)) {
                if module.class_of(id).is_some() {
                    let writer = writers.entry(module.pointer_root(id));
                    writer
                        .and_modify(|it| it.1 = true)
                        .or_insert((instruction, false));
                }
            }
        }
        Self { writers }
    }

    /// Whether `load`, in `function`, reads memory that no longer changes.
    fn holds(&self, function: Function<'_>, load: Instruction<'_>, pointer: Id) -> bool {
        let module = function.module();
        match (
            module.class_of(pointer),
            self.writers.get(&module.pointer_root(pointer)),
        ) {
            (Some(StorageClass::Input | StorageClass::PushConstant), _)
            | (Some(StorageClass::Function | StorageClass::Private), None) => true,
            // A global that is set once: by another function, or earlier in this one's first block.
            (Some(StorageClass::Private), Some(&(store, false))) => {
                store.opcode() == Opcode::Store
                    && function.block_at(store.offset()).is_none_or(|block| {
                        block.id() == BlockId::ENTRY && store.offset() < load.offset()
                    })
            }
            _ => false,
        }
    }
}

pub(super) struct Numbering<'m> {
    pub(super) function: Function<'m>,
    pub(super) cfg: Cfg,
    values: Vec<Value<'m>>,
    /// The number of each id, and the block that defines the id.
    ids: Map<Id, (Number, BlockId)>,
    /// Each store to workgroup memory: the variable, and the value.
    pub(super) shared_stores: Vec<(Id, Number)>,
}

impl<'m> Numbering<'m> {
    /// `None` for a function without a body, or with an instruction whose operands are unknown.
    pub(super) fn new(function: Function<'m>, memory: &StableMemory<'_>) -> Option<Self> {
        if function.block_count() == 0 || !function.faults().is_empty() {
            return None;
        }
        let cfg = Cfg::new(function);
        let mut builder = Builder {
            function,
            cfg: &cfg,
            loops: cfg.loops(),
            stores: ReachingStores::new(function, &cfg).ok()?,
            memory,
            values: Vec::new(),
            ids: Map::default(),
            keys: Map::default(),
            carried: Vec::new(),
            shared_stores: Vec::new(),
        };
        for block in cfg.reverse_postorder() {
            builder.add_block(function.block(block));
        }
        while let Some((number, inputs)) = builder.carried.pop() {
            builder.resolve_carried(number, inputs);
        }
        let (values, ids, shared_stores) = (builder.values, builder.ids, builder.shared_stores);
        Some(Self {
            function,
            cfg,
            values,
            ids,
            shared_stores,
        })
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = (Id, Number)> {
        self.ids.iter().map(|(&id, &(number, _))| (id, number))
    }

    pub(super) fn number_of(&self, id: Id) -> Option<Number> {
        Some(self.ids.get(&id)?.0)
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = Number> {
        (0..self.values.len() as u32).map(Number)
    }

    /// All numbers, each after those that it is computed from. Only the next value of a
    /// [carried](Kind::Carried) one comes later.
    pub(super) fn in_order(&self) -> Vec<Number> {
        let mut positions = self.cfg.table(0);
        for (position, block) in self.cfg.reverse_postorder().enumerate() {
            positions[block] = position;
        }
        let mut numbers: Vec<Number> = self.numbers().collect();
        numbers.sort_by_key(|&it| positions[self[it].block]);
        numbers
    }

    pub(super) fn constant(&self, number: Number) -> Option<Scalar> {
        self.function.module().scalar(self[number].witness?)
    }

    /// The axis, if `number` is a component of the local or the global invocation id.
    pub(super) fn invocation_axis(&self, number: Number) -> Option<u64> {
        let (module, (instruction, operands)) = (self.function.module(), self.instruction(number)?);
        let (source, _) = self.instruction(*operands.first()?)?;
        let axis = match (instruction.opcode(), source.opcode()) {
            (Opcode::CompositeExtract, Opcode::Load) => instruction.word(4)?.into(),
            (Opcode::Load, Opcode::AccessChain | Opcode::InBoundsAccessChain) => {
                module.integer(source.id(4)?)?
            }
            _ => return None,
        };
        let built_in = module
            .decoration(source.id(3)?, Decoration::BuiltIn)?
            .value()?;
        matches!(
            BuiltIn(built_in),
            BuiltIn::LocalInvocationId | BuiltIn::GlobalInvocationId
        )
        .then_some(axis)
    }

    /// The instruction that computes `number`, and the numbers of its id operands.
    pub(super) fn instruction(&self, number: Number) -> Option<(Instruction<'m>, &[Number])> {
        match &self[number].kind {
            Kind::Result(instruction, operands) => Some((*instruction, operands)),
            _ => None,
        }
    }
}

impl<'m> Index<Number> for Numbering<'m> {
    type Output = Value<'m>;

    fn index(&self, number: Number) -> &Value<'m> {
        &self.values[number.index()]
    }
}

/// Where a carried value gets its input on each edge.
#[derive(Clone, Copy)]
enum Inputs {
    /// The position of the phi in its block.
    Phi(usize),
    Variable(Id),
}

struct Builder<'b, 'm> {
    function: Function<'m>,
    cfg: &'b Cfg,
    loops: LoopForest,
    stores: ReachingStores<'b>,
    memory: &'b StableMemory<'b>,
    values: Vec<Value<'m>>,
    ids: Map<Id, (Number, BlockId)>,
    keys: Map<Key, Number>,
    /// The values in loop headers whose inputs are not numbered yet.
    carried: Vec<(Number, Inputs)>,
    shared_stores: Vec<(Id, Number)>,
}

impl<'m> Builder<'_, 'm> {
    fn add_block(&mut self, block: Block<'m>) {
        let (module, here) = (self.function.module(), block.id());
        for (position, phi) in block.params().enumerate() {
            let number = self.add_join(here, Inputs::Phi(position));
            self.define(phi.id(), number, here);
        }
        for instruction in block.instructions() {
            match (
                instruction.opcode(),
                instruction.result_id(),
                instruction.words_from(1),
            ) {
                (Opcode::Store, _, &[pointer, value, ..])
                    if module.class_of(Id(pointer)) == Some(StorageClass::Workgroup) =>
                {
                    let value = self.use_id(Id(value), here);
                    (self.shared_stores).push((module.pointer_root(Id(pointer)), value));
                }
                (_, Some(id), _) if !module.facts(instruction).is_debug_info() => {
                    let number = self.add_result(instruction, here);
                    self.define(id, number, here);
                }
                _ => {}
            }
        }
    }

    fn add_result(&mut self, instruction: Instruction<'m>, block: BlockId) -> Number {
        let module = self.function.module();
        let (facts, opcode) = (module.facts(instruction), instruction.opcode());
        // The key starts as the instruction's words, in which the ids are then blanked out.
        let mut words: SmallVec<[u32; 4]> = SmallVec::from_slice(instruction.words());
        let mut operands = Operands::new();
        let known = module.visit_ids(instruction, |id, index| {
            operands.push(self.use_id(id, block));
            words[index] = 0;
        });
        if known.is_err() || instruction.result_type().is_none() {
            return self.add(Kind::Opaque, block, false);
        }
        words[2] = 0;
        let is_repeatable = match (opcode, instruction.id(3), self.stores.seen_by(instruction)) {
            (Opcode::CopyObject, Some(_), _) => return operands[0],
            (Opcode::Load, Some(pointer), Some(content)) => {
                let variable = module.pointer_root(pointer);
                let content = self.use_content(variable, content, block);
                if pointer == variable {
                    return content;
                }
                operands.push(content);
                true
            }
            (Opcode::Load, Some(pointer), None) => {
                self.memory.holds(self.function, instruction, pointer)
            }
            (Opcode::Variable, ..) => false,
            _ => {
                facts.is_pure()
                    || facts
                        .forwarding()
                        .is_some_and(|it| it.step == PointerStep::Index)
            }
        };
        if !is_repeatable {
            return self.add(Kind::Result(instruction, operands), block, false);
        }
        let is_invariant = operands
            .iter()
            .all(|it| self.values[it.index()].is_invariant);
        self.intern(Key::Computed(words, operands.clone()), |this| {
            this.add(Kind::Result(instruction, operands), block, is_invariant)
        })
    }

    /// The number of `id` as an instruction in `user` sees it.
    fn use_id(&mut self, id: Id, user: BlockId) -> Number {
        let (number, block) = self.ids.get(&id).copied().unwrap_or_else(|| {
            let number = self.add(Kind::Opaque, BlockId::ENTRY, true);
            self.define(id, number, BlockId::ENTRY);
            (number, BlockId::ENTRY)
        });
        self.use_number(number, block, user)
    }

    /// The number of what `variable` holds, as an instruction in `user` sees it.
    fn use_content(&mut self, variable: Id, content: Content<'_>, user: BlockId) -> Number {
        let function = self.function;
        let block_of = |it: Instruction<'_>| function.block_at(it.offset()).map_or(user, Block::id);
        let (number, block) = match content {
            Content::Stored { store, value } => {
                (self.use_id(value, block_of(store)), block_of(store))
            }
            Content::Joined(block) => {
                let key = Key::Content(variable, function.block(block).offset());
                let add = |this: &mut Self| this.add_join(block, Inputs::Variable(variable));
                (self.intern(key, add), block)
            }
            Content::Changed(write) => {
                let add = |this: &mut Self| this.add(Kind::Opaque, block_of(write), false);
                (
                    self.intern(Key::Content(variable, write.offset()), add),
                    block_of(write),
                )
            }
            Content::Initial => {
                let add = |this: &mut Self| this.add(Kind::Opaque, BlockId::ENTRY, true);
                (self.intern(Key::Content(variable, 0), add), BlockId::ENTRY)
            }
        };
        self.use_number(number, block, user)
    }

    /// The number for a use in `user` of a value that `definer` has computed or stored.
    fn use_number(&mut self, number: Number, definer: BlockId, user: BlockId) -> Number {
        let Some(inner) = self.innermost_loop(definer) else {
            return number;
        };
        // In structured control flow, a loop holds what its header dominates and its merge block does not.
        let holds_user = |header: BlockId| {
            let merge = self.function.block(header).merge_info();
            self.cfg.dominates(header, user)
                && merge.is_some_and(|it| !self.cfg.dominates(it.merge_block(), user))
                && self.loops.depth(user) >= self.loops.depth(header)
        };
        if self.values[number.index()].is_invariant || holds_user(inner) {
            return number;
        }
        let leaves_one = self.loops.parent(inner).is_none_or(holds_user);
        let kind = Kind::AfterLoop {
            value: number,
            header: leaves_one.then_some(inner),
        };
        self.intern(Key::AfterLoop(number, inner, leaves_one), |this| {
            this.add(kind, user, false)
        })
    }

    fn innermost_loop(&self, block: BlockId) -> Option<BlockId> {
        (self.loops.is_header(block).then_some(block)).or(self.loops.parent(block))
    }

    fn add_join(&mut self, block: BlockId, inputs: Inputs) -> Number {
        let number = self.add(Kind::Opaque, block, false);
        if self.loops.is_header(block) {
            self.carried.push((number, inputs));
        }
        number
    }

    /// Makes a join in a loop's header a carried value, if it has one edge from outside and one back edge.
    fn resolve_carried(&mut self, number: Number, inputs: Inputs) -> Option<()> {
        let header = self.function.block(self.values[number.index()].block);
        let mut edges: SmallVec<[_; 2]> = header.incoming().take(3).collect();
        let is_back = |source: Block<'_>| self.cfg.dominates(header.id(), source.id());
        edges.sort_by_key(|it| is_back(it.source()));
        let [entry, next] = <[_; 2]>::try_from(&edges[..]).ok()?;
        if is_back(entry.source()) || !self.cfg.is_reachable(entry.source().id()) {
            return None;
        }
        let [entry, next] = [entry, next].map(|edge| {
            let source = edge.source().id();
            Some(match inputs {
                Inputs::Phi(position) => self.use_id(*edge.args().get(position)?, source),
                Inputs::Variable(variable) => {
                    self.use_content(variable, self.stores.at_end(variable, source)?, source)
                }
            })
        });
        let (entry, next) = (entry?, next?);
        self.values[number.index()].kind = Kind::Carried { entry, next };
        Some(())
    }

    fn define(&mut self, id: Id, number: Number, block: BlockId) {
        self.ids.insert(id, (number, block));
        self.values[number.index()].witness.get_or_insert(id);
    }

    fn intern(&mut self, key: Key, add: impl FnOnce(&mut Self) -> Number) -> Number {
        if let Some(&number) = self.keys.get(&key) {
            return number;
        }
        let number = add(self);
        self.keys.insert(key, number);
        number
    }

    /// Whatever is computed outside all loops is invariant too.
    fn add(&mut self, kind: Kind<'m>, block: BlockId, is_invariant: bool) -> Number {
        self.values.push(Value {
            kind,
            witness: None,
            is_invariant: is_invariant || self.innermost_loop(block).is_none(),
            block,
        });
        Number(self.values.len() as u32 - 1)
    }
}
