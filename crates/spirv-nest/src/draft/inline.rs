//! Inlining: replaces a call by a copy of the callee.
//!
//! ```text
//! x = f(a)              switch 0 { default:
//! rest            =>        if a { break with 1 }     // f(p): if p { return 1 }
//!                           break with 2              //       return 2
//!                       } -> x
//!                       rest
//! ```
//!
//! The switch makes invocations reconverge where the call ended. It is left out if the callee's
//! only return is at its end. Returns become plain jumps, so the caller must be restructured
//! afterwards.

use super::{
    BlockParam, Body, Cause, Draft, DraftBlock, DraftEdge, Exit, Nest, RewriteError, SsaVariable,
    Words,
};
use crate::analysis::Declarations;
use crate::binary::{DebugOp, Decoration, Id, Instruction, Instructions, Opcode, push_instruction};
use crate::collections::Map;
use crate::limits::MAX_ID_BOUND;
use crate::module::BlockId;

/// A function that is ready to be copied.
pub(crate) struct Callee {
    body: Body,
    /// The blocks that return.
    returns: Vec<BlockId>,
    returns_early: bool,
}

impl Callee {
    /// Prepares `draft`, which must be structured, for inlining.
    pub(crate) fn new(mut draft: Draft<'_>) -> Self {
        draft.tidy_dead_blocks();
        let nest = Nest::new(&draft);
        let returns: Vec<BlockId> = nest
            .order()
            .filter(|&it| draft[it].returned().is_some())
            .collect();
        let ends_chain = |block: BlockId| {
            nest.order().next_back() == Some(block) && nest.parent(block).is_none()
        };
        Self {
            returns_early: !matches!(returns[..], [only] if ends_chain(only)),
            returns,
            body: draft.body,
        }
    }
}

impl Draft<'_> {
    /// Inlines each call for which `callee_of` returns a function.
    pub(crate) fn inline<'c>(
        &mut self,
        callee_of: impl Fn(Instruction<'_>) -> Option<&'c Callee>,
    ) -> Result<(), RewriteError> {
        let has_call = |block: &DraftBlock| block.instructions().any(|it| callee_of(it).is_some());
        if has_call(&self[BlockId::ENTRY]) {
            // SSA repair assumes that the entry block's values can be used everywhere, which is not
            // true of images. So the code moves out of the entry block first.
            self.replace_entry();
        }
        let mut variables = Vec::new();
        for block in self.block_ids() {
            if !has_call(&self[block]) {
                continue;
            }
            let (mut piece, mut markers) = (block, self.markers_at_start(block));
            for instruction in Instructions::new(&std::mem::take(&mut self[block].body), 0) {
                markers.note(&self.globals, instruction.words());
                let Some(callee) = callee_of(instruction) else {
                    self[piece].body.extend(instruction.words());
                    continue;
                };
                let rest = self.split_off_exit(piece);
                self[rest].body = markers.repeat(&mut self.globals);
                let copy = Instance::of(self, callee, instruction)?;
                copy.connect(self, piece, rest, &mut variables)?;
                piece = rest;
            }
        }
        self[BlockId::ENTRY].prepend(&variables);
        self.verify("inlining");
        Ok(())
    }
}

/// One copy of a callee.
struct Instance<'c> {
    callee: &'c Callee,
    call: Instruction<'c>,
    /// The copy's id for each id of the callee.
    ids: Map<Id, Id>,
    /// The instructions that must run before the callee's first one.
    prelude: Vec<u32>,
    /// The arguments that a `DebugDeclare` may not name, since they are neither variables nor
    /// parameters.
    undeclarable: Vec<Id>,
}

impl<'c> Instance<'c> {
    /// Maps the callee's parameters to the arguments of `call`, and its other ids to fresh ones.
    fn of(
        draft: &mut Draft<'_>,
        callee: &'c Callee,
        call: Instruction<'c>,
    ) -> Result<Self, RewriteError> {
        if draft.globals.bound() > MAX_ID_BOUND {
            return Err(draft.error(Cause::OutOfIds));
        }
        let mut copy = Self {
            callee,
            call,
            ids: Map::default(),
            prelude: Vec::new(),
            undeclarable: Vec::new(),
        };
        let mut arguments = call.words_from(4).iter().copied().map(Id);
        for instruction in Instructions::new(&callee.body.prologue, 0) {
            match (instruction.opcode(), instruction.words()) {
                (Opcode::FunctionParameter, &[_, ty, param]) => {
                    let missing =
                        || draft.error(Cause::Invalid("a call lacks an argument".to_owned()));
                    let argument = arguments.next().ok_or_else(missing)?;
                    copy.pass(draft, Id(ty), Id(param), argument)?;
                }
                (Opcode::Line | Opcode::NoLine, words) => copy.prelude.extend(words),
                _ => {}
            }
        }
        for block in callee.body.blocks.iter() {
            let params = block.params.iter().map(|param| param.id);
            for id in params.chain(block.instructions().filter_map(Instruction::result_id)) {
                let new = draft.globals.fresh_id();
                draft.globals.inherit_decorations((id, None), (new, None));
                copy.ids.insert(id, new);
            }
        }
        Ok(copy)
    }

    fn pass(
        &mut self,
        draft: &mut Draft<'_>,
        ty: Id,
        param: Id,
        mut argument: Id,
    ) -> Result<(), RewriteError> {
        const BY_VALUE: u32 = 2;
        let globals = &mut draft.globals;
        let changes_accesses = globals
            .decorations((param, None))
            .any(|it| match it.kind() {
                Decoration::Volatile | Decoration::Coherent => {
                    !globals.is_decorated(argument, it.kind())
                }
                Decoration::FuncParamAttr => it.value() == Some(BY_VALUE),
                _ => false,
            });
        if changes_accesses {
            return Err(draft.error(Cause::DecoratedParam(param)));
        }
        if globals.is_decorated(param, Decoration::NonUniform) {
            let copy = globals.fresh_id();
            globals.mark(copy, Decoration::NonUniform);
            push_instruction(
                &mut self.prelude,
                Opcode::CopyObject,
                [ty.0, copy.0, argument.0],
            );
            argument = copy;
        }
        let opcode = draft
            .function
            .module()
            .definition(argument)
            .map(Instruction::opcode);
        if !matches!(opcode, Some(Opcode::Variable | Opcode::FunctionParameter)) {
            self.undeclarable.push(argument);
        }
        self.ids.insert(param, argument);
        Ok(())
    }

    /// Inserts the copy between `before` and `after`, the two halves of the block that held the
    /// call. The callee's Function variables are appended to `variables`.
    fn connect(
        mut self,
        draft: &mut Draft<'_>,
        before: BlockId,
        after: BlockId,
        variables: &mut Vec<u32>,
    ) -> Result<(), RewriteError> {
        let first = draft.block_count() as u32;
        let first_variable = draft.body.variables.len() as u32;
        draft.body.variables.extend(&self.callee.body.variables);
        for original in self.callee.body.blocks.iter() {
            let block = draft.add_block();
            self.ids.insert(original.label, draft[block].label);
            draft[block] = DraftBlock {
                label: draft[block].label,
                ..original.clone()
            };
            shift(&mut draft[block], first, first_variable);
        }
        for block in (first..draft.block_count() as u32).map(BlockId) {
            self.rename(draft, block, variables)?;
        }
        let entry = BlockId(first);
        draft[entry].prepend(&self.prelude);
        draft[before].jump_to(entry);
        if self.callee.returns_early {
            let wrapper = draft.split_off_exit(before);
            draft.make_breakable(wrapper, after);
        }
        let returns = self.callee.returns.iter().map(|it| BlockId(first + it.0));
        self.lead_returns(draft, &returns.collect::<Vec<_>>(), after)
    }

    fn rename(
        &self,
        draft: &mut Draft<'_>,
        block: BlockId,
        variables: &mut Vec<u32>,
    ) -> Result<(), RewriteError> {
        let renamed = |id: Id| self.ids.get(&id).copied().unwrap_or(id);
        let unknown = draft.rename_uses(block, renamed).err();
        if let Some(unknown) = unknown {
            return Err(draft.error(Cause::UnknownOperands(unknown)));
        }
        for param in &mut draft[block].params {
            param.id = renamed(param.id);
        }
        let lead =
            Instructions::new(&draft[block].lead, 0).filter(|it| it.opcode().is_line_marker());
        draft[block].lead = lead.flat_map(Instruction::words).copied().collect();

        for instruction in Instructions::new(&std::mem::take(&mut draft[block].body), 0) {
            let mut words = Words::from_slice(instruction.words());
            if let Some(id) = instruction.result_id() {
                words[1 + usize::from(instruction.result_type().is_some())] = renamed(id).0;
                if instruction.opcode().is_variable() {
                    if let Some(name) = draft.globals.name(id) {
                        draft.globals.set_name((renamed(id), None), &name);
                    }
                    hoist(
                        instruction.opcode(),
                        &words[1..],
                        variables,
                        &mut draft[block],
                    );
                    continue;
                }
            }
            let is_dropped = match draft.globals.debug_op(instruction) {
                Some(DebugOp::DebugFunctionDefinition) => true,
                Some(DebugOp::DebugDeclare) => instruction
                    .id(6)
                    .is_some_and(|it| self.undeclarable.contains(&it)),
                _ => false,
            };
            if !is_dropped {
                draft[block].body.extend(words);
            }
        }
        Ok(())
    }

    /// Turns each return into a jump to `after`, where the returned value takes the id of the
    /// call's result.
    fn lead_returns(
        &self,
        draft: &mut Draft<'_>,
        returns: &[BlockId],
        after: BlockId,
    ) -> Result<(), RewriteError> {
        let [ty, result] = [1, 2].map(|index| Id(self.call.words()[index]));
        let mut variable = None;
        if returns.len() > 1 && !draft.globals.is_void(ty) {
            if !draft.globals.can_pass_phi(ty) {
                return Err(draft.uncarriable(result));
            }
            let new = *variable.insert(draft.declare_variable(ty));
            draft[after].params.push(BlockParam::new(result, new));
        }
        for &block in returns {
            let mut edge = DraftEdge::to(after);
            match (draft[block].returned().flatten(), variable) {
                (Some(value), Some(variable)) => edge.assignments.push((variable, value)),
                (Some(value), None) => {
                    draft[after].append(Opcode::CopyObject, &[ty.0, result.0, value.0])
                }
                (None, _) => {}
            }
            draft[block].set_exit(Exit::Jump, [edge]);
        }
        Ok(())
    }
}

/// Renumbers the blocks and SSA variables that a copied block refers to, so that they follow the
/// caller's.
fn shift(block: &mut DraftBlock, blocks: u32, variables: u32) {
    for target in block.named_blocks_mut() {
        target.0 += blocks;
    }
    let assigned = block
        .edges
        .iter_mut()
        .flat_map(|edge| &mut edge.assignments)
        .map(|it| &mut it.0);
    for SsaVariable(number) in assigned.chain(block.params.iter_mut().map(|it| &mut it.variable)) {
        *number += variables;
    }
}

/// Moves a callee's variable to the caller's entry block. Its initializer becomes a store, so that
/// it runs on every call.
fn hoist(opcode: Opcode, operands: &[u32], variables: &mut Vec<u32>, block: &mut DraftBlock) {
    let length = if opcode == Opcode::Variable { 3 } else { 4 };
    push_instruction(variables, opcode, operands.iter().copied().take(length));
    if let Some(&initializer) = operands.get(length) {
        block.append(Opcode::Store, &[operands[1], initializer]);
    }
}
