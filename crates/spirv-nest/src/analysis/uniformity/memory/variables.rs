//! The memory that each invocation has to itself: Function variables, Private variables, and what
//! pointer parameters point to.

use super::super::graph::{Cursor, LoopId, Node, Port};
use super::super::policy::MemoryRules;
use super::super::reason::Reason;
use super::super::scopes::Scopes;
use super::super::sync::SyncDependence;
use super::shapes::{Parts, Selection, Shapes, part};
use super::slots::{Access, Content, Slots};
use crate::analysis::Cfg;
use crate::binary::{Id, StorageClass};
use crate::collections::{Map, Set};
use crate::module::{BlockId, Module};

/// How many parts of Private variables are tracked through calls. Each costs time at every call, so the
/// rest are pooled.
const MAX_PRIVATE_PARTS: u32 = 96;

/// Some parts of a variable, or of the memory behind a pointer parameter, whose content is tracked.
#[derive(Clone)]
pub(crate) struct Tracked {
    pub(crate) variable: Id,
    pub(crate) selection: Selection,
}

impl Tracked {
    pub(crate) fn with(&self, selection: Selection) -> Self {
        Self {
            variable: self.variable,
            selection,
        }
    }
}

/// A write to tracked memory.
pub(crate) struct Write<'w> {
    pub(crate) parts: &'w [Node],
    /// The id of the value. Without one, `parts` must be nodes that no other value shares.
    pub(crate) value: Option<Id>,
    /// The node of the indexes that select where it goes.
    pub(crate) address: Node,
    /// Whether an invocation makes the write.
    pub(crate) control: Node,
}

/// The memory that a function may reach under two names. Its slots are pooled together, so that a read
/// through one name depends on the writes through the other.
#[derive(Default)]
pub(crate) struct Aliases {
    /// The functions whose pointer parameters may point to the same memory.
    pub(crate) functions: Set<Id>,
    /// The Private variables that such a parameter may point to.
    pub(crate) privates: Set<Id>,
}

/// What the variables of all functions of a stage have in common.
pub(crate) struct Globals<'m> {
    module: &'m Module<'m>,
    rules: MemoryRules,
    aliases: &'m Aliases,
    /// The pool of all aliased Private memory.
    aliased_pool: Option<Node>,
    /// For each Private variable seen so far: its pool, or `None` if it has slots in SSA form.
    private_pools: Map<Id, Option<Node>>,
    private_parts: u32,
}

impl<'m> Globals<'m> {
    pub(crate) fn new(module: &'m Module<'m>, rules: MemoryRules, aliases: &'m Aliases) -> Self {
        Self {
            module,
            rules,
            aliases,
            aliased_pool: None,
            private_pools: Map::default(),
            private_parts: 0,
        }
    }

    fn pool_of_private(
        &mut self,
        cursor: &mut Cursor<'_>,
        variable: Id,
        width: u32,
    ) -> Option<Node> {
        if self.aliases.privates.contains(&variable) {
            return Some(*self.aliased_pool.get_or_insert_with(|| new_pool(cursor)));
        }
        *self.private_pools.entry(variable).or_insert_with(|| {
            self.private_parts += width;
            (self.private_parts > MAX_PRIVATE_PARTS).then(|| new_pool(cursor))
        })
    }
}

/// The tracked memory of one function.
pub(crate) struct Variables<'v, 'm> {
    globals: &'v mut Globals<'m>,
    shapes: &'v Shapes<'m>,
    slots: Slots,
    /// The first slot of each variable and each pointer parameter.
    first_slots: Map<Id, u32>,
    /// The pool of the aliased parameters that point to Function memory.
    aliased_pool: Option<Node>,
    /// The initial contents that a caller supplies.
    inputs: Vec<(Port, Node)>,
    /// The slots that a caller sees afterwards.
    outputs: Vec<(Port, u32)>,
    /// How many of the first slots hold the function's result.
    result_width: u32,
}

impl<'v, 'm> Variables<'v, 'm> {
    /// For a function with `blocks` blocks, whose result has `result_width` parts.
    pub(crate) fn new(
        globals: &'v mut Globals<'m>,
        shapes: &'v Shapes<'m>,
        blocks: usize,
        result_width: u32,
    ) -> Self {
        let mut slots = Slots::new(blocks);
        let result = |part| (Port::Result { part }, slots.add(Node::UNDEFINED));
        Self {
            outputs: (0..result_width).map(result).collect(),
            globals,
            shapes,
            slots,
            first_slots: Map::default(),
            aliased_pool: None,
            inputs: Vec::new(),
            result_width,
        }
    }

    /// Whether the content of memory of this class is tracked.
    pub(crate) fn tracks(&self, class: StorageClass) -> bool {
        class == StorageClass::Function
            || (class == StorageClass::Private && self.globals.rules.tracks_private)
    }

    /// Whether `variable` is a Private variable that calls do not list among their ports.
    pub(crate) fn is_pooled_private(&self, variable: Id) -> bool {
        matches!(self.globals.private_pools.get(&variable), Some(Some(_)))
    }

    /// All of a variable, or of what a parameter points to, whose type is `ty`.
    pub(crate) fn whole(&self, variable: Id, ty: Id) -> Tracked {
        Tracked {
            variable,
            selection: self.shapes.all(ty, 0),
        }
    }

    pub(crate) fn declare_local(&mut self, local: &Tracked, has_initializer: bool) {
        let initial = match has_initializer || self.globals.rules.zeroes_variables {
            true => Node::UNIFORM,
            false => Node::UNDEFINED,
        };
        self.first_slots.insert(local.variable, self.slots.count());
        for _ in local.selection.parts.clone() {
            self.slots.add(initial);
        }
    }

    /// Declares the memory behind the parameter at `index` of `function`, which points into `class`.
    pub(crate) fn declare_pointee(
        &mut self,
        cursor: &mut Cursor<'_>,
        pointee: &Tracked,
        (function, index): (Id, usize),
        class: StorageClass,
    ) {
        let pool = (self.globals.aliases.functions.contains(&function)).then(|| {
            let pool = match class {
                StorageClass::Private => &mut self.globals.aliased_pool,
                _ => &mut self.aliased_pool,
            };
            *pool.get_or_insert_with(|| new_pool(cursor))
        });
        self.first_slots
            .insert(pointee.variable, self.slots.count());
        for part in pointee.selection.parts.clone() {
            let slot = self.add_shared_slot(cursor, Port::Pointee { index, part });
            if let Some(pool) = pool {
                self.slots.pool(cursor, slot, pool);
            }
        }
    }

    /// Adds a slot that callers fill before the call, and read after it.
    fn add_shared_slot(&mut self, cursor: &mut Cursor<'_>, port: Port) -> u32 {
        let initial = cursor.graph.add(LoopId::NONE, None);
        let slot = self.slots.add(initial);
        self.inputs.push((port, initial));
        self.outputs.push((port, slot));
        slot
    }

    /// A Private variable gets its slots when the function or a callee first needs it.
    fn first_slot(&mut self, cursor: &mut Cursor<'_>, variable: Id) -> u32 {
        if let Some(&first) = self.first_slots.get(&variable) {
            return first;
        }
        let ty = (self.globals.module.variable(variable)).and_then(|it| it.pointee);
        let width = (self.shapes).width(ty.expect("only a variable with a type is tracked"));
        let (first, pool) = (
            self.slots.count(),
            self.globals.pool_of_private(cursor, variable, width),
        );
        self.first_slots.insert(variable, first);
        for part in 0..width {
            if let Some(pool) = pool {
                let slot = self.slots.add(Node::UNIFORM);
                self.slots.pool(cursor, slot, pool);
            } else {
                self.add_shared_slot(cursor, Port::Private { variable, part });
            }
        }
        first
    }

    /// Starts the accesses of `block`, at whose label `cursor` stands.
    pub(crate) fn enter_block(&mut self, cursor: &Cursor<'_>, block: BlockId) {
        self.slots.enter_block(cursor, block);
    }

    /// Makes memory divergent throughout the function, because its address escapes.
    pub(crate) fn escape(&mut self, cursor: &mut Cursor<'_>, place: &Tracked) {
        let first = self.first_slot(cursor, place.variable);
        let step = Some((cursor.offset, Reason::Untracked));
        let pool = cursor.graph.add(LoopId::NONE, step);
        cursor.graph.make_source(pool, Scopes::empty());
        for index in place.selection.parts.clone() {
            self.slots.pool(cursor, first + index, pool);
        }
    }

    /// The parts that a read of `place` gives. `address` is the node of the indexes that select it.
    /// `is_use` tells a load from a read that only passes the content on, as to a callee.
    pub(crate) fn read(
        &mut self,
        cursor: &mut Cursor<'_>,
        place: &Tracked,
        address: Node,
        is_use: bool,
    ) -> Parts {
        let (first, selection) = (self.first_slot(cursor, place.variable), &place.selection);
        let mut parts = Parts::new();
        for index in selection.parts.clone() {
            if selection.is_exact || parts.is_empty() {
                parts.push(cursor.fresh(is_use.then_some(Reason::Variable(place.variable))));
                cursor.link(address, parts[parts.len() - 1]);
            }
            let access = Access::Read {
                into: parts[parts.len() - 1],
                // An undefined part of a composite is seldom really used, so only the read of a single
                // part counts as a use.
                is_use: is_use && selection.parts.len() == 1,
            };
            self.slots.record(first + index, cursor.offset, access);
        }
        parts
    }

    pub(crate) fn write(&mut self, cursor: &mut Cursor<'_>, place: &Tracked, write: &Write<'_>) {
        let (first, selection) = (self.first_slot(cursor, place.variable), &place.selection);
        let assignment = self.assignment(cursor, write.control);
        let somewhere = (!selection.is_exact).then(|| {
            let all = cursor.union_of(write.parts);
            cursor.union(all, write.address)
        });
        for (position, index) in selection.parts.clone().enumerate() {
            let written = part(write.parts, position);
            let content = match somewhere {
                None if assignment.is_inert() => Content::new(written, write.value),
                None => Content::new(cursor.union(written, assignment), write.value),
                // The write may or may not hit this part, so the old content stays too.
                Some(written) => {
                    let mixed = cursor.fresh(None);
                    self.pass_on(cursor, first + index, mixed);
                    cursor.link(written, mixed);
                    cursor.link(assignment, mixed);
                    Content::new(mixed, None)
                }
            };
            self.set(cursor, first + index, content, write.control);
        }
    }

    /// Makes `into` depend on a part of a Private variable, which a callee reads.
    pub(crate) fn pass_private(
        &mut self,
        cursor: &mut Cursor<'_>,
        (variable, part): (Id, u32),
        into: Node,
    ) {
        let slot = self.first_slot(cursor, variable) + part;
        self.pass_on(cursor, slot, into);
    }

    /// Sets a part of a Private variable to `node`, which a callee has left there.
    pub(crate) fn receive_private(
        &mut self,
        cursor: &mut Cursor<'_>,
        (variable, part): (Id, u32),
        node: Node,
        control: Node,
    ) {
        let slot = self.first_slot(cursor, variable) + part;
        self.set(cursor, slot, Content::new(node, None), control);
    }

    /// Records an `OpReturnValue` as a write to the slots of the result.
    pub(crate) fn write_result(&mut self, cursor: &mut Cursor<'_>, write: &Write<'_>) {
        let assignment = self.assignment(cursor, write.control);
        for slot in 0..self.result_width {
            let node = cursor.union(part(write.parts, slot as usize), assignment);
            self.set(cursor, slot, Content::new(node, write.value), write.control);
        }
    }

    /// What an assignment under `control` adds to the value that it assigns, by the target's rules.
    pub(crate) fn assignment(&self, cursor: &mut Cursor<'_>, control: Node) -> Node {
        match self.globals.rules.assignments_depend_on_control {
            true => cursor.explain(control, Reason::Assignment),
            false => Node::UNIFORM,
        }
    }

    /// Ends a function of `words` words at `exit`, the added block that follows every return, and adds
    /// the edges of all accesses. Returns the ports of its inputs and of its outputs.
    pub(crate) fn finish(
        mut self,
        cursor: &mut Cursor<'_>,
        (cfg, exit): (&Cfg, BlockId),
        sync: &SyncDependence<'_>,
        words: usize,
    ) -> [Vec<(Port, Node)>; 2] {
        self.slots.enter_block(cursor, exit);
        let mut outputs = Vec::new();
        for (port, slot) in std::mem::take(&mut self.outputs) {
            if self.slots.may_change(slot) {
                let node = cursor.fresh(None);
                self.pass_on(cursor, slot, node);
                outputs.push((port, node));
            }
        }
        self.slots.link(cursor, cfg, sync, words);
        [self.inputs, outputs]
    }

    /// Makes `into` depend on what `slot` holds at the cursor, which need not be defined.
    fn pass_on(&mut self, cursor: &Cursor<'_>, slot: u32, into: Node) {
        let is_use = false;
        (self.slots).record(slot, cursor.offset, Access::Read { into, is_use });
    }

    fn set(&mut self, cursor: &Cursor<'_>, slot: u32, content: Content, control: Node) {
        (self.slots).record(slot, cursor.offset, Access::Write { content, control });
    }
}

fn new_pool(cursor: &mut Cursor<'_>) -> Node {
    cursor.graph.add(LoopId::NONE, None)
}
