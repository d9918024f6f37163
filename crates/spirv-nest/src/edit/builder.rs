//! Builds a new function from blocks and gotos.

use std::ops::{Deref, DerefMut};

use super::code::{Event, Scope};
use super::encoding::encode;
use super::error::{EditError, Mistake, Result, require};
use super::uses::is_branch;
use super::{CodeEditor, Cursor};
use crate::analysis::Declarations;
use crate::binary::{Id, Instruction, Opcode};
use crate::collections::{Map, Set};
use crate::limits::MAX_SWITCH_CASES;
use crate::live::{Inst, Use};
use crate::module::Type;

/// A jump's target, and an argument for each of that block's parameters.
pub type Goto<'a> = (Id, &'a [Id]);

/// A function under construction, which [`Editor::add_function`](super::Editor::add_function) hands out.
/// It dereferences to a [`CodeEditor`], for types, constants and other globals.
///
/// Blocks may be filled in any order, and may jump anywhere but to the entry, even into the middle
/// of a loop. Each needs one terminator, and each value must be defined on every path to its uses.
pub struct FunctionBuilder<'e> {
    code: &'e mut CodeEditor,
    id: Id,
    params: Vec<Id>,
    /// The labels of the function's blocks, the entry first.
    labels: Vec<Id>,
    /// The placeholder at the end of each block that has no terminator yet.
    open: Map<Id, Inst>,
    /// The function's `OpFunctionEnd`.
    end: Inst,
    /// How many events had been recorded before this function was started.
    earlier_events: usize,
}

impl Deref for FunctionBuilder<'_> {
    type Target = CodeEditor;

    fn deref(&self) -> &CodeEditor {
        self.code
    }
}

impl DerefMut for FunctionBuilder<'_> {
    fn deref_mut(&mut self) -> &mut CodeEditor {
        self.code
    }
}

impl<'e> FunctionBuilder<'e> {
    pub(super) fn new(
        code: &'e mut CodeEditor,
        return_type: Id,
        param_types: &[Id],
    ) -> Result<Self> {
        let types: Vec<u32> = [return_type]
            .iter()
            .chain(param_types)
            .map(|ty| ty.0)
            .collect();
        for &ty in &types {
            code.type_definition(Id(ty))?;
        }
        code.require_sound_bound()?;
        let ty = code.declare_type(Opcode::TypeFunction, &types)?;
        let (at, module) = (code.end_of_functions(), &mut code.module);
        let id = module.fresh_id();
        module.insert(at, Opcode::Function, &[return_type.0, id.0, 0, ty.0]);
        let params: Vec<Id> = param_types.iter().map(|_| module.fresh_id()).collect();
        for (param, ty) in params.iter().zip(param_types) {
            module.insert(at, Opcode::FunctionParameter, &[ty.0, param.0]);
        }
        let end = module.insert(at, Opcode::FunctionEnd, &[]);
        code.scope = Scope::NewFunction(id);
        let mut builder = Self {
            earlier_events: code.events.len(),
            code,
            id,
            params,
            labels: Vec::new(),
            open: Map::default(),
            end,
        };
        builder.add_block();
        Ok(builder)
    }

    /// The function's parameters.
    pub fn params(&self) -> &[Id] {
        &self.params
    }

    /// The label of the function's first block.
    pub fn entry(&self) -> Id {
        self.labels[0]
    }

    /// Adds an empty block, and returns its label.
    pub fn add_block(&mut self) -> Id {
        let label = self.code.module.fresh_id();
        let inst = self.code.module.insert(self.end, Opcode::Label, &[label.0]);
        self.open.insert(label, self.code.set_end(inst, self.end));
        self.labels.push(label);
        label
    }

    /// Gives a block one more parameter, and returns it.
    ///
    /// # Errors
    ///
    /// If the block is the entry, a jump to it already exists, or the type is not allowed in an
    /// `OpPhi`.
    pub fn add_param(&mut self, label: Id, ty: Id) -> Result<Id, EditError> {
        let block = self.target(label)?;
        let is_entered = self.uses(label).any(|it| is_branch(self.opcode(it.user)));
        require(
            !is_entered,
            Mistake::IsNot(label, "a block that nothing jumps to yet"),
        )?;
        self.type_definition(ty)?;
        require(
            self.can_pass_phi(ty),
            Mistake::IsNot(ty, "a type that may pass an OpPhi"),
        )?;
        Ok(self.add_phi(block, ty, &[]))
    }

    /// A cursor at the end of a block.
    ///
    /// # Errors
    ///
    /// If the block already has a terminator.
    pub fn append_to(&mut self, label: Id) -> Result<Cursor<'_>, EditError> {
        let at = self.open_end(label)?;
        Ok(Cursor {
            editor: self.code,
            at,
        })
    }

    /// Appends an instruction that has a result of the type `ty`, and returns that. `operands` are the
    /// words after the result id. An `OpVariable` goes to the start of the function.
    ///
    /// # Errors
    ///
    /// As for [`insert`](Self::insert).
    pub fn compute(
        &mut self,
        label: Id,
        opcode: Opcode,
        ty: Id,
        operands: &[u32],
    ) -> Result<Id, EditError> {
        self.code
            .add_value(self.open_end(label)?, opcode, ty, operands)
    }

    /// Appends an instruction that has no result.
    ///
    /// # Errors
    ///
    /// If the block already has a terminator, the instruction is not straight-line, or its operands
    /// do not fit it.
    pub fn insert(&mut self, label: Id, opcode: Opcode, operands: &[u32]) -> Result<(), EditError> {
        self.code
            .add(self.open_end(label)?, opcode, None, operands)
            .map(drop)
    }

    /// Ends a block with a jump.
    ///
    /// # Errors
    ///
    /// If the block already has a terminator, or the arguments do not fit the target's parameters.
    pub fn jump(&mut self, label: Id, target: Goto<'_>) -> Result<(), EditError> {
        let labels = self.leave(label, &[target])?;
        self.close(label, Opcode::Branch, &labels)
    }

    /// Ends a block with a conditional branch.
    ///
    /// # Errors
    ///
    /// As for [`jump`](Self::jump), and if `condition` is not a bool.
    pub fn branch(
        &mut self,
        label: Id,
        condition: Id,
        on_true: Goto<'_>,
        on_false: Goto<'_>,
    ) -> Result<(), EditError> {
        self.code
            .require_condition(self.open_end(label)?, condition)?;
        let labels = self.leave(label, &[on_true, on_false])?;
        self.close(
            label,
            Opcode::BranchConditional,
            &[condition.0, labels[0], labels[1]],
        )
    }

    /// Ends a block with a switch.
    ///
    /// # Errors
    ///
    /// As for [`jump`](Self::jump), and if `selector` is not an integer, or the cases repeat or are
    /// too many.
    pub fn switch(
        &mut self,
        label: Id,
        selector: Id,
        default: Goto<'_>,
        cases: &[(u64, Goto<'_>)],
    ) -> Result<(), EditError> {
        let ty = self.code.type_at(self.open_end(label)?, selector)?;
        let Some(Type::Int { width, .. }) = self.ty(ty) else {
            return Err(Mistake::IsNot(selector, "a scalar integer").into());
        };
        let mask = if width > 32 {
            u64::MAX
        } else {
            u32::MAX.into()
        };
        let are_distinct = cases
            .iter()
            .map(|it| it.0 & mask)
            .collect::<Set<u64>>()
            .len()
            == cases.len();
        require(
            are_distinct && cases.len() <= MAX_SWITCH_CASES,
            Mistake::Unfit(Opcode::Switch, "has a case twice, or too many"),
        )?;
        let targets: Vec<Goto<'_>> = [default]
            .into_iter()
            .chain(cases.iter().map(|case| case.1))
            .collect();
        let labels = self.leave(label, &targets)?;
        let mut operands = vec![selector.0, labels[0]];
        for (&(literal, _), &label) in cases.iter().zip(&labels[1..]) {
            operands.push(literal as u32);
            operands.extend((width > 32).then_some((literal >> 32) as u32));
            operands.push(label);
        }
        self.close(label, Opcode::Switch, &operands)
    }

    /// Ends a block with a return, of `value` unless the function is void.
    ///
    /// # Errors
    ///
    /// As for [`end`](Self::end).
    pub fn return_from(&mut self, label: Id, value: Option<Id>) -> Result<(), EditError> {
        match value {
            Some(value) => self.end(label, Opcode::ReturnValue, &[value.0]),
            None => self.end(label, Opcode::Return, &[]),
        }
    }

    /// Ends a block with a terminator that has no successor, such as `OpReturnValue` or `OpKill`.
    ///
    /// # Errors
    ///
    /// If the block already has a terminator, `opcode` is not such a terminator, or a return does
    /// not fit the function.
    pub fn end(&mut self, label: Id, opcode: Opcode, operands: &[u32]) -> Result<(), EditError> {
        let at = self.open_end(label)?;
        require(
            opcode.is_terminator() && !is_branch(opcode),
            Mistake::Unfit(opcode, "is not a terminator without successors"),
        )?;
        let words = encode(opcode, None, None, operands)?;
        self.require_operands(
            at,
            Instruction::at(&words, 0).expect("it was encoded whole"),
        )?;
        let return_type = self
            .type_of(self.id)
            .ok_or(Mistake::IsNot(self.id, "defined any more"))?;
        match opcode {
            Opcode::ReturnValue => self.require_type(at, Id(operands[0]), return_type)?,
            Opcode::Return => require(
                self.is_void(return_type),
                Mistake::IsNot(self.id, "a void function"),
            )?,
            _ => {}
        }
        self.close(label, opcode, operands)
    }

    fn close(&mut self, label: Id, opcode: Opcode, operands: &[u32]) -> Result<()> {
        let after = self.next_node(self.open_end(label)?);
        self.open.remove(&label);
        self.code.module.insert(after, opcode, operands);
        Ok(())
    }

    /// Passes the arguments of a block's edges, and returns the label for each of `targets`.
    fn leave(&mut self, label: Id, targets: &[Goto<'_>]) -> Result<Vec<u32>> {
        let at = self.open_end(label)?;
        for &(target, arguments) in targets {
            self.target(target)?;
            for (&argument, ty) in arguments.iter().zip(self.param_types(target, arguments)?) {
                self.require_type(at, argument, ty)?;
            }
        }
        let (mut passed, mut labels): (Map<Id, &[Id]>, _) = (Map::default(), Vec::new());
        for &(target, arguments) in targets {
            labels.push(match passed.get(&target) {
                None => {
                    passed.insert(target, arguments);
                    self.pass_arguments(label, target, arguments);
                    target.0
                }
                Some(&earlier) if earlier == arguments => target.0,
                // A phi has one value for each predecessor, so a second edge with different
                // arguments needs a block of its own.
                Some(_) => {
                    let forwarder = self.add_block();
                    self.jump(forwarder, (target, arguments))?;
                    forwarder.0
                }
            });
        }
        Ok(labels)
    }

    fn open_end(&self, label: Id) -> Result<Inst> {
        let end = self.open.get(&label).copied();
        Ok(end.ok_or(Mistake::IsNot(
            label,
            "a block of this function that has not ended",
        ))?)
    }

    fn target(&self, label: Id) -> Result<Inst> {
        let block = self.label(label).ok().filter(|_| label != self.entry());
        Ok(block.ok_or(Mistake::IsNot(
            label,
            "a block of this function that edges may enter",
        ))?)
    }

    /// Checks the graph. Returns the function's id, and whether it needs to be given structure.
    pub(super) fn finish(self) -> Result<(Id, bool)> {
        if let Some(&label) = self.labels.iter().find(|it| self.open.contains_key(it)) {
            return Err(Mistake::IsNot(label, "a block with a terminator").into());
        }
        let code = self.code;
        code.scope = Scope::Module;
        code.record(Event::Changed(self.id));
        // Within one block, each use was checked when it was made.
        let has_moves =
            (code.events[self.earlier_events..].iter()).any(|it| matches!(it, Event::Moved(_)));
        if self.labels.len() == 1 && !has_moves {
            return Ok((self.id, false));
        }
        for inst in code.instructions(self.id) {
            let Some(value) = code
                .get(inst)
                .result_type()
                .and(code.get(inst).result_id())
                .filter(|&it| it != self.id)
            else {
                continue;
            };
            for found in code.uses(value).collect::<Vec<Use>>() {
                let can_run = code
                    .block_of_use(found)
                    .is_some_and(|it| code.outline(self.id).is_reachable(it));
                if can_run && !code.reaches_use(inst, found) {
                    return Err(code.out_of_reach(value, found));
                }
            }
        }
        Ok((self.id, self.labels.len() > 1))
    }
}
