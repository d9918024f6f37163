//! A function's outline: the graph that it had when the pass first asked for it. Its edits are
//! checked against this graph.
//!
//! An edit may split a block or add one. Each new block has an **origin** among the old ones: the
//! block that it was cut from, or was inserted into. Dominance is that of the origins, and within
//! one origin it is the order of the list. So the edges that edits add do not count, and the repair
//! later fixes the uses that they affect.

use super::CodeEditor;
use super::code::{Event, Scope};
use super::error::{Mistake, Result};
use super::nesting::Nesting;
use crate::analysis::Cfg;
use crate::binary::{Id, Opcode, Role};
use crate::collections::Map;
use crate::graph::Graph;
use crate::live::{Inst, LiveModule, Use};
use crate::module::BlockId;

pub(super) struct Outline {
    pub(super) cfg: Cfg,
    /// The blocks, by label.
    pub(super) blocks: Map<Id, OutlineBlock>,
    /// The function's nesting. Only a function whose control flow may be edited has one.
    pub(super) nesting: Option<Nesting>,
}

#[derive(Clone, Copy)]
pub(super) struct OutlineBlock {
    pub(super) origin: BlockId,
    /// The merge instruction and the terminator that the label refers to. After a split, both may
    /// be in a later piece of the block. A piece that no edit has named has neither.
    pub(super) merge: Option<Inst>,
    pub(super) terminator: Option<Inst>,
}

impl Outline {
    pub(super) fn new(module: &LiveModule, function: Id) -> Self {
        let mut list: Vec<(Id, OutlineBlock)> = Vec::new();
        for inst in module.code(function) {
            match (module.opcode(inst).role(), list.last_mut()) {
                (Role::Label, _) => {
                    let (origin, label) =
                        (BlockId(list.len() as u32), module.get(inst).result_id());
                    list.extend(label.map(|it| {
                        (
                            it,
                            OutlineBlock {
                                origin,
                                merge: None,
                                terminator: None,
                            },
                        )
                    }));
                }
                (Role::Merge, Some((_, block))) => block.merge = Some(inst),
                (Role::Terminator, Some((_, block))) => block.terminator = Some(inst),
                _ => {}
            }
        }
        let blocks: Map<Id, OutlineBlock> = list.iter().copied().collect();
        let graph = Graph::build(list.len(), |block, targets| {
            if let Some(terminator) = list[block.index()].1.terminator {
                // A terminator that cannot be decoded is a fault that the last check reports.
                _ = module.visit_ids(module.get(terminator), |id, _| {
                    targets.extend(blocks.get(&id).map(|it| it.origin))
                });
            }
        });
        Self {
            cfg: Cfg::of_graph(graph),
            blocks,
            nesting: None,
        }
    }

    pub(super) fn origin(&self, label: Id) -> Option<BlockId> {
        Some(self.blocks.get(&label)?.origin)
    }

    /// Whether a path from the entry led to the origin of `label`.
    pub(super) fn is_reachable(&self, label: Id) -> bool {
        self.origin(label)
            .is_some_and(|it| self.cfg.is_reachable(it))
    }

    /// Drops what a rollback has undone: the nodes from `first_node` on, and the ids from `bound` on.
    pub(super) fn forget_since(&mut self, first_node: Inst, bound: u32) {
        self.blocks.retain(|label, _| label.0 < bound);
        if let Some(nesting) = &mut self.nesting {
            nesting.forget_since(first_node, bound);
        }
    }
}

impl LiveModule {
    /// The label of the block in which a use takes place. For a phi, that is the predecessor that passes
    /// the value.
    pub(super) fn block_of_use(&self, Use { user, index }: Use) -> Option<Id> {
        match self.opcode(user) {
            Opcode::Phi if index > 1 => self.get(user).id(index + 1),
            _ => self.label_of(user),
        }
    }
}

impl CodeEditor {
    pub(super) fn outline(&mut self, function: Id) -> &mut Outline {
        (self.outlines.entry(function)).or_insert_with(|| Outline::new(&self.module, function))
    }

    /// The terminator of the block `label`. If edits of this pass have split the block, it is that of the
    /// last piece.
    ///
    /// # Errors
    ///
    /// If `label` is not a block.
    pub fn terminator(&mut self, label: Id) -> Result<Inst> {
        let inst = self.label(label)?;
        let function = self
            .function_of(inst)
            .filter(|&it| self.scope != Scope::NewFunction(it));
        let known = function.and_then(|it| self.outline(it).blocks.get(&label)?.terminator);
        let found = known.or_else(|| {
            self.block(label)
                .pop()
                .filter(|&it| self.opcode(it).is_terminator())
        });
        Ok(found.ok_or(Mistake::IsNot(label, "a block with a terminator"))?)
    }

    /// Whether the result of `definition` is defined on every path to the node `at`, in the same
    /// function.
    pub(super) fn reaches(&mut self, definition: Inst, at: Inst) -> bool {
        match self.label_of(at) {
            Some(label) => self.reaches_in(definition, label, self.is_before(definition, at)),
            None => false,
        }
    }

    /// Whether the result of `definition` is defined on every path to a use in the same function.
    pub(super) fn reaches_use(&mut self, definition: Inst, found: Use) -> bool {
        if self.opcode(found.user) != Opcode::Phi {
            return self.reaches(definition, found.user);
        }
        let parent = self
            .block_of_use(found)
            .and_then(|it| Some((it, self.defining(it)?)));
        parent.is_some_and(|(label, inst)| {
            let is_listed_first =
                self.label_of(definition) == Some(label) || self.is_before(definition, inst);
            self.reaches_in(definition, label, is_listed_first)
        })
    }

    fn reaches_in(&mut self, definition: Inst, label: Id, is_listed_first: bool) -> bool {
        let (Some(home), Some(function)) =
            (self.label_of(definition), self.function_of(definition))
        else {
            // A definition outside all blocks is a function parameter, which reaches every use.
            return true;
        };
        if home == label {
            return is_listed_first;
        }
        if self.scope == Scope::NewFunction(function) {
            return true;
        }
        let outline = self.outline(function);
        let reaches = match outline.origin(home).zip(outline.origin(label)) {
            Some((home, user)) if home != user && outline.cfg.is_reachable(user) => {
                outline.cfg.dominates(home, user)
            }
            _ => is_listed_first,
        };
        // SPIR-V requires a sampled image to be defined in the block that uses it, so the repair
        // must copy it.
        if reaches && self.opcode(definition) == Opcode::SampledImage {
            self.record(Event::NeedsRepair(function));
        }
        reaches
    }
}
