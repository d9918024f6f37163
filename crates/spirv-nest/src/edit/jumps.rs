//! Adding breaks, continues and returns, and folding branches.

use std::ops::Range;

use super::error::{EditError, Mistake, Result, require};
use super::layout::{Key, slot};
use super::{FunctionEditor, Place};
use crate::binary::Id;
use crate::draft::{DraftEdge, Exit};
use crate::module::BlockId;

impl FunctionEditor<'_> {
    /// Leaves the construct at `header` if `condition` holds at `place`, however deep inside that is.
    ///
    /// `arguments` has one for each parameter of the merge block. A break from a loop may pass any
    /// value of that loop, [as it was last computed](Self#values). If the merge block could not run
    /// before, an `OpUnreachable` that it leads to becomes a return, of an undefined value.
    ///
    /// # Errors
    ///
    /// If `place` is outside the construct, or a value is of the wrong type or not defined there.
    pub fn break_if(
        &mut self,
        place: Place<'_>,
        condition: Id,
        header: Id,
        arguments: &[Id],
    ) -> Result<(), EditError> {
        let key = self.fresh_key(place)?;
        let (block, merge, inside) = self.construct(header)?;
        require(inside.contains(&key), Mistake::Outside(header, "inside"))?;
        self.require_condition(&key, condition)?;
        let is_loop = self.draft[block].heads_loop();
        let edge = self.edge(&key, merge, arguments, is_loop.then_some(&inside))?;
        self.require_known_operands()?;
        self.draft[block].is_dispatch |= is_loop;
        self.jump_if(&key, condition, edge);
        Ok(())
    }

    /// Makes the block `latch`, which only branches back to `header`, leave that loop instead if
    /// `condition` holds. Unlike a [break](Self::break_if) there, this keeps the continuing region whole.
    ///
    /// `arguments` has one for each parameter of the merge block.
    ///
    /// # Errors
    ///
    /// If `latch` ends otherwise, or a value is of the wrong type or not defined there.
    pub fn repeat_unless(
        &mut self,
        latch: Id,
        condition: Id,
        header: Id,
        arguments: &[Id],
    ) -> Result<(), EditError> {
        let target = self.loop_header(header)?;
        let (_, merge, inside) = self.construct(header)?;
        let (block, end) = self.edits.layout.last_block(latch)?;
        require(inside.contains(&end), Mistake::Outside(header, "inside"))?;
        let back_edge = match &self.draft[block].edges[..] {
            [edge] if edge.target == target => edge.clone(),
            _ => return Err(Mistake::IsNot(latch, "a block that only repeats the loop").into()),
        };
        self.require_condition(&end, condition)?;
        let exit = self.edge(&end, merge, arguments, Some(&inside))?;
        self.require_known_operands()?;
        self.change_graph();
        self.draft[target].is_dispatch = true;
        self.branch(block, condition, [exit, back_edge]);
        Ok(())
    }

    /// Goes on at the continue target of the loop at `header` if `condition` holds at `place`. In a
    /// one-block loop that is the terminator.
    ///
    /// `arguments` has one for each parameter of the continue target, and none in a one-block loop.
    ///
    /// # Errors
    ///
    /// If `place` is outside the loop's body, or a value is of the wrong type or not defined there.
    pub fn continue_if(
        &mut self,
        place: Place<'_>,
        condition: Id,
        header: Id,
        arguments: &[Id],
    ) -> Result<(), EditError> {
        let key = self.fresh_key(place)?;
        let block = self.loop_header(header)?;
        let (.., inside) = self.construct(header)?;
        let target = self.draft[block]
            .continue_target()
            .filter(|&it| it != block);
        let body_end = target.map_or(&inside.end, |target| self.key_of(target));
        let is_in_body = (&inside.start..body_end).contains(&&key);
        require(is_in_body, Mistake::Outside(header, "in the body of"))?;
        self.require_condition(&key, condition)?;
        let assignments = match target {
            Some(target) => self.edge(&key, target, arguments, None)?.assignments,
            None => require_count(header, 0, arguments).map(|()| Vec::new())?,
        };
        self.require_known_operands()?;

        self.separate_latch(block);
        let target = self.draft[block].continue_target().expect("it is a loop");
        let edge = DraftEdge {
            target,
            assignments,
        };
        self.jump_if(&key, condition, edge);
        let continuing = self.key_of(target).clone()..inside.end;
        self.edits.continues.push((key, continuing));
        Ok(())
    }

    /// Returns from the function if `condition` holds at `place`, with `value` unless it is void.
    ///
    /// # Errors
    ///
    /// If a value is missing, of the wrong type or not defined there.
    pub fn return_if(
        &mut self,
        place: Place<'_>,
        condition: Id,
        value: Option<Id>,
    ) -> Result<(), EditError> {
        let key = self.fresh_key(place)?;
        self.require_condition(&key, condition)?;
        let exit = self.returning(&key, value)?;
        self.require_known_operands()?;
        let block = self.draft.add_block();
        self.draft[block].exit = exit;
        self.jump_if(&key.child(1), condition, DraftEdge::to(block));
        self.edits.layout.blocks.insert(key.child(0), block);
        Ok(())
    }

    /// Makes the block `label`, which has no successor, end in a return, of `value` unless the function
    /// is void.
    ///
    /// # Errors
    ///
    /// If the block has a successor, or a value is missing, of the wrong type or not defined there.
    pub fn set_return(&mut self, label: Id, value: Option<Id>) -> Result<(), EditError> {
        let (block, end) = self.edits.layout.last_block(label)?;
        require(
            self.draft[block].edges.is_empty(),
            Mistake::IsNot(label, "a block without successors"),
        )?;
        self.draft[block].exit = self.returning(&end, value)?;
        self.change_graph();
        Ok(())
    }

    /// Makes the block `label` always branch to `target`. On the header of an `if` or a `switch`,
    /// that replaces the construct by one arm and those that it falls into, or by nothing if `target`
    /// is the merge block.
    ///
    /// # Errors
    ///
    /// If the block has no edge to `target`.
    pub fn fold_branch(&mut self, label: Id, target: Id) -> Result<(), EditError> {
        let (block, _) = self.edits.layout.last_block(label)?;
        let mut edges = self.draft[block].edges.iter();
        let edge = edges.find(|edge| self.draft[edge.target].label == target);
        let edge = edge.ok_or(Mistake::NoEdge(label, target))?.clone();
        self.change_graph();
        let block = &mut self.draft[block];
        block.set_exit(Exit::Jump, [edge]);
        if block.heads_selection() {
            (block.merge, block.selection_control) = (None, 0);
        }
        Ok(())
    }

    fn jump_if(&mut self, key: &Key, condition: Id, edge: DraftEdge) {
        let (head, tail) = self.cut(key);
        self.branch(head, condition, [edge, DraftEdge::to(tail)]);
    }

    pub(super) fn branch(&mut self, block: BlockId, condition: Id, edges: [DraftEdge; 2]) {
        self.draft[block].set_exit(Exit::on(condition), edges);
    }

    /// An edge that leaves at `key`. Whatever is defined in `carried` may be an argument too.
    fn edge(
        &self,
        key: &Key,
        target: BlockId,
        arguments: &[Id],
        carried: Option<&Range<Key>>,
    ) -> Result<DraftEdge> {
        let block = &self.draft[target];
        require_count(block.label, block.params.len(), arguments)?;
        let mut edge = DraftEdge::to(target);
        for (param, &argument) in block.params.iter().zip(arguments) {
            let definition = (self.local(argument).map(|(key, _)| key))
                .filter(|key| carried.is_some_and(|carried| carried.contains(key)));
            let key = definition.map_or_else(|| key.clone(), |key| key.child(0));
            self.require_type(&key, argument, self.draft.variable_type(param.variable))?;
            edge.assignments.push((param.variable, argument));
        }
        Ok(edge)
    }

    /// The block that holds the merge instruction, the merge block, and the keys between them.
    fn construct(&self, header: Id) -> Result<(BlockId, BlockId, Range<Key>)> {
        let (block, start) = match self.loop_header(header) {
            Ok(block) => (block, self.key_of(block).child(slot::LABEL)),
            Err(_) => self.selection_header(header, "the header of a construct")?,
        };
        let merge = self.draft[block].merge_block().expect("it is a header");
        Ok((block, merge, start..self.key_of(merge).clone()))
    }

    pub(super) fn loop_header(&self, label: Id) -> Result<BlockId> {
        let block = self.edits.layout.label(label)?.block;
        let heads_loop = self.draft[block].heads_loop();
        require(heads_loop, Mistake::IsNot(label, "the header of a loop"))?;
        Ok(block)
    }

    /// The block that holds the merge instruction, and the key of its terminator.
    pub(super) fn selection_header(
        &self,
        label: Id,
        wanted: &'static str,
    ) -> Result<(BlockId, Key)> {
        self.edits.layout.label(label)?;
        let last = self.edits.layout.last_block(label).ok();
        let header = last.filter(|&(block, _)| self.draft[block].heads_selection());
        Ok(header.ok_or(Mistake::IsNot(label, wanted))?)
    }
}

fn require_count(block: Id, expected: usize, arguments: &[Id]) -> Result<()> {
    let found = arguments.len();
    let mistake = Mistake::ArgumentCount {
        block,
        expected,
        found,
    };
    require(found == expected, mistake)
}
