//! Writes the plan of [`Scopes`] into the draft: merge instructions, one-case switches, and the
//! tests after them.
//!
//! ```text
//!    if a { if b { goto J } }          switch 0 { default:
//!    x                                     if a { if b { break } }
//!    if c { goto J }                       x
//!    y                           =>        if c { break }
//! J: z                                     y
//!                                      }
//!                                      z
//! ```

use super::scopes::{Kind, Scope, Scopes, routed_targets};
use super::shape::Shape;
use crate::collections::Set;
use crate::draft::{Draft, DraftEdge, EdgeRef, Exit, Selector};
use crate::graph::PerBlock;
use crate::module::BlockId;

pub(super) fn declare(draft: &mut Draft<'_>, shape: &Shape) {
    let scopes = Scopes::new(draft, shape);
    let mut builder = Builder {
        shape,
        falls: falling_blocks(draft, shape, &scopes),
        landings: vec![None; scopes.all.len()],
        fall_to: draft.table(None),
        selector: Selector::default(),
        scopes: &scopes,
    };
    for block in shape.order() {
        builder.block(draft, block);
    }
}

/// For each block, whether an edge falls from its subtree to the end of a scope that is not a
/// switch, and so cannot be left by a break.
fn falling_blocks(draft: &Draft<'_>, shape: &Shape, scopes: &Scopes) -> PerBlock<bool> {
    let mut falls = draft.table(false);
    for block in shape.order().rev() {
        let scope = scopes.all[scopes.innermost[block]];
        let outermost = scopes.started[block]
            .clone()
            .map(|it| scopes.all[it])
            .find(|it| it.kind != Kind::Fallthrough);
        falls[block] = match outermost {
            _ if draft[block].heads_loop() => {
                draft[block].merge_block().is_some_and(|merge| falls[merge])
            }
            Some(Scope {
                kind: Kind::Join,
                target: Some(last),
                ..
            }) => falls[last],
            Some(Scope {
                has_own, parent, ..
            }) => has_own && parent.is_some_and(|it| !scopes.all[it].is_breakable),
            None => {
                has_falling_edge(draft, block, scope)
                    || shape.children(block).any(|child| falls[child])
            }
        };
    }
    falls
}

fn has_falling_edge(draft: &Draft<'_>, block: BlockId, scope: Scope) -> bool {
    !scope.is_breakable
        && draft[block]
            .targets()
            .any(|target| Some(target) == scope.target)
}

struct Builder<'b> {
    shape: &'b Shape,
    scopes: &'b Scopes,
    falls: PerBlock<bool>,
    /// The merge block of each scope's construct.
    landings: Vec<Option<BlockId>>,
    /// For each block, the target of an edge that falls out of the scope that the block is in.
    fall_to: PerBlock<Option<BlockId>>,
    selector: Selector,
}

impl Builder<'_> {
    fn block(&mut self, draft: &mut Draft<'_>, block: BlockId) {
        let routed: Set<BlockId> = routed_targets(draft, self.shape, block).collect();
        let direct_exits: Vec<usize> = match draft[block].is_switch() {
            true => (0..)
                .zip(draft[block].targets())
                .filter(|it| self.shape.is_loop_edge(block, it.1))
                .map(|it| it.0)
                .collect(),
            false => Vec::new(),
        };
        draft[block]
            .merge
            .take_if(|merge| merge.continue_target.is_none());

        let (head, mut fall_to) = self.open_scopes(draft, block);
        let merges = self.scopes.started[block]
            .clone()
            .map(|it| self.scopes.all[it])
            .filter(|it| it.kind == Kind::Join);
        let merges: Set<BlockId> = merges.filter_map(|scope| scope.target).collect();
        let arms = self
            .shape
            .children(block)
            .filter(|child| !merges.contains(child));

        if draft[head].merge.is_none() && matches!(draft[head].exit, Exit::Branch { .. }) {
            fall_to = self.close_branch(draft, block, head, arms.clone().collect(), fall_to);
        }
        for arm in arms {
            self.fall_to[arm] = fall_to;
        }

        for edge in draft.edges(head).filter(|_| !routed.is_empty()) {
            if routed.contains(&draft.target(edge)) {
                self.route(draft, block, edge, fall_to);
            }
        }
        // An OpSwitch cannot name a loop's merge block or continue target.
        for index in direct_exits {
            draft.split_edge(EdgeRef {
                source: head,
                index,
            });
        }
        draft.separate_edges(head);
        if draft[head].selection_control != 0 && draft[head].merge.is_none() {
            Self::keep_control(draft, head);
        }
    }

    /// Makes a construct for each scope that starts at `block`. Returns the block that now holds
    /// its terminator, and the target of an edge that falls out of the innermost scope.
    fn open_scopes(&mut self, draft: &mut Draft<'_>, block: BlockId) -> (BlockId, Option<BlockId>) {
        // Each switch that is wrapped around the block moves the block's terminator to a new block.
        let (mut head, mut fall_to) = (block, self.fall_to[block]);
        for index in self.scopes.started[block].clone() {
            let landing = self.end_scope(draft, index, fall_to);
            let scope = self.scopes.all[index];
            let is_real_switch = index == self.scopes.innermost[block] && draft[head].is_switch();
            if scope.is_breakable && !is_real_switch {
                let wrapper = head;
                head = draft.split_off_exit(wrapper);
                draft.make_breakable(wrapper, landing);
            } else if scope.kind != Kind::Fallthrough {
                draft[head].set_merge_block(landing);
            }
            self.landings[index] = Some(landing);
            fall_to = Some(landing);
        }
        (head, fall_to)
    }

    /// Builds the end of a scope, with any test of the selector. Returns the block where the
    /// scope's edges arrive.
    fn end_scope(
        &mut self,
        draft: &mut Draft<'_>,
        index: usize,
        fall_to: Option<BlockId>,
    ) -> BlockId {
        let scope = self.scopes.all[index];
        let own = match (scope.kind, scope.target) {
            (Kind::SwitchWithoutJoin, target) => target.zip(fall_to).filter(|_| scope.has_own),
            (Kind::Join, Some(target)) => {
                self.fall_to[target] = fall_to;
                Some((target, target))
            }
            (_, target) => target.zip(target),
        };
        let onward = scope
            .parent
            .filter(|_| scope.has_beyond)
            .and_then(|parent| self.break_target(parent));
        if let (Kind::Join | Kind::Fallthrough, Some((target, _)), None) = (scope.kind, own, onward)
        {
            return target;
        }
        let landing = draft.add_block();
        match (own, onward) {
            (Some(route), Some(onward)) if route.1 != onward => {
                draft.dispatch(landing, &mut self.selector, &[route], onward)
            }
            (_, Some(onward)) => draft[landing].jump_to(onward),
            (Some((destination, target)), None) => {
                draft[landing].set_exit(Exit::Jump, [DraftEdge::to(target)]);
                if scope
                    .parent
                    .is_some_and(|parent| self.scopes.all[parent].is_tested())
                {
                    draft.select(
                        EdgeRef {
                            source: landing,
                            index: 0,
                        },
                        &mut self.selector,
                        destination,
                    );
                }
            }
            (None, None) => {}
        }
        landing
    }

    /// The target of a break from `scope`.
    fn break_target(&self, scope: usize) -> Option<BlockId> {
        self.landings[self
            .scopes
            .outward(scope)
            .find(|&it| self.scopes.all[it].is_breakable)?]
    }

    fn route(
        &mut self,
        draft: &mut Draft<'_>,
        source: BlockId,
        edge: EdgeRef,
        fall_to: Option<BlockId>,
    ) {
        let (target, scope) = (draft.target(edge), self.scopes.innermost[source]);
        if self
            .scopes
            .route(source, target)
            .any(|it| self.scopes.all[it].is_tested())
        {
            draft.select(edge, &mut self.selector, target);
        }
        let landing = if self.scopes.all[scope].target == Some(target) {
            fall_to
        } else {
            self.break_target(scope)
        };
        draft.redirect(
            edge,
            landing.expect("every forward edge stands in the scope of its target"),
        );
    }

    /// Gives a two-way branch without a join a merge block, if it needs one. One arm can be the
    /// merge block if the other ends only in returns and jumps of loops, which keeps long chains
    /// flat. Returns the block that the arms fall to.
    fn close_branch(
        &mut self,
        draft: &mut Draft<'_>,
        block: BlockId,
        head: BlockId,
        arms: Vec<BlockId>,
        fall_to: Option<BlockId>,
    ) -> Option<BlockId> {
        let scope = self.scopes.all[self.scopes.innermost[block]];
        let has_falling_edge = has_falling_edge(draft, head, scope);
        let falls_into_case =
            has_falling_edge && scope.kind == Kind::Fallthrough && fall_to == scope.target;
        if arms.len() + usize::from(falls_into_case) < 2 && draft[head].selection_control == 0 {
            return fall_to;
        }
        let mut falling = arms.iter().copied().filter(|&arm| self.falls[arm]);
        let merge = match (falling.next(), falling.next(), has_falling_edge) {
            (None, _, false) => self.shape.largest_subtree(arms.iter().copied()),
            (only, None, false) => only,
            _ => {
                let forwarder = draft.add_forwarder(fall_to?);
                draft[head].set_merge_block(forwarder);
                return Some(forwarder);
            }
        };
        if let Some(merge) = merge {
            draft[head].set_merge_block(merge);
        }
        fall_to
    }

    /// A branch between two exits needs no merge instruction, but only a merge instruction can hold
    /// its selection control. This adds one.
    fn keep_control(draft: &mut Draft<'_>, head: BlockId) {
        if matches!(draft[head].exit, Exit::Branch { .. }) {
            let merge = draft.split_edge(EdgeRef {
                source: head,
                index: 0,
            });
            draft[head].set_merge_block(merge);
        }
    }
}
