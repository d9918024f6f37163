//! Function variables in SSA form, as in LLVM's MemorySSA: each write is a definition, and joins
//! are placed in the iterated dominance frontier of the writes (Cytron and others, 1991).

use std::sync::OnceLock;

use super::{Cfg, Reaching, Use, Uses};
use crate::binary::{
    AddressingModel, Decoration, Id, Instruction, MemoryAccess, Opcode, PointerStep, StorageClass,
    UnknownOperands,
};
use crate::collections::{Map, Set};
use crate::graph::{Offer, PhiPlacer};
use crate::module::{Block, BlockId, Function, Module};

/// What a Function variable holds at some place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Content<'m> {
    /// Nothing has written to the variable. It holds its [initializer](crate::Variable), or is
    /// undefined.
    Initial,
    /// An `OpStore` has set the whole variable.
    Stored {
        /// The `OpStore`.
        store: Instruction<'m>,
        /// The value that it stores.
        value: Id,
    },
    /// This instruction may have changed some or all of the variable: a store to a part, a copy, or
    /// a call that takes its address. For the unchanged part, ask what the variable held
    /// [before](ReachingStores::before).
    Changed(Instruction<'m>),
    /// The content depends on the predecessor from which this block was entered, as for a phi. Ask
    /// what it held [at the end](ReachingStores::at_end) of each predecessor.
    Joined(BlockId),
}

/// Which store each load of a Function variable sees.
///
/// Unoptimized shaders keep nearly every value in such a variable, loop counters too. A variable is
/// tracked unless it is volatile or its address escapes, as through a phi or a cast. A query about
/// any other pointer, or about a block that cannot run, returns `None`.
///
/// ```
/// use spirv_nest::analysis::{Cfg, Content, ReachingStores};
///
/// # let bytes = testkit::fixture("shaders/counters.spv");
/// # let module = spirv_nest::Module::from_bytes(&bytes)?;
/// # let function = module.functions().next().unwrap();
/// let cfg = Cfg::new(function);
/// let stores = ReachingStores::new(function, &cfg)?;
/// for load in function.instructions() {
///     if let Some(Content::Stored { value, .. }) = stores.seen_by(load) {
///         println!("the load at word {} reads from {value}", load.offset());
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ReachingStores<'m> {
    function: Function<'m>,
    cfg: &'m Cfg,
    is_physical: bool,
    placer: OnceLock<PhiPlacer>,
    histories: Vec<History>,
    /// For each variable that is followed, and each pointer into one: the index of its history.
    pointers: Map<Id, usize>,
}

#[derive(Debug)]
struct History {
    variable: Id,
    /// The offsets of the instructions that write to the variable, ascending.
    writes: Vec<u32>,
    /// Computed at the first query that goes beyond one block.
    across_blocks: OnceLock<AcrossBlocks>,
}

#[derive(Debug)]
struct AcrossBlocks {
    joins: Set<BlockId>,
    reaching: Reaching<Definition>,
}

#[derive(Clone, Copy, Debug)]
enum Definition {
    Initial,
    /// The offset of the instruction.
    Write(u32),
    Join(BlockId),
}

/// What an instruction does with a pointer into a variable.
enum Access {
    Harmless,
    Writes,
    /// Its result points into the variable too.
    Derives(Id),
    Escapes,
}

impl<'m> ReachingStores<'m> {
    /// Analyses the Function variables of `function`. `cfg` must be the graph of that function.
    ///
    /// # Errors
    ///
    /// Fails if the operands of an instruction are unknown, since it might write to any variable.
    pub fn new(function: Function<'m>, cfg: &'m Cfg) -> Result<Self, UnknownOperands> {
        let (module, uses) = (function.module(), Uses::in_function(function)?);
        let mut stores = Self {
            function,
            cfg,
            is_physical: matches!(
                module.addressing(),
                Some(AddressingModel::Physical32 | AddressingModel::Physical64)
            ),
            placer: OnceLock::new(),
            histories: Vec::new(),
            pointers: Map::default(),
        };
        let mut seen = Set::default();
        for variable in function
            .instructions()
            .filter_map(|it| module.variable_in(it))
        {
            let is_volatile = (module.decoration(variable.id, Decoration::Volatile)).is_some();
            if variable.class == StorageClass::Function && !is_volatile && seen.insert(variable.id)
            {
                stores.follow(variable.id, &uses, &mut seen);
            }
        }
        Ok(stores)
    }

    /// Records the pointers into `variable` and its writes, unless its address escapes.
    fn follow(&mut self, variable: Id, uses: &Uses<'m>, seen: &mut Set<Id>) {
        let (mut pointers, mut writes, mut next) = (vec![variable], Vec::new(), 0);
        while let Some(&pointer) = pointers.get(next) {
            for it in uses.of(pointer) {
                match access(self.function.module(), self.is_physical, it) {
                    Access::Harmless => {}
                    Access::Writes => writes.push(it.user.offset() as u32),
                    // Only a malformed function defines an id twice.
                    Access::Derives(derived) if seen.insert(derived) => pointers.push(derived),
                    Access::Derives(_) | Access::Escapes => return,
                }
            }
            next += 1;
        }
        writes.sort_unstable();
        let index = self.histories.len();
        (self.pointers).extend(pointers.into_iter().map(|pointer| (pointer, index)));
        self.histories.push(History {
            variable,
            writes,
            across_blocks: OnceLock::new(),
        });
    }

    /// The variable that `pointer` is or points into, if it is followed.
    pub fn variable_of(&self, pointer: Id) -> Option<Id> {
        Some(self.history(pointer)?.variable)
    }

    /// The content of the variable that `load` reads, in whole or in part. `None` also for anything
    /// but an `OpLoad`.
    pub fn seen_by(&self, load: Instruction<'_>) -> Option<Content<'m>> {
        let pointer = load.id(3).filter(|_| load.opcode() == Opcode::Load)?;
        self.before(pointer, load)
    }

    /// What the variable that `pointer` is or points into holds just before `instruction` runs.
    pub fn before(&self, pointer: Id, instruction: Instruction<'_>) -> Option<Content<'m>> {
        let offset = instruction.offset();
        self.content(pointer, self.function.block_at(offset)?, offset)
    }

    /// What the variable that `pointer` is or points into holds when control leaves `block`.
    ///
    /// # Panics
    ///
    /// If the id comes from another function, which has more blocks.
    pub fn at_end(&self, pointer: Id, block: BlockId) -> Option<Content<'m>> {
        let block = self.function.block(block);
        self.content(pointer, block, block.terminator_offset())
    }

    fn history(&self, pointer: Id) -> Option<&History> {
        Some(&self.histories[*self.pointers.get(&pointer)?])
    }

    fn content(&self, pointer: Id, block: Block<'_>, offset: usize) -> Option<Content<'m>> {
        let history = (self.history(pointer)).filter(|_| self.cfg.is_reachable(block.id()))?;
        let earlier = history.writes.partition_point(|&it| (it as usize) < offset);
        let definition = match history.writes[..earlier].last() {
            Some(&write) if write as usize > block.offset() => Definition::Write(write),
            _ => self.at_start(history, block.id()),
        };
        Some(match definition {
            Definition::Initial => Content::Initial,
            Definition::Join(block) => Content::Joined(block),
            Definition::Write(offset) => {
                let store = self.function.module().instruction_at(offset);
                match (store.opcode(), store.id(1), store.id(2)) {
                    (Opcode::Store, Some(target), Some(value)) if target == history.variable => {
                        Content::Stored { store, value }
                    }
                    _ => Content::Changed(store),
                }
            }
        })
    }

    fn at_start(&self, history: &History, block: BlockId) -> Definition {
        let across = (history.across_blocks).get_or_init(|| self.place_joins(&history.writes));
        match self.cfg.immediate_dominator(block) {
            _ if across.joins.contains(&block) => Definition::Join(block),
            Some(dominator) => across.reaching.at_end(self.cfg, dominator),
            None => Definition::Initial,
        }
    }

    fn place_joins(&self, writes: &[u32]) -> AcrossBlocks {
        let placer = self.placer.get_or_init(|| self.cfg.phi_placer());
        let written = writes.iter().filter_map(|&offset| {
            let block = self.function.block_at(offset as usize)?;
            Some((block.id(), Definition::Write(offset)))
        });
        let mut pending: Vec<BlockId> = written.clone().map(|(block, _)| block).collect();
        pending.dedup();
        let mut joins = Set::default();
        placer.place(&mut pending, |join| match joins.insert(join) {
            true => Offer::Taken,
            false => Offer::Declined,
        });
        let joined = joins.iter().map(|&join| (join, Definition::Join(join)));
        let mut reaching = Reaching::default();
        reaching.compute(self.cfg, Definition::Initial, joined.chain(written));
        AcrossBlocks { joins, reaching }
    }
}

fn access(module: &Module<'_>, is_physical: bool, Use { user, index }: Use<'_>) -> Access {
    let is_volatile = |mask: usize| user.word(mask).unwrap_or(0) & MemoryAccess::Volatile.0 != 0;
    let gives_pointer = || {
        user.result_id()
            .and_then(|it| module.class_of(it))
            .is_some()
    };
    let step = user.opcode().forwarding().map(|it| it.step);
    match (user.opcode(), index) {
        (Opcode::Load, 3) if !is_volatile(4) => Access::Harmless,
        (Opcode::Store | Opcode::CopyMemory, 1) if !is_volatile(3) => Access::Writes,
        (Opcode::CopyMemory, 2) if !is_volatile(3) => Access::Harmless,
        (Opcode::LifetimeStart | Opcode::LifetimeStop, 1) => Access::Writes,
        (_, 3) if matches!(step, Some(PointerStep::Copy | PointerStep::Index)) => {
            user.result_id().map_or(Access::Escapes, Access::Derives)
        }
        _ if module.facts(user).is_debug_info() => Access::Harmless,
        // Without physical addresses, a callee has nowhere to keep a pointer to a Function variable.
        (Opcode::FunctionCall | Opcode::ExtInst, _) if !is_physical && !gives_pointer() => {
            Access::Writes
        }
        _ => Access::Escapes,
    }
}
