//! Plans the route of each forward edge to its target.
//!
//! Every join ends a **scope**, and scopes nest. An edge to the end of its innermost scope simply
//! falls out of that scope. Any other edge must break, so the scope that its target ends has to be
//! a switch: a real one, or one with only a default. A break leaves only the innermost switch. So
//! an edge that passes several switches breaks again after each, by a test of a selector.

use std::iter;
use std::ops::Range;

use super::shape::{MAX_NESTED_FALLS, Shape};
use crate::draft::Draft;
use crate::graph::PerBlock;
use crate::module::BlockId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A function's body, or a region of a loop. No forward edge leaves it.
    Level,
    /// A scope whose target is the merge block of a selection, or follows that block.
    Join,
    /// A case, whose target is the next case.
    Fallthrough,
    /// A switch without a join of its own. Its target is that of the enclosing scope.
    SwitchWithoutJoin,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Scope {
    pub(super) kind: Kind,
    pub(super) parent: Option<usize>,
    pub(super) target: Option<BlockId>,
    pub(super) is_breakable: bool,
    /// Whether some edge that arrives at the scope's end is destined for the scope's own target.
    /// `has_beyond` says whether one is destined for a block further out.
    pub(super) has_own: bool,
    pub(super) has_beyond: bool,
}

impl Scope {
    /// Whether the end of the scope must test the selector.
    pub(super) fn is_tested(self) -> bool {
        self.has_beyond && (self.has_own || self.kind == Kind::Join)
    }
}

pub(super) struct Scopes {
    pub(super) all: Vec<Scope>,
    /// The scopes that start at each block, outermost first.
    pub(super) started: PerBlock<Range<usize>>,
    /// The scope that each block's edges start in.
    pub(super) innermost: PerBlock<usize>,
}

impl Scopes {
    const LEVEL: usize = 0;

    pub(super) fn new(draft: &Draft<'_>, shape: &Shape) -> Self {
        let mut scopes = Self {
            all: Vec::new(),
            started: draft.table(0..0),
            innermost: draft.table(Self::LEVEL),
        };
        scopes.push(Kind::Level, None, None, false);
        for block in shape.order() {
            scopes.start(draft, shape, block);
        }

        let edges: Vec<(BlockId, BlockId)> = shape
            .order()
            .flat_map(|source| routed_targets(draft, shape, source).map(move |it| (source, it)))
            .collect();
        scopes.mark_breakable(&edges);
        scopes.mark_arrivals(&edges);
        scopes
    }

    /// Marks the scopes that must be switches. An edge that leaves more than one scope must break
    /// to the end of the outermost.
    fn mark_breakable(&mut self, edges: &[(BlockId, BlockId)]) {
        for &(source, target) in edges {
            if let Some(last) = self.route(source, target).skip(1).last() {
                self.all[last].is_breakable = true;
            }
        }
    }

    /// Sets `has_own` and `has_beyond` of each scope, from the edges that arrive at its end.
    fn mark_arrivals(&mut self, edges: &[(BlockId, BlockId)]) {
        let mut route = Vec::new();
        for &(source, target) in edges {
            route.extend(self.route(source, target));
            if let Some(last) = route.pop() {
                self.all[last].has_own = true;
            }
            for passed in route.drain(..) {
                self.all[passed].has_beyond |= self.all[passed].is_breakable;
            }
        }
        for index in (0..self.all.len()).rev() {
            if let Scope {
                kind: Kind::SwitchWithoutJoin,
                has_own: true,
                parent: Some(parent),
                ..
            } = self.all[index]
            {
                self.all[parent].has_own = true;
            }
        }
    }

    /// The scopes that an edge leaves. The last is the one that ends at its target.
    pub(super) fn route(
        &self,
        source: BlockId,
        target: BlockId,
    ) -> impl Iterator<Item = usize> + Clone {
        let outward = move |&scope: &usize| {
            self.all[scope]
                .parent
                .filter(|_| self.all[scope].target != Some(target))
        };
        iter::successors(Some(self.innermost[source]), outward)
    }

    /// `scope` and its enclosing scopes, innermost first.
    pub(super) fn outward(&self, scope: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(scope), |&scope| self.all[scope].parent)
    }

    fn push(
        &mut self,
        kind: Kind,
        parent: Option<usize>,
        target: Option<BlockId>,
        is_breakable: bool,
    ) -> usize {
        self.all.push(Scope {
            kind,
            parent,
            target,
            is_breakable,
            has_own: false,
            has_beyond: false,
        });
        self.all.len() - 1
    }

    /// Makes the scopes that start at `block`, and records the scope that each of its children is
    /// in.
    fn start(&mut self, draft: &Draft<'_>, shape: &Shape, block: BlockId) {
        let (header, first) = (&draft[block], self.all.len());
        let mut scope = self.innermost[block];
        if let Some(next_case) = shape.arms.fallthrough(block) {
            scope = self.push(Kind::Fallthrough, Some(scope), Some(next_case), false);
        }
        let own_merge = shape
            .merges(block)
            .next()
            .or_else(|| continuation_of_switch(draft, shape, block));
        for merge in shape
            .merges(block)
            .rev()
            .filter(|&it| Some(it) != own_merge)
            .chain(own_merge)
        {
            self.innermost[merge] = scope;
            let is_crowded = header.merge_block() != Some(merge)
                && shape.sources(merge).nth(MAX_NESTED_FALLS).is_some();
            let is_breakable = header.is_switch() || Some(merge) != own_merge || is_crowded;
            scope = self.push(Kind::Join, Some(scope), Some(merge), is_breakable);
        }
        if header.is_switch() && own_merge.is_none() {
            scope = self.push(
                Kind::SwitchWithoutJoin,
                Some(scope),
                self.all[scope].target,
                true,
            );
        }
        self.started[block] = first..self.all.len();

        for child in shape
            .children(block)
            .filter(|&it| !shape.is_join(it) || shape.arms.is_arm(it))
        {
            let is_in_loop = header.heads_loop() && header.merge_block() != Some(child);
            if Some(child) != own_merge {
                self.innermost[child] = if is_in_loop { Self::LEVEL } else { scope };
            }
        }
        self.innermost[block] = scope;
    }
}

/// The targets of `source` that end a scope: all but its own arms, and the breaks, continues and
/// back edges of loops.
pub(super) fn routed_targets(
    draft: &Draft<'_>,
    shape: &Shape,
    source: BlockId,
) -> impl Iterator<Item = BlockId> {
    let continuation = continuation_of_switch(draft, shape, source);
    shape.forward_targets(draft, source).filter(move |&target| {
        let owner = shape.parent(target).unwrap_or(source);
        let is_direct = if shape.arms.is_arm(target) {
            owner == source || !draft[owner].is_switch()
        } else {
            !shape.is_join(target)
        };
        !is_direct || Some(target) == continuation
    })
}

/// The case that can become the merge block of a switch that has no join. All other cases must end
/// in a return, or in a break or continue of a loop.
fn continuation_of_switch(draft: &Draft<'_>, shape: &Shape, header: BlockId) -> Option<BlockId> {
    let leaves_directly = || {
        shape
            .forward_targets(draft, header)
            .any(|it| shape.parent(it) != Some(header))
    };
    if !draft[header].is_switch() || shape.last_join(header).is_some() || leaves_directly() {
        return None;
    }
    let mut left = shape.children(header).filter(|&case| shape.is_left(case));
    match (left.next(), left.next()) {
        (None, _) => shape.largest_subtree(shape.children(header)),
        (only, None) => only,
        _ => None,
    }
}
